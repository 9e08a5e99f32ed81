//! Compares what the user wants with what the devices, the sinks and the Kubernetes API show.
//! Of the operator itself it measures only the size.

use std::{collections::BTreeMap, time::Duration};

use fleet_resources::Kind::{Cluster, Output, Pipeline, Pod, Target, TargetSource};
use fleet_simulator::Stream;
use fleet_testkit::{condition, eventually};
use serde_json::{Value, json};

use crate::{
    replicas::Replicas,
    world::{FRAGILE, PIPELINES, World, is_down, selects, target_name},
};

/// Devices send every 2 s.
const FRESH: Duration = Duration::from_secs(6);
/// Idle connections to the API server stay open for a while.
const SPARE_DESCRIPTORS: usize = 12;
/// The allocator keeps some of what was freed.
const SPARE_MEBIBYTES: f64 = 4.0;

#[derive(Debug, Default)]
struct Footprint {
    /// This leaves out the program's code, of which the kernel keeps more or less in memory from run to run.
    mebibytes: f64,
    descriptors: usize,
    actors: usize,
    /// The number of series of each metric, apart from those that every Target has.
    series: BTreeMap<String, usize>,
}

impl Footprint {
    async fn of_leader(replicas: &Replicas) -> Option<Self> {
        let leader = replicas.leader().await?;
        let series = leader.metrics().await.0;
        let count = |words| series.iter().filter(|line| line.contains(words)).count();
        let mut by_metric = BTreeMap::new();
        for line in series.iter().filter(|line| !line.starts_with("gnmic_operator_target_")) {
            let name = line.split(['{', ' ']).next().unwrap().trim_start_matches("gnmic_operator_");
            *by_metric.entry(name.to_owned()).or_default() += 1;
        }
        Some(Self {
            mebibytes: leader.process.mebibytes("RssAnon:"),
            descriptors: leader.process.descriptors(),
            actors: count("actor_restarts_total"),
            series: by_metric,
        })
    }

    fn is_back_to(&self, start: &Self) -> bool {
        self.actors == start.actors
            && self.series == start.series
            && self.descriptors <= start.descriptors + SPARE_DESCRIPTORS
            && self.mebibytes <= start.mebibytes + SPARE_MEBIBYTES
    }
}

#[derive(Default)]
pub struct Judge {
    start: Footprint,
    /// The UID of each listed device's Target. No device is listed again once it has gone.
    uids: BTreeMap<usize, Value>,
    deletions: Vec<String>,
}

type Targets = BTreeMap<String, Value>;

impl Judge {
    /// Waits for the fleet to be well.
    pub async fn begin(world: &World, replicas: &Replicas) -> Self {
        let mut judge = Self::default();
        eventually("the fleet to start", async || {
            Some(judge.review(world).await).filter(|it| !it.is_empty()).map_or(Ok(()), Err)
        })
        .await;
        // A pod's CPU use is known only from its second measurement on.
        judge.start = eventually("the CPU use of every pod", async || {
            let footprint = Footprint::of_leader(replicas).await.unwrap();
            let is_whole = footprint.series.get("pod_cpu_cores") == footprint.series.get("pod_messages_per_second");
            if is_whole { Ok(footprint) } else { Err(footprint) }
        })
        .await;
        println!("at the start: {:?}", judge.start);
        judge
    }

    pub async fn watch_targets(&mut self, world: &World) -> Targets {
        let named = |target: Value| (target["metadata"]["name"].as_str().unwrap().to_owned(), target);
        let targets: Targets = world.site.list(Target).await.into_iter().map(named).collect();
        for device in &world.listed {
            let uid =
                targets.get(&target_name(*device)).map(|target| target["metadata"]["uid"].clone()).unwrap_or_default();
            if self.uids.insert(*device, uid.clone()).is_some_and(|earlier| !earlier.is_null() && earlier != uid) {
                self.deletions.push(format!("deleted: {}, which the inventory listed", target_name(*device)));
            }
        }
        targets
    }

    /// Each starts with the name of its check.
    pub async fn complaints(&mut self, world: &World, replicas: &Replicas) -> Vec<String> {
        let (mut complaints, footprint) = (self.review(world).await, Footprint::of_leader(replicas).await);
        if let Some(leader) = replicas.leader().await {
            let flowing = leader.metrics().await.sum(&["target_state", "Flowing"]);
            let expected = world.wanted().filter(|device| !is_down(*device)).count() as u64;
            complaints.extend(
                (flowing != Some(expected)).then(|| format!("status: {flowing:?} Targets flow by the metrics")),
            );
        }
        if !footprint.as_ref().is_some_and(|it| it.is_back_to(&self.start)) {
            complaints.push(format!("footprint: {footprint:?}, after {:?}", self.start));
        } else if complaints.is_empty() {
            println!("at the end: {:?}", footprint.unwrap_or_default());
        }
        complaints
    }

