//! The answers of `/katalog`.

use std::{cmp::Reverse, sync::Arc};

use axum::{
    Json, Router,
    extract::{Path, Query, State},
    http::StatusCode,
    response::{IntoResponse, Response},
    routing::get,
};
use fleet_model::config::Secret;
use fleet_resources::{Kind, LabelSelector, ObjectKey, text::api_failure};
use k8s_openapi::api::core::v1::Event;
use kube::{Api, api::ListParams};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Katalog, error};
use crate::{
    catalogue::Entry,
    view::{self, MAX_ITEMS, Viewer, overlaid},
};

const EVENTS_FETCHED: u32 = 1_000;
const EVENTS_SHOWN: usize = 100;

type Shared = State<Arc<Katalog>>;
type Reply = Result<Response, Box<Response>>;

pub fn routes() -> Router<Arc<Katalog>> {
    let unboxed = |reply: Reply| reply.unwrap_or_else(|refusal| *refusal);
    Router::new()
        .route("/katalog", get(async |State(katalog): Shared| Json(json!({"entries": katalog.names()}))))
        .route(
            "/katalog/{crd}",
            get(async move |State(it): Shared, Path(crd): Path<String>, Query(filter)| unboxed(it.info(&crd, &filter))),
        )
        .route(
            "/katalog/{crd}/health",
            get(async move |State(it): Shared, Path(crd): Path<String>| unboxed(it.health(&crd))),
        )
        .route(
            "/katalog/{crd}/cr",
            get(async move |State(it): Shared, Path(crd): Path<String>, Query(filter)| unboxed(it.list(&crd, &filter))),
        )
        .route(
            "/katalog/{crd}/cr/{*object}",
            get(async move |State(it): Shared, Path((crd, object)): Path<(String, String)>| {
                unboxed(it.object(&crd, &object).await)
            }),
        )
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
struct Filter {
    namespace: Option<String>,
    label_selector: String,
}

impl Filter {
    fn apply(&self, viewer: Viewer<'_>, kind: Kind) -> Result<Vec<ObjectKey>, Box<Response>> {
        let terms = self.label_selector.split(',').filter(|term| !term.is_empty());
        let labels: Option<_> =
            terms.map(|term| term.split_once('=').map(|(key, value)| (key.into(), value.into()))).collect();
        let labels = labels
            .ok_or_else(|| error(StatusCode::BAD_REQUEST, "labelSelector: must be key=value, with commas between"))?;
        let wanted = self.namespace.as_deref().filter(|_| kind.is_namespaced());
        in_sight(viewer, kind, wanted.unwrap_or_default())?;
        Ok(viewer
            .find(kind, &LabelSelector::of(labels), |namespace| wanted.is_none_or(|wanted| **namespace == *wanted)))
    }
}

/// What cannot be seen must not be called absent.
fn in_sight(viewer: Viewer<'_>, kind: Kind, namespace: &str) -> Result<(), Box<Response>> {
    viewer
        .blind_spot(kind, namespace)
        .map_or(Ok(()), |cause| Err(error(StatusCode::SERVICE_UNAVAILABLE, &cause).into()))
}

impl Katalog {
    fn names(&self) -> Vec<&String> {
        self.catalogue.entries.keys().collect()
    }

    fn entry(&self, name: &str) -> Result<&Entry, Box<Response>> {
        let unknown = || (StatusCode::NOT_FOUND, Json(json!({"error": "no such entry", "entries": self.names()})));
        self.catalogue.entries.get(&name.to_lowercase()).ok_or_else(|| unknown().into_response().into())
    }

    fn info(&self, name: &str, filter: &Filter) -> Reply {
        let (Entry { kind, description, labels, .. }, snapshot) = (self.entry(name)?, self.cache.snapshot());
        let found = filter.apply(Viewer { snapshot: &snapshot, supervisor: &self.supervisor }, *kind)?;
        let items = found.iter().take(MAX_ITEMS).map(|key| json!({"namespace": key.namespace, "name": key.name}));
        let (resource, metrics) = (kind.api_resource(), view::metrics(&self.supervisor.stats(kind.as_str(), None)));
        let info = json!({
            "name": name, "description": description, "labels": labels, "namespaced": kind.is_namespaced(),
            "gvk": format!("{}, Kind={kind}", resource.api_version), "gvr": format!("{}, Resource={}", resource.api_version, resource.plural),
            "resourceCount": found.len(), "items": items.collect::<Value>(), "metrics": metrics,
            "children": view::child_kinds(*kind).iter().map(|kind| kind.as_str().to_lowercase()).collect::<Value>(),
        });
        Ok(Json(overlaid(metrics, info)).into_response())
    }

    /// About the operator. An object that is not Ready shows in `lastError`, and is no ill health.
    fn health(&self, name: &str) -> Reply {
        let (kind, snapshot) = (self.entry(name)?.kind, self.cache.snapshot());
        let (viewer, stats) =
            (Viewer { snapshot: &snapshot, supervisor: &self.supervisor }, self.supervisor.stats(kind.as_str(), None));
        let crashing =
            (stats.crash_looping > 0).then(|| format!("{} of its actors keep crashing", stats.crash_looping));
        let illness = crashing
            .or_else(|| self.supervisor.liveness().err().map(|error| error.to_string()))
            .or_else(|| viewer.blind_spot(kind, ""));
        let all = viewer.find(kind, &LabelSelector::default(), |_| true);
        let with_conditions =
            all.iter().filter(|key| snapshot.status(key).is_some_and(|json| json.contains("\"False\"")));
        let unready = with_conditions
            .map(|key| (key, view::ready(&viewer.status(key)).clone()))
            .filter(|(_, ready)| ready["status"] == "False");
        let unready: Vec<_> = unready.collect();
        let latest = unready.iter().max_by_key(|(_, ready)| ready["lastTransitionTime"].as_str());
        let latest = latest.map(|(key, ready)| format!("{key}: {}", ready["message"].as_str().unwrap_or_default()));
        let (word, code) =
            if illness.is_none() { ("healthy", StatusCode::OK) } else { ("degraded", StatusCode::SERVICE_UNAVAILABLE) };
        let health = json!({
            "name": name, "state": word, "healthy": illness.is_none(), "lastError": illness.or(latest).unwrap_or_default(),
            "resourceCount": all.len(), "notReadyCount": unready.len(),
        });
        Ok((code, Json(masked(overlaid(view::metrics(&stats), health)))).into_response())
    }

    fn list(&self, name: &str, filter: &Filter) -> Reply {
        let snapshot = self.cache.snapshot();
        let viewer = Viewer { snapshot: &snapshot, supervisor: &self.supervisor };
        let found = filter.apply(viewer, self.entry(name)?.kind)?;
        let items: Value = found.iter().take(MAX_ITEMS).map(|key| masked(viewer.object(key))).collect();
        Ok(Json(json!({"crd": name, "total": found.len(), "truncated": found.len() > MAX_ITEMS, "items": items}))
            .into_response())
    }

    async fn object(&self, entry: &str, path: &str) -> Reply {
        let (kind, snapshot) = (self.entry(entry)?.kind, self.cache.snapshot());
        // A site that does not know a kind's scope sends a namespace anyway.
        let (namespace, name, events) = match (kind.is_namespaced(), &path.split('/').collect::<Vec<_>>()[..]) {
            (false, [name, "events"] | [_, name, "events"]) => ("", *name, true),
            (false, [name] | [_, name]) => ("", *name, false),
            (true, [namespace, name]) => (*namespace, *name, false),
            (true, [namespace, name, "events"]) => (*namespace, *name, true),
            _ => return Ok(error(StatusCode::BAD_REQUEST, "the path must be <namespace>/<name>, or that and /events")),
        };
        let (viewer, key) =
            (Viewer { snapshot: &snapshot, supervisor: &self.supervisor }, ObjectKey::new(kind, namespace, name));
        in_sight(viewer, kind, namespace)?;
        let Some(meta) = snapshot.meta(&key) else { return Ok(error(StatusCode::NOT_FOUND, "not found")) };
        let answer = if events { self.events(&key, meta.uid.as_str()).await? } else { viewer.object(&key) };
        Ok(Json(masked(answer)).into_response())
    }

    async fn events(&self, key: &ObjectKey, uid: &str) -> Result<Value, Box<Response>> {
        let api = Api::<Event>::namespaced(
            self.kubernetes.clone(),
            if key.kind.is_namespaced() { &key.namespace } else { "default" },
        );
        let listed =
            api.list(&ListParams::default().fields(&format!("involvedObject.uid={uid}")).limit(EVENTS_FETCHED)).await;
        let mut events = listed.map_err(|cause| error(StatusCode::SERVICE_UNAVAILABLE, &api_failure(&cause)))?.items;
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
        Ok(
            json!({"name": key.name, "namespace": key.namespace, "total": events.len(), "events": shown.collect::<Value>()}),
        )
    }
}

fn masked(mut answer: Value) -> Value {
    /// What the collector's own settings never have.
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
