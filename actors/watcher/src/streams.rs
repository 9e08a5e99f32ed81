//! The endless stream of events of one scope.

use std::time::Duration;

use fleet_model::RetryDelay;
use fleet_resources::{Kind, MANAGED_BY};
use futures::{
    StreamExt, TryStreamExt,
    stream::{self, LocalBoxStream},
};
use http::Request;
use kube::{
    Api, Client,
    client::Body,
    runtime::{
        WatchStreamExt,
        utils::Backoff,
        watcher::{self, Event},
    },
};
use tower::BoxError;

use crate::{
    ApiFailure, Raw, Unavailable, Watches,
    watches::{Scope, WATCH_SECONDS},
};

/// A Secret's metadata can carry a whole copy of it, so pages of Secrets are kept small.
const DATA_OBJECT_PAGE: u32 = 100;
const ABSENT_KIND_RETRY: Duration = Duration::from_secs(10);
const FIRST_RETRY: Duration = Duration::from_millis(500);
const LONGEST_RETRY: Duration = Duration::from_secs(10);
/// The API server grants a watch at once. One that takes this long went out on a connection that is dead.
const WATCH_START_TIMEOUT: Duration = Duration::from_secs(5);

pub type Events = LocalBoxStream<'static, watcher::Result<Event<Raw>>>;

pub fn events(client: &Client, scope: &Scope, watches: &Watches) -> Events {
    let client = noting_contact(client.clone(), scope.clone(), watches.clone());
    let mut config = watcher::Config::default().timeout(WATCH_SECONDS);
    if scope.kind.is_secret_or_config_map() {
        let events = watcher::watcher(api::<true>(client, scope), config.page_size(DATA_OBJECT_PAGE));
        return events.backoff(WatchBackoff::default()).map_ok(widen).boxed_local();
    }
    if scope.kind == Kind::Pod {
        config = config.labels(&format!("{}={}", MANAGED_BY.0, MANAGED_BY.1));
    }
    let api = api::<false>(client, scope);
    let kind = scope.kind;
    // A kind that has been away must be listed anew, so its absence ends one watcher and starts the next.
    let until_unavailable = move || {
        let events = watcher::watcher(api.clone(), config.clone()).backoff(WatchBackoff::default()).boxed_local();
        let events = stream::unfold(Some(events), move |events| async move {
            let mut events = events?;
            let event = events.next().await?;
            let goes_on = event.as_ref().err().and_then(|error| unavailability(kind, error)).is_none();
            Some((event, goes_on.then_some(events)))
        });
        events.chain(stream::once(tokio::time::sleep(ABSENT_KIND_RETRY)).filter_map(async |()| None))
    };
    stream::repeat_with(until_unavailable).flatten().boxed_local()
}

fn api<const METADATA_ONLY: bool>(client: Client, scope: &Scope) -> Api<Raw<METADATA_ONLY>> {
    let resource = scope.kind.api_resource();
    match &scope.namespace {
        Some(namespace) => Api::namespaced_with(client, namespace, &resource),
        None => Api::all_with(client, &resource),
    }
}

/// kube renews a quiet watch without telling its consumer, so the renewals are noted on their way out.
fn noting_contact(client: Client, scope: Scope, watches: Watches) -> Client {
    let namespace = client.default_namespace().to_owned();
    let service = tower::service_fn(move |request: Request<Body>| {
        let client = client.clone();
        let scope = scope.clone();
        let watches = watches.clone();
        async move {
            let response = if request.extensions().get::<&str>().is_some_and(|verb| verb.starts_with("watch")) {
                tokio::time::timeout(WATCH_START_TIMEOUT, client.send(request)).await??
            } else {
                client.send(request).await?
            };
            if response.status().is_success() {
                watches.note_contact(&scope);
            }
            Ok::<_, BoxError>(response)
        }
    });
    Client::new(service, namespace)
}

/// kube's own backoff grows to half a minute, for which the operator would be blind.
struct WatchBackoff(RetryDelay);

impl Default for WatchBackoff {
    fn default() -> Self {
        Self(RetryDelay::jittered(FIRST_RETRY, LONGEST_RETRY))
    }
}

impl Iterator for WatchBackoff {
    type Item = Duration;

    fn next(&mut self) -> Option<Duration> {
        Some(self.0.advance())
    }
}

impl Backoff for WatchBackoff {
    fn reset(&mut self) {
        self.0.reset();
    }
}

pub fn unavailability(kind: Kind, error: &watcher::Error) -> Option<Unavailable> {
    use watcher::Error::{InitialListFailed, WatchStartFailed};
    let (InitialListFailed(kube::Error::Api(refusal)) | WatchStartFailed(kube::Error::Api(refusal))) = error else {
        return None;
    };
    match refusal.code {
        _ if !kind.is_optional() => None,
        403 => Some(Unavailable::Forbidden(kind)),
        404 => Some(Unavailable::NotInstalled(kind)),
        _ => None,
    }
}

pub fn failure(error: &watcher::Error) -> ApiFailure {
    match error {
        watcher::Error::InitialListFailed(cause)
        | watcher::Error::WatchStartFailed(cause)
        | watcher::Error::WatchFailed(cause) => cause.into(),
        watcher::Error::WatchError(status) => {
            ApiFailure { code: Some(status.code), message: status.message.as_str().into() }
        }
        other @ watcher::Error::NoResourceVersion => {
            ApiFailure { code: None, message: fleet_resources::text::causes(other).into() }
        }
    }
}

fn widen(event: Event<Raw<true>>) -> Event<Raw> {
    match event {
        Event::Init => Event::Init,
        Event::InitApply(raw) => Event::InitApply(raw.widen()),
        Event::InitDone => Event::InitDone,
        Event::Apply(raw) => Event::Apply(raw.widen()),
        Event::Delete(raw) => Event::Delete(raw.widen()),
    }
}
