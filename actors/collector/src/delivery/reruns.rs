//! Subscriptions and plugins that run again by being removed and created.

use std::{
    collections::BTreeMap,
    sync::Arc,
    time::{Duration, Instant},
};

use fleet_model::{
    PluginKey, SubscriptionKey,
    config::{Cadence, SharedConfig},
};

/// A port may have been busy, or a broker down. The collector never tries again by itself.
const PLUGIN_RETRY: Duration = Duration::from_secs(30);

#[derive(Debug)]
struct FailedPlugin {
    reason: Arc<str>,
    due: Instant,
}

#[derive(Debug, Default)]
pub struct Reruns {
    next_polls: BTreeMap<SubscriptionKey, Instant>,
    failed_plugins: BTreeMap<PluginKey, FailedPlugin>,
}

fn has_plugin(config: &SharedConfig, key: &PluginKey) -> bool {
    config.outputs.contains_key(key) || config.inputs.contains_key(key)
}

impl Reruns {
    pub fn observe(&mut self, stored: &SharedConfig, now: Instant) {
        let polled = stored.subscriptions.iter().filter_map(|(key, subscription)| match subscription.cadence() {
            Cadence::Polled(interval) => {
                Some((key.clone(), self.next_polls.get(key).copied().unwrap_or(now + interval)))
            }
            _ => None,
        });
        self.next_polls = polled.collect();
    }

    pub fn retain_desired(&mut self, desired: &SharedConfig) {
        self.failed_plugins.retain(|key, _| has_plugin(desired, key));
    }

    pub fn note_apply(&mut self, applied: &SharedConfig, now: Instant) {
        for (_, removed) in self.failed_plugins.iter_mut().filter(|(key, _)| !has_plugin(applied, key)) {
            removed.due = now + PLUGIN_RETRY;
        }
    }

    pub fn note_plugin_failure(&mut self, key: PluginKey, reason: Arc<str>, now: Instant) {
        self.failed_plugins.insert(key, FailedPlugin { reason, due: now + PLUGIN_RETRY });
    }

    pub fn note_plugin_running(&mut self, key: &PluginKey) {
        self.failed_plugins.remove(key);
    }

    pub fn plugin_failures(&self) -> impl Iterator<Item = (&PluginKey, &Arc<str>)> {
        self.failed_plugins.iter().map(|(key, failed)| (key, &failed.reason))
    }

    pub fn is_poll_due(&self, key: &SubscriptionKey, now: Instant) -> bool {
        self.next_polls.get(key).is_some_and(|due| *due <= now)
    }

    pub fn is_plugin_due(&self, key: &PluginKey, now: Instant) -> bool {
        self.failed_plugins.get(key).is_some_and(|failed| failed.due <= now)
    }

    pub fn deadlines(&self) -> impl Iterator<Item = Instant> {
        self.next_polls.values().copied().chain(self.failed_plugins.values().map(|failed| failed.due))
    }
}
