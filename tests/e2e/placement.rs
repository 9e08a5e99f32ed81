//! Each Target runs on one pod, and moves only when it must.

use std::collections::BTreeSet;

use fleet_resources::Kind::{Cluster, Pipeline, Target};
use fleet_testkit::{
    condition, holds_for,
    site::{IMAGE, Site},
    until_equal,
};
use serde_json::json;

/// Scales, and asserts all the while that no device has two streams. Returns how many Targets moved.
async fn scale(site: &Site, loads: &[usize]) -> usize {
    let (before, collectors) = (site.devices.open().await, site.collectors().await);
    site.kubectl(&["scale", "cluster/c", &format!("--replicas={}", loads.len())]);
    until_equal("the loads", loads, async || {
        let streams = site.devices.open().await;
        assert_eq!(
            streams.iter().map(|stream| &stream.device).collect::<BTreeSet<_>>().len(),
            streams.len(),
            "a device streams twice"
        );
        let mut loads = site.loads().await;
        loads.sort_unstable();
        loads
    })
    .await;
    assert_eq!(site.until_ready().await["status"]["readyReplicas"], loads.len());
    assert!(
        site.collectors().await.iter().zip(&collectors).all(|(now, before)| now == before),
        "a remaining pod restarted"
    );
    let after = site.devices.open().await;
    before.iter().filter(|stream| !after.contains(stream)).count()
}

#[tokio::test]
async fn scaling_evens_the_loads_with_the_fewest_moves_and_never_doubles_a_stream() {
    let site = Site::streaming("scaling", 1, 9).await;
    assert_eq!(scale(&site, &[3, 3, 3]).await, 6);
    assert_eq!(scale(&site, &[4, 5]).await, 3);
    assert_eq!(scale(&site, &[2, 2, 2, 3]).await, 4);
    scale(&site, &[9]).await;
    let streams = site.devices.open().await;
    holds_for(10, "the streams, and Ready", (streams, json!("True")), async || {
        (site.devices.open().await, condition(&site.get(Cluster, "c").await, "Ready")["status"].take())
    })
    .await;
}

#[tokio::test]
async fn targets_beyond_the_capacity_wait_for_room() {
    let site = Site::streaming("capacity", 1, 9).await;
    site.patch(Cluster, "c", json!({"spec": {"targetDistribution": {"podCapacity": 6}}})).await;
    let full = site.until(Cluster, "c", "/status/unassignedTargets", json!(3)).await;
    assert_eq!(condition(&full, "CapacityExhausted")["status"], "True");
    until_equal("the loads", [6], async || site.loads().await).await;
    site.until(Target, "d8", "/status", json!({"clusters": 0})).await;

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
