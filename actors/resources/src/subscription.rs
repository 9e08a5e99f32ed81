use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Encoding, GoDuration, Mode,
    cross::{Cross, CrossStatus},
    schema::rule_at,
};

/// The gNMI Subscribe request to send.
#[derive(CustomResource, Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "operator.gnmic.dev",
    version = "v1alpha1",
    kind = "Subscription",
    namespaced,
    category = "gnmic",
    status = "CrossStatus",
    doc = "The paths to collect from a device, and how often.",
    printcolumn(name = "Mode", type_ = "string", json_path = ".spec.mode"),
    printcolumn(name = "SampleInterval", type_ = "string", json_path = ".spec.sampleInterval"),
    printcolumn(name = "Encoding", type_ = "string", json_path = ".spec.encoding"),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp")
)]
#[serde(rename_all = "camelCase")]
#[schemars(
    transform = rule_at(
        ".paths",
        "(has(self.paths) && size(self.paths) > 0) || (has(self.streamSubscriptions) && size(self.streamSubscriptions) > 0)",
        "paths or streamSubscriptions must have an entry",
    ),
    transform = rule_at(
        ".streamSubscriptions",
        "!has(self.streamSubscriptions) || size(self.streamSubscriptions) == 0 || !has(self.mode) || !(self.mode.upperAscii() in ['ONCE', 'POLL'])",
        "needs a STREAM mode",
    ),
)]
pub struct SubscriptionSpec {
    /// The paths, such as `/interfaces/interface[name=*]/state/counters`.
    #[serde(default)]
    pub paths: Vec<String>,
    /// A path that all of `paths` are relative to.
    pub prefix: Option<String>,
    /// The `target` field of the gNMI prefix. It has nothing to do with Target objects.
    pub target: Option<String>,
    /// `STREAM/SAMPLE` (the default), `STREAM/ON_CHANGE`, `STREAM/TARGET_DEFINED`, `ONCE` or
    /// `POLL`, in any case and with `-` or `_`. `STREAM/` may be left out; `STREAM` alone means
    /// `STREAM/TARGET_DEFINED`. `ONCE` and `POLL` run again when the annotation
    /// `operator.gnmic.dev/requested-at` changes.
    pub mode: Option<Mode>,
    /// `JSON`, `JSON_IETF`, `PROTO`, `ASCII` or `BYTES`, in any case. Unset means the profile's.
    pub encoding: Option<Encoding>,
    /// The time between samples. With `POLL`, the time between polls, 10s at least.
    #[serde(default, skip_serializing_if = "GoDuration::is_unset")]
    pub sample_interval: GoDuration,
    /// How often the device repeats an unchanged value that it would otherwise keep back.
    #[serde(default, skip_serializing_if = "GoDuration::is_unset")]
    pub heartbeat_interval: GoDuration,
    /// Skip the current state and send only later updates.
    #[serde(default)]
    pub updates_only: bool,
    /// Leave out samples whose value did not change.
    #[serde(default)]
    pub suppress_redundant: bool,
    /// The DSCP value with which the device marks the stream's packets.
    pub qos: Option<u32>,
    /// How many levels below each path to return, for devices with gNMI's depth extension.
    pub depth: Option<u32>,
    /// Other Subscriptions whose paths, stream modes and intervals join this one's stream.
    #[serde(default)]
    pub stream_subscriptions: Vec<String>,
    /// Past data, by gNMI's history extension. The collector cannot be given this, so a
    /// Subscription that sets it is held back and its Pipelines say so.
    pub history: Option<History>,
    /// Other objects to read. Free text in this spec may then use them, as in `{{ .cross.db.status.host }}`.
    #[serde(default)]
    #[schemars(length(max = 32))]
    pub cross: Vec<Cross>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(transform = rule_at(".start", "!has(self.start) || !has(self.end) || self.start < self.end", "must be before end"))]
pub struct History {
    /// The moment whose state to return.
    pub snapshot: Option<Time>,
    /// The start of the period whose updates to return.
    pub start: Option<Time>,
    /// The end of that period.
    pub end: Option<Time>,
}
