//! What can go wrong between the API server and a reader. The messages end up in status.

use std::sync::Arc;

use fleet_resources::{Kind, Name, text};

/// A call to Kubernetes failed. The text is the API server's own, where it answered.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct ApiFailure {
    /// The HTTP status, if there was a reply.
    pub code: Option<u16>,
    pub message: Arc<str>,
}

impl From<&kube::Error> for ApiFailure {
    fn from(error: &kube::Error) -> Self {
        let code = if let kube::Error::Api(status) = error { Some(status.code) } else { None };
        Self { code, message: text::api_failure(error).into() }
    }
}

impl From<kube::Error> for ApiFailure {
    fn from(error: kube::Error) -> Self {
        Self::from(&error)
    }
}

/// Why the content of an object that exists cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unreadable {
    #[error("{path}: {cause}")]
    Field { path: String, cause: String },
    /// The decoder's own message would quote the value, which may be a secret.
    #[error("data: a value is not {0}")]
    Data(&'static str),
    #[error("spec: nests too deeply")]
    TooDeep,
    /// Its `cross` templates cannot be rendered.
    #[error("{0}")]
    Templates(Arc<str>),
    #[error(transparent)]
    Fetch(#[from] ApiFailure),
}

/// Why a reference leads to nothing that can be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ReadError {
    #[error("{}", .kind.not_found(.name))]
    NotFound { kind: Kind, name: Name },
    #[error("{kind} \"{name}\" cannot be read: {cause}")]
    Unreadable { kind: Kind, name: Name, cause: Unreadable },
    #[error("{kind} \"{name}\" has no key \"{key}\"")]
    MissingKey { kind: Kind, name: Name, key: String },
}

impl ReadError {
    pub fn not_found(kind: Kind, name: &str) -> Self {
        Self::NotFound { kind, name: name.into() }
    }
}
