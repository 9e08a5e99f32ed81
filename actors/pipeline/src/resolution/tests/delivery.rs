use fleet_model::{
    health::StreamTally,
    output::{OutputFault, OutputHealth},
};

use super::*;

fn feedback(flowing: usize, health: OutputHealth) -> PipelineFeedback {
    PipelineFeedback {
        streams: StreamTally { flowing, ..StreamTally::default() },
        outputs: [("net/core/prom".into(), health)].into(),
        ..PipelineFeedback::default()
    }
}

#[rstest]
#[case(&["prom"], 1, OutputHealth::Delivering, "Delivering")]
#[case(&["prom"], 0, OutputHealth::Delivering, "NoData")]
#[case(&["prom"], 1, OutputHealth::Unknown, "NoEvidence")]
#[case(&["prom"], 1, OutputHealth::Failing(OutputFault::SinkTooSlow), "OutputsFailing")]
#[case(&["prom", "typo"], 1, OutputHealth::Delivering, "SomeOutputsFailing")]
#[case(&[], 0, OutputHealth::Unknown, "NoData")]
fn delivery_is_true_only_with_evidence(
    #[case] outputs: &[&str],
    #[case] flowing: usize,
    #[case] health: OutputHealth,
    #[case] reason: &str,
) {
    let resolution = World::new().resolve(&json!({"outputs": {"outputRefs": outputs}}));
    let status = resolution.status(1, Some(&feedback(flowing, health)), &PipelineStatus::default());
    assert_eq!(status.conditions[2].reason, reason);
    assert_eq!(status.streams.map(|streams| streams.flowing + streams.down), Some(1));
}

#[test]
fn a_new_operator_repeats_the_stored_verdict_until_it_has_its_own() {
    let resolution = World::new().resolve(&json!({}));
    let failing = feedback(1, OutputHealth::Failing(OutputFault::SinkTooSlow));
    let stored = resolution.status(1, Some(&failing), &PipelineStatus::default());
    assert_eq!(resolution.status(1, None, &stored), stored);
    assert_eq!(resolution.status(1, Some(&feedback(1, OutputHealth::Unjudged)), &stored), stored);
    assert_ne!(resolution.status(1, Some(&feedback(1, OutputHealth::Unknown)), &stored), stored);
}

#[test]
fn processors_are_blamed_when_an_output_behind_them_writes_nothing() {
    let mut world = World::new();
    world.put(Kind::Processor, "jq", &json!({"type": "event-jq"}));
    let resolution = world.resolve(&json!({"outputs": {"outputRefs": ["prom"], "processorRefs": ["jq"]}}));
    let silent = feedback(1, OutputHealth::Failing(OutputFault::NothingWritten));
    let status = resolution.status(1, Some(&silent), &PipelineStatus::default());
    assert_eq!(status.outputs[0].cause.as_deref(), Some("NothingPasses"));
}

#[rstest]
fn an_input_whose_events_an_output_ignores_is_named(
    #[values("kafka", "nats", "jetstream", "tcp", "udp", "otlp")] type_: &str,
    #[values("event", "Proto")] format: &str,
) {
    let mut world = World::new();
    world.put(Kind::Output, "prom", &json!({"type": type_}));
    world.put(Kind::Input, "bus", &json!({"type": "nats", "config": {"format": format}}));
    let problems = world.resolve(&json!({"inputs": {"inputRefs": ["bus"]}})).problems();
    let is_named = problems.iter().any(|it| it.starts_with(r#"Output "prom": gets nothing from Input "bus""#));
    assert_eq!(is_named, format == "event" && type_ != "otlp", "{problems:?}");
}

#[rstest]
#[case(json!({"address": "b:1,a:1", "topics": "x, t"}), true)]
#[case(json!({"address": "a:1", "topics": "t", "group-id": "own"}), false)]
#[case(json!({"address": "a:1", "topics": "x"}), false)]
#[case(json!({"address": "b:1", "topics": "t"}), false)]
fn two_pipelines_in_one_consumer_group_are_told_that_they_split_a_topic(#[case] theirs: Value, #[case] splits: bool) {
    let mut world = World::new();
    world.put(Kind::Input, "ours", &json!({"type": "kafka", "config": {"address": "a:1", "topics": "t"}}));
    world.put(Kind::Input, "theirs", &json!({"type": "kafka", "config": theirs}));
    world.put(
        Kind::Pipeline,
        "edge",
        &json!({"clusterRef": "other", "enabled": true, "inputs": {"inputRefs": ["theirs"]}}),
    );
    let status = world.resolve(&json!({"inputs": {"inputRefs": ["ours"]}})).status(1, None, &PipelineStatus::default());
    let is_told = status.warnings.iter().any(|it| it.contains(r#"Pipeline "edge""#) && it.contains("group-id"));
    assert_eq!(is_told, splits);
}

#[test]
fn a_pipeline_whose_targets_are_all_suspended_lacks_nothing_and_loses_nothing() {
    let mut world = World::new();
    world.put(Kind::Target, "leaf1", &json!({"address": "192.0.2.1:57400", "profile": "default", "suspend": true}));
    let nothing_flows = feedback(0, OutputHealth::Unknown);
    let status = world.resolve(&json!({})).status(1, Some(&nothing_flows), &PipelineStatus::default());
    let reasons: Vec<_> = status.conditions.iter().map(|it| it.reason.as_str()).collect();
    assert_eq!(reasons, ["PipelineReady", "ResourcesResolved", "Suspended"]);
}
