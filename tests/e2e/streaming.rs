//! Telemetry flows, and a change touches only what it is about.

use fleet_resources::Kind::{
    Cluster, Output, Pipeline, Processor, Secret, Service, StatefulSet, Subscription, Target, TargetProfile,
};
use fleet_simulator::{Change, DeviceSpec, Security};
use fleet_testkit::{Devices, Metrics, PASSWORD, holds_for, site::Site, until_equal};
use futures::{StreamExt, stream};
use serde_json::{Value, json};

#[tokio::test]
async fn one_device_streams_through_every_layer() {
    let site = Site::new("one", 1).await;
    site.targets(&site.devices.add_many("d", 1).await, "default").await;
    site.patch(TargetProfile, "default", json!({"spec": {"encoding": "json-ietf", "labels": {"vendor": "acme"}}}))
        .await;
    let tag = |value| json!({"type": "event-add-tag", "config": {"value-names": [".*"], "add": {"last": value}, "overwrite": true}});
    site.put(Processor, "x", tag("x")).await;
    site.put(Processor, "y", tag("y")).await;
    let outputs = json!({"outputRefs": ["prom"], "processorRefs": ["y"], "processorSelectors": [{}]});
    site.pipeline("p", json!({"labels": {"team": "core"}, "outputs": outputs})).await;

    let stream = site.devices.until(&[("/a", 1)]).await.remove(0);
    assert_eq!(
        (&*stream.encoding, &*stream.paths[0].mode, stream.paths[0].sample_nanos),
        ("JSON_IETF", "SAMPLE", 2_000_000_000)
    );
    assert_eq!(site.pod_ips().await, [stream.client.ip().to_string()]);

    let service = site.until(Service, "gnmic-c-prom-p-prom", "/kind", json!("Service")).await;
    let url = format!(
        "http://{}:{}/metrics",
        service["spec"]["clusterIP"].as_str().unwrap(),
        service["spec"]["ports"][0]["port"]
    );
    let series = r#"a_in_octets{last="x",source="one/d0",subscription_name="one/p/a",team="core",vendor="acme"}"#;
    until_equal(series, true, async || Metrics::scrape(&url).await.0.iter().any(|line| line.starts_with(series))).await;

    let target = site.until(Target, "d0", "/status/connectionState", json!("READY")).await;
    let state = &target["status"]["clusterStates"]["c"];
    assert_eq!((&state["pod"], &state["subscriptions"]), (&json!("gnmic-c-0"), &json!({"one/p/a": "running"})));
    assert_eq!(site.until_ready().await["status"]["readyReplicas"], 1);

    site.delete(Cluster, "c").await;
    site.devices.until(&[]).await;
    site.until(StatefulSet, "gnmic-c", "", Value::Null).await;
    site.until(Pipeline, "p", "/status/status", json!("Error")).await;
    site.until_target_status("d0", json!({"clusters": 0})).await;
}

#[tokio::test]
async fn six_hundred_targets_at_once_each_stream_once_and_all_go_at_once() {
    let site = Site::new("crowd", 2).await;
    let devices = site.devices.add_many("d", 600).await;
    site.targets(&devices, "default").await;
    site.pipeline("p", json!({"enabled": false})).await;
    site.until_ready().await;
    let collectors = site.collectors().await;

    site.pipeline("p", json!({})).await;
    let streams = site.devices.until(&[("/a", 600)]).await;
    let sources = site.keys(devices.iter().map(|device| &device.name));
    until_equal("all sources to be scraped", true, async || site.scrape("p", "prom").await.values("source") == sources)
        .await;
    for pod in site.pod_ips().await {
        assert_eq!(streams.iter().filter(|stream| stream.client.ip().to_string() == pod).count(), 300);
    }
    site.until_ready_targets(600).await;
    assert_eq!(site.until_ready().await["status"]["targetsCount"], 600);
    assert!(site.devices.devices().await.unwrap().iter().all(|device| device.streams_opened == 1));

    // The API server deletes a collection one object after another, which on a busy machine outlasts the call.
    stream::iter(&devices).for_each_concurrent(8, |device| site.delete(Target, &device.name)).await;
    site.devices.until(&[]).await;
    site.until(Cluster, "c", "/status/targetsCount", json!(0)).await;
    assert_eq!(site.collectors().await, collectors);
}

