//! Tries a Subscription or a profile on a few devices.
//!
//! Each device gets a second connection, with one stream whose data is discarded. A second stream on the first
//! connection would end the real one on some devices.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use fleet_model::{
    Name, Ordinal, SubscriptionKey, TargetKey,
    assignment::{DesiredPodState, DesiredTarget},
    config::{Settings, Subscription},
    health::{Cause, Fault, StreamHealth, TargetHealth, TargetPhase},
    plan::{Connection, ResolvedConnection},
    trial::{NoVerdict, TrialFailure, TrialResult},
};

use super::{
    Progress, Setting,
    paths::{self, PathSearch},
};

/// No output has this name. An empty list would mean all of them.
const NOWHERE: &str = "_nowhere";
/// A message that is too large, or a second refusal, may follow the first data.
const STEADY_TIME: Duration = Duration::from_millis(500);
/// A slow device gets this long for its first values, whatever the interval.
const FIRST_ANSWER_TIME: Duration = Duration::from_mins(1);
/// This covers a pod that restarts, or is busy with devices that do not answer.
const PATIENCE: Duration = Duration::from_secs(90);
/// The kubelet takes up to two minutes to bring a new file into a pod.
const FILE_TIME: Duration = Duration::from_mins(3);
/// Other changes of the Pipeline wait meanwhile.
const LONGEST_PATIENCE: Duration = Duration::from_mins(20);

/// A Target whose data arrives now.
struct Streaming<'a> {
    name: &'a Name,
    key: TargetKey,
    pod: Ordinal,
    connection: &'a Arc<ResolvedConnection>,
    health: &'a Arc<TargetHealth>,
}

/// One device's second connection.
#[derive(Clone)]
struct Sample {
    name: Name,
    target: TargetKey,
    /// The stream that must go on flowing for a failure to count against the change.
    real_stream: SubscriptionKey,
    pod: Ordinal,
    /// What the first connection had when the trial began.
    real_connection: Connection,
    connection: Connection,
    last_known: Arc<TargetHealth>,
    request: Arc<Subscription>,
}

enum Answer {
    Pending,
    Delivers,
    Refuses(Fault),
    Fails(TrialFailure),
    Unjudged(NoVerdict),
}

enum Stage {
    /// `steady_since` is set while all samples have answered, and none with a failure.
    Sampling { steady_since: Option<Instant> },
    /// The one sample that is left has refused, with these words.
    FindingPath(PathSearch, Fault),
}

pub struct DeviceTrial {
    /// For a Subscription, this is its old version.
    old: Option<Subscription>,
    samples: Vec<Sample>,
    stage: Stage,
    round: u64,
    since: Instant,
}

fn streaming<'a>(name: &'a Name, setting: &Setting<'a>) -> Option<Streaming<'a>> {
    let key = setting.plans.key(name);
    let (pod, record) = setting.pods.iter().find(|(_, it)| it.given.contains_key(&key) && !it.pod.terminating)?;
    let Connection::Resolved(connection) = &record.given.get(&key)?.connection else { return None };
    let health = record.report.as_ref()?.targets.get(&key)?;
    Some(Streaming { name, key, pod, connection, health })
}

/// The first, the middle, the last and any that is required. Names cluster by site and by role, and so do kinds of device.
fn spread<T>(all: Vec<T>, is_required: impl Fn(&T) -> bool) -> impl Iterator<Item = T> {
    let chosen = [0, all.len() / 2, all.len().saturating_sub(1)];
    all.into_iter()
        .enumerate()
        .filter(move |(index, item)| chosen.contains(index) || is_required(item))
        .map(|(_, item)| item)
}

impl Streaming<'_> {
    fn flows(&self, stream: &SubscriptionKey) -> bool {
        self.health.streams.get(stream).is_some_and(StreamHealth::is_flowing)
    }

    fn sample(&self, real_stream: &SubscriptionKey, settings: &Settings, request: &Subscription) -> Sample {
        // Tags would change the processor that adds them, and with it every Output of the pod.
        let settings = Settings { event_tags: Settings::default().event_tags, ..settings.clone() };
        Sample {
            name: self.name.clone(),
            target: self.key.clone(),
            real_stream: real_stream.clone(),
            pod: self.pod,
            real_connection: Connection::Resolved(Arc::clone(self.connection)),
            connection: Connection::new(Arc::clone(&self.connection.address), settings.into()),
            last_known: Arc::clone(self.health),
            // Without the current values, an answer could take a whole interval.
            request: Arc::new(Subscription { updates_only: false, outputs: vec![NOWHERE.into()], ..request.clone() }),
        }
    }
}

