//! A read: one entry of a `cross` list, after it has been checked.

use std::time::Duration;

use fleet_model::config::Secret;
use fleet_resources::{
    Kind,
    cross::{EndpointType, RemoteSecret, Selector},
};
use url::Url;

/// Who declared a read. That decides what it may reach.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Author {
    /// It is in the catalogue file.
    Operator,
    /// It is in an object's `spec.cross`.
    Tenant,
}

#[derive(Clone, Debug)]
pub struct Read {
    /// Where it was declared, for messages.
    pub field: String,
    pub author: Author,
    /// Its name below `.cross` in templates.
    pub alias: String,
    /// The name of the catalogue entry that it reads.
    pub entry: String,
    /// Only an entry at another site may be unknown here.
    pub kind: Option<Kind>,
    pub selector: Selector,
    /// Whether it gives all matching objects instead of the first.
    pub all: bool,
    pub remote: Option<Remote>,
}

#[derive(Clone, Debug)]
pub struct Remote {
    pub address: Address,
    pub namespace: Option<String>,
    pub cache_for: Duration,
    pub token: Option<Token>,
}

#[derive(Clone, Debug)]
pub enum Address {
    /// Another operator, whose `/katalog` is asked.
    Host(Url, EndpointType),
    /// A whole URL, which may be a template.
    Endpoint(String),
}

#[derive(Clone, Debug)]
pub enum Token {
    Given(Secret),
    /// The name of an environment variable.
    Variable(String),
    Secret(RemoteSecret),
}

#[derive(Debug, thiserror::Error)]
#[error("{field}.source.auth.token: the environment has no {name}")]
pub struct UnsetVariable {
    field: String,
    name: String,
}

impl Read {
    /// The texts in the read that may be templates.
    pub fn templates(&self) -> Vec<&String> {
        let Selector { name, namespace, match_labels } = &self.selector;
        let mut texts: Vec<_> = name.iter().chain(namespace).chain(match_labels.values()).collect();
        if let Some(remote) = &self.remote {
            if let Address::Endpoint(endpoint) = &remote.address {
                texts.push(endpoint);
            }
            texts.extend(&remote.namespace);
        }
        texts
    }

    pub fn unset_variable(&self) -> Option<UnsetVariable> {
        let Some(Token::Variable(name)) = &self.remote.as_ref()?.token else { return None };
        let is_unset = std::env::var(name).unwrap_or_default().is_empty();
        is_unset.then(|| UnsetVariable { field: self.field.clone(), name: name.clone() })
    }
}
