//! What the actors of each kind share, made from the flags.

use std::sync::Arc;

use anyhow::ensure;
use fleet_cross::{Catalogue, Observations, RendererContext};
use fleet_discovery::SourceContext;
use fleet_endpoint::EndpointContext;
use fleet_model::{activity::Activity, pod::Identity};
use fleet_pipeline::{Environment, ResolverContext};
use fleet_placement::{PlacementContext, PlacementMetrics};
use fleet_pusher::{PusherContext, PusherMetrics, SinkChecks};
use fleet_status::{StatusContext, StatusMetrics};
use fleet_supervision::{Address, Directory, Supervisor, Tenure};
use fleet_watcher::Cache;
use fleet_workload::{Installation, WorkloadContext};
use prometheus::Registry;
use tokio::sync::Semaphore;

use super::{client::Clients, options::Options};

pub struct Contexts {
    pub cache: Cache,
    pub delivery: DeliveryContexts,
    pub endpoints: EndpointContext,
    pub renderers: RendererContext,
}

/// The contexts of the actors on a Target's way from an inventory to a collector. They share one thread.
pub struct DeliveryContexts {
    pub sources: SourceContext,
    pub resolvers: ResolverContext,
    pub workloads: WorkloadContext,
    pub placement: PlacementContext,
    pub status: StatusContext,
}

impl Contexts {
    pub fn new(
        options: &Options,
        catalogue: Catalogue,
        clients: &Clients,
        supervisor: &Supervisor,
        registry: &Registry,
        tenure: Tenure,
    ) -> anyhow::Result<Self> {
        let cache = Cache::new(&options.namespaces(), &catalogue.foreign_kinds());
        registry.register(Box::new(cache.watches().clone()))?;
        for (namespace, field) in catalogue.secret_namespaces(clients.work.default_namespace()) {
            ensure!(
                cache.snapshot().watches(namespace),
                "--katalog: {field}.source.auth.secretRef: --watch-namespaces lacks {namespace}"
            );
        }
        let delivery = DeliveryContexts::new(options, &cache, clients, supervisor, registry, tenure)?;
        Ok(Self {
            endpoints: EndpointContext {
                supervisor: supervisor.clone(),
                cache: cache.clone(),
                kubernetes: clients.work.clone(),
                status: delivery.status.address.clone(),
                providers: options.providers.registry()?,
                cluster_domain: options.cluster_domain(),
            },
            renderers: RendererContext {
                supervisor: supervisor.clone(),
                cache: cache.clone(),
                kubernetes: clients.work.clone(),
                status: delivery.status.address.clone(),
                catalogue: Arc::new(catalogue),
                observations: Observations::default(),
            },
            delivery,
            cache,
        })
    }
}

impl DeliveryContexts {
    fn new(
        options: &Options,
        cache: &Cache,
        clients: &Clients,
        supervisor: &Supervisor,
        registry: &Registry,
        tenure: Tenure,
    ) -> anyhow::Result<Self> {
        let status = Address::default();
        let placers = Directory::default();
        let resolvers = Directory::default();
        let environment =
            Environment { cluster_domain: options.cluster_domain(), go_defaults: options.compat.go_defaults() };
        Ok(Self {
            sources: SourceContext {
                supervisor: supervisor.clone(),
                cache: cache.clone(),
                kubernetes: clients.discovery.clone(),
                status: status.clone(),
                metrics: fleet_discovery::Metrics::register(registry)?,
                api_service: options.api_service.clone(),
                parsers: Arc::new(Semaphore::new(options.targetsource_concurrency.into())),
            },
            resolvers: ResolverContext {
                supervisor: supervisor.clone(),
                cache: cache.clone(),
                kubernetes: clients.work.clone(),
                environment: Arc::new(environment),
                placers: placers.clone(),
                resolvers: resolvers.clone(),
                status: status.clone(),
            },
            workloads: WorkloadContext {
                supervisor: supervisor.clone(),
                cache: cache.clone(),
                kubernetes: clients.work.clone(),
                installation: Arc::new(installation(options, clients)),
                placers: placers.clone(),
                status: status.clone(),
            },
            placement: PlacementContext {
                cache: cache.clone(),
                pushers: PusherContext {
                    supervisor: supervisor.clone(),
                    breaker: Arc::default(),
                    sink_checks: SinkChecks::default(),
                    activity: Activity::default(),
                    tenure,
                    metrics: PusherMetrics::register(registry)?,
                },
                metrics: PlacementMetrics::register(registry)?,
                placers,
                resolvers,
                status: status.clone(),
            },
            status: StatusContext {
                supervisor: supervisor.clone(),
                kubernetes: clients.status.clone(),
                cache: cache.clone(),
                address: status,
                metrics: StatusMetrics::register(registry)?,
            },
        })
    }
}

fn installation(options: &Options, clients: &Clients) -> Installation {
    Installation {
        namespace: clients.work.default_namespace().to_owned(),
        cluster_domain: options.cluster_domain(),
        relay_image: options.relay_image.clone(),
        assigns_user_ids: options.assigned_user_ids,
        go_defaults: options.compat.go_defaults(),
        inherited_identity: inherited_identity(options).map(Arc::new),
    }
}

/// Most installations have none. A pod that needs it says so in its Cluster's status.
fn inherited_identity(options: &Options) -> Option<Identity> {
    let certificate = std::fs::read_to_string(&options.go_operator_tls_cert).ok()?;
    let key = std::fs::read_to_string(&options.go_operator_tls_key).ok()?;
    Some(Identity { certificate, key })
}
