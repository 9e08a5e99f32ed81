//! Hands Targets to pods.
//!
//! Outside a [move](crate::moves), a Target is never given to one pod until every other has confirmed that it does
//! not have it, or has been evicted.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
    time::{Duration, Instant},
};

use fleet_model::{
    Ordinal, TargetKey,
    assignment::{DesiredTarget, PodReport, SyncState},
    cluster::{PlacementParams, Progress},
    health::{Cause, StreamHealth, TargetHealth, TargetHealths},
    plan::Connection,
    set_if_changed,
};
use fleet_resources::intern;

use crate::{
    Counts, Incident, MergedPlans, Placement, TargetCounts,
    moves::{Move, Moves},
    pod_health::{PodHealth, Signs},
    pods::{Occupancy, PodRecord, Pods},
};

pub struct TargetAssigner {
    placement: Placement,
    rebalance_owed: bool,
    /// Whether pods have yet to take the last rebalance. A new operator would read the old loads back.
    rebalance_unconfirmed: bool,
    /// The unresolved Targets that kept the last rebalance from evening out the pods.
    unmoved: BTreeSet<TargetKey>,
    /// Targets that are placed, and that another pod may still have.
    waiting: BTreeSet<TargetKey>,
    moves: Moves,
    /// What a pod that could be reached last found out about each device.
    last_known: HashMap<TargetKey, Arc<TargetHealth>>,
    /// The Targets whose entry in `healths` may be out of date.
    outdated: BTreeSet<TargetKey>,
    healths: TargetHealths,
}

impl TargetAssigner {
    /// Starts from what the pods run. For a Target that none reports, its stored status names the pod,
    /// which may be restarting or out of reach.
    pub fn read_back(
        params: &PlacementParams,
        rebalance_owed: bool,
        plans: &MergedPlans,
        pods: &mut Pods,
        mut statuses: HashMap<TargetKey, Arc<TargetHealth>>,
    ) -> Self {
        let mut placement = Placement::new(params.replicas, params.capacity);
        let targets: BTreeSet<_> = plans.keys().filter(|target| plans.target(target).is_some()).collect();
        for target in &targets {
            let holders = pods.iter().filter(|(_, record)| record.reports(target));
            let holders: Vec<_> = holders.map(|(ordinal, _)| ordinal).collect();
            holders.iter().find(|ordinal| placement.adopt(target, **ordinal));
            // Each keeps it for now, since one of them may be the old pod of a move.
            for (ordinal, desired) in holders.into_iter().filter_map(|it| Some((it, plans.target(target)?))) {
                pods.give(ordinal, target, DesiredTarget { last_known: statuses.get(*target).cloned(), ..desired });
            }
        }
        for target in &targets {
            let named = statuses.get(*target).and_then(|health| pods.iter().find(|(_, it)| it.pod.name == health.pod));
            if let Some((ordinal, _)) =
                named.filter(|(_, record)| !placement.contains(target) && !record.reports(target))
                && !placement.adopt(target, ordinal)
            {
                pods.presume_present(ordinal, target);
            }
        }
        statuses.retain(|target, _| targets.contains(target));
        pods.touch_all();
        Self {
            placement,
            rebalance_owed,
            rebalance_unconfirmed: false,
            unmoved: BTreeSet::new(),
            waiting: BTreeSet::new(),
            moves: Moves::default(),
            last_known: statuses,
            outdated: BTreeSet::new(),
            healths: TargetHealths::new(),
        }
    }

    pub fn note_outdated(&mut self, targets: Vec<TargetKey>) {
        self.outdated.extend(targets);
    }

    /// Remembers what a report says about the devices themselves, which helps the next pod that gets them.
    pub fn learn(&mut self, report: &PodReport, changed: &[TargetKey]) {
        if !report.sync.is_reached() || report.sync == SyncState::Observed {
            return;
        }
        for target in changed.iter().filter(|target| self.witness(target) == Some(report.ordinal)).collect::<Vec<_>>() {
            let is_news = |health: &&Arc<TargetHealth>| health.streams.values().any(|it| *it != StreamHealth::Starting);
            if let Some(health) = report.targets.get(target).filter(is_news) {
                self.last_known.insert(target.clone(), Arc::clone(health));
            }
        }
    }

    /// The pod whose word on a Target counts.
    fn witness(&self, target: &TargetKey) -> Option<Ordinal> {
        self.moves.get(target).map_or_else(|| self.placement.owner(target), Move::witness)
    }

