//! Takes over what the Go operator made. All of this can go when no such Cluster needs support.

pub(crate) mod adoption;
pub(crate) mod fields;
mod finalizers;
pub(crate) mod pods;

pub use finalizers::Finalizers;
