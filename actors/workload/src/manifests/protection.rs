//! The parts of a pod that keep a drain from losing data, and a lost node from taking many pods.

use fleet_collector::hold_command;
use k8s_openapi::{
    api::core::v1::{
        ExecAction, Lifecycle, LifecycleHandler, PodAffinityTerm, PodAntiAffinity, PodReadinessGate, PodSpec,
        WeightedPodAffinityTerm,
    },
    apimachinery::pkg::apis::meta::v1::LabelSelector,
};

use crate::names;

/// The longest that a pod can be held. In this time one other pod dials 500 devices that take a second each.
const GRACE_SECONDS: i64 = 600;

pub fn add(pod: &mut PodSpec, siblings: LabelSelector) {
    pod.readiness_gates = Some(vec![PodReadinessGate { condition_type: names::FILLED_GATE.to_owned() }]);
    pod.termination_grace_period_seconds = Some(GRACE_SECONDS);
    for collector in pod.containers.iter_mut().filter(|container| container.name == names::COLLECTOR_CONTAINER) {
        let wait = LifecycleHandler { exec: Some(ExecAction { command: Some(hold_command()) }), ..Default::default() };
        collector.lifecycle = Some(Lifecycle { pre_stop: Some(wait), ..Lifecycle::default() });
    }
    if pod.topology_spread_constraints.is_none() {
        pod.affinity.get_or_insert_default().pod_anti_affinity.get_or_insert_with(|| on_other_nodes(siblings));
    }
}

fn on_other_nodes(siblings: LabelSelector) -> PodAntiAffinity {
    let pod_affinity_term = PodAffinityTerm {
        label_selector: Some(siblings),
        topology_key: "kubernetes.io/hostname".to_owned(),
        ..PodAffinityTerm::default()
    };
    let preference = WeightedPodAffinityTerm { pod_affinity_term, weight: 100 };
    PodAntiAffinity {
        preferred_during_scheduling_ignored_during_execution: Some(vec![preference]),
        ..PodAntiAffinity::default()
    }
}
