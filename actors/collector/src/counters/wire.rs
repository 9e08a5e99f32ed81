//! The fields of Prometheus's `metrics.proto` that are read.
//!
//! A full pod has thousands of series, and is polled every few seconds. So they stay slices of the reply until
//! they are wanted.

use prost::{DecodeError, Message, bytes::Bytes};

#[derive(Message)]
pub struct MetricFamily {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(bytes = "bytes", repeated, tag = "4")]
    metrics: Vec<Bytes>,
}

#[derive(Message)]
pub struct Metric {
    #[prost(message, repeated, tag = "1")]
    labels: Vec<Label>,
    #[prost(message, optional, tag = "2")]
    gauge: Option<Number>,
    #[prost(message, optional, tag = "3")]
    counter: Option<Number>,
}

#[derive(Message)]
struct Label {
    #[prost(bytes = "bytes", tag = "1")]
    name: Bytes,
    #[prost(bytes = "bytes", tag = "2")]
    value: Bytes,
}

#[derive(Message)]
struct Number {
    #[prost(double, tag = "1")]
    value: f64,
}

impl MetricFamily {
    pub fn for_each(self, mut read: impl FnMut(&Metric)) -> Result<(), DecodeError> {
        let mut metric = Metric::default();
        for encoded in self.metrics {
            metric.clear();
            metric.merge(encoded)?;
            read(&metric);
        }
        Ok(())
    }
}

impl Metric {
    pub fn label(&self, name: &str) -> &str {
        let label = self.labels.iter().find(|label| label.name == name);
        label.and_then(|label| str::from_utf8(&label.value).ok()).unwrap_or_default()
    }

    pub fn value(&self) -> f64 {
        self.counter.as_ref().or(self.gauge.as_ref()).map_or(0.0, |number| number.value)
    }

    #[expect(clippy::cast_possible_truncation, clippy::cast_sign_loss, reason = "counts are whole and not negative")]
    pub fn count(&self) -> u64 {
        self.value() as u64
    }
}
