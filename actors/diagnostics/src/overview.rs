//! The totals, the faults by cause, and the health of every source, Pipeline, Cluster and Output.

use std::collections::{BTreeMap, BTreeSet};

use fleet_model::health::TargetState;
use fleet_pipeline::selection::Selection;
use fleet_resources::{
    Kind, Name,
    cluster::ClusterStatus,
    condition::{CONFLICTED, DELIVERING},
    cross::CrossStatus,
    pipeline::{PipelineSpec, PipelineStatus},
    source::TargetSourceStatus,
    tunnel_policy::{self, TunnelTargetPolicyStatus},
};
use fleet_watcher::Namespace;
use serde::Serialize;

use crate::{
    Device, FaultGroup, Fleet, Query, Totals, advice,
    fleet::Verdict,
    node::{Health, Node, Problem, Tally},
    objects::{self, condition, status},
    query::BY_HAND,
};

#[derive(Debug, Default, Serialize)]
pub struct Overview {
    pub totals: Totals,
    pub faults: Vec<FaultGroup>,
    pub targets: Tally,
    pub sources: Vec<Node>,
    pub pipelines: Vec<Node>,
    pub clusters: Vec<Node>,
    pub outputs: Vec<Node>,
}

/// One namespace, with what one pass over its devices counts.
struct Counted<'a> {
    here: &'a Name,
    namespace: &'a Namespace,
    specs: Vec<(&'a Name, PipelineSpec)>,
    pipelines: BTreeMap<&'a str, Totals>,
    /// By Cluster, and then by pod.
    pods: BTreeMap<&'a str, BTreeMap<&'a str, Totals>>,
    /// The devices of each source, and the Pipelines that select any of them.
    sources: BTreeMap<&'a str, (Totals, BTreeSet<Name>)>,
}

impl Overview {
    /// `scope` names the namespace that the fleet was made of, if it was made of one.
    pub fn of(fleet: &Fleet<'_>, scope: &Query) -> Self {
        let totals = Totals::of(&fleet.devices);
        let faults = FaultGroup::all(&fleet.devices, scope);
        let mut overview = Self { totals, faults, targets: totals.into(), ..Self::default() };
        let mut rest = fleet.devices.as_slice();
        for (here, namespace) in &fleet.namespaces {
            let (own, later) = rest.split_at(rest.partition_point(|device| device.namespace == *here));
            rest = later;
            let counted = Counted::new(here, namespace, own);
            overview.sources.extend(counted.sources().chain(counted.by_hand()).chain(counted.policies()));
            overview.add_flows(&counted);
        }
        overview
    }

    pub fn columns(&self) -> [&[Node]; 4] {
        [&self.sources, &self.pipelines, &self.clusters, &self.outputs].map(Vec::as_slice)
    }

    pub fn nodes(&self) -> impl Iterator<Item = &Node> {
        self.columns().into_iter().flatten()
    }

    pub fn is_healthy(&self) -> bool {
        self.nodes().all(|node| node.health >= Health::Healthy)
    }

    fn add_flows(&mut self, counted: &Counted<'_>) {
        let Counted { here, namespace, .. } = *counted;
        let mut outputs_of = BTreeMap::<&str, BTreeSet<Name>>::new();
        let mut advice_for = BTreeMap::new();
        for (name, pipeline) in &namespace.pipelines {
            let found: PipelineStatus = status(namespace, Kind::Pipeline, name);
            let spec = counted.specs.binary_search_by_key(&name, |(name, _)| *name).ok().map(|at| &counted.specs[at].1);
            let is_disabled = pipeline.content.as_ref().is_ok_and(|spec| !spec.enabled);
            let mut node = counted.pipeline(name, &found, is_disabled);
            node.feeds.extend(spec.map(|spec| Name::from(spec.cluster_ref.as_str())));
            self.pipelines.push(node);
            if let Some(spec) = spec.filter(|spec| spec.enabled) {
                let outputs = Selection::outputs(spec).names_in(namespace, Kind::Output);
                outputs_of.entry(&spec.cluster_ref).or_default().extend(outputs);
            }
            let failing = found.outputs.iter().filter(|output| objects::is_failing(output));
            advice_for.extend(failing.map(|output| (output.name.clone(), advice::for_output(output))));
        }
        for (name, cluster) in &namespace.clusters {
            let found: ClusterStatus = status(namespace, Kind::Cluster, name);
            let replicas = cluster.content.as_ref().map_or(0, |it| it.replicas);
            let summary = format!("{} of {replicas} pods ready", found.ready_replicas);
            let mut node = Node::new(Kind::Cluster, here, name, summary);
            node.feeds = outputs_of.get(&**name).cloned().unwrap_or_default();
            let pods = counted.pods.get(&**name).into_iter().flatten();
            node.pods = pods.map(|(pod, totals)| ((*pod).to_owned(), Tally::from(*totals))).collect();
            node.note_conditions(&found.conditions);
            node.note_warnings(&found.warnings);
            self.clusters.push(node);
        }
        for (name, output) in &namespace.outputs {
            let type_ = output.content.as_ref().map(|spec| serde_json::json!(spec.type_)).unwrap_or_default();
            let mut node = Node::new(Kind::Output, here, name, type_.as_str().unwrap_or_default().to_owned());
            let conditions = status::<CrossStatus>(namespace, Kind::Output, name).conditions;
            node.note_conditions(&conditions);
            if let Some(failing) = condition(&conditions, DELIVERING, "False") {
                let next_step = advice_for.get(&**name).copied().unwrap_or(advice::CORRECT_IT);
                node.note(Problem::of(failing, Health::Failing, next_step));
            }
            if node.health == Health::Healthy && condition(&conditions, DELIVERING, "True").is_none() {
                node.health = Health::Unknown;
            }
            self.outputs.push(node.idle_if(!outputs_of.values().any(|used| used.contains(name))));
        }
    }
}

