//! The last good versions go on. `faults.rs` restarts the operator between the two steps.

use fleet_resources::Kind::{Output, Pipeline, Pod, Processor, Secret, Subscription};
use fleet_simulator::{Change, Firmware};
use fleet_testkit::{
    Sink,
    lab::signal_collector,
    site::{NODE, Site},
    until_equal,
};
use serde_json::{Value, json};

pub struct Mistakes {
    site: Site,
    sink: Sink,
}

async fn held_changes(site: &Site) -> Vec<Value> {
    let pipeline = site.get(Pipeline, "p").await;
    let changes = pipeline["status"]["heldChanges"].as_array().into_iter().flatten();
    changes.map(|change| json!([change["kind"], change["generation"], change["runningGeneration"]])).collect()
}

impl Mistakes {
    /// Streams to a sink, and then spoils all that the stream is made of.
    pub async fn make() -> Self {
        let site = Site::new("mistakes", 1).await;
        let sink = Sink::start(NODE);
        let tagger =
            |names: Value| json!({"type": "event-add-tag", "config": {"value-names": names, "add": {"seen": "yes"}}});
        site.put(Processor, "tag", tagger(json!([".*"]))).await;
        site.put(Output, "sink", sink.output()).await;
        site.put(Subscription, "b", json!({"paths": ["/b"], "sampleInterval": "1s"})).await;
        site.targets(&site.devices.add_many("d", 2).await, "default").await;
        let outputs = json!({"outputRefs": ["sink"], "processorRefs": ["tag"]});
        site.pipeline("p", json!({"subscriptionRefs": ["b"], "outputs": outputs})).await;
        site.pipeline("tried", json!({})).await;
        sink.until_heard(2).await;

        site.devices
            .make("d0", Change::Firmware(Firmware { refused_paths: vec!["/typo".into()], ..Firmware::default() }))
            .await;
        site.until(Pipeline, "tried", "/status/streams/flowing", json!(2)).await;
        site.subscription("a", "/typo").await;
        site.until_condition(Pipeline, "tried", ("ResourcesResolved", "False"), "refuses the path").await;
        site.patch(Subscription, "b", json!({"spec": {"paths": ["/b[name=*"]}})).await;
        site.patch(Output, "sink", json!({"spec": {"config": {"buffer-size": "large"}}})).await;
        site.put(Processor, "tag", tagger(json!(".*"))).await;
        site.delete(Secret, "default").await;
        let expected = [("Output", 2), ("Processor", 2), ("Subscription", 2), ("TargetProfile", 1)];
        let expected = expected.map(|(kind, generation)| json!([kind, generation, 1]));
        until_equal("the held changes", expected, async || held_changes(&site).await).await;
        Self { site, sink }
    }

    pub async fn assert_they_cost_nothing(&self) {
        let Self { site, sink } = self;
        sink.assert_complete(2).await;

        // A collector that restarts is empty, so all that it runs next comes from the stored versions.
        assert!(signal_collector(&site.get(Pod, "gnmic-c-0").await, "SIGKILL"));
        site.targets(&site.devices.add_many("new", 1).await, "default").await;
        sink.until_heard(3).await;
        let series: Vec<_> = sink.received().into_values().flat_map(|received| received.series).collect();
        assert!(series.iter().all(|series| series.contains("seen")), "data bypassed the Processor: {series:?}");
        assert_eq!(held_changes(site).await.len(), 4);
        site.devices.until(&[("/a /b", 3)]).await;
        site.until_condition(Pipeline, "tried", ("ResourcesResolved", "False"), "refuses the path").await;
    }
}
