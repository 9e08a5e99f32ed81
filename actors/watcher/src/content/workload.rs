//! What is kept of the collectors' StatefulSets and pods.

use std::net::IpAddr;

use fleet_resources::Kind;

use super::{
    Content, decode,
    wire::{PodSpec, PodStatus, StatefulSetSpec, StatefulSetStatus, Terminated},
};
use crate::Raw;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct StatefulSetInfo {
    pub replicas: i32,
    pub ready: i32,
    /// Whether all pods exist in the latest version of the template, and no others.
    pub rolled_out: bool,
    /// Whether pods are being replaced for a new template.
    pub replacing: bool,
    /// Its controller deletes a rollout's first pod before it reports on the new generation.
    pub observed_generation: Option<i64>,
    pub parallel: bool,
    /// Set while the pod template is the Go operator's.
    pub inherited: Option<InheritedTemplate>,
}

#[derive(Debug, PartialEq, Eq)]
pub struct InheritedTemplate {
    pub image: String,
    /// The mark of `kubectl rollout restart`.
    pub restarted_at: Option<String>,
}

impl Content for StatefulSetInfo {
    const KIND: Kind = Kind::StatefulSet;

    fn decode(raw: &Raw) -> Result<Self, String> {
        let spec: StatefulSetSpec = decode("spec", raw.spec.as_deref())?;
        let status: StatefulSetStatus = decode("status", raw.status.as_deref())?;
        let (replicas, mut annotations) = (spec.replicas.unwrap_or(1), spec.template.metadata.annotations);
        let collector = spec.template.spec.containers.into_iter().find(|it| it.name == PodInfo::CONTAINER);
        let inherited = collector.filter(|_| !annotations.contains_key(PodInfo::CONFIG_DIGEST)).map(|collector| {
            InheritedTemplate {
                image: collector.image,
                restarted_at: annotations.remove("kubectl.kubernetes.io/restartedAt"),
            }
        });
        Ok(Self {
            replicas,
            ready: status.ready_replicas,
            rolled_out: status.observed_generation == raw.metadata.generation
                && [status.replicas, status.updated_replicas] == [replicas; 2],
            replacing: status.current_revision != status.update_revision,
            observed_generation: status.observed_generation,
            parallel: spec.pod_management_policy == "Parallel",
            inherited,
        })
    }
}

/// A collector pod.
#[derive(Debug, PartialEq, Eq)]
pub struct PodInfo {
    /// The REST API's address, while the collector's container runs.
    pub endpoint: Option<(IpAddr, u16)>,
    pub restarts: i32,
    /// Whether its last process was ended from outside, and so did not crash.
    pub killed: bool,
    /// Kubernetes's reason why the container does not run, such as `ImagePullBackOff`.
    pub waiting: Option<String>,
    /// Whether the container that serves gNMI runs.
    pub relaying: bool,
    /// The names of the volumes and ports of a pod that the Go operator made.
    pub inherited: Vec<String>,
}

impl PodInfo {
    /// The names by which we find the collector in its pod.
    pub const CONTAINER: &str = "gnmic";
    pub const RELAY_CONTAINER: &str = "gnmi";
    pub const REST_PORT: &str = "rest";
    /// An annotation of all our pods. The collector reads its file only at start, so a new file must mean new pods.
    pub const CONFIG_DIGEST: &str = "operator.gnmic.dev/config-digest";
}

impl Content for PodInfo {
    const KIND: Kind = Kind::Pod;

    fn decode(raw: &Raw) -> Result<Self, String> {
        let spec: PodSpec = decode("spec", raw.spec.as_deref())?;
        let status: PodStatus = decode("status", raw.status.as_deref())?;
        // The pod's own port, not the Cluster's: they differ during a rollout.
        let port = spec.containers.iter().filter(|container| container.name == Self::CONTAINER);
        let port =
            port.flat_map(|container| &container.ports).find(|port| port.name.as_deref() == Some(Self::REST_PORT));
        let status_of = |name| status.container_statuses.iter().find(|status| status.name == name);
        let runs = |name| status_of(name).is_some_and(|status| status.state.running.is_some());
        let (collector, ip) =
            (status_of(Self::CONTAINER), status.pod_ip.parse().ok().filter(|_| runs(Self::CONTAINER)));
        let scheduled = status.conditions.iter().find(|condition| condition.type_ == "PodScheduled");
        let is_ours = raw.metadata.annotations.as_ref().is_some_and(|it| it.contains_key(Self::CONFIG_DIGEST));
        let ports = spec.containers.iter().flat_map(|it| &it.ports).filter_map(|port| port.name.clone());
        let names = spec.volumes.iter().map(|volume| volume.name.clone()).chain(ports);
        Ok(Self {
            inherited: names.filter(|_| !is_ours).collect(),
            relaying: runs(Self::RELAY_CONTAINER),
            endpoint: ip.zip(port.map(|port| port.container_port)),
            killed: collector.and_then(|it| it.last_state.terminated.as_ref()).is_some_and(was_killed),
            restarts: collector.map_or(0, |it| it.restart_count),
            waiting: collector.and_then(|it| it.state.waiting.reason.clone()).or_else(|| scheduled?.reason.clone()),
        })
    }
}

/// The collector exits with 0 on SIGTERM. Running out of memory may be its own doing.
fn was_killed(end: &Terminated) -> bool {
    const BY_SIGKILL: i32 = 128 + 9;
    const BY_SIGTERM: i32 = 128 + 15;
    matches!(end.exit_code, 0 | BY_SIGKILL | BY_SIGTERM) && end.reason != "OOMKilled"
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_kill_is_told_from_a_crash() {
        let killed = |(code, reason)| {
            let container = json!({"name": "gnmic", "lastState": {"terminated": {"exitCode": code, "reason": reason}}});
            let pod = json!({"metadata": {}, "status": {"containerStatuses": [container]}});
            PodInfo::decode(&serde_json::from_str(&pod.to_string()).unwrap()).unwrap().killed
        };
        let ends = [(137, "Error"), (0, "Completed"), (137, "OOMKilled"), (2, "Error")];
        assert_eq!(ends.map(killed), [true, true, false, false]);
    }
}
