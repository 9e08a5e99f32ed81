use fleet_resources::Kind;
use fleet_testkit::{Namespace, Operator, until_equal, until_still};
use serde_json::json;

/// There is one Lease, so tests that elect a leader take turns.
pub static LEASE: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());

/// An operator that serves one namespace.
pub fn start_operator(namespace: &Namespace, flags: &[&str]) -> Operator {
    let own = ["--allow-fault-injection", "--watch-namespaces", &namespace.name];
    Operator::start(env!("CARGO_BIN_EXE_gnmic-fleet"), &[&own, flags].concat())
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

pub async fn reads(operator: &Operator) -> Option<u64> {
    operator.metrics().await.sum(&["kubernetes_requests_total", "GET"])
}

/// The count of reads, just after one of the operator's looks for cert-manager. The next is 10 s away.
pub async fn reads_in_a_lull(operator: &Operator) -> Option<u64> {
    let idle = until_still(2, "the reads", async || reads(operator).await).await;
    until_equal("a look for absent kinds", true, async || reads(operator).await != idle).await;
    until_still(1, "the reads", async || reads(operator).await).await
}
