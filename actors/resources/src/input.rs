use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{
    cross::{Cross, CrossStatus},
    output::SecretSetting,
    schema::free_form,
};

/// The kind of bus and its settings.
#[derive(CustomResource, Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "operator.gnmic.dev",
    version = "v1alpha1",
    kind = "Input",
    namespaced,
    category = "gnmic",
    status = "CrossStatus",
    doc = "A message bus from which every pod of a Cluster reads telemetry.",
    printcolumn(name = "Type", type_ = "string", json_path = ".spec.type"),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp")
)]
#[serde(rename_all = "camelCase")]
pub struct InputSpec {
    /// The gNMIc input type. Current gNMIc releases have dropped `stan`.
    #[serde(rename = "type")]
    pub type_: InputType,
    /// The settings of that type, as gNMIc documents them.
    #[serde(default)]
    #[schemars(schema_with = "free_form")]
    pub config: Map<String, Value>,
    /// Settings that come from Secrets, and replace those in `config`.
    #[serde(default)]
    pub config_from: Vec<SecretSetting>,
    /// Other objects to read. Free text in this spec may then use them, as in `{{ .cross.db.status.host }}`.
    #[serde(default)]
    #[schemars(length(max = 32))]
    pub cross: Vec<Cross>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum InputType {
    Kafka,
    Nats,
    Jetstream,
    Stan,
}
