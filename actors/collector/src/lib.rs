//! Everything that is particular to gNMIc's collector mode: its configuration, its REST API, and
//! the steps by which a running collector can safely be led from one configuration to another.
//!
//! A 200 from the collector means "stored", not "running". So [`Situation::decide`] works from an
//! [`Observation`] of both, and each quirk that it works around is named there.

mod api;
mod config;
mod equipment;
mod handshake;
mod health;
mod ledger;
mod logins;
mod mask;
mod observation;
mod path;
mod plugin_states;
mod quarantine;
mod queue;
mod replies;
mod step;
mod tls;
mod tunnel;
mod wanted;

pub use api::{Collector, Error};
pub use config::{Config, Flows, Keepalive, Key, Plugin, Secret, Settings, Subscription, Target};
pub use equipment::{Equipment, RELAY, SYSTEM_ROOTS};
pub use handshake::answers;
pub use health::Health;
pub use ledger::Ledger;
pub use logins::Logins;
pub use mask::{mask, secrets_in};
pub use observation::{Observation, Running};
pub use path::check_path;
pub use quarantine::{Quarantine, WEDGED};
pub use step::{Action, Decision, Purpose, Situation, Step};
pub use tls::{Access, Identity, certificates};
pub use tunnel::{NO_ADDRESS, Tunnel, is_guest};
pub use wanted::{Device, Policy, Wanted, WantedTarget};
