//! What is kept of each kind: the spec of our own, and a few fields of Kubernetes's.

mod workload;

use std::{collections::BTreeMap, sync::Arc};

use fleet_resources::{
    Kind, cluster::ClusterSpec, endpoint::PublicEndpointSpec, input::InputSpec, output::OutputSpec,
    pipeline::PipelineSpec, processor::ProcessorSpec, profile::TargetProfileSpec, source::TargetSourceSpec,
    subscription::SubscriptionSpec, target::TargetSpec, text::clip, tunnel_policy::TunnelTargetPolicySpec,
};
use k8s_openapi::{
    ByteString,
    api::core::v1::{ServicePort, ServiceSpec},
    jiff::Timestamp,
};
use serde::de::DeserializeOwned;
use serde_json::{Value, value::RawValue};

pub use self::workload::{ContainerInfo, PodInfo, StatefulSetInfo};
use crate::{Raw, Unreadable};

pub trait Content: Sized + PartialEq + 'static {
    const KIND: Kind;

    fn decode(raw: &Raw) -> Result<Self, Unreadable>;

    /// The spec of one of our own kinds, with its defaults.
    fn spec(&self) -> Value {
        Value::Null
    }
}

fn decode<T: DeserializeOwned>(field: &str, json: Option<&RawValue>) -> Result<T, Unreadable> {
    let mut deserializer = serde_json::Deserializer::from_str(json.map_or("{}", RawValue::get));
    serde_path_to_error::deserialize(&mut deserializer).map_err(|error| {
        let path = error.path().to_string();
        let path = if path == "." { field.to_owned() } else { format!("{field}.{}", clip(&path, 100)) };
        // A position in the server's JSON means nothing to someone who wrote YAML.
        let cause = error.inner().to_string();
        Unreadable::Field { path, cause: clip(cause.rsplit_once(" at line ").map_or(&cause, |(cause, _)| cause), 300) }
    })
}

macro_rules! specs {
    ($($spec:ty => $kind:ident,)*) => {$(
        impl Content for $spec {
            const KIND: Kind = Kind::$kind;

            fn decode(raw: &Raw) -> Result<Self, Unreadable> {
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
    TargetSourceSpec => TargetSource,
    TargetProfileSpec => TargetProfile,
    SubscriptionSpec => Subscription,
    OutputSpec => Output,
    InputSpec => Input,
    ProcessorSpec => Processor,
    TunnelTargetPolicySpec => TunnelTargetPolicy,
    PublicEndpointSpec => PublicEndpoint,
}

impl Content for TargetSpec {
    const KIND: Kind = Kind::Target;

    /// A suspension that has ended reads as none, so that no reader needs a clock.
    fn decode(raw: &Raw) -> Result<Self, Unreadable> {
        let mut spec: Self = decode("spec", raw.spec.as_deref())?;
        spec.suspend &= !spec.suspension.as_ref().is_some_and(|it| it.has_ended(Timestamp::now()));
        Ok(spec)
    }

    fn spec(&self) -> Value {
        serde_json::json!(self)
    }
}

/// The keys of a Secret or a ConfigMap.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Data(pub BTreeMap<String, Arc<[u8]>>);

impl Data {
    pub fn get(&self, key: &str) -> Option<&[u8]> {
        self.0.get(key).map(|value| &**value)
    }

    pub(crate) fn decode(kind: Kind, raw: &Raw) -> Result<Self, Unreadable> {
        let (text, binary) = if kind == Kind::Secret { (&None, &raw.data) } else { (&raw.data, &raw.binary_data) };
        let text: BTreeMap<String, String> = decode("", text.as_deref()).map_err(|_| Unreadable::Data("text"))?;
        let binary: BTreeMap<String, ByteString> =
            decode("", binary.as_deref()).map_err(|_| Unreadable::Data("base64"))?;
        let text = text.into_iter().map(|(key, value)| (key, value.into_bytes().into()));
        Ok(Self(text.chain(binary.into_iter().map(|(key, value)| (key, value.0.into()))).collect()))
    }
}

impl std::fmt::Debug for Data {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_set().entries(self.0.keys()).finish()
    }
}

#[derive(Debug, PartialEq)]
pub struct ServiceInfo {
    pub ports: Vec<ServicePort>,
    pub is_headless: bool,
}

impl Content for ServiceInfo {
    const KIND: Kind = Kind::Service;

    fn decode(raw: &Raw) -> Result<Self, Unreadable> {
        let spec: ServiceSpec = decode("spec", raw.spec.as_deref())?;
        Ok(Self { ports: spec.ports.unwrap_or_default(), is_headless: spec.cluster_ip.as_deref() == Some("None") })
    }
}

/// Kinds of which only the metadata matters.
macro_rules! bare {
    ($($info:ident => $kind:ident,)*) => {$(
        #[derive(Debug, PartialEq, Eq)]
        pub struct $info;

        impl Content for $info {
            const KIND: Kind = Kind::$kind;

            fn decode(_: &Raw) -> Result<Self, Unreadable> {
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

            fn decode(raw: &Raw) -> Result<Self, Unreadable> {
                unreadiness(raw).map(Self)
            }
        }
    )*};
}

readiness! {
    CertificateInfo => Certificate,
    IssuerInfo => Issuer,
}

fn unreadiness(raw: &Raw) -> Result<Option<String>, Unreadable> {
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
