//! A TargetSource's status, derived in one place from the last one and a run's outcome.

use fleet_resources::{
    Name,
    condition::{self, CONFLICTED, Condition, MESSAGE_BYTES, READY, RECONCILING, STALLED},
    count,
    source::TargetSourceStatus,
    text::{clip, summarize},
};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;

use crate::{
    DiscoveredTargets,
    failure::Recovery,
    outcome::{Done, Outcome},
    reason::Reason,
    rejections,
};

const FAILED_DEVICES_SHOWN: usize = 10;

fn find<'a>(status: &'a TargetSourceStatus, type_: &str) -> Option<&'a Condition> {
    status.conditions.iter().find(|condition| condition.type_ == type_)
}

/// The conditions `Ready` and `Reconciling`. While a retry is scheduled, `retrying` is the latter's reason.
fn main_conditions(reason: Reason, message: &str, retrying: Option<Reason>, generation: i64) -> Vec<Condition> {
    let ready = reason == Reason::Succeeded;
    let reconciling = retrying.unwrap_or(if ready { Reason::Converged } else { reason });
    vec![
        condition::new(READY, ready, reason.as_str(), message, generation),
        condition::new(RECONCILING, retrying.is_some(), reconciling.as_str(), message, generation),
    ]
}

pub fn suspended(last: &TargetSourceStatus, generation: i64) -> TargetSourceStatus {
    let mut conditions = main_conditions(Reason::Suspended, "spec.suspend is true", None, generation);
    conditions.extend(find(last, CONFLICTED).cloned());
    TargetSourceStatus { observed_generation: generation, conditions, next_sync_time: None, ..last.clone() }
}

/// The status after a run. The caller sets `nextSyncTime`, which depends on the failures counted here.
pub fn after(last: &TargetSourceStatus, outcome: &Outcome, generation: i64, now: &Time) -> TargetSourceStatus {
    let mut status =
        TargetSourceStatus { observed_generation: generation, last_sync_time: Some(now.clone()), ..last.clone() };
    let mut conflicted = find(last, CONFLICTED).cloned();
    status.conditions = match outcome {
        Outcome::Failed(failure) => {
            let message = failure.to_string();
            count_failure(&mut status, &message);
            status.pruned = 0;
            let retrying = Some(Reason::RetryScheduled);
            match failure.recovery() {
                Recovery::Capacity => main_conditions(Reason::CapacityExceeded, &message, None, generation),
                Recovery::Retry { .. } => main_conditions(Reason::FetchFailed, &message, retrying, generation),
                Recovery::Stalled(reason) => {
                    let mut conditions = main_conditions(reason, &message, retrying, generation);
                    conditions.push(condition::new(STALLED, true, reason.as_str(), &message, generation));
                    conditions
                }
            }
        }
        Outcome::TooMany { discovered, excess } => {
            count_devices(&mut status, discovered, &[], now);
            let message = excess.to_string();
            status.pruned = 0;
            status.last_error = Some(message.clone());
            main_conditions(Reason::CapacityExceeded, &message, None, generation)
        }
        Outcome::Done(done) => {
            let message =
                format!("These Targets belong to something else: {}", summarize(done.conflicts.iter(), 5, ", "));
            conflicted = (!done.conflicts.is_empty())
                .then(|| condition::new(CONFLICTED, true, Reason::NameConflict.as_str(), &message, generation));
            after_writing(&mut status, done, now)
        }
    };
    status.conditions.extend(conflicted);
    status
}

fn after_writing(status: &mut TargetSourceStatus, done: &Done, now: &Time) -> Vec<Condition> {
    let Done { discovered, hold, conflicts, managed_before, managed, pruned_all, written } = done;
    let generation = status.observed_generation;
    count_devices(status, discovered, conflicts, now);
    status.managed = count(*managed);
    status.conflicted = count(conflicts.len());
    status.pruned = count(written.deleted.len());
    status.held_prune = hold.as_ref().and_then(|hold| hold.prune.clone());
    if *pruned_all {
        status.prune_baseline = Some(status.managed);
    } else {
        // The old baseline stays, so that the Targets which this run added do not dilute the next run's ratio.
        status.prune_baseline.get_or_insert(count(*managed_before));
    }
    if !written.failures.is_empty() {
        let message = summarize(written.failures.iter(), 3, "; ");
        count_failure(status, &message);
        let reason = if written.accepted.is_empty() { Reason::ApplyFailed } else { Reason::PartialFailure };
        return main_conditions(reason, &message, Some(Reason::PartialFailure), generation);
    }
    status.consecutive_failures = 0;
    status.last_error = None;
    if let Some(hold) = hold {
        return main_conditions(hold.reason, &hold.message, None, generation);
    }
    status.last_successful_sync_time = Some(now.clone());
    main_conditions(Reason::Succeeded, &format!("{managed} Targets are in step with the inventory"), None, generation)
}

fn count_failure(status: &mut TargetSourceStatus, message: &str) {
    status.consecutive_failures = status.consecutive_failures.saturating_add(1);
    status.last_error = Some(clip(message, MESSAGE_BYTES));
}

fn count_devices(status: &mut TargetSourceStatus, discovered: &DiscoveredTargets, conflicts: &[Name], now: &Time) {
    status.rejections = rejections::group(discovered, conflicts, &status.rejections, now);
    status.source_digest = Some(discovered.digest.clone());
    status.discovered = count(discovered.device_count);
    status.invalid = count(discovered.failed.len());
    status.sanitized = count(discovered.sanitized);
    status.failed_devices = discovered.failed.iter().take(FAILED_DEVICES_SHOWN).cloned().collect();
}

/// The conditions that deserve an Event: a new kind of problem, and the first success.
pub fn worth_an_event<'a>(
    last: &TargetSourceStatus,
    status: &'a TargetSourceStatus,
) -> impl Iterator<Item = &'a Condition> {
    let ready = find(status, READY).filter(|ready| {
        if ready.reason == Reason::Succeeded.as_str() {
            return last.last_successful_sync_time.is_none();
        }
        let reason_changed = find(last, READY).is_none_or(|last| last.reason != ready.reason);
        reason_changed || last.held_prune != status.held_prune
    });
    let conflicted =
        find(status, CONFLICTED).filter(|now| find(last, CONFLICTED).is_none_or(|last| last.message != now.message));
    ready.into_iter().chain(conflicted)
}
