//! One fleet's life: discovery, a cold start, rest, single changes, and new leaders.

use std::{
    collections::BTreeMap,
    time::{Duration, SystemTime},
};

use fleet_resources::{
    Kind::{Cluster, Pipeline, Pod, Target, TargetSource},
    REQUESTED_AT,
};
use fleet_testkit::{Namespace, Operator, eventually_within, http, until_equal};
use futures::{StreamExt, stream};
use kube::api::{Patch, PatchParams};
use serde_json::json;
use tokio::time::{Instant, sleep};

use crate::{
    bare,
    figures::Sheet,
    latency::{Probe, SAMPLES},
    netbox::NetBox,
    network::{self, Network, PATIENCE},
    stage::{self, ready_versions, until_rest},
};

const REST: Duration = Duration::from_secs(20);

pub async fn measure(targets: usize, sheet: &mut Sheet) {
    let namespace = stage::namespace(targets).await;
    let netbox = NetBox::start(targets).await;
    let network = Network::start(targets).await;
    let collectors = start_pods(&namespace).await;
    sheet.note("stream floor s", bare::feed(&collectors, &network, targets).await);
    sheet.note("discovery floor s", bare::create_all(&namespace, netbox.source(), targets).await);

    let operator = stage::operator();
    until_rest(&operator, 0).await;
    sheet.note("empty MiB", operator.process.resident_mebibytes());
    sheet.note("discovery s", stage::discover(&namespace, &netbox, targets).await);
    // The floor does not share the cores with the end of a discovery either.
    until_rest(&operator, 0).await;
    cold_start(&namespace, &operator, &network, targets, sheet).await;
    sheet.note("cold start MiB", operator.process.peak_mebibytes());
    rest(&operator, sheet).await;

    let probe = Probe::start(&namespace).await;
    probe.measure("quiet", sheet).await;
    tokio::select! { () = probe.measure("storm", sheet) => {}, () = storm(&namespace, targets) => {} }
    until_rest(&operator, targets + 2 * SAMPLES).await;
    netbox.keep_changing();
    tokio::select! { () = probe.measure("sync", sheet) => {}, () = keep_syncing(&namespace) => {} }
    namespace.patch(TargetSource, "netbox", json!({"spec": {"suspend": true}})).await;
    until_rest(&operator, targets + 3 * SAMPLES).await;
    change_leaders(&namespace, operator, &network, targets + 3 * SAMPLES, sheet).await;
}

/// Lets an operator make the pods and leave. Gives their APIs.
async fn start_pods(namespace: &Namespace) -> Vec<String> {
    let mut operator = stage::operator();
    eventually_within(PATIENCE, "the pods", async || {
        let cluster = namespace.get(Cluster, "c").await;
        if cluster["status"]["readyReplicas"] == cluster["spec"]["replicas"] { Ok(()) } else { Err(cluster) }
    })
    .await;
    operator.stop().await;
    namespace.list(Pod).await.iter().map(|pod| format!("{}:7890", pod["status"]["podIP"].as_str().unwrap())).collect()
}

async fn cold_start(namespace: &Namespace, operator: &Operator, network: &Network, targets: usize, sheet: &mut Sheet) {
    let started = SystemTime::now();
    let cpu = operator.process.cpu_seconds();
    namespace.put(Pipeline, "p", stage::pipeline("leaf")).await;
    sheet.note("stream s", network.until_streaming().await.duration_since(started).unwrap().as_secs_f64());
    let last_write = until_rest(operator, targets).await;
    sheet.note("ready s", started.elapsed().unwrap().saturating_sub(last_write.elapsed()).as_secs_f64());
    sheet.note("cold start CPU s", operator.process.cpu_seconds() - cpu);
    assert_eq!(ready_versions(namespace).await.len(), targets);

    let mut streams = BTreeMap::<_, usize>::new();
    for stream in network.streams().await {
        *streams.entry(stream.device).or_default() += 1;
    }
    sheet.note("streaming once", streams.values().filter(|count| **count == 1).count() as f64);
    sheet.note("status writes", stage::target_status_writes() / targets as f64);
}

pub async fn rest(operator: &Operator, sheet: &mut Sheet) {
    let writes = async || operator.writes().await + operator.metrics().await.sum(&["collector_steps_total"]).unwrap();
    let written = writes().await;
    let cpu = operator.process.cpu_seconds();
    // Prometheus would scrape about once in this time.
    tokio::join!(sleep(REST), operator.metrics());
    sheet.note("rest CPU %", (operator.process.cpu_seconds() - cpu) / REST.as_secs_f64() * 100.0);
    sheet.note("rest writes", (writes().await - written) as f64);
    sheet.note("rest MiB", operator.process.resident_mebibytes());

    let mut slowest = Duration::ZERO;
    for (route, expected) in
        [("", "flowing"), ("targets", "Page 1 of"), ("targets?q=d999", "netbox-d999"), ("targets?sort=since", "Next")]
    {
        let started = Instant::now();
        let page = http().get(operator.url(route)).send().await.unwrap().text().await.unwrap();
        assert!(page.contains(expected));
        slowest = slowest.max(started.elapsed());
    }
    sheet.note("page ms", slowest.as_secs_f64() * 1e3);
}

/// Spoils statuses as fast as four writers can, and the operator puts them back.
async fn storm(namespace: &Namespace, targets: usize) {
    let api = namespace.api(Target);
    let spoilt = Patch::Merge(json!({"status": {"clusters": 9}}));
    let spoil = async |device| {
        api.patch_status(&format!("netbox-{}", network::name(device)), &PatchParams::default(), &spoilt).await.unwrap();
    };
    stream::iter((0..targets).cycle()).for_each_concurrent(4, &spoil).await;
}

/// Has a run waiting whenever one ends.
async fn keep_syncing(namespace: &Namespace) {
    for request in 0_u32.. {
        namespace
            .patch(TargetSource, "netbox", json!({"metadata": {"annotations": {REQUESTED_AT: request.to_string()}}}))
            .await;
        sleep(Duration::from_secs(1)).await;
    }
}

/// A handover to a standby, then a kill and a new process.
async fn change_leaders(
    namespace: &Namespace,
    mut first: Operator,
    network: &Network,
    streaming: usize,
    sheet: &mut Sheet,
) {
    let streams = network.streams().await;
    let versions = ready_versions(namespace).await;
    assert_eq!(versions.len(), streaming);
    let standby = stage::operator();
    standby.until_probe("readyz", 200, "ok").await;
    sheet.note("standby MiB", standby.process.peak_mebibytes());
    let mut peak = first.process.peak_mebibytes();
    sheet.note("code MiB", first.process.mebibytes("RssFile:"));
    first.stop().await;
    until_rest(&standby, streaming).await;
    peak = peak.max(standby.process.peak_mebibytes());
    drop(standby);
    let restarted = stage::operator();
    until_equal("a new leader", true, async || restarted.leads().await).await;
    until_rest(&restarted, streaming).await;
    sheet.note("restarted MiB", restarted.process.peak_mebibytes());
    sheet.note("peak MiB", peak.max(restarted.process.peak_mebibytes()));
    sheet.note("restarted streams", differing(&streams, &network.streams().await));
    sheet.note("rewritten Targets", differing(&versions, &ready_versions(namespace).await));
}

fn differing<T: PartialEq>(before: &[T], after: &[T]) -> f64 {
    (before.iter().zip(after).filter(|(old, new)| old != new).count() + before.len().abs_diff(after.len())) as f64
}
