//! What each pod has been told, and what it has answered.

use std::{
    collections::{BTreeMap, HashMap},
    time::{Duration, Instant},
};

use fleet_model::{
    Ordinal, TargetKey,
    activity::PodActivity,
    assignment::{DesiredTarget, PodReport, SyncState},
    changed_keys,
    pod::Pod,
    set_if_changed,
    usage::{Amounts, PodUsage, Resource},
};
use imbl::OrdMap;

use crate::{
    filling::Filling,
    placement::Schedulability,
    pod_health::{Absence, PodHealth},
    room,
};

/// Whether a pod has data that would be lost with it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Occupancy {
    Empty,
    Collecting,
    /// Its last stream has gone, and its outputs may still hold samples.
    Flushing {
        until: Instant,
    },
}

pub struct PodRecord {
    pub occupancy: Occupancy,
    pub pod: Pod,
    pub health: PodHealth,
    pub filling: Filling,
    /// Whether its collector has ended since its health was last judged.
    pub has_ended: bool,
    /// Whether it is kept running although it is being deleted.
    pub hold: bool,
    pub report: Option<PodReport>,
    pub activity: PodActivity,
    pub unread_usage: Option<Amounts>,
    pub overload: Option<Resource>,
    pub given: OrdMap<TargetKey, DesiredTarget>,
    /// The Targets that were taken from it and may not have gone yet, each with the revision that it must answer.
    withdrawn: HashMap<TargetKey, u64>,
    /// The revision of its latest assignment.
    revision: u64,
}

impl PodRecord {
    /// Whether the pod might be collecting from the device, although it is not given it.
    pub fn may_still_have(&self, target: &TargetKey) -> bool {
        self.health != PodHealth::Evicted && (self.withdrawn.contains_key(target) || self.reports(target))
    }

    pub fn reports(&self, target: &TargetKey) -> bool {
        self.report.as_ref().is_some_and(|report| report.targets.contains_key(target))
    }

    pub fn is_removing(&self, target: &TargetKey) -> bool {
        self.report.as_ref().is_some_and(|report| report.removing.contains(target))
    }

    /// How it is doing with its latest assignment, once it has said.
    pub fn answer(&self) -> Option<&SyncState> {
        self.report.as_ref().filter(|report| report.revision >= self.revision).map(|report| &report.sync)
    }

    pub fn is_synced(&self) -> bool {
        self.answer() == Some(&SyncState::Synced)
    }

    /// How it is doing, as far as is known.
    pub fn sync(&self) -> SyncState {
        let last = self.report.as_ref().map(|report| &report.sync).filter(|sync| **sync != SyncState::Synced);
        self.answer().or(last).cloned().unwrap_or_default()
    }

    pub fn is_reached(&self) -> bool {
        self.pod.collector().is_some() && self.report.as_ref().is_some_and(|report| report.sync.is_reached())
    }

    /// Whether it is to have the Target, and cannot be in the middle of removing it.
    pub fn is_given(&self, target: &TargetKey) -> bool {
        self.given.contains_key(target) && !self.withdrawn.contains_key(target)
    }

    /// Whether its collector takes no more changes, and so cannot let go of any Target.
    pub fn is_blocked(&self) -> bool {
        self.report.as_ref().is_some_and(|report| report.restart.is_some())
    }

    /// The Targets that it is to have, and of which some data arrives.
    pub fn streaming(&self) -> impl Iterator<Item = &TargetKey> {
        let reported = self.report.iter().flat_map(|report| &report.targets);
        reported
            .filter(|(key, health)| health.has_flowing_stream() && self.given.contains_key(*key))
            .map(|(key, _)| key)
    }

    pub fn limits(&self) -> Amounts {
        self.pod.collector().map(|collector| collector.capabilities.limits).unwrap_or_default()
    }

    pub fn update_occupancy(&mut self, flush_time: Duration, now: Instant) {
        let is_letting_go = || {
            let mut reported = self.report.iter().flat_map(|report| report.targets.keys());
            !self.withdrawn.is_empty() || reported.any(|key| !self.given.contains_key(key))
        };
        let is_collecting = self.streaming().next().is_some() || (!self.is_blocked() && is_letting_go());
        self.occupancy = match self.occupancy {
            _ if self.report.is_none() || self.pod.collector().is_none() => Occupancy::Empty,
            _ if is_collecting => Occupancy::Collecting,
            Occupancy::Collecting if !flush_time.is_zero() => Occupancy::Flushing { until: now + flush_time },
            Occupancy::Flushing { until } if now < until => self.occupancy,
            _ => Occupancy::Empty,
        };
    }

    /// `awaits_targets` says whether any have yet to come from other pods.
    pub fn update_filling(&mut self, awaits_targets: impl FnOnce() -> bool, now: Instant) {
        if self.filling == Filling::Done || !self.is_reached() {
            return;
        }
        let Some(report) = &self.report else { return };
        let has_tried_all = || !report.streams.values().any(|streams| streams.starting > 0);
        let is_settled = self.health == PodHealth::Healthy && self.is_synced();
        self.filling = self.filling.next(report.flowing, is_settled && has_tried_all() && !awaits_targets(), now);
    }

    /// `has_turn` says whether a rollout is emptying it.
    pub fn schedulability(&self, has_turn: bool) -> Schedulability {
        let at_best = match (self.pod.terminating || has_turn, self.is_reached()) {
            (true, true) => Schedulability::Draining,
            (true, false) => Schedulability::Suspect,
            (false, _) => Schedulability::Healthy,
        };
        self.health.schedulability().max(at_best)
    }

