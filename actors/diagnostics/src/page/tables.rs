//! The page's tables. Each shows its worst rows, so that it stays small at any size.

use std::cmp::Reverse;

use fleet_model::activity::StreamActivity;
use fleet_resources::{
    Kind,
    target::{READY, TargetStatus},
    text::clip,
};
use fleet_supervision::Supervisor;
use fleet_watcher::Snapshot;
use maud::{Markup, html};

use super::badge::badge;
use crate::{Health, Overview, objects::status};

const TARGETS: usize = 100;
const PROBLEMS: usize = 20;
const ACTORS: usize = 500;

pub fn problems(overview: &Overview) -> Markup {
    let mut with_problems: Vec<_> =
        overview.columns().into_iter().flatten().filter_map(|node| Some((node, node.problem.as_ref()?))).collect();
    with_problems.sort_by_key(|(node, _)| node.health);
    html! {
        table {
            @for (node, problem) in with_problems.iter().take(PROBLEMS) {
                tr { td.narrow { (badge(node.health, node.health.word())) } td.narrow { (node.kind) " " (node.namespace) "/" (node.name) } td { (problem) } }
            }
        }
    }
}

/// The Targets that have every word of `search`.
/// Only the leader has these figures.
pub fn activity(streams: &[StreamActivity]) -> Markup {
    html! {
        @if !streams.is_empty() {
            table {
                tr { th { "Stream" } th { "Last data" } th { "Messages a second" } }
                @for stream in streams {
                    tr {
                        td { (stream.subscription) }
                        td { (stream.last_data.elapsed().as_secs()) " s ago" }
                        td { (format!("{:.2}", stream.messages_per_second)) }
                    }
                }
            }
        }
    }
}

pub fn targets(snapshot: &Snapshot, only: Option<&str>, search: &str) -> Markup {
    let words: Vec<_> = search.split_whitespace().take(16).map(str::to_lowercase).collect();
    let mut rows = Vec::new();
    for (here, namespace) in snapshot.namespaces().filter(|(name, _)| only.is_none_or(|only| ***name == *only)) {
        for (name, target) in &namespace.targets {
            let found: TargetStatus = status(namespace, Kind::Target, name);
            let address = target.content.as_ref().map_or("", |spec| &spec.address);
            let pods = found.cluster_states.values().map(|state| &*state.pod).collect::<Vec<_>>().join(", ");
            let errors = found.cluster_states.values().filter_map(|state| state.failed_reason.as_ref());
            let error = errors.chain(found.conditions.iter().map(|it| &it.message)).next().cloned().unwrap_or_default();
            let state = found.connection_state.unwrap_or_else(|| "NOT COLLECTED".to_owned());
            let is_found = words.is_empty() || {
                let pairs = target.meta.labels.iter().chain(target.meta.annotations.iter());
                let labels = pairs.flat_map(|(key, value)| [key, "=", value, " "]);
                let fields = [here, "/", name, " ", address, " ", &pods, " ", &error, " ", &state, " "];
                let text = fields.into_iter().chain(labels).collect::<String>().to_lowercase();
                words.iter().all(|word| text.contains(word))
            };
            if is_found {
                let health = if !error.is_empty() {
                    Health::Failing
                } else if state == READY {
                    Health::Healthy
                } else {
                    Health::Idle
                };
                rows.push((health, here, name, address, state, pods, error));
            }
        }
    }
    rows.sort_by_key(|(health, ..)| (*health == Health::Healthy, *health));
    html! {
        p.count { "Found: " (rows.len()) @if rows.len() > TARGETS { ". The first " (TARGETS) " are shown, silent ones first." } }
        table {
            tr { th { "Target" } th { "State" } th { "Address" } th { "Pod" } th { "Last error" } }
            @for (health, namespace, name, address, state, pods, error) in rows.iter().take(TARGETS) {
                tr {
                    td.narrow { a href={ "/targets/" (namespace) "/" (name) } { (namespace) "/" (name) } }
                    td.narrow { (badge(*health, state)) } td.narrow { (address) } td.narrow { (pods) } td { (clip(error, 160)) }
                }
            }
        }
    }
}

pub fn actors(supervisor: &Supervisor) -> Markup {
    let measured =
        supervisor.actors().into_iter().map(|id| (supervisor.stats(&id.kind, Some((&id.namespace, &id.name))), id));
    let mut actors: Vec<_> = measured.collect();
    actors.sort_by_key(|(stats, _)| Reverse((stats.crash_looping, stats.restarts, stats.waiting_messages)));
    html! {
        h1 { "Actors" }
        p.count { "This replica runs " (actors.len()) ". A standby has only those that read." }
        table {
            tr { th { "Actor" } th { "State" } th { "Mailbox" } th { "Restarts" } th { "Messages" } th { "Busy" } }
            @for (stats, id) in actors.iter().take(ACTORS) {
                tr {
                    td { (id) }
                    td { (if stats.crash_looping > 0 { badge(Health::Failing, "crash-looping") } else { badge(Health::Healthy, "running") }) }
                    td { (stats.waiting_messages) } td { (stats.restarts) } td { (stats.messages) }
                    td { (format!("{:.3} s", stats.busy_seconds)) }
                }
            }
        }
    }
}
