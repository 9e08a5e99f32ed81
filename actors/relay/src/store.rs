//! The latest value of everything that the collector has received. No I/O.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use prost::{Message, bytes::Bytes};
use tokio::time::Instant;

use crate::{gnmi::Notification, query::Place};

/// Past this, new leaves still reach open streams but are not kept.
const MAX_BYTES: usize = 256 << 20;
/// A rough measure of what a path's element takes in memory, besides its text.
const ELEMENT_BYTES: usize = 128;
/// The collector does not say when a Target leaves its pod.
const FORGOTTEN_AFTER: Duration = Duration::from_mins(15);

/// A value, or with none the deletion of all that is at or below the place.
#[derive(Clone, Debug, PartialEq)]
pub struct Fact {
    pub place: Arc<Place>,
    pub timestamp: i64,
    pub value: Option<Bytes>,
    /// The store's version when the value last became a different one.
    pub since: u64,
    /// Whether that was with this very value's notification.
    pub is_change: bool,
}

impl Fact {
    fn bytes(&self) -> usize {
        let path = self.place.elements.iter().map(|element| element.encoded_len() + ELEMENT_BYTES);
        path.sum::<usize>() + self.value.as_ref().map_or(0, Bytes::len)
    }
}

struct Tree {
    heard: Instant,
    leaves: BTreeMap<Arc<Place>, Fact>,
}

#[derive(Default)]
pub struct Store {
    targets: BTreeMap<String, Tree>,
    bytes: usize,
    /// Counts the notifications.
    pub version: u64,
}

impl Store {
    /// Returns what the notification tells, without values that are older than the known ones.
    pub fn take_in(&mut self, notification: &Notification, now: Instant) -> Vec<Fact> {
        self.version += 1;
        let Notification { timestamp, prefix, updates, deletes } = notification;
        let fact = |path, value| Fact {
            place: Place::of(prefix.as_ref(), path).into(),
            timestamp: *timestamp,
            value,
            since: self.version,
            is_change: true,
        };
        // A copy, since a slice would keep the whole message in memory.
        let values = updates.iter().map(|it| fact(it.path.as_ref(), Some(Bytes::copy_from_slice(&it.value))));
        let mut facts: Vec<_> = deletes.iter().map(|path| fact(Some(path), None)).chain(values).collect();
        facts.retain_mut(|fact| self.keep(fact, now));
        facts
    }

    fn keep(&mut self, fact: &mut Fact, now: Instant) -> bool {
        let tree = self.targets.entry(fact.place.target.clone());
        let Tree { heard, leaves } = tree.or_insert_with(|| Tree { heard: now, leaves: BTreeMap::new() });
        *heard = now;
        if fact.value.is_none() {
            let gone = leaves.extract_if(.., |place, old| fact.place.covers(place) && old.timestamp <= fact.timestamp);
            self.bytes -= gone.map(|(_, old)| old.bytes()).sum::<usize>();
            return true;
        }
        match leaves.get(&fact.place) {
            // The collector writes concurrently, so messages overtake each other.
            Some(old) if old.timestamp > fact.timestamp => return false,
            Some(old) => {
                fact.place = Arc::clone(&old.place);
                if old.value == fact.value {
                    (fact.since, fact.is_change) = (old.since, false);
                }
                self.bytes -= old.bytes();
            }
            None if self.bytes >= MAX_BYTES => return true,
            None => {}
        }
        self.bytes += fact.bytes();
        leaves.insert(Arc::clone(&fact.place), fact.clone());
        true
    }

    pub fn is_full(&self) -> bool {
        self.bytes >= MAX_BYTES
    }

    pub fn forget_silent_targets(&mut self, now: Instant) {
        let silent = self.targets.extract_if(.., |_, tree| now - tree.heard > FORGOTTEN_AFTER);
        self.bytes -= silent.flat_map(|(_, tree)| tree.leaves.into_values()).map(|old| old.bytes()).sum::<usize>();
    }

    /// The values at or below `place` that changed after the version `since`.
    pub fn read(&self, place: &Place, since: u64) -> Vec<Fact> {
        let trees = self.targets.iter().filter(|(target, _)| !place.names_one_target() || **target == place.target);
        let leaves = trees.flat_map(|(_, tree)| tree.leaves.values());
        leaves.filter(|fact| fact.since > since && place.covers(&fact.place)).cloned().collect()
    }
}

#[cfg(test)]
pub mod tests {
    use super::*;
    use crate::{gnmi::Update, query::tests::path};

    /// An empty value makes a deletion.
    pub fn notification(timestamp: i64, place: &str, value: &'static str) -> Notification {
        let mut notification = Notification { timestamp, ..Notification::default() };
        if value.is_empty() {
            notification.deletes.push(path(place));
        } else {
            notification.updates.push(Update { path: Some(path(place)), value: value.into() });
        }
        notification
    }

    fn values(store: &Store, since: u64) -> Vec<Bytes> {
        store.read(&Place::of(None, None), since).into_iter().filter_map(|fact| fact.value).collect()
    }

    #[test]
    fn the_newest_value_stays_until_it_is_deleted_or_its_target_falls_silent() {
        let (mut store, now) = (Store::default(), Instant::now());
        for (timestamp, place, value) in
            [(2, "r1/a/b", "new"), (1, "r1/a/b", "old"), (2, "r1/c", "c"), (2, "r2/a", "2")]
        {
            store.take_in(&notification(timestamp, place, value), now);
        }
        assert_eq!(values(&store, 0), ["new", "c", "2"]);
        store.take_in(&notification(3, "r1/a", ""), now + FORGOTTEN_AFTER);
        assert_eq!(values(&store, 0), ["c", "2"]);
        store.forget_silent_targets(now + FORGOTTEN_AFTER * 2);
        assert_eq!(values(&store, 0), ["c"]);
        store.forget_silent_targets(now + FORGOTTEN_AFTER * 3);
        assert_eq!(store.bytes, 0);
    }

    #[test]
    fn a_repeated_value_is_no_change_and_a_full_store_still_passes_values_on() {
        let (mut store, now) = (Store::default(), Instant::now());
        store.take_in(&notification(1, "r1/a", "same"), now);
        store.take_in(&notification(2, "r1/a", "same"), now);
        assert!(values(&store, 1).is_empty());
        store.bytes = MAX_BYTES;
        assert_eq!(store.take_in(&notification(3, "r1/b", "more"), now).len(), 1);
        assert_eq!(values(&store, 0), ["same"]);
    }
}
