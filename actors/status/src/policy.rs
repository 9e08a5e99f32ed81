//! A TunnelTargetPolicy's status, from what each Cluster says of it.

use fleet_model::health::TunnelPolicyStats;
use fleet_resources::{
    condition::{self, Condition, READY},
    count,
    text::clip,
    tunnel_policy::{self, TunnelTargetPolicySpec, TunnelTargetPolicyStatus},
};
use fleet_watcher::Object;

pub fn status(policy: &Object<TunnelTargetPolicySpec>, clusters: &[&TunnelPolicyStats]) -> TunnelTargetPolicyStatus {
    let mut total = TunnelPolicyStats::default();
    for cluster in clusters {
        total.add(cluster);
    }
    TunnelTargetPolicyStatus {
        observed_generation: policy.meta.generation,
        connected_targets: count(total.connected),
        streaming_targets: count(total.streaming),
        conditions: vec![readiness(policy, (!clusters.is_empty()).then_some(&total))],
    }
}

fn readiness(policy: &Object<TunnelTargetPolicySpec>, total: Option<&TunnelPolicyStats>) -> Condition {
    let ready = |holds, reason, message: &str| condition::new(READY, holds, reason, message, policy.meta.generation);
    match policy.read().map(TunnelTargetPolicySpec::to_pattern) {
        Err(unreadable) => return ready(false, "InvalidPattern", &unreadable.to_string()),
        Ok(Err(invalid)) => return ready(false, "InvalidPattern", &invalid.to_string()),
        Ok(Ok(_)) => {}
    }
    match total {
        None => ready(false, tunnel_policy::UNUSED, "No enabled Pipeline with a Cluster selects this policy"),
        Some(TunnelPolicyStats { blocker: Some(blocker), .. }) => ready(false, blocker.into(), &blocker.to_string()),
        Some(TunnelPolicyStats { failure: Some((id, fault)), .. }) => {
            ready(true, "DevicesFailing", &format!("Not all devices stream. {:?}: {fault}", clip(id, 100)))
        }
        Some(_) => ready(true, "Matching", "Devices that match are collected from"),
    }
}
