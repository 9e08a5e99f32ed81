//! Why one device is, or is not, streaming.

use std::collections::BTreeMap;

use fleet_pipeline::selection::Selection;
use fleet_resources::{
    Kind, LabelSelector, Labels, Name, ObjectKey,
    cluster::ClusterStatus,
    condition::{CAPACITY_EXHAUSTED, READY, RESOURCES_RESOLVED},
    pipeline::{PipelineSpec, PipelineStatus},
    source::TargetSourceStatus,
    target::{ClusterState, TargetSpec, TargetStatus},
    text::{dns_name, summarize},
};
use fleet_status::target_health;
use fleet_watcher::{Namespace, Snapshot};
use serde::Serialize;

use crate::{
    advice,
    reading::{self, message, status},
};

const NEAR_MISSES: usize = 3;

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Explanation {
    pub namespace: Name,
    pub target: Name,
    pub streaming: bool,
    pub verdict: String,
    pub next_step: Option<String>,
    address: Option<String>,
    source: Option<Name>,
    profile: Option<String>,
    pipelines: Vec<Route>,
    near_misses: Vec<NearMiss>,
    clusters: BTreeMap<String, ClusterState>,
    last_error: Option<String>,
}

/// A Pipeline that selects the Target.
#[derive(Debug, Serialize)]
struct Route {
    name: Name,
    cluster: String,
    enabled: bool,
    status: String,
    /// Why it is not Ready.
    problem: Option<String>,
    unresolved: Option<String>,
    /// With the state of each one's stream.
    subscriptions: BTreeMap<Name, String>,
    outputs: Vec<Name>,
}

#[derive(Debug, Serialize)]
struct NearMiss {
    pipeline: Name,
    unmet: Vec<String>,
}

/// The Target that a person means: by its name, or else by its device's name or host if only one has that.
pub fn find(snapshot: &Snapshot, namespace: &Name, wanted: &str) -> ObjectKey {
    let (objects, device) = (snapshot.namespace(namespace), dns_name(wanted));
    let is_meant = |name: &Name, spec: &TargetSpec| {
        let discovered = objects.sources.keys().any(|source| **name == format!("{source}-{device}"));
        discovered
            || **name == device
            || fleet_resources::split_host_port(&spec.address).is_some_and(|(host, _)| host == wanted)
    };
    let meant =
        objects.targets.iter().filter(|(name, target)| target.content.as_ref().is_ok_and(|spec| is_meant(name, spec)));
    match meant.take(2).collect::<Vec<_>>()[..] {
        [(name, _)] if !objects.targets.contains_key(wanted) => reading::target_key(namespace, name),
        _ => reading::target_key(namespace, &wanted.into()),
    }
}

pub fn explain(snapshot: &Snapshot, key: &ObjectKey) -> Explanation {
    let namespace = snapshot.namespace(&key.namespace);
    let mut it = Explanation { namespace: key.namespace.clone(), target: key.name.clone(), ..Explanation::default() };
    let Some(target) = namespace.targets.get(&key.name) else {
        let (verdict, next_step) = absence(namespace, &key.name);
        return Explanation { verdict, next_step: Some(next_step.to_owned()), ..it };
    };
    let TargetStatus { cluster_states, conditions, .. } = status(namespace, Kind::Target, &key.name);
    for (name, spec) in reading::pipelines(namespace) {
        if Selection::targets(&spec).includes(&target.meta) {
            it.pipelines.push(route(namespace, key, name, &spec, cluster_states.get(&spec.cluster_ref)));
        } else if let Some(unmet) =
            spec.target_selectors.iter().map(|it| unmet(it, &target.meta.labels)).min_by_key(Vec::len)
        {
            it.near_misses.push(NearMiss { pipeline: name.clone(), unmet });
        }
    }
    it.near_misses.sort_by_key(|miss| miss.unmet.len());
    it.near_misses.truncate(if it.pipelines.is_empty() { NEAR_MISSES } else { 0 });
    it.source = reading::source_of(namespace, &target.meta).cloned();
    it.last_error = cluster_states.values().find_map(|state| state.failed_reason.clone());
    it.clusters = cluster_states;
    let silence = match target.read() {
        Ok(spec) => {
            (it.address, it.profile) = (Some(spec.address.clone()), Some(spec.profile.clone()));
            it.silence(namespace, spec, message(&conditions, RESOURCES_RESOLVED, "False"))
        }
        Err(problem) => Some((problem.to_string(), "Correct that field.".to_owned())),
    };
    match silence {
        Some((verdict, next_step)) => Explanation { verdict, next_step: Some(next_step), ..it },
        None => Explanation { streaming: true, verdict: "It streams.".to_owned(), ..it },
    }
}

