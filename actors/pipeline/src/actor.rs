//! The Resolver: one actor for each Pipeline.

use std::{cell::RefCell, collections::BTreeMap, rc::Rc, sync::Arc, time::Instant};

use actix::{Actor, Context};
use fleet_apply::{DataError, DataWriter};
use fleet_model::{
    Uid,
    cluster::PipelineFeedback,
    mail::{PlacerMail, ResolverMail},
    plan::{PipelineId, Plan},
    trial::Trial,
};
use fleet_resources::{
    Kind, Name, ObjectId, ObjectKey, REQUESTED_AT,
    condition::{Condition, DELIVERING},
    pipeline::{PipelineSpec, PipelineStatus},
};
use fleet_status::{IncidentKind, OutputStatuses, Report, Reporter, SelectedTargets};
use fleet_supervision::{ActorId, ActorMetrics, Address, Alarm, Child, Directory, Outbox, Supervised, Supervisor};
use fleet_watcher::{Cache, CacheSubscription, Interest, Interests, Meta, Snapshot};

use crate::{
    Environment, Resolution,
    record::{Recall, Record},
    status,
    trials::{Change, Conclusion, Trials},
};

/// What all Resolvers share.
#[derive(Clone)]
pub struct ResolverContext {
    pub supervisor: Supervisor,
    pub cache: Cache,
    pub kubernetes: kube::Client,
    pub environment: Arc<Environment>,
    pub placers: Directory<ObjectKey, PlacerMail>,
    pub resolvers: Directory<ObjectKey, ResolverMail>,
    pub status: Address<Report>,
}

impl ResolverContext {
    pub fn start(&self, pipeline: ObjectId) -> Child {
        let actor = ActorId::new("Pipeline", &pipeline.key.namespace, &pipeline.key.name);
        let address = self.resolvers.address(pipeline.key.clone());
        let restart_safe = Rc::new(RestartSafeState {
            reporter: Reporter::new(pipeline.clone(), self.status.clone()),
            pipeline,
            shared: self.clone(),
            placer: RefCell::default(),
        });
        self.supervisor.spawn(actor, address.clone(), move |actor_metrics| {
            let mut resolver = Resolver {
                cache_subscription: restart_safe.shared.cache.subscribe(address.waker(ResolverMail::Changed)),
                restart_safe: Rc::clone(&restart_safe),
                actor_metrics,
                resolution: None,
                record: Record::new(restart_safe.pipeline.clone()),
                writer: DataWriter::new(restart_safe.shared.kubernetes.clone()),
                feedback: BTreeMap::new(),
                status: None,
                trials: None,
                alarm: Alarm::default(),
            };
            resolver.set_interests(Interests::new());
            resolver
        })
    }
}

/// This is kept outside the actor, so that the last plan and the last status stand while it restarts.
struct RestartSafeState {
    pipeline: ObjectId,
    shared: ResolverContext,
    /// The Cluster that has the plan. Dropping the outbox withdraws the plan from it.
    placer: RefCell<Option<(ObjectKey, Outbox<PlacerMail>)>>,
    reporter: Reporter,
}

impl RestartSafeState {
    fn send_plan(&self, cluster: &str, plan: Plan) {
        let cluster = ObjectKey::new(Kind::Cluster, self.pipeline.key.namespace.clone(), cluster);
        let mut placer = self.placer.borrow_mut();
        placer.take_if(|(former, _)| *former != cluster);
        let (_, outbox) =
            placer.get_or_insert_with(|| (cluster.clone(), Outbox::new(self.shared.placers.address(cluster))));
        let id = PipelineId { name: self.pipeline.key.name.clone(), uid: Uid::new(self.pipeline.uid.clone()) };
        outbox.send(PlacerMail::Plan(id, Some(plan)));
    }

    fn stored_status(&self, snapshot: &Snapshot) -> PipelineStatus {
        snapshot.status(&self.pipeline.key).and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default()
    }

