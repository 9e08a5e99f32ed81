//! The Watcher under a real API server's behaviour.

use fleet_resources::Kind::{Pipeline, Secret, Target};
use fleet_testkit::{Namespace, holds_for, kubectl, until_equal, until_still};
use serde_json::json;

use crate::operator::{populate, reads, reads_in_a_lull, start_operator};

#[tokio::test]
async fn an_undecodable_object_costs_only_itself() {
    let namespace = Namespace::create("undecodable").await;
    populate(&namespace).await;
    // The API server takes deeper nesting than our JSON decoder does.
    let create = |name: &str| {
        let config = format!("{}1{}", r#"{"a":"#.repeat(200), "}".repeat(200));
        let output = format!(
            r#"{{"apiVersion": "operator.gnmic.dev/v1alpha1", "kind": "Output", "metadata": {{"name": "{name}"}},
                "spec": {{"type": "file", "config": {config}}}}}"#
        );
        kubectl(&["create", "--namespace", &namespace.name, "--filename=-"], &output).unwrap();
    };
    create("listed");
    let _operator = start_operator(&namespace, &[]);
    namespace
        .until_condition(
            Pipeline,
            "p",
            ("ResourcesResolved", "False"),
            r#"Output "listed" cannot be read: spec.config"#,
        )
        .await;
    create("watched");
    let pipeline = namespace
        .until_condition(Pipeline, "p", ("ResourcesResolved", "False"), r#"Output "watched" cannot be read"#)
        .await;
    assert_eq!(pipeline["status"]["status"], "Active");
}

#[tokio::test]
async fn a_relist_finds_what_changed_while_nothing_watched() {
    let namespace = Namespace::create("relist").await;
    populate(&namespace).await;
    namespace.put(Target, "leaf2", json!({"address": "192.0.2.2:57400", "profile": "default"})).await;
    let operator = start_operator(&namespace, &[]);
    namespace.until(Pipeline, "p", "/status/targetsCount", json!(2)).await;

    // The fourth restart in a row waits most of a second. Freezing stretches that as needed.
    for _ in 0..4 {
        operator.crash("Watcher", "", "").await;
    }
    operator.process.signal("STOP");
    namespace.delete(Target, "leaf2").await;
    namespace.delete(Secret, "login").await;
    operator.process.signal("CONT");
    namespace.until(Pipeline, "p", "/status/targetsCount", json!(1)).await;
    namespace.until_condition(Pipeline, "p", ("ResourcesResolved", "False"), r#"Secret "login" not found"#).await;
}

#[tokio::test]
async fn a_change_wakes_only_the_actors_that_it_concerns() {
    let namespace = Namespace::create("fan-out").await;
    populate(&namespace).await;
    namespace
        .put(
            Pipeline,
            "spines",
            json!({"clusterRef": "c", "enabled": true, "targetSelectors": [{"matchLabels": {"role": "spine"}}]}),
        )
        .await;
    let operator = start_operator(&namespace, &[]);
    namespace.until(Target, "leaf1", "/status/clusters", json!(1)).await;
    let messages = async || operator.metrics().await.sum(&["messages_total", r#"name="spines""#]);
    let (calls, before) = (reads_in_a_lull(&operator).await, messages().await);
    assert!(before.is_some());

    namespace.apply(Secret, "unrelated", json!({"stringData": {"a": "b"}})).await;
    namespace.put(Target, "leaf2", json!({"address": "192.0.2.2:57400", "profile": "default"})).await;
    namespace.until(Target, "leaf2", "/status/clusters", json!(1)).await;
    assert_eq!((messages().await, reads(&operator).await), (before, calls));

    namespace.delete(Pipeline, "spines").await;
    until_equal("the series of a deleted Pipeline", false, async || {
        operator.metrics().await.values("name").contains("spines")
    })
    .await;
}

#[tokio::test]
async fn at_rest_nothing_is_written_and_a_restart_changes_nothing() {
    let namespace = Namespace::create("rest").await;
    populate(&namespace).await;
    let versions = || {
        let format = "--output=jsonpath={.items[*].metadata.resourceVersion}";
        // Kubernetes 1.29 gives a StatefulSet a new version at each apply, also one that changes nothing.
        let generation =
            namespace.kubectl(&["get", "statefulset/gnmic-c", "--output=jsonpath={.metadata.generation} "]);
        generation + &namespace.kubectl(&["get", "gnmic,services,configmaps,events", format])
    };
    let first = start_operator(&namespace, &[]);
    namespace.until(Target, "leaf1", "/status/clusters", json!(1)).await;
    namespace.until_event("Created: Created Service gnmic-c-prom").await;
    let writes = until_still(2, "the writes", async || first.writes().await).await;
    holds_for(6, "the writes at rest", writes, async || first.writes().await).await;

    let before = versions();
    drop(first);
    let second = start_operator(&namespace, &[]);
    until_equal("the applies that confirm the Cluster's objects", true, async || {
        second.leads().await && second.writes().await == 5
    })
    .await;
    holds_for(3, "the stored objects", before, async || versions()).await;
}
