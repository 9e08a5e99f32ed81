//! `suspend` and `resume`: stop and start collecting from devices.

use std::{collections::BTreeSet, process::ExitCode};

use anyhow::{Context, anyhow, bail, ensure};
use fleet_diagnostics::{Order, Query, clock};
use fleet_resources::{
    GoDuration, Kind, Name,
    target::{MAX_REASON_LENGTH, SUSPENDED_BY, TargetSpec},
    text::api_failure,
};
use fleet_watcher::{Object, Raw, Snapshot};
use futures::{StreamExt, stream};
use k8s_openapi::jiff::Timestamp;
use kube::api::{Patch, PatchParams};
use serde_json::{Value, json};

use super::{
    leader::LeaderOptions,
    live::{KubeOptions, Session},
    print::{print, visible},
};

const CONCURRENT_WRITES: usize = 8;

/// The Targets to change.
#[derive(clap::Args)]
pub struct Choice {
    /// Targets, by their names or by their devices' names or hosts
    #[arg(required_unless_present = "selector", conflicts_with = "selector")]
    targets: Vec<String>,
    /// The Targets with these labels, written as for kubectl
    #[arg(short = 'l', long)]
    selector: Option<String>,
    /// Have the API server check each change, and store none
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    kube: KubeOptions,
    #[command(flatten)]
    leader: LeaderOptions,
}

#[derive(clap::Args)]
pub struct SuspendOptions {
    #[command(flatten)]
    choice: Choice,
    /// Why, for whoever finds them suspended
    #[arg(long)]
    reason: Option<String>,
    /// Resume them after this long, such as 2h
    #[arg(long = "for", value_name = "DURATION", conflicts_with = "until")]
    duration: Option<GoDuration>,
    /// Resume them at this time, such as 2027-01-31T06:00:00Z or 2027-01-31T07:00+01:00
    #[arg(long, value_name = "TIME")]
    until: Option<Timestamp>,
}

pub fn suspend(SuspendOptions { choice, reason, duration, until }: SuspendOptions) -> anyhow::Result<ExitCode> {
    let is_short = reason.as_ref().is_none_or(|reason| reason.chars().count() <= MAX_REASON_LENGTH);
    ensure!(is_short, "--reason: is longer than {MAX_REASON_LENGTH} characters");
    let now = Timestamp::now();
    let until = until.or(duration.map(|duration| now.checked_add(duration.0)).transpose().context("--for")?);
    let until = until.map(|until| Timestamp::from_second(until.as_second())).transpose()?;
    if let Some(until) = until.filter(|until| *until <= now) {
        bail!("{}: the end, {until}, is not in the future", if duration.is_some() { "--for" } else { "--until" });
    }
    // A null removes what an earlier suspension has left.
    let suspension = (reason.is_some() || until.is_some()).then(|| json!({"reason": reason, "until": until}));
    let end = until.map(|until| format!(" until {}", clock(until, now))).unwrap_or_default();
    choice.change(&json!({"suspend": true, "suspension": suspension}), &format!("suspended{end}"), |_| true)
}

pub fn resume(choice: &Choice) -> anyhow::Result<ExitCode> {
    let has_suspension = |spec: &TargetSpec| spec.suspend || spec.suspension.is_some();
    choice.change(&json!({"suspend": false, "suspension": null}), "resumed", has_suspension)
}

impl Choice {
    fn change(&self, spec: &Value, done: &str, needs_it: fn(&TargetSpec) -> bool) -> anyhow::Result<ExitCode> {
        let session = self.kube.connect(false)?;
        let mut snapshot = Snapshot::offline();
        session.add_ours(&mut snapshot)?;
        let targets = self.resolve(&session, &snapshot)?;
        self.leader.find(&session)?.warn_unless_current();
        let api = Raw::api(session.client.clone(), Kind::Target, &session.namespace);
        let parameters = PatchParams { dry_run: self.dry_run, ..PatchParams::default() };
        let patch = Patch::Merge(json!({"spec": spec}));
        let change = async |target: &Object<TargetSpec>| {
            if let Some(source) = target.meta.annotations.get(SUSPENDED_BY) {
                return Err(format!(
                    "TargetSource {source} suspends it, and would undo a change; change the inventory"
                ));
            }
            if target.content.as_ref().is_ok_and(|spec| !needs_it(spec)) {
                return Ok("was not suspended");
            }
            api.patch(&target.meta.name, &parameters, &patch).await.map(|_| done).map_err(|error| api_failure(&error))
        };
        let changes = stream::iter(&targets).map(|target| change(target)).buffered(CONCURRENT_WRITES);
        let outcomes: Vec<_> = session.runtime.block_on(changes.collect());
        for (target, outcome) in targets.iter().zip(&outcomes) {
            let name = &target.meta.name;
            match outcome {
                Ok(done) => print(&format!("{name} {done}{}\n", if self.dry_run { " (dry run)" } else { "" }))?,
                Err(problem) => eprintln!("error: {name}: {}", visible(problem)),
            }
        }
        Ok(if outcomes.iter().all(Result::is_ok) { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }

    /// Every name is checked before anything is changed.
    fn resolve<'a>(&self, session: &Session, snapshot: &'a Snapshot) -> anyhow::Result<Vec<&'a Object<TargetSpec>>> {
        let namespace = Name::from(session.namespace.as_str());
        if let Some(selector) = &self.selector {
            // An unset shell variable must not suspend the whole fleet.
            ensure!(!selector.trim().is_empty(), "--selector: is empty, and would match every Target");
            let query = Query { selector: selector.clone(), ..Query::default() };
            let mut devices = query.run(snapshot).map_err(|error| anyhow!("--{error}"))?;
            ensure!(!devices.is_empty(), "--selector: {selector:?} matches no Target in {namespace}");
            Order::Name.sort(&mut devices);
            return Ok(devices.into_iter().filter_map(|device| device.target).collect());
        }
        let mut seen = BTreeSet::new();
        let mut targets = Vec::new();
        for wanted in &self.targets {
            let own_prefix = wanted.split_once('/').filter(|(prefix, _)| [&*namespace, "target"].contains(prefix));
            let key = fleet_diagnostics::find(snapshot, &namespace, own_prefix.map_or(wanted, |(_, name)| name));
            let target = snapshot.namespace(&namespace).targets.get(&key.name);
            let target = target
                .with_context(|| format!("{wanted:?} names no one Target in {namespace}; nothing was changed"))?;
            targets.extend(seen.insert(key.name).then_some(&**target));
        }
        Ok(targets)
    }
}
