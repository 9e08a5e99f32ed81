//! One generation of a Pipeline, resolved against successive snapshots. It does no I/O.

mod changes;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use fleet_model::{
    PluginKey,
    cluster::PipelineFeedback,
    health::PluginFault,
    plan::{Files, Plan},
    trial::HoldReason,
};
use fleet_resources::{
    Kind, Name,
    cluster::ClusterSpec,
    go_defaults::DeviceTls,
    pipeline::{HeldChange, PipelineSpec, PipelineStatus},
    text::{clip, summarize},
};
use fleet_watcher::{Interests, Memo, ReadError, Snapshot};

use crate::{
    Environment, LastGood, Problem,
    data_path::DataPath,
    delivery::DeliveryInputs,
    profile::ProfileDefaults,
    selection::{Selection, effective_spec},
    status::StatusInputs,
    targets::SelectedTargets,
};

pub struct Resolution {
    namespace: Name,
    name: Name,
    spec: PipelineSpec,
    environment: Arc<Environment>,
    /// The objects that were read, as they were then.
    seen: Snapshot,
    cluster: Memo<Result<ClusterTraits, ReadError>>,
    data_path: Memo<DataPath>,
    targets: SelectedTargets,
    files: Arc<Files>,
    ambiguities: Arc<[String]>,
    last_good: Arc<LastGood>,
    /// The present versions that have to pass a trial first.
    untried: LastGood,
    /// How their trials stand.
    pub(crate) on_trial: Vec<HeldChange>,
}

/// The part of a Cluster on which the meaning of its Pipelines depends.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct ClusterTraits {
    has_tunnel: bool,
    tls: DeviceTls,
}

impl ClusterTraits {
    fn read(snapshot: &Snapshot, namespace: &Name, cluster: &str) -> Memo<Result<Self, ReadError>> {
        let of_spec = |spec: &ClusterSpec| Self { has_tunnel: spec.grpc_tunnel.is_some(), tls: DeviceTls::of(spec) };
        Memo::compute(snapshot, namespace, |reader| {
            Ok(reader.get::<ClusterSpec>(cluster)?.read().map(of_spec).unwrap_or_default())
        })
    }
}

/// A trial that is under way is no problem.
fn held_problem(HeldChange { kind, name, running_generation, reason, message, .. }: &HeldChange) -> Option<String> {
    let goes_on = format!("{kind} \"{name}\" goes on in its last good version, of generation {running_generation}");
    match reason.parse().ok()? {
        HoldReason::Unusable => Some(goes_on),
        HoldReason::TrialFailed => Some(format!("{goes_on}, since a trial of the new one failed: {message}")),
        HoldReason::OnTrial => None,
    }
}

fn profile_defaults(environment: &Environment, cluster: &Result<ClusterTraits, ReadError>) -> ProfileDefaults {
    let tls = cluster.as_ref().map(|cluster| cluster.tls).unwrap_or_default();
    ProfileDefaults { go_defaults: environment.go_defaults, cluster: tls }
}

impl Resolution {
    pub fn new(
        namespace: Name,
        name: Name,
        spec: PipelineSpec,
        environment: Arc<Environment>,
        last_good: Arc<LastGood>,
        snapshot: &Snapshot,
    ) -> Self {
        let cluster = ClusterTraits::read(snapshot, &namespace, &spec.cluster_ref);
        let defaults = profile_defaults(&environment, &cluster.value);
        let effective = effective_spec(&spec, environment.go_defaults);
        let mut targets = SelectedTargets::new(namespace.clone(), Selection::targets(&effective), defaults);
        targets.last_good = last_good.profiles.clone();
        targets.tries_first = last_good.tries_first(&spec);
        targets.update(snapshot, snapshot);
        let data_path = Memo::compute(snapshot, &namespace, |reader| {
            DataPath::resolve(reader, &name, &effective, &environment, defaults, &last_good)
        });
        let mut resolution = Self {
            namespace,
            name,
            spec,
            environment,
            seen: Snapshot::default(),
            cluster,
            data_path,
            targets,
            files: Arc::default(),
            ambiguities: Arc::default(),
            last_good,
            untried: LastGood::default(),
            on_trial: Vec::new(),
        };
        resolution.merge_parts();
        resolution.remember(snapshot);
        resolution
    }

