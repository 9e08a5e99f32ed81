//! Runs a Cluster: its Kubernetes objects, the placement of its Targets, and one Pusher for each pod.

mod actor;
mod demand;
mod fleet;
mod mail;
mod manifests;
mod names;
mod owned;
mod placement;
mod ports;
mod pusher;
mod status;
mod workload;

pub use actor::{ClusterActor, Clusters};
pub use demand::Demand;
pub use mail::{Assignment, ClusterMail, Contact, PodReport, PodState};
pub use placement::Placement;
pub use pusher::Pusher;
pub use status::unsupported;
