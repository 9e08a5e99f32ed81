//! Tells messages that wait for a sink from a burst that is being worked off.

use std::time::{Duration, Instant};

/// A number of waiting messages over time. It ends when half of them have gone.
#[derive(Clone, Copy, Debug)]
pub struct Backlog {
    pub since: Instant,
    pub size: u64,
    peak: u64,
    /// The number of polls at which it was larger than ever.
    pub rises: u32,
    /// Whether the last poll was one of them.
    pub is_rising: bool,
    /// When it last grew by half, and to what size. Noise in the counters is smaller than that.
    last_growth: (Instant, u64),
}

impl Backlog {
    pub fn follow(earlier: Option<Self>, size: u64, now: Instant) -> Option<Self> {
        match earlier {
            _ if size == 0 => None,
            Some(earlier) if size * 2 < earlier.peak => None,
            Some(earlier) => Some(Self {
                size,
                peak: earlier.peak.max(size),
                rises: earlier.rises + u32::from(size > earlier.peak),
                is_rising: size > earlier.peak,
                last_growth: if size * 2 >= earlier.last_growth.1 * 3 { (now, size) } else { earlier.last_growth },
                ..earlier
            }),
            None => Some(Self { since: now, size, peak: size, rises: 1, is_rising: true, last_growth: (now, size) }),
        }
    }

    /// Whether it was still growing this long after it began.
    pub fn has_grown_after(&self, time: Duration) -> bool {
        self.last_growth.0 - self.since >= time
    }

    pub fn has_lasted(&self, time: Duration, now: Instant) -> bool {
        now - self.since >= time
    }
}

/// The messages that wait in the whole collector. Each has a goroutine (`outputs_manager.go:151` in v0.47.0).
#[derive(Debug, Default)]
pub struct WaitingMessages {
    /// The goroutines that are not messages.
    others: u64,
    /// The targets and streams that the collector had then. Each further one has goroutines of its own.
    connections: usize,
    pub backlog: Option<Backlog>,
}

impl WaitingMessages {
    pub fn observe(&mut self, goroutines: u64, connections: usize, now: Instant) {
        let waiting = if connections > self.connections { 0 } else { goroutines.saturating_sub(self.others) };
        self.backlog = Backlog::follow(self.backlog, if self.others == 0 { 0 } else { waiting }, now);
        if self.backlog.is_none() {
            self.others = goroutines;
            self.connections = connections;
        }
    }

    pub fn start_over(&mut self) {
        *self = Self::default();
    }
}
