//! A model of a Cluster's StatefulSet and of the kubelet.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use fleet_collector::HOLD_TIME;
use fleet_model::{
    Ordinal, Uid, Version,
    cluster::PlacementSummary,
    pod::{Collector, CollectorInstance, DownReason, Exit, Pod, PodCapabilities, PodState},
};

use crate::Network;

const START_TIME: Duration = Duration::from_secs(2);
const GRACE_PERIOD: Duration = Duration::from_mins(10);
/// The kubelet tells of a process that has ended only after this long.
const KUBELET_LAG: Duration = Duration::from_millis(700);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Starting {
        until: Instant,
    },
    Running,
    /// The process has ended, and the pod still shows as running.
    Ended {
        shown_at: Instant,
        exit: Exit,
        down_for: Duration,
    },
    Restarting {
        until: Instant,
    },
    /// The pod is being deleted, and its collector runs for as long as its hook waits.
    Terminating {
        until: Instant,
        grace_ends: Instant,
        is_surplus: bool,
    },
}

struct PodModel {
    uid: Uid,
    template: usize,
    phase: Phase,
    restarts: i32,
    previous_exit: Option<Exit>,
    partitioned_until: Option<Instant>,
}

#[derive(Default)]
pub struct Kubernetes {
    /// The Cluster's `spec.replicas`.
    pub replicas: usize,
    /// The StatefulSet's size and annotation, which outlive an operator.
    size: usize,
    pub balanced_for: Option<usize>,
    pods: BTreeMap<Ordinal, PodModel>,
    pods_made: usize,
    /// The number of the pod template.
    pub template: usize,
    /// The collectors that have ended since the judge was last told.
    pub exits: Vec<(Ordinal, Exit)>,
}

impl Kubernetes {
    pub fn new(replicas: usize) -> Self {
        Self { replicas, size: replicas, ..Self::default() }
    }

    fn create(&mut self, ordinal: Ordinal, until: Instant) {
        self.pods_made += 1;
        let uid = Uid::new(self.pods_made.to_string());
        let phase = Phase::Starting { until };
        self.pods.insert(
            ordinal,
            PodModel { uid, template: self.template, phase, restarts: 0, previous_exit: None, partitioned_until: None },
        );
    }

    fn running(&mut self, ordinal: Ordinal) -> Option<&mut PodModel> {
        self.pods.get_mut(&ordinal).filter(|pod| pod.phase == Phase::Running)
    }

    pub fn kill(&mut self, ordinal: Ordinal, exit: Exit, down_for: Duration, network: &mut impl Network) {
        let Some(pod) = self.running(ordinal) else { return };
        pod.phase = Phase::Ended { shown_at: network.now() + KUBELET_LAG, exit, down_for };
        network.kill_collector(ordinal);
        self.exits.push((ordinal, exit));
    }

    pub fn delete(&mut self, ordinal: Ordinal, down_for: Duration, network: &mut impl Network) {
        if self.running(ordinal).is_some() {
            network.kill_collector(ordinal);
            self.create(ordinal, network.now() + down_for);
            self.exits.push((ordinal, Exit::Killed));
        }
    }

    /// Deletes a pod gracefully.
    pub fn evict(&mut self, ordinal: Ordinal, now: Instant) {
        let is_surplus = ordinal >= self.size;
        if let Some(pod) = self.running(ordinal) {
            pod.phase = Phase::Terminating { until: now + HOLD_TIME, grace_ends: now + GRACE_PERIOD, is_surplus };
        }
    }

    /// Takes in when the operator has last renewed a pod's hold.
    pub fn hold(&mut self, ordinal: Ordinal, renewed: Instant) {
        if let Some(Phase::Terminating { until, grace_ends, .. }) = self.pods.get_mut(&ordinal).map(|it| &mut it.phase)
        {
            *until = (renewed + HOLD_TIME).clamp(*until, *grace_ends);
        }
    }

    pub fn partition(&mut self, ordinal: Ordinal, until: Instant) {
        if let Some(pod) = self.running(ordinal) {
            pod.partitioned_until = pod.partitioned_until.max(Some(until));
        }
    }

    /// Does what the workload actor does with a summary.
    pub fn follow(&mut self, summary: &PlacementSummary, now: Instant) {
        if let Some(progress) = summary.progress {
            self.size =
                progress.needed_replicas.min(self.size).max(self.replicas + usize::from(progress.needs_stand_in));
            self.balanced_for = Some(progress.balanced_for);
        }
        let blocked = summary.pods.values().filter_map(|pod| Some(&pod.restart.as_ref()?.pod_uid));
        for uid in blocked.chain(&summary.replaceable) {
            let Some((&ordinal, pod)) = self.pods.iter().find(|(_, pod)| pod.uid == *uid) else { continue };
            if matches!(pod.phase, Phase::Starting { .. } | Phase::Restarting { .. }) {
                self.pods.remove(&ordinal);
            }
            self.evict(ordinal, now);
        }
    }

