//! When data last came, and how fast. These figures change all the time, so they are never stored in status.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, PoisonError},
    time::Instant,
};

use crate::{Name, SubscriptionKey, TargetKey};

#[derive(Clone, Debug, PartialEq)]
pub struct StreamActivity {
    pub target: TargetKey,
    pub subscription: SubscriptionKey,
    /// The last poll at which a message had come.
    pub last_data: Instant,
    pub messages_per_second: f64,
}

/// The streams of one pod that have delivered since this operator began to watch them, sorted by Target.
pub type PodActivity = Arc<[StreamActivity]>;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct PodName {
    pub namespace: Name,
    pub cluster: Name,
    pub pod: Name,
}

/// The latest figures of every pod. Pushers write them, and the metrics and the status page read them.
#[derive(Clone, Default)]
pub struct Activity(Arc<Mutex<BTreeMap<PodName, PodActivity>>>);

impl Activity {
    pub fn set(&self, pod: &PodName, streams: Option<PodActivity>) {
        let mut pods = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        match streams {
            Some(streams) => pods.insert(pod.clone(), streams),
            None => pods.remove(pod),
        };
    }

    pub fn pods(&self) -> BTreeMap<PodName, PodActivity> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub fn of_target(&self, target: &TargetKey) -> Vec<StreamActivity> {
        let pods = self.pods();
        pods.values().flat_map(|streams| streams.iter()).filter(|stream| stream.target == *target).cloned().collect()
    }
}
