//! The NetBox recipe against real NetBox, which also sends its own signed webhook.

use std::{collections::BTreeSet, process::Command, time::Duration};

use fleet_resources::{
    Kind::{Secret, Service, Target, TargetProfile, TargetSource},
    document::parse_all,
};
use fleet_simulator::DeviceSpec;
use fleet_testkit::{
    Devices, Namespace, PASSWORD, Process, eventually_within, http,
    site::{NODE, Site},
};
use reqwest::Method;
use serde_json::{Value, json};

const PLATFORMS: [&str; 3] = ["eos", "junos", "srl"];
/// The first start makes the database.
const START: Duration = Duration::from_mins(10);

struct NetBox {
    token: String,
    _servers: Process,
}

fn url(route: &str) -> String {
    format!("http://{NODE}:18000/api/{route}")
}

impl NetBox {
    async fn start() -> Self {
        let mut servers = Process::spawn(&mut Command::new("tests/lab/netbox/serve"));
        let login = json!({"username": "admin", "password": "admin"});
        let token: Value = eventually_within(START, "NetBox", async || {
            assert!(servers.is_running());
            let request = http().post(url("users/tokens/provision/")).json(&login).timeout(START);
            request.send().await?.error_for_status()?.json().await
        })
        .await;
        let token = format!("nbt_{}.{}", token["key"].as_str().unwrap(), token["token"].as_str().unwrap());
        Self { token, _servers: servers }
    }

    /// Returns the object's ID.
    async fn send(&self, method: Method, route: &str, body: Value) -> Value {
        let request = http().request(method, url(route)).bearer_auth(&self.token).json(&body).timeout(START);
        let response = request.send().await.unwrap();
        assert!(response.status().is_success(), "{route}: {}", response.text().await.unwrap());
        response.json::<Value>().await.unwrap_or_default()["id"].take()
    }

    async fn create(&self, route: &str, body: Value) -> Value {
        self.send(Method::POST, route, body).await
    }

    async fn add_model(&self) {
        let field = json!({"name": "gnmi_port", "type": "integer", "object_types": ["dcim.device"]});
        self.create("extras/custom-fields/", field).await;
        let named = [("sites", "ams"), ("device-roles", "leaf"), ("manufacturers", "acme")];
        for (kind, slug) in named.into_iter().chain(PLATFORMS.map(|slug| ("platforms", slug))) {
            self.create(&format!("dcim/{kind}/"), json!({"name": slug, "slug": slug})).await;
        }
        self.create("dcim/device-types/", json!({"manufacturer": {"slug": "acme"}, "model": "r", "slug": "r"})).await;
    }

    /// Returns the device's route.
    async fn add_device(&self, name: &str, platform: &str, port: Option<u16>) -> String {
        let device = json!({
            "name": name, "site": {"slug": "ams"}, "role": {"slug": "leaf"}, "device_type": {"slug": "r"},
            "platform": {"slug": platform}, "custom_fields": {"gnmi_port": port},
        });
        let id = self.create("dcim/devices/", device).await;
        let interface = self.create("dcim/interfaces/", json!({"device": id, "name": "m0", "type": "virtual"})).await;
        let address = json!({"address": format!("{NODE}/16"), "assigned_object_type": "dcim.interface", "assigned_object_id": interface});
        let address = self.create("ipam/ip-addresses/", address).await;
        let route = format!("dcim/devices/{id}/");
        self.send(Method::PATCH, &route, json!({"primary_ip4": address})).await;
        route
    }

    async fn add_webhook(&self, site: &Site) {
        let service = Namespace::open("gnmic-system").await.get(Service, "gnmic-fleet-api").await;
        let host = service["spec"]["clusterIP"].as_str().unwrap();
        let target = format!("http://{host}:8082/api/v1/namespaces/{}/targetsources/netbox/refresh", site.name);
        let hook =
            self.create("extras/webhooks/", json!({"name": "gnmic", "secret": "s3cret", "payload_url": target})).await;
        let rule = json!({
            "name": "gnmic", "object_types": ["dcim.device"], "event_types": ["object_updated", "object_deleted"],
            "action_type": "webhook", "action_object_type": "extras.webhook", "action_object_id": hook,
        });
        self.create("extras/event-rules/", rule).await;
    }
}

