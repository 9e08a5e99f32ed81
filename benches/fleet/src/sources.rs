//! One change among many TargetSources and Pipelines. Whatever their number, they share 1,000
//! devices on one Cluster, and the source that changes starts with one.

use std::time::{Duration, SystemTime};

use fleet_resources::Kind::{Pipeline, TargetSource};
use fleet_testkit::{Devices, site::NODE};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use crate::{
    figures::{Sheet, median},
    latency::SAMPLES,
    network::{self, Network, first_stream},
    stage::{self, until_rest},
};

const DEVICES: usize = 1_000;
/// Long enough for all that follows from a change, its statuses included.
const PERIOD: Duration = Duration::from_secs(1);

fn source(number: usize, devices: &[Value]) -> Value {
    let target = json!({"profile": "default", "labels": {"role": format!("r{number}")}});
    json!({"source": {"type": "Static", "static": {"devices": devices}}, "target": target, "interval": "1h"})
}

pub async fn measure(count: usize, sheet: &mut Sheet) {
    let namespace = stage::namespace(DEVICES).await;
    let network = Network::start(DEVICES).await;
    let mut lists = vec![Vec::new(); count];
    for device in 0..DEVICES {
        let list = if device == 0 { 0 } else { 1 + (device - 1) % (count - 1) };
        lists[list].push(json!({"name": network::name(device), "address": NODE, "port": network::port(device)}));
    }
    let named = |number: usize, spec: Value| (format!("n{number}"), json!({"spec": spec}));
    namespace
        .apply_all(TargetSource, lists.iter().enumerate().map(|(number, list)| named(number, source(number, list))))
        .await;
    namespace.apply_all(Pipeline, (0..count).map(|number| named(number, stage::pipeline(&format!("r{number}"))))).await;
    let operator = stage::operator();
    network.until_streaming().await;
    until_rest(&operator, DEVICES).await;

    let probes = Devices::start(NODE.into());
    let mut samples = Vec::new();
    let cpu = operator.process.cpu_seconds();
    for device in probes.add_many("new", SAMPLES).await {
        lists[0].push(json!({"name": device.name, "address": NODE, "port": device.address.port()}));
        let started = SystemTime::now();
        namespace.put(TargetSource, "n0", source(0, &lists[0])).await;
        samples.push(first_stream(&probes, &device.name, started).await);
        sleep(PERIOD).await;
    }
    sheet.note("change ms", median(samples));
    sheet.note("change CPU ms", (operator.process.cpu_seconds() - cpu) * 1e3 / SAMPLES as f64);
    let started = Instant::now();
    let series = operator.metrics().await.0.len();
    sheet.note("scrape s", started.elapsed().as_secs_f64());
    assert!(series > count);
    sheet.note("series", series as f64);
    sheet.note("peak MiB", operator.process.peak_mebibytes());
}
