//! Which devices answered the operator's handshake, and how long the manager rests from those that did not.

use std::{
    collections::BTreeMap,
    sync::Arc,
    time::{Duration, Instant},
};

use fleet_model::TargetKey;

use crate::{Config, Target};

/// A device that waits for its turn is asked again this often, in case it has come up.
const ASK_AGAIN: Duration = Duration::from_secs(10);
/// After a slow dial of a silent device, the manager is left free for this many times as long.
const REST_FACTOR: u32 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Handshake {
    FirstUnderWay,
    Answered,
    Unanswered {
        again: Instant,
    },
    /// The last one went unanswered, and the next is under way.
    AgainUnderWay,
}

#[derive(Debug, Default)]
pub struct Handshakes {
    /// Each with the address that was asked.
    by_target: BTreeMap<TargetKey, (Arc<str>, Handshake)>,
    /// When the dial of a silent device began, while it lasts.
    slow_dial: Option<Instant>,
    /// Until then, no device that is known to be silent is dialled again.
    resting_until: Option<Instant>,
}

impl Handshakes {
    fn state(&self, target: &TargetKey) -> Option<Handshake> {
        self.by_target.get(target).map(|(_, state)| *state)
    }

    /// Whether the device answered when it was last asked.
    pub fn answered(&self, target: &TargetKey) -> Option<bool> {
        match self.state(target)? {
            Handshake::FirstUnderWay => None,
            Handshake::Answered => Some(true),
            Handshake::Unanswered { .. } | Handshake::AgainUnderWay => Some(false),
        }
    }

    pub fn is_due(&self, target: &TargetKey, now: Instant) -> bool {
        self.state(target).is_none_or(|state| matches!(state, Handshake::Unanswered { again } if again <= now))
    }

    pub fn under_way(&self) -> usize {
        let states = self.by_target.values().map(|(_, state)| state);
        states.filter(|state| matches!(state, Handshake::FirstUnderWay | Handshake::AgainUnderWay)).count()
    }

    pub fn is_empty(&self) -> bool {
        self.by_target.is_empty()
    }

    pub fn begin(&mut self, target: &Target) {
        let state =
            if self.by_target.contains_key(&target.name) { Handshake::AgainUnderWay } else { Handshake::FirstUnderWay };
        self.by_target.insert(target.name.clone(), (target.address.clone(), state));
    }

    pub fn end(&mut self, target: &Target, answered: bool, now: Instant) {
        if let Some((_, state)) = self.by_target.get_mut(&target.name).filter(|(address, _)| *address == target.address)
        {
            *state = if answered { Handshake::Answered } else { Handshake::Unanswered { again: now + ASK_AGAIN } };
        }
    }

    /// Forgets the devices that have gone, or have another address.
    pub fn retain_desired(&mut self, desired: &Config) {
        self.by_target
            .retain(|key, (address, _)| desired.targets.get(key).is_some_and(|target| target.address == *address));
    }

    pub fn note_dial(&mut self, target: &TargetKey, failed_before: bool, now: Instant) {
        if failed_before && self.answered(target) != Some(true) {
            self.slow_dial = Some(now);
        }
        self.by_target.remove(target);
    }

    pub fn note_idle_manager(&mut self, now: Instant) {
        if let Some(started) = self.slow_dial.take() {
            self.resting_until = Some(now + (now - started) * REST_FACTOR);
        }
    }

    pub fn is_resting(&self, now: Instant) -> bool {
        self.resting_until.is_some_and(|until| now < until)
    }
}
