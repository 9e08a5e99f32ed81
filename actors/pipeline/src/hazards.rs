//! Settings that the collector accepts, and that then crash it or block it for every Pipeline.

use std::path::Path;

use fleet_collector::Plugin;
use fleet_resources::{cluster::ClusterSpec, output::OutputType};
use serde_json::Value;

/// The collector reads keys in any case.
fn setting<'a>(plugin: &'a Plugin, key: &str) -> Option<&'a Value> {
    plugin.0.iter().find(|(name, _)| name.eq_ignore_ascii_case(key)).map(|(_, value)| value)
}

pub fn check_sizes(plugin: &Plugin) -> Result<(), String> {
    let negative = |key: &&str| setting(plugin, key).and_then(Value::as_f64).is_some_and(|size| size < 0.0);
    ["buffer-size", "num-workers"]
        .into_iter()
        .find(negative)
        .map_or(Ok(()), |key| Err(format!("spec.config.{key}: must not be negative")))
}

pub fn check(type_: OutputType, plugin: &Plugin, cluster: Option<&ClusterSpec>) -> Result<(), String> {
    let is_set = |key| {
        setting(plugin, key).is_some_and(|value| !value.is_null() && *value != false && *value != "0s" && *value != 0)
    };
    let filename = setting(plugin, "filename").and_then(Value::as_str).filter(|name| !name.is_empty());
    let problem = match type_ {
        OutputType::File if filename.is_some_and(|name| !is_writable(Path::new(name), cluster)) => {
            "filename: must be directly in /tmp or in one of the Cluster's volumeMounts; a file that cannot be opened blocks all Outputs"
        }
        OutputType::Influxdb if is_set("health-check-period") => {
            "health-check-period: blocks all Outputs while the server is down"
        }
        OutputType::Kafka if is_set("sync-producer") => {
            "sync-producer: stalls all Outputs if it is removed while the broker is down"
        }
        _ => return check_sizes(plugin),
    };
    Err(format!("spec.config.{problem}"))
}

fn is_writable(file: &Path, cluster: Option<&ClusterSpec>) -> bool {
    let mounts = cluster.into_iter().flat_map(|cluster| {
        // These kinds are mounted read-only, whatever the mount says.
        let is_data = |name: &str| {
            let volume = cluster.volumes.iter().find(|volume| volume.name == name);
            volume.is_some_and(|it| {
                it.config_map.is_none() && it.secret.is_none() && it.projected.is_none() && it.downward_api.is_none()
            })
        };
        cluster.volume_mounts.iter().filter(move |mount| mount.read_only != Some(true) && is_data(&mount.name))
    });
    let mut folders = mounts.map(|mount| mount.mount_path.as_str()).chain(["/tmp"]);
    let is_stream = ["/dev/stdout", "/dev/stderr"].iter().any(|stream| file == Path::new(stream));
    is_stream || (file.file_name().is_some() && folders.any(|folder| file.parent() == Some(Path::new(folder))))
}
