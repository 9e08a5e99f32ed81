//! Resolves a Pipeline: from names, selectors and Secrets to the part of a collector's
//! configuration that is this Pipeline's, and to the Pipeline's status.
//!
//! An object that cannot be used goes on in its last good version. Without one, it costs only what depends on it.
//! Either way it is named in status. So is an edit that has yet to pass its trial.

pub mod as_written;
pub mod selection;

mod actor;
mod addresses;
mod data_path;
mod delivery;
mod environment;
mod findings;
mod hazards;
mod inputs;
mod keys;
mod last_good;
mod naming;
mod plugins;
mod problem;
mod processors;
mod profile;
mod record;
mod resolution;
mod scrape;
mod services;
mod settings;
mod status;
mod subscription;
mod targets;
mod trials;
mod version;

pub use actor::ResolverContext;
pub use environment::Environment;
pub use last_good::LastGood;
pub use problem::Problem;
pub use profile::Profile;
pub use record::Record;
pub use resolution::Resolution;
pub use status::PipelineState;
