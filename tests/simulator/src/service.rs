//! The gNMI service: logins, `Capabilities`, and which `Subscribe` calls a device takes.

use std::{
    convert::Infallible,
    fmt::Write,
    net::SocketAddr,
    sync::{Arc, atomic::Ordering},
    time::{Duration, SystemTime},
};

use futures::{StreamExt, stream, stream::BoxStream};
use hyper::{HeaderMap, body::Incoming};
use tokio::sync::oneshot;
use tonic::{Request, Response, Status, Streaming, body::Body, codec::CompressionEncoding, server::Grpc};
use tonic_prost::ProstCodec;
use tower::service_fn;

use crate::{
    Behaviour, Firmware, PathInfo, Stream,
    device::{Device, OpenStream},
    samples,
    schema::{
        gnmi::{
            CapabilityRequest, CapabilityResponse, Encoding, ModelData, Path, SubscribeRequest, SubscribeResponse,
            SubscriptionList, subscribe_request,
        },
        gnmi_ext::{Extension, extension::Ext},
    },
};

const CAPABILITIES: &str = "/gnmi.gNMI/Capabilities";
const SUBSCRIBE: &str = "/gnmi.gNMI/Subscribe";

type Responses = BoxStream<'static, Result<SubscribeResponse, Status>>;

pub async fn answer(
    device: Arc<Device>,
    client: SocketAddr,
    request: hyper::Request<Incoming>,
) -> Result<hyper::Response<Body>, Infallible> {
    if *device.behaviour.borrow() == Behaviour::Hang {
        std::future::pending::<()>().await;
    }
    let route = request.uri().path();
    if route == SUBSCRIBE {
        device.subscribe_calls.fetch_add(1, Ordering::Relaxed);
    }
    if let Err(refusal) = log_in(&device, route, request.headers()).await {
        return Ok(refusal.into_http());
    }
    Ok(match route {
        CAPABILITIES => {
            let service = service_fn(|_: Request<CapabilityRequest>| {
                std::future::ready(Ok(Response::new(capabilities(&device.firmware()))))
            });
            Grpc::new(ProstCodec::default()).accept_compressed(CompressionEncoding::Gzip).unary(service, request).await
        }
        SUBSCRIBE => {
            let service = service_fn(|request| subscribe(Arc::clone(&device), client, request));
            let mut server = Grpc::new(ProstCodec::default()).accept_compressed(CompressionEncoding::Gzip);
            server.streaming(service, request).await
        }
        _ => Status::unimplemented("only Capabilities and Subscribe are simulated").into_http(),
    })
}

/// gNMI has no sessions, so every call carries the login and pays for it.
async fn log_in(device: &Device, route: &str, headers: &HeaderMap) -> Result<(), Status> {
    let firmware = device.firmware();
    if firmware.open_capabilities && route == CAPABILITIES {
        return Ok(());
    }
    if firmware.login_millis > 0 {
        tokio::time::sleep(Duration::from_millis(firmware.login_millis)).await;
    }
    let sent = |name: &str| headers.get(name).and_then(|value| value.to_str().ok());
    let offered = sent("password").or_else(|| sent("authorization")?.strip_prefix("Bearer "));
    if device.password.lock().as_deref().is_none_or(|password| offered == Some(password)) {
        return Ok(());
    }
    device.refused_logins.fetch_add(1, Ordering::Relaxed);
    Err(firmware
        .login_refusal
        .clone()
        .map_or_else(|| Status::unauthenticated("wrong username or password"), Status::unknown))
}

fn capabilities(firmware: &Firmware) -> CapabilityResponse {
    let encodings = [Encoding::Json, Encoding::JsonIetf, Encoding::Proto, Encoding::Ascii, Encoding::Bytes];
    let supported = encodings.into_iter().filter(|encoding| !firmware.refuses_encoding(encoding.as_str_name()));
    let model = ModelData {
        name: "openconfig-interfaces".to_owned(),
        organization: "OpenConfig working group".to_owned(),
        version: "3.0.0".to_owned(),
    };
    CapabilityResponse {
        supported_models: vec![model],
        supported_encodings: supported.map(i32::from).collect(),
        g_nmi_version: "0.10.0".to_owned(),
        extension: Vec::new(),
    }
}

/// Lists a stream on its device for as long as it is open.
struct Listing {
    device: Arc<Device>,
    id: u64,
}

