//! Measures what a collector uses.

use std::time::{Duration, Instant};

use fleet_collector::Counters;
use fleet_model::usage::Amounts;

/// This spans the usual sample and scrape intervals, whose bursts would dominate a shorter time.
const PERIOD: Duration = Duration::from_secs(15);

#[derive(Default)]
pub struct UsageMeter {
    /// When the last measurement was taken, and the collector's CPU time then.
    last: Option<(Instant, Duration)>,
}

impl UsageMeter {
    /// Returns a measurement at the first poll, and then once in each period.
    pub fn observe(&mut self, counters: &Counters, now: Instant) -> Option<Amounts> {
        if self.last.is_some_and(|(taken, _)| now - taken < PERIOD) {
            return None;
        }
        let millicores = self.last.replace((now, counters.cpu_time)).and_then(|(taken, cpu_time)| {
            let spent = counters.cpu_time.saturating_sub(cpu_time);
            u64::try_from(spent.as_micros() / (now - taken).as_millis()).ok()
        });
        Some(Amounts { memory_bytes: counters.resident_bytes, millicores })
    }
}
