//! What one call of a session works with, and how it keeps to the Cluster's pace.

use std::{collections::BTreeSet, time::Instant};

use fleet_collector::{Config, Observation, Quarantine, Step};
use fleet_model::{
    TargetKey,
    assignment::{Assignment, PodReport},
    pod::PodCapabilities,
};

use crate::{DialLimits, Effect, edits};

pub struct Turn<'a, 'limits> {
    pub assignment: &'a Assignment,
    pub capabilities: &'a PodCapabilities,
    pub quarantine: &'a mut Quarantine,
    pub streamed_before: &'a mut BTreeSet<TargetKey>,
    pub last_report: &'a PodReport,
    pub limits: &'a mut DialLimits<'limits>,
    pub effects: &'a mut Vec<Effect>,
    pub now: Instant,
}

impl Turn<'_, '_> {
    /// Cuts a step down to the logins that the Cluster's pace allows now, or says when to try again.
    pub fn pace(&mut self, step: &mut Step) -> Result<(), Instant> {
        let Some(rate) = self.assignment.dialling.per_second else { return Ok(()) };
        self.limits.pace.renew_edit_turn(self.last_report.ordinal, self.now);
        if step.logins() > 0 {
            step.limit_logins(self.limits.pace.take(step.logins(), rate, self.now)?);
        }
        Ok(())
    }

    /// Returns whether an edit waits for another pod to finish its own.
    pub fn pace_edits(&mut self, desired: &mut Config, observed: &Observation) -> bool {
        if self.assignment.dialling.per_second.is_none() || self.quarantine.is_investigating() {
            return false;
        }
        let edits = edits::pending(desired, observed);
        if edits.is_empty() {
            return false;
        }
        let has_turn = self.limits.pace.take_edit_turn(self.last_report.ordinal, self.now);
        if has_turn {
            edits::withdraw(&edits, desired);
        } else {
            edits::postpone(&edits, desired, &observed.stored);
        }
        !has_turn
    }
}
