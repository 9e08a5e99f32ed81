//! `status`: prints an overview of the fleet.

use std::process::ExitCode;

use fleet_diagnostics::{Fleet, Node, Overview, Query};
use fleet_resources::text::clip;
use k8s_openapi::jiff::Timestamp;

use super::{
    leader::{LeaderOptions, WithLeadership},
    live::KubeOptions,
    print::{Output, table},
    report,
};

/// `explain` has each problem in full.
const PROBLEM_BYTES: usize = 160;
const PROBLEMS_OF_ONE_OBJECT: usize = 3;

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    kube: KubeOptions,
    /// Show every namespace
    #[arg(short = 'A', long, conflicts_with = "namespace")]
    all_namespaces: bool,
    #[command(flatten)]
    leader: LeaderOptions,
    /// The output format
    #[arg(short, long, value_enum, default_value = "table", ignore_case = true)]
    output: Output,
}

pub fn run(options: &Options) -> anyhow::Result<ExitCode> {
    let session = options.kube.connect(options.all_namespaces)?;
    let snapshot = session.snapshot()?;
    let operator = options.leader.find(&session)?;
    let overview = Overview::of(&Fleet::of(&snapshot, None), &Query::in_namespace(&session.namespace));
    // A script that names the wrong namespace must not hear that all is well.
    let is_empty = overview.clusters.is_empty() && overview.pipelines.is_empty();
    operator.warn_unless_current();
    options.output.print(&WithLeadership { content: &overview, operator: &operator }, || {
        let faults = report::faults(&overview.faults, options.all_namespaces, Timestamp::now());
        let rows = overview.nodes().flat_map(|node| rows(node, options.all_namespaces));
        format!("{}\n{faults}\n{}", overview.totals, table(["KIND", "NAME", "HEALTH", "SUMMARY", "PROBLEM"], rows))
    })?;
    if is_empty {
        eprintln!("warning: there is no Cluster and no Pipeline here; see --namespace and --all-namespaces");
    }
    Ok(if overview.is_healthy() && !is_empty { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn rows(node: &Node, with_namespace: bool) -> Vec<[String; 5]> {
    let name = if with_namespace { format!("{}/{}", node.namespace, node.name) } else { node.name.to_string() };
    let mut problems = node.problems.iter().take(PROBLEMS_OF_ONE_OBJECT).map(|it| clip(&it.message, PROBLEM_BYTES));
    let first = problems.next().unwrap_or_default();
    let mut rows = vec![[node.kind.to_string(), name, node.health.to_string(), node.summary.clone(), first]];
    rows.extend(problems.map(|problem| [String::new(), String::new(), String::new(), String::new(), problem]));
    let mut pods: Vec<_> = node.pods.iter().collect();
    // The pods of a Cluster differ only in their number.
    pods.sort_by_key(|(pod, _)| pod.len());
    rows.extend(pods.into_iter().map(|(pod, tally)| {
        ["  Pod".to_owned(), pod.clone(), tally.health().to_string(), tally.to_string(), String::new()]
    }));
    rows
}
