use std::fmt;

use k8s_openapi::api::{apps::v1 as apps, core::v1 as core, policy::v1 as policy};
use kube::core::ApiResource;

use crate::{cluster, input, output, pipeline, processor, profile, source, subscription, target, tunnel_policy};

macro_rules! kinds {
    ($($kind:ident => $resource:ty,)*) => {
        /// Every kind of object that the operator reads.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Kind {
            $($kind,)*
        }

        impl Kind {
            pub const ALL: &[Self] = &[$(Self::$kind,)*];

            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$kind => stringify!($kind),)*
                }
            }

            pub fn api_resource(self) -> ApiResource {
                match self {
                    $(Self::$kind => ApiResource::erase::<$resource>(&()),)*
                }
            }
        }
    };
}

kinds! {
    Cluster => cluster::Cluster,
    Pipeline => pipeline::Pipeline,
    Target => target::Target,
    TargetProfile => profile::TargetProfile,
    Subscription => subscription::Subscription,
    Output => output::Output,
    Input => input::Input,
    Processor => processor::Processor,
    TunnelTargetPolicy => tunnel_policy::TunnelTargetPolicy,
    TargetSource => source::TargetSource,
    Secret => core::Secret,
    ConfigMap => core::ConfigMap,
    Service => core::Service,
    Pod => core::Pod,
    StatefulSet => apps::StatefulSet,
    PodDisruptionBudget => policy::PodDisruptionBudget,
}

impl Kind {
    /// Whether this is one of our custom resources.
    pub fn is_custom(self) -> bool {
        !self.is_document()
            && !matches!(self, Self::Service | Self::Pod | Self::StatefulSet | Self::PodDisruptionBudget)
    }

    /// The sentence by which status reports a dangling reference.
    pub fn not_found(self, name: &str) -> String {
        format!("{self} {:?} not found", crate::text::clip(name, 253))
    }

    /// Secrets and ConfigMaps: bags of bytes, held in memory only while something refers to them.
    pub fn is_document(self) -> bool {
        matches!(self, Self::Secret | Self::ConfigMap)
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.as_str())
    }
}
