//! Each kind of edit takes effect live, and restarts no pod.

use fleet_resources::Kind::{Cluster, Output, Pipeline, Processor, Service, Subscription, Target, TargetProfile};
use fleet_testkit::{holds_for, site::Site, until_equal};
use serde_json::{Value, json};

#[tokio::test]
async fn subscriptions_profiles_and_pipelines() {
    let site = Site::streaming("live", 1, 2).await;
    let collectors = site.collectors().await;
    site.put(Output, "prom", json!({"type": "prometheus", "config": {"expiration": "3s"}})).await;
    let names = async || {
        site.scrape("p", "prom").await.0.iter().map(|it| it.split('{').next().unwrap().to_owned()).collect::<Vec<_>>()
    };
    let sent = async || {
        site.devices
            .open()
            .await
            .first()
            .map(|it| (it.paths[0].sample_nanos, it.paths[0].heartbeat_nanos, it.paths[0].suppress_redundant))
    };

    let tuned = json!({"prefix": "/x", "paths": ["y"], "sampleInterval": "1s", "heartbeatInterval": "9s", "suppressRedundant": true});
    site.put(Subscription, "a", tuned).await;
    until_equal("the request", Some((1_000_000_000, 9_000_000_000, true)), sent).await;
    until_equal("the series", ["x_y_in_octets"; 2], names).await;
    site.put(Subscription, "a", json!({"paths": ["/x/y", "/z"], "sampleInterval": "2s"})).await;
    until_equal("the request", Some((2_000_000_000, 0, false)), sent).await;
    let first = site.devices.until(&[("/x/y+/z", 2)]).await;

    site.put(Subscription, "part", json!({"paths": ["/state"], "mode": "on-change"})).await;
    let second =
        json!({"metadata": {"labels": {"set": "b"}}, "spec": {"paths": ["/b"], "streamSubscriptions": ["part"]}});
    site.apply(Subscription, "b", second).await;
    site.pipeline("p", json!({"subscriptionSelectors": [{"matchLabels": {"set": "b"}}]})).await;
    site.devices.until(&[("/b+/state /x/y+/z", 2)]).await;
    site.delete(Subscription, "b").await;
    assert_eq!(site.devices.until(&[("/x/y+/z", 2)]).await, first);

    site.patch(TargetProfile, "default", json!({"spec": {"encoding": "PROTO"}})).await;
    until_equal("the encodings", 2, async || {
        site.devices.open().await.iter().filter(|it| it.encoding == "PROTO").count()
    })
    .await;
    site.patch(Pipeline, "p", json!({"spec": {"enabled": false}})).await;
    site.devices.until(&[]).await;
    site.patch(Target, "d1", json!({"metadata": {"labels": {"role": "other"}}})).await;
    site.pipeline("p", json!({"targetRefs": ["d1"]})).await;
    site.devices.until(&[("/x/y+/z", 2)]).await;

    let moved = site.devices.add_many("moved", 1).await.remove(0);
    site.patch(Target, "d1", json!({"spec": {"address": moved.address}})).await;
    site.delete(Target, "d0").await;
    until_equal("the device", vec!["moved0"], async || {
        site.devices.open().await.into_iter().map(|it| it.device).collect::<Vec<_>>()
    })
    .await;
    site.until_label("source", &["live/d1"]).await;
    assert_eq!(site.collectors().await, collectors);
}

#[tokio::test]
async fn processors_tags_and_shared_outputs() {
    let site = Site::streaming("tags", 1, 1).await;
    let streams = site.devices.open().await;
    let put = async |name: &str, selected: bool| {
        let config = json!({"value-names": [".*"], "add": {"last": name, name: "yes"}, "overwrite": true});
        site.apply(Processor, name, json!({"metadata": {"labels": {"on": selected.to_string()}}, "spec": {"type": "event-add-tag", "config": config}})).await;
    };
    site.pipeline(
        "p",
        json!({"outputs": {"outputRefs": ["prom"], "processorSelectors": [{"matchLabels": {"on": "true"}}]}}),
    )
    .await;
    put("z", false).await;
    for order in [["y", "x"], ["x", "y"], ["y", "x"]] {
        put(order[0], true).await;
        site.until_label("last", &[order[0]]).await;
        put(order[1], true).await;
        site.until_label(order[1], &["yes"]).await;
        site.until_label("last", &["y"]).await;
        assert_eq!(site.scrape("p", "prom").await.values("z").len(), 0);
        for name in order {
            put(name, false).await;
            site.delete(Processor, name).await;
        }
    }
    site.put(Processor, "broken", json!({"type": "event-jq", "config": {"expression": "(("}})).await;
    site.pipeline("p", json!({"outputs": {"outputRefs": ["prom"], "processorRefs": ["broken"]}})).await;
    site.until_condition(Pipeline, "p", ("Ready", "False"), r#"Output "prom": "#).await;
    site.put(Processor, "broken", json!({"type": "event-jq", "config": {"expression": ".[]"}})).await;
    site.until(Pipeline, "p", "/status/status", json!("Active")).await;

    let metadata = json!({"labels": {"site": "Amsterdam-1", "rack": "7"}, "annotations": {"operator.gnmic.dev/label.site": "Amsterdam 1"}});
    site.patch(Target, "d0", json!({"metadata": metadata})).await;
    site.patch(TargetProfile, "default", json!({"spec": {"targetLabels": ["site"]}})).await;
    until_equal("the original value", true, async || {
        site.scrape("p", "prom").await.values("site").contains("Amsterdam 1")
    })
    .await;
    assert_eq!(site.scrape("p", "prom").await.values("rack").len(), 0);

    site.pipeline("q", json!({})).await;
    until_equal("the other copy", site.keys(["q/a"]), async || {
        site.scrape("q", "prom").await.values("subscription_name")
    })
    .await;
    holds_for(4, "the first copy", site.keys(["p/a"]), async || {
        site.scrape("p", "prom").await.values("subscription_name")
    })
    .await;
    assert_eq!(site.get(Cluster, "c").await["status"]["outputsCount"], 1);
    site.delete(Pipeline, "q").await;
    site.until(Service, "gnmic-c-prom-q-prom", "", Value::Null).await;
    site.devices.assert_undisturbed(&streams).await;
}
