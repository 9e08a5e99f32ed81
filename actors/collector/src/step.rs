//! The next step from what a collector has towards what it should have. A pure function.
//!
//! The collector's quirks, by the names that the code and its tests use:
//!
//! - **Overflow.** Each kind reaches its manager through a queue of 128 that drops the excess
//!   silently. A step changes at most [`STEP`] objects, and at most that many targets are ever queued.
//! - **Lost change.** Storing an equal value does nothing, so a dropped change is sent again as a
//!   different one, and a dropped removal as a creation and a removal.
//! - **Serial dials.** The manager dials one device at a time, and does nothing else meanwhile.
//!   Devices that answer go first, and subscriptions change only while it is idle.
//! - **Edit race.** Editing a subscription in place lets the old streams' clean-up kill the new
//!   ones. It is removed in one step and created in another.
//! - **Retry race.** Reconnecting a target whose stream waits to retry kills that stream later.
//!   Such a target is removed and created instead.
//! - **No retry.** A target, output or input whose start failed is never started again, nor is a
//!   dead stream.
//! - **No client.** Starting a subscription on a target whose TLS setup failed crashes the
//!   collector. Failed targets leave before a subscription of theirs is created.
//! - **Silent update.** A change to a running output or input may be ignored without a word, or
//!   crash the collector. It is removed and created instead, which reports a failure.
//! - **Second delete.** The collector removes a deleted output from its store once more, a moment
//!   later, which would take a quick successor with it.
//! - **Same streams.** A new list of subscriptions is ignored if just those are running, so an empty one
//!   would go on meaning all. It is first replaced by a list that repeats its last name.
//! - **No order.** Kinds are handled concurrently, so a step changes one kind, then pauses.

mod dials;
mod flows;
mod removals;

use std::{collections::BTreeMap, time::Duration};

use crate::{Config, Health, Key, Ledger, Logins, Observation, Running, Target, is_guest};

pub(crate) const STEP: usize = 100;
/// With 50 ms between a subscription and its targets, no stream was seen to die.
const ORDER_PAUSE: Duration = Duration::from_millis(50);

#[derive(Debug, PartialEq)]
pub struct Step {
    pub action: Action,
    pub purpose: Purpose,
    /// What it does, for the log.
    pub label: &'static str,
    /// The targets for which it queues a change.
    pub targets: Vec<Key>,
    /// How long to wait afterwards, for changes that cannot be read back.
    pub pause: Duration,
}

impl Step {
    /// Whether it is sent as a whole configuration, and so must rest on a fresh look.
    pub fn replaces_all(&self) -> bool {
        matches!(self.action, Action::Apply(_)) || self.targets.iter().any(|key| is_guest(key))
    }

    /// Keeps as many new connections as `permit` allows. `None` if that is none.
    pub fn paced(mut self, mut permit: impl FnMut() -> bool) -> Option<Self> {
        if let Action::Dial(targets) = &mut self.action {
            let permitted = Some(targets.iter().take_while(|_| permit()).count()).filter(|count| *count > 0)?;
            targets.truncate(permitted);
            self.targets.truncate(permitted);
        }
        Some(self)
    }
}

#[derive(Debug, PartialEq)]
pub enum Action {
    /// Replace the whole configuration. This is the only way to remove a name that has a `/`.
    Apply(Config),
    /// Replace these targets, in order, with versions that keep their connections.
    Post(Vec<Target>),
    /// Create these targets, or replace them with versions that connect anew.
    Dial(Vec<Target>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// The collector does not have what is wanted.
    Change,
    /// Something unwell gets another try, which says nothing about the pod.
    Repair,
    /// The first half of running a `POLL` subscription, or a failed output or input, again.
    Rerun,
}

#[derive(Debug, Default)]
pub struct Decision {
    /// `None` if there is nothing to send until the collector moves on, or something falls due.
    pub step: Option<Step>,
    /// Devices to ask whether they answer.
    pub handshakes: Vec<Target>,
    /// Targets that are not dialled for now, through no fault of the pod, and why.
    pub waiting: BTreeMap<Key, &'static str>,
    /// Whether the collector has taken all that is wanted, apart from those.
    pub settled: bool,
    /// Whether something waits for another pod's login, and so is worth asking about again soon.
    pub impatient: bool,
}

impl Decision {
    pub fn has_work(&self) -> bool {
        self.step.is_some() || !self.handshakes.is_empty()
    }