#[tokio::test]
async fn thirty_edits_of_a_subscription_leave_no_dead_stream() {
    let site = Site::streaming("edits", 1, 50).await;
    let collectors = site.collectors().await;
    for edit in 0..30 {
        site.subscription("a", &format!("/v{edit}")).await;
        site.devices.until(&[(&format!("/v{edit}"), 50)]).await;
    }
    // And a burst, in which edits overtake their delivery.
    for edit in 0..30 {
        site.subscription("a", &format!("/burst{edit}")).await;
    }
    let streams = site.devices.until(&[("/burst29", 50)]).await;
    holds_for(5, "the streams", streams, async || site.devices.open().await).await;
    site.until_ready_targets(50).await;
    assert_eq!(site.collectors().await, collectors);
}

#[tokio::test]
async fn a_change_to_one_target_or_secret_restarts_no_other_stream_and_no_pod() {
    let site = Site::streaming("bystanders", 2, 20).await;
    let (others, collectors) = (site.devices.open().await, site.collectors().await);
    let extra = site.devices.add_many("extra", 2).await;
    // Waits until the one changing Target streams from `device`, with that device's `id`th stream.
    let only = async |expected: Option<(&str, u64)>| {
        let expected = Vec::from_iter(expected.map(|(device, id)| (device.to_owned(), id)));
        let open = async || {
            site.devices
                .open()
                .await
                .into_iter()
                .filter(|it| !others.contains(it))
                .map(|it| (it.device, it.id))
                .collect::<Vec<_>>()
        };
        until_equal("the extra stream", expected, open).await;
        site.devices.assert_undisturbed(&others).await;
    };

    site.profile("own", PASSWORD).await;
    site.targets(&extra[..1], "own").await;
    only(Some(("extra0", 0))).await;
    site.patch(Target, "extra0", json!({"spec": {"address": extra[1].address}})).await;
    only(Some(("extra1", 0))).await;
    site.patch(Target, "extra0", json!({"metadata": {"labels": {"role": "retired"}}})).await;
    only(None).await;
    site.patch(Target, "extra0", json!({"metadata": {"labels": {"role": "leaf"}}})).await;
    only(Some(("extra1", 1))).await;
    site.devices.make("extra1", Change::Password("rotated".into())).await;
    site.profile("own", "rotated").await;
    only(Some(("extra1", 2))).await;
    site.delete(Target, "extra0").await;
    only(None).await;

    site.until_ready().await;
    assert_eq!(site.collectors().await, collectors);
}

