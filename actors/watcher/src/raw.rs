//! Objects as they come off the wire: metadata decoded, the rest still text.
//!
//! Nothing that a user can store makes a [`Raw`] fail to decode, so no object can break the list
//! or the watch that carries it.

use std::{borrow::Cow, collections::BTreeMap};

use fleet_resources::Kind;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{OwnerReference, Time};
use kube::{
    Api, Client,
    core::{ApiResource, DynamicResourceScope, ObjectMeta, Resource},
};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

const MAX_ANNOTATION_BYTES: usize = 4096;

/// With `METADATA_ONLY`, the API server is asked to leave out everything else.
#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Raw<const METADATA_ONLY: bool = false> {
    #[serde(deserialize_with = "lean_metadata")]
    pub metadata: ObjectMeta,
    pub spec: Option<Box<RawValue>>,
    pub status: Option<Box<RawValue>>,
    pub data: Option<Box<RawValue>>,
    pub binary_data: Option<Box<RawValue>>,
}

/// Skips `managedFields`, which is large and nests as deeply as the object does.
fn lean_metadata<'de, D: Deserializer<'de>>(deserializer: D) -> Result<ObjectMeta, D::Error> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Lean {
        name: Option<String>,
        namespace: Option<String>,
        uid: Option<String>,
        resource_version: Option<String>,
        generation: Option<i64>,
        deletion_timestamp: Option<Time>,
        finalizers: Option<Vec<String>>,
        labels: Option<BTreeMap<String, String>>,
        annotations: Option<BTreeMap<String, String>>,
        owner_references: Option<Vec<OwnerReference>>,
    }
    let mut lean = Lean::deserialize(deserializer)?;
    // Others' annotations can be huge, and kubectl's holds a copy of a Secret's data.
    if let Some(annotations) = &mut lean.annotations {
        annotations.retain(|key, value| {
            key.starts_with(fleet_resources::GROUP)
                || (value.len() <= MAX_ANNOTATION_BYTES && !key.starts_with("kubectl.kubernetes.io/"))
        });
    }
    Ok(ObjectMeta {
        name: lean.name,
        namespace: lean.namespace,
        uid: lean.uid,
        resource_version: lean.resource_version,
        generation: lean.generation,
        deletion_timestamp: lean.deletion_timestamp,
        finalizers: lean.finalizers,
        labels: lean.labels,
        annotations: lean.annotations,
        owner_references: lean.owner_references,
        ..ObjectMeta::default()
    })
}

impl Raw {
    /// For calls about objects of a kind. An empty namespace means all, or none.
    pub fn api(client: Client, kind: Kind, namespace: &str) -> Api<Self> {
        match namespace {
            "" => Api::all_with(client, &kind.api_resource()),
            namespace => Api::namespaced_with(client, namespace, &kind.api_resource()),
        }
    }
}

impl Raw<true> {
    pub(crate) fn widen(self) -> Raw {
        Raw { metadata: self.metadata, spec: None, status: None, data: None, binary_data: None }
    }
}

/// kube logs objects with this, so it must not show their content.
impl<const METADATA_ONLY: bool> std::fmt::Debug for Raw<METADATA_ONLY> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Raw").field("name", &self.metadata.name).finish_non_exhaustive()
    }
}

impl<const METADATA_ONLY: bool> Resource for Raw<METADATA_ONLY> {
    type DynamicType = ApiResource;
    type Scope = DynamicResourceScope;

    fn kind(resource: &ApiResource) -> Cow<'_, str> {
        resource.kind.as_str().into()
    }

    fn group(resource: &ApiResource) -> Cow<'_, str> {
        resource.group.as_str().into()
    }

    fn version(resource: &ApiResource) -> Cow<'_, str> {
        resource.version.as_str().into()
    }

    fn plural(resource: &ApiResource) -> Cow<'_, str> {
        resource.plural.as_str().into()
    }

    fn metadata_api() -> bool {
        METADATA_ONLY
    }

    fn meta(&self) -> &ObjectMeta {
        &self.metadata
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.metadata
    }
}
