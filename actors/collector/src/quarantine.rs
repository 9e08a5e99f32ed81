//! What a pod is not given, because it wedged or crashed the collector. It outlives the collector.
//!
//! The list is also stored in the collector, as a processor that nothing uses, so that it outlives
//! the operator too.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use fleet_resources::text::digest;
use fleet_supervision::RetryDelay;
use serde::Serialize;
use serde_json::json;
use tokio::time::Instant;

use crate::{Config, Key, Plugin, is_guest};

const RECORD: &str = "_held-back";
const RECORD_TYPE: &str = "event-merge";
/// A crash this soon after an output or input started may be its doing.
const SUSPICION: Duration = Duration::from_secs(30);
/// A suspect is cleared when the collector has run with it for this long.
const PROBATION: Duration = Duration::from_secs(5);
/// Each new try of a device that still hangs costs the whole pod a restart.
const FIRST_RETRY: Duration = Duration::from_mins(30);
const LONGEST_RETRY: Duration = Duration::from_hours(24);

pub const WEDGED: &str = "the device never answered Capabilities, which blocked the collector; it is tried again later, \
                          or at once after a change to its address or profile, or a suspension";
pub const CRASHED: &str = "the collector crashed when it was started, so it is held back until it is changed";

#[derive(Debug)]
struct Held {
    /// The version that did the harm.
    version: String,
    /// When a target gets another try.
    until: Instant,
    delay: RetryDelay,
}

#[derive(Debug, Default)]
pub struct Quarantine {
    targets: BTreeMap<Key, Held>,
    plugins: BTreeMap<Key, String>,
    /// The outputs and inputs that the collector was last given, and since when each is as it is.
    started: BTreeMap<Key, (String, Instant)>,
    /// After a crash these return one at a time, the last first, once all else runs.
    suspects: Vec<Key>,
    on_probation: Option<(Key, Instant)>,
}

fn version(value: &impl Serialize) -> String {
    digest(json!(value).to_string(), 16)
}

fn target_version(config: &Config, key: &str) -> Option<String> {
    config.targets.get(key).map(|target| version(&(&target.address, &target.settings)))
}

fn plugins(config: &Config) -> impl Iterator<Item = (&Key, String)> {
    config
        .flows
        .outputs
        .iter()
        .chain(&config.flows.inputs)
        .map(|(key, plugin)| (key, version(&crate::wanted::without_tagger(plugin))))
}

impl Quarantine {
    /// Takes over what an earlier operator recorded in the collector.
    pub fn recall(&mut self, stored: &Config, now: Instant) {
        let record = stored.flows.processors.get(RECORD).and_then(|record| record.0.get(RECORD_TYPE)).cloned();
        let [targets, plugins]: [BTreeMap<Key, String>; 2] = ["targets", "plugins"].map(|kind| {
            record.as_ref().and_then(|it| serde_json::from_value(it[kind].clone()).ok()).unwrap_or_default()
        });
        for (key, version) in targets {
            self.hold(key, version, now);
        }
        self.plugins.extend(plugins);
        // What runs already is above suspicion.
        self.applying(stored, now.checked_sub(SUSPICION).unwrap_or(now));
    }

    fn hold(&mut self, key: Key, version: String, now: Instant) {
        let held = self.targets.entry(key).or_insert(Held {
            version,
            until: now,
            delay: RetryDelay::new(FIRST_RETRY, LONGEST_RETRY),
        });
        if held.until <= now {
            held.until = now + held.delay.advance();
        }
    }

    pub fn wedged(&mut self, key: &Key, wanted: &Config, now: Instant) {
        if let Some(version) = target_version(wanted, key) {
            self.hold(key.clone(), version, now);
        }
    }

    /// Notes a configuration that is about to be applied.
    pub fn applying(&mut self, config: &Config, now: Instant) {
        let since = |key: &Key, version: &String| {
            self.started.get(key).filter(|(old, _)| old == version).map_or(now, |(_, since)| *since)
        };
        self.started =
            plugins(config).map(|(key, version)| (key.clone(), (version.clone(), since(key, &version)))).collect();
    }

    /// The collector's process ended, and was last known to be alive at `alive`.
    pub fn crashed(&mut self, alive: Instant) {
        let started = std::mem::take(&mut self.started);
        match self.on_probation.take().and_then(|(key, _)| started.get_key_value(&key)) {
            Some((key, (version, _))) => drop(self.plugins.insert(key.clone(), version.clone())),
            None => self
                .suspects
                .extend(started.into_iter().filter(|(_, (_, since))| alive - *since < SUSPICION).map(|(key, _)| key)),
        }
    }

    /// The collector was just seen alive, with all that it was given. Lets the next suspect in.
    pub fn survived(&mut self, now: Instant) {
        if self.on_probation.as_ref().is_none_or(|(_, since)| now - *since > PROBATION) {
            self.on_probation = self.suspects.pop().map(|key| (key, now));
        }
    }

    pub fn is_empty(&self) -> bool {
        self.targets.is_empty() && self.plugins.is_empty() && !self.is_investigating()
    }

    pub fn is_investigating(&self) -> bool {
        !self.suspects.is_empty() || self.on_probation.is_some()
    }

    /// Takes out of `wanted` what is held back, and forgets what has changed or is no longer wanted.
    pub fn filter(&mut self, wanted: &mut Config, now: Instant) {
        // A guest is away for a while after each restart of the collector.
        self.targets.retain(|key, held| {
            target_version(wanted, key).map_or(is_guest(key) && now < held.until, |version| version == held.version)
        });
        if !self.plugins.is_empty() {
            let current: Vec<_> = plugins(wanted).collect();
            self.plugins.retain(|key, version| current.contains(&(key, version.clone())));
        }
        let targets: BTreeMap<_, _> =
            self.targets.iter().filter(|(_, held)| now < held.until).map(|(key, held)| (key, &held.version)).collect();
        wanted.targets.retain(|key, _| !targets.contains_key(key));
        if targets.is_empty()
            && self.plugins.is_empty()
            && self.suspects.is_empty()
            && (wanted.flows.inputs.is_empty() || !wanted.flows.outputs.is_empty())
        {
            return;
        }
        let flows = Arc::make_mut(&mut wanted.flows);
        // Outputs go first: an input does not run without one, so its probation would prove nothing.
        self.suspects.sort_by_key(|key| flows.outputs.contains_key(key));
        let admitted = |key: &Key, _: &mut Plugin| !self.plugins.contains_key(key) && !self.suspects.contains(key);
        flows.outputs.retain(admitted);
        flows.inputs.retain(admitted);
        // A crash may need a stream's first responses. When this name leaves the list, the streams restart.
        for subscription in flows.subscriptions.values_mut() {
            let waiting = subscription.outputs.iter().filter(|output| self.suspects.contains(output)).count();
            subscription.outputs.extend((waiting > 0).then(|| format!("{RECORD}-{waiting}").into()));
        }
        if flows.outputs.is_empty() {
            flows.inputs.clear();
        }
        if !targets.is_empty() || !self.plugins.is_empty() {
            flows.processors.insert(
                RECORD.into(),
                Plugin::processor(RECORD_TYPE, json!({"targets": targets, "plugins": self.plugins})),
            );
        }
    }

    pub fn holds_target(&self, key: &str, now: Instant) -> bool {
        self.targets.get(key).is_some_and(|held| now < held.until)
    }

    pub fn held_plugins(&self) -> impl Iterator<Item = (Key, String)> {
        self.plugins.keys().map(|key| (key.clone(), CRASHED.to_owned()))
    }
}
