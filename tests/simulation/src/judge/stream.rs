//! The checks on one subscription of one device.

use std::{
    fmt,
    time::{Duration, Instant},
};

use fleet_model::{
    Ordinal, SubscriptionKey, TargetKey,
    health::{Cause, StreamHealth},
};

use super::{Check, Situation, allowances::Allowances};
use crate::{Condition, Event, OpenStream, fleet, log::Log};

/// Status may be wrong for three sample intervals and 15 s.
const STATUS_LAG: Duration = Duration::from_secs(21);
/// A stream that has delivered for this long after a fault of its own must be left alone again.
const CONVALESCENCE: Duration = Duration::from_secs(40);

/// How long the operator's backoff may keep a device waiting that has come out of this condition.
fn backoff_after(condition: Condition) -> Duration {
    match condition {
        Condition::Healthy => Duration::ZERO,
        Condition::Down | Condition::Silent => Duration::from_secs(75),
        Condition::Mute | Condition::RefusesPath => Duration::from_mins(6),
        // The devices that refuse take turns, about one a minute.
        Condition::OtherPassword => Duration::from_mins(25),
        Condition::Hung => Duration::from_mins(35),
    }
}

/// A stream that the device has open.
struct Seen {
    id: u64,
    /// Whether the user's wish or the device's own fault has called for its end.
    may_end: bool,
    is_frozen: bool,
}

pub struct WatchedStream {
    device: usize,
    subscription: usize,
    target: TargetKey,
    key: SubscriptionKey,
    condition: Condition,
    open: Vec<Seen>,
    /// The pod that has been given the Target.
    holder: Option<Ordinal>,
    has_streamed: bool,
    /// How often an edit of the profile may still end the stream.
    reconnects_owed: usize,
    /// The last time at which it did as the user wants, or could not.
    last_right: Instant,
    /// The last time at which the operator was given a new task, or a reason to hold back.
    last_excused: Instant,
    /// How much longer the device's own faults may keep it dark.
    backoff: Duration,
    /// The last time at which a pod had to let go of the device. A dial from before may still be under way.
    last_released: Option<Instant>,
    /// The last time at which two pods had been given the Target.
    last_overlap: Option<Instant>,
    /// The last time at which the device was at fault, or had not got over that yet.
    last_troubled: Option<Instant>,
    /// The last time at which its status was true, or at which the truth changed.
    status_right: Instant,
    status: Option<StreamHealth>,
    is_flowing: bool,
    is_well: bool,
}

impl WatchedStream {
    pub fn new(device: usize, subscription: usize, now: Instant) -> Self {
        Self {
            device,
            subscription,
            target: fleet::target(device),
            key: fleet::subscriptions()[subscription].clone(),
            condition: Condition::Healthy,
            open: Vec::new(),
            holder: None,
            has_streamed: false,
            reconnects_owed: 0,
            last_right: now,
            last_excused: now,
            backoff: Duration::ZERO,
            last_released: None,
            last_overlap: None,
            last_troubled: None,
            status_right: now,
            status: None,
            is_flowing: false,
            is_well: false,
        }
    }

    pub fn is_well(&self) -> bool {
        self.is_well
    }

    pub fn note_event(&mut self, event: &Event, now: Instant) {
        match event {
            Event::Become(devices, condition) if devices.contains(&self.device) => {
                self.note_trouble(self.condition, now);
                let is_spared = *condition == Condition::RefusesPath && self.subscription == 0;
                self.condition = if is_spared { Condition::Healthy } else { *condition };
            }
            Event::FreezeStreams(devices) if devices.contains(&self.device) => {
                self.note_trouble(Condition::Down, now);
                self.open.iter_mut().for_each(|stream| stream.is_frozen = true);
            }
            Event::Deselect(devices) if devices.contains(&self.device) => {
                self.open.iter_mut().for_each(|stream| stream.may_end = true);
                self.has_streamed = false;
                self.last_excused = now;
            }
            Event::EditSubscription if self.subscription == 0 => self.last_excused = now,
            Event::EditProfile => {
                self.reconnects_owed += 1;
                self.last_excused = now;
            }
            _ => {}
        }
    }

    fn note_trouble(&mut self, condition: Condition, now: Instant) {
        if condition != Condition::Healthy {
            self.last_troubled = Some(now);
            self.backoff = self.backoff.max(backoff_after(condition));
            self.last_excused = now;
        }
    }

    pub fn check(
        &mut self,
        situation: &Situation<'_>,
        allowances: &Allowances,
        log: Log,
    ) -> Result<(), (Check, &'static str)> {
        let now = situation.now;
        let is_own = |stream: &&OpenStream| {
            stream.device == self.device && (*stream.path == *fleet::REFUSABLE_PATH) == (self.subscription == 1)
        };
        let open: Vec<_> = situation.streams.iter().filter(is_own).collect();
        self.note_trouble(self.condition, now);
        self.check_ends(&open, situation, allowances, log)?;
        if !situation.script.stops_first && situation.is_on_two_pods(&self.target) {
            self.last_overlap = Some(now);
        }
        let is_moving = self.last_overlap.is_some_and(|overlap| now - overlap < allowances.refill());
        // A move that is called off may leave a dial under way, so either stream may be the one that ends.
        self.open.iter_mut().for_each(|stream| stream.may_end |= is_moving);
        if open.is_empty() && self.has_streamed && situation.script.must_be_gapless() {
            return Err((Check::Gap, "has no stream"));
        }
        if open.len() > 1 && !is_moving && !allowances.may_double() && !allowances.has_collector_just_ended() {
            return Err((Check::Doubled, "is open twice"));
        }

        let was_flowing = self.is_flowing;
        self.is_flowing = self.condition != Condition::Mute && self.open.iter().any(|stream| !stream.is_frozen);
        self.has_streamed |= self.is_flowing && situation.intent.selected.contains(&self.device);
        if self.is_flowing != was_flowing {
            self.status_right = now;
        }
        self.check_delivery(&open, situation, allowances)?;
        self.check_status(situation, allowances, log)?;
        self.is_well = self.last_right == now && self.status_right == now && self.is_flowing == was_flowing;
        Ok(())
    }

