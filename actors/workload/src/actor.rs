//! The Cluster actor: a thin shell round a [`Reconciler`].

use std::{cell::Cell, rc::Rc, sync::Arc, time::Instant};

use actix::{Actor, ActorFutureExt, AsyncContext, Context, fut::wrap_future};
use fleet_model::{
    Uid,
    mail::{PlacerMail, WorkloadMail},
};
use fleet_resources::{ObjectId, ObjectKey};
use fleet_status::{Report, Reporter};
use fleet_supervision::{ActorId, ActorMetrics, Address, Alarm, Child, Directory, Outbox, Supervised, Supervisor};
use fleet_watcher::{Cache, CacheSubscription};
use time::OffsetDateTime;

use crate::{
    Installation,
    reconciler::{Effect, Event, Reconciler, Time},
    refusals,
    sync::Change,
    writes,
};

/// What the actors of all Clusters share.
#[derive(Clone)]
pub struct WorkloadContext {
    pub supervisor: Supervisor,
    pub cache: Cache,
    pub kubernetes: kube::Client,
    pub installation: Arc<Installation>,
    pub placers: Directory<ObjectKey, PlacerMail>,
    pub status: Address<Report>,
}

impl WorkloadContext {
    pub fn start(&self, cluster: ObjectId, address: Address<WorkloadMail>) -> Child {
        let actor = ActorId::new("Cluster", &cluster.key.namespace, &cluster.key.name);
        let restart_safe = Rc::new(RestartSafeState {
            reporter: Reporter::new(cluster.clone(), self.status.clone()),
            placer: Outbox::new(self.placers.address(cluster.key.clone())),
            kubernetes: self.kubernetes.clone(),
            last_revision: Cell::new(0),
            cluster,
        });
        let cache = self.cache.clone();
        let installation = Arc::clone(&self.installation);
        self.supervisor.spawn(actor, address.clone(), move |actor_metrics| {
            let last_revision = restart_safe.last_revision.get();
            ClusterActor {
                reconciler: Reconciler::new(
                    restart_safe.cluster.clone(),
                    Arc::clone(&installation),
                    last_revision,
                    Instant::now(),
                ),
                restart_safe: Rc::clone(&restart_safe),
                cache_subscription: cache.subscribe(address.waker(WorkloadMail::Changed)),
                actor_metrics,
                inbox: Vec::new(),
                alarm: Alarm::default(),
            }
        })
    }
}

/// This is kept outside the actor, so that its last view and status stand through a panic.
struct RestartSafeState {
    cluster: ObjectId,
    kubernetes: kube::Client,
    reporter: Reporter,
    placer: Outbox<PlacerMail>,
    last_revision: Cell<u64>,
}

struct ClusterActor {
    restart_safe: Rc<RestartSafeState>,
    cache_subscription: CacheSubscription,
    actor_metrics: Arc<ActorMetrics>,
    reconciler: Reconciler,
    inbox: Vec<Event>,
    alarm: Alarm,
}

impl ClusterActor {
    fn write(&self, change: Box<Change>, context: &mut Context<Self>) {
        let state = Rc::clone(&self.restart_safe);
        let writing = async move {
            let outcome = writes::perform(&state.kubernetes, &state.cluster, &change).await;
            Event::Written(change, outcome)
        };
        Self::await_event(writing, context);
    }

    fn read_refusal(&self, stateful_set: Uid, context: &mut Context<Self>) {
        let state = Rc::clone(&self.restart_safe);
        let reading = async move {
            Event::Refusal(refusals::read(state.kubernetes.clone(), &state.cluster.key.namespace, &stateful_set).await)
        };
        Self::await_event(reading, context);
    }

    fn await_event(call: impl Future<Output = Event> + 'static, context: &mut Context<Self>) {
        context.spawn(wrap_future(call).map(|event, actor: &mut Self, context| {
            actor.inbox.push(event);
            actor.act(context);
        }));
    }
}

impl Actor for ClusterActor {
    type Context = Context<Self>;
}

impl Supervised for ClusterActor {
    type Mail = WorkloadMail;

    fn receive(&mut self, mail: WorkloadMail) {
        self.inbox.push(Event::Mail(mail));
    }

    fn act(&mut self, context: &mut Context<Self>) {
        let state = Rc::clone(&self.restart_safe);
        let time = Time { now: Instant::now(), date: OffsetDateTime::now_utc() };
        for effect in self.reconciler.handle(self.inbox.drain(..), &self.cache_subscription.snapshot(), time) {
            match effect {
                Effect::Subscribe(interests) => self.cache_subscription.set_interests(interests),
                Effect::TellPlacer(view) => {
                    state.last_revision.set(view.revision);
                    state.placer.send(PlacerMail::View(view));
                }
                Effect::Write(change) => self.write(change, context),
                Effect::ReadRefusal(stateful_set) => self.read_refusal(stateful_set, context),
                Effect::Status(status) => state.reporter.status(&status),
                Effect::Trouble(None) => {
                    state.reporter.warn_while(None);
                    self.actor_metrics.succeeded();
                }
                Effect::Trouble(trouble) => state.reporter.warn_while(trouble.as_ref()),
                Effect::Announce { warning: true, reason, message } => state.reporter.warn(reason, message),
                Effect::Announce { warning: false, reason, message } => state.reporter.note(reason, message),
                Effect::WakeAt(time) => self.alarm.set_at(time, context),
            }
        }
    }
}
