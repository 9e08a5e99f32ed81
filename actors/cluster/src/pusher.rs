//! The Pusher: one for each pod. It looks, takes the step that the collector crate chooses, and
//! looks again, so a slow pod delays only itself.

use std::{rc::Rc, sync::Arc, time::Duration};

use actix::{Actor, ActorFutureExt, AsyncContext, Context, Handler, SpawnHandle, WrapFuture};
use fleet_collector::{Action, Collector, Config, Error, Key, Ledger, Observation, Purpose, Step, next_step};
use fleet_resources::target::ClusterState;
use fleet_supervision::{ActorId, Address, Alarm, Child, Outbox, RetryDelay, Supervised, Supervisor, Vitals};
use fleet_watcher::put;
use imbl::OrdMap;
use tokio::time::Instant;

use crate::{Assignment, ClusterMail, Contact, PodReport, PodState};

/// The pod is read again after as long as has passed since the last step, within these bounds:
/// a stream opens in milliseconds, and at rest a device's failure should show within seconds.
const QUICKEST_LOOK: Duration = Duration::from_millis(10);
const SLOWEST_LOOK: Duration = Duration::from_secs(5);
const FIRST_RETRY: Duration = Duration::from_millis(100);
/// A collector's container runs a moment before it listens.
const FAILURES_TOLERATED: u32 = 4;
const FAILURE_TOLERATED_FOR: Duration = Duration::from_secs(2);

/// The dealings with one life of one collector.
struct Session {
    collector: Collector,
    ledger: Ledger,
    /// What was seen after the last step. `None` once that is too old to act on.
    observed: Option<Observation>,
    /// Whether `observed` has only just come in.
    fresh: bool,
    call: Option<SpawnHandle>,
    last_step: (Instant, Purpose),
    /// When to look next, if nothing changes before.
    next_look: Instant,
    failures: u32,
    retry: RetryDelay,
}

pub struct Pusher {
    ordinal: usize,
    pod_name: String,
    client: reqwest::Client,
    cluster: Rc<Outbox<ClusterMail>>,
    vitals: Arc<Vitals>,
    assignment: Option<Assignment>,
    session: Option<Session>,
    targets: OrdMap<Key, Arc<ClusterState>>,
    reported: Option<PodReport>,
    alarm: Alarm,
}

impl Pusher {
    /// Starts the Pusher of a pod, which reports to `cluster`.
    pub fn spawn(
        supervisor: &Supervisor,
        client: reqwest::Client,
        (namespace, pod_name, ordinal): (&str, String, usize),
        cluster: Address<ClusterMail>,
    ) -> (Address<Assignment>, Child) {
        let (address, cluster) = (Address::default(), Rc::new(Outbox::new(cluster)));
        let child =
            supervisor.spawn(ActorId::new("Pusher", namespace, &pod_name), address.clone(), move |vitals| Self {
                ordinal,
                pod_name: pod_name.clone(),
                client: client.clone(),
                cluster: Rc::clone(&cluster),
                vitals,
                assignment: None,
                session: None,
                targets: OrdMap::new(),
                reported: None,
                alarm: Alarm::default(),
            });
        (address, child)
    }

    /// Takes a step, if there is one, and then looks.
    fn call(&mut self, step: Option<Step>, context: &mut Context<Self>) {
        let Some(session) = &mut self.session else { return };
        if let Some(step) = &step {
            tracing::debug!(step = step.label, targets = step.targets.len(), "sending");
            session.ledger.record(step);
            session.last_step = (Instant::now(), step.purpose);
        }
        let mut collector = session.collector.clone();
        let call = async move {
            if let Some(step) = step {
                collector.take(step).await?;
            }
            Ok((collector.observe().await?, collector))
        };
        let started = Instant::now();
        let call = call.into_actor(self).map(move |result, pusher, context| pusher.answered(result, started, context));
        let handle = context.spawn(call);
        if let Some(session) = &mut self.session {
            (session.observed, session.call) = (None, Some(handle));
        }
    }

    fn answered(
        &mut self,
        result: Result<(Observation, Collector), Error>,
        started: Instant,
        context: &mut Context<Self>,
    ) {
        let Some(session) = &mut self.session else { return };
        let now = Instant::now();
        session.call = None;
        match result {
            Ok((observed, collector)) => {
                session.ledger.observe(&observed, now);
                let rest = (now - session.last_step.0).clamp(QUICKEST_LOOK, SLOWEST_LOOK);
                session.next_look =
                    session.ledger.next_due().filter(|due| *due > now).map_or(now + rest, |due| due.min(now + rest));
                (session.collector, session.observed, session.fresh) = (collector, Some(observed), true);
                self.vitals.succeeded();
            }
            Err(error) => {
                session.failures += 1;
                session.next_look = now + session.retry.advance();
                if session.failures > FAILURES_TOLERATED || now - started > FAILURE_TOLERATED_FOR {
                    self.report_trouble(Contact::Failing(error.to_string()));
                }
            }
        }
        self.act(context);
    }

