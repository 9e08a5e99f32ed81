//! A gRPC connection to a device, and the two calls that are made on it.

use std::{error::Error, sync::Arc};

use fleet_collector::device_errors;
use fleet_gnmi::{CAPABILITIES, CapabilityResponse, Empty, SUBSCRIBE, SubscribeRequest, SubscribeResponse};
use fleet_model::{
    config::Settings,
    health::{Cause, Fault},
};
use fleet_resources::{split_host_port, text::causes};
use futures::{Stream, StreamExt, stream};
use hyper::{
    Uri,
    client::conn::http2::{self, SendRequest},
    http::uri::PathAndQuery,
};
use hyper_util::rt::{TokioExecutor, TokioIo};
use prost::Message;
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::TcpStream,
    sync::oneshot,
};
use tokio_socks::tcp::Socks5Stream;
use tonic::{Request, Status, Streaming, body::Body, client::Grpc, codec::CompressionEncoding, metadata::MetadataMap};
use tonic_prost::ProstCodec;

use crate::{Device, tls};

/// This is far above the collector's limit, so that the size of a message that is too large can be told.
const MAX_MESSAGE_BYTES: usize = 64 << 20;

pub struct Connection {
    sender: SendRequest<Body>,
    origin: Uri,
    login: MetadataMap,
    settings: Arc<Settings>,
}

impl Connection {
    pub async fn open(device: &Device) -> Result<Self, Fault> {
        let Device { address, settings, .. } = device;
        let not_an_address = || Fault::new(Cause::SettingsUnresolved, "spec.address: must be host:port");
        let (host, port) = split_host_port(address).ok_or_else(not_an_address)?;
        let scheme = if settings.insecure { "http" } else { "https" };
        let origin = format!("{scheme}://{address}").parse().map_err(|_| not_an_address())?;
        let login = login(settings)?;
        let socket = dial(host, port, &settings.proxy).await?;
        let sender = if settings.insecure {
            start_http2(socket).await
        } else {
            start_http2(tls::connect(socket, host, device).await?).await
        };
        let sender = sender.map_err(|error| broken_off(&error, settings))?;
        Ok(Self { sender, origin, login, settings: Arc::clone(settings) })
    }

    pub async fn capabilities(&self) -> Result<CapabilityResponse, Fault> {
        let fault = |status: Status| self.start_fault(&status);
        let mut responses = self.call(CAPABILITIES, stream::iter([Empty {}])).await.map_err(fault)?;
        let response = responses.message().await.map_err(fault)?;
        response.ok_or_else(|| Fault::new(Cause::Unexplained, "the answer to Capabilities is empty"))
    }

    pub async fn subscribe(&self, request: SubscribeRequest) -> Result<OpenStream, Fault> {
        // Some devices end a stream as soon as the client has closed its own side.
        let (keep_open, closed) = oneshot::channel();
        let requests = stream::iter([request]).chain(stream::pending()).take_until(closed);
        let responses = self.call(SUBSCRIBE, requests).await.map_err(|status| stream_fault(&status))?;
        Ok(OpenStream { responses, _keep_open: keep_open })
    }

    async fn call<Sent: Message + 'static, Received: Message + Default + 'static>(
        &self,
        route: &'static str,
        messages: impl Stream<Item = Sent> + Send + 'static,
    ) -> Result<Streaming<Received>, Status> {
        let mut sender = self.sender.clone();
        let service = tower::service_fn(move |request| sender.send_request(request));
        let mut client = Grpc::with_origin(service, self.origin.clone())
            .max_decoding_message_size(MAX_MESSAGE_BYTES)
            .accept_compressed(CompressionEncoding::Gzip);
        if self.settings.gzip {
            client = client.send_compressed(CompressionEncoding::Gzip);
        }
        let mut request = Request::new(messages);
        request.metadata_mut().clone_from(&self.login);
        let response = client.streaming(request, PathAndQuery::from_static(route), ProstCodec::default()).await?;
        Ok(response.into_inner())
    }

    fn start_fault(&self, status: &Status) -> Fault {
        if let Some(transport) = status.source() {
            return broken_off(transport, &self.settings);
        }
        let words = devices_words(status);
        Fault::new(device_errors::of_start(&words), words)
    }
}

/// Dropping this cancels the call, and so frees the device's session.
pub struct OpenStream {
    responses: Streaming<SubscribeResponse>,
    _keep_open: oneshot::Sender<()>,
}

impl OpenStream {
    pub async fn next(&mut self) -> Result<Option<SubscribeResponse>, Fault> {
        self.responses.message().await.map_err(|status| stream_fault(&status))
    }
}

/// A device that wants TLS, or another client certificate, says so only by hanging up before its first answer.
fn broken_off(error: &dyn Error, settings: &Settings) -> Fault {
    let (cause, wanted) = if settings.insecure {
        (Cause::TlsMismatch, "TLS")
    } else {
        (Cause::CertificateRejected, "another client certificate")
    };
    Fault::new(cause, format!("the device hung up, as it does when it wants {wanted}: {}", causes(error)))
}

fn stream_fault(status: &Status) -> Fault {
    if let Some(transport) = status.source() {
        return Fault::new(Cause::Unreachable, causes(transport));
    }
    // These are the words of our own decoder.
    if status.message().contains("decoded message length too large") {
        return Fault::new(Cause::MessageTooLarge, format!("a message is over {} MiB", MAX_MESSAGE_BYTES >> 20));
    }
    let words = devices_words(status);
    Fault::new(device_errors::of_stream(&words), words)
}

/// This is the form that a Target's status has, too.
fn devices_words(status: &Status) -> String {
    format!("code = {:?} desc = {}", status.code(), status.message())
}

fn login(settings: &Settings) -> Result<MetadataMap, Fault> {
    // As the collector does, this sends no token in plaintext.
    let sends_token = !settings.token.is_empty() && !settings.insecure;
    let bearer = if sends_token { format!("Bearer {}", settings.token.reveal()) } else { String::new() };
    let entries = [
        ("username", settings.username.as_str()),
        ("password", settings.password.reveal()),
        ("authorization", &bearer),
    ];
    let mut metadata = MetadataMap::new();
    for (key, value) in entries.into_iter().filter(|(_, value)| !value.is_empty()) {
        let unsendable = |_| Fault::new(Cause::SettingsUnresolved, format!("the {key} cannot be sent over gRPC"));
        metadata.insert(key, value.parse().map_err(unsendable)?);
    }
    Ok(metadata)
}

async fn dial(host: &str, port: u16, proxy: &str) -> Result<TcpStream, Fault> {
    match proxy.strip_prefix("socks5://") {
        Some(proxy) => match Socks5Stream::connect(proxy, (host, port)).await {
            Ok(stream) => Ok(stream.into_inner()),
            Err(error) => Err(Fault::new(Cause::Unreachable, format!("through the proxy: {error}"))),
        },
        None => TcpStream::connect((host, port)).await.map_err(|error| Fault::new(Cause::Unreachable, error)),
    }
}

async fn start_http2(socket: impl AsyncRead + AsyncWrite + Unpin + Send + 'static) -> hyper::Result<SendRequest<Body>> {
    let (sender, connection) = http2::handshake(TokioExecutor::new(), TokioIo::new(socket)).await?;
    // It ends with the last sender, and its errors reach the calls.
    tokio::spawn(connection);
    Ok(sender)
}
