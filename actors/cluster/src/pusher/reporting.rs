//! What a Pusher tells its Cluster.

use std::{collections::BTreeSet, rc::Rc, sync::Arc};

use fleet_collector::{Config, Decision, Key, Ledger, Observation, Quarantine, WEDGED, is_guest};
use fleet_resources::{target::ClusterState, text::clip};
use fleet_status::{Attendance, PolicyStates};
use fleet_supervision::Outbox;
use fleet_watcher::put;
use tokio::time::Instant;

use crate::{Assignment, ClusterMail, Contact, PodReport};

const UNRESOLVED: &str = "its settings cannot be resolved, and this pod has no earlier ones";

pub struct Findings<'a> {
    pub observed: &'a Observation,
    pub config: &'a Config,
    pub decision: &'a Decision,
    pub ledger: &'a Ledger,
    pub culprit: Option<&'a Key>,
}

pub struct Reporting {
    pod: String,
    cluster: Rc<Outbox<ClusterMail>>,
    last: PodReport,
}

impl Reporting {
    pub fn new(pod: String, ordinal: usize, cluster: Rc<Outbox<ClusterMail>>) -> Self {
        Self { pod, cluster, last: PodReport { ordinal, ..PodReport::default() } }
    }

    /// What the pod has, before anything is wanted of it.
    pub fn inventory(&mut self, assignment: &Assignment, observed: &Observation) {
        let report = self.draft(assignment, observed.targets(), |target| observed.cluster_state(target, &self.pod));
        self.send(PodReport { contact: Contact::Delivering, ..report });
    }

    pub fn progress(&mut self, assignment: &Assignment, findings: &Findings<'_>, quarantine: &Quarantine) {
        let Findings { observed, config, decision, ledger, culprit } = *findings;
        let now = Instant::now();
        let state = |target: &Key| {
            if quarantine.holds_target(target, now) {
                self.failed(WEDGED)
            } else if config.targets.contains_key(target) || observed.running.contains_key(target) {
                ledger.cluster_state(observed, target, decision.waiting.get(target).copied(), &self.pod)
            } else {
                self.failed(UNRESOLVED)
            }
        };
        let report = self.draft(assignment, observed.targets(), state);
        let policies = attendance(assignment, observed, state);
        let wedged = assignment.pod.life().zip(culprit).map(|(life, culprit)| (life.uid.clone(), culprit.clone()));
        let contact = if decision.settled { Contact::Settled } else { Contact::Delivering };
        let failures = Arc::new(ledger.plugin_failures().chain(quarantine.held_plugins()).collect());
        self.send(PodReport { contact, failures, policies, wedged, ..report });
    }

    pub fn trouble(&mut self, assignment: &Assignment, contact: Contact) {
        let (Contact::Down(reason) | Contact::Failing(reason)) = &contact else { return };
        // What a silent collector had, it may still have.
        let known = self.last.targets.keys().filter(|_| matches!(contact, Contact::Failing(_)));
        let report = self.draft(assignment, known, |_| self.failed(reason));
        self.send(PodReport { contact, wedged: None, policies: PolicyStates::new(), ..report });
    }

    fn failed(&self, reason: &str) -> ClusterState {
        let (state, failed_reason) = (Some("failed".to_owned()), Some(reason.to_owned()));
        ClusterState { pod: self.pod.clone(), state, failed_reason, ..ClusterState::default() }
    }

    /// The last report, with the state of every wanted or `held` Target brought up to date.
    fn draft<'a>(
        &self,
        assignment: &Assignment,
        held: impl Iterator<Item = &'a Key>,
        state: impl Fn(&Key) -> ClusterState,
    ) -> PodReport {
        let mut keys: BTreeSet<Key> =
            assignment.wanted.iter().flat_map(|wanted| wanted.targets.keys()).cloned().collect();
        keys.extend(held.filter(|key| !is_guest(key)).cloned());
        let mut report = PodReport { revision: assignment.revision, streaming: 0, ..self.last.clone() };
        for gone in self.last.targets.keys().filter(|target| !keys.contains(*target)) {
            report.targets.remove(gone);
        }
        // Most targets of a pod are in the same state, and then share it.
        let mut shared = Arc::default();
        for target in &keys {
            let state = state(target);
            report.streaming += usize::from(state.is_healthy());
            if *shared != state {
                shared = Arc::new(state);
            }
            put(&mut report.targets, target, Some(Arc::clone(&shared)));
        }
        report
    }

    fn send(&mut self, report: PodReport) {
        if report != self.last {
            self.last = report.clone();
            self.cluster.send(ClusterMail::Pod(report));
        }
    }
}

/// A device counts for every policy that matches it.
fn attendance(assignment: &Assignment, observed: &Observation, state: impl Fn(&Key) -> ClusterState) -> PolicyStates {
    let policies = assignment.wanted.iter().flat_map(|wanted| wanted.policies.iter());
    let attendances = policies.map(|policy| {
        let mut attendance = Attendance::default();
        for (id, _) in observed.stored.tunnel.guests.iter().filter(|(id, type_)| policy.pattern.matches(id, type_)) {
            attendance.connected += 1;
            let Some(state) = (!policy.target.subscriptions.is_empty()).then(|| state(id)) else { continue };
            attendance.streaming += usize::from(state.is_healthy());
            if let (None, Some(reason)) = (&attendance.failure, state.failed_reason) {
                attendance.failure = Some(format!("{:?}: {reason}", clip(id, 100)));
            }
        }
        (policy.name.clone(), attendance)
    });
    attendances.collect()
}
