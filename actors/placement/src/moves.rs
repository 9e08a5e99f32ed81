//! Takes a Target that streams from one pod to another, with as short a gap as its device allows.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use fleet_model::{
    Ordinal, TargetKey,
    assignment::SyncState,
    cluster::Handover,
    health::{Cause, StreamHealth, TargetHealth},
};

use crate::pods::{PodRecord, Pods};

/// A pod dials one device at a time, so more would only keep more devices on two pods.
const OVERLAPS_FOR_ONE_POD: usize = 8;
/// This leaves time for slow logins, and for a trial of the password.
const MOVE_TIME: Duration = Duration::from_mins(2);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Move {
    pub from: Ordinal,
    pub to: Ordinal,
    pub stage: Stage,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// The old pod keeps the Target until the new one has time for it.
    Queued,
    /// Both pods have it, until the new one's data arrives.
    Overlapping { deadline: Instant },
    /// It is taken from both, since the device must be free before the new pod dials.
    Stopping { deadline: Instant },
    /// Only the new pod has it. The next move waits, so that no device waits for another's login.
    Starting { deadline: Instant },
}

/// What the new pod says about the streams that flow on the old one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Arrival {
    Pending,
    Complete,
    /// The device has no room for a second session.
    NoSession,
    Failing,
}

fn arrival(old: Option<&TargetHealth>, new: Option<&TargetHealth>) -> Arrival {
    let Some(new) = new.filter(|new| !new.streams.is_empty()) else { return Arrival::Pending };
    let matters = |key| old.is_none_or(|old| old.streams.get(key).is_some_and(StreamHealth::is_flowing));
    let missing = || new.streams.iter().filter(|(key, it)| matters(*key) && !it.is_flowing()).map(|(_, it)| it.fault());
    if missing().flatten().any(|fault| fault.cause == Cause::SessionLimit) {
        Arrival::NoSession
    } else if missing().any(|fault| fault.is_none()) {
        Arrival::Pending
    } else if missing().next().is_some() {
        Arrival::Failing
    } else {
        Arrival::Complete
    }
}

/// How a Target is doing on a pod that has been given it, and answers.
fn health_on<'a>(pods: &'a Pods, pod: Ordinal, target: &TargetKey) -> Option<&'a TargetHealth> {
    let record = pods.get(pod).filter(|record| record.is_reached() && record.is_given(target))?;
    record.report.as_ref()?.targets.get(target).map(AsRef::as_ref)
}

fn streams_on(pods: &Pods, pod: Ordinal, target: &TargetKey) -> bool {
    health_on(pods, pod, target).is_some_and(TargetHealth::has_flowing_stream)
}

fn takes_moves(record: &PodRecord) -> bool {
    record.is_reached() && !record.pod.terminating
}

impl Move {
    fn arrival(self, target: &TargetKey, pods: &Pods) -> Arrival {
        // A pod that has only been looked at shows a stream as open before any data has come.
        let is_judged = pods.get(self.to).is_some_and(|record| record.sync() != SyncState::Observed);
        arrival(health_on(pods, self.from, target), health_on(pods, self.to, target).filter(|_| is_judged))
    }

    /// The pods that are to have the Target.
    pub fn holders(self) -> Vec<Ordinal> {
        match self.stage {
            Stage::Queued => vec![self.from],
            Stage::Overlapping { .. } => vec![self.from, self.to],
            Stage::Stopping { .. } => Vec::new(),
            Stage::Starting { .. } => vec![self.to],
        }
    }

    /// The pod whose word on the Target counts.
    pub fn witness(self) -> Option<Ordinal> {
        self.holders().first().copied()
    }

    fn deadline(self) -> Option<Instant> {
        match self.stage {
            Stage::Queued => None,
            Stage::Overlapping { deadline } | Stage::Stopping { deadline } | Stage::Starting { deadline } => {
                Some(deadline)
            }
        }
    }

    /// Returns nothing once the move is over, or there is no stream left to protect.
    fn advance(self, target: &TargetKey, pods: &Pods, now: Instant) -> Option<Self> {
        let is_overdue = self.deadline().is_some_and(|deadline| deadline <= now);
        let stage = match (self.stage, self.arrival(target, pods)) {
            (Stage::Queued | Stage::Overlapping { .. }, _) if !streams_on(pods, self.from, target) => return None,
            (Stage::Queued | Stage::Overlapping { .. }, Arrival::Complete) => return None,
            (Stage::Overlapping { .. }, Arrival::NoSession) => Stage::Stopping { deadline: now + MOVE_TIME },
            (Stage::Overlapping { .. }, _) if is_overdue => Stage::Stopping { deadline: now + MOVE_TIME },
            _ if is_overdue => return None,
            (Stage::Stopping { deadline }, _) if !pods.iter().any(|(_, pod)| pod.may_still_have(target)) => {
                Stage::Starting { deadline }
            }
            (Stage::Starting { .. }, arrival) if arrival != Arrival::Pending => return None,
            (stage, _) => stage,
        };
        Some(Self { stage, ..self })
    }
}

