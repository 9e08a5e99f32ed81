//! The state of every device, with its cause.

mod judge;
mod rejects;
mod stored;

use std::sync::Arc;

use fleet_model::health::TargetState;
use fleet_resources::{
    Kind, Name,
    target::{DISCOVERED_NAME, TargetSpec},
};
use fleet_watcher::{Namespace, Object, Snapshot};
use k8s_openapi::jiff::Timestamp;

use self::{judge::Judge, rejects::Rejects, stored::Recorded};
use crate::reason::Reason;

/// What is so, and why.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Verdict {
    pub state: TargetState,
    pub reason: Option<Reason>,
    /// The device's, the inventory's or the operator's own words.
    pub detail: Option<Arc<str>>,
    /// The object that the reason is about.
    pub culprit: Option<(Kind, Name)>,
}

/// How a Target is doing for one enabled Pipeline, by that Pipeline's streams alone.
#[derive(Clone, Debug)]
pub struct Route {
    pub pipeline: Name,
    pub cluster: Name,
    pub pod: Option<Name>,
    pub verdict: Verdict,
}

/// A Target, or a device that could not become one.
#[derive(Clone, Debug)]
pub struct Device<'a> {
    pub namespace: &'a Name,
    pub name: Name,
    pub target: Option<&'a Object<TargetSpec>>,
    pub source: Option<&'a Name>,
    pub verdict: Verdict,
    pub routes: Vec<Route>,
    /// Every Pipeline that selects it, also while it is suspended or the Pipeline is not enabled.
    pub selected_by: Arc<[Name]>,
    /// Set if the inventory rejects the device now, whether or not it still has a Target.
    pub rejection: Option<Box<Verdict>>,
    recorded: Recorded<'a>,
    /// More than 1 only for the rejected devices that their source's status has no room to name.
    pub count: usize,
}

/// The devices of one namespace or of all, in the order of their namespaces.
pub struct Fleet<'a> {
    pub namespaces: Vec<(&'a Name, &'a Namespace)>,
    pub devices: Vec<Device<'a>>,
}

impl<'a> Fleet<'a> {
    pub fn of(snapshot: &'a Snapshot, only: Option<&str>) -> Self {
        let namespaces = namespaces_of(snapshot, only);
        let mut devices = Vec::with_capacity(namespaces.iter().map(|(_, it)| it.targets.len()).sum());
        for (here, namespace) in &namespaces {
            devices.extend(devices_of(here, namespace));
        }
        Self { namespaces, devices }
    }
}

pub fn namespaces_of<'a>(snapshot: &'a Snapshot, only: Option<&str>) -> Vec<(&'a Name, &'a Namespace)> {
    snapshot.namespaces().filter(|(name, _)| only.is_none_or(|only| ***name == *only)).collect()
}

/// Judges the devices of one namespace one at a time, for a reader that need not hold them all.
pub fn devices_of<'a>(here: &'a Name, namespace: &'a Namespace) -> impl Iterator<Item = Device<'a>> {
    let mut judge = Judge::new(here, namespace);
    let Rejects { mut of_targets, without_target } = Rejects::of(here, namespace);
    let with_target = namespace.targets.values().map(move |target| Device {
        rejection: of_targets.remove(&target.meta.name).map(Box::new),
        ..judge.device(target)
    });
    with_target.chain(without_target)
}

impl Verdict {
    fn plain(state: TargetState) -> Self {
        Self { state, reason: None, detail: None, culprit: None }
    }

    fn silent(reason: Reason, detail: Option<Arc<str>>) -> Self {
        Self { reason: Some(reason), detail, ..Self::plain(TargetState::Silent) }
    }

    /// Joins the verdicts of a Target's Pipelines. One that is not Ready has no streams, and is its own problem as long
    /// as the Target has another.
    pub fn join<'a>(routes: impl Iterator<Item = &'a Route> + Clone) -> Option<Self> {
        let all = routes.map(|route| &route.verdict);
        let is_ready = |verdict: &&Self| verdict.reason != Some(Reason::PipelineNotReady);
        let has_ready = all.clone().any(|verdict| is_ready(&verdict));
        let counted = all.filter(move |verdict| !has_ready || is_ready(verdict));
        let states = counted.clone().map(|verdict| verdict.state);
        let state = states.reduce(|all, next| if all == next { all } else { TargetState::Partial })?;
        let telling =
            counted.min_by_key(|verdict| (verdict.reason.is_none(), verdict.reason == Some(Reason::Starting)))?;
        Some(Self { state, ..telling.clone() })
    }

    pub fn is_fault(&self) -> bool {
        matches!(self.state, TargetState::Partial | TargetState::Silent | TargetState::Rejected)
    }
}

impl<'a> Device<'a> {
    pub fn spec(&self) -> Option<&'a TargetSpec> {
        self.target?.content.as_ref().ok()
    }

    pub fn inventory_name(&self) -> Option<&'a str> {
        self.target?.meta.annotations.get(DISCOVERED_NAME)
    }

    /// When its present state began, if that is known.
    pub fn since(&self) -> Option<Timestamp> {
        self.recorded.latest().filter(|(state, _)| *state == self.verdict.state).map(|(_, since)| since)
    }

    pub fn pods(&self) -> Vec<&str> {
        let mut pods: Vec<_> = self.routes.iter().filter_map(|route| route.pod.as_deref()).collect();
        pods.sort_unstable();
        pods.dedup();
        pods
    }

    /// The device as judged by some of its routes. It is `None` if it has none of those.
    pub fn narrowed(mut self, is_meant: impl Fn(&Route) -> bool) -> Option<Self> {
        self.routes.retain(is_meant);
        self.verdict = Verdict::join(self.routes.iter())?;
        Some(self)
    }
}
