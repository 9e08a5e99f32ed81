//! Whether one output's writes arrive, judged from its counters and from checks of its sink.

use std::time::{Duration, Instant};

use fleet_model::{
    config::Plugin,
    output::{OutputFault, OutputHealth, SinkFault, WriteFailure},
};
use fleet_resources::output::OutputType;

use crate::{OutputCounts, output_settings::duration};

/// After this long without evidence, an earlier operator's verdict no longer stands.
const JUDGING_TIME: Duration = Duration::from_secs(30);
/// One failure counts if no write has succeeded this long after it.
const FAILURE_PATIENCE: Duration = Duration::from_secs(15);
/// A failing output shows in the counters again within its flush interval and this.
const MARGIN: Duration = Duration::from_secs(3);
/// How long a new output may write nothing, beyond its flush interval.
const FIRST_WRITE_PATIENCE: Duration = Duration::from_secs(10);
/// Processors may pass only rare events, so an output that has written before gets this long.
const NEXT_WRITE_PATIENCE: Duration = Duration::from_mins(5);
/// The end of a stream's first values is a message too, and gives nothing to write.
const UNWRITTEN_POLLS: u32 = 3;

/// Something that was seen at one poll or more.
#[derive(Clone, Copy, Debug)]
struct Run {
    first: Instant,
    last: Instant,
    polls: u32,
}

impl Run {
    fn extend(run: Option<Self>, now: Instant) -> Self {
        let first = run.map_or(now, |run| run.first);
        Self { first, last: now, polls: run.map_or(1, |run| run.polls.saturating_add(1)) }
    }
}

#[derive(Debug)]
pub struct Writes {
    type_: OutputType,
    /// How long the output may keep data, or wait to connect again, without any sign in its counters.
    period: Duration,
    since: Instant,
    counts: Option<OutputCounts>,
    last_write: Option<Instant>,
    /// The polls since the last write at which messages had been offered.
    unwritten: Option<Run>,
    failures: Option<(WriteFailure, Run)>,
    check: Option<Result<(), SinkFault>>,
    /// Whether the sink has ever answered the operator, which shows that no firewall is in the way.
    has_answered: bool,
    /// When a check showed that the sink was back, unless a write has proved it since.
    back_since: Option<Instant>,
}

fn period(type_: OutputType, output: &Plugin) -> Duration {
    let (setting, default_seconds) = match type_ {
        OutputType::PrometheusWrite => ("interval", 10),
        OutputType::Otlp => ("interval", 5),
        OutputType::Clickhouse => ("flush-timer", 5),
        OutputType::Prometheus => ("expiration", 60),
        OutputType::Kafka => ("flush-frequency", 0),
        OutputType::Tcp => ("retry-interval", 2),
        OutputType::Nats | OutputType::Jetstream => ("connect-time-wait", 2),
        OutputType::File | OutputType::Influxdb | OutputType::Udp => return Duration::ZERO,
    };
    duration(output, setting).unwrap_or(Duration::from_secs(default_seconds))
}

impl Writes {
    pub fn new(type_: OutputType, output: &Plugin, counts: Option<&OutputCounts>, now: Instant) -> Self {
        Self {
            type_,
            period: period(type_, output),
            since: now,
            counts: counts.cloned(),
            last_write: None,
            unwritten: None,
            failures: None,
            check: None,
            has_answered: false,
            back_since: None,
        }
    }

    /// Takes in one poll. `was_offered` says whether messages have reached the output since the last.
    pub fn observe(&mut self, counts: Option<&OutputCounts>, was_offered: bool, is_detached: bool, now: Instant) {
        let before = std::mem::replace(&mut self.counts, counts.cloned()).unwrap_or_default();
        let Some(counts) = counts else { return };
        // A detached output fails by design. Only `tcp` goes on trying its sink.
        if is_detached && self.type_ != OutputType::Tcp {
            self.unwritten = None;
            self.failures = None;
            return;
        }
        let has_risen =
            |(kind, count): &(&WriteFailure, &u64)| **count > before.failures.get(kind).copied().unwrap_or(0);
        if let Some((kind, _)) = counts.failures.iter().find(has_risen) {
            let kind = self.failures.map_or(*kind, |(first, _)| first.min(*kind));
            self.failures = Some((kind, Run::extend(self.failures.map(|(_, run)| run), now)));
        }
        let has_written = match self.type_ {
            OutputType::Tcp => was_offered && !is_detached && self.failures.is_none(),
            OutputType::Prometheus => counts.written > 0,
            _ => counts.written > before.written,
        };
        if has_written {
            self.last_write = Some(now);
            self.unwritten = None;
            self.back_since = None;
            // A write outweighs a failed check, unless that shows a sink which answers too slowly to keep up.
            self.check.take_if(|check| self.type_ != OutputType::Nats && *check != Err(SinkFault::Silent));
        } else if was_offered && self.type_ != OutputType::Tcp {
            self.unwritten = Some(Run::extend(self.unwritten, now));
        }
        // `tcp` keeps dialling without any data, so the end of its failures is enough.
        let has_recovered = |run: &Run| self.type_ == OutputType::Tcp || self.last_write > Some(run.last);
        if self.failures.is_some_and(|(_, run)| now - run.last > self.period + MARGIN && has_recovered(&run)) {
            self.failures = None;
        }
    }

