//! The operator in the lab's cluster, installed from its chart, driving real gNMIc pods.
//! Only the devices are simulated. Tests assert what the devices and the scrapers saw.

#![expect(clippy::unwrap_used, reason = "this is test code")]

mod cert_manager;
mod cross;
mod data;
mod delivery;
mod diff;
mod discovery;
mod edits;
mod faults;
mod gitops;
mod gnmi;
mod healing;
mod import;
mod install;
mod isolation;
mod mistakes;
mod on_call;
mod placement;
mod planned;
mod platforms;
mod pods;
mod probe;
mod real_netbox;
mod restore;
mod streaming;
mod tls;
mod trials;
mod tunnels;
mod upgrade;
