//! Devices that dial out through the tunnel Service.

use std::net::SocketAddr;

use fleet_resources::Kind::{Cluster, Pipeline, Service, TargetProfile, TunnelTargetPolicy};
use fleet_simulator::{Behaviour, Change, DeviceSpec, Security, TunnelTls};
use fleet_testkit::{Devices, holds_for, http, site::Site, until_equal};
use serde_json::{Value, json};

const SERVICE: &str = "gnmic-c-grpc-tunnel";

async fn open_tunnel(site: &Site, mut tunnel: Value) -> SocketAddr {
    tunnel["port"] = json!(57401);
    site.patch(Cluster, "c", json!({"spec": {"grpcTunnel": tunnel}})).await;
    site.until_ready().await;
    format!("{}:57401", site.get(Service, SERVICE).await["spec"]["clusterIP"].as_str().unwrap()).parse().unwrap()
}

async fn until_devices(site: &Site, policy: &str, count: usize) {
    for field in ["/status/connectedTargets", "/status/streamingTargets"] {
        site.until(TunnelTargetPolicy, policy, field, json!(count)).await;
    }
}

#[tokio::test]
async fn three_hundred_dial_in_through_the_service_and_leave_no_ghosts() {
    let site = Site::new("dial-in", 1).await;
    let server = open_tunnel(&site, json!({})).await;
    site.put(TunnelTargetPolicy, "all", json!({"profile": "default"})).await;
    site.until_condition(TunnelTargetPolicy, "all", ("Ready", "False"), "No enabled Pipeline").await;
    site.pipeline("p", json!({"tunnelTargetPolicyRefs": ["all"]})).await;
    site.until(Pipeline, "p", "/status/status", json!("Active")).await;
    let guests: Vec<_> =
        (0..300).map(|number| Devices::dialling_out(&format!("r{number}"), "GNMI_GNOI", server)).collect();
    site.devices.add(&guests).await.unwrap();
    site.devices.until(&[("/a", 300)]).await;
    until_devices(&site, "all", 300).await;
    until_equal("the sources", 300, async || site.scrape("p", "prom").await.values("source").len()).await;

    futures::future::join_all(guests.iter().map(|it| site.devices.make(&it.name, Change::Behave(Behaviour::Refuse))))
        .await;
    until_devices(&site, "all", 0).await;
    let url = format!("http://{}:7890/api/v1/targets", site.pod_ips().await[0]);
    until_equal("the ghosts", json!([]), async || {
        http().get(&url).send().await.unwrap().json::<Value>().await.unwrap()
    })
    .await;
}

#[tokio::test]
async fn a_device_gets_the_streams_of_exactly_the_pipelines_whose_policies_match() {
    let site = Site::new("overlap", 2).await;
    site.targets(&site.devices.add_many("static", 1).await, "default").await;
    site.subscription("b", "/b").await;
    site.put(TunnelTargetPolicy, "leaves", json!({"profile": "default", "match": {"id": "^leaf"}})).await;
    let by_type =
        json!({"metadata": {"labels": {"by": "type"}}, "spec": {"profile": "default", "match": {"type": "SRL"}}});
    site.apply(TunnelTargetPolicy, "srl", by_type).await;
    site.pipeline("p", json!({"tunnelTargetPolicyRefs": ["leaves"]})).await;
    let selectors = json!([{"matchLabels": {"by": "type"}}]);
    site.pipeline(
        "q",
        json!({"targetSelectors": [], "subscriptionRefs": ["b"], "tunnelTargetPolicySelectors": selectors}),
    )
    .await;
    site.until_condition(Pipeline, "p", ("Ready", "False"), "spec.grpcTunnel").await;
    site.until_condition(TunnelTargetPolicy, "srl", ("Ready", "False"), "has no spec.grpcTunnel").await;
    site.devices.until(&[("/a", 1)]).await;

    let server = open_tunnel(&site, json!({"service": {"type": "NodePort", "labels": {"old": "1"}}})).await;
    let guests = [("leaf1", "SRL"), ("leaf2", "EOS"), ("spine1", "SRL"), ("spine2", "EOS")];
    site.devices.add(&guests.map(|(name, type_)| Devices::dialling_out(name, type_, server))).await.unwrap();
    let streams = site.devices.until(&[("/a", 2), ("/a /b", 1), ("/b", 1)]).await;
    until_devices(&site, "leaves", 2).await;
    until_devices(&site, "srl", 2).await;
    site.until_label("source", &["leaf1", "leaf2", "overlap/static0"]).await;

    let service = json!({"type": "ClusterIP", "labels": {"old": null, "new": "1"}, "annotations": {"note": "n"}});
    open_tunnel(&site, json!({"service": service})).await;
    let service = site.until(Service, SERVICE, "/spec/type", json!("ClusterIP")).await;
    let (labels, notes) = (&service["metadata"]["labels"], &service["metadata"]["annotations"]);
    assert_eq!(json!([labels["old"], labels["new"], notes["note"]]), json!([null, "1", "n"]));
    site.patch(TunnelTargetPolicy, "srl", json!({"spec": {"profile": "absent"}})).await;
    site.until_condition(TunnelTargetPolicy, "srl", ("Ready", "False"), "\"absent\" not found").await;
    site.devices.assert_undisturbed(&streams).await;

    // The API server takes this, and refuses patterns that are broken in every dialect.
    site.patch(TunnelTargetPolicy, "srl", json!({"spec": {"match": {"type": r"\QSRL\E"}}})).await;
    site.until_condition(TunnelTargetPolicy, "srl", ("Ready", "False"), "spec.match.type: unrecognized escape").await;
    site.devices.until(&[("/a", 3)]).await;
    site.patch(Cluster, "c", json!({"spec": {"grpcTunnel": null}})).await;
    site.until(Service, SERVICE, "", Value::Null).await;
}

#[tokio::test]
async fn with_a_bundle_only_devices_with_a_certificate_get_a_tunnel() {
    let site = Site::new("tunnel-tls", 1).await;
    site.trust_devices().await;
    let server = open_tunnel(&site, json!({"tls": {"bundleRef": "devices", "names": ["Tunnel.example"]}})).await;
    site.put(TargetProfile, "inner", json!({"credentialsRef": "default"})).await;
    site.put(TunnelTargetPolicy, "all", json!({"profile": "inner"})).await;
    site.pipeline("p", json!({"tunnelTargetPolicyRefs": ["all"]})).await;
    site.until_condition(TunnelTargetPolicy, "all", ("Ready", "False"), "spec.tls.serverName").await;
    let verified = json!({"tlsCA": site.devices.certificates().await.unwrap().ca, "tls": {"serverName": "known"}});
    site.patch(TargetProfile, "inner", json!({"spec": verified})).await;

    let ca = site.secret("gnmic-c-tunnel-tls", "ca.crt").await;
    for (name, identifies) in [("stranger", false), ("known", true)] {
        let mut guest = DeviceSpec { security: Security::Tls, ..Devices::dialling_out(name, "GNMI_GNOI", server) };
        guest.dial_out.as_mut().unwrap().tls =
            Some(TunnelTls { ca: ca.clone(), server_name: "tunnel.example".into(), identifies });
        site.devices.add_one(guest).await;
    }
    until_devices(&site, "all", 1).await;
    holds_for(1, "the devices that stream", ["known"], async || {
        site.devices.open().await.into_iter().map(|stream| stream.device).collect::<Vec<_>>()
    })
    .await;
}
