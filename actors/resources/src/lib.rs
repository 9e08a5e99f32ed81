//! Our custom resources, and the vocabulary they share.
//!
//! The doc comments on spec and status types are the text of `kubectl explain`.

#![expect(clippy::duplicated_attributes, reason = "printer columns share their types")]

pub mod cluster;
pub mod condition;
pub mod cross;
pub mod document;
pub mod endpoint;
pub mod go_defaults;
pub mod input;
pub mod labels;
pub mod output;
pub mod pipeline;
pub mod processor;
pub mod profile;
pub mod source;
pub mod subscription;
pub mod target;
pub mod text;
pub mod tunnel_policy;

mod address;
mod crds;
mod duration;
mod kind;
mod schema;
mod selector;
mod sharing;
mod spelling;

pub use address::split_host_port;
pub use crds::crds;
pub use duration::GoDuration;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
pub use kind::{Foreign, Kind};
pub use selector::{LabelSelector, Labels, Operator, Requirement};
pub use sharing::intern;
#[expect(deprecated, reason = "the old name stays for outside programs")]
pub use sharing::shared;
pub use spelling::{Encoding, Mode, StreamMode};

/// A name, namespace or UID: cloned far more often than it is made.
pub type Name = std::sync::Arc<str>;

/// The API group, which also prefixes our labels and annotations.
pub const GROUP: &str = "operator.gnmic.dev";

/// A new value in this annotation asks for one more run of the object that carries it.
pub const REQUESTED_AT: &str = "operator.gnmic.dev/requested-at";

/// The label, with its value, on every Kubernetes object that a Cluster owns.
pub const MANAGED_BY: (&str, &str) = ("app.kubernetes.io/managed-by", "gnmic-operator");

/// Our name as a field manager and as the source of Events.
pub const MANAGER: &str = "gnmic-fleet";

/// One life of one object: a re-created object has another UID.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectId {
    pub key: ObjectKey,
    pub uid: Name,
}

/// Where an object is, or would be, found.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectKey {
    pub kind: Kind,
    /// Empty for cluster-scoped kinds.
    pub namespace: Name,
    pub name: Name,
}

impl ObjectId {
    /// The owner reference for an object that this one controls.
    pub fn as_controller(&self) -> OwnerReference {
        OwnerReference {
            api_version: self.key.kind.api_resource().api_version,
            kind: self.key.kind.to_string(),
            name: self.key.name.to_string(),
            uid: self.uid.to_string(),
            controller: Some(true),
            block_owner_deletion: Some(true),
        }
    }
}

impl ObjectKey {
    pub fn new(kind: Kind, namespace: impl Into<Name>, name: impl Into<Name>) -> Self {
        Self { kind, namespace: namespace.into(), name: name.into() }
    }
}

impl std::fmt::Display for ObjectKey {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let slash = if self.namespace.is_empty() { "" } else { "/" };
        write!(formatter, "{} {}{slash}{}", self.kind, self.namespace, self.name)
    }
}

/// A count as status fields hold it.
pub fn count(items: usize) -> i32 {
    i32::try_from(items).unwrap_or(i32::MAX)
}
