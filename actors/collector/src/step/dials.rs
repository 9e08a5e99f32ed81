//! Steps that create, change and repair targets, and the order in which devices are dialled.

use std::time::Duration;

use fleet_resources::target::RUNNING;

use super::{Action, Decision, ORDER_PAUSE, Purpose, STEP, Situation, Step};
use crate::{
    Health, Key, Target, is_guest,
    logins::{Account, Login, Permit},
};

/// Each takes a socket for up to three seconds.
const MAX_HANDSHAKES: usize = 200;
/// A look at once would find nothing yet, and slow the dial.
const DIAL_PAUSE: Duration = Duration::from_millis(10);

const SILENT: &str = "the device did not answer the operator's handshake, so it is dialled after those that did";
const BARRED: &str =
    "devices refused this profile's login, so it is tried only now and then; a changed Secret is tried at once";
const FILES: &str = "its new TLS files have not reached the pod yet";

/// What one wanted target calls for.
enum Need {
    /// A new list of streams or new tags.
    Update(Target),
    Dial,
    /// *No retry*: the same settings again.
    Redial,
    /// Leaving the list and returning to it restarts the closed streams and spares the others.
    Reopen([Target; 2]),
    /// The collector retries its streams every few seconds, perhaps with a password that has
    /// become wrong. Out of the collector, it is dialled by our rules.
    Withdraw,
}

