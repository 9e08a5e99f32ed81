//! Which of a Pipeline's changes is tried when, and what follows from each result. No I/O.
//!
//! One change is tried at a time, so that a failure has one cause.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use fleet_model::{
    RetryDelay,
    trial::{HoldReason, NoVerdict, TrialFailure, TrialId, TrialResult},
};
use fleet_resources::{Name, pipeline::HeldChange};
use strum::{Display, EnumString};

/// A device that hangs in its login costs its pod a restart.
const RETRY_AFTER_HANG: Duration = Duration::from_hours(12);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display, EnumString)]
pub enum ChangeKind {
    TargetProfile,
    Subscription,
    Output,
}

impl ChangeKind {
    /// A trial on devices costs a few logins. One of an Output costs a pod's data, so it is repeated far less often.
    fn retry_delay(self) -> RetryDelay {
        match self {
            Self::TargetProfile | Self::Subscription => {
                RetryDelay::new(Duration::from_secs(30), Duration::from_hours(1))
            }
            Self::Output => RetryDelay::new(Duration::from_mins(10), Duration::from_hours(12)),
        }
    }
}

/// An object's present version, which does not run yet.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub kind: ChangeKind,
    pub name: Name,
    /// This changes also with the Secrets, Services and `cross` values that the object reads.
    pub digest: String,
    pub generation: i64,
    pub running_generation: i64,
}

impl Change {
    fn object(&self) -> (ChangeKind, Name) {
        (self.kind, self.name.clone())
    }
}

#[derive(Debug, PartialEq, Eq)]
pub enum Conclusion {
    Passed(Change),
    /// It takes effect without proof.
    Untried(Change, NoVerdict),
    Failed(Change),
}

/// How a failed change is recognised.
enum Identity {
    Digest(String),
    /// An earlier operator tried it, and status has only this.
    Generation(i64),
}

struct Failure {
    of: Identity,
    message: String,
    target: Option<Name>,
    delay: RetryDelay,
    retry_at: Instant,
}

impl Failure {
    fn is_of(&self, change: &Change) -> bool {
        match &self.of {
            Identity::Digest(digest) => *digest == change.digest,
            Identity::Generation(generation) => *generation == change.generation,
        }
    }
}

pub struct Trials {
    changes: Vec<Change>,
    failures: BTreeMap<(ChangeKind, Name), Failure>,
    current: Option<(TrialId, Change)>,
    attempts: u32,
    /// The last value of the annotation that asks for another try.
    request: Option<String>,
}

impl Trials {
    /// A restart of the operator must not try a failed change as if it were new.
    pub fn resume(stored: &[HeldChange], request: Option<&str>, now: Instant) -> Self {
        let failed = stored.iter().filter(|held| held.reason.parse() == Ok(HoldReason::TrialFailed));
        let failures = failed.filter_map(|held| {
            let kind: ChangeKind = held.kind.parse().ok()?;
            let mut delay = kind.retry_delay();
            let failure = Failure {
                of: Identity::Generation(held.generation),
                message: held.message.clone(),
                target: held.target.as_deref().map(Name::from),
                retry_at: now + delay.advance(),
                delay,
            };
            Some(((kind, held.name.as_str().into()), failure))
        });
        Self {
            changes: Vec::new(),
            failures: failures.collect(),
            current: None,
            attempts: 0,
            request: request.map(str::to_owned),
        }
    }

    /// Takes in the changes that are held back now, and chooses the one to try.
    pub fn follow(&mut self, changes: Vec<Change>, request: Option<&str>, now: Instant) {
        if self.request.as_deref() != request {
            self.request = request.map(str::to_owned);
            self.failures.clear();
        }
        self.failures.retain(|object, failure| {
            let Some(change) = changes.iter().find(|change| change.object() == *object && failure.is_of(change)) else {
                return false;
            };
            failure.of = Identity::Digest(change.digest.clone());
            true
        });
        self.current.take_if(|(id, _)| changes.iter().all(|change| change.digest != id.change));
        self.changes = changes;
        if self.current.is_none() {
            self.begin_next(now);
        }
    }

