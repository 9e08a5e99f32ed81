//! From Outputs and Inputs to the collector's.

use std::collections::BTreeMap;

use fleet_collector::settings::{Fields, catalogue};
use fleet_model::config::Plugin;
use fleet_resources::{
    Kind,
    cluster::ClusterSpec,
    input::InputSpec,
    output::{OutputSpec, OutputType, SecretSetting},
    text::single_line,
};
use fleet_watcher::Reader;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::{
    hazards,
    problem::{Locate, PluginProblem, Problem},
    scrape, services, settings,
};

/// A spec whose `config` holds all that it referred to.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Inlined<Spec> {
    pub spec: Spec,
    /// The values that came from Secrets.
    pub secrets: Vec<String>,
}

/// What an Output's translation depends on, besides the Output.
pub struct OutputContext<'a> {
    pub cluster: Option<&'a ClusterSpec>,
    /// Whether Processors stand before it.
    pub filtered: bool,
    /// Whether all its data comes from devices.
    pub has_only_streams: bool,
}

pub fn inline_output(
    reader: &mut Reader<'_>,
    spec: &OutputSpec,
    cluster_domain: &str,
    warnings: &mut Vec<Problem>,
) -> Result<Inlined<OutputSpec>, Problem> {
    let is_shown = |setting: &SecretSetting| ["path", "listen"].contains(&&*setting.path);
    if spec.type_ == OutputType::Prometheus && spec.config_from.iter().any(is_shown) {
        return Err(PluginProblem::ScrapeFromSecret.in_field("configFrom"));
    }
    let (mut plugin, secrets) = with_secrets(reader, &spec.config, &spec.config_from)?;
    services::set_address(reader, spec, cluster_domain, &mut plugin)?;
    settings::check(fields_of(&catalogue().outputs, spec.type_)?, &plugin.0, &spec.config_from, warnings)?;
    let spec = OutputSpec {
        type_: spec.type_,
        config: plugin.0,
        config_from: Vec::new(),
        service: spec.service.clone(),
        service_ref: None,
        service_selector: None,
        cross: Vec::new(),
    };
    Ok(Inlined { spec, secrets })
}

/// A `prometheus` Output has no sink that could refuse it.
pub fn output_during_trial(old: &Inlined<OutputSpec>, new: &Inlined<OutputSpec>) -> Option<Inlined<OutputSpec>> {
    let differs = old.spec.type_ != new.spec.type_ || old.spec.config != new.spec.config;
    (differs && new.spec.type_ != OutputType::Prometheus).then(|| old.clone())
}

pub fn inline_input(
    reader: &mut Reader<'_>,
    spec: &InputSpec,
    warnings: &mut Vec<Problem>,
) -> Result<Inlined<InputSpec>, Problem> {
    let (plugin, secrets) = with_secrets(reader, &spec.config, &spec.config_from)?;
    settings::check(fields_of(&catalogue().inputs, spec.type_)?, &plugin.0, &spec.config_from, warnings)?;
    let spec = InputSpec { type_: spec.type_, config: plugin.0, config_from: Vec::new(), cross: Vec::new() };
    Ok(Inlined { spec, secrets })
}

fn fields_of(catalogued: &BTreeMap<String, Fields>, type_: impl Serialize) -> Result<&Fields, Problem> {
    json!(type_)
        .as_str()
        .and_then(|name| catalogued.get(name))
        .ok_or_else(|| PluginProblem::DroppedType.in_field("type"))
}

pub fn output(Inlined { spec, .. }: &Inlined<OutputSpec>, context: &OutputContext<'_>) -> Result<Plugin, Problem> {
    let mut plugin = with_type(Plugin(spec.config.clone()), json!(spec.type_))?;
    match spec.type_ {
        OutputType::Prometheus => {
            plugin.0.entry("path").or_insert(json!(scrape::DEFAULT_PATH));
        }
        // These types always make events, whatever their format.
        OutputType::PrometheusWrite | OutputType::Influxdb | OutputType::Otlp | OutputType::Clickhouse => {}
        _ if context.filtered => require_events(&mut plugin)?,
        _ => {}
    }
    if spec.type_ == OutputType::Kafka && context.has_only_streams {
        hazards::check_topic(&plugin)?;
    }
    hazards::check_output(spec.type_, &plugin, context.cluster)?;
    Ok(plugin)
}

pub fn input(Inlined { spec, .. }: &Inlined<InputSpec>, filtered: bool) -> Result<Plugin, Problem> {
    let mut plugin = with_type(Plugin(spec.config.clone()), json!(spec.type_))?;
    if filtered {
        require_events(&mut plugin)?;
    }
    hazards::check_sizes(&plugin)?;
    Ok(plugin)
}

/// Returns the settings, and the values among them that came from Secrets.
fn with_secrets(
    reader: &mut Reader<'_>,
    config: &Map<String, Value>,
    settings: &[SecretSetting],
) -> Result<(Plugin, Vec<String>), Problem> {
    let mut config = config.clone();
    let mut secrets = Vec::new();
    for (index, setting) in settings.iter().enumerate() {
        let value = insert_secret(reader, &mut config, setting)
            .map_err(|problem| problem.in_field(format!("configFrom[{index}]")))?;
        secrets.push(value.to_owned());
    }
    Ok((Plugin(config), secrets))
}

/// Returns the value that was inserted.
fn insert_secret<'a>(
    reader: &mut Reader<'a>,
    config: &mut Map<String, Value>,
    SecretSetting { path, secret_key_ref }: &SecretSetting,
) -> Result<&'a str, Problem> {
    let value = reader.value(Kind::Secret, &secret_key_ref.name, &secret_key_ref.key)?;
    let value = single_line(value).ok_or(PluginProblem::SecretNotText)?;
    let mut keys = path.split('.');
    let last = keys.next_back().unwrap_or_default();
    let parent = keys.try_fold(config, |parent, key| parent.entry(key).or_insert(json!({})).as_object_mut());
    parent.ok_or(PluginProblem::PathThroughValue)?.insert(last.to_owned(), json!(value));
    Ok(value)
}

fn with_type(mut plugin: Plugin, type_: Value) -> Result<Plugin, Problem> {
    // These name things in the collector, and so could reach into another Pipeline.
    if let Some(key) = [Plugin::PROCESSORS, "outputs"].into_iter().find(|key| plugin.setting(key).is_some()) {
        return Err(PluginProblem::SetByPipeline.in_field(format!("config.{key}")));
    }
    if plugin.setting("type").is_some_and(|written| *written != type_) {
        return Err(PluginProblem::TypeDiffers.in_field("config.type"));
    }
    plugin.set("type", type_);
    Ok(plugin)
}

/// In any other format the collector skips the Processors without a word.
fn require_events(plugin: &mut Plugin) -> Result<(), Problem> {
    if plugin.setting("format").is_some_and(|format| format != "event") {
        return Err(PluginProblem::FormatSkipsProcessors.in_field("config.format"));
    }
    plugin.set("format", "event");
    Ok(())
}
