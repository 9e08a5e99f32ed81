//! The supervisor of one kind: one actor for each of its objects.

use std::{cell::RefCell, collections::BTreeMap, rc::Rc, sync::Arc};

use actix::{Actor, Context, Handler};
use fleet_resources::{Kind, Name, ObjectId, ObjectKey};
use fleet_supervision::{ActorId, Address, Child, Supervised, Supervisor, Vitals, Wake};

use crate::{Cache, Follower, Interest, Meta, Snapshot};

/// Outlives a panic of the parent, which so restarts none of its children.
struct Family {
    kind: Kind,
    needs_actor: fn(&Meta) -> bool,
    start: Box<dyn Fn(ObjectId) -> Child>,
    members: RefCell<BTreeMap<ObjectKey, (Name, Child)>>,
}

pub struct Children {
    family: Rc<Family>,
    follower: Follower,
    vitals: Arc<Vitals>,
    seen: Option<Snapshot>,
}

impl Children {
    /// Calls `start` for each object of `kind` and stops the child when that object goes.
    /// `name` is the children's kind in metrics.
    pub fn spawn(
        supervisor: &Supervisor,
        cache: Cache,
        (name, kind): (&str, Kind),
        start: impl Fn(ObjectId) -> Child + 'static,
    ) -> Child {
        Self::spawn_for_some(supervisor, cache, (name, kind), |_| true, start)
    }

    pub fn spawn_for_some(
        supervisor: &Supervisor,
        cache: Cache,
        (name, kind): (&str, Kind),
        needs_actor: fn(&Meta) -> bool,
        start: impl Fn(ObjectId) -> Child + 'static,
    ) -> Child {
        let family = Rc::new(Family { kind, needs_actor, start: Box::new(start), members: RefCell::default() });
        let address = Address::default();
        supervisor.spawn(ActorId::new("Supervisor", "", name), address.clone(), move |vitals| {
            let mut follower = cache.follower(address.waker(Wake));
            follower.follow([Interest::Every(kind)].into());
            Self { family: Rc::clone(&family), follower, vitals, seen: None }
        })
    }
}

impl Actor for Children {
    type Context = Context<Self>;
}

impl Handler<Wake> for Children {
    type Result = ();

    fn handle(&mut self, _: Wake, _: &mut Context<Self>) {}
}

impl Supervised for Children {
    type Mail = Wake;

    fn act(&mut self, _: &mut Context<Self>) {
        let Family { kind, needs_actor, start, members } = &*self.family;
        let mut members = members.borrow_mut();
        let snapshot = self.follower.snapshot();
        let changed = match self.seen.replace(snapshot.excerpt([&Interest::Every(*kind)])) {
            Some(seen) => snapshot.changed_since(&seen, *kind),
            None => members.keys().cloned().chain(snapshot.changed_since(&Snapshot::default(), *kind)).collect(),
        };
        for key in changed {
            let uid = snapshot.meta(&key).filter(|meta| needs_actor(meta)).map(|meta| &meta.uid);
            if members.get(&key).map(|(uid, _)| uid) == uid {
                continue;
            }
            members.remove(&key);
            if let Some(uid) = uid {
                members.insert(key.clone(), (uid.clone(), start(ObjectId { key, uid: uid.clone() })));
            }
        }
        self.vitals.succeeded();
    }
}
