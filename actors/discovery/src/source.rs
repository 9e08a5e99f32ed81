//! A TargetSource with its Secrets and ConfigMaps filled in: all that a run needs.

use std::{sync::Arc, time::Duration};

use fleet_resources::{
    Kind, Name,
    source::{DEFAULT_INTERVAL, DEFAULT_TIMEOUT, Mapping, ObjectSource, SourceType, TargetSourceSpec, TargetTemplate},
};
use fleet_watcher::{Data, Reader};
use serde_json::json;
use tokio::{sync::Semaphore, time::Instant};

use crate::{Failure, Inventory, Mapper, Wanted, failure::TOO_SLOW, http};

#[derive(Clone, PartialEq)]
enum Origin {
    Http(Arc<http::Request>),
    /// Each with the words by which errors name it.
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
    timeout: Duration,
}

pub fn interval(spec: &TargetSourceSpec) -> Duration {
    spec.interval.if_set().unwrap_or(DEFAULT_INTERVAL.0)
}

/// A Secret or ConfigMap that `field` refers to.
pub fn document<'a>(reader: &mut Reader<'a>, field: &str, kind: Kind, name: &str) -> Result<&'a Data, Failure> {
    let reason = if kind == Kind::Secret { "SecretNotFound" } else { "ConfigMapNotFound" };
    reader.data_object(kind, name).map_err(|error| Failure::Stalled { reason, message: error.to_string() }.at(field))
}

pub fn value(reader: &mut Reader<'_>, field: &str, kind: Kind, name: &str, key: &str) -> Result<Arc<[u8]>, Failure> {
    let found = document(reader, field, kind, name)?.0.get(key).cloned();
    found.ok_or_else(|| Failure::invalid(format!("{field}: {kind} \"{name}\" has no key \"{key}\"")))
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
        let unset =
            || Failure::invalid(format!("spec.source: type is {}, but its field is not set", source.type_.as_str()));
        let (path, mapping) = match source.type_ {
            SourceType::Http => ("spec.source.http", source.http.as_ref().map(|it| it.mapping.clone())),
            SourceType::Static => ("spec.source.static", source.static_.as_ref().map(|_| None)),
            SourceType::ConfigMap => ("spec.source.configMap", source.config_map.as_ref().map(|it| it.mapping.clone())),
            SourceType::Secret => ("spec.source.secret", source.secret.as_ref().map(|it| it.mapping.clone())),
        };
        let origin = match (stand_in, source.type_) {
            (Some(document), _) => Origin::Documents(vec![("--document".to_owned(), document)]),
            (None, SourceType::Http) => {
                Origin::Http(http::Request::resolve(reader, source.http.as_ref().ok_or_else(unset)?)?.into())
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
            timeout: spec.timeout.if_set().unwrap_or(DEFAULT_TIMEOUT.0).min(interval(spec)),
        })
    }

    /// Reads the whole inventory, within the timeout. `parsers` bounds how many pages, of all
    /// sources, are in memory as CEL values at once.
    pub async fn read(&self, parsers: &Arc<Semaphore>) -> Result<Wanted, Failure> {
        let work = Work { parsers: Arc::clone(parsers), deadline: Instant::now() + self.timeout };
        let (path, mapping, next_field) = (self.path, self.mapping.clone(), self.next_field.clone());
        let mapper = Arc::new(work.run(move || Mapper::compile(path, &mapping, next_field.as_deref())).await?);
        let inventory = match &self.origin {
            Origin::Http(request) => http::walk(request, &mapper, &work).await?,
            Origin::Documents(documents) => {
                let mut inventory = Inventory::default();
                for (label, document) in documents {
                    let (mapper, document, deadline) =
                        (Arc::clone(&mapper), Arc::clone(document), work.deadline.into_std());
                    let page = work.run(move || mapper.map(&document, 1, false, deadline)).await;
                    page.and_then(|page| inventory.add(page.inventory))
                        .map_err(|failure| failure.restart_safe().at(label))?;
                }
                Inventory { pages: 1, ..inventory }
            }
        };
        let (name, template) = (self.name.clone(), self.template.clone());
        work.run(move || Ok(Wanted::build(&name, &template, inventory))).await
    }
}

fn documents(
    reader: &mut Reader<'_>,
    path: &str,
    kind: Kind,
    ObjectSource { name, key, .. }: &ObjectSource,
) -> Result<Origin, Failure> {
    let label = |key: &str| format!("key \"{key}\" of {kind} \"{name}\"");
    Ok(Origin::Documents(match key.as_deref().filter(|key| !key.is_empty()) {
        Some(key) => vec![(label(key), value(reader, path, kind, name, key)?)],
        None => document(reader, path, kind, name)?
            .0
            .iter()
            .map(|(key, content)| (label(key), Arc::clone(content)))
            .collect(),
    }))
}

/// The time and the threads that one reading of an inventory has.
pub struct Work {
    parsers: Arc<Semaphore>,
    pub deadline: Instant,
}

impl Work {
    pub async fn in_time<T>(&self, task: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
        tokio::time::timeout_at(self.deadline, task).await.unwrap_or_else(|_| Err(Failure::fetch(TOO_SLOW)))
    }

    /// Runs CPU work off the actors' thread.
    pub async fn run<T: Send + 'static>(
        &self,
        task: impl FnOnce() -> Result<T, Failure> + Send + 'static,
    ) -> Result<T, Failure> {
        self.in_time(async {
            let permit = Arc::clone(&self.parsers).acquire_owned().await;
            let finished = tokio::task::spawn_blocking(move || (task(), drop(permit)).0).await;
            finished.unwrap_or_else(|_| Err(Failure::fetch("reading the document crashed; the log has the cause")))
        })
        .await
    }
}
