use std::collections::BTreeMap;

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{
    cluster::ServiceType,
    cross::{Cross, CrossStatus},
    schema::{free_form, rule_at},
    source::KeyRef,
};

/// The kind of destination and its settings.
#[derive(CustomResource, Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "operator.gnmic.dev",
    version = "v1alpha1",
    kind = "Output",
    namespaced,
    category = "gnmic",
    status = "CrossStatus",
    doc = "A destination for telemetry. Each Pipeline that selects it gets its own copy.",
    printcolumn(name = "Type", type_ = "string", json_path = ".spec.type"),
    printcolumn(name = "State", type_ = "string", json_path = r#".status.conditions[?(@.type=="Delivering")].reason"#),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp")
)]
#[serde(rename_all = "camelCase")]
#[schemars(
    transform = rule_at(".service", "!has(self.service) || self.type == 'prometheus'", "applies only to type prometheus"),
    transform = rule_at(
        ".type",
        "!(has(self.serviceRef) || has(self.serviceSelector)) || !(self.type in ['prometheus', 'file', 'tcp', 'udp'])",
        "takes no serviceRef or serviceSelector; kafka, nats, jetstream, influxdb, otlp, clickhouse and prometheus_write do",
    ),
)]
pub struct OutputSpec {
    /// The gNMIc output type.
    #[serde(rename = "type")]
    pub type_: OutputType,
    /// The settings of that type, as gNMIc documents them.
    #[serde(default)]
    #[schemars(schema_with = "free_form")]
    pub config: Map<String, Value>,
    /// Settings that come from Secrets, and replace those in `config`.
    #[serde(default)]
    pub config_from: Vec<SecretSetting>,
    /// The Service through which a `prometheus` Output is scraped.
    pub service: Option<OutputService>,
    /// A Service whose address the Output sends to.
    pub service_ref: Option<ServiceRef>,
    /// Services, by label, whose addresses the Output sends to.
    pub service_selector: Option<ServiceSelector>,
    /// Other objects to read. Free text in this spec may then use them, as in `{{ .cross.db.status.host }}`.
    #[serde(default)]
    #[schemars(length(max = 32))]
    pub cross: Vec<Cross>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum OutputType {
    File,
    Kafka,
    Prometheus,
    PrometheusWrite,
    Nats,
    Jetstream,
    Influxdb,
    Tcp,
    Udp,
    Otlp,
    Clickhouse,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct OutputService {
    /// The type of the Service.
    #[serde(rename = "type")]
    pub type_: ServiceType,
    /// Annotations for the Service. The operator's own keys win.
    pub annotations: BTreeMap<String, String>,
    /// Labels for the Service. The operator's own keys win.
    pub labels: BTreeMap<String, String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ServiceRef {
    /// The name of the Service.
    #[schemars(length(min = 1))]
    pub name: String,
    /// The namespace of the Service. Unset means the Output's.
    pub namespace: Option<String>,
    /// The port's name or number, as a string. Unset means the Service's first port.
    pub port: Option<String>,
    /// A path to append to the address, such as `api/v1/write`.
    pub url: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ServiceSelector {
    /// Labels that the Services must have.
    pub match_labels: BTreeMap<String, String>,
    /// The namespace to search. Unset means the Output's.
    pub namespace: Option<String>,
    /// The port's name or number, as a string. Unset means each Service's first port.
    pub port: Option<String>,
    /// A path to append to each address, such as `api/v1/write`.
    pub url: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SecretSetting {
    /// The setting, with dots between nested keys, such as `sasl.password`.
    #[schemars(length(min = 1, max = 256))]
    pub path: String,
    /// The Secret key that holds its value, a string.
    pub secret_key_ref: KeyRef,
}
