//! What Kubernetes refuses in the metadata of any object.

use fleet_resources::{Kind, ObjectKey, text::is_object_name};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde_json::{Value, json};

const MAX_LABEL: usize = 63;
/// `kubectl apply` keeps a copy of the object in an annotation, and this is the room for all annotations.
const MAX_APPLIED_BYTES: usize = 256 << 10;
const LABEL_RULE: &str = "up to 63 letters, digits, -, _ and ., with a letter or a digit at each end";

pub fn refusals(key: &ObjectKey, object: &Value) -> Vec<String> {
    let metadata: ObjectMeta = match serde_path_to_error::deserialize(&object["metadata"]) {
        Ok(metadata) => metadata,
        Err(error) => return vec![format!("metadata.{}: {}", error.path(), error.inner())],
    };
    let mut refusals = Vec::new();
    let known = json!(metadata);
    let fields = object["metadata"].as_object().into_iter().flat_map(|fields| fields.keys());
    refusals.extend(fields.filter(|it| known.get(it).is_none()).map(|it| format!("metadata.{it}: unknown field")));
    if !is_object_name(&key.name) {
        refusals.push("metadata.name: must be lower-case letters, digits, - and ., up to 253".to_owned());
    }
    if key.kind.is_namespaced() && !is_dns_label(&key.namespace) {
        refusals.push("metadata.namespace: must be lower-case letters, digits and -, up to 63".to_owned());
    }
    for (name, value) in metadata.labels.iter().flatten() {
        if !is_qualified_name(name) {
            refusals.push(format!("metadata.labels: the key {name:?} must be {LABEL_RULE}"));
        }
        if !value.is_empty() && !is_label_part(value) {
            refusals.push(format!("metadata.labels.{name}: {value:?} must be {LABEL_RULE}"));
        }
    }
    for (name, _) in metadata.annotations.iter().flatten() {
        if !is_qualified_name(&name.to_ascii_lowercase()) {
            refusals.push(format!("metadata.annotations: the key {name:?} must be {LABEL_RULE}"));
        }
    }
    refusals
}

/// What Kubernetes refuses in the keys of a Secret or a ConfigMap, and in the size of what `kubectl apply` sends.
pub fn content_refusals(kind: Kind, object: &Value) -> Vec<String> {
    let mut refusals = Vec::new();
    if kind.is_secret_or_config_map() {
        let maps = ["data", "stringData", "binaryData"].into_iter().filter_map(|field| object[field].as_object());
        let bad_keys = maps.flat_map(|map| map.keys()).filter(|key| key.is_empty() || !key.bytes().all(is_label_byte));
        refusals.extend(bad_keys.map(|key| format!("data: the key {key:?} must be letters, digits, -, _ and .")));
    }
    if object.to_string().len() > MAX_APPLIED_BYTES {
        refusals.push("is larger than 256 KiB, which kubectl apply takes only with --server-side".to_owned());
    }
    refusals
}

fn is_dns_label(name: &str) -> bool {
    name.len() <= MAX_LABEL && !name.contains('.') && is_object_name(name)
}

fn is_qualified_name(name: &str) -> bool {
    match name.split_once('/') {
        Some((prefix, part)) => is_object_name(prefix) && is_label_part(part),
        None => is_label_part(name),
    }
}

fn is_label_part(text: &str) -> bool {
    let is_end = |character: char| character.is_ascii_alphanumeric();
    text.len() <= MAX_LABEL && text.starts_with(is_end) && text.ends_with(is_end) && text.bytes().all(is_label_byte)
}

fn is_label_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_' | b'.')
}
