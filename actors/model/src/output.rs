//! Whether an Output's data reaches its sink.

use std::sync::Arc;

use strum::{Display, EnumDiscriminants, EnumIter, EnumString, IntoStaticStr};

use crate::health::PluginFault;

/// The state of one Pipeline's copy of an Output.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumIter, EnumString, IntoStaticStr)]
pub enum OutputState {
    Delivering,
    Failing,
    /// There is no evidence either way.
    Unknown,
}

/// What one pod, or a whole Cluster, knows about an output.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum OutputHealth {
    Unknown,
    /// It has not been watched for long enough, so what was said before stands.
    Unjudged,
    Delivering,
    Failing(OutputFault),
}

impl OutputHealth {
    /// Joins what two pods say. A pod without Targets knows nothing, and a failure on any pod loses data.
    #[must_use]
    pub fn join(self, other: Self) -> Self {
        let weight = |health: &Self| match health {
            Self::Unknown => 0,
            Self::Unjudged => 1,
            Self::Delivering => 2,
            Self::Failing(_) => 3,
        };
        if weight(&other) > weight(&self) { other } else { self }
    }

    pub fn fault(&self) -> Option<&OutputFault> {
        if let Self::Failing(fault) = self { Some(fault) } else { None }
    }
}

/// Why an Output does not deliver. The variant's name is the cause in status.
#[derive(Clone, Debug, PartialEq, Eq, EnumDiscriminants, thiserror::Error)]
#[strum_discriminants(name(OutputCause), derive(Display, EnumString))]
pub enum OutputFault {
    #[error("{0}")]
    SinkUnavailable(SinkFault),
    #[error("{0}")]
    WritesFail(WriteFailure),
    #[error("the sink takes data more slowly than it comes, or not at all, so the Output is out of the path for now")]
    SinkTooSlow,
    #[error("messages reach the Output, and it writes none")]
    NothingWritten,
    #[error("messages reach the Pipeline's Processors, and nothing comes through")]
    NothingPasses,
    #[error("{0}")]
    NotRunning(PluginFault),
    /// The Resolver has held it back, with these words.
    #[error("{0}")]
    Unusable(Arc<str>),
    #[error("{0}")]
    ServiceFailed(Arc<str>),
}

/// What the operator's own check of a sink has found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SinkFault {
    #[error("the sink's host name does not resolve")]
    UnknownHost,
    #[error("nothing listens at the sink's address")]
    Refused,
    /// A firewall that admits only the collectors looks the same.
    #[error("the sink's address cannot be reached")]
    Unreachable,
    #[error("the sink takes a connection and does not answer")]
    Silent,
    #[error("the sink answers with HTTP status {0}")]
    Status(u16),
}

/// Why the collector could not write, as its counters tell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
pub enum WriteFailure {
    #[error("the sink answers the collector with HTTP status {0}")]
    Status(u16),
    #[error("the collector cannot connect to the sink, or gets no answer")]
    NoConnection,
    #[error("the collector cannot create the stream")]
    NoStream,
    #[error("the Output's template or subject cannot be filled in")]
    Template,
    #[error("the collector's writes fail")]
    Rejected,
    #[error("the collector drops messages, because it is not connected or the sink is too slow")]
    Timeout,
    #[error("the collector drops events, because the Output's buffer is full")]
    BufferFull,
}
