//! Runs a Cluster: its Kubernetes objects, the placement of its Targets, and one Pusher for each pod.

mod actor;
mod adoption;
mod certificates;
mod demand;
mod fleet;
mod listeners;
mod mail;
mod manifests;
mod metrics;
mod names;
mod owned;
mod placement;
mod pods;
mod ports;
mod pusher;
mod rush;
mod status;
mod workload;

pub use actor::{ClusterActor, Clusters, Installation};
pub use demand::Demand;
pub use mail::{Assignment, ClusterMail, Contact, Dialling, Life, PodReport, PodState};
pub use manifests::equipment;
pub use metrics::Metrics;
pub use placement::Placement;
pub use pusher::Pushers;
pub use status::contradiction;
