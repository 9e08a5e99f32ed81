//! `status`, `explain`, the status page in Chromium, and the operator's metrics in Prometheus.

use std::{collections::BTreeSet, process::Command};

use fleet_resources::Kind::{Target, TargetSource};
use fleet_testkit::{
    Namespace, Server, eventually, http,
    site::{NODE, Site},
    until_equal,
};
use serde_json::{Value, json};

use crate::faults::leader;

const MARKUP: &str = "<img src=x onerror=alert(1)>";

pub fn fleet(arguments: &[&str]) -> (i32, String) {
    let output = Command::new(env!("CARGO_BIN_EXE_gnmic-fleet")).args(arguments).output().unwrap();
    (output.status.code().unwrap(), String::from_utf8(output.stdout).unwrap())
}

/// Waits until the document that Chromium builds from a page has `words`, and returns it.
async fn browse(route: &str, words: &str) -> String {
    let profile = tempfile::tempdir().unwrap();
    eventually(&format!("{route} to show {words:?}"), async || {
        let mut chromium = Command::new("chromium");
        chromium.args([
            "--headless",
            "--no-sandbox",
            "--disable-gpu",
            "--disable-background-networking",
            "--no-proxy-server",
            "--dump-dom",
        ]);
        chromium.arg(format!("--user-data-dir={}", profile.path().display()));
        let output = chromium.arg(leader(&Namespace::open("gnmic-system").await).await + route).output().unwrap();
        let document = String::from_utf8(output.stdout).unwrap();
        if document.contains(words) { Ok(document) } else { Err(document) }
    })
    .await
}

#[tokio::test]
async fn the_commands_and_the_page_say_why_a_device_is_silent() {
    let site = Site::streaming("seeing", 1, 2).await;
    assert_eq!(fleet(&["status", "-n", "seeing", "--context=lab"]).0, 0);
    site.profile("wrong", "guess").await;
    site.targets(&site.devices.add_many("locked", 1).await, "wrong").await;
    site.apply(
        Target,
        "typo",
        json!({"metadata": {"labels": {"role": "lef"}}, "spec": {"address": "192.0.2.1:1", "profile": MARKUP}}),
    )
    .await;
    let rejected =
        json!({"type": "Static", "static": {"devices": [{"name": "bad", "address": MARKUP, "profile": "default"}]}});
    site.put(TargetSource, "inv", json!({"source": rejected})).await;
    site.until(TargetSource, "inv", "/status/invalid", json!(1)).await;
    site.until_failure("locked0", "Unauthenticated").await;

    let (code, status) = fleet(&["status", "-n", "seeing", "-o", "json"]);
    let status: Value = serde_json::from_str(&status).unwrap();
    assert_eq!((code, &status["targets"]), (1, &json!({"streaming": 2, "expected": 3})));
    let cases = [
        ("d0", 0, "a: running"),
        ("locked0", 1, "Check the login"),
        ("typo", 1, "role=leaf (it has lef)"),
        ("bad", 1, "inv rejected the device"),
    ];
    for (target, expected, words) in cases {
        let (code, text) = fleet(&["explain", &format!("seeing/{target}")]);
        assert!(code == expected && text.contains(words) && !text.contains("guess"), "{text}");
    }

    let page = browse("/?namespace=seeing&q=UNAUTH", "Found: 1<").await;
    assert!(
        page.contains(r#"href="/targets/seeing/locked0""#) && page.contains("seeing/prom") && page.contains("2/3"),
        "{page}"
    );
    for route in ["/targets/seeing/typo".to_owned(), format!("/?q=%22%3E{}", MARKUP.replace(' ', "+"))] {
        let page = browse(&route, "&lt;img").await;
        assert!(!page.contains("<img") && !page.contains("<script"), "{page}");
    }
    browse("/actors", "Pusher/seeing/gnmic-c-0").await;
}

#[tokio::test]
async fn prometheus_finds_every_metric_that_the_dashboard_and_the_rules_use() {
    let site = Site::streaming("watched", 1, 1).await;
    let source =
        json!({"type": "Static", "static": {"devices": [{"name": "a", "address": "192.0.2.1", "profile": "default"}]}});
    site.put(TargetSource, "inv", json!({"source": source})).await;
    let discovery = json!({"role": "endpoints", "kubeconfig_file": std::env::var("KUBECONFIG").unwrap(), "namespaces": {"names": ["gnmic-system"]}});
    let only_metrics =
        json!({"source_labels": ["__meta_kubernetes_endpoint_port_name"], "regex": "metrics", "action": "keep"});
    let job = json!({"job_name": "operator", "scrape_interval": "1s", "honor_labels": true, "kubernetes_sd_configs": [discovery], "relabel_configs": [only_metrics]});
    let prometheus = Server::prometheus(NODE, &json!({"scrape_configs": [job]}).to_string()).await;
    let used =
        [include_str!("../../deploy/monitoring/alerts.yaml"), include_str!("../../deploy/monitoring/dashboard.json")]
            .concat();
    let used: BTreeSet<_> = used
        .split(|it: char| !it.is_alphanumeric() && it != '_')
        .filter(|word| word.starts_with("gnmic_operator_"))
        .collect();
    assert!(used.len() > 10, "{used:?}");
    until_equal("the metrics that are missing", BTreeSet::<&str>::new(), async || {
        let names = async {
            http().get(format!("http://{}/api/v1/label/__name__/values", prometheus.address)).send().await?.text().await
        };
        let names = names.await.unwrap_or_default();
        used.iter().copied().filter(|name| !names.contains(&format!("\"{name}\""))).collect::<BTreeSet<_>>()
    })
    .await;
}
