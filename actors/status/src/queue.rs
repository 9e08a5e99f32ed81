//! The objects whose status may be out of date, in the order in which to look at them.

use std::{
    collections::{HashSet, VecDeque},
    time::Duration,
};

use fleet_resources::{Kind, ObjectKey};
use tokio::time::Instant;

/// A state that lasts less than this, such as a stream that is just opening, is never written.
const TARGET_SETTLE: Duration = Duration::from_millis(500);
/// People and scripts wait for these, so they only let a burst of reports pass.
const OTHER_SETTLE: Duration = Duration::from_millis(50);

/// Holds each object once, so it is as bounded as the cache.
#[derive(Default)]
pub struct Queue {
    queued: HashSet<ObjectKey>,
    /// Targets come last: there can be thousands, and a Cluster's status must not wait for them.
    lanes: [VecDeque<(Instant, ObjectKey)>; 2],
}

impl Queue {
    pub fn push(&mut self, key: ObjectKey, now: Instant) {
        if self.queued.insert(key.clone()) {
            let [others, targets] = &mut self.lanes;
            let (lane, settle) = if matches!(key.kind, Kind::Target | Kind::TunnelTargetPolicy) {
                (targets, TARGET_SETTLE)
            } else {
                (others, OTHER_SETTLE)
            };
            lane.push_back((now + settle, key));
        }
    }

    pub fn pop(&mut self, now: Instant) -> Option<ObjectKey> {
        let (_, key) = self.lanes.iter_mut().find_map(|lane| lane.pop_front_if(|(due, _)| *due <= now))?;
        self.queued.remove(&key);
        if self.queued.is_empty() {
            // A cold start leaves room for every Target.
            *self = Self::default();
        }
        Some(key)
    }

    pub fn next_due(&self) -> Option<Instant> {
        self.lanes.iter().filter_map(|lane| lane.front()).map(|(due, _)| *due).min()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_object_waits_once_and_targets_go_last() {
        let (target, cluster) = (ObjectKey::new(Kind::Target, "net", "a"), ObjectKey::new(Kind::Cluster, "net", "c"));
        let (mut queue, start) = (Queue::default(), Instant::now());
        for key in [&target, &target, &cluster] {
            queue.push(key.clone(), start);
        }
        assert_eq!(queue.pop(start), None);
        assert_eq!(queue.next_due(), Some(start + OTHER_SETTLE));
        assert_eq!(std::iter::from_fn(|| queue.pop(start + TARGET_SETTLE)).collect::<Vec<_>>(), [cluster, target]);
    }
}
