//! From an inventory to streams, under the chart's RBAC.

use fleet_resources::Kind::{Secret, Service, Target, TargetSource};
use fleet_testkit::{Namespace, http, until_equal};
use serde_json::json;

use crate::site::Site;

#[tokio::test]
async fn a_webhook_call_makes_a_new_netbox_device_stream() {
    let site = Site::new("netbox", 1).await;
    site.devices.add_many("leaf", 2).await;
    site.apply(Secret, "netbox", json!({"stringData": {"token": "t", "webhook": "s3cret"}})).await;
    let recipe =
        fleet_resources::document::parse_all(include_bytes!("../../deploy/examples/inventories/netbox.yaml")).unwrap();
    let mut spec = recipe[1]["spec"].clone();
    spec["source"]["http"]["url"] = json!(site.devices.url("api/dcim/devices/"));
    spec["webhook"]["auth"] = json!({"bearer": {"secretRef": {"name": "netbox", "key": "webhook"}}});
    site.put(TargetSource, "netbox", spec).await;
    site.pipeline("p", json!({})).await;
    let streams = site.devices.until(&[("/a", 2)]).await;

    site.devices.add_one(fleet_testkit::Devices::spec("leaf9")).await;
    let service = Namespace::open("gnmic-system").await.get(Service, "gnmic-fleet-api").await;
    let url = format!(
        "http://{}:8082/api/v1/namespaces/netbox/targetsources/netbox/refresh",
        service["spec"]["clusterIP"].as_str().unwrap()
    );
    // Another test restarts the operator now and then.
    until_equal("the call", true, async || {
        http().post(&url).bearer_auth("s3cret").send().await.is_ok_and(|it| it.status().is_success())
    })
    .await;
    site.devices.until(&[("/a", 3)]).await;
    site.devices.assert_undisturbed(&streams).await;

    site.delete(TargetSource, "netbox").await;
    site.devices.until(&[]).await;
    assert_eq!(site.list(Target).await.len(), 0);
}
