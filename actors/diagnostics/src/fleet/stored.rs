//! Reads the part of a Target's status that a verdict needs. A page reads ten thousand of them.

use std::{
    collections::{BTreeMap, HashMap},
    rc::Rc,
    sync::Arc,
};

use fleet_model::health::{TargetHealth, TargetState};
use fleet_resources::{
    condition::{Condition, RESOURCES_RESOLVED},
    target::{ClusterState, HistoryEntry},
};
use fleet_status::target_health;
use k8s_openapi::jiff::Timestamp;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::objects::message;

/// A Target's health in each Cluster, with that Cluster's name.
type Placements = Rc<[(String, TargetHealth)]>;

#[derive(Default)]
pub struct Stored {
    pub placements: Placements,
    /// Why its profile or Secret cannot be used.
    pub unresolved: Option<Arc<str>>,
    /// Its latest state, and when that began.
    pub recorded: Option<(TargetState, Timestamp)>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Parts<'a> {
    #[serde(borrow)]
    cluster_states: Option<&'a RawValue>,
    conditions: Vec<Condition>,
    #[serde(borrow)]
    history: Vec<&'a RawValue>,
}

/// Most Targets of a pod have the very same entries, which are decoded once.
#[derive(Default)]
pub struct StatusReader<'a>(HashMap<&'a str, Placements>);

impl<'a> StatusReader<'a> {
    pub fn read(&mut self, json: &'a str) -> Stored {
        let Parts { cluster_states, conditions, history } = serde_json::from_str(json).unwrap_or_default();
        let entries = cluster_states.map_or("{}", RawValue::get);
        let placements = self.0.entry(entries).or_insert_with(|| {
            let entries: BTreeMap<String, ClusterState> = serde_json::from_str(entries).unwrap_or_default();
            entries.into_iter().map(|(cluster, entry)| (cluster, target_health(&entry))).collect()
        });
        Stored {
            placements: Rc::clone(placements),
            unresolved: message(&conditions, RESOURCES_RESOLVED, "False").map(Arc::from),
            recorded: latest_state(&history),
        }
    }
}

/// A change of pod or cause does not end a state.
fn latest_state(history: &[&RawValue]) -> Option<(TargetState, Timestamp)> {
    let mut entries = history.iter().map_while(|entry| serde_json::from_str::<HistoryEntry>(entry.get()).ok());
    let latest = entries.next()?;
    let began = entries.take_while(|entry| entry.state == latest.state).last().map_or(latest.since.0, |it| it.since.0);
    Some((latest.state.parse().ok()?, began))
}
