//! The life of one stream, judged from the collector's counters.
//!
//! The collector retries a stream that ends every few seconds for ever, and never restarts one that is mute.
//! So a stream that needs a pause or a new start is *parked*: it leaves its target's list, and returns later.

use std::time::{Duration, Instant};

use fleet_model::{
    RetryDelay,
    config::Cadence,
    health::{Cause, Fault, StreamHealth},
};

use super::rate::RateMeter;
use crate::{StreamCounts, device_errors};

const SHORTEST_SILENCE: Duration = Duration::from_secs(15);
/// A stream whose data is never due must still end its first values with a response.
const FIRST_ANSWER_PATIENCE: Duration = Duration::from_mins(1);
/// A restart would only make a slow device start over, so a stream that has never answered gets this long.
const FIRST_ANSWER_LIMIT: Duration = Duration::from_mins(5);
const FIRST_RETRY: Duration = Duration::from_secs(4);
/// Routers ration calls, and each one costs a login.
const LONGEST_RETRY: Duration = Duration::from_mins(5);
/// Each try of such a stream ends the device's other one for a moment.
const ONE_STREAM_RETRY: Duration = Duration::from_mins(30);
/// A second failure within this time is no accident.
const STRIKE_MEMORY: Duration = Duration::from_secs(30);
/// The collector's own retry shows within this long after its timer.
const RETRY_MARGIN: Duration = Duration::from_secs(2);
/// A stream that has not answered after this long may be closed, which only a further call can tell.
const DOUBT_AFTER: Duration = Duration::from_secs(2);
/// A recovered stream need not wait for a second sample that is further off than this.
const LONGEST_PROOF: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Phase {
    /// The collector does not run it, because the target is not connected or does not list it yet.
    NotStarted,
    /// The collector has asked the device, and no data has come.
    Opening {
        since: Instant,
    },
    Flowing,
    /// It has ended once. The collector gets one retry of its own.
    Interrupted {
        since: Instant,
        was_flowing: bool,
    },
    /// Data has come after a fault. That counts once it lasts, so that status does not flap.
    Recovering {
        since: Instant,
    },
    /// It is open and silent, and is parked for a new start at this time.
    Mute {
        restart_at: Instant,
    },
    /// It is off its target's list.
    Parked {
        until: Instant,
    },
}

/// Whether a stream may be closed without the collector having said so.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Doubt {
    None,
    Unsettled,
    /// It is shown as closed, and was open when the collector was asked. Only asking again would tell of its end.
    Refuted,
}

/// What is wrong with a stream, until it has recovered.
#[derive(Debug)]
struct Trouble {
    health: StreamHealth,
    retry: RetryDelay,
}

/// What one poll shows about one stream.
pub struct Evidence<'a> {
    /// Whether the target is connected, and the collector has started this stream on it.
    pub started: bool,
    pub counts: StreamCounts,
    /// The target's one error.
    pub error: Option<&'a Fault>,
    /// Whether it is open, as of the target's last change of state.
    pub shown_open: bool,
    /// Whether it is open now. This is known only if it was asked for, and the manager is not busy.
    pub open: Option<bool>,
    /// Whether another stream of the target has not failed since the last poll.
    pub has_unharmed_sibling: bool,
    /// How long the collector waits before it retries a stream.
    pub retry_timer: Duration,
}

#[derive(Debug)]
pub struct Stream {
    cadence: Cadence,
    phase: Phase,
    seen: StreamCounts,
    /// The responses since it was last opened, up to two. The first may be just the end of an empty answer.
    responses: u8,
    /// The last poll at which a response had come, or else when it was opened.
    last_response: Instant,
    /// When it last failed in a way that might be a refusal.
    strike: Option<Instant>,
    doubt: Doubt,
    trouble: Option<Box<Trouble>>,
    pub meter: RateMeter,
}

