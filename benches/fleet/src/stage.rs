//! What all scenarios start from.

use std::time::Duration;

use fleet_resources::Kind::{Cluster, Output, Secret, Subscription, Target, TargetProfile, TargetSource};
use fleet_testkit::{Namespace, Operator, PASSWORD, eventually_within, kubectl, site::IMAGE};
use kube::api::ListParams;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use crate::{netbox::NetBox, network::PATIENCE};

pub const PER_POD: usize = 500;

/// With the flags that the chart gives it.
pub fn operator() -> Operator {
    Operator::start(std::env::var("LAB_OPERATOR").unwrap(), &["--leader-elect"])
}

/// A namespace with a Cluster `c` for this many Targets, and all that a [`pipeline`] refers to.
pub async fn namespace(targets: usize) -> Namespace {
    let namespace = Namespace::create("net").await;
    namespace.put(Cluster, "c", json!({"image": IMAGE, "replicas": targets.div_ceil(PER_POD)})).await;
    namespace.apply(Secret, "login", json!({"stringData": {"username": "admin", "password": PASSWORD}})).await;
    namespace.put(TargetProfile, "default", json!({"credentialsRef": "login", "insecure": true})).await;
    // Seldom, since the collectors share their cores with everything else.
    namespace.put(Subscription, "a", json!({"paths": ["/a"], "sampleInterval": "10m"})).await;
    namespace.put(Output, "sink", json!({"type": "file", "config": {"filename": "/tmp/telemetry"}})).await;
    namespace
}

pub fn pipeline(role: &str) -> Value {
    json!({
        "clusterRef": "c", "enabled": true, "targetSelectors": [{"matchLabels": {"role": role}}],
        "subscriptionRefs": ["a"], "outputs": {"outputRefs": ["sink"]},
    })
}

/// Creates the TargetSource `netbox`, and gives the seconds until it has made its Targets.
pub async fn discover(namespace: &Namespace, netbox: &NetBox, targets: usize) -> f64 {
    let started = Instant::now();
    namespace.put(TargetSource, "netbox", netbox.source()).await;
    eventually_within(PATIENCE, "the Targets", async || {
        let status = namespace.get(TargetSource, "netbox").await["status"].take();
        if status["managed"] == targets { Ok(()) } else { Err(status) }
    })
    .await;
    started.elapsed().as_secs_f64()
}

/// A scrape takes CPU time from what is measured, so a long wait has no more of them than it needs to be exact to 1%.
pub async fn pause_between_scrapes(started: Instant) {
    sleep(Duration::from_secs(1).max(started.elapsed() / 100)).await;
}

/// Waits until the operator has this many Targets streaming and has stopped writing. Gives the time of its last write.
pub async fn until_rest(operator: &Operator, streaming: usize) -> Instant {
    let started = Instant::now();
    let mut writes = 0;
    let mut last_write = Instant::now();
    loop {
        pause_between_scrapes(started).await;
        let metrics = operator.metrics().await;
        let seen = metrics.sum(&["cluster_targets", r#"state="streaming""#]);
        if seen == Some(streaming as u64) && std::mem::replace(&mut writes, metrics.writes()) == writes {
            if last_write.elapsed() > Duration::from_secs(3) {
                return last_write;
            }
        } else {
            last_write = Instant::now();
        }
        assert!(started.elapsed() < PATIENCE, "no rest, with {seen:?} Targets streaming");
    }
}

/// The resource versions of the READY Targets, by name.
pub async fn ready_versions(namespace: &Namespace) -> Vec<String> {
    let mut versions = Vec::new();
    let mut page = ListParams::default().limit(2_000);
    loop {
        let list = namespace.api(Target).list(&page).await.unwrap();
        let ready = list.items.into_iter().filter(|target| target.data["status"]["connectionState"] == "READY");
        versions.extend(ready.filter_map(|target| target.metadata.resource_version));
        match list.metadata.continue_.filter(|token| !token.is_empty()) {
            Some(token) => page = page.continue_token(&token),
            None => return versions,
        }
    }
}

/// The sum of the API server's own series whose line has all of `marks`.
pub fn api_server_metric(marks: &[&str]) -> f64 {
    let metrics = kubectl(&["get", "--raw", "/metrics"], "").unwrap();
    let series = metrics.lines().filter(|line| !line.starts_with('#') && marks.iter().all(|mark| line.contains(mark)));
    series.map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap()).sum()
}

/// As the API server counts them.
pub fn target_status_writes() -> f64 {
    api_server_metric(&["apiserver_request_total{", r#"resource="targets""#, r#"subresource="status""#])
}
