//! What a Pusher tells its Cluster's Placer.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use fleet_collector::{Config, Observation};
use fleet_model::{
    Name, TargetKey,
    assignment::{Assignment, PodReport, SyncState},
    health::{Fault, PolicyStates, StreamHealth, StreamTally, TargetHealth, TunnelPolicyStats},
    set_if_changed,
};

/// Reports on a pod that runs no collector, or none that answers.
pub fn unavailable(last: &PodReport, assignment: &Assignment, sync: SyncState, fault: &Fault) -> PodReport {
    // What a silent collector had, it may still have.
    let may_still_have = last.targets.keys().filter(|_| matches!(sync, SyncState::Unreachable(_)));
    let health = |key: &TargetKey| {
        let pod = assignment.pod.name.clone();
        match assignment.desired.as_ref().and_then(|desired| desired.targets.get(key)) {
            Some(target) => TargetHealth::down(pod, target.subscriptions.iter(), fault),
            None => {
                TargetHealth::down(pod, last.targets.get(key).iter().flat_map(|health| health.streams.keys()), fault)
            }
        }
    };
    let report = with_targets(last, assignment, may_still_have, health);
    PodReport {
        sync,
        removing: Arc::default(),
        policies: PolicyStates::new(),
        outputs: Arc::default(),
        restart: None,
        ..report
    }
}

/// Reports what a collector has, before anything is asked of it.
pub fn inventory(last: &PodReport, assignment: &Assignment, observed: &Observation) -> PodReport {
    let report =
        with_targets(last, assignment, observed.targets(), |key| unjudged(&assignment.pod.name, key, observed));
    let removing = Arc::new(observed.being_removed().cloned().collect());
    PodReport { sync: SyncState::Observed, removing, files_in_use: files_in_use(&observed.stored), ..report }
}

/// Describes a target whose data is not being followed, by what the collector says of its streams.
pub fn unjudged(pod: &Name, key: &TargetKey, observed: &Observation) -> TargetHealth {
    let Some(running) = observed.running.get(key) else {
        return TargetHealth { pod: pod.clone(), ..TargetHealth::default() };
    };
    let stream = |key| if running.shows_open(key) { StreamHealth::Flowing } else { StreamHealth::Starting };
    let streams = running.subscriptions.iter().map(|key| (key.clone(), stream(key)));
    TargetHealth { pod: pod.clone(), phase: running.phase, connection: running.connection, streams: streams.collect() }
}

/// Brings the health of every Target up to date that the pod is to have, or still has.
pub fn with_targets<'a>(
    last: &PodReport,
    assignment: &'a Assignment,
    present: impl Iterator<Item = &'a TargetKey>,
    health: impl Fn(&TargetKey) -> TargetHealth,
) -> PodReport {
    let desired = assignment.desired.iter().flat_map(|desired| desired.targets.keys());
    let (dialling_out, keys): (BTreeSet<_>, BTreeSet<_>) = desired.chain(present).partition(|key| key.is_dial_out());
    let (trials, keys): (BTreeSet<_>, BTreeSet<_>) = keys.into_iter().partition(|key| key.is_trial());
    let mut streams = BTreeMap::new();
    for key in dialling_out {
        tally(&health(key), true, &mut streams);
    }
    let trial_targets = trials.into_iter().map(|key| (key.clone(), health(key))).collect();
    let mut report = PodReport { revision: assignment.revision, flowing: 0, trial_targets, ..last.clone() };
    for gone in last.targets.keys().filter(|key| !keys.contains(key)) {
        report.targets.remove(gone);
    }
    // Most Targets of a pod are in the same state, and then share it.
    let mut shared = Arc::default();
    for key in keys {
        let health = health(key);
        report.flowing += usize::from(health.is_flowing());
        tally(&health, false, &mut streams);
        if *shared != health {
            shared = Arc::new(health);
        }
        set_if_changed(&mut report.targets, key, Some(Arc::clone(&shared)));
    }
    if *report.streams != streams {
        report.streams = Arc::new(streams);
    }
    report
}

fn tally(health: &TargetHealth, is_dial_out: bool, pipelines: &mut BTreeMap<Name, StreamTally>) {
    for (key, stream) in &health.streams {
        let Some(pipeline) = key.pipeline() else { continue };
        match pipelines.get_mut(pipeline) {
            Some(tally) => tally.count(stream.state(), is_dial_out),
            None => pipelines.entry(pipeline.into()).or_default().count(stream.state(), is_dial_out),
        }
    }
}

pub fn files_in_use(stored: &Config) -> Arc<BTreeSet<String>> {
    let paths: BTreeSet<_> = stored.targets.values().flat_map(|target| target.settings.files()).collect();
    Arc::new(paths.into_iter().filter(|path| !path.is_empty()).map(str::to_owned).collect())
}

/// A device counts for every policy that matches it.
pub fn policy_states(
    assignment: &Assignment,
    observed: &Observation,
    health: impl Fn(&TargetKey) -> TargetHealth,
) -> PolicyStates {
    let mut states = PolicyStates::new();
    for policy in assignment.desired.iter().flat_map(|desired| desired.policies.iter()) {
        let mut devices = TunnelPolicyStats::default();
        let connected = observed.stored.tunnel.connected.iter();
        for (id, _) in connected.filter(|(id, type_)| policy.pattern.matches(id.as_str(), type_)) {
            devices.connected += 1;
            if policy.target.subscriptions.is_empty() {
                continue;
            }
            let health = health(id);
            devices.streaming += usize::from(health.is_flowing());
            if devices.failure.is_none() {
                devices.failure = health.fault().map(|fault| (id.as_str().into(), fault.clone()));
            }
        }
        states.insert(policy.name.clone(), devices);
    }
    states
}
