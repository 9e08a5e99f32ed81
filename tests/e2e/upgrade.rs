//! Upgrading a fleet that the last release made and runs. This has a lab of its own.

use std::collections::{BTreeMap, BTreeSet};

use fleet_resources::Kind::{
    self, Cluster, Output, Pipeline, Processor, Secret, Service, Subscription, TargetProfile, TargetSource,
    TunnelTargetPolicy,
};
use fleet_simulator::{DeviceSpec, Security};
use fleet_testkit::{
    Devices, Metrics, Namespace, Sink, lab,
    site::{NODE, Site},
    until_equal, until_still,
};
use serde_json::{Value, json};

use crate::faults::leader;

const DIALLED: usize = 12;
const DIALLING_OUT: usize = 2;

/// A fleet with TLS in every place, an inventory, tags, a Processor and two kinds of Output.
async fn dialled_fleet(sink: &Sink) -> Site {
    let site = Site::new("upgrade", 2).await;
    site.patch(Cluster, "c", json!({"spec": {"api": {"tls": {}}, "clientTLS": {}}})).await;
    let specs =
        (0..DIALLED).map(|number| DeviceSpec { security: Security::Tls, ..Devices::spec(&format!("d{number}")) });
    let devices = site.devices.add(&specs.collect::<Vec<_>>()).await.unwrap();
    let ca = site.devices.certificates().await.unwrap().ca;
    site.apply(Secret, "device-ca", json!({"stringData": {"ca.crt": ca}})).await;
    let profile = json!({"credentialsRef": "default", "tlsCA": "device-ca", "labels": {"vendor": "acme"}, "targetLabels": ["site"]});
    site.put(TargetProfile, "secure", profile).await;

    let listed = devices.iter().map(|device| {
        json!({"name": device.name, "address": device.address.ip(), "port": device.address.port(), "labels": {"site": "Zürich 1"}})
    });
    let source = json!({"type": "Static", "static": {"devices": listed.collect::<Value>()}});
    let target = json!({"profile": "secure", "labels": {"role": "leaf"}});
    site.put(TargetSource, "inventory", json!({"source": source, "target": target})).await;

    let tagger = json!({"type": "event-add-tag", "config": {"value-names": [".*"], "add": {"tier": "gold"}}});
    site.put(Processor, "tier", tagger).await;
    let outputs = json!({"outputRefs": ["prom", "sink"], "processorRefs": ["tier"]});
    start_pipeline(&site, sink, json!({"outputs": outputs, "labels": {"team": "core"}})).await;
    site.until_ready_targets(DIALLED).await;
    site
}

async fn dial_out_fleet(sink: &Sink) -> Site {
    let site = Site::new("upgrade-tunnel", 1).await;
    site.patch(Cluster, "c", json!({"spec": {"grpcTunnel": {"port": 57401}}})).await;
    site.put(TunnelTargetPolicy, "all", json!({"profile": "default"})).await;
    let fields = json!({"tunnelTargetPolicyRefs": ["all"], "outputs": {"outputRefs": ["prom", "sink"]}});
    start_pipeline(&site, sink, fields).await;
    let service = site.get(Service, "gnmic-c-grpc-tunnel").await;
    let server = format!("{}:57401", service["spec"]["clusterIP"].as_str().unwrap()).parse().unwrap();
    for number in 0..DIALLING_OUT {
        site.devices.add_one(Devices::dialling_out(&format!("r{number}"), "GNMI_GNOI", server)).await;
    }
    site
}

async fn start_pipeline(site: &Site, sink: &Sink, fields: Value) {
    site.put(Subscription, "a", json!({"paths": ["/a"], "sampleInterval": "1s"})).await;
    site.put(Output, "sink", sink.output()).await;
    site.pipeline("p", fields).await;
    site.until(Pipeline, "p", "/status/status", json!("Active")).await;
    site.until_ready().await;
}

/// All that must be the same afterwards.
#[derive(Debug, PartialEq)]
struct Belongings {
    /// The UID, generation and spec of each custom resource.
    stored: BTreeMap<String, [Value; 3]>,
    events: BTreeSet<String>,
    scraped: BTreeSet<String>,
    secrets: Vec<Value>,
}

impl Belongings {
    async fn of(site: &Site, sink: &Sink, streams: usize) -> Self {
        until_equal("the scraped sources", streams, async || site.scrape("p", "prom").await.values("source").len())
            .await;
        let mut stored = BTreeMap::new();
        for kind in Kind::ALL.iter().filter(|kind| kind.is_custom() && kind.is_namespaced()) {
            for object in site.list(*kind).await {
                let metadata = &object["metadata"];
                let identity = [metadata["uid"].clone(), metadata["generation"].clone(), object["spec"].clone()];
                stored.insert(format!("{kind} {}", metadata["name"]), identity);
            }
        }
        let scraped = site.scrape("p", "prom").await.0;
        let secrets = site.list(Secret).await.into_iter().filter(|secret| secret["type"] == "kubernetes.io/tls");
        Self {
            stored,
            events: sink.received().into_values().flat_map(|received| received.series).collect(),
            scraped: scraped.iter().map(|line| line.rsplit_once(' ').unwrap().0.to_owned()).collect(),
            secrets: secrets.map(|secret| secret["data"].clone()).collect(),
        }
    }
}

/// Each of the leader's metrics with the names of its labels.
async fn operator_metrics() -> BTreeSet<String> {
    let metrics = Metrics::scrape(&format!("{}/metrics", leader(&Namespace::open("gnmic-system").await).await)).await;
    let shape = |line: &String| {
        let series = line.rsplit_once(' ').unwrap().0;
        // Every second piece is a label's value.
        series.split('"').step_by(2).collect()
    };
    metrics.0.iter().map(shape).collect()
}

#[tokio::test]
async fn the_new_operator_loses_no_sample_renames_no_series_and_keeps_every_spec() {
    lab::run(&["deploy-release"]);
    let sinks = [Sink::start(NODE), Sink::start(NODE)];
    let fleets = [
        (dialled_fleet(&sinks[0]).await, &sinks[0], DIALLED),
        (dial_out_fleet(&sinks[1]).await, &sinks[1], DIALLING_OUT),
    ];
    let mut before = Vec::new();
    for (site, sink, streams) in &fleets {
        sink.until_heard(*streams).await;
        // The release may send a device's first events before it has their tags.
        sink.forget();
        sink.assert_complete(*streams).await;
        before.push(Belongings::of(site, sink, *streams).await);
    }

    let released_metrics = operator_metrics().await;

    lab::run(&["deploy"]);
    for (site, ..) in &fleets {
        // Only the new operator can undo this, so the fleet is Ready by its judgement afterwards.
        site.delete(Kind::PodDisruptionBudget, "gnmic-c").await;
        site.until(Kind::PodDisruptionBudget, "gnmic-c", "/spec/maxUnavailable", json!(1)).await;
    }
    for ((site, sink, streams), before) in fleets.iter().zip(before) {
        until_still(10, "the pods and streams", async || (site.until_ready().await, site.devices.open().await)).await;
        assert_eq!(site.devices.open().await.len(), *streams);
        sink.assert_complete(*streams).await;
        assert_eq!(Belongings::of(site, sink, *streams).await, before);
    }
    let metrics = operator_metrics().await;
    assert_eq!(released_metrics.difference(&metrics).collect::<Vec<_>>(), [""; 0], "metrics are gone");
}
