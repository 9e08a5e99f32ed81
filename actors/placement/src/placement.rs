//! Which pod each Target belongs on. A Target moves only when the pods change.

use std::collections::{BTreeSet, HashMap};

use fleet_model::TargetKey;

/// How far a pod can be relied on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Schedulability {
    #[default]
    Healthy,
    /// It keeps its Targets, and gets more only if no healthy pod has room.
    Suspect,
    /// It keeps only the Targets that no other pod has room for.
    Evicted,
}

#[derive(Debug, Default)]
pub struct Placement {
    capacity: Option<usize>,
    pods: Vec<BTreeSet<TargetKey>>,
    schedulability: Vec<Schedulability>,
    owners: HashMap<TargetKey, usize>,
    unassigned: BTreeSet<TargetKey>,
    moved: BTreeSet<TargetKey>,
}

impl Placement {
    pub fn new(pods: usize, capacity: Option<usize>) -> Self {
        Self { capacity, pods: vec![BTreeSet::new(); pods], ..Self::default() }
    }

    pub fn owner(&self, target: &TargetKey) -> Option<usize> {
        self.owners.get(target).copied()
    }

    pub fn contains(&self, target: &TargetKey) -> bool {
        self.owners.contains_key(target) || self.unassigned.contains(target)
    }

    pub fn unassigned(&self) -> usize {
        self.unassigned.len()
    }

    /// The Targets whose pod changed since the last call.
    pub fn take_moved(&mut self) -> BTreeSet<TargetKey> {
        std::mem::take(&mut self.moved)
    }

    /// Leaves a Target where it runs already, if that pod stays and has room. Returns whether it did.
    pub fn adopt(&mut self, target: &TargetKey, pod: usize) -> bool {
        let fits = !self.contains(target) && self.pods.get(pod).is_some_and(|members| self.has_room(members));
        if fits {
            self.assign(target.clone(), pod);
        }
        fits
    }

    /// Returns a Target to the pod that it came from, if that pod stays and has room.
    pub(crate) fn put_back(&mut self, target: &TargetKey, pod: usize) {
        if self.pods.get(pod).is_some_and(|members| self.has_room(members)) {
            self.release(target);
            self.assign(target.clone(), pod);
        }
    }

    /// Puts a new Target on the emptiest pod.
    pub fn add(&mut self, target: TargetKey) {
        if !self.contains(&target) {
            match self.emptiest() {
                Some(pod) => self.assign(target, pod),
                None => {
                    self.unassigned.insert(target);
                }
            }
        }
    }

    pub fn remove(&mut self, target: &TargetKey) {
        self.unassigned.remove(target);
        self.release(target);
        self.fill();
    }

    /// Follows a change of replicas or capacity, moving only the Targets that must move. It takes
    /// those for which `movable` holds first. Returns whether anything differs.
    pub fn resize(&mut self, pods: usize, capacity: Option<usize>, movable: impl Fn(&TargetKey) -> bool) -> bool {
        if (pods, capacity) == (self.pods.len(), self.capacity) {
            return false;
        }
        let evicted = self.pods.iter().enumerate().flat_map(|(pod, members)| {
            let kept = if pod < pods { capacity.unwrap_or(usize::MAX) } else { 0 };
            let (mobile, fixed): (Vec<_>, Vec<_>) = members.iter().cloned().partition(&movable);
            fixed.into_iter().chain(mobile).skip(kept)
        });
        let evicted: Vec<_> = evicted.collect();
        for target in &evicted {
            self.release(target);
        }
        self.pods.resize(pods, BTreeSet::new());
        self.capacity = capacity;
        // Those that were collected go before those that never were.
        for target in evicted {
            self.add(target);
        }
        self.fill();
        true
    }

    pub(crate) fn set_schedulability(&mut self, schedulability: Vec<Schedulability>) {
        self.schedulability = schedulability;
    }

    fn schedulability(&self, pod: usize) -> Schedulability {
        self.schedulability.get(pod).copied().unwrap_or_default()
    }

    pub(crate) fn load(&self, pod: usize) -> usize {
        self.pods.get(pod).map_or(0, BTreeSet::len)
    }

    pub(crate) fn assigned(&self) -> usize {
        self.owners.len()
    }

    /// Moves the Targets of pods that are evicted to the others, as far as they have room.
    pub(crate) fn fail_over(&mut self, movable: impl Fn(&TargetKey) -> bool) {
        for evicted in
            (0..self.pods.len()).filter(|pod| self.schedulability(*pod) == Schedulability::Evicted).collect::<Vec<_>>()
        {
            while let Some(refuge) = self.emptiest().filter(|pod| self.schedulability(*pod) != Schedulability::Evicted)
                && let Some(target) = self.pods[evicted].iter().find(|target| movable(target)).cloned()
            {
                self.release(&target);
                self.assign(target, refuge);
            }
        }
    }

