//! The login breaker, which keeps one bad password from locking an account. All pods share it.
//!
//! Credentials are tried on one device before the others get them, and refusals back off for the whole account.
//! Devices that streamed before, new ones and those that have refused each have a gate of their own, so that
//! a few devices with another password keep no others out.

use std::{
    collections::{BTreeMap, HashMap},
    hash::{DefaultHasher, Hash, Hasher},
    ops::Bound,
    time::{Duration, Instant},
};

use fleet_model::{RetryDelay, TargetKey};

use crate::Target;

const FIRST_BACKOFF: Duration = Duration::from_secs(30);
const LONGEST_BACKOFF: Duration = Duration::from_mins(10);
/// While other devices stream with an account, or nothing says that the login is at fault, it backs off less.
const LONGEST_BACKOFF_IN_DOUBT: Duration = Duration::from_mins(1);
/// A trial on a slow device or a dead pod holds up the next one no longer than this.
const TRIAL_TIMEOUT: Duration = Duration::from_secs(3);
/// A password may be changed on the devices at any time, so an old success proves nothing.
const VERIFIED_FOR: Duration = Duration::from_mins(1);
/// Pods tell of their streams at each poll, which is far more often.
const IN_USE_FOR: Duration = Duration::from_secs(30);
/// A device that was added after a gate closed has this much shorter a wait.
const LATECOMER_WAIT: Duration = Duration::from_secs(5);
/// Refusers on other pods wait this much longer than the one whose turn it is, which covers that pod's next poll.
const HEAD_START: Duration = Duration::from_secs(10);
const FORGOTTEN_AFTER: Duration = Duration::from_hours(24);

/// Credentials within a namespace. A changed Secret is a new account, with a clean record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Account(u64);

impl Account {
    /// A target without credentials has no account.
    pub fn of(target: &Target) -> Option<Self> {
        let settings = &target.settings;
        let mut hasher = DefaultHasher::new();
        // A device that dials out has no namespace in its name, but its subscriptions have.
        let namespace = target.subscriptions.first().and_then(|key| key.namespace());
        (namespace, &settings.username, &settings.password, &settings.token).hash(&mut hasher);
        (!settings.password.is_empty() || !settings.token.is_empty()).then(|| Self(hasher.finish()))
    }
}

/// What is known of a device, from the most promising to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum DeviceClass {
    StreamedBefore,
    New,
    RefusedBefore,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Permit {
    Many,
    /// One device may be tried. The number counts the trials of its class since the last success.
    Trial(u32),
    /// Another trial is under way.
    Soon,
    Paused,
}

/// In the order in which the verdicts of one poll count. Where some refused and others accepted, the password is good.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Refused,
    /// The device was reached and gave an error that may or may not be about the login.
    Doubtful,
    /// The attempt says nothing about the login.
    Untested,
    /// The device has answered a subscription.
    Accepted,
}

/// One login that has been handed to a collector.
#[derive(Clone, Debug)]
pub struct Attempt {
    account: Account,
    target: TargetKey,
    class: DeviceClass,
    is_trial: bool,
}

#[derive(Debug)]
struct Gate {
    /// This many failed trials in a row close it.
    allowance: u32,
    consecutive_failures: u32,
    /// The trials since the last success, also those that had no verdict.
    trials: u32,
    backoff: RetryDelay,
    state: GateState,
}

#[derive(Clone, Copy, Debug)]
enum GateState {
    /// Devices may be tried one at a time.
    Trying,
    /// A device has accepted the login lately, so many may be dialled at once.
    Verified {
        until: Instant,
    },
    Closed {
        since: Instant,
        pause: Duration,
    },
}

impl Gate {
    fn new(allowance: u32) -> Self {
        let backoff = RetryDelay::new(FIRST_BACKOFF, LONGEST_BACKOFF);
        Self { allowance, consecutive_failures: 0, trials: 0, backoff, state: GateState::Trying }
    }

    fn verify(&mut self, now: Instant) {
        *self = Self { state: GateState::Verified { until: now + VERIFIED_FOR }, ..Self::new(self.allowance) };
    }

    fn doubt(&mut self) {
        if matches!(self.state, GateState::Verified { .. }) {
            self.state = GateState::Trying;
        }
    }

    fn fail(&mut self, longest: Duration, now: Instant) {
        self.consecutive_failures = self.consecutive_failures.saturating_add(1);
        // Trials that overlapped count as one.
        let just_closed = matches!(self.state, GateState::Closed { since, .. } if now - since < TRIAL_TIMEOUT);
        if self.consecutive_failures >= self.allowance && !just_closed {
            self.state = GateState::Closed { since: now, pause: self.backoff.advance().min(longest) };
        }
    }
}