    /// A new change goes before one that has failed.
    fn begin_next(&mut self, now: Instant) {
        let retry_at = |change: &&Change| self.failures.get(&change.object()).map(|failure| failure.retry_at);
        let due = self.changes.iter().filter(|change| retry_at(change).is_none_or(|time| time <= now));
        if let Some(change) = due.min_by_key(retry_at) {
            self.attempts += 1;
            self.current = Some((TrialId { change: change.digest.clone(), attempt: self.attempts }, change.clone()));
        }
    }

    pub fn current(&self) -> Option<&(TrialId, Change)> {
        self.current.as_ref()
    }

    pub fn failed_on(&self, change: &Change) -> Option<Name> {
        self.failures.get(&change.object())?.target.clone()
    }

    /// Gives nothing for the result of any other trial than the current one.
    pub fn conclude(
        &mut self,
        (id, result): &(TrialId, TrialResult),
        describe: impl FnOnce(&Change, &TrialFailure) -> String,
        now: Instant,
    ) -> Option<Conclusion> {
        let (_, change) = self.current.take_if(|(current, _)| current == id)?;
        let earlier = self.failures.remove(&change.object());
        let (message, target) = match (result, &earlier) {
            (TrialResult::Passed, _) => return Some(Conclusion::Passed(change)),
            (TrialResult::Failed(failure), _) => (describe(&change, failure), failure.target().cloned()),
            (TrialResult::Unjudged(reason), Some(earlier)) if !makes_failure_moot(change.kind, reason) => {
                (earlier.message.clone(), earlier.target.clone())
            }
            (TrialResult::Unjudged(reason), _) => return Some(Conclusion::Untried(change, reason.clone())),
        };
        let mut delay = earlier.map_or_else(|| change.kind.retry_delay(), |earlier| earlier.delay);
        let has_hung = matches!(result, TrialResult::Failed(TrialFailure::DeviceHangs { .. }));
        let retry_at = now + if has_hung { RETRY_AFTER_HANG } else { delay.advance() };
        self.failures.insert(
            change.object(),
            Failure { of: Identity::Digest(change.digest.clone()), message, target, delay, retry_at },
        );
        Some(Conclusion::Failed(change))
    }

    pub fn next_retry(&self) -> Option<Instant> {
        self.failures.values().map(|failure| failure.retry_at).min().filter(|_| self.current.is_none())
    }

    /// A change keeps its failure in status while it is tried again.
    pub fn held_changes(&self) -> Vec<HeldChange> {
        let held = self.changes.iter().map(|change| {
            let (reason, message) = match self.failures.get(&change.object()) {
                Some(failure) => (HoldReason::TrialFailed, failure.message.as_str()),
                None => (HoldReason::OnTrial, "It takes effect once it has passed a trial"),
            };
            HeldChange {
                kind: change.kind.to_string(),
                name: change.name.to_string(),
                generation: change.generation,
                running_generation: change.running_generation,
                reason: reason.to_string(),
                target: self.failed_on(change).map(|target| target.to_string()),
                message: message.to_owned(),
            }
        });
        held.collect()
    }
}

