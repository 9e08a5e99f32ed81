//! Kubernetes clients. kube's own has neither a rate limit nor a deadline.

use std::{sync::Arc, time::Duration};

use anyhow::Context;
use axum::http::Request;
use governor::{Quota, RateLimiter};
use kube::{
    Client, Config,
    client::Body,
    config::{KubeConfigOptions, Kubeconfig},
};
use prometheus::{IntCounterVec, Opts, Registry};
use tokio::sync::Semaphore;
use tower::BoxError;

use super::Options;

/// For a reply to begin, retries included.
const DEADLINE: Duration = Duration::from_secs(30);
/// For a reply that has begun. The API server ends a quiet watch just before.
const SILENCE: Duration = Duration::from_mins(5);

/// For each budget. Every call under way has a connection of its own, and a thousand actors can start at once.
const CONCURRENT_CALLS: usize = 32;

pub struct Clients {
    pub work: Client,
    /// With a budget of its own, so that a storm of status writes delays no delivery.
    pub status: Client,
    /// Likewise, for the Targets of a large inventory.
    pub discovery: Client,
    /// Unlimited and without retries, so that a renewal is never late.
    pub lease: Client,
}

impl Clients {
    pub async fn connect(options: &Options, registry: &Registry) -> anyhow::Result<Self> {
        let mut config = match &options.kubeconfig {
            Some(path) => Config::from_custom_kubeconfig(Kubeconfig::read_from(path)?, &KubeConfigOptions::default()).await?,
            None => Config::infer().await.ok().context(
                "no Kubernetes cluster found: set KUBECONFIG, pass --kubeconfig, or run in a pod with a service account",
            )?,
        };
        config.read_timeout = Some(SILENCE);
        let calls = Opts::new(
            "gnmic_operator_kubernetes_requests_total",
            "Calls to the Kubernetes API, other than for the Lease.",
        );
        let calls = IntCounterVec::new(calls, &["budget", "method"])?;
        registry.register(Box::new(calls.clone()))?;

        let period = Duration::from_secs_f64(options.kube_api_qps.recip());
        let quota =
            Quota::with_period(period).context("--kube-api-qps is too high")?.allow_burst(options.kube_api_burst);
        let shared = Client::try_from(config.clone())?;
        config.default_retry = false;
        Ok(Self {
            work: budgeted(shared.clone(), quota, "work", calls.clone()),
            discovery: budgeted(shared.clone(), quota, "discovery", calls.clone()),
            status: budgeted(shared, quota, "status", calls),
            lease: Client::try_from(config)?,
        })
    }
}

fn budgeted(client: Client, quota: Quota, budget: &'static str, calls: IntCounterVec) -> Client {
    for method in ["GET", "POST", "PATCH", "DELETE"] {
        calls.with_label_values(&[budget, method]).reset();
    }
    let namespace = client.default_namespace().to_owned();
    let (limiter, slots) = (Arc::new(RateLimiter::direct(quota)), Arc::new(Semaphore::new(CONCURRENT_CALLS)));
    let service = tower::service_fn(move |request: Request<Body>| {
        calls.with_label_values(&[budget, request.method().as_str()]).inc();
        let (client, limiter, slots) = (client.clone(), Arc::clone(&limiter), Arc::clone(&slots));
        async move {
            let _slot = slots.acquire().await?;
            limiter.until_ready().await;
            Ok::<_, BoxError>(tokio::time::timeout(DEADLINE, client.send(request)).await??)
        }
    });
    Client::new(service, namespace)
}
