use std::sync::Arc;

use fleet_resources::{Name, ObjectId, target::ClusterState};
use fleet_supervision::Mail;
use imbl::OrdMap;
use serde_json::Value;

/// How each Target of one Cluster is, by the Target's name.
pub type TargetStates = OrdMap<Name, Arc<ClusterState>>;

/// Why each unusable Target of one Pipeline is so, by the Target's name.
pub type TargetProblems = OrdMap<Name, Arc<str>>;

#[derive(Clone)]
pub enum Report {
    /// The whole status of an object, from that object's own actor.
    Status(ObjectId, Arc<Value>),
    /// From a Cluster's actor, once it knows about all of its Targets.
    States(ObjectId, TargetStates),
    /// From a Pipeline's Resolver.
    Problems(ObjectId, TargetProblems),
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
            Self::States(object, _) | Self::Problems(object, _) => Slot::AboutTargets(object.clone()),
            Self::Event(_) | Self::Changed => Slot::Changed,
        }
    }

    fn withdrawal(slot: Slot) -> Option<Self> {
        match slot {
            Slot::Status(object) | Slot::AboutTargets(object) => Some(Self::Withdrawn(object)),
            Slot::Changed => None,
        }
    }
}
