//! What each pod has been told, and what it has answered.

use std::{
    collections::{BTreeMap, HashMap},
    time::{Duration, Instant},
};

use fleet_model::{
    Ordinal, TargetKey,
    assignment::{DesiredTarget, PodReport, SyncState},
    changed_keys,
    pod::Pod,
    set_if_changed,
};
use imbl::OrdMap;

use crate::{
    placement::Schedulability,
    pod_health::{Absence, PodHealth},
};

/// Whether a pod has data that would be lost with it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Occupancy {
    Empty,
    Collecting,
    /// Its last Target has gone, and its outputs may still hold samples.
    Flushing {
        until: Instant,
    },
}

pub struct PodRecord {
    pub occupancy: Occupancy,
    pub pod: Pod,
    pub health: PodHealth,
    pub report: Option<PodReport>,
    pub given: OrdMap<TargetKey, DesiredTarget>,
    /// The Targets that were taken from it, each with the revision that it has yet to answer.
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

    /// How it is doing with its latest assignment, once it has said.
    pub fn answer(&self) -> Option<&SyncState> {
        self.report.as_ref().filter(|report| report.revision >= self.revision).map(|report| &report.sync)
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

    pub fn update_occupancy(&mut self, flush_time: Duration, now: Instant) {
        let is_confirmed_empty =
            self.withdrawn.is_empty() && self.report.as_ref().is_some_and(|it| it.targets.is_empty());
        self.occupancy = match self.occupancy {
            _ if self.report.is_none() => Occupancy::Empty,
            _ if !is_confirmed_empty => Occupancy::Collecting,
            Occupancy::Collecting if !flush_time.is_zero() => Occupancy::Flushing { until: now + flush_time },
            Occupancy::Flushing { until } if now < until => self.occupancy,
            _ => Occupancy::Empty,
        };
    }

    pub fn schedulability(&self) -> Schedulability {
        let at_best = if self.pod.terminating { Schedulability::Suspect } else { Schedulability::Healthy };
        self.health.schedulability().max(at_best)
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
                report: None,
                given: OrdMap::new(),
                withdrawn: HashMap::new(),
                revision: self.revision,
            });
            if record.pod != *pod {
                record.pod = pod.clone();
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
            record.withdrawn.retain(|_, revision| *revision > report.revision);
        }
        record.report = Some(report);
        changed
    }

    pub fn give(&mut self, ordinal: Ordinal, key: &TargetKey, target: DesiredTarget) {
        if let Some(record) = self.records.get_mut(&ordinal)
            && set_if_changed(&mut record.given, key, Some(target))
        {
            record.revision = self.revision;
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

    /// Notes that a pod which cannot be asked may have a Target from an earlier operator.
    pub fn presume_present(&mut self, ordinal: Ordinal, target: &TargetKey) {
        if let Some(record) = self.records.get_mut(&ordinal) {
            record.withdrawn.insert(target.clone(), self.revision);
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
