//! Follows the collector's queue of target changes, which can be seen only by what has not arrived.

use std::{collections::BTreeSet, time::Duration};

use fleet_supervision::RetryDelay;
use tokio::time::Instant;

use crate::{Key, Observation};

/// An idle manager takes a change within milliseconds.
const FIRST_PATIENCE: Duration = Duration::from_secs(2);
const LONGEST_PATIENCE: Duration = Duration::from_mins(1);
/// A device that accepts TCP and says nothing holds the manager for 20 s, whatever its timeout.
const SILENT_DEVICE: Duration = Duration::from_secs(25);
/// No device is this slow to list its capabilities, and the manager has no timeout for it.
const WEDGED: Duration = Duration::from_secs(20);

#[derive(Debug)]
pub struct Queue {
    /// Unconfirmed changes that are presumably waiting.
    pub waiting: BTreeSet<Key>,
    /// Unconfirmed changes that the manager should have taken by now.
    pub lost: BTreeSet<Key>,
    /// When the manager was last seen to be alive or idle.
    moved: Instant,
    /// When `waiting` last began to wait, and for how long it may.
    sent: Instant,
    wait: Duration,
    patience: RetryDelay,
}

impl Queue {
    pub fn new(now: Instant) -> Self {
        let patience = RetryDelay::new(FIRST_PATIENCE * 2, LONGEST_PATIENCE);
        Self { waiting: BTreeSet::new(), lost: BTreeSet::new(), moved: now, sent: now, wait: FIRST_PATIENCE, patience }
    }

    pub fn observe(&mut self, observed: &Observation, now: Instant) {
        let unconfirmed = observed.unconfirmed();
        let was_idle = self.waiting.is_empty() && self.lost.is_empty();
        if was_idle || !self.waiting.is_subset(&unconfirmed) || !self.lost.is_subset(&unconfirmed) {
            self.patience.reset();
            (self.moved, self.sent, self.wait) = (now, now, FIRST_PATIENCE);
        } else if observed.is_connecting() {
            self.moved = now;
        }
        self.lost.retain(|key| unconfirmed.contains(key));
        self.waiting = unconfirmed.difference(&self.lost).cloned().collect();

        let busy = observed.running.values().filter(|running| running.is_connecting() || running.awaits_capabilities());
        let stall = busy.map(|running| Duration::from_nanos(running.config.timeout) + SILENT_DEVICE).max();
        if !self.waiting.is_empty() && now - self.sent > self.wait.max(stall.unwrap_or_default()) {
            self.lost.append(&mut self.waiting);
            self.wait = self.patience.advance();
        }
    }

    pub fn push(&mut self, key: &Key, now: Instant) {
        if self.waiting.is_empty() {
            self.sent = now;
            if self.lost.is_empty() {
                self.moved = now;
            }
        }
        self.lost.remove(key);
        self.waiting.insert(key.clone());
    }

    /// The device for which the manager has been waiting too long, if it takes no changes any more.
    pub fn wedged_by<'a>(&self, observed: &'a Observation, now: Instant) -> Option<&'a Key> {
        let stuck = !(self.waiting.is_empty() && self.lost.is_empty()) && now - self.moved > WEDGED;
        let suspects = observed.running.values().filter(|running| stuck && running.is_connected_and_quiet());
        // Others may look alike, with a finished ONCE, but the manager got past them.
        suspects
            .max_by_key(|running| (running.awaits_capabilities(), running.state.last_updated))
            .map(|running| &running.name)
    }
}
