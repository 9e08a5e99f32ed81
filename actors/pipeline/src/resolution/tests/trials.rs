//! Which changes wait for a trial, and what runs meanwhile.

use fleet_model::trial::{Candidate, TrialFailure};

use super::*;

fn fields() -> Value {
    json!({"outputs": {"outputRefs": ["prom", "bus"], "processorRefs": ["drop"]}})
}

fn running() -> (World, Resolution) {
    let mut world = World::new();
    world.secret("other", &[("username", "admin"), ("password", "other")]);
    world.put(Kind::Output, "bus", &json!({"type": "nats", "config": {"address": "old:4222"}}));
    world.put(Kind::Processor, "drop", &json!({"type": "event-drop", "config": {"value-names": ["a"]}}));
    let mut resolution = world.resolve(&fields());
    resolution.note_running();
    (world, resolution)
}

fn collected(resolution: &Resolution) -> (Connection, SharedConfig) {
    let plan = resolution.plan();
    (plan.targets["leaf1"].clone(), plan.pipeline.shared.clone())
}

#[rstest]
#[case(Kind::Subscription, "ports", json!({"paths": ["/new"]}), true)]
#[case(Kind::Output, "bus", json!({"type": "nats", "config": {"address": "new:4222"}}), true)]
#[case(Kind::TargetProfile, "default", json!({"credentialsRef": "login", "insecure": true}), true)]
#[case(Kind::TargetProfile, "default", json!({"credentialsRef": "other"}), true)]
#[case(Kind::TargetProfile, "default", json!({"credentialsRef": "login", "labels": {"site": "a"}}), false)]
#[case(Kind::Output, "prom", json!({"type": "prometheus", "config": {"metric-prefix": "a"}}), false)]
#[case(Kind::Processor, "drop", json!({"type": "event-drop", "config": {"value-names": ["b"]}}), false)]
fn an_edit_that_could_be_refused_waits_until_it_is_accepted(
    #[case] kind: Kind,
    #[case] name: &str,
    #[case] spec: Value,
    #[case] waits: bool,
) {
    let (mut world, mut resolution) = running();
    let before = collected(&resolution);
    world.put(kind, name, &spec);
    let after = collected(&world.resolve(&fields()));
    assert_ne!(before, after);

    resolution.update(&world.0);
    assert_eq!(collected(&resolution), if waits { before } else { after.clone() });
    let stored = serde_json::from_value(json!(resolution.last_good())).unwrap();
    assert_eq!(collected(&world.resolve_after(stored, &fields())), collected(&resolution), "after a restart");
    let mut immediate = fields();
    immediate["changes"] = json!("Immediate");
    assert_eq!(collected(&world.resolve_after(Arc::clone(resolution.last_good()), &immediate)), after);

    for change in resolution.changes() {
        resolution.accept(&change, &world.0);
    }
    assert_eq!((collected(&resolution), resolution.changes()), (after, Vec::new()));
}

#[test]
fn nothing_waits_before_a_collector_has_run_the_pipeline() {
    let mut world = World::new();
    let mut resolution = world.resolve(&json!({}));
    world.put(Kind::Subscription, "ports", &json!({"paths": ["/new"]}));
    resolution.update(&world.0);
    assert_eq!(resolution.changes(), []);
}

#[test]
fn a_rotated_password_reaches_the_version_that_runs() {
    let (mut world, mut resolution) = running();
    world.put(Kind::TargetProfile, "default", &json!({"credentialsRef": "login", "insecure": true}));
    world.secret("login", &[("username", "admin"), ("password", "rotated")]);
    resolution.update(&world.0);
    let (Connection::Resolved(resolved), _) = collected(&resolution) else { panic!("unresolved") };
    assert_eq!((resolved.settings.password.reveal(), resolved.settings.insecure), ("rotated", false));
}

#[test]
fn an_output_on_trial_bypasses_no_processor_and_its_failure_shows_no_secret() {
    let (mut world, mut resolution) = running();
    world.put(Kind::Output, "bus", &json!({"type": "nats", "config": {"address": "new:4222", "password": "hunter2"}}));
    resolution.update(&world.0);
    let change = resolution.changes().remove(0);
    let Some(Candidate::Output { key, pipeline }) = resolution.candidate(&change, &world.0) else {
        panic!("no Output")
    };
    let output = json!(pipeline.shared.outputs[&key]);
    assert_eq!([&output["address"], &output["event-processors"]], [&json!("new:4222"), &json!(["net/core/drop"])]);
    let message = resolution.describe(&change, &TrialFailure::CollectorEnded { pod: "hunter2".into() });
    assert_eq!(message, "the collector in **** ended or froze while it ran it");
}
