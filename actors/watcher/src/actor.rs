//! The Watcher: the only actor that lists and watches.

use std::{collections::HashSet, sync::Arc, time::Duration};

use actix::{Actor, ActorFutureExt, ActorStreamExt, AsyncContext, Context, Handler, WrapFuture, fut::wrap_stream};
use fleet_resources::{Kind, MANAGED_BY, ObjectKey, shared, text};
use fleet_supervision::{ActorId, Address, Child, Supervised, Supervisor, Vitals, Wake};
use futures::{
    StreamExt, TryStreamExt,
    stream::{self, LocalBoxStream},
};
use kube::{
    Api, Client,
    runtime::{
        WatchStreamExt,
        watcher::{self, Event},
    },
};

use crate::{Cache, Document, Raw, cache::Scope};

/// A Secret's metadata can carry a whole copy of it, so pages of them are kept small.
const DOCUMENT_PAGE: u32 = 100;
const CONCURRENT_FETCHES: usize = 8;
const ABSENT_KIND_RETRY: Duration = Duration::from_secs(10);
const FETCH_RETRY: Duration = Duration::from_secs(5);

pub struct Watcher {
    client: Client,
    cache: Cache,
    vitals: Arc<Vitals>,
    fetching: HashSet<ObjectKey>,
}

impl Watcher {
    /// Starts filling `cache`. After a panic it lists again, and the cache stands meanwhile.
    pub fn spawn(supervisor: &Supervisor, client: Client, cache: Cache) -> Child {
        let address = Address::default();
        supervisor.spawn(ActorId::new("Watcher", "", ""), address.clone(), move |vitals| {
            cache.appoint_fetcher(address.waker(Wake));
            Self { client: client.clone(), cache: cache.clone(), vitals, fetching: HashSet::new() }
        })
    }

    /// `listed` collects the objects of the list that is under way.
    fn take_in(&self, scope: &Scope, listed: &mut HashSet<ObjectKey>, event: Event<Raw>) {
        let key = |raw: &Raw| {
            let text = |field: &Option<String>| shared(field.as_deref().unwrap_or_default());
            ObjectKey::new(scope.kind, text(&raw.metadata.namespace), text(&raw.metadata.name))
        };
        match event {
            Event::Init => listed.clear(),
            // Documents are fetched one by one when the list ends, so their names need no room.
            Event::InitApply(_) if scope.kind.is_document() => {}
            Event::InitApply(raw) => {
                let key = key(&raw);
                self.cache.observe(&key, Some(&raw));
                listed.insert(key);
            }
            Event::InitDone => {
                self.cache.set_unavailable(scope, None);
                self.cache.finish_list(scope, &std::mem::take(listed));
            }
            Event::Apply(raw) => self.cache.observe(&key(&raw), Some(&raw)),
            Event::Delete(raw) => self.cache.observe(&key(&raw), None),
        }
        self.vitals.succeeded();
    }

    fn watch_failed(&self, scope: &Scope, error: &watcher::Error) {
        if let Some(reason) = unavailability(scope.kind, error) {
            if self.cache.set_unavailable(scope, Some(reason.clone())) {
                tracing::info!(watched = %scope.kind, reason, "going on without this kind until it is there");
            }
            return self.cache.finish_list(scope, &HashSet::new());
        }
        let cause = match error {
            watcher::Error::InitialListFailed(cause) | watcher::Error::WatchStartFailed(cause) => {
                text::api_failure(cause)
            }
            watcher::Error::WatchError(status) => status.message.clone(),
            other => text::causes(other),
        };
        tracing::warn!(watched = %scope.kind, cause, "the watch failed and will be retried");
        self.cache.note_failure(scope, cause);
    }

    fn fetched(&mut self, key: &ObjectKey, result: Result<Document, String>, context: &mut Context<Self>) {
        if let Err(cause) = &result {
            tracing::warn!(object = %key, cause, "cannot fetch");
            let key = key.clone();
            context.run_later(FETCH_RETRY, move |watcher, _| watcher.cache.fetch_again(&key));
        }
        self.fetching.remove(key);
        self.cache.fetched(key, result);
        self.act(context);
    }
}

