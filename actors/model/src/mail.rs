//! The messages between the actors that deliver configuration.
//!
//! ```text
//! Resolver ──Plan──▶ Placer ──Assignment──▶ Pusher
//!          ◀─Feedback─  │ ▲  ◀──PodReport───
//!               Summary ▼ │ View
//!                     Workload
//! ```

use std::sync::Arc;

use crate::{
    Name, Ordinal,
    assignment::{Assignment, PodReport},
    cluster::{ClusterView, PipelineFeedback, PlacementSummary},
    plan::{PipelineId, Plan},
    usage::PodUsage,
};

/// A message that states how things are now, so that a newer one makes it worthless.
pub trait Mail: Clone + Send + 'static {
    type Slot: Ord + Clone + Send;

    /// A message replaces the one before it in the same slot.
    fn slot(&self) -> Self::Slot;

    /// The message that tells the receiver that the sender of `slot` has gone for good, if it needs to know.
    fn withdrawal(_slot: Self::Slot) -> Option<Self> {
        None
    }
}

/// The mail of an actor that reads all it needs from elsewhere. It means "look again".
#[derive(Clone)]
pub struct Wake;

impl Mail for Wake {
    type Slot = ();

    fn slot(&self) {}
}

impl Mail for Assignment {
    type Slot = ();

    fn slot(&self) {}
}

#[derive(Clone, Debug)]
pub enum PlacerMail {
    /// No plan means that the Pipeline has left the Cluster.
    Plan(PipelineId, Option<Plan>),
    View(Arc<ClusterView>),
    Pod(PodReport),
    Usage(PodUsage),
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum PlacerSlot {
    View,
    Plan(PipelineId),
    Pod(Ordinal),
    Usage(Ordinal),
}

impl Mail for PlacerMail {
    type Slot = PlacerSlot;

    fn slot(&self) -> PlacerSlot {
        match self {
            Self::Plan(pipeline, _) => PlacerSlot::Plan(pipeline.clone()),
            Self::View(_) => PlacerSlot::View,
            Self::Pod(report) => PlacerSlot::Pod(report.ordinal),
            Self::Usage(usage) => PlacerSlot::Usage(usage.ordinal),
        }
    }

    fn withdrawal(slot: PlacerSlot) -> Option<Self> {
        match slot {
            PlacerSlot::Plan(pipeline) => Some(Self::Plan(pipeline, None)),
            PlacerSlot::View | PlacerSlot::Pod(_) | PlacerSlot::Usage(_) => None,
        }
    }
}

#[derive(Clone, Debug)]
pub enum WorkloadMail {
    /// The Watcher has seen a change to the Cluster, or to something that it owns or refers to.
    Changed,
    Summary(Arc<PlacementSummary>),
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum WorkloadSlot {
    Changed,
    Summary,
}

impl Mail for WorkloadMail {
    type Slot = WorkloadSlot;

    fn slot(&self) -> WorkloadSlot {
        match self {
            Self::Changed => WorkloadSlot::Changed,
            Self::Summary(_) => WorkloadSlot::Summary,
        }
    }
}

#[derive(Clone, Debug)]
pub enum ResolverMail {
    /// The Watcher has seen a change to the Pipeline, or to something that it reads.
    Changed,
    /// No feedback means that the Cluster of this name has nothing to say any more.
    Feedback(Name, Option<Arc<PipelineFeedback>>),
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum ResolverSlot {
    Changed,
    Cluster(Name),
}

impl Mail for ResolverMail {
    type Slot = ResolverSlot;

    fn slot(&self) -> ResolverSlot {
        match self {
            Self::Changed => ResolverSlot::Changed,
            Self::Feedback(cluster, _) => ResolverSlot::Cluster(cluster.clone()),
        }
    }

    fn withdrawal(slot: ResolverSlot) -> Option<Self> {
        match slot {
            ResolverSlot::Cluster(cluster) => Some(Self::Feedback(cluster, None)),
            ResolverSlot::Changed => None,
        }
    }
}
