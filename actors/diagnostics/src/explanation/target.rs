//! Why one device is, or is not, streaming.

mod lines;

use std::{collections::BTreeMap, sync::Arc};

use fleet_model::{
    SubscriptionKey,
    health::{Cause, StreamHealth, TargetState},
};
use fleet_pipeline::selection::Selection;
use fleet_resources::{
    Kind, Name, ObjectKey,
    condition::{READY, RESOURCES_RESOLVED},
    pipeline::{OutputStatus, PipelineSpec, PipelineStatus},
    target::{ClusterState, HistoryEntry, SUSPENDED_BY, Suspension, TargetSpec, TargetStatus},
    text::dns_name,
};
use fleet_status::target_health;
use fleet_watcher::{Namespace, Object, Snapshot};
use k8s_openapi::jiff::Timestamp;
use serde::Serialize;

use super::{
    find::suggestions,
    selection::{NearMiss, near_misses},
};
use crate::{
    Device, Fleet, LiveFigures, advice,
    fleet::Verdict,
    live::StreamRate,
    objects::{self, message, status},
    reason::Reason,
    totals::word,
};

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TargetExplanation {
    pub namespace: Name,
    pub target: Name,
    /// There is none if no such device is known.
    pub state: Option<TargetState>,
    since: Option<Timestamp>,
    /// Whether any of its data can reach a sink.
    pub streaming: bool,
    pub verdict: String,
    cause: Option<Reason>,
    /// The device's, the inventory's or the operator's own words for the cause.
    detail: Option<Arc<str>>,
    pub next_step: Option<String>,
    address: Option<String>,
    source: Option<Name>,
    inventory_name: Option<String>,
    /// Why the inventory rejects the device now.
    rejection: Option<String>,
    /// With their values as the inventory gave them.
    labels: BTreeMap<String, String>,
    profile: Option<String>,
    suspension: Option<Box<Suspension>>,
    pipelines: Vec<PipelinePart>,
    near_misses: Vec<NearMiss>,
    clusters: BTreeMap<String, ClusterState>,
    last_error: Option<String>,
    history: Vec<HistoryEntry>,
    /// Why the streams lack their last data and rates.
    live_figures_missing: Option<String>,
    /// The Targets that may have been meant.
    similar: Vec<Name>,
    #[serde(skip)]
    culprit: Option<(Kind, Name)>,
}

/// A Pipeline that selects the Target.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct PipelinePart {
    name: Name,
    cluster: String,
    enabled: bool,
    status: String,
    /// Why it is not Ready.
    problem: Option<String>,
    unresolved: Option<String>,
    /// Each Subscription, with `running`, `stopped` or `not started`.
    subscriptions: BTreeMap<Name, String>,
    streams: BTreeMap<Name, Stream>,
    outputs: Vec<Name>,
    output_states: Vec<OutputStatus>,
    /// The Target's state by this Pipeline's streams, if any are expected.
    state: Option<TargetState>,
}

#[derive(Debug, Serialize)]
struct Stream {
    state: String,
    message: Option<Arc<str>>,
    #[serde(flatten)]
    rate: Option<StreamRate>,
}

impl PipelinePart {
    fn failing_outputs(&self) -> impl Iterator<Item = &OutputStatus> {
        self.output_states.iter().filter(|output| self.enabled && objects::is_failing(output))
    }

    fn has_data(&self) -> bool {
        matches!(self.state, Some(TargetState::Flowing | TargetState::Partial))
    }

    /// A Pipeline that only lacks a tunnel, or has lost one of several Outputs, still delivers.
    fn can_deliver(&self) -> bool {
        self.has_data() && (self.output_states.is_empty() || !self.output_states.iter().all(objects::is_failing))
    }
}

impl TargetExplanation {
    pub fn of(snapshot: &Snapshot, key: &ObjectKey, live: &LiveFigures) -> Self {
        let namespace = snapshot.namespace(&key.namespace);
        let fleet = Fleet::of(snapshot, Some(&key.namespace));
        let mut explanation = Self { namespace: key.namespace.clone(), target: key.name.clone(), ..Self::default() };
        let exact = fleet.devices.iter().find(|device| device.name == key.name);
        let Some(device) = exact.or_else(|| fleet.devices.iter().find(|device| is_rejected_as(device, &key.name)))
        else {
            explanation.similar = suggestions(namespace, &key.name);
            let next_step = "Check the namespace, and see what the inventory gives with gnmic-fleet preview.";
            return explanation.concluding("There is no such Target.", Some(next_step.to_owned()));
        };
        let Verdict { state, reason, detail, culprit } = device.verdict.clone();
        explanation.state = Some(state);
        explanation.since = device.since();
        explanation.cause = reason;
        explanation.detail = detail;
        explanation.culprit = culprit;
        explanation.source = device.source.cloned();
        explanation.rejection = device.rejection.as_deref().map(describe_rejection);
        if let Some(target) = device.target {
            explanation.describe_target(namespace, device, target, live);
        }
        explanation.diagnose(namespace, device)
    }

