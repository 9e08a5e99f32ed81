//! The list of devices, with its filters.

use fleet_resources::{Kind, text::clip};
use maud::{Markup, html};

use super::{
    paging::page,
    parts::{DETAIL_BYTES, qualified, state_badge},
    view::{Content, Refusal, View},
};
use crate::{
    Device, Link, Order, Query, Totals,
    query::UNHEALTHY,
    time::{clock, span},
    totals::word,
};

pub fn list(view: &View) -> Result<Content, Refusal> {
    let query = &view.parameters.query;
    let order = match view.parameters.sort.as_str() {
        "" => Order::default(),
        given => given.parse().map_err(|_| Refusal::Parameter("sort", "state, name or since"))?,
    };
    let devices = match query.run(&view.snapshot) {
        Ok(devices) => devices,
        // The form stays, so that a mistake in it can be corrected.
        Err(error) => {
            let refused = Content::from(Refusal::Query(error));
            return Ok(Content { body: html! { (refused.body) (form(view)) }, ..refused });
        }
    };
    // A sort takes as much room again as its list, so it is given only references.
    let mut rows: Vec<_> = devices.iter().collect();
    order.sort(&mut rows);
    let (shown, pages) = page(view, &rows)?;
    let heading = |text: &str, by: Order| {
        let href = view.changed(|parameters| {
            parameters.sort = by.to_string();
            parameters.page.clear();
        });
        html! { a href=(href) aria-current=[(order == by).then_some("true")] { (text) } }
    };
    let body = html! {
        h1 { "Devices" }
        (form(view))
        (load(view))
        nav aria-label="Order" {
            span { "Found: " (Totals::of(&devices).total) }
            span.faint { "Sort by" } (heading("state", Order::State)) (heading("name", Order::Name)) (heading("latest change", Order::Since))
        }
        table {
            thead { tr { th.medium { "Device" } th.short { "State" } th.short { "For" } th.medium { "Address and pod" } th { "Cause" } } }
            @for device in shown { (row(view, device)) }
        }
        (pages)
        p.faint { code { (query.command()) } }
    };
    Ok(Content::new("Devices", body))
}

/// The list of a pod's devices is that pod's page.
fn load(view: &View) -> Markup {
    let Query { namespace, pod, .. } = &view.parameters.query;
    let live = view.sources.live(namespace, None).ok();
    html! { @if let Some(load) = live.as_ref().and_then(|live| live.pods.get(pod.as_str())) { p { "Pod " (pod) ": " (load) } } }
}

/// The filters that links set and the form has no field for: each one's name, its value, and the query without it.
fn further_filters(query: &Query) -> [(&'static str, &String, Query); 5] {
    [
        ("cause", &query.cause, Query { cause: String::new(), ..query.clone() }),
        ("pipeline", &query.pipeline, Query { pipeline: String::new(), ..query.clone() }),
        ("cluster", &query.cluster, Query { cluster: String::new(), ..query.clone() }),
        ("pod", &query.pod, Query { pod: String::new(), ..query.clone() }),
        ("source", &query.source, Query { source: String::new(), ..query.clone() }),
    ]
}

fn form(view: &View) -> Markup {
    let parameters = &view.parameters;
    let query = &parameters.query;
    let mut states = Vec::from(Totals::default().by_state().map(|(state, _)| word(state)));
    states.push(UNHEALTHY.to_owned());
    if !query.state.is_empty() && !states.contains(&query.state) {
        states.push(query.state.clone());
    }
    let chosen: Vec<_> = further_filters(query).into_iter().filter(|(_, value, _)| !value.is_empty()).collect();
    html! {
        form action="/targets" {
            label.grow { "Search" input type="search" name="q" value=(query.search) placeholder="Name, address or error"; }
            label.grow { "Labels" input name="selector" value=(query.selector) placeholder="site=ams,role!=spine" autocapitalize="none"; }
            label {
                "State"
                select name="state" {
                    option value="" { "Any" }
                    @for state in &states { option selected[*state == query.state] { (state) } }
                }
            }
            label {
                "Namespace"
                select name="namespace" {
                    option value="" { "All" }
                    @for name in view.namespaces() { option selected[name == query.namespace] { (name) } }
                }
            }
            @for (name, value, _) in &chosen { input type="hidden" name=(name) value=(value); }
            @for (name, value) in [("sort", &parameters.sort), ("refresh", &parameters.refresh)] {
                @if !value.is_empty() { input type="hidden" name=(name) value=(value); }
            }
            button { "Show" }
        }
        @if !chosen.is_empty() {
            nav aria-label="Further filters" {
                @for (name, value, without) in chosen {
                    span { (name) ": " b { (value) } " " a href=(view.devices(without)) { "remove" } }
                }
            }
        }
    }
}

fn row(view: &View, device: &Device<'_>) -> Markup {
    let verdict = &device.verdict;
    let suspension = device.spec().filter(|spec| spec.suspend).and_then(|spec| spec.suspension.as_ref());
    html! {
        tr {
            td {
                a href=(view.href(&Link::object(Kind::Target, device.namespace, &device.name))) { (qualified(view, device.namespace, &device.name)) }
                @if let Some(name) = device.inventory_name().filter(|name| !device.name.ends_with(name)) { span.faint.line { (name) } }
            }
            td { (state_badge(verdict.state)) }
            td { @if let Some(since) = device.since() { span title={ "Since " (clock(since, view.now)) } { (span(since, view.now)) } } }
            td.wide {
                @if let Some(spec) = device.spec() { (spec.address) }
                @for pod in device.pods() { " " a href=(view.href(&Link::pod(device.namespace, pod))) { (pod) } }
            }
            td.wide {
                @if let Some(reason) = &verdict.reason {
                    a href=(view.devices(Query { cause: reason.to_string(), ..view.scope() })) { (reason.words()) }
                }
                @if let Some(detail) = &verdict.detail { span.faint.line { (clip(detail, DETAIL_BYTES)) } }
                @if let Some(suspension) = suspension {
                    @if let Some(reason) = &suspension.reason { (clip(reason, DETAIL_BYTES)) }
                    @if let Some(until) = &suspension.until { span.faint.line { "until " (clock(until.0, view.now)) } }
                }
                @if device.target.is_some() && device.rejection.is_some() { span.line { "Its inventory rejects it now." } }
            }
        }
    }
}
