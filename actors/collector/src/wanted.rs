//! What one pod should run, and the configuration that this comes to.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use fleet_resources::{Name, tunnel_policy::Pattern};
use imbl::{OrdMap, ordmap::DiffItem};
use serde_json::{Value, json};

use crate::{
    Config, Equipment, Flows, Key, Observation, Plugin, RELAY, Settings, Target, Tunnel, config::lacks_pipeline,
    is_guest,
};

/// No Kubernetes name has an underscore, so this meets no user's processor.
const TAGGER: &str = "_target-labels";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Wanted {
    pub flows: Arc<Flows>,
    pub targets: OrdMap<Key, WantedTarget>,
    /// Sorted by name.
    pub policies: Arc<[Policy]>,
}

/// What a TunnelTargetPolicy gives the devices that it matches.
#[derive(Clone, Debug, PartialEq)]
pub struct Policy {
    pub name: Name,
    pub pattern: Pattern,
    pub target: WantedTarget,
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
    pub fn config(&self, stored: &Config, equipment: &Equipment) -> Config {
        let guests = stored.tunnel.guests.iter().filter_map(|(id, type_)| Some((id, self.guest(id, type_)?)));
        let targets = self.targets.iter().map(|(key, target)| (key, target.clone())).chain(guests);
        // Targets of one profile go on sharing their settings.
        let mut completed = HashMap::new();
        let targets = targets.filter(|(_, target)| !target.subscriptions.is_empty()).filter_map(|(key, target)| {
            let (address, settings) = match target.device {
                Device::Known { address, settings } => (
                    address,
                    completed.entry(Arc::as_ptr(&settings)).or_insert_with(|| equipment.complete(&settings)).clone(),
                ),
                Device::Held => stored.targets.get(key).map(|kept| (kept.address.clone(), kept.settings.clone()))?,
            };
            // The Go operator's guests have another address. It is never dialled, but a change would reconnect.
            let address =
                stored.targets.get(key).filter(|_| is_guest(key)).map_or(address, |kept| kept.address.clone());
            Some((key.clone(), Target { name: key.clone(), address, subscriptions: target.subscriptions, settings }))
        });
        let tunnel = Tunnel { open: equipment.tunnel, ..Tunnel::default() };
        let mut config = Config { targets: targets.collect(), flows: Arc::clone(&self.flows), tunnel };
        self.keep_inherited_subscriptions(&mut config, stored, equipment);
        add_tagger(&mut config);
        if let Some(output) = equipment.relay_output() {
            Arc::make_mut(&mut config.flows).outputs.insert(RELAY.into(), output);
        }
        config
    }

    /// Spares the streams that the Go operator started. A new spelling would restart them, and so would a relay
    /// that the pod lacks. Those under a key of v0.3.0 run until it is their target's turn to reconnect.
    fn keep_inherited_subscriptions(&self, config: &mut Config, stored: &Config, equipment: &Equipment) {
        let is_used = |key| stored.targets.values().any(|target| target.subscriptions.contains(key));
        for (key, kept) in &stored.flows.subscriptions {
            let stays = match self.flows.subscriptions.get(key) {
                Some(wanted) if kept == wanted => false,
                Some(wanted) => {
                    let mut wanted = wanted.clone();
                    wanted
                        .outputs
                        .retain(|key| &**key != RELAY || equipment.relay.is_some() || kept.outputs.contains(key));
                    *kept == wanted || kept.is_short_for(&wanted)
                }
                None => lacks_pipeline(key) && is_used(key),
            };
            if stays {
                Arc::make_mut(&mut config.flows).subscriptions.insert(key.clone(), kept.clone());
            }
        }
    }

    /// Just the Targets that were added since `earlier`, if nothing else differs and the pod has none of them.
    pub fn newcomers(&self, earlier: &Self, observed: &Observation) -> Option<Self> {
        let added = earlier.targets.diff(&self.targets).map(|change| match change {
            DiffItem::Add(key, target) if !observed.stored.targets.contains_key(key) => {
                Some((key.clone(), target.clone()))
            }
            _ => None,
        });
        let same = Arc::ptr_eq(&self.flows, &earlier.flows) && self.policies == earlier.policies;
        Some(Self { targets: added.collect::<Option<_>>().filter(|_| same)?, ..self.clone() })
    }

    /// The streams of all policies that match, and the settings of the first that has any.
    fn guest(&self, id: &str, type_: &str) -> Option<WantedTarget> {
        let matching = self.policies.iter().filter(|policy| policy.pattern.matches(id, type_));
        let matching: Vec<_> =
            matching.map(|policy| &policy.target).filter(|it| !it.subscriptions.is_empty()).collect();
        let subscriptions: BTreeSet<_> =
            matching.iter().flat_map(|target| target.subscriptions.iter().cloned()).collect();
        Some(WantedTarget {
            device: matching.first()?.device.clone(),
            subscriptions: subscriptions.into_iter().collect(),
        })
    }
}

/// The collector stores a target's `event-tags` but does not put them on events, so a generated
/// processor does. It knows only this pod's targets: a new Target then changes no other pod.
fn add_tagger(Config { targets, flows, .. }: &mut Config) {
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
    let flows = Arc::make_mut(flows);
    flows.processors.insert(TAGGER.into(), Plugin::processor("event-starlark", json!({"source": source})));

    let subscriptions: BTreeSet<_> = tagged().flat_map(|target| target.subscriptions.iter()).collect();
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
