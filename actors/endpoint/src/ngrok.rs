//! The provider `ngrok`. Left alone, the crate reconnects for ever with delays that grow to days,
//! ignores missed heartbeats, and keeps its connection when dropped. So the connection is ours.

use std::{net::Shutdown, sync::Arc, time::Duration};

use fleet_resources::text::causes;
use futures::{FutureExt, StreamExt, future::BoxFuture};
use ngrok::{
    prelude::{EndpointInfo, TunnelBuilder},
    session::{ConnectError, IoStream, Session},
    tunnel::{AcceptError, HttpTunnel},
};
use parking_lot::Mutex;
use tokio::{net::TcpStream, sync::mpsc, task::JoinSet};
use tokio_rustls::{TlsConnector, rustls::ClientConfig};

use crate::{
    Provider, Refusal, Request, Tunnel,
    provider::{MAX_VISITORS, forward},
};

const HEARTBEAT: Duration = Duration::from_secs(5);
const HEARTBEAT_TOLERANCE: Duration = Duration::from_secs(10);

pub struct Ngrok {
    /// `host:port`, in place of ngrok's own.
    pub server: Option<String>,
    /// PEM text, in place of ngrok's own CA.
    pub ca: Option<Vec<u8>>,
}

/// A second handle on the session's socket, which is cut when this is dropped.
#[derive(Default)]
struct Line(Arc<Mutex<Option<std::net::TcpStream>>>);

impl Drop for Line {
    fn drop(&mut self) {
        drop(self.0.lock().take().map(|socket| socket.shutdown(Shutdown::Both)));
    }
}

impl Provider for Ngrok {
    fn open(&self, request: Request, _: Option<String>) -> BoxFuture<'_, Result<Tunnel, Refusal>> {
        async move {
            let (line, (death, deaths)) = (Line::default(), mpsc::channel(1));
            let session = self.connect(&request.token, &line, death).await?;
            let mut endpoint = session.http_endpoint();
            if let Some(domain) = &request.domain {
                endpoint.domain(domain);
            }
            let tunnel = endpoint.listen().await.map_err(|error| explain(&error))?;
            let url = tunnel.url().to_owned();
            let serving = async move {
                let _open = (line, session);
                serve(tunnel, deaths, request.upstream).await
            };
            Ok(Tunnel { url, life: serving.boxed() })
        }
        .boxed()
    }
}

impl Ngrok {
    async fn connect(&self, token: &str, line: &Line, death: mpsc::Sender<String>) -> Result<Session, Refusal> {
        let mut builder = Session::builder();
        builder.authtoken(token).client_info("gnmic-fleet", env!("CARGO_PKG_VERSION"), None::<String>);
        builder.heartbeat_interval(HEARTBEAT)?.heartbeat_tolerance(HEARTBEAT_TOLERANCE)?;
        if let Some(server) = &self.server {
            builder.server_addr(server).map_err(|error| format!("--ngrok-server: {error}"))?;
        }
        if let Some(ca) = &self.ca {
            builder.ca_cert(ca.clone().into());
        }
        let silence = death.clone();
        builder.handle_heartbeat(move |latency: Option<Duration>| {
            if latency.is_none() {
                drop(silence.try_send("the server answers no heartbeat".to_owned()));
            }
            async { Ok(()) }
        });
        let handle = Arc::clone(&line.0);
        builder.connector(move |host: String, port, tls: Arc<ClientConfig>, lost: Option<AcceptError>| {
            let (handle, death) = (Arc::clone(&handle), death.clone());
            async move {
                if let Some(error) = lost {
                    drop(death.try_send(causes(&error)));
                    return Err(ConnectError::Canceled);
                }
                let secured = async {
                    let socket = TcpStream::connect((&*host, port)).await?.into_std()?;
                    *handle.lock() = Some(socket.try_clone()?);
                    let name = host.try_into().map_err(std::io::Error::other)?;
                    TlsConnector::from(tls).connect(name, TcpStream::from_std(socket)?).await
                };
                Ok(Box::new(secured.await.map_err(ConnectError::Tcp)?) as Box<dyn IoStream>)
            }
        });
        Ok(builder.connect().await.map_err(|error| explain(&error))?)
    }
}

fn explain(error: &impl ngrok::Error) -> String {
    error.error_code().map_or_else(|| causes(error), |code| format!("{code}: {}", error.msg()))
}

async fn serve(mut tunnel: HttpTunnel, mut deaths: mpsc::Receiver<String>, upstream: (String, u16)) -> String {
    let mut visitors = JoinSet::new();
    loop {
        tokio::select! {
            biased;
            Some(cause) = deaths.recv() => return cause,
            Some(_) = visitors.join_next() => {}
            visitor = tunnel.next() => match visitor {
                Some(Ok(visitor)) if visitors.len() < MAX_VISITORS => drop(visitors.spawn(forward(visitor, &[], upstream.clone()))),
                Some(Ok(_)) => {}
                Some(Err(error)) => return causes(&error),
                None => return "the server closed the tunnel".to_owned(),
            },
        }
    }
}