    /// Follows the plans and the reports so far.
    pub fn update(
        &mut self,
        params: &PlacementParams,
        plans: &mut MergedPlans,
        pods: &mut Pods,
        flush_time: Duration,
        now: Instant,
    ) -> Vec<Incident> {
        let mut incidents = self.update_pod_health(params, pods, now);
        let mut changed = plans.take_changed_targets();
        incidents.extend(self.place(&changed, params, plans, pods));
        changed.extend(self.placement.take_moved());
        changed.append(&mut self.waiting);
        changed.extend(self.moves.under_way().cloned());
        changed.extend(self.outdated.iter().filter(|target| self.moves.get(target).is_some()).cloned());
        for target in &changed {
            if let Some(from) = self.moves.failed(target, pods, now) {
                self.placement.put_back(target, from);
            }
            self.moves.follow(target, self.placement.owner(target), pods, now);
        }
        changed.extend(self.moves.start_queued(params.handover, pods, now));
        for target in changed {
            self.hand_over(&target, plans, pods);
            self.outdated.insert(target);
        }
        pods.iter_mut().for_each(|(_, record)| record.update_occupancy(flush_time, now));
        if !self.is_handing_over() && pods.iter().all(|(_, record)| record.answer() == Some(&SyncState::Synced)) {
            self.rebalance_unconfirmed = false;
        }
        for target in std::mem::take(&mut self.outdated) {
            self.refresh_health(&target, pods);
        }
        incidents
    }

    fn update_pod_health(&mut self, params: &PlacementParams, pods: &mut Pods, now: Instant) -> Vec<Incident> {
        let another_pod_is_reached =
            pods.iter().any(|(ordinal, record)| ordinal < params.replicas && record.is_reached());
        let mut incidents = Vec::new();
        for (ordinal, record) in pods.iter_mut() {
            let synced = record.answer() == Some(&SyncState::Synced);
            let signs = Signs { reached: record.is_reached(), synced, another_pod_is_reached };
            let before = record.health;
            record.health = before.next(signs, params, now);
            self.rebalance_owed |= before.was_evicted() && !record.health.was_evicted();
            let targets = self.placement.load(ordinal);
            if record.health == PodHealth::Evicted && before != PodHealth::Evicted && targets > 0 {
                incidents.push(Incident::Failover { pod: record.pod.name.clone(), targets });
            }
        }
        incidents
    }

    fn place(
        &mut self,
        changed: &BTreeSet<TargetKey>,
        params: &PlacementParams,
        plans: &MergedPlans,
        pods: &Pods,
    ) -> Option<Incident> {
        let schedulability = (0..params.replicas).map(|ordinal| pods.get(ordinal).map(PodRecord::schedulability));
        self.placement.set_schedulability(schedulability.map(Option::unwrap_or_default).collect());
        // Removals go first, so that the loads which additions see are the final ones.
        for target in changed.iter().filter(|target| plans.target(target).is_none()) {
            self.placement.remove(target);
            self.last_known.remove(target);
            self.unmoved.remove(target);
        }
        // The settings of an unresolved Target exist only in the pod that runs it.
        let is_resolved =
            |target: &TargetKey| plans.target(target).is_some_and(|it| it.connection != Connection::KeepExisting);
        self.rebalance_owed |= self.placement.resize(params.replicas, params.capacity, is_resolved);
        for target in changed.iter().filter(|target| is_resolved(target)) {
            self.placement.add(target.clone());
            self.rebalance_owed |= self.unmoved.remove(target);
        }
        // A device that blocked its pod would only block the next.
        let hangs =
            |target: &TargetKey| self.last_known.get(target).and_then(|it| it.cause()) == Some(Cause::DeviceHangs);
        let is_movable = |target: &TargetKey| is_resolved(target) && !hangs(target);
        self.placement.fail_over(is_movable);

        // Moving a Target to a pod that is not up yet, or is about to go, would only interrupt it.
        let is_decided =
            |record: &PodRecord| (record.is_reached() && !record.pod.terminating) || record.health.was_evicted();
        if !self.rebalance_owed || !(0..params.replicas).all(|ordinal| pods.get(ordinal).is_some_and(is_decided)) {
            return None;
        }
        self.rebalance_owed = false;
        let targets = self.placement.rebalance(is_movable);
        self.rebalance_unconfirmed |= targets > 0;
        self.unmoved.clear();
        if !self.placement.is_even() {
            let placed = plans.keys().filter(|target| self.placement.contains(target));
            self.unmoved.extend(placed.filter(|target| !is_resolved(target)).cloned());
        }
        (targets > 0).then_some(Incident::Rebalance { targets })
    }

