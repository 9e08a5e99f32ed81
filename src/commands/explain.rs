//! `explain`: why one device is, or is not, streaming.

use std::process::ExitCode;

use super::{
    live::KubeOptions,
    print::{Output, visible},
};

#[derive(clap::Args)]
pub struct Options {
    /// The Target's name, or its device's name or host. It may start with `namespace/`, as in the data
    target: String,
    #[command(flatten)]
    kube: KubeOptions,
    /// The output format
    #[arg(short, long, value_enum, default_value = "table", ignore_case = true)]
    output: Output,
}

pub fn run(mut options: Options) -> anyhow::Result<ExitCode> {
    let wanted = options.kube.take_namespace_from(&options.target);
    let session = options.kube.connect(false)?;
    let snapshot = session.snapshot()?;
    let target = fleet_diagnostics::find(&snapshot, &session.namespace.into(), wanted);
    let explanation = fleet_diagnostics::explain(&snapshot, &target);
    options.output.print(&explanation, || {
        let title = ("Target", format!("{}/{}", explanation.namespace, explanation.target));
        let lines = [title].into_iter().chain(explanation.lines());
        lines.map(|(label, text)| format!("{label:16}{}", visible(&text)) + "\n").collect()
    })?;
    Ok(if explanation.is_delivering() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
