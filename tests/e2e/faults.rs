//! Faults in the operator itself. There is one operator, so these are one test.

use fleet_resources::Kind::{Pod, StatefulSet, Target};
use fleet_testkit::{Metrics, Namespace, condition, eventually, holds_for, http, site::Site, until_equal};
use serde_json::{Value, json};

use crate::mistakes::Mistakes;

/// The metrics port of the operator's pod, once that leads.
pub async fn leader(system: &Namespace) -> String {
    eventually("a leader", async || {
        let pods = system.list(Pod).await;
        let [pod] = &pods[..] else { return Err(pods.len()) };
        let base = format!("http://{}:8080", pod["status"]["podIP"].as_str().ok_or(0_usize)?);
        let leads = Metrics::scrape(&format!("{base}/metrics")).await.sum(&["gnmic_operator_leader"]) == Some(1);
        if leads { Ok(base) } else { Err(1) }
    })
    .await
}

async fn versions(site: &Site) -> Vec<Value> {
    site.list(Target).await.iter().map(|target| target["metadata"]["resourceVersion"].clone()).collect()
}

#[tokio::test]
async fn neither_a_panic_nor_a_restart_of_the_operator_restarts_a_stream() {
    let (site, mistakes) = tokio::join!(Site::streaming("faults", 2, 10), Mistakes::make());
    // Uneven loads, which a fresh placement would not reproduce.
    for gone in ["d0", "d2", "d4"] {
        site.delete(Target, gone).await;
    }
    let streams = site.devices.until(&[("/a", 7)]).await;
    let (collectors, stored) = (site.collectors().await, versions(&site).await);
    let system = Namespace::open("gnmic-system").await;
    // Shows that the operator works, all the way from the watch to the status.
    let probe = site.devices.add_many("probe", 1).await;
    let assert_unharmed = async || {
        site.targets(&probe, "default").await;
        site.until(Target, "probe0", "/status/connectionState", json!("READY")).await;
        site.delete(Target, "probe0").await;
        assert_eq!(site.devices.until(&[("/a", 7)]).await, streams);
        assert_eq!((site.collectors().await, versions(&site).await), (collectors.clone(), stored.clone()));
    };

    let base = leader(&system).await;
    let held = Metrics::scrape(&format!("{base}/metrics")).await.sum(&["pipeline_held_changes", "mistakes"]);
    assert_eq!(held, Some(6));
    let victims = [
        ("Pipeline", "faults", "p"),
        ("Cluster", "faults", "c"),
        ("Placer", "faults", "c"),
        ("Pusher", "faults", "gnmic-c-0"),
        ("Supervisor", "", "Pipeline"),
        ("Supervisor", "", "Cluster"),
        ("StatusWriter", "", ""),
        ("Watcher", "", ""),
    ];
    for (earlier, (kind, namespace, name)) in (0..).zip(victims) {
        let request = http()
            .post(format!("{base}/debug/panic"))
            .json(&json!({"kind": kind, "namespace": namespace, "name": name}));
        request.send().await.unwrap().error_for_status().unwrap();
        let own =
            format!(r#"gnmic_operator_actor_restarts_total{{kind="{kind}",name="{name}",namespace="{namespace}"}}"#);
        let restarts = async |series: &str| Metrics::scrape(&format!("{base}/metrics")).await.sum(&[series]);
        until_equal(&own, Some(1), async || restarts(&own).await).await;
        assert_unharmed().await;
        assert_eq!(restarts("gnmic_operator_actor_restarts_total").await, Some(earlier + 1), "no other actor restarts");
    }

    fleet_testkit::lab::run(&["check-panics"]);
    system.kubectl(&["delete", "pods", "--all"]);
    leader(&system).await;
    assert_unharmed().await;
    tokio::join!(
        holds_for(3, "the streams", streams.clone(), async || site.devices.open().await),
        mistakes.assert_they_cost_nothing(),
    );

    // The operator that begins to scale is not the one that sees the new pod.
    site.kubectl(&["scale", "cluster/c", "--replicas=3"]);
    site.until(StatefulSet, "gnmic-c", "/spec/replicas", json!(3)).await;
    system.kubectl(&["delete", "pods", "--all"]);
    until_equal("the loads", [2, 2, 3], async || {
        let mut loads = site.loads().await;
        loads.sort_unstable();
        loads
    })
    .await;
    without_an_operator_at_most_one_pod_is_emptied(&site, &system).await;
}

/// This leaves the lab without an operator, so it comes last.
async fn without_an_operator_at_most_one_pod_is_emptied(site: &Site, system: &Namespace) {
    site.until_ready().await;
    system.kubectl(&["scale", "deployment/gnmic-fleet", "--replicas=0"]);
    system.kubectl(&["wait", "pods", "--all", "--for=delete"]);
    let pods = site.collectors().await;
    site.kubectl(&["rollout", "restart", "statefulset/gnmic-c"]);
    site.evict("gnmic-c-0").unwrap();
    until_equal("a new first pod that runs", true, async || {
        let pod = site.get(Pod, "gnmic-c-0").await;
        pod["metadata"]["uid"] != pods[0].0 && condition(&pod, "ContainersReady")["status"] == "True"
    })
    .await;
    holds_for(3, "a second eviction", true, async || site.evict("gnmic-c-1").is_err()).await;
    assert_eq!(site.collectors().await[1..], pods[1..]);
}
