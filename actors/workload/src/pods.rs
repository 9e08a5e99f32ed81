//! A Cluster's StatefulSet and pods as the cache has them, and what they mean.

use std::{collections::BTreeMap, sync::Arc};

use fleet_model::{
    Ordinal, Version,
    pod::{Access, Collector, CollectorInstance, DownReason, Exit, Identity, Pod, PodCapabilities, PodState},
};
use fleet_resources::ObjectId;
use fleet_watcher::{ContainerInfo, Meta, Namespace, Object, PodInfo, StatefulSetInfo};
use k8s_openapi::api::core::v1::ContainerStateTerminated;

use crate::{certificates::TlsContext, go_operator, manifest::may_write, names, quantity};

/// What exists of a Cluster's workload.
#[derive(Clone, Copy)]
pub struct Live<'a> {
    pub namespace: &'a Namespace,
    /// One that belongs to something else counts as missing.
    pub stateful_set: Option<&'a Object<StatefulSetInfo>>,
}

impl<'a> Live<'a> {
    pub fn of(cluster: &ObjectId, namespace: &'a Namespace) -> Self {
        let stateful_set = namespace.stateful_sets.get(names::workload(&cluster.key.name).as_str());
        Self { namespace, stateful_set: stateful_set.map(|set| &**set).filter(|set| may_write(cluster, &set.meta)) }
    }

    pub fn set(self) -> Option<&'a StatefulSetInfo> {
        self.stateful_set?.content.as_ref().ok()
    }

    /// Only the pods of our own StatefulSet count, since pods are sent passwords.
    pub fn pods(self) -> impl Iterator<Item = (&'a Meta, &'a PodInfo)> {
        let is_ours =
            move |pod: &Meta| self.stateful_set.is_some_and(|set| pod.controller.as_ref() == Some(&set.meta.uid));
        let ours = self.namespace.pods.values().filter(move |pod| is_ours(&pod.meta));
        ours.filter_map(|pod| Some((&pod.meta, pod.content.as_ref().ok()?)))
    }

    pub fn replicas(self) -> Option<usize> {
        self.set()?.replicas.try_into().ok()
    }

    /// Whether the StatefulSet's controller has been at work, and one of the first `replicas` pods still does not exist.
    pub fn lacks_a_pod(self, cluster: &str, replicas: usize) -> bool {
        let exists = |ordinal| self.namespace.pods.contains_key(names::pod(cluster, ordinal).as_str());
        self.set().is_some_and(|set| set.status.observed_generation.is_some()) && !(0..replicas).all(exists)
    }

    pub fn ready_replicas(self) -> i32 {
        self.set().and_then(|set| set.status.ready_replicas).unwrap_or_default()
    }

    /// Until then, the StatefulSet's status may name an earlier template as the latest.
    pub fn is_edit_observed(self) -> bool {
        let reported = self.stateful_set.zip(self.set());
        reported.is_none_or(|(object, set)| set.status.observed_generation == Some(object.meta.generation))
    }

    pub fn is_outdated(self, pod: &Meta) -> bool {
        let latest = self.set().and_then(|set| set.status.update_revision.as_deref());
        latest.is_some_and(|latest| pod.labels.get(names::REVISION_LABEL) != Some(latest))
    }

    /// Whether exactly this many pods exist, all of them ready and made from the latest template.
    pub fn is_rolled_out(self, replicas: i32) -> bool {
        let counts = |set: &StatefulSetInfo| {
            [set.replicas, set.status.replicas, set.status.updated_replicas.unwrap_or_default()]
        };
        self.is_edit_observed()
            && self.ready_replicas() == replicas
            && self.set().is_some_and(|set| counts(set) == [replicas; 3])
    }

    /// The number of pods over which the Targets were last spread evenly. An earlier release recorded none.
    pub fn balanced_for(self) -> Option<usize> {
        self.stateful_set?
            .meta
            .annotations
            .get(names::BALANCED_FOR)
            .and_then(|pods| pods.parse().ok())
            .or(self.replicas())
    }
}

/// The pod's own port, which differs from the Cluster's during a rollout.
pub fn rest_port(pod: &PodInfo) -> Option<u16> {
    pod.containers.get(names::COLLECTOR_CONTAINER)?.ports.get(names::REST_PORT).copied()
}

pub fn runs_relay(pod: &PodInfo) -> bool {
    pod.containers.get(names::RELAY_CONTAINER).is_some_and(|relay| relay.running)
}

/// The certificates with which the operator may have to reach pods.
#[derive(Clone, Copy)]
pub struct Identities<'a> {
    /// By the digest of a pod's own certificates.
    pub own: &'a BTreeMap<String, Arc<Identity>>,
    pub go_operators: Option<&'a Arc<Identity>>,
}

