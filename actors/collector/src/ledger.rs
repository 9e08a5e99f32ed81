//! What only the passing of time can tell about one life of one collector: which changes were
//! lost, which devices answer, and what is due.
//!
//! Nothing here is needed for correctness. A new ledger merely tries things again.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use fleet_resources::target::ClusterState;
use fleet_supervision::RetryDelay;
use tokio::time::Instant;

use crate::{
    Action, Config, Health, Key, Logins, Observation, Purpose, Step, Target,
    logins::{Account, Login},
    queue::Queue,
};

/// A stream counts as open only after its first response, which a busy device may be slow to give.
const FIRST_REPAIR: Duration = Duration::from_secs(4);
const LONGEST_REPAIR: Duration = Duration::from_mins(1);
/// A device that waits for its turn is asked again this often, in case it has come up.
const HANDSHAKE_AGAIN: Duration = Duration::from_secs(10);
/// After a slow dial of a silent device, the manager is left free for this many times as long.
const REST_FACTOR: u32 = 3;
/// For a busy port or a broker that was down. The collector never tries again by itself.
const PLUGIN_RETRY: Duration = Duration::from_secs(30);

/// A target that does not stream as it should.
#[derive(Debug)]
pub(crate) struct Trouble {
    /// The version that failed. Other settings deserve a fresh start.
    pub tried: Target,
    pub due: Instant,
    pub refused: bool,
    /// What its status says, also while it is out of the collector or being dialled again.
    pub state: ClusterState,
    delay: RetryDelay,
}

#[derive(Debug)]
struct Handshake {
    address: Arc<str>,
    answered: Option<bool>,
    /// `None` while it is under way.
    again: Option<Instant>,
}

#[derive(Debug)]
pub struct Ledger {
    pub(crate) queue: Queue,
    pub(crate) troubles: BTreeMap<Key, Trouble>,
    pub(crate) now: Instant,
    /// Until then, no device that is known to be silent is dialled again.
    pub(crate) resting_until: Instant,
    slow_dial: Option<Instant>,
    /// Queued changes that are no wanted change.
    repairs: BTreeSet<Key>,
    /// Dials whose login has yet to be judged.
    dials: BTreeSet<Key>,
    has_looked: bool,
    handshakes: BTreeMap<Key, Handshake>,
    next_polls: BTreeMap<Key, Instant>,
    /// Outputs and inputs that did not start: the collector's reason, and when to try again.
    failed_plugins: BTreeMap<Key, (String, Instant)>,
}

impl Ledger {
    pub fn new(now: Instant) -> Self {
        Self {
            queue: Queue::new(now),
            troubles: BTreeMap::new(),
            now,
            resting_until: now,
            slow_dial: None,
            repairs: BTreeSet::new(),
            dials: BTreeSet::new(),
            has_looked: false,
            handshakes: BTreeMap::new(),
            next_polls: BTreeMap::new(),
            failed_plugins: BTreeMap::new(),
        }
    }

    pub fn observe(&mut self, observed: &Observation, logins: &mut Logins, now: Instant) {
        self.now = now;
        self.queue.observe(observed, now);
        self.repairs.retain(|key| self.queue.waiting.contains(key) || self.queue.lost.contains(key));
        if let Some(started) = self.slow_dial.take_if(|_| self.queue.waiting.is_empty() && !observed.is_connecting()) {
            self.resting_until = now + (now - started) * REST_FACTOR;
        }
        self.judge_logins(observed, logins);
        for (key, stored) in
            observed.stored.targets.iter().filter(|(key, _)| !self.queue.waiting.contains(*key)).collect::<Vec<_>>()
        {
            self.follow_health(key, stored, observed);
        }
        let polled = observed.stored.flows.subscriptions.iter().filter_map(|(key, subscription)| {
            let due = now + subscription.poll_interval()?;
            Some((key.clone(), self.next_polls.get(key).map_or(due, |earlier| *earlier)))
        });
        self.next_polls = polled.collect();
    }

