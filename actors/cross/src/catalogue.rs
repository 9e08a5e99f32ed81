//! The kinds that can be read: ours, and those that the catalogue file adds.

use std::collections::{BTreeMap, BTreeSet};

use fleet_resources::{Foreign, Kind, cross::Cross, document, text::is_object_name};
use serde::Deserialize;
use serde_json::Value;

use crate::{
    access::{Grant, GrantError},
    declaration::{self, DeclarationError},
    entry::{Entries, Entry},
    fields,
    installed::InstalledKinds,
    read::{Author, Read, Token, UnsetVariable},
    rendering::undeclared_alias,
    template::{self, TemplateError},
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
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
struct OperatorBox {
    cross: Vec<Cross>,
    config_map: BTreeMap<String, String>,
}

#[derive(Debug, thiserror::Error)]
pub enum CatalogueError {
    #[error(transparent)]
    Syntax(#[from] document::Error),
    #[error("has more than one document")]
    SeveralDocuments,
    #[error("{path}: {cause}")]
    Decode { path: String, cause: serde_json::Error },
    /// The decoder's own message would quote the token.
    #[error("{path}: has the wrong type")]
    AuthType { path: String },
    #[error("crds: has more than {MAX_ENTRIES} entries")]
    TooManyEntries,
    #[error("access[{index}].{error}")]
    Grant { index: usize, error: GrantError },
    #[error("crds.{0}: is listed twice")]
    ListedTwice(String),
    #[error("crds.{0}: is one of the operator's own kinds, whose apiTypes and scope are fixed")]
    OwnKind(String),
    #[error("crds.{0}.apiTypes: is needed for a kind that is not the operator's")]
    NoApiTypes(String),
    #[error(
        "crds.{0}.apiTypes.group: must be that of a custom resource; Secrets and other core kinds cannot be entries"
    )]
    CoreKind(String),
    #[error("crds.{0}: the key, and apiTypes' version, kind and plural, must be Kubernetes names")]
    BadName(String),
    #[error("crds.{name}.apiTypes: is needed, since the cluster has {found} custom resources of that kind")]
    NotOneKind { name: String, found: usize },
    #[error("{field}: must be letters, digits, dots, dashes and underscores, as the key of a ConfigMap")]
    BadKey { field: String },
    #[error("{field}: {error}")]
    Template { field: String, error: TemplateError },
    #[error("{field}: nothing declares .cross.{alias}")]
    UndeclaredAlias { field: String, alias: String },
    #[error(transparent)]
    Declaration(#[from] DeclarationError),
}

#[derive(Debug)]
pub struct Catalogue {
    pub(crate) entries: Entries,
    pub(crate) grants: Vec<Grant>,
    /// The entries whose types only a cluster can tell.
    untyped: Vec<String>,
}

impl Default for Catalogue {
    fn default() -> Self {
        let ours = Kind::ALL.iter().filter(|kind| kind.is_custom());
        let entries = ours.map(|kind| (kind.as_str().to_lowercase(), Entry::new(*kind))).collect();
        Self { entries, grants: Vec::new(), untyped: Vec::new() }
    }
}

impl Catalogue {
    pub fn parse(bytes: &[u8]) -> Result<Self, Vec<CatalogueError>> {
        Self::parse_with(bytes, None)
    }

    /// Without `installed`, the entries that have only a name get types that no object has.
    pub fn parse_with(bytes: &[u8], installed: Option<&InstalledKinds>) -> Result<Self, Vec<CatalogueError>> {
        let File { mut crds, access } = read_file(bytes).map_err(|error| vec![error])?;
        let mut catalogue = Self { grants: access, ..Self::default() };
        catalogue.untyped = catalogue.untyped_in(&crds);
        for name in &catalogue.untyped {
            let listed = crds.entry(name.clone()).or_default().get_or_insert_default();
            listed.look_up(name, installed).map_err(|error| vec![error])?;
        }
        let mut errors = Vec::new();
        for (index, grant) in catalogue.grants.iter().enumerate() {
            if let Err(error) = grant.check() {
                errors.push(CatalogueError::Grant { index, error });
            }
        }
        // A read may name any entry, so all entries are added before any read is checked.
        let mut declared = BTreeMap::new();
        for (key, listed) in crds {
            let Listed { api_types, namespaced, description, labels, operator_box } = listed.unwrap_or_default();
            let name = key.to_lowercase();
            if declared.contains_key(&name) {
                errors.push(CatalogueError::ListedTwice(key));
                continue;
            }
            match catalogue.kind_for(key, api_types, namespaced) {
                Ok(kind) => {
                    catalogue.entries.insert(name.clone(), Entry { description, labels, ..Entry::new(kind) });
                    declared.insert(name, operator_box);
                }
                Err(error) => errors.push(error),
            }
        }
        for (name, OperatorBox { cross, config_map }) in declared {
            let field = format!("crds.{name}.operatorBox.cross");
            match declaration::check(&catalogue.entries, &field, &cross, Author::Operator, &[]) {
                Ok(reads) => {
                    errors.extend(
                        config_map.iter().filter_map(|(key, text)| check_entry(&name, key, text, &reads).err()),
                    );
                    if let Some(entry) = catalogue.entries.get_mut(&name) {
                        entry.reads = reads;
                        entry.config_map = config_map;
                    }
                }
                Err(invalid) => errors.extend(invalid.into_iter().map(CatalogueError::from)),
            }
        }
        if errors.is_empty() { Ok(catalogue) } else { Err(errors) }
    }

    /// The foreign entries that observe and have no `apiTypes`, and the kinds without them that those read.
    fn untyped_in(&self, crds: &BTreeMap<String, Option<Listed>>) -> Vec<String> {
        let listed = || crds.iter().map(|(key, listed)| (key, listed.as_ref()));
        let is_untyped = |name: &String| {
            let mut same = listed().filter(|(key, _)| key.eq_ignore_ascii_case(name));
            !self.entries.contains_key(&name.to_lowercase()) && !same.any(|(_, it)| it.is_some_and(Listed::has_types))
        };
        let observers = listed().filter_map(|(key, listed)| Some((key, &listed?.operator_box)));
        let observers =
            observers.filter(|(key, it)| is_untyped(key) && !(it.cross.is_empty() && it.config_map.is_empty()));
        let names = observers.flat_map(|(key, it)| {
            let local = it.cross.iter().filter(|read| read.source.is_none());
            local.filter_map(|read| read.crd.as_ref()).chain([key])
        });
        names.filter(|name| is_untyped(name)).cloned().collect::<BTreeSet<_>>().into_iter().collect()
    }

    pub fn untyped(&self) -> &[String] {
        &self.untyped
    }

    fn kind_for(&self, key: String, types: Option<ApiTypes>, namespaced: Option<bool>) -> Result<Kind, CatalogueError> {
        let name = key.to_lowercase();
        let ApiTypes { group, version, kind, plural } = match (self.entries.get(&name), types) {
            (Some(ours), None) if namespaced.is_none_or(|it| it == ours.kind.is_namespaced()) => return Ok(ours.kind),
            (Some(_), _) => return Err(CatalogueError::OwnKind(key)),
            (None, None) => return Err(CatalogueError::NoApiTypes(key)),
            (None, Some(types)) => types,
        };
        // Every custom resource has a dot in its group, and Secrets have no group.
        if !group.contains('.') || !is_object_name(&group) {
            return Err(CatalogueError::CoreKind(key));
        }
        if ![&name, &version, &plural, &kind.to_lowercase()].into_iter().all(|text| is_object_name(text)) {
            return Err(CatalogueError::BadName(key));
        }
        let namespaced = namespaced.unwrap_or(true);
        // The catalogue lasts as long as the process, so leaking costs nothing and lets `Kind` stay `Copy`.
        Ok(Kind::Foreign(Box::leak(Box::new(Foreign { group, version, kind, plural, namespaced }))))
    }

    pub fn foreign_kinds(&self) -> Vec<Kind> {
        self.entries.values().map(|entry| entry.kind).filter(|kind| !kind.is_custom()).collect()
    }

    pub fn entry_count(&self) -> usize {
        self.entries.len()
    }

    /// The tokens given as `$NAME` that this process's environment lacks.
    pub fn unset_variables(&self) -> Vec<UnsetVariable> {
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

impl Listed {
    fn has_types(&self) -> bool {
        self.api_types.is_some()
    }

    fn look_up(&mut self, name: &str, installed: Option<&InstalledKinds>) -> Result<(), CatalogueError> {
        let Some(installed) = installed else {
            let group = "unknown.invalid".to_owned();
            self.api_types =
                Some(ApiTypes { group, version: "v1".into(), kind: name.into(), plural: name.to_lowercase() });
            return Ok(());
        };
        let found = installed.named(name);
        let [Foreign { group, version, kind, plural, namespaced }] = found[..] else {
            return Err(CatalogueError::NotOneKind { name: name.to_owned(), found: found.len() });
        };
        self.api_types = Some(ApiTypes {
            group: group.clone(),
            version: version.clone(),
            kind: kind.clone(),
            plural: plural.clone(),
        });
        self.namespaced = Some(*namespaced);
        Ok(())
    }
}

/// Checks one entry of `operatorBox.configMap`.
fn check_entry(entry: &str, key: &str, text: &str, reads: &[Read]) -> Result<(), CatalogueError> {
    let field = format!("crds.{entry}.operatorBox.configMap.{key}");
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
    if !(1..=253).contains(&key.len()) || !key.bytes().all(is_allowed) {
        return Err(CatalogueError::BadKey { field });
    }
    if let Err(error) = template::check(text) {
        return Err(CatalogueError::Template { field, error });
    }
    let actions = fields::actions(&Value::from(text));
    undeclared_alias(&actions, reads).map_or(Ok(()), |alias| Err(CatalogueError::UndeclaredAlias { field, alias }))
}

fn read_file(bytes: &[u8]) -> Result<File, CatalogueError> {
    let mut documents = document::parse_all(bytes)?;
    let mut content = documents.pop().unwrap_or_else(|| Value::Object(serde_json::Map::new()));
    if !documents.is_empty() {
        return Err(CatalogueError::SeveralDocuments);
    }
    // The file may be a whole Katalog object, which has the content under `spec`.
    if let Some(spec) = content.get_mut("spec") {
        content = spec.take();
    }
    let file: File = serde_path_to_error::deserialize(content).map_err(decode_error)?;
    if file.crds.len() > MAX_ENTRIES { Err(CatalogueError::TooManyEntries) } else { Ok(file) }
}

/// Classifies the decoder's error, which serde gives only as text.
fn decode_error(error: serde_path_to_error::Error<serde_json::Error>) -> CatalogueError {
    let path = error.path().to_string();
    let cause = error.into_inner();
    // The messages about unknown and missing fields quote no value, so they are safe to show.
    let may_quote_token = path.contains(".auth") && !cause.to_string().contains(" field ");
    if may_quote_token { CatalogueError::AuthType { path } } else { CatalogueError::Decode { path, cause } }
}

#[cfg(test)]
mod tests;
