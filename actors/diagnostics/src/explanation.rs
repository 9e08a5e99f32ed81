//! Why one device is, or is not, streaming.

use std::collections::BTreeMap;

use fleet_model::{
    SubscriptionKey,
    health::{Cause, StreamHealth, TargetState},
};
use fleet_pipeline::selection::Selection;
use fleet_resources::{
    Kind, LabelSelector, Labels, Name, ObjectKey,
    cluster::ClusterStatus,
    condition::{CAPACITY_EXHAUSTED, READY, RESOURCES_RESOLVED},
    pipeline::{OutputStatus, PipelineSpec, PipelineStatus},
    source::TargetSourceStatus,
    target::{ClusterState, TargetSpec, TargetStatus},
    text::{dns_name, summarize},
};
use fleet_status::target_health;
use fleet_watcher::{Namespace, Snapshot};
use serde::Serialize;

use crate::{
    advice,
    objects::{self, message, status},
};

const NEAR_MISSES: usize = 3;

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Explanation {
    pub namespace: Name,
    pub target: Name,
    /// Whether any of its data can reach a sink.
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
    /// Each Subscription, with the state of its stream.
    subscriptions: BTreeMap<Name, String>,
    /// Why each stream that does not flow is so.
    faults: BTreeMap<Name, String>,
    outputs: Vec<Name>,
    #[serde(rename = "outputStates")]
    output_states: Vec<OutputStatus>,
    #[serde(skip)]
    state: TargetState,
}

impl Route {
    fn failing_outputs(&self) -> impl Iterator<Item = &OutputStatus> {
        self.output_states.iter().filter(|output| self.enabled && objects::is_failing(output))
    }

    /// A Pipeline that only lacks a tunnel, or has lost one of several Outputs, still delivers.
    fn can_deliver(&self) -> bool {
        let has_output = self.output_states.is_empty() || !self.output_states.iter().all(objects::is_failing);
        self.enabled && self.state != TargetState::Silent && has_output
    }
}

#[derive(Debug, Serialize)]
struct NearMiss {
    pipeline: Name,
    unmet: Vec<String>,
}

/// Why a Target is silent, and what to do about it.
struct Diagnosis {
    verdict: String,
    next_step: String,
}

impl Diagnosis {
    fn new(verdict: impl Into<String>, next_step: impl Into<String>) -> Self {
        Self { verdict: verdict.into(), next_step: next_step.into() }
    }
}

/// The Target that a person means: by its name, or else by its device's name or host if only one has that.
pub fn find(snapshot: &Snapshot, namespace: &Name, wanted: &str) -> ObjectKey {
    let objects = snapshot.namespace(namespace);
    let device = dns_name(wanted);
    let is_meant = |name: &Name, spec: &TargetSpec| {
        let discovered = objects.sources.keys().any(|source| **name == format!("{source}-{device}"));
        discovered
            || **name == device
            || fleet_resources::split_host_port(&spec.address).is_some_and(|(host, _)| host == wanted)
    };
    let meant =
        objects.targets.iter().filter(|(name, target)| target.content.as_ref().is_ok_and(|spec| is_meant(name, spec)));
    match meant.take(2).collect::<Vec<_>>()[..] {
        [(name, _)] if !objects.targets.contains_key(wanted) => objects::target_key(namespace, name),
        _ => objects::target_key(namespace, &wanted.into()),
    }
}

pub fn explain(snapshot: &Snapshot, key: &ObjectKey) -> Explanation {
    let namespace = snapshot.namespace(&key.namespace);
    let mut explanation =
        Explanation { namespace: key.namespace.clone(), target: key.name.clone(), ..Explanation::default() };
    let Some(target) = namespace.targets.get(&key.name) else {
        return explanation.with_diagnosis(diagnose_missing(namespace, &key.name));
    };
    let TargetStatus { cluster_states, conditions, .. } = status(namespace, Kind::Target, &key.name);
    let mut near_misses = Vec::new();
    for (name, spec) in objects::pipelines(namespace) {
        if Selection::targets(&spec).includes(&target.meta) {
            explanation.pipelines.push(route(namespace, key, name, &spec, cluster_states.get(&spec.cluster_ref)));
            continue;
        }
        let unmet_by_selector = spec.target_selectors.iter().map(|selector| unmet(selector, &target.meta.labels));
        if let Some(unmet) = unmet_by_selector.min_by_key(Vec::len) {
            near_misses.push(NearMiss { pipeline: name.clone(), unmet });
        }
    }
    if explanation.pipelines.is_empty() {
        near_misses.sort_by_key(|miss| miss.unmet.len());
        near_misses.truncate(NEAR_MISSES);
        explanation.near_misses = near_misses;
    }
    explanation.source = objects::source_of(namespace, &target.meta).cloned();
    explanation.last_error = cluster_states.values().find_map(|state| state.failed_reason.clone());
    explanation.clusters = cluster_states;
    let spec = match target.read() {
        Ok(spec) => spec,
        Err(problem) => return explanation.with_diagnosis(Diagnosis::new(problem.to_string(), "Correct that field.")),
    };
    explanation.address = Some(spec.address.clone());
    explanation.profile = Some(spec.profile.clone());
    explanation.streaming = !spec.suspend && explanation.pipelines.iter().any(Route::can_deliver);
    match explanation.diagnose(namespace, spec, message(&conditions, RESOURCES_RESOLVED, "False")) {
        Some(diagnosis) => explanation.with_diagnosis(diagnosis),
        None => Explanation { verdict: "It streams.".to_owned(), ..explanation },
    }
}

