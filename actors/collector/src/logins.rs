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

use crate::{Key, Target};

/// One refusal may be that device's own fault. This many in a row are the password's.
const STRIKES: u32 = 2;
const FIRST_BAR: Duration = Duration::from_secs(30);
const LONGEST_BAR: Duration = Duration::from_mins(10);
/// A trial on a slow device or a dead pod holds up the others no longer than this.
const TRIAL: Duration = Duration::from_secs(3);
/// A password may be changed on the devices at any time, so an old success proves nothing.
const PROOF: Duration = Duration::from_mins(1);
const FORGOTTEN_AFTER: Duration = Duration::from_hours(1);

/// Credentials within a namespace. A changed Secret is a new account, with a clean record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Account(u64);

impl Account {
    pub fn of(target: &Target) -> Option<Self> {
        let settings = &target.settings;
        let mut hasher = DefaultHasher::new();
        // A guest's name has no namespace, but those of its subscriptions have.
        let namespace = target.subscriptions.first().and_then(|key| key.split('/').next());
        (namespace, &settings.username, &settings.password, &settings.token).hash(&mut hasher);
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
    proven_until: Instant,
    /// Devices that refused for the first time since one last accepted.
    strikes: u32,
    /// For devices that have not refused yet. Only their own refusals extend it, so that a few
    /// stubborn devices cannot keep the rest out.
    newcomers_from: Instant,
    retries_from: Instant,
    trial: Option<(Key, Instant)>,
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
            Some(record) if again && now < record.retries_from => Permit::Barred,
            Some(record) if !again && now < record.proven_until => Permit::Many,
            Some(record) if record.strikes >= STRIKES && now < record.newcomers_from => Permit::Barred,
            Some(Record { trial: Some((_, until)), .. }) if now < *until => Permit::Soon,
            _ => Permit::One,
        }
    }

    fn record(&mut self, account: Account, now: Instant) -> &mut Record {
        if !self.0.contains_key(&account) {
            self.0.retain(|_, record| now - record.used < FORGOTTEN_AFTER);
        }
        let record = self.0.entry(account).or_insert_with(|| Record {
            proven_until: now,
            strikes: 0,
            newcomers_from: now,
            retries_from: now,
            trial: None,
            bar: RetryDelay::new(FIRST_BAR, LONGEST_BAR),
            used: now,
        });
        record.used = now;
        record
    }

    pub(crate) fn dialling(&mut self, account: Account, target: &Key, now: Instant) {
        self.record(account, now).trial = Some((target.clone(), now + TRIAL));
    }

    pub(crate) fn conclude(&mut self, account: Account, target: &Key, login: Login, again: bool, now: Instant) {
        let record = self.record(account, now);
        record.trial.take_if(|(tried, _)| tried == target);
        match login {
            Login::Untested => {}
            Login::Accepted => {
                if again {
                    record.bar.reset();
                    record.retries_from = now;
                }
                (record.proven_until, record.strikes) = (now + PROOF, 0);
            }
            Login::Refused => {
                if record.retries_from <= now {
                    record.retries_from = now + record.bar.advance();
                }
                if !again {
                    (record.proven_until, record.strikes) = (now, record.strikes.saturating_add(1));
                    record.newcomers_from = record.retries_from;
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ACCOUNT: Account = Account(1);

    #[test]
    fn devices_that_keep_refusing_do_not_keep_the_others_out() {
        let (mut logins, start) = (Logins::default(), Instant::now());
        for device in ["a", "b"] {
            logins.conclude(ACCOUNT, &device.into(), Login::Refused, false, start);
        }
        assert_eq!(logins.permit(Some(ACCOUNT), false, start), Permit::Barred);
        let later = start + FIRST_BAR * 2;
        logins.conclude(ACCOUNT, &"a".into(), Login::Refused, true, later);
        assert_eq!(
            [true, false].map(|again| logins.permit(Some(ACCOUNT), again, later)),
            [Permit::Barred, Permit::One]
        );
    }

    #[test]
    fn an_old_success_calls_for_a_new_trial_which_only_its_own_verdict_ends() {
        let (mut logins, start) = (Logins::default(), Instant::now());
        logins.conclude(ACCOUNT, &"a".into(), Login::Accepted, false, start);
        let later = start + PROOF;
        assert_eq!([start, later].map(|now| logins.permit(Some(ACCOUNT), false, now)), [Permit::Many, Permit::One]);
        logins.dialling(ACCOUNT, &"b".into(), later);
        logins.conclude(ACCOUNT, &"c".into(), Login::Untested, false, later);
        assert_eq!(logins.permit(Some(ACCOUNT), false, later), Permit::Soon);
    }
}
