mod delivery;
mod last_good;
mod trials;
mod warnings;

use fleet_model::{changed_keys, config::SharedConfig, plan::Connection};
use fleet_resources::ObjectKey;
use proptest::prelude::*;
use rstest::rstest;
use serde_json::{Value, json};

use super::*;

#[derive(Clone)]
struct World(Snapshot);

impl World {
    /// One of everything that a Pipeline needs.
    fn new() -> Self {
        let mut world = Self(Snapshot::offline());
        world.put(Kind::Cluster, "c", &json!({"image": "gnmic"}));
        world.put(Kind::TargetProfile, "default", &json!({"credentialsRef": "login"}));
        world.secret("login", &[("username", "admin"), ("password", "secret")]);
        world.put(Kind::Target, "leaf1", &json!({"address": "192.0.2.1:57400", "profile": "default"}));
        world.put(Kind::Subscription, "ports", &json!({"paths": ["/interfaces"]}));
        world.put(Kind::Output, "prom", &json!({"type": "prometheus"}));
        world
    }

    fn put(&mut self, kind: Kind, name: &str, spec: &Value) {
        self.labelled(kind, name, &json!({}), spec);
    }

    fn labelled(&mut self, kind: Kind, name: &str, labels: &Value, spec: &Value) {
        self.insert(kind, name, &json!({"metadata": {"name": name, "labels": labels}, "spec": spec}));
    }

    fn secret(&mut self, name: &str, data: &[(&str, &str)]) {
        let data: BTreeMap<_, _> =
            data.iter().map(|(key, value)| (key, k8s_openapi::ByteString(value.as_bytes().into()))).collect();
        self.insert(Kind::Secret, name, &json!({"metadata": {"name": name}, "data": data}));
    }

    fn insert(&mut self, kind: Kind, name: &str, object: &Value) {
        self.0.insert(&ObjectKey::new(kind, "net", name), &serde_json::from_str(&object.to_string()).unwrap());
    }

    fn remove(&mut self, kind: Kind, name: &str) {
        self.0.remove(&ObjectKey::new(kind, "net", name));
    }

    /// Resolves a complete Pipeline, with `fields` replacing its own.
    fn resolve(&self, fields: &Value) -> Resolution {
        self.resolve_after(Arc::default(), fields)
    }

    fn resolve_after(&self, last_good: Arc<LastGood>, fields: &Value) -> Resolution {
        let mut spec = json!({
            "clusterRef": "c", "enabled": true, "targetSelectors": [{}],
            "subscriptionRefs": ["ports"], "outputs": {"outputRefs": ["prom"]},
        });
        spec.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        let environment = Arc::new(Environment { cluster_domain: "cluster.local".into(), go_defaults: false });
        Resolution::new(
            "net".into(),
            "core".into(),
            serde_json::from_value(spec).unwrap(),
            environment,
            last_good,
            &self.0,
        )
    }

    fn config(&self, fields: &Value) -> Value {
        json!(self.resolve(fields).plan().pipeline.shared)
    }

    fn settings(&self) -> Value {
        match &self.resolve(&json!({})).plan().targets["leaf1"] {
            Connection::Resolved(resolved) => json!(resolved.settings),
            Connection::KeepExisting => panic!("{:?}", self.resolve(&json!({})).problems()),
        }
    }
}

#[test]
fn the_defaults_are_verified_tls_and_sampling() {
    let world = World::new();
    let settings = json!({"username": "admin", "password": "secret", "timeout": 10_000_000_000_u64, "retry-timer": 2_000_000_000, "encoding": "JSON"});
    assert_eq!(world.settings(), settings);
    assert_eq!(
        world.config(&json!({}))["subscriptions"],
        json!({"net/core/ports": {
            "name": "net/core/ports", "paths": ["/interfaces"], "mode": "STREAM", "stream-mode": "SAMPLE", "outputs": ["net/core/prom"],
        }})
    );
    let status = world.resolve(&json!({})).status(1, None, &PipelineStatus::default());
    assert_eq!(
        (status.status.as_str(), status.targets_count, status.subscriptions_count, status.outputs_count),
        ("Active", 1, 1, 1)
    );
}