    fn announce(&self, conclusion: &Conclusion) {
        let object =
            |Change { kind, name, generation, .. }: &Change| format!("Generation {generation} of {kind} \"{name}\"");
        match conclusion {
            Conclusion::Passed(change) => self.reporter.note("TrialPassed", format!("{} takes effect", object(change))),
            Conclusion::Untried(change, reason) => {
                self.reporter.warn("TrialUnjudged", format!("{} takes effect without proof: {reason}", object(change)));
            }
            // It becomes a held change, which has an Event of its own.
            Conclusion::Failed(_) => {}
        }
    }
}

struct Resolver {
    restart_safe: Rc<RestartSafeState>,
    cache_subscription: CacheSubscription,
    actor_metrics: Arc<ActorMetrics>,
    resolution: Option<Resolution>,
    record: Record,
    writer: DataWriter,
    /// A Cluster that the Pipeline has just left may still have its say, so this is kept by the Cluster's name.
    feedback: BTreeMap<Name, Arc<PipelineFeedback>>,
    /// What was last reported, which may be ahead of the cache.
    status: Option<PipelineStatus>,
    /// There are none until the Pipeline has been resolved.
    trials: Option<Trials>,
    alarm: Alarm,
}

impl Resolver {
    /// Follows the Pipeline itself, its record, and whatever else is given.
    fn set_interests(&mut self, mut interests: Interests) {
        interests.insert(Interest::Named(self.restart_safe.pipeline.key.clone()));
        interests.insert(Interest::Named(self.record.key.clone()));
        self.cache_subscription.set_interests(interests);
    }

    fn resolve(&mut self, spec: &PipelineSpec, snapshot: &Snapshot) -> Resolution {
        let Some(mut resolution) = self.resolution.take().filter(|resolution| resolution.spec() == spec) else {
            let ObjectKey { namespace, name, .. } = self.restart_safe.pipeline.key.clone();
            let environment = Arc::clone(&self.restart_safe.shared.environment);
            let resolution =
                Resolution::new(namespace, name, spec.clone(), environment, self.record.versions(), snapshot);
            self.set_interests(resolution.interests());
            return resolution;
        };
        if resolution.update(snapshot) {
            self.set_interests(resolution.interests());
        }
        resolution
    }

    /// Acts on the result of the last trial, and returns the one that is to run now.
    fn try_changes(
        &mut self,
        resolution: &mut Resolution,
        meta: &Meta,
        snapshot: &Snapshot,
        context: &mut Context<Self>,
    ) -> Option<Trial> {
        let now = Instant::now();
        let request = meta.annotations.get(REQUESTED_AT);
        let feedback = self.feedback.get(resolution.spec().cluster_ref.as_str()).cloned().unwrap_or_default();
        if !feedback.outputs.is_empty() {
            resolution.note_running();
        }
        let mut trials = self
            .trials
            .take()
            .unwrap_or_else(|| Trials::resume(&self.restart_safe.stored_status(snapshot).held_changes, request, now));
        trials.follow(resolution.changes(), request, now);
        let describe = |change: &Change, failure: &_| resolution.describe(change, failure);
        if let Some(conclusion) = feedback.trial.as_ref().and_then(|result| trials.conclude(result, describe, now)) {
            self.restart_safe.announce(&conclusion);
            if let Conclusion::Passed(change) | Conclusion::Untried(change, _) = &conclusion {
                resolution.accept(change, snapshot);
                self.set_interests(resolution.interests());
            }
            trials.follow(resolution.changes(), request, now);
        }
        resolution.on_trial = trials.held_changes();
        if let Some(time) = trials.next_retry() {
            self.alarm.set_at(time, context);
        }
        let trials = self.trials.insert(trials);
        let (id, change) = trials.current()?;
        Some(Trial {
            id: id.clone(),
            candidate: resolution.candidate(change, snapshot)?,
            failed_on: trials.failed_on(change),
        })
    }

    /// Returns what keeps the record from being written, if anything does.
    fn store(
        &mut self,
        resolution: &Resolution,
        snapshot: &Snapshot,
        context: &mut Context<Self>,
    ) -> Option<DataError> {
        self.record.set(resolution.last_good());
        self.writer.reconcile(self.record.plan(snapshot), context, |resolver| &mut resolver.writer)
    }

