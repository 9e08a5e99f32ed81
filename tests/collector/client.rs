//! What a poll asks of a collector. This one is scripted, since a real one shows a stale state only by chance.

use std::sync::{Arc, Mutex};

use axum::{
    Router,
    http::{HeaderMap, Uri, header::ACCEPT_ENCODING},
};
use fleet_collector::Client;
use serde_json::json;
use tokio::net::TcpListener;

type Calls = Arc<Mutex<Vec<(Uri, HeaderMap)>>>;

/// Its one target shows as logging in, although its stream is open.
async fn collector_with_a_stale_state() -> (Client, Calls) {
    fleet_testkit::install_tls_provider();
    let calls = Calls::default();
    let seen = Arc::clone(&calls);
    let reply = async move |uri: Uri, headers: HeaderMap| {
        seen.lock().unwrap().push((uri.clone(), headers));
        let state = json!({"state": "running", "connection-state": "READY", "last-updated": "2026-01-01T00:00:00Z"});
        match uri.path() {
            "/api/v1/config" => json!({}).to_string(),
            "/api/v1/targets" => json!([{"name": "n/a", "state": state}]).to_string(),
            "/api/v1/subscriptions" => json!([{"name": "n/p/s", "targets": {"n/a": {"state": "running"}}}]).to_string(),
            _ => String::new(),
        }
    };
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let client = Client::new(listener.local_addr().unwrap(), None).unwrap();
    tokio::spawn(axum::serve(listener, Router::new().fallback(reply)).into_future());
    (client, calls)
}

#[tokio::test]
async fn a_stale_state_is_corrected_once_and_its_pod_then_repeats_itself() {
    let (mut client, calls) = collector_with_a_stale_state().await;
    let stream = "n/p/s".into();
    assert!(!client.observe(false).await.unwrap().running["n/a"].shows_open(&stream));
    let corrected = client.observe(false).await.unwrap();
    assert!(corrected.running["n/a"].shows_open(&stream));

    assert!(client.observe(false).await.unwrap().repeats(&corrected));
    let calls = calls.lock().unwrap();
    assert_eq!(calls.iter().filter(|(uri, _)| uri.path() == "/api/v1/subscriptions").count(), 1);
}

#[tokio::test]
async fn a_poll_asks_for_no_compression() {
    let (mut client, calls) = collector_with_a_stale_state().await;
    client.observe(false).await.unwrap();
    let encodings: Vec<_> = calls.lock().unwrap().iter().map(|(_, it)| it.get(ACCEPT_ENCODING).cloned()).collect();
    assert_eq!(encodings, [None, None, None]);
}
