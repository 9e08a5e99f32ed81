use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{condition::Condition, schema::conditions};

/// The tunnel to keep open.
#[derive(CustomResource, Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "agentprimitives.authzed.com",
    version = "v1alpha1",
    kind = "PublicEndpoint",
    shortname = "pubep",
    category = "gnmic",
    status = "PublicEndpointStatus",
    doc = "A tunnel by which the public Internet reaches a Service of this cluster.",
    validation = Rule::new("size(self.metadata.name) <= 249")
        .message("metadata.name must have at most 249 characters, since a ConfigMap is named after it"),
    printcolumn(name = "URL", type_ = "string", json_path = ".status.url"),
    printcolumn(name = "Phase", type_ = "string", json_path = ".status.phase"),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp")
)]
#[serde(rename_all = "camelCase")]
pub struct PublicEndpointSpec {
    /// The tunnel provider: `ngrok` or `bore`.
    #[schemars(length(min = 1))]
    pub provider: String,
    /// The Secret key with the provider's token.
    pub auth_token_ref: TokenRef,
    /// Where the target is reached while no tunnel is up, with scheme and port, such as the address
    /// of a port-forward. The cluster cannot know it, so it has no default.
    #[serde(default, rename = "localURL")]
    #[schemars(!default, length(min = 1))]
    pub local_url: String,
    /// A host name that is reserved with the provider. Without one, the address may change whenever
    /// the tunnel is opened.
    pub reserved_domain: Option<String>,
    /// The Service to which the tunnel leads.
    pub target: ServiceTarget,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct TokenRef {
    /// The Secret's namespace.
    pub namespace: String,
    /// The Secret's name.
    pub name: String,
    /// The key that holds the token.
    pub key: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ServiceTarget {
    /// The Service's namespace, which also gets the ConfigMap `<name>-url`.
    pub namespace: String,
    /// The Service's name.
    pub service: String,
    /// The Service's port.
    pub port: i32,
}

/// Where the cluster can be reached.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct PublicEndpointStatus {
    /// The generation of the spec that this describes. It is -1 until an operator has seen the object.
    pub observed_generation: i64,
    /// `Pending`, `Ready` or `Failed`.
    pub phase: String,
    /// The public address, while the tunnel is Ready.
    pub url: Option<String>,
    /// When `url`, `phase` or the `Ready` condition last changed.
    pub observed_at: Option<Time>,
    /// The namespace in which the ConfigMap `<name>-url` was last written.
    pub config_map_namespace: Option<String>,
    /// `Ready`, and `URLPublished` while the ConfigMap cannot be written.
    #[schemars(transform = conditions)]
    pub conditions: Vec<Condition>,
}
