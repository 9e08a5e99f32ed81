//! Everything that is particular to gNMIc's collector mode: its configuration, its REST API, and
//! the steps by which a running collector can safely be led from one configuration to another.
//!
//! A 200 from the collector means "stored", not "running". So [`next_step`] works from an
//! [`Observation`] of both, and each quirk that it works around is named there.

mod api;
mod config;
mod health;
mod ledger;
mod observation;
mod path;
mod step;
mod wanted;

pub use api::{Collector, Error, http_client};
pub use config::{Config, Flows, Keepalive, Key, Plugin, Secret, Settings, Subscription, Target};
pub use health::Health;
pub use ledger::Ledger;
pub use observation::{Observation, Running};
pub use path::check_path;
pub use step::{Action, Purpose, Step, next_step};
pub use wanted::{Device, Wanted, WantedTarget};
