//! The commands other than `run`.

pub mod crds;
pub mod preview;
pub mod render;
pub mod serve_gnmi;
pub mod validate;

pub mod manifests;
mod print;
