//! The outputs of one collector over time: whether each delivers, and how a bad one is kept from harming the rest.

mod backlog;
mod blame;
mod output;
mod writes;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::{Duration, Instant},
};

use fleet_model::{
    PluginKey,
    assignment::RestartReason,
    config::SharedConfig,
    output::{OutputFault, OutputHealth, SinkFault, WriteFailure},
};
use fleet_resources::output::OutputType;

use self::{
    backlog::WaitingMessages,
    blame::Culprit,
    output::{Closing, Output},
};
use crate::{Config, Observation, PluginEvent, Sink, output_settings};

/// Closing an output holds a lock that every message needs. A close that ends at all ends sooner than this.
const LONGEST_CLOSE: Duration = Duration::from_secs(20);
/// Goroutines come and go with scrapes and calls, which can hide one or two waiting messages.
const MESSAGES_AS_PROOF: u64 = 3;

/// What [`Outputs::follow`] could not do yet.
#[derive(Debug, Default)]
pub struct Postponed {
    /// Whether an output that is edited or removed is still being drained.
    pub is_draining: bool,
    pub restart: Option<RestartReason>,
}

#[derive(Debug)]
pub struct Outputs {
    stored: Arc<SharedConfig>,
    running: blame::Outputs,
    on_trial: BTreeSet<PluginKey>,
    waiting: WaitingMessages,
    /// The output that was last detached on the evidence of the whole collector, which may have been a mistake.
    last_guess: Option<(PluginKey, Instant)>,
    /// The output that the collector is closing, and since when.
    closing: Option<(PluginKey, Instant)>,
    last_poll: Instant,
    /// The messages that all outputs have been handed, and when that number last rose.
    offered: (u64, Instant),
    /// The collector's goroutines at the last poll.
    goroutines: u64,
    /// Its targets and open streams at the last poll.
    connections: usize,
}

impl Outputs {
    pub fn new(now: Instant) -> Self {
        Self {
            stored: Arc::default(),
            running: BTreeMap::new(),
            on_trial: BTreeSet::new(),
            waiting: WaitingMessages::default(),
            last_guess: None,
            closing: None,
            last_poll: now,
            offered: (0, now),
            goroutines: 0,
            connections: 0,
        }
    }

    pub fn observe(&mut self, observed: &Observation, now: Instant) {
        if !Arc::ptr_eq(&self.stored, &observed.stored.shared) {
            self.follow_stored(observed, now);
        }
        if observed.counters_error.is_some() {
            return;
        }
        let counters = &observed.counters;
        if counters.all_offered() != self.offered.0 {
            self.offered = (counters.all_offered(), now);
        }
        let seconds = (now - std::mem::replace(&mut self.last_poll, now)).as_secs_f64().max(1.0);
        let mut rates = BTreeMap::new();
        let mut changed = BTreeSet::new();
        for (key, output) in &mut self.running {
            let before = output.offered;
            let phase = (output.is_detached(), output.is_attached());
            let is_first = output.observe(key, counters, now) && output.level.is_none();
            if is_first || phase != (output.is_detached(), output.is_attached()) {
                output.level = Some(output.offered);
                changed.insert(key.clone());
            }
            let messages = u32::try_from(output.offered.saturating_sub(before)).unwrap_or(u32::MAX);
            rates.insert(key.clone(), f64::from(messages) / seconds);
        }
        self.level_siblings_of(&changed);
        self.follow_connections(observed);
        let rate = |key: &PluginKey| rates.get(key).copied().unwrap_or_default();
        for culprit in blame::by_lead(&mut self.running, rate, counters.goroutines, now) {
            self.detach(&culprit, counters.goroutines, now);
        }
        self.blame_backlog(observed, now);
    }

