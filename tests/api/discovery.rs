//! TargetSources: what they write, what they hold back, and what they say.

use axum::{Json, http::StatusCode, response::IntoResponse};
use fleet_resources::Kind::{ConfigMap, Secret, Target, TargetSource};
use fleet_testkit::{Inventory, Namespace, Operator, condition, holds_for, until_equal};
use serde_json::{Value, json};

use crate::operator::start_operator;

pub fn devices(names: &str) -> Json<Value> {
    Json(
        names
            .split_whitespace()
            .map(|name| json!({"name": name, "address": "192.0.2.1/24", "labels": {"site": "Ams 1"}}))
            .collect(),
    )
}

/// An operator, and a source `inv` that reads a simulated inventory.
pub struct Discovery {
    pub namespace: Namespace,
    pub operator: Operator,
    pub inventory: Inventory,
}

impl Discovery {
    pub async fn start(name: &str, listed: &'static str, flags: &[&str]) -> Self {
        let (namespace, inventory) = (Namespace::create(name).await, Inventory::start(|_| devices(listed)).await);
        let spec = json!({"source": {"type": "HTTP", "http": {"url": inventory.url}}, "target": {"profile": "default"}, "interval": "1h"});
        namespace.put(TargetSource, "inv", spec).await;
        let discovery = Self { operator: start_operator(&namespace, flags), namespace, inventory };
        discovery.until("Succeeded", "").await;
        discovery
    }

    pub async fn edit(&self, spec: Value) {
        self.namespace.patch(TargetSource, "inv", json!({"spec": spec})).await;
    }

    async fn annotate(&self, key: &str, value: &Value) {
        self.namespace
            .patch(
                TargetSource,
                "inv",
                json!({"metadata": {"annotations": {format!("operator.gnmic.dev/{key}"): value}}}),
            )
            .await;
    }

