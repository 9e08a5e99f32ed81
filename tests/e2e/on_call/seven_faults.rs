//! A fleet with seven different faults, and what the commands say about it.

use fleet_resources::Kind::{ConfigMap, Pipeline, Target, TargetSource};
use fleet_simulator::{Behaviour, DeviceInfo, DeviceSpec, Firmware};
use fleet_testkit::{Devices, kubectl, site::Site};
use serde_json::{Value, json};

use super::{fleet, shell, until_printed};

pub const TOTALS: &str = "123 devices: 109 flowing, 1 partial, 10 silent, 1 suspended, 1 unselected, 1 rejected";

/// It has twelve pods. The site `lon` has another password, and the Pipeline `dangling` lacks its Subscription.
pub async fn make(namespace: &str) -> Site {
    let site = Site::new(namespace, 12).await;
    site.subscription("bgp", "/bgp").await;
    site.profile("london", "guess").await;
    let entry = |device: &DeviceInfo, place: &str| json!({"name": device.name, "address": device.address, "labels": {"role": "leaf", "site": place}});
    let mut inventory: Vec<_> = site.devices.add_many("leaf", 108).await.iter().map(|it| entry(it, "ams")).collect();
    for device in site.devices.add_many("lon", 8).await {
        inventory.push(entry(&device, "lon"));
        inventory.last_mut().unwrap()["profile"] = json!("london");
    }
    let picky = Firmware { refused_paths: vec!["/bgp".to_owned()], ..Firmware::default() };
    let odd = [
        DeviceSpec { firmware: picky, ..Devices::spec("picky") },
        DeviceSpec { behaviour: Behaviour::Refuse, ..Devices::spec("unplugged") },
        Devices::spec("Zürich & Co"),
    ];
    inventory.extend(site.devices.add(&odd).await.unwrap().iter().map(|it| entry(it, "Zürich")));
    inventory.extend([
        json!({"name": "noprofile", "address": "192.0.2.1", "profile": "gone", "labels": {"role": "leaf"}}),
        json!({"name": "maint", "address": "192.0.2.2", "labels": {"role": "leaf"}, "work": "new line card"}),
        json!({"name": "unselected", "address": "192.0.2.3", "labels": {"role": "Leaf"}}),
        json!({"name": "broken-entry"}),
    ]);
    site.apply(ConfigMap, "inventory", json!({"data": {"devices": json!(inventory).to_string()}})).await;
    let source = json!({"type": "ConfigMap", "configMap": {"name": "inventory", "mapping": {"suspend": "item.?work.orValue('')"}}});
    site.put(TargetSource, "netbox", json!({"source": source, "target": {"profile": "default"}})).await;
    site.until_ready().await;
    site.pipeline("core", json!({"subscriptionRefs": ["a", "bgp"]})).await;
    site.pipeline("dangling", json!({"subscriptionRefs": ["typo"]})).await;
    site.until(Pipeline, "dangling", "/status/status", json!("Incomplete")).await;
    site.until(Target, "netbox-unplugged", "/status/history/0/cause", json!("Unreachable")).await;
    until_printed(&format!("gnmic-fleet status -n {namespace}"), &[TOTALS, "all have site=lon, profile london"]).await;
    site
}