impl Drop for Listing {
    fn drop(&mut self) {
        self.device.streams.lock().remove(&self.id);
    }
}

async fn subscribe(
    device: Arc<Device>,
    client: SocketAddr,
    request: Request<Streaming<SubscribeRequest>>,
) -> Result<Response<Responses>, Status> {
    let gzip = request.metadata().get("grpc-encoding").is_some_and(|encoding| encoding == "gzip");
    let mut requests = request.into_inner();
    let Some(SubscribeRequest { request: Some(subscribe_request::Request::Subscribe(list)), extension }) =
        requests.message().await?
    else {
        return Err(Status::invalid_argument("the first message must be a subscription list"));
    };
    let mut info = Stream { gzip, ..describe(&device.name, client, &list, &extension) };
    admit(&device, &info)?;
    info.id = device.streams_opened.fetch_add(1, Ordering::Relaxed);

    let listing = Listing { device: Arc::clone(&device), id: info.id };
    let (end, ended) = oneshot::channel();
    device.streams.lock().insert(info.id, OpenStream { info, end });
    let data = samples::responses(device, listing.id, list, requests).map(|response| Some(Ok(response)));
    let ending = stream::once(ended).map(|status| status.ok().map(Err));
    let responses =
        stream::select(data.chain(stream::iter([None])), ending).scan(listing, |_, next| std::future::ready(next));
    Ok(Response::new(responses.boxed()))
}

/// Refuses a stream as routers do. The words about sessions are SONiC's.
fn admit(device: &Device, stream: &Stream) -> Result<(), Status> {
    let firmware = device.firmware();
    if firmware.refuses_encoding(&stream.encoding) {
        return Err(Status::unimplemented(format!("unsupported encoding: {}", stream.encoding)));
    }
    let mut paths = stream.paths.iter().map(|path| format!("{}{}", stream.prefix, path.path));
    if paths.any(|path| firmware.refused_paths.iter().any(|refused| path.starts_with(refused))) {
        return Err(Status::invalid_argument(format!("{} has no such element in its schema", device.name)));
    }
    if stream.paths.iter().any(|path| path.mode == "TARGET_DEFINED" && path.sample_nanos > 0) && firmware.strict {
        return Err(Status::invalid_argument("TARGET_DEFINED takes no sample interval"));
    }
    let mut streams = device.streams.lock();
    if firmware.one_stream_per_connection {
        for (_, earlier) in streams.extract_if(.., |_, earlier| earlier.info.client == stream.client) {
            drop(earlier.end.send(Status::invalid_argument("unexpected queue Gext(1): queue: disposed")));
        }
    }
    if firmware.max_streams.is_some_and(|limit| streams.len() >= limit) {
        return Err(Status::unavailable("Server connections are at capacity."));
    }
    Ok(())
}

fn describe(device: &str, client: SocketAddr, list: &SubscriptionList, extensions: &[Extension]) -> Stream {
    let paths = list.subscription.iter().map(|subscription| PathInfo {
        path: path_text(subscription.path.as_ref()),
        mode: subscription.mode().as_str_name().to_owned(),
        sample_nanos: subscription.sample_interval,
        heartbeat_nanos: subscription.heartbeat_interval,
        suppress_redundant: subscription.suppress_redundant,
    });
    let depth = extensions.iter().find_map(|extension| match &extension.ext {
        Some(Ext::Depth(depth)) => Some(depth.level),
        _ => None,
    });
    Stream {
        id: 0,
        device: device.to_owned(),
        client,
        started: SystemTime::now(),
        mode: list.mode().as_str_name().to_owned(),
        paths: paths.collect(),
        prefix: path_text(list.prefix.as_ref()),
        target: list.prefix.as_ref().map(|prefix| prefix.target.clone()).unwrap_or_default(),
        encoding: list.encoding().as_str_name().to_owned(),
        qos: list.qos.map(|qos| qos.marking),
        depth,
        updates_only: list.updates_only,
        gzip: false,
    }
}

fn path_text(path: Option<&Path>) -> String {
    let mut text = String::new();
    for element in path.iter().flat_map(|path| &path.elem) {
        // Writing to a String cannot fail.
        _ = write!(text, "/{}", element.name);
        for (key, value) in &element.key {
            _ = write!(text, "[{key}={value}]");
        }
    }
    text
}
