//! The page of one device or object.

use axum::http::StatusCode;
use fleet_resources::{Kind, ObjectKey};
use maud::html;

use super::{
    parts::{self, health_badge, state_badge},
    view::{Content, Refusal, View},
};
use crate::{ObjectExplanation, TargetExplanation};

pub fn show(view: &View, key: &ObjectKey) -> Result<Content, Refusal> {
    view.require_namespace(&key.namespace)?;
    if key.kind == Kind::Target { Ok(target(view, key)) } else { object(view, key) }
}

fn target(view: &View, key: &ObjectKey) -> Content {
    let live = view.sources.live(&key.namespace, Some(&key.name));
    let explanation = TargetExplanation::of(&view.snapshot, key, &live);
    let title = format!("{}/{}", key.namespace, key.name);
    let body = html! {
        h1 { (title) @if let Some(state) = explanation.state { " " (state_badge(state)) } }
        (parts::lines(view, &explanation.lines(view.now)))
    };
    let status = if explanation.state.is_some() { StatusCode::OK } else { StatusCode::NOT_FOUND };
    Content { status, title, body }
}

fn object(view: &View, key: &ObjectKey) -> Result<Content, Refusal> {
    let live = view.sources.live(&key.namespace, None);
    let explanation =
        ObjectExplanation::of(&view.snapshot, key, &live).ok_or_else(|| Refusal::NoObject(key.clone()))?;
    let body = html! {
        h1 { (key) " " (health_badge(explanation.node.health)) }
        (parts::lines(view, &explanation.conclusion(view.now)))
        @if let (Some(totals), Some(scope)) = (&explanation.totals, explanation.node.devices()) { (parts::totals(view, totals, &scope)) }
        (parts::faults(view, &explanation.faults))
        h2 { "Details" }
        (parts::lines(view, &explanation.details(view.now)))
    };
    Ok(Content::new(key.to_string(), body))
}
