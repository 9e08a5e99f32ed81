//! How a modelled collector hands messages to its two outputs: one after the other, in either order.

use std::time::{Duration, Instant};

use fleet_collector::{Config, Counters, is_detached};
use fleet_model::output::WriteFailure;
use fleet_resources::output::OutputType;

use crate::{SinkCondition, fleet};

const REDIAL: Duration = Duration::from_secs(2);
const IDLE_GOROUTINES: u64 = 30;

#[derive(Default)]
pub struct Outputs {
    /// The messages that wait for the sink, and those of them that the other output has yet to get.
    waiting: u64,
    withheld: u64,
    sink_goes_first: bool,
    next_dial: Option<Instant>,
}

impl Outputs {
    /// Returns whether any message has reached the sink.
    pub fn write(
        &mut self,
        messages: u64,
        stored: &Config,
        sink: SinkCondition,
        counters: &mut Counters,
        now: Instant,
    ) -> bool {
        let to_sink = stored.shared.outputs.get(&fleet::sink());
        let is_attached = to_sink.is_some_and(|output| !is_detached(output));
        let mut to_file = messages;
        let mut arrived = 0;
        if sink == SinkCondition::Well {
            to_file += std::mem::take(&mut self.withheld);
            arrived = std::mem::take(&mut self.waiting) + if is_attached { messages } else { 0 };
        } else if is_attached {
            let withheld = if self.sink_goes_first { messages.div_ceil(2) } else { messages / 2 };
            self.sink_goes_first ^= messages % 2 == 1;
            self.waiting += messages;
            self.withheld += withheld;
            to_file -= withheld;
        }
        if to_sink.is_some() {
            *counters.offered.entry(fleet::sink()).or_default() += messages;
            let failures = &mut counters.output_mut(OutputType::Tcp, fleet::sink().as_str()).failures;
            if sink == SinkCondition::Down && self.next_dial.is_none_or(|dial| dial <= now) {
                self.next_dial = Some(now + REDIAL);
                *failures.entry(WriteFailure::NoConnection).or_default() += 1;
            }
        }
        if stored.shared.outputs.contains_key(&fleet::output()) {
            *counters.offered.entry(fleet::output()).or_default() += to_file;
            counters.output_mut(OutputType::File, fleet::output().as_str()).written += to_file;
        }
        counters.goroutines = IDLE_GOROUTINES + self.waiting;
        arrived > 0
    }
}
