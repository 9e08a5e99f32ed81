//! The kinds that can be read: ours, and those that the catalogue file adds.

use std::collections::BTreeMap;

use fleet_resources::{Foreign, Kind, cross::Cross, document, text::is_object_name};
use serde::Deserialize;
use serde_json::Value;

use crate::{
    access::Grant,
    declaration::{self, Author, Read, Token},
};

const MAX_ENTRIES: usize = 500;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    crds: BTreeMap<String, Option<Listed>>,
    access: Vec<Grant>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
struct Listed {
    api_types: Option<ApiTypes>,
    namespaced: Option<bool>,
    description: String,
    labels: BTreeMap<String, String>,
    operator_box: OperatorBox,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ApiTypes {
    #[serde(default)]
    group: String,
    version: String,
    kind: String,
    plural: String,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct OperatorBox {
    cross: Vec<Cross>,
}

#[derive(Debug)]
pub struct Entry {
    pub kind: Kind,
    pub description: String,
    pub labels: BTreeMap<String, String>,
    /// What every object of the kind can use.
    pub reads: Vec<Read>,
}

#[derive(Debug)]
pub struct Catalogue {
    pub(crate) entries: BTreeMap<String, Entry>,
    pub(crate) grants: Vec<Grant>,
}

fn bare(kind: Kind) -> Entry {
    Entry { kind, description: String::new(), labels: BTreeMap::new(), reads: Vec::new() }
}

impl Default for Catalogue {
    fn default() -> Self {
        let ours = Kind::ALL.iter().filter(|kind| kind.is_custom());
        Self { entries: ours.map(|kind| (kind.as_str().to_lowercase(), bare(*kind))).collect(), grants: Vec::new() }
    }
}

impl Catalogue {
    /// The errors name their fields.
    pub fn parse(bytes: &[u8]) -> Result<Self, Vec<String>> {
        let File { crds, access } = read_file(bytes).map_err(|problem| vec![problem])?;
        let (mut catalogue, mut problems, mut declared) =
            (Self { grants: access, ..Self::default() }, Vec::new(), BTreeMap::new());
        for (index, grant) in catalogue.grants.iter().enumerate() {
            problems.extend(grant.check().map_err(|problem| format!("access[{index}].{problem}")).err());
        }
        for (key, listed) in crds {
            let Listed { api_types, namespaced, description, labels, operator_box } = listed.unwrap_or_default();
            let name = key.to_lowercase();
            match catalogue.kind_for(&name, api_types, namespaced) {
                _ if declared.contains_key(&name) => problems.push(format!("crds.{key}: is listed twice")),
                Ok(kind) => {
                    catalogue.entries.insert(name.clone(), Entry { description, labels, ..bare(kind) });
                    declared.insert(name, (kind, operator_box.cross));
                }
                Err(problem) => problems.push(format!("crds.{key}{problem}")),
            }
        }
        for (name, (kind, list)) in declared.into_iter().filter(|(_, (_, list))| !list.is_empty()) {
            let field = format!("crds.{name}.operatorBox.cross");
            if !Kind::OBSERVERS.contains(&kind) {
                let kinds = Kind::OBSERVERS.map(|kind| kind.as_str().to_lowercase()).join(", ");
                problems.push(format!("{field}: would have no effect, since only these have templates: {kinds}"));
            }
            match (
                declaration::check(&catalogue, &field, &list, Author::Operator, &[]),
                catalogue.entries.get_mut(&name),
            ) {
                (Ok(reads), Some(entry)) => entry.reads = reads,
                (checked, _) => problems.extend(checked.err().into_iter().flatten()),
            }
        }
        if problems.is_empty() { Ok(catalogue) } else { Err(problems) }
    }

    /// The error continues the entry's path.
    fn kind_for(&self, name: &str, types: Option<ApiTypes>, namespaced: Option<bool>) -> Result<Kind, &'static str> {
        let ApiTypes { group, version, kind, plural } = match (self.entries.get(name), types) {
            (Some(ours), None) if namespaced.is_none_or(|it| it == ours.kind.is_namespaced()) => return Ok(ours.kind),
            (Some(_), _) => return Err(": is one of the operator's own kinds, whose apiTypes and scope are fixed"),
            (None, None) => return Err(".apiTypes: is needed for a kind that is not the operator's"),
            (None, Some(types)) => types,
        };
        // Every custom resource has a dot in its group, and Secrets have no group.
        if !group.contains('.') || !is_object_name(&group) {
            return Err(
                ".apiTypes.group: must be that of a custom resource; Secrets and other core kinds cannot be entries",
            );
        }
        if ![name, &version, &plural, &kind.to_lowercase()].into_iter().all(is_object_name) {
            return Err(": the key, and apiTypes' version, kind and plural, must be Kubernetes names");
        }
        // The catalogue lasts as long as the process, and so `Kind` can stay `Copy`.
        let namespaced = namespaced.unwrap_or(true);
        Ok(Kind::Foreign(Box::leak(Box::new(Foreign { group, version, kind, plural, namespaced }))))
    }

    pub fn foreign_kinds(&self) -> Vec<Kind> {
        self.entries.values().map(|entry| entry.kind).filter(|kind| !kind.is_custom()).collect()
    }

    pub fn entry_count(&self) -> usize {
        self.entries.len()
    }

    /// One sentence for each `$NAME` that is not set here.
    pub fn unset_variables(&self) -> Vec<String> {
        self.entries.values().flat_map(|entry| &entry.reads).filter_map(Read::unset_variable).collect()
    }

    /// The namespaces of the Secrets that the file names, each with the field.
    pub fn secret_namespaces<'a>(&'a self, own: &'a str) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.entries.values().flat_map(|entry| &entry.reads).filter_map(move |read| {
            match &read.remote.as_ref()?.token {
                Some(Token::Secret(secret)) => Some((secret.namespace.as_deref().unwrap_or(own), read.field.as_str())),
                _ => None,
            }
        })
    }

    pub(crate) fn reads_of(&self, kind: Kind) -> &[Read] {
        self.entries.values().find(|entry| entry.kind == kind).map_or(&[], |entry| &entry.reads)
    }
}

fn read_file(bytes: &[u8]) -> Result<File, String> {
    let mut documents = document::parse_all(bytes).map_err(|error| error.to_string())?;
    let mut content = documents.pop().unwrap_or_else(|| Value::Object(serde_json::Map::new()));
    if !documents.is_empty() {
        return Err("has more than one document".to_owned());
    }
    // As a whole Katalog object has it.
    if let Some(spec) = content.get_mut("spec") {
        content = spec.take();
    }
    let file: File = serde_path_to_error::deserialize(content).map_err(|error| {
        let path = error.path().to_string();
        // The decoder's own message would quote the token.
        let cause = if path.contains(".auth") && !error.inner().to_string().contains(" field ") {
            "has the wrong type".to_owned()
        } else {
            error.inner().to_string()
        };
        format!("{path}: {cause}")
    })?;
    if file.crds.len() > MAX_ENTRIES { Err(format!("crds: has more than {MAX_ENTRIES} entries")) } else { Ok(file) }
}

#[cfg(test)]
mod tests;
