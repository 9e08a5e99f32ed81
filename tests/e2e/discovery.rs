//! From an inventory to streams, under the chart's RBAC.

use fleet_resources::Kind::{Secret, Target, TargetSource};
use fleet_testkit::{
    Namespace, Relay, free_port, http,
    site::{NODE, Site},
    until_equal,
};
use hmac::{Hmac, KeyInit, Mac};
use serde_json::json;
use sha2::Sha512;

#[tokio::test]
async fn a_signed_call_to_the_public_address_makes_a_new_netbox_device_stream() {
    let site = Site::new("netbox", 1).await;
    site.devices.add_many("leaf", 2).await;
    site.apply(Secret, "netbox", json!({"stringData": {"token": "t", "webhook": "s3cret"}})).await;
    let recipe =
        fleet_resources::document::parse_all(include_bytes!("../../deploy/examples/inventories/netbox.yaml")).unwrap();
    let mut spec = recipe[1]["spec"].clone();
    spec["source"]["http"]["url"] = json!(site.devices.url("api/dcim/devices/"));
    spec["webhook"]["auth"] =
        json!({"signature": {"secretRef": {"name": "netbox", "key": "webhook"}, "algorithm": "sha512"}});
    site.put(TargetSource, "netbox", spec).await;
    site.pipeline("p", json!({})).await;
    let streams = site.devices.until(&[("/a", 2)]).await;

    site.devices.add_one(fleet_testkit::Devices::spec("leaf9")).await;
    // The chart has made a PublicEndpoint, which waits for these two.
    let port = free_port();
    let _relay = Relay::bore(NODE.into(), "b0re", port).await;
    Namespace::open("gnmic-system").await.apply(Secret, "bore", json!({"stringData": {"token": "b0re"}})).await;
    let url = format!("http://{NODE}:{port}/api/v1/namespaces/netbox/targetsources/netbox/refresh");
    site.until(TargetSource, "netbox", "/status/webhookURL", json!(url)).await;
    let signature =
        hex::encode(Hmac::<Sha512>::new_from_slice(b"s3cret").unwrap().chain_update("{}").finalize().into_bytes());
    // Another test restarts the operator now and then.
    until_equal("the call", true, async || {
        http()
            .post(&url)
            .header("X-Hook-Signature", &signature)
            .body("{}")
            .send()
            .await
            .is_ok_and(|it| it.status().is_success())
    })
    .await;
    site.devices.until(&[("/a", 3)]).await;
    site.devices.assert_undisturbed(&streams).await;

    site.delete(TargetSource, "netbox").await;
    site.devices.until(&[]).await;
    assert_eq!(site.list(Target).await.len(), 0);
}
