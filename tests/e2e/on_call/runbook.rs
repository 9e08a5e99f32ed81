//! Causes the fault of each alert, waits for real Prometheus to fire it, and follows its link into the runbook.
//! Only the time for which a rule must hold is shortened.

use std::{cell::RefCell, collections::BTreeSet};

use axum::{Json, http::StatusCode};
use fleet_resources::{
    Kind::{Cluster, Output, Pipeline, Subscription, Target, TargetSource},
    document,
};
use fleet_simulator::{Change, Firmware};
use fleet_testkit::{
    Inventory, Metrics, Namespace, Server, eventually, free_port, http, kubectl,
    site::{NODE, Site},
    until_equal,
};
use serde_json::{Value, json};
use tempfile::NamedTempFile;

use super::{fleet, shell, until_printed};
use crate::faults::leader;

const RULES: &str = include_str!("../../../deploy/monitoring/alerts.yaml");
const DASHBOARD: &str = include_str!("../../../deploy/monitoring/dashboard.json");

struct Prometheus {
    server: Server,
    rules: NamedTempFile,
    followed: RefCell<BTreeSet<String>>,
}

impl Prometheus {
    async fn start() -> Self {
        let mut groups = document::parse_all(RULES.as_bytes()).unwrap().remove(0);
        for rule in groups["groups"][0]["rules"].as_array_mut().unwrap() {
            rule["for"] = json!("3s");
        }
        let rules = NamedTempFile::new().unwrap();
        std::fs::write(&rules, groups.to_string()).unwrap();
        let kubeconfig = std::env::var("KUBECONFIG").unwrap();
        let discovery =
            json!({"role": "endpoints", "kubeconfig_file": kubeconfig, "namespaces": {"names": ["gnmic-system"]}});
        let only_metrics =
            json!({"source_labels": ["__meta_kubernetes_endpoint_port_name"], "regex": "metrics", "action": "keep"});
        let job = json!({"job_name": "operator", "honor_labels": true, "kubernetes_sd_configs": [discovery], "relabel_configs": [only_metrics]});
        let every_second = json!({"scrape_interval": "1s", "evaluation_interval": "1s"});
        let config = json!({"global": every_second, "rule_files": [rules.path()], "scrape_configs": [job]});
        Self { server: Server::prometheus(NODE, &config.to_string()).await, rules, followed: RefCell::default() }
    }

    async fn get(&self, route: &str, query: &str) -> Value {
        let mut url = reqwest::Url::parse(&format!("http://{}/api/v1/{route}", self.server.address)).unwrap();
        url.query_pairs_mut().append_pair("query", query);
        http().get(url).send().await.unwrap().json().await.unwrap()
    }

    async fn firing(&self) -> Vec<Value> {
        let alerts = self.get("alerts", "").await["data"]["alerts"].take();
        alerts.as_array().unwrap().iter().filter(|alert| alert["state"] == "firing").cloned().collect()
    }

    /// Runs the commands of the alert's section with its labels, until they print the cause.
    async fn follow(&self, name: &str, namespace: Option<&str>, cause: &str) {
        let name = format!("GnmicFleet{name}");
        eventually(&format!("the runbook of {name} to lead to {cause:?}"), async || {
            let firing = self.firing().await;
            let is_meant =
                |it: &&Value| it["labels"]["alertname"] == *name && it["labels"]["namespace"].as_str() == namespace;
            let alert = firing.iter().find(is_meant).ok_or_else(|| json!(firing).to_string())?;
            let (file, anchor) = alert["annotations"]["runbook_url"].as_str().unwrap().split_once('#').unwrap();
            let runbook = std::fs::read_to_string(file).unwrap();
            let section =
                runbook.split("\n## ").find(|it| it.lines().next().unwrap().to_lowercase() == anchor).unwrap();
            let (commands, _) = section.split_once("```sh\n").unwrap().1.split_once("```").unwrap();
            let labels =
                alert["labels"].as_object().unwrap().iter().map(|(key, it)| (key.as_str(), it.as_str().unwrap()));
            let text = shell(commands, &labels.collect::<Vec<_>>()).await;
            if text.contains(cause) { Ok(()) } else { Err(text) }
        })
        .await;
        self.followed.borrow_mut().insert(name);
    }

