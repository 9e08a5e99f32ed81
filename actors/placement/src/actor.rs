//! The Placer's actor: a thin shell that owns the Cluster's Pushers.

use std::{
    cell::{Cell, RefCell},
    collections::{BTreeMap, HashMap},
    rc::Rc,
    sync::Arc,
    time::Instant,
};

use actix::{Actor, Context};
use fleet_collector::Pace;
use fleet_model::{
    Name, Ordinal, TargetKey,
    activity::PodName,
    assignment::Assignment,
    cluster::PipelineFeedback,
    health::TargetHealth,
    mail::{PlacerMail, ResolverMail, WorkloadMail},
};
use fleet_pusher::PusherContext;
use fleet_resources::{Kind, ObjectId, ObjectKey, intern, target::TargetStatus};
use fleet_status::{IncidentKind, Report, Reporter, target_health};
use fleet_supervision::{ActorId, ActorMetrics, Address, Alarm, Child, Directory, Outbox, Supervised};
use fleet_watcher::Cache;
use parking_lot::Mutex;

use crate::{Effect, Event, Incident, PlacementMetrics, Placer, metrics::ClusterSeries};

/// What the Placers of all Clusters share.
#[derive(Clone)]
pub struct PlacementContext {
    pub cache: Cache,
    pub pushers: PusherContext,
    pub metrics: PlacementMetrics,
    pub placers: Directory<ObjectKey, PlacerMail>,
    pub resolvers: Directory<ObjectKey, ResolverMail>,
    pub status: Address<Report>,
}

impl PlacementContext {
    pub fn start(&self, cluster: ObjectId, workload: Address<WorkloadMail>) -> Child {
        let actor = ActorId::new("Placer", &cluster.key.namespace, &cluster.key.name);
        let address = self.placers.address(cluster.key.clone());
        let restart_safe = Rc::new(RestartSafeState {
            reporter: Reporter::new(cluster.clone(), self.status.clone()),
            series: ClusterSeries::new(self.metrics.clone(), cluster.key.clone()),
            cluster: cluster.key,
            shared: self.clone(),
            address: address.clone(),
            workload,
            pace: Arc::default(),
            pushers: RefCell::default(),
            pipelines: RefCell::default(),
            last_revision: Cell::new(0),
        });
        self.pushers.supervisor.spawn(actor, address, move |actor_metrics| {
            let ObjectKey { namespace, name, .. } = restart_safe.cluster.clone();
            PlacerActor {
                placer: Placer::new(namespace, name, restart_safe.last_revision.get() + 1),
                restart_safe: Rc::clone(&restart_safe),
                actor_metrics,
                inbox: Vec::new(),
                alarm: Alarm::default(),
            }
        })
    }
}

type Told = (Outbox<ResolverMail>, Option<Arc<PipelineFeedback>>);

/// This is kept outside the actor, so that its panic restarts no Pusher and withdraws no report.
struct RestartSafeState {
    cluster: ObjectKey,
    shared: PlacementContext,
    address: Address<PlacerMail>,
    workload: Address<WorkloadMail>,
    reporter: Reporter,
    series: ClusterSeries,
    pace: Arc<Mutex<Pace>>,
    pushers: RefCell<BTreeMap<Ordinal, (Address<Assignment>, Child)>>,
    /// What each Pipeline was last told. Dropping its outbox tells it that there is nothing to say.
    pipelines: RefCell<BTreeMap<Name, Told>>,
    last_revision: Cell<u64>,
}

impl RestartSafeState {
    fn assign(&self, ordinal: Ordinal, assignment: Assignment) {
        self.last_revision.set(assignment.revision);
        let mut pushers = self.pushers.borrow_mut();
        let (pusher, _) = pushers.entry(ordinal).or_insert_with(|| {
            let ObjectKey { namespace, name, .. } = self.cluster.clone();
            let pod = PodName { namespace, cluster: name, pod: assignment.pod.name.clone() };
            self.shared.pushers.start(pod, ordinal, Arc::clone(&self.pace), self.address.clone())
        });
        pusher.send(assignment);
    }

    fn tell_pipelines(&self, feedback: BTreeMap<Name, PipelineFeedback>) {
        let mut pipelines = self.pipelines.borrow_mut();
        pipelines.retain(|pipeline, _| feedback.contains_key(pipeline));
        for (pipeline, feedback) in feedback {
            let key = || ObjectKey::new(Kind::Pipeline, self.cluster.namespace.clone(), pipeline.clone());
            let (outbox, told) = pipelines
                .entry(pipeline.clone())
                .or_insert_with(|| (Outbox::new(self.shared.resolvers.address(key())), None));
            if told.as_deref() != Some(&feedback) {
                *told = Some(Arc::new(feedback));
                outbox.send(ResolverMail::Feedback(self.cluster.name.clone(), told.clone()));
            }
        }
    }

    fn stored_statuses(&self) -> HashMap<TargetKey, Arc<TargetHealth>> {
        let snapshot = self.shared.cache.snapshot();
        let statuses = snapshot.namespace(&self.cluster.namespace).statuses.iter();
        // Most Targets have the very same status as some others.
        let mut decoded = HashMap::new();
        let healths = statuses.filter(|((kind, _), _)| *kind == Kind::Target).filter_map(|((_, name), json)| {
            let health = decoded.entry(json).or_insert_with(|| {
                let status: TargetStatus = serde_json::from_str(json).ok()?;
                Some(Arc::new(target_health(status.cluster_states.get(&*self.cluster.name)?)))
            });
            Some((intern(TargetKey::new(&self.cluster.namespace, name).as_str()).into(), health.clone()?))
        });
        healths.collect()
    }

    fn announce(&self, incident: &Incident) {
        let kind = match incident {
            Incident::Failover { .. } => IncidentKind::Failover,
            Incident::Rebalance { .. } => IncidentKind::Rebalance,
        };
        self.reporter.incident(kind, incident.to_string());
    }
}

struct PlacerActor {
    restart_safe: Rc<RestartSafeState>,
    actor_metrics: Arc<ActorMetrics>,
    placer: Placer,
    inbox: Vec<Event>,
    alarm: Alarm,
}

impl Actor for PlacerActor {
    type Context = Context<Self>;
}

impl Supervised for PlacerActor {
    type Mail = PlacerMail;

    fn receive(&mut self, mail: PlacerMail) {
        self.inbox.push(Event::Mail(mail));
    }

    fn act(&mut self, context: &mut Context<Self>) {
        let state = &*self.restart_safe;
        for effect in self.placer.handle(self.inbox.drain(..), Instant::now()) {
            match effect {
                Effect::Assign(ordinal, assignment) => state.assign(ordinal, assignment),
                Effect::KeepPushers(ordinals) => {
                    state.pushers.borrow_mut().retain(|ordinal, _| ordinals.contains(ordinal));
                }
                Effect::ReadStatuses => self.inbox.push(Event::Statuses(state.stored_statuses())),
                Effect::TellWorkload(summary) => state.workload.send(WorkloadMail::Summary(summary)),
                Effect::TellPipelines(feedback) => state.tell_pipelines(feedback),
                Effect::PublishHealth(targets, policies) => state.reporter.health(targets, policies),
                Effect::PublishCounts(counts) => state.series.show(counts),
                Effect::Announce(incident) => state.announce(&incident),
                Effect::WakeAt(time) => self.alarm.set_at(time, context),
            }
        }
        self.actor_metrics.succeeded();
        if !self.inbox.is_empty() {
            self.act(context);
        }
    }
}
