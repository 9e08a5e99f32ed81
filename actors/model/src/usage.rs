//! What a collector takes of its pod, and what the pod allows.

use strum::Display;

use crate::{Ordinal, activity::PodActivity};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display)]
#[strum(serialize_all = "lowercase")]
pub enum Resource {
    Memory,
    Cpu,
}

impl Resource {
    pub const ALL: [Self; 2] = [Self::Memory, Self::Cpu];
}

/// An amount is missing where there is no limit, or no measurement.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Amounts {
    pub memory_bytes: Option<u64>,
    pub millicores: Option<u64>,
}

impl Amounts {
    pub fn get(self, resource: Resource) -> Option<u64> {
        match resource {
            Resource::Memory => self.memory_bytes,
            Resource::Cpu => self.millicores,
        }
    }
}

/// A Pusher sends this every few seconds. It is no part of its report, which changes only with a state.
#[derive(Clone, Debug, Default)]
pub struct PodUsage {
    pub ordinal: Ordinal,
    pub used: Amounts,
    pub streams: PodActivity,
}
