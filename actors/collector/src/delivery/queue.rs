//! Follows the collector's queue of target changes, which can be seen only by what has not arrived.

use std::{
    collections::BTreeSet,
    time::{Duration, Instant},
};

use fleet_model::{RetryDelay, TargetKey};

use super::dials::Dials;
use crate::{Observation, Purpose, Quirks};

/// An idle manager takes a change within milliseconds.
const FIRST_PATIENCE: Duration = Duration::from_secs(2);
const LONGEST_PATIENCE: Duration = Duration::from_secs(16);
/// The queue cannot drop the same change this often, so the manager is not reading it.
const LOSSES_THAT_MEAN_BLOCKED: u32 = 3;

#[derive(Debug)]
pub struct UnconfirmedChanges {
    /// Changes that are presumably in the queue.
    waiting: BTreeSet<TargetKey>,
    /// Changes that the manager should have taken by now.
    lost: BTreeSet<TargetKey>,
    /// Those of both that are only repairs.
    repairs: BTreeSet<TargetKey>,
    /// When subscriptions were last changed, while that may still be in the queue. No poll shows it being taken.
    subscriptions_changed: Option<Instant>,
    /// When the manager was last seen to be idle, or to get on.
    progressed: Instant,
    /// How often changes were given up for lost since then.
    losses: u32,
    /// When `waiting` last began to wait.
    sent: Instant,
    /// How long it may wait.
    patience: Duration,
    next_patience: RetryDelay,
    /// The device whose first `Capabilities` the manager waits for, and since when.
    awaited: Option<(TargetKey, Instant)>,
    pub dials: Dials,
}

impl UnconfirmedChanges {
    pub fn new(now: Instant) -> Self {
        Self {
            waiting: BTreeSet::new(),
            lost: BTreeSet::new(),
            repairs: BTreeSet::new(),
            subscriptions_changed: None,
            progressed: now,
            losses: 0,
            sent: now,
            patience: FIRST_PATIENCE,
            next_patience: RetryDelay::new(FIRST_PATIENCE * 2, LONGEST_PATIENCE),
            awaited: None,
            dials: Dials::new(now),
        }
    }

    pub fn is_waiting(&self, target: &TargetKey) -> bool {
        self.waiting.contains(target)
    }

    pub fn is_lost(&self, target: &TargetKey) -> bool {
        self.lost.contains(target)
    }

