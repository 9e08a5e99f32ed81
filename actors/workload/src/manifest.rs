//! One object that a Cluster should have.

use std::collections::BTreeMap;

use fleet_resources::{Kind, MANAGED_BY, ObjectId};
use fleet_watcher::Meta;
use kube::core::ObjectMeta;
use serde::Serialize;
use serde_json::{Value, json};

use crate::names;

#[derive(Clone, Debug, PartialEq)]
pub struct Manifest {
    pub kind: Kind,
    pub name: String,
    pub body: Value,
    /// Whether it also replaces all that the Go operator set.
    pub supersedes: bool,
    /// A merge patch to send first. It removes what the API server has filled in, which no apply can.
    pub clears: Option<Value>,
}

impl Manifest {
    pub fn new(kind: Kind, object: &impl Serialize) -> Self {
        let body = json!(object);
        Self {
            kind,
            name: body["metadata"]["name"].as_str().unwrap_or_default().to_owned(),
            body,
            supersedes: false,
            clears: None,
        }
    }
}

/// Gives an object its name, our labels and its owner.
pub fn metadata(cluster: &ObjectId, name: String) -> ObjectMeta {
    ObjectMeta {
        name: Some(name),
        labels: Some(names::labels(&cluster.key.name)),
        owner_references: Some(vec![cluster.as_controller()]),
        ..ObjectMeta::default()
    }
}

/// Adds labels and annotations. Those that `metadata` has already win.
pub fn decorated(
    mut metadata: ObjectMeta,
    labels: BTreeMap<String, String>,
    annotations: BTreeMap<String, String>,
) -> ObjectMeta {
    metadata.labels = Some(labels.into_iter().chain(metadata.labels.unwrap_or_default()).collect());
    metadata.annotations = Some(annotations).filter(|annotations| !annotations.is_empty());
    metadata
}

/// Puts the operator's own entries over a user's labels or annotations.
pub fn overlaid<'a>(
    users: &BTreeMap<String, String>,
    ours: impl IntoIterator<Item = (&'a str, &'a str)>,
) -> BTreeMap<String, String> {
    users.clone().into_iter().chain(string_map(ours)).collect()
}

pub fn string_map<'a>(entries: impl IntoIterator<Item = (&'a str, &'a str)>) -> BTreeMap<String, String> {
    entries.into_iter().map(|(key, value)| (key.to_owned(), value.to_owned())).collect()
}

/// Whether the Cluster controls an object, or may take it over from cert-manager.
pub fn belongs_to(cluster: &ObjectId, meta: &Meta) -> bool {
    meta.is_controlled_by(cluster)
        || (meta.controller.is_none() && meta.annotations.get(names::CLUSTER_UID) == Some(&cluster.uid))
}

/// Whether the Cluster may write an object that has the name of one of its own. An orphan is adopted, but never deleted.
pub fn may_write(cluster: &ObjectId, meta: &Meta) -> bool {
    belongs_to(cluster, meta) || meta.is_orphan_with(&[MANAGED_BY, (names::CLUSTER_LABEL, &cluster.key.name)])
}
