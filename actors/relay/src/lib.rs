//! Serves a collector pod's data over gNMI, from a second container in that pod.
//!
//! The `gnmi` output of gNMIc 0.47 crashes the collector on a device's first sync response. So the
//! collector sends its notifications here through a `tcp` output, and this keeps the latest values.

mod bundle;
mod container;
mod feed;
mod get;
mod path;
mod server;
mod store;
mod subscribe;

pub use server::serve;