    fn follow_stored(&mut self, observed: &Observation, now: Instant) {
        let earlier = std::mem::replace(&mut self.stored, Arc::clone(&observed.stored.shared));
        if earlier == self.stored {
            return;
        }
        let stored = Arc::clone(&self.stored);
        let mut changed: BTreeSet<_> =
            self.running.extract_if(.., |key, _| !stored.outputs.contains_key(key)).map(|(key, _)| key).collect();
        let routes = routes(&stored);
        for (key, plugin) in stored.outputs.iter().filter(|(key, _)| key.pipeline().is_some()) {
            if earlier.outputs.get(key) != Some(plugin) {
                changed.insert(key.clone());
                if self.running.get(key).is_none_or(|it| it.essence != output_settings::essence(key, plugin)) {
                    self.running.remove(key);
                    self.running.extend(Output::new(key, plugin, &observed.counters, now).map(|it| (key.clone(), it)));
                }
            }
            let Some(output) = self.running.get_mut(key) else { continue };
            output.note_stored(plugin, now);
            let mut lists = key.pipeline().and_then(|pipeline| routes.get(pipeline)).into_iter().flatten();
            let is_routed = lists.all(|list| list.contains(&key.as_str()));
            if std::mem::replace(&mut output.is_routed, is_routed) != is_routed {
                changed.insert(key.clone());
            }
        }
        self.level_siblings_of(&changed);
    }

    fn level_siblings_of(&mut self, changed: &BTreeSet<PluginKey>) {
        for pipeline in changed.iter().filter_map(PluginKey::pipeline).collect::<BTreeSet<_>>() {
            blame::level(&mut self.running, pipeline);
            self.waiting.start_over();
        }
    }

    /// Goroutines that come with new connections are no evidence of waiting messages.
    fn follow_connections(&mut self, observed: &Observation) {
        let of_targets = observed.running.values().map(|target| 1 + target.streams.values().filter(|it| **it).count());
        let connections = of_targets.sum();
        if connections > self.connections {
            let added = observed.counters.goroutines.saturating_sub(self.goroutines);
            self.running.values_mut().for_each(|output| output.allow_for_goroutines(added));
        }
        self.connections = connections;
        self.goroutines = observed.counters.goroutines;
    }

    fn blame_backlog(&mut self, observed: &Observation, now: Instant) {
        self.waiting.observe(self.goroutines, self.connections, now);
        let Some(backlog) = self.waiting.backlog else {
            return self.running.values_mut().for_each(|output| output.offered_before_backlog = output.offered);
        };
        if backlog.is_rising {
            self.running.values_mut().for_each(|output| output.offered_at_last_rise = output.offered);
        }
        let Some(culprit) = blame::by_backlog(&mut self.running, backlog, now) else { return };
        // A backlog that went on growing right after the last guess shows that guess to be wrong, or not enough.
        if let Some((guess, when)) = self.last_guess.replace((culprit.key.clone(), now))
            && backlog.since.saturating_duration_since(when) < LONGEST_CLOSE
            && let Some(output) = self.running.get_mut(&guess).filter(|output| output.detachments == 1)
        {
            output.acquit(now);
        }
        self.detach(&culprit, observed.counters.goroutines, now);
    }

    fn detach(&mut self, culprit: &Culprit, goroutines: u64, now: Instant) {
        if let Some(output) = self.running.get_mut(&culprit.key) {
            output.detach(
                Some(OutputFault::SinkTooSlow),
                Some(goroutines.saturating_sub(culprit.waiting / 2 + 1)),
                now,
            );
        }
        self.waiting.start_over();
    }

    pub fn note_plugin_event(&mut self, event: &PluginEvent, now: Instant) {
        match event {
            PluginEvent::Closing(key) if self.closing.as_ref().is_none_or(|(closing, _)| closing != key) => {
                self.closing = Some((key.clone(), now));
            }
            PluginEvent::Closed(key) | PluginEvent::Running(key) => {
                self.closing.take_if(|(closing, _)| closing == key);
            }
            PluginEvent::Closing(_) | PluginEvent::Failed(..) => {}
        }
    }

    /// The sinks that should be checked now.
    pub fn begin_checks(&mut self, now: Instant) -> Vec<Sink> {
        self.running.values_mut().filter_map(|output| output.begin_check(now)).collect()
    }

    pub fn end_check(&mut self, sink: &Sink, result: Result<(), SinkFault>, now: Instant) {
        for output in self.running.values_mut() {
            output.end_check(sink, result, now);
        }
    }

