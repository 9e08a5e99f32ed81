//! Tells the Placer what Kubernetes has of its Cluster.

use std::{collections::BTreeMap, num::NonZeroU32};

use fleet_model::{
    Ordinal,
    assignment::DialSettings,
    cluster::{ClusterView, Handover, PlacementParams},
    plan::PipelineId,
    pod::Pod,
};
use fleet_resources::{
    cluster::{self, ClusterSpec},
    pipeline::PipelineSpec,
};
use fleet_watcher::Object;

use crate::{pods::Live, ports::ScrapeEndpoint};

/// The view still lacks its revision, and the faults of Services.
pub fn view(
    cluster: &str,
    spec: &ClusterSpec,
    live: Live<'_>,
    pods: BTreeMap<Ordinal, Pod>,
    endpoints: &[ScrapeEndpoint],
    go_defaults: bool,
) -> ClusterView {
    let pipelines = |is_meant: &dyn Fn(&Object<PipelineSpec>) -> bool| {
        let meant = live.namespace.pipelines.values().filter(|pipeline| is_meant(pipeline));
        meant.map(|pipeline| PipelineId { name: pipeline.meta.name.clone(), uid: pipeline.meta.uid.clone() }).collect()
    };
    let connections = spec.connections.unwrap_or_default();
    let handover = match spec.target_distribution.as_ref().and_then(|it| it.handover) {
        Some(cluster::Handover::StopFirst) => Handover::StopFirst,
        None if go_defaults => Handover::StopFirst,
        Some(cluster::Handover::Overlap) | None => Handover::Overlap,
    };
    ClusterView {
        revision: 0,
        may_deliver: true,
        params: PlacementParams {
            replicas: spec.replicas.into(),
            capacity: spec.pod_capacity(),
            failover_after: spec.failover_after(),
            waits_for_restart: spec.target_distribution.as_ref().is_some_and(|it| it.failover_after.if_set().is_some()),
            handover,
        },
        dialling: DialSettings {
            handshake_first: connections.handshake_first,
            per_second: NonZeroU32::new(connections.per_second),
            login_timeout: connections.login_timeout(),
        },
        pods,
        pipelines: pipelines(&|pipeline| pipeline.read().is_ok_and(|spec| spec.enabled && spec.cluster_ref == cluster)),
        unreadable_pipelines: pipelines(&|pipeline| pipeline.content.is_err()),
        ports: endpoints.iter().map(|endpoint| (endpoint.scrape.key.clone(), endpoint.port)).collect(),
        service_faults: BTreeMap::new(),
        serves_gnmi: spec.gnmi_port().is_some(),
        has_tunnel: spec.grpc_tunnel.is_some(),
        balanced_for: live.balanced_for(),
    }
}
