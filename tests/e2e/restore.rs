//! Objects that have lost their owners are adopted.

use fleet_resources::Kind::{self, Cluster, Pipeline, Secret, StatefulSet, Target, TargetSource};
use fleet_simulator::DeviceInfo;
use fleet_testkit::{site::Site, until_equal};
use serde_json::{Value, json};

pub fn listed(devices: &[DeviceInfo]) -> Value {
    devices.iter().map(|it| json!({"name": it.name, "address": it.address})).collect()
}

pub fn source(origin: &Value) -> Value {
    json!({"source": origin, "target": {"profile": "default", "labels": {"role": "leaf"}}})
}

pub async fn until_owned(site: &Site, (kind, name): (Kind, &str), (owner_kind, owner): (Kind, &str)) {
    let uid = site.get(owner_kind, owner).await["metadata"]["uid"].take();
    site.until(kind, name, "/metadata/ownerReferences/0/uid", uid).await;
}

#[tokio::test]
async fn what_a_deletion_left_as_orphans_is_adopted_without_a_restart() {
    let site = Site::with_cluster("orphans", json!({"replicas": 2, "api": {"tls": {}}})).await;
    let devices = site.devices.add_many("d", 4).await;
    let inventory = |devices| source(&json!({"type": "Static", "static": {"devices": listed(devices)}}));
    site.put(TargetSource, "inv", inventory(&devices)).await;
    site.pipeline("p", json!({})).await;
    site.until_ready_targets(4).await;
    site.until_ready().await;
    let streams = site.devices.until(&[("/a", 4)]).await;
    let collectors = site.collectors().await;
    let ca = site.secret("gnmic-c-signer", "tls.crt").await;
    let cluster = site.get(Cluster, "c").await["spec"].take();

    site.kubectl(&["delete", "--cascade=orphan", "clusters.operator.gnmic.dev/c", "targetsource/inv"]);
    site.kubectl(&["delete", "--cascade=orphan", "pipelines.operator.gnmic.dev/p"]);
    site.pipeline("p", json!({})).await;
    site.put(Cluster, "c", cluster).await;
    site.put(TargetSource, "inv", inventory(&devices[..3])).await;
    until_owned(&site, (StatefulSet, "gnmic-c"), (Cluster, "c")).await;
    until_owned(&site, (Secret, "gnmic-c-signer"), (Cluster, "c")).await;
    until_owned(&site, (Secret, "pipeline-p-last-good"), (Pipeline, "p")).await;
    until_owned(&site, (Target, "inv-d0"), (TargetSource, "inv")).await;
    until_equal("the Targets", 3, async || site.list(Target).await.len()).await;
    site.until_ready().await;

    let remaining = site.devices.until(&[("/a", 3)]).await;
    assert!(remaining.iter().all(|stream| streams.contains(stream)), "a stream restarted");
    assert_eq!((site.collectors().await, site.secret("gnmic-c-signer", "tls.crt").await), (collectors, ca));
}
