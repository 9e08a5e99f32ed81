//! The messages between Resolvers, a Cluster actor and its Pushers.

use std::{net::SocketAddr, num::NonZeroU32, sync::Arc};

use fleet_collector::{Access, Equipment, Key, Wanted};
use fleet_pipeline::{Failures, Plan};
use fleet_resources::{Name, ObjectId, cluster::Connections, target::ClusterState};
use fleet_status::PolicyStates;
use fleet_supervision::Mail;
use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use imbl::OrdMap;

#[derive(Clone)]
pub enum ClusterMail {
    /// From the Watcher: the Cluster, or something that it owns, changed.
    Changed,
    /// From a Resolver. No plan means that the Pipeline has left.
    Plan(ObjectId, Option<Plan>),
    Pod(PodReport),
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Slot {
    Changed,
    Pipeline(ObjectId),
    Pod(usize),
}

impl actix::Message for ClusterMail {
    type Result = ();
}

impl Mail for ClusterMail {
    type Slot = Slot;

    fn slot(&self) -> Slot {
        match self {
            Self::Changed => Slot::Changed,
            Self::Plan(pipeline, _) => Slot::Pipeline(pipeline.clone()),
            Self::Pod(report) => Slot::Pod(report.ordinal),
        }
    }

    fn withdrawal(slot: Slot) -> Option<Self> {
        match slot {
            Slot::Pipeline(pipeline) => Some(Self::Plan(pipeline, None)),
            Slot::Changed | Slot::Pod(_) => None,
        }
    }
}

/// What a Pusher is to make of its pod.
#[derive(Clone, Debug)]
pub struct Assignment {
    /// Grows with each assignment, so that a report can say which one it answers.
    pub revision: u64,
    pub pod: PodState,
    /// With none, the Pusher only looks.
    pub wanted: Option<Wanted>,
    pub dialling: Dialling,
}

/// A Cluster's `connections`.
#[derive(Clone, Debug, Default)]
pub struct Dialling {
    pub handshake_first: bool,
    /// Shared by the Cluster's Pushers.
    pub pace: Option<Arc<DefaultDirectRateLimiter>>,
}

impl From<Connections> for Dialling {
    fn from(Connections { per_second, handshake_first }: Connections) -> Self {
        // A tenth of a second's worth at once keeps the rate even, and the steps few.
        let quota =
            |rate| Quota::per_second(rate).allow_burst(NonZeroU32::new(per_second / 10).unwrap_or(NonZeroU32::MIN));
        Self {
            handshake_first,
            pace: NonZeroU32::new(per_second).map(|rate| Arc::new(RateLimiter::direct(quota(rate)))),
        }
    }
}

impl actix::Message for Assignment {
    type Result = ();
}

impl Mail for Assignment {
    type Slot = ();

    fn slot(&self) {}
}

/// A pod as Kubernetes has it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PodState {
    /// No collector runs, for this reason.
    Down(String),
    Up {
        life: Life,
        access: Option<Arc<Access>>,
        equipment: Equipment,
    },
}

/// Another one means a new, empty collector.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Life {
    pub address: SocketAddr,
    pub uid: Name,
    pub restarts: i32,
    /// Whether the life before it was ended from outside.
    pub after_kill: bool,
}

impl PodState {
    pub(crate) fn life(&self) -> Option<&Life> {
        if let Self::Up { life, .. } = self { Some(life) } else { None }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct PodReport {
    pub ordinal: usize,
    pub revision: u64,
    pub contact: Contact,
    /// Every Target that the pod is to have, or may still have.
    pub targets: OrdMap<Key, Arc<ClusterState>>,
    /// How many of them are healthy.
    pub streaming: usize,
    pub failures: Failures,
    /// The devices that have dialled in to this pod.
    pub policies: PolicyStates,
    /// The pod's UID and a Target, if that has blocked the collector for good.
    pub wedged: Option<(Name, Key)>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Contact {
    /// No collector runs, so the pod surely collects nothing.
    Down(String),
    /// A collector runs but cannot be read or changed. It may be collecting anything.
    Failing(String),
    #[default]
    Delivering,
    /// The collector has taken all that is wanted.
    Settled,
}
