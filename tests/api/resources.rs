//! The objects and the status that a user's resources come to.

use fleet_resources::Kind::{self, Cluster, ConfigMap, Output, Pipeline, Secret, Service, StatefulSet, Target};
use fleet_testkit::{Namespace, Operator, condition, holds_for};
use serde_json::{Value, json};

use crate::operator::{populate, start_operator};

const CONTAINER: &str = "/spec/template/spec/containers/0";
const SCRAPE: &str = "gnmic-c-prom-p-prom";

async fn running(name: &str) -> (Namespace, Operator) {
    let namespace = Namespace::create(name).await;
    populate(&namespace).await;
    let operator = start_operator(&namespace, &[]);
    namespace.until(Service, SCRAPE, "/kind", json!("Service")).await;
    (namespace, operator)
}

#[tokio::test]
async fn a_cluster_gets_its_objects_counts_and_scale() {
    let (namespace, _operator) = running("objects").await;
    let env = json!([{"name": "A", "value": "1"}, {"name": "A", "value": "2"}]);
    let spec =
        json!({"image": "gnmic:2", "api": {"gnmiPort": 9339}, "env": env, "resources": {"limits": {"cpu": "1000m"}}});
    namespace.put(Cluster, "c", spec).await;
    let set = namespace.until(StatefulSet, "gnmic-c", &format!("{CONTAINER}/image"), json!("gnmic:2")).await;
    let container = set.pointer(CONTAINER).unwrap();
    assert_eq!(
        (&container["env"], &container["resources"]),
        (&json!([{"name": "A", "value": "2"}]), &json!({"limits": {"cpu": "1"}}))
    );
    assert_eq!(set["spec"]["podManagementPolicy"], "Parallel");
    let cluster = namespace.until(Cluster, "c", "/status/targetsCount", json!(1)).await;
    for (kind, name) in
        [(StatefulSet, "gnmic-c"), (Service, "gnmic-c"), (ConfigMap, "gnmic-c-config"), (Service, SCRAPE)]
    {
        assert_eq!(
            namespace.get(kind, name).await["metadata"]["ownerReferences"][0]["uid"],
            cluster["metadata"]["uid"]
        );
    }
    let headless = namespace.get(Service, "gnmic-c").await;
    assert_eq!((&headless["spec"]["clusterIP"], &headless["spec"]["ports"][1]["port"]), (&json!("None"), &json!(9339)));

    namespace.kubectl(&["scale", "cluster/c", "--replicas=3"]);
    assert_eq!(
        namespace.until(StatefulSet, "gnmic-c", "/spec/replicas", json!(3)).await["spec"]["template"],
        set["spec"]["template"]
    );
    namespace.until_condition(Cluster, "c", ("Ready", "False"), "gnmic-c-2: the pod does not exist").await;
    let scale = namespace.kubectl(&["get", "cluster/c", "--subresource=scale", "--output=jsonpath={.status.selector}"]);
    assert_eq!(scale, "operator.gnmic.dev/cluster=c");

    // Objects that two Pipelines share count once.
    namespace.put(Pipeline, "q", namespace.get(Pipeline, "p").await["spec"].take()).await;
    let status = namespace.until(Cluster, "c", "/status/pipelinesCount", json!(2)).await["status"].take();
    assert_eq!(
        [&status["targetsCount"], &status["subscriptionsCount"], &status["outputsCount"], &status["inputsCount"]],
        [1, 1, 1, 0]
    );
    let table = namespace.kubectl(&["get", "gnmic"]);
    assert!(
        ["UNASSIGNED", "TUNNEL_TARGET_POLICIES", "target.operator.gnmic.dev/leaf1"]
            .iter()
            .all(|word| table.contains(word)),
        "{table}"
    );
}

