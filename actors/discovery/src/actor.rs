//! The Scheduler: one for each TargetSource. It runs one thing at a time: a run, or the repair of
//! Targets that someone changed since the last run.

use std::{collections::BTreeSet, rc::Rc, sync::Arc, time::Duration};

use actix::{Actor, ActorFutureExt, AsyncContext, Context, SpawnHandle, WrapFuture};
use fleet_model::mail::Wake;
use fleet_resources::{
    Kind, LabelSelector, Name, ObjectId, ObjectKey, REQUESTED_AT,
    source::{DEFAULT_INTERVAL, SourceType, TargetSourceSpec, TargetSourceStatus},
    text::summarize,
};
use fleet_status::{IncidentKind, Reporter};
use fleet_supervision::{ActorId, ActorMetrics, Address, Alarm, Child, Supervised};
use fleet_watcher::{CacheSubscription, Interest, Memo, Meta, Snapshot};
use k8s_openapi::{apimachinery::pkg::apis::meta::v1::Time, jiff::Timestamp};
use tokio::time::Instant;

use crate::{
    DiscoveredTargets, Failure, Source, SourceContext,
    changes::{APPROVE_PRUNE, Changes},
    discovered::SOURCE_LABEL,
    failure::SpecError,
    outcome::Outcome,
    reason::Reason,
    run::Run,
    schedule::Schedule,
    source::interval,
    status,
    tracker::Tracker,
    webhook, writer,
};

/// If another controller keeps changing a Target, this pause keeps the two from rewriting it at full speed.
const REPAIR_PAUSE: Duration = Duration::from_secs(1);

impl SourceContext {
    pub fn start(&self, id: ObjectId) -> Child {
        let actor = ActorId::new("TargetSource", &id.key.namespace, &id.key.name);
        let address = Address::default();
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
                discovered: None,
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
    shared: SourceContext,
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
    /// The result of the last run. It lets edited Targets be put back without fetching the inventory.
    discovered: Option<Arc<DiscoveredTargets>>,
    conflicts: BTreeSet<Name>,
    tracker: Tracker,
    alarm: Alarm,
}

impl Scheduler {
    /// Asks to be woken by all that `source` was made from, and by the source's Targets.
    fn set_interests(&mut self, source: &Memo<Result<Source, Failure>>, has_webhook: bool) {
        let key = &self.restart_safe.id.key;
        let own_targets = LabelSelector::of([(SOURCE_LABEL.to_owned(), key.name.to_string())].into());
        let mut interests = source.reads.clone();
        interests.insert(Interest::Named(key.clone()));
        interests.insert(Interest::Selected(Kind::Target, key.namespace.clone(), own_targets));
        for name in &self.conflicts {
            interests.insert(Interest::Named(ObjectKey::new(Kind::Target, key.namespace.clone(), name.clone())));
        }
        if has_webhook {
            interests.insert(Interest::Every(Kind::PublicEndpoint).with_status());
        }
        self.cache_subscription.set_interests(interests);
    }

