//! Decides which of a Cluster's objects to apply or delete. No I/O.
//!
//! An object is in order if neither it nor its manifest changed since we applied it. Comparing
//! their fields instead would mean knowing every default and normal form of the API server.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use fleet_model::RetryDelay;
use fleet_resources::{Kind, Name, ObjectId, ObjectKey, text::digest};
use fleet_watcher::{ApiFailure, Meta, Namespace, Unreadable};
use strum::{Display, IntoStaticStr};

use crate::{
    manifest::{Manifest, may_write},
    names,
};

/// How long the cache may go on showing an object as it was before our write.
const CACHE_LAG: Duration = Duration::from_secs(2);
const FIRST_RETRY: Duration = Duration::from_millis(500);
const LONGEST_RETRY: Duration = Duration::from_mins(1);

#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    /// The metadata is that of the object as it is now, if it exists.
    Apply(Manifest, Option<Meta>),
    Delete(Kind, Meta),
    /// Lets a pod become ready.
    OpenGate(Meta),
}

impl Change {
    pub fn object(&self) -> (Kind, Name) {
        match self {
            Self::Apply(manifest, _) => (manifest.kind, manifest.name.as_str().into()),
            Self::Delete(kind, live) => (*kind, live.name.clone()),
            Self::OpenGate(pod) => (Kind::Pod, pod.name.clone()),
        }
    }

    fn live(&self) -> Option<&Meta> {
        match self {
            Self::Apply(_, live) => live.as_ref(),
            Self::Delete(_, live) | Self::OpenGate(live) => Some(live),
        }
    }

    /// Tells two changes to one object apart. A deletion has none.
    fn digest(&self) -> Option<String> {
        match self {
            Self::Apply(manifest, _) => Some(digest(manifest.body.to_string(), 16)),
            Self::OpenGate(_) => Some(names::FILLED_GATE.to_owned()),
            Self::Delete(..) => None,
        }
    }
}

/// The object's metadata after the change. A deleted object has none.
pub type Outcome = Result<Option<Meta>, ApiFailure>;

/// What a change came to. The variant's name is the reason of its Event.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, IntoStaticStr)]
pub enum Written {
    Created,
    Updated,
    /// Someone else had changed or deleted the object.
    Repaired,
    Deleted,
}

/// Why one of the Cluster's objects is not as it should be.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ObjectProblem {
    #[error("{0} \"{1}\" exists and does not belong to this Cluster")]
    NotOurs(Kind, Name),
    #[error("cannot write {0} \"{1}\": {2}")]
    WriteFailed(Kind, Name, ApiFailure),
    #[error("{0} cannot be read: {1}")]
    Unreadable(ObjectKey, Unreadable),
}

impl ObjectProblem {
    /// The name of the Service that it is about, if it is about one.
    pub fn service(&self) -> Option<&str> {
        match self {
            Self::NotOurs(Kind::Service, name) | Self::WriteFailed(Kind::Service, name, _) => Some(name),
            _ => None,
        }
    }
}

/// Our last write to an object.
struct LastWrite {
    digest: Option<String>,
    before: Option<Meta>,
    outcome: Outcome,
    /// Until then the object is left alone, unless it or its manifest changes again.
    repeat_from: Instant,
    retry: RetryDelay,
}

#[derive(Default)]
pub struct ObjectSync {
    writes: BTreeMap<(Kind, Name), LastWrite>,
    has_changed_anything: bool,
}

#[derive(Debug, Default)]
pub struct Review {
    /// The first thing to do. Only one is done at a time, since their order matters.
    pub change: Option<Change>,
    pub problems: Vec<ObjectProblem>,
    /// Whether the cache has yet to show an apply. It then still shows the pods from before as up to date.
    pub lagging: bool,
    /// When to review again if nothing changes.
    pub again: Option<Instant>,
}

impl ObjectSync {
    pub fn review(
        &mut self,
        cluster: &ObjectId,
        manifests: Vec<Manifest>,
        others: Vec<Change>,
        namespace: &Namespace,
        now: Instant,
    ) -> Review {
        let applies = manifests.into_iter().map(|manifest| {
            let live = namespace.meta(manifest.kind, &manifest.name).cloned();
            Change::Apply(manifest, live)
        });
        let changes: Vec<_> = applies.chain(others).collect();
        let objects: std::collections::BTreeSet<_> = changes.iter().map(Change::object).collect();
        self.writes.retain(|object, _| objects.contains(object));

        let mut review = Review::default();
        let mut config_is_in_order = true;
        for change in changes {
            let (kind, name) = change.object();
            let is_in_order = match &change {
                Change::Apply(_, Some(live)) if !may_write(cluster, live) => {
                    review.problems.push(ObjectProblem::NotOurs(kind, name));
                    false
                }
                Change::Apply(..) if kind == Kind::StatefulSet && !config_is_in_order => false,
                _ => self.consider(change, now, &mut review),
            };
            config_is_in_order &= is_in_order || kind != Kind::ConfigMap;
        }
        review
    }