#[tokio::test]
async fn hand_edits_and_deletions_are_repaired() {
    let (namespace, _operator) = running("repairs").await;
    let edits: [(Kind, &str, &str, Value); 7] = [
        (StatefulSet, "gnmic-c", "/spec/replicas", json!(7)),
        (StatefulSet, "gnmic-c", &format!("{CONTAINER}/image"), json!("other")),
        (StatefulSet, "gnmic-c", &format!("{CONTAINER}/ports/0/containerPort"), json!(1)),
        (ConfigMap, "gnmic-c-config", "/data/config.yaml", json!("")),
        (Service, SCRAPE, "/spec/ports/0/port", json!(80)),
        (Service, SCRAPE, "/metadata/labels/operator.gnmic.dev~1output", json!("other")),
        (Service, "gnmic-c", "/metadata/labels", json!({})),
    ];
    for (kind, name, pointer, value) in edits {
        let original = namespace.get(kind, name).await.pointer(pointer).unwrap().clone();
        let patch = json!([{"op": "replace", "path": pointer, "value": value}]).to_string();
        namespace.kubectl(&["patch", kind.as_str(), name, "--type=json", "--patch", &patch]);
        namespace.until(kind, name, pointer, original.clone()).await;
        namespace.delete(kind, name).await;
        namespace.until(kind, name, pointer, original).await;
    }
    namespace.until_event("Created: Created StatefulSet gnmic-c").await;
    namespace.until_event("Repaired: Repaired ConfigMap gnmic-c-config").await;

    namespace.kubectl(&[
        "patch",
        "pipeline/p",
        "--subresource=status",
        "--type=merge",
        r#"--patch={"status": {"targetsCount": 9}}"#,
    ]);
    namespace.until(Pipeline, "p", "/status/targetsCount", json!(1)).await;
}

#[tokio::test]
async fn a_prometheus_service_follows_its_output() {
    let (namespace, _operator) = running("scrapes").await;
    let service = json!({"type": "NodePort", "labels": {"team": "net", "operator.gnmic.dev/output": "x"}, "annotations": {"note": "n"}});
    namespace
        .put(
            Output,
            "prom",
            json!({"type": "prometheus", "config": {"listen": ":9100", "path": "/m"}, "service": service}),
        )
        .await;
    let service = namespace.until(Service, SCRAPE, "/spec/type", json!("NodePort")).await;
    let (labels, annotations) = (&service["metadata"]["labels"], &service["metadata"]["annotations"]);
    assert_eq!([&labels["team"], &labels["operator.gnmic.dev/output"]], ["net", "prom"]);
    assert_eq!(
        [&annotations["note"], &annotations["prometheus.io/port"], &annotations["prometheus.io/path"]],
        ["n", "9100", "/m"]
    );
    assert_eq!(service["spec"]["ports"][0]["targetPort"], 9100);

    namespace.put(Output, "prom", json!({"type": "prometheus", "service": {"labels": {"team": "no spaces"}}})).await;
    namespace.until_condition(Pipeline, "p", ("Ready", "False"), "metadata.labels").await;
    namespace.put(Output, "prom", json!({"type": "prometheus"})).await;
    let service = namespace.until(Service, SCRAPE, "/spec/type", json!("ClusterIP")).await;
    assert_eq!(service["metadata"]["labels"]["team"], Value::Null);

    namespace.delete(Output, "prom").await;
    namespace.until(Service, SCRAPE, "", Value::Null).await;
}

