//! Makes Kubernetes objects match their manifests, touching only those that the Cluster owns.

use fleet_resources::{Kind, MANAGER, text::api_failure};
use fleet_watcher::{Meta, Raw};
use kube::{
    Api, Client,
    api::{DeleteParams, DynamicObject, Patch, PatchParams, Preconditions},
};
use serde_json::{Value, json};

use crate::manifests::Manifest;

#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    /// With the object as it is now, if it exists.
    Apply(Manifest, Option<Meta>),
    Delete(Kind, Meta),
}

/// The object as it is after an apply.
pub type Outcome = Result<Option<Meta>, String>;

pub async fn perform(client: &Client, namespace: &str, change: &Change) -> Outcome {
    let api = |kind| Raw::api(client.clone(), kind, namespace);
    let result = match change {
        Change::Apply(manifest, live) => {
            if manifest.supersedes {
                inherit_fields(client, namespace, manifest).await.map_err(|error| api_failure(&error))?;
            }
            apply(&api(manifest.kind), manifest, live.as_ref()).await.map(|raw| Some(Meta::of(manifest.kind, &raw)))
        }
        Change::Delete(kind, Meta { name, uid, .. }) => {
            delete(client, namespace, *kind, name, uid).await.map(|()| None)
        }
    };
    result.map_err(|error| api_failure(&error))
}

/// Deletes an object if it is still the one with this UID.
pub async fn delete(client: &Client, namespace: &str, kind: Kind, name: &str, uid: &str) -> kube::Result<()> {
    let parameters =
        DeleteParams::background().preconditions(Preconditions { uid: Some(uid.to_owned()), resource_version: None });
    match Api::<Raw>::namespaced_with(client.clone(), namespace, &kind.api_resource()).delete(name, &parameters).await {
        Err(kube::Error::Api(refusal)) if refusal.is_not_found() || refusal.is_conflict() => Ok(()),
        other => other.map(drop),
    }
}

/// Makes the fields of the object's creator ours, so that the next apply removes those that we do
/// not set. What others added, such as a sidecar, stays.
async fn inherit_fields(client: &Client, namespace: &str, manifest: &Manifest) -> kube::Result<()> {
    fn unite(into: &mut Value, from: &Value) {
        for (key, below) in from.as_object().into_iter().flatten() {
            into[key] = into.get_mut(key).map_or(json!({}), Value::take);
            unite(&mut into[key], below);
        }
    }
    let api = Api::<DynamicObject>::namespaced_with(client.clone(), namespace, &manifest.kind.api_resource());
    let metadata = api.get_metadata(&manifest.name).await?.metadata;
    let mut managers: Vec<Value> = metadata.managed_fields.iter().flatten().map(|entry| json!(entry)).collect();
    let mut ours = json!({"manager": MANAGER, "operation": "Apply", "apiVersion": "apps/v1", "fieldsType": "FieldsV1", "fieldsV1": {}});
    for entry in
        managers.extract_if(.., |it| it["manager"] == MANAGER || it["fieldsV1"]["f:spec"]["f:serviceName"].is_object())
    {
        unite(&mut ours["fieldsV1"], &entry["fieldsV1"]);
    }
    managers.push(ours);
    let patch = json!({"metadata": {"resourceVersion": metadata.resource_version, "managedFields": managers}});
    api.patch_metadata(&manifest.name, &PatchParams::default(), &Patch::Merge(patch)).await.map(drop)
}

async fn apply(api: &Api<Raw>, manifest: &Manifest, live: Option<&Meta>) -> kube::Result<Raw> {
    let mut body = manifest.body.clone();
    if let Some(live) = live {
        // The write then fails if another object has taken the name.
        body["metadata"]["uid"] = json!(live.uid);
    }
    let (name, parameters) = (&manifest.name, PatchParams::apply(MANAGER).force());
    match api.patch(name, &parameters, &Patch::Apply(&body)).await {
        // An apply merges lists, so ours can clash with a hand-edited entry: two ports of one name.
        // A merge patch replaces the lists.
        Err(kube::Error::Api(refusal)) if refusal.is_invalid() && live.is_some() => {
            let merge = PatchParams { field_manager: Some(MANAGER.to_owned()), ..PatchParams::default() };
            api.patch(name, &merge, &Patch::Merge(&body)).await?;
            api.patch(name, &parameters, &Patch::Apply(&body)).await
        }
        other => other,
    }
}
