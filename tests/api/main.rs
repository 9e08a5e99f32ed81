//! The operator as a process, against a real API server. There are no nodes here, so no pod runs.

#![expect(clippy::unwrap_used, reason = "this is test code")]

mod blindness;
mod command;
mod cross;
mod diff;
mod discovery;
mod endpoints;
mod manual;
mod operator;
mod platform;
mod probe;
mod process;
mod promises;
mod resources;
mod sites;
mod validation;
mod watching;
mod webhook;
