//! The commands other than `run`.

pub mod crds;
pub mod preview;
pub mod render;

mod manifests;
mod print;
