//! Checks each step against what the devices saw.
//!
//! The judge knows the script, so it knows which harm a fault must do. Whatever goes beyond that is the operator's.

mod allowances;
mod sink;
mod stream;

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use fleet_model::{Ordinal, TargetKey, pod::Exit};
use strum::Display;

use self::{allowances::Allowances, sink::WatchedSink, stream::WatchedStream};
use crate::{
    Condition, Event, OpenStream, Script,
    fleet::{self, Intent},
    kubernetes::Kubernetes,
    log::Log,
    operator::{PodRecord, StatusStore},
};

/// A run ends once all has been well for this long.
const SETTLING_TIME: Duration = Duration::from_secs(30);
const LONGEST_RUN: Duration = Duration::from_hours(1);
/// A password that is wrong everywhere may reach this many devices, and one more in each period.
const HANDFUL: usize = 5;
const TRIAL_PERIOD: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, Debug, Display, PartialEq, Eq)]
#[strum(serialize_all = "lowercase")]
pub enum Check {
    /// No healthy device stays dark past its bound.
    Dark,
    /// No stream ends without a reason.
    Restart,
    /// Planned work leaves no device without its stream, even for a moment.
    Gap,
    /// No stream is open twice, outside a move.
    Doubled,
    /// No stream stays open that nobody wants.
    Unwanted,
    /// Status says whether a stream or an Output delivers.
    Status,
    /// A bad sink does not go on starving the other Output.
    Sibling,
    /// A wrong password reaches few devices.
    Logins,
    /// No pod is scaled away while it has Targets.
    Scaling,
    /// The pods end up with even loads.
    Balance,
    /// The fleet comes to rest.
    Rest,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{check}: {description}, at {time:.3?}")]
pub struct Violation {
    pub check: Check,
    pub description: String,
    pub time: Duration,
}

/// How things stand after a step.
pub struct Situation<'a> {
    pub streams: Vec<OpenStream>,
    pub refusing_devices: usize,
    pub last_arrival: Option<Instant>,
    pub exits: Vec<(Ordinal, Exit)>,
    pub script: &'a Script,
    pub intent: &'a Intent,
    pub kubernetes: &'a Kubernetes,
    pub records: &'a BTreeMap<Ordinal, PodRecord>,
    pub statuses: &'a StatusStore,
    /// Whether an operator runs and can read the Pipeline.
    pub operator_can_act: bool,
    pub now: Instant,
}

impl Situation<'_> {
    fn is_on_two_pods(&self, target: &TargetKey) -> bool {
        self.records.values().filter(|record| record.targets.contains(target)).count() > 1
    }

    fn holder(&self, target: &TargetKey) -> Option<(Ordinal, &PodRecord)> {
        self.records.iter().find(|(_, record)| record.targets.contains(target)).map(|(pod, record)| (*pod, record))
    }
}

pub struct Judge {
    /// The streams of each device.
    devices: Vec<[WatchedStream; 2]>,
    sink: Option<WatchedSink>,
    allowances: Allowances,
    /// Whether every device has refused the password since the start.
    is_wrong_everywhere: bool,
    last_unrest: Instant,
    log: Log,
}

impl Judge {
    pub fn new(script: &Script, log: Log) -> Self {
        let watch = |device| [0, 1].map(|subscription| WatchedStream::new(device, subscription, log.start));
        Self {
            devices: (0..script.devices.len()).map(watch).collect(),
            sink: script.has_sink().then(|| WatchedSink::new(log.start)),
            allowances: Allowances::new(script, log.start),
            is_wrong_everywhere: true,
            last_unrest: log.start,
            log,
        }
    }

    pub fn note_event(&mut self, event: &Event, now: Instant) {
        self.last_unrest = now;
        self.allowances.note_event(event, now);
        self.sink.iter_mut().for_each(|sink| sink.note_event(event, now));
        for stream in self.devices.iter_mut().flatten() {
            stream.note_event(event, now);
        }
    }

    pub fn is_settled(&self, now: Instant) -> bool {
        now.saturating_duration_since(self.last_unrest) > SETTLING_TIME
    }

    pub fn check(&mut self, situation: &Situation<'_>) -> Result<(), Violation> {
        let time = situation.now - self.log.start;
        self.check_all(situation).map_err(|(check, description)| Violation { check, description, time })
    }

    fn check_all(&mut self, situation: &Situation<'_>) -> Result<(), (Check, String)> {
        self.allowances.update(situation);
        for stream in self.devices.iter_mut().flatten() {
            let checked = stream.check(situation, &self.allowances, self.log);
            checked.map_err(|(check, what)| (check, format!("{stream} {what}")))?;
        }
        let streams_are_well = self.devices.iter().flatten().all(WatchedStream::is_well);
        if let Some(sink) = &mut self.sink {
            let all_flow = streams_are_well && self.allowances.conditions().all(|it| it == Condition::Healthy);
            sink.check(situation, &self.allowances, all_flow).map_err(|(check, what)| (check, what.to_owned()))?;
        }
        let sink_is_well = self.sink.as_ref().is_none_or(|sink| sink.is_well(situation.now));
        if !self.allowances.is_calm() || !streams_are_well || !sink_is_well {
            self.last_unrest = situation.now;
        }
        if situation.now - self.log.start > LONGEST_RUN {
            return Err((Check::Rest, "the fleet does not settle".to_owned()));
        }
        self.check_logins(situation)?;
        Self::check_scaling(situation)?;
        self.check_balance(situation)
    }

    fn check_logins(&mut self, situation: &Situation<'_>) -> Result<(), (Check, String)> {
        self.is_wrong_everywhere &= self.allowances.conditions().all(|it| it == Condition::OtherPassword);
        let periods = (situation.now - self.log.start).as_secs() / TRIAL_PERIOD.as_secs();
        let beyond_handful = situation.refusing_devices.saturating_sub(HANDFUL);
        if self.is_wrong_everywhere && beyond_handful as u64 > periods {
            return Err((
                Check::Logins,
                format!("a wrong password has reached {} devices", situation.refusing_devices),
            ));
        }
        Ok(())
    }

    fn check_scaling(situation: &Situation<'_>) -> Result<(), (Check, String)> {
        for (pod, record) in situation.records {
            let is_delivering = |device| situation.streams.iter().any(|stream| stream.device == device);
            let mut devices = record.targets.iter().filter_map(|key| fleet::device_number(key.target_name()?));
            if situation.kubernetes.is_leaving(*pod) && devices.any(is_delivering) {
                return Err((Check::Scaling, format!("pod {pod} has Targets while it is being scaled away")));
            }
        }
        Ok(())
    }

    fn check_balance(&self, situation: &Situation<'_>) -> Result<(), (Check, String)> {
        if !self.is_settled(situation.now) || !self.allowances.expects_even_loads() {
            return Ok(());
        }
        let load = |pod| situation.records.get(&pod).map_or(0, |record| record.targets.len());
        let loads: Vec<_> = (0..situation.kubernetes.replicas).map(load).collect();
        let is_even = loads.iter().all(|load| loads.iter().all(|other| load.abs_diff(*other) <= 1));
        if is_even { Ok(()) } else { Err((Check::Balance, format!("the loads are {loads:?}"))) }
    }
}
