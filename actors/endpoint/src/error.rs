//! Why there is no tunnel. The messages end up in status.

use std::time::Duration;

use fleet_resources::ObjectKey;
use fleet_watcher::{ReadError, Unreadable};

/// The reasons in a PublicEndpoint's conditions. Each is published under its variant's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
pub enum Reason {
    TunnelOpen,
    TunnelOpening,
    NotServed,
    InvalidSpec,
    LocalURLMissing,
    UnknownProvider,
    AuthTokenSecretMissing,
    ReservedDomainUnsupported,
    TunnelStartFailed,
    TunnelLost,
    ConfigMapFailed,
}

/// The spec does not describe a tunnel that could be opened.
#[derive(Debug, thiserror::Error)]
pub enum SpecError {
    #[error(transparent)]
    Unreadable(ReadError),
    #[error("spec.localURL: must not be empty")]
    NoLocalUrl,
    #[error("spec.provider: {name:?} is not one of {}", .known.join(", "))]
    UnknownProvider { name: String, known: Vec<&'static str> },
    #[error("spec.target.port: must be from 1 to 65535")]
    BadPort,
    #[error("spec.target.{field}: is not a name")]
    BadName { field: &'static str },
    #[error("spec.authTokenRef: {secret} {error}")]
    Token { secret: ObjectKey, error: TokenError },
}

impl SpecError {
    pub fn reason(&self) -> Reason {
        match self {
            Self::Unreadable(_) | Self::BadPort | Self::BadName { .. } => Reason::InvalidSpec,
            Self::NoLocalUrl => Reason::LocalURLMissing,
            Self::UnknownProvider { .. } => Reason::UnknownProvider,
            Self::Token { .. } => Reason::AuthTokenSecretMissing,
        }
    }
}

/// Each message follows the name of the Secret.
#[derive(Debug, thiserror::Error)]
pub enum TokenError {
    #[error("is in a namespace that the operator does not watch")]
    Unwatched,
    #[error("not found")]
    NotFound,
    #[error("cannot be read: {0}")]
    Unreadable(Unreadable),
    #[error("has no text under the key {0:?}")]
    NoText(String),
}

/// A provider could not open a tunnel.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum OpenError {
    #[error("spec.reservedDomain: bore has no host names")]
    DomainUnsupported,
    #[error("the operator was started without --bore-server")]
    NoBoreServer,
    #[error("{flag}: {cause}")]
    BadFlag { flag: &'static str, cause: String },
    #[error("the provider did not answer within {}s", .0.as_secs())]
    Timeout(Duration),
    #[error("the provider named no URL")]
    NoUrl,
    /// The text comes from the provider's server or library, and may quote the token.
    #[error("{0}")]
    Provider(String),
}

impl OpenError {
    pub fn reason(&self) -> Reason {
        match self {
            Self::DomainUnsupported => Reason::ReservedDomainUnsupported,
            _ => Reason::TunnelStartFailed,
        }
    }
}

/// Why an open tunnel ended.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum TunnelLost {
    #[error("the server has been silent for {}s", .0.as_secs())]
    Silent(Duration),
    #[error("the server answers no heartbeat")]
    NoHeartbeat,
    #[error("the server closed the connection")]
    ConnectionClosed,
    #[error("the server closed the tunnel")]
    TunnelClosed,
    /// The text comes from the provider's library.
    #[error("{0}")]
    Provider(String),
}