    fn is_handing_over(&self) -> bool {
        !self.waiting.is_empty() || !self.moves.is_empty()
    }

    fn hand_over(&mut self, target: &TargetKey, plans: &MergedPlans, pods: &mut Pods) {
        let moving = self.moves.get(target);
        let holders = moving.map_or_else(|| Vec::from_iter(self.placement.owner(target)), Move::holders);
        pods.withdraw_from_others(&holders, target);
        for holder in holders {
            let (Some(record), Some(desired)) = (pods.get(holder), plans.target(target)) else { continue };
            let given = record.given.get(target);
            let is_elsewhere = pods.iter().any(|(ordinal, other)| ordinal != holder && other.may_still_have(target));
            if is_elsewhere && moving.is_none() && given.is_none() && !record.reports(target) {
                self.waiting.insert(target.clone());
                continue;
            }
            let last_known =
                given.map_or_else(|| self.last_known.get(target).cloned(), |given| given.last_known.clone());
            pods.give(holder, target, DesiredTarget { last_known, ..desired });
        }
    }

    /// When something may change without any news.
    pub fn next_deadline(&self, params: &PlacementParams, pods: &Pods, now: Instant) -> Option<Instant> {
        let of_health = pods.iter().filter_map(|(_, record)| record.health.deadline(params));
        let of_flushes = pods.iter().filter_map(|(_, record)| match record.occupancy {
            Occupancy::Flushing { until } => Some(until),
            Occupancy::Empty | Occupancy::Collecting => None,
        });
        of_health.chain(of_flushes).chain(self.moves.next_deadline()).filter(|deadline| *deadline > now).min()
    }

    fn refresh_health(&mut self, target: &TargetKey, pods: &Pods) {
        let Some(name) = target.target_name() else { return };
        if self.placement.owner(target).is_none() {
            self.healths.remove(name);
            return;
        }
        let Some(witness) = self.witness(target) else { return };
        let health_on = |record: &PodRecord| record.report.as_ref()?.targets.get(target).cloned();
        // Between two pods a Target keeps its last entry. Having none would mean that no Pipeline selects it.
        if let Some(health) =
            pods.get(witness).and_then(health_on).or_else(|| pods.iter().find_map(|(_, it)| health_on(it)))
        {
            set_if_changed(&mut self.healths, &intern(name), Some(health));
        }
    }

    pub fn healths(&self) -> &TargetHealths {
        &self.healths
    }

    pub fn progress(&self, params: &PlacementParams, pods: &Pods) -> Progress {
        // A surplus pod goes only when it has confirmed that it is empty, and has flushed its outputs.
        let draining = pods.iter().rfind(|(_, record)| record.is_reached() && record.occupancy != Occupancy::Empty);
        let moving = self.rebalance_owed || self.is_handing_over();
        let is_even = !moving
            && !self.rebalance_unconfirmed
            && self.unmoved.is_empty()
            && !pods.iter().any(|(_, record)| record.health.was_evicted());
        Progress {
            needed_replicas: draining.map_or(0, |(ordinal, _)| ordinal + 1).max(params.replicas),
            balanced_for: if is_even { params.replicas } else { 0 },
            unassigned: self.placement.unassigned(),
            moving,
        }
    }

    /// A Target that a Pipeline selects is expected to stream, even if that Pipeline is broken.
    pub fn counts(&self, selected: usize, pods: &Pods) -> Counts {
        let of_pod = |ordinal, record: &PodRecord| TargetCounts {
            expected: self.placement.load(ordinal),
            assigned: record.given.len(),
            streaming: record.report.as_ref().map_or(0, |report| report.flowing),
        };
        Counts {
            cluster: TargetCounts {
                expected: selected,
                assigned: self.placement.assigned(),
                // A Target that overlaps streams on two pods.
                streaming: pods.reports().map(|report| report.flowing).sum::<usize>().min(self.placement.assigned()),
            },
            unassigned: self.placement.unassigned(),
            pods: pods.iter().map(|(ordinal, record)| (record.pod.name.clone(), of_pod(ordinal, record))).collect(),
        }
    }
}
