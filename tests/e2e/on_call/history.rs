//! What tells afterwards why a device had a gap: the log, Events and counters.

use fleet_resources::Kind::{Cluster, Pipeline, Pod, Subscription, Target, TargetSource};
use fleet_simulator::{Behaviour, Change};
use fleet_testkit::{Metrics, Namespace, eventually, lab, site::Site, until_equal};
use serde_json::{Value, json};

use super::log_of;
use crate::faults::leader;

async fn until_incident(site: &Site, reason: &str, message: &str) {
    site.until_event(&format!("{reason}: {message}")).await;
    let url = format!("{}/metrics", leader(&Namespace::open("gnmic-system").await).await);
    let series = ["incidents_total", &format!(r#"namespace="{}""#, site.name), reason];
    until_equal(reason, Some(1), async || Metrics::scrape(&url).await.sum(&series)).await;
}

#[tokio::test]
async fn each_change_of_a_target_is_one_line_of_the_log_and_each_incident_one_event() {
    let site = Site::new("history", 1).await;
    site.targets(&site.devices.add_many("d", 4).await, "default").await;
    site.pipeline("p", json!({})).await;
    site.until_ready_targets(4).await;
    site.until(Target, "d0", "/status/history/0/state", json!("Flowing")).await;
    site.devices.make("d0", Change::Behave(Behaviour::Refuse)).await;
    site.until(Target, "d0", "/status/history/0/cause", json!("Unreachable")).await;
    site.devices.make("d0", Change::Behave(Behaviour::Healthy)).await;
    site.until(Target, "d0", "/status/history/0/state", json!("Flowing")).await;

    site.patch(Cluster, "c", json!({"spec": {"replicas": 2}})).await;
    until_incident(&site, "Rebalance", "Moving 2 Targets").await;
    until_equal("the loads", [2, 2], async || site.loads().await).await;
    site.until_ready().await;
    assert!(lab::signal_collector(&site.get(Pod, "gnmic-c-1").await, "SIGSTOP"));
    until_incident(&site, "Failover", "gnmic-c-1 is down").await;

    eventually("the log to have just the changes of each history", async || {
        let log = log_of("history");
        for target in site.list(Target).await {
            let essence = |it: &Value| [&it["state"], &it["cause"], &it["pod"]].map(Value::clone);
            let logged: Vec<_> =
                log.iter().filter(|line| line["target"] == target["metadata"]["name"]).map(essence).collect();
            let stored: Vec<_> = target["status"]["history"].as_array().unwrap().iter().rev().map(essence).collect();
            if !logged.ends_with(&stored) || logged.windows(2).any(|pair| pair[0] == pair[1]) {
                return Err((logged, stored));
            }
        }
        Ok(())
    })
    .await;
    let changes: Vec<_> = log_of("history").into_iter().filter(|line| line["target"] == "d0").collect();
    assert!(changes.windows(2).all(|pair| pair[1]["previous_state"] == pair[0]["state"]), "{changes:?}");
    assert!(changes.iter().any(|line| line["cause"] == "Unreachable" && line["detail"].is_string()), "{changes:?}");
    let _ = lab::signal_collector(&site.get(Pod, "gnmic-c-1").await, "SIGCONT");
}

#[tokio::test]
async fn login_bars_held_changes_and_prunes_are_one_event_each() {
    let site = Site::streaming("incidents", 1, 1).await;
    site.profile("wrong", "guess").await;
    site.targets(&site.devices.add_many("locked", 1).await, "wrong").await;
    site.put(Subscription, "a", json!({"paths": ["/a[unclosed"], "sampleInterval": "2s"})).await;
    let source = |count: usize| {
        let devices: Vec<_> =
            (0..count).map(|number| json!({"name": format!("r{number}"), "address": "192.0.2.1"})).collect();
        json!({"source": {"type": "Static", "static": {"devices": devices}}, "target": {"profile": "default"}})
    };
    site.put(TargetSource, "inv", source(40)).await;
    site.until(TargetSource, "inv", "/status/managed", json!(40)).await;
    site.put(TargetSource, "inv", source(25)).await;

    until_incident(&site, "ChangeHeld", r#"Subscription "a" goes on as generation 1"#).await;
    until_incident(&site, "Pruned", "Deleted the Targets of 15 devices").await;
    until_incident(&site, "LoginBarred", "Devices refuse their login, so it is held back from 1 Targets: locked0")
        .await;
    assert_eq!(log_of("incidents").iter().filter(|line| line["state"] == "Deleted").count(), 15);
}

#[tokio::test]
async fn many_broken_targets_cause_no_storm_and_neither_does_deleting_their_namespace() {
    let site = Site::streaming("going", 1, 2).await;
    let target =
        json!({"metadata": {"labels": {"role": "leaf"}}, "spec": {"address": "192.0.2.1:1", "profile": "gone"}});
    site.apply_all(Target, (0..200).map(|number| (format!("t{number}"), target.clone()))).await;
    site.until(Pipeline, "p", "/status/targetsCount", json!(202)).await;
    site.until_event("ResourcesUnresolved: ").await;
    let events = site.kubectl(&["get", "events", "--field-selector=reason=ResourcesUnresolved", "--output=name"]);
    assert!(events.lines().count() <= 22, "{events}");

    let warnings = || log_of("going").into_iter().filter(|line| line["level"] != "INFO").collect::<Vec<_>>();
    site.kubectl(&["delete", "namespace", "going", "--wait=false"]);
    let before = warnings().len();
    until_equal("the pods", 0, async || site.list(Pod).await.len()).await;
    // Kubernetes would come to these only minutes later, when it next looks whether the pods have gone.
    site.delete_all(Target).await;
    site.until(Pipeline, "p", "/status/targetsCount", json!(0)).await;
    assert_eq!(warnings()[before..], [] as [Value; 0]);
}
