//! `crds`: prints the CustomResourceDefinitions.

use std::process::ExitCode;

use serde_json::json;

use super::print::{Format, print};

#[derive(clap::Args)]
pub struct Options {
    /// The output format
    #[arg(short, long, value_enum, default_value = "yaml", ignore_case = true)]
    output: Format,
}

pub fn run(options: &Options) -> anyhow::Result<ExitCode> {
    let crds = fleet_resources::crds();
    let documents = match options.output {
        Format::Yaml => crds,
        Format::Json => vec![json!({"apiVersion": "v1", "kind": "List", "items": crds})],
    };
    let encoded: anyhow::Result<Vec<_>> = documents.iter().map(|document| options.output.encode(document)).collect();
    print(&encoded?.join("---\n"))?;
    Ok(ExitCode::SUCCESS)
}
