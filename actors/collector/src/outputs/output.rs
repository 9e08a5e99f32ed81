//! The life of one output in a collector: on the path, off it because it does harm, and on trial.

use std::time::{Duration, Instant};

use fleet_model::{
    PluginKey, RetryDelay,
    config::Plugin,
    output::{OutputFault, OutputHealth, SinkFault, WriteFailure},
};
use fleet_resources::output::OutputType;

use super::{backlog::Backlog, writes::Writes};
use crate::{
    Counters, Sink,
    output_settings::{self, duration, text},
};

const FIRST_RETRY: Duration = Duration::from_secs(15);
/// A try against a sink that is still bad delays the other outputs for a few seconds, so it must be rare.
const LONGEST_RETRY: Duration = Duration::from_mins(5);
/// An output whose sink stays bad is detached again sooner than this.
const DETACHMENT_MEMORY: Duration = Duration::from_mins(10);
const PROBATION: Duration = Duration::from_secs(8);
const CHECK_PERIOD: Duration = Duration::from_secs(5);
/// The defaults of `prometheus_write`'s `timeout` and of `kafka`'s `recovery-wait-time`.
const USUAL_WAIT: Duration = Duration::from_secs(10);
/// The collector carries out a change within this time.
const CHANGE_TIME: Duration = Duration::from_millis(300);

#[derive(Clone, Debug)]
enum Phase {
    Attached,
    /// It discards its messages.
    Detached(Detachment),
    /// It is attached again, and still has this fault in status.
    Probation {
        until: Instant,
        fault: Option<OutputFault>,
    },
}

#[derive(Clone, Debug)]
struct Detachment {
    since: Instant,
    retry_from: Instant,
    /// There is none while nothing is known of why an earlier operator detached it.
    fault: Option<OutputFault>,
    /// Whether the sink was seen to be away, so that its return will be seen too.
    was_sink_away: bool,
    /// With no more goroutines than this, the messages that waited for it have gone. An earlier operator's
    /// number is not known.
    drained_at: Option<u64>,
    is_drained: bool,
}

/// What it takes to close an output without blocking the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Closing {
    Safe,
    /// It must first be detached for a while.
    AfterDraining,
    /// It waits for its sink, and closing would wait as long.
    Stuck,
}

#[derive(Debug)]
pub struct Output {
    pub essence: Plugin,
    pub type_: OutputType,
    pub writes: Writes,
    /// The number of messages that it has been handed.
    pub offered: u64,
    /// Whether every subscription and input of its Pipeline writes to it.
    pub is_routed: bool,
    /// Its `offered` when it and its siblings were last taken to be level. One that has had no message has none.
    pub level: Option<u64>,
    /// The messages that it has been handed, and a sibling has not.
    pub lead: Option<Backlog>,
    /// The collector's goroutines when it last had no lead, and those of the connections made since.
    pub goroutines_before_lead: u64,
    /// Its `offered` when messages began to wait in the collector.
    pub offered_before_backlog: u64,
    /// Its `offered` when the number of those messages last rose.
    pub offered_at_last_rise: u64,
    /// Whether it is no longer desired in this form.
    pub is_leaving: bool,
    /// The number of its detachments since it was last well for long.
    pub detachments: u32,
    last_detached: Option<Instant>,
    phase: Phase,
    retry: RetryDelay,
    /// Since when the collector has had it in its detached form.
    stored_detached: Option<Instant>,
    sink: Option<Sink>,
    next_check: Instant,
}

/// `tcp` has no setting `name`, and ignores one.
fn counter_name<'a>(key: &'a PluginKey, output: &'a Plugin) -> &'a str {
    text(output, "name").filter(|_| output_settings::type_of(output) != Some(OutputType::Tcp)).unwrap_or(key.as_str())
}

