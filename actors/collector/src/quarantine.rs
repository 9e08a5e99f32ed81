//! What a pod is not given, because it blocked or crashed the collector. This outlives the collector.
//!
//! Everything that is held back is tried again with backoff, and at once when it changes or the pod's template does.
//! The list is also stored in the collector, as a processor that nothing uses, so that it outlives the operator too.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use fleet_model::{PluginKey, RetryDelay, TargetKey, config::Plugin, health::PluginFault};
use fleet_resources::text::digest;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{Config, output_settings};

const RECORD: &str = "_held-back";
const RECORD_TYPE: &str = "event-merge";
/// A crash this soon after an output or input started may be its doing.
const SUSPICION: Duration = Duration::from_secs(30);
/// A suspect is cleared when the collector has run with it for this long.
const PROBATION: Duration = Duration::from_secs(5);
/// Each new try of a device that still hangs costs the whole pod a restart.
const FIRST_TARGET_RETRY: Duration = Duration::from_mins(30);
/// So does each new try of a plugin that is to blame. But meanwhile all its data is lost, and it may be innocent.
const FIRST_RETRY_AFTER_CRASH: Duration = Duration::from_mins(2);
/// A pod that is too small runs out of memory whatever was started last.
const FIRST_RETRY_AFTER_OUT_OF_MEMORY: Duration = Duration::from_secs(30);
const LONGEST_RETRY: Duration = Duration::from_hours(24);

/// The form in which the collector keeps the list. The versions are digests of the settings that did the harm.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct Record {
    targets: BTreeMap<TargetKey, String>,
    plugins: BTreeMap<PluginKey, String>,
    /// Those of the plugins that are held back for using too much memory.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    out_of_memory: Vec<PluginKey>,
}

#[derive(Debug)]
struct Hold {
    version: String,
    until: Instant,
    /// This outlasts the hold, so that each relapse is held longer.
    delay: RetryDelay,
}

impl Hold {
    fn new(version: String, first: Duration, now: Instant) -> Self {
        Self { version, until: now, delay: RetryDelay::new(first, LONGEST_RETRY) }
    }

    fn renew(&mut self, now: Instant) {
        if self.until <= now {
            self.until = now + self.delay.advance();
        }
    }
}

/// The search for the plugin that crashed a collector.
#[derive(Debug, Default)]
struct Investigation {
    /// These return one at a time, the last first, once all else runs.
    suspects: Vec<PluginKey>,
    on_probation: Option<(PluginKey, Instant)>,
}

#[derive(Debug, Default)]
pub struct Quarantine {
    targets: BTreeMap<TargetKey, Hold>,
    plugins: BTreeMap<PluginKey, (Hold, PluginFault)>,
    /// The outputs and inputs that the collector was last given, each with its version and since when it has had that.
    started: BTreeMap<PluginKey, (String, Instant)>,
    investigation: Investigation,
}

fn version(value: &impl Serialize) -> String {
    digest(json!(value).to_string(), 16)
}

fn target_version(config: &Config, key: &TargetKey) -> Option<String> {
    config.targets.get(key).map(|target| version(&(&target.address, &target.settings)))
}

fn plugin_versions(config: &Config) -> impl Iterator<Item = (&PluginKey, String)> {
    let outputs = config.shared.outputs.iter().map(|(key, it)| (key, version(&output_settings::essence(key, it))));
    outputs.chain(config.shared.inputs.iter().map(|(key, input)| (key, version(input))))
}

impl Quarantine {
    /// Takes over what an earlier operator recorded in the collector.
    pub fn recall(&mut self, stored: &Config, now: Instant) {
        let record = stored.shared.processors.get(RECORD).and_then(|record| record.0.get(RECORD_TYPE));
        let record = record.and_then(|record| Record::deserialize(record).ok()).unwrap_or_default();
        for (key, version) in record.targets {
            self.hold_target(key, version, now);
        }
        for (key, version) in record.plugins {
            let fault =
                if record.out_of_memory.contains(&key) { PluginFault::OutOfMemory } else { PluginFault::Crashed };
            self.hold_plugin(key, version, fault, now);
        }
        // What runs already is above suspicion.
        self.note_apply(stored, now.checked_sub(SUSPICION).unwrap_or(now));
    }

    fn hold_target(&mut self, key: TargetKey, version: String, now: Instant) {
        self.targets.entry(key).or_insert_with(|| Hold::new(version, FIRST_TARGET_RETRY, now)).renew(now);
    }

    fn hold_plugin(&mut self, key: PluginKey, version: String, fault: PluginFault, now: Instant) {
        let first =
            if fault == PluginFault::OutOfMemory { FIRST_RETRY_AFTER_OUT_OF_MEMORY } else { FIRST_RETRY_AFTER_CRASH };
        let (hold, cause) = self.plugins.entry(key).or_insert_with(|| (Hold::new(version, first, now), fault.clone()));
        hold.renew(now);
        *cause = fault;
    }

    pub fn note_hung_device(&mut self, key: &TargetKey, desired: &Config, now: Instant) {
        if let Some(version) = target_version(desired, key) {
            self.hold_target(key.clone(), version, now);
        }
    }

