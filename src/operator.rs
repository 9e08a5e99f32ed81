//! `run`: wires the actors together and sees them through leadership and shutdown.
//!
//! The main thread keeps the Lease and answers probes, so that neither waits for an actor. The
//! public API has a thread, and so has the Watcher. The leader has three more, and stopping them
//! stops all its writing.

mod client;
mod http;
mod logging;
mod options;
mod parts;
mod providers;

use std::{process::ExitCode, sync::Arc};

use actix::Arbiter;
use fleet_cluster::{Clusters, Installation};
use fleet_cross::Katalog;
use fleet_discovery::{Sources, webhook};
use fleet_endpoint::Endpoints;
use fleet_pipeline::{Environment, Resolver};
use fleet_resources::Kind;
use fleet_status::StatusWriter;
use fleet_supervision::{Child, Supervisor};
use fleet_watcher::{Children, Finalizers, Watcher, leadership::Elector};
use prometheus::{IntGauge, Registry};
use tokio::{
    signal::unix::{SignalKind, signal},
    sync::watch,
};

pub use self::options::{Compat, Options};
use self::parts::Parts;

pub fn run(options: Options) -> anyhow::Result<ExitCode> {
    logging::start(&options)?;
    actix::System::new().block_on(operate(options))
}

async fn operate(options: Options) -> anyhow::Result<ExitCode> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let (supervisor, registry) = (Supervisor::default(), Registry::new());
    let leader =
        IntGauge::new("gnmic_operator_leader", "1 while this process is the one that acts, 0 while it stands by.")?;
    registry.register(Box::new(leader.clone()))?;
    supervisor.register_metrics(&registry)?;
    let Parts { clients, clusters, sources, endpoints, observers } =
        Parts::assemble(&options, &supervisor, &registry).await?;
    let (cache, (rival, other_leader)) = (clusters.cache.clone(), watch::channel(None));
    let katalog = Katalog {
        catalogue: Arc::clone(&observers.catalogue),
        cache: cache.clone(),
        supervisor: supervisor.clone(),
        kubernetes: clients.work.clone(),
        token_file: options.katalog_token_file.clone(),
        leader: other_leader,
    };
    let api = webhook::routes(cache.clone(), clients.work.clone()).merge(katalog.routes()?);
    http::serve(&options, &supervisor, &cache, registry, api)?;
    tracing::info!(version = env!("CARGO_PKG_VERSION"), "starting");

    let shared = sources.clone();
    let _watcher = thread("watcher", &supervisor, move || start_readers(shared, clients.work));
    let mut elector = options.leader_elect.then(|| {
        let identity = format!("{}_{:016x}", std::env::var("HOSTNAME").unwrap_or_default(), rand::random::<u64>());
        let identity = fleet_cross::with_address(&identity, options.advertised_api());
        Elector::new(clients.lease.clone(), clients.lease.default_namespace(), identity, rival)
    });

    let mut writers = Vec::new();
    let lead = async {
        cache.listed().await;
        if let Some(elector) = &mut elector {
            tracing::info!("waiting for the Lease");
            elector.acquire().await;
        }
        tracing::info!("leading");
        leader.set(1);
        // Tenants' templates and strangers' traffic must delay no delivery.
        writers = vec![
            thread("actors", &supervisor, move || start_writers(clusters, sources, clients.status)),
            thread("observers", &supervisor, move || observers.spawn()),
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
fn start_readers(Sources { supervisor, cache, status, .. }: Sources, client: kube::Client) -> Vec<Child> {
    let keepers = webhook::KeyKeeper::starter(supervisor.clone(), cache.clone(), status);
    vec![
        Watcher::spawn(&supervisor, client, cache.clone()),
        Children::spawn(&supervisor, cache, ("Webhook", Kind::TargetSource), keepers),
    ]
}

/// The actors of the leader.
fn start_writers(clusters: Clusters, sources: Sources, status_client: kube::Client) -> Vec<Child> {
    let Installation { cluster_domain, go_defaults, .. } = Installation::clone(&clusters.installation);
    let environment = Arc::new(Environment { cluster_domain, go_defaults });
    let Clusters { supervisor, cache, status, .. } = clusters.clone();
    let resolvers = Resolver::starter(
        supervisor.clone(),
        cache.clone(),
        environment,
        clusters.plan_sink(),
        status.clone(),
        clusters.resolvers.clone(),
    );
    vec![
        Finalizers::spawn(&supervisor, clusters.kubernetes.clone(), cache.clone()),
        StatusWriter::spawn(&supervisor, status_client, cache.clone(), status),
        Children::spawn(&supervisor, cache.clone(), ("Pipeline", Kind::Pipeline), resolvers),
        Children::spawn(&supervisor, cache.clone(), ("TargetSource", Kind::TargetSource), move |id| sources.start(id)),
        Children::spawn(&supervisor, cache, ("Cluster", Kind::Cluster), move |id| clusters.start(id)),
    ]
}

fn start_tunnels(endpoints: Endpoints) -> Vec<Child> {
    let Endpoints { supervisor, cache, .. } = endpoints.clone();
    vec![Children::spawn(&supervisor, cache, ("PublicEndpoint", Kind::PublicEndpoint), move |id| endpoints.start(id))]
}

/// Runs actors on a thread of their own. Liveness fails if they end or the thread gets stuck.
fn thread(name: &'static str, supervisor: &Supervisor, start: impl FnOnce() -> Vec<Child> + Send + 'static) -> Arbiter {
    let (arbiter, supervisor) = (Arbiter::new(), supervisor.clone());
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
