//! The Pusher: a thin shell round a [`PodSession`].

use std::{rc::Rc, sync::Arc, time::Instant};

use actix::{
    Actor, ActorFutureExt, ActorStreamExt, AsyncContext, Context, SpawnHandle,
    fut::{wrap_future, wrap_stream},
};
use fleet_collector::{Client, ClientError, LoginBreaker, Pace, Request, Sink, Target, answers_handshake};
use fleet_model::{
    Ordinal,
    activity::{Activity, PodFigures, PodName},
    assignment::Assignment,
    mail::PlacerMail,
    pod::Collector,
};
use fleet_supervision::{ActorId, ActorMetrics, Address, Alarm, Child, Outbox, Supervised, Supervisor, Tenure};
use futures::{StreamExt, stream::FuturesUnordered};
use parking_lot::Mutex;
use prometheus::{IntCounter, Registry};

use crate::{DialLimits, Effect, Event, PodSession, SinkChecks};

#[derive(Clone)]
pub struct PusherMetrics {
    steps: IntCounter,
}

impl PusherMetrics {
    pub fn register(registry: &Registry) -> prometheus::Result<Self> {
        let steps = IntCounter::new("gnmic_operator_collector_steps_total", "Changes sent to collectors.")?;
        registry.register(Box::new(steps.clone()))?;
        Ok(Self { steps })
    }
}

/// What all Pushers share.
#[derive(Clone)]
pub struct PusherContext {
    pub supervisor: Supervisor,
    pub breaker: Arc<Mutex<LoginBreaker>>,
    pub sink_checks: SinkChecks,
    pub activity: Activity,
    pub tenure: Tenure,
    pub metrics: PusherMetrics,
}

impl PusherContext {
    /// Starts the Pusher of a pod, which reports to `placer`. `pace` is its Cluster's.
    pub fn start(
        &self,
        pod: PodName,
        ordinal: Ordinal,
        pace: Arc<Mutex<Pace>>,
        placer: Address<PlacerMail>,
    ) -> (Address<Assignment>, Child) {
        let address = Address::default();
        // The last report stands through a panic.
        let placer = Rc::new(Outbox::new(placer));
        let shared = self.clone();
        let actor = ActorId::new("Pusher", &pod.namespace, &pod.pod);
        let child = self.supervisor.spawn(actor, address.clone(), move |actor_metrics| Pusher {
            shared: shared.clone(),
            pod: pod.clone(),
            pace: Arc::clone(&pace),
            placer: Rc::clone(&placer),
            actor_metrics,
            session: PodSession::new(ordinal),
            inbox: Vec::new(),
            collector: None,
            client: None,
            call: None,
            plugin_events: None,
            alarm: Alarm::default(),
        });
        (address, child)
    }
}

struct Pusher {
    shared: PusherContext,
    pod: PodName,
    pace: Arc<Mutex<Pace>>,
    placer: Rc<Outbox<PlacerMail>>,
    actor_metrics: Arc<ActorMetrics>,
    session: PodSession,
    inbox: Vec<Event>,
    collector: Option<Arc<Collector>>,
    client: Option<Client>,
    call: Option<SpawnHandle>,
    plugin_events: Option<SpawnHandle>,
    alarm: Alarm,
}

impl Pusher {
    fn client(&self) -> Result<Client, ClientError> {
        match (&self.client, &self.collector) {
            (Some(client), _) => Ok(client.clone()),
            (None, Some(collector)) => Client::new(collector.instance.address, collector.access.as_deref()),
            (None, None) => Err(ClientError::Unreachable("no collector runs".to_owned())),
        }
    }

    fn deliver(&mut self, event: Event, context: &mut Context<Self>) {
        self.inbox.push(event);
        self.act(context);
    }

