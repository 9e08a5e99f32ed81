//! Models of the collectors and the devices, on a clock that jumps from event to event.

mod device;
mod gnmic;
mod managed_target;
mod outputs;

use std::{collections::BTreeMap, time::Instant};

use fleet_collector::{ClientError, Observation, Request, Target};
use fleet_model::Ordinal;

use self::{device::Devices, gnmic::Gnmic};
use crate::{Condition, Network, OpenStream, Script, SinkCondition, fleet};

pub struct Model {
    now: Instant,
    devices: Devices,
    collectors: BTreeMap<Ordinal, Gnmic>,
    sink: SinkCondition,
    last_arrival: Option<Instant>,
}

impl Model {
    pub fn new(script: &Script) -> Self {
        Self {
            now: Instant::now(),
            devices: Devices::new(&script.devices),
            collectors: BTreeMap::new(),
            sink: SinkCondition::Well,
            last_arrival: None,
        }
    }

    fn collector(&mut self, pod: Ordinal) -> Result<&mut Gnmic, ClientError> {
        self.collectors.get_mut(&pod).ok_or_else(|| ClientError::Unreachable("connection refused".to_owned()))
    }
}

impl Network for Model {
    fn now(&self) -> Instant {
        self.now
    }

    fn wait_until(&mut self, time: Instant) {
        let events = self.collectors.values().filter_map(|collector| collector.next_event(self.now));
        self.now = events.fold(time, Instant::min).max(self.now);
        for collector in self.collectors.values_mut() {
            collector.advance(&mut self.devices, self.now);
            if collector.write(self.sink, self.now) {
                self.last_arrival = Some(self.now);
            }
        }
    }

    fn start_collector(&mut self, pod: Ordinal) {
        self.collectors.insert(pod, Gnmic::default());
    }

    fn kill_collector(&mut self, pod: Ordinal) {
        self.collectors.remove(&pod);
    }

    fn observe(&mut self, pod: Ordinal, with_open_streams: bool) -> Result<Observation, ClientError> {
        Ok(self.collector(pod)?.observe(with_open_streams))
    }

    fn send(&mut self, pod: Ordinal, request: &Request) -> Result<(), ClientError> {
        self.collector(pod)?.store(request);
        Ok(())
    }

    fn lose_changes(&mut self, pod: Ordinal, count: usize) {
        if let Ok(collector) = self.collector(pod) {
            collector.changes_to_lose = count;
        }
    }

    fn address(&self, device: usize) -> String {
        fleet::device_name(device)
    }

    fn answers_handshake(&mut self, target: &Target) -> bool {
        self.devices.at(&target.address).is_some_and(|device| device.is_reachable())
    }

    fn set_condition(&mut self, device: usize, condition: Condition) {
        let before = std::mem::replace(&mut self.devices.0[device].condition, condition);
        if before != condition && (before.breaks_connections() || condition.breaks_connections()) {
            for collector in self.collectors.values_mut() {
                collector.break_connection(&fleet::device_name(device), self.now);
            }
        }
    }

    fn freeze_streams(&mut self, device: usize) {
        self.devices.0[device].freeze_streams();
    }

    fn open_streams(&mut self) -> Vec<OpenStream> {
        self.collectors.values().flat_map(Gnmic::open_streams).collect()
    }

    fn refusing_devices(&mut self) -> usize {
        self.devices.0.iter().filter(|device| device.has_refused).count()
    }

    fn sink_address(&self) -> String {
        "sink:1".to_owned()
    }

    fn set_sink(&mut self, condition: SinkCondition) {
        self.sink = condition;
    }

    fn last_arrival(&self) -> Option<Instant> {
        self.last_arrival
    }
}
