//! When data last came, and how fast. These figures change all the time, so they are never stored in status.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Instant,
};

use crate::{Name, SubscriptionKey, TargetKey, usage::Amounts};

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

#[derive(Clone, Debug, Default)]
pub struct PodFigures {
    pub streams: PodActivity,
    pub used: Amounts,
}

/// The latest figures of every pod. Pushers write them, and the metrics and the status page read them.
#[derive(Clone, Default)]
pub struct Activity(Arc<Mutex<BTreeMap<PodName, PodFigures>>>);

impl Activity {
    pub fn update(&self, pod: &PodName, change: impl FnOnce(&mut PodFigures)) {
        change(self.lock().entry(pod.clone()).or_default());
    }

    pub fn remove(&self, pod: &PodName) {
        self.lock().remove(pod);
    }

    pub fn pods(&self) -> BTreeMap<PodName, PodFigures> {
        self.lock().clone()
    }

    fn lock(&self) -> MutexGuard<'_, BTreeMap<PodName, PodFigures>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
