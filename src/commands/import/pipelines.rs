//! Works out where gNMIc sends each stream, and makes the Pipelines that do the same.

use std::collections::{BTreeMap, BTreeSet};

use fleet_discovery::SOURCE_LABEL;
use fleet_resources::Kind;
use serde_json::{Value, json};

use super::{
    draft::Draft,
    plugins::{Plugin, Plugins},
    routing::{self, Route},
    subscriptions::Subscriptions,
    targets::Device,
};

/// Pairs of a subscription and an output, each by its position among those of the file.
type Streams = BTreeSet<(usize, usize)>;

#[derive(Default)]
struct Pipeline<'a> {
    devices: Vec<&'a Device>,
    subscriptions: Vec<&'a str>,
    inputs: Vec<&'a Plugin>,
    outputs: Vec<&'a Plugin>,
}

pub fn convert(devices: &[Device], subscriptions: &Subscriptions, plugins: &Plugins, draft: &mut Draft) {
    let mut pipelines = for_devices(devices, subscriptions, &plugins.outputs, draft);
    add_inputs(&mut pipelines, plugins, draft);
    if pipelines.is_empty() {
        draft.task("targets", "there is none; add Targets or a TargetSource, and a Pipeline with naming: Plain");
    }
    for output in plugins.outputs.values() {
        let users = pipelines.iter().filter(|it| it.outputs.iter().any(|used| used.name == output.name)).count();
        let config = draft.spec_mut(Kind::Output, &output.name).and_then(|spec| spec["config"].as_object_mut());
        if users > 1 && config.and_then(|config| config.remove("listen")).is_some() {
            draft.note(&output.path, "has a port and a Service in each of its Pipelines, so listen is left out");
        }
    }
    for pipeline in pipelines {
        draft.add(Kind::Pipeline, &draft.cluster.clone(), json!({"spec": pipeline.spec(&draft.cluster)}));
    }
}

/// The positions of the `names` among `known`. As in gNMIc, a name that is not there is skipped.
fn positions<T>(known: &BTreeMap<String, T>, names: &[String], place: &str, draft: &mut Draft) -> BTreeSet<usize> {
    for name in names.iter().filter(|name| !known.contains_key(*name)) {
        draft.note(place, format!("names {name:?}, which gNMIc does not find either; it reads keys in lower case"));
    }
    let is_named = |key: &String| names.is_empty() || names.contains(key);
    known.keys().enumerate().filter(|(_, key)| is_named(key)).map(|(position, _)| position).collect()
}

fn streams(device: &Device, all: &Subscriptions, outputs: &BTreeMap<String, Plugin>, draft: &mut Draft) -> Streams {
    let named: &[String] = if all.are_chosen { &[] } else { &device.subscriptions };
    let own = positions(&all.by_name, named, &device.path, draft);
    let mut streams = Streams::new();
    // A target none of whose subscriptions exists gets them all.
    for (position, (key, subscription)) in
        all.by_name.iter().enumerate().filter(|(it, _)| own.is_empty() || own.contains(it))
    {
        let sinks = if subscription.outputs.is_empty() {
            positions(outputs, &device.outputs, &device.path, draft)
        } else {
            positions(outputs, &subscription.outputs, &format!("subscriptions.{key}"), draft)
        };
        streams.extend(sinks.into_iter().map(|output| (position, output)));
    }
    streams
}

fn for_devices<'a>(
    devices: &'a [Device],
    subscriptions: &'a Subscriptions,
    outputs: &'a BTreeMap<String, Plugin>,
    draft: &mut Draft,
) -> Vec<Pipeline<'a>> {
    let mut groups = BTreeMap::<Streams, Vec<&Device>>::new();
    for device in devices {
        groups.entry(streams(device, subscriptions, outputs, draft)).or_default().push(device);
    }
    let subscriptions: Vec<_> = subscriptions.by_name.values().collect();
    let outputs: Vec<_> = outputs.values().collect();
    // All Outputs of a Pipeline have the same Processors.
    let mut by_chain = BTreeMap::<&[String], BTreeSet<Route>>::new();
    for (group, streams) in groups.keys().enumerate() {
        for &(subscription, output) in streams {
            by_chain.entry(&outputs[output].chain).or_default().insert([group, subscription, output]);
        }
    }
    if by_chain.len() > 1 {
        draft.note("outputs", "those with different processors are in different Pipelines, each with its own streams");
    }
    let groups: Vec<_> = groups.into_values().collect();
    let blocks = by_chain.values().flat_map(routing::cover);
    let pipelines = blocks.map(|[its_groups, its_subscriptions, its_outputs]| Pipeline {
        devices: its_groups.into_iter().flat_map(|group| &groups[group]).copied().collect(),
        subscriptions: its_subscriptions.into_iter().map(|it| subscriptions[it].name.as_str()).collect(),
        inputs: Vec::new(),
        outputs: its_outputs.into_iter().map(|it| outputs[it]).collect(),
    });
    pipelines.collect()
}

/// An Input joins a Pipeline that has just its Outputs, if there is one.
fn add_inputs<'a>(pipelines: &mut Vec<Pipeline<'a>>, plugins: &'a Plugins, draft: &mut Draft) {
    let outputs: Vec<_> = plugins.outputs.values().collect();
    for input in plugins.inputs.values() {
        let mut by_chain = BTreeMap::<&[String], Vec<&Plugin>>::new();
        for position in positions(&plugins.outputs, &input.outputs, &input.path, draft) {
            by_chain.entry(&outputs[position].chain).or_default().push(outputs[position]);
        }
        if by_chain.len() > 1 {
            draft.task(&input.path, "is read by several Pipelines; give each a copy with its own queue or group-id");
        }
        for outputs in by_chain.into_values() {
            let fits = |it: &&mut Pipeline<'a>| {
                names(&it.outputs) == names(&outputs) && it.inputs.iter().all(|other| other.chain == input.chain)
            };
            match pipelines.iter_mut().find(fits) {
                Some(pipeline) => pipeline.inputs.push(input),
                None => pipelines.push(Pipeline { inputs: vec![input], outputs, ..Pipeline::default() }),
            }
        }
    }
}

fn names<'a>(plugins: &[&'a Plugin]) -> Vec<&'a str> {
    plugins.iter().map(|plugin| plugin.name.as_str()).collect()
}

fn unless_empty<T>(list: &[T]) -> Option<&[T]> {
    (!list.is_empty()).then_some(list)
}

impl Pipeline<'_> {
    fn spec(&self, cluster: &str) -> Value {
        let of_kind = |kind| self.devices.iter().filter(move |it| it.kind == kind).map(|it| &it.name);
        let mut targets: Vec<_> = of_kind(Kind::Target).collect();
        targets.sort();
        let selectors =
            of_kind(Kind::TargetSource).map(|it| json!({"matchLabels": {SOURCE_LABEL: it}})).collect::<Vec<_>>();
        let selection = |field: &str, plugins: &[&Plugin]| {
            plugins.first().map(|first| json!({field: names(plugins), "processorRefs": unless_empty(&first.chain)}))
        };
        json!({
            "clusterRef": cluster,
            "enabled": true,
            "naming": "Plain",
            "targetRefs": unless_empty(&targets),
            "targetSelectors": unless_empty(&selectors),
            "subscriptionRefs": unless_empty(&self.subscriptions),
            "inputs": selection("inputRefs", &self.inputs),
            "outputs": selection("outputRefs", &self.outputs),
        })
    }
}
