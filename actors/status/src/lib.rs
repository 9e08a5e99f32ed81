//! The one Status writer. Other actors report what they know; it merges their reports, compares
//! the result with what is stored, and writes the difference on its own API budget.

mod actor;
mod board;
mod policy;
mod queue;
mod report;
mod reporter;
mod stamp;

pub use actor::{StatusWriter, publish};
pub use report::{Attendance, Notice, PolicyStates, Report, TargetProblems, TargetStates};
pub use reporter::Reporter;
