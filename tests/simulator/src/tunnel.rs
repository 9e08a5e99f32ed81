//! The dial-out side of openconfig/grpctunnel 0.1.

use std::{sync::Arc, time::Duration};

use futures::{Stream, StreamExt, channel::mpsc, stream};
use hyper::client::conn::http2::{self, SendRequest};
use hyper_util::rt::{TokioExecutor, TokioIo};
use prost::Message;
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt},
    net::TcpStream,
    task::JoinSet,
};
use tokio_rustls::TlsConnector;
use tonic::{Request, Streaming, body::Body, client::Grpc};
use tonic_prost::ProstCodec;

use crate::{Behaviour, DialOut, device::Device};

const REDIAL: Duration = Duration::from_millis(500);
const ADD: u32 = 1;
const PIPE_BYTES: usize = 16 << 10;

#[derive(Clone, PartialEq, Message)]
struct RegisterOp {
    #[prost(message, tag = "1")]
    target: Option<Entry>,
    #[prost(message, tag = "2")]
    session: Option<Entry>,
}

/// Both `Target` and `Session`.
#[derive(Clone, PartialEq, Message)]
struct Entry {
    #[prost(uint32, tag = "1")]
    operation_or_tag: u32,
    #[prost(string, tag = "3")]
    target: String,
    #[prost(string, tag = "4")]
    target_type: String,
    #[prost(string, tag = "5")]
    error: String,
}

#[derive(Clone, PartialEq, Message)]
struct Data {
    #[prost(uint32, tag = "1")]
    tag: u32,
    #[prost(bytes, tag = "2")]
    bytes: Vec<u8>,
    #[prost(bool, tag = "3")]
    close: bool,
}

pub async fn keep_open(device: Arc<Device>, dial_out: DialOut, tls: Option<TlsConnector>) {
    let mut changes = device.behaviour.subscribe();
    loop {
        let refuses = *changes.borrow_and_update() == Behaviour::Refuse;
        let attempt = async {
            drop(dial(&device, &dial_out, tls.as_ref()).await);
            tokio::time::sleep(REDIAL).await;
        };
        tokio::select! {
            _ = changes.changed() => {}
            () = attempt, if !refuses => {}
        }
    }
}

/// Ends a connection, which hyper's own tasks would keep open.
struct Cut(std::net::TcpStream);

impl Drop for Cut {
    fn drop(&mut self) {
        drop(self.0.shutdown(std::net::Shutdown::Both));
    }
}

async fn dial(device: &Arc<Device>, dial_out: &DialOut, tls: Option<&TlsConnector>) -> anyhow::Result<()> {
    let connection = TcpStream::connect(dial_out.server).await?;
    connection.set_nodelay(true)?;
    let connection = connection.into_std()?;
    let (_cut, connection) = (Cut(connection.try_clone()?), TcpStream::from_std(connection)?);
    match tls.zip(dial_out.tls.as_ref()) {
        Some((connector, tls)) => {
            register(device, dial_out, connector.connect(tls.server_name.clone().try_into()?, connection).await?).await
        }
        None => register(device, dial_out, connection).await,
    }
}

async fn register(
    device: &Arc<Device>,
    dial_out: &DialOut,
    connection: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
) -> anyhow::Result<()> {
    let (server, connection) = http2::handshake(TokioExecutor::new(), TokioIo::new(connection)).await?;
    let mut tasks = JoinSet::new();
    tasks.spawn(async { Ok(connection.await?) });
    let (target, target_type) = (device.name.clone(), dial_out.target_type.clone());
    let add = Entry { operation_or_tag: ADD, target, target_type, ..Entry::default() };
    let requests = stream::iter([RegisterOp { target: Some(add), session: None }]).chain(stream::pending());
    let mut replies = call(server.clone(), "/grpctunnel.Tunnel/Register", requests).await?;
    while let Some(RegisterOp { target, session }) = replies.message().await? {
        anyhow::ensure!(target.is_none_or(|reply| reply.error.is_empty()), "the server refused the target");
        if let Some(session) = session.filter(|session| session.target == device.name) {
            tasks.spawn(pipe(Arc::clone(device), dial_out.server, server.clone(), session.operation_or_tag));
        }
    }
    Ok(())
}

/// Serves gNMI through one call of `Tunnel`.
async fn pipe(
    device: Arc<Device>,
    client: std::net::SocketAddr,
    server: SendRequest<Body>,
    tag: u32,
) -> anyhow::Result<()> {
    let (near, far) = tokio::io::duplex(PIPE_BYTES);
    let ((mut reader, mut writer), (sender, outgoing)) = (tokio::io::split(near), mpsc::unbounded());
    sender.unbounded_send(Data { tag, ..Data::default() })?;
    let upward = async {
        loop {
            let mut bytes = Vec::with_capacity(PIPE_BYTES);
            let close = reader.read_buf(&mut bytes).await? == 0;
            sender.unbounded_send(Data { tag, bytes, close })?;
            if close {
                return anyhow::Ok(());
            }
        }
    };
    let downward = async {
        let mut incoming = call(server, "/grpctunnel.Tunnel/Tunnel", outgoing).await?;
        while let Some(data) = incoming.message().await?.filter(|data| !data.close) {
            writer.write_all(&data.bytes).await?;
        }
        Ok(())
    };
    let behaviour = *device.behaviour.borrow();
    tokio::select! {
        ended = upward => ended,
        ended = downward => ended,
        ended = device.converse(far, client, behaviour) => Ok(ended?),
    }
}

async fn call<M: Message + Default + 'static>(
    mut server: SendRequest<Body>,
    method: &'static str,
    requests: impl Stream<Item = M> + Send + 'static,
) -> anyhow::Result<Streaming<M>> {
    let service = tower::service_fn(move |request| server.send_request(request));
    let mut grpc = Grpc::with_origin(service, hyper::Uri::from_static("http://tunnel"));
    Ok(grpc.streaming(Request::new(requests), method.parse()?, ProstCodec::default()).await?.into_inner())
}