/// The work for a pod, by how soon it is done.
#[derive(Default)]
struct Lanes<'a> {
    updates: Vec<Target>,
    /// Devices that answer, with credentials that work.
    many: Vec<&'a Target>,
    /// The others go one at a time: first those that answer, then first turns, then the rest.
    single: [Vec<(&'a Target, Purpose)>; 3],
    reopenings: Vec<[Target; 2]>,
    withdrawals: Vec<&'a Target>,
    /// Whether a new device has yet to say if it answers.
    undecided: bool,
}

impl<'a> Situation<'a> {
    pub(super) fn decide_targets(&self) -> Decision {
        let mut decision = Decision { settled: true, ..Decision::default() };
        let mut lanes = Lanes::default();
        for target in self.wanted.targets.values().filter(|target| !self.is_queued(&target.name)) {
            match self.need(target) {
                None => {}
                Some(Need::Update(update)) => lanes.updates.push(update),
                Some(Need::Dial) => self.line_up(target, Purpose::Change, &mut lanes, &mut decision),
                Some(Need::Redial) => self.line_up(target, Purpose::Repair, &mut lanes, &mut decision),
                Some(Need::Reopen(versions)) => lanes.reopenings.push(versions),
                Some(Need::Withdraw) => lanes.withdrawals.push(target),
            }
        }
        decision.handshakes.truncate(MAX_HANDSHAKES.saturating_sub(self.ledger.handshakes_under_way()));
        decision.settled &= lanes.updates.is_empty();
        decision.step = self.first_of(lanes).filter(|step| !step.targets.is_empty());
        decision
    }

    /// *Same streams*: gives the targets that have every subscription a list of those, before any other change.
    pub(super) fn spell_out_lists(&self) -> Option<Step> {
        let all = self.stored().flows.subscriptions.keys();
        let open = self.stored().targets.values().filter(|it| it.subscriptions.is_empty() && !self.is_queued(&it.name));
        let listed = |target: &Target| Target {
            subscriptions: all.clone().chain(all.clone().next_back()).cloned().collect(),
            ..target.clone()
        };
        let targets: Vec<_> = open.take(self.room()).map(listed).collect();
        let keys: Vec<_> = targets.iter().map(|target| target.name.clone()).collect();
        let (action, purpose, label) = (Action::Post(targets), Purpose::Change, "spell out lists");
        (!keys.is_empty() && all.len() > 0).then_some(Step {
            action,
            purpose,
            label,
            targets: keys,
            pause: ORDER_PAUSE,
        })
    }

    fn need(&self, wanted: &Target) -> Option<Need> {
        let key = &wanted.name;
        let trouble = self.ledger.troubles.get(key);
        let due = trouble.is_some_and(|trouble| trouble.due <= self.ledger.now);
        let Some(stored) = self.stored().targets.get(key) else {
            return if trouble.is_some() { due.then_some(Need::Redial) } else { Some(Need::Dial) };
        };
        if self.ledger.queue.lost.contains(key) || stored.must_reconnect_for(wanted) {
            return Some(Need::Dial);
        }
        if self.lacks_client(key) {
            return due.then_some(Need::Redial);
        }
        if !stored.is_equivalent(wanted) {
            return Some(Need::Update(wanted.with_timeout(stored.settings.timeout)));
        }
        let streams = &self.observed.running.get(key).filter(|_| due)?.state.subscriptions;
        let worth_keeping = |closed: &[Key]| {
            closed.len() < stored.subscriptions.len()
                && streams.values().any(|stream| stream == RUNNING)
                && self.observed.login(key) != Some(Login::Refused)
        };
        match self.observed.health(key) {
            Health::Dead(closed) | Health::Rejected(closed) if worth_keeping(&closed) => {
                let open = stored.subscriptions.iter().filter(|name| !closed.contains(name)).cloned().collect();
                Some(Need::Reopen([Target { subscriptions: open, ..stored.clone() }, stored.clone()]))
            }
            Health::Dead(_) | Health::Failed => Some(Need::Redial),
            Health::Rejected(_) => Some(Need::Withdraw),
            Health::Starting | Health::Streaming | Health::Reconnecting => None,
        }
    }

    fn line_up(&self, target: &'a Target, purpose: Purpose, lanes: &mut Lanes<'a>, decision: &mut Decision) {
        let key = &target.name;
        let refused_before = self.ledger.troubles.get(key).is_some_and(|trouble| trouble.refused);
        let permit = self.logins.permit(Account::of(target), refused_before, self.ledger.now);
        let files = self.files_permit(target);
        if permit == Permit::Barred || files == Permit::Barred {
            decision.waiting.insert(key.clone(), if permit == Permit::Barred { BARRED } else { FILES });
            return;
        }
        let connected = is_guest(key)
            || (self.stored().targets.get(key).is_some_and(|stored| stored.address == target.address)
                && matches!(self.observed.health(key), Health::Streaming | Health::Dead(_)));
        let askable = self.handshake_first && target.settings.proxy.is_empty() && !connected;
        if askable && self.ledger.needs_handshake(key) {
            decision.handshakes.push(target.clone());
        }
        // With nobody to ask, a new device gets the benefit of the doubt, and a failed one does not.
        let answers = if askable { self.ledger.answered(key) } else { Some(connected || purpose == Purpose::Change) };
        if purpose == Purpose::Change {
            decision.settled &= answers == Some(false);
            lanes.undecided |= answers.is_none();
            decision.waiting.extend((answers == Some(false)).then(|| (key.clone(), SILENT)));
        }
        match (answers, permit, purpose) {
            (None, ..) => {}
            (_, Permit::Soon, _) => decision.impatient = true,
            (Some(true), Permit::Many, Purpose::Change) if files == Permit::Many => lanes.many.push(target),
            (Some(true), ..) => lanes.single[0].push((target, purpose)),
            (Some(false), _, Purpose::Change) => lanes.single[1].push((target, Purpose::Repair)),
            (Some(false), ..) if self.ledger.resting_until <= self.ledger.now => {
                lanes.single[2].push((target, purpose));
            }
            (Some(false), ..) => {}
        }
    }

    /// A renewed certificate takes a while to reach the pod. One target tries it, while the others
    /// go on streaming with the old one.
    fn files_permit(&self, target: &Target) -> Permit {
        let files = target.settings.files();
        let stored = self.stored().targets.get(&target.name);
        if stored.is_none_or(|stored| stored.settings.files() == files)
            || self.observed.health(&target.name) != Health::Streaming
        {
            return Permit::Many;
        }
        let has_client = |other: &Target| {
            !self.is_queued(&other.name)
                && self.observed.running.get(&other.name).is_some_and(|it| !it.state.connection_state.is_empty())
        };
        let others = || self.stored().targets.values().filter(|other| other.settings.files() == files);
        if others().any(has_client) {
            Permit::Many
        } else if others().next().is_some()
            || self.ledger.troubles.values().any(|trouble| trouble.tried.settings.files() == files)
        {
            Permit::Barred
        } else {
            Permit::One
        }
    }

    fn first_of(&self, lanes: Lanes<'_>) -> Option<Step> {
        let Lanes { mut updates, many, single: [answering, first_turns, rest], reopenings, withdrawals, undecided } =
            lanes;
        let step = |label, purpose, action, targets| Step { action, purpose, label, targets, pause: Duration::ZERO };
        let dial = |label, purpose, targets: &[&Target]| {
            let targets: Vec<_> = targets.iter().take(self.room()).map(|target| self.version_to_dial(target)).collect();
            let keys = targets.iter().map(|target| target.name.clone()).collect();
            Step { pause: DIAL_PAUSE, ..step(label, purpose, Action::Dial(targets), keys) }
        };
        if !updates.is_empty() {
            updates.truncate(self.room());
            let keys = updates.iter().map(|target| target.name.clone()).collect();
            return Some(step("update targets", Purpose::Change, Action::Post(updates), keys));
        }
        if !many.is_empty() {
            // Each step is followed by a look, which costs the collector as much as several dials.
            return (self.room() >= many.len().min(STEP / 2)).then(|| dial("dial targets", Purpose::Change, &many));
        }
        if !withdrawals.is_empty() {
            return self.evict(
                "withdraw rejected targets",
                Purpose::Repair,
                withdrawals.iter().map(|target| &target.name),
            );
        }
        if !self.is_idle() {
            return None;
        }
        if !reopenings.is_empty() {
            let chosen = &reopenings[..reopenings.len().min(STEP / 2)];
            let keys = chosen.iter().map(|[target, _]| target.name.clone()).collect();
            return Some(Step {
                pause: ORDER_PAUSE,
                ..step("reopen streams", Purpose::Repair, Action::Post(chosen.concat()), keys)
            });
        }
        // Wanted changes first, then the repair that has waited longest.
        let next = |lane: Vec<(&'_ Target, Purpose)>| {
            let (target, purpose) =
                lane.into_iter().min_by_key(|(target, _)| self.ledger.troubles.get(&target.name).map(|it| it.due))?;
            Some(dial("dial one target", purpose, &[target]))
        };
        next(answering).or_else(|| if undecided { None } else { next(first_turns).or_else(|| next(rest)) })
    }

    fn version_to_dial(&self, wanted: &Target) -> Target {
        let stored = self.stored().targets.get(&wanted.name).map(|stored| stored.settings.timeout);
        let previous = stored.or_else(|| Some(self.observed.running.get(&wanted.name)?.config.timeout));
        previous.map_or_else(|| wanted.clone(), |timeout| wanted.nudged(timeout))
    }
}