impl Output {
    pub fn new(key: &PluginKey, stored: &Plugin, counters: &Counters, now: Instant) -> Option<Self> {
        let essence = output_settings::essence(key, stored);
        let type_ = output_settings::type_of(&essence)?;
        let mut output = Self {
            writes: Writes::new(type_, &essence, counters.output(type_, counter_name(key, &essence)), now),
            sink: Sink::of(key, &essence),
            essence,
            type_,
            offered: counters.offered(key),
            is_routed: false,
            level: None,
            lead: None,
            goroutines_before_lead: counters.goroutines,
            offered_before_backlog: counters.offered(key),
            offered_at_last_rise: counters.offered(key),
            is_leaving: false,
            detachments: 0,
            last_detached: None,
            phase: Phase::Attached,
            retry: RetryDelay::new(FIRST_RETRY, LONGEST_RETRY),
            stored_detached: None,
            next_check: now,
        };
        if output_settings::is_detached(stored) {
            output.detach(None, None, now);
        }
        Some(output)
    }

    pub fn note_stored(&mut self, stored: &Plugin, now: Instant) {
        self.stored_detached = self.stored_detached.or(Some(now)).filter(|_| output_settings::is_detached(stored));
    }

    /// Takes in one poll, and returns whether messages have reached the output since the last.
    pub fn observe(&mut self, key: &PluginKey, counters: &Counters, now: Instant) -> bool {
        let was_offered = counters.offered(key) > self.offered;
        self.offered = counters.offered(key);
        let counts = counters.output(self.type_, counter_name(key, &self.essence));
        self.writes.observe(counts, was_offered, self.stored_detached.is_some(), now);
        if let Phase::Detached(detachment) = &mut self.phase {
            detachment.is_drained |= detachment.drained_at.is_some_and(|limit| counters.goroutines <= limit);
        }
        self.advance(now);
        was_offered
    }

    fn advance(&mut self, now: Instant) {
        let waits_for_ever = self.waits_for_ever();
        match &mut self.phase {
            Phase::Probation { until, .. } if *until <= now => self.phase = Phase::Attached,
            Phase::Attached | Phase::Probation { .. } => {}
            Phase::Detached(detachment) => {
                detachment.was_sink_away |= self.writes.is_sink_away();
                if let Some(fault) = self.writes.health(now).fault() {
                    detachment.fault = Some(fault.clone());
                }
                let is_promising = if detachment.was_sink_away {
                    !self.writes.is_sink_away()
                } else {
                    let has_backlog = waits_for_ever && detachment.drained_at.is_some() && !detachment.is_drained;
                    detachment.retry_from <= now && !has_backlog
                };
                if !self.is_leaving && (is_promising || now - detachment.since >= LONGEST_RETRY) {
                    // The delay is for tries without evidence, so an outage that has ended does not lengthen it.
                    if detachment.was_sink_away && is_promising {
                        self.retry.reset();
                    }
                    self.phase = Phase::Probation { until: now + PROBATION, fault: detachment.fault.take() };
                }
            }
        }
    }

    /// Allows for new goroutines that are not waiting messages.
    pub fn allow_for_goroutines(&mut self, added: u64) {
        self.goroutines_before_lead += added;
        if let Phase::Detached(Detachment { drained_at: Some(limit), .. }) = &mut self.phase {
            *limit += added;
        }
    }

    /// Counts its lead anew from here.
    pub fn forget_lead(&mut self) {
        self.level = self.level.map(|_| self.offered);
        self.lead = None;
    }

    /// Whether a message waits for this output without any time limit. The limit of `clickhouse` is for one row, and
    /// the rows of all messages wait one after another (`clickhouse_output.go`, `enqueueRows`).
    pub fn waits_for_ever(&self) -> bool {
        matches!(self.type_, OutputType::Tcp | OutputType::Udp | OutputType::Influxdb | OutputType::Clickhouse)
    }

    /// Whether its counters or its sink show that each message waits until it times out.
    pub fn times_out(&self) -> bool {
        let timeouts = self.writes.failure() == Some(WriteFailure::Timeout);
        timeouts && self.writes.sink_fault().is_some()
    }

    pub fn can_detach(&self) -> bool {
        output_settings::can_detach(self.type_) && !self.is_detached()
    }

