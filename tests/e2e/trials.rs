//! An edit that devices or sinks refuse is tried on a few, and costs the rest nothing.

use std::{net::SocketAddr, time::Instant};

use fleet_resources::{
    Kind::{Output, Pipeline, Subscription, TargetProfile},
    REQUESTED_AT,
};
use fleet_simulator::{Behaviour, Change, DeviceSpec, Firmware};
use fleet_testkit::{
    Devices, PASSWORD, Server, Sink, free_port, holds_for,
    site::{NODE, Site},
    until_equal,
};
use serde_json::{Value, json};

const DEVICES: usize = 8;

fn slow() -> Firmware {
    Firmware { login_millis: 100, ..Firmware::default() }
}

fn sampled(paths: &[&str]) -> Value {
    json!({"paths": paths, "sampleInterval": "1s"})
}

/// Two pods send a sample a second to a sink. The last device has a profile of its own.
async fn fleet(name: &str, firmware: Firmware) -> (Site, Sink) {
    let site = Site::new(name, 2).await;
    let sink = Sink::start(NODE);
    site.put(Output, "sink", sink.output()).await;
    site.put(Subscription, "a", sampled(&["/a"])).await;
    site.profile("other", PASSWORD).await;
    let spec = |number| DeviceSpec { firmware: firmware.clone(), ..Devices::spec(&format!("d{number}")) };
    let devices = site.devices.add(&(0..DEVICES).map(spec).collect::<Vec<_>>()).await.unwrap();
    site.targets(&devices[..DEVICES - 1], "default").await;
    site.targets(&devices[DEVICES - 1..], "other").await;
    site.pipeline("p", json!({"outputs": {"outputRefs": ["sink"]}})).await;
    site.until_ready().await;
    site.until_ready_targets(DEVICES).await;
    site.until_condition(Pipeline, "p", ("Delivering", "True"), "").await;
    sink.until_heard(DEVICES).await;
    sink.ignore_earlier();
    (site, sink)
}

async fn until_held(site: &Site, pipeline: &str, words: &str) -> Value {
    let mut pipeline = site.until_condition(Pipeline, pipeline, ("ResourcesResolved", "False"), words).await;
    pipeline["status"]["heldChanges"][0].take()
}

async fn ask_again(site: &Site) {
    site.patch(Pipeline, "p", json!({"metadata": {"annotations": {REQUESTED_AT: "now"}}})).await;
}

