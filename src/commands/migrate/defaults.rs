//! Spells out the Go operator's defaults, and names the fields that it ignored.

use std::collections::BTreeSet;

use fleet_resources::{
    Kind, LabelSelector, Mode,
    cluster::ClusterSpec,
    go_defaults::{self, DeviceTls},
    profile::TargetProfileSpec,
};
use fleet_watcher::Content;
use serde::Deserialize;
use serde_json::{Value, json};

use super::notes::Notes;

const SELECTORS: [&str; 7] = [
    "/targetSelectors",
    "/subscriptionSelectors",
    "/tunnelTargetPolicySelectors",
    "/outputs/outputSelectors",
    "/outputs/processorSelectors",
    "/inputs/inputSelectors",
    "/inputs/processorSelectors",
];

const RECONNECTS: &str = "now takes effect, so its Targets reconnect once";
const FILTERS: &str =
    "now apply to every type, which makes event the format where none is set; their Outputs and Inputs start anew once";
const ONE_MATCH: &str = "its devices now get only the Subscriptions of Pipelines that select them";

/// What changes for an object of this kind that sets this field.
const CHANGES: [(Kind, &str, &str); 19] = [
    (Kind::TargetProfile, "/proxy", RECONNECTS),
    (Kind::TargetProfile, "/gzipCompression", RECONNECTS),
    (Kind::TargetProfile, "/tcpKeepAlive", RECONNECTS),
    (Kind::TargetProfile, "/grpcKeepAlive", RECONNECTS),
    (Kind::TargetProfile, "/tls/serverName", RECONNECTS),
    (Kind::TargetProfile, "/labels", "now become tags in the data"),
    (Kind::Pipeline, "/labels", "now become tags in the data"),
    (Kind::Pipeline, "/outputs/processorRefs", FILTERS),
    (Kind::Pipeline, "/outputs/processorSelectors", FILTERS),
    (Kind::Pipeline, "/inputs/processorRefs", FILTERS),
    (Kind::Pipeline, "/inputs/processorSelectors", FILTERS),
    (Kind::Pipeline, "/tunnelTargetPolicyRefs", ONE_MATCH),
    (Kind::Pipeline, "/tunnelTargetPolicySelectors", ONE_MATCH),
    (Kind::Subscription, "/streamSubscriptions", "now take effect, so its streams restart once"),
    (Kind::Subscription, "/history", "cannot be given to the collector, so this Subscription is held back"),
    (Kind::Output, "/config/listen", "is now the port on which a prometheus Output listens"),
    (Kind::Cluster, "/api/gnmiPort", "is served after the next rollout"),
    (
        Kind::Cluster,
        "/api/tls",
        "its present pods trust only the Go operator's client certificate, so give the chart goOperator.clientCertSecret",
    ),
    (Kind::Cluster, "/grpcTunnel/tls", "the next change of replicas replaces the pods once"),
];

/// `clusters` are the specs of those in the same namespace.
pub fn rewrite(kind: Kind, spec: &mut Value, clusters: &[&Value], notes: &mut Notes) -> anyhow::Result<()> {
    let is_set = |field: &str| {
        spec.pointer(field).is_some_and(|it| ![json!(false), json!(""), json!("0s"), json!([]), json!({})].contains(it))
    };
    let changes = CHANGES.iter().filter(|(of, field, _)| *of == kind && is_set(field));
    notes.changes.extend(changes.map(|(_, field, change)| format!("spec{}: {change}", field.replace('/', "."))));
    match kind {
        Kind::TargetProfile => profile(spec, clusters, notes)?,
        Kind::Subscription => subscription(spec, notes),
        Kind::Pipeline => {
            let is_empty = |selector: &mut Value| {
                serde_json::from_value(selector.clone()).is_ok_and(|it: LabelSelector| it == LabelSelector::default())
            };
            for field in SELECTORS {
                let Some(selectors) = spec.pointer_mut(field).and_then(Value::as_array_mut) else { continue };
                let removed = selectors.extract_if(.., is_empty).count();
                if removed > 0 {
                    let field = field.replace('/', ".");
                    notes
                        .rewritten
                        .push(format!("spec{field}: without {{}}, which matched nothing and would match all"));
                }
            }
        }
        _ => {}
    }
    Ok(())
}

fn subscription(spec: &mut Value, notes: &mut Notes) {
    if spec["mode"].is_null() {
        spec["mode"] = json!(go_defaults::MODE);
        notes.rewritten.push(format!("spec.mode: {}, since ours is STREAM/SAMPLE by default", go_defaults::MODE));
    }
    let device_chooses = Mode::deserialize(&spec["mode"]).is_ok_and(|mode| mode == go_defaults::MODE);
    if device_chooses && !spec["sampleInterval"].is_null() {
        let change =
            "spec.sampleInterval: is not sent in this mode once --compat goes; choose STREAM/SAMPLE to keep it";
        notes.changes.push(change.to_owned());
    }
}

fn profile(spec: &mut Value, clusters: &[&Value], notes: &mut Notes) -> anyhow::Result<()> {
    let profile: TargetProfileSpec = serde_path_to_error::deserialize(spec.clone())?;
    // The cache's decoder is reused, since a second one for all of a Cluster's pod settings would enlarge the binary.
    let clusters = clusters.iter().filter_map(|spec| {
        let object = json!({"metadata": {}, "spec": spec}).to_string();
        ClusterSpec::decode(&serde_json::from_str(&object).ok()?).ok()
    });
    let mut modes: BTreeSet<_> = clusters.map(|cluster| DeviceTls::of(&cluster)).collect();
    let has_no_cluster = modes.is_empty();
    if has_no_cluster {
        modes.insert(DeviceTls::Unset);
    }
    let lacking: BTreeSet<_> = modes.into_iter().map(|mode| go_defaults::lacking_field(&profile, mode)).collect();
    match Vec::from_iter(lacking)[..] {
        [None] => {}
        [Some(field)] => {
            spec[field] = json!(true);
            notes.rewritten.push(format!("spec.{field}: true, since ours verify TLS by default"));
            if has_no_cluster {
                let task = "no Cluster is given, so none is taken to have clientTLS; if one has, add it to the input";
                notes.tasks.push(task.to_owned());
            }
        }
        _ => notes.tasks.push(
            "the clientTLS of this namespace's Clusters gave it different meanings; make one profile for each"
                .to_owned(),
        ),
    }
    Ok(())
}
