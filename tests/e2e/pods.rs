//! The collector pods: when they roll, and what they get when they come.

use std::process::Command;

use fleet_resources::Kind::{Cluster, ConfigMap, Output, Pipeline, Pod, PodDisruptionBudget, StatefulSet};
use fleet_testkit::{http, site::Site};
use serde_json::{Value, json};

#[tokio::test]
async fn start_up_configuration_rolls_the_pods_and_pipelines_never_do() {
    let site = Site::streaming("rolls", 2, 4).await;
    let (collectors, set) = (site.collectors().await, site.get(StatefulSet, "gnmic-c").await);
    site.put(Output, "other", json!({"type": "prometheus"})).await;
    site.pipeline("q", json!({"outputs": {"outputRefs": ["other"]}})).await;
    site.devices.until(&[("/a /a", 4)]).await;
    site.delete(Pipeline, "q").await;
    site.devices.until(&[("/a", 4)]).await;
    assert_eq!(site.collectors().await, collectors);
    assert_eq!(site.get(StatefulSet, "gnmic-c").await["metadata"]["generation"], set["metadata"]["generation"]);

    site.patch(Cluster, "c", json!({"spec": {"api": {"restPort": 7999}}})).await;
    site.until_ready().await;
    assert!(site.collectors().await.iter().all(|collector| !collectors.contains(collector)));
    site.devices.until(&[("/a", 4)]).await;
}

#[tokio::test]
async fn a_new_image_and_pod_settings_roll_the_pods() {
    let site = Site::streaming("settings", 2, 6).await;
    let binary = format!("{}/bin/gnmic", std::env::var("LAB_CACHE").unwrap());
    assert!(
        Command::new("tests/lab/lab")
            .args(["image", "lab.local/gnmic:next", &binary, "/app/gnmic"])
            .status()
            .unwrap()
            .success()
    );
    site.kubectl(&["create", "serviceaccount", "collector"]);
    site.kubectl(&["create", "priorityclass", "telemetry", "--value=10"]);
    let term = json!({"matchExpressions": [{"key": "kubernetes.io/os", "operator": "In", "values": ["linux"]}]});
    let settings = json!({
        "nodeSelector": {"kubernetes.io/os": "linux"},
        "affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}},
        "topologySpreadConstraints": [{"maxSkew": 1, "topologyKey": "kubernetes.io/hostname", "whenUnsatisfiable": "ScheduleAnyway"}],
        "priorityClassName": "telemetry", "imagePullSecrets": [{"name": "pull"}], "serviceAccountName": "collector",
    });
    let mut spec = settings.clone();
    let others = json!({
        "image": "lab.local/gnmic:next", "tolerations": [{"key": "edge", "operator": "Exists"}], "podAnnotations": {"note": "n"},
        "podLabels": {"team": "net", "operator.gnmic.dev/cluster": "loses"}, "targetDistribution": {"failoverAfter": "1s"},
    });
    spec.as_object_mut().unwrap().extend(others.as_object().unwrap().clone());
    site.patch(Cluster, "c", json!({"spec": spec})).await;
    site.until_ready().await;
    site.devices.until(&[("/a", 6)]).await;
    site.until_ready_targets(6).await;

    let pod = site.get(Pod, "gnmic-c-0").await;
    assert!(settings.as_object().unwrap().iter().all(|(field, value)| pod["spec"][field] == *value), "{pod}");
    let (container, labels) = (&pod["spec"]["containers"][0], &pod["metadata"]["labels"]);
    assert_eq!(
        [&container["name"], &container["image"], &container["command"][3]],
        ["gnmic", "lab.local/gnmic:next", "/etc/gnmic/config.yaml"]
    );
    assert_eq!(
        [&labels["team"], &labels["operator.gnmic.dev/cluster"], &pod["metadata"]["annotations"]["note"]],
        ["net", "c", "n"]
    );
    assert_eq!(pod["spec"]["tolerations"][0]["key"], "edge");
    site.until(PodDisruptionBudget, "gnmic-c", "/status/disruptionsAllowed", json!(1)).await;

    // The collector runs on the file in the ConfigMap.
    let url = format!("http://{}:7890/api/v1/config", site.pod_ips().await[0]);
    let running: Value = http().get(url).send().await.unwrap().json().await.unwrap();
    let file = site.get(ConfigMap, "gnmic-c-config").await["data"]["config.yaml"].take();
    assert!(
        file.as_str().unwrap().contains("address: :7890") && running["api-server"].to_string().contains(":7890"),
        "{running}"
    );
}

#[tokio::test]
async fn a_quota_that_refuses_the_relay_is_quoted_until_the_relay_has_resources() {
    let site = Site::new("quota", 1).await;
    site.delete(Cluster, "c").await;
    site.kubectl(&["create", "quota", "cpu", "--hard=limits.cpu=10"]);
    let limits = json!({"limits": {"cpu": "100m"}});
    let spec = json!({"image": fleet_testkit::site::IMAGE, "resources": limits, "api": {"gnmiPort": 9339}});
    site.put(Cluster, "q", spec).await;
    let cluster = site.until_condition(Cluster, "q", ("Ready", "False"), "must specify limits.cpu for: gnmi").await;
    assert!(cluster.to_string().contains("PodsRefused"), "{cluster}");
    site.patch(Cluster, "q", json!({"spec": {"api": {"gnmiResources": limits}}})).await;
    site.until_condition(Cluster, "q", ("Ready", "True"), "").await;
}
