//! Decides which of a Cluster's objects to apply or delete. No I/O.
//!
//! An object is in order if neither it nor its manifest changed since we applied it. Comparing
//! their fields instead would mean knowing every default and normal form of the API server.

use std::{collections::BTreeMap, time::Duration};

use fleet_resources::{Kind, Name, ObjectId, text::digest};
use fleet_supervision::RetryDelay;
use fleet_watcher::{Meta, Namespace};
use tokio::time::Instant;

use crate::{
    manifests::Manifest,
    names,
    owned::{Change, Outcome},
};

/// How long the cache may go on showing an object as it was before our write.
const CACHE_LAG: Duration = Duration::from_secs(2);
const FIRST_RETRY: Duration = Duration::from_millis(500);
const LONGEST_RETRY: Duration = Duration::from_mins(1);

/// Our last write to an object.
struct Written {
    /// The manifest's digest; empty for a deletion.
    manifest: String,
    before: Option<Meta>,
    outcome: Outcome,
    /// Until then it is left alone unless it, or its manifest, changes again.
    patience: Instant,
    retry: RetryDelay,
}

#[derive(Default)]
pub struct Workload {
    written: BTreeMap<(Kind, Name), Written>,
    changed_anything: bool,
}

#[derive(Debug, Default)]
pub struct Review {
    /// The first thing to do. Only one is done at a time, since their order matters.
    pub change: Option<Change>,
    pub problems: Vec<String>,
    /// Whether the cache has yet to show an apply. It then still shows the pods from before as up to date.
    pub lagging: bool,
    /// When to review again if nothing changes.
    pub again: Option<Instant>,
}

fn fingerprint(manifest: &Manifest) -> String {
    digest(manifest.body.to_string(), 16)
}

/// Whether the Cluster controls an object, or may take it over from cert-manager.
pub fn belongs_to(cluster: &ObjectId, meta: &Meta) -> bool {
    meta.controller.as_deref().or_else(|| meta.annotations.get(names::CLUSTER_UID)) == Some(&cluster.uid)
}

impl Workload {
    /// With `spare`, the manifests are complete. The Cluster's other Services are then deleted, and
    /// those of the spare objects that have no manifest.
    pub fn review(
        &mut self,
        cluster: &ObjectId,
        manifests: Vec<Manifest>,
        spare: Option<&[(Kind, String)]>,
        namespace: &Namespace,
        now: Instant,
    ) -> Review {
        let wanted: Vec<_> =
            manifests.iter().map(|manifest| (manifest.kind, Name::from(manifest.name.as_str()))).collect();
        let services = namespace.services.values().map(|service| (Kind::Service, &service.meta));
        let prune = spare.is_some();
        let spare = spare.into_iter().flatten().filter_map(|(kind, name)| Some((*kind, namespace.meta(*kind, name)?)));
        let surplus = services.chain(spare).filter(|(kind, meta)| {
            let made_here = belongs_to(cluster, meta) && meta.labels.get(names::CLUSTER_LABEL).is_some();
            prune && made_here && !wanted.contains(&(*kind, meta.name.clone()))
        });
        let surplus: Vec<_> = surplus.collect();
        self.written.retain(|key, _| {
            !prune || wanted.contains(key) || surplus.iter().any(|(kind, meta)| (*kind, &meta.name) == (key.0, &key.1))
        });

        let mut review = Review::default();
        let mut config_in_order = true;
        for manifest in manifests {
            let (kind, live) = (manifest.kind, namespace.meta(manifest.kind, &manifest.name));
            let in_order = if live.is_some_and(|live| !belongs_to(cluster, live)) {
                review
                    .problems
                    .push(format!("{kind} \"{}\" exists and does not belong to this Cluster", manifest.name));
                false
            } else if kind == Kind::StatefulSet && !config_in_order {
                false
            } else {
                self.consider(Change::Apply(manifest, live.cloned()), live, now, &mut review)
            };
            config_in_order &= in_order || kind != Kind::ConfigMap;
        }
        for (kind, meta) in surplus {
            self.consider(Change::Delete(kind, meta.clone()), Some(meta), now, &mut review);
        }
        review
    }

    /// False while all applies have only confirmed what an earlier operator left.
    pub fn has_changed_anything(&self) -> bool {
        self.changed_anything
    }

