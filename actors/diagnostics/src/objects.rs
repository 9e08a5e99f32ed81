//! Reads statuses and Pipelines from a snapshot.

use fleet_model::output::OutputState;
use fleet_pipeline::selection::effective_spec;
use fleet_resources::{
    GROUP, Kind, Name,
    condition::Condition,
    go_defaults, labels,
    pipeline::{OutputStatus, PipelineSpec},
};
use fleet_watcher::{Meta, Namespace};
use fleet_workload::names;
use serde::de::DeserializeOwned;

pub fn status<T: DeserializeOwned + Default>(namespace: &Namespace, kind: Kind, name: &Name) -> T {
    namespace.statuses.get(&(kind, name.clone())).and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default()
}

/// The condition of a type, if it has this status.
pub fn condition<'a>(conditions: &'a [Condition], type_: &str, status: &str) -> Option<&'a Condition> {
    conditions.iter().find(|it| it.type_ == type_ && it.status == status)
}

/// The message of a condition that has this status.
pub fn message(conditions: &[Condition], type_: &str, status: &str) -> Option<String> {
    condition(conditions, type_, status).map(|it| it.message.clone())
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

pub fn is_failing(output: &OutputStatus) -> bool {
    output.state.parse() == Ok(OutputState::Failing)
}

/// The labels that are not the operator's own.
pub fn user_labels(meta: &Meta) -> impl Iterator<Item = (&str, &str)> {
    meta.labels.iter().filter(|(key, _)| !key.starts_with(GROUP))
}

/// A label's value as the inventory gave it.
pub fn original_label<'a>(meta: &'a Meta, key: &str) -> Option<&'a str> {
    labels::original(&meta.labels, &meta.annotations, key)
}

/// The cache also has namespaces with nothing but other people's Services.
pub fn is_in_use(namespace: &Namespace) -> bool {
    let kinds =
        [Kind::Target, Kind::TargetSource, Kind::Pipeline, Kind::Cluster, Kind::Output, Kind::TunnelTargetPolicy];
    kinds.into_iter().any(|kind| namespace.metas(kind).next().is_some())
}
