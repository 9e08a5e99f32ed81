//! Writes the Targets' statuses in the order that the real scheduler chooses.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use fleet_model::{
    TargetKey, changed_keys,
    health::{TargetHealth, TargetHealths},
    output::OutputHealth,
};
use fleet_resources::{Kind, ObjectKey};
use fleet_status::{WriteOutcome, WriteScheduler, cluster_state, target_health};

use crate::{Namespace, fleet};

const WRITE_TIME: Duration = Duration::from_millis(10);
/// An admission webhook may be slow to say no.
const DENIAL_TIME: Duration = Duration::from_secs(2);
const NEIGHBOUR: &str = "a-neighbour";
const NEIGHBOURS_TARGETS: usize = 100;

/// The API server's side.
#[derive(Default)]
pub struct StatusStore {
    pub targets: HashMap<TargetKey, Arc<TargetHealth>>,
    /// What the Pipeline was last told about the Output that sends to the sink.
    pub sink: Option<OutputHealth>,
    denials: Vec<(Namespace, Instant)>,
}

impl StatusStore {
    pub fn deny(&mut self, namespace: Namespace, until: Instant) {
        self.denials.push((namespace, until));
    }

    pub fn denies(&self, namespace: Namespace, now: Instant) -> bool {
        self.denials.iter().any(|(denied, until)| *denied == namespace && now < *until)
    }
}

#[derive(Default)]
pub struct StatusWriter {
    scheduler: WriteScheduler,
    healths: TargetHealths,
    /// The writes that are under way, each with when and how it ends.
    writes: Vec<(Instant, ObjectKey, WriteOutcome)>,
}

impl StatusWriter {
    pub fn publish(&mut self, healths: TargetHealths, now: Instant) {
        for name in changed_keys(&self.healths, &healths) {
            self.scheduler.push(ObjectKey::new(Kind::Target, fleet::NAMESPACE, Arc::clone(name)), now);
        }
        self.healths = healths;
    }

    pub fn change_neighbours(&mut self, now: Instant) {
        for device in 0..NEIGHBOURS_TARGETS {
            self.scheduler.push(ObjectKey::new(Kind::Target, NEIGHBOUR, fleet::device_name(device)), now);
        }
    }

    pub fn advance(&mut self, store: &mut StatusStore, now: Instant) {
        for (_, key, outcome) in self.writes.extract_if(.., |(end, ..)| *end <= now) {
            self.scheduler.finish(key, outcome, now);
        }
        while let Some(key) = self.scheduler.start(now) {
            let namespace = if *key.namespace == *NEIGHBOUR { Namespace::Neighbour } else { Namespace::Own };
            if store.denies(namespace, now) {
                self.writes.push((now + DENIAL_TIME, key, WriteOutcome::Failed));
                continue;
            }
            if namespace == Namespace::Own {
                self.store(&key, store);
            }
            self.writes.push((now + WRITE_TIME, key, WriteOutcome::Written));
        }
    }

    /// Only what a status can hold is stored.
    fn store(&self, key: &ObjectKey, store: &mut StatusStore) {
        let target = TargetKey::new(&key.namespace, &key.name);
        match self.healths.get(&key.name) {
            Some(health) => store.targets.insert(target, target_health(&cluster_state(health)).into()),
            None => store.targets.remove(&target),
        };
    }

    pub fn next_event(&self) -> Option<Instant> {
        self.writes.iter().map(|(end, ..)| *end).chain(self.scheduler.next_due()).min()
    }
}