    /// Notes a configuration that is about to be applied.
    pub fn note_apply(&mut self, config: &Config, now: Instant) {
        let started = plugin_versions(config).map(|(key, version)| {
            let unchanged = self.started.get(key).filter(|(old, _)| *old == version);
            let since = unchanged.map_or(now, |(_, since)| *since);
            (key.clone(), (version, since))
        });
        self.started = started.collect();
    }

    /// Notes that the collector's process has ended by itself. It was last known to run at `alive`.
    pub fn note_crash(&mut self, fault: PluginFault, alive: Instant, now: Instant) {
        let started = std::mem::take(&mut self.started);
        let on_probation = self.investigation.on_probation.take();
        if let Some((key, (version, _))) = on_probation.and_then(|(key, _)| started.get_key_value(&key)) {
            return self.hold_plugin(key.clone(), version.clone(), fault, now);
        }
        let recent = started.into_iter().filter(|(_, (_, since))| alive.saturating_duration_since(*since) < SUSPICION);
        let (relapsed, suspects): (Vec<_>, Vec<_>) = recent.partition(|(key, _)| self.plugins.contains_key(key));
        if relapsed.is_empty() {
            self.investigation.suspects.extend(suspects.into_iter().map(|(key, _)| key));
        }
        for (key, (version, _)) in relapsed {
            self.hold_plugin(key, version, fault.clone(), now);
        }
    }

    /// Notes that the collector was just seen alive with all that it was given, and lets the next suspect in.
    pub fn note_survival(&mut self, now: Instant) {
        let investigation = &mut self.investigation;
        if investigation.on_probation.as_ref().is_none_or(|(_, since)| now - *since > PROBATION) {
            investigation.on_probation = investigation.suspects.pop().map(|key| (key, now));
        }
        // A plugin that has run for this long since its hold ended was innocent, or is cured.
        self.plugins.retain(|key, _| self.started.get(key).is_none_or(|(_, since)| now - *since < SUSPICION));
    }

    pub fn is_empty(&self) -> bool {
        self.targets.is_empty() && self.plugins.is_empty() && !self.is_investigating()
    }

    pub fn is_investigating(&self) -> bool {
        !self.investigation.suspects.is_empty() || self.investigation.on_probation.is_some()
    }

    /// Takes out of `desired` what is held back, and forgets what has changed or is no longer desired.
    pub fn filter(&mut self, desired: &mut Config, now: Instant) {
        if self.is_empty() {
            return;
        }
        self.forget_changed(desired, now);
        let record = self.record(now);
        desired.targets.retain(|key, _| !record.targets.contains_key(key));

        let shared = desired.shared_mut();
        let suspects = &mut self.investigation.suspects;
        // Outputs return first. An input does not run without one, so its probation would prove nothing.
        suspects.sort_by_key(|key| shared.outputs.contains_key(key));
        let is_admitted =
            |key: &PluginKey, _: &mut Plugin| !record.plugins.contains_key(key) && !suspects.contains(key);
        shared.outputs.retain(is_admitted);
        shared.inputs.retain(is_admitted);
        // A crash may need a stream's first responses. When this name leaves the list, the streams restart.
        for subscription in shared.subscriptions.values_mut() {
            let waiting = subscription.outputs.iter().filter(|output| suspects.contains(output)).count();
            if waiting > 0 {
                subscription.outputs.push(format!("{RECORD}-{waiting}").as_str().into());
            }
        }
        if !record.targets.is_empty() || !record.plugins.is_empty() {
            shared.processors.insert(RECORD.into(), Plugin::processor(RECORD_TYPE, json!(record)));
        }
    }

    fn forget_changed(&mut self, desired: &Config, now: Instant) {
        // A device that dials out is away for a while after each restart of the collector.
        self.targets.retain(|key, hold| {
            target_version(desired, key)
                .map_or(key.is_dial_out() && now < hold.until, |version| version == hold.version)
        });
        let current: BTreeMap<_, _> = plugin_versions(desired).collect();
        self.plugins.retain(|key, (hold, _)| current.get(key) == Some(&hold.version));
    }

    fn record(&self, now: Instant) -> Record {
        let targets = self.targets.iter().filter(|(_, hold)| now < hold.until);
        let plugins = || self.plugins.iter().filter(|(_, (hold, _))| now < hold.until);
        Record {
            targets: targets.map(|(key, hold)| (key.clone(), hold.version.clone())).collect(),
            plugins: plugins().map(|(key, (hold, _))| (key.clone(), hold.version.clone())).collect(),
            out_of_memory: plugins()
                .filter(|(_, (_, fault))| *fault == PluginFault::OutOfMemory)
                .map(|(key, _)| key.clone())
                .collect(),
        }
    }

    pub fn holds_target(&self, key: &TargetKey, now: Instant) -> bool {
        self.targets.get(key).is_some_and(|hold| now < hold.until)
    }

    pub fn held_plugins(&self, now: Instant) -> impl Iterator<Item = (PluginKey, PluginFault)> {
        let held = self.plugins.iter().filter(move |(_, (hold, _))| now < hold.until);
        held.map(|(key, (_, fault))| (key.clone(), fault.clone()))
    }
}
