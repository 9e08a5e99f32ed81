//! What people ask of a fleet: what is wrong, why, since when, and what to do.
//!
//! [`Fleet`] judges every device, from specs and statuses alone. The commands, the page and the metrics all show
//! its verdicts, so they agree, and none needs a Secret.

mod advice;
mod explanation;
mod faults;
mod fleet;
mod gauge_writer;
mod lines;
mod live;
mod metrics;
mod node;
mod objects;
mod overview;
mod page;
mod query;
mod reason;
mod selector;
mod time;
mod totals;

#[cfg(test)]
mod world;

pub use advice::for_cause as advice_for_cause;
pub use explanation::{ObjectExplanation, TargetExplanation, find};
pub use faults::FaultGroup;
pub use fleet::{Device, Fleet};
pub use lines::{Line, Link};
pub use live::{Live, LiveFigures};
pub use metrics::{HealthMetrics, TargetLabels};
pub use node::{Health, Node};
pub use overview::Overview;
pub use page::PageSources;
pub use query::{Order, Query};
pub use reason::Reason;
pub use time::{clock, span};
pub use totals::Totals;
