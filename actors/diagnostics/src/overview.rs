//! The health of every source, Pipeline, Cluster and Output.

use std::collections::{BTreeMap, BTreeSet};

use fleet_model::health::TargetState;
use fleet_pipeline::selection::Selection;
use fleet_resources::{
    Kind, Name,
    cluster::ClusterStatus,
    condition::{
        CAPACITY_EXHAUSTED, CROSS_RESOLVED, CROSS_STALE, Condition, DELIVERING, OVERLOADED, READY, RESOURCES_RESOLVED,
    },
    cross::CrossStatus,
    pipeline::{PipelineSpec, PipelineStatus},
    source::TargetSourceStatus,
    target::TargetStatus,
    tunnel_policy::{self, TunnelTargetPolicyStatus},
};
use fleet_status::target_health;
use fleet_watcher::{Namespace, Snapshot};
use serde::{Serialize, Serializer};

use crate::objects::{self, message, status};

/// Stands for the Targets that no TargetSource made. No object can have this name.
const BY_HAND: &str = "(by hand)";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum Health {
    Failing,
    Degraded,
    Healthy,
    /// Nothing is known to be wrong, and nothing shows that data arrives.
    Unknown,
    /// Disabled, suspended or unused.
    Idle,
}

#[derive(Debug, Serialize)]
pub struct Node {
    #[serde(serialize_with = "kind_name")]
    pub kind: Kind,
    pub namespace: Name,
    pub name: Name,
    pub health: Health,
    pub summary: String,
    pub problem: Option<String>,
    /// The nodes of the next column that its data goes to, by name.
    pub feeds: BTreeSet<Name>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub pods: BTreeMap<String, Tally>,
}

fn kind_name<S: Serializer>(kind: &Kind, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(kind)
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Tally {
    pub streaming: usize,
    pub expected: usize,
    /// Those of the others of which some streams flow.
    #[serde(skip_serializing_if = "is_zero")]
    pub partial: usize,
}

#[expect(clippy::trivially_copy_pass_by_ref, reason = "serde passes a reference")]
fn is_zero(count: &usize) -> bool {
    *count == 0
}

#[derive(Debug, Default, Serialize)]
pub struct Overview {
    pub targets: Tally,
    pub sources: Vec<Node>,
    pub pipelines: Vec<Node>,
    pub clusters: Vec<Node>,
    pub outputs: Vec<Node>,
}

impl Tally {
    fn count(&mut self, state: TargetState) {
        self.expected += 1;
        self.streaming += usize::from(state == TargetState::Flowing);
        self.partial += usize::from(state == TargetState::Partial);
    }

    pub fn health(self) -> Health {
        match self {
            Self { expected: 0, .. } => Health::Idle,
            Self { streaming: 0, partial: 0, .. } => Health::Failing,
            Self { streaming, expected, .. } if streaming < expected => Health::Degraded,
            _ => Health::Healthy,
        }
    }
}

impl std::fmt::Display for Tally {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{} of {} streaming", self.streaming, self.expected)
    }
}

impl Node {
    fn new(kind: Kind, namespace: &Name, name: &Name, summary: String) -> Self {
        Self {
            kind,
            namespace: namespace.clone(),
            name: name.clone(),
            health: Health::Healthy,
            summary,
            problem: None,
            feeds: BTreeSet::new(),
            pods: BTreeMap::new(),
        }
    }

    /// Records a problem, unless the node has one that is at least as bad.
    fn note(&mut self, health: Health, problem: Option<String>) {
        if problem.is_some() && health < self.health {
            self.health = health;
            self.problem = problem;
        }
    }

    fn note_conditions(&mut self, conditions: &[Condition]) {
        let unseen = conditions.is_empty() && self.kind != Kind::Output;
        self.note(Health::Degraded, unseen.then(|| "the operator has not reported on it".to_owned()));
        for (type_, bad, health) in [
            (READY, "False", Health::Failing),
            (CROSS_RESOLVED, "False", Health::Failing),
            (RESOURCES_RESOLVED, "False", Health::Degraded),
            (CAPACITY_EXHAUSTED, "True", Health::Degraded),
            (OVERLOADED, "True", Health::Degraded),
            (CROSS_STALE, "True", Health::Degraded),
        ] {
            self.note(health, message(conditions, type_, bad));
        }
    }

