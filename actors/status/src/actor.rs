//! The Status writer: a thin shell round the aggregator and the scheduler.

use std::{sync::Arc, time::Instant};

use actix::{Actor, ActorFutureExt, AsyncContext, Context, WrapFuture};
use fleet_resources::{Kind, MANAGER, ObjectKey};
use fleet_supervision::{ActorId, ActorMetrics, Address, Alarm, Child, Supervised, Supervisor};
use fleet_watcher::{ApiFailure, Cache, CacheSubscription, Interest, Raw, Snapshot};
use k8s_openapi::{apimachinery::pkg::apis::meta::v1::Time, jiff::Timestamp};
use kube::{
    Client,
    api::{Patch, PatchParams},
    runtime::events::Recorder,
};
use prometheus::{IntCounterVec, IntGauge, Opts, Registry};
use serde_json::json;

use crate::{
    Notice, Report, WriteOutcome, WriteScheduler,
    aggregator::{StatusAggregator, Write},
    event_queue::{EventQueue, Summary},
    events::NamespaceState,
    history::Transition,
    incidents::{IncidentCounters, LoginBars},
    publish,
};

#[derive(Clone)]
pub struct StatusMetrics {
    writes: IntCounterVec,
    pending: IntGauge,
    failing: IntGauge,
    incidents: IncidentCounters,
}

impl StatusMetrics {
    pub fn register(registry: &Registry) -> prometheus::Result<Self> {
        let writes = Opts::new("gnmic_operator_status_writes_total", "Writes of an object's status, by result.");
        let metrics = Self {
            writes: IntCounterVec::new(writes, &["result"])?,
            pending: IntGauge::new("gnmic_operator_statuses_pending", "Objects whose status waits to be written.")?,
            failing: IntGauge::new("gnmic_operator_statuses_failing", "Objects whose status cannot be written.")?,
            incidents: IncidentCounters::register(registry)?,
        };
        for result in ["success", "failure"] {
            metrics.writes.with_label_values(&[result]).reset();
        }
        registry.register(Box::new(metrics.writes.clone()))?;
        registry.register(Box::new(metrics.pending.clone()))?;
        registry.register(Box::new(metrics.failing.clone()))?;
        Ok(metrics)
    }
}

/// What the Status writer works with.
#[derive(Clone)]
pub struct StatusContext {
    pub supervisor: Supervisor,
    /// This should have a rate limit of its own, so that status never delays other work.
    pub kubernetes: Client,
    pub cache: Cache,
    pub address: Address<Report>,
    pub metrics: StatusMetrics,
}

impl StatusContext {
    pub fn start(self) -> Child {
        let Self { supervisor, kubernetes, cache, address, metrics } = self;
        supervisor.spawn(ActorId::new("StatusWriter", "", ""), address.clone(), move |actor_metrics| {
            let mut cache_subscription = cache.subscribe(address.waker(Report::Changed));
            let kinds = [Kind::Cluster, Kind::Pipeline, Kind::Target, Kind::TunnelTargetPolicy, Kind::Output]
                .map(Interest::Every);
            cache_subscription.set_interests(kinds.into_iter().chain([Interest::Statuses]).collect());
            StatusWriter {
                client: kubernetes.clone(),
                recorder: Recorder::new(kubernetes.clone(), MANAGER.into()),
                cache_subscription,
                metrics: metrics.clone(),
                actor_metrics,
                aggregator: StatusAggregator::default(),
                seen: Snapshot::default(),
                scheduler: WriteScheduler::default(),
                events: EventQueue::default(),
                login_bars: LoginBars::default(),
                publishing: false,
                alarm: Alarm::default(),
            }
        })
    }
}

struct StatusWriter {
    client: Client,
    recorder: Recorder,
    cache_subscription: CacheSubscription,
    metrics: StatusMetrics,
    actor_metrics: Arc<ActorMetrics>,
    aggregator: StatusAggregator,
    seen: Snapshot,
    scheduler: WriteScheduler,
    events: EventQueue,
    login_bars: LoginBars,
    publishing: bool,
    alarm: Alarm,
}

impl StatusWriter {
    fn enqueue(&mut self, keys: Vec<ObjectKey>) {
        let now = Instant::now();
        for key in keys {
            self.scheduler.push(key, now);
        }
    }

    /// Finds stored statuses that someone else changed, and Targets that were re-created without one.
    fn catch_up(&mut self) {
        let snapshot = self.cache_subscription.snapshot();
        let seen = std::mem::replace(&mut self.seen, snapshot.clone());
        let rewritten = snapshot.statuses_changed_since(&seen);
        for key in &rewritten {
            self.aggregator.histories.confirm(key, &snapshot);
        }
        self.enqueue(rewritten);
        for kind in [Kind::Target, Kind::TunnelTargetPolicy, Kind::Output] {
            self.enqueue(snapshot.changed_since(&seen, kind));
        }
        let abandoned = self.aggregator.abandoned(&snapshot);
        self.enqueue(abandoned);
    }

    fn start_write(&mut self, key: ObjectKey, context: &mut Context<Self>) {
        let Some(write) = self.aggregator.write_for(&key, &self.seen, &Time(Timestamp::now())) else {
            return self.scheduler.finish(key, WriteOutcome::Unneeded, Instant::now());
        };
        context.spawn(store(self.client.clone(), write).into_actor(self).map(move |result, writer, context| {
            let outcome = writer.note_result(&key, result);
            writer.scheduler.finish(key, outcome, Instant::now());
            writer.act(context);
        }));
    }

