//! What goes wrong between Inputs and the rest of a fleet, although each object by itself is in order.

use std::collections::BTreeSet;

use fleet_model::config::Plugin;
use fleet_resources::{
    LabelSelector, Name,
    input::{InputSpec, InputType},
    output::OutputType,
    pipeline::PipelineSpec,
};
use fleet_watcher::Reader;
use serde::Deserialize;

use crate::selection::{Selection, effective_spec};

/// Whether data from this Input is lost on its way into this Output.
///
/// These types ignore events (`WriteEvent` of each, in gNMIc v0.47.0), and an Input gives events unless it reads `proto`.
pub fn is_dropped(input: &Plugin, output: &Plugin) -> bool {
    let reads_proto =
        input.setting("format").and_then(|it| it.as_str()).is_some_and(|it| it.eq_ignore_ascii_case("proto"));
    let type_ = output.setting("type").and_then(|type_| OutputType::deserialize(type_).ok());
    let ignores_events = matches!(
        type_,
        Some(OutputType::Kafka | OutputType::Nats | OutputType::Jetstream | OutputType::Tcp | OutputType::Udp)
    );
    ignores_events && !reads_proto
}

/// Who a Kafka Input is to its brokers. Consumers of one group share a topic's messages among them.
struct Consumer {
    brokers: BTreeSet<String>,
    group: String,
    topics: BTreeSet<String>,
}

impl Consumer {
    fn of(spec: &InputSpec) -> Option<Self> {
        let config = Plugin(spec.config.clone());
        let text = |key, default: &str| {
            let secret = spec.config_from.iter().find(|setting| Plugin::is_same_key(&setting.path, key));
            let written = config.setting(key).and_then(|value| value.as_str()).filter(|text| !text.is_empty());
            // The same key of the same Secret has the same value.
            let secret = secret.map(|it| format!("{}/{}", it.secret_key_ref.name, it.secret_key_ref.key));
            secret.unwrap_or_else(|| written.unwrap_or(default).to_owned())
        };
        let list = |key, default| text(key, default).split(',').map(|item| item.trim().to_owned()).collect();
        (spec.type_ == InputType::Kafka).then(|| Self {
            brokers: list("address", "localhost:9092"),
            group: text("group-id", "gnmic-consumers"),
            topics: list("topics", "telemetry"),
        })
    }

    fn competes_with(&self, other: &Self) -> bool {
        self.group == other.group
            && !self.brokers.is_disjoint(&other.brokers)
            && !self.topics.is_disjoint(&other.topics)
    }
}

fn consumers(reader: &mut Reader<'_>, pipeline: &PipelineSpec) -> Vec<(Name, Consumer)> {
    let (inputs, _) = Selection::inputs(pipeline).read::<InputSpec>(reader);
    inputs.into_iter().filter_map(|input| Some((input.meta.name.clone(), Consumer::of(input.read().ok()?)?))).collect()
}

/// One warning for each Kafka Input whose topic another Pipeline of the namespace takes a share of.
pub fn split_topics(reader: &mut Reader<'_>, pipeline: &Name, spec: &PipelineSpec, go_defaults: bool) -> Vec<String> {
    let own = consumers(reader, spec);
    if own.is_empty() {
        return Vec::new();
    }
    let mut warnings = Vec::new();
    for other in reader.matching::<PipelineSpec>(reader.namespace(), &LabelSelector::default()) {
        let Some(spec) = other.read().ok().filter(|spec| spec.enabled && other.meta.name != *pipeline) else {
            continue;
        };
        let theirs = consumers(reader, &effective_spec(spec, go_defaults));
        let shared = own.iter().filter(|(_, own)| theirs.iter().any(|(_, theirs)| own.competes_with(theirs)));
        warnings.extend(shared.map(|(input, _)| {
            format!(
                "Input \"{input}\": Pipeline \"{}\" reads the same topic in the same consumer group, so each gets only \
                 a part of it; give each Pipeline an Input with a config.group-id of its own",
                other.meta.name
            )
        }));
    }
    warnings
}
