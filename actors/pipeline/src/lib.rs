//! Resolves a Pipeline: from names, selectors and Secrets to the part of a collector's
//! configuration that is this Pipeline's, and to the Pipeline's status.
//!
//! Whatever is missing or unusable costs only what depends on it, and is named in status.

mod actor;
mod flow;
mod hazards;
mod members;
mod plan;
mod plugins;
mod policy;
mod profile;
mod resolution;
mod services;
mod status;
mod subscription;

pub use actor::{Failures, PlanSink, Resolver, ResolverMail};
pub use plan::{FILES_PATH, Files, Flow, Plan, Scrape, SelectedPolicy};
pub use resolution::{Environment, Resolution};
