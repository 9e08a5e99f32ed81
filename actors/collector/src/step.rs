//! The next step from what a collector has towards what it should have. A pure function.
//!
//! The collector's quirks, by the names that the code and its tests use:
//!
//! - **Overflow.** Each kind reaches its manager through a queue of 128 that drops the excess
//!   silently. A step changes at most [`STEP`] objects, and at most that many targets are ever queued.
//! - **Lost change.** Storing an equal value does nothing, so a dropped change is sent again as a
//!   different one, and a dropped removal as a creation and a removal.
//! - **Edit race.** Editing a subscription in place lets the old streams' clean-up kill the new
//!   ones. It is removed in one step and created in another.
//! - **Retry race.** Reconnecting a target whose stream waits to retry kills that stream later.
//!   Such a target is removed and created instead.
//! - **No retry.** A target whose start failed is never started again, nor is a dead stream.
//! - **No client.** Starting a subscription on a target whose TLS setup failed crashes the
//!   collector. Failed targets leave before a subscription of theirs is created.
//! - **Fixed type.** An output or input keeps the type that it started with. It is removed and
//!   created instead.
//! - **Second delete.** The collector removes a deleted output from its store once more, a moment
//!   later, which would take a quick successor with it.
//! - **No order.** Kinds are handled concurrently, so a step changes one kind, then pauses.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use crate::{Config, Flows, Health, Key, Ledger, Observation, Plugin, Running, Settings, Target};

pub(crate) const STEP: usize = 100;
/// Measured: with 50 ms between a subscription and its targets no stream died in 1,500.
const ORDER_PAUSE: Duration = Duration::from_millis(50);
const SECOND_DELETE_PAUSE: Duration = Duration::from_millis(250);
/// Each repair may hold the manager for a dial timeout, and new Targets wait behind it.
const REPAIRS_PER_STEP: usize = 10;

#[derive(Debug, PartialEq)]
pub struct Step {
    pub action: Action,
    pub purpose: Purpose,
    /// What it does, for the log.
    pub label: &'static str,
    /// The targets for which it queues a change.
    pub targets: Vec<Key>,
    /// How long to wait afterwards, for changes that cannot be read back.
    pub pause: Duration,
}

#[derive(Debug, PartialEq)]
pub enum Action {
    /// Replace the whole configuration. This is the only way to remove a name that has a `/`.
    Apply(Config),
    /// Create or replace these targets, in order.
    Post(Vec<Target>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// The collector does not have what is wanted.
    Change,
    /// It has, and something must be started again all the same.
    Repair,
    /// The first half of running a `POLL` subscription again.
    Poll,
}

/// `None` if there is nothing to do until the collector moves on, or something falls due.
pub fn next_step(wanted: &Config, observed: &Observation, ledger: &Ledger) -> Option<Step> {
    let situation = Situation { wanted, stored: &observed.stored, observed, ledger };
    situation.remove_targets().or_else(|| situation.change_flows()).or_else(|| {
        // While flows wait for the queue to drain, nothing more may join it.
        let flows_delivered = wanted.flows == observed.stored.flows;
        flows_delivered
            .then(|| situation.change_targets().or_else(|| situation.poll()).or_else(|| situation.repair()))?
    })
}

impl Observation {
    /// Whether the collector stores just what is wanted.
    pub fn stores(&self, wanted: &Config) -> bool {
        let stored = &self.stored.targets;
        self.stored.flows == wanted.flows
            && stored.len() == wanted.targets.len()
            && wanted
                .targets
                .iter()
                .all(|(key, target)| stored.get(key).is_some_and(|stored| stored.is_equivalent(target)))
    }
}

struct Situation<'a> {
    wanted: &'a Config,
    stored: &'a Config,
    observed: &'a Observation,
    ledger: &'a Ledger,
}

