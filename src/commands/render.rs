//! `render`: runs the operator's own resolving and merging on manifests from files.

mod changes;
mod diff;
mod rendering;

use std::{collections::BTreeMap, process::ExitCode, sync::Arc};

use fleet_collector::Config;
use fleet_model::{
    assignment::{DesiredTarget, Policy},
    config::Secret,
    mask::mask,
    plan::Connection,
};
use fleet_pipeline::Environment;
use fleet_watcher::Snapshot;
use serde::Serialize;
use serde_json::{Value, json};

use self::{
    changes::ClusterChanges,
    rendering::{Finding, Findings, RenderedCluster, Rendering},
};
use super::{
    live::KubeconfigOptions,
    manifests::{Checks, ManifestFiles},
    print::{Format, print},
};

#[derive(clap::Args)]
#[command(mut_arg("context", |it| it.requires("diff")), mut_arg("kubeconfig", |it| it.requires("diff")))]
pub struct Options {
    #[command(flatten)]
    files: ManifestFiles,
    /// Also check the CRDs' rules, read directories inside directories, and fail on any warning
    #[arg(long)]
    strict: bool,
    /// Show what applying the manifests would change in a live cluster. The namespace is then that of the context
    #[arg(long)]
    diff: bool,
    #[command(flatten)]
    kubeconfig: KubeconfigOptions,
    /// The output format
    #[arg(short, long, value_enum, default_value = "yaml", ignore_case = true)]
    output: Format,
    /// The cluster's DNS domain, for the addresses of Services
    #[arg(long, env = "CLUSTER_DOMAIN", default_value = "cluster.local")]
    cluster_domain: String,
    #[command(flatten)]
    compat: crate::operator::Compat,
}

#[derive(Serialize)]
struct Report {
    #[serde(flatten)]
    subject: Subject,
    #[serde(flatten)]
    findings: Findings,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
enum Subject {
    /// For each Cluster, what its pods would run if it had one.
    Clusters(BTreeMap<String, Value>),
    /// The Clusters in which anything would change.
    Changes(BTreeMap<String, ClusterChanges>),
}

pub fn run(mut options: Options) -> anyhow::Result<ExitCode> {
    options.files.recursive |= options.strict;
    let environment = Arc::new(Environment {
        cluster_domain: options.cluster_domain.clone(),
        go_defaults: options.compat.go_defaults(),
    });
    let (mut report, skipped) = if options.diff {
        let session = options.kubeconfig.connect(options.files.namespace.as_deref(), false)?;
        options.files.namespace = Some(session.namespace.clone());
        // What Kubernetes would refuse would change nothing.
        let manifests = options.files.load(Checks::Strict)?;
        let (changes, findings) = diff::compare(session, &manifests, &environment)?;
        (Report { subject: Subject::Changes(changes), findings }, manifests.skipped)
    } else {
        let manifests = options.files.load(if options.strict { Checks::Strict } else { Checks::Basic })?;
        (offline_report(Rendering::of(manifests.snapshot, &environment, None, |_| true)?)?, manifests.skipped)
    };
    let warnings = &mut report.findings.warnings;
    warnings.splice(..0, skipped.into_iter().map(|(object, problem)| Finding { object, problem }));
    print(&options.output.encode(&report)?)?;
    let Findings { unresolved, warnings, .. } = &report.findings;
    let fails = !unresolved.is_empty() || (options.strict && !warnings.is_empty());
    Ok(if fails { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

/// What `render --strict` would fail on, as pairs of an object and its problem.
pub fn problems(snapshot: Snapshot) -> anyhow::Result<Vec<(String, String)>> {
    let environment = Arc::new(Environment { cluster_domain: "cluster.local".to_owned(), go_defaults: false });
    let Findings { unresolved, warnings, .. } = Rendering::of(snapshot, &environment, None, |_| true)?.findings;
    Ok(unresolved.into_iter().chain(warnings).map(|Finding { object, problem }| (object, problem)).collect())
}

fn offline_report(Rendering { clusters, findings, secrets, .. }: Rendering) -> anyhow::Result<Report> {
    anyhow::ensure!(
        !clusters.is_empty() || !findings.pipelines.is_empty() || !findings.unresolved.is_empty(),
        "the input has no Cluster and no Pipeline"
    );
    let configs = clusters.into_iter().map(|(label, cluster)| (label, masked_config(&cluster, &secrets)));
    Ok(Report { subject: Subject::Clusters(configs.collect()), findings })
}

fn masked_config(cluster: &RenderedCluster, secrets: &[String]) -> Value {
    let mut config = json!(cluster.config(&Config::default()));
    for Policy { name, target: DesiredTarget { connection, subscriptions, .. }, .. } in &*cluster.state.policies {
        if let Connection::Resolved(resolved) = connection {
            config["tunnel-target-policies"][&**name] =
                json!({"subscriptions": subscriptions, "config": resolved.settings});
        }
    }
    mask_values(&mut config, secrets);
    mask(&mut config);
    config
}

fn mask_values(value: &mut Value, secrets: &[String]) {
    match value {
        Value::Object(fields) => fields.values_mut().for_each(|value| mask_values(value, secrets)),
        Value::String(text) if secrets.contains(text) => *value = json!(Secret::MASK),
        _ => {}
    }
}