impl Stream {
    /// `last_known` is what an earlier operator or another pod knew. Its fault stands until the stream recovers.
    pub fn new(cadence: Cadence, evidence: &Evidence<'_>, last_known: Option<&StreamHealth>, now: Instant) -> Self {
        let mut stream = Self {
            cadence,
            phase: Phase::NotStarted,
            seen: evidence.counts,
            responses: 0,
            last_response: now,
            strike: None,
            doubt: Doubt::None,
            trouble: None,
            meter: RateMeter::default(),
        };
        if let Some(health @ (StreamHealth::Stale(_) | StreamHealth::Refused(_))) = last_known {
            stream.note_trouble(health.clone());
        }
        // The collector can show an open stream as closed for good, when an older state overwrites that of its first
        // response (`targets_manager.go:553,857`). The next poll asks about a stream that is in such doubt.
        let seems_open = evidence.shown_open || last_known == Some(&StreamHealth::Flowing);
        let has_delivered = evidence.counts.responses > 0 && (seems_open || !cadence.stays_open());
        if evidence.started && has_delivered && stream.trouble.is_none() {
            stream.phase = Phase::Flowing;
            stream.responses = 2;
        } else if evidence.started {
            stream.phase = Phase::Opening { since: now };
        }
        stream
    }

    /// Other settings, or an edited subscription, deserve a fresh start.
    pub fn start_afresh(&mut self, cadence: Cadence) {
        self.cadence = cadence;
        self.strike = None;
        if self.trouble.take().is_some() {
            self.phase = Phase::NotStarted;
        }
    }

    pub fn cadence(&self) -> Cadence {
        self.cadence
    }

    pub fn has_failed(&self, counts: StreamCounts) -> bool {
        counts.failures > self.seen.failures
    }

    /// Takes in one poll, and returns whether the stream is in another phase now.
    pub fn observe(&mut self, evidence: &Evidence<'_>, now: Instant) -> bool {
        let before = self.phase;
        let new_responses = evidence.counts.responses.saturating_sub(self.seen.responses);
        let failed = self.has_failed(evidence.counts);
        self.seen = evidence.counts;
        self.meter.observe(new_responses, self.cadence.interval(), now);
        self.doubt = Doubt::None;
        if self.is_parked() {
            // A busy manager may leave a mute stream open for long enough that it speaks again.
            let speaks_again = self.cause() == Some(Cause::NoData) && evidence.started && new_responses > 0 && !failed;
            if speaks_again {
                self.last_response = now;
                self.recover();
            }
            return speaks_again;
        }
        if !evidence.started {
            self.phase = Phase::NotStarted;
            return self.phase != before;
        }
        if self.phase == Phase::NotStarted {
            self.open(now);
        }
        if failed {
            self.responses = 0;
        }
        if new_responses > 0 {
            self.responses = u64::from(self.responses).saturating_add(new_responses).min(2).try_into().unwrap_or(2);
            self.last_response = now;
        }
        if failed {
            self.fail(evidence, now);
        } else {
            self.advance(new_responses > 0, evidence, now);
        }
        self.phase != before
    }

    fn open(&mut self, now: Instant) {
        self.phase = Phase::Opening { since: now };
        self.responses = 0;
        self.last_response = now;
    }

    fn has_data(&self) -> bool {
        self.responses >= if self.cadence.interval().is_some() { 2 } else { 1 }
    }

    fn advance(&mut self, responded: bool, evidence: &Evidence<'_>, now: Instant) {
        let closed = self.cadence.stays_open() && !responded && evidence.open == Some(false);
        let retry_time = evidence.retry_timer + RETRY_MARGIN;
        match self.phase {
            Phase::Interrupted { since, .. } if closed && now - since > retry_time => {
                let fault = Fault::new(Cause::StreamClosed, "the stream ended without an error");
                self.park(StreamHealth::Down(fault), now);
            }
            Phase::Interrupted { .. } if self.has_data() && (responded || evidence.open == Some(true)) => {
                self.deliver(now);
            }
            Phase::Interrupted { since, .. } if evidence.open == Some(true) && now - since > retry_time => {
                self.open(now);
            }
            Phase::Interrupted { since, .. } if !self.cadence.stays_open() && now - since > retry_time => {
                self.open(now);
            }
            // While the manager is busy, nothing tells whether the retry has worked.
            Phase::Interrupted { since, .. } if now - since > SHORTEST_SILENCE => {
                self.phase = Phase::Interrupted { since, was_flowing: false };
            }
            Phase::Interrupted { .. } => {}
            _ if closed => self.interrupt(now),
            Phase::Opening { .. } | Phase::Mute { .. } if responded && self.has_data() => self.deliver(now),
            Phase::Recovering { since } if now - since > retry_time && self.has_delivered_since(since) => {
                self.recover();
            }
            Phase::Mute { restart_at } if restart_at <= now => self.phase = Phase::Parked { until: now },
            _ if self.stale_at().is_some_and(|stale_at| stale_at <= now) => self.fall_mute(now),
            _ => {}
        }
        self.doubt = match self.phase {
            _ if !self.cadence.stays_open() => Doubt::None,
            Phase::Interrupted { .. } => Doubt::Unsettled,
            Phase::Opening { since } if now - since < DOUBT_AFTER => Doubt::None,
            _ if responded || evidence.shown_open => Doubt::None,
            Phase::Flowing if evidence.open == Some(true) => Doubt::Refuted,
            _ => Doubt::Unsettled,
        };
    }

