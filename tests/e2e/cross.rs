//! cross, under the chart's catalogue and RBAC.

use fleet_resources::Kind::{Output, Subscription};
use fleet_testkit::{
    kubectl,
    site::{NODE, Site},
    until_equal, until_established,
};
use serde_json::json;
use tokio::{io::AsyncReadExt, net::TcpListener};

#[tokio::test]
async fn an_output_and_a_subscription_follow_a_foreign_resource_that_is_installed_later() {
    let site = Site::streaming("foreign", 1, 1).await;
    let cross = json!([{"crd": "database", "as": "db", "selector": {"name": "sink"}}]);
    let config = json!({"address": "{{ .cross.db.status.address }}", "format": "event", "target-template": r#"{{ index . "source" }}"#});
    site.put(Output, "sink", json!({"type": "tcp", "cross": cross, "config": config})).await;
    site.pipeline("p", json!({"outputs": {"outputRefs": ["prom", "sink"]}})).await;
    site.until_condition(Output, "sink", ("CrossResolved", "False"), "databases.example.com is not installed").await;

    kubectl(&["apply", "--filename=tests/databases.yaml"], "").unwrap();
    until_established(&["crd/databases.example.com"]).await;
    site.until_condition(Output, "sink", ("CrossResolved", "False"), ".cross.db.status.address has no value").await;
    let streams = site.devices.until(&[("/a", 1)]).await;
    for _ in 0..2 {
        let sink = TcpListener::bind((NODE, 0)).await.unwrap();
        let status = json!({"address": sink.local_addr().unwrap(), "path": "/from-db"});
        let database =
            json!({"apiVersion": "example.com/v1", "kind": "Database", "metadata": {"name": "sink"}, "status": status});
        kubectl(&["apply", "--namespace=foreign", "--filename=-"], &database.to_string()).unwrap();
        let receiving = tokio::spawn(async move {
            let ((mut connection, _), mut received) = (sink.accept().await.unwrap(), Vec::new());
            while !String::from_utf8_lossy(&received).contains("foreign/d0") {
                assert!(connection.read_buf(&mut received).await.unwrap() > 0);
            }
        });
        until_equal("the data to have come", true, async || receiving.is_finished()).await;
        receiving.await.unwrap();
    }
    site.devices.assert_undisturbed(&streams).await;

    site.patch(Subscription, "a", json!({"spec": {"cross": cross, "paths": ["{{ .cross.db.status.path }}"]}})).await;
    site.devices.until(&[("/from-db", 1)]).await;
}
