//! Hands Targets to pods, and takes in what the pods report. No I/O.
//!
//! A Target is never given to one pod until every other has confirmed that it does not have it,
//! or has been silent for the whole grace period.

mod failover;

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
    time::Duration,
};

use fleet_collector::{Device, Flows, Key, Policy, WEDGED, Wanted, WantedTarget};
use fleet_resources::{cluster::Connections, shared};
use fleet_status::TargetStates;
use fleet_watcher::{changed_keys, put};
use imbl::OrdMap;
use tokio::time::Instant;

use self::failover::Vigil;
pub use self::failover::grace;
use crate::{Assignment, Contact, Demand, Dialling, Placement, PodReport, PodState};

struct Pod {
    state: PodState,
    given: OrdMap<Key, WantedTarget>,
    /// Targets taken from it, each with the revision that it has yet to answer.
    withdrawn: HashMap<Key, u64>,
    /// The revision of its latest assignment.
    revision: u64,
    report: Option<PodReport>,
    vigil: Vigil,
}

impl Pod {
    fn may_hold(&self, target: &str) -> bool {
        (self.is_reached() || !self.vigil.written_off) && (self.withdrawn.contains_key(target) || self.reports(target))
    }

    fn reports(&self, target: &str) -> bool {
        self.report.as_ref().is_some_and(|report| report.targets.contains_key(target))
    }

    /// Its report on its latest assignment.
    fn answer(&self) -> Option<&Contact> {
        self.report.as_ref().filter(|report| report.revision >= self.revision).map(|report| &report.contact)
    }

