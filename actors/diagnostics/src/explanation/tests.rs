use fleet_resources::{
    Kind, ObjectKey,
    condition::{CAPACITY_EXHAUSTED, READY, RESOURCES_RESOLVED},
};
use rstest::rstest;
use serde_json::{Value, json};

use super::*;
use crate::{
    Line,
    world::{World, condition, failing, flowing, now, refusing},
};

fn failing_output() -> Value {
    json!([{"name": "o", "state": "Failing", "cause": "SinkUnavailable", "message": "404"}])
}

fn text(lines: &[Line]) -> String {
    lines.iter().map(|line| format!("{}: {}", line.label.trim(), line.text)).collect::<Vec<_>>().join("\n")
}

/// A discovered Target that streams, and a device that its source rejects.
fn world() -> World {
    let mut world = World::new();
    world.target("inv-leaf1", &json!({"role": "leaf", "site": "Z-rich"}), flowing());
    let annotations = json!({"operator.gnmic.dev/discovered-name": "Leaf1", "operator.gnmic.dev/label.site": "Zürich"});
    world.set(Kind::Target, "inv-leaf1", "/metadata/annotations", annotations);
    world.own("inv-leaf1");
    world.reject(&["Leaf 9"]);
    world.set(Kind::Cluster, "c", "/status/conditions", condition(CAPACITY_EXHAUSTED, "True", "no room"));
    world
}

fn explained(world: &World, wanted: &str) -> String {
    let snapshot = world.snapshot();
    let key = find(&snapshot, &"net".into(), wanted);
    text(&TargetExplanation::of(&snapshot, &key, &Err("forbidden".to_owned())).lines(now()))
}

#[rstest]
#[case(Kind::Target, "/spec/suspend", json!(false), "Verdict: It streams.\nSource: inv, as \"Leaf1\"")]
#[case(Kind::Target, "/spec/suspend", json!(false), "site=Zürich")]
#[case(Kind::Target, "/spec/suspend", json!(false), "Live figures: none: forbidden")]
#[case(Kind::Target, "/spec/suspend", json!(true), "Verdict: It is suspended.\nNext: To resume it: gnmic-fleet resume inv-leaf1 -n net")]
#[case(Kind::Target, "/spec/suspension", json!({"until": "2026-01-01T02:00:00Z"}), "Suspension: ended at 02:00 UTC")]
#[case(Kind::Target, "/metadata/labels/role", json!("lef"), "Next: Pipeline p comes closest. It needs the label role=leaf (it has lef).")]
#[case(Kind::Target, "/metadata/labels/role", json!("Leaf"), "(it has role=Leaf, in another letter case)")]
#[case(Kind::Pipeline, "/spec/enabled", json!(false), "Verdict: Pipeline p selects it, but is not enabled.")]
#[case(
    Kind::Pipeline,
    "/status/outputs",
    failing_output(),
    "Output o of Pipeline p is failing.\nCause: 404\nNext: Check that the sink runs"
)]
#[case(
    Kind::Target,
    "/status/clusterStates/c",
    refusing("net/p/t"),
    "It is partial: request refused, in Subscription t.\nCause: no such path"
)]
#[case(Kind::Target, "/status/clusterStates/c", refusing("net/other/t"), "Verdict: It streams.")]
#[case(Kind::Pipeline, "/status/conditions", condition(READY, "False", "no tunnel"), "Verdict: It streams.")]
#[case(
    Kind::Target,
    "/status/clusterStates/c",
    failing("LoginRefused"),
    "Cause: any words\nNext: Check the login in Secret login."
)]
#[case(
    Kind::Target,
    "/status/clusterStates/c",
    failing("Unreachable"),
    "It is silent: unreachable.\nCause: any words\nNext: Check the address"
)]
#[case(Kind::Target, "/status/clusterStates", json!({}), "Verdict: It is silent: Cluster full, in Cluster c.\nCause: no room")]
#[case(Kind::Target, "/status", json!({"conditions": condition(RESOURCES_RESOLVED, "False", "no Secret")}), "Cause: no Secret")]
fn the_first_fault_on_the_way_is_named(
    #[case] kind: Kind,
    #[case] pointer: &str,
    #[case] value: Value,
    #[case] expected: &str,
) {
    let mut world = world();
    world.set(kind, if kind == Kind::Target { "inv-leaf1" } else { "p" }, pointer, value);
    let text = explained(&world, "inv-leaf1");
    assert!(text.starts_with("Verdict: ") && text.contains(expected), "{text}");
}