fn absence(namespace: &Namespace, name: &str) -> (String, &'static str) {
    let rejects = namespace.sources.keys().flat_map(|source| {
        let failed = status::<TargetSourceStatus>(namespace, Kind::TargetSource, source).failed_devices;
        failed.into_iter().map(move |device| (source, device))
    });
    for (source, device) in rejects {
        if [dns_name(&device.name), dns_name(&format!("{source}-{}", device.name))].contains(&dns_name(name)) {
            let verdict = format!("TargetSource {source} rejected the device: {}: {}", device.reason, device.message);
            return (verdict, "Correct it in the inventory, or in the source's mapping.");
        }
    }
    let similar: Vec<_> = namespace.targets.keys().filter(|other| other.contains(&dns_name(name))).collect();
    let hint =
        if similar.is_empty() { String::new() } else { format!(" There is {}.", summarize(similar.iter(), 3, ", ")) };
    (
        format!("There is no such Target.{hint}"),
        "Check the namespace, and see what the inventory gives with gnmic-fleet preview.",
    )
}

fn route(
    namespace: &Namespace,
    target: &ObjectKey,
    name: &Name,
    spec: &PipelineSpec,
    state: Option<&ClusterState>,
) -> Route {
    let PipelineStatus { status, conditions, .. } = status(namespace, Kind::Pipeline, name);
    let subscriptions = Selection::subscriptions(spec).names_in(namespace, Kind::Subscription);
    let with_stream = |subscription: Name| {
        let stream =
            state.and_then(|state| state.subscriptions.get(&format!("{}/{name}/{subscription}", target.namespace)));
        (subscription, stream.map_or("not started", String::as_str).to_owned())
    };
    Route {
        name: name.clone(),
        cluster: spec.cluster_ref.clone(),
        enabled: spec.enabled,
        status,
        problem: message(&conditions, READY, "False"),
        unresolved: message(&conditions, RESOURCES_RESOLVED, "False"),
        subscriptions: subscriptions.into_iter().map(with_stream).collect(),
        outputs: Selection::outputs(spec).names_in(namespace, Kind::Output),
    }
}

/// The terms of a selector that the labels fail.
fn unmet(selector: &LabelSelector, labels: &Labels) -> Vec<String> {
    let has = |key: &str| labels.get(key).map_or("it has no such label".to_owned(), |value| format!("it has {value}"));
    let equalities = selector.match_labels.iter().filter(|(key, value)| labels.get(key) != Some(value));
    let expressions = selector.match_expressions.iter().filter(|term| !term.holds(labels.get(&term.key)));
    let expressions = expressions
        .map(|term| format!("{} {:?} {} ({})", term.key, term.operator, term.values.join(","), has(&term.key)));
    equalities.map(|(key, value)| format!("{key}={value} ({})", has(key))).chain(expressions).collect()
}

