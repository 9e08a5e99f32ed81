//! What a collector stores, and what it really runs.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use fleet_resources::target::RUNNING;
use serde::Deserialize;

use crate::{Config, Key, Target};

#[derive(Clone, Debug, Default)]
pub struct Observation {
    pub stored: Arc<Config>,
    pub running: BTreeMap<Key, Running>,
}

/// One entry of `GET /targets`: a target as the collector's manager has it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub struct Running {
    pub name: Key,
    pub config: Applied,
    #[serde(deserialize_with = "null_as_default")]
    pub state: State,
}

/// Enough of a target's configuration to tell which version of it the manager has.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub struct Applied {
    pub timeout: u64,
    pub subscriptions: Vec<Key>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
#[expect(clippy::struct_field_names, reason = "the collector names them")]
pub struct State {
    #[serde(rename = "state")]
    pub phase: String,
    pub failed_reason: String,
    /// Empty when the collector could not even make a client.
    pub connection_state: String,
    pub subscriptions: BTreeMap<String, String>,
}

/// A target has no state for a moment after the manager takes it.
fn null_as_default<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<State, D::Error> {
    Ok(Option::deserialize(deserializer)?.unwrap_or_default())
}

impl Running {
    fn has_taken(&self, stored: &Target) -> bool {
        self.config.timeout == stored.settings.timeout && self.config.subscriptions == stored.subscriptions
    }

    pub(crate) fn is_started(&self) -> bool {
        self.state.phase == RUNNING
    }

    /// Whether the manager may be waiting for this device, which holds up all other changes.
    pub(crate) fn may_be_dialling(&self) -> bool {
        let streaming = self.state.subscriptions.values().any(|state| state == RUNNING);
        let connected_before = self.state.connection_state == "READY" && !self.state.subscriptions.is_empty();
        let failed = self.state.phase == "failed" || !self.state.failed_reason.is_empty();
        !(streaming || connected_before || failed)
    }
}

impl Observation {
    /// The targets whose creation, change or removal is stored but has not reached the manager:
    /// it is either queued or lost.
    pub(crate) fn unconfirmed(&self) -> BTreeSet<Key> {
        let stored = self.stored.targets.iter();
        let changes =
            stored.filter(|(key, stored)| !self.running.get(*key).is_some_and(|running| running.has_taken(stored)));
        let removals = self.running.keys().filter(|key| !self.stored.targets.contains_key(*key));
        changes.map(|(key, _)| key).chain(removals).cloned().collect()
    }

    /// Every target that the collector stores or runs.
    pub fn targets(&self) -> impl Iterator<Item = &Key> {
        self.stored.targets.keys().chain(self.running.keys())
    }
}
