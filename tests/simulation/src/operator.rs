//! One life of the operator: the real cores, with a stand-in for each of their actors.

mod pusher;
mod status_writer;

use std::{collections::BTreeMap, sync::Arc, time::Instant};

use fleet_collector::{LoginBreaker, Pace};
use fleet_model::{
    Ordinal,
    cluster::{ClusterView, PlacementSummary},
    mail::PlacerMail,
    output::OutputHealth,
    plan::Plan,
};
use fleet_placement::{Effect, Event, Placer};
use fleet_pusher::DialLimits;

use self::{pusher::Pusher, status_writer::StatusWriter};
pub use self::{
    pusher::{PodAccess, PodRecord},
    status_writer::StatusStore,
};
use crate::{Network, fleet};

pub struct Operator {
    placer: Placer,
    inbox: Vec<Event>,
    alarm: Option<Instant>,
    view: Option<Arc<ClusterView>>,
    summary: Arc<PlacementSummary>,
    pushers: BTreeMap<Ordinal, Pusher>,
    breaker: LoginBreaker,
    pace: Pace,
    pub status_writer: StatusWriter,
}

impl Operator {
    pub fn start() -> Self {
        Self {
            placer: Placer::new(fleet::NAMESPACE.into(), "cluster".into(), 1),
            inbox: Vec::new(),
            alarm: None,
            view: None,
            summary: Arc::default(),
            pushers: BTreeMap::new(),
            breaker: LoginBreaker::default(),
            pace: Pace::default(),
            status_writer: StatusWriter::default(),
        }
    }

    pub fn send_plan(&mut self, plan: Plan) {
        self.inbox.push(Event::Mail(PlacerMail::Plan(fleet::pipeline(), Some(plan))));
    }

    /// Sends the view if it is news, with the next revision.
    pub fn send_view(&mut self, mut view: ClusterView) {
        view.revision = self.view.as_ref().map_or(0, |last| last.revision);
        if self.view.as_deref() != Some(&view) {
            view.revision += 1;
            let view = self.view.insert(view.into());
            self.inbox.push(Event::Mail(PlacerMail::View(Arc::clone(view))));
        }
    }

    /// The summary, if it answers the latest view.
    pub fn summary(&self) -> Option<&PlacementSummary> {
        self.view.as_ref().filter(|view| view.revision == self.summary.revision).map(|_| &*self.summary)
    }

    /// Does all that is due.
    pub fn advance(&mut self, pods: &mut PodAccess<'_, impl Network>, statuses: &mut StatusStore) {
        let now = pods.network.now();
        if !self.inbox.is_empty() || self.alarm.take_if(|alarm| *alarm <= now).is_some() {
            for effect in self.placer.handle(std::mem::take(&mut self.inbox), now) {
                self.perform(effect, pods, statuses);
            }
        }
        for pusher in self.pushers.values_mut() {
            let mut limits = DialLimits { breaker: &mut self.breaker, pace: &mut self.pace };
            self.inbox.extend(pusher.advance(pods, &mut limits).into_iter().map(Event::Mail));
        }
        self.status_writer.advance(statuses, pods.network.now());
    }

    fn perform(&mut self, effect: Effect, pods: &mut PodAccess<'_, impl Network>, statuses: &mut StatusStore) {
        match effect {
            Effect::Assign(ordinal, assignment) => {
                if let Some(desired) = &assignment.desired {
                    pods.records.entry(ordinal).or_default().targets = desired.targets.keys().cloned().collect();
                }
                self.pushers.entry(ordinal).or_insert_with(|| Pusher::new(ordinal)).assign(assignment);
            }
            Effect::KeepPushers(ordinals) => {
                self.pushers.retain(|ordinal, _| ordinals.contains(ordinal));
                pods.records.retain(|ordinal, _| ordinals.contains(ordinal));
            }
            Effect::ReadStatuses => self.inbox.push(Event::Statuses(statuses.targets.clone())),
            Effect::TellWorkload(summary) => self.summary = summary,
            Effect::PublishHealth(healths, _) => self.status_writer.publish(healths, pods.network.now()),
            Effect::Announce(incident) => pods.log.write(pods.network.now(), format_args!("{incident}")),
            Effect::WakeAt(time) => self.alarm = Some(time),
            Effect::TellPipelines(feedback) => {
                let health = feedback.into_values().find_map(|mut it| it.outputs.remove(&fleet::sink()));
                if health != Some(OutputHealth::Unjudged) && health != statuses.sink {
                    pods.log.write(pods.network.now(), format_args!("the Output is {health:?}"));
                    statuses.sink = health;
                }
            }
            Effect::PublishCounts(_) => {}
        }
    }

    pub fn next_event(&self, now: Instant) -> Option<Instant> {
        let placer = if self.inbox.is_empty() { self.alarm } else { Some(now) };
        let pushers = self.pushers.values().filter_map(Pusher::next_event);
        pushers.chain(placer).chain(self.status_writer.next_event()).min()
    }
}
