//! The dealings with one collector process: poll it, take one step, and poll it again.

use std::{
    collections::BTreeSet,
    sync::Arc,
    time::{Duration, Instant},
};

use fleet_collector::{
    Action, ClientError, Config, Decision, DeliveryState, Observation, Outputs, Postponed, Purpose, Quirks, Step,
    StepPlanner, desired_config, requests,
};
use fleet_model::{
    RetryDelay, SubscriptionKey, TargetKey,
    assignment::{DesiredPodState, PodReport, RestartReason, RestartRequest, SyncState},
    health::{Cause, Fault, TargetHealth},
    output::OutputHealth,
    pod::{Collector, CollectorInstance},
    usage::PodUsage,
};

use crate::{Effect, Event, report, turn::Turn, usage::UsageMeter};

/// After a step, the collector is polled again after as long as has passed since that step, starting with this.
const QUICKEST_POLL: Duration = Duration::from_millis(10);
/// The longest wait for a poll while a device is about to answer.
const POLL_WHILE_EXPECTING: Duration = Duration::from_millis(250);
/// The longest wait for a poll while changes are outstanding.
const POLL_WHILE_SYNCING: Duration = Duration::from_secs(1);
/// How soon to decide again while another pod has the trial of a login, or its turn to edit.
const ASK_OTHER_PODS_AGAIN: Duration = Duration::from_millis(50);
/// While a pod fills, polls come far more often than anyone reads these figures.
const ACTIVITY_PERIOD: Duration = Duration::from_secs(1);
/// This is a small part of the time that a hold lasts.
const RENEWAL_PERIOD: Duration = Duration::from_secs(1);
const FIRST_RETRY: Duration = Duration::from_millis(100);
const LONGEST_RETRY: Duration = Duration::from_secs(5);
/// A collector's container runs a moment before it listens.
const FAILURES_TOLERATED: u32 = 4;
/// A call that fails after this long has timed out, which is no such moment.
const SLOW_FAILURE: Duration = Duration::from_secs(2);

const HUNG: &str = "the device never answered Capabilities, which blocked the collector; it is tried again later, \
                    or at once after a change to its address or profile, or a suspension";
const UNRESOLVED: &str = "its settings cannot be resolved, and this pod has no earlier ones";

enum Phase {
    /// A poll is under way. After a calm, it carries what was seen then.
    Polling { since: Instant, calm: Option<Observation> },
    /// A step is under way.
    Sending { since: Instant },
    /// A poll has just come in, so any step may rest on it.
    Deciding(Observation),
    /// Something is outstanding. Targets may be posted on the last poll, but nothing may be replaced on it.
    Waiting { observed: Observation, next_poll: Instant },
    /// Nothing is called for, until the assignment or the collector changes.
    Calm { observed: Observation, next_poll: Instant },
    /// The last call failed, or there has been none.
    BackingOff { until: Instant },
}

/// Counts calls of one sort that have failed in a row.
struct Failures {
    count: u32,
    retry: RetryDelay,
}

impl Failures {
    fn none() -> Self {
        Self { count: 0, retry: RetryDelay::new(FIRST_RETRY, LONGEST_RETRY) }
    }

    /// Returns how long to wait.
    fn add(&mut self) -> Duration {
        self.count += 1;
        self.retry.advance()
    }
}

/// A decision, with what it was made on.
struct PlannedStep {
    observed: Observation,
    desired: Config,
    decision: Decision,
    hung_device: Option<TargetKey>,
    awaits_edit_turn: bool,
    postponed: Postponed,
}

pub struct CollectorSession {
    pub instance: CollectorInstance,
    pub last_answer: Instant,
    phase: Phase,
    delivery: DeliveryState,
    outputs: Outputs,
    next_activity: Instant,
    next_renewal: Instant,
    usage: UsageMeter,
    has_answered: bool,
    last_step: Instant,
    /// Whether the last step was the first half of a rerun.
    is_rerunning: bool,
    /// The two sorts are counted apart, since a collector that answers is collecting whatever it refuses.
    unanswered: Failures,
    refused: Failures,
    last_refusal: Option<Arc<str>>,
}