    async fn check_dashboard(&self) {
        let dashboard: Value = serde_json::from_str(DASHBOARD).unwrap();
        let panels = dashboard["panels"].as_array().unwrap();
        let queries: Vec<_> = panels.iter().filter_map(|panel| panel["targets"].as_array()).flatten().collect();
        assert!(queries.len() > 25);
        for query in queries {
            let query = query["expr"].as_str().unwrap().replace("$namespace", ".*").replace("$__rate_interval", "30s");
            eventually(&format!("data for {query}"), async || {
                let answer = self.get("query", &query).await;
                assert_eq!(answer["status"], "success", "{query}: {answer}");
                if answer["data"]["result"][0].is_object() { Ok(()) } else { Err(answer) }
            })
            .await;
        }
    }
}

#[tokio::test]
async fn each_alert_fires_on_its_fault_and_its_runbook_leads_to_the_cause() {
    let prometheus = Prometheus::start().await;
    let (dark, sick, _full, (), paused) = tokio::join!(
        lose_everything(&prometheus),
        break_parts(&prometheus),
        exhaust_capacity(&prometheus),
        break_sources(&prometheus),
        suspend_everything(),
    );
    crash_an_actor(&prometheus).await;
    prometheus.check_dashboard().await;
    let firing = prometheus.firing().await;
    assert!(firing.iter().all(|alert| alert["labels"]["namespace"] != *paused.name), "{firing:?}");

    let history = dark.get(Target, "d0").await["status"]["history"].take();
    lose_the_leader(&prometheus, &sick).await;
    until_printed("gnmic-fleet explain dark/d0", &["Silent (LoginRefused) for", "Flowing for"]).await;
    blind_the_leader(&prometheus).await;
    assert_eq!(dark.get(Target, "d0").await["status"]["history"], history);

    let groups: Value = serde_json::from_slice(&std::fs::read(&prometheus.rules).unwrap()).unwrap();
    let rules = groups["groups"][0]["rules"].as_array().unwrap().iter();
    assert_eq!(prometheus.followed.take(), rules.map(|rule| rule["alert"].as_str().unwrap().to_owned()).collect());
}

async fn lose_everything(prometheus: &Prometheus) -> Site {
    let site = Site::streaming("dark", 1, 1).await;
    site.patch(Target, "d0", json!({"metadata": {"labels": {"site": "ams"}}})).await;
    site.devices.make("d0", Change::Password("another".to_owned())).await;
    site.devices.make("d0", Change::Reboot { down_millis: 0 }).await;
    prometheus.follow("PipelineLosesEverything", Some("dark"), "login refused").await;
    site
}

