//! The tunnel providers: against the real bore server, and a simulated ngrok. All on loopback.

#![expect(clippy::unwrap_used, reason = "this is test code")]

use std::net::{Ipv4Addr, SocketAddr};

use axum::{Router, routing::get};
use fleet_endpoint::{Bore, Ngrok, Provider, Reason, Request};
use fleet_testkit::{Relay, free_port, http, until_equal};
use tokio::net::{TcpListener, TcpStream};

/// For a service that answers `hello`.
async fn request(token: &str, domain: Option<&str>) -> Request {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.unwrap();
    let upstream = ("127.0.0.1".to_owned(), listener.local_addr().unwrap().port());
    tokio::spawn(axum::serve(listener, Router::new().route("/", get("hello"))).into_future());
    Request { token: token.to_owned(), domain: domain.map(str::to_owned), upstream }
}

async fn visit(url: &str) -> String {
    http().get(url).send().await.unwrap().text().await.unwrap()
}

#[tokio::test]
async fn bore_forwards_closes_when_dropped_and_notices_silence() {
    let public = SocketAddr::from(([127, 0, 0, 71], free_port()));
    let mut relay = Relay::bore(public.ip(), "s3cret", public.port()).await;
    let bore = Bore { server: Some(public.ip().to_string()) };
    let refusal = async |token, domain| bore.open(request(token, domain).await, None).await.err().unwrap();
    assert_eq!(refusal("wrong", None).await.to_string(), "127.0.0.71:7835: invalid secret");
    assert_eq!(refusal("s3cret", Some("a.example")).await.reason(), Reason::ReservedDomainUnsupported);

    let tunnel = bore.open(request("s3cret", None).await, Some("http://127.0.0.71:1".into())).await.unwrap();
    let serving = tokio::spawn(tunnel.serving);
    assert_eq!((&tunnel.url, visit(&tunnel.url).await.as_str()), (&format!("http://{public}"), "hello"));
    serving.abort();
    until_equal("the port to be open", false, async || TcpStream::connect(public).await.is_ok()).await;

    let tunnel = bore.open(request("s3cret", None).await, None).await.unwrap();
    relay.freeze();
    assert_eq!(tunnel.serving.await.to_string(), "the server has been silent for 10s");
}

#[tokio::test]
async fn ngrok_forwards_a_reserved_domain_closes_when_dropped_and_notices_silence() {
    let (mut relay, server) = Relay::ngrok().await;
    let ngrok = Ngrok { server: Some(relay.address.to_string()), ca: Some(server.ca.clone().into()) };
    let tunnel = ngrok.open(request("good", Some("hooks.example")).await, None).await.unwrap();
    let serving = tokio::spawn(tunnel.serving);
    assert_eq!(tunnel.url, "https://hooks.example");
    assert_eq!(visit(&format!("http://{}", server.tunnels()[&tunnel.url].1)).await, "hello");
    serving.abort();
    until_equal("the tunnels", 0, async || server.tunnels().len()).await;

    let tunnel = ngrok.open(request("good", None).await, None).await.unwrap();
    relay.freeze();
    assert_eq!(tunnel.serving.await.to_string(), "the server answers no heartbeat");
}

#[tokio::test]
async fn ngrok_trusts_only_the_given_ca_and_does_not_reconnect_by_itself() {
    let (relay, server) = Relay::ngrok().await;
    let ngrok =
        |ca: Option<&String>| Ngrok { server: Some(relay.address.to_string()), ca: ca.map(|ca| ca.clone().into()) };
    let refusal = ngrok(None).open(request("good", None).await, None).await.err().unwrap();
    assert!(refusal.to_string().contains("UnknownIssuer"), "{refusal:?}");

    let tunnel = ngrok(Some(&server.ca)).open(request("good", None).await, None).await.unwrap();
    drop(relay);
    assert_ne!(tunnel.serving.await.to_string(), "the server answers no heartbeat");
}