impl CollectorSession {
    pub fn new(collector: &Collector, now: Instant) -> Self {
        Self {
            instance: collector.instance.clone(),
            last_answer: now,
            phase: Phase::BackingOff { until: now },
            delivery: DeliveryState::new(Quirks::of(collector.capabilities.version), now),
            outputs: Outputs::new(now),
            next_activity: now,
            next_renewal: now,
            usage: UsageMeter::default(),
            has_answered: false,
            last_step: now,
            is_rerunning: false,
            unanswered: Failures::none(),
            refused: Failures::none(),
            last_refusal: None,
        }
    }

    /// Ends a calm, since something has changed that no poll shows.
    pub fn wake(&mut self) {
        match &mut self.phase {
            Phase::Polling { calm, .. } => *calm = None,
            Phase::Calm { observed, next_poll } => {
                self.phase = Phase::Waiting { observed: observed.clone(), next_poll: *next_poll }
            }
            _ => {}
        }
    }

    /// Returns a new report, if there may be anything new to say.
    pub fn advance(&mut self, events: Vec<Event>, turn: &mut Turn<'_, '_>) -> Option<PodReport> {
        let mut unreachable = None;
        for event in events {
            match event {
                Event::Polled(Ok(observed)) => self.take_observation(observed, turn),
                Event::Sent(Ok(())) => {
                    self.refused = Failures::none();
                    self.poll(None, turn);
                }
                Event::Polled(Err(error)) | Event::Sent(Err(error)) => {
                    unreachable = self.take_failure(&error, turn.now);
                }
                Event::Handshake { target, answered } => self.delivery.end_handshake(&target, answered, turn.now),
                Event::SinkChecked(sink, result) => {
                    self.outputs.end_check(&sink, result, turn.now);
                    if self.has_output_news(turn) {
                        self.wake();
                    }
                }
                Event::Plugin(event) => {
                    self.outputs.note_plugin_event(&event, turn.now);
                    self.delivery.note_plugin_event(event, turn.now);
                    self.wake();
                }
                Event::Assigned(_) => {}
            }
        }
        match &self.phase {
            Phase::Polling { .. } | Phase::Sending { .. } => {}
            Phase::Deciding(observed) => return Some(self.decide(observed.clone(), true, turn)),
            Phase::Waiting { observed, next_poll } if turn.now < *next_poll => {
                return Some(self.decide(observed.clone(), false, turn));
            }
            Phase::Calm { next_poll: time, .. } | Phase::BackingOff { until: time } if turn.now < *time => {
                turn.effects.push(Effect::WakeAt(*time));
            }
            Phase::Calm { observed, .. } => self.poll(Some(observed.clone()), turn),
            Phase::Waiting { .. } | Phase::BackingOff { .. } => self.poll(None, turn),
        }
        let fault = unreachable?;
        Some(report::unavailable(turn.last_report, turn.assignment, SyncState::Unreachable(fault.clone()), &fault))
    }

    fn poll(&mut self, calm: Option<Observation>, turn: &mut Turn<'_, '_>) {
        self.phase = Phase::Polling { since: turn.now, calm };
        let renews_hold = turn.assignment.hold && self.next_renewal <= turn.now;
        if renews_hold {
            self.next_renewal = turn.now + RENEWAL_PERIOD;
        }
        turn.effects.push(Effect::Poll { with_open_streams: self.delivery.needs_open_streams(), renews_hold });
    }

