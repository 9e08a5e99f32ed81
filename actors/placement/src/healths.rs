//! The health of each Target of a Cluster, taken from the pod whose word on it counts.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use fleet_model::{
    Ordinal, TargetKey,
    health::{Cause, Fault, StreamHealth, TargetHealth, TargetHealths},
    set_if_changed,
};
use fleet_resources::intern;

use crate::pods::{PodRecord, Pods};

/// Whose word on a Target counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Witness {
    /// The Target has no pod, and so no health.
    Nobody,
    /// It is between this pod and another. It keeps its last health, unless this pod says that nothing flows.
    /// Having no health would mean that no Pipeline selects it.
    Leaving(Ordinal),
    Pod(Ordinal),
    /// This pod is lost, and no other has room.
    LostPod(Ordinal),
}

pub struct Healths {
    /// What a pod that could be reached last found out about each device.
    last_known: HashMap<TargetKey, Arc<TargetHealth>>,
    /// The Targets whose entry in `current` may be out of date.
    pub outdated: BTreeSet<TargetKey>,
    current: TargetHealths,
}

impl Healths {
    pub fn new(last_known: HashMap<TargetKey, Arc<TargetHealth>>) -> Self {
        Self { last_known, outdated: BTreeSet::new(), current: TargetHealths::new() }
    }

    pub fn current(&self) -> &TargetHealths {
        &self.current
    }

    pub fn last_known(&self, target: &TargetKey) -> Option<&Arc<TargetHealth>> {
        self.last_known.get(target)
    }

    /// Remembers what is known of the device itself, which helps the next pod that gets it.
    pub fn learn(&mut self, target: &TargetKey, health: &Arc<TargetHealth>) {
        if health.streams.values().any(|stream| *stream != StreamHealth::Starting) {
            self.last_known.insert(target.clone(), Arc::clone(health));
        }
    }

    pub fn forget(&mut self, target: &TargetKey) {
        self.last_known.remove(target);
    }

    pub fn refresh(&mut self, target: &TargetKey, witness: Witness, pods: &Pods) {
        let Some(name) = target.target_name() else { return };
        let health_on = |record: &PodRecord| record.report.as_ref()?.targets.get(target).cloned();
        let health = match witness {
            Witness::Nobody => return drop(self.current.remove(name)),
            // A busy pod can take minutes to let go, and the device may fail meanwhile.
            Witness::Leaving(pod) => pods.get(pod).and_then(health_on).filter(|health| !health.has_flowing_stream()),
            Witness::Pod(pod) => {
                pods.get(pod).and_then(health_on).or_else(|| pods.iter().find_map(|(_, record)| health_on(record)))
            }
            Witness::LostPod(pod) => pods.get(pod).and_then(health_on).map(|health| waiting_for_room(&health).into()),
        };
        if health.is_some() {
            set_if_changed(&mut self.current, &intern(name), health);
        }
    }
}

fn waiting_for_room(health: &TargetHealth) -> TargetHealth {
    let Some(fault) = health.fault() else { return health.clone() };
    let fault = Fault::new(Cause::NoRoom, format_args!("{fault}, and no other pod has room"));
    TargetHealth::down(health.pod.clone(), health.streams.keys(), &fault)
}