async fn break_parts(prometheus: &Prometheus) -> Site {
    let site = Site::new("sick", 1).await;
    site.targets(&site.devices.add_many("d", 2).await, "default").await;
    site.subscription("bgp", "/bgp").await;
    let url = format!("http://{NODE}:{}/write", free_port());
    site.put(Output, "mimir", json!({"type": "prometheus_write", "config": {"url": url, "interval": "1s"}})).await;
    site.devices
        .make("d1", Change::Firmware(Firmware { refused_paths: vec!["/bgp".to_owned()], ..Firmware::default() }))
        .await;
    site.pipeline("p", json!({"subscriptionRefs": ["a", "bgp", "typo"], "outputs": {"outputRefs": ["prom", "mimir"]}}))
        .await;
    prometheus.follow("TargetsSilent", Some("sick"), "request refused; in Subscription bgp").await;
    prometheus.follow("OutputFailing", Some("sick"), "Check that the sink runs").await;
    prometheus.follow("PipelineUnresolved", Some("sick"), r#"Subscription "typo" not found"#).await;
    site.put(Subscription, "a", json!({"paths": ["/a[unclosed"], "sampleInterval": "2s"})).await;
    prometheus.follow("ChangeHeld", Some("sick"), "Subscription a is at generation 2, and 1 runs. Unusable").await;
    site
}

async fn exhaust_capacity(prometheus: &Prometheus) -> Site {
    let site = Site::streaming("full", 1, 1).await;
    site.patch(Cluster, "c", json!({"spec": {"targetDistribution": {"podCapacity": 1}}})).await;
    site.targets(&site.devices.add_many("more", 2).await, "default").await;
    prometheus.follow("CapacityExhausted", Some("full"), "2 silent: Cluster full").await;
    site
}

async fn break_sources(prometheus: &Prometheus) {
    let namespace = Namespace::create("sources").await;
    let refusal = |_: &_| (StatusCode::FORBIDDEN, Json(json!({"detail": "Invalid token"})));
    let inventory = Inventory::start_on(NODE.into(), None, refusal).await;
    namespace.put(TargetSource, "netbox", json!({"source": {"type": "HTTP", "http": {"url": inventory.url}}})).await;
    prometheus.follow("SourceStale", Some("sources"), "Invalid token").await;

    let source = |names: &[&str]| {
        let devices: Vec<_> =
            names.iter().map(|name| json!({"name": name, "address": "192.0.2.1", "profile": "p"})).collect();
        json!({"source": {"type": "Static", "static": {"devices": devices}}})
    };
    namespace.put(TargetSource, "list", source(&["a", "b", "c"])).await;
    namespace.until(TargetSource, "list", "/status/managed", json!(3)).await;
    namespace.put(TargetSource, "list", source(&["a"])).await;
    prometheus.follow("SourceHeld", Some("sources"), "2: list-b, list-c").await;
}

async fn suspend_everything() -> Site {
    let site = Site::streaming("paused", 1, 2).await;
    assert_eq!(fleet(&["suspend", "-l", "role=leaf", "-n", "paused"]).0, 0);
    site.until_condition(Pipeline, "p", ("Delivering", "Unknown"), "suspended").await;
    site
}

async fn crash_an_actor(prometheus: &Prometheus) {
    let base = leader(&Namespace::open("gnmic-system").await).await;
    let actor = json!({"kind": "Pipeline", "namespace": "sick", "name": "p"});
    let restarts = async || {
        Metrics::scrape(&format!("{base}/metrics")).await.sum(&["restarts_total", r#"kind="Pipeline""#, "sick"])
    };
    for count in 1..=6 {
        http().post(format!("{base}/debug/panic")).json(&actor).send().await.unwrap().error_for_status().unwrap();
        until_equal("the restarts", Some(count), restarts).await;
    }
    prometheus.follow("ActorCrashLooping", Some("sick"), "injected fault").await;
}

async fn lose_the_leader(prometheus: &Prometheus, site: &Site) {
    let system = Namespace::open("gnmic-system").await;
    system.kubectl(&["scale", "deployment/gnmic-fleet", "--replicas=0"]);
    prometheus.follow("NoLeader", None, "gnmic-fleet   0/0").await;
    for command in ["status", "targets", "explain d0", "explain pipeline p", "suspend d0 --dry-run", "resume d0"] {
        until_printed(&format!("gnmic-fleet {command} -n {}", site.name), &["no operator leads since", "is old"]).await;
    }
    system.kubectl(&["scale", "deployment/gnmic-fleet", "--replicas=1"]);
    leader(&system).await;
}

async fn blind_the_leader(prometheus: &Prometheus) {
    let without_processors = json!([
        {"op": "test", "path": "/rules/0/resources/5", "value": "processors"},
        {"op": "remove", "path": "/rules/0/resources/5"},
    ]);
    kubectl(
        &["patch", "clusterrole/gnmic-fleet-manager", "--type=json", "--patch", &without_processors.to_string()],
        "",
    )
    .unwrap();
    prometheus.follow("WatchStale", None, "processors.operator.gnmic.dev is forbidden").await;
}