/// A profile or an Output may have been edited just before the devices or the sink changed to match it.
/// Once the old version works nowhere, the new one is the better guess.
fn makes_failure_moot(kind: ChangeKind, reason: &NoVerdict) -> bool {
    matches!(
        (kind, reason),
        (ChangeKind::TargetProfile, NoVerdict::NothingStreams) | (ChangeKind::Output, NoVerdict::OldVersionFails)
    )
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    fn change(kind: ChangeKind, name: &str, generation: i64) -> Change {
        Change { kind, name: name.into(), digest: format!("{name}{generation}"), generation, running_generation: 1 }
    }

    fn failed() -> TrialResult {
        TrialResult::Failed(TrialFailure::CollectorEnded { pod: "pod".into() })
    }

    fn end(trials: &mut Trials, result: TrialResult, now: Instant) -> Conclusion {
        let id = trials.current().unwrap().0.clone();
        trials.conclude(&(id, result), |_, failure| failure.to_string(), now).unwrap()
    }

    fn after_failure(change: &Change, now: Instant) -> Trials {
        let mut trials = Trials::resume(&[], None, now);
        trials.follow(vec![change.clone()], None, now);
        assert_eq!(end(&mut trials, failed(), now), Conclusion::Failed(change.clone()));
        trials
    }

    #[test]
    fn a_failed_change_is_tried_again_ever_less_often() {
        let mut now = Instant::now();
        let bad = change(ChangeKind::Subscription, "a", 2);
        let mut trials = after_failure(&bad, now);
        for seconds in [30, 60, 120] {
            now += Duration::from_secs(seconds);
            trials.follow(vec![bad.clone()], None, now.checked_sub(Duration::from_secs(1)).unwrap());
            assert_eq!((trials.current(), trials.next_retry()), (None, Some(now)));
            trials.follow(vec![bad.clone()], None, now);
            assert_eq!(trials.held_changes()[0].reason, "TrialFailed");
            end(&mut trials, failed(), now);
        }
    }

    #[rstest]
    #[case::edit(3, None, true)]
    #[case::request(2, Some("now"), true)]
    #[case::neither(2, None, false)]
    fn an_edit_or_a_request_is_tried_at_once_also_after_a_restart(
        #[case] generation: i64,
        #[case] request: Option<&str>,
        #[case] is_tried: bool,
        #[values(false, true)] restarts: bool,
    ) {
        let now = Instant::now();
        let mut trials = after_failure(&change(ChangeKind::Output, "a", 2), now);
        if restarts {
            trials = Trials::resume(&trials.held_changes(), None, now);
        }
        trials.follow(vec![change(ChangeKind::Output, "a", generation)], request, now);
        assert_eq!(trials.current().is_some(), is_tried);
        assert_eq!(trials.held_changes()[0].reason, if is_tried { "OnTrial" } else { "TrialFailed" });
    }

    #[rstest]
    #[case(ChangeKind::Subscription, NoVerdict::NothingStreams, false)]
    #[case(ChangeKind::TargetProfile, NoVerdict::NothingStreams, true)]
    #[case(ChangeKind::TargetProfile, NoVerdict::CollectorsNotReady, false)]
    #[case(ChangeKind::Output, NoVerdict::OldVersionFails, true)]
    #[case(ChangeKind::Output, NoVerdict::NothingToWrite, false)]
    fn a_failure_outweighs_a_later_lack_of_evidence(
        #[case] kind: ChangeKind,
        #[case] reason: NoVerdict,
        #[case] takes_effect: bool,
    ) {
        let now = Instant::now();
        let bad = change(kind, "a", 2);
        let mut trials = after_failure(&bad, now);
        trials.follow(vec![bad], None, trials.next_retry().unwrap());
        let conclusion = end(&mut trials, TrialResult::Unjudged(reason), now);
        assert_eq!(matches!(conclusion, Conclusion::Untried(..)), takes_effect);
    }

    #[test]
    fn a_device_that_hung_is_remembered_and_left_alone_for_long() {
        let now = Instant::now();
        let bad = change(ChangeKind::TargetProfile, "a", 2);
        let mut trials = Trials::resume(&[], None, now);
        trials.follow(vec![bad.clone()], None, now);
        end(&mut trials, TrialResult::Failed(TrialFailure::DeviceHangs { target: "leaf1".into() }), now);
        assert_eq!(trials.next_retry(), Some(now + Duration::from_hours(12)));
        assert_eq!(Trials::resume(&trials.held_changes(), None, now).failed_on(&bad), Some("leaf1".into()));
    }

    #[test]
    fn the_result_of_an_overtaken_trial_does_not_count() {
        let now = Instant::now();
        let mut trials = Trials::resume(&[], None, now);
        trials.follow(vec![change(ChangeKind::Subscription, "a", 2)], None, now);
        let overtaken = trials.current().unwrap().0.clone();
        trials.follow(vec![change(ChangeKind::Subscription, "a", 3)], None, now);
        assert_eq!(trials.conclude(&(overtaken, TrialResult::Passed), |_, _| String::new(), now), None);
    }
}
