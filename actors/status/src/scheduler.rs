//! Decides whose status is written next. No I/O.
//!
//! Namespaces take turns, and an object whose write fails waits by itself without holding a slot. So a policy
//! that denies statuses, quickly or slowly, delays only the namespace that it applies to.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, VecDeque},
    ops::Bound,
    time::{Duration, Instant},
};

use fleet_model::RetryDelay;
use fleet_resources::{Kind, Name, ObjectKey};

/// A state that lasts less than this, such as a stream that is just opening, is never written.
const TARGET_SETTLE: Duration = Duration::from_millis(500);
/// People and scripts wait for the other kinds, so those only let a burst of reports pass.
const OTHER_SETTLE: Duration = Duration::from_millis(50);
const SLOTS: usize = 6;
const SLOTS_FOR_ONE_NAMESPACE: usize = 4;
/// All namespaces whose last write failed share this many.
const SLOTS_FOR_FAILING_NAMESPACES: usize = 2;
const FIRST_RETRY: Duration = Duration::from_millis(200);
const LONGEST_RETRY: Duration = Duration::from_secs(30);
/// Thousands of denied objects would otherwise keep the API server busy with their retries.
const PAUSE_BETWEEN_FAILED_RETRIES: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WriteOutcome {
    Written,
    /// The stored status was right already.
    Unneeded,
    Failed,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Waiting,
    Writing,
    /// Something changed during the write, so the object must be looked at again.
    WritingOutdated,
}

/// In the order of their priority. There can be thousands of Targets, and a Cluster's status must not wait for them.
#[derive(Clone, Copy)]
enum Lane {
    Others,
    Targets,
    Retries,
}

#[derive(Default)]
struct NamespaceQueue {
    others: VecDeque<(Instant, ObjectKey)>,
    targets: VecDeque<(Instant, ObjectKey)>,
    retries: BTreeSet<(Instant, ObjectKey)>,
    writing: usize,
    /// When its last write failed, unless one has succeeded since.
    failed: Option<Instant>,
}

impl NamespaceQueue {
    fn due(&self, lane: Lane) -> Option<Instant> {
        match lane {
            Lane::Others => self.others.front().map(|(due, _)| *due),
            Lane::Targets => self.targets.front().map(|(due, _)| *due),
            Lane::Retries => {
                let (due, _) = self.retries.first()?;
                Some(self.failed.map_or(*due, |failed| (failed + PAUSE_BETWEEN_FAILED_RETRIES).max(*due)))
            }
        }
    }

    fn pop(&mut self, lane: Lane) -> Option<ObjectKey> {
        let first = match lane {
            Lane::Others => self.others.pop_front(),
            Lane::Targets => self.targets.pop_front(),
            Lane::Retries => self.retries.pop_first(),
        };
        first.map(|(_, key)| key)
    }

    fn is_empty(&self) -> bool {
        self.writing == 0 && self.others.is_empty() && self.targets.is_empty() && self.retries.is_empty()
    }
}

/// Holds each object once, so it is as bounded as the cache.
#[derive(Default)]
pub struct WriteScheduler {
    stages: HashMap<ObjectKey, Stage>,
    retries: HashMap<ObjectKey, RetryDelay>,
    namespaces: BTreeMap<Name, NamespaceQueue>,
    last_served: Name,
}

impl WriteScheduler {
    /// Notes that an object's status may be out of date.
    pub fn push(&mut self, key: ObjectKey, now: Instant) {
        match self.stages.get_mut(&key) {
            Some(Stage::Waiting) => {}
            Some(writing) => *writing = Stage::WritingOutdated,
            None => {
                self.stages.insert(key.clone(), Stage::Waiting);
                let queue = self.namespaces.entry(key.namespace.clone()).or_default();
                if matches!(key.kind, Kind::Target | Kind::TunnelTargetPolicy) {
                    queue.targets.push_back((now + TARGET_SETTLE, key));
                } else {
                    queue.others.push_back((now + OTHER_SETTLE, key));
                }
            }
        }
    }

    /// Takes a slot for the object that is next, if one is due. The caller must [`Self::finish`] it.
    pub fn start(&mut self, now: Instant) -> Option<ObjectKey> {
        let (lane, namespace) = [Lane::Others, Lane::Targets, Lane::Retries].into_iter().find_map(|lane| {
            let mut open = self.namespaces_with_a_slot();
            let (namespace, _) = open.find(|(_, queue)| queue.due(lane).is_some_and(|due| due <= now))?;
            Some((lane, namespace.clone()))
        })?;
        let queue = self.namespaces.get_mut(&namespace)?;
        let key = queue.pop(lane)?;
        queue.writing += 1;
        self.stages.insert(key.clone(), Stage::Writing);
        self.last_served = namespace;
        Some(key)
    }

