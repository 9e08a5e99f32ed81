//! `preview`: one discovery run that writes nothing.

use std::{path::PathBuf, process::ExitCode};

use anyhow::{Context, bail};
use fleet_discovery::{DiscoveredTargets, Source};
use fleet_resources::{GROUP, Kind};
use fleet_watcher::Memo;
use serde_json::json;

use super::{
    input,
    manifests::{Checks, ManifestFiles},
    offline_sources,
    print::{Output, table},
};

#[derive(clap::Args)]
pub struct Options {
    /// The TargetSource, and the Secrets and ConfigMaps that it refers to
    #[command(flatten)]
    files: ManifestFiles,
    /// A saved response to read instead of the inventory; - for standard input
    #[arg(long, value_name = "FILE")]
    document: Option<PathBuf>,
    /// The output format
    #[arg(short, long, value_enum, default_value = "table", ignore_case = true)]
    output: Output,
}

pub fn run(options: &Options) -> anyhow::Result<ExitCode> {
    let snapshot = options.files.load(Checks::Basic)?.snapshot;
    let found = snapshot
        .namespaces()
        .flat_map(|(name, namespace)| namespace.sources.values().map(move |source| (name, source)));
    let found: Vec<_> = found.collect();
    let [(namespace, object)] = found[..] else { bail!("the input has {} TargetSources, not one", found.len()) };
    let spec = snapshot.rendered(namespace, object).unwrap_or(object).read()?;
    let document = match &options.document {
        Some(path) => Some(input::read(path).with_context(|| path.display().to_string())?.into()),
        None => None,
    };
    let resolved =
        Memo::compute(&snapshot, namespace, |reader| Source::resolve(reader, &object.meta.name, spec, document));
    let discovered = offline_sources::read(&resolved.value?, snapshot.namespace(namespace))?;

    let id = object.meta.id(Kind::TargetSource, namespace);
    let targets: Vec<_> = discovered.targets.iter().map(|(name, target)| target.manifest(&id, name)).collect();
    options.output.print(&json!({"targets": targets, "failedDevices": discovered.failed}), || tables(&discovered))?;

    let may_be_empty = discovered.failed.is_empty() && spec.prune.is_some_and(|prune| prune.allow_empty_source);
    if let Some(incomplete) = &discovered.incomplete {
        eprintln!("warning: {incomplete}");
    } else if let Some(excess) = discovered.excess(spec.max_targets) {
        eprintln!("warning: {excess}");
    } else if discovered.targets.is_empty() && !may_be_empty {
        eprintln!("warning: no device became a Target");
    } else {
        return Ok(ExitCode::SUCCESS);
    }
    Ok(ExitCode::FAILURE)
}

fn tables(discovered: &DiscoveredTargets) -> String {
    let targets = discovered.targets.iter().map(|(name, target)| {
        let own_labels = target.labels.iter().filter(|(key, _)| !key.starts_with(GROUP));
        let labels: Vec<_> = own_labels.map(|(key, value)| format!("{key}={value}")).collect();
        [name.to_string(), target.address.to_string(), target.profile.to_string(), labels.join(",")]
    });
    let mut text = table(["TARGET", "ADDRESS", "PROFILE", "LABELS"], targets);
    if !discovered.failed.is_empty() {
        let rejects =
            discovered.failed.iter().map(|failed| [failed.name.clone(), failed.reason.clone(), failed.message.clone()]);
        text = text + "\n" + &table(["REJECTED", "REASON", "CAUSE"], rejects);
    }
    text
}