#[derive(Debug)]
struct Record {
    streamed_before: Gate,
    new: Gate,
    refused_before: Gate,
    /// The devices that refuse this account, and when each last did.
    refusers: BTreeMap<TargetKey, Instant>,
    /// The refuser whose turn it last was. Without turns, the quickest pod would get every trial.
    last_turn: TargetKey,
    trial: Option<(TargetKey, Instant)>,
    /// When a device was last seen streaming with this account.
    in_use: Option<Instant>,
    touched: Instant,
}

impl Record {
    fn gate(&self, class: DeviceClass) -> &Gate {
        match class {
            DeviceClass::StreamedBefore => &self.streamed_before,
            DeviceClass::New => &self.new,
            DeviceClass::RefusedBefore => &self.refused_before,
        }
    }

    fn gate_mut(&mut self, class: DeviceClass) -> &mut Gate {
        match class {
            DeviceClass::StreamedBefore => &mut self.streamed_before,
            DeviceClass::New => &mut self.new,
            DeviceClass::RefusedBefore => &mut self.refused_before,
        }
    }

    fn next_refuser(&self) -> Option<&TargetKey> {
        let later = self.refusers.range::<TargetKey, _>((Bound::Excluded(&self.last_turn), Bound::Unbounded));
        later.chain(&self.refusers).next().map(|(key, _)| key)
    }

    fn note_failure(&mut self, attempt: &Attempt, verdict: Verdict, now: Instant) {
        let longest = if verdict == Verdict::Refused { LONGEST_BACKOFF } else { LONGEST_BACKOFF_IN_DOUBT };
        if attempt.class != DeviceClass::RefusedBefore {
            self.streamed_before.doubt();
            self.new.doubt();
        }
        if attempt.is_trial || attempt.class == DeviceClass::RefusedBefore {
            self.gate_mut(attempt.class).fail(longest, now);
        }
        if verdict == Verdict::Refused {
            self.refusers.retain(|_, refused| now - *refused < FORGOTTEN_AFTER);
            self.refusers.insert(attempt.target.clone(), now);
            if !matches!(self.refused_before.state, GateState::Closed { .. }) {
                self.refused_before.fail(longest, now);
            }
        }
    }
}

#[derive(Debug, Default)]
pub struct LoginBreaker(HashMap<Account, Record>);

impl LoginBreaker {
    pub(crate) fn class(&self, target: &Target, streamed_before: bool) -> DeviceClass {
        let record = Account::of(target).and_then(|account| self.0.get(&account));
        match record {
            Some(record) if record.refusers.contains_key(&target.name) => DeviceClass::RefusedBefore,
            _ if streamed_before => DeviceClass::StreamedBefore,
            _ => DeviceClass::New,
        }
    }

    /// `added` is when the pod was given the device.
    pub(crate) fn permit(&self, target: &Target, class: DeviceClass, added: Instant, now: Instant) -> Permit {
        let Some(account) = Account::of(target) else { return Permit::Many };
        let Some(record) = self.0.get(&account) else { return Permit::Trial(0) };
        let gate = record.gate(class);
        let in_use = record.in_use.is_some_and(|seen| now - seen < IN_USE_FOR);
        let pause_for_this_device = |since: Instant, pause: Duration| match class {
            _ if !in_use => pause,
            DeviceClass::StreamedBefore | DeviceClass::New if added > since => LATECOMER_WAIT,
            _ => pause.min(LONGEST_BACKOFF_IN_DOUBT),
        };
        let is_out_of_turn = class == DeviceClass::RefusedBefore && record.next_refuser() != Some(&target.name);
        let delay = if is_out_of_turn { HEAD_START } else { Duration::ZERO };
        match gate.state {
            GateState::Verified { until } if now < until => Permit::Many,
            GateState::Closed { since, pause } if now - since < pause_for_this_device(since, pause) + delay => {
                Permit::Paused
            }
            _ if record.trial.as_ref().is_some_and(|(_, started)| now - *started < TRIAL_TIMEOUT) => Permit::Soon,
            _ => Permit::Trial(gate.trials),
        }
    }

    fn record(&mut self, account: Account, now: Instant) -> &mut Record {
        if !self.0.contains_key(&account) {
            self.0.retain(|_, record| now - record.touched < FORGOTTEN_AFTER);
        }
        let record = self.0.entry(account).or_insert_with(|| Record {
            streamed_before: Gate::new(3),
            new: Gate::new(3),
            refused_before: Gate::new(1),
            refusers: BTreeMap::new(),
            last_turn: TargetKey::default(),
            trial: None,
            in_use: None,
            touched: now,
        });
        record.touched = now;
        record
    }

    pub(crate) fn begin(&mut self, target: &Target, streamed_before: bool, now: Instant) -> Option<Attempt> {
        let class = self.class(target, streamed_before);
        let account = Account::of(target)?;
        let record = self.record(account, now);
        let is_trial = !matches!(record.gate(class).state, GateState::Verified { until } if now < until);
        if is_trial {
            record.trial = Some((target.name.clone(), now));
            let gate = record.gate_mut(class);
            gate.trials = gate.trials.wrapping_add(1);
        }
        if class == DeviceClass::RefusedBefore {
            record.last_turn = record.next_refuser().cloned().unwrap_or_default();
        }
        Some(Attempt { account, target: target.name.clone(), class, is_trial })
    }

