//! The generated processor that gives events the names which plain gNMIc would give them.
//!
//! Its first line is a table of devices. Each pod gets only its own there, so a new Target changes no other pod.

use std::collections::BTreeMap;

use fleet_model::{
    PluginKey, SubscriptionKey, TargetKey, assignment::DesiredPodState, config::Plugin, plan::Connection,
};
use serde::Serialize;
use serde_json::{Value, json};

use crate::Config;

/// No Kubernetes name has an underscore, so this meets no user's processor.
pub const PROCESSOR: &str = "_names";
const TYPE: &str = "event-starlark";
const SOURCES: &str = "SOURCES = ";
/// Events from Inputs have other subscriptions, and stay as they are. With `add-target`, the tag `target` is made from
/// `source`.
const PROGRAM: &str = r#"
def host(address):
  has_port = address.count(":") == 1 or "]:" in address
  return address.rsplit(":", 1)[0].strip("[]") if has_port else address

def apply(*events):
  for event in events:
    subscription = SUBSCRIPTIONS.get(event.tags.get("subscription-name"))
    qualified = event.tags.get("source")
    if not subscription or not qualified:
      continue
    source = SOURCES.get(qualified, qualified.split("/", 1)[-1])
    event.name = subscription["name"]
    event.tags["subscription-name"] = subscription["name"]
    event.tags["source"] = source
    if subscription["target"]:
      event.tags["subscription-target"] = subscription["target"]
    if event.tags.get("target") == qualified:
      event.tags["target"] = subscription["target"] or host(source)
  return events
"#;

#[derive(Serialize)]
pub struct PlainSubscription {
    pub name: String,
    /// The `target` of its gNMI prefix.
    pub target: String,
}

type Sources = BTreeMap<TargetKey, String>;

pub fn processor(subscriptions: &BTreeMap<SubscriptionKey, PlainSubscription>) -> Plugin {
    with_sources(&Sources::new(), &format!("SUBSCRIPTIONS = {}\n{PROGRAM}", json!(subscriptions)))
}

fn with_sources(sources: &Sources, rest: &str) -> Plugin {
    Plugin::processor(TYPE, json!({"source": format!("{SOURCES}{}\n{rest}", json!(sources))}))
}

fn split(processor: &Plugin) -> Option<(Sources, &str)> {
    let program = processor.0.get(TYPE)?.get("source").and_then(Value::as_str)?;
    let (sources, rest) = program.strip_prefix(SOURCES)?.split_once('\n')?;
    Some((serde_json::from_str(sources).ok()?, rest))
}

/// Fills in each Pipeline's table. A device keeps its entry for as long as the pod has it, or its last events
/// would start a series under another name.
pub(crate) fn add_sources(config: &mut Config, state: &DesiredPodState, stored: &Config) {
    let fill = |(key, processor): (&PluginKey, &Plugin)| {
        let (_, rest) = split(processor).filter(|_| key.name() == PROCESSOR)?;
        let (mut sources, _) = stored.shared.processors.get(key).and_then(split).unwrap_or_default();
        sources.retain(|target, _| stored.targets.contains_key(target));
        for (target, desired) in &state.targets {
            let is_collected = desired.subscriptions.iter().any(|it| it.pipeline() == key.pipeline());
            let Connection::Resolved(resolved) = &desired.connection else { continue };
            match &resolved.plain_name {
                Some(name) if is_collected => drop(sources.insert(target.clone(), name.to_string())),
                Some(_) => {}
                None => drop(sources.remove(target)),
            }
        }
        Some((key.clone(), with_sources(&sources, rest)))
    };
    let filled: Vec<_> = config.shared.processors.iter().filter_map(fill).collect();
    if !filled.is_empty() {
        config.shared_mut().processors.extend(filled);
    }
}
