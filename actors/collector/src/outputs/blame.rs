//! Finds the output that messages wait for. The collector does not say, so there are two kinds of evidence.
//!
//! A message is counted for an output just before it waits for it. So an output that holds messages up gets ahead
//! of its siblings. For one without siblings there is only the number of messages that wait in the whole collector.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use fleet_model::PluginKey;

use super::{backlog::Backlog, output::Output};

/// A burst is at least half worked off within this time. After 10 s most types drop a message anyway.
const PATIENCE: Duration = Duration::from_secs(12);
/// This is enough for an output that something else already speaks against.
const SUSPECTS_PATIENCE: Duration = Duration::from_secs(1);
/// A sibling gets ahead within this time when the messages that waited for another output are let go.
const CATCHING_UP: Duration = Duration::from_secs(4);
/// The counters are not read at one instant, so a lead must be worth more than this much of the traffic.
const SMALLEST_LEAD: Duration = Duration::from_millis(250);
/// Scrapes and calls have goroutines too.
const SMALLEST_BACKLOG: u64 = 10;
/// A backlog that is smaller than this share of an output's messages is not put down to it.
const SMALLEST_SHARE: u64 = 10;

pub type Outputs = BTreeMap<PluginKey, Output>;

/// An output to detach, with the number of messages that wait for it.
pub struct Culprit {
    pub key: PluginKey,
    pub waiting: u64,
}

/// The outputs that get the very same messages, by Pipeline.
fn siblings(outputs: &mut Outputs) -> BTreeMap<&str, Vec<(&PluginKey, &mut Output)>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for (key, output) in outputs.iter_mut().filter(|(_, output)| output.is_routed && output.level.is_some()) {
        groups.entry(key.pipeline().unwrap_or_default()).or_default().push((key, output));
    }
    groups
}

/// Takes all outputs of a Pipeline to be level now, since one of them has started, stopped or changed.
pub fn level(outputs: &mut Outputs, pipeline: &str) {
    for (_, output) in outputs.iter_mut().filter(|(key, _)| key.pipeline() == Some(pipeline)) {
        output.forget_lead();
    }
}

/// What the collector's goroutines say about the lead of an output that nothing else speaks against.
enum Evidence {
    MessagesWait,
    /// The output has only caught up, on messages that its siblings had been handed before they were taken to be level.
    NothingWaits,
    /// The lead is kept, since the next messages may settle the question.
    Unclear,
}

fn evidence(lead: Backlog, new_goroutines: u64) -> Evidence {
    if new_goroutines * 2 < lead.size {
        Evidence::NothingWaits
    } else if new_goroutines < SMALLEST_BACKLOG || !lead.has_grown_after(CATCHING_UP) {
        // Goroutines have other causes too. Only an output that holds messages up goes on gaining.
        Evidence::Unclear
    } else {
        Evidence::MessagesWait
    }
}

/// Updates each output's lead, and returns those that hold up their siblings.
pub fn by_lead(
    outputs: &mut Outputs,
    messages_per_second: impl Fn(&PluginKey) -> f64,
    goroutines: u64,
    now: Instant,
) -> Vec<Culprit> {
    let mut culprits = Vec::new();
    for mut group in siblings(outputs).into_values().filter(|group| group.len() > 1) {
        let gained = |output: &Output| output.offered.saturating_sub(output.level.unwrap_or_default());
        let least = group.iter().map(|(_, output)| gained(output)).min().unwrap_or_default();
        for (key, output) in group.iter_mut().filter(|(_, output)| output.can_detach()) {
            let lead = gained(output) - least;
            let noise = messages_per_second(key) * SMALLEST_LEAD.as_secs_f64();
            let is_real = lead > 1 && f64::from(u32::try_from(lead).unwrap_or(u32::MAX)) > noise;
            output.lead = Backlog::follow(output.lead, if is_real { lead } else { 0 }, now);
            if output.lead.is_none() {
                output.goroutines_before_lead = goroutines;
            }
        }
        // The outputs that come just before the culprit in the collector's order get ahead too, though less far.
        let holding =
            group.iter().filter(|(_, output)| output.can_detach() && (output.lead.is_some() || output.times_out()));
        let Some((key, output)) = holding.max_by_key(|(_, output)| (output.is_suspect(), gained(output))) else {
            continue;
        };
        let culprit = Culprit { key: PluginKey::clone(key), waiting: gained(output) - least };
        let lead_of = |patience| output.lead.filter(|lead| lead.has_lasted(patience, now));
        if output.times_out() || (output.is_suspect() && lead_of(SUSPECTS_PATIENCE).is_some()) {
            culprits.push(culprit);
        } else if let Some(lead) = lead_of(PATIENCE) {
            match evidence(lead, goroutines.saturating_sub(output.goroutines_before_lead)) {
                Evidence::MessagesWait => culprits.push(culprit),
                Evidence::NothingWaits => group.iter_mut().for_each(|(_, output)| output.forget_lead()),
                Evidence::Unclear => {}
            }
        }
    }
    culprits
}

/// Finds the output without siblings that best explains a growing backlog.
pub fn by_backlog(outputs: &mut Outputs, backlog: Backlog, now: Instant) -> Option<Culprit> {
    if backlog.size < SMALLEST_BACKLOG || outputs.values().any(|output| output.lead.is_some()) {
        return None;
    }
    let offered = |output: &Output| output.offered.saturating_sub(output.offered_before_backlog);
    let groups = siblings(outputs);
    let lone = groups.values().filter(|group| group.len() == 1).flatten();
    let possible = lone.filter(|(_, output)| {
        output.waits_for_ever()
            && output.can_detach()
            && offered(output) * 2 >= backlog.size
            && offered(output) <= backlog.size * SMALLEST_SHARE
    });
    let (key, output) = possible.min_by_key(|(_, output)| {
        (!output.writes.is_troubled(), output.detachments, offered(output).abs_diff(backlog.size))
    })?;
    let (patience, rises) = if output.is_suspect() { (SUSPECTS_PATIENCE, 2) } else { (PATIENCE, 3) };
    let is_lasting = backlog.has_lasted(patience, now) && backlog.rises >= rises && backlog.is_rising;
    is_lasting.then(|| Culprit { key: PluginKey::clone(key), waiting: backlog.size })
}
