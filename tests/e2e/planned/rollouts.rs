//! Rollouts, evictions and drains.

use fleet_resources::Kind::{Cluster, Output, Pod, Secret, Service, Subscription, TunnelTargetPolicy};
use fleet_testkit::{
    Devices, Sink, condition, holds_for, kubectl, lab,
    site::{IMAGE, NODE, Site},
    until_equal,
};
use serde_json::json;

use super::{fleet, pod_count, sorted_loads};

#[tokio::test]
async fn new_pod_settings_and_tls_lose_no_sample() {
    let (site, sink) = fleet("rollout", json!({"replicas": 2}), 40).await;
    let old = site.collectors().await;
    site.patch(Cluster, "c", json!({"spec": {"api": {"tls": {}}, "env": [{"name": "A", "value": "b"}]}})).await;
    site.until_replaced(&old).await;
    sink.assert_complete(40).await;
    assert_eq!(sorted_loads(&site).await, [20, 20]);
}

#[tokio::test]
async fn a_new_certificate_and_a_rollout_restart_of_a_single_full_pod_lose_no_sample() {
    let spec = json!({"api": {"tls": {}}, "targetDistribution": {"podCapacity": 10}});
    let (site, sink) = fleet("renewal", spec, 10).await;
    let old = site.collectors().await;
    let ca = site.secret("gnmic-c-api-tls", "ca.crt").await;
    site.delete(Secret, "gnmic-c-signer").await;
    site.until_replaced(&old).await;
    assert_ne!(site.secret("gnmic-c-api-tls", "ca.crt").await, ca);

    let old = site.collectors().await;
    site.kubectl(&["rollout", "restart", "statefulset/gnmic-c"]);
    site.until_replaced(&old).await;
    sink.assert_complete(10).await;
}

#[tokio::test]
async fn an_image_that_never_works_takes_no_target_and_replaces_no_pod() {
    let (site, sink) = fleet("bad-image", json!({"replicas": 2}), 10).await;
    let pods = site.collectors().await;
    let streams = site.devices.open().await;
    lab::run(&["image", "lab.local/broken:1", "/bin/false", "/app/gnmic"]);
    site.patch(Cluster, "c", json!({"spec": {"image": "lab.local/broken:1"}})).await;
    site.until_condition(Cluster, "c", ("Ready", "False"), "gnmic-c-2: the pod is not running (CrashLoopBackOff)")
        .await;
    // This outlasts the time after which a rollout does without an extra pod that has no node.
    holds_for(35, "the streams", streams.clone(), async || site.devices.open().await).await;

    site.patch(Cluster, "c", json!({"spec": {"image": IMAGE}})).await;
    site.until_ready().await;
    assert_eq!(site.collectors().await, pods);
    site.devices.assert_undisturbed(&streams).await;
    sink.assert_complete(10).await;
}

#[tokio::test]
async fn without_an_extra_pod_a_rollout_uses_the_others_room_or_says_why_it_waits() {
    let spec = json!({"replicas": 2, "targetDistribution": {"podCapacity": 4}});
    let (site, sink) = fleet("quota", spec, 6).await;
    let old = site.collectors().await;
    site.kubectl(&["create", "quota", "pods", "--hard=pods=2"]);
    site.kubectl(&["wait", "quota/pods", "--for=jsonpath={.status.used.pods}=2"]);
    site.kubectl(&["rollout", "restart", "statefulset/gnmic-c"]);
    let stalled = site.until_condition(Cluster, "c", ("Ready", "False"), "no other pod has room").await;
    assert_eq!(condition(&stalled, "Ready")["reason"], "RolloutStalled");
    assert_eq!(site.collectors().await, old);

    site.patch(Cluster, "c", json!({"spec": {"targetDistribution": {"podCapacity": 6}}})).await;
    site.until_replaced(&old).await;
    sink.assert_complete(6).await;
}