#[test]
fn every_profile_field_reaches_the_settings() {
    let mut world = World::new();
    let pem = |what: &str| format!("-----BEGIN {what}-----\n");
    world.secret("login", &[("username", "\u{feff}admin\r\n"), ("password", " pass word \n"), ("token", "t")]);
    world.secret("client", &[("tls.crt", &pem("CERTIFICATE"))]);
    let profile = json!({
        "credentialsRef": "login", "timeout": "3s", "retryTimer": "5s", "encoding": "json-ietf", "skipVerify": true,
        "tlsCA": "/etc/ca.pem", "tlsCert": "client", "tlsKey": pem("PRIVATE KEY"),
        "tls": {"serverName": "leaf", "minVersion": "1.2", "maxVersion": "1.3", "cipherSuites": ["TLS_AES_128_GCM_SHA256"]},
        "tcpKeepAlive": "1s", "grpcKeepAlive": {"time": "2s", "timeout": "1s", "permitWithoutStream": true},
        "proxy": "socks5://proxy:1080", "gzipCompression": true, "labels": {"vendor": "acme"},
    });
    world.put(Kind::TargetProfile, "default", &profile);
    let files = world.resolve(&json!({})).plan().files;
    let path = |what| {
        files
            .iter()
            .find(|(_, content)| ***content == *pem(what).as_bytes())
            .map(|(name, _)| format!("/etc/gnmic/target-tls/{name}"))
    };
    assert_eq!(
        world.settings(),
        json!({
            "username": "admin", "password": " pass word ", "token": "t", "timeout": 3_000_000_000_u64, "retry-timer": 5_000_000_000_u64,
            "encoding": "JSON_IETF", "skip-verify": true, "tls-ca": "/etc/ca.pem", "tls-cert": path("CERTIFICATE").unwrap(),
            "tls-key": path("PRIVATE KEY").unwrap(), "tls-server-name": "leaf", "tls-min-version": "1.2", "tls-max-version": "1.3",
            "cipher-suites": ["TLS_AES_128_GCM_SHA256"], "tcp-keepalive": 1_000_000_000,
            "grpc-keepalive": {"time": 2_000_000_000, "timeout": 1_000_000_000, "permit-without-stream": true},
            "proxy": "socks5://proxy:1080", "gzip": true, "event-tags": {"vendor": "acme"},
        })
    );
}

#[test]
fn tls_settings_alone_name_the_system_roots_so_that_the_collector_heeds_them() {
    let mut world = World::new();
    world.put(Kind::TargetProfile, "default", &json!({"tls": {"serverName": "leaf"}}));
    assert_eq!(world.settings()["tls-ca"], "/etc/ssl/certs/ca-certificates.crt");
}

#[test]
fn nested_subscriptions_share_one_stream_and_inherit_what_they_leave_unset() {
    let mut world = World::new();
    world.put(Kind::Subscription, "state", &json!({"paths": ["/state"], "mode": "on-change"}));
    world.put(Kind::Subscription, "counters", &json!({"paths": ["/counters"]}));
    let parent = json!({"paths": ["/own"], "prefix": "/p", "sampleInterval": "1s", "streamSubscriptions": ["state", "counters"]});
    world.put(Kind::Subscription, "ports", &parent);
    let entry = |path, mode| json!({"paths": [path], "stream-mode": mode, "sample-interval": 1_000_000_000});
    assert_eq!(
        world.config(&json!({}))["subscriptions"]["net/core/ports"],
        json!({
            "name": "net/core/ports", "prefix": "/p", "mode": "STREAM", "outputs": ["net/core/prom"],
            "stream-subscriptions": [entry("/own", "SAMPLE"), entry("/state", "ON_CHANGE"), entry("/counters", "SAMPLE")],
        })
    );
}

#[rstest]
#[case("once", json!({"mode": "ONCE"}))]
#[case("poll", json!({"mode": "ONCE", "sample-interval": 10_000_000_000_u64}))]
#[case("target-defined", json!({"mode": "STREAM", "stream-mode": "TARGET_DEFINED"}))]
fn a_sample_interval_goes_only_where_it_means_something(#[case] mode: &str, #[case] mut expected: Value) {
    let mut world = World::new();
    world.put(Kind::Subscription, "ports", &json!({"paths": ["/a"], "mode": mode, "sampleInterval": "1s"}));
    expected["name"] = json!("net/core/ports");
    expected["paths"] = json!(["/a"]);
    expected["outputs"] = json!(["net/core/prom"]);
    assert_eq!(world.config(&json!({}))["subscriptions"]["net/core/ports"], expected);
}

