use super::*;

/// A Pipeline with one object of each kind that has a last good version, and all that those can depend on.
fn whole() -> (World, Value) {
    let mut world = World::new();
    world.put(Kind::Service, "bus", &json!({"ports": [{"port": 4222}]}));
    world.secret("bus", &[("password", "hush")]);
    let password = json!([{"path": "password", "secretKeyRef": {"name": "bus", "key": "password"}}]);
    world.put(Kind::Output, "bus", &json!({"type": "nats", "serviceRef": {"name": "bus"}, "configFrom": password}));
    world.put(Kind::Input, "branch", &json!({"type": "nats", "config": {"format": "proto"}}));
    world.put(Kind::Processor, "quiet", &json!({"type": "event-drop", "config": {"value-names": ["errors"]}}));
    let outputs = json!({"outputRefs": ["prom", "bus"], "processorRefs": ["quiet"]});
    (world, json!({"outputs": outputs, "inputs": {"inputRefs": ["branch"]}}))
}

fn held(resolution: &Resolution) -> Vec<String> {
    let status = resolution.status(1, None, &PipelineStatus::default());
    status.held_changes.iter().map(|change| format!("{} {}", change.kind, change.name)).collect()
}

/// What the next operator reads back.
fn stored(resolution: &Resolution) -> Arc<LastGood> {
    serde_json::from_str(&json!(resolution.last_good()).to_string()).unwrap()
}

#[rstest]
#[case(Kind::Subscription, "ports", Some(json!({"paths": ["/a[b=c"]})), "Subscription ports")]
#[case(Kind::Subscription, "ports", Some(json!({"paths": "/a"})), "Subscription ports")]
#[case(Kind::Output, "prom", Some(json!({"type": "prometheus", "config": {"path": "metrics"}})), "Output prom")]
#[case(Kind::Output, "prom", Some(json!({"type": "prometheus", "config": {"expiration": "1d"}})), "Output prom")]
#[case(Kind::Input, "branch", Some(json!({"type": "stan"})), "Input branch")]
#[case(Kind::Processor, "quiet", Some(json!({"type": "event-drop", "config": {"value-names": "a"}})), "Processor quiet")]
#[case(Kind::TargetProfile, "default", Some(json!({"tlsCA": "gone"})), "TargetProfile default")]
#[case(Kind::Secret, "login", None, "TargetProfile default")]
#[case(Kind::Secret, "bus", None, "Output bus")]
#[case(Kind::Service, "bus", None, "Output bus")]
fn a_mistake_changes_nothing_that_runs_also_after_a_restart(
    #[case] kind: Kind,
    #[case] name: &str,
    #[case] spec: Option<Value>,
    #[case] expected: &str,
) {
    let (mut world, fields) = whole();
    let good = world.clone();
    let mut followed = world.resolve(&fields);
    let before = followed.plan();
    match spec {
        Some(spec) => world.put(kind, name, &spec),
        None => world.remove(kind, name),
    }
    followed.update(&world.0);
    let restarted = world.resolve_after(stored(&followed), &fields);
    for resolution in [&followed, &restarted] {
        assert_eq!((&resolution.plan().pipeline, &resolution.plan().targets), (&before.pipeline, &before.targets));
        assert_eq!(held(resolution), [expected]);
        assert_eq!(resolution.secrets(), ["hush"]);
    }

    followed.update(&good.0);
    assert_eq!(held(&followed), [""; 0]);
}

#[test]
fn status_names_both_generations_and_the_reason() {
    let mut world = World::new();
    let edit = |world: &mut World, generation: i64, path: &str| {
        let metadata = json!({"name": "ports", "generation": generation});
        world.insert(Kind::Subscription, "ports", &json!({"metadata": metadata, "spec": {"paths": [path]}}));
    };
    edit(&mut world, 3, "/a");
    let mut resolution = world.resolve(&json!({}));
    edit(&mut world, 4, "/a[b");
    resolution.update(&world.0);
    let status = resolution.status(1, None, &PipelineStatus::default());
    let message = r#"spec.paths[0]: "/a[b" is not a path: a [ is never closed"#;
    assert_eq!(
        json!(status.held_changes),
        json!([{"kind": "Subscription", "name": "ports", "generation": 4, "runningGeneration": 3, "reason": "Unusable", "message": message}])
    );
    assert_eq!((&*status.status, &*status.conditions[1].status), ("Active", "False"));
}

#[test]
fn a_target_that_is_added_gets_the_last_good_profile() {
    let mut world = World::new();
    let mut resolution = world.resolve(&json!({}));
    world.remove(Kind::Secret, "login");
    resolution.update(&world.0);
    world.put(Kind::Target, "leaf2", &json!({"address": "192.0.2.2:57400", "profile": "default"}));
    resolution.update(&world.0);
    let Connection::Resolved(resolved) = &resolution.plan().targets["leaf2"] else { panic!("unresolved") };
    assert_eq!(json!(resolved.settings)["password"], "secret");
}

#[rstest]
#[case(Kind::Subscription, "ports", "/subscriptions/net~1core~1ports")]
#[case(Kind::Output, "bus", "/outputs/net~1core~1bus")]
#[case(Kind::Input, "branch", "/inputs/net~1core~1branch")]
#[case(Kind::Processor, "quiet", "/outputs/net~1core~1prom")]
fn what_is_deleted_stops(#[case] kind: Kind, #[case] name: &str, #[case] pointer: &str) {
    let (mut world, fields) = whole();
    let mut resolution = world.resolve(&fields);
    let runs = |resolution: &Resolution| json!(resolution.plan().pipeline.shared).pointer(pointer).is_some();
    assert!(runs(&resolution));
    world.remove(kind, name);
    resolution.update(&world.0);
    assert!(!runs(&resolution));
}

#[test]
fn an_object_that_is_made_again_has_no_past() {
    let mut world = World::new();
    let earlier = stored(&world.resolve(&json!({})));
    let metadata = json!({"name": "ports", "uid": "another"});
    world.insert(Kind::Subscription, "ports", &json!({"metadata": metadata, "spec": {"paths": ["/a[b"]}}));
    assert!(world.resolve_after(earlier, &json!({})).plan().pipeline.shared.subscriptions.is_empty());
}

#[test]
fn an_old_output_does_not_bypass_a_new_processor() {
    let (mut world, fields) = whole();
    world.put(Kind::Output, "bus", &json!({"type": "nats", "config": {"format": "proto"}}));
    let earlier = stored(&world.resolve(&json!({"outputs": {"outputRefs": ["bus"]}})));
    world.put(Kind::Output, "bus", &json!({"type": "nats", "serviceRef": {"name": "gone"}}));
    let outputs = json!(world.resolve_after(earlier, &fields).plan().pipeline.shared.outputs);
    assert_eq!(outputs.as_object().unwrap().keys().collect::<Vec<_>>(), ["net/core/prom"]);
}

/// Users' Secrets hold this format. Add a file when it changes, and never edit one.
#[test]
fn the_stored_format_is_still_read() {
    let (mut world, fields) = whole();
    let before = world.resolve(&fields).plan();
    for (kind, name) in
        [(Kind::Subscription, "ports"), (Kind::Output, "prom"), (Kind::Input, "branch"), (Kind::Processor, "quiet")]
    {
        world.put(kind, name, &json!({"type": 0, "paths": 0}));
    }
    world.remove(Kind::Secret, "login");
    world.remove(Kind::Secret, "bus");
    let after = world.resolve_after(serde_json::from_str(include_str!("last_good.json")).unwrap(), &fields).plan();
    assert_eq!((after.pipeline, after.targets), (before.pipeline, before.targets));
}
