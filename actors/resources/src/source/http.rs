use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Mapping;
use crate::schema::{rule, rule_at};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(
    transform = rule_at(".body", "!has(self.body) || self.body == '' || self.method == 'POST'", "is sent only with method POST"),
    transform = rule_at(".pagination.bodyField", "!has(self.pagination) || !has(self.pagination.bodyField) || has(self.body)", "needs a JSON body"),
)]
pub struct HttpSource {
    /// The address of the first page. No request goes to another scheme, host or port.
    #[schemars(transform = rule("self.matches('^(?i)https?://') || self.startsWith('{{')", "must start with http:// or https://"))]
    pub url: String,
    /// The HTTP method.
    #[serde(default)]
    pub method: Method,
    /// The body of a POST. If it is JSON, `Content-Type` says so unless `headers` set it.
    pub body: Option<String>,
    /// Headers for every request. Those of `auth` win.
    #[serde(default)]
    pub headers: BTreeMap<String, String>,
    /// How to log in.
    pub auth: Option<Auth>,
    /// Settings for an https URL.
    pub tls: Option<ClientTls>,
    /// How to read a document that is not a list of `{name, address, port, profile, labels}`.
    pub mapping: Option<Mapping>,
    /// How to find the next page. A `Link` header with `rel="next"` is followed in any case.
    pub pagination: Option<Pagination>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum Method {
    #[default]
    Get,
    Post,
}

/// One key of a Secret or ConfigMap in this namespace.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct KeyRef {
    /// The object's name.
    #[schemars(length(min = 1))]
    pub name: String,
    /// The key.
    #[schemars(length(min = 1))]
    pub key: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct NameRef {
    /// The Secret's name, in this namespace.
    #[schemars(length(min = 1))]
    pub name: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(transform = rule(
    "[has(self.basic), has(self.token), has(self.header)].exists_one(set, set)",
    "must have exactly one of basic, token and header",
))]
pub struct Auth {
    /// HTTP basic authentication.
    pub basic: Option<BasicAuth>,
    /// A token in the `Authorization` header.
    pub token: Option<TokenAuth>,
    /// A secret in a header of its own.
    pub header: Option<HeaderAuth>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct BasicAuth {
    /// The Secret with the username and the password.
    pub secret_ref: NameRef,
    /// The key of the username. Unset means `username`.
    pub username_key: Option<String>,
    /// The key of the password. Unset means `password`.
    pub password_key: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TokenAuth {
    /// The word before the token. Unset means `Bearer`.
    pub scheme: Option<String>,
    /// The Secret key with the token.
    pub secret_ref: KeyRef,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct HeaderAuth {
    /// The header's name.
    #[schemars(length(min = 1))]
    pub name: String,
    /// The Secret key with its value.
    pub secret_ref: KeyRef,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ClientTls {
    /// Do not verify the server's certificate.
    pub insecure_skip_verify: bool,
    /// The ConfigMap key with the CAs to trust, as PEM, instead of the system's.
    pub ca_bundle_ref: Option<KeyRef>,
    /// A Secret with `tls.crt` and `tls.key`, for mutual TLS.
    pub client_cert_ref: Option<NameRef>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(
    transform = rule_at(".nextField", "has(self.nextField) || !(has(self.requestParam) || has(self.bodyField))", "is needed by requestParam and bodyField"),
    transform = rule_at(".bodyField", "!has(self.requestParam) || !has(self.bodyField)", "excludes requestParam"),
)]
pub struct Pagination {
    /// A CEL expression over `self`, and `page`, the number of pages read so far. It gives the next
    /// page's URL or token, or null after the last.
    pub next_field: Option<String>,
    /// The query parameter that carries a token.
    pub request_param: Option<String>,
    /// The field of the JSON body that carries a token, such as `variables.offset`.
    pub body_field: Option<String>,
    /// The most pages that one run reads. If there are more, nothing is deleted.
    #[schemars(range(min = 1))]
    pub max_pages: u32,
}

impl Default for Pagination {
    fn default() -> Self {
        Self { next_field: None, request_param: None, body_field: None, max_pages: 100 }
    }
}
