//! Keeps a Cluster's Kubernetes objects, tells its Placer about the pods, and derives the Cluster's status.
//!
//! The `Reconciler` holds all the policy and does no I/O. Its actor carries out the effects.

pub mod go_operator;
pub mod names;

mod actor;
mod bootstrap;
mod certificates;
mod installation;
mod listeners;
mod manifest;
mod manifests;
mod objects;
mod pods;
mod ports;
mod quantity;
mod reconciler;
mod refusals;
mod status;
mod sync;
mod validation;
mod view;
mod writes;

pub use actor::WorkloadContext;
pub use bootstrap::capabilities;
pub use certificates::client_tls_source;
pub use installation::Installation;
pub use manifests::replaces_pods;
pub use ports::ports_of;
pub use validation::{ImageWarning, SpecError, image_warning, validate_spec};
