//! The devices that an inventory lists and its source rejects.

use std::{collections::HashMap, sync::Arc};

use fleet_model::health::TargetState;
use fleet_resources::{
    Kind, Name,
    source::{DUPLICATE_NAME, TargetSourceStatus},
};
use fleet_watcher::Namespace;
use k8s_openapi::jiff::Timestamp;

use super::{Device, Verdict, stored::Recorded};
use crate::{objects::status, reason::Reason};

/// The reason of the devices that a status counts and does not name.
const UNLISTED: &str = "Unlisted";

struct Reject {
    name: Name,
    verdict: Verdict,
    since: Option<Timestamp>,
    count: usize,
}

/// Marks the Targets whose devices are rejected now, and returns the rejected devices that have no Target.
pub fn mark<'a>(here: &'a Name, namespace: &'a Namespace, targets: &mut [Device<'a>]) -> Vec<Device<'a>> {
    let rejects: Vec<_> = namespace
        .sources
        .keys()
        .flat_map(|source| of_source(namespace, source).into_iter().map(move |reject| (source, reject)))
        .collect();
    if rejects.is_empty() {
        return Vec::new();
    }
    let discovered = targets.iter_mut().filter_map(|it| Some(((it.source?, it.inventory_name()?), it)));
    let mut discovered: HashMap<_, _> = discovered.collect();
    let mut without_target = Vec::new();
    for (source, Reject { name, verdict, since, count }) in rejects {
        // The Target of a duplicate's name is that of the other device.
        let is_duplicate = verdict.reason.as_ref().is_some_and(|reason| reason.as_str() == DUPLICATE_NAME);
        let own_name = discovered.get_key_value(&(source, &*name)).and_then(|(_, it)| it.inventory_name());
        if let Some(target) = own_name.filter(|_| !is_duplicate).and_then(|name| discovered.get_mut(&(source, name))) {
            target.rejection = Some(verdict);
            continue;
        }
        without_target.push(Device {
            namespace: here,
            name,
            target: None,
            source: Some(source),
            rejection: Some(verdict.clone()),
            verdict,
            routes: Vec::new(),
            selected_by: Arc::default(),
            recorded: since.map_or(Recorded::Nothing, Recorded::RejectedSince),
            count,
        });
    }
    without_target
}

fn of_source(namespace: &Namespace, source: &Name) -> Vec<Reject> {
    let found: TargetSourceStatus = status(namespace, Kind::TargetSource, source);
    let verdict = |reason: &str, message: &str| Verdict {
        state: TargetState::Rejected,
        reason: Some(Reason::Rejected(reason.into())),
        detail: Some(message.into()),
        culprit: Some((Kind::TargetSource, source.clone())),
    };
    let mut rejects = Vec::new();
    for rejection in &found.rejections {
        let verdict = verdict(&rejection.reason, &rejection.message);
        let since = Some(rejection.since.0);
        let named = |name: &String| Reject { name: name.as_str().into(), verdict: verdict.clone(), since, count: 1 };
        rejects.extend(rejection.devices.iter().map(named));
    }
    // An earlier release wrote only these.
    if found.rejections.is_empty() {
        for failed in &found.failed_devices {
            let verdict = verdict(&failed.reason, &failed.message);
            rejects.push(Reject { name: failed.name.as_str().into(), verdict, since: None, count: 1 });
        }
    }
    let total = usize::try_from(found.invalid.saturating_add(found.conflicted)).unwrap_or_default();
    let count = total.saturating_sub(rejects.len());
    if count > 0 {
        let verdict = verdict(UNLISTED, "the status has no room for their names; gnmic-fleet preview lists them all");
        rejects.push(Reject { name: format!("({count} more)").into(), verdict, since: None, count });
    }
    rejects
}
