//! A TunnelTargetPolicy's status, from what each Cluster says of it.

use fleet_resources::{
    condition::{self, READY},
    count,
    tunnel_policy::{TunnelTargetPolicySpec, TunnelTargetPolicyStatus},
};
use fleet_watcher::Object;

use crate::Attendance;

pub fn status<'a>(
    policy: &Object<TunnelTargetPolicySpec>,
    clusters: impl Iterator<Item = &'a Attendance>,
) -> TunnelTargetPolicyStatus {
    let mut total = None::<Attendance>;
    clusters.for_each(|cluster| total.get_or_insert_default().add(cluster));
    let verdict = match (policy.read().and_then(TunnelTargetPolicySpec::pattern), &total) {
        (Err(problem), _) => Err(("InvalidPattern", problem)),
        (_, None) => Err(("Unused", "No enabled Pipeline with a Cluster selects this policy".to_owned())),
        (_, Some(Attendance { obstacle: Some(obstacle), .. })) => Err(obstacle.clone()),
        (_, Some(Attendance { failure: Some(failure), .. })) => {
            Ok(("DevicesFailing", format!("Not all devices stream. {failure}")))
        }
        _ => Ok(("Matching", "Devices that match are collected from".to_owned())),
    };
    let (Ok((reason, message)) | Err((reason, message))) = &verdict;
    let total = total.unwrap_or_default();
    TunnelTargetPolicyStatus {
        connected_targets: count(total.connected),
        streaming_targets: count(total.streaming),
        conditions: vec![condition::new(READY, verdict.is_ok(), reason, message, policy.meta.generation)],
    }
}
