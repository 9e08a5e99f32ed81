//! Other circumstances than the lab's usual ones. Each test starts a cluster of its own, so they run one at a time.

use std::process::Command;

use fleet_resources::Kind::{Cluster, Pod, Secret, StatefulSet, Target, TargetSource};
use fleet_simulator::{DeviceInfo, DeviceSpec};
use fleet_testkit::{
    Devices, Inventory, Namespace, eventually, kubectl, lab,
    site::{IMAGE, NODE, Site},
};
use serde_json::{Value, json};

use crate::{
    gitops::{helm_waits, object},
    restore::{listed, source, until_owned},
};

/// Where the first cluster leaves its backup for the second.
fn backup_file() -> String {
    std::env::var("LAB_BACKUP").unwrap()
}

#[tokio::test]
async fn openshift_refuses_fixed_ids_and_one_value_mends_that() {
    lab::run(&["deploy"]);
    kubectl(&["apply", "--filename=tests/e2e/openshift.yaml"], "").unwrap();
    let fixed = r#"--overrides={"spec": {"securityContext": {"runAsUser": 1}}}"#;
    eventually("the policy", async || {
        let outcome = kubectl(&["run", "trial", "--image=none", "--dry-run=server", fixed], "");
        outcome.err().filter(|refusal| refusal.contains("range")).ok_or("it admits the pod")
    })
    .await;
    let site = Site::with_cluster("openshift", json!({"api": {"tls": {}, "gnmiPort": 9339}})).await;
    site.targets(&site.devices.add_many("d", 1).await, "default").await;
    site.pipeline("p", json!({})).await;
    site.until_condition(Cluster, "c", ("Ready", "False"), "must be in the namespace's range").await;

    lab::run(&["deploy", "--set=openshift=true"]);
    site.until_ready().await;
    site.devices.until(&[("/a", 1)]).await;
    site.until(Pod, "gnmic-c-0", "/spec/securityContext/runAsUser", json!(1_000_660_000)).await;

    let own = json!({"runAsNonRoot": true, "runAsUser": 1_000_660_007, "fsGroup": 1_000_660_000, "seccompProfile": {"type": "RuntimeDefault"}});
    site.patch(Cluster, "c", json!({"spec": {"podSecurityContext": own}})).await;
    site.until(Pod, "gnmic-c-0", "/spec/securityContext", own).await;
    site.until_ready().await;
}

#[tokio::test]
async fn helm_waits_for_an_operator_and_two_releases_share_a_namespace() {
    for name in ["east", "west"] {
        Namespace::create(name).await;
    }
    lab::run(&["deploy", "--set=watchNamespaces={east}"]);
    let cluster = [object(Cluster, &json!({"image": IMAGE}))];
    assert!(!helm_waits("west", &cluster, 5).await, "no operator serves it");

    let values = "--set=image.repository=lab.local/gnmic-fleet,image.tag=dev,crds.install=false,watchNamespaces={west},\
        leaderElection.leaseName=west";
    let second = ["install", "west", "deploy/helm/gnmic-fleet", "--namespace=gnmic-system", "--wait", values];
    assert!(Command::new("helm").args(second).status().unwrap().success());
    for name in ["east", "west"] {
        assert!(helm_waits(name, &cluster, 120).await, "{name}");
    }
    let mut status = Command::new(env!("CARGO_BIN_EXE_gnmic-fleet"));
    let output = status.args(["status", "--namespace=west", "--operator-lease=west"]).output().unwrap();
    assert_eq!(String::from_utf8(output.stderr).unwrap(), "");
}

const DEVICE_PORT: u16 = 20_001;
const SAVED: &str = "gnmic,secrets,configmaps,services,statefulsets,poddisruptionbudgets";

async fn add_device(devices: &Devices) -> DeviceInfo {
    devices.add_one(DeviceSpec { port: DEVICE_PORT, ..Devices::spec("d0") }).await
}

#[tokio::test]
async fn backup_is_taken() {
    lab::run(&["deploy"]);
    let site = Site::with_cluster("saved", json!({"api": {"tls": {}}})).await;
    let devices = listed(&[add_device(&site.devices).await]).to_string();
    let inventory = Inventory::start_on(NODE.into(), None, move |_| devices.clone()).await;
    site.put(TargetSource, "inv", source(&json!({"type": "HTTP", "http": {"url": inventory.url}}))).await;
    site.pipeline("p", json!({})).await;
    site.until_ready_targets(1).await;
    site.until_ready().await;

    // This is what Velero leaves of each object.
    let mut saved: Value = serde_json::from_str(&site.kubectl(&["get", SAVED, "--output=json"])).unwrap();
    let objects = saved["items"].as_array_mut().unwrap();
    objects.retain(|object| object["metadata"]["name"] != "kube-root-ca.crt");
    for object in objects {
        let kept = ["name", "namespace", "labels", "annotations"].map(|key| (key, object["metadata"][key].take()));
        object["metadata"] = kept.into_iter().collect();
        object.as_object_mut().unwrap().remove("status");
    }
    std::fs::write(backup_file(), saved.to_string()).unwrap();
}

#[tokio::test]
async fn restore_streams_again_with_its_ca_while_the_inventory_is_unreachable() {
    lab::run(&["deploy"]);
    let site = Site::empty("saved").await;
    add_device(&site.devices).await;
    let saved: Value = serde_json::from_slice(&std::fs::read(backup_file()).unwrap()).unwrap();
    // Secrets and ConfigMaps come back first, as with Velero.
    let (data, rest): (Vec<_>, Vec<_>) = saved["items"].as_array().unwrap().iter().partition(|it| it["spec"].is_null());
    for object in data.iter().chain(rest.iter().rev()) {
        kubectl(&["create", "--filename=-"], &object.to_string()).unwrap();
    }
    site.devices.until(&[("/a", 1)]).await;
    site.until_ready().await;
    until_owned(&site, (StatefulSet, "gnmic-c"), (Cluster, "c")).await;
    let signer = data.iter().find(|it| it["metadata"]["name"] == "gnmic-c-signer").unwrap();
    assert_eq!(site.get(Secret, "gnmic-c-signer").await["data"], signer["data"]);
    site.until_condition(TargetSource, "inv", ("Ready", "False"), "page 1").await;

    let devices = json!([{"name": "d0", "address": format!("{NODE}:{DEVICE_PORT}")}]).to_string();
    let inventory = Inventory::start_on(NODE.into(), None, move |_| devices.clone()).await;
    site.patch(TargetSource, "inv", json!({"spec": {"source": {"http": {"url": inventory.url}}}})).await;
    until_owned(&site, (Target, "inv-d0"), (TargetSource, "inv")).await;
}