    /// NATS counts a message as sent once it is in the client's buffer, so only a check shows an outage.
    pub fn needs_check(&self, now: Instant) -> bool {
        self.type_ == OutputType::Nats
            || self.last_write.is_none()
            || self.failures.is_some()
            || self.check.is_some_and(|check| check.is_err())
            || self.unwritten.is_some_and(|run| now - run.first > self.period + MARGIN)
    }

    pub fn note_check(&mut self, result: Result<(), SinkFault>, now: Instant) {
        if result.is_ok() && self.sink_fault().is_some() {
            // The sink is back, and there may be no data to prove it with.
            self.failures = None;
            self.unwritten = None;
            self.back_since = Some(now);
        }
        self.has_answered |= result.is_ok();
        self.check = Some(result);
    }

    /// A failed check counts only if it cannot be put down to a firewall between the operator and the sink.
    pub fn sink_fault(&self) -> Option<SinkFault> {
        let fault = self.check?.err()?;
        let is_contradicted = self.last_write.is_some() && self.unwritten.is_none() && self.failures.is_none();
        (self.has_answered || (fault != SinkFault::Unreachable && !is_contradicted)).then_some(fault)
    }

    pub fn failure(&self) -> Option<WriteFailure> {
        self.failures.map(|(kind, _)| kind)
    }

    /// Whether anything speaks against the sink, even if that is not yet enough for status.
    pub fn is_troubled(&self) -> bool {
        self.failures.is_some() || self.sink_fault().is_some()
    }

    /// Whether the sink is known to be away, by a sign that goes on while the output is detached.
    pub fn is_sink_away(&self) -> bool {
        // A write of `tcp` fails only when its connection breaks. After a short outage, no dial fails as well.
        let has_lost_connection = matches!(self.failure(), Some(WriteFailure::NoConnection | WriteFailure::Rejected));
        self.sink_fault().is_some() || (self.type_ == OutputType::Tcp && has_lost_connection)
    }

    pub fn last_request_time(&self) -> Option<Duration> {
        self.counts.as_ref()?.last_write
    }

    fn can_show_arrival(&self) -> bool {
        !matches!(self.type_, OutputType::Prometheus | OutputType::Influxdb | OutputType::Udp)
    }

    pub fn awaits_first_write(&self) -> bool {
        self.can_show_arrival() && self.last_write.is_none()
    }

    pub fn health(&self, now: Instant) -> OutputHealth {
        let can_show_arrival = self.can_show_arrival();
        match self.fault(now) {
            Some(fault) => OutputHealth::Failing(fault),
            None if let Some(since) = self.back_since.filter(|_| can_show_arrival && self.counts.is_some()) => {
                if now - since < JUDGING_TIME { OutputHealth::Unjudged } else { OutputHealth::Unknown }
            }
            None if can_show_arrival && self.last_write.is_some() => OutputHealth::Delivering,
            None if (!can_show_arrival || self.counts.is_none())
                && (self.check.is_some() || self.last_write.is_some()) =>
            {
                OutputHealth::Unknown
            }
            None if now - self.since < JUDGING_TIME || self.is_idle_after_writing() => OutputHealth::Unjudged,
            None => OutputHealth::Unknown,
        }
    }

    /// Whether it wrote under an earlier operator, and has had nothing to write since.
    fn is_idle_after_writing(&self) -> bool {
        self.counts.as_ref().is_some_and(|counts| counts.written > 0) && self.unwritten.is_none()
    }

    fn fault(&self, now: Instant) -> Option<OutputFault> {
        if let Some(fault) = self.sink_fault() {
            return Some(OutputFault::SinkUnavailable(fault));
        }
        if let Some((kind, run)) = self.failures {
            let is_unanswered = self.last_write < Some(run.first) && now - run.first >= FAILURE_PATIENCE;
            return (run.polls > 1 || is_unanswered).then_some(OutputFault::WritesFail(kind));
        }
        let patience = self.period + if self.last_write.is_some() { NEXT_WRITE_PATIENCE } else { FIRST_WRITE_PATIENCE };
        let unwritten = self.unwritten.filter(|run| run.polls >= UNWRITTEN_POLLS && run.last - run.first >= patience);
        unwritten.map(|_| OutputFault::NothingWritten)
    }
}
