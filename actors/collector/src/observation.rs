//! What a collector stores, what it really runs, and what has passed through it.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use fleet_model::{
    SubscriptionKey, TargetKey,
    health::{Cause, ConnectionState, Fault, TargetPhase},
};
use k8s_openapi::jiff::Timestamp;

use crate::{ClientError, Config, Counters, Target, device_errors};

pub type RunningTargets = BTreeMap<TargetKey, RunningTarget>;

#[derive(Clone, Debug, Default)]
pub struct Observation {
    pub stored: Arc<Config>,
    pub running: Arc<RunningTargets>,
    /// These are read first, so the error of a failure that they count is already in `running`.
    pub counters: Arc<Counters>,
    /// Why the counters are those of an earlier poll. They then say nothing about any stream.
    pub counters_error: Option<ClientError>,
    /// The streams that are open at this moment. They are read only while there is doubt about one.
    pub open_streams: Option<Arc<BTreeSet<(TargetKey, SubscriptionKey)>>>,
}

/// A target as the collector's manager has it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RunningTarget {
    /// The timeout and the list tell which version of the target the manager has.
    pub timeout: u64,
    pub subscriptions: Arc<[SubscriptionKey]>,
    /// `Running` says only that a start was attempted.
    pub phase: TargetPhase,
    /// This is missing when the collector could not even make a client.
    pub connection: Option<ConnectionState>,
    /// There is one error for the whole target. Any stream's failure replaces it, and any stream's first response
    /// clears it.
    pub error: Option<Fault>,
    /// Whether each stream was open when the state last changed. One that has not answered yet may show as closed.
    pub streams: Arc<BTreeMap<SubscriptionKey, bool>>,
    pub last_updated: Option<Timestamp>,
}

/// The state of the collector's connection to a device.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Link {
    /// The manager has not taken the target yet, or is still logging in.
    Starting,
    Up,
    /// The start failed, or someone stopped the target.
    Failed(Fault),
    /// The connection broke, and the collector is restoring it and the streams.
    Broken(Fault),
}

impl RunningTarget {
    fn has_taken(&self, stored: &Target) -> bool {
        // A list may repeat its last name, which the manager keeps or drops as it likes.
        fn distinct(list: &[SubscriptionKey]) -> impl Iterator<Item = &SubscriptionKey> {
            list.chunk_by(SubscriptionKey::eq).filter_map(<[_]>::first)
        }
        self.timeout == stored.settings.timeout && distinct(&self.subscriptions).eq(distinct(&stored.subscriptions))
    }

    pub fn shows_open(&self, subscription: &SubscriptionKey) -> bool {
        self.streams.get(subscription) == Some(&true)
    }

    fn is_quiet(&self) -> bool {
        self.phase == TargetPhase::Running && self.error.is_none() && !self.streams.values().any(|open| *open)
    }

    /// Whether the manager waits for this device to answer, which holds up all other changes.
    pub(crate) fn is_connecting(&self) -> bool {
        self.phase == TargetPhase::Starting || (self.is_quiet() && self.connection == Some(ConnectionState::Connecting))
    }

    pub(crate) fn is_connected_and_quiet(&self) -> bool {
        self.connection == Some(ConnectionState::Ready) && (self.is_quiet() || self.phase == TargetPhase::Starting)
    }

    /// Whether it is connected for the first time, with no subscription started yet.
    pub(crate) fn awaits_capabilities(&self) -> bool {
        self.is_connected_and_quiet() && self.streams.is_empty()
    }

    /// Whether it is shown between the start of its first connection and that of its streams.
    pub(crate) fn seems_to_log_in(&self) -> bool {
        self.is_quiet() && self.streams.is_empty()
    }

    /// Whether only a [marker](crate::start_markers) tells that its start has failed.
    pub(crate) fn has_lost_error(&self) -> bool {
        self.phase == TargetPhase::Failed && self.error.is_none()
    }

    /// Whether a stream has ended with an error and waits for the collector to open it again.
    pub(crate) fn may_be_retrying(&self) -> bool {
        self.phase == TargetPhase::Running && self.error.is_some() && self.streams.values().any(|open| !open)
    }

    pub fn link(&self) -> Link {
        let is_broken = |error: &&Fault| match self.connection {
            Some(ConnectionState::Ready) => false,
            // gRPC lets a connection without streams go idle, which is no fault after a ONCE.
            Some(ConnectionState::Idle) => device_errors::is_about_connection(error.cause),
            _ => true,
        };
        match (self.phase, self.error.as_ref().filter(is_broken)) {
            _ if self.has_lost_error() => {
                Link::Failed(Fault::new(Cause::Unexplained, "the collector started no stream, and shows no error"))
            }
            (TargetPhase::Failed | TargetPhase::Stopped, _) => Link::Failed(
                self.error
                    .clone()
                    .unwrap_or_else(|| Fault::new(Cause::Unexplained, "the collector stopped the target")),
            ),
            (TargetPhase::Running, Some(error)) => Link::Broken(error.clone()),
            (TargetPhase::Running, None) if !self.is_connecting() && !self.streams.is_empty() => Link::Up,
            _ => Link::Starting,
        }
    }
}

impl Observation {
    /// Whether the collector stores and runs the very same as before. Its counters may have moved.
    pub fn repeats(&self, earlier: &Self) -> bool {
        Arc::ptr_eq(&self.stored, &earlier.stored)
            && Arc::ptr_eq(&self.running, &earlier.running)
            && self.counters_error.is_some() == earlier.counters_error.is_some()
    }

    pub fn link(&self, target: &TargetKey) -> Link {
        self.running.get(target).map_or(Link::Starting, RunningTarget::link)
    }

    /// Whether a stream is open, by the best evidence at hand.
    pub(crate) fn is_open(&self, target: &TargetKey, subscription: &SubscriptionKey) -> bool {
        match &self.open_streams {
            Some(open) => open.contains(&(target.clone(), subscription.clone())),
            None => self.running.get(target).is_some_and(|running| running.shows_open(subscription)),
        }
    }

    /// Whether this poll has asked, and found one.
    pub(crate) fn has_open_stream(&self, target: &TargetKey) -> bool {
        self.open_streams.as_ref().is_some_and(|open| open.iter().any(|(key, _)| key == target))
    }

    /// The targets whose creation, change or removal is stored but has not reached the manager.
    /// Such a change is either queued or lost.
    pub(crate) fn unconfirmed(&self) -> BTreeSet<TargetKey> {
        let is_taken =
            |key, stored| self.running.get(key).is_some_and(|running: &RunningTarget| running.has_taken(stored));
        let changes = self.stored.targets.iter().filter(|(key, stored)| !is_taken(*key, stored)).map(|(key, _)| key);
        changes.chain(self.being_removed()).cloned().collect()
    }

    /// The targets that still run although they are no longer stored.
    pub fn being_removed(&self) -> impl Iterator<Item = &TargetKey> {
        self.running.keys().filter(|key| !self.stored.targets.contains_key(*key))
    }

    pub(crate) fn is_connecting(&self) -> bool {
        self.running.values().any(RunningTarget::is_connecting)
    }

    /// Every target that the collector stores or runs. One that is both comes twice.
    pub fn targets(&self) -> impl Iterator<Item = &TargetKey> {
        self.stored.targets.keys().chain(self.running.keys())
    }
}
