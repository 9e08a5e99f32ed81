//! `migrate`: rewrites the Go operator's manifests, and reports what cannot be rewritten.

mod defaults;
mod notes;
mod sources;
mod takeover;

use std::{path::PathBuf, process::ExitCode};

use anyhow::Context;
use fleet_resources::{GROUP, Kind, ObjectKey};
use fleet_watcher::Snapshot;
use kube::api::DynamicObject;
use serde_json::{Value, json};

use self::notes::Notes;
use super::{
    live::KubeOptions,
    manifests::{drop_nulls, each_object, insert, key_of, not_an_object},
    print::{Format, print, visible},
};

#[derive(clap::Args)]
pub struct Options {
    /// Manifest files, directories of them, or - for standard input [default: read the cluster]
    #[arg(short = 'f', long = "filename", value_name = "PATH", num_args = 1..)]
    paths: Vec<PathBuf>,
    /// Read the directories inside directories too
    #[arg(short = 'R', long, requires = "paths")]
    recursive: bool,
    #[command(flatten)]
    kube: KubeOptions,
    /// Read every namespace of the cluster
    #[arg(short = 'A', long, conflicts_with_all = ["namespace", "paths"])]
    all_namespaces: bool,
}

/// The kinds that may need rewriting.
const MIGRATED: [Kind; 6] =
    [Kind::Cluster, Kind::Pipeline, Kind::TargetProfile, Kind::Subscription, Kind::Output, Kind::TargetSource];
/// The kinds that are read only to tell whether a Pipeline would run.
const CONSULTED: [Kind; 3] = [Kind::Input, Kind::Processor, Kind::Service];

struct Migration {
    key: ObjectKey,
    label: String,
    manifest: Value,
    notes: Notes,
}

pub fn run(options: &Options) -> anyhow::Result<ExitCode> {
    let (objects, consulted): (Vec<_>, Vec<_>) =
        options.read()?.into_iter().partition(|(key, _)| MIGRATED.contains(&key.kind));
    anyhow::ensure!(!objects.is_empty(), "there is no object of {GROUP} to look at");
    let migrations = objects.iter().map(|(key, object)| rewrite(key, object, &objects));
    let mut migrations = migrations.collect::<anyhow::Result<Vec<_>>>()?;

    let mut snapshot = Snapshot::offline();
    for (key, object) in migrations.iter().map(|it| (it.key.clone(), it.manifest.clone())).chain(consulted) {
        insert(&mut snapshot, &key, object)?;
    }
    for Migration { key, label, notes, .. } in &mut migrations {
        takeover::check(key, &snapshot, notes);
        for (heading, note) in notes.lines() {
            eprintln!("{}: {heading}: {}", visible(label), visible(note));
        }
    }

    let rewritten = migrations.iter().filter(|it| !it.notes.rewritten.is_empty());
    let documents = rewritten.map(|it| Format::Yaml.encode(&it.manifest)).collect::<Result<Vec<_>, _>>()?;
    print(&documents.join("---\n"))?;
    eprintln!("{} of {} objects are rewritten.", documents.len(), migrations.len());
    let has_tasks = migrations.iter().any(|it| !it.notes.tasks.is_empty());
    Ok(if has_tasks { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

fn rewrite(key: &ObjectKey, object: &Value, all: &[(ObjectKey, Value)]) -> anyhow::Result<Migration> {
    let label = match object["metadata"]["namespace"].as_str() {
        Some(namespace) => format!("{} {namespace}/{}", key.kind, key.name),
        None => format!("{} {}", key.kind, key.name),
    };
    let mut spec = object["spec"].clone();
    let mut notes = Notes::default();
    if key.kind == Kind::TargetSource {
        sources::rewrite(&mut spec, &mut notes);
    } else {
        let clusters = all.iter().filter(|(other, _)| other.kind == Kind::Cluster && other.namespace == key.namespace);
        let clusters: Vec<_> = clusters.map(|(_, cluster)| &cluster["spec"]).collect();
        defaults::rewrite(key.kind, &mut spec, &clusters, &mut notes).with_context(|| format!("{label}: spec"))?;
    }
    Ok(Migration { key: key.clone(), label, manifest: manifest(object, &spec), notes })
}

impl Options {
    fn read(&self) -> anyhow::Result<Vec<(ObjectKey, Value)>> {
        let kinds = [&MIGRATED[..], &CONSULTED].concat();
        let mut objects = Vec::new();
        let mut stray = None;
        each_object(&self.paths, self.recursive, |file, object| {
            let is_ours = |kind: &&Kind| {
                object["kind"] == kind.as_str() && object["apiVersion"] == kind.api_resource().api_version
            };
            match kinds.iter().find(is_ours) {
                Some(kind) => objects.push((*kind, object)),
                None if object["kind"].is_null() => {
                    stray = Some(not_an_object(&object).context(file.display().to_string()));
                }
                None => {}
            }
            Ok(())
        })?;
        if let Some(error) = stray.filter(|_| objects.is_empty()) {
            return Err(error);
        }
        if self.paths.is_empty() {
            let session = self.kube.connect(self.all_namespaces)?;
            for kind in kinds {
                objects
                    .extend(session.list::<DynamicObject>(kind, "")?.into_iter().map(|object| (kind, json!(object))));
            }
        }
        objects.into_iter().map(|(kind, object)| self.normalize(kind, object)).collect()
    }

    fn normalize(&self, kind: Kind, mut object: Value) -> anyhow::Result<(ObjectKey, Value)> {
        let key = key_of(kind, &object, self.kube.namespace.as_deref().unwrap_or("default"))?;
        object["apiVersion"] = json!(kind.api_resource().api_version);
        object["kind"] = json!(kind.as_str());
        drop_nulls(&mut object);
        let spec = object.get("spec").cloned().unwrap_or(json!({}));
        anyhow::ensure!(spec.is_object(), "{kind} {:?}: spec: must be a map", key.name);
        object["spec"] = spec;
        Ok((key, object))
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
