//! Which pod is replaced next, and when an extra pod stands in.
//!
//! All of it follows from the pods as they are, so a new operator carries on where the last one stopped.

use std::time::{Duration, Instant};

use fleet_model::{
    Ordinal, Uid,
    assignment::SyncState,
    pod::{DownReason, PodState},
};

use crate::{
    Placement,
    pod_health::PodHealth,
    pods::{Occupancy, PodRecord, Pods},
};

/// If Kubernetes finds no place for the extra pod within this time, a rollout uses the room that the others have.
const STAND_IN_PATIENCE: Duration = Duration::from_secs(30);
/// A pod that is being deleted is not held for such a one. The request must be gone before that pod is.
const PATIENCE_WHILE_DELETING: Duration = Duration::from_secs(7);

/// The extra pod, whose ordinal follows those of the Cluster's replicas.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum StandIn {
    #[default]
    Unneeded,
    /// It does not exist yet, or has no node.
    Requested { since: Instant, until: Instant },
    /// It cannot be had. Asking on would let it take the quota or the node of a pod that is being replaced.
    Withdrawn,
    /// It has a node, and has yet to answer.
    Starting,
    /// It takes Targets like any other pod.
    Serving,
}

impl StandIn {
    pub fn is_wanted(self) -> bool {
        !matches!(self, Self::Unneeded | Self::Withdrawn)
    }

    /// Advances while one is needed and has no node.
    fn ask(self, is_deleting: bool, lacks_room: bool, now: Instant) -> Self {
        let is_stalled = lacks_room && !is_deleting;
        let since = match self {
            Self::Withdrawn if !is_stalled => return self,
            Self::Requested { since, .. } => since,
            _ => now,
        };
        let until = since + if is_deleting { PATIENCE_WHILE_DELETING } else { STAND_IN_PATIENCE };
        if now < until || is_stalled { Self::Requested { since, until } } else { Self::Withdrawn }
    }
}

#[derive(Default)]
pub struct Rollout {
    pub stand_in: StandIn,
    /// The outdated pod that is being emptied.
    turn: Option<(Ordinal, Uid)>,
}

fn is_in_service(record: &PodRecord) -> bool {
    record.is_reached() && !record.pod.terminating && !record.health.was_evicted()
}

/// Whether it surely does nothing for the Cluster, or has been given up on.
fn is_lost(record: &PodRecord) -> bool {
    record.pod.collector().is_none() || (record.health == PodHealth::Evicted && !record.is_reached())
}

fn has_no_node(record: &PodRecord) -> bool {
    matches!(record.pod.state, PodState::Down(DownReason::Missing | DownReason::Unschedulable))
}

/// Whether a pod of the new template runs all that the old one does.
fn is_as_good_as(new: &PodRecord, old: &PodRecord) -> bool {
    let old_faults = old.report.as_ref().map(|report| &report.plugin_faults);
    let mut new_faults = new.report.iter().flat_map(|report| report.plugin_faults.keys());
    new.sync() == SyncState::Synced && new_faults.all(|key| old_faults.is_some_and(|faults| faults.contains_key(key)))
}

impl Rollout {
    /// `lacks_room` says whether a pod that is draining has Targets that no other can take.
    pub fn update_stand_in(&mut self, replicas: usize, pods: &Pods, lacks_room: bool, now: Instant) {
        let regular = || (0..replicas).filter_map(|ordinal| pods.get(ordinal));
        let extra = pods.get(replicas);
        let is_rolling_out = regular().any(|record| record.pod.outdated && !record.pod.terminating);
        let is_standing_in = extra.is_some_and(|record| !record.pod.terminating) && !regular().all(is_in_service);
        self.stand_in = match extra.filter(|record| !has_no_node(record)) {
            _ if !(is_rolling_out || is_standing_in || lacks_room) => StandIn::Unneeded,
            Some(record) if record.is_reached() => StandIn::Serving,
            Some(_) => StandIn::Starting,
            None => self.stand_in.ask(regular().any(|record| record.pod.terminating), lacks_room, now),
        };
    }

    /// Gives the next pod its turn, once the last one is back and no Target is moving.
    pub fn update_turn(&mut self, replicas: usize, pods: &Pods, placement: &Placement, is_moving: bool) {
        self.turn.take_if(|(ordinal, uid)| {
            !pods.get(*ordinal).is_some_and(|record| record.pod.uid == *uid && record.pod.outdated)
        });
        if self.turn.is_some() || is_moving || !matches!(self.stand_in, StandIn::Serving | StandIn::Withdrawn) {
            return;
        }
        let size = replicas + usize::from(self.stand_in == StandIn::Serving);
        let members = || pods.iter().filter(|(ordinal, it)| *ordinal < size && !(it.pod.outdated && is_lost(it)));
        // The pod that an earlier operator had begun to empty has the least load.
        let outdated = members().filter(|(_, record)| record.pod.outdated);
        let Some((ordinal, next)) = outdated.rev().min_by_key(|(ordinal, _)| placement.load(*ordinal)) else { return };
        let is_fit = |record: &PodRecord| is_in_service(record) && (record.pod.outdated || is_as_good_as(record, next));
        if members().all(|(_, record)| is_fit(record)) {
            self.turn = Some((ordinal, next.pod.uid.clone()));
        }
    }

    pub fn turn(&self) -> Option<Ordinal> {
        self.turn.as_ref().map(|(ordinal, _)| *ordinal)
    }

    /// The outdated pods whose deletion loses nothing.
    pub fn replaceable(&self, replicas: usize, pods: &Pods) -> Vec<Uid> {
        let emptied = self.turn().and_then(|ordinal| pods.get(ordinal));
        let emptied = emptied.filter(|record| record.is_reached() && record.occupancy == Occupancy::Empty);

        // A pod that has crashed may recover, and the new template may never work. So that is tried on one pod only.
        let records = || pods.iter().map(|(_, record)| record);
        let is_proven = records().any(|record| !record.pod.outdated && record.is_reached());
        let is_on_trial = pods.iter().any(|(ordinal, it)| !it.pod.outdated && (ordinal < replicas || !has_no_node(it)));
        let limit = if is_proven { usize::MAX } else { usize::from(!is_on_trial) };
        let lost = records().rev().filter(|record| record.pod.outdated && is_lost(record)).take(limit);
        emptied.into_iter().chain(lost).map(|record| record.pod.uid.clone()).collect()
    }

    pub fn deadline(&self) -> Option<Instant> {
        let StandIn::Requested { until, .. } = self.stand_in else { return None };
        Some(until)
    }
}
