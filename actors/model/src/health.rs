//! The words for health, which status, metrics, commands and the page all share.

use std::{collections::BTreeMap, fmt, sync::Arc};

use imbl::OrdMap;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter, EnumString, IntoStaticStr};

use crate::{Name, SubscriptionKey};

/// Why a stream does not deliver. Decisions and advice rest on this, never on a message's wording.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Display, EnumIter, EnumString, IntoStaticStr)]
pub enum Cause {
    /// The device cannot be reached, or the connection to it broke.
    Unreachable,
    /// One side speaks TLS and the other does not.
    TlsMismatch,
    /// One side does not accept the other's certificate.
    CertificateRejected,
    /// A CA, certificate or key of the profile is not in the pod.
    TlsFileMissing,
    LoginRefused,
    /// The device is not dialled for now, because others refused the same login.
    LoginPaused,
    /// The device takes the call and never answers it, which blocks the collector.
    DeviceHangs,
    /// The user may not read one of the paths.
    PermissionDenied,
    /// The device does not know one of the paths, or the mode or interval.
    RequestRefused,
    EncodingRefused,
    /// A message is over the collector's limit of 4 MiB.
    MessageTooLarge,
    /// The device has no room for another stream.
    SessionLimit,
    /// The device ends a connection's stream when another one opens.
    OneStreamPerConnection,
    /// The stream is open and carries nothing.
    NoData,
    /// The stream ended without an error.
    StreamClosed,
    /// The Target's profile or Secret cannot be used.
    SettingsUnresolved,
    /// The Target's pod runs no collector.
    PodDown,
    /// The Target's collector was killed for using more memory than its limit.
    OutOfMemory,
    /// The Target's collector does not answer the operator.
    PodUnreachable,
    /// The Target's pod is lost, and the others cannot take it without risk to their own.
    NoRoom,
    /// A Pipeline asks for the Target, and no pod has it.
    NoPod,
    /// The error is none that the operator knows.
    Unexplained,
}

impl Cause {
    pub fn is_about_login(self) -> bool {
        matches!(self, Self::LoginRefused | Self::LoginPaused)
    }
}

/// A cause, with the device's or the operator's own words for it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    pub cause: Cause,
    pub message: Arc<str>,
}

impl Fault {
    pub fn new(cause: Cause, message: impl fmt::Display) -> Self {
        Self { cause, message: message.to_string().into() }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

/// The state of a stream, which is one Subscription of one Pipeline on one device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display, EnumIter, EnumString, IntoStaticStr)]
pub enum StreamState {
    /// There is no answer yet, and still time for one.
    Starting,
    /// Data arrives when it is due.
    Flowing,
    /// The stream is open, and nothing has come for three of its intervals.
    Stale,
    /// The device ends the stream.
    Refused,
    /// There is no connection, no login or no pod.
    Down,
}

/// A [`StreamState`] with what is known about it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum StreamHealth {
    Starting,
    Flowing,
    /// A `ONCE` stream has delivered and ended, which counts as flowing.
    Finished,
    Stale(Fault),
    Refused(Fault),
    Down(Fault),
}

impl StreamHealth {
    pub fn state(&self) -> StreamState {
        match self {
            Self::Starting => StreamState::Starting,
            Self::Flowing | Self::Finished => StreamState::Flowing,
            Self::Stale(_) => StreamState::Stale,
            Self::Refused(_) => StreamState::Refused,
            Self::Down(_) => StreamState::Down,
        }
    }

    pub fn fault(&self) -> Option<&Fault> {
        match self {
            Self::Starting | Self::Flowing | Self::Finished => None,
            Self::Stale(fault) | Self::Refused(fault) | Self::Down(fault) => Some(fault),
        }
    }

    pub fn is_flowing(&self) -> bool {
        self.state() == StreamState::Flowing
    }
}

/// How many streams are in each state. Those that are down are not counted, since some of them have no pod.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct StreamTally {
    pub starting: usize,
    pub flowing: usize,
    pub stale: usize,
    pub refused: usize,
    /// The streams of devices that dial out, in any state. Only the pods know of those.
    pub dial_out: usize,
}

impl StreamTally {
    pub fn count(&mut self, state: StreamState, is_dial_out: bool) {
        self.dial_out += usize::from(is_dial_out);
        match state {
            StreamState::Starting => self.starting += 1,
            StreamState::Flowing => self.flowing += 1,
            StreamState::Stale => self.stale += 1,
            StreamState::Refused => self.refused += 1,
            StreamState::Down => {}
        }
    }