    fn is_reached(&self) -> bool {
        matches!(self.report.as_ref().map(|report| &report.contact), Some(Contact::Delivering | Contact::Settled))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size {
    pub replicas: usize,
    pub capacity: Option<usize>,
    /// How long a pod may be out of reach before its Targets move.
    pub grace: Duration,
    /// Whether a rollout is replacing the pods.
    pub replacing: bool,
}

/// Numbers of Targets: expected, assigned and streaming.
pub type Census = [usize; 3];

pub struct Fleet {
    /// The revision of the assignments that are being drawn up.
    revision: u64,
    pods: BTreeMap<usize, Pod>,
    /// `None` until it has been read back from the pods.
    placement: Option<Placement>,
    rebalance_due: bool,
    flows: Arc<Flows>,
    policies: Arc<[Policy]>,
    dialling: (Option<Connections>, Dialling),
    /// Placed, but another pod may still have them.
    waiting: BTreeSet<Key>,
    /// Held back by their pod, which they blocked. Another pod would have to find that out anew.
    blockers: BTreeSet<Key>,
    /// Whose entry in `states` may be out of date.
    stale: BTreeSet<Key>,
    states: TargetStates,
}

impl Fleet {
    /// `revision` must be above any that the Pushers have seen.
    pub fn new(revision: u64) -> Self {
        Self {
            revision,
            pods: BTreeMap::new(),
            placement: None,
            rebalance_due: false,
            flows: Arc::default(),
            policies: Arc::default(),
            dialling: Default::default(),
            waiting: BTreeSet::new(),
            blockers: BTreeSet::new(),
            stale: BTreeSet::new(),
            states: TargetStates::new(),
        }
    }

    /// Follows Kubernetes: one entry for each pod that should exist or still does.
    pub fn set_pods(&mut self, states: BTreeMap<usize, PodState>) {
        for (_, gone) in self.pods.extract_if(.., |ordinal, _| !states.contains_key(ordinal)) {
            self.stale.extend(gone.report.iter().flat_map(|report| report.targets.keys()).cloned());
        }
        for (ordinal, state) in states {
            let revision = self.revision;
            let new = || Pod {
                state: state.clone(),
                given: OrdMap::new(),
                withdrawn: HashMap::new(),
                revision,
                report: None,
                vigil: Vigil::default(),
            };
            let pod = self.pods.entry(ordinal).or_insert_with(new);
            if pod.state != state {
                (pod.state, pod.revision) = (state, revision);
            }
        }
    }

    pub fn set_flows(&mut self, flows: Flows) {
        if *self.flows != flows {
            self.flows = Arc::new(flows);
            self.touch_all();
        }
    }

    pub fn set_policies(&mut self, policies: Arc<[Policy]>) {
        if self.policies != policies {
            self.policies = policies;
            self.touch_all();
        }
    }

    pub fn set_connections(&mut self, connections: Connections) {
        if self.dialling.0 != Some(connections) {
            self.dialling = (Some(connections), connections.into());
            self.touch_all();
        }
    }

    fn touch_all(&mut self) {
        for pod in self.pods.values_mut() {
            pod.revision = self.revision;
        }
    }

    pub fn take_report(&mut self, report: PodReport) {
        let Some(pod) = self.pods.get_mut(&report.ordinal) else { return };
        let earlier = pod.report.take().map(|earlier| earlier.targets).unwrap_or_default();
        let reached = matches!(report.contact, Contact::Delivering | Contact::Settled);
        for target in changed_keys(&earlier, &report.targets) {
            if report.targets.get(target).is_some_and(|state| state.failed_reason.as_deref() == Some(WEDGED)) {
                self.blockers.insert(target.clone());
            } else if reached {
                self.blockers.remove(target);
            }
            self.stale.insert(target.clone());
        }
        if !matches!(report.contact, Contact::Failing(_)) {
            pod.withdrawn.retain(|_, revision| *revision > report.revision);
        }
        pod.report = Some(report);
    }

    pub fn has_pod(&self, ordinal: usize) -> bool {
        self.pods.contains_key(&ordinal)
    }

    pub fn is_placed(&self) -> bool {
        self.placement.is_some()
    }

    /// Whether every pod has said what it has, or that it cannot be asked.
    pub fn has_heard_all(&self) -> bool {
        self.pods.values().all(|pod| pod.answer().is_some())
    }

    /// Starts from what the pods run. For a Target that none reports, `recorded` gives the pod
    /// that its status names: that pod may be restarting, or out of reach.
    pub fn read_back(
        &mut self,
        size: Size,
        rebalance: bool,
        demand: &mut Demand,
        recorded: impl Fn(&Key) -> Option<usize>,
    ) {
        let mut placement = Placement::new(size.replicas, size.capacity);
        let targets = demand.take_changed_targets();
        let wanted = || targets.iter().filter(|target| demand.target(target).is_some());
        for target in wanted() {
            let mut holders = self.pods.iter().filter(|(_, pod)| pod.reports(target));
            holders.find(|(ordinal, _)| placement.adopt(target, **ordinal));
        }
        for target in wanted() {
            if !placement.contains(target)
                && let Some(ordinal) = recorded(target)
                && !placement.adopt(target, ordinal)
                && let Some(pod) = self.pods.get_mut(&ordinal)
            {
                pod.withdrawn.insert(target.clone(), self.revision);
            }
        }
        (self.placement, self.rebalance_due) = (Some(placement), rebalance);
        self.touch_all();
        self.place(targets, size, demand);
    }

    /// Follows the demand and the reports so far. Returns when to do so again even without news.
    pub fn update(&mut self, size: Size, demand: &mut Demand, now: Instant) -> Option<Instant> {
        self.placement.as_ref()?;
        let again = self.keep_vigil(size, now);
        self.place(demand.take_changed_targets(), size, demand);
        again
    }

    fn place(&mut self, mut changed: BTreeSet<Key>, size: Size, demand: &Demand) {
        let standings = self.standings(size.replicas);
        let Some(placement) = &mut self.placement else { return };
        placement.set_standings(standings);
        // A held Target's settings exist only in the pod that runs it.
        let movable = |target: &Key| demand.target(target).is_some_and(|wanted| wanted.device != Device::Held);
        // Removals first, so that the loads which additions see are the final ones.
        changed.iter().filter(|target| demand.target(target).is_none()).for_each(|target| placement.remove(target));
        self.rebalance_due |= placement.resize(size.replicas, size.capacity, movable);
        changed.iter().filter(|target| movable(target)).for_each(|target| placement.add(target.clone()));
        self.blockers.retain(|target| !changed.contains(target));
        let movable = |target: &Key| movable(target) && !self.blockers.contains(target);
        placement.fail_over(movable);
        // Moving a Target to a pod that is not up yet would only interrupt it.
        if self.rebalance_due
            && self.pods.range(..size.replicas).all(|(_, pod)| pod.is_reached() || pod.vigil.written_off)
        {
            placement.rebalance(movable);
            self.rebalance_due = false;
        }
        changed.extend(placement.take_moved().into_iter().chain(std::mem::take(&mut self.waiting)));
        for target in changed {
            self.hand_over(&target, demand.target(&target));
            self.stale.insert(target);
        }
        for target in std::mem::take(&mut self.stale) {
            self.refresh_state(&target);
        }
    }

    fn owner(&self, target: &str) -> Option<usize> {
        self.placement.as_ref()?.owner(target)
    }

    fn hand_over(&mut self, target: &Key, wanted: Option<WantedTarget>) {
        let owner = self.owner(target);
        let mut elsewhere = false;
        for (_, pod) in self.pods.iter_mut().filter(|(ordinal, _)| Some(**ordinal) != owner) {
            if put(&mut pod.given, target, None) {
                pod.withdrawn.insert(target.clone(), self.revision);
                pod.revision = self.revision;
            }
            elsewhere |= pod.may_hold(target);
        }
        let Some(pod) = owner.and_then(|owner| self.pods.get_mut(&owner)) else { return };
        if elsewhere && !pod.given.contains_key(target) && !pod.reports(target) {
            self.waiting.insert(target.clone());
        } else if put(&mut pod.given, target, wanted) {
            pod.revision = self.revision;
        }
    }

    fn refresh_state(&mut self, target: &Key) {
        let state_on = |pod: &Pod| pod.report.as_ref()?.targets.get(target).cloned();
        let owner = self.owner(target).and_then(|owner| self.pods.get(&owner));
        let state = owner.and_then(|owner| state_on(owner).or_else(|| self.pods.values().find_map(state_on)));
        if let Some((_, name)) = target.split_once('/') {
            put(&mut self.states, &shared(name), state);
        }
    }

    /// The assignments that differ from the last ones. Each pod's revision is that of its latest.
    pub fn take_assignments(&mut self) -> Vec<(usize, Assignment)> {
        let revision = self.revision;
        self.revision += 1;
        let changed = self.pods.iter().filter(|(_, pod)| pod.revision == revision);
        let assignments = changed.map(|(ordinal, pod)| {
            let wanted = self.is_placed().then(|| Wanted {
                flows: Arc::clone(&self.flows),
                targets: pod.given.clone(),
                policies: Arc::clone(&self.policies),
            });
            (*ordinal, Assignment { revision, pod: pod.state.clone(), wanted, dialling: self.dialling.1.clone() })
        });
        assignments.collect()
    }

    /// The pods that must stay: a surplus one goes only when it has confirmed that it is empty.
    pub fn needed_replicas(&self, replicas: usize) -> usize {
        let is_empty =
            |pod: &Pod| pod.withdrawn.is_empty() && pod.report.as_ref().is_some_and(|report| report.targets.is_empty());
        let draining = self.pods.range(replicas..).rfind(|(_, pod)| pod.is_reached() && !is_empty(pod));
        draining.map_or(replicas, |(ordinal, _)| ordinal + 1)
    }

    pub fn reports(&self) -> impl Iterator<Item = &PodReport> {
        self.pods.values().filter_map(|pod| pod.report.as_ref())
    }

    /// For the whole Cluster, and for each pod.
    pub fn census(&self) -> Option<(Census, Vec<(usize, Census)>)> {
        let placement = self.placement.as_ref()?;
        let streaming = |pod: &Pod| pod.report.as_ref().map_or(0, |report| report.streaming);
        let pods = self
            .pods
            .iter()
            .map(|(ordinal, pod)| (*ordinal, [placement.load(*ordinal), pod.given.len(), streaming(pod)]));
        let whole = [
            placement.assigned() + placement.unassigned(),
            placement.assigned(),
            self.pods.values().map(streaming).sum(),
        ];
        Some((whole, pods.collect()))
    }

    /// The Targets that do not stream yet, on the pods that are still taking theirs.
    pub fn starting(&self) -> usize {
        let busy = self.pods.values().filter(|pod| pod.is_reached() && pod.answer() != Some(&Contact::Settled));
        busy.map(|pod| pod.given.len().saturating_sub(pod.report.as_ref().map_or(0, |report| report.streaming))).sum()
    }

    pub fn states(&self) -> TargetStates {
        self.states.clone()
    }

    pub fn unassigned(&self) -> usize {
        self.placement.as_ref().map_or(0, Placement::unassigned)
    }

    /// Whether Targets have yet to change pods.
    pub fn is_moving(&self) -> bool {
        self.rebalance_due || !self.waiting.is_empty()
    }

    /// How each pod is doing with its latest assignment.
    pub fn contacts(&self) -> impl Iterator<Item = (usize, &Contact)> {
        self.pods.iter().map(|(ordinal, pod)| {
            let last =
                pod.report.as_ref().map(|report| &report.contact).filter(|contact| **contact != Contact::Settled);
            (*ordinal, pod.answer().or(last).unwrap_or(&Contact::Delivering))
        })
    }
}

#[cfg(test)]
mod tests;