#[rstest]
#[case("Leaf1", "It streams.")]
#[case("192.0.2.1", "It streams.")]
#[case("Leaf 9", "TargetSource inv rejected the device: MissingAddress: empty")]
#[case("inv-leaf-9", "TargetSource inv rejected the device")]
#[case("leaf", "Similar: inv-leaf1")]
#[case("Ελλάδα", "There is no such Target.")]
fn a_device_is_found_as_people_call_it(#[case] wanted: &str, #[case] expected: &str) {
    let text = explained(&world(), wanted);
    assert!(text.contains(expected), "{text}");
}

#[test]
fn a_broken_pipeline_is_neither_a_healthy_devices_problem_nor_the_one_to_join() {
    let mut world = world();
    world.dangling_pipeline("a-dangling");
    let healthy = explained(&world, "Leaf1");
    assert!(healthy.starts_with("Verdict: It streams.") && !healthy.contains("not found"), "{healthy}");
    world.set(Kind::Target, "inv-leaf1", "/metadata/labels/role", json!("LEAF"));
    assert!(explained(&world, "Leaf1").contains("Next: Pipeline p comes closest"));
}

#[test]
fn a_target_whose_device_is_rejected_now_says_so() {
    let mut world = world();
    world.reject(&["Leaf1"]);
    let text = explained(&world, "Leaf1");
    assert!(text.contains("Rejected: the inventory now gives no usable device: MissingAddress: empty"), "{text}");
}

#[test]
fn the_history_has_durations_and_a_state_outlasts_a_change_of_pod() {
    let mut world = world();
    let entry = |time, state, pod| json!({"since": format!("2026-01-01T{time}Z"), "state": state, "pod": pod});
    let mut gap = entry("02:40:00", "Silent", "gnmic-c-1");
    gap["cause"] = json!("LoginRefused");
    let history = json!([entry("02:50:00", "Flowing", "gnmic-c-0"), entry("02:44:12", "Flowing", "gnmic-c-1"), gap]);
    world.set(Kind::Target, "inv-leaf1", "/status/history", history);
    let text = explained(&world, "Leaf1");
    assert!(text.contains("State: flowing since 02:44 UTC, for 15m48s"), "{text}");
    assert!(text.ends_with(": 2026-01-01 02:40:00 UTC: Silent (LoginRefused) for 4m12s on gnmic-c-1"), "{text}");
}

#[rstest]
#[case(Kind::Pipeline, "dangling", "Problem: Subscription \"x\" not found")]
#[case(Kind::Pipeline, "p", "Output: o: Failing, 404")]
#[case(Kind::Output, "o", "Pipeline: p: Failing, 404")]
#[case(Kind::TargetSource, "inv", "Problem: rejected devices: 1 (since 02:00 UTC)\nNext: Correct it in the inventory")]
#[case(Kind::Cluster, "c", "Next: Raise the Cluster's replicas")]
#[case(Kind::Cluster, "c", "Pod: gnmic-c-0: 1 of 1 flowing")]
fn other_objects_are_explained_too(#[case] kind: Kind, #[case] name: &str, #[case] expected: &str) {
    let mut world = world();
    world.dangling_pipeline("dangling");
    world.set(Kind::Pipeline, "p", "/status/outputs", failing_output());
    let key = ObjectKey::new(kind, "net", name);
    let explanation = ObjectExplanation::of(&world.snapshot(), &key, &Err("forbidden".to_owned())).unwrap();
    let text = text(&[explanation.conclusion(now()), explanation.details(now())].concat());
    assert!(text.contains(expected), "{text}");
}
