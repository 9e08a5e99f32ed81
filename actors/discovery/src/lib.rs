//! Discovery: keeps one Target for each device of an inventory.
//!
//! A run reads the inventory ([`Inventory`]), works out the Targets ([`Wanted`]), and writes the
//! difference. It deletes only on a whole, believable answer.

pub mod webhook;

mod actor;
mod address;
mod cel;
mod changes;
mod failure;
mod http;
mod inventory;
mod mapping;
mod metrics;
mod names;
mod run;
mod schedule;
mod source;
mod status;
mod tracker;
mod wanted;
mod writer;

pub use actor::Sources;
pub use failure::Failure;
pub use inventory::Inventory;
pub use mapping::Mapper;
pub use metrics::Metrics;
pub use source::Source;
pub use wanted::Wanted;
