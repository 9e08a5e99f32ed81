//! `probe`: asks devices, as the user who runs it.

mod devices;
mod summary;
mod text;

use std::{collections::BTreeMap, path::PathBuf, process::ExitCode, time::Duration};

use anyhow::{Context, ensure};
use fleet_collector::parse_path;
use fleet_model::config::{Subscription, nanos};
use fleet_probe::DeviceReport;
use fleet_resources::{Encoding, GoDuration, Kind, Name};
use fleet_watcher::{Memo, Raw, Snapshot};
use serde::Serialize;

use self::{
    devices::{Assignment, Wanted},
    summary::Group,
};
use super::{
    live::{KubeOptions, Session},
    manifests::{self, Checks, ManifestFiles},
    print::Output,
};

/// The interval at which a path from `--path` is sampled. Devices refuse very short ones.
const SAMPLE_INTERVAL: Duration = Duration::from_secs(10);
const LONGEST_TIMEOUT: Duration = Duration::from_mins(10);

#[derive(clap::Args)]
pub struct Options {
    /// The Target's name, or its device's name or host. It may start with `namespace/`, as in the data
    #[arg(required_unless_present = "selector", conflicts_with = "selector")]
    target: Option<String>,
    /// Probe a sample of the Targets with these labels, written as for kubectl
    #[arg(short = 'l', long)]
    selector: Option<String>,
    /// The size of that sample
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u16).range(1..=1000), conflicts_with = "target")]
    sample: u16,
    /// A path to try, sampled every 10 s [default: the paths of the Target's own Subscriptions]
    #[arg(long = "path", value_name = "PATH")]
    paths: Vec<String>,
    /// Manifests with Subscriptions to try, or - for standard input
    #[arg(short = 'f', long = "filename", value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The encoding to ask for, instead of the profile's and the Subscriptions'
    #[arg(long)]
    encoding: Option<Encoding>,
    /// How long to wait for the connection, and for each answer
    #[arg(long, default_value = "15s", value_name = "DURATION")]
    timeout: GoDuration,
    #[command(flatten)]
    kube: KubeOptions,
    #[command(flatten)]
    compat: crate::operator::Compat,
    /// The output format
    #[arg(short, long, value_enum, default_value = "table", ignore_case = true)]
    output: Output,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Findings {
    devices: Vec<DeviceReport>,
    groups: Vec<Group>,
    /// The Targets of the sample that were left alone, because a device had refused its login.
    not_probed: Vec<String>,
}

pub fn run(mut options: Options) -> anyhow::Result<ExitCode> {
    let timeout = options.timeout.0;
    ensure!(!timeout.is_zero() && timeout <= LONGEST_TIMEOUT, "--timeout: must be above 0, and 10m at most");
    for path in &options.paths {
        parse_path(path).with_context(|| format!("--path {path:?}"))?;
    }
    let target = options.target.clone().map(|target| options.kube.take_namespace_from(&target).to_owned());
    let session = options.kube.connect(false)?;
    let namespace = Name::from(session.namespace.as_str());
    let mut snapshot = session.snapshot()?;
    let targets = match target {
        Some(target) => vec![fleet_diagnostics::find(&snapshot, &namespace, &target).name],
        None => sample(&session, &snapshot, &options)?,
    };
    let wanted = Wanted {
        paths: lone_paths(&options.paths),
        subscriptions: add_subscriptions(&options.files, &namespace, &mut snapshot)?,
        encoding: options.encoding,
        go_defaults: options.compat.go_defaults(),
    };
    fleet_cross::render_offline(&mut snapshot, &fleet_cross::Catalogue::default());
    let assignments = session.with_data_objects(&mut snapshot, |snapshot| {
        let all = Memo::compute(snapshot, &namespace, |reader| {
            targets.iter().map(|target| devices::assignment(reader, target, &wanted)).collect::<Vec<_>>()
        });
        Ok((all.value, all.reads))
    })?;
    let assignments = assignments.into_iter().collect::<anyhow::Result<Vec<_>>>()?;

    let findings = probe_in_turn(&assignments, timeout)?;
    options.output.print(&findings, || match &findings.devices[..] {
        [device] if options.selector.is_none() => text::of_device(device),
        _ => text::of_groups(&findings.groups, &findings.not_probed),
    })?;
    Ok(if findings.devices.iter().all(DeviceReport::is_well) { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// One wrong password must not be tried on every device, since that locks the account.
fn probe_in_turn(assignments: &[Assignment], timeout: Duration) -> anyhow::Result<Findings> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let mut devices = Vec::new();
    for Assignment { device, requests } in assignments {
        devices.push(runtime.block_on(fleet_probe::probe(device, requests, timeout)));
        if devices.last().is_some_and(DeviceReport::has_refused_login) {
            break;
        }
    }
    // A lookup of a name that outlasts the timeout is not waited for.
    runtime.shutdown_background();
    let not_probed = assignments[devices.len()..].iter().map(|it| it.device.name.clone()).collect();
    Ok(Findings { groups: summary::groups(&devices), devices, not_probed })
}

/// Takes Targets from each profile in turn, so that a small sample covers them all.
fn sample(session: &Session, snapshot: &Snapshot, options: &Options) -> anyhow::Result<Vec<Name>> {
    let selector = options.selector.as_deref().unwrap_or_default();
    let targets = &snapshot.namespace(&session.namespace).targets;
    let mut taken_by_profile = BTreeMap::<&str, usize>::new();
    let mut ranked = Vec::new();
    for name in session.list::<Raw>(Kind::Target, selector)?.into_iter().filter_map(|raw| raw.metadata.name) {
        let spec = targets.get(name.as_str()).and_then(|target| target.read().ok());
        if let Some(spec) = spec.filter(|spec| !spec.suspend) {
            let taken = taken_by_profile.entry(&spec.profile).or_default();
            ranked.push((*taken, Name::from(name)));
            *taken += 1;
        }
    }
    ensure!(!ranked.is_empty(), "--selector: {selector:?} matches no active Target in {}", session.namespace);
    ranked.sort();
    Ok(ranked.into_iter().take(options.sample.into()).map(|(_, name)| name).collect())
}

fn lone_paths(paths: &[String]) -> Subscription {
    Subscription {
        paths: paths.to_vec(),
        mode: Subscription::STREAM.to_owned(),
        stream_mode: Subscription::SAMPLE.to_owned(),
        sample_interval: Some(nanos(SAMPLE_INTERVAL)),
        ..Subscription::default()
    }
}

/// Puts the files' Subscriptions in the place of the cluster's, whatever namespace they name, and returns their names.
fn add_subscriptions(files: &[PathBuf], namespace: &Name, snapshot: &mut Snapshot) -> anyhow::Result<Vec<Name>> {
    let mut names = Vec::new();
    for (mut key, object) in ManifestFiles::of(files).load(Checks::Strict)?.objects {
        if key.kind == Kind::Subscription {
            key.namespace = namespace.clone();
            manifests::insert(snapshot, &key, object)?;
            names.push(key.name);
        }
    }
    ensure!(files.is_empty() || !names.is_empty(), "--filename: the input has no Subscription");
    Ok(names)
}
