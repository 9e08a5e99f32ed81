//! Runs a Cluster: its Kubernetes objects, the placement of its Targets, and one Pusher for each pod.

mod actor;
mod demand;
mod fleet;
mod mail;
mod manifests;
mod metrics;
mod names;
mod owned;
mod placement;
mod ports;
mod pusher;
mod status;
mod workload;

pub use actor::{ClusterActor, Clusters};
pub use demand::Demand;
pub use mail::{Assignment, ClusterMail, Contact, Dialling, PodReport, PodState};
pub use metrics::Metrics;
pub use placement::Placement;
pub use pusher::Pushers;
pub use status::unsupported;
