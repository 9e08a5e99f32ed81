use std::{collections::BTreeMap, time::Duration};

use k8s_openapi::api::{
    core::v1::{
        Affinity, EnvVar, LocalObjectReference, PodSecurityContext, ResourceRequirements, SecurityContext, Toleration,
        TopologySpreadConstraint, Volume, VolumeMount,
    },
    networking::v1::NetworkPolicyPeer,
};
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    GoDuration,
    condition::Condition,
    schema::{at_least, conditions, free_form_map, rule_at},
};

pub const DEFAULT_REST_PORT: u16 = 7890;

/// The collector pods to run.
#[derive(CustomResource, Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "operator.gnmic.dev",
    version = "v1alpha1",
    kind = "Cluster",
    namespaced,
    category = "gnmic",
    status = "ClusterStatus",
    doc = "A group of gNMIc collector pods. Pipelines say what they collect.",
    validation = Rule::new("size(self.metadata.name) <= 46 && !self.metadata.name.contains('.')")
        .message("metadata.name must have at most 46 characters and no dot, since pods and Services are named after it"),
    scale(
        spec_replicas_path = ".spec.replicas",
        status_replicas_path = ".status.readyReplicas",
        label_selector_path = ".status.selector"
    ),
    printcolumn(name = "Image", type_ = "string", json_path = ".spec.image"),
    printcolumn(name = "Replicas", type_ = "integer", json_path = ".spec.replicas"),
    printcolumn(name = "Ready", type_ = "integer", json_path = ".status.readyReplicas"),
    printcolumn(name = "Pipelines", type_ = "integer", json_path = ".status.pipelinesCount"),
    printcolumn(name = "Targets", type_ = "integer", json_path = ".status.targetsCount"),
    printcolumn(name = "Unassigned", type_ = "integer", json_path = ".status.unassignedTargets"),
    printcolumn(name = "Subs", type_ = "integer", json_path = ".status.subscriptionsCount"),
    printcolumn(name = "Inputs", type_ = "integer", json_path = ".status.inputsCount"),
    printcolumn(name = "Outputs", type_ = "integer", json_path = ".status.outputsCount"),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp")
)]
#[serde(rename_all = "camelCase")]
pub struct ClusterSpec {
    /// The gNMIc image, version 0.47.0 or later.
    #[schemars(length(min = 1))]
    pub image: String,
    /// The number of collector pods.
    #[serde(default = "one")]
    #[schemars(range(min = 1, max = 1000))]
    pub replicas: u16,
    /// The ports on which the pods listen.
    pub api: Option<Api>,
    /// A tunnel server in each pod, for devices that dial out. TunnelTargetPolicies say which are taken.
    pub grpc_tunnel: Option<GrpcTunnel>,
    /// A client certificate, and with `bundleRef` the CAs to trust, for all devices whose
    /// TargetProfile has none of its own.
    #[serde(rename = "clientTLS")]
    pub client_tls: Option<ClusterTls>,
    /// Closes the REST API, which shows device passwords, to all but the operator and the given
    /// scrapers. Of the other ports, it opens those in use. It needs a network plugin that enforces NetworkPolicies.
    pub network_policy: Option<NetworkPolicy>,
    /// CPU and memory for the collector container.
    pub resources: Option<ResourceRequirements>,
    /// Environment variables for the collector container.
    #[serde(default)]
    pub env: Vec<EnvVar>,
    /// How Targets are spread over the pods.
    pub target_distribution: Option<TargetDistribution>,
    /// How devices are dialled.
    pub connections: Option<Connections>,
    /// Actions for `event-trigger` Processors, by lower-case name, as gNMIc documents them. The
    /// collector reads them at start, so a change rolls the pods.
    #[serde(default)]
    #[schemars(schema_with = "free_form_map")]
    pub actions: BTreeMap<String, serde_json::Map<String, serde_json::Value>>,
    /// Labels that the pods' nodes must have.
    #[serde(default)]
    pub node_selector: BTreeMap<String, String>,
    /// The pods' tolerations.
    #[serde(default)]
    pub tolerations: Vec<Toleration>,
    /// The pods' affinity. Without a `podAntiAffinity` or `topologySpreadConstraints`, they prefer separate nodes.
    pub affinity: Option<Affinity>,
    /// How the pods spread over the topology.
    #[serde(default)]
    pub topology_spread_constraints: Vec<TopologySpreadConstraint>,
    /// The pods' priority class.
    pub priority_class_name: Option<String>,
    /// Secrets for pulling the image.
    #[serde(default)]
    pub image_pull_secrets: Vec<LocalObjectReference>,
    /// The pods' service account. Its token is not mounted.
    pub service_account_name: Option<String>,
    /// Labels for the pods. The operator's own keys win.
    #[serde(default)]
    pub pod_labels: BTreeMap<String, String>,
    /// Annotations for the pods. The operator's own keys win.
    #[serde(default)]
    pub pod_annotations: BTreeMap<String, String>,
    /// Further volumes. The names `config`, `target-tls` and `tmp` are taken, and with TLS those that
    /// end in `tls-certs` or `-ca`.
    #[serde(default)]
    pub volumes: Vec<Volume>,
    /// Where the collector container mounts those. A `file` Output may write into a mount's directory.
    #[serde(default)]
    pub volume_mounts: Vec<VolumeMount>,
    /// The pods' security context. It replaces the default, which meets the `restricted` level as user 65532.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pod_security_context: Option<PodSecurityContext>,
    /// The containers' security context. It replaces the default, which drops all capabilities and makes the root read-only.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub security_context: Option<SecurityContext>,
}

