//! The answers of `/katalog`.

use std::{cmp::Reverse, collections::BTreeMap, sync::Arc};

use axum::{
    Json, Router,
    extract::{Path, Query, State},
    http::StatusCode,
    response::{IntoResponse, Response},
    routing::get,
};
use fleet_model::{Uid, config::Secret};
use fleet_resources::{Kind, LabelSelector, ObjectKey};
use k8s_openapi::api::core::v1::Event;
use kube::{Api, api::ListParams};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Katalog, error};
use crate::{
    entry::Entry,
    view::{self, MAX_ITEMS, Unwatched, Viewer, overlaid},
};

const EVENTS_FETCHED: u32 = 1_000;
const EVENTS_SHOWN: usize = 100;

type Shared = State<Arc<Katalog>>;
type Reply = Result<Response, Refusal>;

/// An answer other than success.
#[derive(Debug, thiserror::Error)]
enum Refusal {
    #[error("no such entry")]
    UnknownEntry { entries: Vec<String> },
    #[error("not found")]
    NotFound,
    #[error("labelSelector: must be key=value, with commas between")]
    BadSelector,
    #[error("the path must be <namespace>/<name>, or that and /events")]
    BadPath,
    /// An object that the operator cannot see must not be reported as absent.
    #[error(transparent)]
    Unwatched(#[from] Unwatched),
    #[error(transparent)]
    Kubernetes(fleet_watcher::ApiFailure),
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let message = self.to_string();
        match self {
            Self::UnknownEntry { entries } => {
                (StatusCode::NOT_FOUND, Json(json!({"error": message, "entries": entries}))).into_response()
            }
            Self::NotFound => error(StatusCode::NOT_FOUND, &message),
            Self::BadSelector | Self::BadPath => error(StatusCode::BAD_REQUEST, &message),
            Self::Unwatched(_) | Self::Kubernetes(_) => error(StatusCode::SERVICE_UNAVAILABLE, &message),
        }
    }
}

