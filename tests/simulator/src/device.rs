//! One device: its port, its connections, and how it behaves.

use std::{
    collections::BTreeMap,
    convert::Infallible,
    io,
    net::SocketAddr,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use hyper::{server::conn::http2, service::service_fn};
use hyper_util::rt::{TokioExecutor, TokioIo};
use parking_lot::Mutex;
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::{TcpSocket, TcpStream},
    sync::{oneshot, watch},
    task::JoinSet,
    time::Instant,
};
use tokio_rustls::TlsAcceptor;

use crate::{Behaviour, Change, DeviceInfo, DeviceSpec, Firmware, Stream};

pub struct OpenStream {
    pub info: Stream,
    /// Ends the stream with an error.
    pub end: oneshot::Sender<tonic::Status>,
}

pub struct Device {
    pub name: String,
    pub password: Mutex<Option<String>>,
    pub streams: Mutex<BTreeMap<u64, OpenStream>>,
    pub subscribe_calls: AtomicU64,
    pub streams_opened: AtomicU64,
    pub refused_logins: AtomicU64,
    pub behaviour: watch::Sender<Behaviour>,
    /// Where its sample clock began.
    pub started: Instant,
    firmware: Mutex<Arc<Firmware>>,
    /// Streams with a lower ID are mute.
    frozen_streams: AtomicU64,
    address: SocketAddr,
    tls: Option<TlsAcceptor>,
}

fn bind(address: SocketAddr) -> io::Result<TcpSocket> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    // Only after the bind for a new port: with it, the kernel may hand one port to two sockets.
    socket.set_reuseaddr(address.port() != 0)?;
    socket.bind(address)?;
    socket.set_reuseaddr(true)?;
    Ok(socket)
}

/// A process that another thread is starting holds a copy of the old listener for a moment.
async fn rebind(address: SocketAddr) -> io::Result<TcpSocket> {
    for _ in 0..500 {
        if let Ok(socket) = bind(address) {
            return Ok(socket);
        }
        tokio::time::sleep(std::time::Duration::from_millis(20)).await;
    }
    bind(address)
}

impl Device {
    pub fn start(spec: DeviceSpec, address: SocketAddr, tls: Option<TlsAcceptor>) -> io::Result<Arc<Self>> {
        let socket = bind(address)?;
        // Real devices do not all sample at the same moment.
        let clock_offset = Duration::from_millis(u64::from(socket.local_addr()?.port()) * 617 % 10_000);
        let device = Arc::new(Self {
            name: spec.name,
            password: Mutex::new(spec.password),
            streams: Mutex::default(),
            streams_opened: AtomicU64::new(0),
            refused_logins: AtomicU64::new(0),
            behaviour: watch::Sender::new(spec.behaviour),
            subscribe_calls: AtomicU64::new(0),
            started: Instant::now().checked_sub(clock_offset).unwrap_or_else(Instant::now),
            firmware: Mutex::new(spec.firmware.into()),
            frozen_streams: AtomicU64::new(0),
            address: socket.local_addr()?,
            tls,
        });
        let running = Arc::clone(&device);
        tokio::spawn(async move {
            let Err(error) = running.run(socket).await;
            eprintln!("the device {} is gone: {error}", running.name);
        });
        Ok(device)
    }

    pub fn change(self: &Arc<Self>, change: Change) {
        match change {
            Change::Password(password) => *self.password.lock() = Some(password),
            Change::Firmware(firmware) => *self.firmware.lock() = firmware.into(),
            Change::FreezeStreams => {
                self.frozen_streams.store(self.streams_opened.load(Ordering::Relaxed), Ordering::Relaxed);
            }
            Change::Behave(behaviour) => drop(self.behaviour.send_replace(behaviour)),
            Change::Reboot { down_millis } => {
                self.behaviour.send_replace(Behaviour::Refuse);
                let device = Arc::clone(self);
                tokio::spawn(async move {
                    tokio::time::sleep(Duration::from_millis(down_millis)).await;
                    device.behaviour.send_replace(Behaviour::Healthy);
                });
            }
        }
    }

    pub fn firmware(&self) -> Arc<Firmware> {
        Arc::clone(&self.firmware.lock())
    }

    pub fn is_mute(&self, stream_id: u64) -> bool {
        self.firmware().mute || stream_id < self.frozen_streams.load(Ordering::Relaxed)
    }

    pub fn open_streams(&self) -> Vec<Stream> {
        self.streams.lock().values().map(|stream| stream.info.clone()).collect()
    }

    pub fn info(&self) -> DeviceInfo {
        DeviceInfo {
            name: self.name.clone(),
            address: self.address,
            refused_logins: self.refused_logins.load(Ordering::Relaxed),
            streams_opened: self.streams_opened.load(Ordering::Relaxed),
            subscribe_calls: self.subscribe_calls.load(Ordering::Relaxed),
        }
    }

    async fn run(self: &Arc<Self>, mut socket: TcpSocket) -> io::Result<Infallible> {
        let mut changes = self.behaviour.subscribe();
        loop {
            let behaviour = *changes.borrow_and_update();
            // A socket that is bound and does not listen refuses, and keeps the port.
            if behaviour == Behaviour::Refuse {
                drop(changes.changed().await);
                continue;
            }
            if behaviour == Behaviour::Unreachable {
                // The kernel drops SYNs for a listener whose queue is full.
                let full = (socket.listen(0)?, TcpStream::connect(self.address).await?);
                drop(changes.changed().await);
                drop(full);
                socket = rebind(self.address).await?;
                continue;
            }
            let listener = socket.listen(64)?;
            let mut connections = JoinSet::new();
            loop {
                tokio::select! {
                    _ = changes.changed() => break,
                    Some(_) = connections.join_next() => {}
                    accepted = listener.accept() => {
                        let (connection, client) = accepted?;
                        connection.set_nodelay(true)?;

                        connections.spawn(Arc::clone(self).converse(connection, client, behaviour));
                    }
                }
            }
            drop((listener, connections));
            socket = rebind(self.address).await?;
        }
    }

    pub async fn converse(
        self: Arc<Self>,
        mut connection: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
        client: SocketAddr,
        behaviour: Behaviour,
    ) -> io::Result<()> {
        match &self.tls {
            _ if behaviour == Behaviour::Silent => {
                tokio::io::copy(&mut connection, &mut tokio::io::sink()).await.map(drop)
            }
            Some(tls) => self.speak_grpc(tls.accept(connection).await?, client).await,
            None => self.speak_grpc(connection, client).await,
        }
    }

    async fn speak_grpc(
        self: &Arc<Self>,
        connection: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
        client: SocketAddr,
    ) -> io::Result<()> {
        let device = Arc::clone(self);
        let service = service_fn(move |request| crate::service::answer(Arc::clone(&device), client, request));
        http2::Builder::new(TokioExecutor::new())
            .serve_connection(TokioIo::new(connection), service)
            .await
            .map_err(io::Error::other)
    }
}