    async fn runs(&self) -> u64 {
        self.operator.metrics().await.sum(&["targetsource_sync_total", r#"name="inv""#]).unwrap()
    }

    /// Asks for a run, and waits for its end.
    async fn run(&self) {
        let before = self.runs().await;
        self.annotate("requested-at", &json!(before.to_string())).await;
        until_equal("another run", true, async || self.runs().await > before).await;
    }

    /// Waits for this reason of `Ready`, and returns the status.
    pub async fn until(&self, reason: &str, words: &str) -> Value {
        let ready = if reason == "Succeeded" { "True" } else { "False" };
        until_equal("the reason", json!(reason), async || {
            condition(&self.namespace.get(TargetSource, "inv").await, "Ready")["reason"].take()
        })
        .await;
        self.namespace.until_condition(TargetSource, "inv", ("Ready", ready), words).await["status"].take()
    }

    pub async fn names(&self) -> String {
        let targets = self.namespace.list(Target).await;
        targets
            .iter()
            .map(|target| target["metadata"]["name"].as_str().unwrap().replace("inv-", ""))
            .collect::<Vec<_>>()
            .join(" ")
    }

    async fn writes(&self) -> Option<u64> {
        self.operator.metrics().await.sum(&["kubernetes_requests_total", "discovery"])
    }
}

#[tokio::test]
async fn targets_follow_the_inventory_and_an_unchanged_one_writes_none() {
    let discovery = Discovery::start("following", "a b c", &[]).await;
    let (namespace, source) = (&discovery.namespace, discovery.namespace.get(TargetSource, "inv").await);
    let target = namespace.get(Target, "inv-a").await;
    assert_eq!(target["spec"], json!({"address": "192.0.2.1:57400", "profile": "default"}));
    assert_eq!(target["metadata"]["ownerReferences"][0]["uid"], source["metadata"]["uid"]);
    let counters = ["discovered", "managed", "invalid", "sanitized", "conflicted", "pruned", "consecutiveFailures"];
    assert_eq!(counters.map(|counter| &source["status"][counter]), [3, 3, 0, 3, 0, 0, 0]);
    assert_eq!(condition(&source, "Reconciling")["reason"], "Converged");
    assert!(source["status"]["nextSyncTime"].as_str() > source["status"]["lastSuccessfulSyncTime"].as_str());
    namespace.until_event("Succeeded: 3 Targets").await;

    discovery.run().await;
    assert_eq!(
        (discovery.writes().await, discovery.inventory.calls().len()),
        (Some(3), 2),
        "nor do its own writes cause a fetch"
    );

    namespace.patch(Target, "inv-a", json!({"metadata": {"labels": {"mine": "kept"}}})).await;
    // `b` loses its address and keeps its Target; `c` is gone; `a` loses a label.
    discovery
        .inventory
        .answer(|_| Json(json!([{"name": "a", "address": "a"}, {"name": "b"}, {"name": "d", "address": "d"}])));
    discovery.run().await;
    let status = namespace.until(TargetSource, "inv", "/status/pruned", json!(1)).await["status"].take();
    assert_eq!(
        (discovery.names().await, &status["failedDevices"][0]["reason"]),
        ("a b d".into(), &json!("MissingAddress"))
    );
    assert_ne!(status["sourceDigest"], source["status"]["sourceDigest"]);
    let metadata = namespace.get(Target, "inv-a").await["metadata"].take();
    assert_eq!(
        [&metadata["labels"]["site"], &metadata["annotations"]["operator.gnmic.dev/label.site"]],
        [&Value::Null; 2]
    );
    assert_eq!(metadata["labels"]["mine"], "kept");

    let metrics = discovery.operator.metrics().await;
    let series = [
        r#"gnmic_operator_targetsource_sync_total{name="inv",namespace="following",result="success",type="HTTP"} 3"#,
        r#"gnmic_operator_targetsource_sync_duration_seconds_count{name="inv",namespace="following",type="HTTP"} 3"#,
        r#"gnmic_operator_targetsource_targets{name="inv",namespace="following",state="invalid"} 1"#,
        r#"gnmic_operator_targetsource_last_success_timestamp_seconds{name="inv",namespace="following"} 1"#,
    ];
    assert!(series.iter().all(|series| metrics.0.iter().any(|line| line.starts_with(series))), "{metrics:?}");
    namespace.delete(TargetSource, "inv").await;
    until_equal("its series", false, async || discovery.operator.metrics().await.values("name").contains("inv")).await;
}

#[tokio::test]
async fn hand_edits_are_put_back_without_a_fetch_and_users_labels_stay() {
    let discovery = Discovery::start("edited", "a b", &[]).await;
    let namespace = &discovery.namespace;
    let labels = json!({"mine": "kept", "site": "x", "operator.gnmic.dev/targetsource": null});
    namespace.patch(Target, "inv-a", json!({"metadata": {"labels": labels}, "spec": {"address": "other:1"}})).await;
    namespace.delete(Target, "inv-b").await;
    let labels =
        namespace.until(Target, "inv-a", "/spec/address", json!("192.0.2.1:57400")).await["metadata"]["labels"].take();
    assert_eq!(
        [&labels["mine"], &labels["site"], &labels["operator.gnmic.dev/targetsource"]],
        ["kept", "Ams-1", "inv"]
    );
    namespace.until(Target, "inv-b", "/kind", json!("Target")).await;
    assert_eq!(discovery.inventory.calls().len(), 1);

    discovery.edit(json!({"suspend": true})).await;
    assert_eq!(discovery.until("Suspended", "").await["nextSyncTime"], Value::Null);
    namespace.delete(Target, "inv-b").await;
    discovery.annotate("requested-at", &json!("now")).await;
    holds_for(2, "a suspended source", ("a".to_owned(), 1), async || {
        (discovery.names().await, discovery.inventory.calls().len())
    })
    .await;
    discovery.edit(json!({"suspend": false})).await;
    until_equal("the Targets", "a b", async || discovery.names().await).await;
}

#[tokio::test]
async fn a_target_of_someone_else_is_a_conflict_until_it_goes() {
    let discovery = Discovery::start("conflicts", "a", &[]).await;
    let namespace = &discovery.namespace;
    let theirs = json!({"metadata": {"labels": {"operator.gnmic.dev/targetsource": "inv"}}, "spec": {"address": "theirs:1", "profile": "p"}});
    namespace.apply_all(Target, ["inv-b", "inv-lookalike"].map(|name| (name.to_owned(), theirs.clone()))).await;
    discovery.inventory.answer(|_| devices("a b"));
    discovery.run().await;
    let source = namespace.until_condition(TargetSource, "inv", ("Conflicted", "True"), "inv-b").await;
    assert_eq!((&source["status"]["conflicted"], &condition(&source, "Ready")["status"]), (&json!(1), &json!("True")));
    assert_eq!(
        (discovery.names().await, namespace.get(Target, "inv-b").await["spec"].take()),
        ("a b lookalike".into(), theirs["spec"].clone())
    );
    namespace.until_event("NameConflict").await;

    namespace.delete(Target, "inv-b").await;
    assert_eq!(
        condition(&namespace.until(TargetSource, "inv", "/status/managed", json!(2)).await, "Conflicted"),
        Value::Null
    );
}

/// How discovery creates a Target without taking over one that its cache has yet to show.
#[tokio::test]
async fn an_apply_with_an_impossible_version_creates_but_never_updates() {
    let namespace = Namespace::create("create-only").await;
    let target = json!({
        "apiVersion": "operator.gnmic.dev/v1alpha1", "kind": "Target",
        "metadata": {"name": "t", "resourceVersion": "1"}, "spec": {"address": "a:1", "profile": "p"},
    });
    let apply = || {
        fleet_testkit::kubectl(
            &["apply", "--server-side", "--force-conflicts", "-n", &namespace.name, "-f", "-"],
            &target.to_string(),
        )
    };
    apply().unwrap();
    assert!(apply().unwrap_err().contains("has been modified"));
}

#[tokio::test]
async fn a_total_rename_is_held_across_runs_and_a_restart_until_it_is_approved() {
    let mut discovery = Discovery::start("renamed", "a b", &[]).await;
    discovery.inventory.answer(|_| devices("x y"));
    discovery.run().await;
    let held = discovery.until("PruneGuard", "approve-prune=").await["heldPrune"].take();
    assert_eq!(held["targets"], json!(["inv-a", "inv-b"]));
    discovery.namespace.until_event("PruneGuard: 2 of 2 Targets").await;

    discovery.operator = start_operator(&discovery.namespace, &[]);
    until_equal("a run", Some(1), async || discovery.operator.metrics().await.sum(&["sync_total", "held"])).await;
    discovery.annotate("approve-prune", &json!("0000000000000000")).await;
    discovery.run().await;
    assert_eq!(discovery.names().await, "a b x y");

    discovery.annotate("approve-prune", &held["digest"]).await;
    assert_eq!(discovery.until("Succeeded", "").await["heldPrune"], Value::Null);
    assert_eq!(discovery.names().await, "x y");
}

#[tokio::test]
async fn no_partial_or_failed_answer_deletes_anything() {
    let discovery = Discovery::start("partial", "a b c d", &[]).await;
    let (inventory, expect) = (&discovery.inventory, async |reason, words| {
        discovery.run().await;
        let status = discovery.until(reason, words).await;
        assert!(discovery.names().await.starts_with("a b c d"));
        status
    });
    inventory.answer(|_| devices(""));
    expect("EmptySource", "allowEmptySource").await;

    // Between the first two pages `a` goes and `e` comes, so `c` is skipped and nothing shows it.
    let mut pages = ["a b", "d e"].into_iter().chain(["b c", "d e"].into_iter().cycle());
    inventory.answer(move |call| {
        ((call.path == "/").then_some([("link", "</2>; rel=next")]), devices(pages.next().unwrap()))
    });
    assert_eq!(expect("Truncated", "shifted").await["heldPrune"], json!({"count": 1, "targets": ["inv-c"]}));

    inventory.answer(|_| (StatusCode::TOO_MANY_REQUESTS, [("retry-after", "600")]).into_response());
    let status = expect("FetchFailed", "429").await;
    assert_eq!(
        (&status["consecutiveFailures"], &status["managed"], &status["conditions"][1]["reason"]),
        (&json!(1), &json!(5), &json!("RetryScheduled"))
    );
    holds_for(7, "the calls before Retry-After", inventory.calls().len(), async || inventory.calls().len()).await;

    inventory.answer(|_| devices("u v w x y z"));
    discovery.edit(json!({"maxTargets": 5})).await;
    discovery.until("CapacityExceeded", "6 Targets").await;
    assert_eq!(discovery.names().await, "a b c d e");
}

#[tokio::test]
async fn a_failed_run_is_retried_long_before_the_interval_which_also_comes() {
    let discovery = Discovery::start("retries", "a", &[]).await;
    discovery.inventory.answer(|_| StatusCode::BAD_GATEWAY);
    discovery.run().await;
    discovery.inventory.answer(|_| devices("a b"));
    until_equal("the Targets", "a b", async || discovery.names().await).await;
    assert_eq!(discovery.until("Succeeded", "2 Targets").await["lastError"], Value::Null);

    discovery.edit(json!({"interval": "10s"})).await;
    discovery.until("Succeeded", "").await;
    discovery.inventory.answer(|_| devices("a b c"));
    until_equal("the Targets", "a b c", async || discovery.names().await).await;
}

#[tokio::test]
async fn a_stalled_source_names_its_cause_and_runs_when_that_changes() {
    let discovery = Discovery::start("stalls", "a", &[]).await;
    let namespace = &discovery.namespace;
    discovery.edit(json!({"source": {"http": {"mapping": {"name": "item.nme("}}}})).await;
    namespace.until_condition(TargetSource, "inv", ("Stalled", "True"), "spec.source.http.mapping.name: 1:10: ").await;
    discovery.edit(json!({"source": {"http": {"mapping": null, "auth": {"token": {"secretRef": {"name": "login", "key": "t"}}}}}})).await;
    discovery.until("SecretNotFound", r#"Secret "login" not found"#).await;
    for token in ["one", "two"] {
        namespace.apply(Secret, "login", json!({"stringData": {"t": token}})).await;
        let sent = async || discovery.inventory.calls().pop().unwrap().headers.get("authorization").cloned();
        until_equal("the token", Some(format!("Bearer {token}").parse().unwrap()), sent).await;
    }

    discovery.edit(json!({"source": {"type": "ConfigMap", "http": null, "configMap": {"name": "list"}}})).await;
    discovery.until("ConfigMapNotFound", "list").await;
    for listed in ["a b", "a b c"] {
        namespace.apply(ConfigMap, "list", json!({"data": {"devices": devices(listed).to_string()}})).await;
        until_equal("the Targets", listed, async || discovery.names().await).await;
    }
    let device = |name| json!({"name": name, "address": "2001:db8::1", "port": 6030, "profile": "own"});
    discovery
        .edit(
            json!({"source": {"type": "Static", "configMap": null, "static": {"devices": [device("a"), device("b")]}}}),
        )
        .await;
    assert_eq!(discovery.until("Succeeded", "2 Targets").await["conditions"].as_array().unwrap().len(), 2);
    assert_eq!(
        namespace.get(Target, "inv-a").await["spec"],
        json!({"address": "[2001:db8::1]:6030", "profile": "own"})
    );
}

#[tokio::test]
async fn stalled_servers_and_runaway_expressions_delay_no_other_source() {
    let discovery = Discovery::start("neighbours", "a", &[]).await;
    let silent =
        Inventory::start(|_| axum::body::Body::from_stream(futures::stream::pending::<std::io::Result<String>>()))
            .await;
    let runaway = json!({"name": "cel.bind(l, lists.range(999), l.all(a, l.all(b, l.all(c, true))))"});
    for number in 0..6 {
        let source = |http| json!({"source": {"type": "HTTP", "http": http}, "timeout": "5m"});
        discovery.namespace.put(TargetSource, &format!("silent{number}"), source(json!({"url": silent.url}))).await;
        discovery
            .namespace
            .put(
                TargetSource,
                &format!("runaway{number}"),
                source(json!({"url": discovery.inventory.url, "mapping": runaway})),
            )
            .await;
    }
    until_equal("the stalled calls", 6, async || silent.calls().len()).await;
    discovery.inventory.answer(|_| devices("a b"));
    discovery.run().await;
    assert_eq!(discovery.names().await, "a b");
    discovery
        .namespace
        .until_condition(TargetSource, "runaway5", ("Ready", "False"), "mapping.name: exceeds the cost limit")
        .await;
}

#[tokio::test]
async fn many_sources_at_once_open_few_connections() {
    let namespace = Namespace::create("herd").await;
    let devices: Value = (0..8).map(|number| json!({"name": format!("d{number}"), "address": "192.0.2.1"})).collect();
    let source =
        json!({"spec": {"source": {"type": "Static", "static": {"devices": devices}}, "target": {"profile": "p"}}});
    namespace.apply_all(TargetSource, (0..30).map(|number| (format!("s{number}"), source.clone()))).await;
    let operator = start_operator(&namespace, &[]);
    until_equal("the Targets", 240, async || namespace.list(Target).await.len()).await;
    // Idle connections stay open for a while, so this is their peak.
    assert!(operator.process.descriptors() < 180, "{}", operator.process.descriptors());
}