impl Situation<'_> {
    /// *Overflow*: as many of `candidates` as the queue has room for. One that is in the queue
    /// already must wait, so that the queue's length can be read from the unconfirmed targets.
    fn admit<'k>(&self, candidates: impl Iterator<Item = &'k Key>) -> Vec<Key> {
        let queued = self.ledger.queued();
        candidates.filter(|key| !queued.contains(*key)).take(STEP.saturating_sub(queued.len())).cloned().collect()
    }

    fn apply_to_targets(
        &self,
        label: &'static str,
        targets: Vec<Key>,
        edit: impl Fn(&mut Config, &Key),
    ) -> Option<Step> {
        (!targets.is_empty()).then(|| {
            let mut config = self.stored.clone();
            for key in &targets {
                edit(&mut config, key);
            }
            Step { action: Action::Apply(config), purpose: Purpose::Change, label, targets, pause: Duration::ZERO }
        })
    }

    fn evict<'k>(&self, label: &'static str, targets: impl Iterator<Item = &'k Key>) -> Option<Step> {
        self.apply_to_targets(label, self.admit(targets), |config, key| drop(config.targets.remove(key)))
    }

    fn remove_targets(&self) -> Option<Step> {
        let leaving = self.stored.targets.iter().filter(|(key, stored)| {
            self.wanted
                .targets
                .get(*key)
                .is_none_or(|wanted| self.risks_retry_race(key) && !wanted.connects_like(stored))
        });
        self.evict("remove targets", leaving.map(|(key, _)| key)).or_else(|| {
            let ghosts = self.observed.running.keys();
            let ghosts =
                ghosts.filter(|key| !self.stored.targets.contains_key(*key) && !self.wanted.targets.contains_key(*key));
            self.apply_to_targets("recall lost removals", self.admit(ghosts), |config, key| {
                config.targets.insert(key.clone(), stand_in(key));
            })
        })
    }

    fn risks_retry_race(&self, key: &str) -> bool {
        matches!(self.observed.health(key), Health::Retrying | Health::Dead(_))
    }

    /// Each thing is created before what refers to it, and removed after.
    fn change_flows(&self) -> Option<Step> {
        let (wanted, stored) = (&self.wanted.flows, &self.stored.flows);
        if wanted == stored {
            return None;
        }
        let retired = departed(&stored.subscriptions, &wanted.subscriptions, |old, new| old != new);
        let created = arrived(&stored.subscriptions, &wanted.subscriptions);
        // The manager must have shown whether these fail before their subscriptions may be touched.
        let uncertain = self
            .users_of(&created)
            .any(|(key, target)| target.settings.can_fail_setup() && self.ledger.queued().contains(key));
        let retired =
            if uncertain { retired.into_iter().filter(|key| !created.contains(key)).collect() } else { retired };
        let failed = self.users_of(&created).map(|(key, _)| key).filter(|key| self.lacks_client(key));

        let old_inputs = departed(&stored.inputs, &wanted.inputs, needs_replacing);
        let old_outputs = departed(&stored.outputs, &wanted.outputs, needs_replacing);
        let old_processors = departed(&stored.processors, &wanted.processors, |_, _| false);
        let new_processors = arrived(&stored.processors, &wanted.processors);
        None.or_else(|| self.sync("remove subscriptions", &retired, None, |flows| &mut flows.subscriptions))
            .or_else(|| self.sync("remove inputs", &old_inputs, None, |flows| &mut flows.inputs))
            .or_else(|| {
                let step = self.sync("remove outputs", &old_outputs, None, |flows| &mut flows.outputs)?;
                Some(Step { pause: SECOND_DELETE_PAUSE, ..step })
            })
            .or_else(|| {
                self.sync("set processors", &new_processors, Some(&wanted.processors), |flows| &mut flows.processors)
            })
            .or_else(|| {
                let outputs = arrived(&stored.outputs, &wanted.outputs);
                self.sync("set outputs", &outputs, Some(&wanted.outputs), |flows| &mut flows.outputs)
            })
            .or_else(|| {
                let inputs = arrived(&stored.inputs, &wanted.inputs);
                self.sync("set inputs", &inputs, Some(&wanted.inputs), |flows| &mut flows.inputs)
            })
            .or_else(|| self.sync("remove processors", &old_processors, None, |flows| &mut flows.processors))
            .or_else(|| match (uncertain, failed.collect::<Vec<_>>()) {
                (true, _) => None,
                (false, failed) if failed.is_empty() => {
                    self.sync("create subscriptions", &created, Some(&wanted.subscriptions), |flows| {
                        &mut flows.subscriptions
                    })
                }
                (false, failed) => self.evict("remove failed targets", failed.into_iter()),
            })
    }

    /// Copies `keys` of one kind from `source`, or with no source removes them.
    fn sync<T: Clone>(
        &self,
        label: &'static str,
        keys: &[Key],
        source: Option<&BTreeMap<Key, T>>,
        kind: impl Fn(&mut Flows) -> &mut BTreeMap<Key, T>,
    ) -> Option<Step> {
        (!keys.is_empty()).then(|| {
            let mut config = self.stored.clone();
            for key in keys {
                match source.and_then(|source| source.get(key)) {
                    Some(value) => kind(&mut config.flows).insert(key.clone(), value.clone()),
                    None => kind(&mut config.flows).remove(key),
                };
            }
            Step {
                action: Action::Apply(config),
                purpose: Purpose::Change,
                label,
                targets: Vec::new(),
                pause: ORDER_PAUSE,
            }
        })
    }

    fn users_of<'k>(&'k self, subscriptions: &'k [Key]) -> impl Iterator<Item = (&'k Key, &'k Target)> {
        self.stored
            .targets
            .iter()
            .filter(|(_, target)| target.subscriptions.iter().any(|name| subscriptions.contains(name)))
    }

    /// *No client*. A failed target that has one would do no harm to the collector, but would try
    /// to log in every two seconds from then on.
    fn lacks_client(&self, key: &str) -> bool {
        let clientless = |running: &Running| running.state.connection_state.is_empty();
        self.observed.health(key) == Health::Failed || self.observed.running.get(key).is_some_and(clientless)
    }

    fn change_targets(&self) -> Option<Step> {
        let differing = self.wanted.targets.iter().filter(|(key, wanted)| {
            self.ledger.is_lost(key) || self.stored.targets.get(*key).is_none_or(|stored| !stored.is_equivalent(wanted))
        });
        let targets = self.admit(differing.map(|(key, _)| key));
        let posts: Vec<_> =
            targets.iter().filter_map(|key| self.wanted.targets.get(key)).map(|it| self.version_to_post(it)).collect();
        let (purpose, label) = (Purpose::Change, "set targets");
        (!posts.is_empty()).then_some(Step {
            action: Action::Post(posts),
            purpose,
            label,
            targets,
            pause: Duration::ZERO,
        })
    }

    fn version_to_post(&self, wanted: &Target) -> Target {
        let key = &wanted.name;
        match (self.stored.targets.get(key), self.observed.running.get(key)) {
            (None, None) => wanted.clone(),
            // Only its streams or tags change, and the other streams stay up.
            (Some(stored), _)
                if stored.connects_like(wanted) && !self.ledger.is_lost(key) && !self.lacks_client(key) =>
            {
                wanted.with_timeout(stored.settings.timeout)
            }
            (Some(stored), _) => wanted.nudged(stored.settings.timeout),
            (None, Some(ghost)) => wanted.nudged(ghost.config.timeout),
        }
    }

    /// A `POLL` subscription runs again when it is removed here and created by the next step.
    fn poll(&self) -> Option<Step> {
        let due = self.stored.flows.subscriptions.keys().filter(|key| self.ledger.is_poll_due(key));
        let step =
            self.sync("poll", &due.take(STEP).cloned().collect::<Vec<_>>(), None, |flows| &mut flows.subscriptions)?;
        Some(Step { purpose: Purpose::Poll, ..step })
    }

    /// *No retry*. Wanted changes go first, so repairs wait for an empty queue.
    fn repair(&self) -> Option<Step> {
        if !self.ledger.queued().is_empty() {
            return None;
        }
        let due = self.ledger.due_repairs().into_iter().filter_map(|key| {
            let stored = self.stored.targets.get(key)?;
            let versions = match self.observed.health(key) {
                // Leaving the list and returning to it restarts the dead streams and spares the others.
                Health::Dead(dead) if dead.len() < stored.subscriptions.len() && !self.lacks_client(key) => {
                    let alive = stored.subscriptions.iter().filter(|name| !dead.contains(name)).cloned().collect();
                    vec![Target { subscriptions: alive, ..stored.clone() }, stored.clone()]
                }
                Health::Dead(_) | Health::Failed => vec![stored.nudged(stored.settings.timeout)],
                Health::Starting | Health::Streaming | Health::Retrying => return None,
            };
            Some((key.clone(), versions))
        });
        let (targets, versions): (Vec<_>, Vec<_>) = due.take(REPAIRS_PER_STEP).unzip();
        let (action, label) = (Action::Post(versions.concat()), "repair targets");
        (!targets.is_empty()).then_some(Step { action, purpose: Purpose::Repair, label, targets, pause: ORDER_PAUSE })
    }
}

