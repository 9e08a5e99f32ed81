//! A TargetSource's status, derived in one place from the last one and a run's outcome.

use fleet_resources::{
    condition::{self, CONFLICTED, Condition, MESSAGE_BYTES, READY, RECONCILING, STALLED},
    count,
    source::TargetSourceStatus,
    text::{clip, summarize},
};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;

use crate::{
    Failure, Wanted,
    run::{Done, Outcome},
};

const FAILED_DEVICES_SHOWN: usize = 10;
pub const SUCCEEDED: &str = "Succeeded";

pub fn find<'a>(status: &'a TargetSourceStatus, type_: &str) -> Option<&'a Condition> {
    status.conditions.iter().find(|condition| condition.type_ == type_)
}

/// `Ready`, and `Reconciling`, which is true with its own reason while a retry is scheduled.
fn verdict(reason: &str, message: &str, retrying: Option<&str>, generation: i64) -> Vec<Condition> {
    let ready = reason == SUCCEEDED;
    let reconciling = retrying.unwrap_or(if ready { "Converged" } else { reason });
    vec![
        condition::new(READY, ready, reason, message, generation),
        condition::new(RECONCILING, retrying.is_some(), reconciling, message, generation),
    ]
}

pub fn suspended(last: &TargetSourceStatus, generation: i64) -> TargetSourceStatus {
    let mut conditions = verdict("Suspended", "spec.suspend is true", None, generation);
    conditions.extend(find(last, CONFLICTED).cloned());
    TargetSourceStatus { observed_generation: generation, conditions, next_sync_time: None, ..last.clone() }
}

/// All but `nextSyncTime`, which depends on the failures counted here.
pub fn after(last: &TargetSourceStatus, outcome: &Outcome, generation: i64, now: &Time) -> TargetSourceStatus {
    let mut status =
        TargetSourceStatus { observed_generation: generation, last_sync_time: Some(now.clone()), ..last.clone() };
    let mut conflicted = find(last, CONFLICTED).cloned();
    status.conditions = match outcome {
        Outcome::Failed(failure) => {
            let message = failure.to_string();
            count_failure(&mut status, &message);
            let stalled = if let Failure::Stalled { reason, .. } = failure { Some(*reason) } else { None };
            let mut conditions =
                verdict(stalled.unwrap_or("FetchFailed"), &message, Some("RetryScheduled"), generation);
            conditions.extend(stalled.map(|reason| condition::new(STALLED, true, reason, &message, generation)));
            conditions
        }
        Outcome::TooMany { wanted, limit } => {
            count_devices(&mut status, wanted);
            let message = wanted.excess(*limit).unwrap_or_default();
            (status.pruned, status.last_error) = (0, Some(message.clone()));
            verdict("CapacityExceeded", &message, None, generation)
        }
        Outcome::Done(done) => {
            let message =
                format!("These Targets belong to something else: {}", summarize(done.conflicts.iter(), 5, ", "));
            conflicted = (!done.conflicts.is_empty())
                .then(|| condition::new(CONFLICTED, true, "NameConflict", &message, generation));
            after_writing(&mut status, done, now)
        }
    };
    status.conditions.extend(conflicted);
    status
}

fn after_writing(status: &mut TargetSourceStatus, done: &Done, now: &Time) -> Vec<Condition> {
    let Done { wanted, hold, conflicts, managed_before, managed, pruned_all, written } = done;
    let generation = status.observed_generation;
    count_devices(status, wanted);
    (status.managed, status.conflicted, status.pruned) =
        (count(*managed), count(conflicts.len()), count(written.deleted));
    status.held_prune = hold.as_ref().and_then(|hold| hold.prune.clone());
    if *pruned_all {
        status.prune_baseline = Some(status.managed);
    } else {
        // Or the Targets that this run added would dilute the next run's ratio.
        status.prune_baseline.get_or_insert(count(*managed_before));
    }
    if !written.failures.is_empty() {
        let message = summarize(written.failures.iter(), 3, "; ");
        count_failure(status, &message);
        let reason =
            if written.created + written.updated + written.deleted == 0 { "ApplyFailed" } else { "PartialFailure" };
        return verdict(reason, &message, Some("PartialFailure"), generation);
    }
    (status.consecutive_failures, status.last_error) = (0, None);
    if let Some(hold) = hold {
        return verdict(hold.reason, &hold.message, None, generation);
    }
    status.last_successful_sync_time = Some(now.clone());
    verdict(SUCCEEDED, &format!("{managed} Targets are in step with the inventory"), None, generation)
}

fn count_failure(status: &mut TargetSourceStatus, message: &str) {
    status.consecutive_failures = status.consecutive_failures.saturating_add(1);
    status.last_error = Some(clip(message, MESSAGE_BYTES));
}

fn count_devices(status: &mut TargetSourceStatus, wanted: &Wanted) {
    status.source_digest = Some(wanted.digest.clone());
    (status.discovered, status.invalid, status.sanitized) =
        (count(wanted.discovered), count(wanted.failed.len()), count(wanted.sanitized));
    status.failed_devices = wanted.failed.iter().take(FAILED_DEVICES_SHOWN).cloned().collect();
}

/// The conditions that are news, and so worth an Event: a new kind of trouble, and the first success.
pub fn news<'a>(last: &TargetSourceStatus, status: &'a TargetSourceStatus) -> impl Iterator<Item = &'a Condition> {
    let ready = find(status, READY).filter(|ready| match ready.reason.as_str() {
        SUCCEEDED => last.last_successful_sync_time.is_none(),
        reason => find(last, READY).is_none_or(|last| last.reason != reason) || last.held_prune != status.held_prune,
    });
    let conflicted =
        find(status, CONFLICTED).filter(|now| find(last, CONFLICTED).is_none_or(|last| last.message != now.message));
    ready.into_iter().chain(conflicted)
}