impl Explanation {
    /// The first thing that is wrong on the way from the Target to an Output, and what to do about it.
    fn silence(
        &self,
        namespace: &Namespace,
        spec: &TargetSpec,
        unresolved: Option<String>,
    ) -> Option<(String, String)> {
        let said = |verdict: String, next_step: &str| Some((verdict, next_step.to_owned()));
        let enabled: Vec<_> = self.pipelines.iter().filter(|route| route.enabled).collect();
        if spec.suspend {
            return said("It is suspended.".to_owned(), "Remove spec.suspend from the Target.");
        }
        let Some(first) = enabled.first() else {
            return match (self.pipelines.first(), self.near_misses.first()) {
                (Some(route), _) => said(
                    format!("Pipeline {} selects it, but is not enabled.", route.name),
                    "Set spec.enabled on that Pipeline.",
                ),
                (None, Some(miss)) => said(
                    "No Pipeline selects it.".to_owned(),
                    &format!("Pipeline {} comes closest. It needs {}.", miss.pipeline, miss.unmet.join(" and ")),
                ),
                (None, None) => {
                    said("No Pipeline selects it.".to_owned(), "Add it to a Pipeline's targetRefs or targetSelectors.")
                }
            };
        };
        let is_healthy = !self.clusters.is_empty() && self.clusters.values().all(ClusterState::is_healthy);
        if let Some(problem) = unresolved.filter(|_| !is_healthy) {
            return said(problem, "Create or correct what that names.");
        }
        if let Some(cause) = self.clusters.values().find_map(|state| target_health(state).cause()) {
            return said("The collector cannot stream from it.".to_owned(), advice::for_cause(cause));
        }
        if enabled.iter().all(|route| route.problem.is_some()) && !(is_healthy && self.has_working_output()) {
            let cause = first.problem.iter().chain(&first.unresolved).cloned().collect::<Vec<_>>().join("; ");
            return said(
                format!("Pipeline {} is not Ready: {cause}", first.name),
                "Create or correct what that names.",
            );
        }
        let cluster: ClusterStatus = status(namespace, Kind::Cluster, &first.cluster.as_str().into());
        match (message(&cluster.conditions, CAPACITY_EXHAUSTED, "True"), message(&cluster.conditions, READY, "False")) {
            _ if is_healthy => None,
            _ if !self.clusters.is_empty() => said("It is being dialled.".to_owned(), "Wait a moment."),
            (Some(full), _) => {
                said(format!("Cluster {} is full: {full}", first.cluster), "Raise its replicas or its podCapacity.")
            }
            (None, Some(cause)) => said(
                format!("Cluster {} is not Ready: {cause}", first.cluster),
                "Look at that Cluster's Events and pods.",
            ),
            (None, None) => said(
                "No pod has it yet.".to_owned(),
                "If that lasts, check that the operator runs and watches this namespace.",
            ),
        }
    }

    /// A Pipeline that only lacks a tunnel, or has lost one of several Outputs, still delivers.
    fn has_working_output(&self) -> bool {
        let refusals =
            |route: &Route| route.problem.as_deref().map_or(0, |problem| problem.matches("Output \"").count());
        self.pipelines.iter().any(|route| route.enabled && refusals(route) < route.outputs.len())
    }

    /// Labelled lines, in the order in which the data would flow.
    pub fn lines(&self) -> Vec<(&'static str, String)> {
        let mut lines = vec![("Verdict", self.verdict.clone())];
        lines.extend(self.address.clone().map(|address| ("Address", address)));
        let source = self
            .source
            .as_ref()
            .map_or("none; it was made by hand".to_owned(), |source| format!("TargetSource {source}"));
        lines
            .extend(self.profile.iter().flat_map(|profile| [("Source", source.clone()), ("Profile", profile.clone())]));
        for route in &self.pipelines {
            lines.push(("Pipeline", format!("{} on Cluster {}: {}", route.name, route.cluster, route.status)));
            lines.extend(route.problem.iter().chain(&route.unresolved).map(|problem| ("  Problem", problem.clone())));
            lines
                .extend(route.subscriptions.iter().map(|(name, state)| ("  Subscription", format!("{name}: {state}"))));
            lines.push((
                "  Outputs",
                if route.outputs.is_empty() { "none".to_owned() } else { route.outputs.join(", ") },
            ));
        }
        lines.extend(
            self.near_misses
                .iter()
                .map(|miss| ("Nearly", format!("Pipeline {} needs {}", miss.pipeline, miss.unmet.join(" and ")))),
        );
        for state in self.clusters.values() {
            let since = state.last_updated.as_ref().map(|time| format!(", since {}", time.0)).unwrap_or_default();
            let connection = state.connection_state.as_deref().unwrap_or("none");
            lines.extend([("Pod", state.pod.clone()), ("Connection", format!("{connection}{since}"))]);
        }
        lines.extend(self.last_error.clone().map(|error| ("Last error", error)));
        lines.extend(self.next_step.clone().map(|step| ("Next", step)));
        lines
    }
}

#[cfg(test)]
mod tests;