#[test]
fn processors_run_as_named_and_then_as_selected_by_name() {
    let mut world = World::new();
    for name in ["d", "c", "b", "a"] {
        world.labelled(Kind::Processor, name, &json!({"auto": "true"}), &json!({"type": "event-merge"}));
    }
    let selectors = json!([{"matchLabels": {"auto": "true"}}, {}]);
    let config = world.config(&json!({"outputs": {"outputRefs": ["prom"], "processorRefs": ["c", "a", "c"], "processorSelectors": selectors}}));
    assert_eq!(
        config["outputs"]["net/core/prom"]["event-processors"],
        json!(["c", "a", "c", "b", "d"].map(|name| format!("net/core/{name}")))
    );
}

#[test]
fn a_missing_processor_holds_back_what_it_would_have_filtered() {
    let mut world = World::new();
    world.put(Kind::Input, "bus", &json!({"type": "nats"}));
    let inputs = world.resolve(&json!({"inputs": {"inputRefs": ["bus"], "processorRefs": ["gone"]}}));
    assert_eq!(inputs.problems(), [r#"Processor "gone" not found, so the Inputs are held back"#]);
    assert_eq!((inputs.plan().pipeline.shared.inputs.len(), inputs.plan().pipeline.shared.subscriptions.len()), (0, 1));

    let outputs = world.resolve(
        &json!({"inputs": {"inputRefs": ["bus"]}, "outputs": {"outputRefs": ["prom"], "processorRefs": ["gone"]}}),
    );
    assert_eq!(outputs.plan().pipeline.shared, SharedConfig::default());
    assert_eq!(outputs.plan().pipeline.scrapes.len(), 1, "the Service stays");
    assert_eq!(
        outputs.status(1, None, &PipelineStatus::default()).conditions[0].message,
        "The Pipeline has no usable Output"
    );
}

#[rstest]
#[case(json!({"type": "nats", "serviceRef": {"name": "b", "port": "client"}, "serviceSelector": {"matchLabels": {}, "port": "client"}}), "address", "nats://b.net.svc.cluster.local:4222,nats://a.net.svc.cluster.local:4222")]
#[case(json!({"type": "kafka", "serviceRef": {"name": "a", "port": "9092"}}), "address", "a.net.svc.cluster.local:9092")]
#[case(json!({"type": "clickhouse", "serviceRef": {"name": "a", "port": "9092"}}), "address", "a.net.svc.cluster.local:9092")]
#[case(json!({"type": "influxdb", "config": {"tls": {}}, "serviceRef": {"name": "a", "url": "/write"}}), "url", "https://a.net.svc.cluster.local:80/write")]
fn services_become_addresses(#[case] output: Value, #[case] key: &str, #[case] address: &str) {
    let mut world = World::new();
    for name in ["a", "b"] {
        world.put(
            Kind::Service,
            name,
            &json!({"ports": [{"name": "http", "port": 80}, {"name": "client", "port": 4222}]}),
        );
    }
    world.put(Kind::Output, "prom", &output);
    assert_eq!(world.config(&json!({}))["outputs"]["net/core/prom"][key], address);
}

#[rstest]
#[case(Kind::Target, "leaf1", json!({"address": "a:1", "profile": "gone"}), r#"TargetProfile "gone" not found (Target leaf1)"#)]
#[case(Kind::Target, "leaf1", json!({"address": "a", "profile": "default"}), "spec.address: must be host:port (Target leaf1)")]
#[case(Kind::TargetProfile, "default", json!({"credentialsRef": "gone"}), r#"TargetProfile "default": spec.credentialsRef: Secret "gone" not found"#)]
#[case(Kind::TargetProfile, "default", json!({"tlsCA": "login"}), r#"spec.tlsCA: Secret "login" has no key "ca.crt""#)]
#[case(Kind::TargetProfile, "default", json!({"tlsCA": "login/password"}), r#"key "password" of Secret "login" is not PEM text"#)]
#[case(Kind::TargetProfile, "default", json!({"tlsKey": "MIIEvQ+/secret=="}), "spec.tlsKey: is neither PEM text")]
#[case(Kind::Subscription, "ports", json!({"paths": ["/a"], "history": {}}), r#"Subscription "ports": spec.history: "#)]
#[case(Kind::Subscription, "ports", json!({"paths": ["/a", "/b[c"]}), r#"spec.paths[1]: "/b[c" is not a path: a [ is never closed"#)]
#[case(Kind::Subscription, "ports", json!({"paths": ["/a"], "qos": -1}), r#"Subscription "ports" cannot be read: spec.qos: "#)]
#[case(Kind::Subscription, "ports", json!({"streamSubscriptions": ["ports"]}), "cannot be nested")]
#[case(Kind::Output, "prom", json!({"type": "prometheus", "config": {"path": "metrics"}}), "spec.config.path: ")]
#[case(Kind::Output, "prom", json!({"type": "prometheus", "config": {"listen": 9804}}), "spec.config.listen: ")]
#[case(Kind::Output, "prom", json!({"type": "file", "config": {"Event-Processors": ["net/other/x"]}}), "is set by the Pipeline")]
#[case(Kind::Output, "prom", json!({"type": "nats", "serviceRef": {"name": "gone"}}), r#"Service "gone" not found in namespace net"#)]
#[case(Kind::Output, "prom", json!({"type": "file", "config": {"FileName": "/var/log/t.json"}}), "spec.config.filename: must be directly in /tmp")]
#[case(Kind::Output, "prom", json!({"type": "influxdb", "config": {"health-check-period": "30s"}}), "spec.config.health-check-period: ")]
#[case(Kind::Output, "prom", json!({"type": "clickhouse", "config": {"table": "if-stats"}}), "spec.config.table: may have only")]
#[case(Kind::Output, "prom", json!({"type": "kafka", "config": {"sync-producer": true}}), "spec.config.sync-producer: ")]
#[case(Kind::Output, "prom", json!({"type": "kafka", "config": {"topic-prefix": "t"}}), "spec.config.topic-prefix: gives topics with a /")]
#[case(Kind::Output, "prom", json!({"type": "kafka", "config": {"buffer-size": -1}}), "spec.config.buffer-size: must not be negative")]
#[case(Kind::Output, "prom", json!({"type": "kafka", "configFrom": [{"path": "a", "secretKeyRef": {"name": "login", "key": "k"}}]}), "spec.configFrom[0]: ")]
fn what_cannot_work_is_held_back_and_named(
    #[case] kind: Kind,
    #[case] name: &str,
    #[case] spec: Value,
    #[case] expected: &str,
) {
    let mut world = World::new();
    world.put(kind, name, &spec);
    let status = world.resolve(&json!({})).status(1, None, &PipelineStatus::default());
    let resolved = &status.conditions[1];
    assert_eq!((status.status.as_str(), resolved.status.as_str()), ("Incomplete", "False"));
    assert!(resolved.message.contains(expected), "{}", resolved.message);
    assert!(!resolved.message.contains("secret"), "{}", resolved.message);
}

#[rstest]
#[case("processors", "name")]
#[case("Processors", "NAME")]
#[case("proce\u{17f}sors", "name")]
fn combinations_call_their_pipelines_copies_and_never_themselves(#[case] list: &str, #[case] name: &str) {
    let mut world = World::new();
    let combine = |inner| json!({"type": "event-combine", "config": {list: [{name: inner}]}});
    world.put(Kind::Processor, "outer", &combine("inner"));
    world.put(Kind::Processor, "inner", &json!({"type": "event-ieee-float32"}));
    let fields = json!({"outputs": {"outputRefs": ["prom"], "processorRefs": ["outer"]}});
    let processors = world.config(&fields)["processors"].take();
    assert_eq!(processors["net/core/outer"]["event-combine"][list], json!([{name: "net/core/inner"}]));
    assert_eq!(processors["net/core/inner"], json!({"event-ieeefloat32": {}}));

    world.put(Kind::Processor, "inner", &combine("outer"));
    assert!(world.resolve(&fields).problems()[0].contains("combines itself"));
}

#[test]
fn a_dangling_reference_costs_only_itself_and_restarts_nothing_when_it_resolves() {
    let mut world = World::new();
    let fields = json!({"targetRefs": ["leaf9"], "outputs": {"outputRefs": ["prom", "later"]}});
    let before = world.resolve(&fields);
    assert_eq!(before.problems(), [r#"Output "later" not found"#, r#"Target "leaf9" not found"#]);
    assert_eq!(before.status(1, None, &PipelineStatus::default()).status, "Active");
    world.put(Kind::Output, "later", &json!({"type": "file"}));
    assert_eq!(
        world.resolve(&fields).plan().pipeline.shared.subscriptions,
        before.plan().pipeline.shared.subscriptions
    );
}

#[test]
fn one_changed_target_leaves_the_rest_of_the_plan_untouched() {
    let mut world = World::new();
    let mut resolution = world.resolve(&json!({}));
    let before = resolution.plan();
    world.put(Kind::Target, "leaf2", &json!({"address": "192.0.2.2:57400", "profile": "default"}));
    assert!(!resolution.update(&world.0));
    let after = resolution.plan();
    assert!(Arc::ptr_eq(&before.pipeline, &after.pipeline));
    assert_eq!(changed_keys(&before.targets, &after.targets).map(|name| &**name).collect::<Vec<_>>(), ["leaf2"]);
}

#[test]
fn a_setting_from_a_secret_reaches_the_collector_and_not_the_status() {
    let mut world = World::new();
    let from = json!([{"path": "sasl.word", "secretKeyRef": {"name": "login", "key": "password"}}]);
    world.put(
        Kind::Output,
        "prom",
        &json!({"type": "kafka", "config": {"sasl": {"user": "u"}, "token": "inline"}, "configFrom": from}),
    );
    assert_eq!(world.config(&json!({}))["outputs"]["net/core/prom"]["sasl"], json!({"user": "u", "word": "secret"}));
    let fault = PluginFault::StartFailed("bad login u:secret, inline".into());
    let feedback =
        PipelineFeedback { plugin_faults: [("net/core/prom".into(), fault)].into(), ..PipelineFeedback::default() };
    let status = world.resolve(&json!({})).status(1, Some(&feedback), &PipelineStatus::default());
    assert_eq!(status.outputs[0].message.as_deref(), Some("bad login u:****, ****"));
    assert_eq!(
        (&*status.status, &*status.conditions[0].message),
        ("Error", r#"Output "prom": bad login u:****, ****"#)
    );
}

proptest! {
    #[test]
    fn following_changes_gives_what_resolving_afresh_does(
        batches in prop::collection::vec(prop::collection::vec((0..8_u8, "[abc]", "[abc]", "[xy]"), 1..4), 1..12),
    ) {
        let mut world = World::new();
        let fields = json!({"targetRefs": ["a"], "targetSelectors": [{"matchLabels": {"role": "x"}}], "subscriptionSelectors": [{}]});
        let mut followed = world.resolve(&fields);
        let mut interests = followed.interests();
        for batch in batches {
            for (change, name, other, value) in batch {
                match change {
                    0 | 1 => world.labelled(Kind::Target, &name, &json!({"role": value}), &json!({"address": "a:1", "profile": other})),
                    2 => world.put(Kind::TargetProfile, &name, &json!({"credentialsRef": other})),
                    3 => world.secret(&name, &[("password", &value)]),
                    4 => world.put(Kind::Subscription, &name, &json!({"paths": [value]})),
                    5 => world.remove(Kind::Target, &name),
                    6 => world.remove(Kind::TargetProfile, &name),
                    _ => world.remove(Kind::Secret, &name),
                }
            }
            let last_good = Arc::clone(followed.last_good());
            if followed.update(&world.0) {
                interests = followed.interests();
            }
            let fresh = world.resolve_after(last_good, &fields);
            prop_assert_eq!(followed.plan().targets, fresh.plan().targets);
            prop_assert_eq!(followed.plan().pipeline, fresh.plan().pipeline);
            prop_assert_eq!(followed.status(1, None, &PipelineStatus::default()), fresh.status(1, None, &PipelineStatus::default()));
            prop_assert_eq!(&interests, &fresh.interests());
        }
    }
}
