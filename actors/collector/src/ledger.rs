//! What only the passing of time can tell: which changes were lost, and what is due.
//!
//! Nothing here is needed for correctness. A new ledger merely waits a little longer.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use fleet_supervision::RetryDelay;
use tokio::time::Instant;

use crate::{Health, Key, Observation, Purpose, Step};

/// An idle manager takes a change within milliseconds.
const FIRST_PATIENCE: Duration = Duration::from_secs(2);
const LONGEST_PATIENCE: Duration = Duration::from_mins(1);
/// A device that accepts TCP and says nothing holds the manager for 20 s, whatever its timeout.
const SILENT_DEVICE: Duration = Duration::from_secs(25);
/// A stream counts as open only after its first response, which a busy device may be slow to give.
const FIRST_REPAIR: Duration = Duration::from_secs(3);
const LONGEST_REPAIR: Duration = Duration::from_mins(1);

#[derive(Debug)]
struct Repair {
    due: Instant,
    delay: RetryDelay,
    /// Whether the last thing sent for the target was a repair rather than a wanted change.
    under_way: bool,
}

#[derive(Debug)]
pub struct Ledger {
    /// Unconfirmed changes that are presumably in the manager's queue.
    queued: BTreeSet<Key>,
    /// Unconfirmed changes that the manager should have taken by now.
    lost: BTreeSet<Key>,
    /// When the queue last moved, and how long to wait for it to move again.
    progress: Instant,
    wait: Duration,
    patience: RetryDelay,
    repairs: BTreeMap<Key, Repair>,
    next_polls: BTreeMap<Key, Instant>,
    now: Instant,
}

impl Ledger {
    pub fn new(now: Instant) -> Self {
        Self {
            queued: BTreeSet::new(),
            lost: BTreeSet::new(),
            progress: now,
            wait: FIRST_PATIENCE,
            patience: RetryDelay::new(FIRST_PATIENCE * 2, LONGEST_PATIENCE),
            repairs: BTreeMap::new(),
            next_polls: BTreeMap::new(),
            now,
        }
    }

    pub fn observe(&mut self, observed: &Observation, now: Instant) {
        self.now = now;
        self.follow_queue(observed);
        self.follow_health(observed);
        let polled = observed.stored.flows.subscriptions.iter().filter_map(|(key, subscription)| {
            let due = now + subscription.poll_interval()?;
            Some((key.clone(), self.next_polls.get(key).map_or(due, |earlier| *earlier)))
        });
        self.next_polls = polled.collect();
    }

    fn follow_queue(&mut self, observed: &Observation) {
        let unconfirmed = observed.unconfirmed();
        self.lost.retain(|key| unconfirmed.contains(key));
        if !self.queued.is_subset(&unconfirmed) {
            self.patience.reset();
            (self.progress, self.wait) = (self.now, FIRST_PATIENCE);
        } else if self.queued.is_empty() {
            self.progress = self.now;
        }
        self.queued = unconfirmed.difference(&self.lost).cloned().collect();

        let dialling = observed.running.values().filter(|running| running.may_be_dialling());
        let stall = dialling.map(|running| Duration::from_nanos(running.config.timeout) + SILENT_DEVICE).max();
        if !self.queued.is_empty() && self.now - self.progress > self.wait.max(stall.unwrap_or_default()) {
            self.lost.append(&mut self.queued);
            self.wait = self.patience.advance();
        }
    }

    fn follow_health(&mut self, observed: &Observation) {
        self.repairs
            .retain(|key, _| observed.stored.targets.contains_key(key) && observed.health(key) != Health::Streaming);
        for key in observed.stored.targets.keys() {
            if matches!(observed.health(key), Health::Failed | Health::Dead(_)) {
                self.repairs.entry(key.clone()).or_insert_with(|| {
                    let mut delay = RetryDelay::new(FIRST_REPAIR, LONGEST_REPAIR);
                    Repair { due: self.now + delay.advance(), delay, under_way: false }
                });
            }
        }
    }

    /// Notes a step that is about to be sent.
    pub fn record(&mut self, step: &Step) {
        for key in &step.targets {
            self.lost.remove(key);
            if self.queued.is_empty() {
                self.progress = self.now;
            }
            self.queued.insert(key.clone());
            match self.repairs.get_mut(key) {
                Some(repair) if step.purpose == Purpose::Repair => {
                    (repair.due, repair.under_way) = (self.now + repair.delay.advance(), true);
                }
                // New settings deserve a prompt retry.
                _ => drop(self.repairs.remove(key)),
            }
        }
    }

    pub(crate) fn queued(&self) -> &BTreeSet<Key> {
        &self.queued
    }

    pub(crate) fn is_lost(&self, key: &str) -> bool {
        self.lost.contains(key)
    }

    /// The targets whose repair is due, those that have waited longest first.
    pub(crate) fn due_repairs(&self) -> Vec<&Key> {
        let mut due: Vec<_> = self.repairs.iter().filter(|(_, repair)| repair.due <= self.now).collect();
        due.sort_by_key(|(_, repair)| repair.due);
        due.into_iter().map(|(key, _)| key).collect()
    }

    pub(crate) fn is_poll_due(&self, subscription: &str) -> bool {
        self.next_polls.get(subscription).is_some_and(|due| *due <= self.now)
    }

    /// Whether a wanted change has yet to reach the manager. Repairs do not count.
    pub fn awaits_changes(&self) -> bool {
        let repairing = |key| self.repairs.get(key).is_some_and(|repair: &Repair| repair.under_way);
        !self.queued.iter().chain(&self.lost).all(repairing)
    }

    /// When something falls due without any change.
    pub fn next_due(&self) -> Option<Instant> {
        self.repairs.values().map(|repair| repair.due).chain(self.next_polls.values().copied()).min()
    }
}
