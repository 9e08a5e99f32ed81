//! Steps that change subscriptions, outputs, inputs and processors.

use std::collections::BTreeMap;

use fleet_model::{
    PluginKey, SubscriptionKey,
    config::{Plugin, SharedConfig},
};

use super::StepPlanner;
use crate::{Purpose, Step, StepKind, output_settings::essence};

/// Picks one kind out of a configuration.
type Field<K, T> = fn(&mut SharedConfig) -> &mut BTreeMap<K, T>;

impl StepPlanner<'_> {
    /// Each thing is created before what refers to it, and removed after.
    pub(super) fn change_shared(&self) -> Option<Step> {
        let in_order: [fn(&Self) -> Option<Step>; 9] = [
            // This comes before the removal, so that an edited subscription's streams are down only for a moment.
            Self::make_way_for_subscriptions,
            Self::remove_old_subscriptions,
            Self::remove_old_inputs,
            Self::remove_old_outputs,
            Self::set_processors,
            Self::set_outputs,
            Self::set_inputs,
            Self::remove_old_processors,
            Self::set_subscriptions,
        ];
        in_order.into_iter().find_map(|step| step(self))
    }

    /// Something runs again when it is removed here, and created by a later step.
    pub(super) fn rerun(&self) -> Option<Step> {
        let stored = &self.stored().shared;
        let reruns = &self.delivery.reruns;
        let polls = self.first(stored.subscriptions.keys().filter(|key| reruns.is_poll_due(key, self.now)));
        if let Some(step) = self.remove_failed_users(&polls) {
            return Some(step);
        }
        let due = |plugins: &BTreeMap<PluginKey, Plugin>| {
            self.first(plugins.keys().filter(|key| reruns.is_plugin_due(key, self.now)))
        };
        let step = self.remove_subscriptions(&polls);
        let step = step.or_else(|| self.remove_outputs(&due(&stored.outputs)));
        let step =
            step.or_else(|| self.remove_shared(StepKind::RemoveInputs, &due(&stored.inputs), |it| &mut it.inputs))?;
        Some(Step { purpose: Purpose::Rerun, ..step })
    }

    fn make_way_for_subscriptions(&self) -> Option<Step> {
        self.remove_failed_users(&self.arrived(&self.stored().shared.subscriptions, &self.desired.shared.subscriptions))
    }

    fn remove_failed_users(&self, subscriptions: &[SubscriptionKey]) -> Option<Step> {
        if !self.quirks().subscribing_without_client_crashes || subscriptions.is_empty() {
            return None;
        }
        let users =
            self.stored().targets.values().filter(|it| it.subscriptions.iter().any(|key| subscriptions.contains(key)));
        let failed = users.map(|target| &target.name).filter(|key| self.has_failed(key));
        self.remove(StepKind::RemoveFailedTargets, Purpose::Repair, failed)
    }

    fn remove_old_subscriptions(&self) -> Option<Step> {
        let must_recreate = |_: &_, old: &_, new: &_| self.quirks().edit_kills_streams && old != new;
        self.remove_subscriptions(&self.departed(
            &self.stored().shared.subscriptions,
            &self.desired.shared.subscriptions,
            must_recreate,
        ))
    }

    /// Subscriptions share the manager with targets, and a busy one would keep their streams down.
    fn remove_subscriptions(&self, keys: &[SubscriptionKey]) -> Option<Step> {
        self.remove_shared(StepKind::RemoveSubscriptions, keys, |it| &mut it.subscriptions)
            .filter(|_| self.is_manager_idle())
    }

    fn set_subscriptions(&self) -> Option<Step> {
        let desired = &self.desired.shared.subscriptions;
        let step = self
            .set(StepKind::SetSubscriptions, desired, &self.stored().shared.subscriptions, |it| &mut it.subscriptions);
        step.filter(|_| self.is_manager_idle())
    }

    fn remove_old_inputs(&self) -> Option<Step> {
        let old = self.departed(&self.stored().shared.inputs, &self.desired.shared.inputs, |_, old, new| {
            self.quirks().hides_failed_plugin_updates && old != new
        });
        self.remove_shared(StepKind::RemoveInputs, &old, |it| &mut it.inputs)
    }

    fn remove_old_outputs(&self) -> Option<Step> {
        let must_recreate = |key: &_, old: &_, new: &_| {
            self.quirks().hides_failed_plugin_updates && old != new && essence(key, old) != essence(key, new)
        };
        self.remove_outputs(&self.departed(&self.stored().shared.outputs, &self.desired.shared.outputs, must_recreate))
    }

    fn remove_outputs(&self, keys: &[PluginKey]) -> Option<Step> {
        let step = self.remove_shared(StepKind::RemoveOutputs, keys, |it| &mut it.outputs)?;
        Some(Step { pause: self.quirks().pause_after_output_removal, ..step })
    }

    fn remove_old_processors(&self) -> Option<Step> {
        let unused = self.departed(&self.stored().shared.processors, &self.desired.shared.processors, |_, _, _| false);
        self.remove_shared(StepKind::RemoveProcessors, &unused, |it| &mut it.processors)
    }

    fn set_processors(&self) -> Option<Step> {
        self.set(StepKind::SetProcessors, &self.desired.shared.processors, &self.stored().shared.processors, |it| {
            &mut it.processors
        })
    }

    fn set_outputs(&self) -> Option<Step> {
        self.set(StepKind::SetOutputs, &self.desired.shared.outputs, &self.stored().shared.outputs, |it| {
            &mut it.outputs
        })
    }

    /// The collector refuses inputs while it has no output at all.
    fn set_inputs(&self) -> Option<Step> {
        let stored = &self.stored().shared;
        self.set(StepKind::SetInputs, &self.desired.shared.inputs, &stored.inputs, |it| &mut it.inputs)
            .filter(|_| !stored.outputs.is_empty())
    }

    fn remove_shared<K: Ord, T>(&self, kind: StepKind, keys: &[K], field: Field<K, T>) -> Option<Step> {
        (!keys.is_empty())
            .then(|| self.apply(kind, |config| field(config.shared_mut()).retain(|key, _| !keys.contains(key))))
    }

    fn set<K: Clone + Ord, T: Clone + PartialEq>(
        &self,
        kind: StepKind,
        desired: &BTreeMap<K, T>,
        stored: &BTreeMap<K, T>,
        field: Field<K, T>,
    ) -> Option<Step> {
        let keys = self.arrived(stored, desired);
        let values =
            desired.iter().filter(|(key, _)| keys.contains(key)).map(|(key, value)| (key.clone(), value.clone()));
        (!keys.is_empty()).then(|| self.apply(kind, |config| field(config.shared_mut()).extend(values)))
    }

    /// The stored objects that must go: those that are not desired, and those that must be made anew.
    fn departed<K: Clone + Ord, T>(
        &self,
        stored: &BTreeMap<K, T>,
        desired: &BTreeMap<K, T>,
        must_recreate: impl Fn(&K, &T, &T) -> bool,
    ) -> Vec<K> {
        let going = stored.iter().filter(|(key, old)| desired.get(*key).is_none_or(|new| must_recreate(key, old, new)));
        self.first(going.map(|(key, _)| key))
    }

    /// The desired objects that are not stored as they are desired.
    fn arrived<K: Clone + Ord, T: PartialEq>(&self, stored: &BTreeMap<K, T>, desired: &BTreeMap<K, T>) -> Vec<K> {
        self.first(desired.iter().filter(|(key, new)| stored.get(*key) != Some(new)).map(|(key, _)| key))
    }

    /// Takes as many keys as one step may change.
    fn first<'k, K: Clone + 'k>(&self, keys: impl Iterator<Item = &'k K>) -> Vec<K> {
        keys.take(self.quirks().queue_room).cloned().collect()
    }
}
