//! The devices that did not become a Target, grouped so that thousands of them fit into a status.

use std::{cmp::Reverse, collections::BTreeMap};

use fleet_resources::{
    Name,
    source::{DUPLICATE_NAME, NAME_CONFLICT, Rejection},
    text::clip,
};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;

use crate::DiscoveredTargets;

/// Together these keep a status far below the 1.5 MiB that etcd stores.
const MAX_CAUSES: usize = 100;
const MAX_MESSAGE_BYTES: usize = 400;
const MAX_NAME_BYTES: usize = 200 << 10;
/// The quotes and the comma round a name.
const PUNCTUATION_BYTES: usize = 3;

/// Groups the rejected devices by cause, largest group first. A cause that is in `earlier` keeps its time.
pub fn group(discovered: &DiscoveredTargets, conflicts: &[Name], earlier: &[Rejection], now: &Time) -> Vec<Rejection> {
    let mut causes = BTreeMap::<(&str, &str), Vec<&str>>::new();
    for failed in &discovered.failed {
        // That message names a Target, which would give each device a cause of its own.
        let is_duplicate = failed.reason == DUPLICATE_NAME;
        let message = if is_duplicate { "another device's name gives the same Target" } else { &failed.message };
        causes.entry((&failed.reason, message)).or_default().push(&failed.name);
    }
    for target in conflicts.iter().filter_map(|name| discovered.targets.get(name)) {
        let cause = (NAME_CONFLICT, "a Target of its name exists and belongs to something else");
        causes.entry(cause).or_default().push(target.device_name());
    }
    let mut causes = Vec::from_iter(causes);
    causes.sort_by_key(|(_, devices)| Reverse(devices.len()));
    causes.truncate(MAX_CAUSES);

    // The small groups are filled first, so that one large group hides none of them.
    let mut bytes = 0;
    let mut rejections = Vec::new();
    for ((reason, message), devices) in causes.into_iter().rev() {
        let message = clip(message, MAX_MESSAGE_BYTES);
        let same = earlier.iter().find(|it| it.reason == reason && it.message == message);
        let fitting = devices.into_iter().take_while(|name| {
            bytes += name.len() + PUNCTUATION_BYTES;
            bytes <= MAX_NAME_BYTES
        });
        rejections.push(Rejection {
            reason: reason.to_owned(),
            message,
            since: same.map_or(now, |it| &it.since).clone(),
            devices: fitting.map(str::to_owned).collect(),
        });
    }
    rejections.reverse();
    rejections
}

#[cfg(test)]
mod tests {
    use fleet_resources::source::FailedDevice;
    use k8s_openapi::jiff::Timestamp;

    use super::*;

    #[test]
    fn a_flood_of_one_cause_stays_small_and_hides_no_other() {
        let failed = |name: String, reason: &str| FailedDevice { name, reason: reason.into(), message: "why".into() };
        let mut discovered = DiscoveredTargets::default();
        discovered.failed.extend((0..100_000).map(|number| failed(format!("leaf{number}"), "MissingAddress")));
        discovered.failed.push(failed("odd".into(), "InvalidPort"));

        let first = group(&discovered, &[], &[], &Time(Timestamp::UNIX_EPOCH));
        assert!(serde_json::to_string(&first).unwrap().len() < MAX_NAME_BYTES + 1024);
        assert!(first[0].devices.len() > 10_000);
        assert_eq!(first[1].devices, ["odd"]);
        assert_eq!(group(&discovered, &[], &first, &Time(Timestamp::MAX)), first);
    }
}
