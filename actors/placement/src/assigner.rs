//! Hands Targets to pods.
//!
//! Outside a [move](crate::moves), a Target is never given to one pod until every other has confirmed that it does
//! not have it, or has been evicted.

mod progress;

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
    time::{Duration, Instant},
};

use fleet_model::{
    Ordinal, TargetKey,
    assignment::{DesiredTarget, PodReport, SyncState},
    cluster::{Handover, PlacementParams},
    health::{Cause, TargetHealth, TargetHealths},
    plan::Connection,
};

use crate::{
    Incident, MergedPlans, Placement, Size,
    healths::{Healths, Witness},
    load::Load,
    moves::{Move, Moves},
    placement::Schedulability,
    pod_health::{PodHealth, Signs},
    pods::{Occupancy, PodRecord, Pods},
    rollout::{Rollout, StandIn},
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
    /// The Targets of pods that are draining or evicted for which no other has room.
    stranded: BTreeSet<TargetKey>,
    rollout: Rollout,
    load: Load,
    healths: Healths,
}

fn size(params: &PlacementParams, rollout: &Rollout) -> Size {
    Size { replicas: params.replicas, has_stand_in: rollout.stand_in == StandIn::Serving, capacity: params.capacity }
}

/// The settings of an unresolved Target exist only in the pod that runs it.
fn is_resolved(plans: &MergedPlans, target: &TargetKey) -> bool {
    plans.target(target).is_some_and(|it| it.connection != Connection::KeepExisting)
}