    fn describe_target(
        &mut self,
        namespace: &Namespace,
        device: &Device<'_>,
        target: &Object<TargetSpec>,
        live: &LiveFigures,
    ) {
        let meta = &target.meta;
        let TargetStatus { cluster_states, history, .. } = status(namespace, Kind::Target, &meta.name);
        self.last_error = cluster_states.values().find_map(|state| state.failed_reason.clone());
        self.clusters = cluster_states;
        self.history = history;
        self.inventory_name = device.inventory_name().map(str::to_owned);
        let original = |(key, _)| Some((String::from(key), objects::original_label(meta, key)?.to_owned()));
        self.labels = objects::user_labels(meta).filter_map(original).collect();
        if let Some(spec) = device.spec() {
            self.address = Some(spec.address.clone());
            self.profile = Some(spec.profile.clone());
            self.suspension.clone_from(&spec.suspension);
        }
        for (name, spec) in objects::pipelines(namespace).iter().filter(|(name, _)| device.selected_by.contains(name)) {
            let state = device.routes.iter().find(|route| route.pipeline == **name).map(|route| route.verdict.state);
            self.pipelines.push(PipelinePart { state, ..self.pipeline_part(namespace, name, spec, live) });
        }
        if device.selected_by.is_empty() {
            self.near_misses = near_misses(namespace, meta);
        }
        self.live_figures_missing = live.as_ref().err().filter(|_| !self.clusters.is_empty()).cloned();
        self.streaming = self.pipelines.iter().any(PipelinePart::can_deliver);
    }

    fn pipeline_part(
        &self,
        namespace: &Namespace,
        name: &Name,
        spec: &PipelineSpec,
        live: &LiveFigures,
    ) -> PipelinePart {
        let PipelineStatus { status, conditions, outputs, .. } = status(namespace, Kind::Pipeline, name);
        let entry = self.clusters.get(&spec.cluster_ref);
        let health = entry.map(target_health).unwrap_or_default();
        let describe = |(key, stream): (&SubscriptionKey, &StreamHealth)| {
            let message = stream.fault().map(|fault| Arc::clone(&fault.message));
            let rate = live.as_ref().ok().and_then(|live| live.streams.get(key.as_str()).copied());
            (key.name().into(), Stream { state: stream.state().to_string(), message, rate })
        };
        let openness = |subscription: Name| {
            let key = SubscriptionKey::new(&self.namespace, name, &subscription);
            let stream = entry.and_then(|entry| entry.subscriptions.get(key.as_str()));
            (subscription, stream.map_or("not started", String::as_str).to_owned())
        };
        let subscriptions = Selection::subscriptions(spec).names_in(namespace, Kind::Subscription);
        PipelinePart {
            name: name.clone(),
            cluster: spec.cluster_ref.clone(),
            enabled: spec.enabled,
            status,
            problem: message(&conditions, READY, "False"),
            unresolved: message(&conditions, RESOURCES_RESOLVED, "False"),
            subscriptions: subscriptions.into_iter().map(openness).collect(),
            streams: health.streams.iter().filter(|(key, _)| key.pipeline() == Some(name)).map(describe).collect(),
            outputs: Selection::outputs(spec).names_in(namespace, Kind::Output),
            output_states: outputs,
            state: None,
        }
    }

    fn concluding(self, verdict: impl Into<String>, next_step: Option<String>) -> Self {
        Self { verdict: verdict.into(), next_step, ..self }
    }

