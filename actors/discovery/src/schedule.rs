//! When to run next. No I/O.

use std::time::Duration;

use fleet_model::RetryDelay;
use tokio::time::Instant;

use crate::{failure::Recovery, outcome::Outcome};

const FIRST_RETRY: Duration = Duration::from_secs(5);
/// A stalled source is woken by a change to it or to what it refers to. This is only a backstop.
const STALLED_INTERVALS: u32 = 10;
/// One mistaken header must not end discovery for good.
const LONGEST_RETRY_AFTER: Duration = Duration::from_hours(1);

#[derive(Default)]
pub struct Schedule {
    /// When the interval or a retry is due. `None` means now.
    regular: Option<Instant>,
    /// When the run is due that the webhook or the annotation asked for.
    requested: Option<Instant>,
    /// The inventory asked to be left alone until then.
    not_before: Option<Instant>,
}

impl Schedule {
    pub fn due(&self, now: Instant) -> Instant {
        let regular = self.regular.unwrap_or(now);
        let Some(requested) = self.requested else { return regular };
        let allowed = self.not_before.map_or(requested, |not_before| requested.max(not_before));
        regular.min(allowed)
    }

    /// The spec, or something that it refers to, changed.
    pub fn run_now(&mut self) {
        self.regular = None;
        self.not_before = None;
    }

    /// Asks for a run that starts no earlier than `at`, since the webhook calls until then rely on that run.
    pub fn request(&mut self, at: Instant) {
        self.requested = Some(self.requested.map_or(at, |pending| pending.max(at)));
    }

    pub fn started(&mut self, now: Instant) {
        self.requested.take_if(|requested| *requested <= now);
        // This is a placeholder that `finished` replaces, unless `run_now` clears it during the run.
        self.regular = Some(now + LONGEST_RETRY_AFTER);
    }

    /// `failures` counts this run too. Returns the time until the next regular run.
    pub fn finished(&mut self, outcome: &Outcome, failures: i32, interval: Duration, now: Instant) -> Duration {
        let retry = || retry_delay(failures, interval);
        // The jitter spreads out the runs of sources that were created together.
        let jittered = |delay: Duration| delay.mul_f64(rand::random_range(1.0..1.1));
        self.not_before = None;
        let delay = match outcome {
            Outcome::Failed(failure) => match failure.recovery() {
                Recovery::Stalled(_) => jittered(interval * STALLED_INTERVALS),
                Recovery::Capacity => jittered(interval),
                Recovery::Retry { after: None } => retry(),
                Recovery::Retry { after: Some(asked) } => {
                    let asked = LONGEST_RETRY_AFTER.min(asked);
                    self.not_before = Some(now + asked);
                    retry().max(asked)
                }
            },
            Outcome::Done(done) if !done.written.failures.is_empty() => retry(),
            Outcome::Done(_) | Outcome::TooMany { .. } => jittered(interval),
        };
        if self.regular.is_some() {
            self.regular = Some(now + delay);
        }
        delay
    }
}

/// The delay doubles with each failure, up to the source's interval.
fn retry_delay(failures: i32, interval: Duration) -> Duration {
    let mut delays = RetryDelay::jittered(FIRST_RETRY, interval);
    for _ in 1..failures.min(64) {
        delays.advance();
    }
    delays.advance()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::failure::HttpError;

    const INTERVAL: Duration = Duration::from_mins(5);
    const SECOND: Duration = Duration::from_secs(1);

    fn failed(retry_after: Option<u32>) -> Outcome {
        let retry_after = retry_after.map(|seconds| SECOND * seconds);
        Outcome::Failed(
            HttpError::Status { status: reqwest::StatusCode::TOO_MANY_REQUESTS, reason: None, retry_after }.into(),
        )
    }

    #[test]
    fn retries_double_from_five_seconds_up_to_the_interval() {
        for (failures, expected) in [(1, 5.0), (2, 10.0), (4, 40.0), (7, 300.0), (i32::MAX, 300.0)] {
            let delay = Schedule::default().finished(&failed(None), failures, INTERVAL, Instant::now());
            assert!(
                (0.89..1.11).contains(&(delay.as_secs_f64() / expected)) && delay <= INTERVAL,
                "{failures}: {delay:?}"
            );
        }
    }

    #[test]
    fn retry_after_holds_back_requests_but_not_a_new_spec() {
        let mut schedule = Schedule::default();
        let now = Instant::now();
        schedule.started(now);
        schedule.finished(&failed(Some(900)), 1, INTERVAL, now);
        schedule.request(now);
        assert_eq!(schedule.due(now), now + SECOND * 900);
        schedule.run_now();
        assert_eq!(schedule.due(now), now);
    }

    #[test]
    fn neither_a_run_inside_its_window_nor_one_under_way_uses_up_a_request() {
        let mut schedule = Schedule::default();
        let now = Instant::now();
        schedule.request(now + SECOND);
        schedule.started(now);
        schedule.finished(&failed(None), 9, INTERVAL, now);
        assert_eq!(schedule.due(now), now + SECOND);

        schedule.started(now + SECOND);
        schedule.run_now();
        schedule.finished(&failed(None), 9, INTERVAL, now);
        assert_eq!(schedule.due(now), now);
    }
}
