//! Whether a Pipeline's data reaches its sinks, from what its Cluster's pods report.

use fleet_model::{
    PluginKey,
    cluster::PipelineFeedback,
    config::Plugin,
    health::StreamTally,
    output::{OutputCause, OutputFault, OutputHealth, OutputState},
};
use fleet_resources::{
    Kind,
    condition::{self, Condition, DELIVERING},
    count,
    pipeline::{OutputStatus, PipelineStatus, StreamCounts},
    text::{clip, summarize},
};
use strum::IntoStaticStr;

use crate::{data_path::DataPath, targets::SelectedTargets};

/// With a thousand Outputs, longer messages would not fit into one object.
const MESSAGE_BYTES: usize = 400;

/// The `Delivering` condition. The variant's name is its reason, and the text its message.
#[derive(Debug, IntoStaticStr, thiserror::Error)]
enum Delivery {
    #[error("Data reaches every Output's sink")]
    Delivering,
    #[error("No stream flows")]
    NoData,
    #[error("{0}")]
    OutputsFailing(String),
    #[error("{0}")]
    SomeOutputsFailing(String),
    #[error("All its Targets are suspended")]
    Suspended,
    #[error("The streams are starting")]
    Starting,
    #[error("Nothing shows whether data arrives at {0}")]
    NoEvidence(String),
}

pub struct DeliveryInputs<'a> {
    pub data_path: &'a DataPath,
    pub targets: &'a SelectedTargets,
    /// There is none until the Cluster's pods have been read.
    pub feedback: Option<&'a PipelineFeedback>,
    /// What the pods have yet to judge stays as it is here.
    pub stored: &'a PipelineStatus,
}

impl DeliveryInputs<'_> {
    /// Adds the streams, the Outputs and the condition `Delivering`.
    pub fn describe(&self, status: &mut PipelineStatus, generation: i64) {
        status.streams = self.feedback.map(|feedback| self.streams(feedback.streams)).or(self.stored.streams);
        status.outputs = self.data_path.output_keys.iter().map(|key| self.output(key)).collect();
        status.conditions.push(self.delivery(status).condition(generation));
    }

    /// Every selected Subscription is expected of every selected Target, whatever is broken.
    fn streams(&self, tally: StreamTally) -> StreamCounts {
        let expected = self.targets.connections.len() * self.data_path.config.subscriptions.len() + tally.dial_out;
        let StreamTally { starting, flowing, stale, refused, .. } = tally;
        StreamCounts {
            starting: count(starting),
            flowing: count(flowing),
            stale: count(stale),
            refused: count(refused),
            down: count(expected.saturating_sub(starting + flowing + stale + refused)),
        }
    }

    fn output(&self, key: &PluginKey) -> OutputStatus {
        let plugin = self.data_path.config.shared.outputs.get(key);
        let status = |state: OutputState, fault: Option<OutputFault>, message: Option<&str>| OutputStatus {
            name: key.name().to_owned(),
            state: state.to_string(),
            cause: fault.map(|fault| OutputCause::from(fault).to_string()),
            message: message.map(|message| clip(message, MESSAGE_BYTES)),
        };
        let unknown = || status(OutputState::Unknown, None, Some(why_unknown(plugin)));
        match self.health(key) {
            OutputHealth::Delivering => status(OutputState::Delivering, None, None),
            OutputHealth::Failing(fault) => {
                let message = self.data_path.without_secrets(plugin, &fault.to_string());
                status(OutputState::Failing, Some(fault), Some(&message))
            }
            OutputHealth::Unknown => unknown(),
            OutputHealth::Unjudged => {
                let stored = self.stored.outputs.iter().find(|stored| stored.name == key.name());
                stored.filter(|stored| is_judged_by_pods(stored)).cloned().unwrap_or_else(unknown)
            }
        }
    }

    fn health(&self, key: &PluginKey) -> OutputHealth {
        if let Some(problem) = self.data_path.output_problems.get(key) {
            return OutputHealth::Failing(OutputFault::Unusable(problem.to_string().into()));
        }
        let Some(feedback) = self.feedback else { return OutputHealth::Unjudged };
        let not_running = feedback.plugin_faults.get(key).cloned().map(OutputFault::NotRunning);
        let no_service = feedback.service_faults.get(key).cloned().map(OutputFault::ServiceFailed);
        match (not_running.or(no_service), feedback.outputs.get(key)) {
            (Some(fault), _) => OutputHealth::Failing(fault),
            (None, Some(OutputHealth::Failing(OutputFault::NothingWritten))) if self.data_path.config.filtered => {
                OutputHealth::Failing(OutputFault::NothingPasses)
            }
            (None, health) => health.cloned().unwrap_or(OutputHealth::Unknown),
        }
    }

    fn delivery(&self, status: &PipelineStatus) -> Delivery {
        let in_state = |state: OutputState| {
            let outputs = status.outputs.iter().filter(|output| output.state.parse() == Ok(state));
            outputs.collect::<Vec<_>>()
        };
        let failing = in_state(OutputState::Failing);
        let describe = |output: &&OutputStatus| {
            format!("{} {:?}: {}", Kind::Output, output.name, output.message.as_deref().unwrap_or_default())
        };
        let causes = || summarize(failing.iter().map(describe), 3, "; ");
        let unknown = in_state(OutputState::Unknown);
        let has_input = !self.data_path.config.shared.inputs.is_empty();
        let dials_out = self.feedback.is_some_and(|feedback| feedback.streams.dial_out > 0);
        match status.streams {
            _ if self.targets.are_all_suspended() && !has_input && !dials_out => Delivery::Suspended,
            _ if !failing.is_empty() && failing.len() == status.outputs.len() => Delivery::OutputsFailing(causes()),
            Some(StreamCounts { flowing: 0, starting: 0, .. }) if !has_input => Delivery::NoData,
            _ if !failing.is_empty() => Delivery::SomeOutputsFailing(causes()),
            None | Some(StreamCounts { flowing: 0, .. }) if !has_input => Delivery::Starting,
            _ if unknown.is_empty() => Delivery::Delivering,
            _ => Delivery::NoEvidence(summarize(unknown.iter().map(|output| &output.name), 5, ", ")),
        }
    }
}

impl Delivery {
    fn condition(&self, generation: i64) -> Condition {
        let holds = match self {
            Self::Delivering => Some(true),
            Self::NoData | Self::OutputsFailing(_) | Self::SomeOutputsFailing(_) => Some(false),
            Self::Suspended | Self::Starting | Self::NoEvidence(_) => None,
        };
        condition::three_valued(DELIVERING, holds, self.into(), &self.to_string(), generation)
    }
}

/// A fault that the Resolver or the Cluster has found ends when they no longer report it.
fn is_judged_by_pods(stored: &OutputStatus) -> bool {
    let cause = stored.cause.as_deref().and_then(|cause| cause.parse().ok());
    !matches!(cause, Some(OutputCause::NotRunning | OutputCause::Unusable | OutputCause::ServiceFailed))
}

fn why_unknown(output: Option<&Plugin>) -> &'static str {
    match output.and_then(|output| output.setting("type")?.as_str()) {
        Some("prometheus") => "the collector does not tell whether anyone scrapes it",
        Some("influxdb" | "udp") => "the collector does not count what this type delivers",
        _ => "the collector has counted no write",
    }
}