pub fn routes() -> Router<Arc<Katalog>> {
    let index = async |State(katalog): Shared| Json(json!({"entries": katalog.names()}));
    let info = async |State(katalog): Shared, Path(crd): Path<String>, Query(filter)| katalog.info(&crd, &filter);
    let health = async |State(katalog): Shared, Path(crd): Path<String>| katalog.health(&crd);
    let list = async |State(katalog): Shared, Path(crd): Path<String>, Query(filter)| katalog.list(&crd, &filter);
    let object =
        async |State(katalog): Shared, Path((crd, path)): Path<(String, String)>| katalog.object(&crd, &path).await;
    Router::new()
        .route("/katalog", get(index))
        .route("/katalog/{crd}", get(info))
        .route("/katalog/{crd}/health", get(health))
        .route("/katalog/{crd}/cr", get(list))
        .route("/katalog/{crd}/cr/{*object}", get(object))
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
struct Filter {
    namespace: Option<String>,
    label_selector: String,
}

impl Filter {
    fn apply(&self, viewer: Viewer<'_>, kind: Kind) -> Result<Vec<ObjectKey>, Refusal> {
        let mut labels = BTreeMap::new();
        for term in self.label_selector.split(',').filter(|term| !term.is_empty()) {
            let (key, value) = term.split_once('=').ok_or(Refusal::BadSelector)?;
            labels.insert(key.to_owned(), value.to_owned());
        }
        let only = self.namespace.as_deref().filter(|_| kind.is_namespaced());
        viewer.check_watched(kind, only.unwrap_or_default())?;
        Ok(viewer.find(kind, &LabelSelector::of(labels), |namespace| only.is_none_or(|only| **namespace == *only)))
    }
}

impl Katalog {
    fn names(&self) -> Vec<String> {
        self.catalogue.entries.keys().cloned().collect()
    }

    fn entry(&self, name: &str) -> Result<&Entry, Refusal> {
        self.catalogue.entries.get(&name.to_lowercase()).ok_or_else(|| Refusal::UnknownEntry { entries: self.names() })
    }

    fn view(&self, viewer: Viewer<'_>, key: &ObjectKey) -> Value {
        self.observations.added_to(viewer.object(key), key)
    }

    fn info(&self, name: &str, filter: &Filter) -> Reply {
        let Entry { kind, description, labels, .. } = self.entry(name)?;
        let snapshot = self.cache.snapshot();
        let found = filter.apply(Viewer { snapshot: &snapshot, supervisor: &self.supervisor }, *kind)?;
        let items = found.iter().take(MAX_ITEMS).map(|key| json!({"namespace": key.namespace, "name": key.name}));
        let resource = kind.api_resource();
        let metrics = view::metrics(&self.supervisor.stats(kind.as_str(), None));
        let info = json!({
            "name": name, "description": description, "labels": labels, "namespaced": kind.is_namespaced(),
            "gvk": format!("{}, Kind={kind}", resource.api_version), "gvr": format!("{}, Resource={}", resource.api_version, resource.plural),
            "resourceCount": found.len(), "items": items.collect::<Value>(), "metrics": metrics,
            "children": view::child_kinds(*kind).iter().map(|kind| kind.as_str().to_lowercase()).collect::<Value>(),
        });
        Ok(Json(overlaid(metrics, info)).into_response())
    }

    /// The operator's health for one kind. An object that is not Ready shows in `lastError`, but does not degrade it.
    fn health(&self, name: &str) -> Reply {
        let kind = self.entry(name)?.kind;
        let snapshot = self.cache.snapshot();
        let viewer = Viewer { snapshot: &snapshot, supervisor: &self.supervisor };
        let stats = self.supervisor.stats(kind.as_str(), None);
        let crashing =
            (stats.crash_looping > 0).then(|| format!("{} of its actors keep crashing", stats.crash_looping));
        let problem = crashing
            .or_else(|| self.supervisor.liveness().err().map(|error| error.to_string()))
            .or_else(|| viewer.check_watched(kind, "").err().map(|error| error.to_string()));
        let all = viewer.find(kind, &LabelSelector::default(), |_| true);
        // This test only saves parsing the statuses that have no false condition.
        let candidates = all.iter().filter(|key| snapshot.status(key).is_some_and(|json| json.contains("\"False\"")));
        let unready = candidates
            .map(|key| (key, view::ready(&viewer.status(key)).clone()))
            .filter(|(_, ready)| ready["status"] == "False");
        let unready: Vec<_> = unready.collect();
        let latest = unready.iter().max_by_key(|(_, ready)| ready["lastTransitionTime"].as_str());
        let latest = latest.map(|(key, ready)| format!("{key}: {}", ready["message"].as_str().unwrap_or_default()));
        let (word, code) =
            if problem.is_none() { ("healthy", StatusCode::OK) } else { ("degraded", StatusCode::SERVICE_UNAVAILABLE) };
        let health = json!({
            "name": name, "state": word, "healthy": problem.is_none(), "lastError": problem.or(latest).unwrap_or_default(),
            "resourceCount": all.len(), "notReadyCount": unready.len(),
        });
        Ok((code, Json(masked(overlaid(view::metrics(&stats), health)))).into_response())
    }

    fn list(&self, name: &str, filter: &Filter) -> Reply {
        let snapshot = self.cache.snapshot();
        let viewer = Viewer { snapshot: &snapshot, supervisor: &self.supervisor };
        let found = filter.apply(viewer, self.entry(name)?.kind)?;
        let items: Value = found.iter().take(MAX_ITEMS).map(|key| masked(self.view(viewer, key))).collect();
        let list = json!({"crd": name, "total": found.len(), "truncated": found.len() > MAX_ITEMS, "items": items});
        Ok(Json(list).into_response())
    }

    async fn object(&self, entry: &str, path: &str) -> Reply {
        let kind = self.entry(entry)?.kind;
        let snapshot = self.cache.snapshot();
        // A site that does not know a kind's scope sends a namespace anyway.
        let (namespace, name, events) = match (kind.is_namespaced(), &path.split('/').collect::<Vec<_>>()[..]) {
            (false, [name, "events"] | [_, name, "events"]) => ("", *name, true),
            (false, [name] | [_, name]) => ("", *name, false),
            (true, [namespace, name]) => (*namespace, *name, false),
            (true, [namespace, name, "events"]) => (*namespace, *name, true),
            _ => return Err(Refusal::BadPath),
        };
        let viewer = Viewer { snapshot: &snapshot, supervisor: &self.supervisor };
        let key = ObjectKey::new(kind, namespace, name);
        viewer.check_watched(kind, namespace)?;
        let meta = snapshot.meta(&key).ok_or(Refusal::NotFound)?;
        let answer = if events { self.events(&key, &meta.uid).await? } else { self.view(viewer, &key) };
        Ok(Json(masked(answer)).into_response())
    }

    async fn events(&self, key: &ObjectKey, uid: &Uid) -> Result<Value, Refusal> {
        let namespace = if key.kind.is_namespaced() { &key.namespace } else { "default" };
        let api = Api::<Event>::namespaced(self.kubernetes.clone(), namespace);
        let selector = format!("involvedObject.uid={}", uid.as_str());
        let parameters = ListParams::default().fields(&selector).limit(EVENTS_FETCHED);
        let mut events = api.list(&parameters).await.map_err(|error| Refusal::Kubernetes(error.into()))?.items;
        let first = |event: &Event| {
            event.event_time.as_ref().map(|time| time.0).or(event.first_timestamp.as_ref().map(|time| time.0))
        };
        let last = |event: &Event| {
            let repeated = event.series.as_ref().and_then(|series| series.last_observed_time.as_ref());
            repeated.map(|time| time.0).or(event.last_timestamp.as_ref().map(|time| time.0)).or(first(event))
        };
        events.sort_by_key(|event| Reverse(last(event)));
        let shown = events.iter().take(EVENTS_SHOWN).map(|event| {
            json!({
                "type": event.type_, "reason": event.reason, "message": event.message, "source": event.reporting_component,
                "count": event.series.as_ref().and_then(|series| series.count).or(event.count).unwrap_or(1),
                "firstSeen": first(event), "lastSeen": last(event),
            })
        });
        let shown: Value = shown.collect();
        Ok(json!({"name": key.name, "namespace": key.namespace, "total": events.len(), "events": shown}))
    }
}

fn masked(mut answer: Value) -> Value {
    /// Masks the credentials that other kinds can have, and which the mask for collector settings does not know.
    fn mask_more([parent, key]: [&str; 2], value: &mut Value) {
        let word = key.to_ascii_lowercase().replace(['-', '_'], "");
        let secret = matches!([parent, key], ["http", "body"] | ["env", "value"])
            || ["privatekey", "accesskey", "password", "token"].iter().any(|it| word.contains(it));
        match value {
            Value::String(text) if secret || text.contains("PRIVATE KEY-----") => *value = Secret::MASK.into(),
            Value::Object(fields) => fields.iter_mut().for_each(|(below, value)| mask_more([key, below], value)),
            Value::Array(items) => items.iter_mut().for_each(|item| mask_more([parent, key], item)),
            _ => {}
        }
    }
    fleet_model::mask::mask(&mut answer);
    mask_more(["", ""], &mut answer);
    answer
}
