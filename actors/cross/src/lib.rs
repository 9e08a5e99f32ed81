//! `cross`: lets a resource read the state of others, here or at another site.
//!
//! Each object with templates has an Observer, which puts the rendered spec into the cache. Resolvers
//! and Schedulers get that from their `Reader`, and know nothing of templates.

mod access;
mod actor;
mod catalogue;
mod declaration;
mod fields;
mod observe;
mod remote;
mod routes;
mod template;
mod view;

pub use actor::Observers;
pub use catalogue::Catalogue;
pub use observe::render_offline;
pub use routes::{Katalog, with_address};