    /// This is false while all applies have only confirmed what an earlier operator left.
    pub fn has_changed_anything(&self) -> bool {
        self.has_changed_anything
    }

    /// Proposes `change` unless it was made, or tried, just now. Returns whether the object is in order.
    fn consider(&self, change: Change, now: Instant, review: &mut Review) -> bool {
        let (kind, name) = change.object();
        let last = self.writes.get(&(kind, name.clone())).filter(|last| last.digest == change.digest());
        if let Some(LastWrite { outcome: Err(cause), .. }) = last {
            review.problems.push(ObjectProblem::WriteFailed(kind, name, cause.clone()));
        }
        match last {
            Some(last) if last.outcome.as_ref().is_ok_and(|after| after.as_ref() == change.live()) => true,
            Some(last) if last.before.as_ref() == change.live() && now < last.repeat_from => {
                review.again = Some(review.again.map_or(last.repeat_from, |again| again.min(last.repeat_from)));
                review.lagging |= last.outcome.is_ok() && matches!(change, Change::Apply(..));
                last.outcome.is_ok()
            }
            _ => {
                review.change.get_or_insert(change);
                false
            }
        }
    }

    /// Notes how a change went, and returns what it did, if anything.
    pub fn record(&mut self, change: &Change, outcome: Outcome, now: Instant) -> Option<(Written, Kind, Name)> {
        let (kind, name) = change.object();
        let digest = change.digest();
        let before = change.live().cloned();
        let earlier = self.writes.remove(&(kind, name.clone()));
        let is_repeat = earlier.as_ref().is_some_and(|earlier| earlier.digest == digest && earlier.outcome.is_ok());
        let written = match (change, &outcome) {
            (_, Err(_)) => None,
            (Change::Delete(..), _) => (!is_repeat).then_some(Written::Deleted),
            (_, Ok(after)) if *after == before => None,
            _ if is_repeat => Some(Written::Repaired),
            _ if before.is_none() => Some(Written::Created),
            _ => Some(Written::Updated),
        };
        self.has_changed_anything |= written.is_some();
        let failing = earlier.filter(|earlier| earlier.outcome.is_err());
        let mut retry = failing.map_or_else(|| RetryDelay::new(FIRST_RETRY, LONGEST_RETRY), |earlier| earlier.retry);
        let repeat_from = now + if outcome.is_ok() { CACHE_LAG } else { retry.advance() };
        self.writes.insert((kind, name.clone()), LastWrite { digest, before, outcome, repeat_from, retry });
        Some((written?, kind, name))
    }
}

#[cfg(test)]
mod tests {
    use fleet_watcher::Snapshot;
    use serde_json::json;

    use super::*;

    #[test]
    fn an_apply_counts_only_once_the_cache_shows_it() {
        let cluster = ObjectId { key: ObjectKey::new(Kind::Cluster, "net", "c"), uid: "uid".into() };
        let cached = |generation| {
            let set = json!({"metadata": {"name": "s", "generation": generation, "ownerReferences": [cluster.as_controller()]}});
            let mut snapshot = Snapshot::offline();
            snapshot.insert(
                &ObjectKey::new(Kind::StatefulSet, "net", "s"),
                &serde_json::from_str(&set.to_string()).unwrap(),
            );
            snapshot.namespace("net").clone()
        };
        let mut sync = ObjectSync::default();
        let now = Instant::now();
        let review = |sync: &mut ObjectSync, generation| {
            let manifest = Manifest::new(Kind::StatefulSet, &json!({"metadata": {"name": "s"}}));
            sync.review(&cluster, vec![manifest], Vec::new(), &cached(generation), now)
        };
        let change = review(&mut sync, 1).change.unwrap();
        sync.record(&change, Ok(cached(2).meta(Kind::StatefulSet, "s").cloned()), now);
        assert!(matches!(review(&mut sync, 1), Review { change: None, lagging: true, .. }));
        assert!(matches!(review(&mut sync, 2), Review { change: None, lagging: false, .. }));
    }
}