/// Describes every pod that should exist or still does.
pub fn describe(live: Live<'_>, tls: TlsContext<'_>, identities: Identities<'_>) -> BTreeMap<Ordinal, Pod> {
    let missing = (0..usize::from(tls.spec.replicas)).map(|ordinal| {
        let name = names::pod(&tls.cluster.key.name, ordinal).into();
        (ordinal, Pod::new(name, PodState::Down(DownReason::Missing)))
    });
    let existing = live.pods().filter_map(|(meta, pod)| {
        let state = match instance(meta, pod) {
            Some(instance) => {
                let access = access(meta, pod, tls, identities).map(Arc::new);
                PodState::Up(Arc::new(Collector { instance, access, capabilities: capabilities(meta, pod) }))
            }
            None => PodState::Down(down_reason(pod)),
        };
        let pod = Pod {
            name: meta.name.clone(),
            uid: meta.uid.clone(),
            state,
            outdated: live.is_outdated(meta),
            terminating: pod.terminating,
        };
        Some((names::ordinal(&meta.name)?, pod))
    });
    missing.chain(existing).collect()
}

fn collector(pod: &PodInfo) -> Option<&ContainerInfo> {
    pod.containers.get(names::COLLECTOR_CONTAINER)
}

fn instance(meta: &Meta, pod: &PodInfo) -> Option<CollectorInstance> {
    let container = collector(pod).filter(|container| container.running)?;
    Some(CollectorInstance {
        address: (pod.ip?, rest_port(pod)?).into(),
        pod_uid: meta.uid.clone(),
        restarts: container.restarts,
        previous_exit: container.last_exit.as_ref().map(exit),
        template: meta.labels.get(names::REVISION_LABEL).unwrap_or_default().into(),
    })
}

fn exit(end: &ContainerStateTerminated) -> Exit {
    const BY_SIGKILL: i32 = 128 + 9;
    const BY_SIGTERM: i32 = 128 + 15;
    match end.exit_code {
        _ if end.reason.as_deref() == Some("OOMKilled") => Exit::OutOfMemory,
        // The collector exits with 0 on SIGTERM.
        0 | BY_SIGKILL | BY_SIGTERM => Exit::Killed,
        _ => Exit::Crashed,
    }
}

fn down_reason(pod: &PodInfo) -> DownReason {
    if pod.unscheduled.as_deref() == Some("Unschedulable") {
        return DownReason::Unschedulable;
    }
    let container = collector(pod);
    let waiting = container.and_then(|container| container.waiting.clone()).or_else(|| pod.unscheduled.clone());
    let waits_to_restart = waiting.as_deref().is_none_or(|reason| reason == "CrashLoopBackOff");
    let last_exit = container.and_then(|container| container.last_exit.as_ref()).map(exit);
    if waits_to_restart && last_exit == Some(Exit::OutOfMemory) {
        return DownReason::OutOfMemory;
    }
    waiting.map_or(DownReason::Starting, DownReason::Waiting)
}

/// How to reach a pod is read from that pod, so a rollout that turns TLS on or off loses touch with none.
fn access(meta: &Meta, pod: &PodInfo, tls: TlsContext<'_>, identities: Identities<'_>) -> Option<Access> {
    let cluster = &tls.cluster.key;
    let name = format!("{}.{}.{}.svc.{}", meta.name, names::workload(&cluster.name), cluster.namespace, tls.domain);
    if let Some(secret) = go_operator::pods::api_secret(meta, pod) {
        return Some(Access { name, trusted: tls.trust_in(&secret), identity: identities.go_operators.cloned() });
    }
    let trusted = [meta.annotations.get(names::API_TRUST)?, &tls.api_trust()].join("\n");
    let identity = meta.annotations.get(names::CERTIFICATES_DIGEST).and_then(|digest| identities.own.get(digest));
    Some(Access { name, trusted, identity: identity.cloned() })
}

fn capabilities(meta: &Meta, pod: &PodInfo) -> PodCapabilities {
    let declared = if go_operator::pods::is_inherited(meta) {
        go_operator::pods::capabilities(pod)
    } else {
        meta.annotations.get(names::CAPABILITIES).and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default()
    };
    let version = collector(pod).and_then(|container| Version::of_image(&container.image));
    let limits = collector(pod).map(quantity::limits).unwrap_or_default();
    PodCapabilities { relay_running: runs_relay(pod), version, limits, ..declared }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kill_is_told_from_a_crash_and_both_from_a_lack_of_memory() {
        let end = |(exit_code, reason): (i32, &str)| {
            exit(&ContainerStateTerminated {
                exit_code,
                reason: Some(reason.to_owned()),
                ..ContainerStateTerminated::default()
            })
        };
        let ends = [(137, "Error"), (0, "Completed"), (137, "OOMKilled"), (2, "Error")];
        assert_eq!(ends.map(end), [Exit::Killed, Exit::Killed, Exit::OutOfMemory, Exit::Crashed]);
    }
}