    fn take_observation(&mut self, observed: Observation, turn: &mut Turn<'_, '_>) {
        let now = turn.now;
        self.unanswered = Failures::none();
        self.last_answer = now;
        if !self.has_answered {
            self.has_answered = true;
            turn.quarantine.recall(&observed.stored, now);
            turn.effects.push(Effect::FollowPlugins);
        }
        let repeats_calm = matches!(&self.phase, Phase::Polling { calm: Some(calm), .. } if observed.repeats(calm));
        if !repeats_calm {
            self.delivery.observe_config(&observed, turn.assignment.dialling.login_timeout, now);
        }
        let streams_changed = self.delivery.observe_streams(&observed, turn.limits.breaker, now);
        self.outputs.observe(&observed, now);
        turn.effects.extend(self.outputs.begin_checks(now).into_iter().map(Effect::CheckSink));
        self.publish_figures(&observed, turn);
        self.phase = if repeats_calm && !streams_changed && !self.has_output_news(turn) {
            Phase::Calm { observed, next_poll: self.next_poll(true, turn) }
        } else {
            Phase::Deciding(observed)
        };
    }

    fn publish_figures(&mut self, observed: &Observation, turn: &mut Turn<'_, '_>) {
        if turn.now < self.next_activity {
            return;
        }
        self.next_activity = turn.now + ACTIVITY_PERIOD;
        let streams = self.delivery.activity();
        turn.effects.push(Effect::ShowActivity(Arc::clone(&streams)));
        if let Some(used) = self.usage.observe(&observed.counters, turn.now) {
            turn.effects.push(Effect::Usage(PodUsage { ordinal: turn.last_report.ordinal, used, streams }));
        }
    }

    fn has_output_news(&self, turn: &Turn<'_, '_>) -> bool {
        let reported = &turn.last_report.outputs;
        !self.outputs.is_settled() || self.outputs.health(turn.now).any(|(key, now)| reported.get(key) != Some(&now))
    }

    /// Returns the fault, once it is worth reporting.
    fn take_failure(&mut self, error: &ClientError, now: Instant) -> Option<Fault> {
        let (Phase::Polling { since, .. } | Phase::Sending { since }) = self.phase else { return None };
        if matches!((&self.phase, error), (Phase::Sending { .. }, ClientError::Refused { .. })) {
            self.phase = Phase::BackingOff { until: now + self.refused.add() };
            self.last_refusal = Some(error.to_string().into());
            return None;
        }
        self.phase = Phase::BackingOff { until: now + self.unanswered.add() };
        let is_lasting = self.unanswered.count > FAILURES_TOLERATED || now - since > SLOW_FAILURE;
        is_lasting.then(|| Fault::new(Cause::PodUnreachable, error))
    }

    fn next_poll(&self, synced: bool, turn: &Turn<'_, '_>) -> Instant {
        let mut wait =
            (self.last_answer - self.last_step.min(self.last_answer)).clamp(QUICKEST_POLL, self.delivery.poll_period());
        if self.delivery.expects_news(turn.now) || self.outputs.has_trial() {
            wait = wait.min(POLL_WHILE_EXPECTING);
        } else if !synced || turn.assignment.hold || self.delivery.awaits_open_streams() || self.outputs.is_watchful() {
            wait = wait.min(POLL_WHILE_SYNCING);
        }
        // Many streams may fall due within moments of each other, and one poll serves them all.
        let deadline =
            self.delivery.next_deadline(self.last_answer).map(|it| it.max(self.last_answer + POLL_WHILE_EXPECTING));
        deadline.into_iter().fold(self.last_answer + wait, Instant::min)
    }

