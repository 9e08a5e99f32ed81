//! A Cluster's conditions, derived in one place.

use fleet_collector::RELAY;
use fleet_resources::{
    Name,
    cluster::ClusterSpec,
    condition::{self, CAPACITY_EXHAUSTED, CERTIFICATES_READY, CONFIG_APPLIED, Condition, GNMI_SERVED, READY},
    text::summarize,
};
use fleet_watcher::StatefulSetInfo;

use crate::{
    Contact,
    certificates::{ISSUING, Lack, Role},
    fleet::Fleet,
    listeners, names,
};

pub struct Facts<'a> {
    pub name: &'a str,
    pub generation: i64,
    pub spec: &'a ClusterSpec,
    pub stateful_set: Option<&'a StatefulSetInfo>,
    /// Whether the Kubernetes objects are as their manifests say.
    pub workload_applied: bool,
    pub workload_problems: &'a [String],
    /// What TLS still needs. `None` before the first look.
    pub certificates: Option<&'a [Lack]>,
    pub relay: Option<Relay>,
    /// The Pipelines without whose plans nothing is delivered.
    pub awaited: &'a [String],
    pub fleet: &'a Fleet,
}

/// What stands behind `api.gnmiPort`.
pub struct Relay {
    pub has_image: bool,
    pub running: usize,
    pub filtered: Vec<Name>,
}

/// What is wrong with a spec that the schema lets through. The Cluster's objects then stay as they are.
pub fn contradiction(spec: &ClusterSpec) -> Option<String> {
    listeners::clash(spec).or_else(|| Role::used(spec).find_map(|(role, tls)| role.fault(tls)))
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
    let certificates = Role::used(facts.spec).next().map(|_| match (contradiction(facts.spec), facts.certificates) {
        (Some(message), _) => new(CERTIFICATES_READY, false, "InvalidSpec", &message),
        (_, None) => new(CERTIFICATES_READY, false, ISSUING, "The certificates have not been read yet"),
        (_, Some([])) => new(CERTIFICATES_READY, true, "CertificatesIssued", "All certificates are issued"),
        (_, Some(lacks)) => {
            let reason = lacks.iter().map(|(reason, _)| *reason).find(|reason| *reason != ISSUING);
            let message = summarize(lacks.iter().map(|(_, message)| message), 3, "; ");
            new(CERTIFICATES_READY, false, reason.unwrap_or(ISSUING), &message)
        }
    });
    let ready = if let Some(message) = contradiction(facts.spec) {
        new(READY, false, "InvalidSpec", &message)
    } else if !facts.workload_problems.is_empty() {
        new(READY, false, "WorkloadFailed", &summarize(facts.workload_problems.iter(), 3, "; "))
    } else if let Some(certificates) = certificates.as_ref().filter(|it| it.status != "True") {
        new(READY, false, "CertificatesNotReady", &certificates.message)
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
    let gnmi = facts.relay.as_ref().map(|relay| {
        let (reason, message) = relaying(relay, facts);
        new(GNMI_SERVED, reason == SERVING, reason, &message)
    });
    [Some(ready), certificates, Some(applied), Some(capacity), gnmi].into_iter().flatten().collect()
}

const SERVING: &str = "Serving";

fn relaying(Relay { has_image, running, filtered }: &Relay, facts: &Facts<'_>) -> (&'static str, String) {
    let replicas = usize::from(facts.spec.replicas);
    if !has_image {
        ("RelayImageUnset", "spec.api.gnmiPort needs the operator's flag --relay-image".to_owned())
    } else if let Some(failure) = facts.fleet.reports().find_map(|report| report.failures.get(RELAY)) {
        ("RelayFailed", failure.clone())
    } else if *running < replicas {
        ("RelayNotRunning", format!("The container gnmi runs in {running} of {replicas} pods"))
    } else if filtered.is_empty() {
        (SERVING, "Every pod serves its data".to_owned())
    } else {
        (SERVING, format!("Pipelines with Processors are left out: {}", summarize(filtered.iter(), 5, ", ")))
    }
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
    let bad = [
        "InvalidSpec",
        "WorkloadFailed",
        "ConfigurationFailed",
        "InsufficientCapacity",
        "RelayImageUnset",
        "RelayFailed",
    ];
    let is_stuck = |it: &Condition| it.type_ == CERTIFICATES_READY && it.status != "True" && it.reason != ISSUING;
    conditions.iter().find(|condition| bad.contains(&condition.reason.as_str()) || is_stuck(condition))
}
