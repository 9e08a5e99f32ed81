//! The Pusher: one for each pod. It looks, takes the step that the collector crate chooses, and
//! looks again, so a slow pod delays only itself.

mod focus;
mod reporting;

use std::{rc::Rc, sync::Arc, time::Duration};

use actix::{Actor, ActorFutureExt, ActorStreamExt, AsyncContext, Context, Handler, SpawnHandle, fut::wrap_stream};
use fleet_collector::{
    Access, Action, Collector, Error, Ledger, Logins, Observation, Purpose, Quarantine, Situation, Step, Target,
};
use fleet_supervision::{ActorId, Address, Alarm, Child, Outbox, RetryDelay, Supervised, Supervisor, Vitals};
use futures::{StreamExt, stream::FuturesUnordered};
use parking_lot::Mutex;
use tokio::time::Instant;

use self::{
    focus::Focus,
    reporting::{Findings, Reporting},
};
use crate::{Assignment, ClusterMail, Contact, Life, Metrics, PodState};

/// The pod is read again after as long as has passed since the last step, within these bounds:
/// a stream opens in milliseconds, and at rest a device's failure should show within seconds.
const QUICKEST_LOOK: Duration = Duration::from_millis(10);
const SLOWEST_LOOK: Duration = Duration::from_secs(5);
/// At rest, how often what the pod stores is read too, and not only what it runs.
const FULL_LOOK: Duration = Duration::from_secs(30);
/// How soon to decide again while waiting for the pace, or for another pod's login.
const SOON: Duration = Duration::from_millis(50);
const FIRST_RETRY: Duration = Duration::from_millis(100);
/// A collector's container runs a moment before it listens.
const FAILURES_TOLERATED: u32 = 4;
const FAILURE_TOLERATED_FOR: Duration = Duration::from_secs(2);

/// What all Pushers share.
#[derive(Clone)]
pub struct Pushers {
    pub supervisor: Supervisor,
    /// Two pods, or two Clusters, lock an account together.
    pub logins: Arc<Mutex<Logins>>,
    pub metrics: Metrics,
}

impl Pushers {
    /// Starts the Pusher of a pod, which reports to `cluster`.
    pub fn start(
        &self,
        namespace: &str,
        pod: String,
        ordinal: usize,
        cluster: Address<ClusterMail>,
    ) -> (Address<Assignment>, Child) {
        let (address, cluster, shared) = (Address::default(), Rc::new(Outbox::new(cluster)), self.clone());
        let child =
            self.supervisor.spawn(ActorId::new("Pusher", namespace, &pod), address.clone(), move |vitals| Pusher {
                reporting: Reporting::new(pod.clone(), ordinal, Rc::clone(&cluster)),
                shared: shared.clone(),
                vitals,
                assignment: None,
                session: None,
                quarantine: Quarantine::default(),
                lost: None,
                alarm: Alarm::default(),
            });
        (address, child)
    }
}

/// The dealings with one life of one collector.
struct Session {
    life: Life,
    /// With the access that it was made for.
    collector: Option<(Option<Arc<Access>>, Collector)>,
    ledger: Ledger,
    /// What was seen after the last step. `None` once that is too old to act on.
    observed: Option<Rc<Observation>>,
    /// Whether `observed` has only just come in.
    fresh: bool,
    focus: Focus,
    call: Option<SpawnHandle>,
    plugin_states: Option<SpawnHandle>,
    last_step: (Instant, Purpose),
    last_answer: Instant,
    last_full_look: Instant,
    /// When to look next, if nothing changes before.
    next_look: Instant,
    failures: u32,
    retry: RetryDelay,
}

struct Pusher {
    shared: Pushers,
    vitals: Arc<Vitals>,
    assignment: Option<Assignment>,
    session: Option<Session>,
    quarantine: Quarantine,
    /// The last collector that ran, and when it last answered.
    lost: Option<(Life, Instant)>,
    reporting: Reporting,
    alarm: Alarm,
}

impl Pusher {
    fn change_pod(&mut self, life: Option<&Life>, context: &mut Context<Self>) {
        if let Some(session) = self.session.take() {
            session.call.into_iter().chain(session.plugin_states).for_each(|task| _ = context.cancel_future(task));
            self.lost = Some((session.life, session.last_answer));
        }
        let Some(life) = life else { return };
        if let Some((before, alive)) = self.lost.take()
            && (before.uid == life.uid && before.restarts < life.restarts && !life.after_kill)
        {
            tracing::warn!("the collector crashed; what it was given last returns one at a time");
            self.quarantine.crashed(alive);
        }
        let now = Instant::now();
        self.session = Some(Session {
            life: life.clone(),
            collector: None,
            ledger: Ledger::new(now),
            observed: None,
            fresh: false,
            focus: Focus::Whole,
            call: None,
            plugin_states: None,
            last_step: (now, Purpose::Change),
            last_answer: now,
            last_full_look: now,
            next_look: now,
            failures: 0,
            retry: RetryDelay::new(FIRST_RETRY, SLOWEST_LOOK),
        });
    }

