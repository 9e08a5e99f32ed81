//! Takes over the fields that the Go operator manages on a StatefulSet.

use fleet_resources::{MANAGER, ObjectKey};
use kube::{
    Api, Client,
    api::{DynamicObject, Patch, PatchParams},
};
use serde_json::{Value, json};

/// Makes the fields of the object's creator ours, so that the next apply removes those that we do not set.
/// What others added, such as a sidecar, stays.
pub async fn inherit(client: &Client, key: &ObjectKey) -> kube::Result<()> {
    let api = Api::<DynamicObject>::namespaced_with(client.clone(), &key.namespace, &key.kind.api_resource());
    let metadata = api.get_metadata(&key.name).await?.metadata;
    let mut managers: Vec<Value> = metadata.managed_fields.iter().flatten().map(|entry| json!(entry)).collect();
    let mut ours = json!({"manager": MANAGER, "operation": "Apply", "apiVersion": "apps/v1", "fieldsType": "FieldsV1", "fieldsV1": {}});
    let is_ours_or_creators =
        |entry: &mut Value| entry["manager"] == MANAGER || entry["fieldsV1"]["f:spec"]["f:serviceName"].is_object();
    for entry in managers.extract_if(.., is_ours_or_creators) {
        unite(&mut ours["fieldsV1"], &entry["fieldsV1"]);
    }
    managers.push(ours);
    let patch = json!({"metadata": {"resourceVersion": metadata.resource_version, "managedFields": managers}});
    api.patch_metadata(&key.name, &PatchParams::default(), &Patch::Merge(patch)).await.map(drop)
}

fn unite(into: &mut Value, from: &Value) {
    for (key, below) in from.as_object().into_iter().flatten() {
        into[key] = into.get_mut(key).map_or(json!({}), Value::take);
        unite(&mut into[key], below);
    }
}
