//! The two listeners: one for the collector, one for gNMI clients.

use std::{convert::Infallible, future::ready, io, sync::Arc, time::Duration};

use fleet_gnmi::{CAPABILITIES, Empty, GET, GetRequest, SUBSCRIBE, SubscribeRequest};
use hyper::{body::Incoming, server::conn::http2};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::{TcpListener, TcpStream},
    task::JoinSet,
    time::{Instant, timeout},
};
use tokio_rustls::TlsAcceptor;
use tonic::{Request, Response, Status, Streaming, body::Body, server::Grpc};
use tonic_prost::ProstCodec;
use tower::service_fn;

use crate::{feed::Feed, get, subscribe};

const MAX_CLIENTS: usize = 256;
const MAX_STREAMS_PER_CLIENT: u32 = 64;
const HANDSHAKE: Duration = Duration::from_secs(10);
const HOUSEKEEPING: Duration = Duration::from_mins(1);

/// Runs until a listener fails.
pub async fn serve(collector: TcpListener, clients: TcpListener, tls: Option<TlsAcceptor>) -> io::Result<Infallible> {
    let feed = Arc::new(Feed::default());
    let mut served = JoinSet::new();
    let mut housekeeping = tokio::time::interval(HOUSEKEEPING);
    loop {
        tokio::select! {
            accepted = collector.accept() => {
                let feed = Arc::clone(&feed);
                let (connection, _) = accepted?;
                tokio::spawn(async move {
                    if let Err(error) = feed.read(connection).await {
                        tracing::warn!(%error, "the collector's feed broke");
                    }
                });
            }
            accepted = clients.accept(), if served.len() < MAX_CLIENTS => {
                served.spawn(serve_client(Arc::clone(&feed), accepted?.0, tls.clone()));
            }
            Some(_) = served.join_next() => {}
            _ = housekeeping.tick() => {
                let mut store = feed.store.lock();
                store.forget_silent_targets(Instant::now());
                if store.is_full() {
                    tracing::warn!("the store is full, so new paths reach only streams that are open");
                }
            }
        }
    }
}

async fn serve_client(feed: Arc<Feed>, connection: TcpStream, tls: Option<TlsAcceptor>) -> io::Result<()> {
    connection.set_nodelay(true)?;
    match tls {
        Some(tls) => serve_grpc(feed, timeout(HANDSHAKE, tls.accept(connection)).await??).await,
        None => serve_grpc(feed, connection).await,
    }
}

async fn serve_grpc(
    feed: Arc<Feed>,
    connection: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
) -> io::Result<()> {
    let service = hyper::service::service_fn(move |request| answer(Arc::clone(&feed), request));
    http2::Builder::new(TokioExecutor::new())
        .timer(TokioTimer::new())
        .keep_alive_interval(HOUSEKEEPING)
        .max_concurrent_streams(MAX_STREAMS_PER_CLIENT)
        .serve_connection(TokioIo::new(connection), service)
        .await
        .map_err(io::Error::other)
}

async fn answer(feed: Arc<Feed>, request: hyper::Request<Incoming>) -> Result<hyper::Response<Body>, Infallible> {
    Ok(match request.uri().path() {
        CAPABILITIES => {
            let capabilities = async |_: Request<Empty>| Ok(Response::new(get::capabilities()));
            Grpc::new(ProstCodec::default()).unary(service_fn(capabilities), request).await
        }
        GET => {
            let read = |request: Request<GetRequest>| ready(get::answer(&feed, request.get_ref()).map(Response::new));
            Grpc::new(ProstCodec::default()).unary(service_fn(read), request).await
        }
        SUBSCRIBE => {
            let open = service_fn(|request| open(Arc::clone(&feed), request));
            Grpc::new(ProstCodec::default()).streaming(open, request).await
        }
        _ => Status::unimplemented("only Capabilities, Get and Subscribe are served").into_http(),
    })
}

async fn open(
    feed: Arc<Feed>,
    request: Request<Streaming<SubscribeRequest>>,
) -> Result<Response<subscribe::Responses>, Status> {
    let mut requests = request.into_inner();
    let list = requests.message().await?.and_then(|first| first.subscribe);
    let list = list.ok_or_else(|| Status::invalid_argument("the first message must be a subscription list"))?;
    subscribe::answer(feed, list, requests).map(Response::new)
}
