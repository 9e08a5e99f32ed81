use std::{ffi::OsStr, process::Command};

use serde_json::json;

use crate::{Metrics, Process, free_port, http, until_equal};

/// The operator as a process, on ports of its own.
pub struct Operator {
    pub process: Process,
    pub api: u16,
    metrics: u16,
    probes: u16,
}

impl Drop for Operator {
    /// Supervision would hide a real panic from the test.
    fn drop(&mut self) {
        let output = self.process.output();
        let panics = output.lines().filter(|line| line.contains("panic") && line.contains("payload"));
        let real: Vec<_> = panics.filter(|line| !line.contains("injected fault")).collect();
        assert!(real.is_empty() || std::thread::panicking(), "the operator panicked: {real:#?}");
    }
}

impl Operator {
    pub fn start(program: impl AsRef<OsStr>, flags: &[&str]) -> Self {
        let (api, metrics, probes) = (free_port(), free_port(), free_port());
        let mut command = Command::new(program);
        // As in the image.
        command.env("MALLOC_ARENA_MAX", "1").env("MALLOC_MMAP_THRESHOLD_", "524288");
        command.arg("run").args(flags);
        command.arg(format!("--metrics-bind-address=127.0.0.1:{metrics}"));
        command.arg(format!("--health-probe-bind-address=127.0.0.1:{probes}"));
        command.arg(format!("--api-bind-address=127.0.0.1:{api}"));
        Self { process: Process::spawn(&mut command), api, metrics, probes }
    }

    /// A route on the metrics port.
    pub fn url(&self, route: &str) -> String {
        format!("http://127.0.0.1:{}/{route}", self.metrics)
    }

    pub async fn stop(&mut self) {
        self.process.signal("TERM");
        assert!(self.process.exit().await.success());
    }

    pub async fn metrics(&self) -> Metrics {
        Metrics::scrape(&self.url("metrics")).await
    }

    pub async fn leads(&self) -> bool {
        self.metrics().await.sum(&["gnmic_operator_leader"]) == Some(1)
    }

    /// Calls to Kubernetes that were not reads.
    pub async fn writes(&self) -> u64 {
        self.metrics().await.writes()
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
        let request = http().post(self.url("debug/panic"));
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
