//! Resolves and merges all that a snapshot has, as the operator would.

use std::{collections::BTreeMap, sync::Arc};

use fleet_collector::{Config, desired_config};
use fleet_discovery::{Changes, DiscoveredTargets, Guard};
use fleet_model::{Uid, assignment::DesiredPodState, plan::PipelineId};
use fleet_pipeline::{Environment, PipelineState, Record, Resolution};
use fleet_placement::MergedPlans;
use fleet_resources::{
    Kind, Name, ObjectId, ObjectKey,
    cluster::ClusterSpec,
    condition::READY,
    pipeline::{self, PipelineSpec, PipelineStatus},
    source::{Prune, TargetSourceSpec},
    text::summarize,
};
use fleet_watcher::{Interest, Interests, Namespace, Snapshot};
use fleet_workload::{ImageWarning, capabilities, image_warning, ports_of, validate_spec};
use serde::Serialize;

use crate::commands::{manifests, offline_sources};

#[derive(Default)]
pub struct Rendering {
    /// The Clusters whose specs can be used, as `namespace/name`.
    pub clusters: BTreeMap<String, RenderedCluster>,
    pub findings: Findings,
    /// Values from Secrets, which may stand under any key.
    pub secrets: Vec<String>,
    /// The objects that this rests on.
    pub reads: Interests,
    /// For each namespace, the TargetSources whose Targets only a server knows.
    remote_sources: BTreeMap<Name, Vec<Name>>,
    /// This replaces each Pipeline's own `spec.changes`.
    changes: Option<pipeline::Changes>,
}

pub struct RenderedCluster {
    pub id: ObjectId,
    pub spec: ClusterSpec,
    /// What its pod would be given if it were the only one.
    pub state: DesiredPodState,
}

impl RenderedCluster {
    /// What that pod would run, if it has `stored` now.
    pub fn config(&self, stored: &Config) -> Config {
        desired_config(&self.state, stored, &capabilities(&self.spec))
    }
}

#[derive(Default, Serialize)]
pub struct Findings {
    /// For each Pipeline, its `status.status`.
    pub pipelines: BTreeMap<String, String>,
    pub unresolved: Vec<Finding>,
    /// What is probably not meant. It changes the exit code only with `--strict`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<Finding>,
    /// What could not be checked, and never changes the exit code.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<Finding>,
}

#[derive(Serialize)]
pub struct Finding {
    pub object: String,
    pub problem: String,
}

pub fn findings(kind: Kind, object: &str, problems: impl IntoIterator<Item = String>) -> Vec<Finding> {
    problems.into_iter().map(|problem| Finding { object: format!("{kind} {object}"), problem }).collect()
}

impl Rendering {
    /// A TargetSource is run only if it, or its inventory, `is_given`. The others keep the Targets that they have.
    pub fn of(
        mut snapshot: Snapshot,
        environment: &Arc<Environment>,
        changes: Option<pipeline::Changes>,
        is_given: impl Fn(&ObjectKey) -> bool,
    ) -> anyhow::Result<Self> {
        let mut rendering = Self { changes, ..Self::default() };
        let stored = snapshot.clone();
        for (namespace, objects) in stored.namespaces() {
            for object in objects.sources.values() {
                let id = object.meta.id(Kind::TargetSource, namespace);
                let spec = stored.rendered(namespace, object).unwrap_or(object).read();
                let reads =
                    spec.as_ref().map(|spec| offline_sources::reads(&stored, &id.key, spec)).unwrap_or_default();
                if is_given(&id.key) || reads.iter().any(|read| matches!(read, Interest::Named(key) if is_given(key))) {
                    rendering.reads.extend(reads);
                    rendering.run_source(&id, spec.map_err(Into::into), &mut snapshot)?;
                }
            }
        }
        for (name, namespace) in snapshot.namespaces() {
            let plans = rendering.resolve_pipelines(name, &snapshot, environment);
            rendering.merge_clusters(name, namespace, plans);
        }
        Ok(rendering)
    }

    fn run_source(
        &mut self,
        source: &ObjectId,
        spec: anyhow::Result<&TargetSourceSpec>,
        snapshot: &mut Snapshot,
    ) -> anyhow::Result<()> {
        let ObjectKey { namespace, name, .. } = &source.key;
        let prune = spec.as_ref().ok().and_then(|spec| spec.prune).unwrap_or_default();
        let mut problems = Vec::new();
        match spec.and_then(|spec| offline_sources::targets(snapshot, namespace, name, spec)) {
            Ok(Some(discovered)) => {
                problems.extend(store_targets(source, prune, &discovered, snapshot)?);
                if !discovered.failed.is_empty() {
                    problems.push("some devices are rejected; gnmic-fleet preview says why".to_owned());
                }
            }
            Ok(None) => self.remote_sources.entry(namespace.clone()).or_default().push(name.clone()),
            Err(error) => problems.push(error.to_string()),
        }
        self.findings.warnings.extend(findings(Kind::TargetSource, &format!("{namespace}/{name}"), problems));
        Ok(())
    }

