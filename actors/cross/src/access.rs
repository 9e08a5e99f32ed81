//! What the catalogue file lets a tenant's `spec.cross` reach.

use serde::Deserialize;
use url::Url;

const ANY: &str = "*";

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Grant {
    /// The namespaces of the readers.
    from: Vec<String>,
    #[serde(default)]
    namespaces: Vec<String>,
    /// Each is an origin, or a host name that allows any scheme and port.
    #[serde(default)]
    hosts: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum GrantError {
    #[error("{field}: {name:?} is neither a namespace nor \"*\"")]
    Namespace { field: &'static str, name: String },
    #[error("hosts[{index}]: must be a host, or an origin such as https://hub.example.com:8443")]
    Host { index: usize },
}

impl Grant {
    pub fn check(&self) -> Result<(), GrantError> {
        let is_bare = |host: &str| !host.contains('*') && url::Host::parse(host).is_ok();
        let is_origin = |host: &str| Url::parse(host).is_ok_and(|url| url.has_host() && url.path() == "/");
        let is_namespace = |name: &str| name == ANY || fleet_resources::text::is_object_name(name);
        for (field, names) in [("from", &self.from), ("namespaces", &self.namespaces)] {
            if let Some(name) = names.iter().find(|name| !is_namespace(name)) {
                return Err(GrantError::Namespace { field, name: name.clone() });
            }
        }
        match self.hosts.iter().position(|host| !is_bare(host) && !is_origin(host)) {
            Some(index) => Err(GrantError::Host { index }),
            None => Ok(()),
        }
    }
}

/// What the objects of one namespace may read.
#[derive(Clone, Copy)]
pub struct Permissions<'a> {
    /// The namespace of the readers.
    pub own: &'a str,
    pub grants: &'a [Grant],
}

impl Permissions<'_> {
    fn grants(&self) -> impl Iterator<Item = &Grant> {
        self.grants.iter().filter(|grant| grant.from.iter().any(|from| from == ANY || from == self.own))
    }

    pub fn includes_namespace(&self, namespace: &str) -> bool {
        namespace == self.own
            || self.grants().flat_map(|grant| &grant.namespaces).any(|it| it == ANY || it == namespace)
    }

    /// Whether the readers may see only their own namespace.
    pub fn is_confined(&self) -> bool {
        self.grants().all(|grant| grant.namespaces.is_empty())
    }

    pub fn includes_host(&self, url: &Url) -> bool {
        self.grants().flat_map(|grant| &grant.hosts).any(|host| match Url::parse(host) {
            Ok(origin) => origin.origin() == url.origin(),
            Err(_) => url.host_str().is_some_and(|found| found.eq_ignore_ascii_case(host)),
        })
    }
}
