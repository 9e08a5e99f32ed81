//! `explain`: why one device is, or is not, streaming.

use std::process::ExitCode;

use super::{
    live::Place,
    print::{Output, visible},
};

#[derive(clap::Args)]
pub struct Options {
    /// The Target's name, or its device's name or host. It may start with `namespace/`, as in the data
    target: String,
    #[command(flatten)]
    place: Place,
    /// The output format
    #[arg(short, long, value_enum, default_value = "table", ignore_case = true)]
    output: Output,
}

pub fn run(mut options: Options) -> anyhow::Result<ExitCode> {
    let (namespace, wanted) =
        options.target.split_once('/').map_or((None, &*options.target), |(namespace, name)| (Some(namespace), name));
    // kubectl writes `target/name`.
    if let Some(namespace) = namespace.filter(|it| !it.eq_ignore_ascii_case("target")) {
        options.place.namespace = Some(namespace.to_owned());
    }
    let session = options.place.connect(false)?;
    let snapshot = session.snapshot()?;
    let explanation =
        fleet_diagnostics::explain(&snapshot, &fleet_diagnostics::find(&snapshot, &session.namespace.into(), wanted));
    options.output.print(&explanation, || {
        let title = ("Target", format!("{}/{}", explanation.namespace, explanation.target));
        let lines = [title].into_iter().chain(explanation.lines());
        lines.map(|(label, text)| format!("{label:16}{}", visible(&text)) + "\n").collect()
    })?;
    Ok(if explanation.streaming { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
