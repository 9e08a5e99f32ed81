//! The operator as a process, against a real API server. There are no nodes here, so no pod runs.

#![expect(clippy::unwrap_used, reason = "this is test code")]

mod discovery;
mod operator;
mod process;
mod resources;
mod validation;
mod watching;
mod webhook;
