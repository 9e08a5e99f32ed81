use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::{http::*, webhook::*};
use crate::{
    GoDuration,
    condition::Condition,
    cross::Cross,
    schema::{at_least, conditions, rule_at},
};

mod http;
mod webhook;

pub const DEFAULT_INTERVAL: GoDuration = GoDuration::from_secs(300);
pub const DEFAULT_TIMEOUT: GoDuration = GoDuration::from_secs(60);

/// Where the devices come from, and how they become Targets.
#[derive(CustomResource, Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "operator.gnmic.dev",
    version = "v1alpha1",
    kind = "TargetSource",
    namespaced,
    category = "gnmic",
    status = "TargetSourceStatus",
    doc = "Keeps one Target for each device of an inventory.",
    validation = Rule::new("size(self.metadata.name) <= 63")
        .message("metadata.name must have at most 63 characters, since it becomes a label of each Target"),
    printcolumn(name = "Type", type_ = "string", json_path = ".spec.source.type"),
    printcolumn(name = "Targets", type_ = "integer", json_path = ".status.managed"),
    printcolumn(name = "Ready", type_ = "string", json_path = r#".status.conditions[?(@.type=="Ready")].status"#),
    printcolumn(name = "Reason", type_ = "string", json_path = r#".status.conditions[?(@.type=="Ready")].reason"#, priority = 1),
    printcolumn(name = "Suspended", type_ = "boolean", json_path = ".spec.suspend", priority = 1),
    printcolumn(name = "Last Sync", type_ = "date", json_path = ".status.lastSuccessfulSyncTime"),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp")
)]
#[serde(rename_all = "camelCase")]
pub struct TargetSourceSpec {
    /// The inventory.
    pub source: Source,
    /// The time from a successful run to the next.
    #[serde(default = "default_interval")]
    #[schemars(transform = at_least("10s"))]
    pub interval: GoDuration,
    /// How long reading the inventory may take, all pages together. It is cut to `interval`.
    #[serde(default = "default_timeout")]
    #[schemars(transform = at_least("1s"))]
    pub timeout: GoDuration,
    /// Stop discovery and leave the Targets as they are.
    #[serde(default)]
    pub suspend: bool,
    /// What a Target gets where the inventory says nothing.
    pub target: Option<TargetTemplate>,
    /// When the Target of a device that is gone may be deleted.
    pub prune: Option<Prune>,
    /// A run that gives more Targets than this writes nothing. 0 means no limit.
    #[serde(default = "default_max_targets")]
    pub max_targets: u32,
    /// An HTTP route by which the inventory can ask for a run.
    pub webhook: Option<Webhook>,
    /// Other objects to read. Free text in this spec may then use them, as in `{{ .cross.db.status.host }}`.
    #[serde(default)]
    #[schemars(length(max = 32))]
    pub cross: Vec<Cross>,
}

fn default_interval() -> GoDuration {
    DEFAULT_INTERVAL
}

fn default_timeout() -> GoDuration {
    DEFAULT_TIMEOUT
}

