//! A Pusher against a real gNMIc process on loopback, one test for each quirk that it works around.
//! Where it can, a test first shows the quirk itself, so that it says when a workaround has become needless.

#![expect(clippy::unwrap_used, reason = "this is test code")]

mod bench;
mod client;
mod delivery;
mod dialling;
mod plugins;
mod repair;
mod replies;
mod simulation;
mod sinks;
mod start_markers;
mod streams;
mod takeover;
mod tunnels;
