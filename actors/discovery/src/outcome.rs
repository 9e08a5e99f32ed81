//! How a run ended.

use std::sync::Arc;

use fleet_resources::Name;

use crate::{DiscoveredTargets, Failure, changes::Hold, discovered::TooManyTargets};

pub enum Outcome {
    /// The inventory could not be read.
    Failed(Failure),
    /// The inventory gives more Targets than the spec allows, so nothing was written.
    TooMany { discovered: DiscoveredTargets, excess: TooManyTargets },
    /// The run got as far as writing.
    Done(Done),
}

pub struct Done {
    pub discovered: Arc<DiscoveredTargets>,
    pub hold: Option<Hold>,
    pub conflicts: Vec<Name>,
    pub managed_before: usize,
    pub managed: usize,
    /// Whether every Target of a vanished device is gone now.
    pub pruned_all: bool,
    pub written: Written,
}

/// What came of a batch of writes.
#[derive(Debug, Default)]
pub struct Written {
    pub created: usize,
    pub updated: usize,
    pub deleted: Vec<Name>,
    /// The Targets that were created, updated or deleted.
    pub accepted: Vec<Name>,
    /// Targets that were there already, or gone already, though the cache did not know.
    pub miscounted: Vec<Name>,
    pub failures: Vec<WriteError>,
}

#[derive(Debug, thiserror::Error)]
#[error("Target {target}: {cause}")]
pub struct WriteError {
    pub target: Name,
    pub cause: fleet_watcher::ApiFailure,
}