    pub fn add(&mut self, other: &Self) {
        self.starting += other.starting;
        self.flowing += other.flowing;
        self.stale += other.stale;
        self.refused += other.refused;
        self.dial_out += other.dial_out;
    }
}

/// The state of a Target, over all its streams.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display, EnumIter, EnumString, IntoStaticStr, Serialize,
)]
#[strum(ascii_case_insensitive)]
pub enum TargetState {
    Flowing,
    Partial,
    Silent,
    /// Someone has paused it.
    Suspended,
    /// No Pipeline wants a stream from it.
    Unselected,
    /// An inventory lists the device, and it could not become a Target.
    Rejected,
}

impl TargetState {
    /// Judges a Target by whether each of its streams flows.
    pub fn of_streams(flowing: impl IntoIterator<Item = bool>) -> Self {
        let states = flowing.into_iter().map(|flows| if flows { Self::Flowing } else { Self::Silent });
        states.reduce(|all, next| if all == next { all } else { Self::Partial }).unwrap_or(Self::Silent)
    }
}

/// How far the collector got with a target, in its own words.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Display, EnumString, Serialize, Deserialize)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
pub enum TargetPhase {
    Running,
    Stopping,
    Stopped,
    Failed,
    #[default]
    #[serde(other)]
    Starting,
}

/// The state of a gRPC connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum ConnectionState {
    Idle,
    Connecting,
    Ready,
    TransientFailure,
    Shutdown,
}

/// How one device is doing on one pod.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TargetHealth {
    pub pod: Name,
    pub phase: TargetPhase,
    pub connection: Option<ConnectionState>,
    pub streams: BTreeMap<SubscriptionKey, StreamHealth>,
}

impl TargetHealth {
    /// Describes a device of which no stream can run.
    pub fn down<'a>(pod: Name, streams: impl IntoIterator<Item = &'a SubscriptionKey>, fault: &Fault) -> Self {
        let streams = streams.into_iter().map(|key| (key.clone(), StreamHealth::Down(fault.clone())));
        Self { pod, phase: TargetPhase::Failed, connection: None, streams: streams.collect() }
    }

    pub fn state(&self) -> TargetState {
        TargetState::of_streams(self.streams.values().map(StreamHealth::is_flowing))
    }

    pub fn has_flowing_stream(&self) -> bool {
        self.streams.values().any(StreamHealth::is_flowing)
    }

    pub fn is_flowing(&self) -> bool {
        self.state() == TargetState::Flowing
    }

    /// The fault that says most about the device: that of a stream which is down, or else the first.
    pub fn fault(&self) -> Option<&Fault> {
        let down = self.streams.values().find(|stream| stream.state() == StreamState::Down);
        down.into_iter().chain(self.streams.values()).find_map(StreamHealth::fault)
    }

    pub fn cause(&self) -> Option<Cause> {
        self.fault().map(|fault| fault.cause)
    }
}

/// How each Target of one Cluster is doing, by the Target's name.
pub type TargetHealths = OrdMap<Name, Arc<TargetHealth>>;

/// Why an output or an input does not run in a collector.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PluginFault {
    /// These are the collector's own words, with secrets masked.
    #[error("{0}")]
    StartFailed(Arc<str>),
    #[error(
        "the collector crashed when it was started, so it is held back; it is tried again later, or at once after an edit"
    )]
    Crashed,
    #[error(
        "the collector ran out of memory when it was started, so it is held back; it is tried again later, \
         or at once after a change to the Cluster's resources"
    )]
    OutOfMemory,
}

/// The devices of each TunnelTargetPolicy that a Cluster's Pipelines select, by the policy's name.
pub type PolicyStates = OrdMap<Name, TunnelPolicyStats>;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TunnelPolicyStats {
    pub connected: usize,
    pub streaming: usize,
    /// The ID of one device that does not stream, with its fault.
    pub failure: Option<(Name, Fault)>,
    pub blocker: Option<PolicyBlocker>,
}

impl TunnelPolicyStats {
    pub fn add(&mut self, other: &Self) {
        self.connected += other.connected;
        self.streaming += other.streaming;
        self.failure = self.failure.take().or_else(|| other.failure.clone());
        self.blocker = self.blocker.take().or_else(|| other.blocker.clone());
    }
}

/// Why a TunnelTargetPolicy cannot work in a Cluster. The variant's name is the condition's reason.
#[derive(Clone, Debug, PartialEq, Eq, IntoStaticStr, thiserror::Error)]
pub enum PolicyBlocker {
    #[error("Cluster \"{0}\" has no spec.grpcTunnel")]
    ClusterMissingTunnel(Name),
    #[error("{0}")]
    ResourcesUnresolved(Fault),
}