    fn perform(&mut self, effect: Effect, context: &mut Context<Self>) {
        match effect {
            Effect::Disconnect => {
                for task in [self.call.take(), self.plugin_events.take()].into_iter().flatten() {
                    context.cancel_future(task);
                }
                self.shared.activity.update(&self.pod, |figures| *figures = PodFigures::default());
            }
            Effect::Poll { with_open_streams, renews_hold } => self.poll(with_open_streams, renews_hold, context),
            Effect::Send { step, requests } => {
                tracing::debug!(%step, requests = requests.len(), "sending");
                self.shared.metrics.steps.inc();
                let sending = wrap_future(send(self.client(), requests, self.shared.tenure.clone()));
                self.call = Some(context.spawn(
                    sending.map(|result, pusher: &mut Self, context| pusher.deliver(Event::Sent(result), context)),
                ));
            }
            Effect::Handshake(targets) => Self::shake_hands(targets, context),
            Effect::FollowPlugins => self.follow_plugins(context),
            Effect::CheckSink(sink) => self.check_sink(sink, context),
            Effect::ShowActivity(streams) => {
                self.shared.activity.update(&self.pod, |figures| figures.streams = streams);
            }
            Effect::Report(report) => self.placer.send(PlacerMail::Pod(report)),
            Effect::Usage(usage) => {
                self.shared.activity.update(&self.pod, |figures| figures.used = usage.used);
                self.placer.send(PlacerMail::Usage(usage));
            }
            Effect::WakeAt(time) => self.alarm.set_at(time, context),
        }
    }

    fn poll(&mut self, with_open_streams: bool, renews_hold: bool, context: &mut Context<Self>) {
        let client = self.client();
        let polled = self.collector.clone();
        let polling = wrap_future(async move {
            let mut client = client?;
            if renews_hold && let Err(error) = client.renew_hold().await {
                tracing::warn!(%error, "cannot hold the pod");
            }
            Ok((client.observe(with_open_streams).await?, client))
        });
        self.call =
            Some(context.spawn(polling.map(move |result: Result<_, ClientError>, pusher: &mut Self, context| {
                let event = match result {
                    Ok((observed, client)) => {
                        // The client remembers the last replies, and is of no use once the pod's certificates have changed.
                        pusher.client = (pusher.collector == polled).then_some(client);
                        pusher.actor_metrics.succeeded();
                        Event::Polled(Ok(observed))
                    }
                    Err(error) => Event::Polled(Err(error)),
                };
                pusher.deliver(event, context);
            })));
    }

    fn follow_plugins(&mut self, context: &mut Context<Self>) {
        let Ok(client) = self.client() else { return };
        let events = wrap_stream(client.plugin_events().ready_chunks(128)).map(|events, pusher: &mut Self, context| {
            pusher.inbox.extend(events.into_iter().map(Event::Plugin));
            pusher.act(context);
        });
        self.plugin_events = Some(context.spawn(events.finish()));
    }

    fn check_sink(&self, sink: Sink, context: &mut Context<Self>) {
        let shares_host = self.collector.as_ref().is_some_and(|it| it.instance.address.ip().is_loopback());
        if shares_host || !sink.is_local() {
            let check = wrap_future(self.shared.sink_checks.check(&sink));
            context.spawn(check.map(|result, pusher: &mut Self, context| {
                pusher.deliver(Event::SinkChecked(sink, result), context);
            }));
        }
    }

    fn shake_hands(targets: Vec<Target>, context: &mut Context<Self>) {
        let count = targets.len();
        let asking = targets
            .into_iter()
            .map(async |target| Event::Handshake { answered: answers_handshake(&target).await, target });
        let answers = wrap_stream(asking.collect::<FuturesUnordered<_>>().ready_chunks(count));
        let handled = answers.map(|answers, pusher: &mut Self, context| {
            pusher.inbox.extend(answers);
            pusher.act(context);
        });
        context.spawn(handled.finish());
    }
}

async fn send(client: Result<Client, ClientError>, requests: Vec<Request>, tenure: Tenure) -> Result<(), ClientError> {
    let client = client?;
    for request in &requests {
        tenure.check().map_err(|lapsed| ClientError::Unreachable(lapsed.to_string()))?;
        client.send(request).await?;
    }
    Ok(())
}

impl Drop for Pusher {
    fn drop(&mut self) {
        self.shared.activity.remove(&self.pod);
    }
}

impl Actor for Pusher {
    type Context = Context<Self>;
}

impl Supervised for Pusher {
    type Mail = Assignment;

    fn receive(&mut self, assignment: Assignment) {
        let collector = assignment.pod.collector().cloned();
        if self.collector != collector {
            self.client = None;
            self.collector = collector;
        }
        self.inbox.push(Event::Assigned(assignment));
    }

    fn act(&mut self, context: &mut Context<Self>) {
        let effects = {
            let mut limits = DialLimits { breaker: &mut self.shared.breaker.lock(), pace: &mut self.pace.lock() };
            self.session.handle(self.inbox.drain(..), &mut limits, Instant::now())
        };
        for effect in effects {
            self.perform(effect, context);
        }
    }
}
