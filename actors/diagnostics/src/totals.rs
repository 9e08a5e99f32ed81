//! How many devices are in each state.

use std::fmt;

use fleet_model::health::TargetState;
use serde::Serialize;

use crate::Device;

/// Each device counts once, so the states add up to `total`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Totals {
    pub total: usize,
    pub flowing: usize,
    pub partial: usize,
    pub silent: usize,
    pub suspended: usize,
    pub unselected: usize,
    pub rejected: usize,
}

impl Totals {
    pub fn of<'a>(devices: impl IntoIterator<Item = &'a Device<'a>>) -> Self {
        let mut totals = Self::default();
        for device in devices {
            totals.add(device.verdict.state, device.count);
        }
        totals
    }

    pub fn add(&mut self, state: TargetState, count: usize) {
        self.total += count;
        *match state {
            TargetState::Flowing => &mut self.flowing,
            TargetState::Partial => &mut self.partial,
            TargetState::Silent => &mut self.silent,
            TargetState::Suspended => &mut self.suspended,
            TargetState::Unselected => &mut self.unselected,
            TargetState::Rejected => &mut self.rejected,
        } += count;
    }

    pub fn by_state(&self) -> [(TargetState, usize); 6] {
        [
            (TargetState::Flowing, self.flowing),
            (TargetState::Partial, self.partial),
            (TargetState::Silent, self.silent),
            (TargetState::Suspended, self.suspended),
            (TargetState::Unselected, self.unselected),
            (TargetState::Rejected, self.rejected),
        ]
    }

    /// The number of devices from which data is expected.
    pub fn expected(&self) -> usize {
        self.flowing + self.partial + self.silent
    }
}

/// A state as it stands in a sentence, in a URL and in a CSS class.
pub fn word(state: TargetState) -> String {
    state.to_string().to_lowercase()
}

impl fmt::Display for Totals {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let counts = self.by_state().map(|(state, count)| format!("{count} {}", word(state)));
        let plural = if self.total == 1 { "" } else { "s" };
        write!(formatter, "{} device{plural}: {}", self.total, counts.join(", "))
    }
}
