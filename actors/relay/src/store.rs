//! The latest value of everything that the collector has received. No I/O.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use fleet_gnmi::Notification;
use prost::{Message, bytes::Bytes};
use tokio::time::Instant;

use crate::path::FullPath;

/// Past this, new leaves still reach open streams but are not kept.
const MAX_BYTES: usize = 256 << 20;
/// A rough measure of what a path's element takes in memory, besides its text.
const ELEMENT_BYTES: usize = 128;
/// The collector does not say when a Target leaves its pod.
const FORGOTTEN_AFTER: Duration = Duration::from_mins(15);

/// The value at a path. Without a value, it stands for the deletion of all that is at or below the path.
#[derive(Clone, Debug, PartialEq)]
pub struct Record {
    pub path: Arc<FullPath>,
    pub timestamp: i64,
    pub value: Option<Bytes>,
    /// The store's version when the value last became a different one.
    pub since: u64,
    /// Whether the value differs from the one before it.
    pub is_change: bool,
}

impl Record {
    fn bytes(&self) -> usize {
        let path = self.path.elements.iter().map(|element| element.encoded_len() + ELEMENT_BYTES);
        path.sum::<usize>() + self.value.as_ref().map_or(0, Bytes::len)
    }
}

struct Tree {
    last_update: Instant,
    leaves: BTreeMap<Arc<FullPath>, Record>,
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
    pub fn apply(&mut self, notification: &Notification, now: Instant) -> Vec<Record> {
        self.version += 1;
        let Notification { timestamp, prefix, updates, deletes } = notification;
        let record = |path, value| Record {
            path: FullPath::of(prefix.as_ref(), path).into(),
            timestamp: *timestamp,
            value,
            since: self.version,
            is_change: true,
        };
        // The value is copied, since a slice would keep the whole message in memory.
        let values = updates.iter().map(|it| record(it.path.as_ref(), Some(Bytes::copy_from_slice(&it.value))));
        let mut records: Vec<_> = deletes.iter().map(|path| record(Some(path), None)).chain(values).collect();
        records.retain_mut(|record| self.keep(record, now));
        records
    }

    /// Returns false if the store has a newer value.
    fn keep(&mut self, record: &mut Record, now: Instant) -> bool {
        let tree = self.targets.entry(record.path.target.clone());
        let Tree { last_update, leaves } = tree.or_insert_with(|| Tree { last_update: now, leaves: BTreeMap::new() });
        *last_update = now;
        if record.value.is_none() {
            let gone = leaves.extract_if(.., |path, old| record.path.covers(path) && old.timestamp <= record.timestamp);
            self.bytes -= gone.map(|(_, old)| old.bytes()).sum::<usize>();
            return true;
        }
        match leaves.get(&record.path) {
            // The collector writes concurrently, so messages overtake each other.
            Some(old) if old.timestamp > record.timestamp => return false,
            Some(old) => {
                record.path = Arc::clone(&old.path);
                if old.value == record.value {
                    record.since = old.since;
                    record.is_change = false;
                }
                self.bytes -= old.bytes();
            }
            None if self.bytes >= MAX_BYTES => return true,
            None => {}
        }
        self.bytes += record.bytes();
        leaves.insert(Arc::clone(&record.path), record.clone());
        true
    }

    pub fn is_full(&self) -> bool {
        self.bytes >= MAX_BYTES
    }

    pub fn forget_silent_targets(&mut self, now: Instant) {
        let silent = self.targets.extract_if(.., |_, tree| now - tree.last_update > FORGOTTEN_AFTER);
        let forgotten = silent.flat_map(|(_, tree)| tree.leaves.into_values());
        self.bytes -= forgotten.map(|old| old.bytes()).sum::<usize>();
    }

    /// The values at or below `path` that changed after the version `since`.
    pub fn read(&self, path: &FullPath, since: u64) -> Vec<Record> {
        let trees = self.targets.iter().filter(|(target, _)| !path.names_one_target() || **target == path.target);
        let leaves = trees.flat_map(|(_, tree)| tree.leaves.values());
        leaves.filter(|record| record.since > since && path.covers(&record.path)).cloned().collect()
    }
}

#[cfg(test)]
pub mod tests {
    use fleet_gnmi::Update;

    use super::*;
    use crate::path::tests::path;

    /// An empty value makes a deletion.
    pub fn notification(timestamp: i64, text: &str, value: &'static str) -> Notification {
        let mut notification = Notification { timestamp, ..Notification::default() };
        if value.is_empty() {
            notification.deletes.push(path(text));
        } else {
            notification.updates.push(Update { path: Some(path(text)), value: value.into() });
        }
        notification
    }

    fn values(store: &Store, since: u64) -> Vec<Bytes> {
        store.read(&FullPath::of(None, None), since).into_iter().filter_map(|record| record.value).collect()
    }

    #[test]
    fn the_newest_value_stays_until_it_is_deleted_or_its_target_falls_silent() {
        let mut store = Store::default();
        let now = Instant::now();
        for (timestamp, path, value) in [(2, "r1/a/b", "new"), (1, "r1/a/b", "old"), (2, "r1/c", "c"), (2, "r2/a", "2")]
        {
            store.apply(&notification(timestamp, path, value), now);
        }
        assert_eq!(values(&store, 0), ["new", "c", "2"]);
        store.apply(&notification(3, "r1/a", ""), now + FORGOTTEN_AFTER);
        assert_eq!(values(&store, 0), ["c", "2"]);
        store.forget_silent_targets(now + FORGOTTEN_AFTER * 2);
        assert_eq!(values(&store, 0), ["c"]);
        store.forget_silent_targets(now + FORGOTTEN_AFTER * 3);
        assert_eq!(store.bytes, 0);
    }

    #[test]
    fn a_repeated_value_is_no_change_and_a_full_store_still_passes_values_on() {
        let mut store = Store::default();
        let now = Instant::now();
        store.apply(&notification(1, "r1/a", "same"), now);
        store.apply(&notification(2, "r1/a", "same"), now);
        assert!(values(&store, 1).is_empty());
        store.bytes = MAX_BYTES;
        assert_eq!(store.apply(&notification(3, "r1/b", "more"), now).len(), 1);
        assert_eq!(values(&store, 0), ["same"]);
    }
}
