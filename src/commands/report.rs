//! Explanations and groups of faults, as text for a terminal.

use fleet_diagnostics::{FaultGroup, Line};
use fleet_resources::text::clip;
use k8s_openapi::jiff::Timestamp;

use super::print::visible;

const DETAIL_BYTES: usize = 240;

pub fn lines(lines: &[Line]) -> String {
    lines.iter().map(|line| format!("{:16}{}", line.label, visible(&line.text)) + "\n").collect()
}

pub fn faults(groups: &[FaultGroup], with_namespaces: bool, now: Timestamp) -> String {
    groups.iter().map(|group| fault(group, with_namespaces, now)).collect()
}

fn fault(group: &FaultGroup, with_namespaces: bool, now: Timestamp) -> String {
    let names = group
        .examples
        .iter()
        .map(|it| if with_namespaces { format!("{}/{}", it.namespace, it.name) } else { it.name.to_string() });
    let mut names = names.collect::<Vec<_>>().join(", ");
    if group.count > group.examples.len() {
        names = format!("{names} and {} more: {}", group.count - group.examples.len(), group.query.command());
    }
    let detail = group.detail.as_deref().map(|detail| clip(detail, DETAIL_BYTES));
    let rest = [names].into_iter().chain(detail).chain([format!("Next: {}", group.next_step)]);
    let rest: Vec<_> = rest.map(|line| format!("  {}\n", visible(&line))).collect();
    format!("\n{}\n{}", visible(&group.headline(now)), rest.concat())
}
