//! The checks on the Output that sends to a sink, and on what it costs the other one.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use fleet_model::{Ordinal, output::OutputHealth};

use super::{Check, Situation, allowances::Allowances};
use crate::{Event, SinkCondition};

/// Status follows the sink within this time, and the other output is freed.
const LAG: Duration = Duration::from_secs(30);
/// Nothing but a new try shows that a deaf sink reads again, if the operator has lost sight of what waited for it.
const BLIND_RETRY: Duration = Duration::from_mins(6);
/// Every stream sends more often than this.
const FRESH: Duration = Duration::from_secs(5);
/// With fewer streams on a pod, too few messages wait to tell anything by.
const ENOUGH_STREAMS: usize = 2;

/// The messages that a pod's other output has not been given.
struct Withheld {
    count: u64,
    last_rise: Instant,
    rising_since: Instant,
}

pub struct WatchedSink {
    condition: SinkCondition,
    /// The last time at which status was true, or had an excuse.
    status_right: Instant,
    /// Whether the sink has been deaf while the operator or a pod restarted.
    is_out_of_sight: bool,
    was_deaf: bool,
    withheld: BTreeMap<Ordinal, Withheld>,
}

impl WatchedSink {
    pub fn new(now: Instant) -> Self {
        Self {
            condition: SinkCondition::Well,
            status_right: now,
            is_out_of_sight: false,
            was_deaf: false,
            withheld: BTreeMap::new(),
        }
    }

    pub fn note_event(&mut self, event: &Event, now: Instant) {
        if let Event::Sink(condition) = event {
            self.condition = *condition;
            self.status_right = now;
            self.was_deaf |= *condition == SinkCondition::Deaf;
        }
    }

    pub fn is_well(&self, now: Instant) -> bool {
        self.status_right == now
    }

    /// `all_flow` says whether enough streams deliver, and none is changing.
    pub fn check(
        &mut self,
        situation: &Situation<'_>,
        allowances: &Allowances,
        all_flow: bool,
    ) -> Result<(), (Check, &'static str)> {
        let now = situation.now;
        let is_blind = !allowances.is_calm();
        self.is_out_of_sight |= self.was_deaf && is_blind;
        let receives = situation.last_arrival.is_some_and(|arrival| now.saturating_duration_since(arrival) < FRESH);
        let is_true = match &situation.statuses.sink {
            Some(OutputHealth::Delivering) => receives && self.condition == SinkCondition::Well,
            Some(OutputHealth::Failing(_)) => self.condition != SinkCondition::Well,
            _ => false,
        };
        if is_true || is_blind || !all_flow || situation.streams.len() < ENOUGH_STREAMS * situation.records.len() {
            self.status_right = now;
        }
        let may_retry_late = self.is_out_of_sight && self.condition == SinkCondition::Well;
        if now - self.status_right > if may_retry_late { BLIND_RETRY } else { LAG } {
            return Err((Check::Status, "the Output's status and its sink disagree"));
        }
        for (pod, record) in situation.records {
            let withheld =
                self.withheld.entry(*pod).or_insert(Withheld { count: 0, last_rise: now, rising_since: now });
            if is_blind || !all_flow || now - withheld.last_rise > FRESH * 2 {
                withheld.rising_since = now;
            }
            if std::mem::replace(&mut withheld.count, record.withheld) < record.withheld {
                withheld.last_rise = now;
                if now - withheld.rising_since > LAG {
                    return Err((Check::Sibling, "a bad sink keeps messages from the other Output"));
                }
            }
        }
        Ok(())
    }
}
