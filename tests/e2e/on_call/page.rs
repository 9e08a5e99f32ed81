//! The status page in Chromium. With `SCREENSHOTS` set to a folder, each page that is checked is saved there.

use std::collections::BTreeSet;

use fleet_resources::Kind::{Target, TargetSource};
use fleet_testkit::{Browser, Namespace, Operator, eventually, http, kubectl, until_equal};
use serde_json::json;

use super::{readability, seven_faults};
use crate::faults::leader;

const MARKUP: &str = "<img src=x onerror=alert(1)>/?#";

async fn assert_shows(browser: &Browser, words: &[&str]) {
    let text = browser.text().await;
    assert!(words.iter().all(|words| text.contains(words)), "{words:?} are not all in {text}");
}

async fn status_of(url: &str) -> u16 {
    http().get(url).send().await.unwrap().status().as_u16()
}

#[tokio::test]
async fn the_commands_and_the_page_lead_to_each_of_seven_faults() {
    let (site, browser) = tokio::join!(seven_faults::make("net"), Browser::start());
    let other = Namespace::create("other").await;
    other.put(Target, &"long".repeat(50), json!({"address": "192.0.2.1:1", "profile": MARKUP})).await;
    let rejected =
        json!({"type": "Static", "static": {"devices": [{"name": MARKUP, "address": MARKUP, "profile": "p"}]}});
    other.put(TargetSource, "inv", json!({"source": rejected})).await;
    other.until(TargetSource, "inv", "/status/invalid", json!(1)).await;
    seven_faults::check_commands(&site).await;

    let base = leader(&Namespace::open("gnmic-system").await).await;
    let crash = json!({"kind": "Pipeline", "namespace": "net", "name": "dangling"});
    http().post(format!("{base}/debug/panic")).json(&crash).send().await.unwrap().error_for_status().unwrap();
    follow_links(&browser, &base).await;
    check_refusals(&base).await;
    check_looks(&browser, &base).await;
    check_standby(&browser).await;
}

async fn follow_links(browser: &Browser, base: &str) {
    let home = format!("{base}/?namespace=net");
    browser.emulate(1280, "light").await;
    browser.open(&home).await;
    assert_shows(browser, &["This replica leads", "all have site=lon", "messages/s", " MiB"]).await;
    browser.click("1 partial").await;
    browser.click("netbox-picky").await;
    assert_shows(browser, &["It is partial", "bgp: Refused", "a: Flowing, last data", "site=Zürich", "History"]).await;

    browser.open(&home).await;
    browser.click("All 12 pods").await;
    browser.click("gnmic-c-11").await;
    assert_shows(browser, &["Pod gnmic-c-11: ", "netbox-leaf"]).await;

    browser.click("Devices").await;
    browser.click("name").await;
    let text = browser.text().await;
    assert!(text.find("netbox-leaf2\t").unwrap() < text.find("netbox-leaf10\t").unwrap(), "{text}");
    browser.click("Next").await;
    assert_shows(browser, &["Page 2 of 2", "netbox-unplugged"]).await;
    assert_eq!(browser.evaluate("location.search").await, "?namespace=net&sort=name&page=2");

    for (field, text, expected) in [
        ("q", "broken-entry", "Found: 1\n"),
        ("q", "Zürich Co", "Zürich & Co"),
        ("q", "unhealthy", "Found: 12\n"),
        ("selector", "site=lo", "Found: 0\n"),
        ("selector", "site in (lon)", "Found: 8\n"),
    ] {
        browser.submit(field, text).await;
        assert_shows(browser, &[expected]).await;
    }

    browser.open(&format!("{base}/targets/net/leaf107")).await;
    browser.click("netbox-leaf107").await;
    assert_shows(browser, &["It streams."]).await;

    browser.open(&format!("{base}/targets?namespace=other")).await;
    browser.click(MARKUP).await;
    assert_shows(browser, &[MARKUP, "rejected the device: InvalidAddress"]).await;
    assert_eq!(browser.evaluate("document.querySelectorAll('img, script').length").await, 0);

    browser.open(&format!("{base}/actors?refresh=2")).await;
    assert_shows(browser, &["Pipeline/net/dangling\trestarted"]).await;
    let made = "document.querySelector('time')?.dateTime ?? 'loading'";
    let first = browser.evaluate(made).await;
    until_equal("a refresh", true, async || browser.evaluate(made).await != first).await;
}

