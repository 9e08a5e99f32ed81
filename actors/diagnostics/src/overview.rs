//! The fleet at a glance.

use std::collections::{BTreeMap, BTreeSet};

use fleet_pipeline::selection::Selection;
use fleet_resources::{
    Kind, Name,
    cluster::ClusterStatus,
    condition::{CAPACITY_EXHAUSTED, CROSS_RESOLVED, CROSS_STALE, Condition, READY, RESOURCES_RESOLVED},
    cross::CrossStatus,
    pipeline::{PipelineSpec, PipelineStatus},
    source::TargetSourceStatus,
    target::TargetStatus,
    tunnel_policy::TunnelTargetPolicyStatus,
};
use fleet_watcher::{Namespace, Snapshot};
use serde::Serialize;

use crate::reading::{self, message, status};

/// Stands for the Targets that no TargetSource made. No object can have this name.
const BY_HAND: &str = "(by hand)";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum Health {
    Failing,
    Degraded,
    Healthy,
    /// Disabled, suspended or unused.
    Idle,
}

#[derive(Debug, Serialize)]
pub struct Node {
    pub kind: &'static str,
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

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Tally {
    pub streaming: usize,
    pub expected: usize,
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
    fn count(&mut self, streams: bool) {
        self.expected += 1;
        self.streaming += usize::from(streams);
    }

    pub fn health(self) -> Health {
        match self {
            Self { expected: 0, .. } => Health::Idle,
            Self { streaming: 0, .. } => Health::Failing,
            Self { streaming, expected } if streaming < expected => Health::Degraded,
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
        let (namespace, name) = (namespace.clone(), name.clone());
        Self {
            kind: kind.as_str(),
            namespace,
            name,
            health: Health::Healthy,
            summary,
            problem: None,
            feeds: BTreeSet::new(),
            pods: BTreeMap::new(),
        }
    }

    /// The worst finding stands.
    fn note(&mut self, health: Health, problem: Option<String>) {
        if problem.is_some() && health < self.health {
            (self.health, self.problem) = (health, problem);
        }
    }

    fn note_conditions(&mut self, conditions: &[Condition]) {
        let unseen = conditions.is_empty() && self.kind != Kind::Output.as_str();
        self.note(Health::Degraded, unseen.then(|| "the operator has not reported on it".to_owned()));
        for (type_, bad, health) in [
            (READY, "False", Health::Failing),
            (CROSS_RESOLVED, "False", Health::Failing),
            (RESOURCES_RESOLVED, "False", Health::Degraded),
            (CAPACITY_EXHAUSTED, "True", Health::Degraded),
            (CROSS_STALE, "True", Health::Degraded),
        ] {
            self.note(health, message(conditions, type_, bad));
        }
    }

    fn note_silence(&mut self, Tally { streaming, expected }: Tally) {
        self.note(
            Tally { streaming, expected }.health(),
            (streaming < expected).then(|| format!("silent Targets: {}", expected - streaming)),
        );
    }

    fn idle_if(mut self, idle: bool) -> Self {
        if idle {
            (self.health, self.problem) = (Health::Idle, None);
        }
        self
    }
}

/// One pass over a namespace's Targets.
#[derive(Default)]
struct Census {
    pipelines: BTreeMap<Name, Tally>,
    pods: BTreeMap<String, BTreeMap<String, Tally>>,
    /// Its number of Targets, and the Pipelines that select any.
    sources: BTreeMap<Name, (usize, BTreeSet<Name>)>,
}

impl Overview {
    /// Of one namespace, or of all.
    pub fn of(snapshot: &Snapshot, only: Option<&str>) -> Self {
        let mut overview = Self::default();
        for (name, namespace) in snapshot.namespaces().filter(|(name, _)| only.is_none_or(|only| ***name == *only)) {
            let pipelines = reading::pipelines(namespace);
            let census = overview.count(namespace, &pipelines);
            overview.add_sources(name, namespace, &pipelines, &census);
            overview.add_flows(name, namespace, &pipelines, census);
        }
        overview
    }

    pub fn columns(&self) -> [&[Node]; 4] {
        [&self.sources, &self.pipelines, &self.clusters, &self.outputs].map(Vec::as_slice)
    }

    pub fn is_healthy(&self) -> bool {
        self.columns().into_iter().flatten().all(|node| node.health >= Health::Healthy)
    }

    fn count(&mut self, namespace: &Namespace, pipelines: &[(&Name, PipelineSpec)]) -> Census {
        let mut census = Census::default();
        for (name, target) in &namespace.targets {
            let states = status::<TargetStatus>(namespace, Kind::Target, name).cluster_states;
            let source = census
                .sources
                .entry(reading::source_of(namespace, &target.meta).cloned().unwrap_or_else(|| BY_HAND.into()))
                .or_default();
            source.0 += 1;
            let (mut streams, suspended) = (None, target.content.as_ref().is_ok_and(|spec| spec.suspend));
            for (pipeline, spec) in pipelines.iter().filter(|(_, spec)| Selection::targets(spec).includes(&target.meta))
            {
                source.1.insert(Name::clone(pipeline));
                if spec.enabled && !suspended {
                    let healthy =
                        states.get(&spec.cluster_ref).is_some_and(fleet_resources::target::ClusterState::is_healthy);
                    census.pipelines.entry(Name::clone(pipeline)).or_default().count(healthy);
                    *streams.get_or_insert(true) &= healthy;
                }
            }
            if let Some(streams) = streams {
                self.targets.count(streams);
            }
            for (cluster, state) in states {
                census.pods.entry(cluster).or_default().entry(state.pod.clone()).or_default().count(state.is_healthy());
            }
        }
        census
    }

    fn add_sources(
        &mut self,
        here: &Name,
        namespace: &Namespace,
        pipelines: &[(&Name, PipelineSpec)],
        census: &Census,
    ) {
        let node = |kind, name: &Name| {
            let (targets, feeds) = census.sources.get(name).cloned().unwrap_or_default();
            Node { feeds, ..Node::new(kind, here, name, format!("Targets: {targets}")) }
        };
        for (name, source) in &namespace.sources {
            let (mut node, found) =
                (node(Kind::TargetSource, name), status::<TargetSourceStatus>(namespace, Kind::TargetSource, name));
            node.note_conditions(&found.conditions);
            node.note(Health::Degraded, (found.invalid > 0).then(|| format!("rejected devices: {}", found.invalid)));
            self.sources.push(node.idle_if(source.content.as_ref().is_ok_and(|spec| spec.suspend)));
        }
        self.sources.extend(census.sources.contains_key(BY_HAND).then(|| node(Kind::Target, &BY_HAND.into())));
        for (name, policy) in &namespace.tunnel_policies {
            let found: TunnelTargetPolicyStatus = status(namespace, Kind::TunnelTargetPolicy, name);
            let [streaming, expected] =
                [found.streaming_targets, found.connected_targets].map(|it| usize::try_from(it).unwrap_or_default());
            let mut node = Node::new(Kind::TunnelTargetPolicy, here, name, Tally { streaming, expected }.to_string());
            let users = pipelines.iter().filter(|(_, it)| Selection::policies(it).includes(&policy.meta));
            node.feeds = users.map(|(name, _)| Name::clone(name)).collect();
            node.note_conditions(&found.conditions);
            node.note_silence(Tally { streaming, expected });
            self.sources.push(node.idle_if(found.conditions.iter().any(|it| it.reason == "Unused")));
        }
    }

    fn add_flows(
        &mut self,
        here: &Name,
        namespace: &Namespace,
        pipelines: &[(&Name, PipelineSpec)],
        mut census: Census,
    ) {
        let (mut outputs_of, mut complaints) = (BTreeMap::<&str, BTreeSet<Name>>::new(), Vec::new());
        for (name, spec) in pipelines {
            let (tally, found) = (
                census.pipelines.remove(*name).unwrap_or_default(),
                status::<PipelineStatus>(namespace, Kind::Pipeline, name),
            );
            let mut node = Node::new(
                Kind::Pipeline,
                here,
                name,
                if spec.enabled { tally.to_string() } else { "not enabled".to_owned() },
            );
            node.feeds.insert(spec.cluster_ref.as_str().into());
            node.note_conditions(&found.conditions);
            node.note_silence(tally);
            self.pipelines.push(node.idle_if(!spec.enabled));
            if spec.enabled {
                let outputs = Selection::outputs(spec).names_in(namespace, Kind::Output);
                outputs_of.entry(&spec.cluster_ref).or_default().extend(outputs);
                complaints.extend(found.conditions.into_iter().filter(|it| it.status == "False").map(|it| it.message));
            }
        }
        for (name, cluster) in &namespace.clusters {
            let (found, replicas) = (
                status::<ClusterStatus>(namespace, Kind::Cluster, name),
                cluster.content.as_ref().map_or(0, |it| it.replicas),
            );
            let mut node =
                Node::new(Kind::Cluster, here, name, format!("{} of {replicas} pods ready", found.ready_replicas));
            (node.feeds, node.pods) =
                (outputs_of.get(&**name).cloned().unwrap_or_default(), census.pods.remove(&**name).unwrap_or_default());
            node.note_conditions(&found.conditions);
            self.clusters.push(node);
        }
        for (name, output) in &namespace.outputs {
            let type_ = output.content.as_ref().map(|spec| serde_json::json!(spec.type_)).unwrap_or_default();
            let mut node = Node::new(Kind::Output, here, name, type_.as_str().unwrap_or_default().to_owned());
            node.note_conditions(&status::<CrossStatus>(namespace, Kind::Output, name).conditions);
            // An Output's troubles stand on the Pipelines that use it.
            let mention = format!("Output \"{name}\"");
            node.note(
                Health::Failing,
                complaints.iter().flat_map(|it| it.split("; ")).find(|it| it.starts_with(&mention)).map(str::to_owned),
            );
            self.outputs.push(node.idle_if(!outputs_of.values().any(|used| used.contains(name))));
        }
    }
}
