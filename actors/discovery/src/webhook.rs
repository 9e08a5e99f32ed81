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
    source::{Algorithm, TargetSourceSpec},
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
pub(crate) use self::keys::enabled;
use self::verify::{Verdict, Verifier};

const ROUTE: &str = "/api/v1/namespaces/{namespace}/targetsources/{name}/refresh";
const MAX_BODY_BYTES: usize = 1 << 20;
const BODY_TIMEOUT: Duration = Duration::from_secs(10);
/// For calls that would write to Kubernetes. Calls that join a window cost nothing and are not limited.
const WRITES: Quota = Quota::per_second(NonZeroU32::MIN).allow_burst(NonZeroU32::new(20).unwrap());
const HINTS: Quota = Quota::per_minute(NonZeroU32::MIN);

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

/// Whether the debounce window that began at the time `requested` is still open.
pub(crate) fn is_window_open(requested: &str, debounce: Duration, now: Timestamp) -> bool {
    // A time a little ahead of ours comes from another replica's clock.
    requested.parse().is_ok_and(|opened: Timestamp| now.duration_since(opened).unsigned_abs() < debounce)
}

/// What this replica remembers of one source. Only authenticated calls touch it.
struct SourceState {
    /// The last annotation written from here, which the cache may not show yet. Calls queue on its
    /// lock, so none is told that it joined a run which then fails to be requested.
    requested: tokio::sync::Mutex<String>,
    writes: DefaultDirectRateLimiter,
    hints: DefaultDirectRateLimiter,
}

struct Webhooks {
    cache: Cache,
    client: Client,
    recorder: Recorder,
    sources: Mutex<HashMap<ObjectId, Arc<SourceState>>>,
}

pub fn routes(cache: Cache, client: Client) -> Router {
    let webhooks =
        Webhooks { cache, recorder: Recorder::new(client.clone(), MANAGER.into()), client, sources: Mutex::default() };
    Router::new().route(ROUTE, post(refresh)).with_state(Arc::new(webhooks))
}

/// An answer other than success.
#[derive(Clone, Copy, Debug, thiserror::Error)]
enum Refusal {
    #[error("the operator is starting")]
    Starting,
    #[error("not found")]
    NotFound,
    #[error("unauthorized")]
    Unauthorized,
    #[error("the body took too long")]
    BodyTooSlow,
    #[error("the body is cut off")]
    BodyCutOff,
    #[error("the body is larger than {} MiB", MAX_BODY_BYTES >> 20)]
    BodyTooLarge,
    #[error("too many calls")]
    TooManyCalls,
    #[error("the call could not be recorded")]
    NotRecorded,
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let status = match self {
            Self::Starting => StatusCode::SERVICE_UNAVAILABLE,
            Self::NotFound => StatusCode::NOT_FOUND,
            Self::Unauthorized => StatusCode::UNAUTHORIZED,
            Self::BodyTooSlow => StatusCode::REQUEST_TIMEOUT,
            Self::BodyCutOff => StatusCode::BAD_REQUEST,
            Self::BodyTooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            Self::TooManyCalls => StatusCode::TOO_MANY_REQUESTS,
            Self::NotRecorded => StatusCode::INTERNAL_SERVER_ERROR,
        };
        let retry_after = matches!(self, Self::Starting | Self::TooManyCalls).then_some([(RETRY_AFTER, "1")]);
        (status, retry_after, Json(json!({"error": self.to_string()}))).into_response()
    }
}

