//! TLS with the operator's own certificates, and towards devices.

use fleet_resources::Kind::{Cluster, ConfigMap, NetworkPolicy, Pod, Secret, StatefulSet, TargetProfile};
use fleet_simulator::{DeviceSpec, Security};
use fleet_testkit::{Devices, http, site::Site, until_equal};
use reqwest::{Certificate, Identity};
use serde_json::{Value, json};

/// The first pod's answer to a client that verifies it by name.
pub async fn call_api(site: &Site, identity: Option<String>) -> reqwest::Result<reqwest::StatusCode> {
    let name = format!("gnmic-c-0.gnmic-c.{}.svc.cluster.local", site.name);
    let ca = Certificate::from_pem(site.secret("gnmic-c-api-tls", "ca.crt").await.as_bytes())?;
    let address = format!("{}:7890", site.pod_ips().await[0]).parse().unwrap();
    let mut client = reqwest::Client::builder().no_proxy().tls_certs_only([ca]).resolve(&name, address);
    if let Some(pem) = identity {
        client = client.identity(Identity::from_pem(pem.as_bytes())?);
    }
    Ok(client.build()?.get(format!("https://{name}:7890/api/v1/config")).send().await?.status())
}

/// The Secrets and ConfigMaps that the Cluster has.
pub async fn documents(site: &Site) -> Vec<String> {
    let all = [site.list(Secret).await, site.list(ConfigMap).await].concat();
    let names = all.iter().filter_map(|it| it["metadata"]["name"].as_str()?.strip_prefix("gnmic-c-"));
    names.map(str::to_owned).collect()
}

/// A device, its Target and its profile, all of one name.
pub async fn secured(site: &Site, name: &str, security: Security, mut profile: Value) {
    profile["credentialsRef"] = json!("default");
    site.put(TargetProfile, name, profile).await;
    site.targets(&[site.devices.add_one(DeviceSpec { security, ..Devices::spec(name) }).await], name).await;
}

#[tokio::test]
async fn api_tls_comes_and_goes_on_a_live_cluster_and_keeps_strangers_out() {
    let site = Site::streaming("api-tls", 1, 4).await;
    let template = site.get(StatefulSet, "gnmic-c").await["spec"]["template"].take();
    site.trust_devices().await;
    site.patch(Cluster, "c", json!({"spec": {"api": {"tls": {"bundleRef": "devices"}}}})).await;
    site.until_condition(Cluster, "c", ("CertificatesReady", "True"), "").await;
    site.until_ready().await;
    site.devices.until(&[("/a", 4)]).await;

    let friend = site.devices.certificates().await.unwrap();
    let stranger = Devices::start([127, 0, 0, 1].into()).certificates().await.unwrap();
    assert_eq!(call_api(&site, Some(friend.client_cert + &friend.client_key)).await.unwrap(), 200);
    assert!(call_api(&site, Some(stranger.client_cert + &stranger.client_key)).await.is_err());
    assert!(call_api(&site, None).await.is_err());

    let first = site.collectors().await;
    site.kubectl(&["scale", "cluster", "c", "--replicas=2"]);
    until_equal("the loads", vec![2, 2], async || site.loads().await).await;
    assert_eq!(site.collectors().await[..1], first);

    site.patch(Cluster, "c", json!({"spec": {"api": {"tls": null}}})).await;
    site.until_ready().await;
    site.devices.until(&[("/a", 4)]).await;
    until_equal("what is left", ["config"], async || documents(&site).await).await;
    assert_eq!(site.get(StatefulSet, "gnmic-c").await["spec"]["template"], template);
    assert!(http().get(format!("http://{}:7890/api/v1/healthz", site.pod_ips().await[0])).send().await.is_ok());
}

