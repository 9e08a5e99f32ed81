//! What the black-box suites share. Anything that goes wrong here fails the test.

#![expect(clippy::unwrap_used, clippy::panic, clippy::missing_panics_doc, reason = "this is test code")]

pub mod lab;
pub mod site;

mod browser;
mod devices;
mod http;
mod inventory;
mod namespace;
mod operator;
mod process;
mod relays;
mod server;
mod sink;
mod valve;
mod wait;

pub use browser::Browser;
pub use devices::{Devices, PASSWORD};
pub use http::{Metrics, http, install_tls_provider};
pub use inventory::{Call, Inventory};
pub use namespace::{Namespace, condition, kubectl, until_established};
pub use operator::Operator;
pub use process::{Process, free_port};
pub use relays::Relay;
pub use server::Server;
pub use sink::{Origin, Received, Sink};
pub use valve::{Flow, Valve};
pub use wait::{eventually, eventually_within, holds_for, until_equal, until_still};
