//! Four figures over the size of the fleet, as SVG.

use maud::{Markup, html};

use crate::{figures::Figures, report::SIZES};

/// The title, the operator's figure and the floor's.
const PANELS: [(&str, &str, Option<&str>); 4] = [
    ("Inventory → all Targets, s", "discovery s", Some("discovery floor s")),
    ("Pipeline → last stream, s", "stream s", Some("stream floor s")),
    ("One Target → its stream, ms", "quiet ms", Some("quiet floor ms")),
    ("Peak memory under load, MiB", "peak MiB", None),
];
const OPERATOR: &str = "#0969da";
const FLOOR: &str = "#767676";
const WIDTH: usize = 240;
const AXIS: f64 = 170.0;

fn x(size: usize) -> usize {
    25 + size * 18 / 1_000
}

fn panel(figures: &Figures, (title, operator, floor): (&str, &str, Option<&str>)) -> Markup {
    let points = |name: Option<&str>| -> Vec<_> {
        SIZES.into_iter().filter_map(|size| Some((size, figures.get("fleet", size, name?)?))).collect()
    };
    let lines = [(points(floor), FLOOR, 14.0), (points(Some(operator)), OPERATOR, -7.0)];
    let top = lines.iter().flat_map(|(points, ..)| points).map(|(_, value)| *value).fold(f64::MIN_POSITIVE, f64::max);
    let y = |value: f64| (AXIS - value / top * 120.0).round();
    html! {
        text x="120" y="20" font-weight="bold" { (title) }
        path d=(format!("M20 {AXIS}H225")) stroke=(FLOOR) {}
        @for size in SIZES { text x=(x(size)) y=(AXIS + 22.0) { (size / 1_000) ",000" } }
        @for (points, colour, offset) in &lines {
            @let path: Vec<_> = points.iter().map(|(size, value)| format!("{},{}", x(*size), y(*value))).collect();
            polyline points=(path.join(" ")) fill="none" stroke=(colour) stroke-width="2" {}
            @for (size, value) in points {
                circle cx=(x(*size)) cy=(y(*value)) r="3" fill=(colour) {}
                text x=(x(*size)) y=(y(*value) + offset) fill=(colour) { (format!("{value:.1}")) }
            }
        }
    }
}

pub fn draw(figures: &Figures) -> String {
    let picture = html! {
        svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 960 225" font-family="sans-serif" font-size="12" text-anchor="middle" {
            rect width="960" height="225" fill="white" {}
            @for (index, content) in PANELS.into_iter().enumerate() {
                g transform=(format!("translate({})", index * WIDTH)) { (panel(figures, content)) }
            }
            text x="480" y="216" {
                "By the number of Targets: " tspan fill=(OPERATOR) { "gnmic-fleet" } " and " tspan fill=(FLOOR) { "a bare client" }
            }
        }
    };
    picture.into_string() + "\n"
}
