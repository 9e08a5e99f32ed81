//! `/katalog`: who may ask, and which replica answers.

mod answers;

use std::{net::SocketAddr, path::PathBuf, sync::Arc};

use axum::{
    Json, Router,
    extract::{Request, State},
    http::{
        StatusCode,
        header::{AUTHORIZATION, CONTENT_TYPE, WWW_AUTHENTICATE},
    },
    middleware::{self, Next},
    response::{IntoResponse, Response},
};
use fleet_resources::text::single_line;
use fleet_supervision::Supervisor;
use fleet_watcher::Cache;
use serde_json::json;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;
use tokio::sync::watch;

use crate::{Catalogue, Observations};

/// Keeps two replicas that each think the other leads from passing a call to and fro.
const FORWARDED: &str = "x-gnmic-fleet-forwarded";

pub struct Katalog {
    pub catalogue: Arc<Catalogue>,
    pub observations: Observations,
    pub cache: Cache,
    pub supervisor: Supervisor,
    pub kubernetes: kube::Client,
    /// Read for each call, so that a new token needs no restart.
    pub token_file: Option<PathBuf>,
    /// The identity of the leader, while that is another replica.
    pub leader: watch::Receiver<Option<String>>,
}

/// An identity for the Lease that also tells standbys where to forward.
pub fn with_address(identity: &str, address: Option<SocketAddr>) -> String {
    address.map_or(identity.to_owned(), |address| format!("{identity}@{address}"))
}

/// The address that [`with_address`] put into an identity.
fn address_of(identity: &str) -> Option<SocketAddr> {
    let (_, address) = identity.rsplit_once('@')?;
    address.parse().ok()
}

fn error(status: StatusCode, message: &str) -> Response {
    (status, Json(json!({"error": message}))).into_response()
}

impl Katalog {
    pub fn routes(self) -> reqwest::Result<Router> {
        let katalog = Arc::new(self);
        let client = crate::remote::client().no_proxy().tls_certs_only([]).build()?;
        let guard = middleware::from_fn_with_state((Arc::clone(&katalog), client), guard);
        Ok(answers::routes().route_layer(guard).with_state(katalog))
    }
}

async fn guard(
    State((katalog, client)): State<(Arc<Katalog>, reqwest::Client)>,
    request: Request,
    next: Next,
) -> Response {
    let file = match &katalog.token_file {
        Some(file) => tokio::fs::read(file).await.unwrap_or_default(),
        None => Vec::new(),
    };
    let Some(token) = single_line(&file).filter(|token| !token.is_empty()) else {
        let body = json!({"error": "/katalog is off, since it has no token", "entries": []});
        return (StatusCode::NOT_FOUND, Json(body)).into_response();
    };
    if !has_token(&request, token) {
        return ([(WWW_AUTHENTICATE, "Bearer")], error(StatusCode::UNAUTHORIZED, "unauthorized")).into_response();
    }
    if katalog.cache.watches().readiness().is_err() {
        return error(StatusCode::SERVICE_UNAVAILABLE, "the operator is starting");
    }
    let leader = katalog.leader.borrow().clone();
    let Some(leader) = leader else { return next.run(request).await };
    let answer = forward(&client, &leader, request, token).await;
    answer.unwrap_or_else(|| {
        error(StatusCode::SERVICE_UNAVAILABLE, "this replica stands by, and cannot reach the leader")
    })
}

fn has_token(request: &Request, token: &str) -> bool {
    let header = request.headers().get(AUTHORIZATION).and_then(|value| value.to_str().ok());
    let offered = match header.and_then(|header| header.split_once(' ')) {
        Some((scheme, offered)) if scheme.eq_ignore_ascii_case("bearer") => offered.trim(),
        _ => "",
    };
    // Digests are compared, so that not even the token's length shows in the time taken.
    Sha256::digest(offered).as_slice().ct_eq(Sha256::digest(token).as_slice()).into()
}

/// Passes a call to the leader. `None` if the leader cannot be reached, or the call was forwarded already.
async fn forward(client: &reqwest::Client, leader: &str, request: Request, token: &str) -> Option<Response> {
    if request.headers().contains_key(FORWARDED) {
        return None;
    }
    let url = format!("http://{}{}", address_of(leader)?, request.uri().path_and_query()?);
    let response = client.get(url).bearer_auth(token).header(FORWARDED, "1").send().await.ok()?;
    let status = response.status();
    let body = response.bytes().await.ok()?;
    Some((status, [(CONTENT_TYPE, "application/json")], body).into_response())
}