    fn follow(&mut self, pod: &Pod) {
        let instance = |pod: &Pod| pod.collector().map(|collector| collector.instance.clone());
        if instance(&self.pod).is_some_and(|earlier| Some(earlier) != instance(pod)) {
            self.has_ended = true;
            self.overload = None;
        }
        if self.pod.uid != pod.uid {
            self.filling = Filling::NotBegun;
        }
        self.pod = pod.clone();
    }
}

pub struct Pods {
    /// The revision of the assignments that are being drawn up.
    revision: u64,
    records: BTreeMap<Ordinal, PodRecord>,
}

impl Pods {
    pub fn new(first_revision: u64) -> Self {
        Self { revision: first_revision, records: BTreeMap::new() }
    }

    pub fn get(&self, ordinal: Ordinal) -> Option<&PodRecord> {
        self.records.get(&ordinal)
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (Ordinal, &PodRecord)> {
        self.records.iter().map(|(ordinal, record)| (*ordinal, record))
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = (Ordinal, &mut PodRecord)> {
        self.records.iter_mut().map(|(ordinal, record)| (*ordinal, record))
    }

    pub fn reports(&self) -> impl Iterator<Item = &PodReport> {
        self.records.values().filter_map(|record| record.report.as_ref())
    }

    /// Follows Kubernetes, and returns the Targets that the pods which are gone had reported.
    pub fn follow(&mut self, pods: &BTreeMap<Ordinal, Pod>) -> Vec<TargetKey> {
        let gone = self.records.extract_if(.., |ordinal, _| !pods.contains_key(ordinal));
        let reports = gone.filter_map(|(_, record)| record.report);
        let orphans = reports.flat_map(|report| report.targets.into_iter().map(|(target, _)| target)).collect();
        for (ordinal, pod) in pods {
            let record = self.records.entry(*ordinal).or_insert_with(|| PodRecord {
                pod: pod.clone(),
                health: PodHealth::NeverReached(Absence::default()),
                occupancy: Occupancy::Empty,
                filling: Filling::NotBegun,
                has_ended: false,
                hold: false,
                report: None,
                activity: PodActivity::default(),
                unread_usage: None,
                overload: None,
                given: OrdMap::new(),
                withdrawn: HashMap::new(),
                revision: self.revision,
            });
            if record.pod != *pod {
                record.follow(pod);
                record.revision = self.revision;
            }
        }
        orphans
    }

    /// Returns the Targets of which the report says something new.
    pub fn take_report(&mut self, report: PodReport) -> Vec<TargetKey> {
        let Some(record) = self.records.get_mut(&report.ordinal) else { return Vec::new() };
        let earlier = record.report.take().map(|earlier| earlier.targets).unwrap_or_default();
        let changed = changed_keys(&earlier, &report.targets).cloned().collect();
        if !matches!(report.sync, SyncState::Unreachable(_)) {
            let is_being_removed = |key: &TargetKey| {
                report.removing.contains(key) || (report.targets.contains_key(key) && !record.given.contains_key(key))
            };
            record.withdrawn.retain(|key, revision| *revision > report.revision || is_being_removed(key));
        }
        record.report = Some(report);
        changed
    }

    pub fn take_usage(&mut self, usage: PodUsage) {
        if let Some(record) = self.records.get_mut(&usage.ordinal) {
            record.overload = room::overload(record.overload, usage.used, record.limits());
            record.unread_usage = Some(usage.used);
            record.activity = usage.streams;
        }
    }

    pub fn set_hold(&mut self, ordinal: Ordinal, hold: bool) {
        if let Some(record) = self.records.get_mut(&ordinal).filter(|record| record.hold != hold) {
            record.hold = hold;
            record.revision = self.revision;
        }
    }

    pub fn give(&mut self, ordinal: Ordinal, key: &TargetKey, target: DesiredTarget) {
        if let Some(record) = self.records.get_mut(&ordinal)
            && set_if_changed(&mut record.given, key, Some(target))
        {
            record.revision = self.revision;
            // Until the pod answers, its report may describe the streams that it is ending.
            record.withdrawn.entry(key.clone()).and_modify(|revision| *revision = self.revision);
        }
    }

    /// Takes a Target from every pod but these.
    pub fn withdraw_from_others(&mut self, holders: &[Ordinal], target: &TargetKey) {
        for (_, record) in self.records.iter_mut().filter(|(ordinal, _)| !holders.contains(ordinal)) {
            if record.given.remove(target).is_some() {
                record.withdrawn.insert(target.clone(), self.revision);
                record.revision = self.revision;
            }
        }
    }

    /// Notes that a pod may have a Target from an earlier operator, and cannot be relied on to keep it.
    pub fn presume_present(&mut self, ordinal: Ordinal, target: &TargetKey) {
        if let Some(record) = self.records.get_mut(&ordinal) {
            record.withdrawn.insert(target.clone(), self.revision);
        }
    }

    /// Makes a pod get a new assignment.
    pub fn touch(&mut self, ordinal: Ordinal) {
        if let Some(record) = self.records.get_mut(&ordinal) {
            record.revision = self.revision;
        }
    }

    /// Makes every pod get a new assignment.
    pub fn touch_all(&mut self) {
        for record in self.records.values_mut() {
            record.revision = self.revision;
        }
    }

    /// Ends the current revision, and returns it with the pods whose assignments changed in it.
    pub fn close_revision(&mut self) -> (u64, Vec<Ordinal>) {
        let closed = self.revision;
        self.revision += 1;
        (closed, self.iter().filter(|(_, record)| record.revision == closed).map(|(ordinal, _)| ordinal).collect())
    }
}
