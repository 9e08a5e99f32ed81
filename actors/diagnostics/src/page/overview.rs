//! The first page, and the lists that it leads to where it has no room.

use std::collections::BTreeMap;

use alphanumeric_sort::compare_str;
use fleet_resources::{Kind, Name, text::clip};
use maud::{Markup, html};

use super::{
    Role, devices,
    paging::page,
    parts::{self, DETAIL_BYTES, class, health_badge, qualified},
    view::{Content, Parameters, Refusal, View},
};
use crate::{Fleet, Health, Link, Live, Node, Overview, Query, live::rate, node::Problem, time::clock};

/// Each column's name in URLs, its heading, and the kind that its nodes feed.
const COLUMNS: [(&str, &str, Option<Kind>); 4] = [
    ("sources", "Sources", Some(Kind::Pipeline)),
    ("pipelines", "Pipelines", Some(Kind::Cluster)),
    ("clusters", "Clusters and pods", Some(Kind::Output)),
    ("outputs", "Outputs", None),
];
const BOXES: usize = 12;
const PODS: usize = 10;
const FEEDS: usize = 5;
const PROBLEMS: usize = 10;

fn overview(view: &View) -> Overview {
    let scope = view.scope();
    Overview::of(&Fleet::of(&view.snapshot, scope.only_namespace()), &scope)
}

pub fn fleet(view: &View) -> Result<Content, Refusal> {
    let scope = view.scope();
    // Links that people have saved carry their search to this route.
    if view.parameters.query != scope {
        return devices::list(view);
    }
    let overview = overview(view);
    let problems = all_problems(&overview);
    let boxes = Boxes::new(view);
    let title = scope.only_namespace().map_or("Fleet".to_owned(), |namespace| format!("Fleet in {namespace}"));
    let body = html! {
        h1 { (title) }
        (namespaces(view))
        (parts::totals(view, &overview.totals, &scope))
        (parts::faults(view, &overview.faults))
        @if !problems.is_empty() {
            h2 { "Problems of objects" }
            (problem_table(view, &problems[..problems.len().min(PROBLEMS)]))
            @if problems.len() > PROBLEMS { p { a href=(view.url_with("/problems", scope.clone())) { "All " (problems.len()) " problems" } } }
        }
        div.columns {
            @for ((kind, heading, feeds), nodes) in COLUMNS.into_iter().zip(overview.columns()) {
                section {
                    h2 { (heading) }
                    @for node in worst_first(nodes).into_iter().take(BOXES) { (boxes.draw(node, feeds)) }
                    @if nodes.len() > BOXES {
                        @let all = Parameters { query: scope.clone(), kind: kind.to_owned(), ..Parameters::default() };
                        a href=(view.url("/objects", all)) { "All " (nodes.len()) }
                    }
                }
            }
        }
    };
    Ok(Content::new(title, body))
}

pub fn objects(view: &View) -> Result<Content, Refusal> {
    let overview = overview(view);
    let mut columns = COLUMNS.into_iter().zip(overview.columns());
    let wrong_kind = Refusal::Parameter("kind", "sources, pipelines, clusters or outputs");
    let ((_, heading, feeds), nodes) =
        columns.find(|((kind, ..), _)| *kind == view.parameters.kind).ok_or(wrong_kind)?;
    let nodes = worst_first(nodes);
    let (shown, pages) = page(view, &nodes)?;
    let boxes = Boxes::new(view);
    let body = html! { h1 { (heading) } div.columns { @for node in shown { (boxes.draw(node, feeds)) } } (pages) };
    Ok(Content::new(heading, body))
}

pub fn problems(view: &View) -> Result<Content, Refusal> {
    let overview = overview(view);
    let problems = all_problems(&overview);
    let (shown, pages) = page(view, &problems)?;
    Ok(Content::new("Problems", html! { h1 { "Problems of objects" } (problem_table(view, shown)) (pages) }))
}

fn namespaces(view: &View) -> Markup {
    let chosen = view.parameters.query.only_namespace();
    let current = |is_current: bool| is_current.then_some("page");
    html! {
        @if view.namespaces().nth(1).is_some() {
            nav aria-label="Namespaces" {
                a href=(view.url_with("/", Query::default())) aria-current=[current(chosen.is_none())] { "All namespaces" }
                @for name in view.namespaces() {
                    a href=(view.url_with("/", Query::in_namespace(name))) aria-current=[current(chosen == Some(name))] { (name) }
                }
            }
        }
    }
}