    fn has_delivered_since(&self, time: Instant) -> bool {
        self.last_response > time || !matches!(self.cadence, Cadence::Sampled(interval) if interval <= LONGEST_PROOF)
    }

    fn deliver(&mut self, now: Instant) {
        // A device gives these verdicts before any data, so data disproves them.
        let is_disproved = matches!(
            self.cause(),
            None | Some(
                Cause::LoginRefused
                    | Cause::PermissionDenied
                    | Cause::RequestRefused
                    | Cause::EncodingRefused
                    | Cause::SessionLimit
            )
        );
        if is_disproved || matches!(self.phase, Phase::Mute { .. }) {
            self.recover();
        } else {
            self.phase = Phase::Recovering { since: now };
        }
    }

    fn recover(&mut self) {
        self.phase = Phase::Flowing;
        self.trouble = None;
    }

    fn interrupt(&mut self, now: Instant) {
        let was_flowing = matches!(self.phase, Phase::Flowing | Phase::Interrupted { was_flowing: true, .. });
        self.phase = Phase::Interrupted { since: now, was_flowing };
        self.doubt = if self.cadence.stays_open() { Doubt::Unsettled } else { Doubt::None };
    }

    fn fail(&mut self, evidence: &Evidence<'_>, now: Instant) {
        let fault = match evidence.error {
            Some(error) if device_errors::is_about_connection(error.cause) => return self.interrupt(now),
            Some(error) => error.clone(),
            // Only a first response clears the error. If all streams failed, the connection broke and is back.
            None if !evidence.has_unharmed_sibling => return self.interrupt(now),
            // Otherwise another stream opened just as this one ended.
            None => self.refusal().cloned().unwrap_or_else(|| {
                Fault::new(Cause::OneStreamPerConnection, "the device ends this stream whenever another one opens")
            }),
        };
        let is_second_strike = self.strike.replace(now).is_some_and(|earlier| now - earlier < STRIKE_MEMORY);
        let may_be_an_accident =
            matches!(fault.cause, Cause::OneStreamPerConnection | Cause::StreamClosed | Cause::Unexplained);
        if may_be_an_accident && !is_second_strike && self.trouble.is_none() {
            self.interrupt(now);
        } else {
            self.park(StreamHealth::Refused(fault), now);
        }
    }

    fn note_trouble(&mut self, health: StreamHealth) -> &mut Trouble {
        let retry = || RetryDelay::new(FIRST_RETRY, LONGEST_RETRY);
        let retry = self.trouble.take().map_or_else(retry, |earlier| earlier.retry);
        self.trouble.insert(Box::new(Trouble { health, retry }))
    }

    fn park(&mut self, health: StreamHealth, now: Instant) {
        let delay = self.note_trouble(health).retry.advance();
        let delay = if self.cause() == Some(Cause::OneStreamPerConnection) { ONE_STREAM_RETRY } else { delay };
        self.phase = Phase::Parked { until: now + delay };
    }

