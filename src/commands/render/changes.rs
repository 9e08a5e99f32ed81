//! What it would do to a Cluster to go from one rendering to another. It shows names only, and so no secret.

use std::{collections::BTreeMap, fmt::Display};

use fleet_collector::{Config, Target};
use fleet_model::SubscriptionKey;
use fleet_workload::replaces_pods;
use serde::Serialize;

use super::rendering::RenderedCluster;

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[serde_with::apply(_ => #[serde(skip_serializing_if = "is_default")])]
#[derive(Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ClusterChanges {
    pods: Counts,
    targets: Names,
    /// For each Pipeline's Subscription, the number of devices.
    streams: BTreeMap<SubscriptionKey, Counts>,
    subscriptions: Names,
    outputs: Names,
    inputs: Names,
    processors: Names,
    tunnel_target_policies: Names,
}

#[serde_with::apply(_ => #[serde(skip_serializing_if = "is_default")])]
#[derive(Default, PartialEq, Serialize)]
struct Counts {
    started: usize,
    stopped: usize,
    restarted: usize,
}

#[serde_with::apply(_ => #[serde(skip_serializing_if = "is_default")])]
#[derive(Default, PartialEq, Serialize)]
struct Names {
    gained: Vec<String>,
    lost: Vec<String>,
    changed: Vec<String>,
}

impl Names {
    fn between<Key: Ord + Display, T>(
        before: &BTreeMap<Key, T>,
        after: &BTreeMap<Key, T>,
        is_same: impl Fn(&T, &T) -> bool,
    ) -> Self {
        let mut names = Self::default();
        for (key, new) in after {
            match before.get(key) {
                None => names.gained.push(key.to_string()),
                Some(old) if !is_same(old, new) => names.changed.push(key.to_string()),
                Some(_) => {}
            }
        }
        names.lost = before.keys().filter(|key| !after.contains_key(key)).map(Key::to_string).collect();
        names
    }
}

impl ClusterChanges {
    pub fn between(before: Option<&RenderedCluster>, after: &RenderedCluster) -> Self {
        let old = before.map(|cluster| cluster.config(&Config::default())).unwrap_or_default();
        let new = after.config(&old);
        let policies = |cluster: &RenderedCluster| -> BTreeMap<_, _> {
            cluster.state.policies.iter().map(|policy| (policy.name.clone(), policy.clone())).collect()
        };
        let has_same_settings = |old: &Target, new: &Target| old.address == new.address && old.settings == new.settings;
        Self {
            pods: pods(before, after),
            targets: Names::between(&old.targets, &new.targets, has_same_settings),
            streams: streams(&old, &new),
            subscriptions: Names::between(&old.shared.subscriptions, &new.shared.subscriptions, PartialEq::eq),
            outputs: Names::between(&old.shared.outputs, &new.shared.outputs, PartialEq::eq),
            inputs: Names::between(&old.shared.inputs, &new.shared.inputs, PartialEq::eq),
            processors: Names::between(&old.shared.processors, &new.shared.processors, PartialEq::eq),
            tunnel_target_policies: Names::between(
                &before.map(policies).unwrap_or_default(),
                &policies(after),
                PartialEq::eq,
            ),
        }
    }
}

fn pods(before: Option<&RenderedCluster>, after: &RenderedCluster) -> Counts {
    let old = before.map_or(0, |cluster| usize::from(cluster.spec.replicas));
    let new = usize::from(after.spec.replicas);
    let are_replaced = before.is_some_and(|before| replaces_pods(&after.id, &before.spec, &after.spec));
    Counts {
        started: new.saturating_sub(old),
        stopped: old.saturating_sub(new),
        restarted: if are_replaced { old.min(new) } else { 0 },
    }
}

fn streams(old: &Config, new: &Config) -> BTreeMap<SubscriptionKey, Counts> {
    let mut streams = BTreeMap::<_, Counts>::new();
    for target in new.targets.values() {
        for key in &*target.subscriptions {
            let is_edited = || old.shared.subscriptions.get(key) != new.shared.subscriptions.get(key);
            match old.targets.get(&target.name).filter(|earlier| earlier.subscriptions.contains(key)) {
                None => streams.entry(key.clone()).or_default().started += 1,
                Some(earlier) if is_edited() || !earlier.connects_like(target) => {
                    streams.entry(key.clone()).or_default().restarted += 1;
                }
                Some(_) => {}
            }
        }
    }
    for target in old.targets.values() {
        let stays = |key| new.targets.get(&target.name).is_some_and(|later| later.subscriptions.contains(key));
        for key in target.subscriptions.iter().filter(|key| !stays(key)) {
            streams.entry(key.clone()).or_default().stopped += 1;
        }
    }
    streams
}