    fn judge_logins(&mut self, observed: &Observation, logins: &mut Logins) {
        // Refusals from before this operator started count too, or a restart would try them all again.
        if !std::mem::replace(&mut self.has_looked, true) {
            self.dials
                .extend(observed.running.keys().filter(|key| observed.login(key) == Some(Login::Refused)).cloned());
        }
        let mut verdicts = Vec::new();
        self.dials.retain(|key| {
            let Some(stored) = observed.stored.targets.get(key) else { return false };
            let login = observed.login(key).filter(|_| !self.queue.waiting.contains(key));
            let again = self.troubles.get(key).is_some_and(|trouble| trouble.refused);
            verdicts
                .extend(login.zip(Account::of(stored)).map(|(login, account)| (login, account, key.clone(), again)));
            login.is_none()
        });
        // Where some devices refused and others accepted, the password is good.
        verdicts.sort_by_key(|(login, ..)| *login);
        for (login, account, key, again) in verdicts {
            logins.conclude(account, &key, login, again, self.now);
        }
    }

    fn follow_health(&mut self, key: &Key, stored: &Target, observed: &Observation) {
        match observed.health(key) {
            Health::Starting => {}
            Health::Streaming | Health::Reconnecting => drop(self.troubles.remove(key)),
            health @ (Health::Failed | Health::Dead(_) | Health::Rejected(_)) => {
                let trouble = self.troubles.entry(key.clone()).or_insert_with(|| {
                    let mut delay = RetryDelay::new(FIRST_REPAIR, LONGEST_REPAIR);
                    // The collector gets one retry of its own first.
                    let retry = if matches!(health, Health::Rejected(_)) { stored.settings.retry_timer } else { 0 };
                    let due = self.now + delay.advance() + Duration::from_nanos(retry);
                    Trouble { tried: stored.clone(), due, refused: false, state: ClusterState::default(), delay }
                });
                trouble.refused = observed.login(key) == Some(Login::Refused);
                trouble.state = observed.cluster_state(key, "");
            }
        }
    }

    /// Drops what concerns things that are no longer wanted, or wanted otherwise.
    pub fn keep_to(&mut self, wanted: &Config, now: Instant) {
        self.now = now;
        self.troubles
            .retain(|key, trouble| wanted.targets.get(key).is_some_and(|target| target.connects_like(&trouble.tried)));
        self.handshakes
            .retain(|key, handshake| wanted.targets.get(key).is_some_and(|target| target.address == handshake.address));
        self.failed_plugins
            .retain(|key, _| wanted.flows.outputs.contains_key(key) || wanted.flows.inputs.contains_key(key));
    }

    /// Notes a step that is about to be sent.
    pub fn record(&mut self, step: &Step, logins: &mut Logins) {
        for key in &step.targets {
            self.queue.push(key, self.now);
            if step.purpose == Purpose::Change {
                self.repairs.remove(key);
            } else {
                self.repairs.insert(key.clone());
            }
        }
        match &step.action {
            Action::Dial(targets) => targets.iter().for_each(|target| self.record_dial(target, logins)),
            Action::Post(_) => step.targets.iter().for_each(|key| self.postpone(key)),
            Action::Apply(config) => {
                let gone =
                    |key: &Key| !config.flows.outputs.contains_key(key) && !config.flows.inputs.contains_key(key);
                self.failed_plugins
                    .iter_mut()
                    .filter(|(key, _)| gone(key))
                    .for_each(|(_, (_, due))| *due = self.now + PLUGIN_RETRY);
            }
        }
    }

    fn record_dial(&mut self, target: &Target, logins: &mut Logins) {
        let answered = self.handshakes.remove(&target.name).and_then(|handshake| handshake.answered);
        if answered != Some(true) && self.troubles.contains_key(&target.name) {
            self.slow_dial = Some(self.now);
        }
        self.postpone(&target.name);
        self.dials.insert(target.name.clone());
        if let Some(account) = Account::of(target) {
            logins.dialling(account, &target.name, self.now);
        }
    }

