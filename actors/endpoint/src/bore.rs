//! The provider `bore`. The crate's own client never notices a silent server and leaves its
//! connections open when it is dropped, so this uses only the crate's protocol.

use std::{error::Error, io, sync::Arc, time::Duration};

use bore_cli::{
    auth::Authenticator,
    shared::{CONTROL_PORT, ClientMessage, Delimited, ServerMessage},
};
use fleet_resources::text::causes;
use futures::{FutureExt, future::BoxFuture};
use tokio::{
    net::TcpStream,
    task::JoinSet,
    time::{error::Elapsed, timeout},
};
use url::Url;

use crate::{
    OpenError, Provider, Request, Tunnel, TunnelLost,
    provider::{MAX_VISITORS, forward},
};

/// The server sends a heartbeat twice a second.
const SILENCE: Duration = Duration::from_secs(10);

#[derive(Debug, thiserror::Error)]
enum LinkError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Timeout(#[from] Elapsed),
    #[error(transparent)]
    Protocol(Box<dyn Error + Send + Sync>),
    /// The text is the server's.
    #[error("{0}")]
    Refused(String),
    #[error("the server named no port")]
    NoPort,
}

impl LinkError {
    fn protocol(error: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Self::Protocol(error.into())
    }
}

pub struct Bore {
    /// `host` or `host:port`.
    pub server: Option<String>,
}

struct Link {
    server: String,
    authenticator: Authenticator,
    upstream: (String, u16),
}

impl Provider for Bore {
    fn open(&self, request: Request, last_url: Option<String>) -> BoxFuture<'_, Result<Tunnel, OpenError>> {
        async move {
            if request.domain.is_some() {
                return Err(OpenError::DomainUnsupported);
            }
            let server = self.server.as_ref().ok_or(OpenError::NoBoreServer)?;
            let url = Url::parse(&format!("tcp://{server}"))
                .map_err(|error| OpenError::BadFlag { flag: "--bore-server", cause: error.to_string() })?;
            let host = url.host_str().unwrap_or_default();
            let link = Arc::new(Link {
                server: format!("{host}:{}", url.port().unwrap_or(CONTROL_PORT)),
                authenticator: Authenticator::new(&request.token),
                upstream: request.upstream,
            });
            let last_port = last_url.and_then(|url| Url::parse(&url).ok()?.port());
            let claimed = match link.claim(last_port.unwrap_or(0)).await {
                Err(_) if last_port.is_some() => link.claim(0).await,
                claimed => claimed,
            };
            let (control, port) =
                claimed.map_err(|error| OpenError::Provider(format!("{}: {}", link.server, causes(&error))))?;
            Ok(Tunnel { url: format!("http://{host}:{port}"), serving: link.serve(control).boxed() })
        }
        .boxed()
    }
}

impl Link {
    async fn connect(&self) -> Result<Delimited<TcpStream>, LinkError> {
        let mut connection = Delimited::new(timeout(SILENCE, TcpStream::connect(&self.server)).await??);
        self.authenticator.client_handshake(&mut connection).await.map_err(LinkError::protocol)?;
        Ok(connection)
    }

    /// 0 lets the server choose the port.
    async fn claim(&self, port: u16) -> Result<(Delimited<TcpStream>, u16), LinkError> {
        let mut control = self.connect().await?;
        control.send(ClientMessage::Hello(port)).await.map_err(LinkError::protocol)?;
        match control.recv_timeout().await.map_err(LinkError::protocol)? {
            Some(ServerMessage::Hello(port)) => Ok((control, port)),
            Some(ServerMessage::Error(message)) => Err(LinkError::Refused(message)),
            _ => Err(LinkError::NoPort),
        }
    }

    async fn serve(self: Arc<Self>, mut control: Delimited<TcpStream>) -> TunnelLost {
        let mut visitors = JoinSet::new();
        loop {
            while visitors.try_join_next().is_some() {}
            match timeout(SILENCE, control.recv()).await {
                Err(_) => return TunnelLost::Silent(SILENCE),
                Ok(Err(error)) => return TunnelLost::Provider(causes(&*error)),
                Ok(Ok(None)) => return TunnelLost::ConnectionClosed,
                Ok(Ok(Some(ServerMessage::Connection(id)))) if visitors.len() < MAX_VISITORS => {
                    visitors.spawn(Arc::clone(&self).accept(ClientMessage::Accept(id)));
                }
                Ok(Ok(Some(_))) => {}
            }
        }
    }

    async fn accept(self: Arc<Self>, acceptance: ClientMessage) -> Result<(), LinkError> {
        let mut connection = self.connect().await?;
        connection.send(acceptance).await.map_err(LinkError::protocol)?;
        let parts = connection.into_parts();
        Ok(forward(parts.io, &parts.read_buf, self.upstream.clone()).await?)
    }
}
