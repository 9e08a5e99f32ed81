//! Reads what a collector stores and runs. The results are kept for every pod, so their equal parts are shared.

use std::{
    collections::BTreeMap,
    hash::{DefaultHasher, Hash, Hasher},
    sync::Arc,
};

use fleet_resources::shared;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::{Config, Flows, Key, Plugin, Running, Subscription, Target, api::UNUSED, tunnel::Matches};

/// Targets have few profiles and few lists of subscriptions between them.
const VARIANTS: usize = 16;

/// A reply, with a hash of its text. At rest none is parsed again.
#[derive(Clone, Default)]
pub struct Last<T> {
    hash: Option<u64>,
    pub value: Arc<T>,
}

impl<T> Last<T> {
    fn renew(self, hash: u64, read: impl FnOnce() -> Option<T>) -> Option<Self> {
        Some(if self.hash == Some(hash) { self } else { Self { hash: Some(hash), value: Arc::new(read()?) } })
    }
}

fn hash(text: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    text.hash(&mut hasher);
    hasher.finish()
}

/// The first values of one type that came by.
struct Variants<T: ?Sized>(Vec<Arc<T>>);

impl<T: PartialEq + ?Sized> Variants<T> {
    fn share(&mut self, value: &mut Arc<T>) {
        match self.0.iter().find(|known| *known == value) {
            Some(known) => *value = Arc::clone(known),
            None if self.0.len() < VARIANTS => self.0.push(Arc::clone(value)),
            None => {}
        }
    }
}

/// `GET /config`, which leaves out the kinds that it has none of.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct Store {
    targets: BTreeMap<Key, StoredTarget>,
    subscriptions: BTreeMap<Key, Subscription>,
    outputs: BTreeMap<Key, Plugin>,
    inputs: BTreeMap<Key, Plugin>,
    processors: BTreeMap<Key, Plugin>,
    tunnel_target_matches: Matches,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct StoredTarget {
    tunnel_target_type: Option<Arc<str>>,
    #[serde(flatten)]
    target: Target,
}

pub fn stored(text: &[u8], last: Last<Config>) -> Option<Last<Config>> {
    last.renew(hash(text), || read_stored(text))
}

fn read_stored(text: &[u8]) -> Option<Config> {
    let Store { targets, mut subscriptions, outputs, inputs, processors, tunnel_target_matches } =
        serde_json::from_slice(text).ok()?;
    subscriptions.remove(UNUSED);
    let (mut guests, mut settings, mut lists) = (BTreeMap::new(), Variants(Vec::new()), Variants(Vec::new()));
    let targets = targets.into_iter().filter_map(|(key, StoredTarget { tunnel_target_type, mut target })| {
        if let Some(type_) = tunnel_target_type {
            guests.insert(key, type_);
            return None;
        }
        (target.name, target.address) = (shared(&target.name), shared(&target.address));
        settings.share(&mut target.settings);
        lists.share(&mut target.subscriptions);
        Some((shared(&key), target))
    });
    let flows = Arc::new(Flows { subscriptions, outputs, inputs, processors });
    let mut config = Config { targets: targets.collect(), flows, ..Config::default() };
    config.read_tunnel(&tunnel_target_matches, guests);
    Some(config)
}

type Runners = BTreeMap<Key, Running>;

/// `GET /targets`, without the guests that wait in the lobby.
pub fn running(text: &[u8], stored: &Last<Config>, last: Last<Runners>) -> Option<Last<Runners>> {
    // They come in another order each time.
    let entries: Vec<&RawValue> = serde_json::from_slice(text).ok()?;
    let sum = entries.iter().fold(hash(stored.hash), |sum, entry| sum.wrapping_add(hash(entry.get())));
    last.renew(sum, || read_running(&entries, &stored.value))
}

fn read_running(entries: &[&RawValue], stored: &Config) -> Option<Runners> {
    let (mut lists, mut streams, mut words) = (Variants(Vec::new()), Variants(Vec::new()), Variants(Vec::new()));
    let mut admitted = Vec::with_capacity(entries.len());
    for entry in entries {
        let mut target: Running = serde_json::from_str(entry.get()).ok()?;
        if !stored.has_in_lobby(&target) {
            target.name = shared(&target.name);
            drop_repeats(&mut target.config.subscriptions);
            lists.share(&mut target.config.subscriptions);
            streams.share(&mut target.state.subscriptions);
            words.share(&mut target.state.phase);
            words.share(&mut target.state.connection_state);
            admitted.push((target.name.clone(), target));
        }
    }
    Some(admitted.into_iter().collect())
}

/// *Same streams*: the manager may keep the list that repeats a name.
fn drop_repeats(names: &mut Arc<[Key]>) {
    if let [distinct @ .., last] = &**names
        && distinct.last() == Some(last)
    {
        *names = distinct.into();
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_reply_is_read_again_when_a_target_differs_and_not_when_the_order_does() {
        let read = |states: [(&str, &str); 2], last| {
            let text = json!(states.map(|(name, state)| json!({"name": name, "state": {"state": state}}))).to_string();
            running(text.as_bytes(), &Last::default(), last).unwrap()
        };
        let first = read([("n/a", "running"), ("n/b", "failed")], Last::default());
        assert!(Arc::ptr_eq(&read([("n/b", "failed"), ("n/a", "running")], first.clone()).value, &first.value));
        assert!(read([("n/a", "failed"), ("n/b", "running")], first).value["n/b"].is_started());
    }
}
