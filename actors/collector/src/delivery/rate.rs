//! When a stream last delivered, and how fast.

use std::time::{Duration, Instant};

/// Polls are seconds apart, so a shorter measurement would mostly show their timing.
const SHORTEST_WINDOW: Duration = Duration::from_secs(10);
/// After this many windows without a message, the last rate no longer holds.
const IDLE_WINDOWS: u32 = 3;

#[derive(Debug, Default)]
pub struct RateMeter {
    last_data: Option<Instant>,
    /// A window opens and closes at a poll that shows new messages, so that it spans whole sample intervals.
    window_start: Option<Instant>,
    in_window: u32,
    per_second: f64,
}

impl RateMeter {
    pub fn observe(&mut self, messages: u64, interval: Option<Duration>, now: Instant) {
        if messages == 0 {
            let window = interval.unwrap_or_default().max(SHORTEST_WINDOW);
            if self.last_data.is_some_and(|last| now - last > window * IDLE_WINDOWS) {
                self.per_second = 0.0;
            }
            return;
        }
        self.last_data = Some(now);
        let Some(start) = self.window_start else {
            self.window_start = Some(now);
            return;
        };
        self.in_window = self.in_window.saturating_add(messages.try_into().unwrap_or(u32::MAX));
        if now - start >= SHORTEST_WINDOW {
            self.per_second = f64::from(std::mem::take(&mut self.in_window)) / (now - start).as_secs_f64();
            self.window_start = Some(now);
        }
    }

    pub fn last_data(&self) -> Option<Instant> {
        self.last_data
    }

    pub fn per_second(&self) -> f64 {
        self.per_second
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_burst_each_minute_is_spread_over_the_minute_and_silence_ends_the_rate() {
        let start = Instant::now();
        let at = |seconds| start + Duration::from_secs(seconds);
        let mut meter = RateMeter::default();
        let mut rates = Vec::new();
        for second in (0..=400).step_by(5) {
            let messages = if second % 60 == 0 && second <= 120 { 120 } else { 0 };
            meter.observe(messages, Some(Duration::from_mins(1)), at(second));
            rates.push(meter.per_second().to_string());
        }
        rates.dedup();
        assert_eq!(rates, ["0", "2", "0"]);
        assert_eq!(meter.last_data(), Some(at(120)));
    }
}
