//! What an assigner says about how far it has got.

use fleet_model::{
    Name, TargetKey, Uid,
    cluster::{PlacementParams, Progress, RolloutStall, StallCause},
};

use super::TargetAssigner;
use crate::{
    Counts, TargetCounts,
    pods::{Occupancy, PodRecord, Pods},
};

fn names<'a>(targets: impl Iterator<Item = &'a TargetKey>) -> Vec<Name> {
    targets.filter_map(TargetKey::target_name).map(Name::from).collect()
}

impl TargetAssigner {
    pub fn progress(&self, params: &PlacementParams, pods: &Pods) -> Progress {
        // A surplus pod goes only when it has confirmed that it is empty, and has flushed its outputs.
        let draining = pods.iter().rfind(|(_, record)| record.is_reached() && record.occupancy != Occupancy::Empty);
        let moving = self.rebalance_owed || self.is_handing_over();
        let is_even = !moving
            && !self.rebalance_unconfirmed
            && self.unmoved.is_empty()
            && !pods.iter().any(|(_, record)| record.health.was_evicted());
        Progress {
            needed_replicas: draining.map_or(0, |(ordinal, _)| ordinal + 1).max(params.replicas),
            needs_stand_in: self.rollout.stand_in.is_wanted(),
            balanced_for: if is_even { params.replicas } else { 0 },
            unassigned: self.placement.unassigned(),
            moving,
        }
    }

    pub fn replaceable(&self, params: &PlacementParams, pods: &Pods) -> Vec<Uid> {
        self.rollout.replaceable(params.replicas, pods)
    }

    pub fn stall(&self, pods: &Pods) -> Option<RolloutStall> {
        let ordinal = self.rollout.turn()?;
        let record = pods.get(ordinal)?;
        let staying = record.streaming().filter(|target| self.placement.owner(target) == Some(ordinal));
        let (stranded, unresolved): (Vec<_>, Vec<_>) = staying.partition(|target| self.stranded.contains(*target));
        let causes = [
            (StallCause::NoRoom, names(stranded.into_iter())),
            (StallCause::Failing, names(self.moves.failing_from(ordinal, pods))),
            (StallCause::Unresolved, names(unresolved.into_iter())),
        ];
        let (cause, targets) = causes.into_iter().find(|(_, targets)| !targets.is_empty())?;
        Some(RolloutStall { pod: record.pod.name.clone(), cause, targets })
    }

    pub fn waiting_for_room(&self) -> Vec<Name> {
        names(self.stranded.iter().filter(|target| self.waits_for_room(target)))
    }

    /// A Target that a Pipeline selects is expected to stream, even if that Pipeline is broken.
    pub fn counts(&self, selected: usize, pods: &Pods) -> Counts {
        let of_pod = |ordinal, record: &PodRecord| TargetCounts {
            expected: self.placement.count(ordinal),
            assigned: record.given.len(),
            streaming: record.report.as_ref().map_or(0, |report| report.flowing),
        };
        Counts {
            cluster: TargetCounts {
                expected: selected,
                assigned: self.placement.assigned(),
                // A Target that overlaps streams on two pods.
                streaming: pods.reports().map(|report| report.flowing).sum::<usize>().min(self.placement.assigned()),
            },
            unassigned: self.placement.unassigned(),
            pods: pods.iter().map(|(ordinal, record)| (record.pod.name.clone(), of_pod(ordinal, record))).collect(),
        }
    }
}
