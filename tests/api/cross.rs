//! cross within one cluster, and `/katalog`.

use fleet_resources::Kind::{Cluster, ConfigMap, Output, Pipeline, Secret, Target, TargetSource};
use fleet_testkit::{Inventory, Namespace, Operator, http, kubectl, until_equal, until_established, until_still};
use serde_json::{Value, json};
use tempfile::NamedTempFile;

use crate::operator::{LEASE, populate, reads, reads_in_a_lull, start_operator};

/// A flag, and the file that it names.
pub fn file(flag: &str, content: &str) -> (String, NamedTempFile) {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, content).unwrap();
    (format!("{flag}={}", file.path().display()), file)
}

/// A TargetSource whose one Target, `<name>-d`, has the label `seen`.
pub async fn watcher(namespace: &Namespace, name: &str, read: Value, template: &str) {
    let source =
        json!({"type": "Static", "static": {"devices": [{"name": "d", "address": "192.0.2.1", "profile": "p"}]}});
    namespace
        .put(TargetSource, name, json!({"source": source, "cross": [read], "target": {"labels": {"seen": template}}}))
        .await;
}

pub async fn until_seen(namespace: &Namespace, source: &str, value: &str) {
    namespace.until(Target, &format!("{source}-d"), "/metadata/labels/seen", json!(value)).await;
}

async fn ask(operator: &Operator, route: &str, token: &str) -> (u16, Value) {
    let response =
        http().get(format!("http://127.0.0.1:{}/katalog/{route}", operator.api)).bearer_auth(token).send().await;
    let Ok(response) = response else { return (0, Value::Null) };
    (response.status().as_u16(), response.json().await.unwrap())
}

#[tokio::test]
async fn a_missing_value_holds_an_output_back_and_a_change_reaches_it_without_a_read() {
    let namespace = Namespace::create("cross").await;
    populate(&namespace).await;
    let read = json!({"crd": "cluster", "selector": {"name": "c"}});
    let config = json!({"metric-prefix": "{{ .cross.cluster.labels.site }}"});
    namespace.put(Output, "prom", json!({"type": "prometheus", "cross": [read], "config": config})).await;
    watcher(&namespace, "count", read, "{{ .cross.cluster.status.pipelinesCount | default 0 }}").await;
    let operator = start_operator(&namespace, &[]);
    let missing = "spec.config.metric-prefix: .cross.cluster.labels.site has no value";
    namespace.until_condition(Output, "prom", ("CrossResolved", "False"), missing).await;
    namespace.until_condition(Pipeline, "p", ("ResourcesResolved", "False"), missing).await;
    until_seen(&namespace, "count", "1").await;

    operator.crash("OutputObserver", "cross", "prom").await;

    namespace.patch(Cluster, "c", json!({"metadata": {"labels": {"site": "a"}}})).await;
    namespace.until(Pipeline, "p", "/status/status", json!("Active")).await;
    let before = reads_in_a_lull(&operator).await;
    namespace.delete(Pipeline, "p").await;
    until_seen(&namespace, "count", "0").await;
    assert_eq!(reads(&operator).await, before);

    namespace.put(Output, "prom", json!({"type": "prometheus"})).await;
    namespace.until(Output, "prom", "/status/conditions", json!([])).await;
}

#[tokio::test]
async fn an_application_observes_its_database_in_a_config_map_and_in_katalog() {
    let namespace = Namespace::create("application").await;
    kubectl(&["apply", "--filename=tests/databases.yaml"], "").unwrap();
    until_established(&["crd/databases.example.com"]).await;
    let apply = |kind: &str, name: &str, mut object: Value| {
        object["apiVersion"] = json!("example.com/v1");
        object["kind"] = json!(kind);
        object["metadata"]["name"] = json!(name);
        kubectl(&["apply", "--namespace=application", "--filename=-"], &object.to_string()).unwrap();
    };
    let until_data = async |data| namespace.until(ConfigMap, "application-shop-cross", "/data", data).await;
    apply("Application", "shop", json!({"spec": {"tenant": "blue"}}));
    let (flag, _token) = file("--katalog-token-file", "t0ken");
    let operator = start_operator(&namespace, &["--katalog=deploy/examples/cross/application.yaml", &flag]);
    until_data(json!({"found": "false", "shared": "none"})).await;
    namespace
        .until_event("RenderFailed: crds.application.operatorBox.configMap.phase: .cross.db.status.phase has")
        .await;

    operator.crash("ApplicationEntryObserver", "application", "shop").await;
    apply("Database", "shop-db", json!({"spec": {"storageGb": 20}, "status": {"phase": "Ready"}}));
    for tenant in ["amber", "blue"] {
        apply("Database", tenant, json!({"metadata": {"labels": {"tier": "platform", "tenant": tenant}}}));
    }
    let config_map = until_data(json!({"found": "true", "phase": "Ready", "storageGb": "20", "shared": "blue"})).await;
    assert_eq!(config_map["metadata"]["ownerReferences"][0]["kind"], "Application");
    let (_, answer) = ask(&operator, "application/cr/application/shop", "t0ken").await;
    assert_eq!((&answer["cross"]["db"]["status"]["phase"], &answer["crossError"]), (&json!("Ready"), &json!("")));

    apply("Application", "shop", json!({"spec": {"tenant": "amber"}}));
    namespace.kubectl(&["delete", "databases.example.com", "shop-db"]);
    until_data(json!({"found": "false", "shared": "amber"})).await;
}