async fn check_refusals(base: &str) {
    for (route, expected) in [
        ("/?q=leaf1", 200),
        ("/targets/net/nosuch", 404),
        ("/targets/nosuch/leaf", 404),
        ("/pipelines/net/nosuch", 404),
        ("/?namespace=nosuch", 404),
        ("/targets?page=99", 404),
        ("/targets?state=dark", 400),
        ("/targets?selector=a+b", 400),
        ("/?refresh=0", 400),
    ] {
        assert_eq!(status_of(&format!("{base}{route}")).await, expected, "{route}");
    }
    assert_eq!(http().post(format!("{base}/targets")).send().await.unwrap().status(), 405);
}

async fn check_looks(browser: &Browser, base: &str) {
    let pages = [
        ("fleet", "/?namespace=net"),
        ("all", "/"),
        ("devices", "/targets?namespace=net&state=unhealthy,suspended"),
        ("long", "/targets?namespace=other"),
        ("target", "/targets/net/netbox-picky"),
        ("cluster", "/clusters/net/c"),
        ("pipeline", "/pipelines/net/dangling"),
        ("actors", "/actors"),
    ];
    let mut links = BTreeSet::new();
    for (name, route) in pages {
        browser.open(&format!("{base}{route}")).await;
        for (width, scheme) in [(390, "light"), (390, "dark"), (768, "light"), (1280, "light"), (1280, "dark")] {
            browser.emulate(width, scheme).await;
            let place = format!("{name}-{width}-{scheme}");
            if let Ok(folder) = std::env::var("SCREENSHOTS") {
                std::fs::create_dir_all(&folder).unwrap();
                std::fs::write(format!("{folder}/{place}.png"), browser.screenshot().await).unwrap();
            }
            assert_eq!(readability::check(browser, &place).await < 0.5, scheme == "dark", "{place}");
        }
        assert_eq!(browser.evaluate("performance.getEntriesByType('resource').length").await, 0);
        // The other namespaces belong to tests that go on changing them.
        if name != "all" {
            let found = browser.evaluate("[...document.links].map(link => link.href)").await;
            links.extend(serde_json::from_value::<Vec<String>>(found).unwrap());
        }
    }
    links.retain(|link| !link.contains("namespace=") || link.contains("namespace=net"));
    assert!(links.len() > 50, "{links:?}");
    for link in links {
        assert!(link.starts_with(base) && status_of(&link).await == 200, "{link}");
    }
}

async fn check_standby(browser: &Browser) {
    let folder = tempfile::tempdir().unwrap();
    let kubeconfig = folder.path().join("kubeconfig").display().to_string();
    std::fs::write(&kubeconfig, kubectl(&["config", "view", "--flatten"], "").unwrap()).unwrap();
    kubectl(&["--kubeconfig", &kubeconfig, "config", "set-context", "--current", "--namespace=gnmic-system"], "")
        .unwrap();
    let standby = Operator::start(env!("CARGO_BIN_EXE_gnmic-fleet"), &["--leader-elect", "--kubeconfig", &kubeconfig]);
    standby.until_probe("readyz", 200, "ok").await;
    eventually("the standby to know of the leader", async || {
        browser.open(&standby.url("targets/net/netbox-picky")).await;
        let text = browser.text().await;
        if text.contains("is old") { Err(text) } else { Ok(()) }
    })
    .await;
    assert_shows(browser, &["This replica stands by", "It is partial", "only the leader has them"]).await;
    browser.emulate(390, "dark").await;
    readability::check(browser, "a standby").await;
}
