//! The lifecycle of a tunnel, and the status that it gives.

use fleet_resources::{
    condition::{self, READY},
    endpoint::PublicEndpointStatus,
};

use crate::error::{Reason, SpecError};

#[derive(Debug)]
pub enum State {
    /// The target's namespace is not watched, so another operator may serve the endpoint.
    NotServed,
    /// No tunnel is tried until the spec or its Secret changes.
    Blocked(SpecError),
    /// The provider has been asked, and has not answered yet.
    Opening,
    /// The tunnel could not be opened or was lost, and will be tried again. The message has the token masked.
    Failed { reason: Reason, message: String },
    /// The tunnel serves visitors.
    Open { url: String },
}

impl State {
    pub fn url(&self) -> Option<&str> {
        if let Self::Open { url } = self { Some(url) } else { None }
    }

    pub fn deserves_warning(&self) -> bool {
        !matches!(self, Self::Opening | Self::Open { .. })
    }

    pub fn status(&self, generation: i64) -> PublicEndpointStatus {
        let phase = match self {
            Self::NotServed | Self::Opening | Self::Blocked(SpecError::Token { .. }) => "Pending",
            Self::Blocked(_) | Self::Failed { .. } => "Failed",
            Self::Open { .. } => "Ready",
        };
        let (reason, message) = match self {
            Self::NotServed => (Reason::NotServed, "No operator serves spec.target.namespace yet".to_owned()),
            Self::Blocked(error) => (error.reason(), error.to_string()),
            Self::Opening => (Reason::TunnelOpening, "The tunnel is being opened".to_owned()),
            Self::Failed { reason, message } => (*reason, message.clone()),
            Self::Open { .. } => (Reason::TunnelOpen, String::new()),
        };
        PublicEndpointStatus {
            phase: phase.to_owned(),
            url: self.url().map(str::to_owned),
            conditions: vec![condition::new(READY, self.url().is_some(), reason.into(), &message, generation)],
            ..PublicEndpointStatus::default()
        }
    }
}