    /// Takes a step, if there is one, and then looks.
    fn call(&mut self, step: Option<Step>, context: &mut Context<Self>) {
        let (Some(session), Some(Assignment { pod: PodState::Up { access, .. }, .. })) =
            (&mut self.session, &self.assignment)
        else {
            return;
        };
        let started = Instant::now();
        if let Some(step) = &step {
            tracing::debug!(step = step.label, targets = step.targets.len(), "sending");
            self.shared.metrics.steps.inc();
            session.ledger.record(step, &mut self.shared.logins.lock());
            session.last_step = (started, step.purpose);
            if let Action::Apply(config) = &step.action {
                self.quarantine.applying(config, started);
            }
        }
        let known = session.collector.clone().filter(|(earlier, _)| earlier == access);
        let (address, access) = (session.life.address, access.clone());
        let glance = known.is_some()
            && session.focus.is_calm()
            && step.is_none()
            && started - session.last_full_look < FULL_LOOK;
        if !glance {
            session.last_full_look = started;
        }
        let step = step.zip(session.observed.take());
        let call = actix::fut::wrap_future(async move {
            let mut collector = known.map_or_else(|| Collector::new(address, access.as_deref()), |(_, it)| Ok(it))?;
            if let Some((step, observed)) = step {
                collector.take(step, &observed.stored).await?;
            }
            let observed = if glance { collector.glance().await } else { collector.observe().await };
            Ok((observed?, access, collector))
        });
        let call = call.map(move |result, pusher: &mut Self, context| pusher.answered(result, started, context));
        session.call = Some(context.spawn(call));
    }

    fn answered(
        &mut self,
        result: Result<(Observation, Option<Arc<Access>>, Collector), Error>,
        started: Instant,
        context: &mut Context<Self>,
    ) {
        let (Some(session), Some(assignment), now) = (&mut self.session, &self.assignment, Instant::now()) else {
            return;
        };
        session.call = None;
        match result {
            Ok((observed, access, collector)) => {
                if session.plugin_states.is_none() {
                    self.quarantine.recall(&observed.stored, now);
                    let states =
                        wrap_stream(collector.plugin_states()).map(|(key, failure), pusher: &mut Self, context| {
                            pusher.session.iter_mut().for_each(|it| {
                                it.ledger.set_plugin_failure(key.clone(), Clone::clone(&failure), Instant::now());
                                it.focus = Focus::Whole;
                            });
                            pusher.alarm.set(Duration::ZERO, context);
                        });
                    session.plugin_states = Some(context.spawn(states.finish()));
                }
                session.focus.observe(&observed);
                if !session.focus.is_calm() {
                    session.ledger.observe(&observed, &mut self.shared.logins.lock(), now);
                }
                let rest = now + (now - session.last_step.0).clamp(QUICKEST_LOOK, SLOWEST_LOOK);
                (session.next_look, session.last_answer) =
                    (session.ledger.next_due().map_or(rest, |due| due.min(rest)), now);
                (session.collector, session.observed, session.fresh) =
                    (Some((access, collector)), Some(Rc::new(observed)), true);
                self.vitals.succeeded();
            }
            Err(error) => {
                (session.failures, session.focus) = (session.failures + 1, Focus::Whole);
                session.next_look = now + session.retry.advance();
                if session.failures > FAILURES_TOLERATED || now - started > FAILURE_TOLERATED_FOR {
                    self.reporting.trouble(assignment, Contact::Failing(error.to_string()));
                }
            }
        }
        self.act(context);
    }

