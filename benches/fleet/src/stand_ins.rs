//! A fleet on a real API server with no node. The collectors are stand-ins, which say that whatever they store streams.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
};

use axum::{
    Json, Router,
    extract::State,
    http::{HeaderMap, header::HOST},
    routing::{get, post},
};
use fleet_resources::Kind::{Cluster, Pipeline, Pod, StatefulSet};
use fleet_testkit::{Namespace, eventually};
use kube::api::{Patch, PatchParams};
use prost::Message;
use serde_json::{Map, Value, json};
use tokio::{net::TcpListener, time::Instant};

use crate::{
    figures::Sheet,
    netbox::NetBox,
    network::PATIENCE,
    stage::{self, PER_POD, ready_versions, until_rest},
};

pub async fn measure(targets: usize, sheet: &mut Sheet) {
    let namespace = stage::namespace(targets).await;
    let netbox = NetBox::start(targets).await;
    // There are no devices to shake hands with.
    namespace.patch(Cluster, "c", json!({"spec": {"connections": {"handshakeFirst": false}}})).await;
    tokio::spawn(axum::serve(TcpListener::bind("0.0.0.0:7890").await.unwrap(), collectors()).into_future());
    let operator = stage::operator();
    start_pods(&namespace, targets.div_ceil(PER_POD)).await;
    until_rest(&operator, 0).await;

    let server_cpu = || stage::api_server_metric(&["process_cpu_seconds_total"]);
    let server_before = server_cpu();
    let started = Instant::now();
    sheet.note("discovery s", stage::discover(&namespace, &netbox, targets).await);
    namespace.put(Pipeline, "p", stage::pipeline("leaf")).await;
    until_statuses_written(targets).await;
    sheet.note("ready s", (until_rest(&operator, targets).await - started).as_secs_f64());
    sheet.note("CPU s", operator.process.cpu_seconds());
    sheet.note("server CPU s", server_cpu() - server_before);
    sheet.note("peak MiB", operator.process.peak_mebibytes());
    assert_eq!(ready_versions(&namespace).await.len(), targets);
}

/// A scrape of the operator grows with the fleet, and so does the wait. Waiting by scrapes would make the operator's CPU
/// time grow with the square of the fleet.
async fn until_statuses_written(targets: usize) {
    let started = Instant::now();
    while stage::target_status_writes() < targets as f64 {
        assert!(started.elapsed() < PATIENCE, "some Targets have no status");
        stage::pause_between_scrapes(started).await;
    }
}

/// Does the work of the controller manager and the kubelet.
async fn start_pods(namespace: &Namespace, pods: usize) {
    namespace.kubectl(&["create", "serviceaccount", "default"]);
    let set = eventually("the StatefulSet", async || {
        Some(namespace.get(StatefulSet, "gnmic-c").await).filter(Value::is_object).ok_or(())
    })
    .await;
    let mut pod = set["spec"]["template"].clone();
    pod["metadata"]["ownerReferences"] = json!([{"apiVersion": "apps/v1", "kind": "StatefulSet", "name": "gnmic-c", "uid": set["metadata"]["uid"], "controller": true}]);
    for ordinal in 0..pods {
        let name = format!("gnmic-c-{ordinal}");
        namespace.apply(Pod, &name, pod.clone()).await;
        let container = json!({"name": "gnmic", "image": "", "imageID": "", "ready": true, "restartCount": 0, "state": {"running": {}}});
        let status = json!({"podIP": format!("127.1.{}.{}", ordinal / 250, ordinal % 250 + 1), "containerStatuses": [container]});
        namespace
            .api(Pod)
            .patch_status(&name, &PatchParams::default(), &Patch::Merge(json!({"status": status})))
            .await
            .unwrap();
    }
}

/// One pod's configuration, and the replies that it comes to. They are kept, since most calls are reads.
#[derive(Default)]
struct Store {
    config: Map<String, Value>,
    replies: Option<[Vec<u8>; 3]>,
}

impl Store {
    fn replies(&mut self) -> &[Vec<u8>; 3] {
        self.replies.get_or_insert_with(|| {
            let running = |target: &Value| {
                let streams = target["subscriptions"].as_array().unwrap().iter();
                let streams: Map<_, _> =
                    streams.map(|name| (name.as_str().unwrap().to_owned(), json!("running"))).collect();
                let state = json!({"state": "running", "connection-state": "READY", "subscriptions": streams});
                json!({"name": target["name"], "config": target, "state": state})
            };
            let targets = self.config.get("targets").and_then(Value::as_object).into_iter().flat_map(Map::values);
            let listed = json!(targets.clone().map(running).collect::<Vec<_>>());
            [json!(self.config).to_string().into(), listed.to_string().into(), counters(targets)]
        })
    }
}

/// The fields of Prometheus's `metrics.proto` that the operator reads.
#[derive(Message)]
struct MetricFamily {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(message, repeated, tag = "4")]
    metrics: Vec<Metric>,
}

#[derive(Message)]
struct Metric {
    #[prost(message, repeated, tag = "1")]
    labels: Vec<Label>,
    #[prost(message, optional, tag = "3")]
    counter: Option<f64>,
}

#[derive(Message)]
struct Label {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(string, tag = "2")]
    value: String,
}

/// Each stream has given its first values, and the response that ends them.
fn counters<'a>(targets: impl Iterator<Item = &'a Value>) -> Vec<u8> {
    let label = |name: &str, value: &Value| Label { name: name.to_owned(), value: value.as_str().unwrap().to_owned() };
    let metrics = targets.flat_map(|target| {
        target["subscriptions"].as_array().unwrap().iter().map(move |subscription| Metric {
            labels: vec![label("target", &target["name"]), label("subscription", subscription)],
            counter: Some(2.0),
        })
    });
    let name = "gnmic_targets_subscribe_response_received_count".to_owned();
    MetricFamily { name, metrics: metrics.collect() }.encode_length_delimited_to_vec()
}

/// By the address at which each pod is called.
type Stores = State<Arc<Mutex<BTreeMap<Vec<u8>, Store>>>>;

fn with<R>(stores: &Stores, headers: &HeaderMap, work: impl FnOnce(&mut Store) -> R) -> R {
    work(stores.lock().unwrap().entry(headers[HOST].as_bytes().to_owned()).or_default())
}

fn collectors() -> Router {
    let reply = |index: usize| {
        get(async move |stores: Stores, headers: HeaderMap| with(&stores, &headers, |it| it.replies()[index].clone()))
    };
    let apply = async |stores: Stores, headers: HeaderMap, Json(config)| {
        with(&stores, &headers, |it| *it = Store { config, replies: None });
    };
    let add = async |stores: Stores, headers: HeaderMap, Json(target): Json<Value>| {
        with(&stores, &headers, |store| {
            store.config.entry("targets").or_insert(json!({}))[target["name"].as_str().unwrap()] = target.clone();
            store.replies = None;
        });
    };
    Router::new()
        .route("/api/v1/config", reply(0))
        .route("/api/v1/targets", reply(1))
        .route("/metrics", reply(2))
        .route("/api/v1/config/apply", post(apply))
        .route("/api/v1/config/targets", post(add))
        .route("/api/v1/sse/{kind}", get(std::future::pending::<()>))
        .with_state(Arc::default())
}
