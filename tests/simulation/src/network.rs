//! The part of a run that is either modelled or real: the clock, the collectors and the devices.

use std::{sync::Arc, time::Instant};

use fleet_collector::{ClientError, Observation, Request, Target};
use fleet_model::Ordinal;

use crate::{Condition, SinkCondition};

/// A stream as its device sees it.
#[derive(Clone, Debug)]
pub struct OpenStream {
    pub device: usize,
    /// This grows with each stream of the device.
    pub id: u64,
    pub path: Arc<str>,
}

pub trait Network {
    fn now(&self) -> Instant;
    /// Lets time pass until `time`. It may return sooner, when something has happened.
    fn wait_until(&mut self, time: Instant);

    fn start_collector(&mut self, pod: Ordinal);
    fn kill_collector(&mut self, pod: Ordinal);
    fn observe(&mut self, pod: Ordinal, with_open_streams: bool) -> Result<Observation, ClientError>;
    fn send(&mut self, pod: Ordinal, request: &Request) -> Result<(), ClientError>;
    fn lose_changes(&mut self, pod: Ordinal, count: usize);

    fn address(&self, device: usize) -> String;
    fn answers_handshake(&mut self, target: &Target) -> bool;
    fn set_condition(&mut self, device: usize, condition: Condition);
    fn freeze_streams(&mut self, device: usize);
    fn open_streams(&mut self) -> Vec<OpenStream>;
    /// The number of devices that have refused a login.
    fn refusing_devices(&mut self) -> usize;

    fn sink_address(&self) -> String;
    fn set_sink(&mut self, condition: SinkCondition);
    /// When the sink last received anything.
    fn last_arrival(&self) -> Option<Instant>;
}
