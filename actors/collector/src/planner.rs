//! Chooses the next step from what a collector has towards what it should have. It is a pure function.
//!
//! A step changes objects of one kind, and no more of them than the manager's queue can hold.
//! [`Quirks`] has the reason for each detour.

mod connections;
mod removals;
mod shared;

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Instant,
};

use fleet_model::{TargetKey, health::Fault};

use crate::{
    Action, Config, DeliveryState, LoginBreaker, Observation, Purpose, Quirks, Step, StepKind, Target, go_operator,
    observation::Link, start_markers,
};

/// Markers are not counted among the unconfirmed changes, so they must fit in the part of the queue that those leave.
const MARKERS_AT_ONCE: usize = 20;

#[derive(Debug, Default)]
pub struct Decision {
    /// There is none if nothing can be sent until the collector moves on, or something falls due.
    pub step: Option<Step>,
    /// The devices to ask whether they answer.
    pub handshakes: Vec<Target>,
    /// The targets that are not dialled for now, through no fault of the pod.
    pub waiting: BTreeMap<TargetKey, Fault>,
    /// Whether the collector has taken all that is desired, apart from those.
    pub synced: bool,
    /// Whether a device waits for the trial of its login, which may be on another pod.
    pub awaits_trial: bool,
}

impl Decision {
    /// Whether there is nothing to do, and nothing to wait for.
    pub fn is_at_rest(&self) -> bool {
        self.synced
            && self.step.is_none()
            && self.handshakes.is_empty()
            && self.waiting.is_empty()
            && !self.awaits_trial
    }
}

/// All that a decision rests on.
pub struct StepPlanner<'a> {
    pub desired: &'a Config,
    pub observed: &'a Observation,
    pub delivery: &'a DeliveryState,
    pub breaker: &'a LoginBreaker,
    /// The devices that have delivered data before, to this collector or to another.
    pub streamed_before: &'a BTreeSet<TargetKey>,
    pub handshake_first: bool,
    /// Whether the Go operator may have configured this collector.
    pub inherited: bool,
    pub now: Instant,
}

impl StepPlanner<'_> {
    pub fn decide(&self) -> Decision {
        let mut decision = self.plan_connections();
        let connection_step = decision.step.take();
        let clearing =
            self.remove_unreadable().or_else(|| self.list_inherited_streams()).or_else(|| self.remove_targets());
        let shared_is_synced = self.desired.shared == self.stored().shared;
        decision.synced &= shared_is_synced
            && clearing.as_ref().is_none_or(|step| step.purpose != Purpose::Change)
            && !self.delivery.queue.has_real_changes()
            && self.desired.tunnel.open == self.stored().tunnel.open;

        let next = match connection_step {
            _ if clearing.is_some() => clearing,
            // While subscriptions wait for the manager to be idle, nothing more may join its queue.
            _ if !shared_is_synced => self.change_shared(),
            Some(change) if change.purpose == Purpose::Change => Some(change),
            repair => self.rerun().or(repair),
        };
        decision.step = next.or_else(|| self.mark_slow_starts()).or_else(|| self.set_tunnel_matches());
        decision
    }

    /// An apply sends only what could be read.
    fn remove_unreadable(&self) -> Option<Step> {
        self.stored().has_unreadable.then(|| self.apply(StepKind::RemoveUnreadable, |_| {}))
    }

    fn list_inherited_streams(&self) -> Option<Step> {
        let unlisted = self.inherited.then(|| go_operator::with_listed_streams(self.stored()))?;
        let targets: Vec<_> = unlisted.filter(|target| !self.is_queued(&target.name)).take(self.room()).collect();
        let step = Step::post(StepKind::ListInheritedStreams, Purpose::Change, Action::Update, targets);
        (!step.targets.is_empty()).then_some(Step { pause: self.quirks().pause_between_kinds, ..step })
    }

    fn mark_slow_starts(&self) -> Option<Step> {
        // An empty list means every subscription, which a marker would end.
        let has_list = |key| self.stored().targets.get(key).is_some_and(|stored| !stored.subscriptions.is_empty());
        let slow = self.delivery.starts.slow(self.now).filter(|key| has_list(*key) && !self.is_queued(key));
        let markers =
            slow.filter_map(|key| Some((key.clone(), start_markers::marker_for(self.observed.running.get(key)?))));
        let mut markers: Vec<_> = markers.take(MARKERS_AT_ONCE).collect();
        markers.retain(|(key, marker)| self.stored().markers.get(key) != Some(marker));
        if markers.is_empty() {
            return None;
        }
        let step = self.apply(StepKind::MarkSlowStarts, |config| config.markers.extend(markers));
        Some(Step { purpose: Purpose::Repair, ..step })
    }

    /// Adds or removes the catch-all match, and drops the matches of devices that have left.
    fn set_tunnel_matches(&self) -> Option<Step> {
        let stored = &self.stored().tunnel;
        let open = self.desired.tunnel.open;
        (stored.outdated || stored.open != open)
            .then(|| self.apply(StepKind::SetTunnelMatches, |config| config.tunnel.open = open))
    }

    /// Makes a step that adds no unconfirmed change.
    fn apply(&self, kind: StepKind, edit: impl FnOnce(&mut Config)) -> Step {
        let mut config = self.stored().clone();
        edit(&mut config);
        let pause = self.quirks().pause_between_kinds;
        Step { kind, purpose: Purpose::Change, action: Action::Apply(config), targets: Vec::new(), pause }
    }

    fn stored(&self) -> &Config {
        &self.observed.stored
    }

    fn quirks(&self) -> &Quirks {
        &self.delivery.quirks
    }

    fn is_queued(&self, key: &TargetKey) -> bool {
        self.delivery.queue.is_waiting(key)
    }

    /// The room that is left in the manager's queue.
    fn room(&self) -> usize {
        self.quirks().queue_room.saturating_sub(self.delivery.queue.waiting())
    }

    fn is_manager_idle(&self) -> bool {
        self.delivery.is_manager_idle(self.observed)
    }

    /// Whether the target must not be given a subscription. Without a client that crashes the collector. With one,
    /// a failed target would try to log in every few seconds.
    fn has_failed(&self, key: &TargetKey) -> bool {
        let running = self.observed.running.get(key);
        running.is_some_and(|running| running.connection.is_none() || matches!(running.link(), Link::Failed(_)))
    }
}
