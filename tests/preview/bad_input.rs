//! A bad inventory ends the run with its cause.

use std::{convert::Infallible, io};

use axum::{
    Json,
    body::{Body, Bytes},
    http::StatusCode,
    response::{Html, IntoResponse, Response},
};
use fleet_testkit::{Call, Inventory};
use futures::{StreamExt, stream};
use rstest::rstest;
use serde_json::json;

use crate::{Preview, devices};

fn streamed<E: std::error::Error + Send + Sync + 'static>(
    chunks: impl futures::Stream<Item = Result<Bytes, E>> + Send + 'static,
) -> Response {
    Body::from_stream(chunks).into_response()
}

fn fails_on_page_seven(call: &Call) -> Response {
    match call.path.rsplit_once("page=").map_or(1, |(_, page)| page.parse().unwrap()) {
        7 => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
        page => ([("link", format!("<?key=s3cret&page={}>; rel=next", page + 1))], Json(devices(&[&page.to_string()])))
            .into_response(),
    }
}

fn alias_bomb(_: &Call) -> Response {
    let levels = (1..40).map(|level| format!("- &a{level} [*a{0}, *a{0}, *a{0}]\n", level - 1));
    format!("- &a0 [x]\n{}", levels.collect::<Vec<_>>().concat()).into_response()
}

#[rstest]
#[case::login_page(|_: &Call| Html("<!doctype html><form>").into_response(), "60s", "page 1: the document is HTML")]
#[case::cut_off_json(|_: &Call| r#"[{"name": "a", "addr"#.into_response(), "60s", "the document is cut off")]
#[case::broken_connection(|_: &Call| streamed(stream::iter([Ok("- name: a\n".into()), Err(io::Error::other("gone"))])), "60s", "page 1: ")]
#[case::server_error(fails_on_page_seven, "60s", "page 7: the inventory answered 500")]
#[case::stalled(|_: &Call| streamed(stream::iter([Ok::<_, Infallible>("[".into())]).chain(stream::pending())), "1s", "page 1: did not finish within spec.timeout")]
#[case::endless(|_: &Call| streamed(stream::repeat(Ok::<_, Infallible>(vec![b' '; 1 << 20].into()))), "60s", "larger than 64 MiB")]
#[case::too_many_values(|_: &Call| format!("[{}0]", "0,".repeat(5_000_000)).into_response(), "2m", "more than 5000000 keys and values")]
#[case::deep(|_: &Call| ["[".repeat(1 << 19), "]".repeat(1 << 19)].concat().into_response(), "60s", "recursion limit")]
#[case::aliases(alias_bomb, "60s", "is not valid YAML")]
#[tokio::test]
async fn the_run_fails_by_cause_and_quotes_no_url(
    #[case] answer: fn(&Call) -> Response,
    #[case] timeout: &str,
    #[case] cause: &str,
) {
    let inventory = Inventory::start(answer).await;
    let spec = json!({"source": {"type": "HTTP", "http": {"url": format!("{}/?key=s3cret", inventory.url)}}, "timeout": timeout});
    let preview = Preview::of(spec, json!({})).await;
    preview.assert_fails(cause);
    assert!(!preview.errors.contains("s3cret"), "{preview:?}");
}

#[rstest]
#[case(403, json!({"detail": "Invalid token"}), r#"403 Forbidden, "Invalid token"; check spec.source.http.auth"#)]
#[case(400, json!({"errors": [{"message": "no such field"}]}), r#"400 Bad Request, "no such field""#)]
#[case(401, json!({"message": "hunter2 or dTpodW50ZXIy with s3cret"}), r#""**** or **** with ****""#)]
#[case(400, json!({"role": ["Select a valid choice."]}), r#"400 Bad Request, "role: Select a valid choice.""#)]
#[case(400, json!({"request": "hunter2"}), "400 Bad Request\n")]
#[case(400, json!({"detail": "x".repeat(1 << 20)}), "400 Bad Request\n")]
#[tokio::test]
async fn a_refusal_gives_the_inventorys_reason_without_secrets(
    #[case] status: u16,
    #[case] body: serde_json::Value,
    #[case] cause: &str,
) {
    let inventory = Inventory::start(move |_| (StatusCode::from_u16(status).unwrap(), Json(body.clone()))).await;
    let auth = json!({"basic": {"secretRef": {"name": "keys"}}});
    let http = json!({"url": format!("{}/?limit=0&key=s3cret", inventory.url), "auth": auth});
    Preview::of_http(http, json!({"username": "u", "password": "hunter2"})).await.assert_fails(cause);
}

#[tokio::test]
async fn an_inventory_far_over_max_targets_is_not_read_to_its_end() {
    let inventory = Inventory::start(|call| {
        let page: usize = call.path.rsplit_once('=').map_or(0, |(_, page)| page.parse().unwrap());
        let rows: Vec<_> = (0..4_000).map(|row| format!("d{page}-{row},192.0.2.1")).collect();
        ([("link", format!("<?page={}>; rel=next", page + 1))], format!("name,address\n{}", rows.join("\n")))
    })
    .await;
    let spec = json!({"source": {"type": "HTTP", "http": {"url": inventory.url}}, "maxTargets": 100});
    Preview::of(spec, json!({})).await.assert_fails("far more than spec.maxTargets, 100");
    assert_eq!(inventory.calls().len(), 3);
}

#[tokio::test]
async fn utf_16_reads_like_utf_8() {
    let text = "\u{feff}- {name: 1, address: a}\r\n";
    let inventory = Inventory::start(|_| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()).await;
    assert_eq!(Preview::of_http(json!({"url": inventory.url}), json!({})).await.names(), (0, "1".into()));
}

#[rstest]
#[case("ConfigMap", "configMap")]
#[case("Secret", "secret")]
#[tokio::test]
async fn every_key_of_an_object_is_read_and_a_bad_one_is_named(#[case] type_: &str, #[case] field: &str) {
    let spec = |object| json!({"source": {"type": type_, field: object}, "target": {"profile": "p"}});
    let mut keys = json!({"1": devices(&["a"]).to_string(), "2": "- {name: b, address: b}", "3": ""});
    assert_eq!(Preview::of(spec(json!({"name": "keys"})), keys.clone()).await.names(), (0, "a b".into()));
    keys["4"] = json!("[");
    Preview::of(spec(json!({"name": "keys"})), keys.clone())
        .await
        .assert_fails(&format!(r#"key "4" of {type_} "keys": the document is cut off"#));
    assert_eq!(Preview::of(spec(json!({"name": "keys", "key": "2"})), keys).await.names(), (0, "b".into()));
}
