//! Sources, Pipelines, Clusters with their pods, and Outputs, as four columns of boxes.

use std::fmt::Write;

use fleet_resources::text::clip;
use maud::{Markup, html};

use crate::{Node, Overview};

const HEADINGS: [&str; 4] = ["Sources", "Pipelines", "Clusters and pods", "Outputs"];
/// A column shows at most this many boxes, and picks the least healthy.
const BOXES: usize = 20;
const PODS: usize = 10;
const WIDTH: usize = 230;
const STRIDE: usize = 300;
const HEIGHT: usize = 48;
const POD_HEIGHT: usize = 20;
const GAP: usize = 12;
const TOP: usize = 28;

struct Placed<'a> {
    node: &'a Node,
    x: usize,
    y: usize,
}

fn height(node: &Node) -> usize {
    HEIGHT + node.pods.len().min(PODS) * POD_HEIGHT
}

fn place(column: usize, nodes: &[Node]) -> Vec<Placed<'_>> {
    let mut chosen: Vec<_> = nodes.iter().collect();
    chosen.sort_by_key(|node| node.health);
    chosen.truncate(BOXES);
    chosen.sort_by_key(|node| (&node.namespace, &node.name));
    let mut placed = Vec::new();
    let mut y = TOP;
    for node in chosen {
        placed.push(Placed { node, x: column * STRIDE, y });
        y += height(node) + GAP;
    }
    placed
}

fn edges(left: &[Placed<'_>], right: &[Placed<'_>]) -> String {
    let mut path = String::new();
    for from in left {
        let is_fed =
            |to: &&Placed<'_>| to.node.namespace == from.node.namespace && from.node.feeds.contains(&to.node.name);
        for to in right.iter().filter(is_fed) {
            let start = from.x + WIDTH;
            let start_y = from.y + HEIGHT / 2;
            let end = to.x;
            let end_y = to.y + HEIGHT / 2;
            let middle = usize::midpoint(start, end);
            // Writing to a String cannot fail.
            _ = write!(path, "M{start} {start_y}C{middle} {start_y} {middle} {end_y} {end} {end_y}");
        }
    }
    path
}

pub fn draw(overview: &Overview) -> Markup {
    let all = overview.columns();
    let columns: Vec<_> = all.iter().enumerate().map(|(column, nodes)| place(column, nodes)).collect();
    let bottom = columns.iter().flatten().map(|it| it.y + height(it.node)).max().unwrap_or(TOP);
    html! {
        svg viewBox={ "-2 0 " (STRIDE * 3 + WIDTH + 4) " " (bottom + 2) } role="img" aria-label="How the data flows" {
            @for (column, heading) in HEADINGS.iter().enumerate() {
                text.heading x=(column * STRIDE) y="16" {
                    (heading) @if all[column].len() > BOXES { " (" (BOXES) " of " (all[column].len()) ")" }
                }
            }
            @for [left, right] in columns.array_windows() { path d=(edges(left, right)) {} }
            @for placed in columns.iter().flatten() { (draw_box(placed)) }
        }
    }
}

fn draw_box(&Placed { node, x, y }: &Placed<'_>) -> Markup {
    let mut pods: Vec<_> = node.pods.iter().collect();
    pods.sort_by_key(|(name, tally)| (tally.health(), name.len()));
    let name = format!("{}/{}", node.namespace, node.name);
    html! {
        g class=(node.health.word()) transform={ "translate(" (x) " " (y) ")" } {
            title { (node.kind) " " (name) ": " (node.problem.as_deref().unwrap_or(node.health.word())) }
            rect width=(WIDTH) height=(height(node)) rx="6" {}
            text.name x="10" y="20" { (clip(&name, 28)) }
            text x="10" y="38" { (node.summary) " · " (node.health.word()) }
            @for (row, (pod, tally)) in pods.iter().take(PODS).enumerate() {
                @let line = HEIGHT + row * POD_HEIGHT + 10;
                circle class=(tally.health().word()) cx="15" cy=(line - 4) r="5" {}
                text x="26" y=(line) { (clip(pod, 22)) }
                text x=(WIDTH - 10) y=(line) text-anchor="end" { (tally.streaming) "/" (tally.expected) }
            }
        }
    }
}
