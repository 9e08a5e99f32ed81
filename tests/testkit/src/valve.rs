//! A TCP proxy that makes the server behind it go down, slow or deaf, and well again, at once.

use std::{
    net::{IpAddr, SocketAddr},
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use tokio::{
    io::{self, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt},
    net::{TcpSocket, TcpStream},
    sync::watch,
    task::JoinSet,
};

use crate::free_port;

const CHUNK_BYTES: usize = 16 << 10;
/// What each chunk takes while the flow is slow, in either direction.
const DELAY: Duration = Duration::from_secs(4);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    Open,
    /// Its connections end, and its port is closed.
    Down,
    Slow,
    /// It accepts connections, and reads nothing.
    Stuck,
}

pub struct Valve {
    pub address: SocketAddr,
    flow: watch::Sender<Flow>,
    passed: Arc<AtomicUsize>,
}

impl Valve {
    /// It is down until it is [connected](Self::connect).
    pub fn new(host: impl Into<IpAddr>) -> Self {
        let address = SocketAddr::new(host.into(), free_port());
        Self { address, flow: watch::Sender::new(Flow::Down), passed: Arc::default() }
    }

    /// It runs on a thread of its own, so a test that blocks does not slow it.
    pub fn connect(&self, server: SocketAddr) {
        let proxy =
            Proxy { address: self.address, server, flow: self.flow.subscribe(), passed: Arc::clone(&self.passed) };
        self.set(Flow::Open);
        std::thread::spawn(move || {
            tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(proxy.run());
        });
    }

    pub fn set(&self, flow: Flow) {
        self.flow.send_replace(flow);
    }

    /// The bytes that have reached the server.
    pub fn passed(&self) -> usize {
        self.passed.load(Ordering::Relaxed)
    }
}

#[derive(Clone)]
struct Proxy {
    address: SocketAddr,
    server: SocketAddr,
    flow: watch::Receiver<Flow>,
    passed: Arc<AtomicUsize>,
}

impl Proxy {
    async fn run(self) {
        let mut flow = self.flow.clone();
        while flow.wait_for(|flow| *flow != Flow::Down).await.is_ok() {
            tokio::select! {
                () = self.serve() => {}
                // An error means that the valve has been dropped.
                shut = flow.wait_for(|flow| *flow == Flow::Down) => if shut.is_err() { return },
            }
        }
    }

    async fn serve(&self) {
        let socket = TcpSocket::new_v4().unwrap();
        socket.set_reuseaddr(true).unwrap();
        socket.bind(self.address).unwrap();
        let listener = socket.listen(1_024).unwrap();
        let mut connections = JoinSet::new();
        while let Ok((client, _)) = listener.accept().await {
            connections.spawn(self.clone().relay(client));
        }
    }

    async fn relay(self, mut client: TcpStream) -> io::Result<()> {
        let mut server = TcpStream::connect(self.server).await?;
        let (from_client, to_client) = client.split();
        let (from_server, to_server) = server.split();
        let returned = AtomicUsize::default();
        tokio::select! {
            result = self.copy(from_client, to_server, &self.passed) => result,
            result = self.copy(from_server, to_client, &returned) => result,
        }
    }

    async fn copy(
        &self,
        mut from: impl AsyncRead + Unpin,
        mut to: impl AsyncWrite + Unpin,
        count: &AtomicUsize,
    ) -> io::Result<()> {
        let mut flow = self.flow.clone();
        let mut chunk = vec![0; CHUNK_BYTES];
        while let length @ 1.. = from.read(&mut chunk).await? {
            let limit = if *flow.borrow() == Flow::Slow { DELAY } else { Duration::MAX };
            _ = tokio::time::timeout(limit, flow.wait_for(|flow| *flow == Flow::Open)).await;
            to.write_all(&chunk[..length]).await?;
            count.fetch_add(length, Ordering::Relaxed);
        }
        Ok(())
    }
}