    /// A warning shows where nothing is worse, and leaves the health as it is.
    fn note_warnings(&mut self, warnings: &[String]) {
        if self.problem.is_none() {
            self.problem = warnings.first().map(|warning| format!("warning: {warning}"));
        }
    }

    fn note_silent_targets(&mut self, tally: Tally) {
        let silent = tally.expected.saturating_sub(tally.streaming + tally.partial);
        let counts = [("silent", silent), ("partial", tally.partial)].into_iter().filter(|(_, count)| *count > 0);
        let counts: Vec<_> = counts.map(|(state, count)| format!("{state} Targets: {count}")).collect();
        self.note(tally.health(), (!counts.is_empty()).then(|| counts.join(", ")));
    }

    fn idle_if(mut self, idle: bool) -> Self {
        if idle {
            self.health = Health::Idle;
            self.problem = None;
        }
        self
    }
}

/// What one pass over a namespace's Targets counts.
#[derive(Default)]
struct TargetCounts {
    pipelines: BTreeMap<Name, Tally>,
    /// The tallies by Cluster, and then by pod.
    pods: BTreeMap<String, BTreeMap<String, Tally>>,
    sources: BTreeMap<Name, SourceCounts>,
}

#[derive(Clone, Default)]
struct SourceCounts {
    targets: usize,
    /// The Pipelines that select any of those Targets.
    pipelines: BTreeSet<Name>,
}

impl Overview {
    /// The overview of the namespace `only`, or of all.
    pub fn of(snapshot: &Snapshot, only: Option<&str>) -> Self {
        let mut overview = Self::default();
        for (name, namespace) in snapshot.namespaces().filter(|(name, _)| only.is_none_or(|only| ***name == *only)) {
            let pipelines = objects::pipelines(namespace);
            let counts = overview.count(namespace, &pipelines);
            overview.add_sources(name, namespace, &pipelines, &counts);
            overview.add_flows(name, namespace, &pipelines, counts);
        }
        overview
    }

    pub fn columns(&self) -> [&[Node]; 4] {
        [&self.sources, &self.pipelines, &self.clusters, &self.outputs].map(Vec::as_slice)
    }

    pub fn is_healthy(&self) -> bool {
        self.columns().into_iter().flatten().all(|node| node.health >= Health::Healthy)
    }

    fn count(&mut self, namespace: &Namespace, pipelines: &[(&Name, PipelineSpec)]) -> TargetCounts {
        let mut counts = TargetCounts::default();
        for (name, target) in &namespace.targets {
            let states = status::<TargetStatus>(namespace, Kind::Target, name).cluster_states;
            let source_name = objects::source_of(namespace, &target.meta).cloned().unwrap_or_else(|| BY_HAND.into());
            let source = counts.sources.entry(source_name).or_default();
            source.targets += 1;
            let is_suspended = target.content.as_ref().is_ok_and(|spec| spec.suspend);
            let healths: BTreeMap<_, _> =
                states.iter().map(|(cluster, state)| (cluster, target_health(state))).collect();
            let mut overall = None;
            for (pipeline, spec) in pipelines {
                if !Selection::targets(spec).includes(&target.meta) {
                    continue;
                }
                source.pipelines.insert(Name::clone(pipeline));
                if spec.enabled && !is_suspended {
                    let state = objects::state_in(pipeline, healths.get(&spec.cluster_ref));
                    counts.pipelines.entry(Name::clone(pipeline)).or_default().count(state);
                    overall =
                        Some(if overall.is_none_or(|so_far| so_far == state) { state } else { TargetState::Partial });
                }
            }
            if let Some(state) = overall {
                self.targets.count(state);
            }
            for (cluster, health) in healths {
                let pods = counts.pods.entry(cluster.clone()).or_default();
                pods.entry(health.pod.to_string()).or_default().count(health.state());
            }
        }
        counts
    }

