//! The refresh webhook.

use fleet_resources::Kind::{Secret, TargetSource};
use fleet_testkit::{Operator, holds_for, http, until_equal};
use hmac::{Hmac, KeyInit, Mac};
use serde_json::{Value, json};

use crate::{
    discovery::{Discovery, devices},
    operator::start_operator,
};

const BEARER: (&str, &str) = ("authorization", "Bearer s3cret");

async fn call(
    discovery: &Discovery,
    replica: &Operator,
    source: &str,
    (name, value): (&str, &str),
    body: String,
) -> (u16, Value) {
    let url = format!(
        "http://127.0.0.1:{}/api/v1/namespaces/{}/targetsources/{source}/refresh",
        replica.api, discovery.namespace.name
    );
    let response = http().post(url).header(name, value).body(body).send().await.unwrap();
    (response.status().as_u16(), response.json().await.unwrap())
}

/// Turns the webhook on, and waits until `replica` checks calls and the run that the edit causes is over.
async fn enable(discovery: &Discovery, replica: &Operator, method: &str, debounce: &str) {
    discovery.namespace.apply(Secret, "hook", json!({"stringData": {"key": "s3cret"}})).await;
    let auth = json!({method: {"secretRef": {"name": "hook", "key": "key"}}});
    discovery.edit(json!({"webhook": {"enabled": true, "auth": auth, "debounce": debounce}})).await;
    discovery.until("Succeeded", "").await;
    until_equal("the status", 401, async || call(discovery, replica, "inv", ("x", "y"), String::new()).await.0).await;
}

#[tokio::test]
async fn calls_are_checked_in_order_and_a_burst_causes_one_run_after_its_last_change() {
    let discovery = Discovery::start("hooks", "a", &[]).await;
    let post =
        async |source, header, bytes| call(&discovery, &discovery.operator, source, header, "x".repeat(bytes)).await;
    let unknown = post("nope", BEARER, 0).await;
    assert_eq!((unknown.0, &post("inv", BEARER, 0).await), (404, &unknown));
    enable(&discovery, &discovery.operator, "bearer", "8s").await;
    assert_eq!(post("inv", ("x", "y"), (1 << 20) + 1).await.0, 413);
    assert_eq!(post("inv", ("authorization", "Bearer s3cre"), 0).await.0, 401);

    let fetches = discovery.inventory.calls().len();
    let (status, first) = post("inv", BEARER, 1 << 20).await;
    assert_eq!((status, &first["debounced"]), (202, &json!(false)));
    discovery.inventory.answer(|_| devices("a b"));
    assert_eq!(post("inv", BEARER, 0).await, (200, json!({"requestedAt": first["requestedAt"], "debounced": true})));
    until_equal("the Targets", "a b", async || discovery.names().await).await;
    holds_for(2, "the fetches", fetches + 1, async || discovery.inventory.calls().len()).await;
    let annotations = discovery.namespace.get(TargetSource, "inv").await["metadata"]["annotations"].take();
    assert_eq!(annotations["operator.gnmic.dev/requested-at"], first["requestedAt"]);

    discovery.namespace.delete(Secret, "hook").await;
    discovery.namespace.until_event("WebhookUnusable").await;
    assert_eq!(post("inv", BEARER, 0).await.0, 401);
}

#[tokio::test]
async fn strangers_cannot_use_up_the_rate_limit() {
    let discovery = Discovery::start("limits", "a", &[]).await;
    enable(&discovery, &discovery.operator, "bearer", "0s").await;
    let post = async |header| call(&discovery, &discovery.operator, "inv", header, String::new()).await.0;
    for _ in 0..60 {
        assert_eq!(post(("authorization", "Bearer guess")).await, 401);
    }
    for _ in 0..20 {
        assert_eq!(post(BEARER).await, 202);
    }
    until_equal("the limit", 429, async || post(BEARER).await).await;
}

#[tokio::test]
async fn netboxs_signature_under_the_default_algorithm_is_explained() {
    let discovery = Discovery::start("algorithms", "a", &[]).await;
    enable(&discovery, &discovery.operator, "signature", "0s").await;
    let signature = hex::encode(
        Hmac::<sha2::Sha512>::new_from_slice(b"s3cret").unwrap().chain_update("{}").finalize().into_bytes(),
    );
    let post =
        async || call(&discovery, &discovery.operator, "inv", ("x-hook-signature", &signature), "{}".into()).await.0;
    assert_eq!(post().await, 401);
    discovery
        .namespace
        .until_event("SignatureAlgorithmMismatch: A webhook call had the right key but was signed with sha512")
        .await;
    discovery.edit(json!({"webhook": {"auth": {"signature": {"algorithm": "sha512"}}}})).await;
    until_equal("the status", 202, post).await;
}

#[tokio::test]
async fn a_standby_takes_a_call_and_it_outlives_every_replica() {
    let _lease = crate::operator::LEASE.lock().await;
    let mut discovery = Discovery::start("standby", "a", &["--leader-elect"]).await;
    let standby = start_operator(&discovery.namespace, &["--leader-elect"]);
    standby.until_probe("readyz", 200, "ok").await;
    enable(&discovery, &standby, "bearer", "20s").await;
    assert_eq!(call(&discovery, &standby, "inv", BEARER, String::new()).await.0, 202);
    drop(standby);

    // A new leader runs at once in any case. The change comes after that, inside the call's window.
    let fetches = discovery.inventory.calls().len();
    discovery.operator.stop().await;
    discovery.operator = start_operator(&discovery.namespace, &[]);
    until_equal("the first run", true, async || discovery.inventory.calls().len() > fetches).await;
    discovery.inventory.answer(|_| devices("a b"));
    until_equal("the Targets", "a b", async || discovery.names().await).await;
}