    fn note_result(&self, key: &ObjectKey, result: Result<(), ApiFailure>) -> WriteOutcome {
        let Err(cause) = result else {
            self.metrics.writes.with_label_values(&["success"]).inc();
            self.actor_metrics.succeeded();
            return WriteOutcome::Written;
        };
        self.metrics.writes.with_label_values(&["failure"]).inc();
        if !self.scheduler.has_failed_before(key) {
            tracing::warn!(object = %key, %cause, "cannot write status");
        }
        WriteOutcome::Failed
    }

    fn note_transitions(&mut self) {
        for transition in self.aggregator.histories.take_transitions() {
            log(&transition);
            let ObjectKey { namespace, name, .. } = &transition.target;
            let clusters = &self.seen.namespace(namespace).clusters;
            if let Some(cluster) = transition.lost_login().and_then(|cluster| clusters.get(cluster)) {
                self.login_bars.add(cluster.meta.id(Kind::Cluster, namespace), name.clone(), Instant::now());
            }
        }
    }

    fn publish_next_event(&mut self, context: &mut Context<Self>) {
        let now = Instant::now();
        for notice in self.login_bars.take_due(now) {
            self.events.push(notice, now);
        }
        if self.publishing {
            return;
        }
        let Some(Summary { notice, count }) = self.events.pop(now) else { return };
        let Notice { object, reason, .. } = notice.clone();
        self.publishing = true;
        context.spawn(publish(self.recorder.clone(), notice).into_actor(self).map(move |state, writer, context| {
            match state {
                NamespaceState::Terminating => writer.events.note_terminating(&object.key.namespace, Instant::now()),
                // The counters of an object that has gone must not come back.
                NamespaceState::Active if writer.seen.meta(&object.key).is_none() => {}
                NamespaceState::Active => writer.metrics.incidents.count(&object.key, &reason, count),
            }
            writer.publishing = false;
            writer.act(context);
        }));
    }
}

fn log(Transition { target, entry, previous, detail, .. }: &Transition) {
    tracing::info!(
        parent: None,
        namespace = &*target.namespace,
        target = &*target.name,
        state = entry.state,
        cause = entry.cause,
        pod = entry.pod,
        previous_state = previous.as_ref().map(|it| &it.state),
        previous_pod = previous.as_ref().and_then(|it| it.pod.as_ref()),
        previous_seconds = previous.as_ref().map(|it| entry.since.0.as_second() - it.since.0.as_second()),
        detail,
        "a Target changed"
    );
}

impl Actor for StatusWriter {
    type Context = Context<Self>;
}

impl Supervised for StatusWriter {
    type Mail = Report;

    fn receive(&mut self, report: Report) {
        let affected = match report {
            Report::Status(object, status) => {
                self.metrics.incidents.create(&object.key);
                self.aggregator.set_status(object, status)
            }
            Report::Health(cluster, targets, policies) => {
                [self.aggregator.set_policies(&cluster, policies), self.aggregator.set_health(&cluster, targets)]
                    .concat()
            }
            Report::Selected(pipeline, targets, outputs) => {
                [self.aggregator.set_outputs(&pipeline, outputs), self.aggregator.set_selected(&pipeline, targets)]
                    .concat()
            }
            Report::Cross(object, conditions) => self.aggregator.set_cross(object, conditions),
            Report::Withdrawn(object) => {
                self.metrics.incidents.remove(&object.key);
                self.aggregator.withdraw(&object)
            }
            Report::Event(notice) => return self.events.push(notice, Instant::now()),
            Report::Changed => return,
        };
        self.enqueue(affected);
    }

    fn act(&mut self, context: &mut Context<Self>) {
        self.catch_up();
        while let Some(key) = self.scheduler.start(Instant::now()) {
            self.start_write(key, context);
        }
        self.note_transitions();
        self.publish_next_event(context);
        // The end of a publication wakes the actor anyway.
        let next_event = self.events.next_due().filter(|_| !self.publishing);
        if let Some(due) =
            [self.scheduler.next_due(), self.login_bars.next_due(), next_event].into_iter().flatten().min()
        {
            self.alarm.set_at(due, context);
        }
        self.metrics.pending.set(fleet_resources::count(self.scheduler.pending()).into());
        self.metrics.failing.set(fleet_resources::count(self.scheduler.failing()).into());
    }
}

/// Replaces the whole status, which also clears what an earlier operator left in it.
async fn store(client: Client, Write { object, status }: Write) -> Result<(), ApiFailure> {
    let ObjectKey { kind, namespace, name } = &object.key;
    let operations = json!([
        {"op": "test", "path": "/metadata/uid", "value": object.uid},
        {"op": "add", "path": "/status", "value": status},
    ]);
    let patch = Patch::<()>::Json(serde_json::from_value(operations).map_err(kube::Error::SerdeError)?);
    let parameters = PatchParams { field_manager: Some(MANAGER.to_owned()), ..PatchParams::default() };
    match Raw::api(client, *kind, namespace).patch_status(name, &parameters, &patch).await {
        Err(kube::Error::Api(refusal)) if refusal.is_not_found() => Ok(()),
        other => Ok(other.map(drop)?),
    }
}
