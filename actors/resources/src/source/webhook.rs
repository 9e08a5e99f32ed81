use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::KeyRef;
use crate::{
    GoDuration,
    schema::{rule, rule_at},
};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(transform = rule_at(".auth", "!has(self.enabled) || !self.enabled || has(self.auth)", "is needed when enabled is true"))]
pub struct Webhook {
    /// Serve `POST /api/v1/namespaces/<namespace>/targetsources/<name>/refresh`.
    #[serde(default)]
    pub enabled: bool,
    /// What a caller must prove. With both methods, it must pass both.
    pub auth: Option<WebhookAuth>,
    /// A call causes a run this much later, and calls until then join it. `0s` runs at once.
    #[serde(default = "default_debounce")]
    pub debounce: GoDuration,
}

fn default_debounce() -> GoDuration {
    GoDuration::from_secs(5)
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(transform = rule("has(self.bearer) || has(self.signature)", "must have bearer or signature"))]
pub struct WebhookAuth {
    /// A token in `Authorization: Bearer`.
    pub bearer: Option<Bearer>,
    /// An HMAC of the body.
    pub signature: Option<Signature>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Bearer {
    /// The Secret key with the token.
    pub secret_ref: KeyRef,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(transform = rule_at(
    ".format",
    "self.format == 'Hex' || (self.algorithm == 'sha256' && self.header == 'X-Hook-Signature')",
    "StandardWebhooks has its own header and algorithm",
))]
pub struct Signature {
    /// The Secret key with the HMAC key.
    pub secret_ref: KeyRef,
    /// `Hex`, as NetBox and Nautobot sign, or `StandardWebhooks`, as Infrahub does.
    #[serde(default)]
    pub format: SignatureFormat,
    /// The header that carries a `Hex` signature.
    #[serde(default = "default_header")]
    #[schemars(length(min = 1))]
    pub header: String,
    /// The hash of a `Hex` signature. NetBox and Nautobot use `sha512`.
    #[serde(default)]
    pub algorithm: Algorithm,
}

fn default_header() -> String {
    "X-Hook-Signature".to_owned()
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum SignatureFormat {
    #[default]
    Hex,
    StandardWebhooks,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Algorithm {
    #[default]
    Sha256,
    Sha512,
}

impl Algorithm {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Sha256 => "sha256",
            Self::Sha512 => "sha512",
        }
    }
}
