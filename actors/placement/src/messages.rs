//! What goes into a Placer, and what comes out.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
    time::Instant,
};

use fleet_model::{
    Name, Ordinal, TargetKey,
    assignment::Assignment,
    cluster::{PipelineFeedback, PlacementSummary},
    health::{PolicyStates, TargetHealth, TargetHealths},
    mail::PlacerMail,
};

pub enum Event {
    Mail(PlacerMail),
    /// This answers [`Effect::ReadStatuses`].
    Statuses(HashMap<TargetKey, Arc<TargetHealth>>),
}

#[derive(Debug)]
pub enum Effect {
    /// Send this to the pod's Pusher, and start one if there is none.
    Assign(Ordinal, Assignment),
    /// Stop the Pushers of all other pods.
    KeepPushers(BTreeSet<Ordinal>),
    /// Look up what the Targets' stored statuses say about this Cluster.
    ReadStatuses,
    TellWorkload(Arc<PlacementSummary>),
    /// A Pipeline that is missing has nothing to be told any more.
    TellPipelines(BTreeMap<Name, PipelineFeedback>),
    PublishHealth(TargetHealths, PolicyStates),
    PublishCounts(Counts),
    Announce(Incident),
    /// Call the Placer again at this time, even without an event.
    WakeAt(Instant),
}

/// Something that an engineer will want to find afterwards.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Incident {
    #[error("{pod} is down or out of reach, so its {targets} Targets move to the other pods as far as they have room")]
    Failover { pod: Name, targets: usize },
    #[error("Moving {targets} Targets to even out the pods")]
    Rebalance { targets: usize },
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TargetCounts {
    pub expected: usize,
    pub assigned: usize,
    pub streaming: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    pub cluster: TargetCounts,
    /// The Targets for which no pod has room.
    pub unassigned: usize,
    pub pods: BTreeMap<Name, TargetCounts>,
}
