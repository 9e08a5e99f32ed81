use std::time::Duration;

use backoff::{ExponentialBackoff, ExponentialBackoffBuilder, backoff::Backoff};

/// Enough to spread out actors that failed together.
const JITTER: f64 = 0.1;

/// Delays that double, with jitter, up to a limit, and never run out.
#[derive(Clone, Debug)]
pub struct RetryDelay(ExponentialBackoff);

impl RetryDelay {
    pub fn new(first: Duration, longest: Duration) -> Self {
        Self(
            ExponentialBackoffBuilder::new()
                .with_initial_interval(first)
                .with_max_interval(longest)
                .with_multiplier(2.0)
                .with_randomization_factor(JITTER)
                .with_max_elapsed_time(None)
                .build(),
        )
    }

    /// The delay to wait now. The one after it is longer.
    pub fn advance(&mut self) -> Duration {
        let longest = self.0.max_interval;
        self.0.next_backoff().map_or(longest, |delay| delay.min(longest))
    }

    pub fn reset(&mut self) {
        self.0.reset();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn doubles_up_to_the_limit_and_starts_over() {
        let mut delay = RetryDelay::new(Duration::from_secs(1), Duration::from_secs(4));
        let mut seconds = || delay.advance().as_secs_f64().round();
        assert_eq!([seconds(), seconds(), seconds(), seconds()].map(|s| s.to_string()), ["1", "2", "4", "4"]);
        delay.reset();
        assert!(delay.advance() < Duration::from_millis(1101));
    }
}