fn worst_first(nodes: &[Node]) -> Vec<&Node> {
    let mut nodes: Vec<_> = nodes.iter().collect();
    nodes.sort_by(|left, right| {
        let rank = |node: &Node| (node.health, node.namespace.clone());
        rank(left).cmp(&rank(right)).then_with(|| compare_str(&*left.name, &*right.name))
    });
    nodes
}

/// The problems that are about devices are left to the faults, which say more.
fn all_problems(overview: &Overview) -> Vec<(&Node, &Problem)> {
    let all = overview.nodes().flat_map(|node| node.problems.iter().map(move |problem| (node, problem)));
    let mut problems: Vec<_> = all.filter(|(_, problem)| problem.devices.is_none()).collect();
    problems.sort_by_key(|(_, problem)| problem.health);
    problems
}

fn problem_table(view: &View, problems: &[(&Node, &Problem)]) -> Markup {
    html! {
        table {
            thead { tr { th.short { "Health" } th.medium { "Object" } th { "Problem" } } }
            @for (node, problem) in problems {
                @let href = view.href(&node.link());
                tr {
                    td { (health_badge(problem.health)) }
                    td { a href=(href) { (node.kind) " " (qualified(view, &node.namespace, &node.name)) } }
                    td.wide {
                        a.quiet href=(href) { (clip(&problem.message, DETAIL_BYTES)) }
                        @if let Some(since) = problem.since { " " span.faint { "since " (clock(since, view.now)) } }
                    }
                }
            }
        }
    }
}

struct Boxes<'a> {
    view: &'a View,
    live: BTreeMap<Name, Live>,
}

impl<'a> Boxes<'a> {
    fn new(view: &'a View) -> Self {
        let leads = view.sources.role() == Role::Leader;
        Self { view, live: if leads { Live::by_namespace(&view.sources.activity, None) } else { BTreeMap::new() } }
    }

    fn draw(&self, node: &Node, feeds: Option<Kind>) -> Markup {
        let view = self.view;
        let own_page = view.href(&node.link());
        let namespace = view.snapshot.namespace(&node.namespace);
        let live = self.live.get(&node.namespace);
        let pipeline_rate =
            live.filter(|_| node.kind == Kind::Pipeline).and_then(|live| live.pipelines.get(&node.name));
        html! {
            article class={ "card " (class(node.health)) } {
                h3 { a href=(own_page) { (qualified(view, &node.namespace, &node.name)) } " " (health_badge(node.health)) }
                p {
                    a.quiet href=(node.devices().map_or_else(|| own_page.clone(), |query| view.devices(query))) { (node.summary) }
                    @if let Some(messages) = pipeline_rate { " " span.faint { (rate(*messages)) } }
                }
                @for problem in node.problems.iter().filter(|problem| problem.health < Health::Healthy) {
                    @let href = problem.devices.clone().map_or_else(|| own_page.clone(), |query| view.devices(query));
                    p { a.quiet href=(href) { (clip(&problem.message, DETAIL_BYTES / 2)) } }
                }
                (self.pods(node, &own_page))
                @if let Some(kind) = feeds.filter(|_| !node.feeds.is_empty()) {
                    p.names.faint {
                        "to"
                        @for name in node.feeds.iter().take(FEEDS) {
                            @if namespace.meta(kind, name).is_some() {
                                a href=(view.href(&Link::object(kind, &node.namespace, name))) { (name) }
                            } @else { span { (name) " (missing)" } }
                        }
                        @if node.feeds.len() > FEEDS { a href=(own_page) { "and " (node.feeds.len() - FEEDS) " more" } }
                    }
                }
            }
        }
    }

    fn pods(&self, cluster: &Node, own_page: &str) -> Markup {
        let mut pods: Vec<_> = cluster.pods.iter().collect();
        pods.sort_by(|(left, one), (right, other)| {
            one.health().cmp(&other.health()).then_with(|| compare_str(left, right))
        });
        let load = |pod: &str| self.live.get(&cluster.namespace)?.pods.get(pod);
        html! {
            @for (pod, tally) in pods.iter().take(PODS) {
                p class={ "pod " (class(tally.health())) } {
                    a href=(self.view.href(&Link::pod(&cluster.namespace, pod))) { (pod) ": " (tally) }
                    @if let Some(load) = load(pod) { span.faint { (load) } }
                }
            }
            @if pods.len() > PODS { p { a href=(own_page) { "All " (pods.len()) " pods" } } }
        }
    }
}