    fn publish(&mut self, resolution: &Resolution, generation: i64, snapshot: &Snapshot, unstored: Option<DataError>) {
        let cluster = resolution.spec().cluster_ref.as_str();
        let stored = self.status.take().unwrap_or_else(|| self.restart_safe.stored_status(snapshot));
        let mut status = resolution.status(generation, self.feedback.get(cluster).map(Arc::as_ref), &stored);
        status
            .warnings
            .extend(unstored.map(|error| format!("Its last good versions will not outlast a restart: {error}")));
        let reporter = &self.restart_safe.reporter;
        // Streams come and go with their devices and pods, which have Events of their own.
        let has_failing_output = status.outputs.iter().any(|output| output.cause.is_some());
        let is_bad = |it: &&Condition| it.status == "False" && (it.type_ != DELIVERING || has_failing_output);
        let (delivery, configuration): (Vec<_>, Vec<_>) =
            status.conditions.iter().filter(is_bad).partition(|it| it.type_ == DELIVERING);
        reporter.warn_while(configuration.last().or(delivery.first()).copied());
        for message in status::newly_held(&stored, &status) {
            reporter.incident(IncidentKind::ChangeHeld, message);
        }
        reporter.status(&status);
        let outputs = status.outputs.iter().map(|output| (Name::from(output.name.as_str()), output.clone()));
        reporter.selected(resolution.selected_targets(), outputs.collect());
        self.status = Some(status);
        self.actor_metrics.succeeded();
    }

    fn stop_resolving(&mut self) {
        self.resolution = None;
        self.set_interests(Interests::new());
        self.status = Some(PipelineStatus::default());
        self.restart_safe.reporter.selected(SelectedTargets::default(), OutputStatuses::new());
        self.actor_metrics.succeeded();
    }
}

impl Actor for Resolver {
    type Context = Context<Self>;
}

impl Supervised for Resolver {
    type Mail = ResolverMail;

    fn receive(&mut self, mail: ResolverMail) {
        match mail {
            ResolverMail::Changed => {}
            ResolverMail::Feedback(cluster, Some(feedback)) => {
                self.feedback.insert(cluster, feedback);
            }
            ResolverMail::Feedback(cluster, None) => {
                self.feedback.remove(&cluster);
            }
        }
    }

    fn act(&mut self, context: &mut Context<Self>) {
        let snapshot = self.cache_subscription.snapshot();
        let Some(pipeline) = snapshot.object::<PipelineSpec>(&self.restart_safe.pipeline) else { return };
        let generation = pipeline.meta.generation;
        match pipeline.read() {
            Ok(spec) if spec.enabled => {
                match self.record.recall(&snapshot) {
                    Recall::Pending => return,
                    Recall::Added => self.resolution = None,
                    Recall::NothingNew => {}
                }
                let mut resolution = self.resolve(spec, &snapshot);
                if !resolution.is_pending() {
                    let trial = self.try_changes(&mut resolution, &pipeline.meta, &snapshot, context);
                    self.restart_safe.send_plan(&spec.cluster_ref, Plan { trial, ..resolution.plan() });
                    let unstored = self.store(&resolution, &snapshot, context);
                    self.publish(&resolution, generation, &snapshot, unstored);
                }
                self.resolution = Some(resolution);
            }
            Ok(_) => {
                self.restart_safe.placer.take();
                self.restart_safe.reporter.status(&status::disabled(generation));
                self.stop_resolving();
            }
            // Nobody can tell what the user wants now, so the last plan stands.
            Err(error) => {
                // It no longer follows its objects, so it must not hold up other Pipelines' changes.
                if let Some(resolution) = self.resolution.as_ref().filter(|resolution| !resolution.is_pending()) {
                    let plan = Plan { tries_first: false, ..resolution.plan() };
                    self.restart_safe.send_plan(&resolution.spec().cluster_ref, plan);
                }
                self.restart_safe.reporter.status(&status::unreadable(error, generation));
                self.stop_resolving();
            }
        }
    }
}
