//! Writes the Kubernetes objects that an actor owns, and never one that has only taken their name.

mod calls;
mod data_writer;

pub use calls::{apply, check_may_adopt, delete, merge, set_pod_condition};
pub use data_writer::{DataError, DataWrite, DataWriter};
