//! `render --diff`. The end-to-end tests compare its word on streams with what devices see.

use fleet_resources::Kind::{Cluster, ConfigMap, Pipeline, Secret, StatefulSet, Target, TargetSource};
use fleet_testkit::{Namespace, eventually, until_equal};
use serde_json::{Value, json};

use crate::{
    command::{manifest, run_with},
    operator::{populate, start_operator},
};

async fn diff(namespace: &Namespace, manifests: &[Value]) -> (i32, Value) {
    let outcome = run_with(namespace, &["render", "--diff", "-o", "json"], manifests).await;
    assert!(outcome.errors.is_empty() && !outcome.output.contains("hunter"), "{outcome:?}");
    (outcome.code, outcome.json())
}

async fn changes(namespace: &Namespace, manifests: &[Value]) -> Value {
    let (code, mut report) = diff(namespace, manifests).await;
    assert_eq!(code, 0, "{report}");
    report["changes"][format!("{}/c", namespace.name)].take()
}

fn login(password: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "login"}, "stringData": {"username": "u", "password": password}})
}

#[tokio::test]
async fn it_counts_only_what_an_edit_touches() {
    let namespace = Namespace::create("diff").await;
    populate(&namespace).await;
    let _operator = start_operator(&namespace, &[]);
    until_equal("the last good versions", true, async || {
        !namespace.get(Secret, "pipeline-p-last-good").await.is_null()
    })
    .await;
    let target = |name, suspend| {
        manifest("Target", name, json!({"address": "192.0.2.1:57400", "profile": "default", "suspend": suspend}))
    };
    let ports = |path: &str| manifest("Subscription", "ports", json!({"paths": [path]}));
    let profile = |labels| manifest("TargetProfile", "default", json!({"credentialsRef": "login", "labels": labels}));
    let output = |config| manifest("Output", "prom", json!({"type": "prometheus", "config": config}));

    let unchanged =
        [target("leaf1", false), ports("/interfaces"), profile(json!({})), output(json!({})), login("hunter2")];
    assert_eq!(diff(&namespace, &unchanged).await.1["changes"], json!({}));
    let cases = [
        (
            vec![ports("/system")],
            json!({"streams": {"diff/p/ports": {"restarted": 1}}, "subscriptions": {"changed": ["diff/p/ports"]}}),
        ),
        (
            vec![login("hunter3")],
            json!({"streams": {"diff/p/ports": {"restarted": 1}}, "targets": {"changed": ["diff/leaf1"]}}),
        ),
        (vec![output(json!({"metric-prefix": "net"}))], json!({"outputs": {"changed": ["diff/p/prom"]}})),
        (
            vec![target("leaf1", true), target("leaf2", false)],
            json!({"streams": {"diff/p/ports": {"started": 1, "stopped": 1}}, "targets": {"gained": ["diff/leaf2"], "lost": ["diff/leaf1"]}}),
        ),
    ];
    for (manifests, expected) in cases {
        assert_eq!(changes(&namespace, &manifests).await, expected);
    }
    assert_eq!(changes(&namespace, &[profile(json!({"site": "a"}))]).await["streams"], Value::Null);

    let (code, held) = diff(&namespace, &[ports("/interfaces[name=*")]).await;
    assert_eq!((code, &held["changes"]), (1, &json!({})));
    assert!(held["unresolved"].to_string().contains("goes on in its last good version"), "{held}");
    assert_eq!(namespace.get(Pipeline, "p").await["status"]["heldChanges"], Value::Null);
}

#[tokio::test]
async fn it_foretells_whether_the_operator_replaces_the_pods() {
    let namespace = Namespace::create("diff-pods").await;
    let mut spec = json!({"image": "gnmic:1", "replicas": 2});
    assert_eq!(changes(&namespace, &[manifest("Cluster", "c", spec.clone())]).await, json!({"pods": {"started": 2}}));
    let _operator = start_operator(&namespace, &[]);
    let apply = async |spec: &Value| {
        namespace.put(Cluster, "c", spec.clone()).await;
        namespace.until_condition(Cluster, "c", ("Ready", "False"), "").await;
    };
    let template = async || namespace.get(StatefulSet, "gnmic-c").await["spec"]["template"].take();
    apply(&spec).await;
    until_equal("the template", true, async || template().await.is_object()).await;

    let edits = [
        ("image", json!("gnmic:2"), json!({"restarted": 2})),
        ("replicas", json!(3), json!({"started": 1})),
        ("podLabels", json!({"team": "a"}), json!({"restarted": 3})),
        ("connections", json!({"perSecond": 5}), Value::Null),
        ("clientTLS", json!({}), json!({"restarted": 3})),
        ("clientTLS", json!({"names": ["collector.example.net"]}), json!({"restarted": 3})),
    ];
    for (field, value, pods) in edits {
        spec[field] = value;
        assert_eq!(changes(&namespace, &[manifest("Cluster", "c", spec.clone())]).await["pods"], pods, "{field}");
        let before = template().await;
        apply(&spec).await;
        until_equal(field, pods["restarted"].is_number(), async || template().await != before).await;
    }
}

#[tokio::test]
async fn it_runs_a_source_whose_inventory_is_among_the_manifests() {
    let namespace = Namespace::create("diff-source").await;
    populate(&namespace).await;
    let inventory = |names: &[&str]| {
        let devices: Value =
            names.iter().map(|name| json!({"name": name, "address": format!("{name}.example.net")})).collect();
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "devices"}, "data": {"all": devices.to_string()}})
    };
    namespace.apply(ConfigMap, "devices", inventory(&["a", "b", "c"])).await;
    let source =
        json!({"source": {"type": "ConfigMap", "configMap": {"name": "devices"}}, "target": {"profile": "default"}});
    namespace.put(TargetSource, "inv", source.clone()).await;
    let _operator = start_operator(&namespace, &[]);
    eventually("the Targets", async || (namespace.list(Target).await.len() == 4).then_some(()).ok_or("too few")).await;

    assert_eq!(changes(&namespace, &[manifest("TargetSource", "inv", source)]).await, Value::Null);
    let targets = changes(&namespace, &[inventory(&["a", "b", "d"])]).await["targets"].take();
    assert_eq!(targets, json!({"gained": ["diff-source/inv-d"], "lost": ["diff-source/inv-c"]}));
    let (_, guarded) = diff(&namespace, &[inventory(&["a"])]).await;
    assert!(guarded["changes"] == json!({}) && guarded["warnings"].to_string().contains("maxDeleteRatio"), "{guarded}");

    let remote =
        json!({"source": {"type": "HTTP", "http": {"url": "http://127.0.0.1:1"}}, "target": {"profile": "default"}});
    let (_, unknown) = diff(&namespace, &[manifest("TargetSource", "inv", remote)]).await;
    assert!(unknown["changes"] == json!({}) && unknown["notes"].to_string().contains("is not asked"), "{unknown}");
}
