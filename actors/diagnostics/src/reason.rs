//! Why a device does not deliver all that is asked of it.

use std::fmt;

use fleet_model::health::Cause;
use fleet_resources::Name;
use serde::{Serialize, Serializer};
use strum::IntoStaticStr;

use crate::advice;

/// Its [`fmt::Display`] is the one word that `--cause`, URLs, JSON and metrics use.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, IntoStaticStr)]
pub enum Reason {
    Stream(Cause),
    /// There is no answer yet, and still time for one.
    Starting,
    /// The Target's spec cannot be decoded.
    InvalidSpec,
    PipelineNotReady,
    ClusterFull,
    ClusterNotReady,
    /// It holds the reason that the TargetSource gave.
    Rejected(Name),
}

impl Reason {
    pub fn as_str(&self) -> &str {
        match self {
            Self::Stream(cause) => cause.into(),
            Self::Rejected(reason) => reason,
            other => other.into(),
        }
    }

    pub fn words(&self) -> &str {
        match self {
            Self::Stream(cause) => words_for(*cause),
            Self::Starting => "still starting",
            Self::InvalidSpec => "invalid spec",
            Self::PipelineNotReady => "Pipeline not ready",
            Self::ClusterFull => "Cluster full",
            Self::ClusterNotReady => "Cluster not ready",
            Self::Rejected(reason) => reason,
        }
    }

    pub fn next_step(&self) -> &'static str {
        match self {
            Self::Stream(cause) => advice::for_cause(*cause),
            Self::Starting => "Wait a moment.",
            Self::InvalidSpec | Self::PipelineNotReady => advice::CORRECT_IT,
            Self::ClusterFull => advice::ADD_ROOM,
            Self::ClusterNotReady => advice::LOOK_AT_PODS,
            Self::Rejected(_) => advice::MEND_INVENTORY,
        }
    }
}

fn words_for(cause: Cause) -> &'static str {
    match cause {
        Cause::Unreachable => "unreachable",
        Cause::TlsMismatch => "TLS on one side only",
        Cause::CertificateRejected => "certificate rejected",
        Cause::TlsFileMissing => "TLS file missing",
        Cause::LoginRefused => "login refused",
        Cause::LoginPaused => "login held back after refusals",
        Cause::DeviceHangs => "device hangs",
        Cause::PermissionDenied => "permission denied",
        Cause::RequestRefused => "request refused",
        Cause::EncodingRefused => "encoding refused",
        Cause::MessageTooLarge => "message too large",
        Cause::SessionLimit => "no free session",
        Cause::OneStreamPerConnection => "one stream for each connection",
        Cause::NoData => "no data on an open stream",
        Cause::StreamClosed => "stream closed",
        Cause::SettingsUnresolved => "profile or Secret unusable",
        Cause::PodDown => "pod down",
        Cause::OutOfMemory => "pod out of memory",
        Cause::PodUnreachable => "pod unreachable",
        Cause::NoRoom => "no room on another pod",
        Cause::NoPod => "no pod yet",
        Cause::Unexplained => "unknown error",
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.as_str())
    }
}

impl Serialize for Reason {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}
