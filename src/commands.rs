//! The commands other than `run`.

pub mod catalogue;
pub mod crds;
pub mod explain;
pub mod import;
pub mod input;
pub mod migrate;
pub mod preview;
pub mod print;
pub mod probe;
pub mod render;
pub mod serve_gnmi;
pub mod status;
pub mod suspend;
pub mod targets;
pub mod validate;

mod leader;
mod live;
mod manifests;
mod offline_sources;
mod report;