    /// Detaches in `desired` the outputs that do harm, and keeps those in it that cannot be closed yet.
    pub fn follow(&mut self, desired: &mut Config, now: Instant) -> Postponed {
        let mut postponed = Postponed { is_draining: false, restart: self.deadlock(now) };
        for (key, output) in &mut self.running {
            let wanted = desired.shared.outputs.get(key);
            let is_wanted = |wanted| {
                self.stored.outputs.get(key) == Some(wanted) || output_settings::essence(key, wanted) == output.essence
            };
            output.is_leaving = !wanted.is_some_and(is_wanted);
            if !output.is_leaving {
                if let Some(wanted) = wanted.filter(|_| output.is_detached()).cloned() {
                    output_settings::detach(key, &wanted, desired.shared_mut());
                }
                continue;
            }
            match (output.closing(now), wanted) {
                (Closing::AfterDraining, _) => postponed.is_draining = true,
                // It stays, detached, until its sink lets go or the pod restarts.
                (Closing::Stuck, None) => {}
                // A write to a socket has no time limit (`tcp_output.go`), and the new version needs the name.
                (Closing::Stuck, Some(_)) if output.type_ == OutputType::Tcp => {
                    postponed.is_draining = true;
                    postponed.restart = Some(RestartReason::OutputStuck(key.clone()));
                }
                // The other types give up in the end, and the pod is replaced if that takes too long.
                (Closing::Stuck, Some(_)) | (Closing::Safe, _) => continue,
            }
            output_settings::detach(key, &output.essence, desired.shared_mut());
        }
        postponed
    }

    fn deadlock(&self, now: Instant) -> Option<RestartReason> {
        let (key, since) = self.closing.as_ref()?;
        let (_, last_offered) = self.offered;
        (now - last_offered.max(*since) > LONGEST_CLOSE).then(|| RestartReason::OutputStuck(key.clone()))
    }

    pub fn set_on_trial(&mut self, outputs: &BTreeSet<PluginKey>) {
        self.on_trial.clone_from(outputs);
    }

    pub fn has_trial(&self) -> bool {
        !self.on_trial.is_empty()
    }

    pub fn health(&self, now: Instant) -> impl Iterator<Item = (&PluginKey, OutputHealth)> {
        let staying = self.running.iter().filter(|(_, output)| !output.is_leaving);
        staying.map(move |(key, output)| {
            (key, if self.on_trial.contains(key) { self.health_on_trial(output, now) } else { output.health(now) })
        })
    }

    /// Status must not flap, so it waits for a fault to last. A trial loses data meanwhile, and does not.
    fn health_on_trial(&self, output: &Output, now: Instant) -> OutputHealth {
        // Goroutines that a closed output left behind look like a backlog, but one that new messages do not add to.
        let has_passed_messages = output.offered.saturating_sub(output.offered_at_last_rise) >= MESSAGES_AS_PROOF;
        let may_hold_up_messages = output.lead.is_some() || (self.waiting.backlog.is_some() && !has_passed_messages);
        match (output.health(now), output.writes.failure()) {
            (failing @ OutputHealth::Failing(_), _) => failing,
            // An output that is still connecting drops messages too.
            (_, Some(WriteFailure::Timeout | WriteFailure::BufferFull)) => OutputHealth::Unjudged,
            (_, Some(failure)) => OutputHealth::Failing(OutputFault::WritesFail(failure)),
            (_, None) if may_hold_up_messages || output.writes.awaits_first_write() => OutputHealth::Unjudged,
            (health, None) => health,
        }
    }

    /// Whether the collector has each output as it should, so that only a change of health is news.
    pub fn is_settled(&self) -> bool {
        let is_as_stored = |(key, output): (&PluginKey, &Output)| {
            self.stored.outputs.get(key).is_some_and(output_settings::is_detached) == output.is_detached()
        };
        self.closing.is_none() && self.running.iter().all(|entry| !entry.1.is_leaving && is_as_stored(entry))
    }

    /// Whether an output may be about to do harm, which calls for frequent polls.
    pub fn is_watchful(&self) -> bool {
        self.running.values().any(|output| output.is_on_probation() || output.lead.is_some())
    }
}

/// The lists of outputs of each Pipeline's subscriptions and inputs.
fn routes(shared: &SharedConfig) -> BTreeMap<&str, Vec<Vec<&str>>> {
    let mut routes = BTreeMap::<_, Vec<_>>::new();
    for (key, subscription) in &shared.subscriptions {
        let list = subscription.outputs.iter().map(PluginKey::as_str).collect();
        routes.entry(key.pipeline().unwrap_or_default()).or_default().push(list);
    }
    for (key, input) in &shared.inputs {
        let names = input.0.get("outputs").and_then(|list| list.as_array()).into_iter().flatten();
        routes
            .entry(key.pipeline().unwrap_or_default())
            .or_default()
            .push(names.filter_map(|it| it.as_str()).collect());
    }
    routes
}

#[cfg(test)]
mod tests;