    /// Evens out the loads with the fewest moves, and returns their number.
    pub fn rebalance(&mut self, movable: impl Fn(&TargetKey) -> bool) -> usize {
        let mut moves = 0;
        while let Some(emptiest) = self.emptiest().filter(|pod| self.schedulability(*pod) == Schedulability::Healthy) {
            let floor = self.pods[emptiest].len() + 1;
            let donors = self.pods.iter().filter(|members| members.len() > floor);
            let donors =
                donors.filter_map(|members| Some((members.len(), members.iter().rfind(|target| movable(target))?)));
            let Some((_, target)) = donors.max_by_key(|(load, _)| *load) else { break };
            let target = target.clone();
            self.release(&target);
            self.assign(target, emptiest);
            moves += 1;
        }
        moves
    }

    /// Whether no two pods differ by more than one Target.
    pub(crate) fn is_even(&self) -> bool {
        let loads = || self.pods.iter().map(BTreeSet::len);
        loads().max().zip(loads().min()).is_none_or(|(most, fewest)| most - fewest <= 1)
    }

    fn has_room(&self, members: &BTreeSet<TargetKey>) -> bool {
        self.capacity.is_none_or(|capacity| members.len() < capacity)
    }

    fn emptiest(&self) -> Option<usize> {
        let roomy = self.pods.iter().enumerate().filter(|(_, members)| self.has_room(members));
        roomy.min_by_key(|(pod, members)| (self.schedulability(*pod), members.len())).map(|(pod, _)| pod)
    }

    fn fill(&mut self) {
        while !self.unassigned.is_empty()
            && let Some(pod) = self.emptiest()
            && let Some(target) = self.unassigned.pop_first()
        {
            self.assign(target, pod);
        }
    }

    fn assign(&mut self, target: TargetKey, pod: usize) {
        self.pods[pod].insert(target.clone());
        self.owners.insert(target.clone(), pod);
        self.moved.insert(target);
    }

    fn release(&mut self, target: &TargetKey) {
        if let Some(pod) = self.owners.remove(target) {
            self.pods[pod].remove(target);
            self.moved.insert(target.clone());
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn filled(targets: usize, pods: usize, capacity: Option<usize>) -> Placement {
        let mut placement = Placement::new(pods, capacity);
        (0..targets).for_each(|number| placement.add(number.to_string().as_str().into()));
        placement.take_moved();
        placement
    }

    fn spread(placement: &Placement) -> usize {
        let loads = || placement.pods.iter().map(BTreeSet::len);
        loads().max().unwrap() - loads().min().unwrap()
    }

    proptest! {
        #[test]
        fn a_cold_start_is_even_and_overflows_only_when_full(targets in 0..200_usize, pods in 1..8_usize, capacity in 1..100_usize) {
            let placement = filled(targets, pods, Some(capacity));
            prop_assert!(spread(&placement) <= 1);
            prop_assert_eq!(placement.unassigned(), targets.saturating_sub(pods * capacity));
            prop_assert_eq!(placement.pods.iter().map(BTreeSet::len).sum::<usize>(), placement.owners.len());
        }

        #[test]
        fn scaling_is_even_and_moves_the_fewest_possible(targets in 0..200_usize, before in 1..8_usize, after in 1..8_usize) {
            let mut placement = filled(targets, before, None);
            let mut loads: Vec<_> = placement.pods.iter().take(after).map(BTreeSet::len).collect();
            loads.sort_by(|left, right| right.cmp(left));
            let share = |rank| targets / after + usize::from(rank < targets % after);
            let can_stay: usize = loads.iter().enumerate().map(|(rank, load)| share(rank).min(*load)).sum();

            placement.resize(after, None, |_| true);
            placement.rebalance(|_| true);
            prop_assert!(spread(&placement) <= 1);
            prop_assert_eq!(placement.take_moved().len(), targets - can_stay);
        }

        #[test]
        fn one_added_or_removed_target_moves_no_other(targets in 1..100_usize, pods in 1..8_usize) {
            let mut placement = filled(targets, pods, None);
            placement.add("new".into());
            placement.remove(&"0".into());
            prop_assert_eq!(placement.take_moved(), ["0".into(), "new".into()].into());
        }
    }

    #[test]
    fn freed_room_goes_to_a_waiting_target() {
        let mut placement = filled(3, 1, Some(2));
        placement.remove(&"0".into());
        assert_eq!((placement.owner(&"2".into()), placement.unassigned()), (Some(0), 0));
    }

    #[test]
    fn a_target_that_cannot_move_stays() {
        let mut placement = filled(4, 1, None);
        placement.resize(4, None, |_| true);
        placement.rebalance(|target| target.as_str() == "0");
        assert_eq!(placement.take_moved(), ["0".into()].into());
    }
}