fn default_max_targets() -> u32 {
    10_000
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(
    transform = rule_at(".http", "has(self.http) == (self.type == 'HTTP')", "must be set if, and only if, type is HTTP"),
    transform = rule_at(".static", "has(self.static) == (self.type == 'Static')", "must be set if, and only if, type is Static"),
    transform = rule_at(".configMap", "has(self.configMap) == (self.type == 'ConfigMap')", "must be set if, and only if, type is ConfigMap"),
    transform = rule_at(".secret", "has(self.secret) == (self.type == 'Secret')", "must be set if, and only if, type is Secret"),
)]
pub struct Source {
    /// Which of the other fields is set.
    #[serde(rename = "type")]
    pub type_: SourceType,
    /// An HTTP API.
    pub http: Option<HttpSource>,
    /// A list written here.
    #[serde(rename = "static")]
    pub static_: Option<StaticSource>,
    /// JSON or YAML in a ConfigMap.
    pub config_map: Option<ObjectSource>,
    /// JSON or YAML in a Secret.
    pub secret: Option<ObjectSource>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum SourceType {
    #[serde(rename = "HTTP")]
    Http,
    Static,
    ConfigMap,
    Secret,
}

impl SourceType {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Http => "HTTP",
            Self::Static => "Static",
            Self::ConfigMap => "ConfigMap",
            Self::Secret => "Secret",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct StaticSource {
    /// The devices.
    #[schemars(length(min = 1))]
    pub devices: Vec<StaticDevice>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct StaticDevice {
    /// The device's name. Its Target is `<source>-<name>`.
    #[schemars(length(min = 1))]
    pub name: String,
    /// Its IP address or host name.
    #[schemars(length(min = 1))]
    pub address: String,
    /// Its gNMI port, instead of `target.port`.
    pub port: Option<u16>,
    /// Its TargetProfile, instead of `target.profile`.
    pub profile: Option<String>,
    /// Labels for its Target.
    #[serde(default)]
    pub labels: BTreeMap<String, String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ObjectSource {
    /// The object, in this namespace.
    #[schemars(length(min = 1))]
    pub name: String,
    /// The key to read. Unset means every key, in sorted order.
    pub key: Option<String>,
    /// How to read a document that is not a list of `{name, address, port, profile, labels}`.
    pub mapping: Option<Mapping>,
}

/// CEL expressions over `self`, the document, and `item`, one device.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Mapping {
    /// Gives the list of devices. Unset means `self`.
    pub items: Option<String>,
    /// Gives the device's name. Unset means `item.name`.
    pub name: Option<String>,
    /// Gives its IP address or host name; a prefix length is dropped. Unset means `item.address`.
    pub address: Option<String>,
    /// Gives its port, as a number or a string; 0 means `target.port`. Unset means `item.port`.
    pub port: Option<String>,
    /// Gives its TargetProfile; an empty string means `target.profile`. Unset means `item.profile`.
    pub profile: Option<String>,
    /// Gives a map of its labels. Unset means `item.labels`.
    pub labels: Option<String>,
    /// Gives whether to suspend its Target: a boolean, a reason, or a map with `reason` and `until`. Null and an
    /// empty string mean no. Unset means that the inventory suspends nothing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suspend: Option<String>,
    /// Whether a device that cannot be read is skipped, or fails the whole run.
    pub on_error: OnError,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum OnError {
    #[default]
    Skip,
    Fail,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct TargetTemplate {
    /// The gNMI port.
    #[schemars(range(min = 1))]
    pub port: u16,
    /// The TargetProfile.
    pub profile: Option<String>,
    /// Labels for every Target. A device's own labels win.
    pub labels: BTreeMap<String, String>,
}

impl Default for TargetTemplate {
    fn default() -> Self {
        Self { port: 57400, profile: None, labels: BTreeMap::new() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Prune {
    /// The largest share of the Targets, in percent, that one run may delete without approval.
    #[schemars(range(max = 100))]
    pub max_delete_ratio: u16,
    /// Whether an inventory without devices is believed.
    pub allow_empty_source: bool,
}

impl Default for Prune {
    fn default() -> Self {
        Self { max_delete_ratio: 50, allow_empty_source: false }
    }
}

/// How the last run went.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct TargetSourceStatus {
    /// The generation of the spec that this describes. It is -1 until an operator has seen the object.
    pub observed_generation: i64,
    /// `Ready` and `Reconciling`; `Stalled` and `Conflicted` while they are true.
    #[schemars(transform = conditions)]
    pub conditions: Vec<Condition>,
    /// When a run last finished.
    pub last_sync_time: Option<Time>,
    /// When a run last finished with everything done.
    pub last_successful_sync_time: Option<Time>,
    /// When the next run is due, unless something asks for one sooner.
    pub next_sync_time: Option<Time>,
    /// A hash of the devices that the inventory last gave.
    pub source_digest: Option<String>,
    /// The number of devices read from the inventory.
    pub discovered: i32,
    /// The number of Targets that this source owns.
    pub managed: i32,
    /// The number of devices that did not become a Target.
    pub invalid: i32,
    /// The number of devices whose labels had to be rewritten.
    pub sanitized: i32,
    /// The number of Target names that belong to something else.
    pub conflicted: i32,
    /// The number of Targets that the last run deleted.
    pub pruned: i32,
    /// Up to 10 of the invalid devices.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub failed_devices: Vec<FailedDevice>,
    /// The invalid and the conflicting devices, by cause. It has 100 causes and 200 KiB of names at most.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rejections: Vec<Rejection>,
    /// The number of runs that failed in a row.
    pub consecutive_failures: i32,
    /// Why the last run failed.
    pub last_error: Option<String>,
    /// The deletions that a guard holds back.
    pub held_prune: Option<HeldPrune>,
    /// The number of Targets when no deletion was last outstanding. `maxDeleteRatio` is a share of
    /// this, so that Targets added during a hold do not lift it.
    pub prune_baseline: Option<i32>,
    /// The webhook's whole public address, while a PublicEndpoint leads to the operator's API Service.
    #[serde(rename = "webhookURL")]
    pub webhook_url: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct FailedDevice {
    /// The device's name, or `#` and its index in its page.
    pub name: String,
    /// What is wrong with it, in one word.
    pub reason: String,
    /// What is wrong with it, in full.
    #[serde(default)]
    pub message: String,
}

/// The `reason` of a device whose Target's name another device of the inventory has.
pub const DUPLICATE_NAME: &str = "DuplicateName";
/// The `reason` of a device whose Target's name belongs to something else.
pub const NAME_CONFLICT: &str = "NameConflict";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Rejection {
    /// What is wrong with these devices, in one word.
    pub reason: String,
    /// What is wrong with them, in full.
    pub message: String,
    /// Since when devices have been rejected for this.
    pub since: Time,
    /// Their names, as in `failedDevices`.
    pub devices: Vec<String>,
}

#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct HeldPrune {
    /// The number of Targets that would be deleted.
    pub count: i32,
    /// The first 500 of them.
    pub targets: Vec<String>,
    /// Put this in the annotation `operator.gnmic.dev/approve-prune` to let just these deletions
    /// happen. Absent when the inventory was read only in part.
    pub digest: Option<String>,
}
