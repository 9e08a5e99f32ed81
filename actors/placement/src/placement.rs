//! Which pod each Target belongs on. A Target moves only when the pods or the weights change.

use std::collections::{BTreeSet, HashMap};

use fleet_model::{Ordinal, TargetKey};

/// How far a pod can be relied on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Schedulability {
    #[default]
    Healthy,
    /// It keeps its Targets, and gets new ones only if no healthy pod has room.
    Suspect,
    /// It works, and is about to go. It keeps only the Targets that no healthy pod has room for.
    Draining,
    /// The same holds for one that is lost.
    Evicted,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Size {
    pub replicas: usize,
    /// Whether there is one more pod for a while. It makes room for moves, and not for more Targets.
    pub has_stand_in: bool,
    /// The most Targets that one pod takes.
    pub capacity: Option<usize>,
}

impl Size {
    pub fn of(replicas: usize) -> Self {
        Self { replicas, ..Self::default() }
    }

    pub(crate) fn pods(self) -> usize {
        self.replicas + usize::from(self.has_stand_in)
    }
}

#[derive(Clone, Debug, Default)]
struct Members {
    /// Each Target after its weight.
    targets: BTreeSet<(u32, TargetKey)>,
    load: u64,
}

impl Members {
    fn keys(&self) -> impl DoubleEndedIterator<Item = &TargetKey> {
        self.targets.iter().map(|(_, target)| target)
    }

    fn heaviest_up_to(&self, weight: u64, movable: impl Fn(&TargetKey) -> bool) -> Option<&TargetKey> {
        let too_heavy = (u32::try_from(weight + 1).unwrap_or(u32::MAX), TargetKey::from(""));
        self.targets.range(..too_heavy).map(|(_, target)| target).rfind(|target| movable(target))
    }
}

#[derive(Debug, Default)]
pub struct Placement {
    size: Size,
    /// The most load that a pod is given from pods that go.
    room: Option<u64>,
    pods: Vec<Members>,
    schedulability: Vec<Schedulability>,
    owners: HashMap<TargetKey, Ordinal>,
    /// Those that are not here weigh 1.
    weights: HashMap<TargetKey, u32>,
    unassigned: BTreeSet<TargetKey>,
    moved: BTreeSet<TargetKey>,
}

impl Placement {
    pub fn new(size: Size) -> Self {
        Self { size, pods: vec![Members::default(); size.pods()], ..Self::default() }
    }

