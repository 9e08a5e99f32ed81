//! What a collector stores, and what it really runs.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use fleet_resources::target::{READY, RUNNING};
use k8s_openapi::jiff::Timestamp;
use serde::Deserialize;

use crate::{Config, Key, Target, Tunnel};

#[derive(Clone, Debug, Default)]
pub struct Observation {
    pub stored: Arc<Config>,
    pub running: Arc<BTreeMap<Key, Running>>,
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
    pub subscriptions: Arc<[Key]>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
#[expect(clippy::struct_field_names, reason = "the collector names them")]
pub struct State {
    #[serde(rename = "state")]
    pub phase: Arc<str>,
    pub failed_reason: String,
    /// Empty when the collector could not even make a client.
    pub connection_state: Arc<str>,
    pub subscriptions: Arc<BTreeMap<String, String>>,
    pub last_updated: Option<Timestamp>,
}

/// A target has no state for a moment after the manager takes it.
fn null_as_default<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<State, D::Error> {
    Ok(Option::deserialize(deserializer)?.unwrap_or_default())
}

impl Running {
    fn has_taken(&self, stored: &Target) -> bool {
        let distinct = stored.subscriptions.chunk_by(Key::eq).filter_map(<[_]>::first);
        self.config.timeout == stored.settings.timeout && self.config.subscriptions.iter().eq(distinct)
    }

    pub(crate) fn is_started(&self) -> bool {
        &*self.state.phase == RUNNING
    }

    fn is_quiet(&self) -> bool {
        self.is_started()
            && self.state.failed_reason.is_empty()
            && !self.state.subscriptions.values().any(|state| state == RUNNING)
    }

    /// Whether the manager waits for this device to answer, which holds up all other changes.
    pub(crate) fn is_connecting(&self) -> bool {
        &*self.state.phase == "starting" || (self.is_quiet() && &*self.state.connection_state == "CONNECTING")
    }

    pub(crate) fn is_connected_and_quiet(&self) -> bool {
        self.is_quiet() && &*self.state.connection_state == READY
    }

    /// Connected, with no subscription started yet.
    pub(crate) fn awaits_capabilities(&self) -> bool {
        self.is_connected_and_quiet() && self.state.subscriptions.is_empty()
    }
}

impl Observation {
    /// True only if the collector said the very same both times.
    pub fn repeats(&self, earlier: &Self) -> bool {
        Arc::ptr_eq(&self.stored, &earlier.stored) && Arc::ptr_eq(&self.running, &earlier.running)
    }

    /// What a decision about new targets needs to know of a pod where all is well.
    #[must_use]
    pub fn without_targets(&self) -> Self {
        let tunnel = Tunnel { open: self.stored.tunnel.open, ..Tunnel::default() };
        let stored = Config { targets: BTreeMap::new(), flows: Arc::clone(&self.stored.flows), tunnel };
        Self { stored: stored.into(), running: Arc::default() }
    }

    /// The targets whose creation, change or removal is stored but has not reached the manager:
    /// it is either queued or lost.
    pub(crate) fn unconfirmed(&self) -> BTreeSet<Key> {
        let stored = self.stored.targets.iter();
        let changes =
            stored.filter(|(key, stored)| !self.running.get(*key).is_some_and(|running| running.has_taken(stored)));
        let removals = self.running.keys().filter(|key| !self.stored.targets.contains_key(*key));
        changes.map(|(key, _)| key).chain(removals).cloned().collect()
    }

    pub(crate) fn is_connecting(&self) -> bool {
        self.running.values().any(Running::is_connecting)
    }

    /// Every target that the collector stores or runs.
    pub fn targets(&self) -> impl Iterator<Item = &Key> {
        self.stored.targets.keys().chain(self.running.keys())
    }
}
