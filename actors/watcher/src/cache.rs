//! The one cache. The Watcher writes it; everyone else reads snapshots and follows changes.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    sync::Arc,
};

use fleet_model::set_if_changed;
use fleet_resources::{Kind, Name, ObjectKey};
use k8s_openapi::jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::Value;

use crate::{
    ApiFailure, DataObject, Interest, Interests, Meta, Raw, Snapshot, Unavailable, Unreadable, Watches,
    interest::{Index, SubscriberId},
    watches::Scope,
};

type Wake = Box<dyn Fn() + Send + Sync>;

#[derive(Default)]
struct State {
    snapshot: Snapshot,
    index: Index,
    wakers: HashMap<SubscriberId, Wake>,
    next_subscriber: SubscriberId,
    /// The referenced Secrets and ConfigMaps that must be fetched, for the first time or again.
    stale: BTreeSet<ObjectKey>,
    /// The Targets that are suspended until a time.
    suspension_ends: BTreeSet<(Timestamp, ObjectKey)>,
    wake_watcher: Option<Wake>,
}

#[derive(Clone)]
pub struct Cache {
    state: Arc<Mutex<State>>,
    watches: Watches,
}

impl Cache {
    /// Makes a cache of the given namespaces, or with none given, of all.
    pub fn new(namespaces: &BTreeSet<Name>, foreign: &[Kind]) -> Self {
        let state = State { snapshot: Snapshot::watching(namespaces), ..State::default() };
        Self {
            state: Arc::new(state.into()),
            watches: Watches::new(namespaces, Kind::ALL.iter().chain(foreign).copied()),
        }
    }

    /// See [`Snapshot::set_rendered`].
    pub fn set_rendered(
        &self,
        key: &ObjectKey,
        meta: &Meta,
        spec: &Result<Value, Unreadable>,
    ) -> Result<(), Unreadable> {
        let mut state = self.state.lock();
        let (changed, outcome) = state.snapshot.set_rendered(key, meta, spec);
        if changed {
            state.wake(state.index.concerned(key, &[&meta.labels], false));
        }
        outcome
    }

    pub fn snapshot(&self) -> Snapshot {
        self.state.lock().snapshot.clone().without_unlisted()
    }

    /// Starts a subscription without interests. `wake` must not call back into the cache.
    pub fn subscribe(&self, wake: impl Fn() + Send + Sync + 'static) -> CacheSubscription {
        let mut state = self.state.lock();
        let id = state.next_subscriber;
        state.next_subscriber += 1;
        state.wakers.insert(id, Box::new(wake));
        CacheSubscription { cache: self.clone(), id, interests: Interests::new() }
    }

    pub fn watches(&self) -> &Watches {
        &self.watches
    }

    /// Takes in a watch event: the object as it is now, or `None` if it is gone.
    pub(crate) fn observe(&self, key: &ObjectKey, raw: Option<&Raw>) {
        let mut state = self.state.lock();
        if key.kind.is_secret_or_config_map() {
            let version = raw.and_then(|raw| raw.metadata.resource_version.as_deref());
            let current = version.is_some() && version == state.snapshot.meta(key).map(|meta| &*meta.version);
            if !current && state.index.is_named(key) {
                state.mark_stale(key.clone());
            }
        } else {
            state.store(key, raw);
        }
    }

    /// Ends a list. A list announces no deletions, so what it did not contain is gone.
    pub(crate) fn finish_list(&self, scope: &Scope, listed: &HashSet<ObjectKey>) {
        let mut state = self.state.lock();
        if scope.kind.is_secret_or_config_map() {
            let named: Vec<_> =
                state.index.named(scope.kind).filter(|key| scope.covers(&key.namespace)).cloned().collect();
            for key in named {
                state.mark_stale(key);
            }
        }
        let snapshot = state.snapshot.clone();
        let finalizing =
            snapshot.finalizing().keys().filter(|key| key.kind == scope.kind && scope.covers(&key.namespace));
        for vanished in finalizing.filter(|key| !listed.contains(key)) {
            state.store(vanished, None);
        }
        for (name, namespace) in snapshot.namespaces().filter(|(name, _)| scope.covers(name)) {
            let known =
                namespace.metas(scope.kind).map(|meta| ObjectKey::new(scope.kind, name.clone(), meta.name.clone()));
            for vanished in known.filter(|key| !listed.contains(key)) {
                state.store(&vanished, None);
            }
        }
        self.watches.note_listed(scope);
        if let Some(namespace) = &scope.namespace
            && self.watches.is_listed(namespace)
            && state.snapshot.mark_listed(namespace)
        {
            state.wake_all();
        }
    }

    pub(crate) fn note_failure(&self, scope: &Scope, failure: ApiFailure) {
        let mut state = self.state.lock();
        if scope.namespace.as_ref().is_some_and(|namespace| state.snapshot.mark_unlistable(namespace, &failure)) {
            state.wake_all();
        }
        self.watches.note_failure(scope, failure);
    }

    /// Records why an optional kind cannot be watched, or that it can. Returns whether that is news.
    pub(crate) fn set_unavailable(&self, scope: &Scope, reason: Option<Unavailable>) -> bool {
        let mut state = self.state.lock();
        let changed = set_if_changed(&mut state.snapshot.unavailable, scope, reason);
        if changed {
            state.wake_all();
        }
        changed
    }

