//! Steps that create, change and repair targets, and the order in which devices are dialled.

use std::time::{Duration, Instant};

use fleet_model::{
    SubscriptionKey, TargetKey,
    health::{Cause, Fault},
};

use super::{Decision, StepPlanner};
use crate::{
    Action, Purpose, Step, StepKind, Target,
    logins::{DeviceClass, Permit},
    observation::Link,
};

/// Each handshake takes a socket for up to three seconds.
const MAX_HANDSHAKES: usize = 200;
/// A poll at once would find nothing yet, and slow the dial.
const CONNECT_PAUSE: Duration = Duration::from_millis(10);

/// Why a target is not dialled for now.
#[derive(Clone, Copy, Debug, thiserror::Error)]
enum Wait {
    #[error("the device did not answer the operator's handshake, so it is dialled after those that did")]
    NoHandshake,
    #[error(
        "devices refused this profile's login, so it is tried only now and then; a changed Secret is tried at once"
    )]
    LoginPaused,
    #[error("its new TLS files have not reached the pod yet")]
    TlsFiles,
}

impl From<Wait> for Fault {
    fn from(wait: Wait) -> Self {
        let cause = match wait {
            Wait::NoHandshake => Cause::Unreachable,
            Wait::LoginPaused => Cause::LoginPaused,
            Wait::TlsFiles => Cause::TlsFileMissing,
        };
        Self::new(cause, wait)
    }
}

/// What one desired target calls for.
enum Need {
    /// Fewer streams or other tags, which asks nothing of the device.
    Update(Target, Purpose),
    /// More streams on the connection that it has.
    AddStreams(Purpose),
    Dial(Purpose),
}

/// A target that needs a login.
struct Candidate<'a> {
    target: &'a Target,
    keeps_connection: bool,
    purpose: Purpose,
    class: DeviceClass,
    permit: Permit,
    /// When its retry fell due, if its start has failed before.
    due: Option<Instant>,
}

/// The work for a pod, by how soon it is done.
#[derive(Default)]
struct Lanes<'a> {
    updates: Vec<(Target, Purpose)>,
    /// Devices that answer, with credentials that work. They go many at a time.
    quick: Vec<Candidate<'a>>,
    /// Devices that answer, and go one at a time because something about them is in doubt.
    doubtful: Vec<Candidate<'a>>,
    /// Devices that did not answer the handshake, and have never been dialled.
    silent: Vec<Candidate<'a>>,
    /// Devices that did not answer, and whose dial has failed before.
    failed: Vec<Candidate<'a>>,
    /// Whether a new device has yet to say if it answers.
    awaits_handshake: bool,
}

/// Whether the TLS files of a target are known to be in the pod.
#[derive(Clone, Copy, PartialEq, Eq)]
enum TlsFiles {
    Present,
    Untried,
    Missing,
}

impl<'a> StepPlanner<'a> {
    pub(super) fn plan_connections(&self) -> Decision {
        let mut decision = Decision { synced: true, ..Decision::default() };
        let mut lanes = Lanes::default();
        for target in self.desired.targets.values().filter(|target| !self.is_queued(&target.name)) {
            match self.need(target) {
                None => {}
                Some(Need::Update(update, purpose)) => {
                    decision.synced &= purpose != Purpose::Change;
                    lanes.updates.push((update, purpose));
                }
                Some(Need::AddStreams(purpose)) => {
                    self.classify(self.candidate(target, true, purpose), &mut lanes, &mut decision);
                }
                Some(Need::Dial(purpose)) => {
                    self.classify(self.candidate(target, false, purpose), &mut lanes, &mut decision);
                }
            }
        }
        decision.handshakes.truncate(MAX_HANDSHAKES.saturating_sub(self.delivery.handshakes.under_way()));
        decision.step = self.first_step(lanes).filter(|step| !step.targets.is_empty());
        decision
    }