    pub fn is_detached(&self) -> bool {
        matches!(self.phase, Phase::Detached(_))
    }

    pub fn is_on_probation(&self) -> bool {
        matches!(self.phase, Phase::Probation { .. })
    }

    pub fn is_attached(&self) -> bool {
        matches!(self.phase, Phase::Attached)
    }

    pub fn is_suspect(&self) -> bool {
        self.is_on_probation() || self.writes.is_troubled()
    }

    /// Takes it off the path. Once the collector has `drained_at` goroutines or fewer, its backlog has gone.
    pub fn detach(&mut self, fault: Option<OutputFault>, drained_at: Option<u64>, now: Instant) {
        if self.last_detached.is_some_and(|earlier| now - earlier > DETACHMENT_MEMORY) {
            self.detachments = 0;
            self.retry.reset();
        }
        self.last_detached = Some(now);
        self.detachments += 1;
        self.lead = None;
        self.phase = Phase::Detached(Detachment {
            since: now,
            retry_from: now + self.retry.advance(),
            fault: self.health(now).fault().cloned().or(fault),
            was_sink_away: self.writes.is_sink_away(),
            drained_at,
            is_drained: false,
        });
    }

    /// Puts it back at once, since another output seems to have been the cause.
    pub fn acquit(&mut self, now: Instant) {
        if matches!(&self.phase, Phase::Detached(detachment) if !detachment.was_sink_away) {
            self.phase = Phase::Probation { until: now + PROBATION, fault: Some(OutputFault::SinkTooSlow) };
        }
    }

    /// Returns the sink, if it is time to check it.
    pub fn begin_check(&mut self, now: Instant) -> Option<Sink> {
        let is_needed = self.writes.needs_check(now) || self.is_detached() || self.lead.is_some();
        let sink = self.sink.as_ref().filter(|_| is_needed && self.next_check <= now)?;
        self.next_check = now + CHECK_PERIOD;
        Some(sink.clone())
    }

    pub fn end_check(&mut self, sink: &Sink, result: Result<(), SinkFault>, now: Instant) {
        if self.sink.as_ref() == Some(sink) {
            self.writes.note_check(result, now);
            self.advance(now);
        }
    }

    pub fn health(&self, now: Instant) -> OutputHealth {
        match &self.phase {
            Phase::Attached => self.writes.health(now),
            Phase::Detached(Detachment { fault, .. }) | Phase::Probation { fault, .. } => {
                fault.clone().map_or(OutputHealth::Unjudged, OutputHealth::Failing)
            }
        }
    }

    pub fn closing(&self, now: Instant) -> Closing {
        let is_silent = self.writes.sink_fault() == Some(SinkFault::Silent);
        let drain_time = match (self.type_, &self.phase) {
            // It closes for good only if its worker is idle (`prometheus_write_output.go:549`).
            (OutputType::PrometheusWrite, _) => self.longest_request(),
            (OutputType::Tcp, Phase::Detached(it)) if !it.is_drained && !it.was_sink_away => return Closing::Stuck,
            (type_, _) if is_silent && output_settings::can_detach(type_) => return Closing::Stuck,
            (OutputType::Kafka, _) if self.is_suspect() => {
                duration(&self.essence, "recovery-wait-time").unwrap_or(USUAL_WAIT)
            }
            _ => return Closing::Safe,
        };
        let is_drained = self.stored_detached.is_some_and(|since| now - since > drain_time + CHANGE_TIME);
        if is_drained { Closing::Safe } else { Closing::AfterDraining }
    }

    /// How long a request that is under way may still take.
    fn longest_request(&self) -> Duration {
        let timeout = duration(&self.essence, "timeout").unwrap_or(USUAL_WAIT);
        let may_hang = matches!(self.writes.sink_fault(), Some(SinkFault::Silent | SinkFault::Unreachable));
        if may_hang || self.is_detached() {
            return timeout;
        }
        (self.writes.last_request_time().unwrap_or(CHANGE_TIME) * 2).min(timeout)
    }
}
