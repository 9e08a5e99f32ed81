use proptest::prelude::*;

use super::*;

fn key(number: usize) -> TargetKey {
    number.to_string().as_str().into()
}

fn filled(targets: usize, replicas: usize, capacity: Option<usize>) -> Placement {
    let mut placement = Placement::new(Size { capacity, ..Size::of(replicas) });
    (0..targets).for_each(|number| placement.add(key(number)));
    placement.take_moved();
    placement
}

fn counts(placement: &Placement) -> Vec<usize> {
    (0..placement.pods.len()).map(|pod| placement.count(pod)).collect()
}

proptest! {
    #[test]
    fn a_cold_start_is_even_and_overflows_only_when_full(targets in 0..200_usize, pods in 1..8_usize, capacity in 1..100_usize) {
        let placement = filled(targets, pods, Some(capacity));
        prop_assert!(placement.imbalance() <= 1);
        prop_assert_eq!(placement.unassigned(), targets.saturating_sub(pods * capacity));
        prop_assert_eq!(counts(&placement).iter().sum::<usize>(), placement.assigned());
    }

    #[test]
    fn scaling_is_even_and_moves_the_fewest_possible(targets in 0..200_usize, before in 1..8_usize, after in 1..8_usize) {
        let mut placement = filled(targets, before, None);
        let mut loads = counts(&placement);
        loads.truncate(after);
        loads.sort_by(|left, right| right.cmp(left));
        let share = |rank| targets / after + usize::from(rank < targets % after);
        let can_stay: usize = loads.iter().enumerate().map(|(rank, load)| share(rank).min(*load)).sum();

        placement.resize(Size::of(after), |_| true);
        placement.rebalance(0, |_| true);
        prop_assert!(placement.imbalance() <= 1);
        prop_assert_eq!(placement.take_moved().len(), targets - can_stay);
    }

    #[test]
    fn one_added_or_removed_target_moves_no_other(targets in 1..100_usize, pods in 1..8_usize) {
        let mut placement = filled(targets, pods, None);
        placement.add("new".into());
        placement.remove(&"0".into());
        prop_assert_eq!(placement.take_moved(), ["0".into(), "new".into()].into());
    }

    #[test]
    fn any_weights_come_to_rest_and_a_stand_in_has_room_for_any_pod(weights in prop::collection::vec(1..200_u32, 1..60), pods in 1..6_usize) {
        let mut placement = filled(weights.len(), pods, None);
        for (number, weight) in weights.iter().enumerate() {
            placement.set_weight(&key(number), *weight);
        }
        placement.rebalance(0, |_| true);
        prop_assert!(placement.imbalance() < 2 * u64::from(*weights.iter().max().unwrap()));
        prop_assert_eq!(placement.rebalance(0, |_| true), 0);

        placement.set_room(Some(0));
        placement.resize(Size { has_stand_in: true, ..Size::of(pods) }, |_| true);
        placement.set_schedulability(vec![Schedulability::Draining]);
        prop_assert_eq!(placement.evacuate(|_| true), BTreeSet::new());
    }
}

#[test]
fn freed_room_goes_to_a_waiting_target_and_a_stand_in_does_not() {
    let mut placement = filled(3, 1, Some(2));
    placement.resize(Size { replicas: 1, has_stand_in: true, capacity: Some(2) }, |_| true);
    assert_eq!(placement.unassigned(), 1);
    placement.remove(&"0".into());
    assert_eq!(placement.unassigned(), 0);
}

#[test]
fn a_target_that_cannot_move_stays() {
    let mut placement = filled(4, 1, None);
    placement.resize(Size::of(4), |_| true);
    placement.rebalance(0, |target| target.as_str() == "0");
    assert_eq!(placement.take_moved(), ["0".into()].into());
}

#[test]
fn ten_heavy_targets_on_one_pod_are_spread_and_no_light_one_moves() {
    let mut placement = filled(300, 5, None);
    let heavy: Vec<_> = placement.pods[0].keys().take(10).cloned().collect();
    for target in &heavy {
        placement.set_weight(target, 100);
    }
    assert_eq!(placement.rebalance(placement.even_share() / 4, |_| true), 8);
    let heavy_on = |pod| heavy.iter().filter(|target| placement.owner(target) == Some(pod)).count();
    assert_eq!([0, 1, 2, 3, 4].map(heavy_on), [2; 5]);
}

#[test]
fn a_lost_pods_targets_go_only_to_healthy_pods_and_only_as_far_as_they_have_room() {
    let mut placement = filled(30, 3, None);
    placement.set_room(Some(13));
    placement.set_schedulability(vec![Schedulability::Evicted, Schedulability::Suspect]);
    assert_eq!(placement.evacuate(|_| true).len(), 7);
    assert_eq!(counts(&placement), [7, 10, 13]);
}
