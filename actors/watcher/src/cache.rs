//! The one cache. The Watcher writes it; everyone else reads snapshots and follows changes.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    sync::Arc,
};

use fleet_resources::{Kind, Name, ObjectKey};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::watch;

use crate::{
    Document, Interest, Interests, Meta, Raw, Snapshot,
    interest::{FollowerId, Index},
};

/// One list and watch: a kind, in one namespace or in all.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Scope {
    pub kind: Kind,
    pub namespace: Option<Name>,
}

type Wake = Box<dyn Fn() + Send + Sync>;

#[derive(Default)]
struct State {
    snapshot: Snapshot,
    index: Index,
    wakers: HashMap<FollowerId, Wake>,
    next_follower: FollowerId,
    /// Referenced documents that must be fetched, for the first time or again.
    stale: BTreeSet<ObjectKey>,
    wake_fetcher: Option<Wake>,
}

#[derive(Clone)]
pub struct Cache {
    state: Arc<Mutex<State>>,
    scopes: Arc<[Scope]>,
    /// The scopes whose first list is not complete, each with its last error.
    unlisted: watch::Sender<BTreeMap<Scope, Option<String>>>,
}

impl Cache {
    /// A cache of the given namespaces, or with none, of all.
    pub fn new(namespaces: &BTreeSet<Name>, foreign: &[Kind]) -> Self {
        let scopes = Kind::ALL.iter().chain(foreign).flat_map(|&kind| {
            let some = namespaces.iter().filter(|_| kind.is_namespaced()).cloned().map(Some).collect::<Vec<_>>();
            if some.is_empty() { vec![None] } else { some }.into_iter().map(move |namespace| Scope { kind, namespace })
        });
        let scopes: Arc<[Scope]> = scopes.collect();
        let unlisted = watch::Sender::new(scopes.iter().map(|scope| (scope.clone(), None)).collect());
        let state = State { snapshot: Snapshot::watching(namespaces), ..State::default() };
        Self { state: Arc::new(state.into()), scopes, unlisted }
    }

    /// See [`Snapshot::set_rendered`].
    pub fn set_rendered(&self, key: &ObjectKey, meta: &Meta, spec: &Result<Value, String>) -> Result<(), String> {
        let mut state = self.state.lock();
        let (changed, outcome) = state.snapshot.set_rendered(key, meta, spec);
        if changed {
            state.wake(state.index.concerned(key, &[&meta.labels], false));
        }
        outcome
    }

    pub fn snapshot(&self) -> Snapshot {
        self.state.lock().snapshot.clone()
    }

    /// Starts following nothing. `wake` must not call back into the cache.
    pub fn follower(&self, wake: impl Fn() + Send + Sync + 'static) -> Follower {
        let mut state = self.state.lock();
        let id = state.next_follower;
        state.next_follower += 1;
        state.wakers.insert(id, Box::new(wake));
        Follower { cache: self.clone(), id, interests: Interests::new() }
    }

    /// Waits until every kind has been listed in full. Before that, absence means nothing.
    pub async fn listed(&self) {
        // `self` holds the sender, so the channel cannot close.
        drop(self.unlisted.subscribe().wait_for(BTreeMap::is_empty).await);
    }

    /// Fails, with the reason, until every kind has been listed in full.
    pub fn readiness(&self) -> Result<(), String> {
        match self.unlisted.borrow().iter().max_by_key(|(_, error)| error.is_some()) {
            None => Ok(()),
            Some((scope, None)) => Err(format!("still listing {} objects", scope.kind)),
            Some((scope, Some(error))) => Err(format!("cannot list {} objects: {error}", scope.kind)),
        }
    }

    pub(crate) fn scopes(&self) -> &[Scope] {
        &self.scopes
    }