    /// Acts on an observation. If it sends nothing, returns when to act again.
    fn deliver(&mut self, context: &mut Context<Self>) -> Option<Instant> {
        let (assignment, session, now) = (self.assignment.as_ref()?, self.session.as_mut()?, Instant::now());
        let Some(observed) = session.observed.clone() else { return Some(session.next_look) };
        let fresh = std::mem::take(&mut session.fresh);
        let (Some(wanted), PodState::Up { equipment, .. }) = (&assignment.wanted, &assignment.pod) else {
            self.reporting.inventory(assignment, &observed);
            return Some(session.next_look);
        };
        let (wanted, observed, narrowed) = match &session.focus {
            Focus::Calm(_) => return Some(session.next_look),
            Focus::Newcomers(newcomers) => (newcomers, Rc::new(observed.without_targets()), true),
            Focus::Whole => (wanted, observed, false),
        };
        let mut config = wanted.config(&observed.stored, equipment);
        let culprit = session.ledger.wedged_by(&observed);
        culprit.inspect(|culprit| self.quarantine.wedged(culprit, &config, now));
        self.quarantine.filter(&mut config, now);
        session.ledger.keep_to(&config, now);
        let handshake_first = assignment.dialling.handshake_first;
        let mut decision = Situation {
            wanted: &config,
            observed: &observed,
            ledger: &session.ledger,
            logins: &self.shared.logins.lock(),
            handshake_first,
        }
        .decide();

        if narrowed && !decision.only_dials(&session.ledger) {
            session.focus = Focus::Whole;
            return self.deliver(context);
        }
        if decision.settled && fresh {
            self.quarantine.survived(now);
        }
        decision.settled &= !self.quarantine.is_investigating();
        if decision.step.is_none() {
            session.failures = 0;
            session.retry.reset();
        }
        // A new Target is not kept waiting for a report, which the look after its step will give.
        let hurrying = narrowed || (!fresh && decision.has_work());
        // A step that keeps being refused is still a failure after a good look. And between the
        // two halves of a rerun, the pod lacks something by design.
        if !hurrying
            && session.failures <= FAILURES_TOLERATED
            && !(decision.step.is_some() && session.last_step.1 == Purpose::Rerun)
        {
            let findings = Findings {
                observed: &observed,
                config: &config,
                decision: &decision,
                ledger: &session.ledger,
                culprit,
            };
            self.reporting.progress(assignment, &findings, &self.quarantine);
        }
        if !decision.settled {
            session.next_look = session.next_look.min(session.focus.busy_look(session.last_answer, now));
        } else if !hurrying && decision.is_at_rest() && session.ledger.is_calm() && self.quarantine.is_empty() {
            session.focus = Focus::Calm(observed);
        }
        Self::shake_hands(session, decision.handshakes, context);

        let (again, pace) = (session.next_look, assignment.dialling.pace.as_deref());
        // An apply replaces everything, so it is never built on an old look. A new Target need not wait for one.
        if !fresh && decision.step.as_ref().is_some_and(Step::replaces_all) {
            self.call(None, context);
            return None;
        }
        match decision.step.map(|step| step.paced(|| pace.is_none_or(|pace| pace.check().is_ok()))) {
            Some(Some(step)) => self.call(Some(step), context),
            None if !decision.impatient => return Some(again),
            Some(None) | None => return Some(again.min(now + SOON)),
        }
        None
    }

    fn shake_hands(session: &mut Session, targets: Vec<Target>, context: &mut Context<Self>) {
        let count = targets.len();
        let asking = targets.into_iter().inspect(|target| session.ledger.begin_handshake(target));
        let asking: FuturesUnordered<_> =
            asking.map(async |target| (fleet_collector::answers(&target).await, target)).collect();
        if count > 0 {
            let answers = wrap_stream(asking.ready_chunks(count)).map(|answers, pusher: &mut Self, context| {
                for (answered, target) in answers {
                    pusher
                        .session
                        .iter_mut()
                        .for_each(|session| session.ledger.end_handshake(&target, answered, Instant::now()));
                }
                pusher.act(context);
            });
            context.spawn(answers.finish());
        }
    }
}

impl Actor for Pusher {
    type Context = Context<Self>;
}

impl Handler<Assignment> for Pusher {
    type Result = ();

    fn handle(&mut self, assignment: Assignment, context: &mut Context<Self>) {
        if self.session.as_ref().map(|session| &session.life) != assignment.pod.life() {
            self.change_pod(assignment.pod.life(), context);
        }
        if let (Some(session), Some(earlier)) = (&mut self.session, &self.assignment) {
            session.focus.reassign(earlier, &assignment);
        }
        self.assignment = Some(assignment);
    }
}

impl Supervised for Pusher {
    type Mail = Assignment;

    fn act(&mut self, context: &mut Context<Self>) {
        if let Some(assignment @ Assignment { pod: PodState::Down(reason), .. }) = &self.assignment {
            return self.reporting.trouble(assignment, Contact::Down(reason.clone()));
        }
        let Some(session) = self.session.as_ref().filter(|session| session.call.is_none()) else { return };
        if session.next_look <= Instant::now() && !session.fresh {
            self.call(None, context);
        } else if let Some(again) = self.deliver(context) {
            self.alarm.set(again - Instant::now(), context);
        }
    }
}
