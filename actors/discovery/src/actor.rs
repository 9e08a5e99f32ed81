//! The Scheduler: one for each TargetSource. It runs one thing at a time: a run, or the repair of
//! Targets that someone changed since the last run.

use std::{collections::BTreeSet, rc::Rc, sync::Arc, time::Duration};

use actix::{Actor, ActorFutureExt, AsyncContext, Context, SpawnHandle, WrapFuture};
use fleet_model::mail::Wake;
use fleet_resources::{
    Kind, LabelSelector, Name, ObjectId, ObjectKey, REQUESTED_AT,
    source::{SourceType, TargetSourceSpec, TargetSourceStatus},
};
use fleet_status::{Report, Reporter};
use fleet_supervision::{ActorId, ActorMetrics, Address, Alarm, Child, Supervised, Supervisor};
use fleet_watcher::{Cache, CacheSubscription, Interest, Memo, Meta, Snapshot};
use k8s_openapi::{apimachinery::pkg::apis::meta::v1::Time, jiff::Timestamp};
use tokio::{sync::Semaphore, time::Instant};

use crate::{
    Failure, Metrics, Source, Wanted,
    changes::{APPROVE_PRUNE, Changes},
    run::{Outcome, Run},
    schedule::Schedule,
    source::interval,
    status,
    tracker::Tracker,
    wanted::SOURCE_LABEL,
    webhook, writer,
};

/// Keeps a fight with another controller over a Target slow.
const REPAIR_PAUSE: Duration = Duration::from_secs(1);

/// What all Schedulers share.
#[derive(Clone)]
pub struct Sources {
    pub supervisor: Supervisor,
    pub cache: Cache,
    pub kubernetes: kube::Client,
    pub status: Address<Report>,
    pub metrics: Metrics,
    /// The Service in front of the webhook.
    pub api_service: Option<ObjectKey>,
    /// One permit for each page that may be parsed at once.
    pub parsers: Arc<Semaphore>,
}

impl Sources {
    pub fn start(&self, id: ObjectId) -> Child {
        let (actor, address) = (ActorId::new("TargetSource", &id.key.namespace, &id.key.name), Address::default());
        let restart_safe = Rc::new(RestartSafeState {
            reporter: Reporter::new(id.clone(), self.status.clone()),
            shared: self.clone(),
            id,
        });
        self.supervisor.spawn(actor, address.clone(), move |actor_metrics| {
            let cache_subscription = restart_safe.shared.cache.subscribe(address.waker(Wake));
            let snapshot = cache_subscription.snapshot();
            let stored = snapshot.status(&restart_safe.id.key).and_then(|json| serde_json::from_str(json).ok());
            Scheduler {
                restart_safe: Rc::clone(&restart_safe),
                status: stored.unwrap_or_default(),
                schedule: Schedule::default(),
                inputs: None,
                task: None,
                wanted: None,
                conflicts: BTreeSet::new(),
                tracker: Tracker::new(snapshot.namespace(&restart_safe.id.key.namespace).targets.clone()),
                alarm: Alarm::default(),
                cache_subscription,
                actor_metrics,
            }
        })
    }
}

struct RestartSafeState {
    id: ObjectId,
    shared: Sources,
    reporter: Reporter,
}

impl Drop for RestartSafeState {
    fn drop(&mut self) {
        self.shared.metrics.forget(&self.id.key);
    }
}

/// What decides a run. A change in any of it starts one.
struct Inputs {
    meta: Meta,
    source: Result<Source, Failure>,
}

struct Scheduler {
    restart_safe: Rc<RestartSafeState>,
    cache_subscription: CacheSubscription,
    actor_metrics: Arc<ActorMetrics>,
    status: TargetSourceStatus,
    schedule: Schedule,
    inputs: Option<Inputs>,
    task: Option<SpawnHandle>,
    /// The last result that was written, by which edited Targets are put back without a fetch.
    wanted: Option<Arc<Wanted>>,
    conflicts: BTreeSet<Name>,
    tracker: Tracker,
    alarm: Alarm,
}

