use std::collections::BTreeMap;

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Encoding, GoDuration,
    schema::{NoStatus, at_least, rule, rule_at},
};

pub const DEFAULT_TIMEOUT: GoDuration = GoDuration::from_secs(10);
pub const DEFAULT_RETRY_TIMER: GoDuration = GoDuration::from_secs(2);

/// How to connect. Connections use verified TLS unless `insecure` or `skipVerify` is set.
#[derive(CustomResource, Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "operator.gnmic.dev",
    version = "v1alpha1",
    kind = "TargetProfile",
    namespaced,
    category = "gnmic",
    status = "NoStatus",
    doc = "Credentials and connection settings that Targets share.",
    printcolumn(name = "Credentials", type_ = "string", json_path = ".spec.credentialsRef"),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp")
)]
#[serde(rename_all = "camelCase")]
#[schemars(
    transform = rule_at(
        ".insecure",
        "!has(self.insecure) || !self.insecure || !(has(self.tls) || has(self.tlsCA) || has(self.tlsCert) || has(self.tlsKey))",
        "means plaintext, so it excludes tls, tlsCA, tlsCert and tlsKey",
    ),
    transform = rule_at(".tlsKey", "has(self.tlsCert) == has(self.tlsKey)", "tlsCert and tlsKey must be set together"),
)]
pub struct TargetProfileSpec {
    /// A Secret in this namespace with the keys `username` and `password`, or `token`.
    pub credentials_ref: Option<String>,
    /// Connect in plaintext.
    #[serde(default)]
    pub insecure: bool,
    /// Use TLS without verifying the device's certificate.
    #[serde(default)]
    pub skip_verify: bool,
    /// The CAs that sign the devices' certificates, instead of the image's: PEM text, a Secret as
    /// `name` (key `ca.crt`) or `name/key`, or an absolute path in the collector pod.
    #[serde(rename = "tlsCA")]
    pub tls_ca: Option<String>,
    /// The client certificate, in any form that `tlsCA` takes. A Secret's default key is `tls.crt`.
    pub tls_cert: Option<String>,
    /// The client key, in any form that `tlsCA` takes. A Secret's default key is `tls.key`.
    pub tls_key: Option<String>,
    /// Further TLS settings.
    pub tls: Option<Tls>,
    /// How long a connection attempt may take.
    #[serde(default = "default_timeout")]
    #[schemars(transform = at_least("1s"))]
    pub timeout: GoDuration,
    /// How long the collector waits before it reopens a broken stream.
    #[serde(default = "default_retry_timer")]
    #[schemars(transform = at_least("2s"))]
    pub retry_timer: GoDuration,
    /// The encoding for Subscriptions that name none: `JSON`, `JSON_IETF`, `PROTO`, `ASCII` or
    /// `BYTES`, in any case.
    #[serde(default)]
    pub encoding: Encoding,
    /// The interval of TCP keepalive probes.
    #[serde(default, skip_serializing_if = "GoDuration::is_unset")]
    #[schemars(transform = at_least("1s"))]
    pub tcp_keep_alive: GoDuration,
    /// gRPC pings, which notice a device that froze.
    pub grpc_keep_alive: Option<GrpcKeepAlive>,
    /// A proxy through which to dial, as `socks5://host:port`.
    #[schemars(transform = rule("self == '' || self.startsWith('socks5://')", "must be socks5://host:port"))]
    pub proxy: Option<String>,
    /// Compress gRPC messages with gzip.
    #[serde(default)]
    pub gzip_compression: bool,
    /// Tags added to all events of the Targets that use this profile.
    #[serde(default)]
    pub labels: BTreeMap<String, String>,
    /// The labels of those Targets that become tags too, and win over `labels`. A label that
    /// discovery had to rewrite has its original value.
    #[serde(default)]
    pub target_labels: Vec<String>,
}

fn default_timeout() -> GoDuration {
    DEFAULT_TIMEOUT
}

fn default_retry_timer() -> GoDuration {
    DEFAULT_RETRY_TIMER
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Tls {
    /// The name that the device's certificate must have, instead of the host in its address.
    pub server_name: Option<String>,
    /// The oldest TLS version to accept.
    #[schemars(extend("enum" = ["1.1", "1.2", "1.3"]))]
    pub min_version: Option<String>,
    /// The newest TLS version to offer.
    #[schemars(extend("enum" = ["1.1", "1.2", "1.3"]))]
    pub max_version: Option<String>,
    /// The cipher suites to offer, by their IANA names.
    pub cipher_suites: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct GrpcKeepAlive {
    /// How long a connection may be silent before a ping.
    #[schemars(transform = at_least("1s"))]
    pub time: GoDuration,
    /// How long to wait for the ping's answer.
    #[schemars(transform = at_least("1s"))]
    pub timeout: GoDuration,
    /// Ping also while no stream is open.
    #[serde(default)]
    pub permit_without_stream: bool,
}
