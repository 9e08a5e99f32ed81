//! The collector pods: when they roll, and what they get when they come.

use fleet_resources::Kind::{Cluster, Output, Pipeline, Pod, StatefulSet, Target};
use fleet_testkit::{condition, until_equal};
use serde_json::json;

use crate::site::Site;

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

    site.patch(Cluster, "c", json!({"spec": {"api": {"restPort": 7999, "gnmiPort": 9339}}})).await;
    site.until_ready().await;
    assert!(site.collectors().await.iter().all(|collector| !collectors.contains(collector)));
    site.devices.until(&[("/a", 4)]).await;

    site.until_condition(Cluster, "c", ("GNMIServed", "False"), "spec.api.gnmiPort").await;
}

#[tokio::test]
async fn a_deleted_pod_is_refilled_and_the_other_is_left_alone() {
    let site = Site::streaming("refill", 2, 10).await;
    let survivor = site.pod_ips().await.remove(1);
    let mut others = site.devices.open().await;
    others.retain(|stream| stream.client.ip().to_string() == survivor);

    site.delete(Pod, "gnmic-c-0").await;
    until_equal("new streams", 5, async || site.devices.open().await.iter().filter(|stream| stream.id == 1).count())
        .await;
    site.devices.until(&[("/a", 10)]).await;
    site.until_ready_targets(10).await;
    site.devices.assert_undisturbed(&others).await;
}

#[tokio::test]
async fn scaling_makes_room_and_evens_the_loads() {
    let site = Site::streaming("scaling", 1, 9).await;
    let loads = async || {
        let streams = site.devices.open().await;
        let load = |pod: &String| streams.iter().filter(|stream| stream.client.ip().to_string() == *pod).count();
        site.pod_ips().await.iter().map(load).collect::<Vec<_>>()
    };
    site.patch(Cluster, "c", json!({"spec": {"targetDistribution": {"podCapacity": 6}}})).await;
    let full = site.until(Cluster, "c", "/status/unassignedTargets", json!(3)).await;
    assert_eq!(condition(&full, "CapacityExhausted")["status"], "True");
    until_equal("the loads", [6], loads).await;
    site.until(Target, "d8", "/status", json!({"clusters": 0})).await;

    site.kubectl(&["scale", "cluster/c", "--replicas=3"]);
    until_equal("the loads", [3, 3, 3], loads).await;
    assert_eq!(condition(&site.until_ready().await, "CapacityExhausted")["status"], "False");
    site.devices.until(&[("/a", 9)]).await;
}