    fn add_sources(
        &mut self,
        here: &Name,
        namespace: &Namespace,
        pipelines: &[(&Name, PipelineSpec)],
        counts: &TargetCounts,
    ) {
        let node = |kind, name: &Name| {
            let SourceCounts { targets, pipelines: feeds } = counts.sources.get(name).cloned().unwrap_or_default();
            Node { feeds, ..Node::new(kind, here, name, format!("Targets: {targets}")) }
        };
        for (name, source) in &namespace.sources {
            let mut node = node(Kind::TargetSource, name);
            let found = status::<TargetSourceStatus>(namespace, Kind::TargetSource, name);
            node.note_conditions(&found.conditions);
            node.note(Health::Degraded, (found.invalid > 0).then(|| format!("rejected devices: {}", found.invalid)));
            self.sources.push(node.idle_if(source.content.as_ref().is_ok_and(|spec| spec.suspend)));
        }
        self.sources.extend(counts.sources.contains_key(BY_HAND).then(|| node(Kind::Target, &BY_HAND.into())));
        for (name, policy) in &namespace.tunnel_policies {
            let found: TunnelTargetPolicyStatus = status(namespace, Kind::TunnelTargetPolicy, name);
            let tally = Tally {
                streaming: found.streaming_targets.try_into().unwrap_or_default(),
                expected: found.connected_targets.try_into().unwrap_or_default(),
                partial: 0,
            };
            let mut node = Node::new(Kind::TunnelTargetPolicy, here, name, tally.to_string());
            let users = pipelines.iter().filter(|(_, it)| Selection::policies(it).includes(&policy.meta));
            node.feeds = users.map(|(name, _)| Name::clone(name)).collect();
            node.note_conditions(&found.conditions);
            node.note_silent_targets(tally);
            let is_unused = found.conditions.iter().any(|condition| condition.reason == tunnel_policy::UNUSED);
            self.sources.push(node.idle_if(is_unused));
        }
    }

    fn add_flows(
        &mut self,
        here: &Name,
        namespace: &Namespace,
        pipelines: &[(&Name, PipelineSpec)],
        mut counts: TargetCounts,
    ) {
        let mut outputs_of = BTreeMap::<&str, BTreeSet<Name>>::new();
        for (name, spec) in pipelines {
            let tally = counts.pipelines.remove(*name).unwrap_or_default();
            let found = status::<PipelineStatus>(namespace, Kind::Pipeline, name);
            let summary = if spec.enabled { tally.to_string() } else { "not enabled".to_owned() };
            let mut node = Node::new(Kind::Pipeline, here, name, summary);
            node.feeds.insert(spec.cluster_ref.as_str().into());
            node.note_conditions(&found.conditions);
            node.note_silent_targets(tally);
            let all_fail =
                found.outputs.iter().all(objects::is_failing) || found.streams.is_some_and(|it| it.flowing == 0);
            let health = if all_fail { Health::Failing } else { Health::Degraded };
            node.note(health, message(&found.conditions, DELIVERING, "False"));
            node.note_warnings(&found.warnings);
            self.pipelines.push(node.idle_if(!spec.enabled));
            if spec.enabled {
                let outputs = Selection::outputs(spec).names_in(namespace, Kind::Output);
                outputs_of.entry(&spec.cluster_ref).or_default().extend(outputs);
            }
        }
        for (name, cluster) in &namespace.clusters {
            let found = status::<ClusterStatus>(namespace, Kind::Cluster, name);
            let replicas = cluster.content.as_ref().map_or(0, |it| it.replicas);
            let mut node =
                Node::new(Kind::Cluster, here, name, format!("{} of {replicas} pods ready", found.ready_replicas));
            node.feeds = outputs_of.get(&**name).cloned().unwrap_or_default();
            node.pods = counts.pods.remove(&**name).unwrap_or_default();
            node.note_conditions(&found.conditions);
            node.note_warnings(&found.warnings);
            self.clusters.push(node);
        }
        for (name, output) in &namespace.outputs {
            let type_ = output.content.as_ref().map(|spec| serde_json::json!(spec.type_)).unwrap_or_default();
            let mut node = Node::new(Kind::Output, here, name, type_.as_str().unwrap_or_default().to_owned());
            let conditions = status::<CrossStatus>(namespace, Kind::Output, name).conditions;
            node.note_conditions(&conditions);
            node.note(Health::Failing, message(&conditions, DELIVERING, "False"));
            if node.health == Health::Healthy && message(&conditions, DELIVERING, "True").is_none() {
                node.health = Health::Unknown;
            }
            self.outputs.push(node.idle_if(!outputs_of.values().any(|used| used.contains(name))));
        }
    }
}