impl DeviceTrial {
    /// While it `can_wait`, it begins only with a device of each profile.
    pub fn of_subscription(
        key: &SubscriptionKey,
        new: &Subscription,
        profiles: &[Vec<Name>],
        setting: &Setting<'_>,
        can_wait: bool,
        round: u64,
    ) -> Option<Self> {
        let mut samples = Vec::new();
        for targets in profiles {
            let flowing = targets.iter().filter_map(|name| streaming(name, setting)).filter(|it| it.flows(key));
            let flowing: Vec<_> = flowing.collect();
            if flowing.is_empty() && can_wait {
                return None;
            }
            let chosen = spread(flowing, |device| setting.required_target == Some(device.name));
            samples.extend(chosen.map(|device| device.sample(key, &device.connection.settings, new)));
        }
        let old = setting.plan.pipeline.shared.subscriptions.get(key)?;
        Self::new(Some(old.clone()), samples, round, setting.now)
    }

    pub fn of_profile(settings: &Settings, targets: &[Name], setting: &Setting<'_>, round: u64) -> Option<Self> {
        let with_stream = targets.iter().filter_map(|name| {
            let device = streaming(name, setting)?;
            let flowing = setting.plan.pipeline.shared.subscriptions.iter().filter(|(key, _)| device.flows(key));
            // One without an encoding of its own tries the profile's.
            let stream = flowing.min_by_key(|(_, request)| !request.encoding.is_empty())?;
            Some((device, stream))
        });
        let chosen = spread(with_stream.collect(), |(device, _)| setting.required_target == Some(device.name));
        let samples = chosen.map(|(device, (key, request))| device.sample(key, settings, request));
        Self::new(None, samples.collect(), round, setting.now)
    }

    fn new(old: Option<Subscription>, samples: Vec<Sample>, round: u64, since: Instant) -> Option<Self> {
        let stage = Stage::Sampling { steady_since: None };
        (!samples.is_empty()).then_some(Self { old, samples, stage, round, since })
    }

    pub fn pods(&self) -> impl Iterator<Item = Ordinal> {
        self.samples.iter().map(|sample| sample.pod)
    }

    pub fn add_to(&self, desired: &mut DesiredPodState, pod: Ordinal) {
        for (index, sample) in self.samples.iter().enumerate().filter(|(_, sample)| sample.pod == pod) {
            let key = SubscriptionKey::for_trial(self.round, index);
            let request = match &self.stage {
                Stage::Sampling { .. } => Subscription::clone(&sample.request),
                Stage::FindingPath(search, _) => search.narrow(&sample.request),
            };
            let subscriptions = &mut Arc::make_mut(&mut desired.shared).subscriptions;
            subscriptions.insert(key.clone(), Subscription { name: key.to_string(), ..request });
            let target = DesiredTarget {
                connection: sample.connection.clone(),
                subscriptions: [key].into(),
                last_known: Some(Arc::clone(&sample.last_known)),
            };
            desired.targets.insert(sample.target.for_trial(self.round), target);
        }
    }

    pub(super) fn advance(&mut self, setting: &Setting<'_>, next_round: u64) -> Progress {
        let is_in_place = |sample: &Sample| {
            let given = setting.pods.get(sample.pod).and_then(|record| record.given.get(&sample.target));
            given.is_some_and(|given| given.connection == sample.real_connection)
        };
        if !self.samples.iter().all(is_in_place) {
            return Progress::Disturbed;
        }
        let answers = self.samples.iter().map(|sample| self.answer(sample, setting)).collect();
        let progress = match self.stage {
            Stage::Sampling { .. } => self.take_answers(answers, setting),
            Stage::FindingPath(..) => self.find_path(&answers),
        };
        if matches!(progress, Progress::Changed) {
            self.round = next_round;
            self.since = setting.now;
        }
        progress
    }

    fn take_answers(&mut self, answers: Vec<Answer>, setting: &Setting<'_>) -> Progress {
        let now = setting.now;
        let mut is_pending = false;
        let mut result = TrialResult::Unjudged(NoVerdict::NoAnswer);
        for (index, answer) in answers.into_iter().enumerate() {
            match answer {
                Answer::Fails(failure) => return Progress::Ended(TrialResult::Failed(failure)),
                Answer::Refuses(fault) => return self.take_refusal(index, fault),
                Answer::Pending => is_pending = true,
                Answer::Delivers => {
                    if setting.required_target.is_none_or(|required| *required == self.samples[index].name) {
                        result = TrialResult::Passed;
                    }
                }
                Answer::Unjudged(reason) if result != TrialResult::Passed => result = TrialResult::Unjudged(reason),
                Answer::Unjudged(_) => {}
            }
        }
        let Stage::Sampling { steady_since } = &mut self.stage else { return Progress::GoesOn };
        *steady_since = steady_since.or(Some(now)).filter(|_| !is_pending);
        if steady_since.is_some_and(|since| now - since >= STEADY_TIME) {
            Progress::Ended(result)
        } else {
            Progress::GoesOn
        }
    }

