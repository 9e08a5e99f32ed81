//! `run`: wires the actors together and sees them through leadership and shutdown.
//!
//! There are three threads. The main one keeps the Lease and answers HTTP, so that neither waits
//! for an actor. The Watcher has the second. All actors that write share the third, and stopping it
//! stops all writing.

mod client;
mod http;
mod logging;
mod options;

use std::{process::ExitCode, sync::Arc};

use actix::Arbiter;
use anyhow::Context;
use fleet_cluster::Clusters;
use fleet_pipeline::{Environment, Resolver};
use fleet_resources::Kind;
use fleet_status::StatusWriter;
use fleet_supervision::{Address, Child, Directory, Supervisor};
use fleet_watcher::{Cache, Children, Watcher, leadership::Elector};
use prometheus::{IntGauge, Registry};
use tokio::signal::unix::{SignalKind, signal};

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
    http::serve(&options, &supervisor, &cache, registry).await?;
    tracing::info!(version = env!("CARGO_PKG_VERSION"), "starting");

    let (watcher_client, watched) = (clients.work.clone(), cache.clone());
    let _watcher =
        thread("watcher", &supervisor, move |supervisor| vec![Watcher::spawn(supervisor, watcher_client, watched)]);
    let mut elector = options.leader_elect.then(|| {
        let identity = format!("{}_{:016x}", std::env::var("HOSTNAME").unwrap_or_default(), rand::random::<u64>());
        Elector::new(clients.lease.clone(), clients.lease.default_namespace(), identity)
    });
    let environment = Arc::new(Environment { cluster_domain: options.cluster_domain() });
    let clusters = Clusters {
        supervisor: supervisor.clone(),
        cache: cache.clone(),
        kubernetes: clients.work,
        collectors: fleet_collector::http_client().context("cannot make the client for collectors")?,
        status: Address::default(),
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
        writers = Some(thread("actors", &supervisor, move |_| start_writers(clusters, clients.status, environment)));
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

fn start_writers(clusters: Clusters, status_client: kube::Client, environment: Arc<Environment>) -> Vec<Child> {
    let Clusters { supervisor, cache, status, .. } = clusters.clone();
    let resolvers =
        Resolver::starter(supervisor.clone(), cache.clone(), environment, clusters.plan_sink(), status.clone());
    vec![
        StatusWriter::spawn(&supervisor, status_client, cache.clone(), status),
        Children::spawn(&supervisor, cache.clone(), Kind::Pipeline, resolvers),
        Children::spawn(&supervisor, cache, Kind::Cluster, move |id| clusters.start(id)),
    ]
}

/// Runs actors on a thread of their own. Liveness fails if they end or the thread gets stuck.
fn thread(
    name: &'static str,
    supervisor: &Supervisor,
    start: impl FnOnce(&Supervisor) -> Vec<Child> + Send + 'static,
) -> Arbiter {
    let (arbiter, supervisor) = (Arbiter::new(), supervisor.clone());
    arbiter.spawn_fn(move || {
        actix::spawn(async move {
            let children = start(&supervisor);
            for child in &children {
                supervisor.require(child);
            }
            supervisor.heartbeat(name).await;
        });
    });
    arbiter
}