#[tokio::test]
async fn what_is_missing_is_named_and_everything_else_goes_on() {
    let site = Site::streaming("missing", 1, 2).await;
    let streams = site.devices.open().await;
    site.targets(&site.devices.add_many("orphan", 1).await, "later").await;
    site.pipeline("p", json!({"subscriptionRefs": ["a", "typo"], "targetRefs": ["ghost"]})).await;
    site.until_condition(Target, "orphan0", ("ResourcesResolved", "False"), r#"TargetProfile "later" not found"#).await;
    for words in
        [r#"Subscription "typo" not found"#, r#"Target "ghost" not found"#, r#""later" not found (Target orphan0)"#]
    {
        assert_eq!(
            site.until_condition(Pipeline, "p", ("ResourcesResolved", "False"), words).await["status"]["status"],
            "Active"
        );
    }
    site.targets(&site.devices.add_many("new", 1).await, "default").await;
    site.devices.until(&[("/a", 3)]).await;
    site.until_ready().await;

    // Streaming Targets keep their last settings, also through the apply that a removal takes.
    site.delete(Secret, "default").await;
    site.until_condition(Target, "d0", ("ResourcesResolved", "False"), r#"Secret "default" not found"#).await;
    site.delete(Target, "new0").await;
    site.devices.until(&[("/a", 2)]).await;

    site.profile("default", PASSWORD).await;
    site.profile("later", PASSWORD).await;
    site.devices.until(&[("/a", 3)]).await;
    site.until(Target, "orphan0", "/status/conditions", Value::Null).await;
    site.until_ready_targets(3).await;
    site.devices.assert_undisturbed(&streams).await;
}

#[tokio::test]
async fn tls_files_reach_the_pods_and_a_failed_login_says_why() {
    let site = Site::streaming("tls", 1, 1).await;
    let collectors = site.collectors().await;
    let pem = site.devices.certificates().await.unwrap();
    site.apply(Secret, "client", json!({"stringData": {"tls.crt": pem.client_cert, "key": pem.client_key}})).await;
    site.profile("wrong", "guess").await;
    let cases = [
        ("mutual", Security::MutualTls, json!({"tlsCA": pem.ca, "tlsCert": "client", "tlsKey": "client/key"}), None),
        ("unverified", Security::Tls, json!({"skipVerify": true}), None),
        ("untrusted", Security::Tls, json!({}), Some("unknown authority")),
        ("misnamed", Security::Tls, json!({"tls": {"serverName": "other"}}), Some("not other")),
        (
            "refused",
            Security::Plaintext,
            json!({"insecure": true, "credentialsRef": "wrong"}),
            Some("wrong username or password"),
        ),
    ];
    for (name, security, profile, _) in &cases {
        site.put(TargetProfile, name, json!({"credentialsRef": "default"})).await;
        site.patch(TargetProfile, name, json!({"spec": profile})).await;
        site.targets(&[site.devices.add_one(DeviceSpec { security: *security, ..Devices::spec(name) }).await], name)
            .await;
    }
    for (name, _, _, failure) in cases {
        match failure {
            Some(words) => site.until_failure(name, words).await,
            None => drop(site.until(Target, name, "/status/connectionState", json!("READY")).await),
        }
    }
    site.devices.until(&[("/a", 3)]).await;
    assert_eq!(site.collectors().await, collectors);
}

#[tokio::test]
async fn subscription_fields_reach_the_device_and_once_runs_again_on_request() {
    let site = Site::streaming("fields", 1, 1).await;
    // This counts the device's streams, and a trial would add some.
    site.pipeline("p", json!({"changes": "Immediate"})).await;
    let spec = json!({
        "paths": ["/x", "/y"], "prefix": "/root", "target": "t", "mode": "on-change", "encoding": "proto",
        "heartbeatInterval": "1m", "updatesOnly": true, "qos": 8, "depth": 3,
    });
    site.put(Subscription, "a", spec).await;
    let stream = site.devices.until(&[("/x+/y", 1)]).await.remove(0);
    assert_eq!(
        [&stream.prefix, &stream.target, &stream.encoding, &stream.paths[0].mode],
        ["/root", "t", "PROTO", "ON_CHANGE"]
    );
    assert_eq!(
        (stream.qos, stream.depth, stream.updates_only, stream.paths[0].heartbeat_nanos),
        (Some(8), Some(3), true, 60_000_000_000)
    );

    site.put(Output, "prom", json!({"type": "prometheus", "config": {"metric-prefix": "once"}})).await;
    until_equal("the new Output", true, async || {
        site.scrape("p", "prom").await.0.iter().any(|it| it.starts_with("once_"))
    })
    .await;
    site.put(Subscription, "a", json!({"paths": ["/inventory"], "mode": "once"})).await;
    until_equal("the data", true, async || {
        site.scrape("p", "prom").await.0.iter().any(|it| it.starts_with("once_inventory"))
    })
    .await;
    site.patch(Subscription, "a", json!({"metadata": {"annotations": {"operator.gnmic.dev/requested-at": "now"}}}))
        .await;
    until_equal("the streams opened", 4, async || site.devices.info("d0").await.streams_opened).await;
    site.until_ready_targets(1).await;
}
