//! Requests, paging and TLS.

use std::{io::Write, net::Ipv4Addr};

use axum::{
    Json,
    http::StatusCode,
    response::{IntoResponse, Redirect},
};
use fleet_simulator::{Authority, Security};
use fleet_testkit::Inventory;
use rstest::rstest;
use serde_json::{Value, json};

use crate::{Preview, devices};

fn token() -> Value {
    json!({"header": {"name": "X-Key", "secretRef": {"name": "keys", "key": "token"}}})
}

#[rstest]
#[case(json!({"basic": {"secretRef": {"name": "keys"}, "passwordKey": "token"}}), "authorization", "Basic dTpzM2NyZXQ=")]
#[case(json!({"token": {"secretRef": {"name": "keys", "key": "token"}}}), "authorization", "Bearer s3cret")]
#[case(json!({"token": {"scheme": "Token", "secretRef": {"name": "keys", "key": "token"}}}), "authorization", "Token s3cret")]
#[case(token(), "x-key", "s3cret")]
#[tokio::test]
async fn auth_beats_headers_and_a_gzipped_reply_is_read(
    #[case] auth: Value,
    #[case] header: &str,
    #[case] expected: &str,
) {
    let inventory = Inventory::start(|_| {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(devices(&["a"]).to_string().as_bytes()).unwrap();
        ([("content-encoding", "gzip")], encoder.finish().unwrap())
    })
    .await;
    let http = json!({"url": inventory.url, "method": "POST", "body": "{}", "auth": auth, "headers": {header: "loses", "X-Other": "kept"}});
    assert_eq!(Preview::of_http(http, json!({"username": "u", "token": "s3cret\n"})).await.names(), (0, "a".into()));
    let call = inventory.calls().remove(0);
    assert_eq!((&*call.method, &*call.body), ("POST", "{}"));
    assert_eq!(
        [header, "x-other", "content-type"].map(|name| &call.headers[name]),
        [expected, "kept", "application/json"]
    );
}

#[tokio::test]
async fn pages_are_followed_by_url_token_and_link_on_the_configured_origin_alone() {
    let elsewhere = Inventory::start(|_| Json(json!({"results": []}))).await;
    let wrong = elsewhere.url.clone();
    let inventory = Inventory::start(move |call| {
        let page = |name, next: Value| Json(json!({"results": devices(&[name]), "next": next}));
        match &*call.path {
            "/d?limit=1" => page("a", json!(format!("{wrong}/d?offset=1"))).into_response(),
            "/d?offset=1" => page("b", json!("t /&")).into_response(),
            "/d?limit=1&cursor=t+%2F%26" => {
                ([("link", "</x>; rel=prev, <?p=4>; rel=next")], page("c", json!("loses"))).into_response()
            }
            "/d?p=4" => {
                ([("link", "<https://internal.invalid:8443/d?p=5>; rel=next")], page("d", json!(null))).into_response()
            }
            "/d?p=5" => page("e", json!("")).into_response(),
            _ => StatusCode::NOT_FOUND.into_response(),
        }
    })
    .await;
    let pagination = json!({"nextField": "self.next", "requestParam": "cursor"});
    let mut http = json!({"url": format!("{}/d?limit=1", inventory.url), "auth": token(), "mapping": {"items": "self.results"}, "pagination": pagination});
    let keys = json!({"token": "s3cret"});
    assert_eq!(Preview::of_http(http.clone(), keys.clone()).await.names(), (0, "a b c d e".into()));
    assert!(inventory.calls().iter().all(|call| call.headers["x-key"] == "s3cret"));

    http["pagination"]["maxPages"] = json!(2);
    assert_eq!(Preview::of_http(http.clone(), keys.clone()).await.names(), (1, "a b".into()));
    http["pagination"] = json!({"nextField": "self.next"});
    Preview::of_http(http, keys).await.assert_fails("needs requestParam or bodyField");
    assert_eq!(elsewhere.calls().len(), 0);
}

#[tokio::test]
async fn a_relative_next_url_is_followed_from_its_own_page() {
    let inventory = Inventory::start(|call| {
        let (name, next) = match &*call.path {
            "/v1/d" => ("a", json!("/v2/d?page=2")),
            "/v2/d?page=2" => ("b", json!("?page=3")),
            "/v2/d?page=3" => ("c", json!("e?page=4")),
            path => (if path == "/v2/e?page=4" { "d" } else { "lost" }, json!(null)),
        };
        Json(json!({"results": devices(&[name]), "next": next}))
    })
    .await;
    let mut http = json!({"url": format!("{}/v1/d", inventory.url), "mapping": {"items": "self.results"}});
    let first_page_only = Preview::of_http(http.clone(), json!({})).await;
    assert!(
        first_page_only.code == 1 && first_page_only.errors.contains("nextField is not set"),
        "{first_page_only:?}"
    );
    http["pagination"] = json!({"nextField": "self.next"});
    assert_eq!(Preview::of_http(http, json!({})).await.names(), (0, "a b c d".into()));
}

