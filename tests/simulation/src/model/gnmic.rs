//! A model of gNMIc 0.47's collector: a store, a queue that drops what does not fit, and a manager that does
//! one thing at a time.

use std::{
    collections::{BTreeMap, VecDeque},
    sync::Arc,
    time::Instant,
};

use fleet_collector::{
    ApplyBody, Config, Counters, Observation, PLACEHOLDER_SUBSCRIPTION, Request, Target, observation::RunningTargets,
    start_markers,
};
use fleet_model::{SubscriptionKey, TargetKey};

use super::{device::Devices, managed_target::ManagedTarget, outputs::Outputs};
use crate::{OpenStream, SinkCondition};

const QUEUE_SLOTS: usize = 128;

enum Change {
    SetTarget(Target),
    RemoveTarget(TargetKey),
    SetSubscription(SubscriptionKey),
    RemoveSubscription(SubscriptionKey),
}

#[derive(Default)]
pub struct Gnmic {
    pub changes_to_lose: usize,
    stored: Arc<Config>,
    queue: VecDeque<Change>,
    targets: BTreeMap<TargetKey, ManagedTarget>,
    counters: Counters,
    outputs: Outputs,
    /// The client hands out the same values for as long as the replies are the same.
    last_stored: Arc<Config>,
    last_shown: Arc<RunningTargets>,
}

impl Gnmic {
    pub fn store(&mut self, request: &Request) {
        match request {
            Request::Apply(body) => self.replace(body),
            Request::PostTarget(target) => self.set_target(target),
            Request::Pause(_) => {}
        }
    }

    fn set_target(&mut self, target: &Target) {
        if self.stored.targets.get(&target.name) != Some(target) {
            Arc::make_mut(&mut self.stored).targets.insert(target.name.clone(), target.clone());
            self.enqueue(Change::SetTarget(target.clone()));
        }
    }

    fn replace(&mut self, body: &ApplyBody) {
        let mut shared = body.shared.clone();
        // The client leaves this one out when it reads the store.
        shared.subscriptions.remove(PLACEHOLDER_SUBSCRIPTION);
        let before = Arc::clone(&self.stored);
        let stored = Arc::make_mut(&mut self.stored);
        stored.shared = shared.clone().into();
        stored.targets.retain(|key, _| body.targets.contains_key(key));
        for key in before.shared.subscriptions.keys().filter(|key| !shared.subscriptions.contains_key(*key)) {
            self.enqueue(Change::RemoveSubscription(key.clone()));
        }
        for key in before.targets.keys().filter(|key| !body.targets.contains_key(*key)) {
            self.enqueue(Change::RemoveTarget(key.clone()));
        }
        for (key, subscription) in &shared.subscriptions {
            if before.shared.subscriptions.get(key) != Some(subscription) {
                self.enqueue(Change::SetSubscription(key.clone()));
            }
        }
        for target in body.targets.values() {
            self.set_target(target);
        }
    }

    fn enqueue(&mut self, change: Change) {
        if self.changes_to_lose > 0 && matches!(change, Change::SetTarget(_) | Change::RemoveTarget(_)) {
            self.changes_to_lose -= 1;
        } else if self.queue.len() < QUEUE_SLOTS {
            self.queue.push_back(change);
        }
    }

    fn has_work(&self) -> bool {
        !self.queue.is_empty() && !self.targets.values().any(ManagedTarget::is_dialling)
    }

    pub fn next_event(&self, now: Instant) -> Option<Instant> {
        if self.has_work() { Some(now) } else { self.targets.values().filter_map(ManagedTarget::next_event).min() }
    }

    pub fn advance(&mut self, devices: &mut Devices, now: Instant) {
        for target in self.targets.values_mut() {
            target.advance(&self.stored, devices, &mut self.counters, now);
        }
        while self.has_work()
            && let Some(change) = self.queue.pop_front()
        {
            self.carry_out(change, devices, now);
        }
    }

    /// Hands what has come to the outputs, and returns whether any of it has reached the sink.
    pub fn write(&mut self, sink: SinkCondition, now: Instant) -> bool {
        let messages = self.targets.values_mut().map(|target| std::mem::take(&mut target.unwritten)).sum();
        self.outputs.write(messages, &self.stored, sink, &mut self.counters, now)
    }

    fn carry_out(&mut self, change: Change, devices: &mut Devices, now: Instant) {
        match change {
            Change::SetTarget(config) => {
                if let Some(target) = self.targets.get_mut(&config.name) {
                    target.update(&config, &self.stored, devices, now);
                } else {
                    self.targets.insert(config.name.clone(), ManagedTarget::new(config, devices, now));
                }
            }
            Change::RemoveTarget(key) => {
                self.targets.remove(&key);
            }
            Change::SetSubscription(key) => {
                for target in self.targets.values_mut() {
                    target.restart_stream(&key, &self.stored, now);
                }
            }
            Change::RemoveSubscription(key) => {
                for target in self.targets.values_mut() {
                    target.stop_stream(&key, now);
                }
            }
        }
    }

    pub fn break_connection(&mut self, address: &str, now: Instant) {
        for target in self.targets.values_mut().filter(|target| *target.config.address == *address) {
            target.break_connection(&mut self.counters, now);
        }
    }

    pub fn observe(&mut self, with_open_streams: bool) -> Observation {
        let mut stored = Config::clone(&self.stored);
        start_markers::read_stored(&mut stored);
        if *self.last_stored != stored {
            self.last_stored = Arc::new(stored);
        }
        let mut shown: RunningTargets =
            self.targets.iter().map(|(key, target)| (key.clone(), target.shown.clone())).collect();
        shown.values_mut().for_each(start_markers::read_running);
        if *self.last_shown != shown {
            self.last_shown = Arc::new(shown);
        }
        let calls =
            self.targets.iter().flat_map(|(key, target)| target.calls().map(|call| (key.clone(), call.clone())));
        Observation {
            stored: Arc::clone(&self.last_stored),
            running: Arc::clone(&self.last_shown),
            counters: self.counters.clone().into(),
            counters_error: None,
            open_streams: with_open_streams.then(|| Arc::new(calls.collect())),
        }
    }

    pub fn open_streams(&self) -> impl Iterator<Item = OpenStream> {
        self.targets.values().flat_map(ManagedTarget::open_streams)
    }
}
