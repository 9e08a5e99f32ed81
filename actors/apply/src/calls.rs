use fleet_model::Uid;
use fleet_resources::{MANAGER, ObjectKey};
use fleet_watcher::{ApiFailure, Meta, Raw};
use kube::{
    Client,
    api::{DeleteParams, Patch, PatchParams, Preconditions},
};
use serde_json::{Value, json};

/// Applies a manifest on the server's side, and returns the object's metadata afterwards.
/// With `uid`, the write fails if another object has taken the name.
pub async fn apply(client: &Client, key: &ObjectKey, mut body: Value, uid: Option<&Uid>) -> Result<Meta, ApiFailure> {
    if let Some(uid) = uid {
        body["metadata"]["uid"] = json!(uid);
    }
    let api = Raw::api(client.clone(), key.kind, &key.namespace);
    let parameters = PatchParams::apply(MANAGER).force();
    let applied = match api.patch(&key.name, &parameters, &Patch::Apply(&body)).await {
        // An apply merges lists, so ours can clash with a hand-edited entry, as with two ports of one name.
        // A merge patch replaces the lists.
        Err(kube::Error::Api(refusal)) if refusal.is_invalid() && uid.is_some() => {
            let merge = PatchParams { field_manager: Some(MANAGER.to_owned()), ..PatchParams::default() };
            api.patch(&key.name, &merge, &Patch::Merge(&body)).await?;
            api.patch(&key.name, &parameters, &Patch::Apply(&body)).await
        }
        other => other,
    };
    Ok(Meta::of(key.kind, &applied?))
}

/// Deletes an object if it is still the one with this UID.
pub async fn delete(client: &Client, key: &ObjectKey, uid: &Uid) -> Result<(), ApiFailure> {
    let same_object = Preconditions { uid: Some(uid.as_str().to_owned()), resource_version: None };
    let parameters = DeleteParams::background().preconditions(same_object);
    match Raw::api(client.clone(), key.kind, &key.namespace).delete(&key.name, &parameters).await {
        Err(kube::Error::Api(refusal)) if refusal.is_not_found() || refusal.is_conflict() => Ok(()),
        other => Ok(other.map(drop)?),
    }
}

/// Changes single fields, whoever manages them.
pub async fn merge(client: &Client, key: &ObjectKey, patch: &Value) -> Result<(), ApiFailure> {
    let api = Raw::api(client.clone(), key.kind, &key.namespace);
    Ok(api.patch(&key.name, &PatchParams::default(), &Patch::Merge(patch)).await.map(drop)?)
}

/// Makes a condition of a pod true, if that is still the one with this UID.
pub async fn set_pod_condition(client: &Client, key: &ObjectKey, uid: &Uid, type_: &str) -> Result<(), ApiFailure> {
    let patch = json!({"metadata": {"uid": uid}, "status": {"conditions": [{"type": type_, "status": "True"}]}});
    let api = Raw::api(client.clone(), key.kind, &key.namespace);
    match api.patch_status(&key.name, &PatchParams::default(), &Patch::Strategic(patch)).await {
        Err(kube::Error::Api(refusal)) if refusal.is_not_found() || refusal.is_conflict() => Ok(()),
        other => Ok(other.map(drop)?),
    }
}
