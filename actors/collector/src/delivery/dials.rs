//! The dials that the manager has begun, which show by a new target or a new timeout.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use fleet_model::TargetKey;

use crate::observation::{RunningTarget, RunningTargets};

#[derive(Debug)]
pub struct Dials {
    running: Arc<RunningTargets>,
    /// The dials of the last poll that showed any. The manager has got past all earlier ones.
    latest: Vec<TargetKey>,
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
        let is_new = |key, target: &RunningTarget| earlier.get(key).is_none_or(|it| it.timeout != target.timeout);
        let begun = running.iter().filter(|(key, target)| is_new(*key, target));
        let begun: Vec<_> = begun.map(|(key, _)| key.clone()).collect();
        if begun.is_empty() {
            return false;
        }
        self.latest = begun;
        self.deadline = now + login_timeout;
        true
    }

    /// The targets whose login the manager may still be waiting for. A reconnect shows only the old streams as closed,
    /// as a finished `ONCE` does, so just its age tells the two apart.
    pub fn under_way(&self, now: Instant) -> impl Iterator<Item = &TargetKey> {
        let is_quiet = |key: &&TargetKey| self.running.get(*key).is_some_and(RunningTarget::is_connected_and_quiet);
        self.latest.iter().filter(move |_| now <= self.deadline).filter(is_quiet)
    }
}
