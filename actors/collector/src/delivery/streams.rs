//! All the streams that one collector should run.

use std::{
    collections::BTreeMap,
    sync::Arc,
    time::{Duration, Instant},
};

use fleet_model::{
    SubscriptionKey, TargetKey,
    activity::StreamActivity,
    config::{Cadence, SharedConfig, Subscription},
    health::{Cause, Fault, StreamHealth},
};

use super::{
    pending_logins::PendingLogins,
    stream::{Evidence, Stream},
};
use crate::{
    Config, LoginBreaker, Observation, Target,
    counters::TargetCounts,
    logins::Account,
    observation::{Link, RunningTarget},
};

/// One device's streams.
#[derive(Debug)]
pub struct Device {
    /// The version that is desired, with all its streams.
    target: Target,
    account: Option<Account>,
    /// When this pod was given the device.
    pub added: Instant,
    /// Whether the connection was broken at the last poll.
    was_broken: bool,
    /// The running target's timeout at the last poll. Each dial has another.
    dial: Option<u64>,
    streams: Vec<(SubscriptionKey, Stream)>,
}

#[derive(Debug, Default)]
pub struct Streams {
    /// They are boxed because a map that is filled in order leaves half of its slots empty.
    devices: BTreeMap<TargetKey, Box<Device>>,
    /// The subscriptions as they were last desired.
    shared: Arc<SharedConfig>,
}

/// What one poll shows about one device.
struct PolledDevice<'a> {
    observed: &'a Observation,
    running: Option<&'a RunningTarget>,
    link: Link,
    counts: &'a TargetCounts,
    retry_timer: Duration,
}

impl<'a> PolledDevice<'a> {
    fn new(target: &Target, observed: &'a Observation) -> Self {
        let running = observed.running.get(&target.name);
        Self {
            observed,
            running,
            link: running.map_or(Link::Starting, RunningTarget::link),
            counts: observed.counters.target(&target.name),
            retry_timer: Duration::from_nanos(target.settings.retry_timer),
        }
    }

    fn evidence(&self, key: &SubscriptionKey, cadence: Cadence) -> Evidence<'a> {
        let is_listed = self.running.is_some_and(|it| it.subscriptions.is_empty() || it.subscriptions.contains(key));
        // A polled subscription is away for a moment at each poll.
        let exists =
            matches!(cadence, Cadence::Polled(_)) || self.observed.stored.shared.subscriptions.contains_key(key);
        Evidence {
            started: is_listed && exists && self.link == Link::Up,
            counts: self.counts.stream(key),
            error: self.running.and_then(|running| running.error.as_ref()),
            shown_open: self.running.is_some_and(|running| running.shows_open(key)),
            open: None,
            has_unharmed_sibling: false,
            retry_timer: self.retry_timer,
        }
    }
}

impl Device {
    /// `knows_open` says whether a stream that is not open is really closed, and not just waiting for the manager.
    fn observe(&mut self, observed: &Observation, knows_open: bool, now: Instant) -> bool {
        let polled = PolledDevice::new(&self.target, observed);
        let is_unharmed = |(key, stream): &(SubscriptionKey, Stream)| {
            !stream.is_parked() && !stream.has_failed(polled.counts.stream(key))
        };
        let has_unharmed_sibling = self.streams.iter().any(is_unharmed);
        let is_broken = matches!(polled.link, Link::Broken(_));
        let has_reconnected = std::mem::replace(&mut self.was_broken, is_broken) && !is_broken;
        let dial = polled.running.map(|running| running.timeout);
        let is_dialled_anew = std::mem::replace(&mut self.dial, dial).is_some_and(|earlier| Some(earlier) != dial);
        let mut changed = has_reconnected;
        for (key, stream) in &mut self.streams {
            let open = knows_open.then(|| observed.is_open(&self.target.name, key));
            let evidence = Evidence { open, has_unharmed_sibling, ..polled.evidence(key, stream.cadence()) };
            changed |= stream.observe(&evidence, now);
            if has_reconnected {
                stream.hasten_return(now);
            }
            if is_dialled_anew {
                stream.note_new_connection();
            }
        }
        changed
    }

    /// The collector has one error for all streams, so parked ones return one at a time to get their own words.
    fn unpark_one(&mut self, observed: &Observation, now: Instant) {
        if self.streams.iter().any(|(_, stream)| stream.awaits_verdict(now)) {
            return;
        }
        let name = &self.target.name;
        let has_left = |key| {
            observed.stored.targets.get(name).is_none_or(|stored| !stored.subscriptions.contains(key))
                && observed.running.get(name).is_none_or(|running| !running.subscriptions.contains(key))
        };
        // A return may have to wait for the login breaker, and must not keep a refused stream in the collector.
        if self.streams.iter().any(|(key, stream)| stream.is_parked() && !has_left(key)) {
            return;
        }
        let due = self.streams.iter().position(|(_, stream)| stream.is_due_to_return(now));
        if let Some(index) = due {
            self.streams[index].1.unpark();
        }
    }

    pub fn stream(&self, key: &SubscriptionKey) -> Option<&Stream> {
        self.streams.iter().find(|(own, _)| own == key).map(|(_, stream)| stream)
    }

