//! Reads manifests from files, as `kubectl apply -f` would, into a snapshot.

mod metadata;
mod schema;

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use anyhow::{Context, bail, ensure};
use fleet_cross::Catalogue;
use fleet_resources::{GROUP, Kind, ObjectKey, document, text::summarize};
use fleet_watcher::Snapshot;
use k8s_openapi::{ByteString, apimachinery::pkg::apis::meta::v1::OwnerReference};
use serde_json::{Value, json};
use walkdir::{DirEntry, WalkDir};

use self::schema::Schemas;
use super::{catalogue, input::read, print::visible};

const REFUSALS_SHOWN: usize = 50;

#[derive(clap::Args)]
pub struct ManifestFiles {
    /// Manifest files, directories of them, or - for standard input
    #[arg(short = 'f', long = "filename", value_name = "PATH", required = true, num_args = 1..)]
    paths: Vec<PathBuf>,
    /// Read the directories inside directories too
    #[arg(short = 'R', long)]
    pub recursive: bool,
    /// The namespace of manifests that name none [default: default]
    #[arg(short, long)]
    pub namespace: Option<String>,
    /// The catalogue file, for cross reads of further kinds among the manifests
    #[arg(long, value_name = "FILE")]
    katalog: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Checks {
    /// Names, labels and unknown fields.
    Basic,
    /// Also the limits and rules of the CRDs.
    Strict,
}

pub struct Manifests {
    pub snapshot: Snapshot,
    /// What the snapshot was made of.
    pub objects: Vec<(ObjectKey, Value)>,
    pub catalogue: Catalogue,
    /// The objects that do not count, each with the reason.
    pub skipped: Vec<(String, String)>,
}

struct Loader<'a> {
    default_namespace: &'a str,
    checks: Checks,
    kinds: Vec<Kind>,
    schemas: Schemas,
    manifests: Manifests,
    /// What Kubernetes would refuse. It is collected, so that one run names all of it.
    refusals: Vec<String>,
}

impl ManifestFiles {
    pub fn of(paths: &[PathBuf]) -> Self {
        Self { paths: paths.to_vec(), recursive: false, namespace: None, katalog: None }
    }

    pub fn load(&self, checks: Checks) -> anyhow::Result<Manifests> {
        let catalogue = catalogue::load(self.katalog.as_deref())?;
        let mut loader = Loader::new(self.namespace.as_deref().unwrap_or("default"), checks, catalogue);
        each_object(&self.paths, self.recursive, |file, object| loader.add(file, object))?;
        ensure!(loader.refusals.is_empty(), "{}", summarize(loader.refusals.iter(), REFUSALS_SHOWN, "\n"));
        fleet_cross::render_offline(&mut loader.manifests.snapshot, &loader.manifests.catalogue);
        Ok(loader.manifests)
    }
}

/// Checks objects that we have made. Returns those that Kubernetes would take, and why it would refuse the others.
pub fn check_strictly(label: &str, objects: Vec<Value>) -> anyhow::Result<(Snapshot, Vec<String>)> {
    let mut loader = Loader::new("default", Checks::Strict, catalogue::load(None)?);
    objects.into_iter().try_for_each(|object| loader.add(Path::new(label), object))?;
    Ok((loader.manifests.snapshot, loader.refusals))
}

impl<'a> Loader<'a> {
    fn new(default_namespace: &'a str, checks: Checks, catalogue: Catalogue) -> Self {
        Self {
            default_namespace,
            checks,
            kinds: [Kind::ALL, &catalogue.foreign_kinds()].concat(),
            schemas: Schemas::of_crds(),
            manifests: Manifests { snapshot: Snapshot::offline(), objects: Vec::new(), catalogue, skipped: Vec::new() },
            refusals: Vec::new(),
        }
    }

    fn add(&mut self, file: &Path, mut object: Value) -> anyhow::Result<()> {
        let (Some(version), Some(kind)) = (object["apiVersion"].as_str(), object["kind"].as_str()) else {
            return Err(not_an_object(&object));
        };
        let found = self.kinds.iter().find(|it| it.as_str() == kind && it.api_resource().api_version == version);
        let Some(&kind) = found else {
            ensure!(!version.starts_with(GROUP), "{version} has no kind {kind:?}");
            // Other projects have Pipelines and Clusters too, so only a group that is like ours is taken for a slip.
            if version.contains("gnmic") {
                let label = format!("{kind} {}", object["metadata"]["name"].as_str().unwrap_or_default());
                self.manifests.skipped.push((label, format!("is skipped, as {version} is not of {GROUP}")));
            }
            return Ok(());
        };
        let key = key_of(kind, &object, self.default_namespace)?;
        drop_nulls(&mut object);
        let mut refusals = metadata::refusals(&key, &object);
        if self.checks == Checks::Strict {
            refusals.extend(metadata::content_refusals(kind, &object));
        }
        refusals.extend(self.schemas.refusals(kind, &object, self.checks));
        if !refusals.is_empty() {
            self.refusals.extend(refusals.iter().map(|it| visible(&format!("{}: {key}: {it}", file.display()))));
            return Ok(());
        }
        if self.manifests.snapshot.meta(&key).is_some() {
            self.manifests.skipped.push((key.to_string(), "is given twice, and only the last counts".to_owned()));
        }
        insert(&mut self.manifests.snapshot, &key, object.clone())?;
        self.manifests.objects.push((key, object));
        Ok(())
    }
}

