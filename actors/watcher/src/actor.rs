//! The Watcher: the only actor that lists and watches.

use std::{collections::HashSet, sync::Arc, time::Duration};

use actix::{Actor, ActorFutureExt, ActorStreamExt, AsyncContext, Context, WrapFuture, fut::wrap_stream};
use fleet_model::mail::Wake;
use fleet_resources::{ObjectKey, intern, text};
use fleet_supervision::{ActorId, ActorMetrics, Address, Alarm, Child, Supervised, Supervisor};
use k8s_openapi::jiff::Timestamp;
use kube::{
    Client,
    runtime::watcher::{self, Event},
};

use crate::{ApiFailure, Cache, DataObject, Raw, streams, watches::Scope};

const CONCURRENT_FETCHES: usize = 8;
const FETCH_RETRY: Duration = Duration::from_secs(5);
/// The date may be set while a timer runs, so a long wait is taken in parts.
const LONGEST_WAIT: Duration = Duration::from_mins(1);

pub struct Watcher {
    client: Client,
    cache: Cache,
    actor_metrics: Arc<ActorMetrics>,
    fetching: HashSet<ObjectKey>,
    alarm: Alarm,
}

impl Watcher {
    /// Starts filling `cache`. After a panic it lists again, and the cache stands meanwhile.
    pub fn spawn(supervisor: &Supervisor, client: Client, cache: Cache) -> Child {
        let address = Address::default();
        supervisor.spawn(ActorId::new("Watcher", "", ""), address.clone(), move |actor_metrics| {
            cache.appoint_watcher(address.waker(Wake));
            Self {
                client: client.clone(),
                cache: cache.clone(),
                actor_metrics,
                fetching: HashSet::new(),
                alarm: Alarm::default(),
            }
        })
    }

    /// `listed` collects the objects of the list that is under way.
    fn handle_event(&self, scope: &Scope, listed: &mut HashSet<ObjectKey>, event: Event<Raw>) {
        let key = |raw: &Raw| {
            let text = |field: &Option<String>| intern(field.as_deref().unwrap_or_default());
            ObjectKey::new(scope.kind, text(&raw.metadata.namespace), text(&raw.metadata.name))
        };
        match event {
            Event::Init => listed.clear(),
            // Those that are needed are fetched one by one when the list ends, so the names need no room.
            Event::InitApply(_) if scope.kind.is_secret_or_config_map() => {}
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
        self.actor_metrics.succeeded();
    }

    fn handle_failure(&self, scope: &Scope, error: &watcher::Error) {
        if let Some(reason) = streams::unavailability(scope.kind, error) {
            if self.cache.set_unavailable(scope, Some(reason)) {
                tracing::info!(watched = %scope.kind, %reason, "going on without this kind until it is there");
            }
            return self.cache.finish_list(scope, &HashSet::new());
        }
        let cause = streams::failure(error);
        tracing::warn!(watched = %scope.kind, %cause, "the watch failed and will be retried");
        self.cache.note_failure(scope, cause);
    }

    fn fetched(&mut self, key: &ObjectKey, result: Result<DataObject, ApiFailure>, context: &mut Context<Self>) {
        if let Err(cause) = &result {
            tracing::warn!(object = %key, %cause, "cannot fetch");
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
        for scope in self.cache.watches().scopes() {
            let mut listed = HashSet::new();
            let events = wrap_stream(streams::events(&self.client, &scope, self.cache.watches()));
            let handled = events.map(move |event, watcher: &mut Self, _| match event {
                Ok(event) => watcher.handle_event(&scope, &mut listed, event),
                Err(error) => watcher.handle_failure(&scope, &error),
            });
            context.spawn(handled.finish());
        }
    }
}

impl Supervised for Watcher {
    type Mail = Wake;

    fn act(&mut self, context: &mut Context<Self>) {
        let now = Timestamp::now();
        if let Some(next_end) = self.cache.end_suspensions(now) {
            self.alarm.set(next_end.duration_since(now).unsigned_abs().min(LONGEST_WAIT), context);
        }
        while self.fetching.len() < CONCURRENT_FETCHES
            && let Some(key) = self.cache.take_stale(&self.fetching)
        {
            self.fetching.insert(key.clone());
            let fetch = fetch(self.client.clone(), key.clone()).into_actor(self);
            context.spawn(fetch.map(move |result, watcher, context| watcher.fetched(&key, result, context)));
        }
    }
}

async fn fetch(client: Client, key: ObjectKey) -> Result<DataObject, ApiFailure> {
    // No object has such a name, and the API server would answer with an error, not with "not found".
    if !text::is_object_name(&key.name) || !text::is_object_name(&key.namespace) {
        return Ok(DataObject::Missing);
    }
    let found = Raw::api(client, key.kind, &key.namespace).get_opt(&key.name).await?;
    Ok(found.map_or(DataObject::Missing, |raw| DataObject::decode(key.kind, &raw)))
}
