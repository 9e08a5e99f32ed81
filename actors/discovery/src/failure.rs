//! Why a run gave no result, and what should happen next. The messages end up in status, so none quotes a secret.

use std::{fmt, time::Duration};

use fleet_resources::{Kind, document, source::SourceType};
use fleet_watcher::ReadError;
use reqwest::StatusCode;

use crate::{
    cel::{CompileError, EvaluationError, Limit, ParseError},
    format::FormatError,
    reason::Reason,
};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Failure {
    #[error("{place}: {failure}")]
    At { place: String, failure: Box<Self> },
    /// A document that is stored in the cluster will be no better next time.
    #[error(transparent)]
    InStoredDocument(Box<Self>),
    #[error(transparent)]
    Spec(#[from] SpecError),
    #[error("{error}")]
    Reference { kind: Kind, error: ReadError },
    #[error(transparent)]
    Http(#[from] HttpError),
    #[error(transparent)]
    Content(#[from] ContentError),
    #[error(transparent)]
    Evaluation(#[from] EvaluationError),
    #[error("{}", Limit::Deadline)]
    Timeout,
    #[error("mapping {}", Limit::Deadline)]
    MappingTimeout,
    /// The reading was given up, so the inventory's size is not known.
    #[error("the inventory gives over {read} devices, far more than spec.maxTargets, {limit}")]
    FarTooManyDevices { read: usize, limit: u32 },
    #[error("reading the document crashed; the log has the cause")]
    Crashed,
}

/// What it takes for a failed run to succeed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Recovery {
    /// The user must change something.
    Stalled(Reason),
    /// The inventory must shrink, or `spec.maxTargets` grow.
    Capacity,
    /// The inventory may answer better next time. It may have said how long to wait.
    Retry { after: Option<Duration> },
}

impl Failure {
    pub(crate) fn recovery(&self) -> Recovery {
        match self {
            Self::At { failure, .. } => failure.recovery(),
            Self::FarTooManyDevices { .. } => Recovery::Capacity,
            Self::InStoredDocument(_) | Self::Spec(_) => Recovery::Stalled(Reason::InvalidSpec),
            Self::Reference { kind: Kind::Secret, .. } => Recovery::Stalled(Reason::SecretNotFound),
            Self::Reference { .. } => Recovery::Stalled(Reason::ConfigMapNotFound),
            Self::Http(HttpError::Status { retry_after, .. }) => Recovery::Retry { after: *retry_after },
            Self::Http(_)
            | Self::Content(_)
            | Self::Evaluation(_)
            | Self::Timeout
            | Self::MappingTimeout
            | Self::Crashed => Recovery::Retry { after: None },
        }
    }

    /// Marks the failure of a stored document as permanent. A timeout is still retried.
    pub(crate) fn in_stored_document(self) -> Self {
        if self.is_timeout() || self.recovery() == Recovery::Capacity {
            self
        } else {
            Self::InStoredDocument(Box::new(self))
        }
    }

    fn is_timeout(&self) -> bool {
        match self {
            Self::At { failure, .. } => failure.is_timeout(),
            Self::Timeout | Self::MappingTimeout | Self::Evaluation(EvaluationError::Exceeded(Limit::Deadline)) => true,
            _ => false,
        }
    }
}

/// Says where a failure happened, before its message.
pub trait Locate: Into<Failure> {
    fn at(self, place: impl fmt::Display) -> Failure {
        Failure::At { place: place.to_string(), failure: Box::new(self.into()) }
    }
}

impl<T: Into<Failure>> Locate for T {}

/// The spec, or a value that it refers to, cannot work.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SpecError {
    #[error(transparent)]
    Unreadable(ReadError),
    #[error(transparent)]
    Expression(CompileError),
    #[error("spec.source: type is {}, but its field is not set", .0.as_str())]
    SourceUnset(SourceType),
    #[error("{kind} \"{name}\" has no key \"{key}\"")]
    MissingKey { kind: Kind, name: String, key: String },
    #[error("key \"{key}\" of Secret \"{secret}\" is not text")]
    NotText { secret: String, key: String },
    #[error("spec.source.http.url: {0}")]
    Url(url::ParseError),
    #[error("cannot be sent as the header {0:?}")]
    Header(String),
    #[error("must have exactly one of basic, token and header")]
    AuthMethod,
    #[error("holds no PEM certificate")]
    NoCertificate,
    #[error("holds no PEM certificate and key")]
    NoIdentity,
    /// The text is the HTTP client's.
    #[error("spec.source.http.tls: {0}")]
    Tls(String),
    #[error("spec.source.http.pagination.bodyField: the body is not a JSON object with room for it")]
    BodyField,
    #[error("spec.source.http.pagination: nextField gives a token, which needs requestParam or bodyField")]
    NoPlaceForToken,
}

/// A page could not be fetched.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum HttpError {
    /// The text is the HTTP client's, without the URL.
    #[error("{0}")]
    Transport(String),
    #[error("the inventory answered {status}{}", explanation(*.status, .reason.as_deref()))]
    Status { status: StatusCode, reason: Option<String>, retry_after: Option<Duration> },
    #[error("the Link header's next page is not a URL")]
    BadLink,
    #[error("the reply is larger than {mebibytes} MiB")]
    TooLarge { mebibytes: usize },
}

fn explanation(status: StatusCode, reason: Option<&str>) -> String {
    let quote = reason.map(|reason| format!(", {reason:?}")).unwrap_or_default();
    let hint = match status {
        StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => "; check spec.source.http.auth, and a token's scheme",
        _ if status.is_redirection() => ", to another scheme, host or port, which is never followed",
        _ => "",
    };
    quote + hint
}

/// A page arrived, but gives no usable list of devices.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ContentError {
    #[error("the document {0}")]
    Encoding(document::Error),
    #[error("the document {0}")]
    Format(FormatError),
    #[error("the document {0}")]
    Syntax(ParseError),
    #[error("the document has a bad item #{index}: {error}")]
    BadItem { index: usize, error: ParseError },
    #[error(transparent)]
    Reported(ReportedErrors),
    #[error("{path}.mapping.items: gives {found}, not a list")]
    ItemsNotAList { path: String, found: &'static str },
    #[error("the document is {found}, not a list; {path}.mapping.items can say where the devices are")]
    NotAList { path: String, found: &'static str },
    #[error("pagination.nextField gives {found}, not a URL, a token or null")]
    BadNextField { found: &'static str },
    /// A device was rejected under `onError: Fail`. The fields are those of `status.failedDevices`.
    #[error("device {name:?}: {reason}: {message}")]
    RejectedDevice { name: String, reason: String, message: String },
    #[error("the mapped devices take more than {mebibytes} MiB")]
    TooLarge { mebibytes: usize },
    #[error("the inventory has more than {0} items")]
    TooManyItems(usize),
}

/// The reply has an `errors` list, as GraphQL gives one.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the reply has errors{}", .first_message.as_ref().map(|message| format!(": {message}")).unwrap_or_default())]
pub struct ReportedErrors {
    pub first_message: Option<String>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stored_document_is_tried_again_only_after_a_timeout() {
        let unusable = Failure::from(ContentError::Format(FormatError::Markup));
        let stored = unusable.clone().in_stored_document();
        assert_eq!(stored.recovery(), Recovery::Stalled(Reason::InvalidSpec));
        assert_eq!(stored.to_string(), unusable.to_string());

        let too_slow = EvaluationError::Exceeded(Limit::Deadline).into();
        for timeout in [Failure::Timeout, Failure::MappingTimeout, too_slow] {
            assert_eq!(timeout.clone().at("items").in_stored_document(), timeout.at("items"));
        }
    }
}