#[tokio::test]
async fn a_refused_path_is_named_and_costs_no_sample() {
    let (site, sink) = fleet("trial-path", Firmware { one_stream_per_connection: true, ..slow() }).await;
    site.devices.make("d7", Change::Firmware(Firmware { refused_paths: vec!["/typo".into()], ..slow() })).await;
    let streams = site.devices.open().await;

    site.put(Subscription, "a", sampled(&["/a", "/b", "/c", "/typo", "/d"])).await;
    let held = until_held(&site, "p", r#"Target d7 refuses the path "/typo""#).await;
    assert_eq!(json!([held["reason"], held["generation"], held["runningGeneration"]]), json!(["TrialFailed", 3, 2]));
    assert_eq!(held["target"], "d7");
    assert!(held["message"].as_str().unwrap().contains("d7 has no such element in its schema"), "{held}");
    assert_eq!(site.devices.until(&[("/a", DEVICES)]).await, streams);
    sink.assert_complete(DEVICES).await;
    let series: Vec<_> = sink.received().into_values().flat_map(|received| received.series).collect();
    assert!(series.iter().all(|series| series.ends_with("/a/in-octets")), "a trial's data arrived: {series:?}");

    site.devices.make("d7", Change::Firmware(slow())).await;
    ask_again(&site).await;
    site.devices.until(&[("/a+/b+/c+/typo+/d", DEVICES)]).await;
    site.until(Pipeline, "p", "/status/heldChanges", Value::Null).await;
    site.until_event(r#"TrialPassed: Generation 3 of Subscription "a""#).await;
}

#[tokio::test]
async fn a_retry_does_not_pass_while_the_device_that_refused_is_away() {
    let (site, _) = fleet("trial-away", slow()).await;
    site.devices.make("d7", Change::Firmware(Firmware { refused_paths: vec!["/typo".into()], ..slow() })).await;
    site.put(Subscription, "a", sampled(&["/typo"])).await;
    until_held(&site, "p", "Target d7 refuses").await;
    site.devices.make("d7", Change::Behave(Behaviour::Refuse)).await;
    let streams = site.devices.until(&[("/a", DEVICES - 1)]).await;

    let calls = site.devices.info("d0").await.subscribe_calls;
    until_equal("the retry", true, async || site.devices.info("d0").await.subscribe_calls > calls).await;
    holds_for(6, "the old streams", true, async || {
        let open = site.devices.open().await;
        streams.iter().all(|stream| open.contains(stream))
    })
    .await;
    until_held(&site, "p", "Target d7 refuses").await;
}

#[tokio::test]
async fn a_trial_without_a_free_session_blocks_nothing_and_immediate_tries_nothing() {
    let (site, _) =
        fleet("trial-none", Firmware { max_streams: Some(1), refused_paths: vec!["/typo".into()], ..slow() }).await;
    site.put(Subscription, "a", sampled(&["/b"])).await;
    site.until_event(r#"TrialUnjudged: Generation 3 of Subscription "a" takes effect without proof: Target d"#).await;
    site.devices.until(&[("/b", DEVICES)]).await;

    site.pipeline("p", json!({"outputs": {"outputRefs": ["sink"]}, "changes": "Immediate"})).await;
    site.put(Subscription, "a", sampled(&["/typo"])).await;
    site.devices.until(&[]).await;
}

#[tokio::test]
async fn a_wrong_port_costs_one_pods_devices_a_few_samples() {
    let (site, sink) = fleet("trial-port", slow()).await;
    let collectors = site.collectors().await;
    let streams = site.devices.open().await;

    site.patch(Output, "sink", json!({"spec": {"config": {"address": format!("{NODE}:{}", free_port())}}})).await;
    until_held(&site, "p", "a trial of the new one failed: it failed on gnmic-c-").await;
    sink.until_heard(DEVICES).await;
    sink.until_heard(DEVICES).await;
    let losses = sink.losses();
    println!("a wrong port lost {losses:?}");
    assert!(losses.len() <= DEVICES / 2 && losses.values().all(|lost| *lost <= 10), "{losses:?}");

    let moved = Sink::start(NODE);
    site.put(Output, "sink", moved.output()).await;
    moved.until_heard(DEVICES).await;
    site.until(Pipeline, "p", "/status/heldChanges", Value::Null).await;
    site.devices.assert_undisturbed(&streams).await;
    assert_eq!(site.collectors().await, collectors);
}

#[tokio::test]
async fn a_profile_that_cannot_connect_reaches_no_stream_of_any_pipeline() {
    let (site, sink) = fleet("trial-profile", slow()).await;
    // This Pipeline has nothing to try a change with, so it accepts any.
    for number in 0..DEVICES {
        let firmware = Firmware { refused_paths: vec!["/typo".into()], ..slow() };
        site.devices.make(&format!("d{number}"), Change::Firmware(firmware)).await;
    }
    site.subscription("typo", "/typo").await;
    site.pipeline("q", json!({"subscriptionRefs": ["typo"]})).await;
    site.until(Pipeline, "q", "/status/streams/refused", json!(DEVICES)).await;
    let streams = site.devices.open().await;

    site.put(TargetProfile, "default", json!({"credentialsRef": "default", "skipVerify": true})).await;
    site.until_event(r#"TrialUnjudged: Generation 2 of TargetProfile "default""#).await;
    until_held(&site, "p", "cannot be reached with it").await;
    site.put(TargetProfile, "default", json!({"credentialsRef": "default", "insecure": true})).await;
    site.until(Pipeline, "p", "/status/heldChanges", Value::Null).await;
    site.until_event(r#"TrialUnjudged: Generation 3 of TargetProfile "default""#).await;
    site.devices.assert_undisturbed(&streams).await;
    sink.assert_complete(DEVICES).await;

    site.put(TargetProfile, "default", json!({"credentialsRef": "default", "insecure": true, "encoding": "PROTO"}))
        .await;
    until_equal("the streams in PROTO", (DEVICES - 1, DEVICES), async || {
        let open = site.devices.open().await;
        (open.iter().filter(|stream| stream.encoding == "PROTO").count(), open.len())
    })
    .await;
}

#[tokio::test]
async fn each_type_of_output_passes_with_its_real_server_and_fails_with_a_wrong_port() {
    let site = Site::streaming("trial-types", 1, 1).await;
    let ((_influxdb, for_writes), prometheus, nats, otlp, kafka, (clickhouse, _)) = tokio::join!(
        Server::influxdb(NODE),
        Server::prometheus(NODE, ""),
        Server::nats(NODE, "s3cret"),
        Server::otlp(NODE),
        Server::kafka(NODE, None),
        Server::clickhouse(NODE),
    );
    let udp = tokio::net::UdpSocket::bind((NODE, free_port())).await.unwrap();
    let servers = [
        ("prometheus_write", prometheus.address),
        ("nats", nats.address),
        ("jetstream", nats.address),
        ("otlp", otlp.address),
        ("kafka", kafka.address),
        ("clickhouse", clickhouse.address),
        ("influxdb", for_writes),
        ("udp", udp.local_addr().unwrap()),
    ];
    let output = |type_: &str, address: SocketAddr, is_edited: bool| {
        let mut config = match type_ {
            "prometheus_write" => json!({"url": format!("http://{address}/api/v1/write")}),
            "nats" => json!({"address": address, "username": "u", "password": "s3cret"}),
            "jetstream" => {
                json!({"address": address, "username": "u", "password": "s3cret", "stream": "kept", "create-stream": {"max-bytes": 1 << 20}})
            }
            "otlp" => json!({"endpoint": address}),
            "influxdb" => json!({"url": format!("http://{address}"), "bucket": "telemetry"}),
            _ => json!({"address": address}),
        };
        config["buffer-size"] = json!(if is_edited { 2_000 } else { 1_000 });
        json!({"type": type_, "config": config})
    };
    let collectors = site.collectors().await;
    // The Outputs of one pod hold each other up while they close, so they take turns.
    for (type_, address) in servers {
        let name = type_.replace('_', "-");
        site.put(Output, &name, output(type_, address, false)).await;
        site.pipeline(&name, json!({"outputs": {"outputRefs": [name]}})).await;
        site.until(Pipeline, &name, "/status/streams/flowing", json!(1)).await;
        site.put(Output, &name, output(type_, address, true)).await;
        site.until_event(&format!(r#"TrialPassed: Generation 2 of Output "{name}""#)).await;

        let began = Instant::now();
        site.put(Output, &name, output(type_, (NODE, free_port()).into(), true)).await;
        let held = until_held(&site, &name, "a trial of the new one failed").await;
        println!("{type_} was taken back after {:.1?}: {}", began.elapsed(), held["message"]);
        site.until_ready().await;
        site.delete(Pipeline, &name).await;
    }
    assert_eq!(site.collectors().await, collectors);
}
