use kube::CustomResource;
use regex::{Regex, RegexBuilder};
use schemars::{JsonSchema, Schema};
use serde::{Deserialize, Serialize};

use crate::{
    condition::Condition,
    schema::{conditions, rule},
};

/// What one compiled pattern may take.
const PATTERN_BYTES: usize = 1 << 20;

/// Which devices the policy covers, and how to log in to them.
#[derive(CustomResource, Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "operator.gnmic.dev",
    version = "v1alpha1",
    kind = "TunnelTargetPolicy",
    namespaced,
    category = "gnmic",
    status = "TunnelTargetPolicyStatus",
    doc = "Matches devices that dial out through a gRPC tunnel. They get the Subscriptions of the Pipelines that select the policy.",
    printcolumn(name = "Profile", type_ = "string", json_path = ".spec.profile"),
    printcolumn(name = "Connected", type_ = "integer", json_path = ".status.connectedTargets"),
    printcolumn(name = "Streaming", type_ = "integer", json_path = ".status.streamingTargets"),
    printcolumn(name = "Status", type_ = "string", json_path = ".status.conditions[?(@.type=='Ready')].reason"),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp")
)]
pub struct TunnelTargetPolicySpec {
    /// The devices to match. Unset means all.
    #[serde(rename = "match")]
    pub match_: Option<TunnelMatch>,
    /// The TargetProfile, in this namespace, for the matching devices. Where policies overlap, that
    /// of the first by name applies.
    #[schemars(length(min = 1))]
    pub profile: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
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

/// The devices that are connected through the policy.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TunnelTargetPolicyStatus {
    /// The generation of the spec that this describes. It is -1 until an operator has seen the object.
    #[serde(default)]
    pub observed_generation: i64,
    /// The number of matching devices that have a tunnel open.
    pub connected_targets: i32,
    /// The number of those whose streams are all open.
    pub streaming_targets: i32,
    /// `Ready`, whose message also names devices that fail.
    #[serde(default)]
    #[schemars(transform = conditions)]
    pub conditions: Vec<Condition>,
}

/// The reason in the `Ready` condition of a policy that no enabled Pipeline selects.
pub const UNUSED: &str = "Unused";

/// A policy's `match`, compiled.
#[derive(Clone, Debug)]
pub struct Pattern {
    type_: Regex,
    id: Regex,
}

impl Pattern {
    pub fn matches(&self, id: &str, type_: &str) -> bool {
        self.id.is_match(id) && self.type_.is_match(type_)
    }

    pub fn id(&self) -> &Regex {
        &self.id
    }

    pub fn type_(&self) -> &Regex {
        &self.type_
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        (self.type_.as_str(), self.id.as_str()) == (other.type_.as_str(), other.id.as_str())
    }
}

/// A field of `spec.match` is not a regular expression.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("spec.match.{field}: {cause}")]
pub struct PatternError {
    field: &'static str,
    cause: String,
}

impl TunnelTargetPolicySpec {
    pub fn to_pattern(&self) -> Result<Pattern, PatternError> {
        self.match_.clone().unwrap_or_default().to_pattern()
    }

    #[deprecated(note = "use `to_pattern`")]
    pub fn pattern(&self) -> Result<Pattern, String> {
        self.to_pattern().map_err(|error| error.to_string())
    }
}

impl TunnelMatch {
    pub fn to_pattern(&self) -> Result<Pattern, PatternError> {
        let compile = |field, pattern: Option<&str>| {
            RegexBuilder::new(pattern.unwrap_or_default()).size_limit(PATTERN_BYTES).build().map_err(|error| {
                // The lines before the last one draw the pattern.
                let error = error.to_string();
                let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
                PatternError { field, cause: cause.to_owned() }
            })
        };
        Ok(Pattern { type_: compile("type", self.type_.as_deref())?, id: compile("id", self.id.as_deref())? })
    }

    #[deprecated(note = "use `to_pattern`")]
    pub fn compile(self) -> Result<Pattern, String> {
        self.to_pattern().map_err(|error| error.to_string())
    }
}
