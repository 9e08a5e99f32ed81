//! What is so about one object, why, and what to do next.

mod find;
mod object;
mod selection;
mod target;

pub use self::{find::find, object::ObjectExplanation, target::TargetExplanation};

#[cfg(test)]
mod tests;
