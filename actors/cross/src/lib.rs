//! `cross`: lets a resource read the state of others, here or at another site.
//!
//! Each object with templates has a `TemplateRenderer`, which puts the rendered spec into the cache.
//! Resolvers and Schedulers get that from their `Reader`, and know nothing of templates.

mod access;
mod actor;
mod catalogue;
mod declaration;
mod entry;
mod fields;
mod installed;
mod observations;
mod observer;
mod read;
mod remote;
mod rendering;
mod routes;
mod template;
mod view;

pub use actor::RendererContext;
pub use catalogue::{Catalogue, CatalogueError};
pub use installed::InstalledKinds;
pub use observations::Observations;
pub use rendering::render_offline;
pub use routes::{Katalog, with_address};
