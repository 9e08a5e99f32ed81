//! The refresh webhook, which every replica serves.
//!
//! An accepted call only sets an annotation on the TargetSource. So it reaches whichever replica
//! leads, and survives a restart.

mod keys;
mod verify;

use std::{collections::HashMap, num::NonZeroU32, sync::Arc, time::Duration};

use axum::{
    Json, Router,
    body::Body,
    extract::{Path, State},
    http::{HeaderMap, StatusCode, header::RETRY_AFTER},
    response::{IntoResponse, Response},
    routing::post,
};
use fleet_resources::{
    Kind, MANAGER, Name, ObjectId, ObjectKey, REQUESTED_AT,
    endpoint::PublicEndpointStatus,
    source::{Algorithm, TargetSourceSpec, Webhook},
    text::api_failure,
};
use fleet_status::Notice;
use fleet_watcher::{Cache, Memo, Raw, Snapshot};
use futures::StreamExt;
use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use k8s_openapi::jiff::Timestamp;
use kube::{
    Api, Client,
    api::{Patch, PatchParams},
    runtime::events::Recorder,
};
use parking_lot::Mutex;
use serde_json::json;

pub use self::keys::KeyKeeper;
use self::verify::{Verdict, Verifier};

const ROUTE: &str = "/api/v1/namespaces/{namespace}/targetsources/{name}/refresh";
const MAX_BODY_BYTES: usize = 1 << 20;
const BODY_TIMEOUT: Duration = Duration::from_secs(10);
/// For calls that would write to Kubernetes. Calls that join a window cost nothing and are not limited.
const WRITES: Quota = Quota::per_second(NonZeroU32::MIN).allow_burst(NonZeroU32::new(20).unwrap());
const HINTS: Quota = Quota::per_minute(NonZeroU32::MIN);

pub(crate) fn enabled(spec: &TargetSourceSpec) -> Option<&Webhook> {
    spec.webhook.as_ref().filter(|webhook| webhook.enabled)
}

/// A source's whole address, through the first Ready endpoint that leads to `service`.
pub(crate) fn public_url(snapshot: &Snapshot, service: &ObjectKey, source: &ObjectKey) -> Option<String> {
    let base = snapshot.namespace("").endpoints.iter().find_map(|(name, endpoint)| {
        let target = &endpoint.content.as_ref().ok()?.target;
        let status = snapshot.status(&ObjectKey::new(Kind::PublicEndpoint, "", name.clone()))?;
        let url = serde_json::from_str::<PublicEndpointStatus>(status).ok()?.url;
        url.filter(|_| *target.namespace == *service.namespace && *target.service == *service.name)
    })?;
    let route = ROUTE.replace("{namespace}", &source.namespace).replace("{name}", &source.name);
    Some(base.trim_end_matches('/').to_owned() + &route)
}

/// When the window that `requested` opened began, if it is still open.
pub(crate) fn open_window(requested: &str, debounce: Duration, now: Timestamp) -> Option<Timestamp> {
    // A time a little ahead of ours comes from another replica's clock.
    requested.parse().ok().filter(|opened| now.duration_since(*opened).unsigned_abs() < debounce)
}

/// What this replica remembers of one source. Only authenticated calls touch it.
struct Caller {
    /// The last annotation written from here, which the cache may not show yet. Calls queue on its
    /// lock, so none is told that it joined a run which then fails to be requested.
    requested: tokio::sync::Mutex<String>,
    writes: DefaultDirectRateLimiter,
    hints: DefaultDirectRateLimiter,
}

struct Hooks {
    cache: Cache,
    client: Client,
    recorder: Recorder,
    callers: Mutex<HashMap<ObjectId, Arc<Caller>>>,
}

pub fn routes(cache: Cache, client: Client) -> Router {
    let hooks =
        Hooks { cache, recorder: Recorder::new(client.clone(), MANAGER.into()), client, callers: Mutex::default() };
    Router::new().route(ROUTE, post(refresh)).with_state(Arc::new(hooks))
}

/// An answer other than success.
struct Refusal(StatusCode, &'static str);

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let temporary = matches!(self.0, StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE);
        (self.0, temporary.then_some([(RETRY_AFTER, "1")]), Json(json!({"error": self.1}))).into_response()
    }
}

const STARTING: Refusal = Refusal(StatusCode::SERVICE_UNAVAILABLE, "the operator is starting");
const UNAUTHORIZED: Refusal = Refusal(StatusCode::UNAUTHORIZED, "unauthorized");

