//! Keeps a [`Placement`] informed of what its Targets weigh and what its pods can take.

use std::time::{Duration, Instant};

use fleet_model::TargetKey;

use crate::{MergedPlans, Placement, pods::Pods, room::Room, weights::MeasuredWeights};

/// Rates may swing more slowly than the weights filter them, so this also bounds how often they move Targets.
const SPREAD_PERIOD: Duration = Duration::from_mins(10);
/// Devices that change together are not all weighed at one review, so a spread follows new weights for this long.
const SPREAD_DURATION: Duration = Duration::from_secs(90);

#[derive(Default)]
pub struct Load {
    weights: MeasuredWeights,
    room: Room,
    /// Whether a weight has changed since the pods were last compared.
    has_shifted: bool,
    /// When the last spread began.
    last_spread: Option<Instant>,
}

impl Load {
    /// A weight that the user gives wins over the measured one.
    pub fn weigh(&mut self, target: &TargetKey, plans: &MergedPlans, placement: &mut Placement) {
        let is_placed = placement.contains(target);
        let weight = plans.weight(target).unwrap_or_else(|| self.weights.get(target));
        self.has_shifted |= placement.set_weight(target, weight) && is_placed;
    }

    pub fn forget(&mut self, target: &TargetKey) {
        self.weights.forget(target);
    }

    /// Takes in the pods' new measurements.
    pub fn measure(&mut self, plans: &MergedPlans, pods: &mut Pods, placement: &mut Placement, now: Instant) {
        let mut has_news = false;
        for (_, record) in pods.iter_mut() {
            let Some(used) = record.unread_usage.take() else { continue };
            has_news = true;
            let load: u64 = record.streaming().map(|target| u64::from(placement.weight(target))).sum();
            // What a nearly empty pod uses says little about its Targets.
            if load > 0 && load * 2 >= placement.even_share() {
                self.room.observe(load, used, record.limits(), now);
            }
        }
        placement.set_room(self.room.per_pod());
        if has_news && self.weights.is_due(now) {
            for target in self.weights.review(rates(pods, placement), now) {
                self.weigh(&target, plans, placement);
            }
        }
    }

    /// Moves Targets if new weights have left the pods far apart, and returns their number.
    pub fn spread(&mut self, placement: &mut Placement, movable: impl Fn(&TargetKey) -> bool, now: Instant) -> usize {
        self.last_spread = self.last_spread.filter(|start| now - *start < SPREAD_PERIOD);
        let is_paused = self.last_spread.is_some_and(|start| now - start >= SPREAD_DURATION);
        if !self.has_shifted || is_paused {
            return 0;
        }
        self.has_shifted = false;
        // It aims closer than what sets it off, so that the next small shift does not set it off again.
        let share = placement.even_share();
        let moves = if placement.imbalance() > share / 2 { placement.rebalance(share / 4, movable) } else { 0 };
        if moves > 0 {
            self.last_spread.get_or_insert(now);
        }
        moves
    }
}

/// The messages a second of each Target that sends, as its own pod has measured them.
fn rates<'a>(pods: &'a Pods, placement: &Placement) -> Vec<(&'a TargetKey, f64)> {
    let mut rates = Vec::new();
    for (ordinal, record) in pods.iter() {
        for streams in record.activity.chunk_by(|left, right| left.target == right.target) {
            let target = &streams[0].target;
            let rate: f64 = streams.iter().map(|stream| stream.messages_per_second).sum();
            if rate > 0.0 && placement.owner(target) == Some(ordinal) {
                rates.push((target, rate));
            }
        }
    }
    rates
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Size;

    /// Two pods with twenty light Targets each.
    struct Fleet {
        load: Load,
        placement: Placement,
        targets: Vec<TargetKey>,
        start: Instant,
    }

    impl Fleet {
        fn new() -> Self {
            let targets: Vec<_> = (0..40).map(|number| TargetKey::from(format!("d{number:02}").as_str())).collect();
            let mut placement = Placement::new(Size::of(2));
            for (number, target) in targets.iter().enumerate() {
                placement.adopt(target, number / 20);
            }
            Self { load: Load::default(), placement, targets, start: Instant::now() }
        }

        /// Gives a weight to the first `count` Targets, and returns how many then move.
        fn weigh(&mut self, count: usize, weight: u32, after: Duration) -> usize {
            for target in &self.targets[..count] {
                self.load.has_shifted |= self.placement.set_weight(target, weight);
            }
            self.load.spread(&mut self.placement, |_| true, self.start + after)
        }
    }

    #[test]
    fn devices_that_turn_heavy_together_are_spread_whatever_the_first_review_saw_of_them() {
        for count in 1..=10 {
            for weight in 2..=20 {
                let mut fleet = Fleet::new();
                fleet.weigh(count, weight, Duration::ZERO);
                fleet.weigh(10, 20, Duration::from_secs(40));
                let Fleet { placement, .. } = fleet;
                assert!(placement.imbalance() <= placement.even_share() / 2, "first {count} of weight {weight}");
            }
        }
    }

    #[test]
    fn later_weights_move_nothing_until_ten_minutes_after_the_first_move() {
        let mut fleet = Fleet::new();
        assert!(fleet.weigh(4, 20, Duration::ZERO) > 0);
        assert!(fleet.weigh(10, 20, Duration::from_mins(1)) > 0);
        assert_eq!(fleet.weigh(20, 100, SPREAD_DURATION), 0);
        assert_eq!(fleet.weigh(20, 100, Duration::from_mins(9)), 0);
        assert!(fleet.weigh(20, 100, SPREAD_PERIOD) > 0);
    }
}