#[tokio::test]
async fn an_evicted_single_pod_is_held_for_as_long_as_its_targets_take_to_move() {
    let (site, sink) = fleet("eviction", json!({}), 20).await;
    let old = site.collectors().await;
    // At this pace the moves take twice as long as the hook would wait by itself.
    site.patch(Cluster, "c", json!({"spec": {"connections": {"perSecond": 1}}})).await;
    site.evict("gnmic-c-0").unwrap();
    until_equal("the new first pod to be unavailable while it fills", true, async || {
        let pod = site.get(Pod, "gnmic-c-0").await;
        let is_new = pod["metadata"]["uid"] != old[0].0 && condition(&pod, "ContainersReady")["status"] == "True";
        is_new && site.loads().await[0] >= 5 && condition(&pod, "Ready")["status"] == "False"
    })
    .await;
    site.until_replaced(&old).await;
    sink.assert_complete(20).await;
    assert_eq!(site.loads().await, [20]);
}

#[tokio::test]
async fn a_deleted_cluster_or_namespace_is_not_held() {
    let (first, _sink) = fleet("deleted-cluster", json!({"replicas": 2}), 4).await;
    let (second, _sink) = fleet("deleted-namespace", json!({"replicas": 2}), 4).await;
    first.delete(Cluster, "c").await;
    kubectl(&["delete", "namespace", &second.name, "--wait=false"], "").unwrap();
    // A pod that was held would stay for ten minutes.
    for site in [&first, &second] {
        until_equal("the pods", 0, async || pod_count(site).await).await;
        site.devices.until(&[]).await;
    }
}

#[tokio::test]
async fn a_drain_loses_no_sample_and_a_lost_node_costs_the_other_nothing() {
    lab::run(&["add-node"]);
    let spec = json!({"replicas": 2, "tolerations": [{"key": "second", "operator": "Exists"}]});
    let (site, sink) = fleet("nodes", spec, 20).await;
    let on_second_node = async || {
        let pods = site.list(Pod).await;
        pods.into_iter().filter(|pod| pod["spec"]["nodeName"] == "second").collect::<Vec<_>>()
    };
    assert_eq!(on_second_node().await.len(), 1, "the pods are spread");
    kubectl(&["drain", "second", "--delete-emptydir-data", "--timeout=90s"], "").unwrap();
    site.until_ready().await;
    assert_eq!(on_second_node().await.len(), 0);

    kubectl(&["uncordon", "second"], "").unwrap();
    site.kubectl(&["delete", "pod", "gnmic-c-1"]);
    until_equal("the pods on the second node", 1, async || on_second_node().await.len()).await;
    site.until_ready().await;
    sink.assert_complete(20).await;

    let survivor = site.pod_ips().await.remove(0);
    let mut spared = site.devices.open().await;
    spared.retain(|stream| stream.client.ip().to_string() == survivor);
    lab::run(&["lose-node"]);
    until_equal("the survivor's load", 20, async || site.loads().await[0]).await;
    sink.until_heard(20).await;
    site.devices.assert_undisturbed(&spared).await;
    assert_eq!(sink.losses().len(), 10);
}

#[tokio::test]
async fn devices_that_dial_out_return_after_a_rollout() {
    let site = Site::with_cluster("dial-out-rollout", json!({"grpcTunnel": {"port": 57401}})).await;
    let sink = Sink::start(NODE);
    site.put(TunnelTargetPolicy, "all", json!({"profile": "default"})).await;
    site.put(Output, "sink", sink.output()).await;
    site.put(Subscription, "a", json!({"paths": ["/a"], "sampleInterval": "1s"})).await;
    site.pipeline("p", json!({"tunnelTargetPolicyRefs": ["all"], "outputs": {"outputRefs": ["sink"]}})).await;
    site.until_ready().await;
    let service = site.get(Service, "gnmic-c-grpc-tunnel").await;
    let server = format!("{}:57401", service["spec"]["clusterIP"].as_str().unwrap()).parse().unwrap();
    for number in 0..4 {
        site.devices.add_one(Devices::dialling_out(&format!("r{number}"), "GNMI_GNOI", server)).await;
    }
    sink.until_heard(4).await;

    let old = site.collectors().await;
    site.kubectl(&["rollout", "restart", "statefulset/gnmic-c"]);
    site.until_replaced(&old).await;
    sink.until_heard(4).await;
    let losses = sink.losses();
    eprintln!("devices that dial out lost {losses:?}");
    // Without another pod to dial, each would wait for a whole start.
    assert!(losses.values().all(|lost| *lost <= 10), "{losses:?}");
}
