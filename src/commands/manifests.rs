//! Reads manifests from files, as `kubectl apply -f` would, into a snapshot.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use anyhow::{Context, bail, ensure};
use fleet_resources::{Kind, ObjectKey, document};
use fleet_watcher::Snapshot;
use k8s_openapi::ByteString;
use serde_json::{Value, json};

use super::{catalogue, input::read};

#[derive(clap::Args)]
pub struct ManifestFiles {
    /// Manifest files, directories of them, or - for standard input
    #[arg(short = 'f', long = "filename", value_name = "PATH", required = true, num_args = 1..)]
    paths: Vec<PathBuf>,
    /// The namespace of manifests that name none
    #[arg(short, long, default_value = "default")]
    namespace: String,
    /// The catalogue file, for cross reads of further kinds among the manifests
    #[arg(long, value_name = "FILE")]
    katalog: Option<PathBuf>,
}

struct Known {
    kinds: Vec<Kind>,
    crds: Vec<Value>,
}

impl ManifestFiles {
    pub fn load(&self) -> anyhow::Result<Snapshot> {
        let mut snapshot = Snapshot::offline();
        let catalogue = catalogue::load(self.katalog.as_deref())?;
        let known = Known { kinds: [Kind::ALL, &catalogue.foreign_kinds()].concat(), crds: fleet_resources::crds() };
        each_object(&self.paths, |object| self.add(object, &known, &mut snapshot))?;
        fleet_cross::render_offline(&mut snapshot, &catalogue);
        Ok(snapshot)
    }

    fn add(&self, mut object: Value, known: &Known, snapshot: &mut Snapshot) -> anyhow::Result<()> {
        let (Some(version), Some(kind)) = (object["apiVersion"].as_str(), object["kind"].as_str()) else {
            bail!("is not a Kubernetes object: it needs apiVersion and kind");
        };
        let found = known.kinds.iter().find(|it| it.as_str() == kind && it.api_resource().api_version == version);
        let Some(&kind) = found else {
            ensure!(!version.starts_with(fleet_resources::GROUP), "{version} has no kind {kind:?}");
            return Ok(());
        };
        let name = object["metadata"]["name"].as_str().context("metadata.name: must be a string")?;
        let namespace = object["metadata"]["namespace"].as_str().unwrap_or(&self.namespace);
        let key = ObjectKey::new(kind, if kind.is_namespaced() { namespace } else { "" }, name);
        drop_nulls(&mut object);
        let crd = known.crds.iter().find(|crd| crd["spec"]["names"]["kind"] == kind.as_str());
        if let Some(crd) = crd.filter(|_| kind.is_custom()) {
            let schema = &crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"];
            if let Some(field) = unknown_field(&object["spec"], schema) {
                bail!("{key}: spec{field}: unknown field");
            }
        }
        if kind == Kind::Secret {
            fold_string_data(&mut object).with_context(|| key.to_string())?;
        }
        object["metadata"]["uid"] = json!(key.to_string());
        let text = object.to_string();
        let raw = serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(&text));
        let raw = raw.map_err(|error| anyhow::anyhow!("{key}: {}: has the wrong type", error.path()))?;
        snapshot.insert(&key, &raw);
        Ok(())
    }
}

/// Calls `take` with each object in the files. Its error is prefixed with the file and the document's number.
pub fn each_object(paths: &[PathBuf], mut take: impl FnMut(Value) -> anyhow::Result<()>) -> anyhow::Result<()> {
    let mut read_file = |file: &Path| {
        for (index, mut document) in document::parse_all(&read(file)?)?.into_iter().enumerate() {
            let is_list = document["kind"].as_str().is_some_and(|kind| kind.ends_with("List"));
            let objects = match document.get_mut("items").filter(|_| is_list) {
                Some(Value::Array(items)) => std::mem::take(items),
                _ => vec![document],
            };
            objects.into_iter().try_for_each(&mut take).with_context(|| format!("document {}", index + 1))?;
        }
        anyhow::Ok(())
    };
    for path in paths {
        for file in files(path).with_context(|| path.display().to_string())? {
            read_file(&file).with_context(|| file.display().to_string())?;
        }
    }
    Ok(())
}

fn files(path: &Path) -> anyhow::Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let mut files = path.read_dir()?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>()?;
    files.retain(|file| {
        file.extension().is_some_and(|found| ["yaml", "yml", "json"].iter().any(|it| found.eq_ignore_ascii_case(it)))
    });
    ensure!(!files.is_empty(), "has no .yaml, .yml or .json file");
    files.sort();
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

/// The path of the first field that the schema does not have.
fn unknown_field(value: &Value, schema: &Value) -> Option<String> {
    match value {
        Value::Object(fields) => {
            let known = schema["properties"].as_object()?;
            fields.iter().find_map(|(name, value)| {
                let below = known.get(name).map_or(Some(String::new()), |schema| unknown_field(value, schema))?;
                Some(format!(".{name}{below}"))
            })
        }
        Value::Array(items) => items
            .iter()
            .enumerate()
            .find_map(|(index, item)| Some(format!("[{index}]{}", unknown_field(item, &schema["items"])?))),
        _ => None,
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
