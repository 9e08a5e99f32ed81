//! What a Cluster's workload and its placement tell each other.
//!
//! The workload knows Kubernetes and nothing of Targets. Placement knows Targets and nothing of Kubernetes.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use crate::{
    Name, Ordinal, PluginKey, Uid,
    assignment::{DialSettings, RestartRequest, SyncState},
    health::{PluginFault, StreamTally},
    output::OutputHealth,
    plan::{Files, PipelineId, Scrape},
    pod::Pod,
    trial::{TrialId, TrialResult},
    usage::Resource,
};

/// The Cluster as the workload sees it in Kubernetes.
#[derive(Clone, Debug, PartialEq)]
pub struct ClusterView {
    /// This grows with each view, so that a summary can say which one it answers.
    pub revision: u64,
    /// Whether the pods may be touched. They may not while the Cluster's spec is invalid, for example.
    pub may_deliver: bool,
    pub params: PlacementParams,
    pub dialling: DialSettings,
    /// Every pod that should exist or still does.
    pub pods: BTreeMap<Ordinal, Pod>,
    /// The enabled Pipelines that name this Cluster.
    pub pipelines: BTreeSet<PipelineId>,
    /// The Pipelines of the namespace whose spec cannot be read, and which may therefore be this Cluster's.
    pub unreadable_pipelines: BTreeSet<PipelineId>,
    /// The port of each `prometheus` Output, or none if all ports are taken.
    pub ports: BTreeMap<PluginKey, Option<u16>>,
    /// Why a `prometheus` Output has no Service.
    pub service_faults: BTreeMap<PluginKey, Arc<str>>,
    pub serves_gnmi: bool,
    pub has_tunnel: bool,
    /// The number of pods over which the Targets were last spread evenly, as the StatefulSet records it.
    pub balanced_for: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PlacementParams {
    pub replicas: usize,
    /// The most Targets that one pod takes.
    pub capacity: Option<usize>,
    /// How long a pod may be out of reach before its Targets move.
    pub failover_after: Duration,
    /// Whether a pod whose collector is known to have ended gets that time too.
    pub waits_for_restart: bool,
    pub handover: Handover,
}

/// How a Target that streams changes pods.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Handover {
    /// The old pod lets go once the new one's data arrives.
    Overlap,
    /// The new pod dials once the old one has let go.
    StopFirst,
}

/// What placement needs of the workload, and how far it has got.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PlacementSummary {
    /// The view that this answers.
    pub revision: u64,
    /// The Pipelines without whose plans nothing is delivered.
    pub awaited: Vec<Name>,
    pub needs: Arc<PipelineNeeds>,
    /// The number of distinct Targets that the Pipelines select.
    pub targets: usize,
    pub pods: BTreeMap<Ordinal, PodSummary>,
    /// This is missing until placement has been read back from the pods.
    pub progress: Option<Progress>,
    /// The outdated pods that are to be deleted now.
    pub replaceable: Vec<Uid>,
    pub stall: Option<RolloutStall>,
    /// The names of the Targets of lost pods for which no other has room.
    pub waiting_for_room: Vec<Name>,
}

/// Why an outdated pod cannot be emptied, so that replacing it would lose data.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RolloutStall {
    pub pod: Name,
    pub cause: StallCause,
    /// The names of the Targets that keep it.
    pub targets: Vec<Name>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum StallCause {
    #[error("no other pod has room, and no extra pod can be had")]
    NoRoom,
    #[error("only this pod has their settings")]
    Unresolved,
    #[error("they fail on their new pod")]
    Failing,
}

/// What all Pipelines of a Cluster need, apart from their Targets.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PipelineNeeds {
    pub scrapes: Vec<Scrape>,
    pub files: Files,
    /// One sentence for each object that means something else to the Go operator.
    pub ambiguities: Vec<String>,
    /// The Pipelines whose data the gNMI port does not serve.
    pub filtered: Vec<Name>,
    /// The Pipelines that cannot be read, and of which the pods keep what they have.
    pub kept: Vec<Name>,
    /// The numbers of distinct objects that are selected.
    pub pipelines: usize,
    pub subscriptions: usize,
    pub inputs: usize,
    pub outputs: usize,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct PodSummary {
    /// How the pod is doing with its latest assignment.
    pub sync: SyncState,
    pub files_in_use: Arc<BTreeSet<String>>,
    pub relay_fault: Option<PluginFault>,
    pub restart: Option<RestartRequest>,
    /// The pod's UID, once it has been given its Targets and has tried them.
    pub filled: Option<Uid>,
    /// The resource whose limit it has nearly reached.
    pub overload: Option<Resource>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Progress {
    /// The pods that must exist: the Cluster's replicas, and any beyond them that still have Targets.
    pub needed_replicas: usize,
    /// Whether there is to be one pod more than the Cluster's replicas.
    pub needs_stand_in: bool,
    /// The number of pods over which the Targets are spread evenly. While a rebalance is owed, it is 0.
    pub balanced_for: usize,
    /// The number of Targets for which no pod has room.
    pub unassigned: usize,
    /// Whether Targets have yet to change pods.
    pub moving: bool,
}

/// What a Cluster's pods say about one Pipeline.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PipelineFeedback {
    pub plugin_faults: BTreeMap<PluginKey, PluginFault>,
    pub service_faults: BTreeMap<PluginKey, Arc<str>>,
    /// An output that no pod runs is missing.
    pub outputs: BTreeMap<PluginKey, OutputHealth>,
    pub streams: StreamTally,
    /// This is set once the trial in the Pipeline's plan has ended.
    pub trial: Option<(TrialId, TrialResult)>,
}
