//! What the actors of each kind share, made from the flags.

use std::sync::Arc;

use anyhow::ensure;
use fleet_cluster::{Clusters, Installation, Pushers};
use fleet_collector::Identity;
use fleet_cross::Observers;
use fleet_discovery::Sources;
use fleet_endpoint::Endpoints;
use fleet_supervision::{Address, Directory, Supervisor};
use fleet_watcher::Cache;
use prometheus::Registry;
use tokio::sync::Semaphore;

use super::{Options, client::Clients};

pub struct Parts {
    pub clients: Clients,
    pub clusters: Clusters,
    pub sources: Sources,
    pub endpoints: Endpoints,
    pub observers: Observers,
}

impl Parts {
    pub async fn assemble(options: &Options, supervisor: &Supervisor, registry: &Registry) -> anyhow::Result<Self> {
        let catalogue = crate::commands::validate::catalogue(options.katalog.as_deref())?;
        ensure!(catalogue.unset_variables().is_empty(), "--katalog: {}", catalogue.unset_variables().join("; "));
        let providers = options.providers.registry()?;
        let clients = Clients::connect(options, registry).await?;
        let (cache, status) = (Cache::new(&options.namespaces(), &catalogue.foreign_kinds()), Address::default());
        for (namespace, field) in catalogue.secret_namespaces(clients.work.default_namespace()) {
            ensure!(
                cache.snapshot().watches(namespace),
                "--katalog: {field}.source.auth.secretRef: --watch-namespaces lacks {namespace}"
            );
        }
        let installation = Installation {
            namespace: clients.work.default_namespace().to_owned(),
            cluster_domain: options.cluster_domain(),
            relay_image: options.relay_image.clone(),
            go_defaults: options.compat.go_defaults(),
            inherited_identity: inherited_identity(options).map(Arc::new),
        };
        let metrics = fleet_cluster::Metrics::register(registry)?;
        Ok(Self {
            sources: Sources {
                supervisor: supervisor.clone(),
                cache: cache.clone(),
                kubernetes: clients.discovery.clone(),
                status: status.clone(),
                metrics: fleet_discovery::Metrics::register(registry)?,
                api_service: options.api_service.clone(),
                parsers: Arc::new(Semaphore::new(options.targetsource_concurrency.into())),
            },
            endpoints: Endpoints {
                supervisor: supervisor.clone(),
                cache: cache.clone(),
                kubernetes: clients.work.clone(),
                status: status.clone(),
                providers,
                cluster_domain: installation.cluster_domain.clone(),
            },
            observers: Observers {
                supervisor: supervisor.clone(),
                cache: cache.clone(),
                kubernetes: clients.work.clone(),
                status: status.clone(),
                catalogue: Arc::new(catalogue),
            },
            clusters: Clusters {
                supervisor: supervisor.clone(),
                cache,
                kubernetes: clients.work.clone(),
                installation: Arc::new(installation),
                pushers: Pushers { supervisor: supervisor.clone(), logins: Arc::default(), metrics: metrics.clone() },
                metrics,
                resolvers: Directory::default(),
                status,
                directory: Directory::default(),
            },
            clients,
        })
    }
}

/// Most installations have none. A pod that needs it says so in its Cluster's status.
fn inherited_identity(options: &Options) -> Option<Identity> {
    let [certificate, key] = [&options.go_operator_tls_cert, &options.go_operator_tls_key].map(std::fs::read_to_string);
    Some(Identity { certificate: certificate.ok()?, key: key.ok()? })
}