    fn need(&self, desired: &Target) -> Option<Need> {
        let key = &desired.name;
        let retry = self
            .delivery
            .retries
            .get(key)
            .map(|failed| (failed.due <= self.now).then_some(Need::Dial(Purpose::Repair)));
        let Some(stored) = self.stored().targets.get(key) else {
            return retry.unwrap_or_else(|| Some(Need::Dial(self.purpose_of(key, desired.subscriptions.iter()))));
        };
        if self.delivery.queue.is_lost(key) || !stored.connects_like(desired) {
            return Some(Need::Dial(Purpose::Change));
        }
        if self.has_failed(key) {
            return retry.flatten();
        }
        let same_tags = stored.settings.event_tags == desired.settings.event_tags;
        if same_tags && stored.subscriptions == desired.subscriptions {
            return None;
        }
        let is_stored = |stream: &&_| stored.subscriptions.contains(stream);
        let added = || desired.subscriptions.iter().filter(|stream| !is_stored(stream));
        let removed = || stored.subscriptions.iter().filter(|stream| !desired.subscriptions.contains(stream));
        let kept: Vec<_> = desired.subscriptions.iter().filter(is_stored).cloned().collect();
        // A removal must not wait for the permit that an addition needs.
        if added().next().is_none() || (removed().next().is_some() && !kept.is_empty()) {
            let purpose =
                if same_tags && removed().next().is_some() { self.purpose_of(key, removed()) } else { Purpose::Change };
            let update = Target { subscriptions: kept.into(), ..desired.with_timeout(stored.settings.timeout) };
            return Some(Need::Update(update, purpose));
        }
        Some(Need::AddStreams(self.purpose_of(key, added())))
    }

