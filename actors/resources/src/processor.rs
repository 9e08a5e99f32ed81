use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{
    cross::{Cross, CrossStatus},
    schema::free_form,
};

const TYPES: [&str; 26] = [
    "event-add-tag",
    "event-allow",
    "event-combine",
    "event-convert",
    "event-data-convert",
    "event-date-string",
    "event-delete",
    "event-drop",
    "event-duration-convert",
    "event-extract-tags",
    "event-group-by",
    "event-ieee-float32",
    "event-ieeefloat32",
    "event-jq",
    "event-merge",
    "event-override-ts",
    "event-plugin",
    "event-rate-limit",
    "event-starlark",
    "event-strings",
    "event-time-epoch",
    "event-to-tag",
    "event-trigger",
    "event-value-tag",
    "event-value-tag-v2",
    "event-write",
];

/// The kind of transformation and its settings.
#[derive(CustomResource, Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "operator.gnmic.dev",
    version = "v1alpha1",
    kind = "Processor",
    namespaced,
    category = "gnmic",
    status = "CrossStatus",
    doc = "A step that changes or filters events. A Pipeline attaches it to its Outputs or Inputs.",
    printcolumn(name = "Type", type_ = "string", json_path = ".spec.type"),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp")
)]
pub struct ProcessorSpec {
    /// The gNMIc processor type. Collectors load no plugins, so `event-plugin` is held back.
    #[serde(rename = "type")]
    #[schemars(extend("enum" = TYPES))]
    pub type_: String,
    /// The settings of that type, as gNMIc documents them.
    #[serde(default)]
    #[schemars(schema_with = "free_form")]
    pub config: Map<String, Value>,
    /// Other objects to read. Free text in this spec may then use them, as in `{{ .cross.db.status.host }}`.
    #[serde(default)]
    #[schemars(length(max = 32))]
    pub cross: Vec<Cross>,
}

impl ProcessorSpec {
    pub fn has_known_type(&self) -> bool {
        TYPES.contains(&self.type_.as_str())
    }
}
