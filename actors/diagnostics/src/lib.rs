//! What people ask of a fleet: how it is doing, and why a device is silent.
//!
//! Every verdict comes from specs and statuses alone, so the commands, the page and the metrics agree, and
//! none needs a Secret.

mod advice;
mod explanation;
mod gauge_writer;
mod metrics;
mod objects;
mod overview;
mod page;

pub use advice::for_cause as advice_for_cause;
pub use explanation::{Explanation, explain, find};
pub use metrics::{HealthMetrics, TargetLabels};
pub use overview::{Health, Node, Overview};
pub use page::routes;
