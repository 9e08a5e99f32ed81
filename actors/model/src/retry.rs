use std::time::Duration;

use backoff::{ExponentialBackoff, ExponentialBackoffBuilder, backoff::Backoff};

/// This much is enough to spread out actors that failed together.
const JITTER: f64 = 0.1;

/// Delays that double up to a limit, and never run out.
#[derive(Clone, Debug)]
pub struct RetryDelay(ExponentialBackoff);

impl RetryDelay {
    /// The delays are exact, so that a decision which uses them can be replayed.
    pub fn new(first: Duration, longest: Duration) -> Self {
        Self::with_jitter(first, longest, 0.0)
    }

    /// The delays vary a little at random, for callers that would otherwise all return at once.
    pub fn jittered(first: Duration, longest: Duration) -> Self {
        Self::with_jitter(first, longest, JITTER)
    }

    fn with_jitter(first: Duration, longest: Duration, jitter: f64) -> Self {
        Self(
            ExponentialBackoffBuilder::new()
                .with_initial_interval(first)
                .with_max_interval(longest)
                .with_multiplier(2.0)
                .with_randomization_factor(jitter)
                .with_max_elapsed_time(None)
                .build(),
        )
    }

    /// Returns the delay to wait now, and makes the next one longer.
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
        assert_eq!([(); 4].map(|()| delay.advance()), [1, 2, 4, 4].map(Duration::from_secs));
        delay.reset();
        assert_eq!(delay.advance(), Duration::from_secs(1));
    }
}
