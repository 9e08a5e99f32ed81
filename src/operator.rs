//! `run`: wires the actors together and sees them through leadership and shutdown.
//!
//! The main thread keeps the Lease and answers probes, so that neither waits for an actor. The
//! public API has a thread, and so has the Watcher. The leader has three more, and stopping them
//! stops all its writing.

mod client;
mod contexts;
mod http;
pub mod leadership;
mod logging;
mod options;
mod providers;

use std::{process::ExitCode, sync::Arc};

use actix::Arbiter;
use anyhow::ensure;
use fleet_cross::{Catalogue, InstalledKinds, Katalog};
use fleet_diagnostics::{HealthMetrics, PageSources};
use fleet_discovery::{SourceContext, webhook};
use fleet_endpoint::EndpointContext;
use fleet_resources::{Kind, ObjectId};
use fleet_supervision::{Address, Child, Supervisor, Tenure};
use fleet_watcher::{KindSupervisor, Watcher};
use fleet_workload::{WorkloadContext, go_operator::Finalizers};
use prometheus::{IntGauge, Registry};
use tokio::{
    signal::unix::{SignalKind, signal},
    sync::watch,
};

pub use self::options::{Compat, Options};
use self::{
    client::Clients,
    contexts::{Contexts, DeliveryContexts},
    leadership::Elector,
};

pub fn run(options: Options) -> anyhow::Result<ExitCode> {
    logging::start(&options)?;
    actix::System::new().block_on(operate(options))
}

/// Reads the file again if it has entries whose types only the cluster can tell.
async fn with_installed_kinds(catalogue: Catalogue, options: &Options, clients: &Clients) -> anyhow::Result<Catalogue> {
    let Some(file) = options.katalog.as_deref().filter(|_| !catalogue.untyped().is_empty()) else {
        return Ok(catalogue);
    };
    crate::commands::catalogue::load_with(file, Some(&InstalledKinds::discover(&clients.work).await?))
}

async fn operate(options: Options) -> anyhow::Result<ExitCode> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let supervisor = Supervisor::default();
    let registry = Registry::new();
    let leader =
        IntGauge::new("gnmic_operator_leader", "1 while this process is the one that acts, 0 while it stands by.")?;
    registry.register(Box::new(leader.clone()))?;
    supervisor.register_metrics(&registry)?;
    let catalogue = crate::commands::catalogue::load(options.katalog.as_deref())?;
    let unset: Vec<_> = catalogue.unset_variables().iter().map(ToString::to_string).collect();
    ensure!(unset.is_empty(), "--katalog: {}", unset.join("; "));
    let tenure = Tenure::default();
    let clients = Clients::connect(&options, &registry, &tenure).await?;
    let catalogue = with_installed_kinds(catalogue, &options, &clients).await?;
    let Contexts { cache, delivery, endpoints, renderers } =
        Contexts::new(&options, catalogue, &clients, &supervisor, &registry, tenure.clone())?;
    let (other_holder, other_leader) = watch::channel(None);
    let katalog = Katalog {
        catalogue: Arc::clone(&renderers.catalogue),
        observations: renderers.observations.clone(),
        cache: cache.clone(),
        supervisor: supervisor.clone(),
        kubernetes: clients.work.clone(),
        token_file: options.katalog_token_file.clone(),
        leader: other_leader.clone(),
    };
    let api = webhook::routes(cache.clone(), clients.work.clone()).merge(katalog.routes()?);
    let health = HealthMetrics {
        activity: delivery.placement.pushers.activity.clone(),
        targets: options.target_metrics.then(|| options.target_metric_labels.clone()),
    };
    let page = PageSources {
        cache: cache.clone(),
        supervisor: supervisor.clone(),
        activity: health.activity.clone(),
        leader: leader.clone(),
        other_leader,
    };
    let sources = http::MetricSources { registry, leader: leader.clone(), health, cache: cache.clone() };
    http::serve(&options, page, sources, api)?;
    tracing::info!(version = env!("CARGO_PKG_VERSION"), "starting");

    let sources = delivery.sources.clone();
    let _watcher = thread("watcher", &supervisor, move || start_readers(sources, clients.work));
    let mut elector = options.leader_elect.then(|| {
        let identity = format!("{}_{:016x}", std::env::var("HOSTNAME").unwrap_or_default(), rand::random::<u64>());
        let identity = fleet_cross::with_address(&identity, options.advertised_api());
        let page_port = options.metrics_bind_address.0.map(|address| address.port());
        Elector::new(
            clients.lease.clone(),
            options.leader_election_id.clone(),
            identity,
            page_port,
            other_holder,
            tenure,
        )
    });

    let mut writers = Vec::new();
    let lead = async {
        cache.watches().until_usable().await;
        if let Some(elector) = &mut elector {
            tracing::info!("waiting for the Lease");
            elector.acquire().await;
        }
        tracing::info!("leading");
        leader.set(1);
        // Tenants' templates and strangers' traffic must delay no delivery.
        writers = vec![
            thread("actors", &supervisor, move || start_delivery(delivery)),
            thread("observers", &supervisor, move || renderers.spawn()),
            thread("tunnels", &supervisor, move || start_tunnels(endpoints)),
        ];
        match &mut elector {
            Some(elector) => elector.hold().await,
            None => std::future::pending().await,
        }
    };
    let lost = tokio::select! {
        () = lead => true,
        _ = terminate.recv() => false,
        _ = interrupt.recv() => false,
    };
    if lost {
        // Another leader may start any moment, so no actor gets to finish what it is doing.
        tracing::error!("lost the Lease; exiting");
        std::process::exit(1);
    }
    tracing::info!("stopping");
    let has_acted = !writers.is_empty();
    for thread in writers {
        thread.stop();
        drop(thread.join());
    }
    if let Some(elector) = elector.filter(|_| has_acted) {
        elector.release().await;
    }
    Ok(ExitCode::SUCCESS)
}

