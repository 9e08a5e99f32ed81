//! Leadership, liveness and logs.

use fleet_resources::Kind::{Pipeline, Target};
use fleet_testkit::{Namespace, holds_for, kubectl, until_equal};
use serde_json::{Value, json};

use crate::operator::{LEASE, populate, start_operator};

#[tokio::test]
async fn one_replica_acts_and_another_takes_over_however_it_ends() {
    let _lease = LEASE.lock().await;
    kubectl(&["delete", "leases", "--all"], "").unwrap();
    let namespace = Namespace::create("leaders").await;
    populate(&namespace).await;
    let start = || start_operator(&namespace, &["--leader-elect"]);
    let mut first = start();
    until_equal("the first to lead", true, async || first.leads().await).await;
    let mut second = start();
    second.until_probe("readyz", 200, "ok").await;
    holds_for(3, "a standby's writes", 0, async || second.writes().await).await;

    first.stop().await;
    assert!(!first.process.output().contains("cannot release"));
    until_equal("the second to lead", true, async || second.leads().await).await;

    let mut third = start();
    second.process.signal("STOP");
    until_equal("the third to lead", true, async || third.leads().await).await;
    second.process.signal("CONT");
    assert_eq!(second.process.exit().await.code(), Some(1));
    namespace.delete(Target, "leaf1").await;
    namespace.until(Pipeline, "p", "/status/targetsCount", json!(0)).await;
    assert_eq!(
        kubectl(&["get", "lease/47942d33.gnmic.dev", "--output=jsonpath={.spec.leaseTransitions}"], "").unwrap(),
        "2"
    );
    third.stop().await;
}

#[tokio::test]
async fn liveness_fails_only_when_an_essential_actor_keeps_crashing() {
    let namespace = Namespace::create("liveness").await;
    populate(&namespace).await;
    let operator = start_operator(&namespace, &[]);
    namespace.until(Pipeline, "p", "/status/status", json!("Active")).await;
    for _ in 0..5 {
        operator.crash("Pipeline", "liveness", "p").await;
    }
    operator.until_probe("healthz", 200, "ok").await;
    for _ in 0..5 {
        operator.crash("StatusWriter", "", "").await;
    }
    operator.until_probe("healthz", 503, "the actor StatusWriter keeps crashing").await;
}

#[tokio::test]
async fn json_logs_name_the_actor_and_hold_no_secret() {
    let namespace = Namespace::create("logs").await;
    populate(&namespace).await;
    let mut operator = start_operator(&namespace, &["--log-format=json", "--log-level=trace"]);
    namespace.until(Pipeline, "p", "/status/status", json!("Active")).await;
    operator.crash("Pipeline", "logs", "p").await;
    operator.stop().await;

    let output = operator.process.output();
    let lines: Vec<Value> = output.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let panic = lines.iter().find(|line| line["message"] == "panic").unwrap();
    assert_eq!(
        [&panic["span"]["kind"], &panic["span"]["namespace"], &panic["span"]["object"]],
        ["Pipeline", "logs", "p"]
    );
    assert!(!output.contains("hunter2") && !output.contains("aHVudGVyMg"));
}
