//! The control API, in JSON.
//!
//! | Route | Does |
//! |---|---|
//! | `POST /devices` | Adds devices |
//! | `GET /devices` | Their addresses and counters |
//! | `POST /devices/{name}` | Makes a [`Change`] happen |
//! | `GET /streams` | Every open stream |
//! | `GET /api/dcim/devices/` | The devices as NetBox would list them |
//! | `GET /certificates` | The CA, and a client certificate |

use std::{collections::BTreeMap, net::IpAddr, sync::Arc};

use axum::{
    Json, Router,
    extract::{Path, RawQuery, State},
    http::StatusCode,
    routing::{get, post},
};
use parking_lot::Mutex;
use tokio::net::TcpListener;

use crate::{Certificates, Change, DeviceInfo, DeviceSpec, Stream, authority::Authority, device::Device};

struct Network {
    host: IpAddr,
    authority: Authority,
    devices: Mutex<BTreeMap<String, Arc<Device>>>,
}

type Shared = State<Arc<Network>>;
type Reply<T> = Result<Json<T>, (StatusCode, String)>;

/// Serves the control API. The devices that it adds listen on `host`.
pub async fn serve(listener: TcpListener, host: IpAddr) -> anyhow::Result<()> {
    let routes = Router::new()
        .route("/devices", get(devices).post(add))
        .route("/devices/{name}", post(change))
        .route("/api/dcim/devices/", get(netbox))
        .route("/streams", get(streams))
        .route("/certificates", get(certificates))
        .with_state(Arc::new(Network { host, authority: Authority::new()?, devices: Mutex::default() }));
    Ok(axum::serve(listener, routes).await?)
}

fn reply<T>(result: anyhow::Result<T>) -> Reply<T> {
    result.map(Json).map_err(|error| (StatusCode::BAD_REQUEST, format!("{error:#}")))
}

async fn add(State(network): Shared, Json(specs): Json<Vec<DeviceSpec>>) -> Reply<Vec<DeviceInfo>> {
    let mut devices = network.devices.lock();
    let started = specs.into_iter().map(|spec| {
        anyhow::ensure!(!devices.contains_key(&spec.name), "there is a device {:?} already", spec.name);
        let (address, tls) =
            ((network.host, spec.port).into(), network.authority.for_device(&spec.name, network.host, spec.security)?);
        let dial_out = spec.dial_out.clone();
        let device = Device::start(spec, address, tls)?;
        if let Some(dial_out) = dial_out {
            let tls = dial_out.tls.as_ref().map(|tls| network.authority.for_tunnel(&device.name, tls)).transpose()?;
            tokio::spawn(crate::tunnel::keep_open(Arc::clone(&device), dial_out, tls));
        }
        Ok(devices.entry(device.name.clone()).or_insert(device).info())
    });
    reply(started.collect())
}

async fn devices(State(network): Shared) -> Json<Vec<DeviceInfo>> {
    Json(network.devices.lock().values().map(|device| device.info()).collect())
}

async fn change(State(network): Shared, Path(name): Path<String>, Json(change): Json<Change>) -> Reply<()> {
    let changed = network.devices.lock().get(&name).map(|device| device.change(change));
    changed.map(Json).ok_or((StatusCode::NOT_FOUND, format!("there is no device {name:?}")))
}

async fn streams(State(network): Shared) -> Json<Vec<Stream>> {
    Json(network.devices.lock().values().flat_map(|device| device.open_streams()).collect())
}

async fn certificates(State(network): Shared) -> Reply<Certificates> {
    reply(network.authority.for_client())
}

async fn netbox(network: Shared, RawQuery(query): RawQuery) -> Json<serde_json::Value> {
    Json(crate::netbox::list(&devices(network).await, &query.unwrap_or_default()))
}