    /// `fresh` says whether the poll has only just come in.
    fn decide(&mut self, observed: Observation, fresh: bool, turn: &mut Turn<'_, '_>) -> PodReport {
        let now = turn.now;
        let Some(state) = &turn.assignment.desired else {
            let report = report::inventory(turn.last_report, turn.assignment, &observed);
            self.wait(observed, self.next_poll(true, turn), None, turn);
            return report;
        };
        let mut plan = self.plan(state, observed.clone(), turn);
        if plan.decision.synced && fresh {
            turn.quarantine.note_survival(now);
        }
        if plan.decision.step.is_none() && plan.decision.synced {
            self.refused = Failures::none();
        }
        let report = self.report(state, &plan, turn);
        let is_at_rest = plan.decision.is_at_rest() && !plan.awaits_edit_turn && !plan.postponed.is_draining;
        let mut next_poll = self.next_poll(report.sync == SyncState::Synced, turn);
        if !plan.decision.handshakes.is_empty() {
            // The device is about to answer, and its dial would have to wait for a poll that began now.
            let at_the_latest = self.last_answer + self.delivery.poll_period();
            next_poll = next_poll.max(now + POLL_WHILE_EXPECTING).min(at_the_latest);
        }
        self.start_handshakes(&mut plan.decision, turn);

        let awaits_other_pods = plan.decision.awaits_trial || plan.awaits_edit_turn;
        match plan.decision.step {
            Some(step) if step.replaces_all() && !fresh => self.poll(None, turn),
            Some(mut step) => match turn.pace(&mut step) {
                Ok(()) => self.send(step, &plan.observed, turn),
                Err(again) => self.wait(observed, next_poll, Some(again), turn),
            },
            None if is_at_rest && self.delivery.is_calm() && turn.quarantine.is_empty() => {
                self.phase = Phase::Calm { observed, next_poll };
                turn.effects.push(Effect::WakeAt(next_poll));
            }
            None => self.wait(observed, next_poll, awaits_other_pods.then(|| now + ASK_OTHER_PODS_AGAIN), turn),
        }
        report
    }

    fn wait(
        &mut self,
        observed: Observation,
        next_poll: Instant,
        decide_again: Option<Instant>,
        turn: &mut Turn<'_, '_>,
    ) {
        self.phase = Phase::Waiting { observed, next_poll };
        turn.effects.push(Effect::WakeAt(decide_again.map_or(next_poll, |again| again.min(next_poll))));
    }

    fn plan(&mut self, state: &DesiredPodState, mut observed: Observation, turn: &mut Turn<'_, '_>) -> PlannedStep {
        let now = turn.now;
        let dialling = turn.assignment.dialling;
        let mut desired = desired_config(state, &observed.stored, turn.capabilities);
        self.delivery.unmask(&mut observed, &mut desired);

        let hung_device = self.delivery.blocked_by(&observed, dialling.login_timeout, now).cloned();
        if let Some(device) = &hung_device {
            turn.quarantine.note_hung_device(device, &desired, now);
        }
        turn.quarantine.filter(&mut desired, now);
        if desired.shared.outputs.is_empty() && !desired.shared.inputs.is_empty() {
            // The collector refuses inputs while it has no output at all.
            desired.shared_mut().inputs.clear();
        }
        let postponed = self.outputs.follow(&mut desired, now);
        self.outputs.set_on_trial(&state.outputs_on_trial);
        let last_known = |key: &TargetKey| state.targets.get(key)?.last_known.as_deref();
        self.delivery.follow(&mut desired, &observed, &turn.assignment.pod.name, last_known, turn.limits.breaker, now);
        turn.streamed_before.retain(|key| state.targets.contains_key(key) || desired.targets.contains_key(key));
        let has_streamed = |key: &&TargetKey| last_known(key).is_some_and(TargetHealth::has_flowing_stream);
        turn.streamed_before.extend(desired.targets.keys().filter(has_streamed).cloned());
        let awaits_edit_turn = turn.pace_edits(&mut desired, &observed);

        let planner = StepPlanner {
            desired: &desired,
            observed: &observed,
            delivery: &self.delivery,
            breaker: turn.limits.breaker,
            streamed_before: turn.streamed_before,
            handshake_first: dialling.handshake_first,
            inherited: turn.capabilities.made_by_go_operator,
            now,
        };
        let decision = planner.decide();
        PlannedStep { observed, desired, decision, hung_device, awaits_edit_turn, postponed }
    }

    fn start_handshakes(&mut self, decision: &mut Decision, turn: &mut Turn<'_, '_>) {
        for target in &decision.handshakes {
            self.delivery.begin_handshake(target);
        }
        if !decision.handshakes.is_empty() {
            turn.effects.push(Effect::Handshake(std::mem::take(&mut decision.handshakes)));
        }
    }

