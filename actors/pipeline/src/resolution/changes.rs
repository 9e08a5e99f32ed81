//! The changes that a Resolution holds back until they have passed a trial.

use std::sync::Arc;

use fleet_model::{
    PipelineKey,
    config::Plugin,
    trial::{Candidate, TrialFailure},
};
use fleet_resources::{
    Name,
    text::{clip, digest},
};
use fleet_watcher::{Memo, Snapshot};
use serde::Serialize;
use serde_json::json;

use super::{Resolution, profile_defaults};
use crate::{
    LastGood,
    data_path::DataPath,
    selection::effective_spec,
    trials::{Change, ChangeKind},
    version::Versions,
};

fn changes_of<T: Serialize>(kind: ChangeKind, untried: &Versions<T>, running: &Versions<T>) -> Vec<Change> {
    let changes = untried.iter().map(|(name, version)| Change {
        kind,
        name: name.clone(),
        digest: digest(json!([kind.to_string(), name, version.value]).to_string(), 32),
        generation: version.generation,
        running_generation: running.get(name).map_or(0, |running| running.generation),
    });
    changes.collect()
}

fn copy<T: Clone>(name: &Name, from: &Versions<T>, to: &mut Versions<T>) {
    to.extend(from.get(name).map(|version| (name.clone(), version.clone())));
}

impl Resolution {
    /// From now on there is something to lose, so changes are tried first.
    pub(crate) fn note_running(&mut self) {
        if !self.last_good.has_run {
            Arc::make_mut(&mut self.last_good).has_run = true;
            self.targets.tries_first = self.last_good.tries_first(&self.spec);
        }
    }

    /// Profiles come first, since a Subscription is tried with the profile that runs.
    pub(crate) fn changes(&self) -> Vec<Change> {
        let Self { untried, last_good, .. } = self;
        [
            changes_of(ChangeKind::TargetProfile, &untried.profiles, &last_good.profiles),
            changes_of(ChangeKind::Subscription, &untried.subscriptions, &last_good.subscriptions),
            changes_of(ChangeKind::Output, &untried.outputs, &last_good.outputs),
        ]
        .concat()
    }

    fn last_good_with(&self, Change { kind, name, .. }: &Change) -> LastGood {
        let mut versions = LastGood::clone(&self.last_good);
        match kind {
            ChangeKind::TargetProfile => copy(name, &self.untried.profiles, &mut versions.profiles),
            ChangeKind::Subscription => copy(name, &self.untried.subscriptions, &mut versions.subscriptions),
            ChangeKind::Output => copy(name, &self.untried.outputs, &mut versions.outputs),
        }
        versions
    }

    pub(crate) fn accept(&mut self, change: &Change, snapshot: &Snapshot) {
        self.start_over(self.last_good_with(change).into(), snapshot);
    }

    pub(crate) fn candidate(&self, change: &Change, snapshot: &Snapshot) -> Option<Candidate> {
        let name = &change.name;
        Some(match change.kind {
            ChangeKind::TargetProfile => Candidate::Profile {
                settings: Arc::clone(&self.untried.profiles.get(name)?.value.settings),
                targets: self
                    .targets
                    .by_profile()
                    .find(|(profile, _)| **profile == **name)?
                    .1
                    .iter()
                    .cloned()
                    .collect(),
            },
            ChangeKind::Subscription => Candidate::Subscription {
                key: PipelineKey::new(&self.namespace, &self.name, name),
                new: self.untried.subscriptions.get(name)?.value.clone().into(),
                profiles: self.targets.by_profile().map(|(_, targets)| targets.iter().cloned().collect()).collect(),
            },
            ChangeKind::Output => {
                let spec = effective_spec(&self.spec, self.environment.go_defaults);
                let defaults = profile_defaults(&self.environment, &self.cluster.value);
                let versions = self.last_good_with(change);
                let with_change = Memo::compute(snapshot, &self.namespace, |reader| {
                    DataPath::resolve(reader, &self.name, &spec, &self.environment, defaults, &versions)
                });
                Candidate::Output {
                    key: PipelineKey::new(&self.namespace, &self.name, name),
                    pipeline: with_change.value.config,
                }
            }
        })
    }

    /// Says without secrets why a change failed.
    pub(crate) fn describe(&self, change: &Change, failure: &TrialFailure) -> String {
        let output = self.untried.outputs.get(&change.name).filter(|_| change.kind == ChangeKind::Output);
        let plugin = output.map(|version| Plugin(version.value.spec.config.clone()));
        clip(&self.data_path.value.without_secrets(plugin.as_ref(), &failure.to_string()), 400)
    }
}
