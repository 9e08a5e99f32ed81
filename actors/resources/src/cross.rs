//! Declarations by which one resource reads others. The catalogue file has the same ones.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{GoDuration, condition::Condition, schema::conditions};

/// One read.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
#[schemars(!deny_unknown_fields)]
pub struct Cross {
    /// The catalogue entry to read, such as `publicendpoint`.
    pub crd: Option<String>,
    /// Picks the catalogue entry by its labels instead.
    pub label_selector: BTreeMap<String, String>,
    /// Which of the entry's objects to read.
    pub selector: Option<Selector>,
    /// `first`, the default, or `all`, which gives a list of all that `matchLabels` finds.
    pub strategy: Option<Strategy>,
    /// The result's key under `.cross`. Unset means `crd`.
    #[serde(rename = "as")]
    pub as_: Option<String>,
    /// Another operator to read from. Unset means this cluster.
    pub source: Option<RemoteSource>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
#[schemars(!deny_unknown_fields)]
pub struct Selector {
    /// The object's name. It may be a template.
    pub name: Option<String>,
    /// The object's namespace. It may be a template. Unset means the reader's own.
    pub namespace: Option<String>,
    /// Labels, whose values may be templates. They replace `name` and `namespace`.
    pub match_labels: BTreeMap<String, String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Strategy {
    First,
    All,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
#[schemars(!deny_unknown_fields)]
pub struct RemoteSource {
    /// The other operator's base URL.
    pub host: Option<String>,
    /// What to read there. Unset means `cr`.
    #[serde(rename = "type")]
    pub type_: Option<EndpointType>,
    /// Another name for `type`.
    pub protocol: Option<EndpointType>,
    /// A whole URL that answers with a JSON object, instead of `host` and `type`. It may be a template.
    pub endpoint: Option<String>,
    /// The namespace at the other site, instead of the selector's.
    pub namespace: Option<String>,
    /// How long an answer is used before it is asked for again, 1s at least. Unset means 30s.
    #[serde(skip_serializing_if = "GoDuration::is_unset")]
    pub cache_for: GoDuration,
    /// The bearer token to send.
    pub auth: Option<RemoteAuth>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum EndpointType {
    Cr,
    Health,
    Metrics,
    Info,
    Events,
}

#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
#[schemars(!deny_unknown_fields)]
pub struct RemoteAuth {
    /// The token itself. Only in the catalogue file may it be `$NAME`, from the operator's environment.
    pub token: Option<String>,
    /// The Secret key with the token.
    pub secret_ref: Option<RemoteSecret>,
}

impl std::fmt::Debug for RemoteAuth {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("RemoteAuth")
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(!deny_unknown_fields)]
pub struct RemoteSecret {
    /// The Secret's name.
    pub name: String,
    /// The key that holds the token.
    pub key: String,
    /// Only the catalogue file may name another one than the reader's own.
    pub namespace: Option<String>,
}

/// How its templates stand, and whether an Output delivers. Other problems with this object show on the Pipelines that use it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CrossStatus {
    /// `CrossResolved`, and `CrossStale` while a last value stands in for one that cannot be read. An Output that is
    /// in use also has `Delivering`.
    #[serde(default)]
    #[schemars(transform = conditions)]
    pub conditions: Vec<Condition>,
}

/// Other templates are gNMIc's own, and pass untouched.
pub fn is_template(text: &str) -> bool {
    let continues_a_name = |next: char| next.is_alphanumeric() || next == '_';
    let in_actions = text.split("{{").skip(1).map(|rest| rest.split("}}").next().unwrap_or(rest));
    in_actions.flat_map(|action| action.split(".cross").skip(1)).any(|after| !after.starts_with(continues_a_name))
}

/// Whether a spec declares a read or has a template.
pub fn is_observer(spec: &Value) -> bool {
    fn has_template(value: &Value) -> bool {
        match value {
            Value::String(text) => is_template(text),
            Value::Array(items) => items.iter().any(has_template),
            Value::Object(fields) => fields.values().any(has_template),
            _ => false,
        }
    }
    spec["cross"].as_array().is_some_and(|reads| !reads.is_empty()) || has_template(spec)
}