    /// Catches up with `snapshot`, and returns whether the interests may have changed.
    pub fn update(&mut self, snapshot: &Snapshot) -> bool {
        let earlier = std::mem::take(&mut self.seen);
        let defaults = profile_defaults(&self.environment, &self.cluster.value);
        if self.cluster.is_stale(&earlier, snapshot) {
            self.cluster = ClusterTraits::read(snapshot, &self.namespace, &self.spec.cluster_ref);
        }
        if profile_defaults(&self.environment, &self.cluster.value) != defaults {
            self.start_over(Arc::clone(&self.last_good), snapshot);
            return true;
        }
        let data_path_changed = self.data_path.is_stale(&earlier, snapshot);
        if data_path_changed {
            let effective = effective_spec(&self.spec, self.environment.go_defaults);
            self.data_path = Memo::compute(snapshot, &self.namespace, |reader| {
                DataPath::resolve(reader, &self.name, &effective, &self.environment, defaults, &self.last_good)
            });
        }
        let profiles_changed = self.targets.update(&earlier, snapshot);
        if data_path_changed || profiles_changed {
            self.merge_parts();
        }
        self.remember(snapshot);
        data_path_changed || profiles_changed
    }

    fn start_over(&mut self, last_good: Arc<LastGood>, snapshot: &Snapshot) {
        let environment = Arc::clone(&self.environment);
        *self =
            Self::new(self.namespace.clone(), self.name.clone(), self.spec.clone(), environment, last_good, snapshot);
    }

    fn remember(&mut self, snapshot: &Snapshot) {
        self.seen =
            snapshot.excerpt(self.targets.profile_reads().chain(&self.cluster.reads).chain(&self.data_path.reads));
    }

    /// Joins what comes both from the Targets and from the data path.
    fn merge_parts(&mut self) {
        let DataPath { files, ambiguities, .. } = &self.data_path.value;
        self.files = Arc::new(self.targets.files().chain(files.clone()).collect());
        let has_empty_selector = effective_spec(&self.spec, true) != self.spec;
        let selector = has_empty_selector.then(|| format!("Pipeline \"{}\" has the selector {{}}", self.name));
        self.ambiguities = self.targets.ambiguities().chain(ambiguities).cloned().chain(selector).collect();
        // A pending result may rest on templates that are not rendered yet, and never runs.
        if !self.is_pending() {
            let mut versions = self.data_path.value.versions.clone();
            versions.profiles.append(&mut self.targets.versions());
            versions.has_run = self.last_good.has_run;
            self.untried = LastGood { profiles: self.targets.untried(), ..self.data_path.value.untried.clone() };
            self.targets.last_good = versions.profiles.clone();
            self.last_good = Arc::new(versions);
        }
    }

    /// The versions that the last complete result was made of.
    pub fn last_good(&self) -> &Arc<LastGood> {
        &self.last_good
    }

    fn held_changes(&self) -> BTreeSet<&HeldChange> {
        self.data_path.value.findings.held.iter().chain(self.targets.held_changes()).chain(&self.on_trial).collect()
    }

    /// One sentence for each thing that runs as written, and is probably not what was meant.
    pub fn warnings(&self) -> Vec<String> {
        let DataPath { findings, split_topics, .. } = &self.data_path.value;
        let of_objects = findings.warnings.iter().map(ToString::to_string);
        let mut seen = BTreeSet::new();
        let all = split_topics.iter().cloned().chain(of_objects).chain(self.targets.warnings());
        all.filter(|warning| seen.insert(warning.clone())).collect()
    }

    /// Why objects other than Targets and their profiles cannot be used.
    pub fn data_path_problems(&self) -> &[Problem] {
        &self.data_path.value.findings.problems
    }

    pub fn spec(&self) -> &PipelineSpec {
        &self.spec
    }

    pub fn interests(&self) -> Interests {
        self.targets.interests().chain(self.cluster.reads.iter().chain(&self.data_path.reads).cloned()).collect()
    }

