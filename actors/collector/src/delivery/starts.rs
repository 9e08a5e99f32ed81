//! How long each target has seemed to log in, which decides when it gets a [marker](crate::start_markers).

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use fleet_model::TargetKey;
use k8s_openapi::jiff::Timestamp;

use crate::{Observation, observation::Link};

#[derive(Debug)]
struct Start {
    /// The collector's time of the state that it shows.
    last_updated: Option<Timestamp>,
    slow_from: Instant,
}

#[derive(Debug, Default)]
pub struct Starts(BTreeMap<TargetKey, Start>);

impl Starts {
    /// A start is slow after half the login timeout, so that its marker is taken before it would count as hung.
    pub fn observe(&mut self, observed: &Observation, login_timeout: Duration, now: Instant) {
        let mut earlier = std::mem::take(&mut self.0);
        for (key, running) in observed.running.iter().filter(|(_, running)| running.link() == Link::Starting) {
            let unchanged = earlier.remove(key).filter(|start| start.last_updated == running.last_updated);
            let new = Start { last_updated: running.last_updated, slow_from: now + login_timeout / 2 };
            self.0.insert(key.clone(), unchanged.unwrap_or(new));
        }
    }

    pub fn slow(&self, now: Instant) -> impl Iterator<Item = &TargetKey> {
        self.0.iter().filter(move |(_, start)| start.slow_from <= now).map(|(key, _)| key)
    }

    pub fn deadlines(&self) -> impl Iterator<Item = Instant> {
        self.0.values().map(|start| start.slow_from)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}
