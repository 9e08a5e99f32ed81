//! Where a `prometheus` Output is scraped.

use fleet_model::plan::Scrape;
use fleet_resources::{
    Name,
    output::{OutputSpec, OutputType},
};
use serde_json::Value;

use crate::{
    keys::KeyMaker,
    problem::{Locate, PluginProblem, Problem},
};

pub const DEFAULT_PATH: &str = "/metrics";

/// Returns nothing for an Output of another type.
pub fn of_output(keys: &KeyMaker, name: &Name, spec: &OutputSpec) -> Result<Option<Scrape>, Problem> {
    if spec.type_ != OutputType::Prometheus {
        return Ok(None);
    }
    let listen = spec.config.get("listen").map(|listen| port(listen).ok_or(PluginProblem::BadListen)).transpose();
    let path = spec.config.get("path").map_or(Some(DEFAULT_PATH), plain_path).ok_or(PluginProblem::BadMetricsPath);
    let service = spec.service.clone().unwrap_or_default();
    Ok(Some(Scrape {
        key: keys.key(name),
        pipeline: keys.pipeline.clone(),
        output: name.clone(),
        listen: listen.map_err(|problem| problem.in_field("config.listen"))?,
        path: path.map_err(|problem| problem.in_field("config.path"))?.to_owned(),
        has_timestamps: spec.config.get("export-timestamps") == Some(&Value::Bool(true)),
        service_type: service.type_.as_str().to_owned(),
        labels: service.labels,
        annotations: service.annotations,
    }))
}

fn port(listen: &Value) -> Option<u16> {
    let (host, port) = listen.as_str()?.rsplit_once(':')?;
    port.parse().ok().filter(|&port| port != 0 && matches!(host, "" | "0.0.0.0" | "[::]"))
}

/// Go's router panics on any other path, and takes the collector with it.
fn plain_path(path: &Value) -> Option<&str> {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"/._~-".contains(&byte);
    path.as_str().filter(|path| path.starts_with('/') && path.bytes().all(is_plain))
}