#[tokio::test]
async fn one_cluster_serves_every_kind_of_device_and_a_wrong_file_fails_its_target_alone() {
    let site = Site::new("devices-tls", 1).await;
    site.trust_devices().await;
    site.patch(Cluster, "c", json!({"spec": {"clientTLS": {"bundleRef": "devices"}}})).await;
    let own = site.devices.certificates().await.unwrap();
    let other = Devices::start([127, 0, 0, 1].into()).certificates().await.unwrap();
    secured(&site, "plain", Security::Plaintext, json!({"insecure": true})).await;
    secured(&site, "by-bundle", Security::Tls, json!({})).await;
    secured(&site, "tuned", Security::Tls, json!({"tls": {"serverName": "tuned", "minVersion": "1.3"}})).await;
    secured(&site, "own-pair", Security::MutualTls, json!({"tlsCert": own.client_cert, "tlsKey": own.client_key}))
        .await;
    secured(&site, "not-tls", Security::Plaintext, json!({"tls": {}, "timeout": "2s"})).await;
    secured(&site, "wrong-ca", Security::Tls, json!({"tlsCA": other.ca, "timeout": "2s"})).await;
    secured(&site, "no-file", Security::Tls, json!({"tlsCA": "/nowhere/ca.crt"})).await;
    site.pipeline("p", json!({})).await;
    site.until_ready().await;
    let collectors = site.collectors().await;
    site.until_failure("wrong-ca", "certificate signed by unknown authority").await;
    site.until_failure("not-tls", "handshake").await;
    site.until_failure("no-file", "/nowhere/ca.crt").await;
    site.devices.until(&[("/a", 4)]).await;
    site.subscription("a", "/b").await;
    site.devices.until(&[("/b", 4)]).await;
    assert_eq!(site.collectors().await, collectors);

    site.apply(ConfigMap, "devices", json!({"data": {"ca.crt": other.ca}})).await;
    site.until_condition(Cluster, "c", ("Ready", "False"), "would silence by-bundle, own-pair, tuned").await;
    assert_eq!(site.collectors().await[..1], collectors);
}

#[tokio::test]
async fn the_network_policy_names_the_running_operator_and_goes_when_unasked() {
    let site = Site::new("policy", 1).await;
    let scraper = json!({"namespaceSelector": {"matchLabels": {"team": "monitoring"}}});
    site.patch(Cluster, "c", json!({"spec": {"networkPolicy": {"scrapers": [scraper]}}})).await;
    let policy = site.until(NetworkPolicy, "gnmic-c", "/spec/ingress/0/from/1", scraper).await;
    let [rest] = &policy["spec"]["ingress"].as_array().unwrap()[..] else { panic!("nothing else is open: {policy}") };
    assert_eq!(rest["ports"], json!([{"protocol": "TCP", "port": 7890}]));
    site.put(fleet_resources::Kind::Output, "prom", json!({"type": "prometheus", "config": {"listen": ":9273"}})).await;
    site.pipeline("p", json!({})).await;
    let service = json!({"loadBalancerSourceRanges": ["192.0.2.0/24"], "ipFamilyPolicy": "PreferDualStack"});
    site.patch(Cluster, "c", json!({"spec": {"grpcTunnel": {"port": 57401, "service": service}}})).await;
    let in_use = [9273, 57401].map(|port| json!({"protocol": "TCP", "port": port}));
    site.until(NetworkPolicy, "gnmic-c", "/spec/ingress/1", json!({"ports": in_use})).await;
    for (field, value) in service.as_object().unwrap() {
        site.until(fleet_resources::Kind::Service, "gnmic-c-grpc-tunnel", &format!("/spec/{field}"), value.clone())
            .await;
    }

    let operator = &rest["from"][0];
    let namespace = operator["namespaceSelector"]["matchLabels"]["kubernetes.io/metadata.name"].as_str().unwrap();
    let labels = operator["podSelector"]["matchLabels"].as_object().unwrap();
    let pods = fleet_testkit::Namespace::open(namespace).await.list(Pod).await;
    assert!(pods.iter().any(|pod| labels.iter().all(|(key, value)| pod["metadata"]["labels"][key] == *value)));

    site.patch(Cluster, "c", json!({"spec": {"networkPolicy": null}})).await;
    site.until(NetworkPolicy, "gnmic-c", "", Value::Null).await;
}
