//! The provider `bore`. The crate's own client never notices a silent server and leaves its
//! connections open when it is dropped, so this uses only the crate's protocol.

use std::{error::Error, sync::Arc, time::Duration};

use bore_cli::{
    auth::Authenticator,
    shared::{CONTROL_PORT, ClientMessage, Delimited, ServerMessage},
};
use fleet_resources::text::causes;
use futures::{FutureExt, future::BoxFuture};
use tokio::{net::TcpStream, task::JoinSet, time::timeout};
use url::Url;

use crate::{
    Provider, Refusal, Request, Tunnel,
    provider::{MAX_VISITORS, forward},
};

/// The server sends a heartbeat twice a second.
const SILENCE: Duration = Duration::from_secs(10);

type Failure = Box<dyn Error + Send + Sync>;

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
    fn open(&self, request: Request, last_url: Option<String>) -> BoxFuture<'_, Result<Tunnel, Refusal>> {
        async move {
            if request.domain.is_some() {
                return Err(Refusal {
                    reason: "ReservedDomainUnsupported",
                    message: "spec.reservedDomain: bore has no host names".to_owned(),
                });
            }
            let server = self.server.as_ref().ok_or("the operator was started without --bore-server")?;
            let url = Url::parse(&format!("tcp://{server}")).map_err(|error| format!("--bore-server: {error}"))?;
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
            let (control, port) = claimed.map_err(|error| format!("{}: {}", link.server, causes(&*error)))?;
            Ok(Tunnel { url: format!("http://{host}:{port}"), life: link.serve(control).boxed() })
        }
        .boxed()
    }
}

impl Link {
    async fn connect(&self) -> Result<Delimited<TcpStream>, Failure> {
        let mut connection = Delimited::new(timeout(SILENCE, TcpStream::connect(&self.server)).await??);
        self.authenticator.client_handshake(&mut connection).await?;
        Ok(connection)
    }

    /// 0 lets the server choose the port.
    async fn claim(&self, port: u16) -> Result<(Delimited<TcpStream>, u16), Failure> {
        let mut control = self.connect().await?;
        control.send(ClientMessage::Hello(port)).await?;
        match control.recv_timeout().await? {
            Some(ServerMessage::Hello(port)) => Ok((control, port)),
            Some(ServerMessage::Error(message)) => Err(message.into()),
            _ => Err("the server named no port".into()),
        }
    }

    async fn serve(self: Arc<Self>, mut control: Delimited<TcpStream>) -> String {
        let mut visitors = JoinSet::new();
        loop {
            while visitors.try_join_next().is_some() {}
            match timeout(SILENCE, control.recv()).await {
                Err(_) => return format!("the server has been silent for {}s", SILENCE.as_secs()),
                Ok(Err(error)) => return causes(&*error),
                Ok(Ok(None)) => return "the server closed the connection".to_owned(),
                Ok(Ok(Some(ServerMessage::Connection(id)))) if visitors.len() < MAX_VISITORS => {
                    visitors.spawn(Arc::clone(&self).accept(ClientMessage::Accept(id)));
                }
                Ok(Ok(Some(_))) => {}
            }
        }
    }

    async fn accept(self: Arc<Self>, acceptance: ClientMessage) -> Result<(), Failure> {
        let mut connection = self.connect().await?;
        connection.send(acceptance).await?;
        let parts = connection.into_parts();
        Ok(forward(parts.io, &parts.read_buf, self.upstream.clone()).await?)
    }
}