    pub fn finish(&mut self, key: ObjectKey, outcome: WriteOutcome, now: Instant) {
        let Some(queue) = self.namespaces.get_mut(&key.namespace) else { return };
        queue.writing = queue.writing.saturating_sub(1);
        if outcome == WriteOutcome::Failed {
            let retry = self.retries.entry(key.clone()).or_insert_with(|| RetryDelay::new(FIRST_RETRY, LONGEST_RETRY));
            queue.retries.insert((now + retry.advance(), key.clone()));
            queue.failed = Some(now);
            self.stages.insert(key, Stage::Waiting);
            return;
        }
        if outcome == WriteOutcome::Written {
            queue.failed = None;
        }
        if queue.is_empty() {
            self.namespaces.remove(&key.namespace);
        }
        self.retries.remove(&key);
        if self.stages.remove(&key) == Some(Stage::WritingOutdated) {
            self.push(key, now);
        }
        if self.stages.is_empty() {
            // A cold start grows the table to hold every Target, and this gives that memory back.
            self.stages.shrink_to_fit();
        }
    }

    /// When [`Self::start`] will next have something, unless a write finishes before.
    pub fn next_due(&self) -> Option<Instant> {
        let lanes = |queue: &NamespaceQueue| [Lane::Others, Lane::Targets, Lane::Retries].map(|lane| queue.due(lane));
        self.namespaces_with_a_slot().flat_map(|(_, queue)| lanes(queue)).flatten().min()
    }

    pub fn has_failed_before(&self, key: &ObjectKey) -> bool {
        self.retries.contains_key(key)
    }

    /// The number of objects whose status may be out of date.
    pub fn pending(&self) -> usize {
        self.stages.len()
    }

    /// The number of objects whose last write failed.
    pub fn failing(&self) -> usize {
        self.retries.len()
    }

    /// Starts after the namespace that was served last.
    fn namespaces_with_a_slot(&self) -> impl Iterator<Item = (&Name, &NamespaceQueue)> {
        let writing: usize = self.namespaces.values().map(|queue| queue.writing).sum();
        let failing = self.namespaces.values().filter(|queue| queue.failed.is_some());
        let writing_for_failing: usize = failing.map(|queue| queue.writing).sum();
        let later = self.namespaces.range::<Name, _>((Bound::Excluded(&self.last_served), Bound::Unbounded));
        later.chain(self.namespaces.range::<Name, _>(..=&self.last_served)).filter(move |(_, queue)| {
            writing < SLOTS
                && queue.writing < SLOTS_FOR_ONE_NAMESPACE
                && (queue.failed.is_none() || writing_for_failing < SLOTS_FOR_FAILING_NAMESPACES)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn target(namespace: &str, number: usize) -> ObjectKey {
        ObjectKey::new(Kind::Target, namespace, number.to_string())
    }

    fn start_all(scheduler: &mut WriteScheduler, now: Instant) -> Vec<ObjectKey> {
        std::iter::from_fn(|| scheduler.start(now)).collect()
    }

    #[test]
    fn each_object_waits_once_and_targets_go_last() {
        let cluster = ObjectKey::new(Kind::Cluster, "net", "c");
        let mut scheduler = WriteScheduler::default();
        let start = Instant::now();
        for key in [target("net", 0), target("net", 0), cluster.clone()] {
            scheduler.push(key, start);
        }
        assert_eq!(scheduler.start(start), None);
        assert_eq!(scheduler.next_due(), Some(start + OTHER_SETTLE));
        assert_eq!(start_all(&mut scheduler, start + TARGET_SETTLE), [cluster, target("net", 0)]);
    }

    #[test]
    fn a_change_during_a_write_is_looked_at_after_it() {
        let mut scheduler = WriteScheduler::default();
        let start = Instant::now();
        scheduler.push(target("net", 0), start);
        let key = scheduler.start(start + TARGET_SETTLE).unwrap();
        scheduler.push(key.clone(), start);
        assert_eq!(scheduler.next_due(), None);
        scheduler.finish(key.clone(), WriteOutcome::Written, start);
        assert_eq!(scheduler.start(start + TARGET_SETTLE), Some(key));
    }

    #[test]
    fn writes_that_hang_in_one_namespace_leave_slots_for_the_others() {
        let mut scheduler = WriteScheduler::default();
        let start = Instant::now();
        (0..100).for_each(|number| scheduler.push(target("denied", number), start));
        assert_eq!(start_all(&mut scheduler, start + TARGET_SETTLE).len(), SLOTS_FOR_ONE_NAMESPACE);
        scheduler.push(target("net", 0), start);
        assert_eq!(start_all(&mut scheduler, start + TARGET_SETTLE), [target("net", 0)]);
    }

    #[test]
    fn a_denied_object_backs_off_by_itself_however_often_it_changes() {
        let mut scheduler = WriteScheduler::default();
        let start = Instant::now();
        let mut tries = 0;
        for now in (0..600).map(|tenth| start + Duration::from_millis(100) * tenth) {
            scheduler.push(target("net", 0), now);
            for key in start_all(&mut scheduler, now) {
                tries += 1;
                scheduler.finish(key, WriteOutcome::Failed, now);
            }
        }
        assert_eq!(tries, 9);
        let now = start + Duration::from_mins(1);
        scheduler.push(target("net", 1), now);
        assert_eq!(start_all(&mut scheduler, now + TARGET_SETTLE), [target("net", 1)]);
    }
}
