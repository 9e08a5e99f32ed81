//! From Outputs, Inputs and Processors to the collector's. Errors name the field.

use std::collections::BTreeMap;

use fleet_collector::{Key, Plugin};
use fleet_resources::{
    Kind, LabelSelector,
    cluster::ClusterSpec,
    input::InputSpec,
    output::{OutputSpec, OutputType, SecretSetting},
    processor::ProcessorSpec,
    text::single_line,
};
use fleet_watcher::{Object, Reader};
use serde_json::{Map, Value, json};

use crate::{Scrape, flow::Keys};

/// The Processors of a Pipeline's Outputs or of its Inputs.
#[derive(Default)]
pub struct Chain {
    pub order: Vec<Key>,
    /// With those that an `event-combine` in the chain calls.
    pub processors: BTreeMap<Key, Plugin>,
}

/// Named Processors come first, as written and with repeats; then selected ones, by name.
/// A chain with a gap would let through what the user meant to filter, so it is all or nothing.
pub fn chain(
    reader: &mut Reader<'_>,
    keys: &Keys,
    names: &[String],
    selectors: &[LabelSelector],
) -> Result<Chain, Vec<String>> {
    let selected = reader.select::<ProcessorSpec>(&[], selectors).found.into_keys().map(|name| &**name);
    let selected = selected.filter(|name| !names.iter().any(|named| named == name));
    let mut chain = Chain::default();
    let mut problems = Vec::new();
    for name in names.iter().map(String::as_str).chain(selected) {
        chain.order.push(keys.of(name));
        problems.extend(add_processor(reader, keys, name, &mut Vec::new(), &mut chain.processors).err());
    }
    if problems.is_empty() { Ok(chain) } else { Err(problems) }
}

/// Combining nests no deeper than this.
const MAX_COMBINE_DEPTH: usize = 16;

fn add_processor(
    reader: &mut Reader<'_>,
    keys: &Keys,
    name: &str,
    callers: &mut Vec<String>,
    processors: &mut BTreeMap<Key, Plugin>,
) -> Result<(), String> {
    if processors.contains_key(&keys.of(name)) {
        return Ok(());
    }
    let spec = reader.get::<ProcessorSpec>(name)?.read()?;
    let refuse = |problem: &str| Err(format!("Processor \"{name}\": {problem}"));
    let mut settings = spec.config.clone();
    let type_ = match spec.type_.as_str() {
        _ if !spec.has_known_type() => return refuse("spec.type: is not a processor type"),
        "event-plugin" => return refuse("spec.type: the collector loads no plugins"),
        "event-ieee-float32" => "event-ieeefloat32",
        // A cycle makes the collector allocate until it dies.
        "event-combine" if callers.iter().any(|caller| caller == name) => {
            return refuse("spec.config.processors: combines itself");
        }
        "event-combine" if callers.len() >= MAX_COMBINE_DEPTH => {
            return refuse(&format!("spec.config.processors: nests more than {MAX_COMBINE_DEPTH} deep"));
        }
        "event-combine" => {
            callers.push(name.to_owned());

            for entry in settings.get_mut("processors").and_then(Value::as_array_mut).into_iter().flatten() {
                let Some(inner) = entry["name"].as_str().map(str::to_owned) else {
                    return refuse("spec.config.processors: an entry has no name");
                };
                add_processor(reader, keys, &inner, callers, processors)?;

                entry["name"] = json!(keys.of(&inner));
            }
            callers.pop();
            "event-combine"
        }
        other => other,
    };
    processors.insert(keys.of(name), Plugin::processor(type_, settings.into()));
    Ok(())
}

/// Adds a Pipeline's `labels` to every event: each has the tag `source` or a value.
pub fn labeller(labels: &BTreeMap<String, String>) -> Plugin {
    Plugin::processor(
        "event-add-tag",
        json!({"tag-names": [".*"], "value-names": [".*"], "add": labels, "overwrite": true}),
    )
}

/// What an Output's translation depends on, besides itself.
pub struct Surroundings<'a> {
    pub domain: &'a str,
    pub cluster: Option<&'a ClusterSpec>,
    pub filtered: bool,
}

