//! An Output's condition, joined from the Pipelines that use it.

use fleet_model::output::OutputState;
use fleet_resources::{
    Name,
    condition::{self, Condition, DELIVERING},
    pipeline::OutputStatus,
    text::summarize,
};

/// It fails if it fails for any Pipeline. An Output that no Pipeline uses has no condition.
pub fn condition(copies: &[(&Name, &OutputStatus)], generation: i64) -> Option<Condition> {
    let states =
        [(OutputState::Failing, Some(false)), (OutputState::Delivering, Some(true)), (OutputState::Unknown, None)];
    states.into_iter().find_map(|(state, holds)| {
        let copies: Vec<_> = copies.iter().filter(|(_, copy)| copy.state.parse() == Ok(state)).collect();
        let (_, first) = copies.first()?;
        let pipelines = summarize(copies.iter().map(|(pipeline, _)| pipeline), 3, ", ");
        let plural = if copies.len() == 1 { "" } else { "s" };
        let message = format!("{} (Pipeline{plural} {pipelines})", first.message.as_deref().unwrap_or("data arrives"));
        Some(condition::three_valued(DELIVERING, holds, state.into(), &message, generation))
    })
}