    pub fn advance(&mut self, network: &mut impl Network) {
        let now = network.now();
        let ordinals: Vec<_> = self.pods.keys().copied().collect();
        for ordinal in ordinals {
            self.advance_pod(ordinal, network);
        }
        for ordinal in 0..self.size {
            if !self.pods.contains_key(&ordinal) {
                self.create(ordinal, now + START_TIME);
            }
        }
    }

    fn advance_pod(&mut self, ordinal: Ordinal, network: &mut impl Network) {
        let now = network.now();
        let Some(pod) = self.pods.get_mut(&ordinal) else { return };
        pod.partitioned_until.take_if(|until| *until <= now);
        match pod.phase {
            Phase::Terminating { until, .. } if until <= now => {
                network.kill_collector(ordinal);
                self.pods.remove(&ordinal);
                self.exits.push((ordinal, Exit::Killed));
            }
            Phase::Running if ordinal >= self.size => self.evict(ordinal, now),
            Phase::Starting { .. } | Phase::Restarting { .. } if ordinal >= self.size => {
                self.pods.remove(&ordinal);
            }
            Phase::Starting { until } | Phase::Restarting { until } if until <= now => {
                network.start_collector(ordinal);
                pod.phase = Phase::Running;
            }
            Phase::Ended { shown_at, exit, down_for } if shown_at <= now => {
                pod.previous_exit = Some(exit);
                pod.restarts += 1;
                pod.phase = Phase::Restarting { until: now + down_for };
            }
            _ => {}
        }
    }

    /// When something happens next without the operator's doing.
    pub fn next_event(&self) -> Option<Instant> {
        let due = |pod: &PodModel| match pod.phase {
            Phase::Starting { until } | Phase::Restarting { until } | Phase::Terminating { until, .. } => Some(until),
            Phase::Ended { shown_at, .. } => Some(shown_at),
            Phase::Running => None,
        };
        self.pods.values().flat_map(|pod| [due(pod), pod.partitioned_until]).flatten().min()
    }

    pub fn is_partitioned(&self, ordinal: Ordinal) -> bool {
        self.pods.get(&ordinal).is_some_and(|pod| pod.partitioned_until.is_some())
    }

    pub fn is_terminating(&self, ordinal: Ordinal) -> bool {
        self.pods.get(&ordinal).is_some_and(|pod| matches!(pod.phase, Phase::Terminating { .. }))
    }

    /// Whether the pod is being scaled away although the operator can reach it.
    pub fn is_leaving(&self, ordinal: Ordinal) -> bool {
        let is_terminating = |pod: &PodModel| matches!(pod.phase, Phase::Terminating { is_surplus: true, .. });
        self.pods.get(&ordinal).is_some_and(is_terminating) && !self.is_partitioned(ordinal)
    }

    /// Whether the pod runs a collector that the operator can reach and may use.
    pub fn is_available(&self, ordinal: Ordinal) -> bool {
        self.pods.get(&ordinal).is_some_and(|pod| pod.phase == Phase::Running) && !self.is_partitioned(ordinal)
    }

    /// Whether pods have yet to be replaced, or one stands in.
    pub fn is_rolling_out(&self) -> bool {
        self.size > self.replicas || self.pods.values().any(|pod| pod.template != self.template)
    }

    /// The pods that exist or should.
    pub fn ordinals(&self) -> std::ops::Range<Ordinal> {
        0..self.pods.keys().next_back().map_or(0, |last| last + 1).max(self.replicas)
    }

    /// The pods as the workload actor describes them.
    pub fn pods(&self) -> BTreeMap<Ordinal, Pod> {
        let ordinals = self.ordinals().filter(|ordinal| *ordinal < self.replicas || self.pods.contains_key(ordinal));
        ordinals.map(|ordinal| (ordinal, describe(ordinal, self.pods.get(&ordinal), self.template))).collect()
    }
}

fn describe(ordinal: Ordinal, pod: Option<&PodModel>, template: usize) -> Pod {
    let state = pod.map_or(PodState::Down(DownReason::Missing), |pod| match pod.phase {
        Phase::Restarting { .. } if pod.previous_exit == Some(Exit::OutOfMemory) => {
            PodState::Down(DownReason::OutOfMemory)
        }
        Phase::Starting { .. } | Phase::Restarting { .. } => PodState::Down(DownReason::Starting),
        Phase::Running | Phase::Ended { .. } | Phase::Terminating { .. } => PodState::Up(collector(pod).into()),
    });
    let terminating = pod.is_some_and(|pod| matches!(pod.phase, Phase::Terminating { .. }));
    let uid = pod.map(|pod| pod.uid.clone()).unwrap_or_default();
    let outdated = pod.is_some_and(|pod| pod.template != template);
    Pod { name: format!("pod-{ordinal}").into(), uid, state, outdated, terminating }
}

fn collector(pod: &PodModel) -> Collector {
    let instance = CollectorInstance {
        // Calls go by ordinal, so nothing dials this.
        address: ([127, 0, 0, 1], 1).into(),
        pod_uid: pod.uid.clone(),
        restarts: pod.restarts,
        previous_exit: pod.previous_exit,
        template: pod.template.to_string().into(),
    };
    let capabilities = PodCapabilities { version: Some(Version::TESTED), ..PodCapabilities::default() };
    Collector { instance, access: None, capabilities }
}
