//! The devices that are not well, grouped by cause, with what each group has in common.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use fleet_model::health::TargetState;
use fleet_resources::Name;
use k8s_openapi::jiff::Timestamp;
use serde::Serialize;

use crate::{Device, Order, Query, objects::user_labels, reason::Reason, time::clock, totals::word};

const EXAMPLES: usize = 5;
const TRAITS: usize = 4;

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct FaultGroup {
    pub state: TargetState,
    pub cause: Reason,
    pub count: usize,
    /// When the first of them came into this state.
    pub since: Option<Timestamp>,
    /// The words of the first example.
    pub detail: Option<Arc<str>>,
    /// What all of them have, and not every other device has.
    pub in_common: Vec<String>,
    pub next_step: &'static str,
    pub examples: Vec<Example>,
    /// It lists the whole group.
    #[serde(skip)]
    pub query: Query,
}

#[derive(Clone, Debug, Serialize)]
pub struct Example {
    pub namespace: Name,
    pub name: Name,
}

/// Something that devices can have in common, in the order in which it is told.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Trait<'a> {
    Culprit(&'static str, &'a str),
    Label(&'a str, &'a str),
    Profile(&'a str),
    Pod(&'a str),
    Source(&'a str),
    Namespace(&'a str),
}

impl std::fmt::Display for Trait<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Culprit(kind, name) => write!(formatter, "{kind} {name}"),
            Self::Label(key, value) => write!(formatter, "{key}={value}"),
            Self::Profile(name) => write!(formatter, "profile {name}"),
            Self::Pod(name) => write!(formatter, "pod {name}"),
            Self::Source(name) => write!(formatter, "source {name}"),
            Self::Namespace(name) => write!(formatter, "namespace {name}"),
        }
    }
}

fn traits<'a>(device: &'a Device<'_>) -> impl Iterator<Item = Trait<'a>> {
    let culprit = device.verdict.culprit.as_ref().map(|(kind, name)| Trait::Culprit(kind.as_str(), name));
    let labels = device.target.into_iter().flat_map(|target| user_labels(&target.meta));
    let pods = device.routes.iter().filter_map(|route| route.pod.as_deref());
    culprit
        .into_iter()
        .chain(labels.map(|(key, value)| Trait::Label(key, value)))
        .chain(device.spec().map(|spec| Trait::Profile(&spec.profile)))
        .chain(pods.map(Trait::Pod))
        .chain(device.source.filter(|_| device.target.is_some()).map(|source| Trait::Source(source)))
        .chain([Trait::Namespace(device.namespace)])
}

fn has(device: &Device<'_>, wanted: Trait<'_>) -> bool {
    traits(device).any(|found| found == wanted)
}

impl FaultGroup {
    /// Groups the faults among `devices`, which are those that `scope` lists. The largest group is first.
    pub fn all(devices: &[Device<'_>], scope: &Query) -> Vec<Self> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for device in devices.iter().filter(|device| device.verdict.is_fault()) {
            if let Some(reason) = &device.verdict.reason {
                groups.entry((device.verdict.state, reason)).or_default().push(device);
            }
        }
        let mut groups: Vec<_> = groups
            .into_iter()
            .map(|((state, cause), mut members)| {
                Order::Name.sort(&mut members);
                let example = |it: &&Device<'_>| Example { namespace: it.namespace.clone(), name: it.name.clone() };
                Self {
                    state,
                    cause: cause.clone(),
                    count: members.iter().map(|device| device.count).sum(),
                    since: members.iter().filter_map(|device| device.since()).min(),
                    detail: members.first().and_then(|device| device.verdict.detail.clone()),
                    in_common: in_common(&members, devices),
                    next_step: cause.next_step(),
                    examples: members.iter().take(EXAMPLES).map(example).collect(),
                    query: Query { state: word(state), cause: cause.to_string(), ..scope.clone() },
                }
            })
            .collect();
        groups.sort_by_key(|group| Reverse(group.count));
        groups
    }

    /// Such as "41 silent since 02:57 UTC: login refused; all have site=ams".
    pub fn headline(&self, now: Timestamp) -> String {
        let since = self.since.map(|since| format!(" since {}", clock(since, now))).unwrap_or_default();
        let headline = format!("{} {}{since}: {}", self.count, word(self.state), self.cause.words());
        match (self.count, self.in_common.join(", ")) {
            (_, traits) if traits.is_empty() => headline,
            (1, traits) => format!("{headline}; in {traits}"),
            (_, traits) => format!("{headline}; all have {traits}"),
        }
    }
}

fn in_common(members: &[&Device<'_>], all: &[Device<'_>]) -> Vec<String> {
    let Some((first, others)) = members.split_first() else { return Vec::new() };
    let is_expected = |device: &&Device<'_>| !device.routes.is_empty();
    let sets_apart = |it: Trait<'_>| !others.is_empty() && all.iter().filter(is_expected).any(|other| !has(other, it));
    let shared = traits(first).filter(|it| others.iter().all(|other| has(other, *it)));
    let telling: BTreeSet<_> = shared.filter(|it| matches!(it, Trait::Culprit(..)) || sets_apart(*it)).collect();
    telling.iter().take(TRAITS).map(ToString::to_string).collect()
}
