//! One step from what a collector has towards what it should have.

use std::time::Duration;

use fleet_model::TargetKey;
use strum::Display;

use crate::{Config, Target};

#[derive(Debug, PartialEq)]
pub struct Step {
    pub kind: StepKind,
    pub purpose: Purpose,
    pub action: Action,
    /// The targets for which it queues a change.
    pub targets: Vec<TargetKey>,
    /// How long to wait afterwards, for changes that cannot be read back.
    pub pause: Duration,
}

#[derive(Debug, PartialEq)]
pub enum Action {
    /// Replace the whole configuration. This is the only way to remove a name that has a `/`.
    Apply(Config),
    /// Replace these targets with versions that ask nothing new of their devices.
    Update(Vec<Target>),
    /// Create these targets, or replace them with versions that connect anew or open more streams.
    /// Each of them costs its device a login.
    Connect(Vec<Target>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Purpose {
    /// The collector does not have what is asked of it.
    Change,
    /// Something unwell gets another try, which says nothing about the pod.
    Repair,
    /// This is the first half of running a polled subscription, or a failed output or input, again.
    Rerun,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display)]
pub enum StepKind {
    RemoveUnreadable,
    ListInheritedStreams,
    RemoveTargets,
    RemoveFailedTargets,
    RepeatLostRemovals,
    RemoveSubscriptions,
    RemoveInputs,
    RemoveOutputs,
    RemoveProcessors,
    SetProcessors,
    SetOutputs,
    SetInputs,
    SetSubscriptions,
    UpdateTargets,
    ConnectMany,
    ConnectOne,
    MarkSlowStarts,
    SetTunnelMatches,
}

impl Step {
    /// Makes a step that posts targets.
    pub(crate) fn post(
        kind: StepKind,
        purpose: Purpose,
        action: fn(Vec<Target>) -> Action,
        targets: Vec<Target>,
    ) -> Self {
        let keys = targets.iter().map(|target| target.name.clone()).collect();
        Self { kind, purpose, action: action(targets), targets: keys, pause: Duration::ZERO }
    }

    /// Whether it is sent as a whole configuration, and so must rest on a fresh observation.
    pub fn replaces_all(&self) -> bool {
        matches!(self.action, Action::Apply(_)) || self.targets.iter().any(TargetKey::is_dial_out)
    }

    /// The number of devices that it logs in to.
    pub fn logins(&self) -> usize {
        if let Action::Connect(targets) = &self.action { targets.len() } else { 0 }
    }

    /// Drops the logins past the first `allowed`.
    pub fn limit_logins(&mut self, allowed: usize) {
        if let Action::Connect(targets) = &mut self.action {
            targets.truncate(allowed);
            self.targets.truncate(allowed);
        }
    }
}
