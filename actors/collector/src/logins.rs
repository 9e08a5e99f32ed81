//! Keeps one bad password from locking an account. All pods share this.
//!
//! Credentials are tried on one device before the others get them, and refusals back off for the
//! whole account, not for each device.

use std::{
    collections::HashMap,
    hash::{DefaultHasher, Hash, Hasher},
    time::Duration,
};

use fleet_supervision::RetryDelay;
use tokio::time::Instant;

use crate::Target;

/// One refusal may be that device's own fault. This many in a row are the password's.
const STRIKES: u32 = 2;
const FIRST_BAR: Duration = Duration::from_secs(30);
const LONGEST_BAR: Duration = Duration::from_mins(10);
/// A trial on a slow device or a dead pod holds up the others no longer than this.
const TRIAL: Duration = Duration::from_secs(3);
const FORGOTTEN_AFTER: Duration = Duration::from_hours(1);

/// Credentials within a namespace. A changed Secret is a new account, with a clean record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Account(u64);

impl Account {
    pub fn of(target: &Target) -> Option<Self> {
        let settings = &target.settings;
        let mut hasher = DefaultHasher::new();
        (target.name.split('/').next(), &settings.username, &settings.password, &settings.token).hash(&mut hasher);
        (!settings.password.is_empty() || !settings.token.is_empty()).then(|| Self(hasher.finish()))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Permit {
    Many,
    /// As a trial.
    One,
    /// Another trial is under way.
    Soon,
    Barred,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Login {
    Refused,
    /// The dial failed before the login.
    Untested,
    Accepted,
}

#[derive(Debug)]
struct Record {
    proven: bool,
    /// Devices that refused for the first time since one last accepted.
    strikes: u32,
    barred_until: Instant,
    trial_until: Instant,
    bar: RetryDelay,
    used: Instant,
}

#[derive(Debug, Default)]
pub struct Logins(HashMap<Account, Record>);

impl Logins {
    /// `again` is whether this device has refused the account before.
    pub(crate) fn permit(&self, account: Option<Account>, again: bool, now: Instant) -> Permit {
        let Some(account) = account else { return Permit::Many };
        match self.0.get(&account) {
            Some(record) if record.proven && !again => Permit::Many,
            Some(record) if (again || record.strikes >= STRIKES) && now < record.barred_until => Permit::Barred,
            Some(record) if now < record.trial_until => Permit::Soon,
            _ => Permit::One,
        }
    }

    fn record(&mut self, account: Account, proven: bool, now: Instant) -> &mut Record {
        if !self.0.contains_key(&account) {
            self.0.retain(|_, record| now - record.used < FORGOTTEN_AFTER);
        }
        let bar = || RetryDelay::new(FIRST_BAR, LONGEST_BAR);
        let new = || Record { proven, strikes: 0, barred_until: now, trial_until: now, bar: bar(), used: now };
        let record = self.0.entry(account).or_insert_with(new);
        record.used = now;
        record
    }

    /// Vouches for an account of which nothing else is known, as after a restart.
    pub(crate) fn in_use(&mut self, account: Account, now: Instant) {
        self.record(account, true, now);
    }

    pub(crate) fn dialling(&mut self, account: Account, now: Instant) {
        self.record(account, false, now).trial_until = now + TRIAL;
    }

    pub(crate) fn conclude(&mut self, account: Account, login: Login, again: bool, now: Instant) {
        let record = self.record(account, false, now);
        record.trial_until = now;
        match login {
            Login::Untested => {}
            Login::Accepted => {
                if again {
                    record.bar.reset();
                    record.barred_until = now;
                }
                (record.proven, record.strikes) = (true, 0);
            }
            Login::Refused => {
                if !again {
                    (record.proven, record.strikes) = (false, record.strikes.saturating_add(1));
                }
                if record.barred_until <= now {
                    record.barred_until = now + record.bar.advance();
                }
            }
        }
    }
}
