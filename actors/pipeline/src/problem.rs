//! Why a part of a Pipeline cannot be used. The messages end up in status, so none quotes a secret.

use std::borrow::Cow;

use fleet_collector::{PathError, settings::SettingFault};
use fleet_resources::{Kind, Name, tunnel_policy::PatternError};
use fleet_watcher::ReadError;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Problem {
    #[error("{kind} \"{name}\": {problem}")]
    InObject { kind: Kind, name: Name, problem: Box<Self> },
    #[error("spec.{field}: {problem}")]
    InField { field: Cow<'static, str>, problem: Box<Self> },
    #[error("{problem}, so the {kind}s are held back")]
    HoldsBack { kind: Kind, problem: Box<Self> },
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error(transparent)]
    Pattern(#[from] PatternError),
    #[error(transparent)]
    Profile(#[from] ProfileProblem),
    #[error(transparent)]
    Subscription(#[from] SubscriptionProblem),
    #[error(transparent)]
    Plugin(#[from] PluginProblem),
    #[error(transparent)]
    Processor(#[from] ProcessorProblem),
    #[error(transparent)]
    Setting(#[from] SettingFault),
    #[error(transparent)]
    Service(#[from] ServiceProblem),
    #[error(
        "gets nothing from Input \"{0}\", because this type cannot take events; \
         give the Input and its senders the format proto, or choose another type"
    )]
    DropsEvents(Name),
    #[error("must be host:port")]
    NotAnAddress,
}

impl Problem {
    /// Whether another object that is not there is all that is wrong.
    pub fn is_missing_object(&self) -> bool {
        match self {
            Self::InObject { problem, .. } | Self::InField { problem, .. } | Self::HoldsBack { problem, .. } => {
                problem.is_missing_object()
            }
            Self::Read(ReadError::NotFound { .. })
            | Self::Service(ServiceProblem::Missing { .. } | ServiceProblem::NoMatch) => true,
            _ => false,
        }
    }

    /// Names the object whose problem this is, unless it does so already.
    #[must_use]
    pub fn of_object(self, kind: Kind, name: &str) -> Self {
        match &self {
            Self::Read(ReadError::Unreadable { kind: own_kind, name: own_name, .. })
            | Self::InObject { kind: own_kind, name: own_name, .. }
                if *own_kind == kind && **own_name == *name =>
            {
                self
            }
            _ => self.in_object(kind, name),
        }
    }
}

/// Says where a problem lies.
pub trait Locate: Into<Problem> {
    /// `field` is the path below `spec`.
    fn in_field(self, field: impl Into<Cow<'static, str>>) -> Problem {
        Problem::InField { field: field.into(), problem: Box::new(self.into()) }
    }

    fn in_object(self, kind: Kind, name: &str) -> Problem {
        Problem::InObject { kind, name: name.into(), problem: Box::new(self.into()) }
    }
}

impl<T: Into<Problem>> Locate for T {}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ProfileProblem {
    #[error("must be socks5://host:port")]
    NotSocks,
    #[error("key \"{key}\" of Secret \"{secret}\" is not one line of ASCII")]
    LoginNotAscii { secret: String, key: &'static str },
    #[error("Secret \"{0}\" has none of the keys username, password and token")]
    NoLogin(String),
    #[error("Secret \"{0}\" has only a token, which is never sent in plaintext")]
    TokenInPlaintext(String),
    #[error("Secret \"{secret}\" has a {present} and no {missing}")]
    HalfLogin { secret: String, present: &'static str, missing: &'static str },
    /// The value may be a mangled private key, so it is not quoted.
    #[error("is neither PEM text, a Secret as name or name/key, nor an absolute path")]
    NotATlsFile,
    #[error("key \"{key}\" of Secret \"{secret}\" is not PEM text")]
    NotPem { secret: String, key: String },
    #[error("a device that dials out is not reached through a proxy")]
    ProxyInTunnel,
    #[error("a device that dials out has no address to verify, so set this, skipVerify or insecure")]
    NothingToVerifyInTunnel,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SubscriptionProblem {
    #[error("the collector cannot be given this")]
    Unsupported,
    #[error("paths or streamSubscriptions must have an entry")]
    NoPaths,
    #[error("{path:?} is not a path: {cause}")]
    BadPath { path: String, cause: PathError },
    #[error("needs a STREAM mode")]
    ParentNotStream,
    #[error("must be a STREAM mode")]
    NestedNotStream,
    #[error("is not set, so devices send as fast as they can")]
    NoInterval,
    #[error("cannot be nested")]
    NestedTwice,
    #[error("applies to a whole stream, so it must equal the parent's")]
    DiffersFromParent,
}

/// A problem of an Output or an Input.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PluginProblem {
    #[error("is set by the Pipeline")]
    SetByPipeline,
    #[error("differs from spec.type")]
    TypeDiffers,
    #[error("must be event for the Pipeline's Processors to apply")]
    FormatSkipsProcessors,
    #[error("must be event for naming: Plain to apply; the data keeps its qualified names")]
    FormatKeepsQualifiedNames,
    #[error("is made of the qualified names, which naming: Plain does not change")]
    MadeOfQualifiedNames,
    #[error(
        "keeps the qualified names in the columns target, source and subscription; name and tags have the plain ones"
    )]
    ColumnsKeepQualifiedNames,
    #[error("the Secret's value is not text")]
    SecretNotText,
    #[error("path leads through a setting that is no map")]
    PathThroughValue,
    #[error("path and listen are shown on the Service, so they cannot be secret")]
    ScrapeFromSecret,
    #[error("must be a port on all addresses, such as \":9804\"")]
    BadListen,
    #[error("must be a plain path, such as /metrics")]
    BadMetricsPath,
    #[error("must not be negative")]
    Negative,
    #[error(
        "must be directly in /tmp or in one of the Cluster's volumeMounts; a file that cannot be opened blocks all Outputs"
    )]
    UnwritableFile,
    #[error("blocks all Outputs while the server is down")]
    BlockingHealthCheck,
    #[error("stalls all Outputs if it is removed while the broker is down")]
    BlockingProducer,
    #[error("may have only ASCII letters, digits and _, and no digit first")]
    NotAnIdentifier,
    #[error("gives topics with a / in them, which Kafka refuses; set topic instead")]
    SlashInTopic,
    #[error("gNMIc has dropped this type; use nats or jetstream")]
    DroppedType,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ProcessorProblem {
    #[error("is not a processor type")]
    UnknownType,
    #[error("the collector loads no plugins")]
    NeedsPlugin,
    #[error("combines itself")]
    Cycle,
    #[error("nests more than {0} deep")]
    TooDeep(usize),
    #[error("an entry has no name")]
    UnnamedEntry,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ServiceProblem {
    #[error("takes no serviceRef or serviceSelector")]
    NotForType,
    #[error("{error} in namespace {namespace}")]
    Missing { error: ReadError, namespace: String },
    #[error("Service \"{service}\" has no port {port:?}")]
    NoPort { service: Name, port: String },
    #[error("no Service with that port matches")]
    NoMatch,
    #[error("gives {0} addresses, and this type takes one")]
    TooMany(usize),
}
