//! The metrics and the status page, the probes, and the public API.

use std::net::{Ipv4Addr, TcpListener};

use actix::{Arbiter, ArbiterHandle};
use anyhow::Context;
use axum::{
    Json, Router,
    http::{StatusCode, header::CONTENT_TYPE},
    response::{IntoResponse, Response},
    routing::{get, post},
};
use fleet_diagnostics::{HealthMetrics, PageSources};
use fleet_supervision::{ActorId, Supervisor};
use fleet_watcher::{Cache, Watches};
use prometheus::{IntGauge, Registry, TEXT_FORMAT, TextEncoder};
use serde::Deserialize;

use super::options::{Bind, Options};

/// All that `/metrics` shows.
#[derive(Clone)]
pub struct MetricSources {
    pub registry: Registry,
    /// Only the leader shows health, so that sums over all replicas are right.
    pub leader: IntGauge,
    pub health: HealthMetrics,
    pub cache: Cache,
}

pub fn serve(options: &Options, page: PageSources, sources: MetricSources, api: Router) -> anyhow::Result<()> {
    let PageSources { cache, supervisor, .. } = page.clone();
    let mut metrics = page.routes().route("/metrics", get(move || scrape(sources)));
    if options.allow_fault_injection {
        let supervisor = supervisor.clone();
        metrics = metrics.route("/debug/panic", post(async move |Json(actor)| inject(&supervisor, actor)));
    }
    let watches = cache.watches().clone();
    let probes = Router::new()
        .route("/healthz", get(async move || liveness(&supervisor)))
        .route("/readyz", get(async move || readiness(&watches)));
    // Strangers can reach the API, so it shares no thread with the Lease or the probes.
    let apart = Arbiter::new().handle();
    let here = Arbiter::current();
    listen("--metrics-bind-address", options.metrics_bind_address, metrics, &here)?;
    listen("--health-probe-bind-address", options.health_probe_bind_address, probes, &here)?;
    listen("--api-bind-address", options.api_bind_address, api, &apart)
}

fn listen(flag: &'static str, Bind(address): Bind, routes: Router, thread: &ArbiterHandle) -> anyhow::Result<()> {
    let Some(address) = address else { return Ok(()) };
    let listener = match TcpListener::bind(address) {
        // A host without IPv6 cannot bind `[::]`.
        Err(_) if address.ip().is_unspecified() => TcpListener::bind((Ipv4Addr::UNSPECIFIED, address.port())),
        bound => bound,
    };
    let listener = listener.with_context(|| format!("{flag}: cannot listen on {address}"))?;
    listener.set_nonblocking(true)?;
    tracing::info!(flag, address = %listener.local_addr()?, "listening");
    thread.spawn(async move {
        let served = async { axum::serve(tokio::net::TcpListener::from_std(listener)?, routes).await };
        if let Err(error) = served.await {
            tracing::error!(flag, %error, "stopped listening");
        }
    });
    Ok(())
}

/// The metrics are encoded on another thread, since this one also renews the Lease.
async fn scrape(sources: MetricSources) -> Response {
    match tokio::task::spawn_blocking(move || encode(&sources)).await {
        Ok(Ok(text)) => ([(CONTENT_TYPE, TEXT_FORMAT)], text).into_response(),
        _ => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    }
}

fn encode(sources: &MetricSources) -> prometheus::Result<String> {
    let mut text = TextEncoder::new().encode_to_string(&sources.registry.gather())?;
    if sources.leader.get() == 1 {
        sources.health.encode(&sources.cache.snapshot(), &mut text)?;
    }
    Ok(text)
}

fn liveness(supervisor: &Supervisor) -> (StatusCode, String) {
    match supervisor.liveness() {
        Ok(()) => (StatusCode::OK, "ok\n".to_owned()),
        Err(reason) => (StatusCode::SERVICE_UNAVAILABLE, format!("{reason}\n")),
    }
}

/// A namespace that cannot be watched is named, though the operator is ready as long as another one works.
fn readiness(watches: &Watches) -> (StatusCode, String) {
    match watches.readiness() {
        Ok(()) => {
            let problems = watches.problems().into_iter().map(|problem| format!("{problem}\n"));
            (StatusCode::OK, std::iter::once("ok\n".to_owned()).chain(problems).collect())
        }
        Err(reason) => (StatusCode::SERVICE_UNAVAILABLE, format!("{reason}\n")),
    }
}

/// An actor, by the labels of its metrics.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct PanicTarget {
    kind: String,
    namespace: String,
    name: String,
}

fn inject(supervisor: &Supervisor, PanicTarget { kind, namespace, name }: PanicTarget) -> StatusCode {
    if supervisor.inject_panic(&ActorId { kind, namespace, name }) {
        StatusCode::ACCEPTED
    } else {
        StatusCode::NOT_FOUND
    }
}
