//! `migrate`: rewrites the Go operator's manifests, and reports what cannot be rewritten.

mod defaults;
mod notes;
mod sources;

use std::{path::PathBuf, process::ExitCode};

use anyhow::Context;
use fleet_resources::{GROUP, Kind};
use kube::api::DynamicObject;
use serde_json::{Value, json};

use self::notes::Notes;
use super::{
    live::KubeOptions,
    manifests::{drop_nulls, each_object},
    print::{Format, print, visible},
};

#[derive(clap::Args)]
pub struct Options {
    /// Manifest files, directories of them, or - for standard input [default: read the cluster]
    #[arg(short = 'f', long = "filename", value_name = "PATH", num_args = 1..)]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    kube: KubeOptions,
    /// Read every namespace of the cluster
    #[arg(short = 'A', long, conflicts_with_all = ["namespace", "paths"])]
    all_namespaces: bool,
}

pub fn run(options: &Options) -> anyhow::Result<ExitCode> {
    let objects = options.read()?;
    let mut documents = Vec::new();
    let mut has_tasks = false;
    anyhow::ensure!(!objects.is_empty(), "there is no object of {GROUP} to look at");
    for (kind, object) in &objects {
        let mut spec = object["spec"].clone();
        let mut notes = Notes::default();
        let [namespace, name] = ["namespace", "name"].map(|field| &object["metadata"][field]);
        let names: Vec<_> = [namespace, name].into_iter().filter_map(Value::as_str).collect();
        let label = format!("{kind} {}", names.join("/"));
        let home = |namespace: &Value| {
            namespace.as_str().or(options.kube.namespace.as_deref()).unwrap_or("default").to_owned()
        };
        let neighbours = objects.iter().filter(|(_, other)| home(&other["metadata"]["namespace"]) == home(namespace));
        let clusters: Vec<_> =
            neighbours.filter(|(kind, _)| *kind == Kind::Cluster).map(|(_, it)| &it["spec"]).collect();
        if *kind == Kind::TargetSource {
            sources::rewrite(&mut spec, &mut notes);
        } else {
            defaults::rewrite(*kind, &mut spec, &clusters, &mut notes).with_context(|| format!("{label}: spec"))?;
        }
        for (heading, list) in [("rewritten", &notes.rewritten), ("changes", &notes.changes), ("to do", &notes.tasks)] {
            for note in list {
                eprintln!("{}: {heading}: {}", visible(&label), visible(note));
            }
        }
        has_tasks |= !notes.tasks.is_empty();
        if !notes.rewritten.is_empty() {
            documents.push(Format::Yaml.encode(&manifest(object, &spec))?);
        }
    }
    print(&documents.join("---\n"))?;
    eprintln!("{} of {} objects are rewritten.", documents.len(), objects.len());
    Ok(if has_tasks { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

impl Options {
    fn read(&self) -> anyhow::Result<Vec<(Kind, Value)>> {
        const KINDS: [Kind; 6] =
            [Kind::Cluster, Kind::Pipeline, Kind::TargetProfile, Kind::Subscription, Kind::Output, Kind::TargetSource];
        let mut objects = Vec::new();
        each_object(&self.paths, |object| {
            let is_ours = |kind: &Kind| {
                object["kind"] == kind.as_str() && object["apiVersion"] == kind.api_resource().api_version
            };
            objects.extend(KINDS.into_iter().find(is_ours).map(|kind| (kind, object)));
            Ok(())
        })?;
        if self.paths.is_empty() {
            let session = self.kube.connect(self.all_namespaces)?;
            for kind in KINDS {
                objects.extend(session.list::<DynamicObject>(kind)?.into_iter().map(|object| (kind, json!(object))));
            }
        }
        for (kind, object) in &mut objects {
            object["apiVersion"] = json!(kind.api_resource().api_version);
            object["kind"] = json!(kind.as_str());
            drop_nulls(object);
            let spec = object.get("spec").cloned().unwrap_or(json!({}));
            anyhow::ensure!(spec.is_object(), "{kind} {}: spec: must be a map", object["metadata"]["name"]);
            object["spec"] = spec;
        }
        Ok(objects)
    }
}

/// The object with a new spec, and without the fields that only the API server sets.
fn manifest(object: &Value, spec: &Value) -> Value {
    let mut metadata: Value = ["name", "namespace", "labels", "annotations"]
        .into_iter()
        .map(|key| (key, object["metadata"][key].clone()))
        .collect();
    if let Some(annotations) = metadata["annotations"].as_object_mut() {
        annotations.remove("kubectl.kubernetes.io/last-applied-configuration");
    }
    let mut manifest =
        json!({"apiVersion": object["apiVersion"], "kind": object["kind"], "metadata": metadata, "spec": spec});
    drop_nulls(&mut manifest);
    manifest
}
