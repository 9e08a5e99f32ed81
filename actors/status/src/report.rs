use std::sync::Arc;

use fleet_resources::{Name, ObjectId, condition::Condition, target::ClusterState};
use fleet_supervision::Mail;
use imbl::OrdMap;
use serde_json::Value;

/// How each Target of one Cluster is, by the Target's name.
pub type TargetStates = OrdMap<Name, Arc<ClusterState>>;

/// Why each unusable Target of one Pipeline is so, by the Target's name.
pub type TargetProblems = OrdMap<Name, Arc<str>>;

/// The devices of each TunnelTargetPolicy that a Cluster's Pipelines select, by the policy's name.
pub type PolicyStates = OrdMap<Name, Attendance>;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Attendance {
    pub connected: usize,
    pub streaming: usize,
    /// One device that does not stream, with the cause.
    pub failure: Option<String>,
    /// The reason and message, if the policy cannot work in this Cluster.
    pub obstacle: Option<(&'static str, String)>,
}

impl Attendance {
    pub fn add(&mut self, other: &Self) {
        self.connected += other.connected;
        self.streaming += other.streaming;
        self.failure = self.failure.take().or_else(|| other.failure.clone());
        self.obstacle = self.obstacle.take().or_else(|| other.obstacle.clone());
    }
}

#[derive(Clone)]
pub enum Report {
    /// The whole status of an object, from that object's own actor.
    Status(ObjectId, Arc<Value>),
    /// From a Cluster's actor, once it knows about all of its Targets.
    States(ObjectId, TargetStates, PolicyStates),
    /// From a Pipeline's Resolver.
    Problems(ObjectId, TargetProblems),
    /// From the Observer of an object with `cross` templates. None means that it has gone.
    Cross(ObjectId, Option<Vec<Condition>>),
    Event(Notice),
    /// From the Watcher: a stored status, or the set of objects, changed.
    Changed,
    /// The actor of this object has stopped for good.
    Withdrawn(ObjectId),
}

/// A Kubernetes Event to publish.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Notice {
    pub object: ObjectId,
    pub warning: bool,
    pub reason: String,
    pub message: String,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Slot {
    Status(ObjectId),
    AboutTargets(ObjectId),
    Cross(ObjectId),
    Changed,
}

impl actix::Message for Report {
    type Result = ();
}

impl Mail for Report {
    type Slot = Slot;

    fn slot(&self) -> Slot {
        match self {
            Self::Status(object, _) | Self::Withdrawn(object) => Slot::Status(object.clone()),
            Self::States(object, ..) | Self::Problems(object, _) => Slot::AboutTargets(object.clone()),
            Self::Cross(object, _) => Slot::Cross(object.clone()),
            Self::Event(_) | Self::Changed => Slot::Changed,
        }
    }

    fn withdrawal(slot: Slot) -> Option<Self> {
        match slot {
            Slot::Status(object) | Slot::AboutTargets(object) => Some(Self::Withdrawn(object)),
            Slot::Cross(object) => Some(Self::Cross(object, None)),
            Slot::Changed => None,
        }
    }
}
