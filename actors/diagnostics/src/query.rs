//! Which devices a list shows. The flags of `targets` and the page's URLs both come to this.

use std::{
    borrow::Borrow,
    cmp::{Ordering, Reverse},
};

use alphanumeric_sort::compare_str;
use fleet_model::health::TargetState;
use fleet_resources::{LabelSelector, labels::ORIGINAL, text::clip};
use fleet_watcher::Snapshot;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter, EnumString};

use crate::{
    Device,
    fleet::{Route, devices_of, namespaces_of},
    objects::{original_label, user_labels},
    selector::{self, SelectorError},
};

/// It stands for the three states that are faults.
pub const UNHEALTHY: &str = "unhealthy";
/// It stands for the source of the Targets that no TargetSource made. No object can have this name.
pub const BY_HAND: &str = "(by hand)";
const MAX_WORDS: usize = 16;

/// An empty field asks for nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Query {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub namespace: String,
    /// States, separated by commas.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub state: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub cause: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub pipeline: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub cluster: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub pod: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub source: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub selector: String,
    /// Words that a device must all have somewhere.
    #[serde(rename = "q", skip_serializing_if = "String::is_empty")]
    pub search: String,
}

/// Each message starts with the name that the flag and the URL's parameter share.
#[derive(Debug, thiserror::Error)]
pub enum QueryError {
    #[error("state: {0:?} is none of flowing, partial, silent, suspended, unselected, rejected and {UNHEALTHY}")]
    State(String),
    #[error("selector: {0}")]
    Selector(SelectorError),
    #[error("search: it has more than {MAX_WORDS} words")]
    TooManyWords,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Display, EnumIter, EnumString)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Order {
    /// The worst state is first.
    #[default]
    State,
    Name,
    /// The latest change of state is first.
    Since,
}

impl Order {
    /// Numbers in names count as numbers, so `leaf2` is before `leaf10`.
    pub fn sort<'a, D: Borrow<Device<'a>>>(self, devices: &mut [D]) {
        devices.sort_by(|left, right| by_name(left.borrow(), right.borrow()));
        match self {
            Self::State => devices.sort_by_key(|device| rank(device.borrow().verdict.state)),
            Self::Name => {}
            Self::Since => devices.sort_by_cached_key(|device| Reverse(device.borrow().since())),
        }
    }
}

fn by_name(left: &Device<'_>, right: &Device<'_>) -> Ordering {
    left.namespace.cmp(right.namespace).then_with(|| compare_str(&*left.name, &*right.name))
}

fn rank(state: TargetState) -> u8 {
    match state {
        TargetState::Silent => 0,
        TargetState::Partial => 1,
        TargetState::Rejected => 2,
        TargetState::Suspended => 3,
        TargetState::Unselected => 4,
        TargetState::Flowing => 5,
    }
}

impl Query {
    pub fn in_namespace(namespace: &str) -> Self {
        Self { namespace: namespace.to_owned(), ..Self::default() }
    }

    pub fn only_namespace(&self) -> Option<&str> {
        Some(self.namespace.as_str()).filter(|namespace| !namespace.is_empty())
    }