    /// Stores the inputs, and schedules a run if they differ from the last ones.
    fn update_inputs(&mut self, inputs: Inputs, spec: Option<&TargetSourceSpec>, context: &mut Context<Self>) {
        let last = self.inputs.as_ref();
        let annotation_changed =
            |key| last.is_none_or(|last| last.meta.annotations.get(key) != inputs.meta.annotations.get(key));
        if annotation_changed(REQUESTED_AT)
            && let Some(requested) = inputs.meta.annotations.get(REQUESTED_AT)
        {
            let debounce = spec.and_then(webhook::enabled).map(|webhook| webhook.debounce.0).unwrap_or_default();
            // An open debounce window is waited for in full, so that the replicas' clocks need not agree.
            let is_open = webhook::is_window_open(requested, debounce, Timestamp::now());
            let wait = if is_open { debounce } else { Duration::ZERO };
            self.schedule.request(Instant::now() + wait);
        }
        let spec_changed = last.is_none_or(|last| last.meta.generation != inputs.meta.generation);
        let source_changed = last.is_some_and(|last| last.source != inputs.source);
        let approval_changed = annotation_changed(APPROVE_PRUNE) && self.status.held_prune.is_some();
        if spec_changed {
            // A run that is under way follows the old spec.
            self.cancel(context);
            self.discovered = None;
        }
        if spec_changed || source_changed || approval_changed {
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
        let started = Instant::now();
        let generation = meta.generation;
        let run_interval = spec.map_or(DEFAULT_INTERVAL.0, interval);
        let type_ = spec.map_or(SourceType::Http, |spec| spec.source.type_);

        self.schedule.started(started);
        self.tracker.begin_run();
        let running = run.perform(self.restart_safe.shared.clone());
        let task = running.into_actor(self).map(move |outcome, scheduler, context| {
            let RestartSafeState { id, shared, .. } = &*scheduler.restart_safe;
            shared.metrics.count_run(&id.key, type_, &outcome, started.elapsed());
            scheduler.finish_run(&outcome, generation, run_interval);
            if let Outcome::Done(done) = outcome {
                scheduler.tracker.expect(&done.written, Instant::now());
                scheduler.discovered = Some(done.discovered);
                scheduler.conflicts = done.conflicts.into_iter().collect();
            }
            scheduler.task = None;
            scheduler.act(context);
        });
        self.task = Some(context.spawn(task));
    }

    fn finish_run(&mut self, outcome: &Outcome, generation: i64, interval: Duration) {
        let now = Timestamp::now();
        let mut status = status::after(&self.status, outcome, generation, &Time(now));
        let delay = self.schedule.finished(outcome, status.consecutive_failures, interval, Instant::now());
        status.next_sync_time = now.checked_add(delay).ok().map(Time);
        let reporter = &self.restart_safe.reporter;
        for condition in status::worth_an_event(&self.status, &status) {
            if condition.reason == Reason::Succeeded.as_str() {
                reporter.note(&condition.reason, condition.message.clone());
            } else {
                reporter.warn(&condition.reason, condition.message.clone());
            }
        }
        if let Outcome::Done(done) = outcome {
            announce_deletions(&done.written.deleted, reporter);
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

    /// Puts back the Targets that someone changed since the last run.
    fn repair(&mut self, snapshot: &Snapshot, context: &mut Context<Self>) {
        let needs_recount = self.tracker.take_recount();
        let touched = self.tracker.take_changed();
        let Some(discovered) = self.discovered.clone() else { return };
        let restart_safe = Rc::clone(&self.restart_safe);
        let live = &snapshot.namespace(&restart_safe.id.key.namespace).targets;

        let changes = Changes::restoring(&discovered, touched.iter(), live, &restart_safe.id);
        let conflict_ended = changes.applies.iter().any(|(name, _)| self.conflicts.contains(name));
        let conflict_began = changes.conflicts.iter().any(|name| !self.conflicts.contains(name));
        if needs_recount || conflict_ended || conflict_began {
            // Each of these changes the status, which only a run works out.
            self.schedule.run_now();
        } else if !changes.applies.is_empty() {
            let task = async move {
                let written = writer::write(&restart_safe.shared, &restart_safe.id, &discovered, &changes).await;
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

/// A deleted Target takes its history with it, so the log names each one.
fn announce_deletions(targets: &[Name], reporter: &Reporter) {
    for target in targets {
        tracing::info!(target = &**target, state = "Deleted", cause = "Pruned", "a Target changed");
    }
    if !targets.is_empty() {
        let names = summarize(targets.iter(), 10, ", ");
        let message = format!("Deleted the Targets of {} devices that left the inventory: {names}", targets.len());
        reporter.incident(IncidentKind::Pruned, message);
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
            let spec = rendered.unwrap_or(object).read().map_err(SpecError::Unreadable)?;
            Source::resolve(reader, &object.meta.name, spec, None)
        });
        let awaits_references = source.pending;
        self.set_interests(&source, api_service.is_some());
        if webhook_url != self.status.webhook_url {
            self.report(TargetSourceStatus { webhook_url, ..self.status.clone() });
        }
        if rendered.is_none() {
            return;
        }
        self.update_inputs(Inputs { meta: object.meta.clone(), source: source.value }, spec, context);
        if spec.is_some_and(|spec| spec.suspend) {
            return self.report(status::suspended(&self.status, object.meta.generation));
        }
        self.tracker.update(&snapshot.namespace(&self.restart_safe.id.key.namespace).targets);
        if self.task.is_none() && self.schedule.due(Instant::now()) > Instant::now() {
            self.repair(&snapshot, context);
        }
        if self.task.is_some() || awaits_references {
            return;
        }
        let now = Instant::now();
        let cache_ready = self.tracker.lags_until().unwrap_or(now);
        let start = self.schedule.due(now).max(cache_ready);
        if start <= now {
            self.start_run(spec, context);
        } else {
            self.alarm.set(start - now, context);
        }
    }
}