impl Actor for Watcher {
    type Context = Context<Self>;

    fn started(&mut self, context: &mut Context<Self>) {
        for scope in self.cache.scopes().to_owned() {
            let mut listed = HashSet::new();
            let events =
                wrap_stream(events(&self.client, &scope)).map(move |event, watcher: &mut Self, _| match event {
                    Ok(event) => watcher.take_in(&scope, &mut listed, event),
                    Err(error) => watcher.watch_failed(&scope, &error),
                });
            context.spawn(events.finish());
        }
    }
}

impl Handler<Wake> for Watcher {
    type Result = ();

    fn handle(&mut self, _: Wake, _: &mut Context<Self>) {}
}

impl Supervised for Watcher {
    type Mail = Wake;

    fn act(&mut self, context: &mut Context<Self>) {
        while self.fetching.len() < CONCURRENT_FETCHES
            && let Some(key) = self.cache.take_stale(&self.fetching)
        {
            self.fetching.insert(key.clone());
            let fetch = fetch(self.client.clone(), key.clone()).into_actor(self);
            context.spawn(fetch.map(move |result, watcher, context| watcher.fetched(&key, result, context)));
        }
    }
}

fn events(client: &Client, scope: &Scope) -> LocalBoxStream<'static, watcher::Result<Event<Raw>>> {
    fn api<const METADATA_ONLY: bool>(client: &Client, scope: &Scope) -> Api<Raw<METADATA_ONLY>> {
        let resource = scope.kind.api_resource();
        match &scope.namespace {
            Some(namespace) => Api::namespaced_with(client.clone(), namespace, &resource),
            None => Api::all_with(client.clone(), &resource),
        }
    }
    let mut config = watcher::Config::default();
    if scope.kind.is_document() {
        let events = watcher::watcher(api::<true>(client, scope), config.page_size(DOCUMENT_PAGE)).default_backoff();
        return events.map_ok(widen).boxed_local();
    }
    if scope.kind == Kind::Pod {
        config = config.labels(&format!("{}={}", MANAGED_BY.0, MANAGED_BY.1));
    }
    let (api, kind) = (api::<false>(client, scope), scope.kind);
    // A kind that has been away must be listed anew, so that ends one watcher and starts the next.
    let one_life = move || {
        let events = watcher::watcher(api.clone(), config.clone()).default_backoff().boxed_local();
        let events = stream::unfold(Some(events), move |events| async move {
            let mut events = events?;
            let event = events.next().await?;
            let goes_on = event.as_ref().err().and_then(|error| unavailability(kind, error)).is_none();
            Some((event, goes_on.then_some(events)))
        });
        events.chain(stream::once(tokio::time::sleep(ABSENT_KIND_RETRY)).filter_map(async |()| None))
    };
    stream::repeat_with(one_life).flatten().boxed_local()
}

fn unavailability(kind: Kind, error: &watcher::Error) -> Option<String> {
    use watcher::Error::{InitialListFailed, WatchStartFailed};
    let (InitialListFailed(kube::Error::Api(refusal)) | WatchStartFailed(kube::Error::Api(refusal))) = error else {
        return None;
    };
    let resource = kind.api_resource();
    match refusal.code {
        _ if !kind.is_optional() => None,
        403 => Some(format!("the operator may not watch {}.{}", resource.plural, resource.group)),
        404 => Some(format!("{}.{} is not installed", resource.plural, resource.group)),
        _ => None,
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

async fn fetch(client: Client, key: ObjectKey) -> Result<Document, String> {
    // No object has such a name, and the API server would answer with an error, not with "not found".
    if !text::is_object_name(&key.name) || !text::is_object_name(&key.namespace) {
        return Ok(Document::Missing);
    }
    let api = Raw::api(client, key.kind, &key.namespace);
    let found = api.get_opt(&key.name).await.map_err(|error| text::api_failure(&error))?;
    Ok(found.map_or(Document::Missing, |raw| Document::decode(key.kind, &raw)))
}
