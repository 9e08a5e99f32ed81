//! `render`: runs the operator's own resolving and merging on manifests from files.

use std::{collections::BTreeMap, process::ExitCode, sync::Arc};

use fleet_collector::{Config, desired_config};
use fleet_model::{
    Uid,
    assignment::{DesiredPodState, DesiredTarget, Policy},
    config::Secret,
    mask::mask,
    plan::{Connection, PipelineId},
};
use fleet_pipeline::{Environment, PipelineState, Resolution};
use fleet_placement::MergedPlans;
use fleet_resources::{
    Kind, Name, ObjectKey,
    cluster::ClusterSpec,
    condition::READY,
    pipeline::{PipelineSpec, PipelineStatus},
    text::summarize,
};
use fleet_watcher::{Namespace, Snapshot};
use fleet_workload::{ImageWarning, capabilities, image_warning, ports_of, validate_spec};
use serde::Serialize;
use serde_json::{Value, json};

use super::{
    manifests::{self, Checks, ManifestFiles, Manifests},
    offline_sources,
    print::{Format, print},
};

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    files: ManifestFiles,
    /// Also check the CRDs' rules, read directories inside directories, and fail on any warning
    #[arg(long)]
    strict: bool,
    /// The output format
    #[arg(short, long, value_enum, default_value = "yaml", ignore_case = true)]
    output: Format,
    /// The cluster's DNS domain, for the addresses of Services
    #[arg(long, env = "CLUSTER_DOMAIN", default_value = "cluster.local")]
    cluster_domain: String,
    #[command(flatten)]
    compat: crate::operator::Compat,
}

#[derive(Default, Serialize)]
struct Rendering {
    /// For each Cluster, what its pods would run if it had one.
    clusters: BTreeMap<String, Value>,
    /// For each Pipeline, its `status.status`.
    pipelines: BTreeMap<String, String>,
    unresolved: Vec<Finding>,
    /// What is probably not meant. It changes the exit code only with `--strict`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<Finding>,
    /// What could not be checked, and never changes the exit code.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notes: Vec<Finding>,
    /// For each namespace, the TargetSources whose Targets only a server knows.
    #[serde(skip)]
    remote_sources: BTreeMap<Name, Vec<Name>>,
    /// Values from Secrets, which may stand under any key.
    #[serde(skip)]
    secrets: Vec<String>,
}

#[derive(Serialize)]
struct Finding {
    object: String,
    problem: String,
}

fn findings(kind: Kind, object: &str, problems: impl IntoIterator<Item = String>) -> Vec<Finding> {
    problems.into_iter().map(|problem| Finding { object: format!("{kind} {object}"), problem }).collect()
}

