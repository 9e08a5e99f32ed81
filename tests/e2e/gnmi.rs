//! `api.gnmiPort`, read with gNMIc as the client.

use std::collections::BTreeSet;

use fleet_resources::Kind::{Cluster, Processor};
use fleet_simulator::{Change, DeviceSpec, Firmware};
use fleet_testkit::{Devices, eventually, site::Site, until_equal};
use serde_json::{Value, json};
use tokio::process::Command;

/// `<target> <path>` of each value that a ONCE subscription returns.
async fn read(site: &Site, arguments: &[&str]) -> BTreeSet<String> {
    let address = format!("{}:9339", site.pod_ips().await[0]);
    let mut gnmic = Command::new("gnmic");
    gnmic.args(["--address", &address, "--timeout=3s", "subscribe", "--mode=once"]).args(arguments).kill_on_drop(true);
    let output = tokio::time::timeout(std::time::Duration::from_secs(5), gnmic.output()).await;
    let text = output.map(|output| output.unwrap().stdout).unwrap_or_default();
    let messages = serde_json::Deserializer::from_slice(&text).into_iter::<Value>().map_while(Result::ok);
    let line = |message: Value| {
        let update = &message["updates"][0];
        assert!(update.is_null() || update["values"].as_object().unwrap().values().all(Value::is_u64), "{message}");
        Some(format!("{} {}", message["target"].as_str()?, update["Path"].as_str()?))
    };
    messages.filter_map(line).collect()
}

/// All that one call of the client prints.
async fn call(site: &Site, arguments: &[&str]) -> String {
    let address = format!("{}:9339", site.pod_ips().await[0]);
    let output =
        Command::new("gnmic").args(["--address", &address, "--insecure"]).args(arguments).output().await.unwrap();
    String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
}

#[tokio::test]
async fn get_finds_a_leaf_inside_json_and_follows_atomic_updates_and_a_clock_that_steps_back() {
    let site = Site::new("gnmi-get", 1).await;
    site.patch(Cluster, "c", json!({"spec": {"api": {"gnmiPort": 9339}}})).await;
    let firmware = Firmware { json_containers: true, atomic: true, extra_leaves: 1, ..Firmware::default() };
    let device = site.devices.add_one(DeviceSpec { firmware: firmware.clone(), ..Devices::spec("d0") }).await;
    site.targets(&[device], "default").await;
    site.pipeline("p", json!({})).await;
    site.until_condition(Cluster, "c", ("GNMIServed", "True"), "").await;
    let get = async |path| call(&site, &["get", "--target=gnmi-get/d0", "--encoding=json_ietf", "--path", path]).await;
    let counter = async || {
        let answer: Value = serde_json::from_str(&get("/a/in-octets").await).unwrap_or_default();
        answer[0]["updates"][0]["values"]["a/in-octets"].as_u64()
    };
    eventually("a leaf of the container", async || counter().await.ok_or("none")).await;
    assert!(call(&site, &["capabilities"]).await.contains("JSON_IETF"));
    assert!(get("/a/none").await.contains("NotFound"));
    assert!(get("/a/queue").await.contains("drops-0"));
    let whole = call(&site, &["subscribe", "--mode=once", "--path=/", "--format=prototext"]).await;
    assert!(whole.contains("atomic"), "{whole}");

    let later = Firmware { extra_leaves: 0, clock_behind_seconds: 3600, ..firmware };
    site.devices.make("d0", Change::Firmware(later)).await;
    until_equal("the omitted leaf to go", true, async || get("/a/queue").await.contains("NotFound")).await;
    let stepped = counter().await;
    until_equal("new values", true, async || counter().await > stepped).await;
}

#[tokio::test]
async fn each_pod_serves_its_data_except_what_processors_would_filter() {
    let site = Site::new("gnmi", 1).await;
    site.patch(Cluster, "c", json!({"spec": {"api": {"gnmiPort": 9339}}})).await;
    site.targets(&site.devices.add_many("d", 2).await, "default").await;
    site.subscription("b", "/b").await;
    site.put(Processor, "drop", json!({"type": "event-drop", "config": {"value-names": ["secret"]}})).await;
    site.pipeline("p", json!({})).await;
    let filtered = json!({"subscriptionRefs": ["b"], "outputs": {"outputRefs": ["prom"], "processorRefs": ["drop"]}});
    site.pipeline("q", filtered).await;
    site.devices.until(&[("/a /b", 2)]).await;
    site.until_condition(Cluster, "c", ("GNMIServed", "True"), "left out: q").await;
    let both = site.keys(["d0 a/in-octets", "d1 a/in-octets"]);
    until_equal("all data", both.clone(), async || read(&site, &["--insecure", "--path=/"]).await).await;
    let one = async || read(&site, &["--insecure", "--path=/*/in-octets", "--target=gnmi/d1"]).await;
    until_equal("one target's data", site.keys(["d1 a/in-octets"]), one).await;

    site.trust_devices().await;
    site.patch(Cluster, "c", json!({"spec": {"api": {"tls": {"bundleRef": "devices"}}}})).await;
    site.until_ready().await;
    let (folder, client) = (tempfile::tempdir().unwrap(), site.devices.certificates().await.unwrap());
    let flag = |name: &str, pem: String| {
        std::fs::write(folder.path().join(name), pem).unwrap();
        format!("--tls-{name}={}", folder.path().join(name).display())
    };
    let (ca, certificate, key) = (
        flag("ca", site.secret("gnmic-c-api-tls", "ca.crt").await),
        flag("cert", client.client_cert),
        flag("key", client.client_key),
    );
    let arguments = ["--path=/", "--tls-server-name=gnmic-c.gnmi.svc", &ca, &certificate, &key];
    until_equal("all data, over TLS", both, async || read(&site, &arguments).await).await;
    assert_eq!(read(&site, &arguments[..3]).await, BTreeSet::new());
}
