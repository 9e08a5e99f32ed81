//! What people ask of a fleet: how it is doing, and why a device is silent.
//!
//! Every answer comes from specs and statuses alone, so the commands and the page agree, and
//! neither needs a Secret.

mod advice;
mod explanation;
mod objects;
mod output_problems;
mod overview;
mod page;

pub use explanation::{Explanation, explain, find};
pub use overview::{Health, Node, Overview};
pub use page::routes;
