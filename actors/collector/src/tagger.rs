//! The generated processor that puts each target's `event-tags` on its events.

use std::collections::{BTreeMap, BTreeSet};

use fleet_model::config::Plugin;
use serde_json::{Value, json};

use crate::Config;

/// No Kubernetes name has an underscore, so this meets no user's processor.
const TAGGER: &str = "_target-labels";

/// The processor knows only this pod's targets, so a new Target changes no other pod.
pub fn add(config: &mut Config) {
    let tagged = || config.targets.values().filter(|target| !target.settings.event_tags.is_empty());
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
    let subscriptions: BTreeSet<_> = tagged().flat_map(|target| target.subscriptions.iter()).collect();
    let subscriptions = subscriptions.into_iter().filter_map(|key| config.shared.subscriptions.get(key));
    let outputs: BTreeSet<_> = subscriptions.flat_map(|subscription| &subscription.outputs).cloned().collect();

    let shared = config.shared_mut();
    shared.processors.insert(TAGGER.into(), Plugin::processor("event-starlark", json!({"source": source})));
    for key in outputs {
        if let Some(output) = shared.outputs.get_mut(&key)
            && let Value::Array(chain) = output.0.entry(Plugin::PROCESSORS).or_insert(json!([]))
        {
            chain.insert(0, json!(TAGGER));
        }
    }
}

/// Gives an output without the tagger, which may join or leave it while it runs.
pub fn without(output: &Plugin) -> Plugin {
    let mut output = output.clone();
    if let Some(Value::Array(chain)) = output.0.get_mut(Plugin::PROCESSORS) {
        chain.retain(|processor| processor != TAGGER);
        if chain.is_empty() {
            output.0.remove(Plugin::PROCESSORS);
        }
    }
    output
}
