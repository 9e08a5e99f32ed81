//! Keeps all pods of a Cluster together within `connections.perSecond`.

use std::{
    num::NonZeroU32,
    time::{Duration, Instant},
};

use fleet_model::Ordinal;

/// A pod that has not used its turn for this long has finished, or has died.
const TURN_EXPIRY: Duration = Duration::from_secs(2);

/// This takes the time as a value, where a rate limiter from a crate would read a clock.
#[derive(Debug, Default)]
pub struct Pace {
    /// When the logins that were granted so far will have been paid for.
    paid_at: Option<Instant>,
    /// The pod that is restarting the streams of an edited subscription, and when it last said so.
    editing: Option<(Ordinal, Instant)>,
}

impl Pace {
    /// Grants as many of the wanted logins as the rate allows now, or says when to ask again.
    pub fn take(&mut self, wanted: usize, per_second: NonZeroU32, now: Instant) -> Result<usize, Instant> {
        let each = Duration::from_secs(1) / per_second.get();
        // A tenth of a second's worth at once keeps the rate even, and the steps few.
        let burst = each * (per_second.get() / 10).max(1);
        let mut paid_at = self.paid_at.map_or(now, |paid_at| paid_at.max(now));
        let mut granted = 0;
        while granted < wanted && paid_at + each <= now + burst {
            paid_at += each;
            granted += 1;
        }
        self.paid_at = Some(paid_at);
        if granted > 0 { Ok(granted) } else { Err(paid_at) }
    }

    /// An edit stops a subscription on the whole pod at once. Pods therefore take turns, so that a device waits
    /// only for the others of its own pod.
    pub fn take_edit_turn(&mut self, pod: Ordinal, now: Instant) -> bool {
        let is_free = self.editing.is_none_or(|(holder, renewed)| holder == pod || now - renewed > TURN_EXPIRY);
        if is_free {
            self.editing = Some((pod, now));
        }
        is_free
    }

    /// Keeps the turn, if this pod has it.
    pub fn renew_edit_turn(&mut self, pod: Ordinal, now: Instant) {
        if self.editing.is_some_and(|(holder, renewed)| holder == pod && now - renewed <= TURN_EXPIRY) {
            self.editing = Some((pod, now));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_seconds_logins_come_a_tenth_at_a_time() {
        let rate = NonZeroU32::new(50).unwrap();
        let start = Instant::now();
        let mut pace = Pace::default();
        assert_eq!(pace.take(100, rate, start), Ok(5));
        assert_eq!(pace.take(100, rate, start), Err(start + Duration::from_millis(100)));
        let later = (1..1_000).filter_map(|millis| pace.take(100, rate, start + Duration::from_millis(millis)).ok());
        assert_eq!(later.sum::<usize>(), 49);
    }

    #[test]
    fn one_pod_edits_at_a_time() {
        let start = Instant::now();
        let mut pace = Pace::default();
        assert!(pace.take_edit_turn(0, start));
        pace.renew_edit_turn(0, start + TURN_EXPIRY);
        assert!(!pace.take_edit_turn(1, start + TURN_EXPIRY * 2));
        assert!(pace.take_edit_turn(1, start + TURN_EXPIRY * 3));
    }
}