async fn refresh(
    State(hooks): State<Arc<Hooks>>,
    Path((namespace, name)): Path<(Name, Name)>,
    headers: HeaderMap,
    body: Body,
) -> Result<Response, Refusal> {
    if hooks.cache.watches().readiness().is_err() || hooks.cache.snapshot().is_unlisted(&namespace) {
        return Err(STARTING);
    }
    let (source, keys) = {
        let snapshot = hooks.cache.snapshot();
        let source = snapshot.namespace(&namespace).sources.get(&name).cloned();
        let webhook = source.as_ref().and_then(|source| enabled(source.content.as_ref().ok()?)).cloned();
        let (source, webhook) = source.zip(webhook).ok_or(Refusal(StatusCode::NOT_FOUND, "not found"))?;
        (source, Memo::compute(&snapshot, &namespace, |reader| (keys::read(reader, &webhook), webhook.debounce.0)))
    };
    if keys.pending {
        return Err(STARTING);
    }
    let (keys, debounce) = keys.value;
    let mut verifier = keys.ok().map(|keys| Verifier::new(keys, &headers, Timestamp::now()));
    let reading = tokio::time::timeout(BODY_TIMEOUT, digest_body(body, &mut verifier));
    reading.await.map_err(|_| Refusal(StatusCode::REQUEST_TIMEOUT, "the body took too long"))??;

    let id = source.meta.id(Kind::TargetSource, &namespace);
    match verifier.ok_or(UNAUTHORIZED)?.finish() {
        Verdict::Authentic => hooks.request_run(&id, debounce).await,
        Verdict::OtherAlgorithm(algorithm) => {
            hooks.hint(id, algorithm).await;
            Err(UNAUTHORIZED)
        }
        Verdict::Forged => Err(UNAUTHORIZED),
    }
}

/// The body is never kept, so callers who are not yet known cost no memory.
async fn digest_body(body: Body, verifier: &mut Option<Verifier>) -> Result<(), Refusal> {
    let (mut chunks, mut length) = (body.into_data_stream(), 0);
    while let Some(chunk) = chunks.next().await {
        let chunk = chunk.map_err(|_| Refusal(StatusCode::BAD_REQUEST, "the body is cut off"))?;
        length += chunk.len();
        if length > MAX_BODY_BYTES {
            return Err(Refusal(StatusCode::PAYLOAD_TOO_LARGE, "the body is larger than 1 MiB"));
        }
        if let Some(verifier) = verifier {
            verifier.update(&chunk);
        }
    }
    Ok(())
}

impl Hooks {
    fn caller(&self, source: &ObjectId) -> Arc<Caller> {
        let mut callers = self.callers.lock();
        if !callers.contains_key(source) {
            let snapshot = self.cache.snapshot();
            callers.retain(|source, _| snapshot.object::<TargetSourceSpec>(source).is_some());
        }
        let new = || Caller {
            requested: tokio::sync::Mutex::default(),
            writes: RateLimiter::direct(WRITES),
            hints: RateLimiter::direct(HINTS),
        };
        Arc::clone(callers.entry(source.clone()).or_insert_with(|| new().into()))
    }

    async fn request_run(&self, source: &ObjectId, debounce: Duration) -> Result<Response, Refusal> {
        let answer = |status, time: &str, debounced| {
            Ok((status, Json(json!({"requestedAt": time, "debounced": debounced}))).into_response())
        };
        let (caller, now) = (self.caller(source), Timestamp::now());
        let mut written = caller.requested.lock().await;
        let stored = self
            .cache
            .snapshot()
            .meta(&source.key)
            .and_then(|meta| meta.annotations.get(REQUESTED_AT).map(str::to_owned));
        if let Some(open) =
            stored.iter().chain([&*written]).find(|requested| open_window(requested, debounce, now).is_some())
        {
            return answer(StatusCode::OK, open, true);
        }
        caller.writes.check().map_err(|_| Refusal(StatusCode::TOO_MANY_REQUESTS, "too many calls"))?;

        let requested = format!("{:.9}", Timestamp::now());
        let patch = json!({"metadata": {"uid": source.uid, "annotations": {REQUESTED_AT: requested}}});
        let api = Api::<Raw<true>>::namespaced_with(
            self.client.clone(),
            &source.key.namespace,
            &Kind::TargetSource.api_resource(),
        );
        let parameters = PatchParams { field_manager: Some(MANAGER.to_owned()), ..PatchParams::default() };
        if let Err(error) = api.patch(&source.key.name, &parameters, &Patch::Merge(patch)).await {
            tracing::warn!(object = %source.key, cause = api_failure(&error), "cannot record a webhook call");
            return Err(Refusal(StatusCode::INTERNAL_SERVER_ERROR, "the call could not be recorded"));
        }
        *written = requested;
        answer(StatusCode::ACCEPTED, &written, false)
    }

    /// Only a caller who has the key gets here.
    async fn hint(&self, object: ObjectId, algorithm: Algorithm) {
        if self.caller(&object).hints.check().is_ok() {
            let message = format!(
                "A webhook call had the right key but was signed with {0}: set spec.webhook.auth.signature.algorithm to {0}",
                algorithm.as_str()
            );
            let notice = Notice { object, warning: true, reason: "SignatureAlgorithmMismatch".to_owned(), message };
            fleet_status::publish(self.recorder.clone(), notice).await;
        }
    }
}
