//! The vocabulary that the actors share. It knows neither Kubernetes nor the actor runtime, and does no I/O.
//!
//! The modules follow a Target's way. A Resolver makes a [`plan`] of each Pipeline. A Cluster's workload and its
//! placement tell each other what [`cluster`] defines. Each [`pod`] is described to its Pusher in an [`assignment`],
//! and the Pusher reports the [`health`] of what runs.

pub mod activity;
pub mod assignment;
pub mod cluster;
pub mod config;
pub mod health;
pub mod mail;
pub mod mask;
pub mod output;
pub mod plan;
pub mod pod;
pub mod trial;
pub mod usage;

mod key;
mod maps;
mod retry;
mod version;

pub use key::{KeyOwner, PipelineKey, PluginKey, SubscriptionKey, TargetKey, Uid};
pub use maps::{changed_keys, set_if_changed};
pub use retry::RetryDelay;
pub use version::Version;

/// The name of an object or a namespace. It is cloned far more often than it is made.
pub type Name = std::sync::Arc<str>;

/// A pod's number within its Cluster.
pub type Ordinal = usize;
