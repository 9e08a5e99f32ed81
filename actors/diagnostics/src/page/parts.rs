//! The pieces that several pages have. Colour never stands alone: each badge has its word.

use fleet_model::health::TargetState;
use fleet_resources::{Kind, text::clip};
use maud::{Markup, html};

use super::view::View;
use crate::{FaultGroup, Health, Line, Link, Query, Totals, totals::word};

/// A device's words can be long, and its own page has all of them.
pub const DETAIL_BYTES: usize = 240;

pub fn class(health: Health) -> String {
    health.to_string().to_lowercase()
}

pub fn health_badge(health: Health) -> Markup {
    html! { span class={ "badge " (class(health)) } { (class(health)) } }
}

pub fn state_badge(state: TargetState) -> Markup {
    html! { span class={ "badge " (word(state)) } { (word(state)) } }
}

pub fn totals(view: &View, totals: &Totals, scope: &Query) -> Markup {
    html! {
        div.totals {
            a.tile href=(view.devices(scope.clone())) { b { (totals.total) } " devices" }
            @for (state, count) in totals.by_state() {
                a class={ "tile " @if count > 0 { (word(state)) } } href=(view.devices(Query { state: word(state), ..scope.clone() })) {
                    b { (count) } " " (word(state))
                }
            }
        }
    }
}

pub fn faults(view: &View, groups: &[FaultGroup]) -> Markup {
    html! {
        @if !groups.is_empty() { h2 { "Faults, by cause" } }
        div.faults {
            @for group in groups {
                @let all = view.devices(group.query.clone());
                section class={ "card " (word(group.state)) } {
                    h3 { a href=(all) { (group.headline(view.now)) } }
                    @if let Some(detail) = &group.detail { p.faint { (clip(detail, DETAIL_BYTES)) } }
                    p { (group.next_step) }
                    p.names {
                        @for example in &group.examples {
                            a href=(view.href(&Link::object(Kind::Target, &example.namespace, &example.name))) { (example.name) }
                        }
                        @if group.count > group.examples.len() { a href=(all) { "and " (group.count - group.examples.len()) " more" } }
                    }
                }
            }
        }
    }
}

pub fn lines(view: &View, lines: &[Line]) -> Markup {
    // A Pipeline may name a Cluster or an Output that does not exist.
    let leads_somewhere = |link: &&Link| !matches!(link, Link::Object(key) if view.snapshot.meta(key).is_none());
    html! {
        dl {
            @for Line { label, text, link } in lines {
                @if !label.is_empty() { dt.nested[label.starts_with(' ')] { (label.trim()) } }
                dd { @match link.as_ref().filter(leads_somewhere) { Some(link) => a href=(view.href(link)) { (text) }, None => (text) } }
            }
        }
    }
}

pub fn qualified(view: &View, namespace: &str, name: &str) -> String {
    if view.has_one_namespace() { name.to_owned() } else { format!("{namespace}/{name}") }
}
