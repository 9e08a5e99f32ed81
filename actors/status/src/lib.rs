//! The one Status writer. Other actors report what they know; it merges their reports, compares
//! the result with what is stored, and writes the difference on its own API budget.

mod actor;
mod aggregator;
mod event_queue;
mod events;
mod history;
mod incidents;
mod output;
mod policy;
mod report;
mod reporter;
mod scheduler;
mod stamp;
mod target;

pub use actor::{StatusContext, StatusMetrics};
pub use events::{Notice, publish};
pub use incidents::IncidentKind;
pub use report::{OutputStatuses, Report, SelectedTargets, TargetProblems};
pub use reporter::Reporter;
pub use scheduler::{WriteOutcome, WriteScheduler};
pub use target::{cluster_state, target_health};
