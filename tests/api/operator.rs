use std::process::Command;

use fleet_resources::Kind;
use fleet_testkit::{Metrics, Namespace, Process, free_port, http, until_equal};
use serde_json::json;

/// There is one Lease, so tests that elect a leader take turns.
pub static LEASE: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());

/// An operator that serves one namespace.
pub struct Operator {
    pub process: Process,
    pub api: u16,
    metrics: u16,
    probes: u16,
}

impl Operator {
    pub fn start(namespace: &Namespace, flags: &[&str]) -> Self {
        let (api, metrics, probes) = (free_port(), free_port(), free_port());
        let mut command = Command::new(env!("CARGO_BIN_EXE_gnmic-fleet"));
        command.args(["run", "--allow-fault-injection", "--watch-namespaces", &namespace.name]).args(flags);
        command.arg(format!("--metrics-bind-address=127.0.0.1:{metrics}"));
        command.arg(format!("--health-probe-bind-address=127.0.0.1:{probes}"));
        command.arg(format!("--api-bind-address=127.0.0.1:{api}"));
        Self { process: Process::spawn(&mut command), api, metrics, probes }
    }

    pub async fn stop(&mut self) {
        self.process.signal("TERM");
        assert!(self.process.exit().await.success());
    }

    pub async fn metrics(&self) -> Metrics {
        Metrics::scrape(&format!("http://127.0.0.1:{}/metrics", self.metrics)).await
    }

    pub async fn leads(&self) -> bool {
        self.metrics().await.sum(&["gnmic_operator_leader"]) == Some(1)
    }

    /// Calls to Kubernetes that were not reads.
    pub async fn writes(&self) -> u64 {
        let metrics = self.metrics().await;
        let calls = |parts: &[&str]| metrics.sum(parts).unwrap();
        calls(&["kubernetes_requests_total"]) - calls(&["kubernetes_requests_total", "GET"])
    }

    /// Waits until a probe answers with this status and a body that contains `words`.
    pub async fn until_probe(&self, route: &str, status: u16, words: &str) {
        until_equal(route, Some((status, true)), async || {
            let response = http().get(format!("http://127.0.0.1:{}/{route}", self.probes)).send().await.ok()?;
            Some((response.status().as_u16(), response.text().await.ok()?.contains(words)))
        })
        .await;
    }

    /// Makes an actor panic, and waits until its restart shows in the metrics.
    pub async fn crash(&self, kind: &str, namespace: &str, name: &str) {
        let labels = format!(r#"restarts_total{{kind="{kind}",name="{name}",namespace="{namespace}"}}"#);
        let before = self.metrics().await.sum(&[&labels]).unwrap();
        let request = http().post(format!("http://127.0.0.1:{}/debug/panic", self.metrics));
        request
            .json(&json!({"kind": kind, "namespace": namespace, "name": name}))
            .send()
            .await
            .unwrap()
            .error_for_status()
            .unwrap();
        until_equal(&labels, Some(before + 1), async || self.metrics().await.sum(&[&labels])).await;
    }
}

/// A complete Pipeline `p` on a Cluster `c`, with one Target.
pub async fn populate(namespace: &Namespace) {
    namespace.put(Kind::Cluster, "c", json!({"image": "gnmic:1"})).await;
    namespace.apply(Kind::Secret, "login", json!({"stringData": {"username": "u", "password": "hunter2"}})).await;
    namespace.put(Kind::TargetProfile, "default", json!({"credentialsRef": "login"})).await;
    namespace.put(Kind::Target, "leaf1", json!({"address": "192.0.2.1:57400", "profile": "default"})).await;
    namespace.put(Kind::Subscription, "ports", json!({"paths": ["/interfaces"]})).await;
    namespace.put(Kind::Output, "prom", json!({"type": "prometheus"})).await;
    let pipeline = json!({
        "clusterRef": "c", "enabled": true, "targetSelectors": [{}], "subscriptionSelectors": [{}], "outputs": {"outputSelectors": [{}]},
    });
    namespace.put(Kind::Pipeline, "p", pipeline).await;
}
