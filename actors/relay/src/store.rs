//! The latest value of everything that the collector has received. No I/O.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use fleet_gnmi::Notification;
use prost::{Message, bytes::Bytes};
use tokio::time::Instant;

use crate::{container, path::FullPath};

/// Past this, new leaves still reach open streams but are not kept.
const MAX_BYTES: usize = 256 << 20;
/// A rough measure of what a path's element takes in memory, besides its text.
const ELEMENT_BYTES: usize = 128;
/// The collector does not say when a Target leaves its pod.
const FORGOTTEN_AFTER: Duration = Duration::from_mins(15);

/// The collector writes concurrently, so messages overtake each other. An older timestamp that comes later than
/// this was not overtaken: its device's clock has stepped back.
const OVERTAKING: Duration = Duration::from_secs(5);

/// The updates of one atomic notification.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct AtomicGroup {
    /// The store's version that it made.
    version: u64,
    pub prefix_length: usize,
    pub leaves: usize,
}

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
    pub received: Instant,
    pub atomic: Option<AtomicGroup>,
}

impl Record {
    fn has_overtaken(&self, other: &Self) -> bool {
        self.timestamp > other.timestamp && other.received - self.received < OVERTAKING
    }

    pub fn bytes(&self) -> usize {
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
        let Notification { timestamp, prefix, updates, deletes, atomic } = notification;
        let root = FullPath::of(prefix.as_ref(), None);
        let group = AtomicGroup { version: self.version, prefix_length: root.elements.len(), leaves: updates.len() };
        let record = |path, value: Option<Bytes>| Record {
            path,
            timestamp: *timestamp,
            atomic: (*atomic && value.is_some()).then_some(group),
            value,
            since: self.version,
            is_change: true,
            received: now,
        };
        let full = |path| Arc::new(FullPath::of(prefix.as_ref(), path));
        // The value is copied, since a slice would keep the whole message in memory.
        let values = updates.iter().map(|it| record(full(it.path.as_ref()), Some(Bytes::copy_from_slice(&it.value))));
        let values: Vec<_> = values.collect();
        let mut gone: Vec<_> = deletes.iter().map(|path| full(Some(path))).collect();
        if *atomic {
            gone.extend(self.omitted(&root, &values));
        }
        let mut records: Vec<_> = gone.into_iter().map(|path| record(path, None)).chain(values).collect();
        records.retain_mut(|record| self.keep(record, now));
        // A client that asks for changes gets an atomic notification whole, or not at all.
        if *atomic && records.iter().any(|record| record.is_change) {
            for record in &mut records {
                record.is_change = true;
            }
        }
        records
    }

    /// The known leaves below `root` that an atomic notification leaves out, and so deletes.
    fn omitted(&self, root: &FullPath, values: &[Record]) -> Vec<Arc<FullPath>> {
        let sent: BTreeSet<_> = values.iter().map(|record| &record.path).collect();
        let Some(tree) = self.targets.get(&root.target) else { return Vec::new() };
        let first = FullPath { origin: String::new(), ..root.clone() };
        let below = tree.leaves.range(first..).take_while(|(path, _)| path.elements.starts_with(&root.elements));
        let is_omitted = |path: &Arc<FullPath>, old: &Record| {
            root.covers(path) && !sent.contains(path) && !values.first().is_some_and(|new| old.has_overtaken(new))
        };
        below.filter(|(path, old)| is_omitted(path, old)).map(|(path, _)| Arc::clone(path)).collect()
    }

    /// Returns false if the store has a newer value.
    fn keep(&mut self, record: &mut Record, now: Instant) -> bool {
        let tree = self.targets.entry(record.path.target.clone());
        let Tree { last_update, leaves } = tree.or_insert_with(|| Tree { last_update: now, leaves: BTreeMap::new() });
        *last_update = now;
        if record.value.is_none() {
            let gone = leaves.extract_if(.., |path, old| record.path.covers(path) && !old.has_overtaken(record));
            self.bytes -= gone.map(|(_, old)| old.bytes()).sum::<usize>();
            return true;
        }
        match leaves.get(&record.path) {
            Some(old) if old.has_overtaken(record) => return false,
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
        leaves.filter(|record| record.since > since).flat_map(|record| container::select(path, record)).collect()
    }
}

#[cfg(test)]
pub mod tests {
    use fleet_gnmi::Update;

    use super::*;
    use crate::{bundle, path::tests::path};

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
    fn values_and_deletions_go_on_after_a_devices_clock_steps_back() {
        let mut store = Store::default();
        let now = Instant::now();
        store.apply(&notification(1_000, "r1/a", "before"), now);
        store.apply(&notification(1_000, "r1/b", "gone"), now);
        store.apply(&notification(10, "r1/a", "after"), now + OVERTAKING);
        store.apply(&notification(10, "r1/b", ""), now + OVERTAKING);
        assert_eq!(values(&store, 0), ["after"]);
    }

    #[test]
    fn an_atomic_notification_replaces_all_below_its_prefix_and_keeps_its_flag_only_whole() {
        let atomic = |timestamp, leaves: &[&'static str]| Notification {
            timestamp,
            prefix: Some(path("r1/route[id=1]")),
            updates: leaves.iter().map(|leaf| Update { path: Some(path(leaf)), value: (*leaf).into() }).collect(),
            atomic: true,
            ..Notification::default()
        };
        let mut store = Store::default();
        let now = Instant::now();
        store.apply(&notification(1, "r1/route[id=2]/a", "other"), now);
        store.apply(&atomic(1, &["/a", "/b", "/c"]), now);
        let live = bundle::notifications(&store.apply(&atomic(2, &["/a", "/b"]), now));
        assert_eq!(values(&store, 0), ["/a", "/b", "other"]);
        assert_eq!((live[0].deletes[0].to_string(), &live[1]), ("/route[id=1]/c".into(), &atomic(2, &["/a", "/b"])));
        let part = store.read(&FullPath::of(None, Some(&path("/route[id=1]/a"))), 0);
        assert!(!bundle::notifications(&part)[0].atomic);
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
