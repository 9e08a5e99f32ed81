//! One Cluster's placement over time. No I/O.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use fleet_collector::flush_time;
use fleet_model::{
    Name, TargetKey,
    assignment::{Assignment, DesiredPodState, PodReport, SyncState},
    cluster::{ClusterView, PipelineNeeds, PlacementSummary, PodSummary},
    config::RELAY_OUTPUT,
    health::{PolicyStates, TargetHealth},
    mail::PlacerMail,
};

use crate::{
    Effect, Event, MergedPlans, assigner::TargetAssigner, feedback, filling::Filling, pods::Pods, trials::Trials,
};

/// Nothing is removed from a pod on a partial view, so Targets are assigned only in the last phase.
enum Phase {
    /// Not every Pipeline has sent its plan, or not every pod has said what it has.
    Gathering,
    /// The stored statuses have been asked for.
    ReadingBack,
    Running(Box<TargetAssigner>),
}

pub struct Placer {
    cluster: Name,
    phase: Phase,
    view: Option<Arc<ClusterView>>,
    plans: MergedPlans,
    needs: Arc<PipelineNeeds>,
    pods: Pods,
    trials: Trials,
    /// What all pods are told, without their Targets. It is missing while it must be worked out anew.
    common: Option<DesiredPodState>,
    /// What they were last told.
    last_common: DesiredPodState,
    /// How long the outputs of that may hold data.
    flush_time: Duration,
    /// The selected policies, without their devices.
    policies: PolicyStates,
    summary: Arc<PlacementSummary>,
}

impl Placer {
    /// `first_revision` must be above any that the Cluster's Pushers have seen.
    pub fn new(namespace: Name, cluster: Name, first_revision: u64) -> Self {
        Self {
            cluster,
            phase: Phase::Gathering,
            view: None,
            plans: MergedPlans::new(namespace),
            needs: Arc::default(),
            pods: Pods::new(first_revision),
            trials: Trials::default(),
            common: None,
            last_common: DesiredPodState::default(),
            flush_time: Duration::ZERO,
            policies: PolicyStates::new(),
            summary: Arc::default(),
        }
    }

    /// Takes in what has happened, which may be nothing but the passing of time, and decides what to do.
    pub fn handle(&mut self, events: impl IntoIterator<Item = Event>, now: Instant) -> Vec<Effect> {
        let mut effects = Vec::new();
        for event in events {
            match event {
                Event::Mail(PlacerMail::Plan(pipeline, plan)) => self.plans.set(&pipeline, plan),
                Event::Mail(PlacerMail::View(view)) => effects.push(self.take_view(view)),
                Event::Mail(PlacerMail::Pod(report)) => self.take_report(&report),
                Event::Mail(PlacerMail::Usage(usage)) => self.pods.take_usage(usage),
                Event::Statuses(statuses) => self.read_back(statuses, now),
            }
        }
        let Some(view) = self.view.clone() else { return effects };
        self.drop_kept_pipelines_that_left(&view);
        if self.plans.take_config_changed() {
            self.needs = Arc::new(self.plans.needs());
            self.common = None;
        }
        // An Output must not be taken from the pods because the workload has yet to name its port.
        let knows_ports = self.needs.scrapes.iter().all(|scrape| view.ports.contains_key(&scrape.key));
        if view.may_deliver && knows_ports {
            self.deliver(&view, now, &mut effects);
        }
        let summary = self.summarize(&view, knows_ports);
        if *self.summary != summary {
            self.summary = Arc::new(summary);
            effects.push(Effect::TellWorkload(Arc::clone(&self.summary)));
        }
        effects
    }

    fn take_view(&mut self, view: Arc<ClusterView>) -> Effect {
        let orphans = self.pods.follow(&view.pods);
        if let Phase::Running(assigner) = &mut self.phase {
            assigner.note_outdated(orphans);
        }
        if self.view.as_ref().is_some_and(|earlier| earlier.dialling != view.dialling) {
            self.pods.touch_all();
        }
        self.common = None;
        let ordinals = view.pods.keys().copied().collect();
        self.view = Some(view);
        Effect::KeepPushers(ordinals)
    }

    fn take_report(&mut self, report: &PodReport) {
        let changed = self.pods.take_report(report.clone());
        if let Phase::Running(assigner) = &mut self.phase {
            assigner.learn(report, &changed);
            assigner.note_outdated(changed);
        }
    }

    fn read_back(&mut self, statuses: HashMap<TargetKey, Arc<TargetHealth>>, now: Instant) {
        let Some(view) = &self.view else { return };
        for pipeline in &view.unreadable_pipelines {
            if !self.plans.has_plan(pipeline) {
                let reported = self.pods.reports().flat_map(|report| &report.targets).chain(&statuses);
                let streams =
                    reported.flat_map(|(target, health)| health.streams.keys().map(move |stream| (target, stream)));
                self.plans.keep(pipeline, streams);
            }
        }
        let rebalance_owed = view.balanced_for.is_some_and(|pods| pods != view.params.replicas);
        let assigner =
            TargetAssigner::read_back(&view.params, rebalance_owed, &self.plans, &mut self.pods, statuses, now);
        self.phase = Phase::Running(assigner.into());
    }

