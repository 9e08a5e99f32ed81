//! PublicEndpoint, with a simulated ngrok and the real bore server.

use fleet_resources::Kind::{ConfigMap, PublicEndpoint, Secret, TargetSource};
use fleet_testkit::{Namespace, Relay, condition, free_port, kubectl, until_equal};
use k8s_openapi::{apimachinery::pkg::apis::meta::v1::Time, jiff::Timestamp};
use serde_json::{Value, json};

use crate::operator::start_operator;

const LOCAL: &str = "http://localhost:8082";

/// An endpoint with the namespace's name, which leads to its Service `api`.
pub async fn endpoint(namespace: &Namespace, provider: &str) {
    let name = &namespace.name;
    let spec = json!({
        "provider": provider, "localURL": LOCAL, "authTokenRef": {"namespace": name, "name": "tunnel", "key": "token"},
        "target": {"namespace": name, "service": "api", "port": 8082},
    });
    namespace.put(PublicEndpoint, name, spec).await;
}

pub async fn token(namespace: &Namespace, token: &str) {
    namespace.apply(Secret, "tunnel", json!({"stringData": {"token": token}})).await;
}

async fn until_state(namespace: &Namespace, phase: &str, reason: &str, url: Option<&str>) -> Value {
    let name = &namespace.name;
    until_equal("the endpoint", json!([phase, reason, url, true]), async || {
        let object = namespace.get(PublicEndpoint, name).await;
        let (status, ready) = (&object["status"], condition(&object, "Ready"));
        json!([
            status["phase"],
            ready["reason"],
            status["url"],
            ready["observedGeneration"] == object["metadata"]["generation"]
        ])
    })
    .await;
    namespace.until(ConfigMap, &format!("{name}-url"), "/data/url", json!(url.unwrap_or(LOCAL))).await;
    namespace.get(PublicEndpoint, name).await["status"].take()
}

#[tokio::test]
async fn a_tunnel_follows_its_token_and_its_domain_and_nothing_else() {
    let (namespace, (relay, ngrok)) = (Namespace::create("ngrok").await, Relay::ngrok().await);
    let ca = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&ca, &ngrok.ca).unwrap();
    let flags = [format!("--ngrok-server={}", relay.address), format!("--ngrok-ca-file={}", ca.path().display())];
    let operator = start_operator(&namespace, &[&flags[0], &flags[1], "--log-level=debug"]);
    let tunnels =
        async || ngrok.tunnels().into_iter().map(|(url, (token, _))| format!("{url} {token}")).collect::<Vec<_>>();
    endpoint(&namespace, "ngrok").await;
    until_state(&namespace, "Pending", "AuthTokenSecretMissing", None).await;

    token(&namespace, "good-1\n").await;
    let first = until_state(&namespace, "Ready", "TunnelOpen", Some("https://s0.ngrok.test")).await;
    namespace.patch(ConfigMap, "ngrok-url", json!({"data": {"url": "by hand"}})).await;
    namespace.patch(Secret, "tunnel", json!({"stringData": {"other": "x"}})).await;
    // Times have whole seconds.
    until_equal("a later second", true, async || first["observedAt"] != json!(Time(Timestamp::now()))).await;
    for local in ["http://localhost:1", LOCAL] {
        namespace.patch(PublicEndpoint, "ngrok", json!({"spec": {"localURL": local}})).await;
    }
    let later = until_state(&namespace, "Ready", "TunnelOpen", Some("https://s0.ngrok.test")).await;
    assert!(first["observedAt"].is_string() && later["observedAt"] == first["observedAt"]);

    token(&namespace, "good-2").await;
    let rotated = until_state(&namespace, "Ready", "TunnelOpen", Some("https://s1.ngrok.test")).await;
    assert_ne!(rotated["observedAt"], first["observedAt"]);
    namespace.patch(PublicEndpoint, "ngrok", json!({"spec": {"reservedDomain": "hooks.example"}})).await;
    until_equal("the tunnels", ["https://hooks.example good-2"], tunnels).await;

    token(&namespace, "revoked-t0ken").await;
    let refused = until_state(&namespace, "Failed", "TunnelStartFailed", None).await;
    assert_eq!(refused["conditions"][0]["message"], "ERR_NGROK_107: The authtoken is invalid. Your authtoken: ****");
    assert!(!operator.process.output().contains("t0ken"));

    token(&namespace, "good-3").await;
    until_state(&namespace, "Ready", "TunnelOpen", Some("https://hooks.example")).await;
    let owner = namespace.get(ConfigMap, "ngrok-url").await["metadata"]["ownerReferences"][0]["kind"].take();
    namespace.delete(PublicEndpoint, "ngrok").await;
    until_equal("the tunnels", [""; 0], tunnels).await;
    assert_eq!(owner, "PublicEndpoint");
}

