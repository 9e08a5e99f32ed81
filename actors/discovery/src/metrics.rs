//! TargetSource metrics. Those that the Go operator has keep its names.

use std::time::Duration;

use fleet_resources::{
    ObjectKey,
    source::{SourceType, TargetSourceStatus},
};
use prometheus::{HistogramOpts, HistogramVec, IntCounterVec, IntGaugeVec, Opts, Registry};

use crate::outcome::Outcome;

const TYPES: [SourceType; 4] = [SourceType::Http, SourceType::Static, SourceType::ConfigMap, SourceType::Secret];
const RESULTS: [&str; 3] = ["success", "failure", "held"];
const STATES: [&str; 3] = ["managed", "invalid", "conflicted"];
const SECONDS: [f64; 7] = [0.1, 0.5, 1.0, 5.0, 15.0, 60.0, 300.0];

#[derive(Clone)]
pub struct Metrics {
    duration: HistogramVec,
    runs: IntCounterVec,
    last_success: IntGaugeVec,
    targets: IntGaugeVec,
    held: IntGaugeVec,
    interval: IntGaugeVec,
}

impl Metrics {
    pub fn register(registry: &Registry) -> prometheus::Result<Self> {
        let options = |name, help| Opts::new(name, help).namespace("gnmic_operator").subsystem("targetsource");
        let duration =
            HistogramOpts::from(options("sync_duration_seconds", "How long runs took.")).buckets(SECONDS.to_vec());
        let last_success = options("last_success_timestamp_seconds", "When a run last finished with everything done.");
        let metrics = Self {
            duration: HistogramVec::new(duration, &["namespace", "name", "type"])?,
            runs: IntCounterVec::new(
                options("sync_total", "Runs, by how they ended."),
                &["namespace", "name", "type", "result"],
            )?,
            last_success: IntGaugeVec::new(last_success, &["namespace", "name"])?,
            held: IntGaugeVec::new(options("held", "1 while deletions are held back."), &["namespace", "name"])?,
            interval: IntGaugeVec::new(
                options("interval_seconds", "The time between runs, unless it is suspended."),
                &["namespace", "name"],
            )?,
            targets: IntGaugeVec::new(
                options("targets", "Devices, by what became of them."),
                &["namespace", "name", "state"],
            )?,
        };
        registry.register(Box::new(metrics.duration.clone()))?;
        registry.register(Box::new(metrics.runs.clone()))?;
        registry.register(Box::new(metrics.last_success.clone()))?;
        registry.register(Box::new(metrics.targets.clone()))?;
        registry.register(Box::new(metrics.held.clone()))?;
        registry.register(Box::new(metrics.interval.clone()))?;
        Ok(metrics)
    }

    pub(crate) fn count_run(
        &self,
        ObjectKey { namespace, name, .. }: &ObjectKey,
        type_: SourceType,
        outcome: &Outcome,
        took: Duration,
    ) {
        let [success, failure, held] = RESULTS;
        let result = match outcome {
            Outcome::Failed(_) => failure,
            Outcome::Done(done) if !done.written.failures.is_empty() => failure,
            Outcome::Done(done) if done.hold.is_none() => success,
            Outcome::Done(_) | Outcome::TooMany { .. } => held,
        };
        self.duration.with_label_values(&[&**namespace, name, type_.as_str()]).observe(took.as_secs_f64());
        // All three exist from the start, or a rate would miss the first failure.
        for each in RESULTS {
            self.runs.with_label_values(&[&**namespace, name, type_.as_str(), each]).inc_by((each == result).into());
        }
    }

    pub(crate) fn show(&self, ObjectKey { namespace, name, .. }: &ObjectKey, status: &TargetSourceStatus) {
        self.held.with_label_values(&[namespace, name]).set(status.held_prune.is_some().into());
        if let Some(time) = &status.last_successful_sync_time {
            self.last_success.with_label_values(&[namespace, name]).set(time.0.as_second());
        }
        for (state, count) in STATES.into_iter().zip([status.managed, status.invalid, status.conflicted]) {
            self.targets.with_label_values(&[&**namespace, name, state]).set(count.into());
        }
    }

    pub(crate) fn show_interval(&self, ObjectKey { namespace, name, .. }: &ObjectKey, interval: Option<Duration>) {
        match interval.and_then(|interval| i64::try_from(interval.as_secs()).ok()) {
            Some(seconds) => self.interval.with_label_values(&[namespace, name]).set(seconds),
            None => drop(self.interval.remove_label_values(&[namespace, name])),
        }
    }

    /// Removing a series that was never made fails, and does no harm.
    pub(crate) fn forget(&self, ObjectKey { namespace, name, .. }: &ObjectKey) {
        for gauge in [&self.last_success, &self.held, &self.interval] {
            drop(gauge.remove_label_values(&[namespace, name]));
        }
        for state in STATES {
            drop(self.targets.remove_label_values(&[&**namespace, name, state]));
        }
        for type_ in TYPES.map(SourceType::as_str) {
            drop(self.duration.remove_label_values(&[&**namespace, name, type_]));
            for result in RESULTS {
                drop(self.runs.remove_label_values(&[&**namespace, name, type_, result]));
            }
        }
    }
}
