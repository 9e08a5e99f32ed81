//! Reads statuses and Pipelines from a snapshot.

use fleet_model::{
    health::{TargetHealth, TargetState},
    output::OutputState,
};
use fleet_pipeline::selection::effective_spec;
use fleet_resources::{
    Kind, Name, ObjectKey,
    condition::Condition,
    go_defaults,
    pipeline::{OutputStatus, PipelineSpec},
};
use fleet_watcher::{Meta, Namespace};
use fleet_workload::names;
use serde::de::DeserializeOwned;

pub fn status<T: DeserializeOwned + Default>(namespace: &Namespace, kind: Kind, name: &Name) -> T {
    namespace.statuses.get(&(kind, name.clone())).and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default()
}

/// The message of a condition that has this status.
pub fn message(conditions: &[Condition], type_: &str, status: &str) -> Option<String> {
    conditions.iter().find(|it| it.type_ == type_ && it.status == status).map(|it| it.message.clone())
}

/// The readable Pipelines, each with the defaults applied that its Cluster runs with.
pub fn pipelines(namespace: &Namespace) -> Vec<(&Name, PipelineSpec)> {
    let readable = namespace.pipelines.iter().filter_map(|(name, it)| Some((name, it.content.as_ref().ok()?)));
    let meant = readable.map(|(name, spec)| {
        let pods = namespace.meta(Kind::StatefulSet, &names::workload(&spec.cluster_ref));
        let go_defaults = pods.is_some_and(|set| set.annotations.get(go_defaults::IN_USE).is_some());
        (name, effective_spec(spec, go_defaults))
    });
    meant.collect()
}

pub fn source_of<'a>(namespace: &'a Namespace, target: &Meta) -> Option<&'a Name> {
    let owner = target.controller.as_ref()?;
    namespace.sources.values().map(|source| &source.meta).find(|source| source.uid == *owner).map(|source| &source.name)
}

pub fn target_key(namespace: &Name, name: &Name) -> ObjectKey {
    ObjectKey::new(Kind::Target, namespace.clone(), name.clone())
}

/// How a Target is doing for one Pipeline, by that Pipeline's streams alone.
pub fn state_in(pipeline: &str, health: Option<&TargetHealth>) -> TargetState {
    let streams = health.into_iter().flat_map(|health| &health.streams);
    TargetState::of_streams(streams.filter(|(key, _)| key.pipeline() == Some(pipeline)).map(|(_, it)| it.is_flowing()))
}

pub fn is_failing(output: &OutputStatus) -> bool {
    output.state.parse() == Ok(OutputState::Failing)
}
