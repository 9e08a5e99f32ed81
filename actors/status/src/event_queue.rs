//! Decides which Event is published next, so that nothing causes a storm of them. No I/O.

use std::{
    collections::{BTreeMap, HashMap, VecDeque},
    time::{Duration, Instant},
};

use fleet_resources::{Name, ObjectId};

use crate::Notice;

/// One object has this many Events of one reason in a window. The rest become one, when the window ends.
const EVENTS_IN_A_WINDOW: u64 = 10;
const WINDOW: Duration = Duration::from_mins(1);
/// A namespace of the same name may follow at once, so the API server is soon asked again.
const TERMINATING_FOR: Duration = Duration::from_secs(2);
/// Events past this many are dropped, since status holds the same facts.
const MAX_WAITING: usize = 1024;

/// An Event, and how many it stands for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Summary {
    pub notice: Notice,
    pub count: u64,
}

struct Window {
    end: Instant,
    count: u64,
    /// The latest of the Events that are over the limit.
    held: Option<Notice>,
}

#[derive(Default)]
pub struct EventQueue {
    waiting: VecDeque<Summary>,
    windows: BTreeMap<(ObjectId, String), Window>,
    /// The namespaces that are being deleted, and until when that is believed. Another may take the name.
    terminating: HashMap<Name, Instant>,
}

impl EventQueue {
    pub fn push(&mut self, notice: Notice, now: Instant) {
        if self.terminating.get(&notice.object.key.namespace).is_some_and(|until| now < *until) {
            return;
        }
        let key = (notice.object.clone(), notice.reason.clone());
        let window = self.windows.entry(key).or_insert(Window { end: now + WINDOW, count: 0, held: None });
        window.count += 1;
        if window.count > EVENTS_IN_A_WINDOW {
            window.held = Some(notice);
        } else if self.waiting.len() < MAX_WAITING {
            self.waiting.push_back(Summary { notice, count: 1 });
        }
    }

    pub fn pop(&mut self, now: Instant) -> Option<Summary> {
        self.terminating.retain(|_, until| now < *until);
        for (_, window) in self.windows.extract_if(.., |_, window| window.end <= now) {
            if let Some(mut notice) = window.held {
                let count = window.count - EVENTS_IN_A_WINDOW;
                notice.message = format!("The last of {count} more in a minute: {}", notice.message);
                self.waiting.push_back(Summary { notice, count });
            }
        }
        self.waiting.pop_front()
    }

    /// When [`Self::pop`] will have a summary.
    pub fn next_due(&self) -> Option<Instant> {
        self.windows.values().filter(|window| window.held.is_some()).map(|window| window.end).min()
    }

    /// All that goes wrong in a namespace that is being deleted is meant to, so its Events are dropped.
    pub fn note_terminating(&mut self, namespace: &Name, now: Instant) {
        self.terminating.insert(namespace.clone(), now + TERMINATING_FOR);
        self.waiting.retain(|summary| summary.notice.object.key.namespace != *namespace);
        self.windows.retain(|(object, _), _| object.key.namespace != *namespace);
    }
}

#[cfg(test)]
mod tests {
    use fleet_resources::{Kind, ObjectKey};

    use super::*;

    fn notice(namespace: &str, reason: &str, number: u64) -> Notice {
        let object = ObjectId { key: ObjectKey::new(Kind::Pipeline, namespace, "p"), uid: "u".into() };
        Notice { object, warning: true, reason: reason.to_owned(), message: number.to_string() }
    }

    fn pop_all(queue: &mut EventQueue, now: Instant) -> Vec<Summary> {
        std::iter::from_fn(|| queue.pop(now)).collect()
    }

    #[test]
    fn a_storm_becomes_a_few_events_and_a_summary_that_counts_the_rest() {
        let mut queue = EventQueue::default();
        let start = Instant::now();
        (0..10_000).for_each(|number| queue.push(notice("net", "Storm", number), start));
        queue.push(notice("net", "Other", 0), start);
        assert_eq!(pop_all(&mut queue, start).len(), 11);
        assert_eq!(queue.next_due(), Some(start + WINDOW));
        let [summary] = &pop_all(&mut queue, start + WINDOW)[..] else { unreachable!() };
        assert_eq!(summary.count, 9_990);
        assert_eq!(summary.notice.message, "The last of 9990 more in a minute: 9999");
        assert!(queue.windows.is_empty());
    }

    #[test]
    fn a_namespace_that_is_being_deleted_has_no_events_and_its_successor_has() {
        let mut queue = EventQueue::default();
        let start = Instant::now();
        (0..100).for_each(|number| queue.push(notice("going", "Storm", number), start));
        queue.note_terminating(&"going".into(), start);
        queue.push(notice("going", "Storm", 0), start);
        queue.push(notice("net", "Storm", 0), start);
        assert_eq!(pop_all(&mut queue, start + WINDOW), [Summary { notice: notice("net", "Storm", 0), count: 1 }]);
        queue.push(notice("going", "Storm", 0), start + WINDOW);
        assert_eq!(pop_all(&mut queue, start + WINDOW).len(), 1);
    }
}
