//! Settings that the collector accepts, and that then crash it, block it or lose all data.

use std::path::Path;

use fleet_model::config::Plugin;
use fleet_resources::{cluster::ClusterSpec, output::OutputType};
use serde_json::Value;

use crate::problem::{Locate, PluginProblem, Problem};

pub fn check_sizes(plugin: &Plugin) -> Result<(), Problem> {
    for key in ["buffer-size", "num-workers"] {
        if plugin.setting(key).and_then(Value::as_f64).is_some_and(|size| size < 0.0) {
            return Err(PluginProblem::Negative.in_field(format!("config.{key}")));
        }
    }
    Ok(())
}

/// With a prefix, a topic also has the names of the stream and of the device (`kafka_output.go:812`).
pub fn check_topic(plugin: &Plugin) -> Result<(), Problem> {
    if plugin.setting("topic-prefix").and_then(Value::as_str).is_some_and(|prefix| !prefix.is_empty()) {
        return Err(PluginProblem::SlashInTopic.in_field("config.topic-prefix"));
    }
    Ok(())
}

pub fn check_output(type_: OutputType, plugin: &Plugin, cluster: Option<&ClusterSpec>) -> Result<(), Problem> {
    let is_set = |key| {
        plugin.setting(key).is_some_and(|value| !value.is_null() && *value != false && *value != "0s" && *value != 0)
    };
    let filename = plugin.setting("filename").and_then(Value::as_str).filter(|name| !name.is_empty());
    match type_ {
        OutputType::File if filename.is_some_and(|name| !is_writable(Path::new(name), cluster)) => {
            Err(PluginProblem::UnwritableFile.in_field("config.filename"))
        }
        OutputType::Influxdb if is_set("health-check-period") => {
            Err(PluginProblem::BlockingHealthCheck.in_field("config.health-check-period"))
        }
        OutputType::Kafka if is_set("sync-producer") => {
            Err(PluginProblem::BlockingProducer.in_field("config.sync-producer"))
        }
        OutputType::Clickhouse => check_identifiers(plugin),
        _ => check_sizes(plugin),
    }
}

/// The collector makes no table with other names (`clickhouse_output/ddl.go`, `validateIdent`).
fn check_identifiers(plugin: &Plugin) -> Result<(), Problem> {
    for key in ["database", "table", "table-engine"] {
        let name = plugin.setting(key).and_then(Value::as_str).unwrap_or_default();
        let has_plain_characters = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        if !has_plain_characters || name.starts_with(|first: char| first.is_ascii_digit()) {
            return Err(PluginProblem::NotAnIdentifier.in_field(format!("config.{key}")));
        }
    }
    check_sizes(plugin)
}

fn is_writable(file: &Path, cluster: Option<&ClusterSpec>) -> bool {
    let is_stream = ["/dev/stdout", "/dev/stderr"].iter().any(|stream| file == Path::new(stream));
    let mut folders = cluster.into_iter().flat_map(writable_mounts).chain(["/tmp"]);
    is_stream || (file.file_name().is_some() && folders.any(|folder| file.parent() == Some(Path::new(folder))))
}

fn writable_mounts(cluster: &ClusterSpec) -> impl Iterator<Item = &str> {
    // These kinds of volume are mounted read-only, whatever the mount says.
    let writable = cluster.volumes.iter().filter(|volume| {
        volume.config_map.is_none()
            && volume.secret.is_none()
            && volume.projected.is_none()
            && volume.downward_api.is_none()
    });
    let mounts = writable.flat_map(|volume| cluster.volume_mounts.iter().filter(|mount| mount.name == volume.name));
    mounts.filter(|mount| mount.read_only != Some(true)).map(|mount| mount.mount_path.as_str())
}