impl<'a> Counted<'a> {
    fn new(here: &'a Name, namespace: &'a Namespace, devices: &'a [Device<'a>]) -> Self {
        let mut counted = Self {
            here,
            namespace,
            specs: objects::pipelines(namespace),
            pipelines: BTreeMap::new(),
            pods: BTreeMap::new(),
            sources: BTreeMap::new(),
        };
        for device in devices {
            counted.count(device);
        }
        counted
    }

    fn count(&mut self, device: &'a Device<'a>) {
        let (totals, pipelines) = self.sources.entry(device.source.map_or(BY_HAND, |source| source)).or_default();
        totals.add(device.verdict.state, device.count);
        pipelines.extend(device.selected_by.iter().cloned());
        if device.verdict.state == TargetState::Suspended {
            for pipeline in device.selected_by.iter() {
                self.pipelines.entry(pipeline).or_default().add(TargetState::Suspended, 1);
            }
        }
        for route in &device.routes {
            self.pipelines.entry(&route.pipeline).or_default().add(route.verdict.state, 1);
        }
        for pod in device.pods() {
            let mut on_pod = device.routes.iter().filter(|route| route.pod.as_deref() == Some(pod));
            if let (Some(verdict), Some(route)) = (Verdict::join(on_pod.clone()), on_pod.next()) {
                self.pods.entry(&route.cluster).or_default().entry(pod).or_default().add(verdict.state, 1);
            }
        }
    }

    fn source(&self, kind: Kind, name: &Name) -> (Node, Totals) {
        let (totals, feeds) = self.sources.get(&**name).cloned().unwrap_or_default();
        let summary = format!("Targets: {}", totals.total - totals.rejected);
        (Node { feeds, ..Node::new(kind, self.here, name, summary) }, totals)
    }

    fn sources(&self) -> impl Iterator<Item = Node> {
        self.namespace.sources.iter().map(|(name, source)| {
            let (mut node, _) = self.source(Kind::TargetSource, name);
            let found: TargetSourceStatus = status(self.namespace, Kind::TargetSource, name);
            node.note_conditions(&found.conditions);
            if found.invalid > 0 {
                let message = format!("rejected devices: {}", found.invalid);
                let since = found.rejections.iter().map(|rejection| rejection.since.0).min();
                node.note(Problem { since, ..Problem::new(Health::Degraded, message, advice::MEND_INVENTORY) });
            }
            if let Some(conflict) = condition(&found.conditions, CONFLICTED, "True") {
                let next_step = "Delete those Targets, or rename the devices in the inventory or in the mapping.";
                node.note(Problem::of(conflict, Health::Degraded, next_step));
            }
            node.idle_if(source.content.as_ref().is_ok_and(|spec| spec.suspend))
        })
    }

    /// These Targets have no source whose health could be shown, so the box shows their own.
    fn by_hand(&self) -> Option<Node> {
        self.sources.get(BY_HAND)?;
        let (mut node, totals) = self.source(Kind::Target, &BY_HAND.into());
        node.note_unwell_targets(totals.into());
        Some(node.idle_if(totals.expected() == 0))
    }

    fn policies(&self) -> impl Iterator<Item = Node> {
        self.namespace.tunnel_policies.iter().map(|(name, policy)| {
            let found: TunnelTargetPolicyStatus = status(self.namespace, Kind::TunnelTargetPolicy, name);
            let tally = Tally {
                streaming: found.streaming_targets.try_into().unwrap_or_default(),
                expected: found.connected_targets.try_into().unwrap_or_default(),
                partial: 0,
            };
            let mut node = Node::new(Kind::TunnelTargetPolicy, self.here, name, tally.to_string());
            let users = self.specs.iter().filter(|(_, it)| Selection::policies(it).includes(&policy.meta));
            node.feeds = users.map(|(name, _)| Name::clone(name)).collect();
            node.note_conditions(&found.conditions);
            node.note_unwell_targets(tally);
            node.idle_if(found.conditions.iter().any(|condition| condition.reason == tunnel_policy::UNUSED))
        })
    }

    fn pipeline(&self, name: &Name, found: &PipelineStatus, is_disabled: bool) -> Node {
        let totals = self.pipelines.get(&**name).copied().unwrap_or_default();
        let summary = match (Tally::from(totals), totals.suspended) {
            _ if is_disabled => "not enabled".to_owned(),
            (tally, 0) => tally.to_string(),
            (tally, suspended) => format!("{tally}, {suspended} suspended"),
        };
        let mut node = Node::new(Kind::Pipeline, self.here, name, summary);
        node.note_conditions(&found.conditions);
        // The Targets of a Pipeline that is not Ready are silent because of it, which is no further problem.
        if node.health > Health::Failing {
            node.note_unwell_targets(totals.into());
        }
        if let Some(undelivered) = condition(&found.conditions, DELIVERING, "False") {
            let failing = found.outputs.iter().find(|output| objects::is_failing(output));
            let loses_all =
                found.outputs.iter().all(objects::is_failing) || found.streams.is_some_and(|it| it.flowing == 0);
            let health = if loses_all { Health::Failing } else { Health::Degraded };
            // That no stream flows is no news beside a problem that says why.
            if failing.is_some() || node.health > health {
                node.note(Problem::of(undelivered, health, failing.map_or(advice::CHECK_OPERATOR, advice::for_output)));
            }
        }
        node.note_warnings(&found.warnings);
        let is_paused = totals.suspended > 0 && totals.expected() == 0 && node.health == Health::Healthy;
        node.idle_if(is_disabled || is_paused)
    }
}

#[cfg(test)]
mod tests;