    pub fn health(&self, waiting: Option<&Fault>) -> BTreeMap<SubscriptionKey, StreamHealth> {
        self.streams.iter().map(|(key, stream)| (key.clone(), stream.health(waiting))).collect()
    }

    pub fn subscriptions(&self) -> &[SubscriptionKey] {
        &self.target.subscriptions
    }

    fn refuses_login(&self) -> bool {
        self.streams.iter().any(|(_, stream)| stream.is_parked() && stream.cause() == Some(Cause::LoginRefused))
    }
}

impl Streams {
    pub fn device(&self, target: &TargetKey) -> Option<&Device> {
        self.devices.get(target).map(Box::as_ref)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Stream> {
        self.devices.values().flat_map(|device| device.streams.iter().map(|(_, stream)| stream))
    }

    pub fn activity(&self) -> impl Iterator<Item = StreamActivity> {
        self.devices.iter().filter(|(target, _)| !target.is_trial()).flat_map(|(target, device)| {
            device.streams.iter().filter_map(|(subscription, stream)| {
                Some(StreamActivity {
                    target: target.clone(),
                    subscription: subscription.clone(),
                    last_data: stream.meter.last_data()?,
                    messages_per_second: stream.meter.per_second(),
                })
            })
        })
    }

    /// Starts and stops following streams as `desired` has them, and returns the targets that are new.
    pub fn follow<'a, 'known>(
        &mut self,
        desired: &'a Config,
        observed: &Observation,
        last_known: impl Fn(&TargetKey, &SubscriptionKey) -> Option<&'known StreamHealth>,
        now: Instant,
    ) -> Vec<&'a Target> {
        let earlier = std::mem::replace(&mut self.shared, Arc::clone(&desired.shared));
        let subscriptions = desired.shared.subscriptions.iter();
        let edited = subscriptions.filter(|(key, new)| earlier.subscriptions.get(*key).is_some_and(|old| old != *new));
        let edited: Vec<_> = edited.map(|(key, _)| key).collect();
        let cadence = |key: &SubscriptionKey| {
            desired.shared.subscriptions.get(key).map_or(Cadence::OnChange, Subscription::cadence)
        };

        self.devices.retain(|key, _| desired.targets.contains_key(key));
        let mut added = Vec::new();
        for (name, target) in &desired.targets {
            let is_new = !self.devices.contains_key(name);
            let device = self.devices.entry(name.clone()).or_insert_with(|| {
                added.push(target);
                Box::new(Device {
                    target: target.clone(),
                    account: Account::of(target),
                    added: now,
                    was_broken: false,
                    dial: observed.running.get(name).map(|running| running.timeout),
                    streams: Vec::new(),
                })
            });
            if !is_new && edited.is_empty() && device.target == *target {
                continue;
            }
            let reconnects = !device.target.connects_like(target);
            let mut kept: BTreeMap<_, _> = std::mem::take(&mut device.streams).into_iter().collect();
            device.target = target.clone();
            device.account = Account::of(target);
            let polled = PolledDevice::new(target, observed);
            let streams = target.subscriptions.iter().map(|key| {
                let Some(mut stream) = kept.remove(key) else {
                    let known = last_known(name, key).filter(|_| is_new);
                    return (key.clone(), Stream::new(cadence(key), &polled.evidence(key, cadence(key)), known, now));
                };
                if reconnects || edited.contains(&key) {
                    stream.start_afresh(cadence(key));
                }
                (key.clone(), stream)
            });
            device.streams = streams.collect();
        }
        added
    }

    /// Takes in one poll, and returns whether any stream is in another phase now. `has_started` says whether the
    /// manager has surely got to a target's streams.
    pub fn observe(
        &mut self,
        observed: &Observation,
        has_started: impl Fn(&TargetKey) -> bool,
        logins: &PendingLogins,
        breaker: &mut LoginBreaker,
        now: Instant,
    ) -> bool {
        let mut changed = false;
        let mut last_account = None;
        for (name, device) in &mut self.devices {
            let knows_open = observed.open_streams.is_some() && has_started(name);
            let refused_before = device.refuses_login();
            changed |= device.observe(observed, knows_open, now);
            if !refused_before && device.refuses_login() && !logins.contains(name) {
                breaker.note_refusal(&device.target, false, now);
            }
            if let Some(account) = device.account.filter(|_| device.account != last_account)
                && device.streams.iter().any(|(_, stream)| stream.is_flowing())
            {
                breaker.note_in_use(account, now);
                last_account = Some(account);
            }
        }
        changed
    }

    /// Lets parked streams return where that is due, and takes the others out of `desired`.
    pub fn remove_parked(&mut self, desired: &mut Config, observed: &Observation, now: Instant) {
        if !self.iter().any(Stream::is_parked) {
            return;
        }
        for device in self.devices.values_mut() {
            device.unpark_one(observed, now);
        }
        desired.remove_streams(|target, key| {
            self.device(target).and_then(|it| it.stream(key)).is_some_and(Stream::is_parked)
        });
    }
}