async fn refresh(
    State(webhooks): State<Arc<Webhooks>>,
    Path((namespace, name)): Path<(Name, Name)>,
    headers: HeaderMap,
    body: Body,
) -> Result<Response, Refusal> {
    if webhooks.cache.watches().readiness().is_err() || webhooks.cache.snapshot().is_unlisted(&namespace) {
        return Err(Refusal::Starting);
    }
    let (id, debounce, keys) = {
        let snapshot = webhooks.cache.snapshot();
        let source = snapshot.namespace(&namespace).sources.get(&name).ok_or(Refusal::NotFound)?;
        let webhook = source.content.as_ref().ok().and_then(enabled).ok_or(Refusal::NotFound)?;
        let keys = Memo::compute(&snapshot, &namespace, |reader| keys::read(reader, webhook));
        (source.meta.id(Kind::TargetSource, &namespace), webhook.debounce.0, keys)
    };
    if keys.pending {
        return Err(Refusal::Starting);
    }
    let mut verifier = keys.value.ok().map(|keys| Verifier::new(keys, &headers, Timestamp::now()));
    let reading = tokio::time::timeout(BODY_TIMEOUT, digest_body(body, &mut verifier));
    reading.await.map_err(|_| Refusal::BodyTooSlow)??;

    match verifier.ok_or(Refusal::Unauthorized)?.finish() {
        Verdict::Authentic => webhooks.request_run(&id, debounce).await,
        Verdict::OtherAlgorithm(algorithm) => {
            webhooks.report_algorithm(id, algorithm).await;
            Err(Refusal::Unauthorized)
        }
        Verdict::Forged => Err(Refusal::Unauthorized),
    }
}

/// The body is never kept, so callers who are not yet known cost no memory.
async fn digest_body(body: Body, verifier: &mut Option<Verifier>) -> Result<(), Refusal> {
    let mut chunks = body.into_data_stream();
    let mut length = 0;
    while let Some(chunk) = chunks.next().await {
        let chunk = chunk.map_err(|_| Refusal::BodyCutOff)?;
        length += chunk.len();
        if length > MAX_BODY_BYTES {
            return Err(Refusal::BodyTooLarge);
        }
        if let Some(verifier) = verifier {
            verifier.update(&chunk);
        }
    }
    Ok(())
}

impl Webhooks {
    fn source_state(&self, source: &ObjectId) -> Arc<SourceState> {
        let mut sources = self.sources.lock();
        if !sources.contains_key(source) {
            let snapshot = self.cache.snapshot();
            sources.retain(|source, _| snapshot.object::<TargetSourceSpec>(source).is_some());
        }
        let new = || SourceState {
            requested: tokio::sync::Mutex::default(),
            writes: RateLimiter::direct(WRITES),
            hints: RateLimiter::direct(HINTS),
        };
        Arc::clone(sources.entry(source.clone()).or_insert_with(|| new().into()))
    }

    fn stored_request(&self, source: &ObjectId) -> Option<String> {
        let snapshot = self.cache.snapshot();
        snapshot.meta(&source.key)?.annotations.get(REQUESTED_AT).map(str::to_owned)
    }

    async fn request_run(&self, source: &ObjectId, debounce: Duration) -> Result<Response, Refusal> {
        let answer = |status, time: &str, debounced| {
            Ok((status, Json(json!({"requestedAt": time, "debounced": debounced}))).into_response())
        };
        let state = self.source_state(source);
        let now = Timestamp::now();
        let mut written = state.requested.lock().await;
        let stored = self.stored_request(source);
        let is_open = |requested: &&String| is_window_open(requested, debounce, now);
        if let Some(open) = stored.iter().chain([&*written]).find(is_open) {
            return answer(StatusCode::OK, open, true);
        }
        state.writes.check().map_err(|_| Refusal::TooManyCalls)?;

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
            return Err(Refusal::NotRecorded);
        }
        *written = requested;
        answer(StatusCode::ACCEPTED, &written, false)
    }

    /// Tells the source's owner which algorithm a call used. Only a caller who has the key can cause this Event.
    async fn report_algorithm(&self, object: ObjectId, algorithm: Algorithm) {
        if self.source_state(&object).hints.check().is_ok() {
            let message = format!(
                "A webhook call had the right key but was signed with {0}: set spec.webhook.auth.signature.algorithm to {0}",
                algorithm.as_str()
            );
            let notice = Notice { object, warning: true, reason: "SignatureAlgorithmMismatch".to_owned(), message };
            fleet_status::publish(self.recorder.clone(), notice).await;
        }
    }
}