    fn send(&mut self, step: Step, observed: &Observation, turn: &mut Turn<'_, '_>) {
        let now = turn.now;
        self.delivery.record(&step, observed, turn.streamed_before, turn.limits.breaker, now);
        if let Action::Apply(config) = &step.action {
            turn.quarantine.note_apply(config, now);
        }
        self.last_step = now;
        self.is_rerunning = step.purpose == Purpose::Rerun;
        self.phase = Phase::Sending { since: now };
        turn.effects.push(Effect::Send { step: step.kind, requests: requests(step, &observed.stored) });
    }

    fn report(&self, state: &DesiredPodState, plan: &PlannedStep, turn: &mut Turn<'_, '_>) -> PodReport {
        let PlannedStep { observed, desired, decision, .. } = plan;
        let pod = &turn.assignment.pod.name;
        let login_timeout = turn.assignment.dialling.login_timeout;
        let health = |key: &TargetKey| {
            let down = |cause, message| {
                TargetHealth::down(pod.clone(), &streams_of(state, key, observed), &Fault::new(cause, message))
            };
            match self.delivery.health(pod, key, observed, decision.waiting.get(key)) {
                _ if self.delivery.is_overdue(key, login_timeout, turn.now) => down(Cause::DeviceHangs, HUNG),
                Some(health) => health,
                None if turn.quarantine.holds_target(key, turn.now) => down(Cause::DeviceHangs, HUNG),
                None if observed.running.contains_key(key) => report::unjudged(pod, key, observed),
                None => down(Cause::SettingsUnresolved, UNRESOLVED),
            }
        };
        let sync = match &self.last_refusal {
            Some(refusal) if self.refused.count > FAILURES_TOLERATED => SyncState::Refusing(Arc::clone(refusal)),
            _ if let Some(error) = &observed.counters_error => SyncState::Refusing(error.to_string().into()),
            _ if plan.postponed.is_draining => SyncState::Syncing,
            _ if decision.synced && !plan.awaits_edit_turn && !turn.quarantine.is_investigating() => SyncState::Synced,
            // Between the two halves of a rerun, the collector lacks something by design.
            _ if self.is_rerunning && turn.last_report.revision == turn.assignment.revision => {
                turn.last_report.sync.clone()
            }
            _ => SyncState::Syncing,
        };
        let restart = plan.hung_device.clone().map(RestartReason::DeviceHangs).or(plan.postponed.restart.clone());
        let restart = restart.map(|reason| RestartRequest { pod_uid: self.instance.pod_uid.clone(), reason });
        // An output that is about to start has no health yet.
        let unjudged = desired.shared.outputs.keys().map(|key| (key, OutputHealth::Unjudged));
        let outputs = unjudged.chain(self.outputs.health(turn.now)).map(|(key, health)| (key.clone(), health));
        let report = PodReport {
            sync,
            removing: Arc::new(observed.being_removed().cloned().collect()),
            plugin_faults: Arc::new(
                self.delivery.plugin_faults(desired).chain(turn.quarantine.held_plugins(turn.now)).collect(),
            ),
            policies: report::policy_states(turn.assignment, observed, health),
            files_in_use: report::files_in_use(&observed.stored),
            outputs: Arc::new(outputs.collect()),
            restart,
            ..report::with_targets(turn.last_report, turn.assignment, observed.targets(), health)
        };
        let flowing = report.targets.iter().filter(|(_, health)| health.has_flowing_stream());
        turn.streamed_before.extend(flowing.map(|(key, _)| key.clone()));
        report
    }
}

/// The streams that a Target, or a device that dials out, should have or still has.
fn streams_of(state: &DesiredPodState, key: &TargetKey, observed: &Observation) -> BTreeSet<SubscriptionKey> {
    let type_ = observed.stored.tunnel.connected.get(key);
    let policies =
        state.policies.iter().filter(|it| type_.is_some_and(|type_| it.pattern.matches(key.as_str(), type_)));
    let wishes = state.targets.get(key).into_iter().chain(policies.map(|policy| &policy.target));
    let running = observed.running.get(key).into_iter().flat_map(|running| running.subscriptions.iter());
    wishes.flat_map(|target| target.subscriptions.iter()).chain(running).cloned().collect()
}
