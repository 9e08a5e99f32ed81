//! What every page has round its content.

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::{
    Role,
    view::{Content, View},
};
use crate::Query;

const REFRESH_SECONDS: u32 = 10;

pub fn document(view: &View, content: &Content) -> Markup {
    // The links of a page about an unknown namespace must lead out of it.
    let scope = if content.status.is_success() { view.scope() } else { Query::default() };
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                @if let Some(seconds) = view.refresh_seconds() { meta http-equiv="refresh" content=(seconds); }
                title { (content.title) " · gnmic-fleet" }
                link rel="icon" href="data:,";
                style { (PreEscaped(include_str!("style.css"))) }
            }
            body {
                header {
                    nav {
                        b { "gnmic-fleet" }
                        a href=(view.url_with("/", scope.clone())) { "Fleet" }
                        a href=(view.devices(scope)) { "Devices" }
                        a href=(view.url_with("/actors", Query::default())) { "Actors" }
                    }
                    (provenance(view))
                }
                main {
                    @if view.sources.role() == Role::Leaderless {
                        p.notice.failing role="alert" { "No replica is known to lead, so what this page shows is old." }
                    }
                    (content.body)
                }
            }
        }
    }
}

fn provenance(view: &View) -> Markup {
    html! {
        p.faint {
            "Made at " time datetime=(view.now.strftime("%FT%TZ")) { (view.now.strftime("%F %T UTC")) } ". "
            @if view.sources.role() == Role::Leader { "This replica leads. " } @else { "This replica stands by, so it has no rates. " }
            @match view.refresh_seconds() {
                Some(seconds) => a href=(view.changed(|it| it.refresh.clear())) { "Stop refreshing every " (seconds) " s" },
                None => a href=(view.changed(|it| it.refresh = REFRESH_SECONDS.to_string())) { "Refresh every " (REFRESH_SECONDS) " s" },
            }
        }
    }
}
