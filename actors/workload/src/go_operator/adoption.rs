//! Decides how to treat a StatefulSet that the Go operator made. No I/O.

use fleet_resources::{Kind, cluster::ClusterSpec, go_defaults, text::digest};
use fleet_watcher::{Object, StatefulSetInfo};
use kube::core::ObjectMeta;
use serde_json::{Value, json};

use crate::{certificates::Role, manifest::Manifest, names};

/// On an adopted StatefulSet, this holds the digest of what the Cluster said of its pods at the time.
const ADOPTED_WITH: &str = "operator.gnmic.dev/adopted-with";

pub fn has_inherited_template(set: &StatefulSetInfo) -> bool {
    set.images.contains_key(names::COLLECTOR_CONTAINER) && !set.template_annotations.contains_key(names::CONFIG_DIGEST)
}

/// Whether its pods may run by the Go operator's defaults.
pub fn is_on_go_defaults(set: &Object<StatefulSetInfo>) -> bool {
    let never_adopted =
        set.content.as_ref().is_ok_and(has_inherited_template) && set.meta.annotations.get(ADOPTED_WITH).is_none();
    never_adopted || set.meta.annotations.get(go_defaults::IN_USE).is_some()
}

/// Returns the digest to record while the Go operator's pod template stays. The template goes with the first
/// change that replaces the pods anyway, or that they cannot serve.
pub fn keeps_template(set: &Object<StatefulSetInfo>, spec: &ClusterSpec, needs_files: bool) -> Option<String> {
    let live = set.content.as_ref().ok().filter(|live| has_inherited_template(live))?;
    let mut pods = json!(spec);
    // Its template has a certificate for each ordinal.
    let scales_freely = Role::Api.of(spec).is_none() && Role::Tunnel.of(spec).is_none();
    for field in
        ["targetDistribution", "connections", "networkPolicy"].into_iter().chain(scales_freely.then_some("replicas"))
    {
        pods[field].take();
    }
    if let Some(service) = pods.pointer_mut("/grpcTunnel/service") {
        service.take();
    }
    // Unset fields are left out, so that a release which adds one restarts nothing.
    drop_unset(&mut pods);
    let current = digest(json!([pods, live.template_annotations.get(names::RESTARTED_AT)]).to_string(), 16);
    let is_unchanged = set.meta.annotations.get(ADOPTED_WITH).is_none_or(|recorded| recorded == current);
    (is_unchanged && live.images.get(names::COLLECTOR_CONTAINER) == Some(&spec.image) && !needs_files)
        .then_some(current)
}

fn drop_unset(value: &mut Value) {
    if let Value::Object(fields) = value {
        fields.retain(|_, value| ![Value::Null, json!(false), json!([]), json!({})].contains(value));
        fields.values_mut().for_each(drop_unset);
    }
}

/// Sets only the size. The typed StatefulSet would also claim an empty selector and template.
pub fn stateful_set(mut metadata: ObjectMeta, replicas: usize, digest: &str) -> Manifest {
    metadata.annotations.get_or_insert_default().insert(ADOPTED_WITH.to_owned(), digest.to_owned());
    let body =
        json!({"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": metadata, "spec": {"replicas": replicas}});
    Manifest::new(Kind::StatefulSet, &body)
}
