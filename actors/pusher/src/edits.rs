//! Keeps an edited subscription within the Cluster's pace.
//!
//! The collector starts a new subscription on all targets that list it at once, and each of those streams is a
//! login. So with a pace, the subscription first leaves the pod and every list. It then returns like a new one.

use fleet_collector::{Config, Observation, observation::Link};
use fleet_model::SubscriptionKey;

/// The subscriptions that would start on several devices at once if `desired` were applied.
pub fn pending(desired: &Config, observed: &Observation) -> Vec<SubscriptionKey> {
    let stored = &observed.stored;
    // A failed target keeps its list until its next try, and must not keep the others waiting.
    let connected = || stored.targets.values().filter(|it| !matches!(observed.link(&it.name), Link::Failed(_)));
    let subscriptions = desired.shared.subscriptions.iter();
    let changed = subscriptions
        .filter(|(key, new)| new.cadence().stays_open() && stored.shared.subscriptions.get(*key) != Some(new));
    let listed = changed.filter(|(key, _)| connected().any(|target| target.subscriptions.contains(key)));
    listed.map(|(key, _)| key.clone()).collect()
}

pub fn withdraw(edits: &[SubscriptionKey], desired: &mut Config) {
    desired.shared_mut().subscriptions.retain(|key, _| !edits.contains(key));
    desired.remove_streams(|_, subscription| edits.contains(subscription));
}

/// Keeps the old versions while another pod has its turn.
pub fn postpone(edits: &[SubscriptionKey], desired: &mut Config, stored: &Config) {
    let (running, gone): (Vec<_>, Vec<_>) =
        edits.iter().cloned().partition(|key| stored.shared.subscriptions.contains_key(key));
    let old = stored.shared.subscriptions.iter().filter(|(key, _)| running.contains(key));
    desired.shared_mut().subscriptions.extend(old.map(|(key, subscription)| (key.clone(), subscription.clone())));
    withdraw(&gone, desired);
}
