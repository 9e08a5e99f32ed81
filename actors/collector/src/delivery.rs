//! What only the passing of time can tell about one collector: which changes were lost, which devices answer,
//! which streams deliver, and what is due.

mod dials;
mod handshakes;
mod pending_logins;
mod queue;
mod rate;
mod reruns;
mod retries;
mod starts;
mod stream;
mod streams;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::{Duration, Instant},
};

use fleet_model::{
    Name, PluginKey, SubscriptionKey, TargetKey,
    activity::PodActivity,
    config::{Secret, Settings},
    health::{Cause, ConnectionState, Fault, PluginFault, StreamHealth, StreamState, TargetHealth, TargetPhase},
    mask::secrets_in,
};
use fleet_resources::text::clip;

use self::{
    handshakes::Handshakes, pending_logins::PendingLogins, queue::UnconfirmedChanges, reruns::Reruns,
    retries::TargetRetries, starts::Starts, stream::Stream, streams::Streams,
};
use crate::{Action, Config, LoginBreaker, Observation, PluginEvent, Quirks, Step, Target, observation::Link};

/// A mute stream must show within three of its intervals and 15 s, so short intervals call for frequent polls.
const SHORTEST_POLL_PERIOD: Duration = Duration::from_secs(2);
const LONGEST_POLL_PERIOD: Duration = Duration::from_secs(5);

#[derive(Debug)]
pub struct DeliveryState {
    pub(crate) quirks: Quirks,
    pub(crate) queue: UnconfirmedChanges,
    pub(crate) retries: TargetRetries,
    pub(crate) starts: Starts,
    pub(crate) handshakes: Handshakes,
    pub(crate) reruns: Reruns,
    pub(crate) streams: Streams,
    logins: PendingLogins,
    /// The settings that each target was last sent with. They are kept only if the collector masks their secrets.
    sent: BTreeMap<TargetKey, Arc<Settings>>,
}

impl DeliveryState {
    pub fn new(quirks: Quirks, now: Instant) -> Self {
        Self {
            quirks,
            queue: UnconfirmedChanges::new(now),
            retries: TargetRetries::default(),
            starts: Starts::default(),
            handshakes: Handshakes::default(),
            reruns: Reruns::default(),
            streams: Streams::default(),
            logins: PendingLogins::default(),
            sent: BTreeMap::new(),
        }
    }

    /// Takes in what a poll shows of the targets and plugins. It may be skipped for a poll that repeats the last
    /// one while all is calm.
    pub fn observe_config(&mut self, observed: &Observation, login_timeout: Duration, now: Instant) {
        self.queue.observe(observed, &self.quirks, login_timeout, now);
        if self.is_manager_idle(observed) {
            self.handshakes.note_idle_manager(now);
        }
        self.retries.observe(observed, &self.queue, now);
        self.starts.observe(observed, login_timeout, now);
        self.reruns.observe(&observed.stored.shared, now);
        self.sent.retain(|key, _| observed.stored.targets.get(key).is_some_and(Target::has_masked_secret));
    }

    /// Takes in a poll's counters, and returns whether any stream is in another phase now.
    pub fn observe_streams(&mut self, observed: &Observation, breaker: &mut LoginBreaker, now: Instant) -> bool {
        let manager_is_idle = self.is_manager_idle(observed);
        let reconnecting: BTreeSet<_> = self.queue.dials.reconnects_under_way(now).collect();
        let has_started = |key: &TargetKey| manager_is_idle && !reconnecting.contains(key);
        let changed = observed.counters_error.is_none()
            && self.streams.observe(observed, has_started, &self.logins, breaker, now);
        self.logins.observe(observed, &self.queue, breaker, now);
        changed
    }