    fn take_refusal(&mut self, index: usize, fault: Fault) -> Progress {
        let sample = self.samples.swap_remove(index);
        let may_be_a_path = !matches!(fault.cause, Cause::LoginRefused | Cause::EncodingRefused);
        let search = self.old.as_ref().filter(|_| may_be_a_path).and_then(|old| PathSearch::new(old, &sample.request));
        let target = sample.name.clone();
        match (search, &paths::all(&sample.request)[..]) {
            (None, _) => Progress::Ended(TrialResult::Failed(TrialFailure::Refused { target, fault })),
            (Some(_), [only]) => {
                Progress::Ended(TrialResult::Failed(TrialFailure::PathRefused { target, path: only.clone(), fault }))
            }
            (Some(search), _) => {
                self.samples = vec![sample];
                self.stage = Stage::FindingPath(search, fault);
                Progress::Changed
            }
        }
    }

    fn find_path(&mut self, answers: &[Answer]) -> Progress {
        let (Stage::FindingPath(search, first_fault), [sample], [answer]) =
            (&mut self.stage, &self.samples[..], answers)
        else {
            return Progress::Disturbed;
        };
        let target = sample.name.clone();
        let failure = match answer {
            Answer::Pending => return Progress::GoesOn,
            Answer::Refuses(fault) => match search.note_refused() {
                Some(path) => TrialFailure::PathRefused { target, path, fault: fault.clone() },
                None => return Progress::Changed,
            },
            _ if search.note_taken() => return Progress::Changed,
            _ => TrialFailure::Refused { target, fault: first_fault.clone() },
        };
        Progress::Ended(TrialResult::Failed(failure))
    }

    fn answer(&self, sample: &Sample, setting: &Setting<'_>) -> Answer {
        let elapsed = setting.now - self.since;
        let pending_for =
            |patience| if elapsed < patience { Answer::Pending } else { Answer::Unjudged(NoVerdict::NoAnswer) };
        let report = setting.pods.get(sample.pod).and_then(|record| record.report.as_ref());
        let health = report.and_then(|report| report.trial_targets.get(&sample.target.for_trial(self.round)));
        let Some((health, stream)) = health.and_then(|health| Some((health, health.streams.values().next()?))) else {
            return pending_for(PATIENCE);
        };
        let real_stream =
            report.and_then(|report| report.targets.get(&sample.target)?.streams.get(&sample.real_stream));
        let target = sample.name.clone();
        match stream {
            StreamHealth::Flowing | StreamHealth::Finished => Answer::Delivers,
            StreamHealth::Down(Fault { cause: Cause::DeviceHangs, .. }) => {
                Answer::Fails(TrialFailure::DeviceHangs { target })
            }
            // The device itself is in trouble.
            _ if !real_stream.is_some_and(StreamHealth::is_flowing) => pending_for(PATIENCE),
            StreamHealth::Stale(_) if elapsed >= FIRST_ANSWER_TIME => {
                Answer::Fails(TrialFailure::NoData { target, paths: paths::all(&sample.request) })
            }
            StreamHealth::Starting | StreamHealth::Stale(_) => {
                let silence = sample.request.cadence().interval().unwrap_or_default() * 3;
                pending_for((PATIENCE + silence).min(LONGEST_PATIENCE))
            }
            StreamHealth::Refused(fault) | StreamHealth::Down(fault) => match (fault.cause, stream) {
                (Cause::SessionLimit, _) => Answer::Unjudged(NoVerdict::NoSession { target, fault: fault.clone() }),
                // The login has not changed, and it was other devices that refused it.
                (Cause::LoginPaused, _) if self.old.is_some() => pending_for(PATIENCE),
                // Even a changed Subscription takes a new login, and the old stream needs none.
                (Cause::LoginRefused | Cause::LoginPaused, _) => {
                    Answer::Fails(TrialFailure::Refused { target, fault: fault.clone() })
                }
                (_, StreamHealth::Refused(_)) => Answer::Refuses(fault.clone()),
                // The operator's handshake has failed, and the collector has yet to dial.
                _ if health.phase == TargetPhase::Starting => pending_for(PATIENCE),
                (Cause::TlsFileMissing, _) if elapsed < FILE_TIME => Answer::Pending,
                // With the settings that work for the first connection, the device has no room for a second.
                _ if self.old.is_some() => Answer::Unjudged(NoVerdict::NoSession { target, fault: fault.clone() }),
                _ => Answer::Fails(TrialFailure::NoConnection { target, fault: fault.clone() }),
            },
        }
    }
}