#[tokio::test]
async fn a_redirect_is_followed_only_within_the_origin() {
    let elsewhere = Inventory::start(|_| Json(devices(&["stolen"]))).await;
    let other = elsewhere.url.clone();
    let inventory = Inventory::start(move |call| match &*call.path {
        "/old" => Redirect::temporary("/new").into_response(),
        "/new" => Json(devices(&[call.headers["x-key"].to_str().unwrap()])).into_response(),
        "/circle" => Redirect::temporary("/circle").into_response(),
        _ => Redirect::temporary(&other).into_response(),
    })
    .await;
    let get = async |path: &str| {
        Preview::of_http(json!({"url": format!("{}{path}", inventory.url), "auth": token()}), json!({"token": "k"}))
            .await
    };
    assert_eq!(get("/old").await.names(), (0, "k".into()));
    get("/circle").await.assert_fails("too many redirects");
    get("/away").await.assert_fails("307 Temporary Redirect, to another scheme, host or port");
    assert_eq!(elsewhere.calls().len(), 0);
}

#[tokio::test]
async fn the_infrahub_recipe_pages_inside_its_body() {
    let inventory = Inventory::start(|call| {
        let offset = serde_json::from_str::<Value>(&call.body).unwrap()["variables"]["offset"].take();
        let node = json!({"name": {"value": offset}, "role": {"value": "r"}, "primary_address": {"node": {"address": {"value": "a"}}}});
        Json(json!({"data": {"InfraDevice": {"count": 1001, "edges": [{"node": node}]}}}))
    })
    .await;
    let recipe =
        fleet_resources::document::parse_all(include_bytes!("../../deploy/examples/inventories/infrahub.yaml"))
            .unwrap();
    let mut http = recipe[1]["spec"]["source"]["http"].clone();
    (http["url"], http["auth"]) = (json!(inventory.url), token());
    assert_eq!(Preview::of_http(http, json!({"token": "k"})).await.names(), (0, "0 1000 500".into()));
}

#[tokio::test]
async fn a_count_of_the_page_alone_is_no_sign_of_a_shift() {
    let inventory = Inventory::start(|call| {
        let (names, next): (&[&str], _) =
            if call.path == "/2" { (&["c"], None) } else { (&["a", "b"], Some("http://proxy.invalid/2")) };
        Json(json!({"count": names.len(), "results": devices(names), "next": next}))
    })
    .await;
    let http =
        json!({"url": inventory.url, "mapping": {"items": "self.results"}, "pagination": {"nextField": "self.next"}});
    assert_eq!(Preview::of_http(http, json!({})).await.names(), (0, "a b c".into()));
}

#[rstest]
#[case(json!({"count": 2, "results": devices(&["b"]), "next": "/1"}), "leads back to an earlier page")]
#[case(Value::Null, "page 2 is blank")]
#[case(json!({"count": 1, "results": [], "next": null}), "shifted between pages")]
#[case(json!({"count": 2, "results": devices(&["a"]), "next": null}), "shifted between pages")]
#[case(json!({"results": [], "errors": [{"message": "timeout in resolver"}], "next": null}), "the reply has errors: timeout in resolver")]
#[tokio::test]
async fn a_list_that_may_be_partial_says_so(#[case] second: Value, #[case] cause: &str) {
    let first = json!({"count": 2, "results": devices(&["a"]), "next": "/2"});
    let inventory =
        Inventory::start(move |call| Json(if call.path == "/2" { second.clone() } else { first.clone() })).await;
    let pagination = json!({"nextField": "self.next == null ? null : 'http://proxy.invalid' + self.next"});
    let http =
        json!({"url": format!("{}/1", inventory.url), "mapping": {"items": "self.results"}, "pagination": pagination});
    let preview = Preview::of_http(http, json!({})).await;
    assert!(preview.code == 1 && preview.errors.contains(cause), "{preview:?}");
}

#[tokio::test]
async fn tls_is_verified_both_ways() {
    let authority = Authority::new().unwrap();
    let acceptor = authority.for_device("inventory", Ipv4Addr::LOCALHOST.into(), Security::MutualTls).unwrap();
    let inventory = Inventory::start_on(Ipv4Addr::LOCALHOST.into(), acceptor, |_| Json(devices(&["a"]))).await;
    let pem = authority.for_client().unwrap();
    let keys = json!({"ca": format!("\u{feff}{}", pem.ca.replace('\n', "\r\n")), "tls.crt": pem.client_cert, "tls.key": pem.client_key, "junk": "x"});
    let get = async |tls: Value| Preview::of_http(json!({"url": inventory.url, "tls": tls}), keys.clone()).await;
    let (ca, client) = (json!({"name": "keys", "key": "ca"}), json!({"name": "keys"}));
    assert_eq!(get(json!({"caBundleRef": ca, "clientCertRef": client})).await.names(), (0, "a".into()));
    assert_eq!(get(json!({"insecureSkipVerify": true, "clientCertRef": client})).await.names(), (0, "a".into()));
    get(json!({"clientCertRef": client})).await.assert_fails("UnknownIssuer");
    get(json!({"caBundleRef": ca})).await.assert_fails("page 1: ");
    get(json!({"caBundleRef": {"name": "keys", "key": "junk"}}))
        .await
        .assert_fails("caBundleRef: holds no PEM certificate");
}