    /// Follows a new desired configuration, and takes its parked streams out of it.
    pub fn follow<'a>(
        &mut self,
        desired: &mut Config,
        observed: &Observation,
        pod: &Name,
        last_known: impl Fn(&TargetKey) -> Option<&'a TargetHealth>,
        breaker: &mut LoginBreaker,
        now: Instant,
    ) {
        let known_here = |target: &TargetKey, subscription: &SubscriptionKey| {
            let health = last_known(target)?;
            // A fault is the device's own. That data flowed to another pod says nothing about this one.
            health.streams.get(subscription).filter(|stream| health.pod == *pod || !stream.is_flowing())
        };
        for target in self.streams.follow(desired, observed, known_here, now) {
            // A restart of the operator must not try the devices again that are known to refuse.
            let stored = observed.stored.targets.get(&target.name).filter(|stored| stored.connects_like(target));
            let fails_here =
                matches!(observed.link(&target.name), Link::Failed(fault) if fault.cause == Cause::LoginRefused);
            if stored.is_some() && fails_here {
                breaker.note_refusal(target, true, now);
            } else if last_known(&target.name).and_then(TargetHealth::cause) == Some(Cause::LoginRefused) {
                breaker.note_refusal(target, false, now);
            }
        }
        self.retries.retain_desired(desired, &observed.stored);
        self.handshakes.retain_desired(desired);
        self.reruns.retain_desired(&desired.shared);
        self.streams.remove_parked(desired, observed, now);
    }

    /// Notes a step that is about to be sent.
    pub fn record(
        &mut self,
        step: &Step,
        observed: &Observation,
        streamed_before: &BTreeSet<TargetKey>,
        breaker: &mut LoginBreaker,
        now: Instant,
    ) {
        for key in &step.targets {
            self.queue.push(key, step.purpose, now);
        }
        match &step.action {
            Action::Apply(config) => {
                self.reruns.note_apply(&config.shared, now);
                if config.shared.subscriptions != observed.stored.shared.subscriptions {
                    self.queue.push_subscription_change(now);
                }
            }
            Action::Update(_) => {}
            Action::Connect(targets) => {
                for target in targets {
                    let key = &target.name;
                    self.handshakes.note_dial(key, self.retries.get(key).is_some(), now);
                    self.retries.note_dial(key, now);
                    self.logins.begin(target, breaker.begin(target, streamed_before.contains(key), now), observed);
                    self.sent.insert(key.clone(), Arc::clone(&target.settings));
                }
            }
        }
    }

    /// Puts the real secrets back where the collector shows its mask, which must never be posted as a password.
    /// A target whose secret nobody knows is left out, and so gets removed.
    pub fn unmask(&self, observed: &mut Observation, desired: &mut Config) {
        if !observed.stored.targets.values().any(Target::has_masked_secret) {
            return;
        }
        let restore = |target: &mut Target, fallback: Option<&Arc<Settings>>| {
            let Some(real) = self.sent.get(&target.name).or(fallback) else { return false };
            let settings = Arc::make_mut(&mut target.settings);
            settings.password = real.password.clone();
            settings.token = real.token.clone();
            true
        };
        desired.targets.retain(|_, target| !target.has_masked_secret() || restore(target, None));
        Arc::make_mut(&mut observed.stored).targets.retain(|key, target| {
            !target.has_masked_secret() || restore(target, desired.targets.get(key).map(|desired| &desired.settings))
        });
    }

    pub fn begin_handshake(&mut self, target: &Target) {
        self.handshakes.begin(target);
    }

    pub fn end_handshake(&mut self, target: &Target, answered: bool, now: Instant) {
        self.handshakes.end(target, answered, now);
    }

    pub fn note_plugin_event(&mut self, event: PluginEvent, now: Instant) {
        match event {
            PluginEvent::Running(key) => self.reruns.note_plugin_running(&key),
            PluginEvent::Failed(key, reason) => self.reruns.note_plugin_failure(key, reason.into(), now),
            // A failure stands while its plugin is out of the collector for another try.
            PluginEvent::Closing(_) | PluginEvent::Closed(_) => {}
        }
    }

    /// The outputs and inputs that did not start. The collector's words may quote a plugin's secrets, which are masked.
    pub fn plugin_faults(&self, desired: &Config) -> impl Iterator<Item = (PluginKey, PluginFault)> {
        self.reruns.plugin_failures().map(|(key, reason)| {
            let plugin = desired.shared.outputs.get(key).or_else(|| desired.shared.inputs.get(key));
            let secrets = secrets_in(&serde_json::json!(plugin)).into_iter().map(Secret::from);
            let reason = secrets.fold(reason.to_string(), |reason, secret| secret.remove_from(&reason));
            (key.clone(), PluginFault::StartFailed(clip(&reason, 4_096).into()))
        })
    }

    /// Whether what is sent now is handled at once.
    pub(crate) fn is_manager_idle(&self, observed: &Observation) -> bool {
        self.queue.waiting() == 0 && !observed.is_connecting()
    }

    /// Whether a stream is parked or being tried again. Changes for its sake are repairs.
    pub(crate) fn is_troubled(&self, target: &TargetKey, subscription: &SubscriptionKey) -> bool {
        self.streams.device(target).and_then(|device| device.stream(subscription)).is_some_and(Stream::has_trouble)
    }

    pub(crate) fn has_only_parked_streams(&self, stored: &Target) -> bool {
        let Some(device) = self.streams.device(&stored.name) else { return false };
        let is_parked = |key| device.stream(key).is_some_and(Stream::is_parked);
        !stored.subscriptions.is_empty() && stored.subscriptions.iter().all(is_parked)
    }

    pub fn blocked_by<'a>(
        &'a self,
        observed: &'a Observation,
        login_timeout: Duration,
        now: Instant,
    ) -> Option<&'a TargetKey> {
        self.queue.blocked_by(observed, login_timeout, now)
    }

    pub fn is_overdue(&self, target: &TargetKey, login_timeout: Duration, now: Instant) -> bool {
        self.queue.overdue(login_timeout, now) == Some(target)
    }

    /// How a desired target is doing. `waiting` says why it has not been dialled, if there is a reason.
    pub fn health(
        &self,
        pod: &Name,
        key: &TargetKey,
        observed: &Observation,
        waiting: Option<&Fault>,
    ) -> Option<TargetHealth> {
        let device = self.streams.device(key)?;
        let down = |fault| TargetHealth::down(pod.clone(), device.subscriptions(), fault);
        let connection = observed.running.get(key).and_then(|running| running.connection);
        match (observed.link(key), self.retries.get(key)) {
            (Link::Starting | Link::Failed(_), Some(failed)) => {
                // Why it is not tried again says more than that its error was lost.
                let fault = waiting.filter(|_| failed.is_error_lost).unwrap_or(&failed.fault);
                return Some(TargetHealth { connection: failed.connection, ..down(fault) });
            }
            (Link::Broken(fault), _) => {
                return Some(TargetHealth { phase: TargetPhase::Running, connection, ..down(&fault) });
            }
            _ => {}
        }
        // The phase follows from the streams, so that it does not change with each retry.
        let streams = device.health(waiting);
        let has = |state| streams.values().any(|stream: &StreamHealth| stream.state() == state);
        let phase = if has(StreamState::Starting)
            || (waiting.is_some() && !has(StreamState::Flowing) && !has(StreamState::Refused))
        {
            TargetPhase::Starting
        } else if has(StreamState::Flowing) || has(StreamState::Stale) {
            TargetPhase::Running
        } else {
            TargetPhase::Failed
        };
        let connection = (has(StreamState::Flowing) || has(StreamState::Stale)).then_some(ConnectionState::Ready);
        Some(TargetHealth { pod: pod.clone(), phase, connection, streams })
    }

    pub fn activity(&self) -> PodActivity {
        self.streams.activity().collect()
    }

    /// Whether only news from the collector can call for a step.
    pub fn is_calm(&self) -> bool {
        self.queue.is_empty()
            && !self.queue.awaits_device()
            && self.retries.is_empty()
            && self.starts.is_empty()
            && self.handshakes.is_empty()
            && self.logins.is_empty()
            && self.reruns.deadlines().next().is_none()
            && !self.streams.iter().any(Stream::is_parked)
    }

    /// Whether news from a device is likely within moments.
    pub fn expects_news(&self, now: Instant) -> bool {
        self.streams.iter().any(|stream| stream.is_changing(now))
    }

    /// Whether the next poll should ask which streams are really open.
    pub fn needs_open_streams(&self) -> bool {
        self.queue.may_hold_subscription_change()
            || self.queue.is_about_to_blame()
            || self.streams.iter().any(Stream::is_in_doubt)
    }

    /// Whether that question is too urgent for the usual time between two polls.
    pub fn awaits_open_streams(&self) -> bool {
        self.queue.may_hold_subscription_change() || self.streams.iter().any(Stream::has_unsettled_doubt)
    }

    /// The longest time between two polls.
    pub fn poll_period(&self) -> Duration {
        let intervals = self.streams.iter().filter_map(|stream| stream.cadence().interval());
        intervals
            .min()
            .map_or(LONGEST_POLL_PERIOD, |shortest| (shortest * 2).clamp(SHORTEST_POLL_PERIOD, LONGEST_POLL_PERIOD))
    }

    /// When something next falls due without any news.
    pub fn next_deadline(&self, now: Instant) -> Option<Instant> {
        let retries = self.retries.iter().map(|failed| failed.due);
        let streams = self.streams.iter().filter_map(Stream::deadline);
        let deadlines = retries.chain(self.starts.deadlines()).chain(self.reruns.deadlines()).chain(streams);
        deadlines.filter(|deadline| *deadline > now).min()
    }
}
