//! Carries out the trials that Pipelines ask for, as additions to what the pods are told.

mod devices;
mod outputs;
mod paths;

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use fleet_model::{
    Name, Ordinal,
    assignment::{DesiredPodState, SyncState},
    cluster::ClusterView,
    plan::{PipelineId, Plan},
    trial::{Candidate, NoVerdict, TrialId, TrialResult},
};

use self::{devices::DeviceTrial, outputs::OutputTrial};
use crate::{MergedPlans, pods::Pods};

/// A trial waits this long for streams that are starting, so that it has something to compare with.
const SETTLING_TIME: Duration = Duration::from_secs(15);
/// It waits this long for pods that are still taking an earlier change, as they do at a low `perSecond`.
const SYNCING_TIME: Duration = Duration::from_mins(10);
/// All times of a trial are kept to within this.
const TICK: Duration = Duration::from_millis(250);

enum Phase {
    /// It has no devices or no pod yet.
    Waiting {
        since: Instant,
    },
    OnDevices(Box<DeviceTrial>),
    OnPod(OutputTrial),
    /// A pod that has taken the change well keeps it, until the plan has it too.
    Ended {
        result: TrialResult,
        keeper: Option<Ordinal>,
    },
}

/// What a look at a running trial has found.
enum Progress {
    GoesOn,
    /// It asks something else of its pods now.
    Changed,
    /// Its Targets have moved or changed, or its pod has been replaced.
    Disturbed,
    Ended(TrialResult),
}

/// Where a trial takes place.
struct Setting<'a> {
    plan: &'a Plan,
    required_target: Option<&'a Name>,
    plans: &'a MergedPlans,
    pods: &'a Pods,
    now: Instant,
}

#[derive(Default)]
pub struct Trials {
    running: BTreeMap<PipelineId, (TrialId, Phase)>,
    /// Each round of a trial has keys of its own, so that nothing is taken for its answer that is not.
    last_round: u64,
}

impl Phase {
    fn pods(&self) -> Vec<Ordinal> {
        match self {
            Self::Waiting { .. } => Vec::new(),
            Self::OnDevices(trial) => trial.pods().collect(),
            Self::OnPod(trial) => vec![trial.pod],
            Self::Ended { keeper, .. } => Vec::from_iter(*keeper),
        }
    }

    /// Returns whether the pods must be told something new.
    fn advance(&mut self, candidate: &Candidate, setting: &Setting<'_>, round: u64) -> bool {
        let (progress, pod) = match self {
            Self::Waiting { since } => {
                let Some(next) = Self::begin(candidate, setting, setting.now - *since, round) else { return false };
                *self = next;
                return true;
            }
            Self::OnDevices(trial) => (trial.advance(setting, round), None),
            Self::OnPod(trial) => (trial.advance(setting), Some(trial.pod)),
            Self::Ended { .. } => return false,
        };
        match progress {
            Progress::GoesOn => return false,
            Progress::Changed => {}
            Progress::Disturbed => *self = Self::Waiting { since: setting.now },
            Progress::Ended(result) => {
                let keeper = pod.filter(|_| !matches!(result, TrialResult::Failed(_)));
                *self = Self::Ended { result, keeper };
            }
        }
        true
    }

    fn begin(candidate: &Candidate, setting: &Setting<'_>, waited: Duration, round: u64) -> Option<Self> {
        let is_settled = setting.is_settled();
        let can_wait = !is_settled && waited < if setting.is_syncing() { SYNCING_TIME } else { SETTLING_TIME };
        let (trial, otherwise) = match candidate {
            Candidate::Subscription { key, new, profiles } => {
                let trial = DeviceTrial::of_subscription(key, new, profiles, setting, can_wait, round);
                (trial.map(|trial| Self::OnDevices(trial.into())), NoVerdict::NothingStreams)
            }
            Candidate::Profile { settings, targets } => {
                let trial = DeviceTrial::of_profile(settings, targets, setting, round);
                (trial.map(|trial| Self::OnDevices(trial.into())), NoVerdict::NothingStreams)
            }
            Candidate::Output { key, .. } => {
                (OutputTrial::begin(key, setting).map(Self::OnPod), NoVerdict::OldVersionFails)
            }
        };
        let reason = if is_settled { otherwise } else { NoVerdict::CollectorsNotReady };
        // A version that has just been put back still shows the fault of the one before, for a moment.
        let gives_up = !can_wait && waited >= TICK;
        trial.or(gives_up.then_some(Self::Ended { result: TrialResult::Unjudged(reason), keeper: None }))
    }
}

impl Setting<'_> {
    fn is_syncing(&self) -> bool {
        self.pods.iter().any(|(_, record)| record.is_reached() && record.sync() == SyncState::Syncing)
    }

    /// Whether the pods have tried all that is asked of them.
    fn is_settled(&self) -> bool {
        self.pods.iter().all(|(_, record)| record.is_synced())
            && self.pods.reports().all(|report| report.streams.values().all(|streams| streams.starting == 0))
    }
}

impl Trials {
    /// Follows the plans and the reports, and returns when to look again.
    pub fn update(&mut self, plans: &MergedPlans, pods: &mut Pods, now: Instant) -> Option<Instant> {
        let is_wanted = |pipeline: &PipelineId, id: &TrialId| {
            plans.plan(pipeline).and_then(|plan| plan.trial.as_ref()).is_some_and(|trial| trial.id == *id)
        };
        let withdrawn = self.running.extract_if(.., |pipeline, (id, _)| !is_wanted(pipeline, id));
        let mut affected: Vec<_> = withdrawn.flat_map(|(_, (_, phase))| phase.pods()).collect();
        for (pipeline, plan) in plans.plans() {
            let Some(trial) = &plan.trial else { continue };
            let waiting = || (trial.id.clone(), Phase::Waiting { since: now });
            let (_, phase) = self.running.entry(pipeline.clone()).or_insert_with(waiting);
            let before = phase.pods();
            let setting = Setting { plan, required_target: trial.required_target(), plans, pods, now };
            if phase.advance(&trial.candidate, &setting, self.last_round + 1) {
                self.last_round += 1;
                affected.extend(before.into_iter().chain(phase.pods()));
            }
        }
        for pod in affected {
            pods.touch(pod);
        }
        self.running.values().any(|(_, phase)| !matches!(phase, Phase::Ended { .. })).then_some(now + TICK)
    }

    /// Adds to what a pod is told whatever is being tried there.
    pub fn add_to(&self, desired: &mut DesiredPodState, pod: Ordinal, plans: &MergedPlans, view: &ClusterView) {
        for (pipeline, (_, phase)) in self.running.iter().filter(|(_, (_, phase))| phase.pods().contains(&pod)) {
            let candidate = plans.plan(pipeline).and_then(|plan| plan.trial.as_ref()).map(|trial| &trial.candidate);
            if let Phase::OnDevices(trial) = phase {
                trial.add_to(desired, pod);
            } else if let Some(Candidate::Output { key, pipeline }) = candidate {
                outputs::replace(desired, key, pipeline, view);
            }
            if let Phase::OnPod(trial) = phase {
                trial.watch_closely(desired);
            }
        }
    }

    pub fn results(&self) -> impl Iterator<Item = (&Name, &TrialId, &TrialResult)> {
        self.running.iter().filter_map(|(pipeline, (id, phase))| match phase {
            Phase::Ended { result, .. } => Some((&pipeline.name, id, result)),
            _ => None,
        })
    }
}
