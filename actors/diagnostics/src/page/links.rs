//! The page's URLs. Users' text is escaped in them, and a refresh carries over from page to page.

use fleet_resources::{Kind, ObjectKey};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::view::{Parameters, View};
use crate::{Link, Query};

/// The kinds whose objects have pages.
pub const FOLDERS: [(Kind, &str); 6] = [
    (Kind::Target, "targets"),
    (Kind::TargetSource, "sources"),
    (Kind::TunnelTargetPolicy, "policies"),
    (Kind::Pipeline, "pipelines"),
    (Kind::Cluster, "clusters"),
    (Kind::Output, "outputs"),
];
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.');

impl View {
    pub fn url(&self, path: &str, parameters: Parameters) -> String {
        let refresh = self.refresh_seconds().map(|seconds| seconds.to_string()).unwrap_or_default();
        let query = serde_urlencoded::to_string(Parameters { refresh, ..parameters }).unwrap_or_default();
        if query.is_empty() { path.to_owned() } else { format!("{path}?{query}") }
    }

    pub fn url_with(&self, path: &str, query: Query) -> String {
        self.url(path, Parameters { query, ..Parameters::default() })
    }

    /// This page, with other parameters. The URL is relative, since a path such as `//host` would lead elsewhere.
    pub fn changed(&self, change: impl FnOnce(&mut Parameters)) -> String {
        let mut parameters = self.parameters.clone();
        change(&mut parameters);
        format!("?{}", serde_urlencoded::to_string(parameters).unwrap_or_default())
    }

    pub fn devices(&self, query: Query) -> String {
        self.url_with("/targets", query)
    }

    pub fn href(&self, link: &Link) -> String {
        match link {
            Link::Devices(query) => self.devices(query.clone()),
            Link::Object(ObjectKey { kind, namespace, name }) => {
                let folder = FOLDERS.iter().find(|(known, _)| known == kind).map_or("", |(_, folder)| folder);
                let [namespace, name] = [namespace, name].map(|part| utf8_percent_encode(part, ESCAPED));
                self.url_with(&format!("/{folder}/{namespace}/{name}"), Query::default())
            }
        }
    }
}