#[derive(Default)]
pub struct Moves(BTreeMap<TargetKey, Move>);

impl Moves {
    pub fn get(&self, target: &TargetKey) -> Option<Move> {
        self.0.get(target).copied()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The Targets whose moves may advance at any time. Those that are queued change only with their health.
    pub fn under_way(&self) -> impl Iterator<Item = &TargetKey> {
        self.0.iter().filter(|(_, it)| it.stage != Stage::Queued).map(|(target, _)| target)
    }

    pub fn next_deadline(&self) -> Option<Instant> {
        self.0.values().filter_map(|it| it.deadline()).min()
    }

    pub fn has_any_to(&self, pod: Ordinal) -> bool {
        self.0.values().any(|it| it.to == pod)
    }

    /// Whether a Target can still leave this pod for one that will stay.
    pub fn has_way_out_of(&self, pod: Ordinal, pods: &Pods) -> bool {
        // A blocked pod doubles every stream that has left it, which is too much to pay for a device that fails.
        let is_blocked = pods.get(pod).is_some_and(PodRecord::is_blocked);
        let mut leaving = self.0.iter().filter(|(_, it)| it.from == pod && pods.get(it.to).is_some_and(takes_moves));
        leaving.any(|(target, it)| !is_blocked || it.arrival(target, pods) != Arrival::Failing)
    }

    /// The Targets that stream on this pod and fail on their new one.
    pub fn failing_from<'a>(&'a self, pod: Ordinal, pods: &'a Pods) -> impl Iterator<Item = &'a TargetKey> {
        let from_pod = self.0.iter().filter(move |(_, it)| it.from == pod);
        from_pod.filter(|(target, it)| it.arrival(target, pods) == Arrival::Failing).map(|(target, _)| target)
    }

    /// The old pod of a move whose time is up, if stopping first would not help and that pod can keep the Target.
    pub fn failed(&self, target: &TargetKey, pods: &Pods, now: Instant) -> Option<Ordinal> {
        let moving = self.get(target)?;
        let is_overdue = matches!(moving.stage, Stage::Overlapping { deadline } if deadline <= now);
        let old = pods.get(moving.from).filter(|old| is_overdue && !old.pod.terminating)?;
        // A new template with which nothing streams is more likely at fault than the device.
        let doubts_template = old.pod.outdated && pods.get(moving.to)?.streaming().next().is_none();
        (doubts_template || moving.arrival(target, pods) == Arrival::Failing).then_some(moving.from)
    }

    /// Begins, advances or ends the move of a Target that belongs on `owner`.
    pub fn follow(&mut self, target: &TargetKey, owner: Option<Ordinal>, pods: &Pods, now: Instant) {
        let earlier = self.0.remove(target);
        let Some(to) = owner else { return };
        let begin = || {
            let (from, _) = pods.iter().find(|(pod, _)| *pod != to && streams_on(pods, *pod, target))?;
            // An earlier operator may have got this far.
            let has_begun = pods.get(to).is_some_and(|record| record.reports(target) && record.is_given(target));
            let stage = if has_begun { Stage::Overlapping { deadline: now + MOVE_TIME } } else { Stage::Queued };
            Some(Move { from, to, stage })
        };
        let current = earlier.filter(|it| it.to == to).or_else(begin);
        self.0.extend(current.and_then(|it| it.advance(target, pods, now)).map(|it| (target.clone(), it)));
    }

    /// Starts as many queued moves as their new pods have time for, and returns their Targets.
    pub fn start_queued(&mut self, handover: Handover, pods: &Pods, now: Instant) -> Vec<TargetKey> {
        let deadline = now + MOVE_TIME;
        let (stage, limit) = match handover {
            Handover::Overlap => (Stage::Overlapping { deadline }, OVERLAPS_FOR_ONE_POD),
            Handover::StopFirst => (Stage::Stopping { deadline }, 1),
        };
        let mut room: BTreeMap<_, _> =
            pods.iter().filter(|(_, it)| takes_moves(it)).map(|(pod, _)| (pod, limit)).collect();
        // A device that fails on its new pod takes none of that pod's time while it waits for its deadline.
        let busy = self
            .0
            .iter()
            .filter(|(target, it)| it.stage != Stage::Queued && it.arrival(target, pods) != Arrival::Failing);
        for (_, busy) in busy {
            room.entry(busy.to).and_modify(|left| *left = left.saturating_sub(1));
        }
        let mut started = Vec::new();
        for (target, queued) in self.0.iter_mut().filter(|(_, it)| it.stage == Stage::Queued) {
            if let Some(left) = room.get_mut(&queued.to).filter(|left| **left > 0) {
                *left -= 1;
                queued.stage = stage;
                started.push(target.clone());
            }
        }
        started
    }
}