/// The actors of every replica.
fn start_readers(SourceContext { supervisor, cache, status, .. }: SourceContext, client: kube::Client) -> Vec<Child> {
    let keepers = webhook::KeyKeeper::starter(supervisor.clone(), cache.clone(), status);
    vec![
        Watcher::spawn(&supervisor, client, cache.clone()),
        KindSupervisor::spawn(&supervisor, cache, ("Webhook", Kind::TargetSource), keepers),
    ]
}

/// The leader's actors, apart from tunnels and templates.
fn start_delivery(
    DeliveryContexts { sources, resolvers, workloads, placement, status }: DeliveryContexts,
) -> Vec<Child> {
    let WorkloadContext { supervisor, cache, kubernetes, .. } = workloads.clone();
    let start_cluster = move |cluster: ObjectId| {
        let workload = Address::default();
        [placement.start(cluster.clone(), workload.clone()), workloads.start(cluster, workload)]
    };
    vec![
        Finalizers::spawn(&supervisor, kubernetes, cache.clone()),
        status.start(),
        KindSupervisor::spawn(&supervisor, cache.clone(), ("Pipeline", Kind::Pipeline), move |id| resolvers.start(id)),
        KindSupervisor::spawn(&supervisor, cache.clone(), ("TargetSource", Kind::TargetSource), move |id| {
            sources.start(id)
        }),
        KindSupervisor::spawn(&supervisor, cache, ("Cluster", Kind::Cluster), start_cluster),
    ]
}

fn start_tunnels(endpoints: EndpointContext) -> Vec<Child> {
    let EndpointContext { supervisor, cache, .. } = endpoints.clone();
    vec![KindSupervisor::spawn(&supervisor, cache, ("PublicEndpoint", Kind::PublicEndpoint), move |id| {
        endpoints.start(id)
    })]
}

/// Runs actors on a thread of their own. Liveness fails if they end or the thread gets stuck.
fn thread(name: &'static str, supervisor: &Supervisor, start: impl FnOnce() -> Vec<Child> + Send + 'static) -> Arbiter {
    let arbiter = Arbiter::new();
    let supervisor = supervisor.clone();
    arbiter.spawn_fn(move || {
        actix::spawn(async move {
            let children = start();
            for child in &children {
                supervisor.require(child);
            }
            supervisor.heartbeat(name).await;
        });
    });
    arbiter
}