    /// Proposes `change` unless it was made, or tried, just now. True if the object is in order.
    fn consider(&self, change: Change, live: Option<&Meta>, now: Instant, review: &mut Review) -> bool {
        let ((kind, name), manifest) = identify(&change);
        let written = self.written.get(&(kind, name.clone())).filter(|written| written.manifest == manifest);
        if let Some(Written { outcome: Err(cause), .. }) = written {
            review.problems.push(format!("cannot write {kind} \"{name}\": {cause}"));
        }
        match written {
            Some(written) if written.outcome.as_ref().is_ok_and(|after| after.as_ref() == live) => true,
            Some(written) if written.before.as_ref() == live && now < written.patience => {
                review.again = Some(review.again.map_or(written.patience, |again| again.min(written.patience)));
                review.lagging |= written.outcome.is_ok() && matches!(change, Change::Apply(..));
                written.outcome.is_ok()
            }
            _ => {
                review.change.get_or_insert(change);
                false
            }
        }
    }

    /// Notes how a change went. Returns the reason and message of its Event, if it did anything.
    pub fn record(&mut self, change: &Change, outcome: Outcome, now: Instant) -> Option<(&'static str, String)> {
        let (key, manifest) = identify(change);
        let earlier = self.written.remove(&key);
        let same_manifest =
            earlier.as_ref().is_some_and(|earlier| earlier.manifest == manifest && earlier.outcome.is_ok());
        let before = match change {
            Change::Apply(_, live) => live.clone(),
            Change::Delete(_, live) => Some(live.clone()),
        };
        let reason = match (change, &outcome) {
            (_, Err(_)) => None,
            (Change::Delete(..), _) => (!same_manifest).then_some("Deleted"),
            (_, Ok(after)) if *after == before => None,
            _ if same_manifest => Some("Repaired"),
            _ if before.is_none() => Some("Created"),
            _ => Some("Updated"),
        };
        let event = reason.map(|reason| (reason, format!("{reason} {} {}", key.0, key.1)));
        self.changed_anything |= event.is_some();
        let failing = earlier.filter(|earlier| earlier.outcome.is_err());
        let mut retry = failing.map_or_else(|| RetryDelay::new(FIRST_RETRY, LONGEST_RETRY), |earlier| earlier.retry);
        let patience = now + if outcome.is_ok() { CACHE_LAG } else { retry.advance() };
        self.written.insert(key, Written { manifest, before, outcome, patience, retry });
        event
    }
}

fn identify(change: &Change) -> ((Kind, Name), String) {
    match change {
        Change::Apply(manifest, _) => ((manifest.kind, manifest.name.as_str().into()), fingerprint(manifest)),
        Change::Delete(kind, live) => ((*kind, live.name.clone()), String::new()),
    }
}

#[cfg(test)]
mod tests {
    use fleet_resources::ObjectKey;
    use fleet_watcher::Snapshot;
    use serde_json::json;

    use super::*;

    #[test]
    fn an_apply_counts_only_once_the_cache_shows_it() {
        let cluster = ObjectId { key: ObjectKey::new(Kind::Cluster, "net", "c"), uid: "uid".into() };
        let cached = |generation| {
            let set = json!({"metadata": {"name": "s", "generation": generation, "ownerReferences": [cluster.as_controller()]}});
            let (mut snapshot, key) = (Snapshot::offline(), ObjectKey::new(Kind::StatefulSet, "net", "s"));
            snapshot.insert(&key, &serde_json::from_str(&set.to_string()).unwrap());
            snapshot.namespace("net").clone()
        };
        let (mut workload, now) = (Workload::default(), Instant::now());
        let review = |workload: &mut Workload, generation| {
            let manifest = Manifest { kind: Kind::StatefulSet, name: "s".into(), body: json!({}), supersedes: false };
            workload.review(&cluster, vec![manifest], None, &cached(generation), now)
        };
        let change = review(&mut workload, 1).change.unwrap();
        workload.record(&change, Ok(cached(2).meta(Kind::StatefulSet, "s").cloned()), now);
        assert!(matches!(review(&mut workload, 1), Review { change: None, lagging: true, .. }));
        assert!(matches!(review(&mut workload, 2), Review { change: None, lagging: false, .. }));
    }
}
