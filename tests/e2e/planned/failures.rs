//! Crashed, blocked and overloaded pods.

use std::collections::{BTreeMap, BTreeSet};

use fleet_resources::Kind::{Cluster, Pipeline, Pod, Target};
use fleet_simulator::{Behaviour, Change, DeviceSpec, Firmware};
use fleet_testkit::{Devices, lab::signal_collector, site::Site, until_equal};
use serde_json::json;

use super::{fleet, slow_login, sorted_loads, stream};

/// The devices that stream to the first pod.
async fn on_first_pod(site: &Site) -> BTreeSet<String> {
    let first = site.pod_ips().await.remove(0);
    let streams = site.devices.open().await.into_iter();
    streams.filter(|stream| stream.client.ip().to_string() == first).map(|stream| stream.device).collect()
}

#[tokio::test]
async fn a_crashed_pods_targets_are_dialled_by_all_others_and_return_without_a_gap() {
    let (site, sink) = fleet("scatter", json!({"replicas": 3}), 30).await;
    let victims = on_first_pod(&site).await;
    assert!(signal_collector(&site.get(Pod, "gnmic-c-0").await, "SIGKILL"));
    until_equal("the loads", [0, 15, 15], async || site.loads().await).await;
    sink.until_heard(30).await;
    let losses = sink.losses();
    assert!(site.keys(&victims).is_superset(&losses.keys().cloned().collect()), "{losses:?}");

    until_equal("the loads", [10, 10, 10], async || site.loads().await).await;
    sink.until_heard(30).await;
    assert_eq!(sink.losses(), losses);
}

#[tokio::test]
async fn pods_near_their_limit_say_so_and_take_no_targets_of_a_lost_one() {
    // The lab enforces no limit, so a collector can be larger than this.
    let spec = json!({"replicas": 2, "resources": {"limits": {"memory": "60Mi"}}});
    let (site, _sink) = fleet("no-room", spec, 8).await;
    site.until_condition(Cluster, "c", ("Overloaded", "True"), "Raise spec.resources.limits.memory").await;
    let victim = on_first_pod(&site).await.pop_first().unwrap();
    assert!(signal_collector(&site.get(Pod, "gnmic-c-0").await, "SIGSTOP"));
    site.until_condition(Cluster, "c", ("CapacityExhausted", "True"), &format!("wait for room: {victim}")).await;
    site.until_failure(&victim, "no other pod has room").await;
    assert_eq!(site.loads().await[1], 4);
    assert!(signal_collector(&site.get(Pod, "gnmic-c-0").await, "SIGCONT"));
    site.until_condition(Cluster, "c", ("CapacityExhausted", "False"), "").await;
}

#[tokio::test]
async fn devices_that_turn_out_to_be_heavy_are_spread_without_a_gap() {
    let (site, sink) = fleet("heavy", json!({"replicas": 2}), 40).await;
    let heavy: BTreeSet<_> = on_first_pod(&site).await.into_iter().take(10).collect();
    for device in &heavy {
        let firmware = Firmware { extra_leaves: 19, leaves_per_message: Some(1), ..slow_login() };
        site.devices.make(device, Change::Firmware(firmware)).await;
    }
    let is_spread = async || (4..=6).contains(&on_first_pod(&site).await.intersection(&heavy).count());
    until_equal("the heavy devices to be spread", true, is_spread).await;
    site.until_ready().await;
    sink.assert_complete(40).await;
}

#[tokio::test]
async fn a_weight_label_moves_other_targets_away_and_a_bad_one_is_named() {
    let (site, sink) = fleet("weights", json!({"replicas": 2}), 10).await;
    site.kubectl(&["label", "target/d00", "operator.gnmic.dev/weight=20"]);
    site.kubectl(&["label", "target/d01", "operator.gnmic.dev/weight=heavy"]);
    until_equal("the loads", [1, 9], async || sorted_loads(&site).await).await;
    let warning = "The label operator.gnmic.dev/weight must be a whole number from 1 to 1000000, \
                   so the measured rate counts for d01";
    site.until(Pipeline, "p", "/status/warnings", json!([warning])).await;
    sink.assert_complete(10).await;
}

#[tokio::test]
async fn freeing_a_blocked_pod_costs_its_healthy_devices_no_sample() {
    let (site, sink) = fleet("blocked", json!({"replicas": 2, "connections": {"loginTimeout": "5s"}}), 10).await;
    let hung = site.devices.add_one(DeviceSpec { behaviour: Behaviour::Hang, ..Devices::spec("hung") }).await;
    site.targets(&[hung], "default").await;
    site.until_failure("hung", "never answered Capabilities").await;
    // A pod is replaced only once it holds up another change.
    let old = site.collectors().await;
    site.targets(&site.devices.add_many("new", 4).await, "default").await;
    site.until_event("CollectorBlocked").await;
    until_equal("the first pod", false, async || site.collectors().await.contains(&old[0])).await;
    site.until_ready().await;
    sink.assert_complete(14).await;
}

#[tokio::test]
async fn logins_that_take_half_a_minute_restart_no_pod_and_cost_no_other_device_a_sample() {
    let site = Site::new("slow-logins", 1).await;
    let sink = stream(&site, 8, |_| slow_login()).await;
    let pods = site.collectors().await;
    let firmware = Firmware { login_millis: 25_000, ..Firmware::default() };
    let slow = ["a0", "a1"].map(|name| DeviceSpec { firmware: firmware.clone(), ..Devices::spec(name) });
    site.targets(&site.devices.add(&slow).await.unwrap(), "default").await;
    for name in ["a0", "a1"] {
        site.until(Target, name, "/status/connectionState", json!("READY")).await;
    }
    sink.until_heard(10).await;
    assert_eq!(sink.losses(), BTreeMap::new());
    assert_eq!(site.collectors().await, pods);
}
