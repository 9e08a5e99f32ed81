//! How much each Target loads its pod, as a multiple of what a light one does.

use std::{
    collections::{HashMap, HashSet},
    time::{Duration, Instant},
};

use fleet_model::{TargetKey, plan::MAX_WEIGHT};

/// A rate counts once two reviews in a row have found it, so a burst moves nothing.
const REVIEW_PERIOD: Duration = Duration::from_secs(20);
/// Devices that send fewer messages a second than this all count as light.
const LOWEST_UNIT: f64 = 0.1;

#[derive(Default)]
pub struct MeasuredWeights {
    /// Those that are not here weigh 1.
    heavy: HashMap<TargetKey, u32>,
    /// The Targets whose rate was far from their weight at the last review.
    doubted: HashSet<TargetKey>,
    last_review: Option<Instant>,
}

impl MeasuredWeights {
    pub fn get(&self, target: &TargetKey) -> u32 {
        self.heavy.get(target).copied().unwrap_or(1)
    }

    pub fn forget(&mut self, target: &TargetKey) {
        self.heavy.remove(target);
    }

    pub fn is_due(&self, now: Instant) -> bool {
        self.last_review.is_none_or(|last| now - last >= REVIEW_PERIOD)
    }

    /// Takes the messages a second of the Targets that send, and returns those whose weight has changed.
    pub fn review(&mut self, mut rates: Vec<(&TargetKey, f64)>, now: Instant) -> Vec<TargetKey> {
        self.last_review = Some(now);
        let doubted = std::mem::take(&mut self.doubted);
        rates.sort_by(|(_, left), (_, right)| left.total_cmp(right));
        // The lower quartile is a light device even where most are heavy.
        let unit = rates.get(rates.len() / 4).map_or(LOWEST_UNIT, |(_, rate)| rate.max(LOWEST_UNIT));
        let mut changed = Vec::new();
        for (target, rate) in rates {
            let measured = whole_weight(rate / unit);
            let current = self.get(target);
            if measured < current * 2 && current < measured * 2 {
                continue;
            }
            if !doubted.contains(target) {
                self.doubted.insert(target.clone());
                continue;
            }
            self.heavy.insert(target.clone(), measured);
            changed.push(target.clone());
        }
        self.heavy.retain(|_, weight| *weight > 1);
        changed
    }
}

#[expect(clippy::cast_possible_truncation, clippy::cast_sign_loss, reason = "the cast saturates")]
fn whole_weight(ratio: f64) -> u32 {
    (ratio as u32).clamp(1, MAX_WEIGHT)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_weight_follows_a_lasting_rate_and_neither_a_burst_nor_noise() {
        let keys = ["a", "b", "c", "d"].map(TargetKey::from);
        let mut weights = MeasuredWeights::default();
        let seen = [1.9, 50.0, 1.0, 40.0, 40.0, 25.0, 70.0, 1.0, 1.0].map(|rate| {
            weights.review(keys.iter().zip([1.0, 1.0, 1.0, rate]).collect(), Instant::now());
            weights.get(&keys[3])
        });
        assert_eq!(seen, [1, 1, 1, 1, 40, 40, 40, 40, 1]);
    }
}
