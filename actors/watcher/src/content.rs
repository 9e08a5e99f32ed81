//! What is kept of each kind: the spec of our own, and a few fields of Kubernetes's.

use std::{collections::BTreeMap, net::IpAddr, sync::Arc};

use fleet_resources::{
    Kind, cluster::ClusterSpec, endpoint::PublicEndpointSpec, input::InputSpec, output::OutputSpec,
    pipeline::PipelineSpec, processor::ProcessorSpec, profile::TargetProfileSpec, source::TargetSourceSpec,
    subscription::SubscriptionSpec, target::TargetSpec, text::clip, tunnel_policy::TunnelTargetPolicySpec,
};
use k8s_openapi::{
    ByteString,
    api::{
        apps::v1::{StatefulSetSpec, StatefulSetStatus},
        core::v1::{ContainerStateTerminated, PodSpec, PodStatus, ServiceSpec},
    },
};
use serde::de::DeserializeOwned;
use serde_json::{Value, value::RawValue};

use crate::Raw;

pub trait Content: Sized + PartialEq + 'static {
    const KIND: Kind;

    /// The error names the field.
    fn decode(raw: &Raw) -> Result<Self, String>;

    /// The spec of one of our own kinds, with its defaults.
    fn spec(&self) -> Value {
        Value::Null
    }
}

fn decode<T: DeserializeOwned>(field: &str, json: Option<&RawValue>) -> Result<T, String> {
    let mut deserializer = serde_json::Deserializer::from_str(json.map_or("{}", RawValue::get));
    serde_path_to_error::deserialize(&mut deserializer).map_err(|error| {
        let path = error.path().to_string();
        let path = if path == "." { field.to_owned() } else { format!("{field}.{}", clip(&path, 100)) };
        // A position in the server's JSON means nothing to someone who wrote YAML.
        let cause = error.inner().to_string();
        format!("{path}: {}", clip(cause.rsplit_once(" at line ").map_or(&cause, |(cause, _)| cause), 300))
    })
}

macro_rules! specs {
    ($($spec:ty => $kind:ident,)*) => {$(
        impl Content for $spec {
            const KIND: Kind = Kind::$kind;

            fn decode(raw: &Raw) -> Result<Self, String> {
                decode("spec", raw.spec.as_deref())
            }

            fn spec(&self) -> Value {
                serde_json::json!(self)
            }
        }
    )*};
}

specs! {
    ClusterSpec => Cluster,
    PipelineSpec => Pipeline,
    TargetSpec => Target,
    TargetSourceSpec => TargetSource,
    TargetProfileSpec => TargetProfile,
    SubscriptionSpec => Subscription,
    OutputSpec => Output,
    InputSpec => Input,
    ProcessorSpec => Processor,
    TunnelTargetPolicySpec => TunnelTargetPolicy,
    PublicEndpointSpec => PublicEndpoint,
}

/// The keys of a Secret or a ConfigMap.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Data(pub BTreeMap<String, Arc<[u8]>>);

impl Data {
    pub(crate) fn decode(kind: Kind, raw: &Raw) -> Result<Self, String> {
        let (text, binary) = if kind == Kind::Secret { (&None, &raw.data) } else { (&raw.data, &raw.binary_data) };
        // The decoder's own message would quote the value.
        let text: BTreeMap<String, String> = decode("", text.as_deref()).map_err(|_| "data: a value is not text")?;
        let binary: BTreeMap<String, ByteString> =
            decode("", binary.as_deref()).map_err(|_| "data: a value is not base64")?;
        let text = text.into_iter().map(|(key, value)| (key, value.into_bytes().into()));
        Ok(Self(text.chain(binary.into_iter().map(|(key, value)| (key, value.0.into()))).collect()))
    }
}

impl std::fmt::Debug for Data {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_set().entries(self.0.keys()).finish()
    }
}

#[derive(Debug, PartialEq, Eq)]
pub struct ServiceInfo {
    pub ports: Vec<ServicePort>,
}

#[derive(Debug, PartialEq, Eq)]
pub struct ServicePort {
    pub name: Option<String>,
    pub port: i32,
}

impl Content for ServiceInfo {
    const KIND: Kind = Kind::Service;