    pub(crate) fn conclude(&mut self, attempt: &Attempt, verdict: Verdict, now: Instant) {
        let record = self.record(attempt.account, now);
        record.trial.take_if(|(target, _)| *target == attempt.target);
        match verdict {
            Verdict::Untested => {}
            Verdict::Refused | Verdict::Doubtful => record.note_failure(attempt, verdict, now),
            Verdict::Accepted => {
                record.streamed_before.verify(now);
                record.new.verify(now);
                if record.refusers.remove(&attempt.target).is_some() {
                    record.refused_before.verify(now);
                }
            }
        }
    }

    /// Notes a refusal that no attempt of this operator led to. Either the collector retried a stream by itself,
    /// or an earlier operator was refused. The latter counts as a trial, or each restart would try further devices.
    pub(crate) fn note_refusal(&mut self, target: &Target, by_earlier_operator: bool, now: Instant) {
        let class = self.class(target, false);
        if let Some(account) = Account::of(target).filter(|_| class != DeviceClass::RefusedBefore) {
            let attempt = Attempt { account, target: target.name.clone(), class, is_trial: by_earlier_operator };
            self.conclude(&attempt, Verdict::Refused, now);
        }
    }

    pub(crate) fn note_in_use(&mut self, account: Account, now: Instant) {
        self.record(account, now).in_use = Some(now);
    }
}

#[cfg(test)]
mod tests {
    use fleet_model::config::Settings;

    use super::*;

    fn device(name: &str) -> Target {
        let settings = Settings { password: "secret".to_owned().into(), ..Settings::default() };
        Target {
            name: name.into(),
            address: "a:1".into(),
            subscriptions: ["n/p/s".into()].into(),
            settings: settings.into(),
        }
    }

    fn try_login(breaker: &mut LoginBreaker, name: &str, verdict: Verdict, now: Instant) {
        let attempt = breaker.begin(&device(name), false, now).unwrap();
        breaker.conclude(&attempt, verdict, now);
    }

    fn after_three_refusals(now: Instant) -> LoginBreaker {
        let mut breaker = LoginBreaker::default();
        for name in ["a", "b", "c"] {
            try_login(&mut breaker, name, Verdict::Refused, now);
        }
        breaker
    }

    #[test]
    fn new_devices_that_refuse_do_not_keep_out_those_that_streamed_before() {
        let start = Instant::now();
        let breaker = after_three_refusals(start);
        assert_eq!(breaker.permit(&device("d"), DeviceClass::New, start, start), Permit::Paused);
        assert_eq!(breaker.permit(&device("d"), DeviceClass::StreamedBefore, start, start), Permit::Trial(0));
    }

    #[test]
    fn devices_that_keep_refusing_do_not_prolong_the_others_wait() {
        let start = Instant::now();
        let mut breaker = after_three_refusals(start);
        let later = start + FIRST_BACKOFF;
        try_login(&mut breaker, "a", Verdict::Refused, later);
        assert_eq!(breaker.permit(&device("b"), DeviceClass::RefusedBefore, start, later), Permit::Paused);
        assert_eq!(breaker.permit(&device("d"), DeviceClass::New, start, later), Permit::Trial(3));
    }

    #[test]
    fn a_device_that_is_added_later_gets_a_trial_soon_only_while_others_stream() {
        let start = Instant::now();
        let mut breaker = after_three_refusals(start);
        let later = start + LATECOMER_WAIT;
        assert_eq!(breaker.permit(&device("d"), DeviceClass::New, later, later), Permit::Paused);
        breaker.note_in_use(Account::of(&device("e")).unwrap(), start);
        assert_eq!(breaker.permit(&device("d"), DeviceClass::New, later, later), Permit::Trial(3));
    }

    #[test]
    fn an_old_success_calls_for_a_new_trial_which_only_its_own_verdict_ends() {
        let start = Instant::now();
        let mut breaker = LoginBreaker::default();
        try_login(&mut breaker, "a", Verdict::Accepted, start);
        let earlier_attempt = breaker.begin(&device("c"), false, start).unwrap();
        let later = start + VERIFIED_FOR;
        let permit = |breaker: &LoginBreaker, now| breaker.permit(&device("d"), DeviceClass::New, start, now);
        assert_eq!([permit(&breaker, start), permit(&breaker, later)], [Permit::Many, Permit::Trial(0)]);
        breaker.begin(&device("b"), false, later);
        breaker.conclude(&earlier_attempt, Verdict::Untested, later);
        assert_eq!(permit(&breaker, later), Permit::Soon);
    }
}