    pub fn waiting(&self) -> usize {
        self.waiting.len()
    }

    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty() && self.lost.is_empty()
    }

    /// Whether a change that is no mere repair has yet to reach the manager.
    pub fn has_real_changes(&self) -> bool {
        !self.waiting.iter().chain(&self.lost).all(|key| self.repairs.contains(key))
    }

    pub fn observe(&mut self, observed: &Observation, quirks: &Quirks, login_timeout: Duration, now: Instant) {
        self.note_awaited(observed, now);
        let unconfirmed = observed.unconfirmed();
        let has_confirmed = !self.waiting.is_subset(&unconfirmed) || !self.lost.is_subset(&unconfirmed);
        // The dial of a version that has been replaced since confirms nothing, but shows that the manager gets on.
        let has_dialled = self.dials.observe(&observed.running, login_timeout, now);
        if self.is_empty() || has_confirmed || has_dialled {
            self.next_patience.reset();
            self.patience = FIRST_PATIENCE;
            self.progressed = now;
            self.losses = 0;
            self.sent = now;
        } else if observed.running.values().any(|running| running.is_connecting() && !running.is_connected_and_quiet())
        {
            self.progressed = now;
        }
        self.lost.retain(|key| unconfirmed.contains(key));
        self.repairs.retain(|key| unconfirmed.contains(key));
        self.waiting = unconfirmed.difference(&self.lost).cloned().collect();
        // A device that is subscribed to and says nothing looks like one that hangs, but for its open streams.
        let may_hang = self.awaited.as_ref().is_some_and(|(key, _)| !observed.has_open_stream(key));
        if self.is_empty() && !may_hang && !observed.is_connecting() {
            self.subscriptions_changed = None;
        }

        let stalls = observed.running.values().filter_map(|running| match running {
            _ if running.awaits_capabilities() => Some(login_timeout * 2),
            _ if running.is_connecting() => Some(Duration::from_nanos(running.timeout) + quirks.silent_device_stall),
            _ => None,
        });
        let is_late = !self.waiting.is_empty() && now - self.sent > stalls.fold(self.patience, Duration::max);
        if is_late && !self.dials.is_any_under_way(now) {
            self.lost.append(&mut self.waiting);
            self.losses += 1;
            self.patience = self.next_patience.advance();
        }
    }

    fn note_awaited(&mut self, observed: &Observation, now: Instant) {
        // The manager starts one target at a time, so it has got past all but the latest.
        let logging_in =
            observed.running.iter().filter(|(_, running)| running.seems_to_log_in() || running.awaits_capabilities());
        let latest = logging_in.max_by_key(|(_, running)| running.last_updated);
        let awaited = latest.filter(|(_, running)| running.awaits_capabilities()).map(|(key, _)| key);
        if self.awaited.as_ref().map(|(key, _)| key) != awaited {
            self.awaited = awaited.map(|key| (key.clone(), now));
        }
    }

    pub fn awaits_device(&self) -> bool {
        self.awaited.is_some()
    }

    /// The device that has not answered its first call in time. It harms no other until a change has to wait for it.
    pub fn overdue(&self, login_timeout: Duration, now: Instant) -> Option<&TargetKey> {
        self.awaited.as_ref().filter(|(_, since)| now - *since > login_timeout).map(|(key, _)| key)
    }

    pub fn push(&mut self, target: &TargetKey, purpose: Purpose, now: Instant) {
        if self.is_empty() {
            self.progressed = now;
        }
        if self.waiting.is_empty() {
            self.sent = now;
        }
        self.lost.remove(target);
        self.waiting.insert(target.clone());
        if purpose == Purpose::Change {
            self.repairs.remove(target);
        } else {
            self.repairs.insert(target.clone());
        }
    }

    pub fn push_subscription_change(&mut self, now: Instant) {
        self.subscriptions_changed = Some(now);
    }

    pub fn may_hold_subscription_change(&self) -> bool {
        self.subscriptions_changed.is_some() && self.is_empty() && self.awaits_device()
    }

    /// Whether the next loss would get a quiet device blamed, unless that is known to have an open stream.
    pub fn is_about_to_blame(&self) -> bool {
        self.losses + 1 >= LOSSES_THAT_MEAN_BLOCKED
    }

    /// The device for which the manager has been waiting too long, if it takes no changes any more.
    ///
    /// A device that hangs on its first connection can be told by its state. One that hangs on a reconnect looks like
    /// any finished `ONCE`, so it is blamed only once the manager has ignored a change several times.
    pub fn blocked_by<'a>(
        &'a self,
        observed: &'a Observation,
        login_timeout: Duration,
        now: Instant,
    ) -> Option<&'a TargetKey> {
        if self.is_empty() {
            let holds_subscriptions = self.subscriptions_changed.is_some_and(|sent| now - sent > login_timeout);
            return self.overdue(login_timeout, now).filter(|_| holds_subscriptions);
        }
        if now - self.progressed <= login_timeout {
            return self.overdue(login_timeout, now);
        }
        let surely_blocked = self.losses >= LOSSES_THAT_MEAN_BLOCKED;
        let suspects = observed.running.iter().filter(|(key, running)| {
            let may_reconnect = running.is_connected_and_quiet() && !observed.has_open_stream(key);
            running.awaits_capabilities() || (surely_blocked && may_reconnect)
        });
        // The manager got past the earlier ones.
        suspects.max_by_key(|(_, running)| (running.awaits_capabilities(), running.last_updated)).map(|(key, _)| key)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use fleet_model::health::{ConnectionState, TargetPhase};

    use super::*;
    use crate::{Config, Target, observation::RunningTarget};

    const LOGIN_TIMEOUT: Duration = Duration::from_secs(20);

    /// A collector that runs `quiet` with these streams, and has stored but not taken `new`.
    fn collector(streams: &[(&str, bool)]) -> Observation {
        let target = |name: &str| {
            let subscriptions = Arc::default();
            (name.into(), Target { name: name.into(), address: "a:1".into(), subscriptions, settings: Arc::default() })
        };
        let quiet = RunningTarget {
            phase: TargetPhase::Running,
            connection: Some(ConnectionState::Ready),
            streams: Arc::new(streams.iter().map(|(key, open)| ((*key).into(), *open)).collect()),
            ..RunningTarget::default()
        };
        let stored = Config { targets: ["quiet", "new"].map(target).into(), ..Config::default() };
        Observation { stored: stored.into(), running: Arc::new([("quiet".into(), quiet)].into()), ..Default::default() }
    }

    fn blamed_after_ten_minutes(observed: &Observation) -> Option<TargetKey> {
        let start = Instant::now();
        let mut queue = UnconfirmedChanges::new(start);
        queue.push(&"new".into(), Purpose::Change, start);
        (0..600).map(|second| start + Duration::from_secs(second)).find_map(|now| {
            queue.observe(observed, &Quirks::of(None), LOGIN_TIMEOUT, now);
            queue.blocked_by(observed, LOGIN_TIMEOUT, now).cloned()
        })
    }

    #[test]
    fn a_finished_once_is_not_blamed_for_a_lost_change_that_cannot_be_sent_again() {
        assert_eq!(blamed_after_ten_minutes(&collector(&[("n/p/once", false)])), None);
    }

    #[test]
    fn an_edited_subscription_waits_behind_a_hung_device_and_not_behind_a_mute_one() {
        let mut observed = collector(&[]);
        Arc::make_mut(&mut observed.stored).targets.remove(&TargetKey::from("new"));
        let start = Instant::now();
        let later = start + LOGIN_TIMEOUT * 2;
        let mut queue = UnconfirmedChanges::new(start);
        queue.observe(&observed, &Quirks::of(None), LOGIN_TIMEOUT, start);
        assert_eq!(queue.blocked_by(&observed, LOGIN_TIMEOUT, later), None);
        queue.push_subscription_change(start);
        queue.observe(&observed, &Quirks::of(None), LOGIN_TIMEOUT, later);
        assert_eq!(queue.blocked_by(&observed, LOGIN_TIMEOUT, later), Some(&"quiet".into()));

        observed.open_streams = Some(Arc::new([("quiet".into(), "n/p/s".into())].into()));
        queue.observe(&observed, &Quirks::of(None), LOGIN_TIMEOUT, later);
        assert_eq!(queue.blocked_by(&observed, LOGIN_TIMEOUT, later), None);
    }

    #[test]
    fn a_change_behind_a_reconnect_is_not_lost_before_the_login_timeout() {
        let observed = collector(&[("n/p/s", false)]);
        let start = Instant::now();
        let mut queue = UnconfirmedChanges::new(start);
        queue.push(&"new".into(), Purpose::Change, start);
        let lost = [Duration::ZERO, LOGIN_TIMEOUT, LOGIN_TIMEOUT * 2].map(|waited| {
            queue.observe(&observed, &Quirks::of(None), LOGIN_TIMEOUT, start + waited);
            queue.is_lost(&"new".into())
        });
        assert_eq!(lost, [false, false, true]);
    }

    #[test]
    fn changes_that_keep_getting_lost_are_not_blamed_on_a_device_with_an_open_stream() {
        let mut observed = collector(&[("n/p/s", false)]);
        let new = "new".into();
        let mut now = Instant::now();
        let mut queue = UnconfirmedChanges::new(now);
        queue.observe(&observed, &Quirks::of(None), LOGIN_TIMEOUT, now);
        for _ in 0..LOSSES_THAT_MEAN_BLOCKED {
            queue.push(&new, Purpose::Change, now);
            now += LOGIN_TIMEOUT * 2;
            queue.observe(&observed, &Quirks::of(None), LOGIN_TIMEOUT, now);
        }
        assert_eq!(queue.blocked_by(&observed, LOGIN_TIMEOUT, now), Some(&"quiet".into()));
        observed.open_streams = Some(Arc::new([("quiet".into(), "n/p/s".into())].into()));
        assert_eq!(queue.blocked_by(&observed, LOGIN_TIMEOUT, now), None);
    }

    #[test]
    fn a_device_that_never_answered_is_blamed_for_the_change_behind_it() {
        assert_eq!(blamed_after_ten_minutes(&collector(&[])), Some("quiet".into()));
    }
}
