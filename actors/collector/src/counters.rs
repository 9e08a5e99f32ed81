//! What the collector's own metrics tell about data. It keeps no times, so only differences mean anything.
//!
//! A series appears with its first event, and stays for as long as the collector runs.

mod outputs;

use std::{
    collections::{BTreeMap, HashMap},
    time::Duration,
};

use fleet_model::{PluginKey, SubscriptionKey, TargetKey};
use fleet_resources::{intern, output::OutputType};
use prost::Message;

use self::outputs::Meaning;
pub use self::outputs::OutputCounts;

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

#[derive(Clone, Debug, Default)]
pub struct Counters {
    streams: HashMap<TargetKey, Vec<(SubscriptionKey, StreamCounts)>>,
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

    pub fn stream(&self, target: &TargetKey, subscription: &SubscriptionKey) -> StreamCounts {
        let mut streams = self.streams.get(target).into_iter().flatten();
        streams.find(|(key, _)| key == subscription).map(|(_, counts)| *counts).unwrap_or_default()
    }

    pub fn stream_mut(&mut self, target: TargetKey, subscription: SubscriptionKey) -> &mut StreamCounts {
        let streams = self.streams.entry(target).or_default();
        let index = streams.iter().position(|(key, _)| *key == subscription).unwrap_or_else(|| {
            streams.reserve_exact(1);
            streams.push((subscription, StreamCounts::default()));
            streams.len() - 1
        });
        &mut streams[index].1
    }

    pub(crate) fn decode(mut reply: &[u8]) -> Result<Self, prost::DecodeError> {
        let mut counters = Self::default();
        while !reply.is_empty() {
            let family = MetricFamily::decode_length_delimited(&mut reply)?;
            match family.name.as_str() {
                RESPONSES => counters.add_streams(&family, |counts| &mut counts.responses),
                FAILURES => counters.add_streams(&family, |counts| &mut counts.failures),
                OFFERED => {
                    counters.offered = family.metrics.iter().map(|it| (it.label("name").into(), it.count())).collect();
                }
                GOROUTINES => counters.goroutines = family.metrics.iter().map(Metric::count).sum(),
                MEMORY => counters.resident_bytes = family.metrics.first().map(Metric::count),
                CPU_TIME => {
                    let seconds = family.metrics.iter().map(Metric::value).sum();
                    counters.cpu_time = Duration::try_from_secs_f64(seconds).unwrap_or_default();
                }
                _ => counters.add_outputs(&family),
            }
        }
        Ok(counters)
    }

    fn add_outputs(&mut self, family: &MetricFamily) {
        let Some((type_, meaning, label)) = outputs::classify(&family.name) else { return };
        for metric in &family.metrics {
            let reason = metric.label("reason");
            let name = outputs::output_name(type_, metric.label(label), reason, metric.label("subject"));
            let counts = self.output_mut(type_, name);
            match (meaning, outputs::failure(reason)) {
                (Meaning::Written, _) => counts.written += metric.count(),
                (Meaning::LastWrite, _) => counts.last_write = Some(Duration::from_nanos(metric.count())),
                (Meaning::Failed, Some(failure)) => *counts.failures.entry(failure).or_default() += metric.count(),
                (Meaning::Failed, None) => {}
            }
        }
    }

    fn add_streams(&mut self, family: &MetricFamily, field: fn(&mut StreamCounts) -> &mut u64) {
        let mut subscriptions = BTreeMap::<&str, SubscriptionKey>::new();
        for metric in &family.metrics {
            let name = metric.label("subscription");
            let subscription = subscriptions.entry(name).or_insert_with(|| intern(name).into()).clone();
            *field(self.stream_mut(intern(metric.label("target")).into(), subscription)) += metric.count();
        }
    }
}

/// The fields of Prometheus's `metrics.proto` that are read.
#[derive(Message)]
struct MetricFamily {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(message, repeated, tag = "4")]
    metrics: Vec<Metric>,
}

#[derive(Message)]
struct Metric {
    #[prost(message, repeated, tag = "1")]
    labels: Vec<Label>,
    #[prost(message, optional, tag = "2")]
    gauge: Option<Number>,
    #[prost(message, optional, tag = "3")]
    counter: Option<Number>,
}

#[derive(Message)]
struct Label {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(string, tag = "2")]
    value: String,
}

#[derive(Message)]
struct Number {
    #[prost(double, tag = "1")]
    value: f64,
}

impl Metric {
    fn label(&self, name: &str) -> &str {
        self.labels.iter().find(|label| label.name == name).map_or("", |label| &label.value)
    }

    fn value(&self) -> f64 {
        self.counter.as_ref().or(self.gauge.as_ref()).map_or(0.0, |number| number.value)
    }

    #[expect(clippy::cast_possible_truncation, clippy::cast_sign_loss, reason = "counts are whole and not negative")]
    fn count(&self) -> u64 {
        self.value() as u64
    }
}
