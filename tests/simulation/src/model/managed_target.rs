//! One target in the modelled collector: its dial, its streams, and what the API shows of them.

use std::{
    collections::BTreeMap,
    sync::{Arc, LazyLock},
    time::{Duration, Instant},
};

use fleet_collector::{Config, Counters, Target, observation::RunningTarget};
use fleet_model::{
    SubscriptionKey,
    health::{Cause, ConnectionState, Fault, TargetPhase},
};
use k8s_openapi::jiff::Timestamp;

use super::device::{Device, Devices};
use crate::{Condition, OpenStream, fleet};

const ROUND_TRIP: Duration = Duration::from_millis(3);
/// gRPC waits this long for a server's greeting, whatever the target's timeout is.
const GREETING_TIMEOUT: Duration = Duration::from_secs(20);
/// The collector's wall clock counts from here. Only the order of its times matters.
static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);

/// A `Capabilities` call, for which the manager waits.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Dial {
    Answered(Instant),
    Fails(Instant),
    Hangs,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Call {
    /// The collector calls Subscribe at this time.
    Due(Instant),
    LoggingIn {
        until: Instant,
    },
    Hanging,
    Open {
        id: u64,
        next_sample: Instant,
        has_answered: bool,
    },
    /// One of the collector's races has ended it, and nothing retries it.
    Dead,
}

impl Call {
    fn is_under_way(self) -> bool {
        !matches!(self, Self::Due(_) | Self::Dead)
    }
}

struct Stream {
    path: Arc<str>,
    call: Call,
}

pub struct ManagedTarget {
    pub config: Target,
    pub shown: RunningTarget,
    /// The responses that have yet to be handed to the outputs.
    pub unwritten: u64,
    device: Option<usize>,
    dial: Option<Dial>,
    streams: BTreeMap<SubscriptionKey, Stream>,
    /// The streams that were waiting to retry at a reconnect. The old retry kills their successors.
    doomed: Vec<SubscriptionKey>,
}

fn unreachable() -> Fault {
    Fault::new(Cause::Unreachable, "connection error")
}

impl ManagedTarget {
    pub fn new(config: Target, devices: &mut Devices, now: Instant) -> Self {
        let shown = RunningTarget::default();
        let mut target = Self {
            config,
            shown,
            unwritten: 0,
            device: None,
            dial: None,
            streams: BTreeMap::new(),
            doomed: Vec::new(),
        };
        target.connect(devices, now);
        target
    }

    pub fn update(&mut self, config: &Target, stored: &Config, devices: &mut Devices, now: Instant) {
        let before = std::mem::replace(&mut self.config, config.clone());
        if before.address != config.address || before.settings != config.settings {
            return self.connect(devices, now);
        }
        self.shown.subscriptions = Arc::clone(&config.subscriptions);
        for added in config.subscriptions.iter().filter(|key| !before.subscriptions.contains(key)) {
            self.start_stream(added, Call::Due(now), stored);
        }
        for removed in before.subscriptions.iter().filter(|key| !config.subscriptions.contains(key)) {
            self.stop_stream(removed, now);
        }
    }

    fn connect(&mut self, devices: &mut Devices, now: Instant) {
        let retrying = self.streams.iter().filter(|(_, stream)| matches!(stream.call, Call::Due(_)));
        self.doomed = retrying.map(|(key, _)| key.clone()).collect();
        for stream in self.streams.values_mut() {
            stream.call = Call::Dead;
        }
        self.device = fleet::device_number(&self.config.address);
        let device = devices.at(&self.config.address);
        let dial = device.map_or(Dial::Fails(now + ROUND_TRIP), |device| match device.condition {
            Condition::Down => Dial::Fails(now + ROUND_TRIP),
            Condition::Silent => Dial::Fails(now + GREETING_TIMEOUT),
            Condition::Hung => Dial::Hangs,
            _ if device.traits.open_capabilities => Dial::Answered(now + ROUND_TRIP),
            _ => Dial::Answered(now + ROUND_TRIP + device.traits.login),
        });
        let is_failing = matches!(dial, Dial::Fails(_));
        self.dial = Some(dial);
        self.shown = RunningTarget {
            timeout: self.config.settings.timeout,
            subscriptions: Arc::clone(&self.config.subscriptions),
            phase: TargetPhase::Running,
            connection: Some(if is_failing { ConnectionState::Connecting } else { ConnectionState::Ready }),
            ..RunningTarget::default()
        };
        self.refresh_shown(now);
    }