    /// A change for the sake of troubled streams alone is a repair.
    fn purpose_of<'k>(&self, target: &TargetKey, mut streams: impl Iterator<Item = &'k SubscriptionKey>) -> Purpose {
        if streams.all(|stream| self.delivery.is_troubled(target, stream)) { Purpose::Repair } else { Purpose::Change }
    }

    fn candidate(&self, target: &'a Target, keeps_connection: bool, purpose: Purpose) -> Candidate<'a> {
        let key = &target.name;
        let class = self.breaker.class(target, self.streamed_before.contains(key));
        let added = self.delivery.streams.device(key).map_or(self.now, |device| device.added);
        let permit = self.breaker.permit(target, class, added, self.now);
        Candidate {
            target,
            keeps_connection,
            purpose,
            class,
            permit,
            due: self.delivery.retries.get(key).map(|failed| failed.due),
        }
    }

    fn classify(&self, mut candidate: Candidate<'a>, lanes: &mut Lanes<'a>, decision: &mut Decision) {
        let key = &candidate.target.name;
        let files = self.tls_files(candidate.target);
        if candidate.permit == Permit::Paused || files == TlsFiles::Missing {
            let wait = if candidate.permit == Permit::Paused { Wait::LoginPaused } else { Wait::TlsFiles };
            decision.waiting.insert(key.clone(), wait.into());
            return;
        }
        let is_change = candidate.purpose == Purpose::Change;
        let Some(answers) = self.answers(&candidate, decision) else {
            decision.synced &= !is_change;
            lanes.awaits_handshake |= is_change;
            return;
        };
        if is_change && answers {
            decision.synced = false;
        } else if is_change {
            decision.waiting.insert(key.clone(), Wait::NoHandshake.into());
            candidate.purpose = Purpose::Repair;
        }
        let is_sure = candidate.permit == Permit::Many && files == TlsFiles::Present && candidate.due.is_none();
        match answers {
            _ if candidate.permit == Permit::Soon => decision.awaits_trial = true,
            true if is_sure => lanes.quick.push(candidate),
            true => lanes.doubtful.push(candidate),
            false if is_change => lanes.silent.push(candidate),
            false if !self.delivery.handshakes.is_resting(self.now) => lanes.failed.push(candidate),
            false => {}
        }
    }

    /// Whether the device is expected to answer. This asks for a handshake where one is due.
    fn answers(&self, candidate: &Candidate<'_>, decision: &mut Decision) -> Option<bool> {
        let target = candidate.target;
        let key = &target.name;
        let same_address = self.stored().targets.get(key).is_some_and(|stored| stored.address == target.address);
        if key.is_dial_out() || candidate.keeps_connection || (same_address && self.observed.link(key) == Link::Up) {
            return Some(true);
        }
        if !self.handshake_first || !target.settings.proxy.is_empty() {
            // With nobody to ask, a device gets the benefit of the doubt until it has failed.
            return Some(candidate.due.is_none());
        }
        if self.delivery.handshakes.is_due(key, self.now) {
            decision.handshakes.push(target.clone());
        }
        self.delivery.handshakes.answered(key)
    }

    /// A renewed certificate takes a while to reach the pod. One target tries it, while the others go on streaming
    /// with the old one.
    fn tls_files(&self, target: &Target) -> TlsFiles {
        let files = target.settings.files();
        let stored = self.stored().targets.get(&target.name);
        if stored.is_none_or(|stored| stored.settings.files() == files) || self.observed.link(&target.name) != Link::Up
        {
            return TlsFiles::Present;
        }
        let has_client = |other: &Target| {
            !self.is_queued(&other.name)
                && self.observed.running.get(&other.name).is_some_and(|it| it.connection.is_some())
        };
        let others = || self.stored().targets.values().filter(|other| other.settings.files() == files);
        if others().any(has_client) {
            TlsFiles::Present
        } else if others().next().is_some()
            || self.delivery.retries.iter().any(|failed| failed.tried.settings.files() == files)
        {
            TlsFiles::Missing
        } else {
            TlsFiles::Untried
        }
    }

    fn first_step(&self, mut lanes: Lanes<'_>) -> Option<Step> {
        if let Some(purpose) = lanes.updates.iter().map(|(_, purpose)| *purpose).min() {
            let updates = lanes.updates.into_iter().filter(|(_, own)| *own == purpose).map(|(target, _)| target);
            return Some(Step::post(
                StepKind::UpdateTargets,
                purpose,
                Action::Update,
                updates.take(self.room()).collect(),
            ));
        }
        if let Some(purpose) = lanes.quick.iter().map(|candidate| candidate.purpose).min() {
            lanes.quick.retain(|candidate| candidate.purpose == purpose);
            lanes.quick.sort_by_key(|candidate| candidate.class);
            // Each step is followed by a poll, which costs the collector as much as several dials.
            let is_worth_a_step = self.room() >= lanes.quick.len().min(self.quirks().queue_room / 2);
            return is_worth_a_step.then(|| self.connect(StepKind::ConnectMany, &lanes.quick));
        }
        if !self.is_manager_idle() {
            return None;
        }
        let slow_lanes = [lanes.silent, lanes.failed].into_iter().filter(|_| !lanes.awaits_handshake);
        let next = [lanes.doubtful].into_iter().chain(slow_lanes).find_map(choose_one)?;
        Some(self.connect(StepKind::ConnectOne, &[next]))
    }

    fn connect(&self, kind: StepKind, candidates: &[Candidate<'_>]) -> Step {
        let purpose = candidates.first().map_or(Purpose::Change, |candidate| candidate.purpose);
        let targets = candidates.iter().take(self.room()).map(|candidate| self.version_to_post(candidate)).collect();
        Step { pause: CONNECT_PAUSE, ..Step::post(kind, purpose, Action::Connect, targets) }
    }

    fn version_to_post(&self, candidate: &Candidate<'_>) -> Target {
        let target = candidate.target;
        let stored = self.stored().targets.get(&target.name).map(|stored| stored.settings.timeout);
        match stored.or_else(|| Some(self.observed.running.get(&target.name)?.timeout)) {
            Some(timeout) if candidate.keeps_connection => target.with_timeout(timeout),
            Some(timeout) => target.with_bumped_timeout(timeout),
            None => target.clone(),
        }
    }
}

/// Changes go before repairs, and the most promising devices first. Retries go by how long they have waited, or one
/// that always fails would keep out all that promise less.
///
/// Names cluster by site, and so do wrong passwords. So after a fruitless trial the next one is taken from far away
/// in the list.
fn choose_one(mut lane: Vec<Candidate<'_>>) -> Option<Candidate<'_>> {
    /// Places in the list, in eighths.
    const SPREAD: [usize; 9] = [0, 8, 4, 2, 6, 1, 7, 3, 5];
    let rank = |candidate: &Candidate<'_>| (candidate.purpose, candidate.due, candidate.class);
    let best = lane.iter().map(rank).min()?;
    lane.retain(|candidate| rank(candidate) == best);
    let trials = match lane.first()?.permit {
        Permit::Trial(trials) => trials as usize,
        _ => 0,
    };
    Some(lane.swap_remove((lane.len() - 1) * SPREAD[trials % SPREAD.len()] / 8))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dial_out::idle_target;

    #[test]
    fn the_retry_that_has_waited_longest_goes_first_however_little_it_promises() {
        let target = idle_target("n/a".into());
        let retry = |class, due| Candidate {
            target: &target,
            keeps_connection: false,
            purpose: Purpose::Repair,
            class,
            permit: Permit::Many,
            due: Some(due),
        };
        let earlier = Instant::now();
        let later = earlier + Duration::from_secs(1);
        let lane = vec![retry(DeviceClass::StreamedBefore, later), retry(DeviceClass::RefusedBefore, earlier)];
        assert_eq!(choose_one(lane).unwrap().class, DeviceClass::RefusedBefore);
    }
}
