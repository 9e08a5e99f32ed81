//! The Pusher, of which each pod has one, so that a slow pod delays only itself.
//!
//! [`PodSession`] holds all its policy and does no I/O. The actor only carries out the session's effects.

mod actor;
mod collector_session;
mod edits;
mod messages;
mod report;
mod session;
mod sink_checks;
mod turn;
mod usage;

pub use actor::{PusherContext, PusherMetrics};
pub use messages::{DialLimits, Effect, Event};
pub use session::PodSession;
pub use sink_checks::SinkChecks;