    /// The collector shows its streams as they were at the target's last change of state.
    fn refresh_shown(&mut self, now: Instant) {
        let streams = self.streams.iter().map(|(key, stream)| (key.clone(), stream.call.is_under_way()));
        self.shown.streams = Arc::new(streams.collect());
        self.shown.last_updated = Timestamp::UNIX_EPOCH.checked_add(now.saturating_duration_since(*EPOCH)).ok();
    }

    fn start_stream(&mut self, key: &SubscriptionKey, call: Call, stored: &Config) {
        if let Some(subscription) = stored.shared.subscriptions.get(key) {
            self.streams.insert(key.clone(), Stream { path: subscription.paths.concat().into(), call });
        }
    }

    /// An edit in place lets the old stream's clean-up kill the new one. In the model it always does.
    pub fn restart_stream(&mut self, key: &SubscriptionKey, stored: &Config, now: Instant) {
        if self.config.subscriptions.contains(key) {
            let is_edit = self.streams.get(key).is_some_and(|stream| stream.call.is_under_way());
            self.start_stream(key, if is_edit { Call::Dead } else { Call::Due(now) }, stored);
        }
    }

    pub fn stop_stream(&mut self, key: &SubscriptionKey, now: Instant) {
        if self.streams.remove(key).is_some() {
            self.refresh_shown(now);
        }
    }

    pub fn break_connection(&mut self, counters: &mut Counters, now: Instant) {
        if self.dial.is_some() {
            self.dial = Some(Dial::Fails(now));
            return;
        }
        for key in self.calls().cloned().collect::<Vec<_>>() {
            self.shown.connection = Some(ConnectionState::Idle);
            let retry = self.fail_call(&key, unreachable(), counters, now);
            self.set_call(&key, retry, now);
        }
    }

    fn fail_call(&mut self, key: &SubscriptionKey, fault: Fault, counters: &mut Counters, now: Instant) -> Call {
        counters.stream_mut(self.config.name.clone(), key).failures += 1;
        self.shown.error = Some(fault);
        Call::Due(now + fleet::RETRY_TIMER)
    }

    fn set_call(&mut self, key: &SubscriptionKey, call: Call, now: Instant) {
        let Some(stream) = self.streams.get_mut(key) else { return };
        let before = std::mem::replace(&mut stream.call, call);
        let has_answered = |call| matches!(call, Call::Open { has_answered: true, .. });
        if matches!(call, Call::Due(_)) || has_answered(call) != has_answered(before) {
            self.refresh_shown(now);
        }
    }

    pub fn advance(&mut self, stored: &Config, devices: &mut Devices, counters: &mut Counters, now: Instant) {
        let mut device = self.device.and_then(|device| devices.0.get_mut(device));
        let while_dialling = self.dial.map(|_| self.shown.clone());
        match (self.dial, &mut device) {
            (Some(Dial::Fails(time)), _) if time <= now => {
                self.shown.connection = Some(ConnectionState::TransientFailure);
                self.finish_dial(Err(unreachable()), stored, now);
            }
            (Some(Dial::Answered(time)), Some(device)) if time <= now => {
                self.finish_dial(device.capabilities(self.config.settings.password.reveal()), stored, now);
            }
            _ => {}
        }
        let Some(device) = device else { return };
        if let Some(older) = while_dialling
            && self.shown.phase == TargetPhase::Failed
            && device.note_failed_start()
        {
            self.shown = older;
        }
        while let Some(key) = self.first_due(now) {
            let call = self.next_call(&key, device, counters, now);
            self.set_call(&key, call, now);
        }
    }

