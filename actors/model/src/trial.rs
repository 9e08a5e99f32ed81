//! A change that is tried on a few devices or on one pod, before the rest get it.

use std::sync::Arc;

use strum::{Display, EnumString, IntoStaticStr};

use crate::{
    Name, PluginKey, SubscriptionKey,
    config::{Settings, Subscription},
    health::Fault,
    output::OutputFault,
    plan::PipelineConfig,
};

/// Why an object runs in an earlier version.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, IntoStaticStr)]
pub enum HoldReason {
    Unusable,
    OnTrial,
    TrialFailed,
}

/// What a Resolver asks its Cluster to try. The plan around it still has the old version.
#[derive(Clone, Debug)]
pub struct Trial {
    pub id: TrialId,
    pub candidate: Candidate,
    /// The Target on which the last trial of this change failed.
    pub failed_on: Option<Name>,
}

impl Trial {
    /// The Target without whose data the change cannot pass, however the others answer.
    pub fn required_target(&self) -> Option<&Name> {
        self.failed_on.as_ref().filter(|name| match &self.candidate {
            Candidate::Subscription { profiles, .. } => profiles.iter().any(|targets| targets.contains(name)),
            Candidate::Profile { targets, .. } => targets.contains(name),
            Candidate::Output { .. } => false,
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TrialId {
    /// The digest of the object and of its new version.
    pub change: String,
    pub attempt: u32,
}

#[derive(Clone, Debug)]
pub enum Candidate {
    Subscription {
        key: SubscriptionKey,
        new: Arc<Subscription>,
        /// The names of the Pipeline's Targets, in one list for each profile.
        profiles: Arc<[Vec<Name>]>,
    },
    Profile {
        settings: Arc<Settings>,
        targets: Arc<[Name]>,
    },
    Output {
        key: PluginKey,
        /// The Pipeline as it would be with the change.
        pipeline: Arc<PipelineConfig>,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TrialResult {
    Passed,
    Failed(TrialFailure),
    /// Nothing speaks against the change, and nothing for it.
    Unjudged(NoVerdict),
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TrialFailure {
    #[error("Target {target} refuses the path {path:?}: {fault}")]
    PathRefused { target: Name, path: String, fault: Fault },
    #[error("Target {target} refuses it: {fault}")]
    Refused { target: Name, fault: Fault },
    #[error("Target {target} sends nothing for the paths {paths:?}")]
    NoData { target: Name, paths: Vec<String> },
    #[error("Target {target} cannot be reached with it: {fault}")]
    NoConnection { target: Name, fault: Fault },
    #[error("it failed on {pod}: {fault}")]
    OutputFailed { pod: Name, fault: OutputFault },
    #[error("Target {target} hangs with it, which blocks its collector")]
    DeviceHangs { target: Name },
    #[error("the collector in {pod} ended or froze while it ran it")]
    CollectorEnded { pod: Name },
}

impl TrialFailure {
    pub fn target(&self) -> Option<&Name> {
        match self {
            Self::PathRefused { target, .. }
            | Self::Refused { target, .. }
            | Self::NoData { target, .. }
            | Self::NoConnection { target, .. }
            | Self::DeviceHangs { target } => Some(target),
            Self::OutputFailed { .. } | Self::CollectorEnded { .. } => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NoVerdict {
    #[error("the collectors were down or busy")]
    CollectorsNotReady,
    #[error("no Target streamed with the old version")]
    NothingStreams,
    #[error("Target {target} had no free session: {fault}")]
    NoSession { target: Name, fault: Fault },
    #[error("no device gave an answer in time")]
    NoAnswer,
    #[error("the old version did not work on any pod")]
    OldVersionFails,
    #[error("there was no data to write")]
    NothingToWrite,
}