    pub fn owner(&self, target: &TargetKey) -> Option<Ordinal> {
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
    pub fn adopt(&mut self, target: &TargetKey, pod: Ordinal) -> bool {
        let fits = !self.contains(target) && self.pods.get(pod).is_some_and(|members| self.has_slot(members));
        if fits {
            self.assign(target.clone(), pod);
        }
        fits
    }

    /// Returns a Target to the pod that it came from, if that pod stays and has room.
    pub(crate) fn put_back(&mut self, target: &TargetKey, pod: Ordinal) {
        if self.pods.get(pod).is_some_and(|members| self.has_slot(members)) {
            self.transfer(target, pod);
        }
    }

    /// Puts a new Target on the pod with the least load.
    pub fn add(&mut self, target: TargetKey) {
        if !self.contains(&target) {
            match self.pod_for_new_target() {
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
        self.weights.remove(target);
        self.fill();
    }

    pub(crate) fn weight(&self, target: &TargetKey) -> u32 {
        self.weights.get(target).copied().unwrap_or(1)
    }

    /// Returns whether the weight differs. The Target stays where it is.
    pub(crate) fn set_weight(&mut self, target: &TargetKey, weight: u32) -> bool {
        if weight == self.weight(target) {
            return false;
        }
        let pod = self.release(target);
        self.weights.insert(target.clone(), weight);
        if let Some(pod) = pod {
            self.assign(target.clone(), pod);
        }
        true
    }

    /// Follows a change of size, moving only the Targets that must move. It takes those for which `movable` holds
    /// first. Returns whether anything differs.
    pub fn resize(&mut self, size: Size, movable: impl Fn(&TargetKey) -> bool) -> bool {
        if size == self.size {
            return false;
        }
        let displaced = self.pods.iter().enumerate().flat_map(|(pod, members)| {
            let kept = if pod < size.pods() { size.capacity.unwrap_or(usize::MAX) } else { 0 };
            let (mobile, fixed): (Vec<_>, Vec<_>) = members.keys().cloned().partition(&movable);
            fixed.into_iter().chain(mobile).skip(kept)
        });
        let displaced: Vec<_> = displaced.collect();
        for target in &displaced {
            self.release(target);
        }
        self.pods.resize(size.pods(), Members::default());
        self.size = size;
        // Those that were collected go before those that never were.
        for target in displaced {
            self.add(target);
        }
        self.fill();
        true
    }

    pub(crate) fn set_schedulability(&mut self, schedulability: Vec<Schedulability>) {
        self.schedulability = schedulability;
    }

    pub(crate) fn set_room(&mut self, room: Option<u64>) {
        self.room = room;
    }

    pub(crate) fn schedulability(&self, pod: Ordinal) -> Schedulability {
        self.schedulability.get(pod).copied().unwrap_or_default()
    }

    pub(crate) fn count(&self, pod: Ordinal) -> usize {
        self.pods.get(pod).map_or(0, |members| members.targets.len())
    }

    pub(crate) fn load(&self, pod: Ordinal) -> u64 {
        self.pods.get(pod).map_or(0, |members| members.load)
    }

    pub(crate) fn assigned(&self) -> usize {
        self.owners.len()
    }

    /// The load that each of the Cluster's replicas would have if all were equal.
    pub(crate) fn even_share(&self) -> u64 {
        self.pods.iter().map(|members| members.load).sum::<u64>().div_ceil(self.size.replicas.max(1) as u64)
    }

    /// The difference between the largest load and the smallest.
    pub(crate) fn imbalance(&self) -> u64 {
        let loads = || self.pods.iter().map(|members| members.load);
        loads().max().zip(loads().min()).map_or(0, |(most, least)| most - least)
    }

    /// Moves the Targets of pods that are draining or evicted to healthy ones. Returns those that found no room.
    pub(crate) fn evacuate(&mut self, movable: impl Fn(&TargetKey) -> bool) -> BTreeSet<TargetKey> {
        let leaving = (0..self.pods.len()).filter(|pod| self.schedulability(*pod) >= Schedulability::Draining);
        let targets = leaving.flat_map(|pod| self.pods[pod].keys().rev());
        let targets: Vec<_> = targets.filter(|target| movable(target)).cloned().collect();
        let even_share = self.even_share();
        let mut stranded = BTreeSet::new();
        for target in targets {
            // The user has sized each pod for its share, whatever the measurements say.
            let fits =
                |load| load < even_share || self.room.is_none_or(|room| load + u64::from(self.weight(&target)) <= room);
            match self.lightest_healthy().filter(|pod| fits(self.load(*pod))) {
                Some(refuge) => self.transfer(&target, refuge),
                None => {
                    stranded.insert(target);
                }
            }
        }
        stranded
    }

    /// Brings the loads within `tolerance` of each other with few moves, and returns their number.
    ///
    /// No move overshoots by more than half of the gap that it closes, so none is ever undone by the next.
    pub fn rebalance(&mut self, tolerance: u64, movable: impl Fn(&TargetKey) -> bool) -> usize {
        let mut moves = 0;
        while let Some(lightest) = self.lightest_healthy() {
            let least = self.load(lightest);
            let donors = self.pods.iter().filter(|members| members.load > least + tolerance);
            let most_to_give = |members: &Members| (members.load - least) * 3 / 4;
            let offers = donors.filter_map(|it| Some((it.load, it.heaviest_up_to(most_to_give(it), &movable)?)));
            let Some((_, target)) = offers.max_by_key(|(load, _)| *load) else { break };
            self.transfer(&target.clone(), lightest);
            moves += 1;
        }
        moves
    }

    fn has_slot(&self, members: &Members) -> bool {
        self.size.capacity.is_none_or(|capacity| members.targets.len() < capacity)
    }

    fn lightest(&self) -> Option<Ordinal> {
        let open = self.pods.iter().enumerate().filter(|(_, members)| self.has_slot(members));
        open.min_by_key(|(pod, members)| (self.schedulability(*pod), members.load)).map(|(pod, _)| pod)
    }

    fn lightest_healthy(&self) -> Option<Ordinal> {
        self.lightest().filter(|pod| self.schedulability(*pod) == Schedulability::Healthy)
    }

    fn pod_for_new_target(&self) -> Option<Ordinal> {
        let slots = self.size.capacity.map(|capacity| capacity.saturating_mul(self.size.replicas));
        self.lightest().filter(|_| slots.is_none_or(|slots| self.assigned() < slots))
    }

    fn fill(&mut self) {
        while !self.unassigned.is_empty()
            && let Some(pod) = self.pod_for_new_target()
            && let Some(target) = self.unassigned.pop_first()
        {
            self.assign(target, pod);
        }
    }

    fn transfer(&mut self, target: &TargetKey, pod: Ordinal) {
        self.release(target);
        self.assign(target.clone(), pod);
    }

    fn assign(&mut self, target: TargetKey, pod: Ordinal) {
        let weight = self.weight(&target);
        self.pods[pod].targets.insert((weight, target.clone()));
        self.pods[pod].load += u64::from(weight);
        self.owners.insert(target.clone(), pod);
        self.moved.insert(target);
    }

    /// Returns the pod that had it.
    fn release(&mut self, target: &TargetKey) -> Option<Ordinal> {
        let pod = self.owners.remove(target)?;
        let weight = self.weight(target);
        self.pods[pod].targets.remove(&(weight, target.clone()));
        self.pods[pod].load -= u64::from(weight);
        self.moved.insert(target.clone());
        Some(pod)
    }
}

#[cfg(test)]
mod tests;
