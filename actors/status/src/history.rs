//! A Target's recent changes of state, cause and pod. No I/O.

use std::collections::HashMap;

use fleet_model::{
    Uid,
    health::{Cause, TargetState},
};
use fleet_resources::{
    Name, ObjectKey,
    target::{HistoryEntry, TargetStatus},
};
use fleet_watcher::Snapshot;
use k8s_openapi::{apimachinery::pkg::apis::meta::v1::Time, jiff::Timestamp};

/// Every Target's history is in the cache of every replica. The log has the older changes.
const ENTRIES: usize = 10;

/// One change, for the log.
#[derive(Debug, PartialEq)]
pub struct Transition {
    pub target: ObjectKey,
    pub entry: HistoryEntry,
    pub previous: Option<HistoryEntry>,
    /// The device's or the operator's own words for the cause.
    pub detail: Option<String>,
    /// The Cluster in which the cause was found.
    pub cluster: Option<Name>,
}

impl Transition {
    /// The Cluster in which the Target has just lost its login, if it has.
    pub fn lost_login(&self) -> Option<&Name> {
        let lacks_login = |entry: &HistoryEntry| {
            entry.cause.as_deref().and_then(|cause| cause.parse().ok()).is_some_and(Cause::is_about_login)
        };
        self.cluster.as_ref().filter(|_| lacks_login(&self.entry) && !self.previous.as_ref().is_some_and(lacks_login))
    }
}

#[derive(Default)]
pub struct Histories {
    /// The histories that the cache has yet to show. Without these, a cache that lags or a write that fails
    /// would lose a change, or log it twice.
    unconfirmed: HashMap<ObjectKey, (Uid, Vec<HistoryEntry>)>,
    transitions: Vec<Transition>,
}

impl Histories {
    /// Takes `status` with the stored history, and brings that history up to date.
    pub fn extend(&mut self, target: &ObjectKey, uid: &Uid, status: &mut TargetStatus, is_wanted: bool, now: &Time) {
        let unconfirmed = self.unconfirmed.remove(target).filter(|(owner, _)| owner == uid);
        let mut history = unconfirmed.map_or_else(|| status.history.clone(), |(_, history)| history);
        let mut transition = describe(target, status, is_wanted, &in_whole_seconds(now));
        if history.is_empty() {
            // An earlier release kept no history, and its entries tell since when they have been so.
            let updated = status.cluster_states.values().filter_map(|entry| entry.last_updated.as_ref()).max();
            transition.entry.since = in_whole_seconds(updated.unwrap_or(now));
        }
        if history.first().is_none_or(|latest| !is_same(latest, &transition.entry)) {
            transition.previous = history.first().cloned();
            history.insert(0, transition.entry.clone());
            history.truncate(ENTRIES);
            self.transitions.push(transition);
        }
        if history == status.history {
            self.forget(target);
        } else {
            status.history.clone_from(&history);
            self.unconfirmed.insert(target.clone(), (uid.clone(), history));
        }
    }

    /// Lets go of a history as soon as the cache shows it. The Target's next turn may be behind all the others.
    pub fn confirm(&mut self, target: &ObjectKey, snapshot: &Snapshot) {
        let Some((_, history)) = self.unconfirmed.get(target) else { return };
        let stored = snapshot.status(target).and_then(|json| serde_json::from_str::<TargetStatus>(json).ok());
        if stored.is_some_and(|stored| stored.history == *history) {
            self.forget(target);
        }
    }

    pub fn forget(&mut self, target: &ObjectKey) {
        self.unconfirmed.remove(target);
        if self.unconfirmed.is_empty() {
            // A cold start grows the table, and this gives that memory back.
            self.unconfirmed.shrink_to_fit();
        }
    }

    pub fn take_transitions(&mut self) -> Vec<Transition> {
        std::mem::take(&mut self.transitions)
    }
}

fn is_same(left: &HistoryEntry, right: &HistoryEntry) -> bool {
    left.state == right.state && left.cause == right.cause && left.pod == right.pod
}

/// The time as it will be stored, so that an entry equals its stored form.
fn in_whole_seconds(time: &Time) -> Time {
    Time(Timestamp::from_second(time.0.as_second()).unwrap_or(time.0))
}

fn describe(target: &ObjectKey, status: &TargetStatus, is_wanted: bool, now: &Time) -> Transition {
    let pods: Vec<_> = status.cluster_states.values().map(|entry| entry.pod.as_str()).collect();
    let faulty = status.cluster_states.iter().find(|(_, entry)| entry.cause.is_some());
    let unresolved = status.conditions.first().map(|condition| condition.message.clone());
    let without_pod = |cause: Cause| (TargetState::Silent.to_string(), Some(cause.to_string()));
    let (state, cause) = match &status.health {
        Some(state) => (state.clone(), faulty.and_then(|(_, entry)| entry.cause.clone())),
        None if unresolved.is_some() => without_pod(Cause::SettingsUnresolved),
        None if is_wanted => without_pod(Cause::NoPod),
        None => (TargetState::Unselected.to_string(), None),
    };
    Transition {
        target: target.clone(),
        entry: HistoryEntry { since: now.clone(), state, cause, pod: (!pods.is_empty()).then(|| pods.join(",")) },
        previous: None,
        detail: faulty.and_then(|(_, entry)| entry.failed_reason.clone()).or(unresolved),
        cluster: faulty.map(|(cluster, _)| cluster.as_str().into()),
    }
}

#[cfg(test)]
mod tests {
    use fleet_resources::Kind;
    use serde_json::json;

    use super::*;

    #[test]
    fn a_history_is_held_only_until_the_cache_shows_it() {
        let target = ObjectKey::new(Kind::Target, "net", "leaf");
        let mut histories = Histories::default();
        let mut snapshot = Snapshot::offline();
        let mut status = TargetStatus::default();
        histories.extend(
            &target,
            &Uid::default(),
            &mut status,
            true,
            &Time(Timestamp::from_millisecond(1_500).unwrap()),
        );
        histories.confirm(&target, &snapshot);
        assert_eq!(histories.unconfirmed.len(), 1);

        let object = json!({"metadata": {"name": "leaf"}, "status": status});
        snapshot.insert(&target, &serde_json::from_str(&object.to_string()).unwrap());
        histories.confirm(&target, &snapshot);
        assert_eq!(histories.unconfirmed.len(), 0);
    }
}
