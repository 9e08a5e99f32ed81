//! Suspending devices, by hand and from the inventory, set against what the devices see.

use fleet_resources::Kind::{ConfigMap, Pipeline, Target, TargetSource};
use fleet_testkit::site::Site;
use serde_json::{Value, json};

use super::{fleet, until_printed};

#[tokio::test]
async fn a_suspension_by_hand_has_a_reason_and_ends_by_itself() {
    let site = Site::streaming("by-hand", 1, 3).await;
    let run = |arguments: &[&str]| fleet(&[arguments, &["-n", "by-hand"]].concat());
    let streams = site.devices.open().await;
    let refused: [&[&str]; 5] = [
        &["suspend", "d0", "typo"],
        &["suspend", "-l", ""],
        &["suspend", "-l", "role=lea"],
        &["suspend", "d0", "--until", "2001-01-01T00:00:00Z"],
        &["suspend", "d0", "--until", "06:00"],
    ];
    assert_eq!(refused.map(|arguments| run(arguments).0), [2; 5]);
    assert_eq!(run(&["suspend", "d0", "--dry-run"]), (0, "d0 suspended (dry run)\n".to_owned()));
    assert_eq!(site.get(Target, "d0").await["spec"]["suspend"], Value::Null);
    site.devices.assert_undisturbed(&streams).await;

    assert_eq!(run(&["suspend", "-l", "role=leaf", "--reason", "CHG-7"]).0, 0);
    site.devices.until(&[]).await;
    site.until_condition(Pipeline, "p", ("Delivering", "Unknown"), "suspended").await;
    until_printed("gnmic-fleet status -n by-hand && echo all is well", &["0 silent, 3 suspended", "all is well"]).await;
    assert!(run(&["explain", "d1"]).1.contains("without an end: CHG-7"));

    assert_eq!(run(&["resume", "d0"]), (0, "d0 resumed\n".to_owned()));
    assert_eq!(run(&["suspend", "d1", "--for", "10s"]).0, 0);
    let until = site.get(Target, "d1").await["spec"]["suspension"].take();
    assert_eq!(until["reason"], Value::Null);
    site.devices.until(&[("/a", 2)]).await;
    let target = site.until(Target, "d1", "/status/history/0/state", json!("Flowing")).await;
    assert!(target["status"]["history"][0]["since"].as_str() >= until["until"].as_str(), "{target}");
}

#[tokio::test]
async fn the_inventory_suspends_and_resumes_its_own_and_leaves_a_persons_suspension() {
    let site = Site::new("by-inventory", 1).await;
    let devices = site.devices.add_many("d", 3).await;
    let list = async |work: [Value; 3]| {
        let entries =
            devices.iter().zip(work).map(|(it, work)| json!({"name": it.name, "address": it.address, "work": work}));
        site.apply(ConfigMap, "inventory", json!({"data": {"devices": entries.collect::<Value>().to_string()}})).await;
    };
    let until_streaming = async |expected: &[&str]| {
        let names = async || {
            site.devices.open().await.into_iter().map(|it| it.device).collect::<std::collections::BTreeSet<_>>()
        };
        fleet_testkit::until_equal("the devices that stream", expected, async || Vec::from_iter(names().await)).await;
    };
    // The first Target is created suspended, and the second becomes so later. Kubernetes records the two differently.
    list([json!({"reason": "RMA", "until": "2999-01-01T00:00:00Z"}), json!(false), Value::Null]).await;
    let source = json!({"type": "ConfigMap", "configMap": {"name": "inventory", "mapping": {"suspend": "item.work"}}});
    site.put(
        TargetSource,
        "inv",
        json!({"source": source, "target": {"profile": "default", "labels": {"role": "leaf"}}}),
    )
    .await;
    site.pipeline("p", json!({})).await;
    until_streaming(&["d1", "d2"]).await;
    assert_eq!(fleet(&["resume", "d0", "-n", "by-inventory"]).0, 1);
    assert_eq!(fleet(&["suspend", "d2", "--reason", "mine", "-n", "by-inventory"]).0, 0);

    list([json!(false), json!(true), Value::Null]).await;
    until_streaming(&["d0"]).await;
    site.patch(Target, "inv-d1", json!({"spec": {"suspend": false}})).await;
    site.until(Target, "inv-d1", "/spec/suspend", json!(true)).await;

    list([json!(false), json!(""), json!(false)]).await;
    until_streaming(&["d0", "d1"]).await;
    assert_eq!(site.get(Target, "inv-d2").await["spec"]["suspension"], json!({"reason": "mine"}));
    assert_eq!(site.get(Target, "inv-d0").await["spec"]["suspension"], Value::Null);
}