/// The recipe with pages of two devices. Only the webhook can start a run within the hour.
async fn apply_recipe(site: &Site, more_query: &str) {
    let recipe = parse_all(include_bytes!("../../deploy/examples/inventories/netbox.yaml")).unwrap();
    for profile in &recipe[2..] {
        let mut spec = profile["spec"].clone();
        spec["insecure"] = json!(true);
        site.put(TargetProfile, profile["metadata"]["name"].as_str().unwrap(), spec).await;
    }
    let mut spec = recipe[1]["spec"].clone();
    let (_, route) = spec["source"]["http"]["url"].as_str().unwrap().split_once("/api/").unwrap();
    spec["source"]["http"]["url"] = json!(url(&route.replace("limit=1000", "limit=2")) + more_query);
    spec["interval"] = json!("1h");
    site.put(TargetSource, "netbox", spec).await;
}

#[tokio::test]
async fn the_recipe_follows_real_netbox() {
    let site = Site::new("real-netbox", 1).await;
    let netbox = NetBox::start().await;
    netbox.add_model().await;
    netbox.add_webhook(&site).await;
    let mut routes = Vec::new();
    for platform in PLATFORMS {
        // The custom field of the first is null, so its platform's port counts.
        let own_port = if platform == "eos" { 6030 } else { 0 };
        let device = site.devices.add_one(DeviceSpec { port: own_port, ..Devices::spec(platform) }).await;
        let port = (own_port == 0).then(|| device.address.port());
        routes.push(netbox.add_device(&format!("Leaf_{platform}"), platform, port).await);
    }
    site.apply(Secret, "device-login", json!({"stringData": {"username": "admin", "password": PASSWORD}})).await;
    site.apply(Secret, "netbox", json!({"stringData": {"token": "nbt_wrong.token", "webhook": "s3cret"}})).await;
    apply_recipe(&site, "&role=nope").await;
    site.until_condition(TargetSource, "netbox", ("Ready", "False"), r#"403 Forbidden, "Invalid"#).await;
    site.apply(Secret, "netbox", json!({"stringData": {"token": netbox.token, "webhook": "s3cret"}})).await;
    site.until_condition(TargetSource, "netbox", ("Ready", "False"), "role: Select a valid choice").await;

    apply_recipe(&site, "").await;
    site.pipeline("p", json!({"naming": "Plain"})).await;
    let streams = site.devices.until(&[("/a", 3)]).await;
    let encodings: BTreeSet<_> = streams.iter().map(|it| format!("{} {}", it.device, it.encoding)).collect();
    assert_eq!(Vec::from_iter(encodings), ["eos JSON", "junos PROTO", "srl JSON_IETF"]);
    site.until_label("source", &["Leaf_eos", "Leaf_junos", "Leaf_srl"]).await;
    site.until_label("site", &["ams"]).await;
    site.until_label("role", &["leaf"]).await;

    let late = site.devices.add_one(Devices::spec("late")).await;
    let late = netbox.add_device("late", "srl", Some(late.address.port())).await;
    site.devices.until(&[("/a", 4)]).await;

    netbox.send(Method::PATCH, &routes[1], json!({"primary_ip4": null})).await;
    site.until(TargetSource, "netbox", "/status/failedDevices/0/reason", json!("MissingAddress")).await;
    netbox.send(Method::DELETE, &late, json!({})).await;
    site.devices.until(&[("/a", 3)]).await;
    assert_eq!(site.get(Target, "netbox-leaf-junos").await["spec"]["profile"], "junos");
    site.devices.assert_undisturbed(&streams).await;
}