impl Scheduler {
    /// Follows all that `source` was made from, and the Targets. False while a Secret is on its way.
    fn follow(&mut self, source: &Memo<Result<Source, Failure>>, has_webhook: bool) -> bool {
        let key = &self.restart_safe.id.key;
        let ours = LabelSelector::of([(SOURCE_LABEL.to_owned(), key.name.to_string())].into());
        let theirs = self
            .conflicts
            .iter()
            .map(|name| Interest::Named(ObjectKey::new(Kind::Target, key.namespace.clone(), name.clone())));
        let own = [Interest::Named(key.clone()), Interest::Selected(Kind::Target, key.namespace.clone(), ours)];
        let endpoints = has_webhook.then(|| Interest::Every(Kind::PublicEndpoint).with_status());
        self.cache_subscription
            .set_interests(source.reads.iter().cloned().chain(own).chain(endpoints).chain(theirs).collect());
        !source.pending
    }

    fn notice(&mut self, inputs: Inputs, spec: Option<&TargetSourceSpec>, context: &mut Context<Self>) {
        let last = self.inputs.as_ref();
        let changed = |key| last.map(|last| last.meta.annotations.get(key)) != Some(inputs.meta.annotations.get(key));
        if changed(REQUESTED_AT)
            && let Some(requested) = inputs.meta.annotations.get(REQUESTED_AT)
        {
            let debounce = spec.and_then(webhook::enabled).map(|webhook| webhook.debounce.0).unwrap_or_default();
            // Only an open window is waited for. Its full length is, so that clocks need not agree.
            let open = webhook::open_window(requested, debounce, Timestamp::now()).is_some();
            self.schedule.request(Instant::now() + if open { debounce } else { Duration::ZERO });
        }
        if last.is_none_or(|last| last.meta.generation != inputs.meta.generation) {
            // What is under way follows a spec that no longer holds.
            self.cancel(context);
            self.wanted = None;
            self.schedule.run_now();
        } else if last.is_some_and(|last| last.source != inputs.source)
            || (changed(APPROVE_PRUNE) && self.status.held_prune.is_some())
        {
            self.schedule.run_now();
        }
        self.inputs = Some(inputs);
    }

    fn cancel(&mut self, context: &mut Context<Self>) {
        if let Some(task) = self.task.take() {
            context.cancel_future(task);
        }
    }

    fn start_run(&mut self, spec: Option<&TargetSourceSpec>, context: &mut Context<Self>) {
        let Some(Inputs { meta, source }) = &self.inputs else { return };
        let run = Run {
            id: self.restart_safe.id.clone(),
            source: source.clone(),
            max_targets: spec.map_or(0, |spec| spec.max_targets),
            prune: spec.and_then(|spec| spec.prune).unwrap_or_default(),
            baseline: self.status.prune_baseline.and_then(|baseline| baseline.try_into().ok()),
            approval: meta.annotations.get(APPROVE_PRUNE).map(str::to_owned),
        };
        let (started, generation) = (Instant::now(), meta.generation);
        let every = spec.map_or(fleet_resources::source::DEFAULT_INTERVAL.0, interval);
        let type_ = spec.map_or(SourceType::Http, |spec| spec.source.type_);

        self.schedule.started(started);
        self.tracker.begin_run();
        let task =
            run.perform(self.restart_safe.shared.clone()).into_actor(self).map(move |outcome, scheduler, context| {
                scheduler.restart_safe.shared.metrics.count_run(
                    &scheduler.restart_safe.id.key,
                    type_,
                    &outcome,
                    started.elapsed(),
                );
                scheduler.conclude(&outcome, generation, every);
                if let Outcome::Done(done) = outcome {
                    scheduler.tracker.expect(&done.written, Instant::now());
                    (scheduler.wanted, scheduler.conflicts) = (Some(done.wanted), done.conflicts.into_iter().collect());
                }
                scheduler.task = None;
                scheduler.act(context);
            });
        self.task = Some(context.spawn(task));
    }

