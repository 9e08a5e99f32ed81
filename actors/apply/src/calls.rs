use std::collections::BTreeSet;

use fleet_model::Uid;
use fleet_resources::{Kind, MANAGER, ObjectId, ObjectKey};
use fleet_watcher::{ApiFailure, Meta, Raw};
use kube::{
    Client,
    api::{DeleteParams, ListParams, Patch, PatchParams, Preconditions},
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
    let mut applied = api.patch(&key.name, &parameters, &Patch::Apply(&body)).await;
    // An apply merges lists, so ours can clash with a hand-edited entry, as with two ports of one name.
    // A merge patch replaces the lists.
    let clashes = match &applied {
        Ok(object) => key.kind == Kind::StatefulSet && repeats_a_port_name(object),
        Err(error) => matches!(error, kube::Error::Api(refusal) if refusal.is_invalid()),
    };
    if clashes && uid.is_some() {
        let merge = PatchParams { field_manager: Some(MANAGER.to_owned()), ..PatchParams::default() };
        api.patch(&key.name, &merge, &Patch::Merge(&body)).await?;
        applied = api.patch(&key.name, &parameters, &Patch::Apply(&body)).await;
    }
    Ok(Meta::of(key.kind, &applied?))
}

/// Kubernetes 1.29 takes such a StatefulSet, and then refuses its pods.
fn repeats_a_port_name(stateful_set: &Raw) -> bool {
    let spec = stateful_set.spec.as_deref().and_then(|spec| serde_json::from_str::<Value>(spec.get()).ok());
    let containers = spec.as_ref().and_then(|spec| spec["template"]["spec"]["containers"].as_array());
    containers.into_iter().flatten().any(|container| {
        let mut seen = BTreeSet::new();
        let mut names = container["ports"].as_array().into_iter().flatten().filter_map(|port| port["name"].as_str());
        names.any(|name| !seen.insert(name))
    })
}

/// Asks the API server whether an object may adopt others. The cache may not show yet that it is being deleted, and
/// what it adopted then would go with it, although the deletion was meant to leave orphans.
pub async fn check_may_adopt(client: &Client, owner: &ObjectId) -> Result<(), ApiFailure> {
    let ObjectKey { kind, namespace, name } = &owner.key;
    // The operator may list its kinds, and not get them.
    let by_name = ListParams::default().fields(&format!("metadata.name={name}"));
    let found = Raw::api(client.clone(), *kind, namespace).list(&by_name).await?;
    if found.iter().any(|raw| Meta::of(*kind, raw).is(owner) && raw.metadata.deletion_timestamp.is_none()) {
        return Ok(());
    }
    Err(ApiFailure { code: None, message: format!("{} is being deleted", owner.key).into() })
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
