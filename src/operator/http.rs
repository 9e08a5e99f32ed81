//! The metrics and the probes.

use std::net::{Ipv4Addr, SocketAddr};

use anyhow::Context;
use axum::{
    Json, Router,
    http::{StatusCode, header::CONTENT_TYPE},
    response::{IntoResponse, Response},
    routing::{get, post},
};
use fleet_supervision::{ActorId, Supervisor};
use fleet_watcher::Cache;
use prometheus::{Registry, TEXT_FORMAT, TextEncoder};
use serde::Deserialize;
use tokio::net::TcpListener;

use super::{Options, options::Bind};

pub async fn serve(
    options: &Options,
    supervisor: &Supervisor,
    cache: &Cache,
    registry: Registry,
) -> anyhow::Result<()> {
    let mut metrics = Router::new().route("/metrics", get(move || scrape(registry)));
    if options.allow_fault_injection {
        let supervisor = supervisor.clone();
        metrics = metrics.route("/debug/panic", post(async move |Json(victim)| inject(&supervisor, victim)));
    }
    let (supervisor, cache) = (supervisor.clone(), cache.clone());
    let probes = Router::new()
        .route("/healthz", get(async move || verdict(supervisor.liveness())))
        .route("/readyz", get(async move || verdict(cache.readiness())));
    listen("--metrics-bind-address", options.metrics_bind_address, metrics).await?;
    listen("--health-probe-bind-address", options.health_probe_bind_address, probes).await
}

async fn listen(flag: &str, Bind(address): Bind, routes: Router) -> anyhow::Result<()> {
    let Some(address) = address else { return Ok(()) };
    let listener = match TcpListener::bind(address).await {
        // All addresses, on a host without IPv6.
        Err(_) if address.ip().is_unspecified() => {
            TcpListener::bind(SocketAddr::from((Ipv4Addr::UNSPECIFIED, address.port()))).await
        }
        bound => bound,
    };
    let listener = listener.with_context(|| format!("{flag}: cannot listen on {address}"))?;
    tracing::info!(flag, address = %listener.local_addr()?, "listening");
    tokio::spawn(axum::serve(listener, routes).into_future());
    Ok(())
}

/// Off this thread, which also renews the Lease.
async fn scrape(registry: Registry) -> Response {
    match tokio::task::spawn_blocking(move || TextEncoder::new().encode_to_string(&registry.gather())).await {
        Ok(Ok(text)) => ([(CONTENT_TYPE, TEXT_FORMAT)], text).into_response(),
        _ => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    }
}

fn verdict(health: Result<(), String>) -> (StatusCode, String) {
    match health {
        Ok(()) => (StatusCode::OK, "ok\n".to_owned()),
        Err(reason) => (StatusCode::SERVICE_UNAVAILABLE, reason + "\n"),
    }
}

/// An actor, by the labels of its metrics.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Victim {
    kind: String,
    namespace: String,
    name: String,
}

fn inject(supervisor: &Supervisor, Victim { kind, namespace, name }: Victim) -> StatusCode {
    if supervisor.inject_panic(&ActorId { kind, namespace, name }) {
        StatusCode::ACCEPTED
    } else {
        StatusCode::NOT_FOUND
    }
}
