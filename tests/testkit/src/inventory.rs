//! A simulated inventory: an HTTP server whose answers a test decides.

use std::{
    net::{IpAddr, Ipv4Addr, SocketAddr},
    sync::{Arc, Mutex},
};

use axum::{
    Router,
    extract::Request,
    http::HeaderMap,
    response::{IntoResponse, Response},
    serve::Listener,
};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::{TlsAcceptor, server::TlsStream};

/// One request, as the inventory saw it.
#[derive(Clone, Debug)]
pub struct Call {
    pub method: String,
    /// The path and the query.
    pub path: String,
    pub headers: HeaderMap,
    pub body: String,
}

type Answer = Box<dyn FnMut(&Call) -> Response + Send>;

/// It serves for as long as the test's runtime lives.
pub struct Inventory {
    pub url: String,
    state: Arc<Mutex<(Answer, Vec<Call>)>>,
}

impl Inventory {
    pub async fn start<R: IntoResponse>(answer: impl FnMut(&Call) -> R + Send + 'static) -> Self {
        Self::start_on(Ipv4Addr::LOCALHOST.into(), None, answer).await
    }

    pub async fn start_on<R: IntoResponse>(
        host: IpAddr,
        tls: Option<TlsAcceptor>,
        answer: impl FnMut(&Call) -> R + Send + 'static,
    ) -> Self {
        let listener = TcpListener::bind((host, 0)).await.unwrap();
        let url = format!("{}://{}", if tls.is_some() { "https" } else { "http" }, listener.local_addr().unwrap());
        let state = Arc::new(Mutex::new((boxed(answer), Vec::new())));
        let shared = Arc::clone(&state);
        let routes = Router::new().fallback(async move |request: Request| {
            let (head, body) = request.into_parts();
            let body = String::from_utf8(axum::body::to_bytes(body, usize::MAX).await.unwrap().into()).unwrap();
            let call =
                Call { method: head.method.to_string(), path: head.uri.to_string(), headers: head.headers, body };
            let mut state = shared.lock().unwrap();
            state.1.push(call.clone());
            state.0(&call)
        });
        match tls {
            Some(acceptor) => tokio::spawn(axum::serve(Secure(listener, acceptor), routes).into_future()),
            None => tokio::spawn(axum::serve(listener, routes).into_future()),
        };
        Self { url, state }
    }

    pub fn answer<R: IntoResponse>(&self, answer: impl FnMut(&Call) -> R + Send + 'static) {
        self.state.lock().unwrap().0 = boxed(answer);
    }

    pub fn calls(&self) -> Vec<Call> {
        self.state.lock().unwrap().1.clone()
    }
}

fn boxed<R: IntoResponse>(mut answer: impl FnMut(&Call) -> R + Send + 'static) -> Answer {
    Box::new(move |call| answer(call).into_response())
}

struct Secure(TcpListener, TlsAcceptor);

impl Listener for Secure {
    type Io = TlsStream<TcpStream>;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (Self::Io, SocketAddr) {
        loop {
            let (connection, client) = self.0.accept().await.unwrap();
            if let Ok(connection) = self.1.accept(connection).await {
                return (connection, client);
            }
        }
    }

    fn local_addr(&self) -> std::io::Result<SocketAddr> {
        self.0.local_addr()
    }
}
