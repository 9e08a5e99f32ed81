use std::sync::Arc;

use fleet_model::{
    health::{PolicyStates, TargetHealths},
    mail::Mail,
    plan::Connection,
};
use fleet_resources::{Name, ObjectId, condition::Condition, pipeline::OutputStatus};
use imbl::OrdMap;
use serde_json::Value;

use crate::Notice;

/// Why each unusable Target of one Pipeline is so, by the Target's name.
pub type TargetProblems = OrdMap<Name, Arc<str>>;

/// What one Pipeline says about the Targets that it selects and that are not suspended.
#[derive(Clone, Default)]
pub struct SelectedTargets {
    /// Only the names are read. The map is the plan's own, so it takes no memory.
    pub wanted: OrdMap<Name, Connection>,
    pub problems: TargetProblems,
}

/// How one Pipeline's copy of each Output is doing, by the Output's name.
pub type OutputStatuses = OrdMap<Name, OutputStatus>;

#[derive(Clone)]
pub enum Report {
    /// The whole status of an object, from that object's own actor.
    Status(ObjectId, Arc<Value>),
    /// From a Cluster's Placer, once it knows about all of its Targets.
    Health(ObjectId, TargetHealths, PolicyStates),
    /// From a Pipeline's Resolver, about the objects that it selects.
    Selected(ObjectId, SelectedTargets, OutputStatuses),
    /// From the renderer of an object with `cross` templates. None means that it has gone.
    Cross(ObjectId, Option<Vec<Condition>>),
    Event(Notice),
    /// From the Watcher: a stored status, or the set of objects, changed.
    Changed,
    /// The actor of this object has stopped for good.
    Withdrawn(ObjectId),
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Slot {
    Status(ObjectId),
    AboutOthers(ObjectId),
    Cross(ObjectId),
    Changed,
}

impl Mail for Report {
    type Slot = Slot;

    fn slot(&self) -> Slot {
        match self {
            Self::Status(object, _) | Self::Withdrawn(object) => Slot::Status(object.clone()),
            Self::Health(object, ..) | Self::Selected(object, ..) => Slot::AboutOthers(object.clone()),
            Self::Cross(object, _) => Slot::Cross(object.clone()),
            Self::Event(_) | Self::Changed => Slot::Changed,
        }
    }

    fn withdrawal(slot: Slot) -> Option<Self> {
        match slot {
            Slot::Status(object) | Slot::AboutOthers(object) => Some(Self::Withdrawn(object)),
            Slot::Cross(object) => Some(Self::Cross(object, None)),
            Slot::Changed => None,
        }
    }
}