    /// Whether a Secret is still being fetched. Until it has been, the results are not to be used.
    pub fn is_pending(&self) -> bool {
        self.data_path.pending || self.targets.is_pending()
    }

    pub fn plan(&self) -> Plan {
        Plan {
            targets: self.targets.connections.clone(),
            weights: self.targets.weights.clone(),
            tries_first: self.last_good.tries_first(&self.spec),
            with_kept_profile: self.targets.with_kept_profile.clone(),
            trial: None,
            pipeline: Arc::clone(&self.data_path.value.config),
            files: Arc::clone(&self.files),
            ambiguities: Arc::clone(&self.ambiguities),
        }
    }

    /// The values in the plan's plugins that came from Secrets.
    pub fn secrets(&self) -> &[String] {
        &self.data_path.value.secrets
    }

    pub fn selected_targets(&self) -> fleet_status::SelectedTargets {
        fleet_status::SelectedTargets {
            wanted: self.targets.connections.clone(),
            problems: self.targets.problems.clone(),
        }
    }

    /// One sentence for each thing that is missing or held back.
    pub fn problems(&self) -> Vec<String> {
        let mut targets_by_problem: BTreeMap<&str, Vec<&Name>> = BTreeMap::new();
        for (target, problem) in &self.targets.problems {
            targets_by_problem.entry(problem).or_default().push(target);
        }
        let of_targets = targets_by_problem.into_iter().map(|(problem, targets)| {
            let plural = if targets.len() == 1 { "" } else { "s" };
            format!("{problem} (Target{plural} {})", summarize(targets.into_iter(), 3, ", "))
        });
        let of_cluster = self.cluster.value.as_ref().err().map(ToString::to_string);
        let of_data_path = self.data_path.value.findings.problems.iter().map(ToString::to_string);
        let missing = self.targets.missing.iter().map(|name| Kind::Target.not_found(name));
        let held = self.held_changes().into_iter().filter_map(held_problem);
        of_cluster.into_iter().chain(of_data_path).chain(of_targets).chain(missing).chain(held).collect()
    }

    /// Says without secrets why an Output or an Input does not run, if it is still part of the plan.
    fn refusal(&self, key: &PluginKey, fault: &PluginFault) -> Option<String> {
        let config = &self.data_path.value.config;
        let output = config.shared.outputs.get(key).map(|plugin| (Kind::Output, plugin));
        let (kind, plugin) = output.or_else(|| Some((Kind::Input, config.shared.inputs.get(key)?)))?;
        let reason = self.data_path.value.without_secrets(Some(plugin), &fault.to_string());
        Some(format!("{kind} {:?}: {}", key.name(), clip(&reason, 300)))
    }

    /// There is no `feedback` until the Cluster's pods have been read. What they have yet to judge is taken from `stored`.
    pub fn status(
        &self,
        generation: i64,
        feedback: Option<&PipelineFeedback>,
        stored: &PipelineStatus,
    ) -> PipelineStatus {
        let data_path = &self.data_path.value;
        let nothing_runs = PipelineFeedback::default();
        let feedback = if self.cluster.value.is_ok() { feedback } else { Some(&nothing_runs) };
        let faults = feedback.unwrap_or(&nothing_runs);
        let services = faults.service_faults.iter().filter(|(key, _)| data_path.output_keys.contains(key));
        let inputs = StatusInputs {
            cluster_has_tunnel: self.cluster.value.clone().map(|cluster| cluster.has_tunnel),
            targets: &self.targets,
            data_path,
            problems: self.problems(),
            warnings: self.warnings(),
            held_changes: self.held_changes(),
            refusals: faults.plugin_faults.iter().filter_map(|(key, fault)| self.refusal(key, fault)).collect(),
            service_faults: services
                .map(|(key, fault)| format!("{} {:?}: {fault}", Kind::Output, key.name()))
                .collect(),
        };
        let mut status = inputs.status(generation);
        let delivery = DeliveryInputs { data_path, targets: &self.targets, feedback, stored };
        delivery.describe(&mut status, generation);
        status
    }
}

#[cfg(test)]
mod tests;
