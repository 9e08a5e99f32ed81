//! An object as a read gives it. Local reads and `/katalog` both come from here, so they cannot differ.

use std::collections::BTreeMap;

use fleet_resources::{Kind, LabelSelector, Labels, Name, ObjectKey};
use fleet_supervision::{ActorStats, Supervisor};
use fleet_watcher::{Meta, Snapshot, Unavailable};
use serde_json::{Value, json};

/// The most objects in one result.
pub const MAX_ITEMS: usize = 1_000;
const CHILDREN_SHOWN: usize = 100;

/// What views are made from.
#[derive(Clone, Copy)]
pub struct Viewer<'a> {
    pub snapshot: &'a Snapshot,
    pub supervisor: &'a Supervisor,
}

/// Why the operator cannot tell whether an object exists.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unwatched {
    #[error("the operator does not watch the namespace {0}")]
    Namespace(String),
    #[error(transparent)]
    Kind(Unavailable),
}

/// The view of an object that does not exist. It has all the keys of one that does, so templates can use them.
pub fn absent(namespace: &str, name: &str) -> Value {
    json!({
        "found": "false", "name": name, "namespace": namespace, "generation": 0, "labels": {}, "annotations": {},
        "spec": {}, "status": {}, "ready": false, "readyReason": "", "readyMessage": "", "children": {}, "metrics": {},
    })
}

pub fn metadata(namespace: &str, meta: &Meta) -> Value {
    let map = |labels: &Labels| json!(labels.iter().collect::<BTreeMap<_, _>>());
    json!({
        "name": meta.name, "namespace": namespace, "generation": meta.generation,
        "labels": map(&meta.labels), "annotations": map(&meta.annotations),
    })
}

/// `base` with the keys of `more`.
pub fn overlaid(mut base: Value, more: Value) -> Value {
    if let (Value::Object(base), Value::Object(more)) = (&mut base, more) {
        base.extend(more.into_iter().filter(|(_, value)| !value.is_null()));
    }
    base
}

pub fn child_kinds(kind: Kind) -> &'static [Kind] {
    match kind {
        Kind::Cluster => &[Kind::StatefulSet, Kind::Service],
        Kind::TargetSource => &[Kind::Target],
        _ => &[],
    }
}

pub fn metrics(stats: &ActorStats) -> Value {
    json!({
        "workers": stats.actors, "queueDepth": stats.waiting_messages, "messages": stats.messages,
        "restarts": stats.restarts, "busySeconds": stats.busy_seconds, "lastSuccessTimestamp": stats.last_success,
    })
}

/// Removes the fields that are not set, as the API server would.
fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|_, value| !value.is_null());
            fields.values_mut().for_each(drop_nulls);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}

impl Viewer<'_> {
    /// Checks that the cache would have such an object if it existed. An empty `namespace` stands for any.
    pub fn check_watched(&self, kind: Kind, namespace: &str) -> Result<(), Unwatched> {
        if kind.is_namespaced() && !namespace.is_empty() && !self.snapshot.watches(namespace) {
            return Err(Unwatched::Namespace(namespace.to_owned()));
        }
        match self.snapshot.unavailable(kind, namespace) {
            Some(reason) => Err(Unwatched::Kind(reason)),
            None => Ok(()),
        }
    }

    /// Sorted by namespace and name.
    pub fn find(&self, kind: Kind, labels: &LabelSelector, admits: impl Fn(&Name) -> bool) -> Vec<ObjectKey> {
        let namespaces = self.snapshot.namespaces().filter(|(name, _)| admits(name));
        let found = namespaces.flat_map(|(name, namespace)| {
            let matching = namespace.metas(kind).filter(|meta| labels.matches(&meta.labels));
            matching.map(move |meta| ObjectKey::new(kind, name.clone(), meta.name.clone()))
        });
        found.collect()
    }

    pub fn status(&self, key: &ObjectKey) -> Value {
        self.snapshot.status(key).and_then(|json| serde_json::from_str(json).ok()).unwrap_or_else(|| json!({}))
    }

    /// The view has the stored spec, with its templates unrendered, so that two objects can read each other.
    pub fn object(&self, key: &ObjectKey) -> Value {
        let namespace = self.snapshot.namespace(&key.namespace);
        let base = absent(&key.namespace, &key.name);
        let Some(meta) = namespace.meta(key.kind, &key.name) else { return base };
        let mut spec = namespace.spec(key.kind, &key.name).and_then(Result::ok).unwrap_or_default();
        drop_nulls(&mut spec);
        let children = child_kinds(key.kind).iter().map(|kind| {
            let owned = namespace
                .metas(*kind)
                .filter(|child| child.controller.as_ref() == Some(&meta.uid))
                .take(CHILDREN_SHOWN);
            let owned =
                owned.map(|child| json!({"kind": kind.as_str(), "name": child.name, "namespace": key.namespace}));
            (kind.as_str().to_lowercase(), owned.collect::<Value>())
        });
        let status = self.status(key);
        let ready = ready(&status);
        let found = json!({
            "found": "true", "spec": spec, "status": status, "children": children.collect::<Value>(),
            "ready": ready["status"] == "True", "readyReason": ready["reason"], "readyMessage": ready["message"],
            "metrics": metrics(&self.supervisor.stats(key.kind.as_str(), Some((&key.namespace, &key.name)))),
        });
        overlaid(overlaid(base, metadata(&key.namespace, meta)), found)
    }
}

/// The `Ready` condition, or null.
pub fn ready(status: &Value) -> &Value {
    let mut conditions = status["conditions"].as_array().into_iter().flatten();
    conditions.find(|condition| condition["type"] == "Ready").unwrap_or(&Value::Null)
}
