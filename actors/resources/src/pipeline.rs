use std::collections::BTreeMap;

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{LabelSelector, condition::Condition, schema::conditions};

/// What to collect, from where, and where it goes. For each kind the Pipeline takes the objects
/// that it names and those that any of its selectors match, all in its own namespace.
#[derive(CustomResource, Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "operator.gnmic.dev",
    version = "v1alpha1",
    kind = "Pipeline",
    namespaced,
    category = "gnmic",
    status = "PipelineStatus",
    doc = "Connects Targets, Subscriptions and Inputs to Outputs on one Cluster. Data never crosses Pipelines.",
    printcolumn(name = "Cluster", type_ = "string", json_path = ".spec.clusterRef"),
    printcolumn(name = "Enabled", type_ = "boolean", json_path = ".spec.enabled"),
    printcolumn(name = "Targets", type_ = "integer", json_path = ".status.targetsCount"),
    printcolumn(name = "Tunnel_Target_Policies", type_ = "integer", json_path = ".status.tunnelTargetPoliciesCount"),
    printcolumn(name = "Subscriptions", type_ = "integer", json_path = ".status.subscriptionsCount"),
    printcolumn(name = "Outputs", type_ = "integer", json_path = ".status.outputsCount"),
    printcolumn(name = "Inputs", type_ = "integer", json_path = ".status.inputsCount"),
    printcolumn(name = "Status", type_ = "string", json_path = ".status.status"),
    printcolumn(
        name = "Resolved",
        type_ = "string",
        json_path = r#".status.conditions[?(@.type=="ResourcesResolved")].status"#
    ),
    printcolumn(
        name = "Delivering",
        type_ = "string",
        json_path = r#".status.conditions[?(@.type=="Delivering")].status"#
    ),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp")
)]
#[serde(rename_all = "camelCase")]
pub struct PipelineSpec {
    /// The Cluster that runs this Pipeline.
    #[schemars(length(min = 1))]
    pub cluster_ref: String,
    /// Whether the Pipeline runs. Unset means off.
    #[serde(default)]
    pub enabled: bool,
    /// Targets, by name.
    #[serde(default)]
    pub target_refs: Vec<String>,
    /// Targets, by label.
    #[serde(default)]
    #[schemars(length(max = 1000))]
    pub target_selectors: Vec<LabelSelector>,
    /// TunnelTargetPolicies, by name.
    #[serde(default)]
    pub tunnel_target_policy_refs: Vec<String>,
    /// TunnelTargetPolicies, by label.
    #[serde(default)]
    #[schemars(length(max = 1000))]
    pub tunnel_target_policy_selectors: Vec<LabelSelector>,
    /// Subscriptions, by name. Each opens one stream to each Target.
    #[serde(default)]
    pub subscription_refs: Vec<String>,
    /// Subscriptions, by label.
    #[serde(default)]
    #[schemars(length(max = 1000))]
    pub subscription_selectors: Vec<LabelSelector>,
    /// Where the data goes. A Pipeline with no Output opens no streams.
    #[serde(default, skip_serializing_if = "is_default")]
    pub outputs: OutputSelection,
    /// Message buses from which further data comes.
    #[serde(default, skip_serializing_if = "is_default")]
    pub inputs: InputSelection,
    /// Tags added to all events of this Pipeline, before its output Processors run.
    #[serde(default)]
    pub labels: BTreeMap<String, String>,
    /// With `TryFirst`, an edit of a Subscription, a TargetProfile or an Output is tried on a few devices or on one
    /// pod, and is held back if it fails there. With `Immediate` all get it at once. Unset means `TryFirst`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub changes: Option<Changes>,
    /// The names in the data. With `Qualified`, `source` is `<namespace>/<target>`, and `subscription-name` is
    /// `<namespace>/<pipeline>/<subscription>`. With `Plain` they are those that plain gNMIc would give: the annotation
    /// `operator.gnmic.dev/plain-name`, or else the inventory's name, or else the object's. Unset means `Qualified`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub naming: Option<Naming>,
}

