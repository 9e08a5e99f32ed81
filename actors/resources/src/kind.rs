use std::fmt;

use k8s_openapi::api::{apps::v1 as apps, core::v1 as core, networking::v1 as networking, policy::v1 as policy};
use kube::{
    Resource,
    core::{ApiResource, GroupVersionKind},
};

use crate::{
    cluster, endpoint, input, output, pipeline, processor, profile, source, subscription, target, tunnel_policy,
};

/// Someone else's custom resource, which the catalogue file adds.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Foreign {
    pub group: String,
    pub version: String,
    pub kind: String,
    pub plural: String,
    pub namespaced: bool,
}

macro_rules! kinds {
    ($($kind:ident => $resource:expr,)*) => {
        /// Every kind of object that the operator reads.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Kind {
            $($kind,)*
            Foreign(&'static Foreign),
        }

        impl Kind {
            /// All but the foreign ones.
            pub const ALL: &[Self] = &[$(Self::$kind,)*];

            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$kind => stringify!($kind),)*
                    Self::Foreign(foreign) => &foreign.kind,
                }
            }

            pub fn api_resource(self) -> ApiResource {
                match self {
                    $(Self::$kind => $resource,)*
                    Self::Foreign(Foreign { group, version, kind, plural, .. }) => {
                        ApiResource::from_gvk_with_plural(&GroupVersionKind::gvk(group, version, kind), plural)
                    }
                }
            }
        }
    };
}

kinds! {
    Cluster => of::<cluster::Cluster>(),
    Pipeline => of::<pipeline::Pipeline>(),
    Target => of::<target::Target>(),
    TargetProfile => of::<profile::TargetProfile>(),
    Subscription => of::<subscription::Subscription>(),
    Output => of::<output::Output>(),
    Input => of::<input::Input>(),
    Processor => of::<processor::Processor>(),
    TunnelTargetPolicy => of::<tunnel_policy::TunnelTargetPolicy>(),
    TargetSource => of::<source::TargetSource>(),
    PublicEndpoint => of::<endpoint::PublicEndpoint>(),
    Secret => of::<core::Secret>(),
    ConfigMap => of::<core::ConfigMap>(),
    Service => of::<core::Service>(),
    Pod => of::<core::Pod>(),
    StatefulSet => of::<apps::StatefulSet>(),
    PodDisruptionBudget => of::<policy::PodDisruptionBudget>(),
    NetworkPolicy => of::<networking::NetworkPolicy>(),
    Certificate => cert_manager("Certificate"),
    Issuer => cert_manager("Issuer"),
}

fn of<R: Resource<DynamicType = ()>>() -> ApiResource {
    ApiResource::erase::<R>(&())
}

fn cert_manager(kind: &str) -> ApiResource {
    ApiResource::from_gvk(&GroupVersionKind::gvk("cert-manager.io", "v1", kind))
}

impl Kind {
    /// The kinds whose specs may have `cross` templates.
    pub const WITH_TEMPLATES: [Self; 5] =
        [Self::TargetSource, Self::Subscription, Self::Output, Self::Input, Self::Processor];

    #[deprecated(note = "use `WITH_TEMPLATES`")]
    pub const OBSERVERS: [Self; 5] = Self::WITH_TEMPLATES;

    /// Whether this is one of our custom resources.
    pub fn is_custom(self) -> bool {
        match self {
            Self::Cluster
            | Self::Pipeline
            | Self::Target
            | Self::TargetProfile
            | Self::Subscription
            | Self::Output
            | Self::Input
            | Self::Processor
            | Self::TunnelTargetPolicy
            | Self::TargetSource
            | Self::PublicEndpoint => true,
            Self::Secret
            | Self::ConfigMap
            | Self::Service
            | Self::Pod
            | Self::StatefulSet
            | Self::PodDisruptionBudget
            | Self::NetworkPolicy
            | Self::Certificate
            | Self::Issuer
            | Self::Foreign(_) => false,
        }
    }

    /// Whether the operator runs without it, where it is not installed or not permitted.
    pub fn is_optional(self) -> bool {
        matches!(self, Self::PublicEndpoint | Self::NetworkPolicy | Self::Certificate | Self::Issuer | Self::Foreign(_))
    }

    pub fn is_namespaced(self) -> bool {
        !matches!(self, Self::PublicEndpoint | Self::Foreign(Foreign { namespaced: false, .. }))
    }

    /// The sentence by which status reports a dangling reference.
    pub fn not_found(self, name: &str) -> String {
        format!("{self} {:?} not found", crate::text::clip(name, 253))
    }

    #[deprecated(note = "use `is_secret_or_config_map`")]
    pub fn is_document(self) -> bool {
        self.is_secret_or_config_map()
    }

    /// These are held in memory only while something refers to them.
    pub fn is_secret_or_config_map(self) -> bool {
        matches!(self, Self::Secret | Self::ConfigMap)
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.as_str())
    }
}