    /// Takes in a watch event: the object as it is now, or `None` if it is gone.
    pub(crate) fn observe(&self, key: &ObjectKey, raw: Option<&Raw>) {
        let mut state = self.state.lock();
        if key.kind.is_document() {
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
        let in_scope = |namespace: &Name| scope.namespace.as_ref().is_none_or(|only| only == namespace);
        if scope.kind.is_document() {
            let named: Vec<_> = state.index.named(scope.kind).filter(|key| in_scope(&key.namespace)).cloned().collect();
            for key in named {
                state.mark_stale(key);
            }
        }
        let snapshot = state.snapshot.clone();
        let stuck = snapshot.stuck.keys().filter(|key| key.kind == scope.kind && in_scope(&key.namespace));
        for vanished in stuck.filter(|key| !listed.contains(key)) {
            state.store(vanished, None);
        }
        for (name, namespace) in snapshot.namespaces().filter(|(name, _)| in_scope(name)) {
            let known =
                namespace.metas(scope.kind).map(|meta| ObjectKey::new(scope.kind, name.clone(), meta.name.clone()));
            for vanished in known.filter(|key| !listed.contains(key)) {
                state.store(&vanished, None);
            }
        }
        self.unlisted.send_if_modified(|unlisted| unlisted.remove(scope).is_some());
    }

    /// Records why an optional kind cannot be watched, or that it can. True if that is news.
    pub(crate) fn set_unavailable(&self, scope: &Scope, reason: Option<String>) -> bool {
        let mut state = self.state.lock();
        let changed = crate::put(&mut state.snapshot.unavailable, scope, reason.map(Arc::from));
        if changed {
            state.wakers.values().for_each(|wake| wake());
        }
        changed
    }

    pub(crate) fn note_failure(&self, scope: &Scope, error: String) {
        self.unlisted.send_if_modified(|unlisted| unlisted.get_mut(scope).map(|last| *last = Some(error)).is_some());
    }

    /// Names who fetches documents from now on. A predecessor's fetches may have been lost.
    pub(crate) fn appoint_fetcher(&self, wake: impl Fn() + Send + Sync + 'static) {
        let mut state = self.state.lock();
        state.wake_fetcher = Some(Box::new(wake));
        state.stale =
            [Kind::Secret, Kind::ConfigMap].into_iter().flat_map(|kind| state.index.named(kind)).cloned().collect();
    }

    /// Takes a document that needs fetching and is not being fetched already.
    pub(crate) fn take_stale(&self, fetching: &HashSet<ObjectKey>) -> Option<ObjectKey> {
        let mut state = self.state.lock();
        let key = state.stale.iter().find(|key| !fetching.contains(key))?.clone();
        state.stale.take(&key)
    }

    pub(crate) fn fetch_again(&self, key: &ObjectKey) {
        self.observe(key, None);
    }

    /// Takes in the result of a fetch. A failure does not replace what an earlier fetch gave.
    pub(crate) fn fetched(&self, key: &ObjectKey, result: Result<Document, String>) {
        let mut state = self.state.lock();
        let document = match result {
            Ok(document) => document,
            Err(_) if matches!(state.snapshot.document(key), Document::Found(..)) => return,
            Err(cause) => Document::Unreadable(cause),
        };
        if state.index.is_named(key) && state.snapshot.store_document(key, Some(document)) {
            state.wake(state.index.concerned(key, &[], false));
        }
    }
}

impl State {
    fn store(&mut self, key: &ObjectKey, raw: Option<&Raw>) {
        let before = self.snapshot.meta(key).map(|meta| meta.labels.clone());
        let changed = self.snapshot.store(key, raw);
        if changed.object || changed.status {
            let after = self.snapshot.meta(key).map(|meta| &meta.labels);
            self.wake(self.index.concerned(key, &before.iter().chain(after).collect::<Vec<_>>(), !changed.object));
        }
        if changed.status {
            self.wake(self.index.status_followers());
        }
    }

    fn wake(&self, followers: impl IntoIterator<Item = FollowerId>) {
        followers.into_iter().filter_map(|follower| self.wakers.get(&follower)).for_each(|wake| wake());
    }

    fn mark_stale(&mut self, key: ObjectKey) {
        self.stale.insert(key);
        self.wake_fetcher.iter().for_each(|wake| wake());
    }
}

/// One actor's standing request to be woken. Dropping it ends that.
pub struct Follower {
    cache: Cache,
    id: FollowerId,
    interests: Interests,
}

impl Follower {
    pub fn snapshot(&self) -> Snapshot {
        self.cache.snapshot()
    }

    /// Replaces the interests. A new one wakes the actor once, since its subject may have changed
    /// after the actor took its snapshot.
    pub fn follow(&mut self, interests: Interests) {
        fn document(interest: &Interest) -> Option<&ObjectKey> {
            match interest {
                Interest::Named(key) if key.kind.is_document() => Some(key),
                _ => None,
            }
        }
        let mut state = self.cache.state.lock();
        for dropped in self.interests.difference(&interests) {
            state.index.remove(self.id, dropped);
            if let Some(key) = document(dropped).filter(|key| !state.index.is_named(key)) {
                state.stale.remove(key);
                state.snapshot.store_document(key, None);
            }
        }
        for added in interests.difference(&self.interests) {
            if let Some(key) = document(added).filter(|key| !state.index.is_named(key)) {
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

impl Drop for Follower {
    fn drop(&mut self) {
        self.follow(Interests::new());
        self.cache.state.lock().wakers.remove(&self.id);
    }
}

#[cfg(test)]
mod tests;
