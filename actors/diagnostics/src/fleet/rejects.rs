//! The devices that an inventory lists and its source rejects.

use std::{cell::LazyCell, collections::HashMap, sync::Arc};

use fleet_model::{Uid, health::TargetState};
use fleet_resources::{
    Kind, Name,
    source::{DUPLICATE_NAME, TargetSourceStatus},
    target::DISCOVERED_NAME,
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

/// The rejected devices of one namespace.
#[derive(Default)]
pub struct Rejects<'a> {
    /// Those that still have a Target, by the Target's name.
    pub of_targets: HashMap<&'a Name, Verdict>,
    pub without_target: Vec<Device<'a>>,
}

impl<'a> Rejects<'a> {
    pub fn of(here: &'a Name, namespace: &'a Namespace) -> Self {
        let mut rejects = Self::default();
        let discovered = LazyCell::new(|| discovered_targets(namespace));
        for (name, source) in &namespace.sources {
            for reject in of_source(namespace, name) {
                // The Target of a duplicate's name is that of the other device.
                let is_duplicate = reject.verdict.reason.as_ref().is_some_and(|it| it.as_str() == DUPLICATE_NAME);
                let target = discovered.get(&(&source.meta.uid, &*reject.name)).filter(|_| !is_duplicate);
                if let Some(target) = target.copied() {
                    rejects.of_targets.insert(target, reject.verdict);
                } else {
                    rejects.without_target.push(reject.into_device(here, name));
                }
            }
        }
        rejects
    }
}

impl Reject {
    fn into_device<'a>(self, namespace: &'a Name, source: &'a Name) -> Device<'a> {
        Device {
            namespace,
            name: self.name,
            target: None,
            source: Some(source),
            rejection: Some(self.verdict.clone().into()),
            verdict: self.verdict,
            routes: Vec::new(),
            selected_by: Arc::default(),
            recorded: self.since.map_or(Recorded::Nothing, Recorded::RejectedSince),
            count: self.count,
        }
    }
}

/// The names of Targets, by their source's UID and their name in its inventory.
fn discovered_targets(namespace: &Namespace) -> HashMap<(&Uid, &str), &Name> {
    let metas = namespace.targets.values().map(|target| &target.meta);
    metas.filter_map(|it| Some(((it.controller.as_ref()?, it.annotations.get(DISCOVERED_NAME)?), &it.name))).collect()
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
