//! Runs a script one step at a time.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use fleet_model::{
    Ordinal,
    assignment::DialSettings,
    cluster::{ClusterView, Handover, PlacementParams},
    health::{Cause, TargetState},
};

use crate::{
    Event, Namespace, Network, Script, Trace, Violation,
    fleet::{self, Intent},
    judge::{Judge, Situation},
    kubernetes::Kubernetes,
    log::Log,
    operator::{Operator, PodAccess, PodRecord, StatusStore},
};

/// The judge looks at least this often, even when nothing happens.
const LONGEST_STEP: Duration = Duration::from_secs(1);

/// How a run that broke no rule ended.
#[derive(Debug, PartialEq, Eq)]
pub struct Outcome {
    pub duration: Duration,
    pub steps: u64,
    /// What the stored status of each device says.
    pub statuses: Vec<Option<(TargetState, Option<Cause>)>>,
}

enum OperatorState {
    Down { until: Instant },
    Running(Box<Operator>),
}

struct World<'a, N> {
    script: &'a Script,
    network: &'a mut N,
    kubernetes: Kubernetes,
    operator: OperatorState,
    statuses: StatusStore,
    records: BTreeMap<Ordinal, PodRecord>,
    intent: Intent,
    /// Whether the running operator has the plan for `intent`.
    is_plan_sent: bool,
    unreadable_until: Instant,
    judge: Judge,
    log: Log,
}

/// Runs until the script has ended and the fleet has settled, or until a check fails.
pub fn run(script: &Script, network: &mut impl Network, trace: Trace) -> Result<Outcome, Violation> {
    let start = network.now();
    let log = Log { trace, start };
    let intent = Intent::new(script.devices.len(), script.has_sink().then(|| network.sink_address()));
    let mut world = World {
        script,
        network,
        kubernetes: Kubernetes::new(script.pods),
        operator: OperatorState::Down { until: start },
        statuses: StatusStore::default(),
        records: BTreeMap::new(),
        intent,
        is_plan_sent: false,
        unreadable_until: start,
        judge: Judge::new(script, log),
        log,
    };
    let mut events = script.events.iter().map(|(time, event)| (start + *time, event)).peekable();
    let mut steps = 0;
    loop {
        let now = world.network.now();
        while let Some((_, event)) = events.next_if(|(time, _)| *time <= now) {
            world.bring_about(event, now);
        }
        world.step()?;
        steps += 1;
        if events.peek().is_none() && world.judge.is_settled(now) {
            return Ok(Outcome { duration: now - start, steps, statuses: world.final_statuses() });
        }
        let next = world.next_event(now).into_iter().chain(events.peek().map(|(time, _)| *time));
        world.network.wait_until(next.fold(now + LONGEST_STEP, Instant::min));
    }
}

