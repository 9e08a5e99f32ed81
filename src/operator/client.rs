//! Kubernetes clients. kube's own has neither a rate limit nor a deadline.

use std::{sync::Arc, time::Duration};

use anyhow::Context;
use axum::http::{Method, Request};
use fleet_supervision::Tenure;
use governor::{Quota, RateLimiter};
use kube::{
    Client, Config,
    client::Body,
    config::{KubeConfigOptions, Kubeconfig},
};
use prometheus::{IntCounterVec, Opts, Registry};
use tokio::sync::Semaphore;
use tower::BoxError;

use super::options::Options;

/// How long a reply may take to begin, retries included.
const DEADLINE: Duration = Duration::from_secs(30);
/// How long a reply that has begun may pause.
const SILENCE: Duration = Duration::from_mins(1);
/// The limit of each budget. Every call under way has a connection of its own, and a thousand actors can start at once.
const CONCURRENT_CALLS: usize = 32;

pub struct Clients {
    pub work: Client,
    /// Status has a budget of its own, so that a storm of writes delays no delivery.
    pub status: Client,
    /// The Targets of a large inventory have a budget of their own, for the same reason.
    pub discovery: Client,
    /// This has neither a limit nor retries, so that a renewal is never late.
    pub lease: Client,
}

impl Clients {
    pub async fn connect(options: &Options, registry: &Registry, tenure: &Tenure) -> anyhow::Result<Self> {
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
        let budget = |name| budgeted(shared.clone(), quota, name, calls.clone(), tenure.clone());
        Ok(Self {
            work: budget("work"),
            status: budget("status"),
            discovery: budget("discovery"),
            lease: Client::try_from(config)?,
        })
    }
}

fn budgeted(client: Client, quota: Quota, budget: &'static str, calls: IntCounterVec, tenure: Tenure) -> Client {
    for method in ["GET", "POST", "PATCH", "DELETE"] {
        calls.with_label_values(&[budget, method]).reset();
    }
    let namespace = client.default_namespace().to_owned();
    let limits = Arc::new((RateLimiter::direct(quota), Semaphore::new(CONCURRENT_CALLS), tenure));
    let service = tower::service_fn(move |request: Request<Body>| {
        calls.with_label_values(&[budget, request.method().as_str()]).inc();
        let client = client.clone();
        let limits = Arc::clone(&limits);
        async move {
            let (rate, slots, tenure) = &*limits;
            // As in client-go, a watch is not limited. Watches pace themselves, and a late one blinds the operator.
            let _slot = if is_watch(&request) {
                None
            } else {
                let slot = slots.acquire().await?;
                rate.until_ready().await;
                Some(slot)
            };
            if request.method() != Method::GET {
                tenure.check()?;
            }
            Ok::<_, BoxError>(tokio::time::timeout(DEADLINE, client.send(request)).await??)
        }
    });
    Client::new(service, namespace)
}

fn is_watch(request: &Request<Body>) -> bool {
    request.uri().query().is_some_and(|query| query.split('&').any(|parameter| parameter == "watch=true"))
}