    fn decode(raw: &Raw) -> Result<Self, String> {
        let spec: ServiceSpec = decode("spec", raw.spec.as_deref())?;
        let ports = spec.ports.into_iter().flatten().map(|port| ServicePort { name: port.name, port: port.port });
        Ok(Self { ports: ports.collect() })
    }
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct StatefulSetInfo {
    pub replicas: i32,
    pub ready: i32,
    /// Whether all pods exist in the latest version of the template, and no others.
    pub rolled_out: bool,
    /// Whether pods are being replaced for a new template.
    pub replacing: bool,
    pub parallel: bool,
    /// Set while the pod template is the Go operator's.
    pub inherited: Option<InheritedTemplate>,
}

#[derive(Debug, PartialEq, Eq)]
pub struct InheritedTemplate {
    pub image: String,
    /// The mark of `kubectl rollout restart`.
    pub restarted_at: Option<String>,
}

impl Content for StatefulSetInfo {
    const KIND: Kind = Kind::StatefulSet;

    fn decode(raw: &Raw) -> Result<Self, String> {
        let spec: StatefulSetSpec = decode("spec", raw.spec.as_deref())?;
        let (replicas, parallel) =
            (spec.replicas.unwrap_or(1), spec.pod_management_policy.as_deref() == Some("Parallel"));
        let mut annotations = spec.template.metadata.and_then(|it| it.annotations).unwrap_or_default();
        let collector =
            spec.template.spec.into_iter().flat_map(|it| it.containers).find(|it| it.name == PodInfo::CONTAINER);
        let inherited = collector.filter(|_| !annotations.contains_key(PodInfo::CONFIG_DIGEST)).map(|collector| {
            InheritedTemplate {
                image: collector.image.unwrap_or_default(),
                restarted_at: annotations.remove("kubectl.kubernetes.io/restartedAt"),
            }
        });
        let status: StatefulSetStatus = decode("status", raw.status.as_deref())?;
        let rolled_out = status.observed_generation == raw.metadata.generation
            && status.replicas == replicas
            && status.updated_replicas.unwrap_or_default() == replicas;
        let replacing = status.current_revision != status.update_revision;
        Ok(Self {
            replacing,
            replicas,
            parallel,
            inherited,
            ready: status.ready_replicas.unwrap_or_default(),
            rolled_out,
        })
    }
}

/// Kinds of which only the metadata matters.
macro_rules! bare {
    ($($info:ident => $kind:ident,)*) => {$(
        #[derive(Debug, PartialEq, Eq)]
        pub struct $info;

        impl Content for $info {
            const KIND: Kind = Kind::$kind;

            fn decode(_: &Raw) -> Result<Self, String> {
                Ok(Self)
            }
        }
    )*};
}

bare! {
    BudgetInfo => PodDisruptionBudget,
    NetworkPolicyInfo => NetworkPolicy,
}

/// Kinds of cert-manager.
macro_rules! readiness {
    ($($info:ident => $kind:ident,)*) => {$(
        /// Why it is not ready, if it is not.
        #[derive(Debug, PartialEq, Eq)]
        pub struct $info(pub Option<String>);

        impl Content for $info {
            const KIND: Kind = Kind::$kind;

            fn decode(raw: &Raw) -> Result<Self, String> {
                unreadiness(raw).map(Self)
            }
        }
    )*};
}

readiness! {
    CertificateInfo => Certificate,
    IssuerInfo => Issuer,
}

fn unreadiness(raw: &Raw) -> Result<Option<String>, String> {
    let status: Value = decode("status", raw.status.as_deref())?;
    let condition = |type_: &str, status_: &str| {
        status["conditions"].as_array()?.iter().find(|it| {
            it["type"] == type_
                && it["status"] == status_
                && it["observedGeneration"].as_i64() == raw.metadata.generation
        })
    };
    // After a failed request, only `Issuing` has the issuer's own words.
    let bad = condition("Issuing", "False").or_else(|| condition("Ready", "False"));
    let reason = bad.and_then(|it| it["message"].as_str()).unwrap_or("cert-manager has not looked at it yet");
    Ok(condition("Ready", "True").is_none().then(|| clip(reason, 300)))
}

/// A collector pod.
#[derive(Debug, PartialEq, Eq)]
pub struct PodInfo {
    /// The REST API's address, while the collector's container runs.
    pub endpoint: Option<(IpAddr, u16)>,
    pub restarts: i32,
    /// Whether its last process was ended from outside, and so did not crash.
    pub killed: bool,
    /// Kubernetes's reason why the container does not run, such as `ImagePullBackOff`.
    pub waiting: Option<String>,
    /// Whether the container that serves gNMI runs.
    pub relaying: bool,
    /// The names of the volumes and ports of a pod that the Go operator made.
    pub inherited: Vec<String>,
}

impl PodInfo {
    /// The names by which we find the collector in its pod.
    pub const CONTAINER: &str = "gnmic";
    pub const RELAY_CONTAINER: &str = "gnmi";
    pub const REST_PORT: &str = "rest";
    /// An annotation of all our pods. The collector reads its file only at start, so a new file must mean new pods.
    pub const CONFIG_DIGEST: &str = "operator.gnmic.dev/config-digest";
}

impl Content for PodInfo {
    const KIND: Kind = Kind::Pod;

