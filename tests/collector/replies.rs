//! Replies that cannot be read, are out of date, or must not be repeated.

use std::{
    net::{Ipv4Addr, SocketAddr},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use axum::{
    body::{Body, Bytes},
    http::{HeaderMap, Method, Response, StatusCode, Uri},
};
use fleet_model::assignment::SyncState;
use fleet_testkit::{PASSWORD, eventually, holds_for, http, until_equal};
use serde_json::{Value, json};
use tokio::net::TcpListener;

use crate::bench::{Bench, settings, with_bench};

/// Puts a proxy before the collector. `answer` gets each request for the route, and may reply in the collector's place.
async fn intercept<Reply: Future<Output = Option<(StatusCode, Value)>> + Send>(
    bench: &mut Bench,
    route: &'static str,
    answer: impl Fn(Bytes) -> Reply + Clone + Send + Sync + 'static,
) {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.unwrap();
    let collector: SocketAddr = std::mem::replace(&mut bench.address_for_pusher, listener.local_addr().unwrap());
    let forward = async move |method: Method, uri: Uri, headers: HeaderMap, body: Bytes| {
        if uri.path() == route
            && let Some((status, reply)) = answer(body.clone()).await
        {
            return Response::builder().status(status).body(Body::from(reply.to_string())).unwrap();
        }
        let request = http().request(method, format!("http://{collector}{uri}")).headers(headers).body(body);
        let reply = request.send().await.unwrap();
        Response::builder().status(reply.status()).body(reply.bytes().await.unwrap_or_default().into()).unwrap()
    };
    tokio::spawn(axum::serve(listener, axum::Router::new().fallback(forward)).into_future());
}

/// While the flag is set, one route is refused in words that quote the request.
async fn refuse(bench: &mut Bench, route: &'static str) -> Arc<AtomicBool> {
    let is_refusing = Arc::new(AtomicBool::new(true));
    let flag = Arc::clone(&is_refusing);
    let answer = move |body: Bytes| {
        let refusal = json!({"errors": [String::from_utf8_lossy(&body)]});
        std::future::ready(flag.load(Ordering::Relaxed).then_some((StatusCode::BAD_REQUEST, refusal)))
    };
    intercept(bench, route, answer).await;
    is_refusing
}

/// Shows every target as it was before its streams started. A race in the collector does that to a rare one.
async fn keep_states_stale(bench: &mut Bench) {
    let collector = bench.address_for_pusher;
    let answer = move |_| async move {
        let reply = http().get(format!("http://{collector}/api/v1/targets")).send().await.unwrap();
        let mut targets: Vec<Value> = reply.json().await.unwrap();
        for state in targets.iter_mut().filter_map(|target| target["state"].as_object_mut()) {
            state.remove("subscriptions");
        }
        Some((StatusCode::OK, json!(targets)))
    };
    intercept(bench, "/api/v1/targets", answer).await;
}

async fn until_refusal(bench: &mut Bench) -> Arc<str> {
    eventually("a refusal", async || match bench.report().map(|report| report.sync.clone()) {
        Some(SyncState::Refusing(words)) => Ok(words),
        other => Err(other),
    })
    .await
}

#[test]
fn an_object_that_cannot_be_read_is_removed_and_costs_no_stream() {
    with_bench(async |bench| {
        let devices = bench.devices.add_many("d", 2).await;
        bench.want(&devices[..1], settings());
        bench.deliver().await;
        let first = bench.devices.until(&[("/a", 1)]).await;

        let deep = (0..200).fold(json!(1), |inner, _| json!({"a": inner}));
        bench.post("config/processors", &json!({"name": "deep", "type": "event-merge", "config": deep})).await;
        assert!(bench.try_get("config").await.is_err(), "the reply can be decoded whole");
        bench.want(&devices, settings());
        bench.deliver().await;
        bench.devices.until(&[("/a", 2)]).await;
        until_equal("a readable store", true, async || bench.try_get("config").await.is_ok()).await;
        bench.devices.assert_undisturbed(&first).await;
    });
}

#[test]
fn a_collector_whose_counters_cannot_be_read_is_still_managed_and_status_says_so() {
    with_bench(async |bench| {
        let is_refusing = refuse(bench, "/metrics").await;
        let devices = bench.devices.add_many("d", 2).await;
        bench.want(&devices, settings());
        bench.assign();
        let streams = bench.devices.until(&[("/a", 2)]).await;
        assert!(until_refusal(bench).await.contains("refused metrics"));

        is_refusing.store(false, Ordering::Relaxed);
        bench.deliver().await;
        bench.until_reported("d1", None).await;
        bench.devices.assert_undisturbed(&streams).await;
    });
}

#[test]
fn a_refusal_that_quotes_the_request_is_reported_without_the_password() {
    with_bench(async |bench| {
        refuse(bench, "/api/v1/config/targets").await;
        let devices = bench.devices.add_many("d", 1).await;
        bench.want(&devices, settings());
        bench.assign();
        let words = until_refusal(bench).await;
        assert!(words.contains(r#""password":"****""#) && !words.contains(PASSWORD), "{words}");
    });
}

#[test]
fn a_streaming_device_that_is_shown_as_logging_in_is_flowing_and_costs_no_restart() {
    with_bench(async |bench| {
        bench.dialling.login_timeout = Duration::from_secs(2);
        keep_states_stale(bench).await;
        let devices = bench.devices.add_many("d", 2).await;
        bench.want(&devices[..1], settings());
        bench.deliver().await;
        let first = bench.devices.until(&[("/a", 1)]).await;
        bench.until_reported("d0", None).await;
        holds_for(3, "the cause of a fault", None, async || bench.health("d0").cause()).await;

        bench.want(&devices, settings());
        bench.deliver().await;
        bench.until_reported("d1", None).await;
        assert!(bench.health("d0").has_flowing_stream());
        assert_eq!(bench.report().unwrap().restart, None);
        bench.devices.assert_undisturbed(&first).await;
    });
}
