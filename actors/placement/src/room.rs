//! How much load a pod can take, judged by what the pods use of their limits.
//!
//! Load is the sum of the weights of a pod's Targets.

use std::{
    collections::VecDeque,
    time::{Duration, Instant},
};

use fleet_model::usage::{Amounts, Resource};

/// The rest of a limit is left for bursts, which fall between two measurements.
const USABLE_PERCENT: u64 = 80;
const OVERLOAD_PERCENT: u64 = 90;
/// A collector without Targets is about this large.
const IDLE_BYTES: u64 = 58 << 20;
/// Memory follows load with a delay, and swings with each scrape. So the lowest estimate of this time counts.
const WINDOW: Duration = Duration::from_mins(2);

/// The load at which a pod would reach the usable part of one of its limits. Without a limit there is none.
fn estimate(load: u64, used: Amounts, limits: Amounts) -> Option<u64> {
    let by = |resource| {
        let idle = if resource == Resource::Memory { IDLE_BYTES } else { 0 };
        let usable = (limits.get(resource)? / 100 * USABLE_PERCENT).saturating_sub(idle);
        usable.saturating_mul(load).checked_div(used.get(resource)?.saturating_sub(idle))
    };
    Resource::ALL.into_iter().filter_map(by).min()
}

/// An overload begins and ends at different marks, so that status does not flap.
pub fn overload(before: Option<Resource>, used: Amounts, limits: Amounts) -> Option<Resource> {
    Resource::ALL.into_iter().find(|resource| {
        let mark = if before == Some(*resource) { USABLE_PERCENT } else { OVERLOAD_PERCENT };
        let amounts = used.get(*resource).zip(limits.get(*resource));
        amounts.is_some_and(|(used, limit)| used.saturating_mul(100) > limit.saturating_mul(mark))
    })
}

#[derive(Default)]
pub struct Room {
    estimates: VecDeque<(Instant, Option<u64>)>,
}

impl Room {
    /// Takes in what a pod uses while this much load streams on it.
    pub fn observe(&mut self, load: u64, used: Amounts, limits: Amounts, now: Instant) {
        self.estimates.retain(|(taken, _)| now - *taken < WINDOW);
        self.estimates.push_back((now, estimate(load, used, limits)));
    }

    /// The most load that one pod should have, if anything limits it.
    pub fn per_pod(&self) -> Option<u64> {
        self.estimates.iter().filter_map(|(_, estimate)| *estimate).min()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn memory(mebibytes: u64) -> Amounts {
        Amounts { memory_bytes: Some(mebibytes << 20), millicores: None }
    }

    #[test]
    fn the_scarcer_resource_decides_and_without_limits_there_is_no_bound() {
        let used = Amounts { millicores: Some(150), ..memory(230) };
        assert_eq!(estimate(110, used, memory(330)), Some(131));
        assert_eq!(estimate(110, used, Amounts { millicores: Some(200), ..memory(330) }), Some(117));
        assert_eq!(estimate(110, used, Amounts::default()), None);
    }

    #[test]
    fn memory_that_lags_behind_new_load_does_not_make_more_room() {
        let start = Instant::now();
        let mut room = Room::default();
        room.observe(110, memory(230), memory(330), start);
        room.observe(131, memory(230), memory(330), start + WINDOW / 2);
        assert_eq!(room.per_pod(), Some(131));
        room.observe(131, memory(230), memory(330), start + WINDOW);
        assert_eq!(room.per_pod(), Some(156));
    }

    #[test]
    fn an_overload_ends_only_well_below_where_it_began() {
        let mut state = None;
        let states = [85, 95, 85, 75].map(|used| {
            state = overload(state, memory(used), memory(100));
            state.is_some()
        });
        assert_eq!(states, [false, true, true, false]);
    }
}
