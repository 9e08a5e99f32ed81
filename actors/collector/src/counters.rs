//! What the collector's own metrics tell about data. It keeps no times, so only differences mean anything.
//!
//! A series appears with its first event, and stays for as long as the collector runs.

mod outputs;
mod wire;

use std::{collections::HashMap, time::Duration};

use fleet_model::{PluginKey, SubscriptionKey, TargetKey};
use fleet_resources::{intern, output::OutputType};
use prost::{DecodeError, Message, bytes::Bytes};

pub use self::outputs::OutputCounts;
use self::{outputs::Meaning, wire::MetricFamily};

/// The format in which the metrics are asked for.
pub(crate) const FORMAT: &str =
    "application/vnd.google.protobuf;proto=io.prometheus.client.MetricFamily;encoding=delimited";

const RESPONSES: &str = "gnmic_targets_subscribe_response_received_count";
const FAILURES: &str = "gnmic_subscribe_number_of_failed_subscribe_request_messages_total";
const OFFERED: &str = "gnmic_outputs_msg_sent_to_output_count";
const GOROUTINES: &str = "go_goroutines";
const MEMORY: &str = "process_resident_memory_bytes";
const CPU_TIME: &str = "process_cpu_seconds_total";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct StreamCounts {
    /// The response that ends a stream's first values counts too.
    pub responses: u64,
    pub failures: u64,
}

/// The counts of one target's streams.
#[derive(Clone, Debug, Default)]
pub struct TargetCounts(Vec<(SubscriptionKey, StreamCounts)>);

impl TargetCounts {
    pub fn stream(&self, subscription: &SubscriptionKey) -> StreamCounts {
        self.0.iter().find(|(key, _)| key == subscription).map(|(_, counts)| *counts).unwrap_or_default()
    }

    pub fn has_responses(&self) -> bool {
        self.0.iter().any(|(_, counts)| counts.responses > 0)
    }

    fn stream_mut(&mut self, subscription: &SubscriptionKey) -> &mut StreamCounts {
        let index = self.0.iter().position(|(key, _)| key == subscription).unwrap_or_else(|| {
            self.0.reserve_exact(1);
            self.0.push((subscription.clone(), StreamCounts::default()));
            self.0.len() - 1
        });
        &mut self.0[index].1
    }
}

#[derive(Clone, Debug, Default)]
pub struct Counters {
    targets: HashMap<TargetKey, TargetCounts>,
    /// The messages that each output was handed, whether it took them or not.
    pub offered: HashMap<PluginKey, u64>,
    outputs: HashMap<OutputType, HashMap<String, OutputCounts>>,
    pub goroutines: u64,
    pub resident_bytes: Option<u64>,
    pub cpu_time: Duration,
}

impl Counters {
    pub fn offered(&self, output: &PluginKey) -> u64 {
        self.offered.get(output).copied().unwrap_or_default()
    }

    pub fn all_offered(&self) -> u64 {
        self.offered.values().sum()
    }

    /// There are none for an output that was started without its counters.
    pub fn output(&self, type_: OutputType, name: &str) -> Option<&OutputCounts> {
        self.outputs.get(&type_)?.get(name)
    }

    pub fn output_mut(&mut self, type_: OutputType, name: &str) -> &mut OutputCounts {
        self.outputs.entry(type_).or_default().entry(name.to_owned()).or_default()
    }

    pub fn target(&self, target: &TargetKey) -> &TargetCounts {
        static NONE: TargetCounts = TargetCounts(Vec::new());
        self.targets.get(target).unwrap_or(&NONE)
    }

    pub fn stream_mut(&mut self, target: TargetKey, subscription: &SubscriptionKey) -> &mut StreamCounts {
        self.targets.entry(target).or_default().stream_mut(subscription)
    }

    pub(crate) fn decode(mut reply: Bytes) -> Result<Self, DecodeError> {
        let mut counters = Self::default();
        while !reply.is_empty() {
            let family = MetricFamily::decode_length_delimited(&mut reply)?;
            match family.name.as_str() {
                RESPONSES => counters.add_streams(family, |counts| &mut counts.responses)?,
                FAILURES => counters.add_streams(family, |counts| &mut counts.failures)?,
                OFFERED => family.for_each(|metric| {
                    counters.offered.insert(metric.label("name").into(), metric.count());
                })?,
                GOROUTINES => family.for_each(|metric| counters.goroutines = metric.count())?,
                MEMORY => family.for_each(|metric| counters.resident_bytes = Some(metric.count()))?,
                CPU_TIME => family.for_each(|metric| {
                    counters.cpu_time = Duration::try_from_secs_f64(metric.value()).unwrap_or_default();
                })?,
                _ => counters.add_outputs(family)?,
            }
        }
        Ok(counters)
    }

    fn add_outputs(&mut self, family: MetricFamily) -> Result<(), DecodeError> {
        let Some((type_, meaning, label)) = outputs::classify(&family.name) else { return Ok(()) };
        family.for_each(|metric| {
            let reason = metric.label("reason");
            let name = outputs::output_name(type_, metric.label(label), reason, metric.label("subject"));
            let counts = self.output_mut(type_, name);
            match (meaning, outputs::failure(reason)) {
                (Meaning::Written, _) => counts.written += metric.count(),
                (Meaning::LastWrite, _) => counts.last_write = Some(Duration::from_nanos(metric.count())),
                (Meaning::Failed, Some(failure)) => *counts.failures.entry(failure).or_default() += metric.count(),
                (Meaning::Failed, None) => {}
            }
        })
    }

    fn add_streams(
        &mut self,
        family: MetricFamily,
        field: fn(&mut StreamCounts) -> &mut u64,
    ) -> Result<(), DecodeError> {
        // The series of one subscription follow each other.
        let mut subscription = SubscriptionKey::default();
        family.for_each(|metric| {
            let name = metric.label("subscription");
            if subscription.as_str() != name {
                subscription = intern(name).into();
            }
            let target = metric.label("target");
            let counts = match self.targets.get_mut(target) {
                Some(known) => known.stream_mut(&subscription),
                None => self.stream_mut(intern(target).into(), &subscription),
            };
            *field(counts) += metric.count();
        })
    }
}
