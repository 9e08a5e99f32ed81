//! From a Target to how its device is reached, and what it is asked.

use std::{collections::BTreeSet, path::Path};

use anyhow::{Context, ensure};
use fleet_collector::with_cluster_tls;
use fleet_model::{
    config::{SYSTEM_ROOTS, Subscription},
    plan::FILES_PATH,
};
use fleet_pipeline::{
    Profile, as_written,
    selection::{Selection, effective_spec},
};
use fleet_probe::{Device, PathRequest, TlsFiles, path_requests};
use fleet_resources::{
    Encoding, LabelSelector, Name, cluster::ClusterSpec, go_defaults::DeviceTls, pipeline::PipelineSpec,
    subscription::SubscriptionSpec, target::TargetSpec,
};
use fleet_watcher::{Meta, Object, Reader};
use fleet_workload::{capabilities, client_tls_source};

use crate::commands::input;

/// Each path is a call, and so a login.
const MAX_PATHS: usize = 1_000;

/// What the command line asks for. With neither paths nor Subscriptions, each Target is asked for its own.
pub struct Wanted {
    pub paths: Subscription,
    pub subscriptions: Vec<Name>,
    pub encoding: Option<Encoding>,
    pub go_defaults: bool,
}

pub struct Assignment {
    pub device: Device,
    pub requests: Vec<PathRequest>,
}

pub fn assignment(reader: &mut Reader<'_>, name: &Name, wanted: &Wanted) -> anyhow::Result<Assignment> {
    let target = reader.get::<TargetSpec>(name)?;
    let pipelines = pipelines_of(reader, &target.meta, wanted.go_defaults);
    let context = || format!("Target {name}");
    let cluster = cluster_of(reader, &pipelines);
    let device = device(reader, target, cluster, wanted.go_defaults).with_context(context)?;
    let requests = requests(reader, &pipelines, &device.settings.encoding, wanted).with_context(context)?;
    Ok(Assignment { device, requests })
}

fn pipelines_of(reader: &mut Reader<'_>, target: &Meta, go_defaults: bool) -> Vec<PipelineSpec> {
    let all = reader.matching::<PipelineSpec>(reader.namespace(), &LabelSelector::default());
    let specs = all.into_iter().filter_map(|pipeline| Some(effective_spec(pipeline.read().ok()?, go_defaults)));
    specs.filter(|spec| Selection::targets(spec).includes(target)).collect()
}

/// The Cluster whose `clientTLS` applies. For a Target that no Pipeline selects yet, that is the namespace's only one.
fn cluster_of<'a>(reader: &mut Reader<'a>, pipelines: &[PipelineSpec]) -> Option<&'a Object<ClusterSpec>> {
    let all = reader.matching::<ClusterSpec>(reader.namespace(), &LabelSelector::default());
    if let [only] = all[..] {
        return Some(only);
    }
    all.into_iter().find(|cluster| pipelines.iter().any(|pipeline| *pipeline.cluster_ref == *cluster.meta.name))
}

fn device(
    reader: &mut Reader<'_>,
    target: &Object<TargetSpec>,
    cluster: Option<&Object<ClusterSpec>>,
    go_defaults: bool,
) -> anyhow::Result<Device> {
    let spec = target.read()?;
    let cluster_spec = cluster.map(Object::read).transpose()?;
    let profile =
        as_written::profile(reader, &spec.profile, go_defaults, cluster_spec.map(DeviceTls::of).unwrap_or_default())?;
    let settings = with_cluster_tls(&profile.settings, &cluster_spec.map(capabilities).unwrap_or_default());
    let cluster_name = cluster.map_or("", |cluster| &cluster.meta.name);
    let [ca, certificate, key] = settings.files().map(|path| tls_file(reader, path, &profile, cluster_name));
    let files = TlsFiles { ca: ca?, certificate: certificate?, key: key? };
    Ok(Device { name: target.meta.name.to_string(), address: spec.address.clone(), settings, files })
}

/// What a collector would find at `path`. A file that the operator does not put there is read from this machine.
fn tls_file(reader: &mut Reader<'_>, path: &str, profile: &Profile, cluster: &str) -> anyhow::Result<Option<Vec<u8>>> {
    if path.is_empty() || path == SYSTEM_ROOTS {
        return Ok(None);
    }
    if let Some((_, pem)) = profile.files().find(|(name, _)| path == format!("{FILES_PATH}/{name}")) {
        return Ok(Some(pem.to_vec()));
    }
    match client_tls_source(cluster, path) {
        Some((kind, name, key)) => {
            Ok(Some(reader.value(kind, &name, key).context("the Cluster's clientTLS")?.to_vec()))
        }
        None => input::read(Path::new(path)).map(Some).with_context(|| format!("the profile's file {path:?}")),
    }
}

fn requests(
    reader: &mut Reader<'_>,
    pipelines: &[PipelineSpec],
    default_encoding: &str,
    wanted: &Wanted,
) -> anyhow::Result<Vec<PathRequest>> {
    let mut names: BTreeSet<Name> = wanted.subscriptions.iter().cloned().collect();
    if names.is_empty() && wanted.paths.paths.is_empty() {
        let all = reader.matching::<SubscriptionSpec>(reader.namespace(), &LabelSelector::default());
        let is_selected = |meta: &&Meta| pipelines.iter().any(|spec| Selection::subscriptions(spec).includes(meta));
        names.extend(all.iter().map(|object| &object.meta).filter(is_selected).map(|meta| meta.name.clone()));
    }
    let mut subscriptions = vec![wanted.paths.clone()];
    for name in &names {
        subscriptions.push(as_written::subscription(reader, name, wanted.go_defaults)?);
    }
    let mut requests = Vec::new();
    for mut subscription in subscriptions {
        if let Some(encoding) = wanted.encoding {
            subscription.encoding = encoding.to_string();
        }
        requests.extend(path_requests(&subscription, default_encoding)?);
    }
    ensure!(requests.len() <= MAX_PATHS, "there are more than {MAX_PATHS} paths to try");
    Ok(requests)
}
