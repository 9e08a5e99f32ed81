//! The supervisor of one kind, which keeps actors running for each of its objects.

use std::{any::Any, cell::RefCell, collections::BTreeMap, rc::Rc, sync::Arc};

use actix::{Actor, Context};
use fleet_model::{Uid, mail::Wake};
use fleet_resources::{Kind, ObjectId, ObjectKey};
use fleet_supervision::{ActorId, ActorMetrics, Address, Child, Supervised, Supervisor};

use crate::{Cache, CacheSubscription, Interest, Meta, Snapshot};

/// Whatever keeps an object's actors alive. Dropping it stops them.
type Running = Box<dyn Any>;

/// This is kept outside the actor, so that its panic restarts none of its children.
struct RestartSafeState {
    kind: Kind,
    needs_actor: fn(&Meta) -> bool,
    start: Box<dyn Fn(ObjectId) -> Running>,
    children: RefCell<BTreeMap<ObjectKey, (Uid, Running)>>,
}

pub struct KindSupervisor {
    restart_safe: Rc<RestartSafeState>,
    cache_subscription: CacheSubscription,
    actor_metrics: Arc<ActorMetrics>,
    seen: Option<Snapshot>,
}

impl KindSupervisor {
    /// Calls `start` for each object of `kind`, and drops what it returned when that object goes.
    /// `name` is the children's kind in metrics.
    pub fn spawn<T: 'static>(
        supervisor: &Supervisor,
        cache: Cache,
        (name, kind): (&str, Kind),
        start: impl Fn(ObjectId) -> T + 'static,
    ) -> Child {
        Self::spawn_for_some(supervisor, cache, (name, kind), |_| true, start)
    }

    pub fn spawn_for_some<T: 'static>(
        supervisor: &Supervisor,
        cache: Cache,
        (name, kind): (&str, Kind),
        needs_actor: fn(&Meta) -> bool,
        start: impl Fn(ObjectId) -> T + 'static,
    ) -> Child {
        let start = Box::new(move |id| Box::new(start(id)) as Running);
        let restart_safe = Rc::new(RestartSafeState { kind, needs_actor, start, children: RefCell::default() });
        let address = Address::default();
        supervisor.spawn(ActorId::new("Supervisor", "", name), address.clone(), move |actor_metrics| {
            let mut cache_subscription = cache.subscribe(address.waker(Wake));
            cache_subscription.set_interests([Interest::Every(kind)].into());
            Self { restart_safe: Rc::clone(&restart_safe), cache_subscription, actor_metrics, seen: None }
        })
    }
}

impl Actor for KindSupervisor {
    type Context = Context<Self>;
}

impl Supervised for KindSupervisor {
    type Mail = Wake;

    fn act(&mut self, _: &mut Context<Self>) {
        let RestartSafeState { kind, needs_actor, start, children } = &*self.restart_safe;
        let mut children = children.borrow_mut();
        let snapshot = self.cache_subscription.snapshot();
        let changed = match self.seen.replace(snapshot.excerpt([&Interest::Every(*kind)])) {
            Some(seen) => snapshot.changed_since(&seen, *kind),
            None => children.keys().cloned().chain(snapshot.changed_since(&Snapshot::default(), *kind)).collect(),
        };
        for key in changed {
            let meta = snapshot.meta(&key).filter(|meta| needs_actor(meta));
            if children.get(&key).map(|(uid, _)| uid) == meta.map(|meta| &meta.uid) {
                continue;
            }
            children.remove(&key);
            if let Some(meta) = meta {
                let running = start(meta.id(key.kind, &key.namespace));
                children.insert(key, (meta.uid.clone(), running));
            }
        }
        self.actor_metrics.succeeded();
    }
}
