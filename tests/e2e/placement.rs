//! Each Target runs on one pod, and moves only when it must.

use fleet_resources::Kind::{Cluster, Pipeline, Target};
use fleet_testkit::{
    condition,
    site::{IMAGE, Site},
    until_equal,
};
use serde_json::json;

use crate::planned::scale;

#[tokio::test]
async fn targets_beyond_the_capacity_wait_for_room() {
    let site = Site::streaming("capacity", 1, 9).await;
    site.patch(Cluster, "c", json!({"spec": {"targetDistribution": {"podCapacity": 6}}})).await;
    let full = site.until(Cluster, "c", "/status/unassignedTargets", json!(3)).await;
    assert_eq!(condition(&full, "CapacityExhausted")["status"], "True");
    until_equal("the loads", [6], async || site.loads().await).await;
    site.until_target_status("d8", json!({"clusters": 0})).await;

    scale(&site, &[4, 5]).await;
    assert_eq!(condition(&site.until_ready().await, "CapacityExhausted")["status"], "False");
}

#[tokio::test]
async fn two_clusters_give_two_streams_and_two_entries() {
    let site = Site::streaming("twice", 1, 1).await;
    let first = site.devices.open().await;
    site.put(Cluster, "other", json!({"image": IMAGE})).await;
    site.pipeline("q", json!({"clusterRef": "other"})).await;
    site.devices.until(&[("/a /a", 1)]).await;
    site.until(Target, "d0", "/status/clusters", json!(2)).await;

    site.delete(Cluster, "other").await;
    site.until(Target, "d0", "/status/clusters", json!(1)).await;
    assert_eq!(site.devices.until(&[("/a", 1)]).await, first);

    site.delete(Pipeline, "p").await;
    site.devices.until(&[]).await;
    site.until(Cluster, "c", "/status/targetsCount", json!(0)).await;
    assert_eq!(site.until_ready().await["status"]["pipelinesCount"], 0);
}
