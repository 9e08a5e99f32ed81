//! What one pod should run, and the configuration that this comes to.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use imbl::OrdMap;
use serde_json::{Value, json};

use crate::{Config, Flows, Key, Plugin, Settings, Target};

/// No Kubernetes name has an underscore, so this meets no user's processor.
const TAGGER: &str = "_target-labels";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Wanted {
    pub flows: Arc<Flows>,
    pub targets: OrdMap<Key, WantedTarget>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WantedTarget {
    pub device: Device,
    pub subscriptions: Arc<[Key]>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Device {
    Known {
        address: Arc<str>,
        settings: Arc<Settings>,
    },
    /// Its settings cannot be worked out now. A pod that has it keeps it as it is.
    Held,
}

impl Wanted {
    /// The whole configuration for a pod that stores `stored` now.
    pub fn config(&self, stored: &Config) -> Config {
        let targets = self.targets.iter().filter(|(_, target)| !target.subscriptions.is_empty());
        let targets = targets.filter_map(|(key, target)| {
            let (address, settings) = match &target.device {
                Device::Known { address, settings } => (address, settings),
                Device::Held => stored.targets.get(key).map(|kept| (&kept.address, &kept.settings))?,
            };
            let (address, settings, subscriptions) = (address.clone(), settings.clone(), target.subscriptions.to_vec());
            Some((key.clone(), Target { name: key.clone(), address, subscriptions, settings }))
        });
        let mut config = Config { targets: targets.collect(), flows: Flows::clone(&self.flows) };
        add_tagger(&mut config);
        config
    }
}

/// The collector stores a target's `event-tags` but does not put them on events, so a generated
/// processor does. It knows only this pod's targets: a new Target then changes no other pod.
fn add_tagger(Config { targets, flows }: &mut Config) {
    let tagged = || targets.values().filter(|target| !target.settings.event_tags.is_empty());
    let tags: BTreeMap<_, _> = tagged().map(|target| (&target.name, &target.settings.event_tags)).collect();
    if tags.is_empty() {
        return;
    }
    let source = format!(
        "TAGS = {}\n\
         def apply(*events):\n  \
           for event in events:\n    \
             for key, value in TAGS.get(event.tags.get(\"source\"), {{}}).items():\n      \
               event.tags[key] = value\n  \
           return events\n",
        json!(tags)
    );
    flows.processors.insert(TAGGER.into(), Plugin::processor("event-starlark", json!({"source": source})));

    let subscriptions: BTreeSet<_> = tagged().flat_map(|target| &target.subscriptions).collect();
    let outputs = subscriptions.into_iter().filter_map(|key| flows.subscriptions.get(key));
    for key in outputs.flat_map(|subscription| &subscription.outputs).collect::<BTreeSet<_>>() {
        if let Some(output) = flows.outputs.get_mut(key)
            && let Value::Array(chain) = output.0.entry(Plugin::PROCESSORS).or_insert(json!([]))
        {
            chain.insert(0, json!(TAGGER));
        }
    }
}

/// An output as the user defined it. Only the tagger may join or leave one that runs.
pub(crate) fn without_tagger(output: &Plugin) -> Plugin {
    let mut output = output.clone();
    if let Some(Value::Array(chain)) = output.0.get_mut(Plugin::PROCESSORS) {
        chain.retain(|processor| processor != TAGGER);
        if chain.is_empty() {
            output.0.remove(Plugin::PROCESSORS);
        }
    }
    output
}