    /// With a Pipeline, a Cluster or a pod, each device is judged by its streams there.
    pub fn run<'a>(&self, snapshot: &'a Snapshot) -> Result<Vec<Device<'a>>, QueryError> {
        let states = self.states()?;
        let selector = selector::parse(&self.selector).map_err(QueryError::Selector)?;
        let words: Vec<_> = self.search.split_whitespace().take(MAX_WORDS + 1).collect();
        if words.len() > MAX_WORDS {
            return Err(QueryError::TooManyWords);
        }
        let is_meant = |device: &Device<'_>| {
            let cause = device.verdict.reason.as_ref().map_or("", |reason| reason.as_str());
            (states.is_empty() || states.contains(&device.verdict.state))
                && (self.cause.is_empty() || self.cause.eq_ignore_ascii_case(cause))
                && has_labels(device, &selector)
                && has_words(device, &words)
        };
        let namespaces = namespaces_of(snapshot, self.only_namespace());
        let devices = namespaces.into_iter().flat_map(|(here, namespace)| devices_of(here, namespace));
        Ok(self.scope(devices).filter(is_meant).collect())
    }

    /// The devices of the namespace, source, Pipeline, Cluster and pod. The other fields are not looked at.
    pub fn scope<'a>(&self, devices: impl IntoIterator<Item = Device<'a>>) -> impl Iterator<Item = Device<'a>> {
        let allows = |wanted: &str, found: &str| wanted.is_empty() || wanted == found;
        let is_meant = move |route: &Route| {
            allows(&self.pipeline, &route.pipeline)
                && allows(&self.cluster, &route.cluster)
                && allows(&self.pod, route.pod.as_deref().unwrap_or_default())
        };
        let is_about_streams = [&self.cluster, &self.pod].iter().any(|field| !field.is_empty());
        devices.into_iter().filter_map(move |device| {
            if !allows(&self.namespace, device.namespace)
                || !allows(&self.source, device.source.map_or(BY_HAND, |it| it))
            {
                return None;
            }
            if !is_about_streams && self.pipeline.is_empty() {
                return Some(device);
            }
            let is_selected = || device.selected_by.iter().any(|pipeline| **pipeline == self.pipeline);
            let is_paused = !is_about_streams && device.verdict.state == TargetState::Suspended && is_selected();
            if is_paused { Some(device) } else { device.narrowed(is_meant) }
        })
    }

    fn states(&self) -> Result<Vec<TargetState>, QueryError> {
        let mut states = Vec::new();
        for word in self.state.split(',').map(str::trim).filter(|word| !word.is_empty()) {
            if word.eq_ignore_ascii_case(UNHEALTHY) {
                states.extend([TargetState::Partial, TargetState::Silent, TargetState::Rejected]);
            } else {
                states.push(word.parse().map_err(|_| QueryError::State(clip(word, 100)))?);
            }
        }
        Ok(states)
    }

    /// The command that lists the same devices.
    pub fn command(&self) -> String {
        let namespace = self.only_namespace().map_or("-A".to_owned(), |name| format!("-n {}", quote(name)));
        let flags = [
            ("state", &self.state),
            ("cause", &self.cause),
            ("pipeline", &self.pipeline),
            ("cluster", &self.cluster),
            ("pod", &self.pod),
            ("source", &self.source),
            ("selector", &self.selector),
            ("search", &self.search),
        ];
        let given = flags.into_iter().filter(|(_, value)| !value.is_empty());
        let flags: Vec<_> = given.map(|(flag, value)| format!(" --{flag} {}", quote(value))).collect();
        format!("gnmic-fleet targets {namespace}{}", flags.concat())
    }
}

/// People paste these commands into a shell.
fn quote(text: &str) -> String {
    let is_plain = text.chars().all(|character| character.is_ascii_alphanumeric() || "-_.,=/".contains(character));
    if is_plain { text.to_owned() } else { format!("'{}'", text.replace('\'', r"'\''")) }
}

/// A rejected device has no labels to select it by.
fn has_labels(device: &Device<'_>, selector: &LabelSelector) -> bool {
    selector.match_expressions.is_empty() || device.target.is_some_and(|target| selector.matches(&target.meta.labels))
}

/// A word of the form `key=value` is a whole label. Any other may be a part of a text, in any letter case.
fn has_words(device: &Device<'_>, words: &[&str]) -> bool {
    if words.is_empty() {
        return true;
    }
    let text = searchable(device).to_lowercase();
    let has_label = |key: &str, value: &str| {
        let meta = device.target.map(|target| &target.meta);
        meta.is_some_and(|meta| [meta.labels.get(key), original_label(meta, key)].contains(&Some(value)))
    };
    words.iter().all(|word| match word.split_once('=') {
        Some((key, value)) if !key.is_empty() => has_label(key, value),
        _ => text.contains(&word.to_lowercase()),
    })
}

fn searchable(device: &Device<'_>) -> String {
    let verdict = &device.verdict;
    let full_name = format!("{}/{}", device.namespace, device.name);
    let mut texts = vec![full_name.as_str(), verdict.state.into()];
    texts.extend(verdict.is_fault().then_some(UNHEALTHY));
    texts.extend(verdict.reason.iter().flat_map(|reason| [reason.as_str(), reason.words()]));
    texts.extend(verdict.detail.as_deref());
    texts.extend(device.inventory_name());
    texts.extend(device.pods());
    if let Some(spec) = device.spec() {
        texts.push(&spec.address);
        texts.extend(spec.suspension.as_ref().and_then(|it| it.reason.as_deref()).filter(|_| spec.suspend));
    }
    if let Some(meta) = device.target.map(|target| &target.meta) {
        texts.extend(user_labels(meta).map(|(_, value)| value));
        texts.extend(meta.annotations.iter().filter(|(key, _)| key.starts_with(ORIGINAL)).map(|(_, value)| value));
    }
    texts.join(" ")
}