/// A device that blocked its pod would only block the next.
fn is_movable(plans: &MergedPlans, healths: &Healths, target: &TargetKey) -> bool {
    is_resolved(plans, target) && healths.last_known(target).and_then(|it| it.cause()) != Some(Cause::DeviceHangs)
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
        now: Instant,
    ) -> Self {
        let mut rollout = Rollout::default();
        rollout.update_stand_in(params.replicas, pods, false, now);
        let mut placement = Placement::new(size(params, &rollout));
        let targets: BTreeSet<_> = plans.keys().filter(|target| plans.target(target).is_some()).collect();
        for target in &targets {
            placement.set_weight(target, plans.weight(target).unwrap_or(1));
            let holders = pods.iter().filter(|(_, record)| record.reports(target));
            let mut holders: Vec<_> = holders.map(|(ordinal, record)| (record.is_removing(target), ordinal)).collect();
            holders.sort_unstable();
            holders.iter().find(|(_, ordinal)| placement.adopt(target, *ordinal));
            // Each keeps it for now, since one of them may be the old pod of a move.
            for (is_removing, ordinal) in holders {
                if is_removing {
                    pods.presume_present(ordinal, target);
                }
                if let Some(desired) = plans.target(target) {
                    pods.give(ordinal, target, DesiredTarget { last_known: statuses.get(*target).cloned(), ..desired });
                }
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
        // An earlier operator may have emptied any of them a moment ago.
        pods.iter_mut().for_each(|(_, record)| record.occupancy = Occupancy::Collecting);
        pods.touch_all();
        Self {
            placement,
            rebalance_owed,
            rebalance_unconfirmed: false,
            unmoved: BTreeSet::new(),
            waiting: BTreeSet::new(),
            moves: Moves::default(),
            stranded: BTreeSet::new(),
            rollout,
            load: Load::default(),
            healths: Healths::new(statuses),
        }
    }

    pub fn note_outdated(&mut self, targets: Vec<TargetKey>) {
        self.healths.outdated.extend(targets);
    }

    /// Remembers what a report says about the devices themselves, which helps the next pod that gets them.
    pub fn learn(&mut self, report: &PodReport, changed: &[TargetKey]) {
        if !report.sync.is_reached() || report.sync == SyncState::Observed {
            return;
        }
        for target in changed {
            if let Some(health) = report.targets.get(target)
                // A device can block a pod that is about to let go of it, and must not then go round the others.
                && (self.witness(target) == Witness::Pod(report.ordinal) || health.cause() == Some(Cause::DeviceHangs))
            {
                self.healths.learn(target, health);
            }
        }
    }

    fn witness(&self, target: &TargetKey) -> Witness {
        let Some(owner) = self.placement.owner(target) else { return Witness::Nobody };
        match self.moves.get(target) {
            Some(moving) => moving.witness().map_or(Witness::Leaving(moving.from), Witness::Pod),
            None if self.waits_for_room(target) => Witness::LostPod(owner),
            None => Witness::Pod(owner),
        }
    }

    fn is_stranded_on(&self, kind: Schedulability, target: &TargetKey) -> bool {
        self.stranded.contains(target)
            && self.placement.owner(target).is_some_and(|pod| self.placement.schedulability(pod) == kind)
    }

    fn waits_for_room(&self, target: &TargetKey) -> bool {
        self.is_stranded_on(Schedulability::Evicted, target)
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
        self.load.measure(plans, pods, &mut self.placement, now);
        self.update_stand_in(params, pods, now);
        self.rollout.update_turn(params.replicas, pods, &self.placement, self.is_handing_over());

        let mut changed = plans.take_changed_targets();
        self.place(&changed, params, plans, pods);
        self.update_stand_in(params, pods, now);
        incidents.extend(self.rebalance(params, plans, pods, now));
        changed.extend(self.placement.take_moved());
        self.advance_moves(changed, params.handover, plans, pods, now);

        self.update_pods(params.handover, pods, flush_time, now);
        for target in std::mem::take(&mut self.healths.outdated) {
            self.healths.refresh(&target, self.witness(&target), pods);
        }
        incidents
    }

    fn update_pod_health(&mut self, params: &PlacementParams, pods: &mut Pods, now: Instant) -> Vec<Incident> {
        let reached = pods.iter().filter(|(ordinal, record)| *ordinal <= params.replicas && record.is_reached());
        let reached: Vec<_> = reached.map(|(ordinal, _)| ordinal).collect();
        let has_stand_in = self.rollout.stand_in.is_wanted();
        let mut incidents = Vec::new();
        for (ordinal, record) in pods.iter_mut() {
            let targets = self.placement.count(ordinal);
            let can_take_over = |other: &Ordinal| *other != ordinal && (*other < params.replicas || has_stand_in);
            // A stand-in that is slow to start has nothing to fail over, and must not then have to prove itself.
            let is_awaited = ordinal >= params.replicas && targets == 0 && record.pod.collector().is_none();
            let signs = Signs {
                reached: record.is_reached(),
                synced: record.is_synced(),
                has_lost_targets: std::mem::take(&mut record.has_ended) && targets > 0,
                another_pod_is_reached: !is_awaited && reached.iter().any(can_take_over),
            };
            let before = record.health;
            record.health = before.next(signs, params, now);
            self.rebalance_owed |= before.was_evicted() && !record.health.was_evicted();
            if record.health == PodHealth::Evicted && before != PodHealth::Evicted && targets > 0 {
                incidents.push(Incident::Failover { pod: record.pod.name.clone(), targets });
            }
        }
        incidents
    }

    fn update_stand_in(&mut self, params: &PlacementParams, pods: &Pods, now: Instant) {
        let lacks_room = self.stranded.iter().any(|target| self.is_stranded_on(Schedulability::Draining, target));
        self.rollout.update_stand_in(params.replicas, pods, lacks_room, now);
    }

    fn place(&mut self, changed: &BTreeSet<TargetKey>, params: &PlacementParams, plans: &MergedPlans, pods: &Pods) {
        let size = size(params, &self.rollout);
        let of_pod = |ordinal| Some(pods.get(ordinal)?.schedulability(self.rollout.turn() == Some(ordinal)));
        let schedulability: Vec<_> = (0..size.pods()).map(of_pod).map(Option::unwrap_or_default).collect();
        self.rebalance_owed |= schedulability.contains(&Schedulability::Draining);
        self.placement.set_schedulability(schedulability);
        // Removals go first, so that the loads which additions see are the final ones.
        for target in changed.iter().filter(|target| plans.target(target).is_none()) {
            self.placement.remove(target);
            self.healths.forget(target);
            self.load.forget(target);
            self.unmoved.remove(target);
        }
        self.rebalance_owed |= self.placement.resize(size, |target| is_resolved(plans, target));
        for target in changed.iter().filter(|target| is_resolved(plans, target)) {
            self.load.weigh(target, plans, &mut self.placement);
            self.placement.add(target.clone());
            self.rebalance_owed |= self.unmoved.remove(target);
        }
        let stranded = self.placement.evacuate(|target| is_movable(plans, &self.healths, target));
        self.healths.outdated.extend(stranded.union(&self.stranded).cloned());
        self.stranded = stranded;
    }

    fn rebalance(
        &mut self,
        params: &PlacementParams,
        plans: &MergedPlans,
        pods: &Pods,
        now: Instant,
    ) -> Option<Incident> {
        // Moving a Target to a pod that is not up yet, or is about to go, would only interrupt it.
        let is_decided =
            |record: &PodRecord| (record.is_reached() && !record.pod.terminating) || record.health.was_evicted();
        let is_replacing = self.rollout.turn().is_some() || self.rollout.stand_in == StandIn::Serving;
        if is_replacing || !(0..params.replicas).all(|ordinal| pods.get(ordinal).is_some_and(is_decided)) {
            return None;
        }
        let movable = |target: &TargetKey| is_movable(plans, &self.healths, target);
        let mut targets = self.load.spread(&mut self.placement, movable, now);
        if std::mem::take(&mut self.rebalance_owed) {
            targets += self.placement.rebalance(0, movable);
            self.rebalance_unconfirmed |= targets > 0;
            self.unmoved.clear();
            if self.placement.imbalance() > 1 {
                let placed = plans.keys().filter(|target| self.placement.contains(target));
                self.unmoved.extend(placed.filter(|target| !is_resolved(plans, target)).cloned());
            }
        }
        (targets > 0).then_some(Incident::Rebalance { targets })
    }

    fn advance_moves(
        &mut self,
        mut changed: BTreeSet<TargetKey>,
        handover: Handover,
        plans: &MergedPlans,
        pods: &mut Pods,
        now: Instant,
    ) {
        changed.append(&mut self.waiting);
        changed.extend(self.moves.under_way().cloned());
        changed.extend(self.healths.outdated.iter().filter(|target| self.moves.get(target).is_some()).cloned());
        for target in &changed {
            if let Some(from) = self.moves.failed(target, pods, now) {
                self.placement.put_back(target, from);
            }
            let earlier = self.moves.get(target);
            self.moves.follow(target, self.placement.owner(target), pods, now);
            // What the new pod said during the move did not count then.
            if let Some(report) = earlier.and_then(|it| pods.get(it.to)?.report.as_ref()) {
                self.learn(report, std::slice::from_ref(target));
            }
        }
        changed.extend(self.moves.start_queued(handover, pods, now));
        for target in changed {
            self.hand_over(&target, plans, pods);
            self.healths.outdated.insert(target);
        }
    }

    fn update_pods(&mut self, handover: Handover, pods: &mut Pods, flush_time: Duration, now: Instant) {
        for (ordinal, record) in pods.iter_mut() {
            record.update_occupancy(flush_time, now);
            let is_waited_for = |target| self.placement.owner(target) == Some(ordinal);
            record.update_filling(|| self.moves.has_any_to(ordinal) || self.waiting.iter().any(is_waited_for), now);
        }
        let holds = pods.iter().map(|(ordinal, record)| (ordinal, self.needs_hold(ordinal, record, handover, pods)));
        for (ordinal, hold) in holds.collect::<Vec<_>>() {
            pods.set_hold(ordinal, hold);
        }
        if !self.is_handing_over() && pods.iter().all(|(_, record)| record.is_synced()) {
            self.rebalance_unconfirmed = false;
        }
    }

    /// A pod that is being deleted is kept running only while that saves data. So a namespace goes quickly.
    fn needs_hold(&self, ordinal: Ordinal, record: &PodRecord, handover: Handover, pods: &Pods) -> bool {
        match record.occupancy {
            _ if !record.pod.terminating => false,
            Occupancy::Empty => false,
            Occupancy::Flushing { .. } => true,
            Occupancy::Collecting if record.is_blocked() && handover == Handover::StopFirst => false,
            Occupancy::Collecting => {
                self.rollout.stand_in == StandIn::Starting || self.moves.has_way_out_of(ordinal, pods)
            }
        }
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
                given.map_or_else(|| self.healths.last_known(target).cloned(), |given| given.last_known.clone());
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
        let of_fillings = pods.iter().filter_map(|(_, record)| record.filling.deadline());
        let others = [self.moves.next_deadline(), self.rollout.deadline()].into_iter().flatten();
        of_health.chain(of_flushes).chain(of_fillings).chain(others).filter(|deadline| *deadline > now).min()
    }

    pub fn healths(&self) -> &TargetHealths {
        self.healths.current()
    }
}