impl<N: Network> World<'_, N> {
    fn bring_about(&mut self, event: &Event, now: Instant) {
        self.log.write(now, format_args!("=== {event:?}"));
        self.judge.note_event(event, now);
        match event.clone() {
            Event::Become(devices, condition) => {
                devices.for_each(|device| self.network.set_condition(device, condition));
            }
            Event::FreezeStreams(devices) => devices.for_each(|device| self.network.freeze_streams(device)),
            Event::Sink(condition) => self.network.set_sink(condition),
            Event::Deselect(devices) => self.edit_intent().selected.retain(|device| !devices.contains(device)),
            Event::Select(devices) => self.edit_intent().selected.extend(devices),
            Event::EditSubscription => self.edit_intent().edit_subscription(),
            Event::EditProfile => self.edit_intent().profile_edits += 1,
            Event::LoseChanges { pod, count } => self.network.lose_changes(pod, count),
            Event::KillCollector { pod, exit, down_for } => self.kubernetes.kill(pod, exit, down_for, self.network),
            Event::DeletePod { pod, down_for } => self.kubernetes.delete(pod, down_for, self.network),
            Event::Evict(pod) => self.kubernetes.evict(pod, now),
            Event::RollOut => self.kubernetes.template += 1,
            Event::Partition { pod, lasts } => self.kubernetes.partition(pod, now + lasts),
            Event::Scale(replicas) => self.kubernetes.replicas = replicas,
            Event::RestartOperator { down_for, unreadable_for } => {
                self.operator = OperatorState::Down { until: now + down_for };
                self.unreadable_until = if unreadable_for.is_zero() { now } else { now + down_for + unreadable_for };
            }
            Event::DenyStatuses { namespace, lasts } => {
                self.statuses.deny(namespace, now + lasts);
                if let (Namespace::Neighbour, OperatorState::Running(operator)) = (namespace, &mut self.operator) {
                    operator.status_writer.change_neighbours(now);
                }
            }
        }
    }

    fn edit_intent(&mut self) -> &mut Intent {
        self.is_plan_sent = false;
        &mut self.intent
    }

    fn step(&mut self) -> Result<(), Violation> {
        let now = self.network.now();
        if matches!(self.operator, OperatorState::Down { until } if until <= now) {
            self.operator = OperatorState::Running(Operator::start().into());
            self.is_plan_sent = false;
        }
        self.kubernetes.advance(self.network);
        self.advance_operator(now);
        let situation = Situation {
            streams: self.network.open_streams(),
            refusing_devices: self.network.refusing_devices(),
            last_arrival: self.network.last_arrival(),
            exits: std::mem::take(&mut self.kubernetes.exits),
            script: self.script,
            intent: &self.intent,
            kubernetes: &self.kubernetes,
            records: &self.records,
            statuses: &self.statuses,
            operator_can_act: matches!(self.operator, OperatorState::Running(_)) && self.is_plan_sent,
            now: self.network.now(),
        };
        self.judge.check(&situation)
    }

    fn advance_operator(&mut self, now: Instant) {
        let is_readable = self.unreadable_until <= now;
        let view = self.view(is_readable);
        let OperatorState::Running(operator) = &mut self.operator else { return };
        operator.send_view(view);
        if is_readable && !self.is_plan_sent {
            operator.send_plan(self.intent.plan(|device| self.network.address(device)));
            self.is_plan_sent = true;
        }
        let mut pods = PodAccess {
            network: self.network,
            kubernetes: &self.kubernetes,
            records: &mut self.records,
            masks_passwords: self.script.masks_passwords,
            log: self.log,
        };
        operator.advance(&mut pods, &mut self.statuses);
        if let Some(summary) = operator.summary() {
            self.kubernetes.follow(summary, now);
        }
        for (pod, record) in &mut self.records {
            if let Some(renewed) = record.hold_renewed.take() {
                self.kubernetes.hold(*pod, renewed);
            }
        }
    }

    fn view(&self, is_readable: bool) -> ClusterView {
        let replicas = self.kubernetes.replicas;
        let per_second = self.script.per_second;
        ClusterView {
            revision: 0,
            may_deliver: true,
            params: PlacementParams {
                replicas,
                capacity: None,
                failover_after: fleet::FAILOVER_AFTER,
                waits_for_restart: self.script.waits_for_restart,
                handover: if self.script.stops_first { Handover::StopFirst } else { Handover::Overlap },
            },
            dialling: DialSettings { handshake_first: true, per_second, login_timeout: fleet::LOGIN_TIMEOUT },
            pods: self.kubernetes.pods(),
            pipelines: is_readable.then(fleet::pipeline).into_iter().collect(),
            unreadable_pipelines: (!is_readable).then(fleet::pipeline).into_iter().collect(),
            ports: BTreeMap::new(),
            service_faults: BTreeMap::new(),
            serves_gnmi: false,
            has_tunnel: false,
            balanced_for: self.kubernetes.balanced_for,
        }
    }

    fn next_event(&self, now: Instant) -> Option<Instant> {
        let operator = match &self.operator {
            OperatorState::Down { until } => Some(*until),
            OperatorState::Running(operator) => operator.next_event(now),
        };
        operator.into_iter().chain(self.kubernetes.next_event()).min()
    }

    fn final_statuses(&self) -> Vec<Option<(TargetState, Option<Cause>)>> {
        let stored = |device| self.statuses.targets.get(&fleet::target(device));
        (0..self.script.devices.len()).map(|device| stored(device).map(|it| (it.state(), it.cause()))).collect()
    }
}
