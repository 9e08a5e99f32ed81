//! How a Pipeline, an Output, a source or a Cluster is doing, and why.

use std::collections::{BTreeMap, BTreeSet};

use fleet_resources::{
    Kind, Name, ObjectKey,
    pipeline::{HeldChange, OutputStatus, PipelineStatus},
    source::TargetSourceStatus,
    text::summarize,
};
use fleet_watcher::{Namespace, Snapshot};
use k8s_openapi::{apimachinery::pkg::apis::meta::v1::Time, jiff::Timestamp};
use serde::Serialize;

use crate::{
    Device, FaultGroup, Fleet, Health, Line, Link, LiveFigures, Node, Overview, Query, Totals,
    live::{PodLoad, rate},
    objects::status,
    time::clock,
};

const NAMES_SHOWN: usize = 10;

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ObjectExplanation {
    #[serde(flatten)]
    pub node: Node,
    pub verdict: String,
    pub next_step: Option<&'static str>,
    /// Its devices, each judged by its streams in this object. An Output has none.
    pub totals: Option<Totals>,
    pub faults: Vec<FaultGroup>,
    #[serde(flatten)]
    particulars: Particulars,
    live_figures_missing: Option<String>,
}

#[derive(Debug, Serialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
enum Particulars {
    Pipeline {
        messages_per_second: Option<f64>,
        outputs: Vec<OutputStatus>,
        held_changes: Vec<HeldChange>,
    },
    Output {
        /// Each Pipeline's copy of it.
        pipelines: BTreeMap<Name, OutputStatus>,
    },
    Source {
        status: Box<TargetSourceStatus>,
        /// The Targets that stay as they were, because the inventory now rejects their devices.
        kept_targets: Vec<Name>,
    },
    Cluster {
        loads: BTreeMap<Name, PodLoad>,
    },
    Other {},
}

impl ObjectExplanation {
    /// There is none if there is no such object.
    pub fn of(snapshot: &Snapshot, key: &ObjectKey, live: &LiveFigures) -> Option<Self> {
        let fleet = Fleet::of(snapshot, Some(&key.namespace));
        let overview = Overview::of(&fleet, &Query::in_namespace(&key.namespace));
        let node = overview.nodes().find(|node| node.kind == key.kind && node.name == key.name)?.clone();
        let scope = node.devices();
        let devices: Vec<_> = scope.as_ref().map(|scope| scope.scope(fleet.devices).collect()).unwrap_or_default();
        let faults = scope.as_ref().map(|scope| FaultGroup::all(&devices, scope)).unwrap_or_default();
        let worst = node.problems.first().filter(|problem| problem.health < Health::Healthy);
        let largest_group = faults.first().filter(|_| worst.is_some_and(|problem| problem.devices.is_some()));
        let has_live_figures = matches!(key.kind, Kind::Pipeline | Kind::Cluster);
        Some(Self {
            verdict: verdict(&node),
            next_step: largest_group.map(|group| group.next_step).or(worst.map(|problem| problem.next_step)),
            totals: scope.map(|_| Totals::of(&devices)),
            particulars: Particulars::of(snapshot.namespace(&key.namespace), key, &devices, live),
            live_figures_missing: live.as_ref().err().filter(|_| has_live_figures).cloned(),
            faults,
            node,
        })
    }

    /// The verdict, its causes and the next step.
    pub fn conclusion(&self, now: Timestamp) -> Vec<Line> {
        let mut lines = vec![Line::new("Verdict", &self.verdict)];
        for problem in &self.node.problems {
            let since = problem.since.map(|since| format!(" (since {})", clock(since, now))).unwrap_or_default();
            let link = problem.devices.clone().map(Link::Devices);
            lines.push(Line { link, ..Line::new("Problem", format!("{}{since}", problem.message)) });
        }
        lines.extend(self.next_step.map(|step| Line::new("Next", step)));
        lines
    }

    pub fn details(&self, now: Timestamp) -> Vec<Line> {
        let node = &self.node;
        let link = |kind, name: &str| Link::object(kind, &node.namespace, name);
        let mut lines = vec![Line::new(if node.kind == Kind::Output { "Type" } else { "Summary" }, &node.summary)];
        match &self.particulars {
            Particulars::Pipeline { messages_per_second, outputs, held_changes } => {
                lines.extend(messages_per_second.map(|it| Line::new("Rate", rate(it))));
                lines.extend(node.feeds.iter().map(|it| Line::new("Cluster", &**it).to(link(Kind::Cluster, it))));
                for output in outputs {
                    lines.push(
                        Line::new("Output", describe_output(&output.name, output)).to(link(Kind::Output, &output.name)),
                    );
                }
                lines.extend(held_changes.iter().map(|change| Line::new("Held change", describe_held(change))));
            }
            Particulars::Output { pipelines } => {
                let describe = |(name, copy): (&Name, _)| {
                    Line::new("Pipeline", describe_output(name, copy)).to(link(Kind::Pipeline, name))
                };
                lines.extend(pipelines.iter().map(describe));
            }
            Particulars::Source { status, kept_targets } => {
                lines.extend(describe_source(status, now));
                for name in kept_targets.iter().take(NAMES_SHOWN) {
                    let text = format!("{name} stays as it was, since its device is rejected now");
                    lines.push(Line::new("Kept", text).to(link(Kind::Target, name)));
                }
                lines.extend(node.feeds.iter().map(|it| Line::new("Pipeline", &**it).to(link(Kind::Pipeline, it))));
            }
            Particulars::Cluster { loads } => {
                lines.extend(describe_pods(node, loads));
                lines.extend(node.feeds.iter().map(|it| Line::new("Output", &**it).to(link(Kind::Output, it))));
            }
            Particulars::Other {} => {
                lines.extend(node.feeds.iter().map(|it| Line::new("Pipeline", &**it).to(link(Kind::Pipeline, it))));
            }
        }
        lines.extend(self.live_figures_missing.as_ref().map(|why| Line::new("Live figures", format!("none: {why}"))));
        lines
    }
}

