use super::*;

fn without_warnings() -> World {
    let mut world = World::new();
    world.put(Kind::Subscription, "ports", &json!({"paths": ["/a"], "sampleInterval": "10s"}));
    assert_eq!(world.resolve(&json!({})).warnings(), [""; 0]);
    world
}

#[rstest]
#[case(Kind::Output, "prom", json!({"type": "kafka", "config": {"adress": "a"}}), r#"Output "prom": spec.config.adress: is unknown to gNMIc 0.47, which ignores it; did you mean address?"#)]
#[case(Kind::Output, "prom", json!({"type": "influxdb", "config": {"token": "${TOKEN}"}}), "spec.config.token: has a ${VARIABLE}")]
#[case(Kind::Subscription, "ports", json!({"paths": ["/a"]}), "spec.sampleInterval: is not set")]
#[case(Kind::Target, "leaf2", json!({"address": "192.0.2.1:57400", "profile": "default"}), "comes twice: 192.0.2.1:57400")]
fn what_is_probably_a_mistake_runs_with_a_warning(
    #[case] kind: Kind,
    #[case] name: &str,
    #[case] spec: Value,
    #[case] expected: &str,
) {
    let mut world = without_warnings();
    let mut resolution = world.resolve(&json!({}));
    world.put(kind, name, &spec);
    resolution.update(&world.0);
    let status = resolution.status(1, None, &PipelineStatus::default());
    assert_eq!((&*status.status, &*status.conditions[1].status), ("Active", "True"));
    assert!(matches!(&*status.warnings, [warning] if warning.contains(expected)), "{:?}", status.warnings);

    resolution.update(&without_warnings().0);
    assert_eq!(resolution.warnings(), [""; 0]);
}

#[rstest]
#[case(&[("user", "admin"), ("password", "p")], Some("has a password and no username"))]
#[case(&[("username", "admin"), ("pass", "p")], Some("has a username and no password"))]
#[case(&[("username", "admin"), ("token", "t")], None)]
fn half_a_login_is_named(#[case] data: &[(&str, &str)], #[case] expected: Option<&str>) {
    let mut world = without_warnings();
    world.secret("login", data);
    let expected =
        expected.map(|words| format!(r#"TargetProfile "default": spec.credentialsRef: Secret "login" {words}"#));
    assert_eq!(world.resolve(&json!({})).warnings(), Vec::from_iter(expected));
}

#[test]
fn a_password_from_a_secret_may_look_like_a_variable() {
    let mut world = without_warnings();
    world.secret("database", &[("token", "${ABC}")]);
    let from = json!([{"path": "token", "secretKeyRef": {"name": "database", "key": "token"}}]);
    world.put(Kind::Output, "prom", &json!({"type": "influxdb", "configFrom": from}));
    assert_eq!(world.resolve(&json!({})).warnings(), [""; 0]);
}
