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
use fleet_resources::{Kind, Name, cluster::ClusterSpec, condition::READY, pipeline::PipelineStatus};
use fleet_watcher::{Namespace, Snapshot};
use fleet_workload::{capabilities, image_warning, ports_of, validate_spec};
use serde::Serialize;
use serde_json::{Value, json};

use super::{
    manifests::ManifestFiles,
    print::{Format, print},
};

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    files: ManifestFiles,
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
    /// What is probably not meant, and does not change the exit code.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<Finding>,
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

pub fn run(options: &Options) -> anyhow::Result<ExitCode> {
    let snapshot = options.files.load()?;
    let environment = Arc::new(Environment {
        cluster_domain: options.cluster_domain.clone(),
        go_defaults: options.compat.go_defaults(),
    });
    let mut rendering = Rendering::default();
    for (name, namespace) in snapshot.namespaces() {
        let plans = rendering.resolve_pipelines(name, &snapshot, &environment);
        rendering.merge_clusters(name, namespace, plans);
    }
    anyhow::ensure!(
        !rendering.clusters.is_empty() || !rendering.pipelines.is_empty() || !rendering.unresolved.is_empty(),
        "the input has no Cluster and no Pipeline"
    );
    print(&options.output.encode(&rendering)?)?;
    Ok(if rendering.unresolved.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

impl Rendering {
    /// What the namespace's Pipelines ask of each Cluster.
    fn resolve_pipelines(
        &mut self,
        namespace: &Name,
        snapshot: &Snapshot,
        environment: &Arc<Environment>,
    ) -> BTreeMap<String, MergedPlans> {
        let mut plans = BTreeMap::new();
        for (name, pipeline) in &snapshot.namespace(namespace).pipelines {
            let label = format!("{namespace}/{name}");
            let (status, problems) = match pipeline.read() {
                Err(problem) => (PipelineState::Error.to_string(), vec![problem.to_string()]),
                Ok(spec) if !spec.enabled => (PipelineState::Disabled.to_string(), Vec::new()),
                Ok(spec) => {
                    let resolution = Resolution::new(
                        namespace.clone(),
                        name.clone(),
                        spec.clone(),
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
                    let unexplained = why_inactive(&status).filter(|_| problems.is_empty());
                    let warnings = unexplained.into_iter().chain(resolution.warnings());
                    self.warnings.extend(findings(Kind::Pipeline, &label, warnings));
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
            self.warnings.extend(findings(Kind::Cluster, &label, object.read().ok().and_then(image_warning)));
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