impl Particulars {
    fn of(namespace: &Namespace, key: &ObjectKey, devices: &[Device<'_>], live: &LiveFigures) -> Self {
        let live = live.as_ref().ok();
        match key.kind {
            Kind::Pipeline => {
                let PipelineStatus { outputs, held_changes, .. } = status(namespace, key.kind, &key.name);
                let messages_per_second = live.map(|live| live.pipelines.get(&key.name).copied().unwrap_or_default());
                Self::Pipeline { messages_per_second, outputs, held_changes }
            }
            Kind::Output => {
                let copies = namespace.pipelines.keys().filter_map(|pipeline| {
                    let PipelineStatus { outputs, .. } = status(namespace, Kind::Pipeline, pipeline);
                    Some((pipeline.clone(), outputs.into_iter().find(|output| output.name == *key.name)?))
                });
                Self::Output { pipelines: copies.collect() }
            }
            Kind::TargetSource => {
                let kept = devices.iter().filter(|device| device.target.is_some() && device.rejection.is_some());
                let kept_targets = kept.map(|device| device.name.clone()).collect();
                Self::Source { status: status(namespace, key.kind, &key.name), kept_targets }
            }
            Kind::Cluster => {
                let own = live.into_iter().flat_map(|live| &live.pods).filter(|(_, load)| load.cluster == key.name);
                Self::Cluster { loads: own.map(|(pod, load)| (pod.clone(), load.clone())).collect() }
            }
            _ => Self::Other {},
        }
    }
}

fn verdict(node: &Node) -> String {
    match (node.health, node.kind) {
        (Health::Healthy, Kind::Output) => "It delivers.".to_owned(),
        (Health::Unknown, _) => "Nothing shows whether data arrives.".to_owned(),
        (Health::Idle, Kind::Output | Kind::TunnelTargetPolicy) => "No enabled Pipeline uses it.".to_owned(),
        (Health::Idle, Kind::TargetSource) => "It is suspended, so its Targets stay as they are.".to_owned(),
        (Health::Idle, _) => format!("It is idle: {}.", node.summary),
        (health, _) => format!("It is {}.", health.to_string().to_lowercase()),
    }
}

fn describe_output(name: &str, OutputStatus { state, message, .. }: &OutputStatus) -> String {
    let why = message.as_ref().map(|message| format!(", {message}")).unwrap_or_default();
    format!("{name}: {state}{why}")
}

fn describe_held(
    HeldChange { kind, name, generation, running_generation, reason, message, .. }: &HeldChange,
) -> String {
    format!("{kind} {name} is at generation {generation}, and {running_generation} runs. {reason}: {message}")
}

fn describe_source(status: &TargetSourceStatus, now: Timestamp) -> Vec<Line> {
    let time = |time: &Option<Time>| time.as_ref().map_or("never".to_owned(), |time| clock(time.0, now));
    let mut lines = vec![
        Line::new("Last run", time(&status.last_sync_time)),
        Line::new("Last success", time(&status.last_successful_sync_time)),
    ];
    lines.extend(status.next_sync_time.as_ref().map(|next| Line::new("Next run", clock(next.0, now))));
    if let Some(held) = &status.held_prune {
        let names = summarize(held.targets.iter(), NAMES_SHOWN, ", ");
        lines.push(Line::new("Held deletions", format!("{}: {names}", held.count)));
    }
    lines
}

fn describe_pods(cluster: &Node, loads: &BTreeMap<Name, PodLoad>) -> Vec<Line> {
    let pods: BTreeSet<_> = cluster.pods.keys().map(String::as_str).chain(loads.keys().map(|pod| &**pod)).collect();
    let mut pods = Vec::from_iter(pods);
    alphanumeric_sort::sort_str_slice(&mut pods);
    let lines = pods.into_iter().map(|pod| {
        let tally = cluster.pods.get(pod).copied().unwrap_or_default();
        let load = loads.get(pod).map(|load| format!(", {load}")).unwrap_or_default();
        Line::new("Pod", format!("{pod}: {tally}{load}")).to(Link::pod(&cluster.namespace, pod))
    });
    lines.collect()
}