#[tokio::test]
async fn a_dead_tunnel_is_reopened_and_the_webhooks_address_follows() {
    let (namespace, host, ports) =
        (Namespace::create("bore").await, [127, 0, 0, 72].into(), [free_port(), free_port()]);
    let _operator = start_operator(&namespace, &["--bore-server=127.0.0.72", "--api-service=bore/api"]);
    let webhook = json!({"enabled": true, "auth": {"bearer": {"secretRef": {"name": "tunnel", "key": "token"}}}});
    let source =
        json!({"type": "Static", "static": {"devices": [{"name": "a", "address": "192.0.2.1", "profile": "p"}]}});
    namespace.put(TargetSource, "inv", json!({"source": source, "webhook": webhook})).await;
    token(&namespace, "s3cret").await;
    endpoint(&namespace, "bore").await;
    until_state(&namespace, "Failed", "TunnelStartFailed", None).await;

    for port in ports {
        let (relay, url) = (Relay::bore(host, "s3cret", port).await, format!("http://127.0.0.72:{port}"));
        until_state(&namespace, "Ready", "TunnelOpen", Some(&url)).await;
        let route = "/api/v1/namespaces/bore/targetsources/inv/refresh";
        namespace.until(TargetSource, "inv", "/status/webhookURL", json!(url + route)).await;
        drop(relay);
        namespace.until(TargetSource, "inv", "/status/webhookURL", Value::Null).await;
        namespace.until(ConfigMap, "bore-url", "/data/url", json!(LOCAL)).await;
    }
    let emptied = kubectl(&["patch", "pubep", "bore", "--type=merge", r#"--patch={"spec": {"localURL": ""}}"#], "");
    assert!(emptied.unwrap_err().contains("spec.localURL"));
}

#[tokio::test]
async fn the_config_map_moves_with_the_target_and_is_never_taken_from_another() {
    let (here, there) = (Namespace::create("moves").await, Namespace::create("moves-on").await);
    let _operator = start_operator(&here, &["--watch-namespaces=moves-on"]);
    there.apply(ConfigMap, "moves-url", json!({"data": {"url": "theirs"}})).await;
    endpoint(&here, "frp").await;
    until_state(&here, "Failed", "UnknownProvider", None).await;

    here.patch(PublicEndpoint, "moves", json!({"spec": {"target": {"namespace": "moves-on"}}})).await;
    here.until(ConfigMap, "moves-url", "", Value::Null).await;
    here.until_condition(PublicEndpoint, "moves", ("URLPublished", "False"), "does not belong").await;
    assert_eq!(there.get(ConfigMap, "moves-url").await["data"]["url"], "theirs");
    there.delete(ConfigMap, "moves-url").await;
    there.until(ConfigMap, "moves-url", "/data/url", json!(LOCAL)).await;

    here.patch(PublicEndpoint, "moves", json!({"spec": {"target": {"namespace": "unwatched"}}})).await;
    here.until_condition(PublicEndpoint, "moves", ("Ready", "False"), "No operator serves").await;
    there.until(ConfigMap, "moves-url", "", Value::Null).await;
}
