//! Decides how to treat a StatefulSet that the Go operator made. No I/O.

use fleet_resources::{
    cluster::ClusterSpec,
    go_defaults,
    text::{digest, summarize},
};
use fleet_watcher::{Object, StatefulSetInfo};
use serde_json::{Value, json};

use crate::certificates::Role;

/// On an adopted StatefulSet: the digest of what the Cluster said of its pods at the time.
pub const ADOPTED_WITH: &str = "operator.gnmic.dev/adopted-with";

/// Whether its pods may run by the Go operator's defaults.
pub fn is_on_go_defaults(set: &Object<StatefulSetInfo>) -> bool {
    let never_adopted = set.content.as_ref().is_ok_and(|info| info.inherited.is_some())
        && set.meta.annotations.get(ADOPTED_WITH).is_none();
    never_adopted || set.meta.annotations.get(go_defaults::IN_USE).is_some()
}

/// Why such a Cluster must be left as it is, by an operator without `--compat`.
pub fn objection(ambiguities: &[&String]) -> Option<String> {
    (!ambiguities.is_empty()).then(|| {
        format!(
            "The Cluster runs by the Go operator's defaults and is left untouched. Start the operator with \
             --compat=go-operator, or apply what `gnmic-fleet migrate` prints: {}",
            summarize(ambiguities.iter(), 5, "; ")
        )
    })
}

/// The value for [`ADOPTED_WITH`] while the Go operator's pod template stays. It goes with the
/// first change that replaces the pods anyway, or that they cannot serve.
pub fn keeps_template(set: &Object<StatefulSetInfo>, spec: &ClusterSpec, needs_files: bool) -> Option<String> {
    let template = set.content.as_ref().ok()?.inherited.as_ref()?;
    let mut pods = json!(spec);
    // Its template has a certificate for each ordinal.
    let scales_freely = Role::Api.of(spec).is_none() && Role::Tunnel.of(spec).is_none();
    for field in
        ["targetDistribution", "connections", "networkPolicy"].into_iter().chain(scales_freely.then_some("replicas"))
    {
        pods[field].take();
    }
    pods.pointer_mut("/grpcTunnel/service").map(Value::take);
    // Unset fields are left out, so that a release which adds one restarts nothing.
    drop_unset(&mut pods);
    let now = digest(json!([pods, template.restarted_at]).to_string(), 16);
    let unchanged = set.meta.annotations.get(ADOPTED_WITH).is_none_or(|then| then == now);
    (unchanged && template.image == spec.image && !needs_files).then_some(now)
}

fn drop_unset(value: &mut Value) {
    if let Value::Object(fields) = value {
        fields.retain(|_, value| ![Value::Null, json!(false), json!([]), json!({})].contains(value));
        fields.values_mut().for_each(drop_unset);
    }
}
