//! The one watcher, and the one cache that it fills. Nothing here writes to Kubernetes.
//!
//! Actors read a [`Snapshot`], which is immutable and cheap to take and to compare with an
//! earlier one. Each tells the [`Cache`] its [`Interest`]s and is woken only for those.

mod actor;
mod cache;
mod content;
mod errors;
mod interest;
mod kind_supervisor;
mod namespace;
mod object;
mod raw;
mod reader;
mod snapshot;
mod streams;
mod watches;

pub use actor::Watcher;
pub use cache::{Cache, CacheSubscription};
pub use content::{
    BudgetInfo, CertificateInfo, ContainerInfo, Content, Data, IssuerInfo, NetworkPolicyInfo, PodInfo, ServiceInfo,
    StatefulSetInfo,
};
pub use errors::{ApiFailure, ReadError, Unreadable};
pub use interest::{Interest, Interests};
pub use kind_supervisor::KindSupervisor;
pub use namespace::{DataObject, Namespace, Stored, Table};
pub use object::{Meta, Object};
pub use raw::Raw;
pub use reader::{Memo, Reader};
pub use snapshot::Snapshot;
pub use watches::{Unavailable, WatchProblem, Watches};
