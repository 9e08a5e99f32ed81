//! A TargetSource with its Secrets and ConfigMaps filled in: all that a run needs.

use std::{sync::Arc, time::Duration};

use fleet_resources::{
    Kind, Name,
    source::{DEFAULT_INTERVAL, DEFAULT_TIMEOUT, Mapping, ObjectSource, SourceType, TargetSourceSpec, TargetTemplate},
    target::TargetSpec,
};
use fleet_watcher::{Reader, Table};
use serde_json::json;
use tokio::sync::Semaphore;

use crate::{
    Capacity, DiscoveredTargets, Incumbents, Inventory, Mapper,
    budget::Budget,
    failure::{Failure, Locate, SpecError},
    http, references,
};

#[derive(Clone, PartialEq)]
enum Origin {
    Http(Arc<http::Request>),
    /// Documents that need no fetching, each with the label by which errors name it.
    Documents(Vec<(String, Arc<[u8]>)>),
}

/// Equal sources give equal runs, so a change in one is what starts a run.
#[derive(Clone, PartialEq)]
pub struct Source {
    name: Name,
    origin: Origin,
    /// The field of the spec that describes the origin.
    path: &'static str,
    mapping: Mapping,
    next_field: Option<String>,
    template: TargetTemplate,
    capacity: Capacity,
    timeout: Duration,
}

pub fn interval(spec: &TargetSourceSpec) -> Duration {
    spec.interval.if_set().unwrap_or(DEFAULT_INTERVAL.0)
}

impl Source {
    /// With `stand_in`, that document is read instead of the inventory, which needs no Secret.
    pub fn resolve(
        reader: &mut Reader<'_>,
        name: &Name,
        spec: &TargetSourceSpec,
        stand_in: Option<Arc<[u8]>>,
    ) -> Result<Self, Failure> {
        let source = &spec.source;
        let unset = || SpecError::SourceUnset(source.type_);
        let (path, mapping) = match source.type_ {
            SourceType::Http => ("spec.source.http", source.http.as_ref().map(|it| it.mapping.clone())),
            SourceType::Static => ("spec.source.static", source.static_.as_ref().map(|_| None)),
            SourceType::ConfigMap => ("spec.source.configMap", source.config_map.as_ref().map(|it| it.mapping.clone())),
            SourceType::Secret => ("spec.source.secret", source.secret.as_ref().map(|it| it.mapping.clone())),
        };
        let origin = match (stand_in, source.type_) {
            (Some(document), _) => Origin::Documents(vec![("--document".to_owned(), document)]),
            (None, SourceType::Http) => {
                let spec = source.http.as_ref().ok_or_else(unset)?;
                Origin::Http(Arc::new(http::Request::resolve(reader, spec)?))
            }
            (None, SourceType::Static) => {
                let devices = json!(source.static_.as_ref().ok_or_else(unset)?.devices).to_string();
                Origin::Documents(vec![(path.to_owned(), devices.into_bytes().into())])
            }
            (None, SourceType::ConfigMap) => {
                documents(reader, path, Kind::ConfigMap, source.config_map.as_ref().ok_or_else(unset)?)?
            }
            (None, SourceType::Secret) => {
                documents(reader, path, Kind::Secret, source.secret.as_ref().ok_or_else(unset)?)?
            }
        };
        Ok(Self {
            name: name.clone(),
            origin,
            path,
            mapping: mapping.ok_or_else(unset)?.unwrap_or_default(),
            next_field: source.http.as_ref().and_then(|http| http.pagination.as_ref()?.next_field.clone()),
            template: spec.target.clone().unwrap_or_default(),
            capacity: Capacity(spec.max_targets),
            timeout: spec.timeout.if_set().unwrap_or(DEFAULT_TIMEOUT.0).min(interval(spec)),
        })
    }

    /// Compiles the expressions, and reads nothing.
    pub fn check_expressions(&self) -> Result<(), Failure> {
        Mapper::compile(self.path, &self.mapping, self.next_field.as_deref(), self.capacity).map(drop)
    }

    /// Reads the whole inventory, within the timeout. `parsers` bounds how many pages, of all
    /// sources, are in memory as CEL values at once. `live` are the Targets of the source's namespace.
    pub async fn read(&self, parsers: &Arc<Semaphore>, live: Table<TargetSpec>) -> Result<DiscoveredTargets, Failure> {
        let budget = Budget::new(Arc::clone(parsers), self.timeout);
        let path = self.path;
        let capacity = self.capacity;
        let mapping = self.mapping.clone();
        let next_field = self.next_field.clone();
        let mapper =
            budget.run_blocking(move || Mapper::compile(path, &mapping, next_field.as_deref(), capacity)).await?;
        let mapper = Arc::new(mapper);
        let inventory = match &self.origin {
            Origin::Http(request) => http::read_all_pages(request, &mapper, &budget).await?,
            Origin::Documents(documents) => {
                let mut inventory = Inventory::default();
                let deadline = budget.deadline.into_std();
                for (label, document) in documents {
                    let mapper = Arc::clone(&mapper);
                    let document = Arc::clone(document);
                    let page = budget.run_blocking(move || mapper.map(&document, 1, true, deadline)).await;
                    let added = page.and_then(|page| inventory.add(page.inventory, capacity));
                    added.map_err(|failure| failure.in_stored_document().at(label))?;
                }
                Inventory { pages: 1, ..inventory }
            }
        };
        let incumbents = Incumbents::new(&self.name, live);
        let template = self.template.clone();
        budget.run_blocking(move || Ok(DiscoveredTargets::build(&incumbents, &template, inventory))).await
    }
}

fn documents(
    reader: &mut Reader<'_>,
    path: &str,
    kind: Kind,
    ObjectSource { name, key, .. }: &ObjectSource,
) -> Result<Origin, Failure> {
    let label = |key: &str| format!("key \"{key}\" of {kind} \"{name}\"");
    if let Some(key) = key.as_deref().filter(|key| !key.is_empty()) {
        let content = references::value(reader, path, kind, name, key)?;
        return Ok(Origin::Documents(vec![(label(key), content)]));
    }
    let data = references::data(reader, path, kind, name)?;
    let documents = data.0.iter().map(|(key, content)| (label(key), Arc::clone(content)));
    Ok(Origin::Documents(documents.collect()))
}
