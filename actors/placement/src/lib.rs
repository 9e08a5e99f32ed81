//! Decides which pod of a Cluster has which Target.
//!
//! The [`Placer`] holds all the policy and does no I/O. Its actor carries out the effects, and keeps one Pusher
//! running for each pod.

mod actor;
mod assigner;
mod feedback;
mod filling;
mod healths;
mod load;
mod messages;
mod metrics;
mod moves;
mod placement;
mod placer;
mod plans;
mod pod_health;
mod pods;
mod rollout;
mod room;
mod trials;
mod weights;

pub use actor::PlacementContext;
pub use messages::{Counts, Effect, Event, Incident, TargetCounts};
pub use metrics::PlacementMetrics;
pub use placement::{Placement, Size};
pub use placer::Placer;
pub use plans::MergedPlans;
