//! A Cluster's conditions, derived in one place.

use fleet_resources::{
    cluster::ClusterSpec,
    condition::{self, CAPACITY_EXHAUSTED, CERTIFICATES_READY, CONFIG_APPLIED, Condition, GNMI_SERVED, READY},
    text::summarize,
};
use fleet_watcher::StatefulSetInfo;

use crate::{Contact, fleet::Fleet, names};

pub struct Facts<'a> {
    pub name: &'a str,
    pub generation: i64,
    pub spec: &'a ClusterSpec,
    pub stateful_set: Option<&'a StatefulSetInfo>,
    /// Whether the Kubernetes objects are as their manifests say.
    pub workload_applied: bool,
    pub workload_problems: &'a [String],
    /// The Pipelines without whose plans nothing is delivered.
    pub awaited: &'a [String],
    pub fleet: &'a Fleet,
}

/// The first field that this release cannot honour. Running without it would be less secure than
/// the user asked, so the Cluster's objects are left as they are.
pub fn unsupported(spec: &ClusterSpec) -> Option<String> {
    let fields = [
        ("api.tls", spec.api.as_ref().is_some_and(|api| api.tls.is_some())),
        ("clientTLS", spec.client_tls.is_some()),
        ("grpcTunnel", spec.grpc_tunnel.is_some()),
    ];
    fields.into_iter().find(|(_, set)| *set).map(|(field, _)| format!("spec.{field} is not supported yet"))
}

pub fn conditions(facts: &Facts<'_>) -> Vec<Condition> {
    let new = |type_, holds, reason, message: &str| condition::new(type_, holds, reason, message, facts.generation);
    let applied = match undelivered(facts) {
        None => new(CONFIG_APPLIED, true, "ConfigurationApplied", "Every pod runs its configuration"),
        Some((reason, message)) => new(CONFIG_APPLIED, false, reason, &message),
    };
    let replicas = i32::from(facts.spec.replicas);
    let ready_pods = facts.stateful_set.map_or(0, |set| set.ready);
    let rolled_out = facts.stateful_set.is_some_and(|set| set.rolled_out && set.replicas == replicas);
    let ready = if let Some(message) = unsupported(facts.spec) {
        new(READY, false, "UnsupportedField", &message)
    } else if !facts.workload_problems.is_empty() {
        new(READY, false, "WorkloadFailed", &summarize(facts.workload_problems.iter(), 3, "; "))
    } else if applied.status != "True" {
        new(READY, false, "ClusterNotReady", &applied.message)
    } else if !(facts.workload_applied && rolled_out && ready_pods == replicas) {
        new(READY, false, "ClusterNotReady", &format!("Rolling out: {ready_pods} of {replicas} pods are ready"))
    } else {
        new(READY, true, "ClusterReady", "All pods are ready and configured")
    };
    let capacity = match facts.fleet.unassigned() {
        0 => new(CAPACITY_EXHAUSTED, false, "SufficientCapacity", "Every Target has a pod"),
        left => {
            new(CAPACITY_EXHAUSTED, true, "InsufficientCapacity", &format!("No pod has room for {left} of the Targets"))
        }
    };
    let wants_tls = facts.spec.client_tls.is_some() || facts.spec.api.as_ref().is_some_and(|api| api.tls.is_some());
    let certificates = wants_tls.then(|| new(CERTIFICATES_READY, false, "UnsupportedField", &ready.message));
    let gnmi = facts.spec.gnmi_port().map(|_| {
        let message =
            "spec.api.gnmiPort is not served: the gnmi output of gNMIc 0.47 crashes on a device's sync response";
        new(GNMI_SERVED, false, "CollectorCannotServe", message)
    });
    [Some(ready), certificates, Some(applied), Some(capacity), gnmi].into_iter().flatten().collect()
}

/// The reason and message of a false `ConfigApplied`.
fn undelivered(facts: &Facts<'_>) -> Option<(&'static str, String)> {
    const IN_PROGRESS: &str = "ConfigurationInProgress";
    if !facts.awaited.is_empty() {
        return Some((IN_PROGRESS, format!("Waiting for the Pipelines {}", summarize(facts.awaited.iter(), 5, ", "))));
    }
    let pods = |reason: fn(&Contact) -> Option<&str>| {
        let affected = facts.fleet.contacts().filter_map(|(ordinal, contact)| {
            Some(format!("{}: {}", names::pod(facts.name, ordinal), reason(contact)?))
        });
        Some(summarize(affected.collect::<Vec<_>>().into_iter(), 3, "; ")).filter(|message| !message.is_empty())
    };
    let failing = pods(|contact| if let Contact::Failing(reason) = contact { Some(reason) } else { None });
    let down = || pods(|contact| if let Contact::Down(reason) = contact { Some(reason) } else { None });
    let busy = facts.fleet.is_moving() || facts.fleet.contacts().any(|(_, contact)| *contact != Contact::Settled);
    let in_progress = || down().or_else(|| busy.then(|| "The pods are taking a change".to_owned()));
    failing.map(|message| ("ConfigurationFailed", message)).or_else(|| Some((IN_PROGRESS, in_progress()?)))
}

/// The condition that someone should be told about, if any. Progress is not trouble.
pub fn trouble(conditions: &[Condition]) -> Option<&Condition> {
    let bad =
        ["UnsupportedField", "WorkloadFailed", "ConfigurationFailed", "InsufficientCapacity", "CollectorCannotServe"];
    conditions.iter().find(|condition| bad.contains(&condition.reason.as_str()))
}
