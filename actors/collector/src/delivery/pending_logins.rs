//! Logins that were handed to the collector, until the device's answer shows how they went.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use fleet_model::{
    SubscriptionKey, TargetKey,
    health::{Cause, ConnectionState},
};

use super::queue::UnconfirmedChanges;
use crate::{
    LoginBreaker, Observation, StreamCounts, Target,
    logins::{Attempt, Verdict},
    observation::{Link, RunningTarget},
};

/// A quiet stream that was reconnected counts as accepted after this long without an error.
const QUIET_ACCEPTANCE: Duration = Duration::from_secs(5);
/// A device that has not answered after this long may never do so.
const GIVE_UP: Duration = Duration::from_mins(2);

#[derive(Debug)]
struct PendingLogin {
    /// A target without credentials has none.
    attempt: Option<Attempt>,
    /// The streams that the login opens.
    streams: Vec<SubscriptionKey>,
    /// Their counts before the login.
    before: StreamCounts,
    /// Whether streams of an earlier connection were still delivering when it was sent.
    replaces_connection: bool,
    /// When the manager was first seen to have taken it.
    taken: Option<Instant>,
}

#[derive(Debug, Default)]
pub struct PendingLogins(BTreeMap<TargetKey, PendingLogin>);

fn total(observed: &Observation, target: &TargetKey, streams: &[SubscriptionKey]) -> StreamCounts {
    let each = || streams.iter().map(|stream| observed.counters.target(target).stream(stream));
    StreamCounts { responses: each().map(|it| it.responses).sum(), failures: each().map(|it| it.failures).sum() }
}

impl PendingLogins {
    pub fn contains(&self, target: &TargetKey) -> bool {
        self.0.contains_key(target)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn begin(&mut self, target: &Target, attempt: Option<Attempt>, observed: &Observation) {
        let running = observed.running.get(&target.name);
        let connection = running.filter(|running| running.timeout == target.settings.timeout);
        let is_new =
            |stream: &&SubscriptionKey| connection.is_none_or(|running| !running.subscriptions.contains(stream));
        let streams: Vec<_> = target.subscriptions.iter().filter(is_new).cloned().collect();
        let pending = PendingLogin {
            attempt,
            before: total(observed, &target.name, &streams),
            streams,
            replaces_connection: connection.is_none() && observed.link(&target.name) == Link::Up,
            taken: None,
        };
        self.0.insert(target.name.clone(), pending);
    }

    pub fn observe(
        &mut self,
        observed: &Observation,
        queue: &UnconfirmedChanges,
        breaker: &mut LoginBreaker,
        now: Instant,
    ) {
        let mut verdicts = Vec::new();
        self.0.retain(|key, pending| {
            let verdict = match observed.running.get(key) {
                _ if !observed.stored.targets.contains_key(key) => Some(Verdict::Untested),
                Some(running) if !queue.is_waiting(key) && !queue.is_lost(key) => {
                    pending.judge(running, total(observed, key, &pending.streams), now)
                }
                _ => None,
            };
            verdicts.extend(verdict.zip(pending.attempt.clone()));
            verdict.is_none()
        });
        verdicts.sort_by_key(|(verdict, _)| *verdict);
        for (verdict, attempt) in verdicts {
            breaker.conclude(&attempt, verdict, now);
        }
    }
}

impl PendingLogin {
    /// The collector shows a stream as open before the device has said a word, so only a response is an acceptance.
    fn judge(&mut self, running: &RunningTarget, counts: StreamCounts, now: Instant) -> Option<Verdict> {
        if self.taken.is_none() && self.replaces_connection {
            // What has come so far may be the old connection's.
            self.before.responses = counts.responses;
        }
        let waited = now - *self.taken.get_or_insert(now);
        let by_cause = |cause| match cause {
            Cause::LoginRefused => Verdict::Refused,
            Cause::Unexplained if running.connection == Some(ConnectionState::Ready) => Verdict::Doubtful,
            _ => Verdict::Untested,
        };
        let has_failed = counts.failures > self.before.failures;
        let all_open = self.streams.iter().all(|stream| running.shows_open(stream));
        match (running.link(), &running.error) {
            (Link::Failed(fault) | Link::Broken(fault), _) => Some(by_cause(fault.cause)),
            _ if counts.responses > self.before.responses => Some(Verdict::Accepted),
            (_, Some(error)) if has_failed => Some(by_cause(error.cause)),
            _ if self.replaces_connection && all_open && !has_failed && waited > QUIET_ACCEPTANCE => {
                Some(Verdict::Accepted)
            }
            _ => (waited > GIVE_UP).then_some(Verdict::Untested),
        }
    }
}