    async fn review(&mut self, world: &World) -> Vec<String> {
        let (targets, streams) = (self.watch_targets(world).await, world.site.devices.open().await);
        let pods = world.site.list(Pod).await;
        let statuses = [
            target_statuses(world, &targets, &streams, &pods),
            other_statuses(world).await,
            output_statuses(world).await,
        ]
        .concat();
        [wrong_streams(world, &streams), wrong_data(world), self.deletions.clone(), statuses].concat()
    }
}

fn wrong_streams(world: &World, streams: &[Stream]) -> Vec<String> {
    let complaints = world.devices.iter().enumerate().filter_map(|(number, device)| {
        let streaming = world.wanted().any(|wanted| wanted == number) && !is_down(number);
        let mut expected: Vec<_> =
            (0..2).filter(|it| streaming && selects(*it, number)).map(|it| &world.paths[it]).collect();
        let own = streams.iter().filter(|stream| stream.device == device.name);
        let mut open: Vec<_> = own.flat_map(|stream| &stream.paths).map(|path| &path.path).collect();
        expected.sort();
        open.sort();
        (open != expected).then(|| format!("streams: {} has {open:?}, not {expected:?}", device.name))
    });
    complaints.collect()
}

fn wrong_data(world: &World) -> Vec<String> {
    let mut complaints = Vec::new();
    for (pipeline, name) in PIPELINES.into_iter().enumerate() {
        let origin = |device| (format!("chaos/{name}/{name}"), format!("chaos/{}", target_name(device)));
        let mut heard = world.sinks[pipeline].heard();
        for device in (0..world.devices.len()).filter(|device| selects(pipeline, *device)) {
            let fresh = heard.remove(&origin(device)).is_some_and(|last| last.elapsed() < FRESH);
            if !fresh && !is_down(device) && world.wanted().any(|wanted| wanted == device) {
                complaints.push(format!("data: the sink of {name} hears nothing from {}", target_name(device)));
            }
        }
        complaints.extend(heard.keys().map(|origin| format!("crossed: {origin:?} reached the sink of {name}")));
    }
    let fresh = world.fragile.received().values().filter(|received| received.last_arrival.elapsed() < FRESH).count();
    let expected = world.fragile_streams();
    complaints
        .extend((fresh != expected).then(|| format!("data: the fragile sink hears {fresh} of {expected} devices")));
    complaints
}

fn target_statuses(world: &World, targets: &Targets, streams: &[Stream], pods: &[Value]) -> Vec<String> {
    let mut targets = targets.clone();
    let mut complaints = Vec::new();
    for device in world.wanted() {
        let status = targets.remove(&target_name(device)).unwrap_or_default()["status"].take();
        let clients: Vec<_> =
            streams.iter().filter(|it| it.device == world.devices[device].name).map(|it| it.client.ip()).collect();
        let state = &status["clusterStates"]["c"];
        let agrees = if clients.is_empty() {
            status["connectionState"] == "DEGRADED" && state["failedReason"].is_string()
        } else {
            let pod = pods.iter().find(|pod| pod["metadata"]["name"] == state["pod"]);
            let running =
                state["subscriptions"].as_object().into_iter().flatten().filter(|(_, stream)| *stream == "running");
            status["connectionState"] == "READY"
                && running.count() == clients.len()
                && pod.is_some_and(|pod| clients.iter().all(|client| pod["status"]["podIP"] == client.to_string()))
        };
        complaints.extend(
            (!agrees).then(|| format!("status: {} streams to {clients:?}, and says {status}", target_name(device))),
        );
    }
    complaints.extend(targets.keys().map(|name| format!("status: {name} should be gone")));
    complaints
}

async fn other_statuses(world: &World) -> Vec<String> {
    let selected = |pipeline| world.wanted().filter(|device| selects(pipeline, *device)).count();
    let expected = [
        (Cluster, "c", "targetsCount", world.wanted().count()),
        (Pipeline, PIPELINES[0], "targetsCount", selected(0)),
        (Pipeline, PIPELINES[1], "targetsCount", selected(1)),
        (TargetSource, "inventory", "managed", world.listed.len()),
    ];
    let mut complaints = Vec::new();
    for (kind, name, field, count) in expected {
        let object = world.site.get(kind, name).await;
        if object["status"][field] != json!(count) || condition(&object, "Ready")["status"] != "True" {
            complaints
                .push(format!("status: {kind} {name} should be Ready with {count}, and says {}", object["status"]));
        }
    }
    complaints
}

/// All sinks are well by now, and only the one that takes connections can be shown to receive.
async fn output_statuses(world: &World) -> Vec<String> {
    let mut complaints = Vec::new();
    for (name, state) in [(FRAGILE, "Delivering"), (PIPELINES[0], "Unknown"), (PIPELINES[1], "Unknown")] {
        let output = world.site.get(Output, name).await;
        if condition(&output, "Delivering")["reason"] != state {
            complaints.push(format!("status: Output {name} should be {state}, and says {}", output["status"]));
        }
    }
    complaints
}
