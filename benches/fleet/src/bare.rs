//! The floors: the same work, done by a client that does nothing else.

use std::time::{Duration, SystemTime};

use fleet_resources::Kind::{Target, TargetSource};
use fleet_testkit::{Namespace, PASSWORD, eventually, http, site::NODE};
use futures::{StreamExt, future::join_all, stream};
use kube::api::PostParams;
use serde::de::IgnoredAny;
use serde_json::{Map, Value, json};
use tokio::time::{Instant, sleep};

use crate::network::{self, Network};

/// The collector drops changes when more than 128 wait.
const STEP: usize = 100;

pub async fn create(namespace: &Namespace, name: &str, mut target: Value) {
    target["apiVersion"] = json!(Target.api_resource().api_version);
    target["kind"] = json!("Target");
    target["metadata"]["name"] = json!(name);
    namespace.api(Target).create(&PostParams::default(), &serde_json::from_value(target).unwrap()).await.unwrap();
}

/// The seconds that it takes to create Targets like a source's, 8 at a time. They are deleted again.
pub async fn create_all(namespace: &Namespace, source: Value, targets: usize) -> f64 {
    namespace.put(TargetSource, "bare", source).await;
    let owner = namespace.get(TargetSource, "bare").await;
    let target = |device| {
        let labels = json!({
            "site": "site0", "role": "leaf", "vendor": "arista", "platform": "eos",
            "operator.gnmic.dev/targetsource": "bare", "operator.gnmic.dev/managed-by": "targetsource",
        });
        let annotations = json!({
            "operator.gnmic.dev/discovered-name": network::name(device), "operator.gnmic.dev/targetsource-hash": "0".repeat(16),
        });
        let owners = json!([{
            "apiVersion": owner["apiVersion"], "kind": "TargetSource", "name": "bare", "uid": owner["metadata"]["uid"], "controller": true,
        }]);
        json!({
            "metadata": {"labels": labels, "annotations": annotations, "ownerReferences": owners},
            "spec": {"address": format!("{NODE}:{}", network::port(device)), "profile": "default"},
        })
    };
    let started = Instant::now();
    let one = async |device| create(namespace, &network::name(device), target(device)).await;
    stream::iter(0..targets).for_each_concurrent(8, &one).await;
    let took = started.elapsed().as_secs_f64();
    stream::iter(0..targets)
        .for_each_concurrent(8, async |device| namespace.delete(Target, &network::name(device)).await)
        .await;
    namespace.delete(TargetSource, "bare").await;
    took
}

/// A collector's REST API.
pub struct Collector {
    client: reqwest::Client,
    base: String,
}

impl Collector {
    /// Waits for it, and gives it a subscription and an output.
    pub async fn prepare(address: &str) -> Self {
        let collector = Self { client: http(), base: format!("http://{address}/api/v1") };
        eventually("a collector", async || collector.client.get(format!("{}/healthz", collector.base)).send().await)
            .await;
        collector.apply(&[]).await;
        collector
    }

    async fn post(&self, route: &str, body: &Value) {
        self.client.post(format!("{}/{route}", self.base)).json(body).send().await.unwrap().error_for_status().unwrap();
    }

    pub async fn add(&self, name: &str, address: &str) {
        self.post("config/targets", &target(name, address)).await;
    }

    async fn apply(&self, devices: &[usize]) {
        let targets: Map<_, _> = devices.iter().map(|it| (network::name(*it), device(*it))).collect();
        let subscription = json!({
            "name": "a", "paths": ["/a"], "mode": "STREAM", "stream-mode": "SAMPLE", "sample-interval": "10m", "outputs": ["sink"],
        });
        let sink = json!({"type": "file", "filename": "/dev/null"});
        self.post(
            "config/apply",
            &json!({"targets": targets, "subscriptions": {"a": subscription}, "outputs": {"sink": sink}}),
        )
        .await;
    }

    async fn until_running(&self, count: usize) {
        loop {
            let reply = self.client.get(format!("{}/targets", self.base)).send().await.unwrap();
            if reply.json::<Option<Vec<IgnoredAny>>>().await.unwrap().unwrap_or_default().len() == count {
                return;
            }
            sleep(Duration::from_millis(20)).await;
        }
    }

    async fn fill(&self, devices: &[usize], recipe: Recipe) {
        let mut sent = 0;
        for step in devices.chunks(STEP) {
            sent += step.len();
            match recipe {
                Recipe::Applies => self.apply(&devices[..sent]).await,
                Recipe::Posts => {
                    stream::iter(step).for_each(async |it| self.post("config/targets", &device(*it)).await).await;
                }
            }
            self.until_running(sent).await;
        }
    }

    async fn empty(&self, devices: &[usize]) {
        for left in (0..devices.len()).step_by(STEP).rev() {
            self.apply(&devices[..left]).await;
            self.until_running(left).await;
        }
        self.post("config/apply", &json!({})).await;
    }
}

fn target(name: &str, address: &str) -> Value {
    json!({
        "name": name, "address": address, "username": "admin", "password": PASSWORD, "insecure": true,
        "timeout": "10s", "retry-timer": "2s", "subscriptions": ["a"],
    })
}

fn device(number: usize) -> Value {
    target(&network::name(number), &format!("{NODE}:{}", network::port(number)))
}

/// The two ways to give a collector 100 more targets.
#[derive(Clone, Copy)]
enum Recipe {
    Posts,
    Applies,
}

/// The seconds to the last stream, by the quicker recipe, with all pods fed at once. They end up empty again.
pub async fn feed(addresses: &[String], network: &Network, targets: usize) -> f64 {
    let devices = (0..targets).collect::<Vec<_>>();
    let mut best = f64::INFINITY;
    for recipe in [Recipe::Posts, Recipe::Applies] {
        let collectors = join_all(addresses.iter().map(|address| Collector::prepare(address))).await;
        let shares = || collectors.iter().zip(devices.chunks(targets.div_ceil(addresses.len())));
        let started = SystemTime::now();
        join_all(shares().map(|(collector, share)| collector.fill(share, recipe))).await;
        best = best.min(network.until_streaming().await.duration_since(started).unwrap().as_secs_f64());
        join_all(shares().map(|(collector, share)| collector.empty(share))).await;
        network.until_open(0).await;
    }
    best
}
