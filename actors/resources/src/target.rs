use std::collections::BTreeMap;

use k8s_openapi::{apimachinery::pkg::apis::meta::v1::Time, jiff::Timestamp};
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    address,
    condition::Condition,
    schema::{conditions, rule},
};

/// The `connectionState` of a healthy connection, and of a Target that has only those.
pub const READY: &str = "READY";
/// The `connectionState` of a Target with a problem in some Cluster.
pub const DEGRADED: &str = "DEGRADED";
/// The `connectionState` of a suspended Target, once no Cluster collects from it.
pub const SUSPENDED: &str = "SUSPENDED";
/// The `state` of a started target or an open stream.
pub const RUNNING: &str = "running";
/// The annotation with the device's name as its inventory gives it.
pub const DISCOVERED_NAME: &str = "operator.gnmic.dev/discovered-name";
/// The annotation that names the TargetSource whose inventory suspends the device.
pub const SUSPENDED_BY: &str = "operator.gnmic.dev/suspended-by";
/// The longest `suspension.reason`.
pub const MAX_REASON_LENGTH: usize = 1024;

/// Where the device is and how to log in to it.
#[derive(CustomResource, Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "operator.gnmic.dev",
    version = "v1alpha1",
    kind = "Target",
    namespaced,
    category = "gnmic",
    status = "TargetStatus",
    doc = "One network device that speaks gNMI.",
    printcolumn(name = "Address", type_ = "string", json_path = ".spec.address"),
    printcolumn(name = "Profile", type_ = "string", json_path = ".spec.profile"),
    printcolumn(name = "Clusters", type_ = "integer", json_path = ".status.clusters"),
    printcolumn(name = "State", type_ = "string", json_path = ".status.connectionState"),
    printcolumn(name = "Problem", type_ = "string", json_path = ".status.conditions[0].message"),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"),
    printcolumn(name = "Health", type_ = "string", json_path = ".status.health", priority = 1),
    printcolumn(name = "Pod", type_ = "string", json_path = ".status.clusterStates.*.pod", priority = 1),
    printcolumn(name = "Failure", type_ = "string", json_path = ".status.clusterStates.*.failedReason", priority = 1)
)]
pub struct TargetSpec {
    /// The device's gNMI address: `host:port`, or `[IPv6]:port`.
    #[schemars(length(max = 300), transform = rule(
        format!("self.matches(r'{}')", address::PATTERN),
        "must be host:port, with a port from 1 to 65535 and an IPv6 address in brackets",
    ))]
    pub address: String,
    /// The TargetProfile, in this namespace, with the device's connection settings.
    #[schemars(length(min = 1))]
    pub profile: String,
    /// Stop collecting from the device, as for maintenance.
    #[serde(default)]
    pub suspend: bool,
    /// Why `suspend` is set, and until when.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suspension: Option<Box<Suspension>>,
}

#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[schemars(extend("x-kubernetes-map-type" = "atomic"))]
pub struct Suspension {
    /// What `explain` and the status page say about it, such as the number of a ticket.
    #[schemars(length(max = MAX_REASON_LENGTH))]
    pub reason: Option<String>,
    /// From this time on, `suspend` no longer counts and the device is collected from again.
    pub until: Option<Time>,
}

impl Suspension {
    pub fn has_ended(&self, now: Timestamp) -> bool {
        self.until.as_ref().is_some_and(|until| until.0 <= now)
    }
}

/// What the collectors say about the device.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TargetStatus {
    /// The number of Clusters that collect from the device.
    pub clusters: i32,
    /// `READY` if all streams deliver in all Clusters, else `DEGRADED`. If no Cluster collects, it is
    /// `SUSPENDED` or absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub connection_state: Option<String>,
    /// `Flowing`, `Partial` or `Silent` if data arrives from all, some or none of its streams, or
    /// `Suspended`. It is absent while no Pipeline wants a stream from the device.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub health: Option<String>,
    /// The state in each Cluster, by the Cluster's name.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub cluster_states: BTreeMap<String, ClusterState>,
    /// `ResourcesResolved`, present only while the Target's profile or Secret cannot be used.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(transform = conditions)]
    pub conditions: Vec<Condition>,
    /// The last 10 changes of the Target's state, cause or pod, newest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub history: Vec<HistoryEntry>,
}

#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct HistoryEntry {
    /// When it began. It lasted until the entry above it.
    pub since: Time,
    /// `Flowing`, `Partial`, `Silent`, `Suspended` or `Unselected`.
    pub state: String,
    /// One word for why it was `Partial` or `Silent`.
    pub cause: Option<String>,
    /// The pod that had the device. Those of several Clusters are separated by commas.
    pub pod: Option<String>,
}

#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ClusterState {
    /// The collector pod that has the device.
    pub pod: String,
    /// `starting`, `running`, `stopping`, `stopped` or `failed`.
    pub state: Option<String>,
    /// Why the device does not deliver all that is asked of it.
    pub failed_reason: Option<String>,
    /// One word for the cause of `failedReason`, such as `LoginRefused`.
    pub cause: Option<String>,
    /// The gRPC state: `IDLE`, `CONNECTING`, `READY`, `TRANSIENT_FAILURE` or `SHUTDOWN`.
    pub connection_state: Option<String>,
    /// `running` or `stopped` for each stream, by `<namespace>/<pipeline>/<subscription>`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub subscriptions: BTreeMap<String, String>,
    /// The streams that do not flow, by the same keys.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub streams: BTreeMap<String, StreamStatus>,
    /// When this entry last changed.
    pub last_updated: Option<Time>,
}

#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct StreamStatus {
    /// `Starting`, `Stale`, `Refused` or `Down`.
    pub state: String,
    /// One word for the cause, such as `RequestRefused`. A stream that is `Down` shares that of its device.
    pub cause: Option<String>,
    /// The device's own words, or for a `Stale` stream the operator's.
    pub message: Option<String>,
}

impl ClusterState {
    pub fn is_healthy(&self) -> bool {
        self.state.as_deref() == Some(RUNNING)
            && self.connection_state.as_deref() == Some(READY)
            && self.failed_reason.is_none()
    }
}