    /// What the namespace's Pipelines ask of each Cluster.
    fn resolve_pipelines(
        &mut self,
        namespace: &Name,
        snapshot: &Snapshot,
        environment: &Arc<Environment>,
    ) -> BTreeMap<String, MergedPlans> {
        let mut plans = BTreeMap::new();
        let sources = self.remote_sources.remove(namespace).unwrap_or_default();
        for (name, pipeline) in &snapshot.namespace(namespace).pipelines {
            let label = format!("{namespace}/{name}");
            let (status, problems) = match pipeline.read() {
                Err(problem) => (PipelineState::Error.to_string(), vec![problem.to_string()]),
                Ok(spec) if !spec.enabled => (PipelineState::Disabled.to_string(), Vec::new()),
                Ok(spec) => {
                    let mut record = Record::new(pipeline.meta.id(Kind::Pipeline, namespace));
                    record.recall(snapshot);
                    let resolution = Resolution::new(
                        namespace.clone(),
                        name.clone(),
                        PipelineSpec {
                            changes: self.changes.or(spec.changes),
                            ..without_remote_targets(spec, &sources, snapshot.namespace(namespace))
                        },
                        Arc::clone(environment),
                        record.versions(),
                        snapshot,
                    );
                    self.reads.extend(resolution.interests());
                    self.reads.insert(Interest::Named(record.key));
                    let merged =
                        plans.entry(spec.cluster_ref.clone()).or_insert_with(|| MergedPlans::new(namespace.clone()));
                    merged.set(&PipelineId { name: name.clone(), uid: Uid::default() }, Some(resolution.plan()));
                    self.secrets.extend_from_slice(resolution.secrets());
                    let status = resolution.status(0, None, &PipelineStatus::default());
                    let problems = resolution.problems();
                    if !sources.is_empty() && lacks_only_targets(spec, &status) {
                        let sources = summarize(sources.iter(), 3, ", ");
                        let note = format!("has no Target until a TargetSource has asked its server: {sources}");
                        self.findings.notes.extend(findings(Kind::Pipeline, &label, [note]));
                    } else if problems.is_empty() {
                        self.findings.warnings.extend(findings(Kind::Pipeline, &label, why_inactive(&status)));
                    }
                    self.findings.warnings.extend(findings(Kind::Pipeline, &label, resolution.warnings()));
                    (status.status, problems)
                }
            };
            self.findings.unresolved.extend(findings(Kind::Pipeline, &label, problems));
            self.findings.pipelines.insert(label, status);
        }
        plans
    }

    fn merge_clusters(&mut self, name: &Name, namespace: &Namespace, mut plans: BTreeMap<String, MergedPlans>) {
        for (cluster, object) in &namespace.clusters {
            let label = format!("{name}/{cluster}");
            let plans = plans.remove(&**cluster).unwrap_or_else(|| MergedPlans::new(name.clone()));
            if let Some(warning) = object.read().ok().and_then(image_warning) {
                let list = match warning {
                    ImageWarning::TooOld(_) => &mut self.findings.warnings,
                    ImageWarning::Untested(_) => &mut self.findings.notes,
                };
                list.extend(findings(Kind::Cluster, &label, [warning.to_string()]));
            }
            let id = object.meta.id(Kind::Cluster, name);
            match object.read().map_err(Into::into).and_then(|spec| render_cluster(id, spec, &plans, namespace)) {
                Ok(rendered) => drop(self.clusters.insert(label, rendered)),
                Err(error) => self.findings.unresolved.extend(findings(Kind::Cluster, &label, [error.to_string()])),
            }
        }
    }
}

/// Makes the writes of one run. Returns why deletions are held back, if they are.
fn store_targets(
    source: &ObjectId,
    prune: Prune,
    discovered: &DiscoveredTargets,
    snapshot: &mut Snapshot,
) -> anyhow::Result<Option<String>> {
    let key = |name: &Name| ObjectKey::new(Kind::Target, source.key.namespace.clone(), name.clone());
    let changes = Changes::between(discovered, &snapshot.namespace(&source.key.namespace).targets, source);
    for (name, target) in changes.applies.iter().filter_map(|(name, _)| discovered.targets.get_key_value(name)) {
        manifests::insert(snapshot, &key(name), target.manifest(source, name))?;
    }
    let hold = Guard { prune, baseline: None, approval: None }.check(discovered, None, &changes);
    if let Some(hold) = hold.filter(|_| !changes.deletes.is_empty()) {
        return Ok(Some(hold.message));
    }
    changes.deletes.iter().for_each(|(name, _)| snapshot.remove(&key(name)));
    Ok(None)
}

/// Leaves out the `targetRefs` that one of `sources` may make. A source's Targets start with its name.
fn without_remote_targets(spec: &PipelineSpec, sources: &[Name], namespace: &Namespace) -> PipelineSpec {
    let is_remote = |target: &str| sources.iter().any(|source| target.starts_with(&format!("{source}-")));
    let mut spec = spec.clone();
    spec.target_refs.retain(|target| namespace.targets.contains_key(target.as_str()) || !is_remote(target));
    spec
}

fn lacks_only_targets(spec: &PipelineSpec, status: &PipelineStatus) -> bool {
    let asks_for_targets = !spec.target_refs.is_empty() || !spec.target_selectors.is_empty();
    let has_the_rest = status.subscriptions_count > 0 && status.outputs_count > 0;
    status.status == PipelineState::Incomplete.to_string() && asks_for_targets && has_the_rest
}

fn why_inactive(status: &PipelineStatus) -> Option<String> {
    let unready = status.conditions.iter().find(|it| it.type_ == READY && it.status == "False")?;
    Some(unready.message.clone())
}

fn render_cluster(
    id: ObjectId,
    spec: &ClusterSpec,
    plans: &MergedPlans,
    namespace: &Namespace,
) -> anyhow::Result<RenderedCluster> {
    validate_spec(spec)?;
    let ports = ports_of(&id.key.name, spec, &plans.needs(), namespace);
    let state = DesiredPodState {
        shared: Arc::new(plans.shared_config(&ports, capabilities(spec).relay.is_some())),
        targets: plans.keys().filter_map(|key| Some((key.clone(), plans.target(key)?))).collect(),
        policies: plans.policies(),
        ..DesiredPodState::default()
    };
    Ok(RenderedCluster { id, spec: spec.clone(), state })
}
