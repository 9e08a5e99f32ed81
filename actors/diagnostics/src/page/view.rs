//! What one request is about, and what comes of it.

use axum::http::{StatusCode, Uri};
use fleet_resources::{ObjectKey, text::clip};
use fleet_watcher::Snapshot;
use k8s_openapi::jiff::Timestamp;
use maud::{Markup, html};
use serde::{Deserialize, Serialize};

use super::PageSources;
use crate::{Query, objects::is_in_use, query::QueryError};

/// All that a page depends on is in its URL, so that a link shows the same to someone else.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Parameters {
    #[serde(flatten)]
    pub query: Query,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub kind: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub sort: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub page: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub refresh: String,
}

pub struct View {
    pub sources: PageSources,
    pub snapshot: Snapshot,
    pub now: Timestamp,
    pub parameters: Parameters,
}

pub struct Content {
    pub status: StatusCode,
    pub title: String,
    pub body: Markup,
}

#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("There is no such page.")]
    NoPage,
    #[error("There is no namespace {:?} with anything that this operator serves.", clip(.0, 253))]
    NoNamespace(String),
    #[error("There is no {}.", clip(&.0.to_string(), 600))]
    NoObject(ObjectKey),
    #[error("The list ends on page {0}.")]
    PastTheEnd(usize),
    #[error("{0}")]
    Query(#[from] QueryError),
    #[error("{0}: must be {1}")]
    Parameter(&'static str, &'static str),
    #[error("The URL cannot be read: {0}")]
    Url(serde_urlencoded::de::Error),
    #[error("The operator cannot see the cluster: {0}")]
    NotReady(String),
}

/// More often than this, a forgotten tab would keep the operator busy.
const SHORTEST_REFRESH_SECONDS: u32 = 2;

impl View {
    /// The view is good enough to draw the frame even where the request is refused.
    pub fn new(sources: PageSources, uri: &Uri, now: Timestamp) -> (Self, Result<(), Refusal>) {
        let snapshot = sources.cache.snapshot();
        let mut view = Self { sources, snapshot, now, parameters: Parameters::default() };
        let checked =
            serde_urlencoded::from_str(uri.query().unwrap_or_default()).map_err(Refusal::Url).and_then(|given| {
                view.parameters = given;
                view.check()
            });
        (view, checked)
    }

    fn check(&self) -> Result<(), Refusal> {
        self.sources.cache.watches().readiness().map_err(|reason| Refusal::NotReady(reason.to_string()))?;
        if !self.parameters.refresh.is_empty() && self.refresh_seconds().is_none() {
            return Err(Refusal::Parameter("refresh", "a number of seconds, 2 or more"));
        }
        self.parameters.query.only_namespace().map_or(Ok(()), |namespace| self.require_namespace(namespace))
    }

    pub fn require_namespace(&self, name: &str) -> Result<(), Refusal> {
        if is_in_use(self.snapshot.namespace(name)) { Ok(()) } else { Err(Refusal::NoNamespace(name.to_owned())) }
    }

    pub fn refresh_seconds(&self) -> Option<u32> {
        self.parameters.refresh.parse().ok().filter(|seconds| *seconds >= SHORTEST_REFRESH_SECONDS)
    }

    /// The query for all devices of the chosen namespace, or of all.
    pub fn scope(&self) -> Query {
        Query::in_namespace(&self.parameters.query.namespace)
    }

    pub fn namespaces(&self) -> impl Iterator<Item = &str> {
        self.snapshot.namespaces().filter(|(_, namespace)| is_in_use(namespace)).map(|(name, _)| &**name)
    }

    /// A name has its namespace before it only where there could be a doubt.
    pub fn has_one_namespace(&self) -> bool {
        self.parameters.query.only_namespace().is_some() || self.namespaces().nth(1).is_none()
    }
}

impl Content {
    pub fn new(title: impl Into<String>, body: Markup) -> Self {
        Self { status: StatusCode::OK, title: title.into(), body }
    }
}

impl From<Refusal> for Content {
    fn from(refusal: Refusal) -> Self {
        let status = match refusal {
            Refusal::NoPage | Refusal::NoNamespace(_) | Refusal::NoObject(_) | Refusal::PastTheEnd(_) => {
                StatusCode::NOT_FOUND
            }
            Refusal::Query(_) | Refusal::Parameter(..) | Refusal::Url(_) => StatusCode::BAD_REQUEST,
            Refusal::NotReady(_) => StatusCode::SERVICE_UNAVAILABLE,
        };
        let title = status.canonical_reason().unwrap_or_default();
        let body = html! { h1 { (title) } p { (refusal) } p { a href="/" { "Go to the whole fleet" } } };
        Self { status, ..Self::new(title, body) }
    }
}