    fn postpone(&mut self, key: &Key) {
        if let Some(trouble) = self.troubles.get_mut(key) {
            trouble.due = self.now + trouble.delay.advance();
        }
    }

    /// Whether the device answered when it was last asked.
    pub(crate) fn answered(&self, key: &str) -> Option<bool> {
        self.handshakes.get(key)?.answered
    }

    pub(crate) fn needs_handshake(&self, key: &str) -> bool {
        self.handshakes
            .get(key)
            .is_none_or(|it| it.answered != Some(true) && it.again.is_some_and(|again| again <= self.now))
    }

    pub(crate) fn handshakes_under_way(&self) -> usize {
        self.handshakes.values().filter(|handshake| handshake.again.is_none()).count()
    }

    pub fn begin_handshake(&mut self, target: &Target) {
        let new = Handshake { address: target.address.clone(), answered: None, again: None };
        self.handshakes.entry(target.name.clone()).or_insert(new).again = None;
    }

    pub fn end_handshake(&mut self, target: &Target, answered: bool, now: Instant) {
        if let Some(handshake) =
            self.handshakes.get_mut(&target.name).filter(|handshake| handshake.address == target.address)
        {
            (handshake.answered, handshake.again) = (Some(answered), Some(now + HANDSHAKE_AGAIN));
        }
    }

    /// Takes in an output's or input's state: the reason why it failed, or `None` if it runs.
    pub fn set_plugin_failure(&mut self, key: Key, reason: Option<String>, now: Instant) {
        match reason {
            Some(reason) => self.failed_plugins.insert(key, (reason, now + PLUGIN_RETRY)),
            None => self.failed_plugins.remove(&key),
        };
    }

    pub fn plugin_failures(&self) -> impl Iterator<Item = (Key, String)> {
        self.failed_plugins.iter().map(|(key, (reason, _))| (key.clone(), reason.clone()))
    }

    /// Whether a `POLL` subscription, or a failed output or input, should run anew.
    pub(crate) fn is_rerun_due(&self, key: &str, subscription: bool) -> bool {
        let due =
            if subscription { self.next_polls.get(key) } else { self.failed_plugins.get(key).map(|(_, due)| due) };
        due.is_some_and(|due| *due <= self.now)
    }

    /// Whether a wanted change has yet to reach the manager. Repairs do not count.
    pub(crate) fn awaits_changes(&self) -> bool {
        !self.queue.waiting.iter().chain(&self.queue.lost).all(|key| self.repairs.contains(key))
    }

    pub fn wedged_by<'a>(&self, observed: &'a Observation) -> Option<&'a Key> {
        self.queue.wedged_by(observed, self.now)
    }

    /// A target's entry in its status. `waiting` says why it has not been dialled, if it has not.
    pub fn cluster_state(&self, observed: &Observation, key: &str, waiting: Option<&str>, pod: &str) -> ClusterState {
        let state = observed.cluster_state(key, pod);
        match self.troubles.get(key) {
            _ if observed.health(key) != Health::Starting => state,
            Some(trouble) => ClusterState { pod: state.pod, ..trouble.state.clone() },
            None => ClusterState { failed_reason: waiting.map(str::to_owned), ..state },
        }
    }

    /// Whether the passing of time alone can change nothing.
    pub fn is_calm(&self) -> bool {
        self.queue.waiting.is_empty()
            && self.queue.lost.is_empty()
            && self.troubles.is_empty()
            && self.dials.is_empty()
            && self.handshakes.is_empty()
            && self.next_polls.is_empty()
            && self.failed_plugins.is_empty()
    }

    /// When something next falls due without any change.
    pub fn next_due(&self) -> Option<Instant> {
        self.troubles
            .values()
            .map(|trouble| trouble.due)
            .chain(self.next_polls.values().copied())
            .filter(|due| *due > self.now)
            .min()
    }
}
