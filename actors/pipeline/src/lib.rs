//! Resolves a Pipeline: from names, selectors and Secrets to the part of a collector's
//! configuration that is this Pipeline's, and to the Pipeline's status.
//!
//! Whatever is missing or unusable costs only what depends on it, and is named in status.

pub mod selection;

mod actor;
mod data_path;
mod delivery;
mod environment;
mod hazards;
mod inputs;
mod keys;
mod plugins;
mod problem;
mod processors;
mod profile;
mod resolution;
mod scrape;
mod services;
mod status;
mod subscription;
mod targets;

pub use actor::ResolverContext;
pub use environment::Environment;
pub use problem::Problem;
pub use resolution::Resolution;
pub use status::PipelineState;
