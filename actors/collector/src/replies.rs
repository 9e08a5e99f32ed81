//! Reads what a collector stores and runs. The results are kept for every pod, so their equal parts are shared.

use std::{collections::BTreeMap, sync::Arc};

use fleet_resources::shared;
use serde::Deserialize;

use crate::{Config, Flows, Key, Plugin, Running, Subscription, Target, api::UNUSED, tunnel::Matches};

/// Targets have few profiles and few lists of subscriptions between them.
const VARIANTS: usize = 16;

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

pub fn stored(text: &[u8]) -> Option<Config> {
    let Store { targets, mut subscriptions, outputs, inputs, processors, tunnel_target_matches } =
        serde_json::from_slice(text).ok()?;
    subscriptions.remove(UNUSED);
    let (mut guests, mut settings, mut lists) = (BTreeMap::new(), Variants(Vec::new()), Variants(Vec::new()));
    let targets = targets.into_iter().filter_map(|(key, StoredTarget { tunnel_target_type, mut target })| {
        if let Some(type_) = tunnel_target_type {
            guests.insert(key, type_);
            return None;
        }
        target.name = shared(&target.name);
        settings.share(&mut target.settings);
        lists.share(&mut target.subscriptions);
        Some((shared(&key), target))
    });
    let flows = Arc::new(Flows { subscriptions, outputs, inputs, processors });
    let mut config = Config { targets: targets.collect(), flows, ..Config::default() };
    config.read_tunnel(&tunnel_target_matches, guests);
    Some(config)
}

/// `GET /targets`, without the guests that wait in the lobby.
pub fn running(text: &[u8], stored: &Config) -> Option<BTreeMap<Key, Running>> {
    let (mut lists, mut streams) = (Variants(Vec::new()), Variants(Vec::new()));
    let all: Vec<Running> = serde_json::from_slice(text).ok()?;
    let admitted = all.into_iter().filter(|target| !stored.has_in_lobby(target)).map(|mut target| {
        target.name = shared(&target.name);
        lists.share(&mut target.config.subscriptions);
        streams.share(&mut target.state.subscriptions);
        (target.name.clone(), target)
    });
    Some(admitted.collect())
}
