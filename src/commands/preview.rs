//! `preview`: one discovery run that writes nothing.

use std::{path::PathBuf, process::ExitCode, sync::Arc};

use anyhow::{Context, bail};
use fleet_discovery::{Source, Wanted};
use fleet_resources::{GROUP, Kind};
use fleet_watcher::Memo;
use serde_json::json;
use tokio::sync::Semaphore;

use super::{
    manifests::{self, Sources},
    print::{Output, table},
};

#[derive(clap::Args)]
pub struct Options {
    /// The TargetSource, and the Secrets and ConfigMaps that it refers to
    #[command(flatten)]
    sources: Sources,
    /// A saved response to read instead of the inventory; - for standard input
    #[arg(long, value_name = "FILE")]
    document: Option<PathBuf>,
    /// The output format
    #[arg(short, long, value_enum, default_value = "table", ignore_case = true)]
    output: Output,
}

pub fn run(options: &Options) -> anyhow::Result<ExitCode> {
    let snapshot = options.sources.load()?;
    let found = snapshot
        .namespaces()
        .flat_map(|(name, namespace)| namespace.sources.values().map(move |source| (name, source)));
    let found: Vec<_> = found.collect();
    let [(namespace, object)] = found[..] else { bail!("the input has {} TargetSources, not one", found.len()) };
    let spec = snapshot.rendered(namespace, object).unwrap_or(object).read().map_err(anyhow::Error::msg)?;
    let document = options
        .document
        .as_ref()
        .map(|path| manifests::read(path).with_context(|| path.display().to_string()))
        .transpose()?;
    let source = Memo::compute(&snapshot, namespace, |reader| {
        Source::resolve(reader, &object.meta.name, spec, document.map(Arc::from))
    })
    .value?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let wanted = runtime.block_on(source.read(&Arc::new(Semaphore::new(1))));
    // A parse that outlasts the timeout is not waited for.
    runtime.shutdown_background();
    let wanted = wanted?;

    let id = object.meta.id(Kind::TargetSource, namespace);
    let targets = || wanted.targets.iter().map(|(name, target)| target.manifest(&id, name)).collect::<Vec<_>>();
    options.output.print(&json!({"targets": targets(), "failedDevices": wanted.failed}), || tables(&wanted))?;
    let empty = wanted.targets.is_empty()
        && !(wanted.failed.is_empty() && spec.prune.is_some_and(|prune| prune.allow_empty_source));
    let doubt = wanted
        .incomplete
        .clone()
        .or(wanted.excess(spec.max_targets))
        .or(empty.then(|| "no device became a Target".to_owned()));
    Ok(doubt.map_or(ExitCode::SUCCESS, |doubt| {
        eprintln!("warning: {doubt}");
        ExitCode::FAILURE
    }))
}

fn tables(wanted: &Wanted) -> String {
    let targets = wanted.targets.iter().map(|(name, target)| {
        let labels = target
            .labels
            .iter()
            .filter(|(key, _)| !key.starts_with(GROUP))
            .map(|(key, value)| format!("{key}={value}"));
        [name.to_string(), target.address.to_string(), target.profile.to_string(), labels.collect::<Vec<_>>().join(",")]
    });
    let mut text = table(["TARGET", "ADDRESS", "PROFILE", "LABELS"], targets);
    if !wanted.failed.is_empty() {
        let rejects =
            wanted.failed.iter().map(|failed| [failed.name.clone(), failed.reason.clone(), failed.message.clone()]);
        text = text + "\n" + &table(["REJECTED", "REASON", "CAUSE"], rejects);
    }
    text
}
