//! `status`: prints an overview of the fleet.

use std::process::ExitCode;

use fleet_diagnostics::{Node, Overview};
use fleet_resources::text::clip;

use super::{
    live::KubeOptions,
    print::{Output, table},
};

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    kube: KubeOptions,
    /// Show every namespace
    #[arg(short = 'A', long, conflicts_with = "namespace")]
    all_namespaces: bool,
    /// The output format
    #[arg(short, long, value_enum, default_value = "table", ignore_case = true)]
    output: Output,
}

pub fn run(options: &Options) -> anyhow::Result<ExitCode> {
    let session = options.kube.connect(options.all_namespaces)?;
    let overview = Overview::of(&session.snapshot()?, None);
    // A script that names the wrong namespace must not hear that all is well.
    let is_empty = overview.clusters.is_empty() && overview.pipelines.is_empty();
    options.output.print(&overview, || {
        let rows = overview.columns().into_iter().flatten().flat_map(|node| rows(node, options.all_namespaces));
        format!("{}\nTargets: {}\n", table(["KIND", "NAME", "HEALTH", "SUMMARY", "PROBLEM"], rows), overview.targets)
    })?;
    if is_empty {
        eprintln!("warning: there is no Cluster and no Pipeline here; see --namespace and --all-namespaces");
    }
    Ok(if overview.is_healthy() && !is_empty { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn rows(node: &Node, with_namespace: bool) -> impl Iterator<Item = [String; 5]> {
    let name = if with_namespace { format!("{}/{}", node.namespace, node.name) } else { node.name.to_string() };
    let problem = clip(node.problem.as_deref().unwrap_or_default(), 120);
    let pods = node.pods.iter().map(|(pod, tally)| {
        ["  Pod".to_owned(), pod.clone(), format!("{:?}", tally.health()), tally.to_string(), String::new()]
    });
    let own_row = [node.kind.to_string(), name, format!("{:?}", node.health), node.summary.clone(), problem];
    std::iter::once(own_row).chain(pods)
}
