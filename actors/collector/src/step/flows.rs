//! Steps that change subscriptions, outputs, inputs and processors.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use super::{Purpose, STEP, Situation, Step};
use crate::{Flows, Key, Plugin, wanted::without_tagger};

const SECOND_DELETE_PAUSE: Duration = Duration::from_millis(250);

type Kind<T> = fn(&mut Flows) -> &mut BTreeMap<Key, T>;

impl Situation<'_> {
    /// Each thing is created before what refers to it, and removed after.
    pub(super) fn change_flows(&self) -> Option<Step> {
        let (wanted, stored) = (&self.wanted.flows, &self.stored().flows);
        let edited = |old: &Plugin, new: &Plugin| without_tagger(old) != without_tagger(new);
        let retired = departed(&stored.subscriptions, &wanted.subscriptions, |old, new| old != new);
        let created = arrived(&stored.subscriptions, &wanted.subscriptions);
        // Clearing the way comes before the removal, so that streams are down only for a moment.
        self.clear_the_way(&created)
            .or_else(|| {
                self.remove("remove subscriptions", &retired, |flows| &mut flows.subscriptions)
                    .filter(|_| self.is_idle())
            })
            .or_else(|| {
                self.remove("remove inputs", &departed(&stored.inputs, &wanted.inputs, edited), |flows| {
                    &mut flows.inputs
                })
            })
            .or_else(|| self.remove_outputs(&departed(&stored.outputs, &wanted.outputs, edited)))
            .or_else(|| {
                self.set("set processors", &wanted.processors, &stored.processors, |flows| &mut flows.processors)
            })
            .or_else(|| self.set("set outputs", &wanted.outputs, &stored.outputs, |flows| &mut flows.outputs))
            .or_else(|| {
                // The collector refuses inputs while it has no output at all.
                self.set("set inputs", &wanted.inputs, &stored.inputs, |flows| &mut flows.inputs)
                    .filter(|_| !stored.outputs.is_empty())
            })
            .or_else(|| {
                let unused = departed(&stored.processors, &wanted.processors, |_, _| false);
                self.remove("remove processors", &unused, |flows| &mut flows.processors)
            })
            .or_else(|| {
                let create = self.set("create subscriptions", &wanted.subscriptions, &stored.subscriptions, |flows| {
                    &mut flows.subscriptions
                });
                create.filter(|_| self.is_idle())
            })
    }

    /// *No client*.
    fn clear_the_way(&self, subscriptions: &[Key]) -> Option<Step> {
        let users = self
            .stored()
            .targets
            .iter()
            .filter(|(_, target)| target.subscriptions.iter().any(|name| subscriptions.contains(name)));
        self.evict(
            "remove failed targets",
            Purpose::Repair,
            users.map(|(key, _)| key).filter(|key| self.lacks_client(key)),
        )
    }

    /// Something runs again when it is removed here, and created by a later step.
    pub(super) fn rerun(&self) -> Option<Step> {
        let stored = &self.stored().flows;
        let due = |keys: Vec<&Key>, subscription| -> Vec<Key> {
            keys.into_iter().filter(|key| self.ledger.is_rerun_due(key, subscription)).take(STEP).cloned().collect()
        };
        let polls = due(stored.subscriptions.keys().collect(), true);
        if let Some(step) = self.clear_the_way(&polls) {
            return Some(step);
        }
        let step = self.remove("poll", &polls, |flows| &mut flows.subscriptions).filter(|_| self.is_idle());
        let step = step.or_else(|| self.remove_outputs(&due(stored.outputs.keys().collect(), false)));
        let step = step.or_else(|| {
            self.remove("retry inputs", &due(stored.inputs.keys().collect(), false), |flows| &mut flows.inputs)
        })?;
        Some(Step { purpose: Purpose::Rerun, ..step })
    }

    fn remove_outputs(&self, keys: &[Key]) -> Option<Step> {
        Some(Step { pause: SECOND_DELETE_PAUSE, ..self.remove("remove outputs", keys, |flows| &mut flows.outputs)? })
    }

    fn remove<T>(&self, label: &'static str, keys: &[Key], kind: Kind<T>) -> Option<Step> {
        (!keys.is_empty()).then(|| {
            self.edit(label, |config| kind(Arc::make_mut(&mut config.flows)).retain(|key, _| !keys.contains(key)))
        })
    }

    fn set<T: Clone + PartialEq>(
        &self,
        label: &'static str,
        wanted: &BTreeMap<Key, T>,
        stored: &BTreeMap<Key, T>,
        kind: Kind<T>,
    ) -> Option<Step> {
        let keys = arrived(stored, wanted);
        let values =
            wanted.iter().filter(|(key, _)| keys.contains(key)).map(|(key, value)| (key.clone(), value.clone()));
        (!keys.is_empty()).then(|| self.edit(label, |config| kind(Arc::make_mut(&mut config.flows)).extend(values)))
    }
}

/// The first [`STEP`] stored objects that must go: unwanted ones, and those that `replace` picks.
fn departed<T>(stored: &BTreeMap<Key, T>, wanted: &BTreeMap<Key, T>, replace: impl Fn(&T, &T) -> bool) -> Vec<Key> {
    let going = stored.iter().filter(|(key, old)| wanted.get(*key).is_none_or(|new| replace(old, new)));
    going.map(|(key, _)| key.clone()).take(STEP).collect()
}

/// The first [`STEP`] wanted objects that are not stored as they are wanted.
fn arrived<T: PartialEq>(stored: &BTreeMap<Key, T>, wanted: &BTreeMap<Key, T>) -> Vec<Key> {
    wanted.iter().filter(|(key, new)| stored.get(*key) != Some(new)).map(|(key, _)| key.clone()).take(STEP).collect()
}