    fn decode(raw: &Raw) -> Result<Self, String> {
        let spec: PodSpec = decode("spec", raw.spec.as_deref())?;
        let status: PodStatus = decode("status", raw.status.as_deref())?;
        // The pod's own port, not the Cluster's: they differ during a rollout.
        let port = spec.containers.iter().filter(|container| container.name == Self::CONTAINER);
        let mut port = port.flat_map(|container| container.ports.iter().flatten());
        let port = port.find(|port| port.name.as_deref() == Some(Self::REST_PORT));
        let port = port.and_then(|port| u16::try_from(port.container_port).ok());
        let container = status.container_statuses.iter().flatten().find(|status| status.name == Self::CONTAINER);
        let state = container.and_then(|container| container.state.clone()).unwrap_or_default();
        let ip = status.pod_ip.filter(|_| state.running.is_some()).and_then(|ip| ip.parse().ok());
        let unscheduled = status.conditions.into_iter().flatten().find(|condition| condition.type_ == "PodScheduled");
        let relay = status.container_statuses.iter().flatten().find(|status| status.name == Self::RELAY_CONTAINER);
        let is_ours = raw.metadata.annotations.as_ref().is_some_and(|it| it.contains_key(Self::CONFIG_DIGEST));
        let ports =
            spec.containers.iter().flat_map(|it| it.ports.iter().flatten()).filter_map(|port| port.name.clone());
        let names = spec.volumes.iter().flatten().map(|volume| volume.name.clone()).chain(ports);
        Ok(Self {
            inherited: names.filter(|_| !is_ours).collect(),
            relaying: relay.and_then(|relay| relay.state.as_ref()).is_some_and(|state| state.running.is_some()),
            endpoint: ip.zip(port),
            killed: container.and_then(|it| it.last_state.as_ref()?.terminated.as_ref()).is_some_and(was_killed),
            restarts: container.map_or(0, |container| container.restart_count),
            waiting: state
                .waiting
                .and_then(|waiting| waiting.reason)
                .or(unscheduled.and_then(|condition| condition.reason)),
        })
    }
}

/// The collector exits with 0 on SIGTERM. Running out of memory may be its own doing.
fn was_killed(end: &ContainerStateTerminated) -> bool {
    const BY_SIGKILL: i32 = 128 + 9;
    const BY_SIGTERM: i32 = 128 + 15;
    matches!(end.exit_code, 0 | BY_SIGKILL | BY_SIGTERM) && end.reason.as_deref() != Some("OOMKilled")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_kill_is_told_from_a_crash() {
        let killed = |(code, reason)| {
            let container = json!({"name": "gnmic", "lastState": {"terminated": {"exitCode": code, "reason": reason}}});
            let pod = json!({"metadata": {}, "status": {"containerStatuses": [container]}});
            PodInfo::decode(&serde_json::from_str(&pod.to_string()).unwrap()).unwrap().killed
        };
        let ends = [(137, "Error"), (0, "Completed"), (137, "OOMKilled"), (2, "Error")];
        assert_eq!(ends.map(killed), [true, true, false, false]);
    }
}
