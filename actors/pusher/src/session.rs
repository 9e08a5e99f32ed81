//! One pod over time, across all the collectors that it runs.

use std::{collections::BTreeSet, time::Instant};

use fleet_collector::Quarantine;
use fleet_model::{
    Ordinal, TargetKey,
    assignment::{Assignment, PodReport, SyncState},
    health::{Fault, PluginFault},
    pod::{CollectorInstance, Exit, PodState},
};

use crate::{DialLimits, Effect, Event, collector_session::CollectorSession, report, turn::Turn};

pub struct PodSession {
    assignment: Option<Assignment>,
    collector: Option<CollectorSession>,
    /// The last collector that ran, and when it last answered.
    previous: Option<(CollectorInstance, Instant)>,
    quarantine: Quarantine,
    /// The devices that have delivered data, which are dialled first after a restart.
    streamed_before: BTreeSet<TargetKey>,
    report: PodReport,
}

impl PodSession {
    pub fn new(ordinal: Ordinal) -> Self {
        Self {
            assignment: None,
            collector: None,
            previous: None,
            quarantine: Quarantine::default(),
            streamed_before: BTreeSet::new(),
            report: PodReport { ordinal, ..PodReport::default() },
        }
    }

    /// Takes in what has happened, which may be nothing but the passing of time, and decides what to do.
    pub fn handle(
        &mut self,
        events: impl IntoIterator<Item = Event>,
        limits: &mut DialLimits<'_>,
        now: Instant,
    ) -> Vec<Effect> {
        let mut effects = Vec::new();
        let mut news = Vec::new();
        for event in events {
            match event {
                Event::Assigned(assignment) => {
                    if self.assign(assignment, now) {
                        news.clear();
                        effects.push(Effect::Disconnect);
                    }
                }
                other => news.push(other),
            }
        }
        let Some(assignment) = &self.assignment else { return effects };
        let report = match (&assignment.pod.state, &mut self.collector) {
            (PodState::Down(reason), _) => {
                let fault = Fault::from(reason);
                Some(report::unavailable(&self.report, assignment, SyncState::Down(fault.clone()), &fault))
            }
            (PodState::Up(collector), Some(session)) => {
                let mut turn = Turn {
                    assignment,
                    capabilities: &collector.capabilities,
                    quarantine: &mut self.quarantine,
                    streamed_before: &mut self.streamed_before,
                    last_report: &self.report,
                    limits,
                    effects: &mut effects,
                    now,
                };
                session.advance(news, &mut turn)
            }
            (PodState::Up(_), None) => None,
        };
        if let Some(report) = report.filter(|report| *report != self.report) {
            self.report = report.clone();
            effects.push(Effect::Report(report));
        }
        effects
    }

    /// Returns whether the collector that was being dealt with is gone.
    fn assign(&mut self, assignment: Assignment, now: Instant) -> bool {
        let collector = assignment.pod.collector().cloned();
        self.assignment = Some(assignment);
        if let Some(session) = &mut self.collector
            && collector.as_ref().is_some_and(|collector| collector.instance == session.instance)
        {
            session.wake();
            return false;
        }
        if let Some(ended) = self.collector.take() {
            self.previous = Some((ended.instance, ended.last_answer));
        }
        if let Some(collector) = collector {
            self.account_for_restart(&collector.instance, now);
            self.collector = Some(CollectorSession::new(&collector, now));
        }
        true
    }

    fn account_for_restart(&mut self, instance: &CollectorInstance, now: Instant) {
        let Some((previous, alive)) = self.previous.take() else { return };
        if previous.template != instance.template {
            // Another image or more memory may be the cure.
            self.quarantine = Quarantine::default();
        } else if previous.pod_uid == instance.pod_uid && previous.restarts < instance.restarts {
            match instance.previous_exit {
                Some(Exit::Killed) => {}
                Some(Exit::OutOfMemory) => self.quarantine.note_crash(PluginFault::OutOfMemory, alive, now),
                Some(Exit::Crashed) | None => self.quarantine.note_crash(PluginFault::Crashed, alive, now),
            }
        }
    }
}
