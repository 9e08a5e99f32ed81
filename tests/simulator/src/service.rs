//! The gNMI service. Under each subscribed path there is one counter, `in-octets`, which grows.

use std::{
    convert::Infallible,
    net::SocketAddr,
    sync::{Arc, atomic::Ordering},
    time::{Duration, SystemTime},
};

use futures::{StreamExt, stream, stream::BoxStream};
use hyper::{HeaderMap, body::Incoming};
use tonic::{Request, Response, Status, Streaming, body::Body, codec::CompressionEncoding, server::Grpc};
use tonic_prost::ProstCodec;
use tower::service_fn;

use crate::{
    Behaviour, PathInfo, Stream,
    device::Device,
    gnmi::{
        self, Notification, PathElement, SubscribeRequest, SubscribeResponse, SubscriptionList, TypedValue, Update,
    },
};

/// For streams that leave the interval to the device.
const DEFAULT_INTERVAL: Duration = Duration::from_secs(2);

pub async fn answer(
    device: Arc<Device>,
    client: SocketAddr,
    request: hyper::Request<Incoming>,
) -> Result<hyper::Response<Body>, Infallible> {
    if *device.behaviour.borrow() == Behaviour::Hang {
        std::future::pending::<()>().await;
    }
    if !may_log_in(&device, request.headers()) {
        device.refused_logins.fetch_add(1, Ordering::Relaxed);
        return Ok(Status::unauthenticated("wrong username or password").into_http());
    }
    Ok(match request.uri().path() {
        "/gnmi.gNMI/Capabilities" => {
            let capabilities = service_fn(async |_: Request<gnmi::CapabilityRequest>| {
                Ok(Response::new(gnmi::CapabilityResponse { version: "0.10.0".to_owned() }))
            });
            Grpc::new(ProstCodec::default())
                .accept_compressed(CompressionEncoding::Gzip)
                .unary(capabilities, request)
                .await
        }
        "/gnmi.gNMI/Subscribe" => {
            let subscribe = service_fn(|request| subscribe(Arc::clone(&device), client, request));
            Grpc::new(ProstCodec::default())
                .accept_compressed(CompressionEncoding::Gzip)
                .streaming(subscribe, request)
                .await
        }
        _ => Status::unimplemented("only Capabilities and Subscribe are simulated").into_http(),
    })
}

fn may_log_in(device: &Device, headers: &HeaderMap) -> bool {
    let sent = |name: &str| headers.get(name).and_then(|value| value.to_str().ok());
    let offered = sent("password").or_else(|| sent("authorization")?.strip_prefix("Bearer "));
    device.password.lock().as_deref().is_none_or(|password| offered == Some(password))
}

/// Lists a stream on its device for as long as it is open.
struct Listing(Arc<Device>, u64);

impl Drop for Listing {
    fn drop(&mut self) {
        self.0.streams.lock().remove(&self.1);
    }
}

async fn subscribe(
    device: Arc<Device>,
    client: SocketAddr,
    request: Request<Streaming<SubscribeRequest>>,
) -> Result<Response<BoxStream<'static, Result<SubscribeResponse, Status>>>, Status> {
    let gzip = request.metadata().get("grpc-encoding").is_some_and(|encoding| encoding == "gzip");
    let mut requests = request.into_inner();
    let Some(SubscribeRequest { subscribe: Some(list), extensions }) = requests.message().await? else {
        return Err(Status::invalid_argument("the first message must be a subscription list"));
    };
    let name = |names: &[&str], index: u32| names.get(index as usize).copied().unwrap_or("UNKNOWN").to_owned();
    let prefix = list.prefix.clone().unwrap_or_default();
    let paths = list.subscriptions.iter().map(|subscription| PathInfo {
        path: subscription.path.clone().unwrap_or_default().to_string(),
        mode: name(&gnmi::PATH_MODES, subscription.mode),
        sample_nanos: subscription.sample_interval,
        heartbeat_nanos: subscription.heartbeat_interval,
        suppress_redundant: subscription.suppress_redundant,
    });
    let info = Stream {
        id: device.streams_opened.fetch_add(1, Ordering::Relaxed),
        device: device.name.clone(),
        client,
        started: SystemTime::now(),
        mode: name(&gnmi::LIST_MODES, list.mode),
        paths: paths.collect(),
        prefix: prefix.to_string(),
        target: prefix.target,
        encoding: name(&gnmi::ENCODINGS, list.encoding),
        qos: list.qos.as_ref().map(|qos| qos.value),
        depth: extensions.iter().find_map(|extension| Some(extension.depth.as_ref()?.value)),
        updates_only: list.updates_only,
        gzip,
    };
    let (listing, mode) = (Listing(Arc::clone(&device), info.id), info.mode.clone());
    device.streams.lock().insert(info.id, info);

    let initial = (!list.updates_only).then(|| sample(&list));
    let initial = stream::iter(initial.into_iter().chain([SubscribeResponse { update: None, sync_response: true }]));
    let later = match mode.as_str() {
        "ONCE" => stream::empty().boxed(),
        "POLL" => requests.map(move |_| sample(&list)).boxed(),
        _ => {
            let shortest = list.subscriptions.iter().map(|it| it.sample_interval).filter(|nanos| *nanos > 0).min();
            let interval = shortest.map_or(DEFAULT_INTERVAL, Duration::from_nanos);
            stream::repeat(()).then(move |()| tokio::time::sleep(interval)).map(move |()| sample(&list)).boxed()
        }
    };
    Ok(Response::new(
        initial
            .chain(later)
            .map(move |response| {
                let _open = &listing;
                Ok(response)
            })
            .boxed(),
    ))
}

fn sample(list: &SubscriptionList) -> SubscribeResponse {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    let updates = list.subscriptions.iter().map(|subscription| {
        let mut path = subscription.path.clone().unwrap_or_default();
        for wildcard in
            path.elements.iter_mut().flat_map(|element| element.keys.values_mut()).filter(|value| *value == "*")
        {
            "eth0".clone_into(wildcard);
        }
        path.elements.push(PathElement { name: "in-octets".to_owned(), ..PathElement::default() });
        let octets = now.as_secs() % 100_000 * 1_000 + u64::from(now.subsec_millis());
        Update { path: Some(path), value: Some(TypedValue { unsigned: Some(octets) }) }
    });
    let timestamp = now.as_nanos().try_into().unwrap_or_default();
    SubscribeResponse {
        update: Some(Notification { timestamp, prefix: list.prefix.clone(), updates: updates.collect() }),
        sync_response: false,
    }
}
