//! The read-only status page, and the live figures for the commands. The page has no script and loads nothing.

mod actors;
mod devices;
mod explanations;
mod layout;
mod links;
mod overview;
mod paging;
mod parts;
mod view;

use std::sync::Arc;

use axum::{
    Json, Router,
    extract::{Path, Query, State},
    http::{StatusCode, Uri, header::CONTENT_SECURITY_POLICY},
    response::{Html, IntoResponse, Response},
    routing::get,
};
use fleet_model::{TargetKey, activity::Activity};
use fleet_resources::{Name, ObjectKey};
use fleet_supervision::Supervisor;
use fleet_watcher::Cache;
use k8s_openapi::jiff::Timestamp;
use prometheus::IntGauge;
use serde::Deserialize;
use tokio::sync::{Semaphore, watch};

use self::view::{Content, Refusal, View};
use crate::{Live, LiveFigures};

const POLICY: &str =
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; form-action 'self'; frame-ancestors 'none'";

/// What the page is made of.
#[derive(Clone)]
pub struct PageSources {
    pub cache: Cache,
    pub supervisor: Supervisor,
    pub activity: Activity,
    /// It is 1 while this replica leads.
    pub leader: IntGauge,
    /// The identity of the leader, while that is another replica.
    pub other_leader: watch::Receiver<Option<String>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Leader,
    Standby,
    /// This replica does not lead, and knows of no other that does.
    Leaderless,
}

struct Page {
    sources: PageSources,
    /// A page reads every Target, so they are made one at a time.
    permits: Arc<Semaphore>,
}

#[derive(Deserialize)]
struct LiveParameters {
    target: Option<String>,
}

type Shared = State<Arc<Page>>;

impl PageSources {
    pub fn routes(self) -> Router {
        let whole = |draw: fn(&View) -> Result<Content, Refusal>| {
            get(move |State(page): Shared, uri: Uri| async move { page.show(uri, draw).await })
        };
        let mut router = Router::new()
            .route("/", whole(overview::fleet))
            .route("/targets", whole(devices::list))
            .route("/objects", whole(overview::objects))
            .route("/problems", whole(overview::problems))
            .route("/actors", whole(actors::list))
            .route("/live/{namespace}", get(live))
            .fallback(whole(|_| Err(Refusal::NoPage)));
        for (kind, folder) in links::FOLDERS {
            let explain = move |State(page): Shared, Path((namespace, name)): Path<(Name, Name)>, uri: Uri| async move {
                page.show(uri, move |view| explanations::show(view, &ObjectKey::new(kind, namespace, name))).await
            };
            router = router.route(&format!("/{folder}/{{namespace}}/{{name}}"), get(explain));
        }
        router.with_state(Arc::new(Page { sources: self, permits: Semaphore::new(1).into() }))
    }

    fn role(&self) -> Role {
        match (self.leader.get(), self.other_leader.borrow().as_deref()) {
            (1, _) => Role::Leader,
            (_, None | Some("")) => Role::Leaderless,
            (_, Some(_)) => Role::Standby,
        }
    }

    fn live(&self, namespace: &str, target: Option<&str>) -> LiveFigures {
        if self.role() != Role::Leader {
            return Err("only the leader has them, and this replica does not lead".to_owned());
        }
        let target = target.map(|name| TargetKey::new(namespace, name));
        Ok(Live::by_namespace(&self.activity, target.as_ref()).remove(namespace).unwrap_or_default())
    }
}

async fn live(State(page): Shared, Path(namespace): Path<Name>, Query(parameters): Query<LiveParameters>) -> Response {
    if !page.sources.cache.snapshot().watches(&namespace) {
        return (StatusCode::NOT_FOUND, "this operator does not serve that namespace").into_response();
    }
    match page.sources.live(&namespace, parameters.target.as_deref()) {
        Ok(figures) => Json(figures).into_response(),
        Err(reason) => (StatusCode::SERVICE_UNAVAILABLE, reason).into_response(),
    }
}

impl Page {
    async fn show(&self, uri: Uri, draw: impl FnOnce(&View) -> Result<Content, Refusal> + Send + 'static) -> Response {
        let permit = Arc::clone(&self.permits).acquire_owned().await;
        let sources = self.sources.clone();
        let rendering = tokio::task::spawn_blocking(move || {
            // The thread holds the permit, because it runs on if the client goes away.
            let _permit = permit;
            let (view, checked) = View::new(sources, &uri, Timestamp::now());
            let content = checked.and_then(|()| draw(&view)).unwrap_or_else(Content::from);
            (content.status, layout::document(&view, &content).into_string())
        });
        match rendering.await {
            Ok((status, page)) => (status, [(CONTENT_SECURITY_POLICY, POLICY)], Html(page)).into_response(),
            Err(_) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
        }
    }
}
