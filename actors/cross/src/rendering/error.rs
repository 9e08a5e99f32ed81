//! Why an object's templates are not rendered. The messages end up in status.

use fleet_resources::{Name, text::summarize};
use fleet_watcher::Unreadable;

use crate::{
    declaration::{DeclarationError, UrlError},
    fields::FieldError,
    remote::Outage,
    template::TemplateError,
    view::MAX_ITEMS,
};

/// The reasons in the conditions `CrossResolved` and `CrossStale`. Each is published under its variant's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
pub enum Reason {
    /// All templates are rendered.
    Resolved,
    /// They are rendered, but the answers of other sites could not be stored.
    NotStored,
    /// A read is malformed, or not permitted.
    InvalidDeclaration,
    /// A template gives no usable text.
    RenderFailed,
    /// A read has no answer and no last value.
    Unavailable,
    /// A read has no answer, so its last value is used.
    SourceUnavailable,
}

#[derive(Clone, Debug)]
pub enum Unrendered {
    /// An answer is on its way.
    Waiting,
    Failed(RenderError),
}

impl From<RenderError> for Unrendered {
    fn from(error: RenderError) -> Self {
        Self::Failed(error)
    }
}

/// In each variant, `read` is the field that declares the read.
#[derive(Clone, Debug, thiserror::Error)]
pub enum RenderError {
    #[error(transparent)]
    Spec(Unreadable),
    #[error("{}", summarize(.0.iter(), 3, "; "))]
    Declarations(Vec<DeclarationError>),
    #[error("spec.cross: nothing declares .cross.{0}")]
    UndeclaredAlias(String),
    #[error("{read}.crd: is not in the catalogue")]
    UnknownKind { read: String },
    #[error("{read}.selector.namespace: the catalogue file does not let {reader} read from {namespace}")]
    NamespaceDenied { read: String, reader: Name, namespace: String },
    #[error("{read}.source: the catalogue file does not let {reader} read from {origin}")]
    HostDenied { read: String, reader: Name, origin: String },
    #[error("{read}.source.auth.secretRef.namespace: must be the object's own")]
    SecretDenied { read: String },
    #[error("{read}.{field}: {error}")]
    Template { read: String, field: &'static str, error: TemplateError },
    #[error("{read}.{field}: {text:?} is not a name")]
    NotAName { read: String, field: &'static str, text: String },
    #[error("{read}.source.endpoint: {error}")]
    Endpoint { read: String, error: UrlError },
    #[error("{read}.selector: finds more than {MAX_ITEMS} objects")]
    TooManyObjects { read: String },
    #[error(transparent)]
    Field(FieldError),
    #[error("{read}: {outage}")]
    Unavailable { read: String, outage: Outage },
}

impl RenderError {
    pub fn reason(&self) -> Reason {
        match self {
            Self::Spec(_)
            | Self::Declarations(_)
            | Self::UndeclaredAlias(_)
            | Self::UnknownKind { .. }
            | Self::NamespaceDenied { .. }
            | Self::HostDenied { .. }
            | Self::SecretDenied { .. } => Reason::InvalidDeclaration,
            Self::Template { .. }
            | Self::NotAName { .. }
            | Self::Endpoint { .. }
            | Self::TooManyObjects { .. }
            | Self::Field(_) => Reason::RenderFailed,
            Self::Unavailable { .. } => Reason::Unavailable,
        }
    }
}

/// A read whose last value is used during an outage.
#[derive(Debug, thiserror::Error)]
#[error(".cross.{alias} is the last value that could be read: {outage}")]
pub struct StaleValue {
    pub alias: String,
    pub outage: Outage,
}