    fn fall_mute(&mut self, now: Instant) {
        let shortest_wait = match (self.responses, &self.trouble) {
            (0, None) => FIRST_ANSWER_LIMIT,
            (0, Some(_)) => FIRST_ANSWER_PATIENCE,
            _ => Duration::ZERO,
        };
        let fault = Fault::new(Cause::NoData, "the stream is open, and no data comes");
        let delay = self.note_trouble(StreamHealth::Stale(fault)).retry.advance();
        self.phase = Phase::Mute { restart_at: now + delay.max(shortest_wait) };
    }

    /// When its silence becomes a fault.
    fn stale_at(&self) -> Option<Instant> {
        let silence = self.cadence.interval().map(|interval| (interval * 3).max(SHORTEST_SILENCE));
        match self.phase {
            Phase::Opening { .. } => Some(self.last_response + silence.unwrap_or(FIRST_ANSWER_PATIENCE)),
            Phase::Flowing | Phase::Recovering { .. } => Some(self.last_response + silence?),
            _ => None,
        }
    }

    /// When it may next change phase without any news from the device.
    pub fn deadline(&self) -> Option<Instant> {
        match self.phase {
            Phase::Mute { restart_at: time } | Phase::Parked { until: time } => Some(time),
            _ => self.stale_at(),
        }
    }

    pub fn is_parked(&self) -> bool {
        matches!(self.phase, Phase::Parked { .. })
    }

    pub fn is_due_to_return(&self, now: Instant) -> bool {
        matches!(self.phase, Phase::Parked { until } if until <= now)
    }

    pub fn unpark(&mut self) {
        self.phase = Phase::NotStarted;
    }

    /// What came on the old connection does not count, so a slow login gets the patience of a first answer.
    pub fn note_new_connection(&mut self) {
        if matches!(self.phase, Phase::Flowing | Phase::Interrupted { .. }) {
            self.responses = 0;
        }
    }

    /// A device that has restarted may have changed its mind.
    pub fn hasten_return(&mut self, now: Instant) {
        if self.is_parked() && self.cause() != Some(Cause::LoginRefused) {
            self.phase = Phase::Parked { until: now };
        }
    }

    /// Whether it is being tried again, and the device has not had time to say anything.
    pub fn awaits_verdict(&self, now: Instant) -> bool {
        self.trouble.is_some()
            && match self.phase {
                Phase::NotStarted => true,
                Phase::Opening { since } => now - since < DOUBT_AFTER,
                _ => false,
            }
    }

    /// Whether news is likely within moments.
    pub fn is_changing(&self, now: Instant) -> bool {
        match self.phase {
            Phase::Opening { since } => now - since < SHORTEST_SILENCE && self.responses == 0,
            Phase::Interrupted { .. } => true,
            _ => !self.is_parked() && self.strike.is_some_and(|strike| now - strike < RETRY_MARGIN * 3),
        }
    }

    pub fn is_in_doubt(&self) -> bool {
        self.doubt != Doubt::None
    }

    pub fn has_unsettled_doubt(&self) -> bool {
        self.doubt == Doubt::Unsettled
    }

    pub fn is_flowing(&self) -> bool {
        self.phase == Phase::Flowing
    }

    pub fn has_trouble(&self) -> bool {
        self.trouble.is_some()
    }

    pub fn cause(&self) -> Option<Cause> {
        Some(self.trouble.as_ref()?.health.fault()?.cause)
    }

    fn refusal(&self) -> Option<&Fault> {
        match &self.trouble.as_ref()?.health {
            StreamHealth::Refused(fault) => Some(fault),
            _ => None,
        }
    }

    /// Its health while the target is connected. `waiting` says why it has not been started, if there is a reason.
    pub fn health(&self, waiting: Option<&Fault>) -> StreamHealth {
        match (&self.trouble, self.phase, waiting) {
            (Some(trouble), ..) => trouble.health.clone(),
            (None, Phase::Flowing, _) if self.cadence == Cadence::Once => StreamHealth::Finished,
            (None, Phase::Flowing | Phase::Interrupted { was_flowing: true, .. }, _) => StreamHealth::Flowing,
            (None, Phase::NotStarted, Some(fault)) => StreamHealth::Down(fault.clone()),
            (None, ..) => StreamHealth::Starting,
        }
    }
}

#[cfg(test)]
mod tests;
