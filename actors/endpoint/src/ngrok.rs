//! The provider `ngrok`. Left alone, the crate reconnects for ever with delays that grow to days,
//! ignores missed heartbeats, and keeps its connection when dropped. So this module opens and closes the socket.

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
    OpenError, Provider, Request, Tunnel, TunnelLost,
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

/// A second handle on the session's socket, which shuts it down when dropped.
#[derive(Default)]
struct SocketGuard(Arc<Mutex<Option<std::net::TcpStream>>>);

impl Drop for SocketGuard {
    fn drop(&mut self) {
        if let Some(socket) = self.0.lock().take() {
            // This fails only if the socket is closed already.
            drop(socket.shutdown(Shutdown::Both));
        }
    }
}

impl Provider for Ngrok {
    fn open(&self, request: Request, _: Option<String>) -> BoxFuture<'_, Result<Tunnel, OpenError>> {
        async move {
            let socket_guard = SocketGuard::default();
            let (report_loss, losses) = mpsc::channel(1);
            let session = self.connect(&request.token, &socket_guard, report_loss).await?;
            let mut endpoint = session.http_endpoint();
            if let Some(domain) = &request.domain {
                endpoint.domain(domain);
            }
            let tunnel = endpoint.listen().await.map_err(|error| open_error(&error))?;
            let url = tunnel.url().to_owned();
            let serving = async move {
                let _open = (socket_guard, session);
                serve(tunnel, losses, request.upstream).await
            };
            Ok(Tunnel { url, serving: serving.boxed() })
        }
        .boxed()
    }
}

impl Ngrok {
    async fn connect(
        &self,
        token: &str,
        socket_guard: &SocketGuard,
        report_loss: mpsc::Sender<TunnelLost>,
    ) -> Result<Session, OpenError> {
        let mut builder = Session::builder();
        builder.authtoken(token).client_info("gnmic-fleet", env!("CARGO_PKG_VERSION"), None::<String>);
        builder.heartbeat_interval(HEARTBEAT).map_err(|error| OpenError::Provider(error.to_string()))?;
        builder.heartbeat_tolerance(HEARTBEAT_TOLERANCE).map_err(|error| OpenError::Provider(error.to_string()))?;
        if let Some(server) = &self.server {
            builder
                .server_addr(server)
                .map_err(|error| OpenError::BadFlag { flag: "--ngrok-server", cause: error.to_string() })?;
        }
        if let Some(ca) = &self.ca {
            builder.ca_cert(ca.clone().into());
        }
        let report_silence = report_loss.clone();
        builder.handle_heartbeat(move |latency: Option<Duration>| {
            if latency.is_none() {
                drop(report_silence.try_send(TunnelLost::NoHeartbeat));
            }
            async { Ok(()) }
        });
        let handle = Arc::clone(&socket_guard.0);
        builder.connector(move |host: String, port, tls: Arc<ClientConfig>, lost: Option<AcceptError>| {
            let handle = Arc::clone(&handle);
            let report_loss = report_loss.clone();
            async move {
                // The crate's own reconnecting is refused, so that the actor does it with bounded delays.
                if let Some(error) = lost {
                    drop(report_loss.try_send(TunnelLost::Provider(causes(&error))));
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
        builder.connect().await.map_err(|error| open_error(&error))
    }
}

fn open_error(error: &impl ngrok::Error) -> OpenError {
    OpenError::Provider(match error.error_code() {
        Some(code) => format!("{code}: {}", error.msg()),
        None => causes(error),
    })
}

async fn serve(mut tunnel: HttpTunnel, mut losses: mpsc::Receiver<TunnelLost>, upstream: (String, u16)) -> TunnelLost {
    let mut visitors = JoinSet::new();
    loop {
        tokio::select! {
            biased;
            Some(cause) = losses.recv() => return cause,
            Some(_) = visitors.join_next() => {}
            visitor = tunnel.next() => match visitor {
                Some(Ok(visitor)) if visitors.len() < MAX_VISITORS => {
                    visitors.spawn(forward(visitor, &[], upstream.clone()));
                }
                Some(Ok(_)) => {}
                Some(Err(error)) => return TunnelLost::Provider(causes(&error)),
                None => return TunnelLost::TunnelClosed,
            },
        }
    }
}