    fn finish_dial(&mut self, result: Result<(), Fault>, stored: &Config, now: Instant) {
        self.dial = None;
        if let Err(fault) = result {
            self.shown.phase = TargetPhase::Failed;
            self.shown.error = Some(fault);
        } else {
            for key in Arc::clone(&self.config.subscriptions).iter() {
                self.start_stream(key, if self.doomed.contains(key) { Call::Dead } else { Call::Due(now) }, stored);
            }
        }
        self.refresh_shown(now);
    }

    fn first_due(&self, now: Instant) -> Option<SubscriptionKey> {
        let is_due = |call| match call {
            Call::Due(time) | Call::LoggingIn { until: time } | Call::Open { next_sample: time, .. } => time <= now,
            Call::Hanging | Call::Dead => false,
        };
        self.streams.iter().find(|(_, stream)| is_due(stream.call)).map(|(key, _)| key.clone())
    }

    fn next_call(&mut self, key: &SubscriptionKey, device: &mut Device, counters: &mut Counters, now: Instant) -> Call {
        let stream = &self.streams[key];
        match stream.call {
            Call::Due(_) if !device.is_reachable() => {
                self.shown.connection = Some(ConnectionState::TransientFailure);
                self.fail_call(key, unreachable(), counters, now)
            }
            Call::Due(_) => {
                self.shown.connection = Some(ConnectionState::Ready);
                let until = now + ROUND_TRIP + device.traits.login;
                if device.condition == Condition::Hung { Call::Hanging } else { Call::LoggingIn { until } }
            }
            Call::LoggingIn { .. } => match device.subscribe(self.config.settings.password.reveal(), &stream.path) {
                Ok(id) => Call::Open { id, next_sample: now, has_answered: false },
                Err(fault) => self.fail_call(key, fault, counters, now),
            },
            Call::Open { id, next_sample, has_answered } => {
                let sends = device.sends_on(id);
                if sends {
                    // The first values are followed by the response that ends them.
                    let responses = if has_answered { 1 } else { 2 };
                    counters.stream_mut(self.config.name.clone(), key).responses += responses;
                    self.unwritten += responses;
                }
                if sends && !has_answered {
                    self.shown.error = None;
                    self.shown.phase = TargetPhase::Running;
                }
                Call::Open {
                    id,
                    next_sample: next_sample + fleet::SAMPLE_INTERVAL,
                    has_answered: has_answered || sends,
                }
            }
            call @ (Call::Hanging | Call::Dead) => call,
        }
    }

    /// Samples are no events, since they are counted whenever time has passed.
    pub fn next_event(&self) -> Option<Instant> {
        let calls = self.streams.values().filter_map(|stream| match stream.call {
            Call::Due(time) | Call::LoggingIn { until: time } => Some(time),
            _ => None,
        });
        match self.dial {
            Some(Dial::Answered(time) | Dial::Fails(time)) => Some(time),
            _ => calls.min(),
        }
    }

    pub fn is_dialling(&self) -> bool {
        self.dial.is_some()
    }

    /// The streams that the collector takes for open.
    pub fn calls(&self) -> impl Iterator<Item = &SubscriptionKey> {
        self.streams.iter().filter(|(_, stream)| stream.call.is_under_way()).map(|(key, _)| key)
    }

    /// The streams that the device has accepted.
    pub fn open_streams(&self) -> impl Iterator<Item = OpenStream> {
        self.streams.values().filter_map(|stream| match stream.call {
            Call::Open { id, .. } => Some(OpenStream { device: self.device?, id, path: Arc::clone(&stream.path) }),
            _ => None,
        })
    }
}
