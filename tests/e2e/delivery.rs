//! What status, the commands and the metrics say about data in a sink, set against that sink.

use fleet_resources::Kind::{Cluster, Output, Pipeline, Subscription, Target};
use fleet_simulator::{Change, DeviceSpec, Firmware};
use fleet_testkit::{
    Devices, Flow, Metrics, Namespace, Sink, Valve, condition, holds_for,
    site::{NODE, Site},
    until_equal,
};
use serde_json::json;

use crate::{faults::leader, on_call::fleet};

async fn until_metric(parts: &[&str], value: u64) {
    let url = format!("{}/metrics", leader(&Namespace::open("gnmic-system").await).await);
    until_equal(&parts.join(" "), Some(value), async || Metrics::scrape(&url).await.sum(parts)).await;
}

#[tokio::test]
async fn a_dead_sink_shows_everywhere_and_all_is_well_again_when_it_returns() {
    let site = Site::new("dead-sink", 1).await;
    let sink = Sink::start(NODE);
    let valve = Valve::new(NODE);
    valve.connect(sink.address);
    let mut output = sink.output();
    output["config"]["address"] = json!(valve.address);
    site.put(Output, "sink", output).await;
    site.targets(&site.devices.add_many("d", 2).await, "default").await;
    site.pipeline("p", json!({"outputs": {"outputRefs": ["sink"]}})).await;
    site.until_condition(Pipeline, "p", ("Delivering", "True"), "").await;
    site.until_condition(Output, "sink", ("Delivering", "True"), "Pipeline p").await;
    sink.until_heard(2).await;
    let exit_codes = async || [fleet(&["status", "-n", "dead-sink"]).0, fleet(&["explain", "dead-sink/d0"]).0];
    until_equal("the exit codes", [0, 0], exit_codes).await;
    let here = r#"namespace="dead-sink""#;
    until_metric(&["target_state", here, r#"label_role="leaf""#, "Flowing"], 2).await;
    until_metric(&["pipeline_streams", here, "Flowing"], 2).await;

    valve.set(Flow::Down);
    site.until_condition(Output, "sink", ("Delivering", "False"), "cannot connect").await;
    site.until(Pipeline, "p", "/status/outputs/0/cause", json!("WritesFail")).await;
    assert_eq!(exit_codes().await, [1, 1]);
    assert!(fleet(&["explain", "dead-sink/d0"]).1.contains("Output sink of Pipeline p is failing"));
    until_metric(&["output_state", here, "Failing"], 1).await;
    until_metric(&["pipeline_condition", here, "OutputsFailing"], 1).await;

    valve.set(Flow::Open);
    site.until_condition(Output, "sink", ("Delivering", "True"), "").await;
    sink.until_heard(2).await;
    until_equal("the exit codes", [0, 0], exit_codes).await;

    // Made anew, it has no last good version to go on with.
    site.delete(Subscription, "a").await;
    site.put(Subscription, "a", json!({"paths": ["/a[name=*"]})).await;
    until_metric(&["pipeline_condition", here, "NoData"], 1).await;
    until_metric(&["pipeline_streams", here, "Down"], 2).await;
    until_metric(&["cluster_targets", here, "expected"], 2).await;
    until_metric(&["target_state", here, "Silent"], 2).await;
}

#[tokio::test]
async fn a_pipeline_is_judged_by_its_own_streams_and_a_strict_device_is_polled() {
    let site = Site::new("own-streams", 1).await;
    let firmware = Firmware { strict: true, refused_paths: vec!["/bgp".to_owned()], ..Firmware::default() };
    let device = site.devices.add_one(DeviceSpec { firmware: firmware.clone(), ..Devices::spec("d0") }).await;
    site.targets(&[device], "default").await;
    let sink = Sink::start(NODE);
    site.put(Output, "sink", sink.output()).await;
    site.put(Subscription, "poll", json!({"paths": ["/poll"], "mode": "POLL", "sampleInterval": "10s"})).await;
    site.put(
        Subscription,
        "chosen",
        json!({"paths": ["/chosen"], "mode": "STREAM/TARGET_DEFINED", "sampleInterval": "2s"}),
    )
    .await;
    site.subscription("bgp", "/bgp").await;
    site.pipeline("p", json!({"subscriptionRefs": ["a", "poll", "chosen"], "outputs": {"outputRefs": ["sink"]}})).await;
    site.pipeline("routing", json!({"subscriptionRefs": ["bgp"]})).await;
    until_equal("the streams at the sink", 3, async || sink.received().len()).await;
    site.until(Pipeline, "routing", "/status/streams/refused", json!(1)).await;
    site.until_condition(Pipeline, "routing", ("Delivering", "False"), "No stream flows").await;
    site.until_condition(Pipeline, "p", ("Delivering", "True"), "").await;
    site.until(Pipeline, "p", "/status/streams/flowing", json!(3)).await;
    site.until(Target, "d0", "/status/clusterStates/c/streams/own-streams~1routing~1bgp/state", json!("Refused")).await;
    site.until(Target, "d0", "/status/health", json!("Partial")).await;
    let healths = async || {
        let status: serde_json::Value =
            serde_json::from_str(&fleet(&["status", "-n", "own-streams", "-o", "json"]).1).unwrap();
        [0, 1].map(|index| status["pipelines"][index]["health"].clone())
    };
    until_equal("the Pipelines' health", [json!("Healthy"), json!("Failing")], healths).await;
    let (code, text) = fleet(&["explain", "own-streams/d0"]);
    assert!(
        code == 0 && text.contains("It is partial: request refused, in Subscription bgp") && text.contains("rpc error"),
        "{text}"
    );

    site.devices.make("d0", Change::Firmware(Firmware { mute: true, ..firmware })).await;
    site.until(Target, "d0", "/status/clusterStates/c/streams/own-streams~1p~1a/state", json!("Stale")).await;
}

#[tokio::test]
async fn a_service_that_cannot_be_made_shows_on_its_pipeline_and_leaves_the_cluster_ready() {
    let site = Site::streaming("bad-service", 1, 1).await;
    site.put(Output, "odd", json!({"type": "prometheus", "service": {"labels": {"team": "not a label"}}})).await;
    site.pipeline("q", json!({"outputs": {"outputRefs": ["odd"]}})).await;
    site.until_condition(Pipeline, "q", ("Ready", "False"), r#"Output "odd": cannot write Service"#).await;
    site.until_condition(Output, "odd", ("Delivering", "False"), "not a label").await;
    site.devices.until(&[("/a /a", 1)]).await;
    site.until(Pipeline, "q", "/status/streams/flowing", json!(1)).await;
    site.until_ready().await;
    let ready = async || condition(&site.get(Cluster, "c").await, "Ready")["status"].clone();
    holds_for(5, "the Cluster's readiness", json!("True"), ready).await;

    site.put(Output, "odd", json!({"type": "prometheus"})).await;
    site.until_condition(Pipeline, "q", ("Ready", "True"), "").await;
    site.until_condition(Output, "odd", ("Delivering", "Unknown"), "whether anyone scrapes").await;
}