/// The annotation that gives a Target or a Subscription its name under `naming: Plain`.
pub const PLAIN_NAME: &str = "operator.gnmic.dev/plain-name";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Naming {
    #[default]
    Qualified,
    Plain,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Changes {
    #[default]
    TryFirst,
    Immediate,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct OutputSelection {
    /// Outputs, by name.
    pub output_refs: Vec<String>,
    /// Outputs, by label.
    #[schemars(length(max = 1000))]
    pub output_selectors: Vec<LabelSelector>,
    /// Processors for every Output, run first and in this order. A name may repeat.
    pub processor_refs: Vec<String>,
    /// Further Processors, by label. They run once each, sorted by name, unless already named.
    #[schemars(length(max = 1000))]
    pub processor_selectors: Vec<LabelSelector>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct InputSelection {
    /// Inputs, by name.
    pub input_refs: Vec<String>,
    /// Inputs, by label.
    #[schemars(length(max = 1000))]
    pub input_selectors: Vec<LabelSelector>,
    /// Processors for every Input, run first and in this order. A name may repeat.
    pub processor_refs: Vec<String>,
    /// Further Processors, by label. They run once each, sorted by name, unless already named.
    #[schemars(length(max = 1000))]
    pub processor_selectors: Vec<LabelSelector>,
}

/// What the Pipeline selects, and whether it can run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PipelineStatus {
    /// The generation of the spec that this describes. It is -1 until an operator has seen the object.
    #[serde(default)]
    pub observed_generation: i64,
    /// `Active`, `Incomplete`, `Error` or `Disabled`.
    pub status: String,
    /// The number of Targets selected.
    pub targets_count: i32,
    /// The number of TunnelTargetPolicies selected.
    pub tunnel_target_policies_count: i32,
    /// The number of Subscriptions selected.
    pub subscriptions_count: i32,
    /// The number of Inputs selected.
    pub inputs_count: i32,
    /// The number of Outputs selected.
    pub outputs_count: i32,
    /// How many of its streams are in each state.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub streams: Option<StreamCounts>,
    /// Whether data reaches the sink of each Output that it names or selects.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub outputs: Vec<OutputStatus>,
    /// The objects that run in their last good version, and not as they are now. It lists the first 100.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub held_changes: Vec<HeldChange>,
    /// What runs as written, and is probably not what was meant. It lists the first 20.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// `Ready`, `Delivering`, and `ResourcesResolved`, which names whatever is missing or held back.
    #[serde(default)]
    #[schemars(transform = conditions)]
    pub conditions: Vec<Condition>,
}

/// A stream is one Subscription on one device.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct StreamCounts {
    /// Streams that have no answer yet, and still time for one.
    pub starting: i32,
    /// Streams whose data arrives when it is due.
    pub flowing: i32,
    /// Streams that are open, and whose data is overdue.
    pub stale: i32,
    /// Streams that the device ends.
    pub refused: i32,
    /// Streams without a connection, a login, a pod, or a usable Subscription or Output.
    pub down: i32,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct OutputStatus {
    /// The Output's name.
    pub name: String,
    /// `Delivering`, `Failing`, or `Unknown` while there is no evidence either way.
    pub state: String,
    /// Why it is failing, in one word.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    /// Why it is failing, or why its state is unknown.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct HeldChange {
    /// `Subscription`, `Output`, `Input`, `Processor` or `TargetProfile`.
    pub kind: String,
    /// The object's name.
    pub name: String,
    /// The generation that is held back.
    pub generation: i64,
    /// The generation that runs. It is the same one if a Secret, a Service or a `cross` value has gone.
    pub running_generation: i64,
    /// `Unusable`, `OnTrial` or `TrialFailed`.
    #[serde(default)]
    pub reason: String,
    /// The Target on which its trial failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target: Option<String>,
    /// Why it is held back.
    pub message: String,
}
