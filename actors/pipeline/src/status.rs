//! A Pipeline's status, derived in one place.

use std::collections::BTreeSet;

use fleet_model::trial::HoldReason;
use fleet_resources::{
    Kind,
    condition::{self, READY, RESOURCES_RESOLVED},
    count,
    pipeline::{HeldChange, PipelineStatus},
    text::summarize,
};
use fleet_watcher::ReadError;
use strum::{Display, IntoStaticStr};

use crate::{data_path::DataPath, targets::SelectedTargets};

const PROBLEMS_SHOWN: usize = 8;
const WARNINGS_SHOWN: usize = 20;
const HELD_CHANGES_SHOWN: usize = 100;

/// The one word of `status.status`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display)]
pub enum PipelineState {
    Active,
    Incomplete,
    Disabled,
    Error,
}

/// The `Ready` condition. The variant's name is its reason, and the text its message.
#[derive(IntoStaticStr, thiserror::Error, Debug)]
enum Readiness {
    #[error("The Pipeline has sources and Outputs")]
    PipelineReady,
    #[error("spec.enabled is not true")]
    PipelineDisabled,
    #[error("{0}")]
    InvalidSpec(ReadError),
    #[error("{0}")]
    ClusterNotFound(ReadError),
    #[error("{}", summarize(.0.iter(), 3, "; "))]
    CollectorRefused(Vec<String>),
    #[error("{}", summarize(.0.iter(), 3, "; "))]
    ServiceFailed(Vec<String>),
    #[error("TunnelTargetPolicies need spec.grpcTunnel on the Cluster; all else runs")]
    ClusterMissingTunnel,
    #[error("The Pipeline has no usable {}", .0.iter().map(Kind::to_string).collect::<Vec<_>>().join(" and no usable "))]
    PipelineIncomplete(Vec<Kind>),
}

impl Readiness {
    fn state(&self) -> PipelineState {
        match self {
            Self::PipelineReady => PipelineState::Active,
            Self::PipelineDisabled => PipelineState::Disabled,
            Self::PipelineIncomplete(_) => PipelineState::Incomplete,
            Self::InvalidSpec(_)
            | Self::ClusterNotFound(_)
            | Self::CollectorRefused(_)
            | Self::ServiceFailed(_)
            | Self::ClusterMissingTunnel => PipelineState::Error,
        }
    }

    fn status(&self, generation: i64) -> PipelineStatus {
        let state = self.state();
        let ready = condition::new(READY, state == PipelineState::Active, self.into(), &self.to_string(), generation);
        PipelineStatus { status: state.to_string(), conditions: vec![ready], ..PipelineStatus::default() }
    }
}

pub fn disabled(generation: i64) -> PipelineStatus {
    Readiness::PipelineDisabled.status(generation)
}

pub fn unreadable(error: ReadError, generation: i64) -> PipelineStatus {
    Readiness::InvalidSpec(error).status(generation)
}

/// One sentence for each change that is held back now and was not before. A trial under way is no incident.
pub fn newly_held<'a>(before: &'a PipelineStatus, now: &'a PipelineStatus) -> impl Iterator<Item = String> {
    let is_held = |change: &&HeldChange| change.reason != HoldReason::OnTrial.to_string();
    let was_held = move |change: &HeldChange| {
        let mut earlier = before.held_changes.iter().filter(is_held);
        earlier.any(|it| it.kind == change.kind && it.name == change.name && it.generation == change.generation)
    };
    now.held_changes.iter().filter(is_held).filter(move |change| !was_held(change)).map(|change| {
        let HeldChange { kind, name, running_generation, message, .. } = change;
        format!("{kind} \"{name}\" goes on as generation {running_generation}: {message}")
    })
}

/// What the status of an enabled Pipeline is derived from.
pub struct StatusInputs<'a> {
    /// Whether the Cluster has a tunnel server, or why there is no Cluster.
    pub cluster_has_tunnel: Result<bool, ReadError>,
    pub targets: &'a SelectedTargets,
    pub data_path: &'a DataPath,
    /// One sentence for each thing that is missing or held back.
    pub problems: Vec<String>,
    pub warnings: Vec<String>,
    pub held_changes: BTreeSet<&'a HeldChange>,
    /// One sentence for each Output or Input that a collector does not run.
    pub refusals: Vec<String>,
    /// One sentence for each Output that cannot be scraped.
    pub service_faults: Vec<String>,
}

impl StatusInputs<'_> {
    pub fn status(&self, generation: i64) -> PipelineStatus {
        let mut status = self.readiness().status(generation);
        status.conditions.push(if self.problems.is_empty() {
            condition::new(RESOURCES_RESOLVED, true, "ResourcesResolved", "All references are resolved", generation)
        } else {
            let message = summarize(self.problems.iter(), PROBLEMS_SHOWN, "; ");
            condition::new(RESOURCES_RESOLVED, false, "ResourcesUnresolved", &message, generation)
        });
        let config = &self.data_path.config;
        PipelineStatus {
            targets_count: count(self.targets.connections.len()),
            tunnel_target_policies_count: count(self.data_path.selected_policies),
            subscriptions_count: count(config.subscriptions.len()),
            inputs_count: count(config.inputs.len()),
            outputs_count: count(config.outputs.len()),
            held_changes: self.held_changes.iter().copied().take(HELD_CHANGES_SHOWN).cloned().collect(),
            warnings: self.warnings.iter().take(WARNINGS_SHOWN).cloned().collect(),
            ..status
        }
    }

    fn readiness(&self) -> Readiness {
        let lacking = self.lacking_kinds();
        match &self.cluster_has_tunnel {
            Err(error) => Readiness::ClusterNotFound(error.clone()),
            Ok(_) if !self.refusals.is_empty() => Readiness::CollectorRefused(self.refusals.clone()),
            Ok(_) if !self.service_faults.is_empty() => Readiness::ServiceFailed(self.service_faults.clone()),
            Ok(false) if self.data_path.selected_policies > 0 => Readiness::ClusterMissingTunnel,
            Ok(_) if !lacking.is_empty() => Readiness::PipelineIncomplete(lacking),
            Ok(_) => Readiness::PipelineReady,
        }
    }

    /// The kinds of which the Pipeline needs a usable object, and has none.
    fn lacking_kinds(&self) -> Vec<Kind> {
        let DataPath { config, has_input, has_subscription, .. } = self.data_path;
        let has_device = self.targets.has_usable()
            || self.targets.are_all_suspended()
            || config.policies.iter().any(|policy| policy.settings.is_ok());
        let needs = [
            (Kind::Target, has_device || *has_input),
            (Kind::Subscription, *has_subscription || *has_input),
            (Kind::Output, !config.shared.outputs.is_empty()),
        ];
        needs.into_iter().filter(|(_, is_met)| !is_met).map(|(kind, _)| kind).collect()
    }
}