    /// Names the first thing that is wrong on the way from the device to an Output.
    fn diagnose(self, namespace: &Namespace, device: &Device<'_>) -> Self {
        match (device.verdict.state, &device.verdict.reason) {
            (TargetState::Suspended, _) => self.diagnose_suspended(device),
            (TargetState::Unselected, _) => self.diagnose_unselected(),
            (TargetState::Rejected, _) => {
                let source = self.source.as_deref().unwrap_or_default();
                let rejection = self.rejection.as_deref().unwrap_or_default();
                let verdict = format!("TargetSource {source} rejected the device: {rejection}");
                Self { detail: None, ..self }.concluding(verdict, Some(advice::MEND_INVENTORY.to_owned()))
            }
            (state, Some(reason)) => {
                let place = self.culprit.as_ref().map(|(kind, name)| format!(", in {kind} {name}")).unwrap_or_default();
                let verdict = format!("It is {}: {}{place}.", word(state), reason.words());
                self.concluding(verdict, Some(next_step(namespace, device, reason)))
            }
            (_, None) => self.diagnose_flowing(),
        }
    }

    fn diagnose_flowing(self) -> Self {
        let fed = self.pipelines.iter().filter(|part| part.has_data());
        let failing = fed.flat_map(|part| part.failing_outputs().map(move |output| (part, output))).next();
        if let Some((part, output)) = failing {
            let verdict = format!("It streams, but Output {} of Pipeline {} is failing.", output.name, part.name);
            let detail = output.message.as_deref().map(Arc::from);
            let next_step = advice::for_output(output).to_owned();
            let culprit = Some((Kind::Output, output.name.as_str().into()));
            Self { detail, culprit, ..self }.concluding(verdict, Some(next_step))
        } else if self.rejection.is_some() {
            let verdict = "It streams, with the settings that it had before its inventory came to reject it.";
            self.concluding(verdict, Some(advice::MEND_INVENTORY.to_owned()))
        } else {
            self.concluding("It streams.", None)
        }
    }

    fn diagnose_suspended(self, device: &Device<'_>) -> Self {
        if let Some(source) = device.target.and_then(|target| target.meta.annotations.get(SUSPENDED_BY)) {
            let next_step = format!("To resume it, change what the mapping.suspend of TargetSource {source} reads.");
            return self.concluding("It is suspended by its inventory.", Some(next_step));
        }
        let next_step = format!("To resume it: gnmic-fleet resume {} -n {}", self.target, self.namespace);
        self.concluding("It is suspended.", Some(next_step))
    }

    fn diagnose_unselected(self) -> Self {
        if let Some(part) = self.pipelines.first() {
            let verdict = format!("Pipeline {} selects it, but is not enabled.", part.name);
            return self.concluding(verdict, Some("Set spec.enabled on that Pipeline.".to_owned()));
        }
        let next_step = match self.near_misses.first() {
            Some(NearMiss { pipeline, unmet }) => {
                format!("Pipeline {pipeline} comes closest. It needs the label {}.", unmet.join(" and "))
            }
            None => "Add it to a Pipeline's targetRefs or targetSelectors.".to_owned(),
        };
        self.concluding("No Pipeline selects it.", Some(next_step))
    }

    /// Whether some of its data can arrive, and none of the Outputs that get its data is failing.
    pub fn is_delivering(&self) -> bool {
        self.streaming && self.pipelines.iter().all(|part| !part.has_data() || part.failing_outputs().next().is_none())
    }
}

/// Whether this is a rejected device, by the name that it or its Target would have.
fn is_rejected_as(device: &Device<'_>, wanted: &str) -> bool {
    let Some(source) = device.source.filter(|_| device.target.is_none()) else { return false };
    let wanted = dns_name(wanted);
    !wanted.is_empty() && [dns_name(&device.name), dns_name(&format!("{source}-{}", device.name))].contains(&wanted)
}

fn describe_rejection(Verdict { reason, detail, .. }: &Verdict) -> String {
    format!("{}: {}", reason.as_ref().map_or("", Reason::as_str), detail.as_deref().unwrap_or_default())
}

/// For one device, the advice about a login can name its Secret.
fn next_step(namespace: &Namespace, device: &Device<'_>, reason: &Reason) -> String {
    let profile = device.spec().and_then(|spec| namespace.profiles.get(spec.profile.as_str()));
    let secret = profile.and_then(|profile| profile.content.as_ref().ok()?.credentials_ref.as_deref());
    match (reason, secret) {
        (Reason::Stream(Cause::LoginRefused | Cause::LoginPaused), Some(secret)) => {
            format!("Check the login in Secret {secret}. A changed Secret is tried at once.")
        }
        _ => reason.next_step().to_owned(),
    }
}