#[tokio::test]
async fn what_belongs_to_others_is_neither_changed_nor_deleted() {
    let namespace = Namespace::create("foreign").await;
    let labels = json!({"operator.gnmic.dev/cluster": "c", "operator.gnmic.dev/service-type": "prometheus-output"});
    for name in ["gnmic-c", "lookalike"] {
        namespace
            .apply(Service, name, json!({"metadata": {"labels": labels}, "spec": {"ports": [{"port": 80}]}}))
            .await;
    }
    let theirs = namespace.list(Service).await;
    populate(&namespace).await;
    let _operator = start_operator(&namespace, &[]);
    namespace
        .until_condition(Cluster, "c", ("Ready", "False"), r#"Service "gnmic-c" exists and does not belong"#)
        .await;
    namespace.until(Service, SCRAPE, "/kind", json!("Service")).await;
    let services = namespace.list(Service).await;
    assert!(theirs.iter().all(|service| services.contains(service)));

    namespace.delete(Service, "gnmic-c").await;
    namespace.until(Service, "gnmic-c", "/spec/clusterIP", json!("None")).await;
}

#[tokio::test]
async fn a_pipelines_status_follows_what_it_has() {
    let (namespace, _operator) = running("pipelines").await;
    let active = namespace.until(Pipeline, "p", "/status/status", json!("Active")).await;
    assert_eq!(
        [&condition(&active, "Ready")["reason"], &condition(&active, "ResourcesResolved")["status"]],
        ["PipelineReady", "True"]
    );

    namespace.delete(Secret, "login").await;
    let unresolved = namespace
        .until_condition(Pipeline, "p", ("ResourcesResolved", "False"), r#"Secret "login" not found (Target leaf1)"#)
        .await;
    assert_eq!(
        [&unresolved["status"]["status"], &unresolved["status"]["heldChanges"][0]["name"]],
        ["Active", "default"]
    );
    namespace.until_event(r#"ResourcesUnresolved: TargetProfile "default""#).await;
    populate(&namespace).await;
    namespace.until(Pipeline, "p", "/status/status", json!("Active")).await;
    namespace.until(Target, "leaf1", "/status/conditions", Value::Null).await;

    namespace.put(Kind::TunnelTargetPolicy, "cpe", json!({"profile": "default"})).await;
    namespace.patch(Pipeline, "p", json!({"spec": {"tunnelTargetPolicyRefs": ["cpe"]}})).await;
    let tunnel = namespace.until(Pipeline, "p", "/status/tunnelTargetPoliciesCount", json!(1)).await;
    assert_eq!(
        [&tunnel["status"]["status"], &condition(&tunnel, "Ready")["reason"]],
        ["Error", "ClusterMissingTunnel"]
    );

    namespace.patch(Pipeline, "p", json!({"spec": {"clusterRef": "later"}})).await;
    namespace.until_condition(Pipeline, "p", ("Ready", "False"), r#"Cluster "later" not found"#).await;
    namespace.until(Cluster, "c", "/status/pipelinesCount", json!(0)).await;
    namespace.put(Cluster, "later", json!({"image": "gnmic:1"})).await;
    namespace.until(Cluster, "later", "/status/targetsCount", json!(1)).await;

    namespace.patch(Pipeline, "p", json!({"spec": {"enabled": null}})).await;
    assert_eq!(namespace.until(Pipeline, "p", "/status/status", json!("Disabled")).await["status"]["targetsCount"], 0);
    namespace.until_target_status("leaf1", json!({"clusters": 0})).await;
}

#[tokio::test]
async fn a_cluster_that_cannot_have_what_it_asks_for_gets_no_pods() {
    let namespace = Namespace::create("held-back").await;
    namespace.put(Cluster, "c", json!({"image": "gnmic:1"})).await;
    namespace.patch(Cluster, "c", json!({"spec": {"clientTLS": {"useCSIDriver": true}}})).await;
    let _operator = start_operator(&namespace, &[]);
    let cases = [
        (json!({}), "spec.clientTLS.useCSIDriver: needs issuerRef"),
        (json!({"clientTLS": {"useCSIDriver": null, "names": ["a b"]}}), r#"spec.clientTLS.names: "a b" is neither"#),
        (
            json!({"clientTLS": null, "grpcTunnel": {"port": 7890}}),
            "spec.grpcTunnel.port: must differ from spec.api.restPort",
        ),
        (
            json!({"grpcTunnel": null, "api": {"tls": {"issuerRef": "ca"}}}),
            "spec.api.tls: issuerRef needs cert-manager",
        ),
    ];
    for (spec, problem) in cases {
        namespace.patch(Cluster, "c", json!({"spec": spec})).await;
        namespace.until_condition(Cluster, "c", ("Ready", "False"), problem).await;
    }
    holds_for(1, "no StatefulSet", 0, async || namespace.list(StatefulSet).await.len()).await;
}