/// The first [`STEP`] stored objects that must go: unwanted ones, and those that `replace` picks.
fn departed<T>(stored: &BTreeMap<Key, T>, wanted: &BTreeMap<Key, T>, replace: impl Fn(&T, &T) -> bool) -> Vec<Key> {
    let going = stored.iter().filter(|(key, old)| wanted.get(*key).is_none_or(|new| replace(old, new)));
    going.map(|(key, _)| key.clone()).take(STEP).collect()
}

/// The first [`STEP`] wanted objects that are not stored as they are wanted.
fn arrived<T: PartialEq>(stored: &BTreeMap<Key, T>, wanted: &BTreeMap<Key, T>) -> Vec<Key> {
    wanted.iter().filter(|(key, new)| stored.get(*key) != Some(new)).map(|(key, _)| key.clone()).take(STEP).collect()
}

/// *Fixed type*.
fn needs_replacing(old: &Plugin, new: &Plugin) -> bool {
    old.type_() != new.type_()
}

/// *Lost change*: takes the place of a target whose removal was dropped, so that there is something
/// to remove again. It dials a closed port in the pod itself, and so leaves the device alone.
fn stand_in(key: &Key) -> Target {
    let second = Settings::nanos(Duration::from_secs(1));
    let settings = Settings { insecure: true, timeout: second, retry_timer: second, ..Settings::default() };
    let subscriptions = vec![crate::api::UNUSED.into()];
    Target { name: key.clone(), address: "127.0.0.1:1".into(), subscriptions, settings: Arc::new(settings) }
}

#[cfg(test)]
mod tests;
