//! From Outputs and Inputs to the collector's.

use fleet_model::config::Plugin;
use fleet_resources::{
    Kind,
    cluster::ClusterSpec,
    input::InputSpec,
    output::{OutputSpec, OutputType, SecretSetting},
    text::single_line,
};
use fleet_watcher::Reader;
use serde_json::{Map, Value, json};

use crate::{
    hazards,
    problem::{Locate, PluginProblem, Problem},
    scrape, services,
};

/// What an Output's translation depends on, besides the Output.
pub struct OutputInputs<'a> {
    pub cluster_domain: &'a str,
    pub cluster: Option<&'a ClusterSpec>,
    /// Whether Processors stand before it.
    pub filtered: bool,
}

/// The values that are read from Secrets are added to `secrets`.
pub fn output(
    reader: &mut Reader<'_>,
    spec: &OutputSpec,
    inputs: &OutputInputs<'_>,
    secrets: &mut Vec<String>,
) -> Result<Plugin, Problem> {
    let config = with_secrets(reader, &spec.config, &spec.config_from, secrets)?;
    let mut plugin = with_type(config, json!(spec.type_))?;
    services::set_address(reader, spec, inputs.cluster_domain, &mut plugin)?;
    match spec.type_ {
        OutputType::Prometheus => {
            if spec.config_from.iter().any(|setting| ["path", "listen"].contains(&&*setting.path)) {
                return Err(PluginProblem::ScrapeFromSecret.in_field("configFrom"));
            }
            plugin.0.entry("path").or_insert(json!(scrape::DEFAULT_PATH));
        }
        // These types always make events, whatever their format.
        OutputType::PrometheusWrite | OutputType::Influxdb | OutputType::Otlp => {}
        _ if inputs.filtered => require_events(&mut plugin)?,
        _ => {}
    }
    hazards::check_output(spec.type_, &plugin, inputs.cluster)?;
    Ok(plugin)
}

/// The values that are read from Secrets are added to `secrets`.
pub fn input(
    reader: &mut Reader<'_>,
    spec: &InputSpec,
    filtered: bool,
    secrets: &mut Vec<String>,
) -> Result<Plugin, Problem> {
    let config = with_secrets(reader, &spec.config, &spec.config_from, secrets)?;
    let mut plugin = with_type(config, json!(spec.type_))?;
    if filtered {
        require_events(&mut plugin)?;
    }
    hazards::check_sizes(&plugin)?;
    Ok(plugin)
}

fn with_secrets(
    reader: &mut Reader<'_>,
    config: &Map<String, Value>,
    settings: &[SecretSetting],
    secrets: &mut Vec<String>,
) -> Result<Plugin, Problem> {
    let mut config = config.clone();
    for (index, setting) in settings.iter().enumerate() {
        let value = insert_secret(reader, &mut config, setting)
            .map_err(|problem| problem.in_field(format!("configFrom[{index}]")))?;
        secrets.push(value.to_owned());
    }
    Ok(Plugin(config))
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
