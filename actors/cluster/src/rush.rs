//! While many devices are being connected, their states are held back. Most would be written only
//! to be replaced, and on a small control plane the writing would slow the connecting.

use std::time::Duration;

use tokio::time::Instant;

/// A collector takes this many in one step.
const MANY: usize = 100;
/// Without progress for this long, the rest are in trouble, and users need to see it.
const STALL: Duration = Duration::from_secs(2);
const LONGEST: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct Rush {
    assigned: usize,
    streaming: usize,
    progressed: Option<Instant>,
    began: Option<Instant>,
}

impl Rush {
    /// Until when to hold the states back, if at all. `starting` counts the Targets that are on their way.
    pub fn holds(&mut self, assigned: usize, streaming: usize, starting: usize, now: Instant) -> Option<Instant> {
        if assigned > self.assigned || streaming > self.streaming {
            self.progressed = Some(now);
        }
        (self.assigned, self.streaming) = (assigned, streaming);
        let began = self.began.take().unwrap_or(now);
        let until = (self.progressed? + STALL).min(began + LONGEST);
        (starting > MANY && now < until).then(|| {
            self.began = Some(began);
            until
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    #[test]
    fn states_wait_only_while_many_are_starting_and_some_get_through() {
        let (mut rush, start) = (Rush::default(), Instant::now());
        assert_eq!(rush.holds(1_000, 0, 1_000, start), Some(start + STALL));
        assert_eq!(rush.holds(1_000, 200, 800, start + SECOND), Some(start + SECOND + STALL));
        assert_eq!(rush.holds(1_000, 200, 800, start + SECOND + STALL), None);
        assert_eq!(rush.holds(1_000, 900, 100, start + SECOND * 4), None);
        assert_eq!(rush.holds(1_000, 400, 500, start + SECOND * 9), None, "a loss is told at once");
    }

    #[test]
    fn a_slow_start_shows_twice_a_minute() {
        let (mut rush, start) = (Rush::default(), Instant::now());
        let shown = (1..70).filter(|second| rush.holds(999, *second as usize, 500, start + SECOND * *second).is_none());
        assert_eq!(shown.collect::<Vec<u32>>(), [31, 62]);
    }
}