pub fn run(mut options: Options) -> anyhow::Result<ExitCode> {
    options.files.recursive |= options.strict;
    let checks = if options.strict { Checks::Strict } else { Checks::Basic };
    let Manifests { mut snapshot, skipped, .. } = options.files.load(checks)?;
    let environment = Arc::new(Environment {
        cluster_domain: options.cluster_domain.clone(),
        go_defaults: options.compat.go_defaults(),
    });
    let mut rendering = Rendering::default();
    rendering.warnings.extend(skipped.into_iter().map(|(object, problem)| Finding { object, problem }));
    for (key, target) in rendering.read_sources(&snapshot) {
        // A source leaves alone a Target that it did not make.
        if snapshot.meta(&key).is_none() {
            manifests::insert(&mut snapshot, &key, target)?;
        }
    }
    for (name, namespace) in snapshot.namespaces() {
        let plans = rendering.resolve_pipelines(name, &snapshot, &environment);
        rendering.merge_clusters(name, namespace, plans);
    }
    anyhow::ensure!(
        !rendering.clusters.is_empty() || !rendering.pipelines.is_empty() || !rendering.unresolved.is_empty(),
        "the input has no Cluster and no Pipeline"
    );
    print(&options.output.encode(&rendering)?)?;
    let fails = !rendering.unresolved.is_empty() || (options.strict && !rendering.warnings.is_empty());
    Ok(if fails { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

impl Rendering {
    /// The Targets of the sources whose inventory is among the manifests.
    fn read_sources(&mut self, snapshot: &Snapshot) -> Vec<(ObjectKey, Value)> {
        let mut targets = Vec::new();
        for (namespace, objects) in snapshot.namespaces() {
            for (name, object) in &objects.sources {
                let spec = snapshot.rendered(namespace, object).unwrap_or(object).read().map_err(anyhow::Error::from);
                let mut problems = Vec::new();
                match spec.and_then(|spec| offline_sources::targets(snapshot, namespace, name, spec)) {
                    Ok(Some(discovered)) => {
                        let id = object.meta.id(Kind::TargetSource, namespace);
                        targets.extend(discovered.targets.iter().map(|(name, target)| {
                            (ObjectKey::new(Kind::Target, namespace.clone(), &**name), target.manifest(&id, name))
                        }));
                        if !discovered.failed.is_empty() {
                            problems.push("some devices are rejected; gnmic-fleet preview says why".to_owned());
                        }
                    }
                    Ok(None) => self.remote_sources.entry(namespace.clone()).or_default().push(name.clone()),
                    Err(error) => problems.push(error.to_string()),
                }
                self.warnings.extend(findings(Kind::TargetSource, &format!("{namespace}/{name}"), problems));
            }
        }
        targets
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
                    let resolution = Resolution::new(
                        namespace.clone(),
                        name.clone(),
                        without_remote_targets(spec, &sources, snapshot.namespace(namespace)),
                        Arc::clone(environment),
                        Arc::default(),
                        snapshot,
                    );
                    let merged =
                        plans.entry(spec.cluster_ref.clone()).or_insert_with(|| MergedPlans::new(namespace.clone()));
                    merged.set(&PipelineId { name: name.clone(), uid: Uid::default() }, Some(resolution.plan()));
                    self.secrets.extend_from_slice(resolution.secrets());
                    let status = resolution.status(0, None, &PipelineStatus::default());
                    let problems = resolution.problems();
                    if !sources.is_empty() && lacks_only_targets(spec, &status) {
                        let sources = summarize(sources.iter(), 3, ", ");
                        let note = format!("has no Target until a TargetSource has asked its server: {sources}");
                        self.notes.extend(findings(Kind::Pipeline, &label, [note]));
                    } else if problems.is_empty() {
                        self.warnings.extend(findings(Kind::Pipeline, &label, why_inactive(&status)));
                    }
                    self.warnings.extend(findings(Kind::Pipeline, &label, resolution.warnings()));
                    (status.status, problems)
                }
            };
            self.unresolved.extend(findings(Kind::Pipeline, &label, problems));
            self.pipelines.insert(label, status);
        }
        plans
    }

    fn merge_clusters(&mut self, name: &Name, namespace: &Namespace, mut plans: BTreeMap<String, MergedPlans>) {
        for (cluster, object) in &namespace.clusters {
            let label = format!("{name}/{cluster}");
            let plans = plans.remove(&**cluster).unwrap_or_else(|| MergedPlans::new(name.clone()));
            if let Some(warning) = object.read().ok().and_then(image_warning) {
                let list = match warning {
                    ImageWarning::TooOld(_) => &mut self.warnings,
                    ImageWarning::Untested(_) => &mut self.notes,
                };
                list.extend(findings(Kind::Cluster, &label, [warning.to_string()]));
            }
            let config = object
                .read()
                .map_err(anyhow::Error::from)
                .and_then(|spec| pod_config(cluster, spec, &plans, namespace));
            match config {
                Ok(mut config) => {
                    mask_values(&mut config, &self.secrets);
                    mask(&mut config);
                    self.clusters.insert(label, config);
                }
                Err(error) => self.unresolved.extend(findings(Kind::Cluster, &label, [error.to_string()])),
            }
        }
    }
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

/// What a Cluster's pod would run if it were the only one.
fn pod_config(cluster: &str, spec: &ClusterSpec, plans: &MergedPlans, namespace: &Namespace) -> anyhow::Result<Value> {
    validate_spec(spec)?;
    let capabilities = capabilities(spec);
    let ports = ports_of(cluster, spec, &plans.needs(), namespace);
    let state = DesiredPodState {
        shared: Arc::new(plans.shared_config(&ports, capabilities.relay.is_some())),
        targets: plans.keys().filter_map(|key| Some((key.clone(), plans.target(key)?))).collect(),
        policies: plans.policies(),
        kept_pipelines: Arc::default(),
    };
    let mut config = json!(desired_config(&state, &Config::default(), &capabilities));
    for Policy { name, target: DesiredTarget { connection, subscriptions, .. }, .. } in &*state.policies {
        if let Connection::Resolved { settings, .. } = connection {
            config["tunnel-target-policies"][&**name] = json!({"subscriptions": subscriptions, "config": settings});
        }
    }
    Ok(config)
}

fn mask_values(value: &mut Value, secrets: &[String]) {
    match value {
        Value::Object(fields) => fields.values_mut().for_each(|value| mask_values(value, secrets)),
        Value::String(text) if secrets.contains(text) => *value = json!(Secret::MASK),
        _ => {}
    }
}