/// Explains why there is no Target of this name.
fn diagnose_missing(namespace: &Namespace, name: &str) -> Diagnosis {
    let name = dns_name(name);
    for source in namespace.sources.keys() {
        for device in status::<TargetSourceStatus>(namespace, Kind::TargetSource, source).failed_devices {
            if name == dns_name(&device.name) || name == dns_name(&format!("{source}-{}", device.name)) {
                let verdict =
                    format!("TargetSource {source} rejected the device: {}: {}", device.reason, device.message);
                return Diagnosis::new(verdict, "Correct it in the inventory, or in the source's mapping.");
            }
        }
    }
    let similar: Vec<_> = namespace.targets.keys().filter(|other| other.contains(&name)).collect();
    let hint =
        if similar.is_empty() { String::new() } else { format!(" There is {}.", summarize(similar.iter(), 3, ", ")) };
    Diagnosis::new(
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
    let PipelineStatus { status, conditions, outputs, .. } = status(namespace, Kind::Pipeline, name);
    let health = state.map(target_health);
    let own = health.iter().flat_map(|health| &health.streams).filter(|(key, _)| key.pipeline() == Some(name));
    let describe = |stream: &StreamHealth| Some(format!("{}, {}", stream.state(), stream.fault()?));
    let faults = own.filter_map(|(key, stream)| Some((key.name().into(), describe(stream)?))).collect();
    let subscriptions = Selection::subscriptions(spec).names_in(namespace, Kind::Subscription);
    let with_stream = |subscription: Name| {
        let key = SubscriptionKey::new(&target.namespace, name, &subscription);
        let stream = state.and_then(|state| state.subscriptions.get(key.as_str()));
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
        output_states: outputs,
        faults,
        state: objects::state_in(name, health.as_ref()),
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

/// Explains why no pod of a Cluster has the Target.
fn diagnose_unplaced(namespace: &Namespace, cluster: &str) -> Diagnosis {
    let ClusterStatus { conditions, .. } = status(namespace, Kind::Cluster, &cluster.into());
    if let Some(cause) = message(&conditions, CAPACITY_EXHAUSTED, "True") {
        Diagnosis::new(format!("Cluster {cluster} is full: {cause}"), "Raise its replicas or its podCapacity.")
    } else if let Some(cause) = message(&conditions, READY, "False") {
        Diagnosis::new(format!("Cluster {cluster} is not Ready: {cause}"), "Look at that Cluster's Events and pods.")
    } else {
        Diagnosis::new("No pod has it yet.", "If that lasts, check that the operator runs and watches this namespace.")
    }
}

impl Explanation {
    fn with_diagnosis(self, Diagnosis { verdict, next_step }: Diagnosis) -> Self {
        Self { verdict, next_step: Some(next_step), ..self }
    }

    /// The first thing that is wrong on the way from the Target to an Output.
    fn diagnose(&self, namespace: &Namespace, spec: &TargetSpec, unresolved: Option<String>) -> Option<Diagnosis> {
        if spec.suspend {
            return Some(Diagnosis::new("It is suspended.", "Remove spec.suspend from the Target."));
        }
        let enabled: Vec<_> = self.pipelines.iter().filter(|route| route.enabled).collect();
        let Some(first) = enabled.first() else { return Some(self.diagnose_unselected()) };
        let cause = self.clusters.values().find_map(|state| target_health(state).cause());
        if enabled.iter().any(|route| route.state != TargetState::Silent) {
            return self.diagnose_outputs().or_else(|| Self::diagnose_partial(&enabled, cause));
        }
        if let Some(problem) = unresolved {
            return Some(Diagnosis::new(problem, "Create or correct what that names."));
        }
        if let Some(cause) = cause {
            return Some(Diagnosis::new("The collector cannot stream from it.", advice::for_cause(cause)));
        }
        if enabled.iter().all(|route| route.problem.is_some()) {
            let causes: Vec<_> = first.problem.iter().chain(&first.unresolved).cloned().collect();
            let verdict = format!("Pipeline {} is not Ready: {}", first.name, causes.join("; "));
            return Some(Diagnosis::new(verdict, "Create or correct what that names."));
        }
        Some(if self.clusters.is_empty() {
            diagnose_unplaced(namespace, &first.cluster)
        } else {
            Diagnosis::new("It is being dialled.", "Wait a moment.")
        })
    }

    fn diagnose_outputs(&self) -> Option<Diagnosis> {
        let (route, output) = self.pipelines.iter().find_map(|route| Some((route, route.failing_outputs().next()?)))?;
        let verdict = format!(
            "It streams, but Output {} of Pipeline {} is failing: {}",
            output.name,
            route.name,
            output.message.as_deref().unwrap_or_default()
        );
        Some(Diagnosis::new(verdict, advice::for_output(output.cause.as_deref().and_then(|it| it.parse().ok()))))
    }

    fn diagnose_partial(routes: &[&Route], cause: Option<Cause>) -> Option<Diagnosis> {
        let route = routes.iter().find(|route| route.state != TargetState::Flowing)?;
        let next_step = match (cause, &route.problem) {
            (Some(cause), _) => advice::for_cause(cause),
            (None, Some(_)) => "Create or correct what that Pipeline's problem names.",
            (None, None) => "Wait a moment.",
        };
        Some(Diagnosis::new(format!("It streams in part: not all streams of Pipeline {} flow.", route.name), next_step))
    }

    /// Explains why no enabled Pipeline has the Target.
    fn diagnose_unselected(&self) -> Diagnosis {
        if let Some(route) = self.pipelines.first() {
            let verdict = format!("Pipeline {} selects it, but is not enabled.", route.name);
            return Diagnosis::new(verdict, "Set spec.enabled on that Pipeline.");
        }
        let next_step = match self.near_misses.first() {
            Some(miss) => format!("Pipeline {} comes closest. It needs {}.", miss.pipeline, miss.unmet.join(" and ")),
            None => "Add it to a Pipeline's targetRefs or targetSelectors.".to_owned(),
        };
        Diagnosis::new("No Pipeline selects it.", next_step)
    }

    /// Whether some of its data can arrive, and none of its Outputs is failing.
    pub fn is_delivering(&self) -> bool {
        self.streaming && self.pipelines.iter().all(|route| route.failing_outputs().next().is_none())
    }

    /// Labelled lines, in the order in which the data would flow.
    pub fn lines(&self) -> Vec<(&'static str, String)> {
        let mut lines = vec![("Verdict", self.verdict.clone())];
        lines.extend(self.address.clone().map(|address| ("Address", address)));
        if let Some(profile) = &self.profile {
            let source = match &self.source {
                Some(source) => format!("TargetSource {source}"),
                None => "none; it was made by hand".to_owned(),
            };
            lines.push(("Source", source));
            lines.push(("Profile", profile.clone()));
        }
        for route in &self.pipelines {
            lines.push(("Pipeline", format!("{} on Cluster {}: {}", route.name, route.cluster, route.status)));
            lines.extend(route.problem.iter().chain(&route.unresolved).map(|problem| ("  Problem", problem.clone())));
            for (name, state) in &route.subscriptions {
                lines.push(("  Subscription", format!("{name}: {}", route.faults.get(name).unwrap_or(state))));
            }
            let outputs = if route.outputs.is_empty() { "none".to_owned() } else { route.outputs.join(", ") };
            lines.push(("  Outputs", outputs));
            for OutputStatus { name, state, message, .. } in &route.output_states {
                let why = message.as_ref().map(|message| format!(", {message}")).unwrap_or_default();
                lines.push(("", format!("{name}: {state}{why}")));
            }
        }
        for miss in &self.near_misses {
            lines.push(("Nearly", format!("Pipeline {} needs {}", miss.pipeline, miss.unmet.join(" and "))));
        }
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
