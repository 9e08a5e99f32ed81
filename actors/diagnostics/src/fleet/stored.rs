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
pub struct Stored<'a> {
    pub placements: Placements,
    /// Why its profile or Secret cannot be used.
    pub unresolved: Option<Arc<str>>,
    pub recorded: Recorded<'a>,
}

/// What status has recorded of a device's state.
#[derive(Clone, Copy, Debug, Default)]
pub enum Recorded<'a> {
    #[default]
    Nothing,
    RejectedSince(Timestamp),
    /// It stays text, since most readers never ask since when a device is so.
    History(&'a RawValue),
}

impl Recorded<'_> {
    /// The latest state, and when that began. A change of pod or cause does not end a state.
    pub fn latest(self) -> Option<(TargetState, Timestamp)> {
        let history: Vec<&RawValue> = match self {
            Self::Nothing => return None,
            Self::RejectedSince(since) => return Some((TargetState::Rejected, since)),
            Self::History(text) => serde_json::from_str(text.get()).ok()?,
        };
        let mut entries = history.iter().map_while(|entry| serde_json::from_str::<HistoryEntry>(entry.get()).ok());
        let latest = entries.next()?;
        let earlier = entries.take_while(|entry| entry.state == latest.state).last();
        Some((latest.state.parse().ok()?, earlier.map_or(latest.since.0, |it| it.since.0)))
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Parts<'a> {
    #[serde(borrow)]
    cluster_states: Option<&'a RawValue>,
    conditions: Vec<Condition>,
    #[serde(borrow)]
    history: Option<&'a RawValue>,
}

/// Most Targets of a pod have the very same entries, which are decoded once.
#[derive(Default)]
pub struct StatusReader<'a>(HashMap<&'a str, Placements>);

impl<'a> StatusReader<'a> {
    pub fn read(&mut self, json: &'a str) -> Stored<'a> {
        let Parts { cluster_states, conditions, history } = serde_json::from_str(json).unwrap_or_default();
        let entries = cluster_states.map_or("{}", RawValue::get);
        let placements = self.0.entry(entries).or_insert_with(|| {
            let entries: BTreeMap<String, ClusterState> = serde_json::from_str(entries).unwrap_or_default();
            entries.into_iter().map(|(cluster, entry)| (cluster, target_health(&entry))).collect()
        });
        Stored {
            placements: Rc::clone(placements),
            unresolved: message(&conditions, RESOURCES_RESOLVED, "False").map(Arc::from),
            recorded: history.map_or(Recorded::Nothing, Recorded::History),
        }
    }
}
