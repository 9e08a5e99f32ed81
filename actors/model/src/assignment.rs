//! What placement tells a Pusher, and what the Pusher reports back.

use std::{
    collections::{BTreeMap, BTreeSet},
    num::NonZeroU32,
    sync::Arc,
    time::Duration,
};

use imbl::OrdMap;

use crate::{
    Name, Ordinal, PluginKey, SubscriptionKey, TargetKey, Uid,
    config::SharedConfig,
    health::{Fault, PluginFault, PolicyStates, StreamTally, TargetHealth},
    output::OutputHealth,
    plan::{Connection, DialOutPattern},
    pod::Pod,
};

/// What a Pusher is to make of its pod.
#[derive(Clone, Debug)]
pub struct Assignment {
    /// This grows with each assignment, so that a report can say which one it answers.
    pub revision: u64,
    pub pod: Pod,
    /// With none, the Pusher only reads the pod.
    pub desired: Option<DesiredPodState>,
    pub dialling: DialSettings,
    /// Whether the pod, which is being deleted, must be kept running for now.
    pub hold: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct DesiredPodState {
    pub shared: Arc<SharedConfig>,
    pub targets: OrdMap<TargetKey, DesiredTarget>,
    /// These are sorted by name.
    pub policies: Arc<[Policy]>,
    /// Pipelines whose spec cannot be read. The pod keeps what it has of them.
    pub kept_pipelines: Arc<BTreeSet<Name>>,
    /// For these, the first sign of a failure counts.
    pub outputs_on_trial: BTreeSet<PluginKey>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DesiredTarget {
    pub connection: Connection,
    pub subscriptions: Arc<[SubscriptionKey]>,
    /// How the device was doing before this pod got it, on another pod or under another operator.
    pub last_known: Option<Arc<TargetHealth>>,
}

/// What a TunnelTargetPolicy gives the devices that it matches.
#[derive(Clone, Debug, PartialEq)]
pub struct Policy {
    pub name: Name,
    pub pattern: DialOutPattern,
    pub target: DesiredTarget,
}

/// How a Cluster's devices are dialled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DialSettings {
    pub handshake_first: bool,
    /// The most logins a second, for all pods together.
    pub per_second: Option<NonZeroU32>,
    /// A device that holds up the collector for longer than this counts as hung.
    pub login_timeout: Duration,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct PodReport {
    pub ordinal: Ordinal,
    /// The assignment that this answers.
    pub revision: u64,
    pub sync: SyncState,
    /// Every Target that the pod is to have, or may still have.
    pub targets: OrdMap<TargetKey, Arc<TargetHealth>>,
    /// The Targets whose removal waits in the collector's queue. They may flow until then.
    pub removing: Arc<BTreeSet<TargetKey>>,
    /// The second connections on which changes are tried. They count nowhere else.
    pub trial_targets: BTreeMap<TargetKey, TargetHealth>,
    /// How many of the Targets flow.
    pub flowing: usize,
    pub plugin_faults: Arc<BTreeMap<PluginKey, PluginFault>>,
    /// The streams of each Pipeline, by its name.
    pub streams: Arc<BTreeMap<Name, StreamTally>>,
    pub outputs: Arc<BTreeMap<PluginKey, OutputHealth>>,
    /// The devices that have dialled in to this pod.
    pub policies: PolicyStates,
    /// The paths of the TLS files that the collector's targets refer to.
    pub files_in_use: Arc<BTreeSet<String>>,
    pub restart: Option<RestartRequest>,
}

/// How far a collector is from what it should run.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum SyncState {
    /// No collector runs, so the pod surely collects nothing.
    Down(Fault),
    /// A collector runs and cannot be read. It may be collecting anything.
    Unreachable(Fault),
    /// The collector has been read, and nothing is asked of it yet.
    Observed,
    /// The collector is taking changes.
    #[default]
    Syncing,
    /// The collector answers and goes on collecting, but keeps refusing a call with these words.
    Refusing(Arc<str>),
    /// The collector has taken all that is asked of it.
    Synced,
}

impl SyncState {
    pub fn is_reached(&self) -> bool {
        !matches!(self, Self::Down(_) | Self::Unreachable(_))
    }
}

/// Asks for a pod to be replaced, since nothing in the collector's API would free it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RestartRequest {
    pub pod_uid: Uid,
    pub reason: RestartReason,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum RestartReason {
    #[error("the device of {0} has blocked")]
    DeviceHangs(TargetKey),
    #[error("cannot close the Output {0} while that waits for its sink")]
    OutputStuck(PluginKey),
}
