//! `run`: wires the actors together and sees them through leadership and shutdown.
//!
//! The main thread keeps the Lease and answers probes, so that neither waits for an actor. The
//! public API has a thread, and so has the Watcher. All actors that write share one more, and
//! stopping it stops all their writing.

mod client;
mod http;
mod logging;
mod options;

use std::{process::ExitCode, sync::Arc};

use actix::Arbiter;
use fleet_cluster::{Clusters, Installation, Pushers};
use fleet_discovery::{Sources, webhook};
use fleet_pipeline::{Environment, Resolver};
use fleet_resources::Kind;
use fleet_status::StatusWriter;
use fleet_supervision::{Address, Child, Directory, Supervisor};
use fleet_watcher::{Cache, Children, Watcher, leadership::Elector};
use prometheus::{IntGauge, Registry};
use tokio::{
    signal::unix::{SignalKind, signal},
    sync::Semaphore,
};

use self::client::Clients;
pub use self::options::Options;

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
    let clients = Clients::connect(&options, &registry).await?;
    let cache = Cache::new(&options.namespaces());
    let status = Address::default();
    let sources = Sources {
        supervisor: supervisor.clone(),
        cache: cache.clone(),
        kubernetes: clients.discovery,
        status: status.clone(),
        metrics: fleet_discovery::Metrics::register(&registry)?,
        parsers: Arc::new(Semaphore::new(options.targetsource_concurrency.into())),
    };
    http::serve(&options, &supervisor, &cache, registry.clone(), webhook::routes(cache.clone(), clients.work.clone()))?;
    tracing::info!(version = env!("CARGO_PKG_VERSION"), "starting");

    let (watcher_client, shared) = (clients.work.clone(), sources.clone());
    let _watcher = thread("watcher", &supervisor, move || start_readers(shared, watcher_client));
    let mut elector = options.leader_elect.then(|| {
        let identity = format!("{}_{:016x}", std::env::var("HOSTNAME").unwrap_or_default(), rand::random::<u64>());
        Elector::new(clients.lease.clone(), clients.lease.default_namespace(), identity)
    });
    let environment = Arc::new(Environment { cluster_domain: options.cluster_domain() });
    let clusters = Clusters {
        supervisor: supervisor.clone(),
        cache: cache.clone(),
        installation: Arc::new(Installation {
            namespace: clients.work.default_namespace().to_owned(),
            cluster_domain: options.cluster_domain(),
            relay_image: options.relay_image.clone(),
        }),
        kubernetes: clients.work,
        pushers: Pushers { supervisor: supervisor.clone(), logins: Arc::default() },
        metrics: fleet_cluster::Metrics::register(&registry)?,
        resolvers: Directory::default(),
        status,
        directory: Directory::default(),
    };

    let mut writers = None;
    let lead = async {
        cache.listed().await;
        if let Some(elector) = &mut elector {
            tracing::info!("waiting for the Lease");
            elector.acquire().await;
        }
        tracing::info!("leading");
        leader.set(1);
        writers =
            Some(thread("actors", &supervisor, move || start_writers(clusters, sources, clients.status, environment)));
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
    if let Some(writers) = writers {
        writers.stop();
        drop(writers.join());
        if let Some(elector) = elector {
            elector.release().await;
        }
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
fn start_writers(
    clusters: Clusters,
    sources: Sources,
    status_client: kube::Client,
    environment: Arc<Environment>,
) -> Vec<Child> {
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
        StatusWriter::spawn(&supervisor, status_client, cache.clone(), status),
        Children::spawn(&supervisor, cache.clone(), ("Pipeline", Kind::Pipeline), resolvers),
        Children::spawn(&supervisor, cache.clone(), ("TargetSource", Kind::TargetSource), move |id| sources.start(id)),
        Children::spawn(&supervisor, cache, ("Cluster", Kind::Cluster), move |id| clusters.start(id)),
    ]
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
