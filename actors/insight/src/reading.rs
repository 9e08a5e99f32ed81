//! Reads statuses, and what a Pipeline selects.

use fleet_resources::{
    Kind, LabelSelector, Name, ObjectKey, condition::Condition, go_defaults, pipeline::PipelineSpec,
};
use fleet_watcher::{Meta, Namespace};
use serde::de::DeserializeOwned;

pub fn status<T: DeserializeOwned + Default>(namespace: &Namespace, kind: Kind, name: &Name) -> T {
    namespace.statuses.get(&(kind, name.clone())).and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default()
}

/// The message of a condition that has this status.
pub fn message(conditions: &[Condition], type_: &str, status: &str) -> Option<String> {
    conditions.iter().find(|it| it.type_ == type_ && it.status == status).map(|it| it.message.clone())
}

/// The readable Pipelines, each by the defaults that its Cluster runs with.
pub fn pipelines(namespace: &Namespace) -> Vec<(&Name, PipelineSpec)> {
    let readable = namespace.pipelines.iter().filter_map(|(name, it)| Some((name, it.content.clone().ok()?)));
    let meant = readable.map(|(name, mut spec)| {
        let pods = namespace.meta(Kind::StatefulSet, &format!("gnmic-{}", spec.cluster_ref));
        if pods.is_some_and(|set| set.annotations.get(go_defaults::IN_USE).is_some()) {
            go_defaults::drop_empty_selectors(&mut spec);
        }
        (name, spec)
    });
    meant.collect()
}

pub fn is_selected(meta: &Meta, names: &[String], selectors: &[LabelSelector]) -> bool {
    selectors.iter().any(|selector| selector.matches(&meta.labels)) || names.iter().any(|name| **name == *meta.name)
}

pub fn selected(namespace: &Namespace, kind: Kind, names: &[String], selectors: &[LabelSelector]) -> Vec<Name> {
    namespace.metas(kind).filter(|meta| is_selected(meta, names, selectors)).map(|meta| meta.name.clone()).collect()
}

pub fn source_of<'a>(namespace: &'a Namespace, target: &Meta) -> Option<&'a Name> {
    let owner = target.controller.as_ref()?;
    namespace.sources.values().map(|source| &source.meta).find(|source| source.uid == *owner).map(|source| &source.name)
}

pub fn target_key(namespace: &Name, name: &Name) -> ObjectKey {
    ObjectKey::new(Kind::Target, namespace.clone(), name.clone())
}
