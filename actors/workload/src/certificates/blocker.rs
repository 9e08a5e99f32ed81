//! Why a Cluster's TLS is not ready.

use fleet_watcher::{ReadError, Unavailable};
use strum::IntoStaticStr;

/// The variant's name is the reason of `CertificatesReady`.
#[derive(Clone, Debug, PartialEq, Eq, IntoStaticStr, thiserror::Error)]
pub enum TlsBlocker {
    /// This is the only one that needs nobody's help.
    #[error(transparent)]
    Issuing(#[from] Progress),
    #[error("bundleRef: {0}")]
    BundleInvalid(#[from] BundleError),
    #[error("issuerRef needs cert-manager: {0}")]
    CertManagerMissing(Unavailable),
    #[error("Secret \"{0}\" exists and does not belong to this Cluster")]
    NameTaken(String),
    #[error("issuerRef: {0}")]
    IssuerNotFound(ReadError),
    #[error("issuerRef: Issuer \"{name}\" is not ready: {reason}")]
    IssuerNotReady { name: String, reason: String },
    #[error("{0}")]
    SigningFailed(#[from] rcgen::Error),
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Progress {
    #[error("{kind} \"{issuer}\" has not issued Certificate \"{certificate}\": {state}")]
    AwaitingIssuer { kind: String, issuer: String, certificate: String, state: String },
    #[error("Certificate \"{0}\" must go first")]
    RemovingCertificate(String),
    #[error("Secret \"{0}\" is being written")]
    WritingSecret(String),
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BundleError {
    #[error(transparent)]
    Missing(ReadError),
    #[error("key \"ca.crt\" of ConfigMap \"{config_map}\": {problem}")]
    Content { config_map: String, problem: PemError },
}

/// The blocks of a PEM text are counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PemError {
    #[error("holds no PEM certificate")]
    Empty,
    #[error("block {0} is not a certificate")]
    NotACertificate(usize),
    #[error("certificate {0} is not that of a CA")]
    NotACa(usize),
}
