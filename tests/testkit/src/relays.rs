use std::{
    net::{IpAddr, Ipv4Addr, SocketAddr},
    sync::{Arc, mpsc},
    thread::JoinHandle,
};

use bore_cli::{server::Server, shared::CONTROL_PORT};
use fleet_simulator::NgrokServer;
use tokio::{net::TcpListener, sync::oneshot};

use crate::{eventually, free_port};

/// A tunnel provider's server, on a thread of its own. Dropping it ends all its connections.
pub struct Relay {
    pub address: SocketAddr,
    stop: Option<oneshot::Sender<()>>,
    thaw: Option<mpsc::Sender<()>>,
    thread: Option<JoinHandle<()>>,
}

impl Relay {
    /// The real bore server, which has only `port` to give. Its own port is fixed, so each needs its own `host`.
    pub async fn bore(host: IpAddr, secret: &str, port: u16) -> Self {
        eventually("the last relay to go", async || {
            tokio::net::TcpStream::connect((host, CONTROL_PORT)).await.err().ok_or(())
        })
        .await;
        let mut server = Server::new(port..=port, Some(secret));
        server.set_bind_addr(host);
        server.set_bind_tunnels(host);
        Self::start((host, CONTROL_PORT).into(), async { server.listen().await.unwrap() }).await
    }

    /// A simulated ngrok that takes tokens which start with `good`.
    pub async fn ngrok() -> (Self, Arc<NgrokServer>) {
        crate::http::install_tls_provider();
        let (address, server) =
            (SocketAddr::from((Ipv4Addr::LOCALHOST, free_port())), NgrokServer::new("good").unwrap());
        let serving = Arc::clone(&server);
        (
            Self::start(
                address,
                async move { serving.serve(TcpListener::bind(address).await.unwrap()).await.unwrap() },
            )
            .await,
            server,
        )
    }

    async fn start(address: SocketAddr, serve: impl Future<Output = ()> + Send + 'static) -> Self {
        let ((stop, stopped), (thaw, thawed)) = (oneshot::channel(), mpsc::channel());
        let thread = std::thread::spawn(move || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
            runtime.spawn(serve);
            _ = runtime.block_on(stopped);
            _ = thawed.recv();
        });
        eventually("the relay", async || tokio::net::TcpStream::connect(address).await).await;
        Self { address, stop: Some(stop), thaw: Some(thaw), thread: Some(thread) }
    }

    /// Its connections stay open, and it says nothing more.
    pub fn freeze(&mut self) {
        self.stop = None;
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        (self.stop, self.thaw) = (None, None);
        drop(self.thread.take().map(JoinHandle::join));
    }
}
