//! Discovery: keeps one Target for each device of an inventory.
//!
//! A run reads the inventory ([`Inventory`]), works out the Targets ([`DiscoveredTargets`]), and writes the
//! difference. It deletes only when the inventory's answer is complete and passes the prune guards.

pub mod webhook;

mod actor;
mod address;
mod budget;
mod cel;
mod changes;
mod context;
mod discovered;
mod failure;
mod format;
mod http;
mod incumbents;
mod inventory;
mod mapping;
mod metrics;
mod names;
mod outcome;
mod reason;
mod references;
mod rejections;
mod run;
mod schedule;
mod source;
mod status;
mod tracker;
mod writer;

pub use changes::{Changes, Guard};
pub use context::SourceContext;
pub use discovered::{DiscoveredTargets, SOURCE_LABEL};
pub use failure::Failure;
pub use incumbents::Incumbents;
pub use inventory::{Capacity, Inventory};
pub use mapping::Mapper;
pub use metrics::Metrics;
pub use source::Source;