    fn check_ends(
        &mut self,
        open: &[&OpenStream],
        situation: &Situation<'_>,
        allowances: &Allowances,
        log: Log,
    ) -> Result<(), (Check, &'static str)> {
        let now = situation.now;
        let holder = situation.holder(&self.target).map(|(pod, _)| pod);
        let is_troubled = self.last_troubled.is_some_and(|troubled| now - troubled < CONVALESCENCE);
        if is_troubled && (!self.is_flowing || situation.is_on_two_pods(&self.target)) {
            self.last_troubled = Some(now);
        }
        let may_all_end = is_troubled || allowances.has_collector_just_ended() || allowances.may_double();
        let is_released =
            !situation.intent.selected.contains(&self.device) || allowances.may_move() || allowances.has_uneven_rates();
        if std::mem::replace(&mut self.holder, holder).is_some_and(|earlier| Some(earlier) != holder) && is_released {
            self.last_released = Some(now);
        }
        let was_released = self.last_released.is_some_and(|released| now - released < allowances.refill());
        for seen in &mut self.open {
            seen.may_end |= self.last_released == Some(now);
            let is_suspected = holder.is_some_and(|pod| allowances.may_restart_streams_of(pod));
            match open.iter().find(|stream| stream.id == seen.id) {
                Some(stream) => seen.may_end |= stream.path != situation.intent.paths[self.subscription],
                None if seen.may_end || seen.is_frozen || may_all_end || is_suspected => {
                    log.write(now, format_args!("{} of {} ends", self.key, self.target));
                }
                None if self.reconnects_owed > 0 => {
                    self.reconnects_owed -= 1;
                    log.write(now, format_args!("{} of {} is dialled anew", self.key, self.target));
                }
                None => return Err((Check::Restart, "was ended for no reason")),
            }
        }
        self.open.retain(|seen| open.iter().any(|stream| stream.id == seen.id));
        for stream in open {
            if !self.open.iter().any(|seen| seen.id == stream.id) {
                log.write(now, format_args!("{} of {} opens", self.key, self.target));
                self.open.push(Seen { id: stream.id, may_end: was_released || holder.is_none(), is_frozen: false });
            }
        }
        Ok(())
    }

    fn check_delivery(
        &mut self,
        open: &[&OpenStream],
        situation: &Situation<'_>,
        allowances: &Allowances,
    ) -> Result<(), (Check, &'static str)> {
        let now = situation.now;
        let holder = situation.holder(&self.target);
        let is_wanted = situation.intent.selected.contains(&self.device);
        let has_path = open.iter().any(|stream| stream.path == situation.intent.paths[self.subscription]);
        let delivers = self.is_flowing && has_path && holder.is_some_and(|(_, record)| record.has_output);
        let is_right = if is_wanted {
            delivers || self.condition != Condition::Healthy
        } else {
            open.is_empty() || allowances.may_double()
        };
        if is_right {
            self.last_right = now;
        }
        if holder.is_some_and(|(pod, _)| allowances.suspects_output_of(pod)) {
            self.last_excused = now;
        }
        if self.last_troubled.is_none_or(|troubled| now - troubled > CONVALESCENCE) {
            self.backoff = Duration::ZERO;
        }
        let since = self.last_right.max(self.last_excused).max(allowances.last_blocked());
        if is_right || now - since <= self.backoff + allowances.refill_of(self.has_streamed) {
            return Ok(());
        }
        Err(if is_wanted { (Check::Dark, "does not deliver") } else { (Check::Unwanted, "is still open") })
    }

    fn check_status(
        &mut self,
        situation: &Situation<'_>,
        allowances: &Allowances,
        log: Log,
    ) -> Result<(), (Check, &'static str)> {
        let now = situation.now;
        let status = situation.statuses.targets.get(&self.target).and_then(|health| health.streams.get(&self.key));
        if self.status.as_ref() != status {
            log.write(now, format_args!("{self} has the status {status:?}"));
            self.status = status.cloned();
        }
        let says_hung = status.and_then(StreamHealth::fault).is_some_and(|fault| fault.cause == Cause::DeviceHangs);
        if says_hung && !situation.script.ever_hangs(self.device) {
            return Err((Check::Status, "is said to hang, and never did"));
        }
        let says_flowing = status.is_some_and(StreamHealth::is_flowing);
        if says_flowing == self.is_flowing || !situation.intent.selected.contains(&self.device) {
            self.status_right = now;
        }
        let since = self.status_right.max(allowances.status_due_from());
        if now.saturating_duration_since(since) <= STATUS_LAG {
            return Ok(());
        }
        Err((Check::Status, if says_flowing { "is dark, and said to flow" } else { "flows, and is said not to" }))
    }
}

impl fmt::Display for WatchedStream {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} of {}", self.key, self.target)
    }
}