pub fn not_an_object(document: &Value) -> anyhow::Error {
    if ["targets", "subscriptions", "outputs"].iter().any(|key| document[key].is_object()) {
        anyhow::anyhow!("is a configuration of gNMIc, not a Kubernetes object; gnmic-fleet import converts it")
    } else {
        anyhow::anyhow!("is not a Kubernetes object: it needs apiVersion and kind")
    }
}

pub fn key_of(kind: Kind, object: &Value, default_namespace: &str) -> anyhow::Result<ObjectKey> {
    let name = object["metadata"]["name"].as_str().context("metadata.name: must be a string")?;
    let namespace = object["metadata"]["namespace"].as_str().unwrap_or(default_namespace);
    Ok(ObjectKey::new(kind, if kind.is_namespaced() { namespace } else { "" }, name))
}

/// Stores an object as the API server would. One that is there already keeps its UID, its owner and its status.
pub fn insert(snapshot: &mut Snapshot, key: &ObjectKey, mut object: Value) -> anyhow::Result<()> {
    if key.kind == Kind::Secret {
        fold_string_data(&mut object).with_context(|| key.to_string())?;
    }
    let earlier = snapshot.meta(key);
    object["metadata"]["uid"] = json!(earlier.map_or_else(|| key.to_string(), |meta| meta.uid.as_str().to_owned()));
    if let Some(owner) = earlier.and_then(|meta| meta.controller.as_ref()) {
        let reference =
            OwnerReference { uid: owner.as_str().to_owned(), controller: Some(true), ..OwnerReference::default() };
        object["metadata"]["ownerReferences"] = json!([reference]);
    }
    if let Some(status) = snapshot.status(key) {
        object["status"] = serde_json::from_str(status)?;
    }
    let text = object.to_string();
    match serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(&text)) {
        Ok(raw) => snapshot.insert(key, &raw),
        Err(error) => bail!("{key}: {}: has the wrong type", error.path()),
    }
    Ok(())
}

/// Calls `take` with each object and its file. Its error is prefixed with the file and the document's number.
pub fn each_object(
    paths: &[PathBuf],
    recursive: bool,
    mut take: impl FnMut(&Path, Value) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let mut read_file = |file: &Path| {
        for (index, mut document) in parse(file)?.into_iter().enumerate() {
            let is_list = document["kind"].as_str().is_some_and(|kind| kind.ends_with("List"));
            let objects = match document.get_mut("items").filter(|_| is_list) {
                Some(Value::Array(items)) => std::mem::take(items),
                _ => vec![document],
            };
            for object in objects {
                take(file, object).with_context(|| format!("document {}", index + 1))?;
            }
        }
        anyhow::Ok(())
    };
    for path in paths {
        for file in files(path, recursive).with_context(|| path.display().to_string())? {
            read_file(&file).with_context(|| file.display().to_string())?;
        }
    }
    Ok(())
}

fn parse(file: &Path) -> anyhow::Result<Vec<Value>> {
    document::parse_manifests(&read(file)?).map_err(|error| {
        let hint = if error.to_string().contains("apiVersion") { "; is a --- missing?" } else { "" };
        anyhow::anyhow!("{error}{hint}")
    })
}

fn files(path: &Path, recursive: bool) -> anyhow::Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let walk = WalkDir::new(path).max_depth(if recursive { usize::MAX } else { 1 }).sort_by_file_name();
    // A repository's hidden directories hold YAML that is no manifest.
    let is_hidden = |it: &DirEntry| {
        it.depth() > 0 && it.file_type().is_dir() && it.file_name().as_encoded_bytes().starts_with(b".")
    };
    let entries = walk.into_iter().filter_entry(|entry| !is_hidden(entry));
    let mut files = entries.map(|entry| entry.map(DirEntry::into_path)).collect::<Result<Vec<_>, _>>()?;
    files.retain(|file| {
        let extension = file.extension().unwrap_or_default();
        file.is_file() && ["yaml", "yml", "json"].iter().any(|it| extension.eq_ignore_ascii_case(it))
    });
    let hint = if recursive { "" } else { "; -R reads the directories inside it" };
    ensure!(!files.is_empty(), "has no .yaml, .yml or .json file{hint}");
    Ok(files)
}

/// The API server treats a key with no value as absent.
pub fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|_, value| !value.is_null());
            fields.values_mut().for_each(drop_nulls);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}

fn fold_string_data(secret: &mut Value) -> anyhow::Result<()> {
    let field = |name: &str| secret.get(name).cloned().unwrap_or(json!({}));
    let text: BTreeMap<String, String> =
        serde_json::from_value(field("stringData")).ok().context("stringData: every value must be a string")?;
    let mut data: BTreeMap<String, ByteString> =
        serde_json::from_value(field("data")).ok().context("data: every value must be base64")?;
    data.extend(text.into_iter().map(|(key, value)| (key, ByteString(value.into_bytes()))));
    secret["data"] = json!(data);
    Ok(())
}
