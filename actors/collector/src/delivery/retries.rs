//! Targets whose start failed. The collector never tries them again, so the operator does.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use fleet_model::{
    RetryDelay, TargetKey,
    health::{ConnectionState, Fault},
};

use super::queue::UnconfirmedChanges;
use crate::{Config, Observation, Target, observation::Link};

const FIRST_RETRY: Duration = Duration::from_secs(4);
const LONGEST_RETRY: Duration = Duration::from_mins(1);

#[derive(Debug)]
pub struct FailedTarget {
    /// The version that failed. Other settings deserve a fresh start.
    pub tried: Target,
    pub due: Instant,
    /// Status keeps these two while the target is out of the collector or being dialled again.
    pub fault: Fault,
    pub connection: Option<ConnectionState>,
    /// Whether the collector has shown no error for any of its starts.
    pub is_error_lost: bool,
    delay: RetryDelay,
}

#[derive(Debug, Default)]
pub struct TargetRetries(BTreeMap<TargetKey, FailedTarget>);

impl TargetRetries {
    pub fn get(&self, target: &TargetKey) -> Option<&FailedTarget> {
        self.0.get(target)
    }

    pub fn iter(&self) -> impl Iterator<Item = &FailedTarget> {
        self.0.values()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn observe(&mut self, observed: &Observation, queue: &UnconfirmedChanges, now: Instant) {
        for (key, stored) in observed.stored.targets.iter().filter(|(key, _)| !queue.is_waiting(key)) {
            let Some(running) = observed.running.get(key) else { continue };
            match running.link() {
                Link::Starting => {}
                Link::Up | Link::Broken(_) => {
                    self.0.remove(key);
                }
                Link::Failed(fault) => {
                    let failed = self.0.entry(key.clone()).or_insert_with(|| {
                        let mut delay = RetryDelay::new(FIRST_RETRY, LONGEST_RETRY);
                        let due = now + delay.advance();
                        FailedTarget {
                            tried: stored.clone(),
                            due,
                            fault: fault.clone(),
                            connection: running.connection,
                            is_error_lost: true,
                            delay,
                        }
                    });
                    if !running.has_lost_error() {
                        failed.fault = fault;
                        failed.is_error_lost = false;
                    }
                }
            }
        }
    }

    /// Forgets the targets that are no longer desired, or desired otherwise. `stored` has its real secrets.
    pub fn retain_desired(&mut self, desired: &Config, stored: &Config) {
        for (key, failed) in self.0.iter_mut().filter(|(_, failed)| failed.tried.has_masked_secret()) {
            if let Some(unmasked) = stored.targets.get(key) {
                failed.tried = unmasked.clone();
            }
        }
        self.0.retain(|key, failed| desired.targets.get(key).is_some_and(|target| target.connects_like(&failed.tried)));
    }

    pub fn note_dial(&mut self, target: &TargetKey, now: Instant) {
        if let Some(failed) = self.0.get_mut(target) {
            failed.due = now + failed.delay.advance();
        }
    }
}
