//! Unwell devices, bad passwords and lost pods.

use std::time::{Duration, SystemTime};

use fleet_resources::Kind::{Cluster, Pod, Target};
use fleet_simulator::{Behaviour, Change, DeviceSpec};
use fleet_testkit::{Devices, Metrics, Namespace, PASSWORD, holds_for, lab::signal_collector, site::Site, until_equal};
use serde_json::json;

use crate::faults::leader;

#[tokio::test]
async fn a_hundred_healthy_devices_stream_among_forty_one_unwell_ones() {
    let site = Site::new("unwell", 1).await;
    site.patch(Cluster, "c", json!({"spec": {"connections": {"loginTimeout": "20s"}}})).await;
    let mut devices = site.devices.add_many("healthy", 100).await;
    let kinds = [
        ("a-lost", Behaviour::Unreachable, 15),
        ("b-silent", Behaviour::Silent, 15),
        ("c-down", Behaviour::Refuse, 10),
        ("d-hang", Behaviour::Hang, 1),
    ];
    for (prefix, behaviour, count) in kinds {
        let specs: Vec<_> =
            (0..count).map(|number| DeviceSpec { behaviour, ..Devices::spec(&format!("{prefix}{number}")) }).collect();
        devices.extend(site.devices.add(&specs).await.unwrap());
    }
    site.targets(&devices, "default").await;
    site.until_ready().await;
    let start = SystemTime::now();
    site.pipeline("p", json!({})).await;

    site.until_failure("d-hang0", "never answered Capabilities").await;
    site.until_event("CollectorBlocked: Restarting gnmic-c-0, which the device of unwell/d-hang0").await;
    let streams = site.devices.until(&[("/a", 100)]).await;
    let last = streams.iter().map(|stream| stream.started.duration_since(start).unwrap()).max().unwrap();
    eprintln!("the last healthy device streamed after {last:?}");
    // The operator's own waits make up most of this, and one dead device in the way adds 20 s.
    assert!(last < Duration::from_mins(1), "{last:?}");
    site.until_ready_targets(100).await;
    assert_eq!(site.until_ready().await["status"]["targetsCount"], 141);

    let series = format!("{}/metrics", leader(&Namespace::open("gnmic-system").await).await);
    let counts = async || {
        let metrics = Metrics::scrape(&series).await;
        let count = |name, state| metrics.sum(&[name, r#"namespace="unwell""#, state]).unwrap_or_default();
        [
            count("cluster_targets", "expected"),
            count("cluster_targets", "assigned"),
            count("cluster_targets", "streaming"),
            count("pod_targets", "streaming"),
        ]
    };
    until_equal("the metrics", [141, 141, 100, 100], counts).await;

    // Suspending and resuming is how a user says that the device is mended.
    site.devices.make("d-hang0", Change::Behave(Behaviour::Healthy)).await;
    site.devices.make("c-down9", Change::Behave(Behaviour::Healthy)).await;
    site.patch(Target, "d-hang0", json!({"spec": {"suspend": true}})).await;
    site.until(Target, "d-hang0", "/status/connectionState", json!("SUSPENDED")).await;
    site.patch(Target, "d-hang0", json!({"spec": {"suspend": false}})).await;
    site.devices.until(&[("/a", 102)]).await;
}

#[tokio::test]
async fn a_bad_password_is_tried_a_few_times_for_the_whole_cluster_and_a_new_one_at_once() {
    let site = Site::new("lockout", 3).await;
    site.profile("default", "wrong").await;
    site.targets(&site.devices.add_many("d", 30).await, "default").await;
    site.until_ready().await;
    site.pipeline("p", json!({})).await;
    let refusals =
        async || site.devices.devices().await.unwrap().iter().map(|device| device.refused_logins).sum::<u64>();
    site.until_failure("d29", "refused this profile's login").await;
    // A trial that is slow to end lets another begin.
    holds_for(10, "three or four refusals", true, async || (3..=4).contains(&refusals().await)).await;
    for device in site.devices.devices().await.unwrap().iter().filter(|device| device.refused_logins > 0) {
        site.until_failure(&device.name, "code = Unauthenticated").await;
    }

    site.profile("default", PASSWORD).await;
    site.devices.until(&[("/a", 30)]).await;
    site.until_ready_targets(30).await;
}

#[tokio::test]
async fn a_cluster_paces_its_new_connections() {
    let site = Site::new("paced", 2).await;
    site.patch(Cluster, "c", json!({"spec": {"connections": {"perSecond": 1, "handshakeFirst": false}}})).await;
    site.targets(&site.devices.add_many("d", 8).await, "default").await;
    site.until_ready().await;
    site.pipeline("p", json!({})).await;
    let mut starts: Vec<_> = site.devices.until(&[("/a", 8)]).await.iter().map(|stream| stream.started).collect();
    starts.sort();
    assert!(starts[7].duration_since(starts[0]).unwrap() > Duration::from_secs(3), "{starts:?}");
}

#[tokio::test]
async fn a_rebooted_or_suspended_device_is_not_ready_and_returns_with_one_stream() {
    let site = Site::streaming("reboots", 1, 3).await;
    let others = site.devices.open().await.split_off(2);
    site.devices.make("d0", Change::Behave(Behaviour::Refuse)).await;
    site.patch(Target, "d1", json!({"spec": {"suspend": true}})).await;
    site.devices.until(&[("/a", 1)]).await;
    site.until_failure("d0", "").await;
    site.until_target_status("d1", json!({"clusters": 0, "connectionState": "SUSPENDED", "health": "Suspended"})).await;

    site.devices.make("d0", Change::Behave(Behaviour::Healthy)).await;
    site.patch(Target, "d1", json!({"spec": {"suspend": null}})).await;
    site.devices.until(&[("/a", 3)]).await;
    site.until_ready_targets(3).await;
    site.devices.assert_undisturbed(&others).await;
}

#[tokio::test]
async fn a_frozen_pods_targets_fail_over_and_nothing_stays_doubled_when_it_thaws() {
    let site = Site::streaming("frozen", 3, 9).await;
    site.patch(Cluster, "c", json!({"spec": {"targetDistribution": {"failoverAfter": "8s"}}})).await;
    let (pod, first) = (site.get(Pod, "gnmic-c-0").await, site.pod_ips().await.remove(0));
    let (frozen, others): (Vec<_>, Vec<_>) =
        site.devices.open().await.into_iter().partition(|it| it.client.ip().to_string() == first);
    assert!(signal_collector(&pod, "SIGSTOP"));
    site.until_failure(&frozen[0].device, "does not answer").await;
    site.until_condition(Cluster, "c", ("ConfigApplied", "False"), "gnmic-c-0: the collector does not answer").await;

    // A frozen pod's connections stay open, and carry nothing.
    site.targets(&site.devices.add_many("new", 1).await, "default").await;
    until_equal("the loads", [3, 5, 5], async || site.loads().await).await;
    site.until_ready_targets(10).await;
    site.devices.assert_undisturbed(&others).await;

    assert!(signal_collector(&pod, "SIGCONT"));
    until_equal("the streams of the thawed pod", false, async || {
        site.devices.open().await.iter().any(|it| frozen.contains(it))
    })
    .await;
    until_equal("its share", 3, async || site.loads().await[0]).await;
    site.devices.until(&[("/a", 10)]).await;
    site.until_ready().await;
}

#[tokio::test]
async fn a_crashed_collector_is_refilled() {
    let site = Site::streaming("crashed", 1, 4).await;
    assert!(signal_collector(&site.get(Pod, "gnmic-c-0").await, "SIGKILL"));
    until_equal("new streams", 4, async || site.devices.open().await.iter().filter(|stream| stream.id > 0).count())
        .await;
    site.until_ready().await;
    site.until_label("source", &["crashed/d0", "crashed/d1", "crashed/d2", "crashed/d3"]).await;
}
