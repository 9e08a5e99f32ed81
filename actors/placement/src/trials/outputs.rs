//! Tries a changed Output on one pod, in the place of the old version.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use fleet_collector::shorten_timers;
use fleet_model::{
    Ordinal, PluginKey,
    assignment::{DesiredPodState, PodReport},
    cluster::ClusterView,
    output::{OutputFault, OutputHealth},
    plan::PipelineConfig,
    pod::CollectorInstance,
    trial::{NoVerdict, TrialFailure, TrialResult},
};

use super::{Progress, Setting};
use crate::{plans::config_for_pods, pods::PodRecord};

/// A failure to connect or to write has shown by then, since the timers are shortened.
const OBSERVATION_TIME: Duration = Duration::from_secs(3);
/// How long the pod is given for its first write.
const PATIENCE: Duration = Duration::from_secs(30);
/// Closing the old version can take this long.
const LONGEST_START: Duration = Duration::from_secs(90);

pub struct OutputTrial {
    pub pod: Ordinal,
    key: PluginKey,
    collector: CollectorInstance,
    has_data: bool,
    began: Instant,
    /// Since when the pod has had the new version.
    started: Option<Instant>,
}

fn fault_of(output: &PluginKey, report: &PodReport) -> Option<OutputFault> {
    let not_running = report.plugin_faults.get(output).cloned().map(OutputFault::NotRunning);
    not_running.or_else(|| report.outputs.get(output)?.fault().cloned())
}

impl OutputTrial {
    /// Takes the pod that has the least to lose, among those that have any data to show a failure with.
    pub(super) fn begin(key: &PluginKey, setting: &Setting<'_>) -> Option<Self> {
        let fit = setting.pods.iter().filter(|(_, record)| record.is_synced() && !record.pod.terminating);
        let trials = fit.filter_map(|(pod, record)| {
            let works = |report: &&PodReport| report.outputs.contains_key(key) && fault_of(key, report).is_none();
            let report = record.report.as_ref().filter(works)?;
            let streams = report.streams.get(key.pipeline()?).map_or(0, |streams| streams.flowing);
            let trial = Self {
                pod,
                key: key.clone(),
                collector: record.pod.collector()?.instance.clone(),
                has_data: streams > 0 || !setting.plan.pipeline.shared.inputs.is_empty(),
                began: setting.now,
                started: None,
            };
            Some((streams, trial))
        });
        trials.min_by_key(|(streams, _)| (*streams == 0, *streams)).map(|(_, trial)| trial)
    }

    pub(super) fn advance(&mut self, setting: &Setting<'_>) -> Progress {
        let is_same_pod = |record: &&PodRecord| record.pod.uid == self.collector.pod_uid && !record.pod.terminating;
        let Some(record) = setting.pods.get(self.pod).filter(is_same_pod) else { return Progress::Disturbed };
        let pod = record.pod.name.clone();
        let has_ended = record.pod.collector().is_none_or(|collector| collector.instance != self.collector);
        if has_ended || !record.is_reached() {
            return Progress::Ended(TrialResult::Failed(TrialFailure::CollectorEnded { pod }));
        }
        if record.is_synced() {
            self.started.get_or_insert(setting.now);
        }
        let (Some(started), Some(report)) = (self.started, &record.report) else {
            let is_overdue = setting.now - self.began >= LONGEST_START;
            let unjudged = TrialResult::Unjudged(NoVerdict::CollectorsNotReady);
            return if is_overdue { Progress::Ended(unjudged) } else { Progress::GoesOn };
        };
        if let Some(fault) = fault_of(&self.key, report) {
            return Progress::Ended(TrialResult::Failed(TrialFailure::OutputFailed { pod, fault }));
        }
        let observed = setting.now - started;
        let awaits_write = report.outputs.get(&self.key).is_none_or(|health| *health == OutputHealth::Unjudged);
        if observed < OBSERVATION_TIME || (awaits_write && self.has_data && observed < PATIENCE) {
            return Progress::GoesOn;
        }
        Progress::Ended(if awaits_write {
            TrialResult::Unjudged(NoVerdict::NothingToWrite)
        } else {
            TrialResult::Passed
        })
    }

    /// Makes the output show a failure soon, and the Pusher report the first sign of one.
    pub fn watch_closely(&self, desired: &mut DesiredPodState) {
        if let Some(output) = Arc::make_mut(&mut desired.shared).outputs.get_mut(&self.key) {
            shorten_timers(output);
            desired.outputs_on_trial.insert(self.key.clone());
        }
    }
}

/// Replaces one output with its version in `new`.
pub fn replace(desired: &mut DesiredPodState, key: &PluginKey, new: &PipelineConfig, view: &ClusterView) {
    let output = config_for_pods(new, &view.ports, view.serves_gnmi).outputs.remove_entry(key);
    Arc::make_mut(&mut desired.shared).outputs.extend(output);
}