    /// Whether there is nothing to do, and nothing to wait for.
    pub fn is_at_rest(&self) -> bool {
        self.settled && !self.has_work() && self.waiting.is_empty() && !self.impatient
    }

    /// Whether it dials devices, or asks or awaits them for that, and does nothing else.
    pub fn only_dials(&self, ledger: &Ledger) -> bool {
        match &self.step {
            Some(step) => matches!(step.action, Action::Dial(_)) && !step.replaces_all(),
            None => !self.handshakes.is_empty() || ledger.handshakes_under_way() > 0,
        }
    }
}

/// All that a decision rests on.
pub struct Situation<'a> {
    pub wanted: &'a Config,
    pub observed: &'a Observation,
    pub ledger: &'a Ledger,
    pub logins: &'a Logins,
    pub handshake_first: bool,
}

impl Situation<'_> {
    pub fn decide(&self) -> Decision {
        let flows_delivered = self.wanted.flows == self.stored().flows;
        let mut decision = self.decide_targets();
        let foremost = self.spell_out_lists().or_else(|| self.remove_targets());
        decision.settled &= flows_delivered && foremost.is_none() && !self.ledger.awaits_changes();
        // While flows wait for the manager to be idle, nothing more may join its queue.
        let targets = decision.step.take().filter(|_| flows_delivered);
        let (change, repair) = if targets.as_ref().is_some_and(|step| step.purpose == Purpose::Change) {
            (targets, None)
        } else {
            (None, targets)
        };
        decision.step = foremost
            .or_else(|| if flows_delivered { change.or_else(|| self.rerun()).or(repair) } else { self.change_flows() });
        decision.settled &= self.wanted.tunnel.open == self.stored().tunnel.open;
        decision.step = decision.step.or_else(|| self.tidy_tunnel());
        decision
    }

    /// Opens the lobby, and closes the door behind guests that have left.
    fn tidy_tunnel(&self) -> Option<Step> {
        let (stored, open) = (&self.stored().tunnel, self.wanted.tunnel.open);
        (stored.untidy || stored.open != open).then(|| self.edit("tidy the tunnel", |config| config.tunnel.open = open))
    }

    /// A step that changes nothing in the queue of targets.
    fn edit(&self, label: &'static str, edit: impl FnOnce(&mut Config)) -> Step {
        let mut config = self.stored().clone();
        edit(&mut config);
        Step { action: Action::Apply(config), purpose: Purpose::Change, label, targets: Vec::new(), pause: ORDER_PAUSE }
    }

    fn stored(&self) -> &Config {
        &self.observed.stored
    }

    fn is_queued(&self, key: &str) -> bool {
        self.ledger.queue.waiting.contains(key)
    }

    /// *Overflow*: the room in the manager's queue.
    fn room(&self) -> usize {
        STEP.saturating_sub(self.ledger.queue.waiting.len())
    }

    /// *Serial dials*: whether what is sent now is handled at once.
    fn is_idle(&self) -> bool {
        self.ledger.queue.waiting.is_empty() && !self.observed.is_connecting()
    }

    /// *No client*. A failed target that has one would do no harm to the collector, but would try
    /// to log in every two seconds once it is given a subscription.
    fn lacks_client(&self, key: &str) -> bool {
        let clientless = |running: &Running| running.state.connection_state.is_empty();
        self.observed.health(key) == Health::Failed || self.observed.running.get(key).is_some_and(clientless)
    }
}

#[cfg(test)]
mod tests;
