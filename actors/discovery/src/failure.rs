use std::{fmt, time::Duration};

pub const TOO_SLOW: &str = "did not finish within spec.timeout";

/// Why a run gave no result, classed by what should happen next.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Failure {
    /// The user must change something.
    Stalled { reason: &'static str, message: String },
    /// The inventory may answer better next time, though not before `retry_after`.
    Fetch { message: String, retry_after: Option<Duration> },
}

impl Failure {
    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::Stalled { reason: "InvalidSpec", message: message.into() }
    }

    pub(crate) fn fetch(message: impl Into<String>) -> Self {
        Self::Fetch { message: message.into(), retry_after: None }
    }

    /// For a stored document, which will be no better next time unless time was what it lacked.
    pub(crate) fn restart_safe(self) -> Self {
        match self {
            Self::Fetch { message, .. } if !message.ends_with(TOO_SLOW) => Self::invalid(message),
            other => other,
        }
    }

    /// Says where it happened, before the message.
    pub(crate) fn at(mut self, place: impl fmt::Display) -> Self {
        let (Self::Stalled { message, .. } | Self::Fetch { message, .. }) = &mut self;
        *message = format!("{place}: {message}");
        self
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Stalled { message, .. } | Self::Fetch { message, .. }) = self;
        formatter.write_str(message)
    }
}

impl std::error::Error for Failure {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stored_document_is_tried_again_only_after_a_timeout() {
        assert_eq!(Failure::fetch("cut off").restart_safe(), Failure::invalid("cut off"));
        assert_eq!(Failure::fetch(TOO_SLOW).at("items").restart_safe(), Failure::fetch(TOO_SLOW).at("items"));
    }
}
