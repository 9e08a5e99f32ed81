//! The dials that the manager has begun, which show by a new target or a new timeout.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use fleet_model::TargetKey;

use crate::observation::{RunningTarget, RunningTargets};

#[derive(Debug)]
struct Dial {
    target: TargetKey,
    /// Whether an earlier poll showed the target with another timeout.
    is_reconnect: bool,
}

#[derive(Debug)]
pub struct Dials {
    running: Arc<RunningTargets>,
    /// The dials of the last poll that showed any. The manager has got past all earlier ones.
    latest: Vec<Dial>,
    /// When those have had their time to log in.
    deadline: Instant,
}

impl Dials {
    pub fn new(now: Instant) -> Self {
        Self { running: Arc::default(), latest: Vec::new(), deadline: now }
    }

    /// Returns whether the manager has begun any since the last poll.
    pub fn observe(&mut self, running: &Arc<RunningTargets>, login_timeout: Duration, now: Instant) -> bool {
        let earlier = std::mem::replace(&mut self.running, Arc::clone(running));
        let begun = running.iter().filter_map(|(key, target)| match earlier.get(key) {
            Some(before) if before.timeout == target.timeout => None,
            before => Some(Dial { target: key.clone(), is_reconnect: before.is_some() }),
        });
        let begun: Vec<_> = begun.collect();
        if begun.is_empty() {
            return false;
        }
        self.latest = begun;
        self.deadline = now + login_timeout;
        true
    }

    /// Whether the manager may still be waiting for a login.
    pub fn is_any_under_way(&self, now: Instant) -> bool {
        self.latest.iter().any(|dial| self.is_under_way(dial, now))
    }

    pub fn reconnects_under_way(&self, now: Instant) -> impl Iterator<Item = &TargetKey> {
        self.latest
            .iter()
            .filter(move |dial| dial.is_reconnect && self.is_under_way(dial, now))
            .map(|dial| &dial.target)
    }

    /// A reconnect shows only the old streams as closed, as a finished `ONCE` does, so just its age tells them apart.
    fn is_under_way(&self, dial: &Dial, now: Instant) -> bool {
        now <= self.deadline && self.running.get(&dial.target).is_some_and(RunningTarget::is_connected_and_quiet)
    }
}
