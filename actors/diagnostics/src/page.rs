//! The read-only status page. It has no script and loads nothing.

mod badge;
mod picture;
mod tables;

use std::sync::Arc;

use axum::{
    Router,
    extract::{Path, Query, State},
    http::{StatusCode, header::CONTENT_SECURITY_POLICY},
    response::{Html, IntoResponse, Response},
    routing::get,
};
use fleet_model::{TargetKey, activity::Activity};
use fleet_resources::Name;
use fleet_supervision::Supervisor;
use fleet_watcher::{Cache, Snapshot};
use maud::{DOCTYPE, Markup, PreEscaped, html};
use serde::Deserialize;
use tokio::sync::Semaphore;

use self::badge::badge;
use crate::{Health, Overview, explain, objects::target_key};

const POLICY: &str =
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; form-action 'self'; frame-ancestors 'none'";

struct Page {
    cache: Cache,
    supervisor: Supervisor,
    activity: Activity,
    /// A page reads every Target, so they are made one at a time.
    permits: Arc<Semaphore>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Search {
    q: String,
    namespace: String,
}

pub fn routes(cache: Cache, supervisor: Supervisor, activity: Activity) -> Router {
    type Shared = State<Arc<Page>>;
    let explanation = async |State(page): Shared, Path(target): Path<(Name, Name)>| {
        let activity = page.activity.clone();
        page.show(move |it| explanation(it, &target, &activity)).await
    };
    let actors = async |State(page): Shared| {
        let supervisor = page.supervisor.clone();
        page.show(move |_| tables::actors(&supervisor)).await
    };
    let fleet = async |State(page): Shared, Query(search): Query<Search>| {
        page.show(move |snapshot| fleet(snapshot, &search)).await
    };
    Router::new()
        .route("/", get(fleet))
        .route("/targets/{namespace}/{name}", get(explanation))
        .route("/actors", get(actors))
        .with_state(Arc::new(Page { cache, supervisor, activity, permits: Semaphore::new(1).into() }))
}

impl Page {
    async fn show(&self, content: impl FnOnce(&Snapshot) -> Markup + Send + 'static) -> Response {
        if let Err(reason) = self.cache.watches().readiness() {
            return (StatusCode::SERVICE_UNAVAILABLE, reason.to_string()).into_response();
        }
        let permit = Arc::clone(&self.permits).acquire_owned().await;
        let snapshot = self.cache.snapshot();
        let rendering = tokio::task::spawn_blocking(move || {
            // The thread holds the permit, because it runs on if the client goes away.
            let _permit = permit;
            content(&snapshot)
        });
        let Ok(content) = rendering.await else {
            return StatusCode::INTERNAL_SERVER_ERROR.into_response();
        };
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width";
                    title { "gnmic-fleet" }
                    link rel="icon" href="data:,";
                    style { (PreEscaped(include_str!("page/style.css"))) }
                }
                body {
                    nav { b { "gnmic-fleet" } a href="/" { "Fleet" } a href="/actors" { "Actors" } }
                    main { (content) }
                }
            }
        };
        ([(CONTENT_SECURITY_POLICY, POLICY)], Html(page.into_string())).into_response()
    }
}

fn fleet(snapshot: &Snapshot, Search { q, namespace }: &Search) -> Markup {
    let only = Some(namespace.as_str()).filter(|namespace| !namespace.is_empty());
    let overview = Overview::of(snapshot, only);
    let in_use = snapshot.namespaces().filter(|(_, it)| !it.targets.is_empty() || !it.clusters.is_empty());
    html! {
        h1 { "Targets " (badge(overview.targets.health(), &overview.targets.to_string())) }
        (picture::draw(&overview))
        (tables::problems(&overview))
        form action="/#targets" id="targets" {
            input type="search" name="q" value=(q) placeholder="Name, address, label, pod or error" aria-label="Search Targets";
            select name="namespace" aria-label="Namespace" {
                option value="" { "All namespaces" }
                @for (name, _) in in_use { option selected[only == Some(name)] { (name) } }
            }
            button { "Search" }
        }
        (tables::targets(snapshot, only, q))
    }
}

fn explanation(snapshot: &Snapshot, (namespace, name): &(Name, Name), activity: &Activity) -> Markup {
    let explanation = explain(snapshot, &target_key(namespace, name));
    html! {
        h1 {
            (namespace) "/" (name) " "
            (if explanation.streaming { badge(Health::Healthy, "streaming") } else { badge(Health::Failing, "silent") })
        }
        table.explanation { @for (label, text) in explanation.lines() { tr { th { (label) } td { (text) } } } }
        (tables::activity(&activity.of_target(&TargetKey::new(namespace, name))))
    }
}