    /// A Pipeline that can be read again and is still this Cluster's will send a plan.
    fn drop_kept_pipelines_that_left(&mut self, view: &ClusterView) {
        let left =
            self.plans.kept().filter(|it| !view.unreadable_pipelines.contains(it) && !view.pipelines.contains(it));
        for pipeline in left.cloned().collect::<Vec<_>>() {
            self.plans.set(&pipeline, None);
        }
    }

    /// A Pipeline that comes later has nothing in the pods to lose, and is not waited for.
    fn awaited(&self, view: &ClusterView) -> Vec<Name> {
        if matches!(self.phase, Phase::Running(_)) {
            return Vec::new();
        }
        view.pipelines.iter().filter(|pipeline| !self.plans.has_plan(pipeline)).map(|it| it.name.clone()).collect()
    }

    fn deliver(&mut self, view: &ClusterView, now: Instant, effects: &mut Vec<Effect>) {
        if self.common.is_none() {
            self.renew_common(view);
        }
        let has_whole_view =
            self.awaited(view).is_empty() && self.pods.iter().all(|(_, record)| record.answer().is_some());
        match &mut self.phase {
            Phase::Gathering if has_whole_view => {
                self.phase = Phase::ReadingBack;
                effects.push(Effect::ReadStatuses);
            }
            Phase::Gathering | Phase::ReadingBack => {}
            Phase::Running(assigner) => {
                let incidents = assigner.update(&view.params, &mut self.plans, &mut self.pods, self.flush_time, now);
                effects.extend(incidents.into_iter().map(Effect::Announce));
                let of_trials = self.trials.update(&self.plans, &mut self.pods, now);
                let of_moves = assigner.next_deadline(&view.params, &self.pods, now);
                effects.extend(of_trials.into_iter().chain(of_moves).min().map(Effect::WakeAt));
            }
        }
        self.assign(view, effects);
        self.publish(view, effects);
    }

    fn renew_common(&mut self, view: &ClusterView) {
        let common = DesiredPodState {
            shared: Arc::new(self.plans.shared_config(&view.ports, view.serves_gnmi)),
            policies: self.plans.policies(),
            kept_pipelines: Arc::new(self.needs.kept.iter().cloned().collect()),
            ..DesiredPodState::default()
        };
        if common != self.last_common {
            self.flush_time = flush_time(&common.shared);
            self.last_common = common;
            self.pods.touch_all();
        }
        self.common = Some(self.last_common.clone());
        self.policies = self.plans.policy_states(&self.cluster, view.has_tunnel);
    }

    fn assign(&mut self, view: &ClusterView, effects: &mut Vec<Effect>) {
        let (revision, changed) = self.pods.close_revision();
        let common = self.common.as_ref().filter(|_| matches!(self.phase, Phase::Running(_)));
        for (ordinal, record) in self.pods.iter().filter(|(ordinal, _)| changed.contains(ordinal)) {
            let mut desired = common.map(|common| DesiredPodState { targets: record.given.clone(), ..common.clone() });
            if let Some(desired) = &mut desired {
                self.trials.add_to(desired, ordinal, &self.plans, view);
            }
            effects.push(Effect::Assign(
                ordinal,
                Assignment { revision, pod: record.pod.clone(), desired, dialling: view.dialling, hold: record.hold },
            ));
        }
    }

    fn publish(&self, view: &ClusterView, effects: &mut Vec<Effect>) {
        let Phase::Running(assigner) = &self.phase else { return };
        // Stored status says more than a Pusher that has only looked.
        if self.pods.reports().any(|report| report.sync == SyncState::Observed) {
            return;
        }
        let mut policies = self.policies.clone();
        for (name, stats) in self.pods.reports().flat_map(|report| &report.policies) {
            if let Some(total) = policies.get_mut(name) {
                total.add(stats);
            }
        }
        effects.push(Effect::PublishHealth(assigner.healths().clone(), policies));
        effects.push(Effect::PublishCounts(assigner.counts(self.plans.keys().len(), &self.pods)));
        let feedback = feedback::collect(self.plans.pipelines(), self.pods.reports(), &self.trials, view);
        effects.push(Effect::TellPipelines(feedback));
    }

    fn summarize(&self, view: &ClusterView, is_delivering: bool) -> PlacementSummary {
        let pods = self.pods.iter().map(|(ordinal, record)| {
            let report = record.report.as_ref();
            let summary = PodSummary {
                sync: record.sync(),
                files_in_use: report.map(|report| Arc::clone(&report.files_in_use)).unwrap_or_default(),
                relay_fault: report.and_then(|report| report.plugin_faults.get(RELAY_OUTPUT).cloned()),
                restart: report.and_then(|report| report.restart.clone()),
                filled: (record.filling == Filling::Done).then(|| record.pod.uid.clone()),
                overload: record.overload,
            };
            (ordinal, summary)
        });
        let mut summary = PlacementSummary {
            revision: view.revision,
            awaited: self.awaited(view),
            needs: Arc::clone(&self.needs),
            targets: self.plans.keys().len(),
            pods: pods.collect(),
            ..PlacementSummary::default()
        };
        if let Phase::Running(assigner) = &self.phase {
            let mut progress = assigner.progress(&view.params, &self.pods);
            progress.moving |= !is_delivering;
            summary.progress = Some(progress);
            summary.replaceable = assigner.replaceable(&view.params, &self.pods);
            summary.stall = assigner.stall(&self.pods);
            summary.waiting_for_room = assigner.waiting_for_room();
        }
        summary
    }
}

#[cfg(test)]
mod tests;