    /// Resumes the Targets whose suspension has ended, and returns when the next one does.
    pub(crate) fn end_suspensions(&self, now: Timestamp) -> Option<Timestamp> {
        let mut state = self.state.lock();
        while state.suspension_ends.first().is_some_and(|(end, _)| *end <= now) {
            let (_, key) = state.suspension_ends.pop_first()?;
            state.snapshot.end_suspension(&key);
            let labels: Vec<_> = state.snapshot.meta(&key).map(|meta| &meta.labels).into_iter().collect();
            state.wake(state.index.concerned(&key, &labels, false));
        }
        state.suspension_ends.first().map(|(end, _)| *end)
    }

    /// Names who fetches Secrets and ConfigMaps, and ends suspensions, from now on. A predecessor's fetches may have
    /// been lost.
    pub(crate) fn appoint_watcher(&self, wake: impl Fn() + Send + Sync + 'static) {
        let mut state = self.state.lock();
        state.wake_watcher = Some(Box::new(wake));
        state.stale =
            [Kind::Secret, Kind::ConfigMap].into_iter().flat_map(|kind| state.index.named(kind)).cloned().collect();
    }

    /// Takes an object that needs fetching and is not being fetched already.
    pub(crate) fn take_stale(&self, fetching: &HashSet<ObjectKey>) -> Option<ObjectKey> {
        let mut state = self.state.lock();
        let key = state.stale.iter().find(|key| !fetching.contains(key))?.clone();
        state.stale.take(&key)
    }

    pub(crate) fn fetch_again(&self, key: &ObjectKey) {
        self.observe(key, None);
    }

    /// Takes in the result of a fetch. A failure does not replace what an earlier fetch gave.
    pub(crate) fn fetched(&self, key: &ObjectKey, result: Result<DataObject, ApiFailure>) {
        let mut state = self.state.lock();
        let data_object = match result {
            Ok(data_object) => data_object,
            Err(_) if matches!(state.snapshot.data_object(key), DataObject::Found(..)) => return,
            Err(cause) => DataObject::Unreadable(cause.into()),
        };
        if state.index.is_named(key) && state.snapshot.store_data_object(key, Some(data_object)) {
            state.wake(state.index.concerned(key, &[], false));
        }
    }
}

impl State {
    fn store(&mut self, key: &ObjectKey, raw: Option<&Raw>) {
        let before = self.snapshot.meta(key).map(|meta| meta.labels.clone());
        let old_end = self.snapshot.suspension_end(key);
        let changed = self.snapshot.store(key, raw);
        let new_end = self.snapshot.suspension_end(key);
        if old_end != new_end {
            if let Some(end) = old_end {
                self.suspension_ends.remove(&(end, key.clone()));
            }
            self.suspension_ends.extend(new_end.map(|end| (end, key.clone())));
            self.wake_watcher();
        }
        if changed.object || changed.status {
            let after = self.snapshot.meta(key).map(|meta| &meta.labels);
            self.wake(self.index.concerned(key, &before.iter().chain(after).collect::<Vec<_>>(), !changed.object));
        }
        if changed.status {
            self.wake(self.index.status_subscribers());
        }
    }

    fn wake(&self, subscribers: impl IntoIterator<Item = SubscriberId>) {
        subscribers.into_iter().filter_map(|subscriber| self.wakers.get(&subscriber)).for_each(|wake| wake());
    }

    fn wake_all(&self) {
        self.wakers.values().for_each(|wake| wake());
    }

    fn mark_stale(&mut self, key: ObjectKey) {
        self.stale.insert(key);
        self.wake_watcher();
    }

    fn wake_watcher(&self) {
        if let Some(wake) = &self.wake_watcher {
            wake();
        }
    }
}

/// One actor's standing request to be woken. Dropping it ends that.
pub struct CacheSubscription {
    cache: Cache,
    id: SubscriberId,
    interests: Interests,
}

impl CacheSubscription {
    pub fn snapshot(&self) -> Snapshot {
        self.cache.snapshot()
    }

    /// Replaces the interests. A new one wakes the actor once, since its subject may have changed
    /// after the actor took its snapshot.
    pub fn set_interests(&mut self, interests: Interests) {
        fn data_object(interest: &Interest) -> Option<&ObjectKey> {
            match interest {
                Interest::Named(key) if key.kind.is_secret_or_config_map() => Some(key),
                _ => None,
            }
        }
        let mut state = self.cache.state.lock();
        for dropped in self.interests.difference(&interests) {
            state.index.remove(self.id, dropped);
            if let Some(key) = data_object(dropped).filter(|key| !state.index.is_named(key)) {
                state.stale.remove(key);
                state.snapshot.store_data_object(key, None);
            }
        }
        for added in interests.difference(&self.interests) {
            if let Some(key) = data_object(added).filter(|key| !state.index.is_named(key)) {
                state.mark_stale(key.clone());
            }
            state.index.add(self.id, added);
        }
        if !interests.is_subset(&self.interests) {
            state.wake([self.id]);
        }
        self.interests = interests;
    }
}

impl Drop for CacheSubscription {
    fn drop(&mut self) {
        self.set_interests(Interests::new());
        self.cache.state.lock().wakers.remove(&self.id);
    }
}

#[cfg(test)]
mod tests;