#[tokio::test]
async fn two_that_observe_each_other_come_to_rest() {
    let namespace = Namespace::create("mutual").await;
    let operator = start_operator(&namespace, &[]);
    let template =
        r#"{{ .cross.other.status.managed | default 0 }}{{ .cross.other.status.sourceDigest | default "" }}"#;
    for (name, other) in [("a", "b"), ("b", "a")] {
        watcher(&namespace, name, json!({"crd": "targetsource", "as": "other", "selector": {"name": other}}), template)
            .await;
    }
    for name in ["a", "b"] {
        until_seen(&namespace, name, "1").await;
        namespace.until_condition(TargetSource, name, ("CrossResolved", "True"), "").await;
    }
    let runs = async || operator.metrics().await.sum(&["targetsource_sync_total"]).unwrap();
    until_still(3, "the runs", runs).await;
}

#[tokio::test]
async fn katalog_needs_its_token_masks_credentials_and_is_the_same_on_a_standby() {
    let (_turn, namespace) = (LEASE.lock().await, Namespace::create("katalog").await);
    populate(&namespace).await;
    let config = json!({"address": "nats://user:hunter2@broker", "password": "hunter2", "subject": "visible"});
    namespace.put(Output, "bus", json!({"type": "nats", "config": config})).await;
    namespace.patch(Cluster, "c", json!({"spec": {"env": [{"name": "PW", "value": "hunter2"}]}})).await;
    let (flag, token) = file("--katalog-token-file", "");
    let mut leader = start_operator(&namespace, &["--leader-elect", &flag]);
    until_equal("the leader", true, async || leader.leads().await).await;
    assert_eq!(ask(&leader, "cluster", "").await.0, 404);
    std::fs::write(&token, "t0ken\r\n").unwrap();
    assert_eq!([ask(&leader, "cluster", "").await.0, ask(&leader, "cluster", "t0ke").await.0], [401, 401]);

    let standby = start_operator(&namespace, &["--leader-elect", &flag]);
    namespace.until_event("Created: Created StatefulSet").await;
    leader.crash("Cluster", "katalog", "c").await;
    let expected = [
        ("cluster/cr/katalog/c", "/children/statefulset/0/name", json!("gnmic-c")),
        ("cluster/cr/katalog/c", "/metrics/restarts", json!(1)),
        ("cluster/cr/katalog/c/events", "/events/0/source", json!("gnmic-fleet")),
        ("cluster/health", "/state", json!("healthy")),
        ("cluster/health", "/notReadyCount", json!(1)),
        ("cluster", "/metrics/workers", json!(1)),
        ("output?namespace=katalog", "/items/1/name", json!("prom")),
        ("output/cr", "/items/0/spec/config/subject", json!("visible")),
        ("output/cr/katalog/none", "/error", json!("not found")),
        ("output/cr/unwatched/bus", "/error", json!("the operator does not watch the namespace unwatched")),
        ("secret/cr/katalog/login", "/error", json!("no such entry")),
    ];
    for (route, pointer, value) in expected {
        for replica in [&leader, &standby] {
            until_equal(route, Some(value.clone()), async || {
                let (_, answer) = ask(replica, route, "t0ken").await;
                assert!(!answer.to_string().contains("hunter2"), "{answer}");
                answer.pointer(pointer).cloned()
            })
            .await;
        }
    }
    drop(standby);
    leader.stop().await;
}

#[tokio::test]
async fn observers_share_a_remote_read_and_follow_a_rotated_token() {
    let namespace = Namespace::create("shared-reads").await;
    let remote = Inventory::start(|call| {
        let token = call.headers["authorization"].to_str().unwrap();
        json!({"status": {"site": token.replace(' ', "-")}}).to_string()
    })
    .await;
    let (flag, _file) = file("--katalog", "access: [{from: [shared-reads], hosts: [127.0.0.1]}]");
    let _operator = start_operator(&namespace, &[&flag]);
    namespace.apply(Secret, "hub", json!({"stringData": {"token": "one"}})).await;
    let source =
        json!({"endpoint": remote.url, "cacheFor": "1h", "auth": {"secretRef": {"name": "hub", "key": "token"}}});
    for name in ["a", "b", "c"] {
        watcher(&namespace, name, json!({"crd": "x", "source": source}), "{{ .cross.x.status.site }}").await;
        until_seen(&namespace, name, "Bearer-one").await;
    }
    assert_eq!(remote.calls().len(), 1);
    namespace.apply(Secret, "hub", json!({"stringData": {"token": "two"}})).await;
    for name in ["a", "b", "c"] {
        until_seen(&namespace, name, "Bearer-two").await;
    }
    assert_eq!(remote.calls().len(), 2);
}