pub fn output(
    reader: &mut Reader<'_>,
    spec: &OutputSpec,
    around: &Surroundings<'_>,
    secrets: &mut Vec<String>,
) -> Result<Plugin, String> {
    let mut plugin = own_settings(&with_secrets(reader, &spec.config, &spec.config_from, secrets)?, json!(spec.type_))?;
    crate::services::address(reader, spec, around.domain, &mut plugin)?;
    match spec.type_ {
        OutputType::Prometheus
            if spec.config_from.iter().any(|setting| ["path", "listen"].contains(&&*setting.path)) =>
        {
            return Err(
                "spec.configFrom: path and listen are shown on the Service, so they cannot be secret".to_owned()
            );
        }
        OutputType::Prometheus => drop(plugin.0.entry("path").or_insert(json!(METRICS_PATH))),
        OutputType::PrometheusWrite | OutputType::Influxdb | OutputType::Otlp => {}
        _ if around.filtered => demand_events(&mut plugin)?,
        _ => {}
    }
    crate::hazards::check(spec.type_, &plugin, around.cluster).map(|()| plugin)
}

pub fn input(
    reader: &mut Reader<'_>,
    spec: &InputSpec,
    filtered: bool,
    secrets: &mut Vec<String>,
) -> Result<Plugin, String> {
    let mut plugin = own_settings(&with_secrets(reader, &spec.config, &spec.config_from, secrets)?, json!(spec.type_))?;
    if filtered {
        demand_events(&mut plugin)?;
    }
    crate::hazards::check_sizes(&plugin).map(|()| plugin)
}

/// Adds the values to `secrets` too, so that they can be kept out of status.
fn with_secrets(
    reader: &mut Reader<'_>,
    config: &Map<String, Value>,
    settings: &[SecretSetting],
    secrets: &mut Vec<String>,
) -> Result<Map<String, Value>, String> {
    let mut config = config.clone();
    for (index, SecretSetting { path, secret_key_ref }) in settings.iter().enumerate() {
        let refuse = |problem: &str| format!("spec.configFrom[{index}]: {problem}");
        let value = reader
            .value(Kind::Secret, &secret_key_ref.name, &secret_key_ref.key)
            .map_err(|problem| refuse(&problem))?;
        let value = single_line(value).ok_or_else(|| refuse("the Secret's value is not text"))?;
        let mut keys = path.split('.');
        let last = keys.next_back().unwrap_or_default();
        let parent = keys.try_fold(&mut config, |parent, key| parent.entry(key).or_insert(json!({})).as_object_mut());
        parent
            .ok_or_else(|| refuse("path leads through a setting that is no map"))?
            .insert(last.to_owned(), json!(value));
        secrets.push(value.to_owned());
    }
    Ok(config)
}

fn own_settings(config: &Map<String, Value>, type_: Value) -> Result<Plugin, String> {
    // These name things in the collector, and so could reach into another Pipeline.
    if let Some(key) =
        [Plugin::PROCESSORS, "outputs"].into_iter().find(|key| config.keys().any(|it| it.eq_ignore_ascii_case(key)))
    {
        return Err(format!("spec.config.{key}: is set by the Pipeline"));
    }
    if config.get("type").is_some_and(|written| *written != type_) {
        return Err("spec.config.type: differs from spec.type".to_owned());
    }
    let mut plugin = Plugin(config.clone());
    plugin.0.insert("type".to_owned(), type_);
    Ok(plugin)
}

/// In any other format the collector skips the Processors without a word.
fn demand_events(plugin: &mut Plugin) -> Result<(), String> {
    if plugin.0.entry("format").or_insert(json!("event")) == "event" {
        Ok(())
    } else {
        Err("spec.config.format: must be event for the Pipeline's Processors to apply".to_owned())
    }
}

const METRICS_PATH: &str = "/metrics";

/// How to scrape an Output, if it is of that type.
pub fn scrape(keys: &Keys, object: &Object<OutputSpec>, spec: &OutputSpec) -> Result<Option<Scrape>, String> {
    if spec.type_ != OutputType::Prometheus {
        return Ok(None);
    }
    let listen = spec.config.get("listen").map(|listen| {
        let (host, port) = listen.as_str().and_then(|listen| listen.rsplit_once(':')).unwrap_or_default();
        let port = port.parse().ok().filter(|&port| port != 0 && matches!(host, "" | "0.0.0.0" | "[::]"));
        port.ok_or("spec.config.listen: must be a port on all addresses, such as \":9804\"")
    });
    // Go's router panics on anything else, and takes the collector with it.
    let plain = |path: &&str| {
        path.starts_with('/') && path.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"/._~-".contains(&byte))
    };
    let path = spec.config.get("path").map_or(Some(METRICS_PATH), |path| path.as_str().filter(plain));
    Ok(Some(Scrape {
        key: keys.of(&object.meta.name),
        output: object.meta.name.clone(),
        listen: listen.transpose()?,
        path: path.ok_or("spec.config.path: must be a plain path, such as /metrics")?.to_owned(),
        service: spec.service.clone().unwrap_or_default(),
    }))
}
