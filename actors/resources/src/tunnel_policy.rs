use kube::CustomResource;
use schemars::{JsonSchema, Schema};
use serde::{Deserialize, Serialize};

use crate::schema::{NoStatus, rule};

/// Which devices the policy covers, and how to log in to them.
#[derive(CustomResource, Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "operator.gnmic.dev",
    version = "v1alpha1",
    kind = "TunnelTargetPolicy",
    namespaced,
    category = "gnmic",
    status = "NoStatus",
    doc = "Matches devices that dial out through a gRPC tunnel. Tunnels are not supported yet: a Pipeline that selects a policy says so.",
    printcolumn(name = "Profile", type_ = "string", json_path = ".spec.profile"),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp")
)]
pub struct TunnelTargetPolicySpec {
    /// The devices to match. Unset means all.
    #[serde(rename = "match")]
    pub match_: Option<TunnelMatch>,
    /// The TargetProfile, in this namespace, for the matching devices.
    #[schemars(length(min = 1))]
    pub profile: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct TunnelMatch {
    /// An unanchored RE2 pattern for the type that the device announces.
    #[serde(rename = "type")]
    #[schemars(length(max = 4096), transform = compiles)]
    pub type_: Option<String>,
    /// An unanchored RE2 pattern for the ID that the device announces.
    #[schemars(length(max = 4096), transform = compiles)]
    pub id: Option<String>,
}

/// CEL cannot ask whether a pattern compiles, but a rule that uses a broken one fails.
fn compiles(schema: &mut Schema) {
    rule("''.matches(self) in [true, false]", "must be an RE2 pattern")(schema);
}