fn one() -> u16 {
    1
}

impl ClusterSpec {
    pub fn rest_port(&self) -> u16 {
        self.api.as_ref().map_or(DEFAULT_REST_PORT, |api| api.rest_port)
    }

    pub fn gnmi_port(&self) -> Option<u16> {
        self.api.as_ref()?.gnmi_port
    }

    pub fn tunnel_port(&self) -> Option<u16> {
        Some(self.grpc_tunnel.as_ref()?.port)
    }

    pub fn failover_after(&self) -> Duration {
        self.target_distribution.as_ref().and_then(|it| it.failover_after.if_set()).unwrap_or(Duration::from_secs(15))
    }

    pub fn pod_capacity(&self) -> Option<usize> {
        let capacity = self.target_distribution.as_ref()?.pod_capacity?;
        usize::try_from(capacity).ok().filter(|&capacity| capacity > 0)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(transform = rule_at(".gnmiPort", "!has(self.gnmiPort) || self.gnmiPort != self.restPort", "must differ from restPort"))]
pub struct Api {
    /// The port of the collector's REST API, through which the operator configures it.
    #[serde(default = "default_rest_port")]
    #[schemars(range(min = 1))]
    pub rest_port: u16,
    /// A port on which each pod serves its data over gNMI Get and Subscribe. Pipelines with Processors on
    /// their Outputs are left out.
    #[schemars(range(min = 1))]
    pub gnmi_port: Option<u16>,
    /// CPU and memory for the container that serves `gnmiPort`. Unset means requests of 10m and 32Mi, and a limit of 1Gi.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gnmi_resources: Option<ResourceRequirements>,
    /// Mutual TLS for the REST API and the gNMI port. Only the operator, and clients of the CAs in
    /// `bundleRef`, are let in.
    pub tls: Option<ClusterTls>,
}

fn default_rest_port() -> u16 {
    DEFAULT_REST_PORT
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ClusterTls {
    /// The cert-manager issuer that signs the certificate. With none, the operator signs and
    /// renews it itself.
    pub issuer_ref: Option<String>,
    /// The issuer's kind, such as `ClusterIssuer`. Unset means an `Issuer` in this namespace.
    pub issuer_kind: Option<String>,
    /// The API group of an external issuer. Unset means `cert-manager.io`.
    pub issuer_group: Option<String>,
    /// Further DNS names and IP addresses for the certificate, such as a load balancer's.
    #[serde(default)]
    #[schemars(length(max = 100), inner(length(min = 1, max = 253)))]
    pub names: Vec<String>,
    /// A ConfigMap whose key `ca.crt` holds the CAs of the other side: of the API's further
    /// clients, of devices that dial out, or of devices that are dialled.
    pub bundle_ref: Option<String>,
    /// Give each pod a key of its own through cert-manager's CSI driver. It needs `issuerRef`.
    #[serde(default, rename = "useCSIDriver")]
    pub use_csi_driver: bool,
}

impl ClusterTls {
    /// The issuer's group, kind and name.
    pub fn issuer(&self) -> Option<[&str; 3]> {
        let [group, kind, name] = [&self.issuer_group, &self.issuer_kind, &self.issuer_ref]
            .map(|field| field.as_deref().filter(|it| !it.is_empty()));
        Some([group.unwrap_or("cert-manager.io"), kind.unwrap_or("Issuer"), name?])
    }

    pub fn bundle(&self) -> Option<&str> {
        self.bundle_ref.as_deref().filter(|name| !name.is_empty())
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct NetworkPolicy {
    /// Who else may reach the REST port, which also serves the collector's own `/metrics`.
    #[serde(default)]
    #[schemars(length(max = 100))]
    pub scrapers: Vec<NetworkPolicyPeer>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct GrpcTunnel {
    /// The port of the tunnel server.
    #[schemars(range(min = 1))]
    pub port: u16,
    /// TLS for the tunnel server. With `bundleRef`, devices must show a certificate too.
    pub tls: Option<ClusterTls>,
    /// The Service through which devices reach the tunnel server.
    pub service: Option<TunnelService>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TunnelService {
    /// The type of the Service.
    #[serde(rename = "type", default = "load_balancer")]
    pub type_: ServiceType,
    /// Annotations for the Service.
    #[serde(default)]
    pub annotations: BTreeMap<String, String>,
    /// Labels for the Service.
    #[serde(default)]
    pub labels: BTreeMap<String, String>,
    /// The networks, as CIDRs, from which the load balancer takes devices. Unset means all.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 1000))]
    pub load_balancer_source_ranges: Vec<String>,
    /// The kind of load balancer. Kubernetes lets it change only if the Service is deleted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub load_balancer_class: Option<String>,
    /// Whether the Service has both an IPv4 and an IPv6 address. Unset means `SingleStack`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("enum" = ["SingleStack", "PreferDualStack", "RequireDualStack"]))]
    pub ip_family_policy: Option<String>,
}

fn load_balancer() -> ServiceType {
    ServiceType::LoadBalancer
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum ServiceType {
    #[default]
    ClusterIP,
    NodePort,
    LoadBalancer,
}

impl ServiceType {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::ClusterIP => "ClusterIP",
            Self::NodePort => "NodePort",
            Self::LoadBalancer => "LoadBalancer",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TargetDistribution {
    /// The most Targets that one pod takes. Unset or 0 means no limit.
    #[schemars(range(min = 0))]
    pub pod_capacity: Option<i64>,
    /// How long a pod may be down or silent before its Targets move to the others. Unset means 15s for a silent
    /// pod, and no time for one whose collector has ended.
    #[serde(default, skip_serializing_if = "GoDuration::is_unset")]
    #[schemars(transform = at_least("1s"))]
    pub failover_after: GoDuration,
    /// How a Target that streams changes pods. With `Overlap` the new pod starts it first, so no sample is lost and one
    /// may be repeated. With `StopFirst` the old pod lets go first. Unset means `Overlap`, or `StopFirst` under
    /// `--compat go-operator`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub handover: Option<Handover>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Handover {
    Overlap,
    StopFirst,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Connections {
    /// The most device logins a second, for all pods together. Unset or 0 means no limit.
    pub per_second: u32,
    /// Whether the operator first tries a handshake with each device, without credentials, and hands
    /// those that answer to the collector first. The others still get their turn.
    pub handshake_first: bool,
    /// How long a device may take to answer its login. The collector does nothing else meanwhile, so after this
    /// long its pod is replaced and the device is held back. Unset means 1m.
    #[serde(skip_serializing_if = "GoDuration::is_unset")]
    #[schemars(transform = at_least("5s"))]
    pub login_timeout: GoDuration,
}

impl Connections {
    pub fn login_timeout(&self) -> Duration {
        self.login_timeout.if_set().unwrap_or(Duration::from_mins(1))
    }
}

impl Default for Connections {
    fn default() -> Self {
        Self { per_second: 0, handshake_first: true, login_timeout: GoDuration::default() }
    }
}

/// What the Cluster runs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ClusterStatus {
    /// The generation of the spec that this describes. It is -1 until an operator has seen the object.
    #[serde(default)]
    pub observed_generation: i64,
    /// The number of pods that are ready.
    pub ready_replicas: i32,
    /// The label selector of the pods, for autoscalers.
    pub selector: String,
    /// The number of enabled Pipelines that name this Cluster.
    pub pipelines_count: i32,
    /// The number of distinct Targets that those Pipelines select.
    pub targets_count: i32,
    /// The number of Targets for which no pod has room.
    pub unassigned_targets: i32,
    /// The number of distinct Subscriptions that those Pipelines select.
    pub subscriptions_count: i32,
    /// The number of distinct Inputs that those Pipelines select.
    pub inputs_count: i32,
    /// The number of distinct Outputs that those Pipelines select.
    pub outputs_count: i32,
    /// What runs as written, and may not work as expected.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// `Ready`, `ConfigApplied` and `CapacityExhausted`; also `CertificatesReady` with TLS,
    /// `GNMIServed` with `api.gnmiPort`, `Stalled` while the spec is invalid, and `Overloaded` while a pod is near its limits.
    #[serde(default)]
    #[schemars(transform = conditions)]
    pub conditions: Vec<Condition>,
}
