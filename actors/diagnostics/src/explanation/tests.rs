use rstest::rstest;
use serde_json::{Value, json};

use super::*;

fn condition(type_: &str, status: &str, message: &str) -> Value {
    json!([{"type": type_, "status": status, "reason": "R", "message": message, "lastTransitionTime": "2026-01-01T00:00:00Z"}])
}

fn failing(cause: &str) -> Value {
    json!({"pod": "gnmic-c-0", "state": "failed", "failedReason": "any words", "cause": cause, "subscriptions": {"net/p/s": "stopped"}})
}

fn failing_output() -> Value {
    json!({"name": "o", "state": "Failing", "cause": "SinkUnavailable", "message": "404"})
}

/// The state of a device that refuses a further stream.
fn refusing(stream: &str) -> Value {
    let refusal = json!({"state": "Refused", "cause": "RequestRefused", "message": "no such path"});
    json!({"pod": "p", "state": "running", "subscriptions": {"net/p/s": "running", stream: "stopped"}, "streams": {stream: refusal}})
}

/// A Target that streams, with one field replaced.
fn explained(wanted: &str, pointer: &str, value: Value) -> String {
    let state = json!({"pod": "gnmic-c-0", "state": "running", "connectionState": "READY", "failedReason": null, "subscriptions": {"net/p/s": "running"}});
    let selector = json!({"matchLabels": {"role": "leaf", "site": "ams"}});
    let mut world = json!({
        "Target": {
            "metadata": {"name": "inv-leaf1", "labels": {"role": "leaf", "site": "ams"}},
            "spec": {"address": "192.0.2.1:57400", "profile": "default", "suspend": false},
            "status": {"clusters": 1, "clusterStates": {"c": state}, "conditions": []},
        },
        "Pipeline": {
            "metadata": {"name": "p"}, "status": PipelineStatus::default(),
            "spec": {"clusterRef": "c", "enabled": true, "targetSelectors": [selector], "subscriptionRefs": ["s"], "outputs": {"outputRefs": ["o"]}},
        },
        "TargetSource": {"metadata": {"name": "inv"}, "status": {"failedDevices": [{"name": "Leaf 9", "reason": "NoAddress", "message": "empty"}]}},
        "Cluster": {"metadata": {"name": "c"}, "status": ClusterStatus::default()},
        "Subscription": {"metadata": {"name": "s"}},
        "Output": {"metadata": {"name": "o"}},
    });
    world["Cluster"]["status"]["conditions"] = condition(CAPACITY_EXHAUSTED, "True", "no room");
    world["Pipeline"]["status"]["outputs"] = json!([{"name": "o", "state": "Unknown"}]);
    *world.pointer_mut(pointer).unwrap() = value;
    let mut snapshot = Snapshot::offline();
    for kind in Kind::ALL.iter().filter(|kind| world[kind.as_str()].is_object()) {
        let object = &world[kind.as_str()];
        let key = ObjectKey::new(*kind, "net", object["metadata"]["name"].as_str().unwrap());
        snapshot.insert(&key, &serde_json::from_str(&object.to_string()).unwrap());
    }
    let lines = explain(&snapshot, &find(&snapshot, &"net".into(), wanted)).lines();
    lines.iter().map(|(label, text)| format!("{label}: {text}")).collect::<Vec<_>>().join("\n")
}

#[rstest]
#[case("/Target/spec/suspend", json!(false), "Subscription: s: running")]
#[case("/Target/spec/suspend", json!(true), "Verdict: It is suspended.")]
#[case("/Target/metadata/labels/role", json!("lef"), "Next: Pipeline p comes closest. It needs role=leaf (it has lef).")]
#[case("/Pipeline/spec/enabled", json!(false), "Verdict: Pipeline p selects it, but is not enabled.")]
#[case(
    "/Pipeline/status/outputs/0",
    failing_output(),
    "Verdict: It streams, but Output o of Pipeline p is failing: 404"
)]
#[case("/Pipeline/status/outputs/0", failing_output(), "Next: Check that the sink runs")]
#[case("/Target/status/clusterStates/c", refusing("net/p/t"), "Verdict: It streams in part")]
#[case("/Target/status/clusterStates/c", refusing("net/other/t"), "Verdict: It streams.")]
#[case("/Pipeline/status/conditions", condition(READY, "False", "no tunnel"), "Verdict: It streams.")]
#[case("/Target/status/clusterStates/c", failing("LoginRefused"), "Next: Check the login")]
#[case("/Target/status/clusterStates/c", failing("Unreachable"), "Next: Check the address")]
#[case("/Target/status/clusterStates", json!({}), "Verdict: Cluster c is full: no room")]
#[case("/Target/status", json!({"clusters": 0, "conditions": condition(RESOURCES_RESOLVED, "False", "no Secret")}), "Verdict: no Secret")]
fn the_first_fault_on_the_way_is_named(#[case] pointer: &str, #[case] value: Value, #[case] expected: &str) {
    let text = explained("inv-leaf1", pointer, value);
    assert!(text.contains(expected), "{text}");
}

#[rstest]
#[case("Leaf1", "It streams.")]
#[case("192.0.2.1", "It streams.")]
#[case("Leaf 9", "TargetSource inv rejected the device: NoAddress: empty")]
#[case("leaf", "There is no such Target. There is inv-leaf1.")]
fn a_device_is_found_as_people_call_it(#[case] wanted: &str, #[case] expected: &str) {
    let text = explained(wanted, "/Target/spec/suspend", json!(false));
    assert!(text.contains(expected), "{text}");
}