    /// Acts on an observation. False if there is nothing to do for now.
    fn deliver(&mut self, context: &mut Context<Self>) -> bool {
        let (Some(assignment), Some(session)) = (&self.assignment, &mut self.session) else { return false };
        let Some(observed) = session.observed.clone() else { return false };
        let fresh = std::mem::take(&mut session.fresh);
        let config = assignment.wanted.as_ref().map(|wanted| wanted.config(&observed.stored));
        let step = config.as_ref().and_then(|config| next_step(config, &observed, &session.ledger));
        // Between the two halves of a poll, the pod lacks a subscription by design.
        let polling = step.is_some() && session.last_step.1 == Purpose::Poll;
        let settled = config.as_ref().is_some_and(|config| observed.stores(config)) && !session.ledger.awaits_changes();
        // A step that keeps being refused is still a failure after a good look.
        if step.is_none() || session.failures <= FAILURES_TOLERATED {
            if step.is_none() {
                session.failures = 0;
                session.retry.reset();
            }
            if !polling {
                self.report_observation(&observed, config.as_ref(), settled);
            }
        }
        let Some(step) = step else { return false };
        // An apply replaces everything, so it is never built on an old look. A new Target need not wait for one.
        self.call(Some(step).filter(|step| fresh || matches!(step.action, Action::Post(_))), context);
        true
    }

    fn report_observation(&mut self, observed: &Observation, config: Option<&Config>, settled: bool) {
        let held = "its settings cannot be resolved, and this pod has no earlier ones";
        let pod = self.pod_name.clone();
        let state = |target: &Key| match config {
            Some(config) if !config.targets.contains_key(target) && !observed.running.contains_key(target) => {
                failed(&pod, held)
            }
            _ => observed.cluster_state(target, &pod),
        };
        self.report(if settled { Contact::Settled } else { Contact::Delivering }, observed.targets(), state);
    }

    fn report_trouble(&mut self, contact: Contact) {
        let (Contact::Down(reason) | Contact::Failing(reason)) = &contact else { return };
        let state = failed(&self.pod_name, reason);
        // What a silent collector had, it may still have.
        let known = if matches!(contact, Contact::Failing(_)) { self.targets.clone() } else { OrdMap::new() };
        self.report(contact, known.keys(), |_| state.clone());
    }

    fn report<'a>(
        &mut self,
        contact: Contact,
        held: impl Iterator<Item = &'a Key>,
        state: impl Fn(&Key) -> ClusterState,
    ) {
        let Some(Assignment { revision, wanted, .. }) = &self.assignment else { return };
        let mut keys: std::collections::BTreeSet<Key> =
            wanted.iter().flat_map(|wanted| wanted.targets.keys()).cloned().collect();
        keys.extend(held.cloned());
        for gone in self.targets.clone().keys().filter(|target| !keys.contains(*target)) {
            self.targets.remove(gone);
        }
        // Most targets of a pod are in the same state, and then share it.
        let mut last = Arc::default();
        for target in &keys {
            let state = state(target);
            if *last != state {
                last = Arc::new(state);
            }
            put(&mut self.targets, target, Some(Arc::clone(&last)));
        }
        let report = PodReport { ordinal: self.ordinal, revision: *revision, contact, targets: self.targets.clone() };
        if self.reported.as_ref() != Some(&report) {
            self.reported = Some(report.clone());
            self.cluster.send(ClusterMail::Pod(report));
        }
    }
}

fn failed(pod: &str, reason: &str) -> ClusterState {
    let (state, failed_reason) = (Some("failed".to_owned()), Some(reason.to_owned()));
    ClusterState { pod: pod.to_owned(), state, failed_reason, ..ClusterState::default() }
}

impl Actor for Pusher {
    type Context = Context<Self>;
}

impl Handler<Assignment> for Pusher {
    type Result = ();

    fn handle(&mut self, assignment: Assignment, context: &mut Context<Self>) {
        if self.assignment.as_ref().is_none_or(|earlier| earlier.pod != assignment.pod) {
            if let Some(call) = self.session.take().and_then(|session| session.call) {
                context.cancel_future(call);
            }
            if let PodState::Up { address, .. } = assignment.pod {
                let now = Instant::now();
                self.session = Some(Session {
                    collector: Collector::new(self.client.clone(), address),
                    ledger: Ledger::new(now),
                    observed: None,
                    fresh: false,
                    call: None,
                    last_step: (now, Purpose::Change),
                    next_look: now,
                    failures: 0,
                    retry: RetryDelay::new(FIRST_RETRY, SLOWEST_LOOK),
                });
            }
        }
        self.assignment = Some(assignment);
    }
}

impl Supervised for Pusher {
    type Mail = Assignment;

    fn act(&mut self, context: &mut Context<Self>) {
        if let Some(Assignment { pod: PodState::Down(reason), .. }) = &self.assignment {
            return self.report_trouble(Contact::Down(reason.clone()));
        }
        let Some(session) = &self.session else { return };
        let (next_look, due) = (session.next_look, session.next_look <= Instant::now());
        if session.call.is_some() {
            return;
        }
        if due && !session.fresh {
            self.call(None, context);
        } else if !self.deliver(context) {
            self.alarm.set(next_look - Instant::now(), context);
        }
    }
}
