//! The actors of this replica.

use std::cmp::Reverse;

use maud::html;

use super::{
    paging::page,
    view::{Content, Refusal, View},
};

pub fn list(view: &View) -> Result<Content, Refusal> {
    let supervisor = &view.sources.supervisor;
    let measured =
        supervisor.actors().into_iter().map(|id| (supervisor.stats(&id.kind, Some((&id.namespace, &id.name))), id));
    let mut actors: Vec<_> = measured.collect();
    actors.sort_by(|(_, left), (_, right)| alphanumeric_sort::compare_str(left.to_string(), right.to_string()));
    actors.sort_by_key(|(stats, _)| Reverse((stats.crash_looping, stats.restarts, stats.waiting_messages)));
    let (shown, pages) = page(view, &actors)?;
    let body = html! {
        h1 { "Actors" }
        p.faint { "This replica runs " (actors.len()) ". A standby has only those that read." }
        table {
            thead { tr { th { "Actor" } th.medium { "State" } th.short { "Restarts" } th.short { "Mailbox" } th.short { "Messages" } th.short { "Busy" } } }
            @for (stats, id) in shown {
                tr {
                    td.wide { (id) }
                    td.wide {
                        @if stats.crash_looping > 0 { span.badge.failing { "crash-looping" } }
                        @else if stats.restarts > 0 { span.badge.degraded { "restarted" } }
                        @else { span.badge.healthy { "running" } }
                    }
                    td data-label="Restarts" { (stats.restarts) }
                    td data-label="Mailbox" { (stats.waiting_messages) }
                    td data-label="Messages" { (stats.messages) }
                    td data-label="Busy" { (format!("{:.3} s", stats.busy_seconds)) }
                }
            }
        }
        (pages)
    };
    Ok(Content::new("Actors", body))
}
