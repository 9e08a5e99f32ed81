//! Takes over a collector that the Go operator configured, without restarting its streams.
//!
//! All of this applies only to a pod that the Go operator made, and can go when no such pod needs support.

use fleet_model::{
    KeyOwner, SubscriptionKey,
    config::{RELAY_OUTPUT, Subscription},
};
use fleet_resources::tunnel_policy::TunnelMatch;

use crate::{Config, Target, config::Matches};

/// Keeps what the Go operator spelt differently and means the same, since any change would restart streams.
pub fn keep_equivalents(desired: &mut Config, stored: &Config) {
    let is_used = |key| stored.targets.values().any(|target| target.subscriptions.contains(key));
    for (key, kept) in &stored.shared.subscriptions {
        let stays = match desired.shared.subscriptions.get(key) {
            Some(wanted) => wanted != kept && means_the_same(kept, wanted),
            // Streams under a key of v0.3.0 run until it is their device's turn to get the new ones.
            None => key.owner() == KeyOwner::GoOperator && is_used(key),
        };
        if stays {
            desired.shared_mut().subscriptions.insert(key.clone(), kept.clone());
        }
    }
    // Its devices that dial out have another address, which is never dialled.
    for target in desired.targets.values_mut().filter(|target| target.name.is_dial_out()) {
        if let Some(kept) = stored.targets.get(&target.name) {
            target.address = kept.address.clone();
        }
    }
}

/// The Go operator leaves out the collector's default modes, and its pods have no relay.
fn means_the_same(kept: &Subscription, wanted: &Subscription) -> bool {
    let mut kept = kept.clone();
    kept.outputs.retain(|output| output.as_str() != RELAY_OUTPUT);
    if kept.cadence().stays_open() && kept.stream_mode.is_empty() && kept.stream_subscriptions.is_empty() {
        Subscription::STREAM.clone_into(&mut kept.mode);
        "TARGET_DEFINED".clone_into(&mut kept.stream_mode);
    }
    kept == *wanted
}

/// The targets that have every subscription by an empty list, each with those spelt out.
///
/// The collector ignores a new list if just those streams are running (`targets_manager.go:352` in v0.47.0), so
/// the empty one would go on meaning all. A list that repeats its last name differs, and changes no stream.
pub fn with_listed_streams(stored: &Config) -> impl Iterator<Item = Target> {
    let all = stored.shared.subscriptions.keys();
    let list: Vec<SubscriptionKey> = all.clone().chain(all.clone().next_back()).cloned().collect();
    let unlisted = stored.targets.values().filter(move |target| target.subscriptions.is_empty() && all.len() > 0);
    unlisted.map(move |target| Target { subscriptions: list.as_slice().into(), ..target.clone() })
}

/// Finds the devices that the Go operator's matches admit. Those have users' own patterns, and a `/` in their keys.
pub fn read_matches(config: &mut Config, stored: &Matches) {
    for (key, match_) in stored.iter().filter(|(key, _)| key.contains('/')) {
        config.tunnel.foreign.insert(key.clone(), match_.clone());
        let pattern = TunnelMatch { type_: Some(match_.type_.clone()), id: Some(match_.id.clone()) };
        let Ok(pattern) = pattern.to_pattern() else { continue };
        for (id, type_) in &config.tunnel.connected {
            if id.is_dial_out() && pattern.matches(id.as_str(), type_) {
                config
                    .targets
                    .entry(id.clone())
                    .or_insert_with(|| Target { name: id.clone(), ..match_.config.clone() });
            }
        }
    }
}

/// The matches to apply first over the Go operator's. Ours list its devices with the very settings that they
/// have, so that none notices when its matches go.
pub fn transitional_matches(stored: &Config, ours: impl FnOnce() -> Matches) -> Option<Matches> {
    let foreign = &stored.tunnel.foreign;
    (!foreign.is_empty()).then(|| ours().into_iter().chain(foreign.clone()).collect())
}
