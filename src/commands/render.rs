//! `render`: runs the operator's own resolving and merging on manifests from files.

use std::{collections::BTreeMap, process::ExitCode, sync::Arc};

use fleet_cluster::Demand;
use fleet_collector::{Config, Device, Policy, Wanted, WantedTarget, mask};
use fleet_pipeline::{Environment, Resolution};
use fleet_resources::{Kind, Name};
use fleet_watcher::{Namespace, Snapshot};
use serde::Serialize;
use serde_json::{Value, json};

use super::{
    manifests::Sources,
    print::{Format, print},
};

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    sources: Sources,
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
    unresolved: Vec<Unresolved>,
    /// Values from Secrets, which may stand under any key.
    #[serde(skip)]
    secrets: Vec<String>,
}

#[derive(Serialize)]
struct Unresolved {
    object: String,
    problem: String,
}

pub fn run(options: &Options) -> anyhow::Result<ExitCode> {
    let snapshot = options.sources.load()?;
    let environment = Arc::new(Environment {
        cluster_domain: options.cluster_domain.clone(),
        go_defaults: options.compat.go_defaults(),
    });
    let mut rendering = Rendering::default();
    for (name, namespace) in snapshot.namespaces() {
        let demands = rendering.resolve_pipelines(name, &snapshot, &environment);
        rendering.merge_clusters(name, namespace, demands);
    }
    anyhow::ensure!(
        !rendering.clusters.is_empty() || !rendering.pipelines.is_empty() || !rendering.unresolved.is_empty(),
        "the input has no Cluster and no Pipeline"
    );
    print(&options.output.encode(&rendering)?)?;
    Ok(if rendering.unresolved.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

impl Rendering {
    fn note(&mut self, kind: Kind, object: &str, problems: impl IntoIterator<Item = String>) {
        self.unresolved
            .extend(problems.into_iter().map(|problem| Unresolved { object: format!("{kind} {object}"), problem }));
    }

    /// What the namespace's Pipelines ask of each Cluster.
    fn resolve_pipelines(
        &mut self,
        namespace: &Name,
        snapshot: &Snapshot,
        environment: &Arc<Environment>,
    ) -> BTreeMap<String, Demand> {
        let mut demands = BTreeMap::new();
        for (name, pipeline) in &snapshot.namespace(namespace).pipelines {
            let label = format!("{namespace}/{name}");
            let (status, problems) = match pipeline.read() {
                Err(problem) => ("Error".to_owned(), vec![problem]),
                Ok(spec) if !spec.enabled => ("Disabled".to_owned(), Vec::new()),
                Ok(spec) => {
                    let resolution = Resolution::new(
                        namespace.clone(),
                        name.clone(),
                        spec.clone(),
                        Arc::clone(environment),
                        snapshot,
                    );
                    let demand =
                        demands.entry(spec.cluster_ref.clone()).or_insert_with(|| Demand::new(namespace.clone()));
                    demand.set(&pipeline.meta.id(Kind::Pipeline, namespace), Some(resolution.plan()));
                    self.secrets.extend_from_slice(resolution.secrets());
                    (resolution.status(0, &Arc::default()).status, resolution.problems())
                }
            };
            self.note(Kind::Pipeline, &label, problems);
            self.pipelines.insert(label, status);
        }
        demands
    }

    fn merge_clusters(&mut self, name: &Name, namespace: &Namespace, mut demands: BTreeMap<String, Demand>) {
        for (cluster, object) in &namespace.clusters {
            let label = format!("{name}/{cluster}");
            let spec = match object.read().and_then(|spec| fleet_cluster::contradiction(spec).map_or(Ok(spec), Err)) {
                Ok(spec) => spec,
                Err(problem) => {
                    self.note(Kind::Cluster, &label, [problem]);
                    continue;
                }
            };
            let mut demand = demands.remove(&**cluster).unwrap_or_else(|| Demand::new(name.clone()));
            let targets =
                demand.take_changed_targets().into_iter().filter_map(|key| Some((key.clone(), demand.target(&key)?)));
            let (targets, policies) = (targets.collect(), demand.policies());
            let wanted = Wanted { targets, policies, flows: Arc::new(demand.flows(cluster, spec, namespace).0) };
            let mut config = json!(wanted.config(&Config::default(), &fleet_cluster::equipment(spec)));
            for Policy { name, target: WantedTarget { device, subscriptions }, .. } in &*wanted.policies {
                if let Device::Known { settings, .. } = device {
                    config["tunnel-target-policies"][&**name] =
                        json!({"subscriptions": subscriptions, "config": settings});
                }
            }
            mask_values(&mut config, &self.secrets);
            mask(&mut config);
            self.clusters.insert(label, config);
        }
    }
}

fn mask_values(value: &mut Value, secrets: &[String]) {
    match value {
        Value::Object(fields) => fields.values_mut().for_each(|value| mask_values(value, secrets)),
        Value::String(text) if secrets.contains(text) => *value = json!(fleet_collector::Secret::MASK),
        _ => {}
    }
}