pub async fn check_commands(site: &Site) {
    let run = |line: &str| fleet(&[&line.split(' ').collect::<Vec<_>>()[..], &["-n", &site.name]].concat());
    let (code, status) = run("status");
    assert!(code == 1 && status.starts_with(TOTALS), "{status}");
    assert!(status.lines().nth(2).unwrap().contains("silent since") && status.contains("login"), "{status}");
    let json: Value = serde_json::from_str(&run("status -o json").1).unwrap();
    assert_eq!(json["targets"], json!({"streaming": 109, "expected": 120, "partial": 1}));
    assert_eq!(json["faults"].as_array().unwrap().iter().map(|it| it["count"].as_u64().unwrap()).sum::<u64>(), 12);
    assert_eq!((&json["sources"][0]["health"], &json["operator"]["state"]), (&json!("Degraded"), &json!("Leading")));

    let names = |filter: &str| {
        let listing: Value = serde_json::from_str(&run(&format!("targets -o json {filter}")).1).unwrap();
        listing["devices"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["name"].as_str().unwrap().to_owned())
            .collect::<Vec<_>>()
    };
    assert_eq!(names("--state rejected,partial"), ["netbox-picky", "broken-entry"]);
    assert_eq!(names("--cause unreachable"), ["netbox-unplugged"]);
    assert_eq!(names("-l site=lon --state silent").len(), 8);
    assert_eq!(names("--pipeline dangling --state flowing"), [""; 0]);
    assert_eq!(json["clusters"][0]["pods"]["gnmic-c-11"]["expected"], names("--pod gnmic-c-11").len());
    assert_eq!([run("targets -l site=am").0, run("targets --state dark").0], [1, 2]);

    let cases = [
        ("leaf2", 0, "a: Flowing, last data "),
        ("lon0", 1, "Check the login in Secret london"),
        ("picky", 0, "It is partial: request refused, in Subscription bgp"),
        ("unplugged", 1, "connection refused"),
        ("noprofile", 1, r#"TargetProfile "gone" not found"#),
        ("maint", 1, "without an end: new line card"),
        ("unselected", 1, "Pipeline core comes closest. It needs the label role=leaf (it has role=Leaf"),
        ("broken-entry", 1, "rejected the device: MissingAddress"),
        ("pipeline/dangling", 1, r#"Subscription "typo" not found"#),
        ("pipeline core", 1, " messages/s"),
        ("output prom", 0, "Nothing shows whether data arrives"),
        ("source netbox", 1, "broken-entry"),
        ("cluster c", 0, "gnmic-c-11: "),
    ];
    for (subject, expected, words) in cases {
        let (code, text) = run(&format!("explain {subject}"));
        assert!(code == expected && text.contains(words) && !text.contains("guess"), "{subject}: {code} {text}");
        assert!(text.lines().nth(1).unwrap().starts_with("Verdict"), "{text}");
        assert!(subject.contains("dangling") || !text.contains("typo"), "{text}");
    }
    check_least_rights(site).await;
}

/// A user who may only list the namespace's resources gets the verdict, and with the chart's Role the rest.
async fn check_least_rights(site: &Site) {
    let resources = "clusters,pipelines,targets,targetsources,targetprofiles,subscriptions,outputs,inputs,processors,tunneltargetpolicies";
    site.kubectl(&["create", "role", "reader", "--verb=list", "--resource", resources]);
    site.kubectl(&["create", "rolebinding", "reader", "--role=reader", "--user=reader"]);
    let folder = tempfile::tempdir().unwrap();
    let kubeconfig = folder.path().join("kubeconfig");
    let mut config: Value =
        serde_json::from_str(&kubectl(&["config", "view", "--flatten", "--minify", "-ojson"], "").unwrap()).unwrap();
    config["users"][0]["user"]["as"] = json!("reader");
    std::fs::write(&kubeconfig, config.to_string()).unwrap();
    let explain = format!("gnmic-fleet explain leaf2 -n {} --kubeconfig {}", site.name, kubeconfig.display());
    let text = shell(&explain, &[]).await;
    let expected = ["It streams.", "cannot tell whether an operator leads", "Live figures    none"];
    assert!(expected.iter().all(|words| text.contains(words)), "{text}");

    kubectl(&["create", "rolebinding", "reader", "--role=gnmic-fleet-on-call", "--user=reader", "-ngnmic-system"], "")
        .unwrap();
    let text = until_printed(&explain, &["messages/s"]).await;
    assert!(!text.contains("cannot tell"), "{text}");
}
