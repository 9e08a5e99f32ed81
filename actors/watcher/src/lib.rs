//! The one watcher, and the one cache that it fills.
//!
//! Actors read a [`Snapshot`], which is immutable and cheap to take and to compare with an
//! earlier one. Each tells the [`Cache`] its [`Interest`]s and is woken only for those.

pub mod leadership;

mod actor;
mod cache;
mod children;
mod content;
mod derived;
mod finalizers;
mod interest;
mod namespace;
mod object;
mod raw;
mod reader;
mod snapshot;

pub use actor::Watcher;
pub use cache::{Cache, Follower};
pub use children::Children;
pub use content::{
    BudgetInfo, CertificateInfo, Content, Data, InheritedTemplate, IssuerInfo, NetworkPolicyInfo, PodInfo, ServiceInfo,
    ServicePort, StatefulSetInfo,
};
pub use derived::{DocumentWrite, DocumentWriter};
pub use finalizers::Finalizers;
pub use interest::{Interest, Interests};
pub use namespace::{Document, Namespace, Stored, Table, changed_keys, put};
pub use object::{Meta, Object};
pub use raw::Raw;
pub use reader::{Memo, Reader, Selection};
pub use snapshot::Snapshot;