    fn conclude(&mut self, outcome: &Outcome, generation: i64, interval: Duration) {
        let now = Timestamp::now();
        let mut status = status::after(&self.status, outcome, generation, &Time(now));
        let delay = self.schedule.finished(outcome, status.consecutive_failures, interval, Instant::now());
        status.next_sync_time = now.checked_add(delay).ok().map(Time);
        for news in status::news(&self.status, &status) {
            let publish = if news.reason == status::SUCCEEDED { Reporter::note } else { Reporter::warn };
            publish(&self.restart_safe.reporter, &news.reason, news.message.clone());
        }
        if status.consecutive_failures == 0 {
            self.actor_metrics.succeeded();
        }
        self.report(status);
    }

    fn report(&mut self, status: TargetSourceStatus) {
        self.restart_safe.shared.metrics.show(&self.restart_safe.id.key, &status);
        self.restart_safe.reporter.status(&status);
        self.status = status;
    }

    fn repair(&mut self, snapshot: &Snapshot, context: &mut Context<Self>) {
        let (recount, touched) = (self.tracker.take_recount(), self.tracker.take_changed());
        let (Some(wanted), restart_safe) = (self.wanted.clone(), Rc::clone(&self.restart_safe)) else { return };
        let live = &snapshot.namespace(&restart_safe.id.key.namespace).targets;

        let changes = Changes::restoring(&wanted, touched.iter(), live, &restart_safe.id);
        // A conflict that began or ended changes the status, which only a run works out.
        let known = |name| self.conflicts.contains(name);

        if recount || changes.applies.iter().any(|(name, _)| known(name)) || !changes.conflicts.iter().all(known) {
            self.schedule.run_now();
        } else if !changes.applies.is_empty() {
            let task = async move {
                let written = writer::write(&restart_safe.shared, &restart_safe.id, &wanted, &changes).await;
                tokio::time::sleep(REPAIR_PAUSE).await;
                written
            };
            self.task = Some(context.spawn(task.into_actor(self).map(|written, scheduler, context| {
                tracing::info!(
                    targets = written.created + written.updated,
                    "put back Targets that were changed by hand"
                );
                if !written.failures.is_empty() {
                    scheduler.schedule.run_now();
                }
                scheduler.task = None;
                scheduler.act(context);
            })));
        }
    }
}

impl Actor for Scheduler {
    type Context = Context<Self>;
}

impl Supervised for Scheduler {
    type Mail = Wake;

    fn act(&mut self, context: &mut Context<Self>) {
        let snapshot = self.cache_subscription.snapshot();
        let Some(object) = snapshot.object::<TargetSourceSpec>(&self.restart_safe.id) else {
            // It is being deleted, and so are its Targets.
            return self.cancel(context);
        };
        let spec = object.content.as_ref().ok();
        let key = &self.restart_safe.id.key;
        self.restart_safe.shared.metrics.show_interval(key, spec.filter(|spec| !spec.suspend).map(interval));
        let api_service =
            self.restart_safe.shared.api_service.as_ref().filter(|_| spec.and_then(webhook::enabled).is_some());
        let webhook_url = api_service.and_then(|service| webhook::public_url(&snapshot, service, key));
        let rendered = snapshot.rendered(&key.namespace, object);
        let source = Memo::compute(&snapshot, &key.namespace, |reader| {
            Source::resolve(
                reader,
                &object.meta.name,
                rendered.unwrap_or(object).read().map_err(|error| Failure::invalid(error.to_string()))?,
                None,
            )
        });
        let resolved = self.follow(&source, api_service.is_some());
        if webhook_url != self.status.webhook_url {
            self.report(TargetSourceStatus { webhook_url, ..self.status.clone() });
        }
        if rendered.is_none() {
            return;
        }
        self.notice(Inputs { meta: object.meta.clone(), source: source.value }, spec, context);
        if spec.is_some_and(|spec| spec.suspend) {
            return self.report(status::suspended(&self.status, object.meta.generation));
        }
        self.tracker.follow(&snapshot.namespace(&self.restart_safe.id.key.namespace).targets);
        if self.task.is_none() && self.schedule.due(Instant::now()) > Instant::now() {
            self.repair(&snapshot, context);
        }
        let now = Instant::now();
        match self.schedule.due(now).max(self.tracker.lags_until().unwrap_or(now)) - now {
            _ if self.task.is_some() || !resolved => {}
            Duration::ZERO => self.start_run(spec, context),
            wait => self.alarm.set(wait, context),
        }
    }
}
