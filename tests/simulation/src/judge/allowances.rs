//! The harm that the faults so far must do, even under a perfect operator that drives this collector.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use fleet_model::{Ordinal, pod::Exit};

use super::Situation;
use crate::{Condition, Event, Namespace, Script, fleet};

/// A pod is filled within this time, apart from the logins.
const REFILL: Duration = Duration::from_secs(10);
/// The operator may notice this much later that a pod has gone, or is back.
const NOTICING: Duration = Duration::from_secs(7);
/// The manager does nothing else while it waits for a silent device.
const SILENT_DIAL: Duration = Duration::from_secs(25);
/// A trial of the login that gets no answer holds up the next one.
const UNANSWERED_TRIAL: Duration = Duration::from_secs(3);
/// A hung device holds the manager until the pod is replaced.
const HUNG_DIAL: Duration = Duration::from_mins(1);
/// A change counts as lost after this long at most, and is then sent again.
const LOST_CHANGE: Duration = Duration::from_secs(20);
/// Where some devices refuse the password, it takes this long at most to find one that does not.
const FINDING_A_LOGIN: Duration = Duration::from_secs(80);
/// The first hold of an Output after the collector ran out of memory. Each further kill doubles it.
const FIRST_HOLD: Duration = Duration::from_secs(30);
/// A status whose write was denied is tried again within this time.
const WRITE_RETRY: Duration = Duration::from_secs(35);

/// A pod that ran out of memory, and whose Output is therefore under suspicion.
#[derive(Default)]
struct Suspicion {
    kills: u32,
    until: Option<Instant>,
}

pub struct Allowances {
    start: Instant,
    now: Instant,
    /// Each device's condition, and the conditions that it has left with the time at which it did.
    conditions: Vec<Condition>,
    past_conditions: Vec<(Condition, Instant)>,
    /// How long it takes to log in to every device, one after another.
    login_time: Duration,
    /// The pod of each change that was lost.
    lost_changes: Vec<Ordinal>,
    /// Until when an edit of the profile may keep the managers busy with logins.
    reconnecting_until: Instant,
    has_deselected: bool,
    /// Whether a device that may have streamed has changed its password, so that having streamed proves little.
    doubts_logins: bool,
    /// Since when each pod has been unavailable, and since when the operator could have done something about it.
    absences: BTreeMap<Ordinal, (Instant, Instant)>,
    suspicions: BTreeMap<Ordinal, Suspicion>,
    last_kill: Option<Instant>,
    /// The last time at which the operator could not have started a stream.
    last_blocked: Instant,
    /// The last time at which it could not have known or written the truth.
    last_blind: Instant,
    last_denied: Option<Instant>,
    /// The last time at which a pod that still collects may have been written off.
    last_split: Option<Instant>,
    /// While Targets have a reason to move, the last time at which they could not.
    moves_owed: Option<Instant>,
    /// The number of Targets that each pod has been given.
    given: Vec<usize>,
}

impl Allowances {
    pub fn new(script: &Script, now: Instant) -> Self {
        let pace = script.per_second.map_or(Duration::ZERO, |rate| Duration::from_secs(1) / rate.get());
        let logins = script.devices.iter().map(|device| device.login);
        Self {
            start: now,
            now,
            conditions: vec![Condition::Healthy; script.devices.len()],
            past_conditions: Vec::new(),
            // A trial's Subscribe is waited for too.
            login_time: logins.clone().map(|login| login + pace).chain(logins.max().map(|slowest| slowest * 2)).sum(),
            lost_changes: Vec::new(),
            reconnecting_until: now,
            has_deselected: false,
            doubts_logins: false,
            absences: BTreeMap::new(),
            suspicions: BTreeMap::new(),
            last_kill: None,
            last_blocked: now,
            last_blind: now,
            last_denied: None,
            last_split: None,
            moves_owed: None,
            given: Vec::new(),
        }
    }

    pub fn note_event(&mut self, event: &Event, now: Instant) {
        match event {
            Event::Become(devices, condition) => {
                for device in devices.clone() {
                    let before = std::mem::replace(&mut self.conditions[device], *condition);
                    self.past_conditions.push((before, now));
                }
                self.doubts_logins |= *condition == Condition::OtherPassword && now > self.start;
            }
            Event::LoseChanges { pod, count } => self.lost_changes.extend(std::iter::repeat_n(*pod, *count)),
            Event::EditProfile => self.reconnecting_until = now + self.refill() + self.login_time,
            Event::Deselect(_) => self.has_deselected = true,
            Event::Scale(_) | Event::Evict(_) | Event::RollOut => self.moves_owed = Some(now),
            Event::RestartOperator { .. } => {
                self.last_blocked = now;
                self.last_blind = now;
            }
            _ => {}
        }
    }

    pub fn update(&mut self, situation: &Situation<'_>) {
        let now = situation.now;
        self.now = now;
        self.note_kills(&situation.exits);
        self.note_absences(situation);
        let is_scattered = !situation.exits.is_empty() && !situation.script.waits_for_restart;
        if is_scattered || situation.kubernetes.is_rolling_out() {
            self.moves_owed = Some(now);
        }
        let is_waited_for = |(_, actionable): &(Instant, Instant)| now - *actionable < fleet::FAILOVER_AFTER + NOTICING;
        if !situation.operator_can_act || self.absences.values().any(is_waited_for) {
            self.last_blocked = now;
        }
        if !situation.operator_can_act || !self.absences.is_empty() {
            self.last_blind = now;
            self.moves_owed = self.moves_owed.and(Some(now));
        }
        if situation.statuses.denies(Namespace::Own, now) {
            self.last_denied = Some(now);
        }
        // Each move that begins or ends shows that the next has had to wait.
        let given = situation.records.values().map(|record| record.targets.len()).collect();
        let has_moved = std::mem::replace(&mut self.given, given) != self.given;
        if has_moved || situation.records.values().flat_map(|it| &it.targets).any(|it| situation.is_on_two_pods(it)) {
            self.moves_owed = self.moves_owed.and(Some(now));
        }
        // A pod that was written off must stay for a while, and be emptied, before Targets return to it.
        let moves_take = fleet::FAILOVER_AFTER + self.refill() * 2 + self.longest_hold();
        self.moves_owed.take_if(|since| now - *since > moves_take);
        for suspicion in self.suspicions.values_mut() {
            // An Output returns by an edit of the subscriptions, which waits for an idle manager.
            let restarted = (self.last_blind == now || now < self.reconnecting_until).then(|| now + suspicion.hold());
            suspicion.until = suspicion.until.filter(|until| now < *until).map(|until| restarted.unwrap_or(until));
        }
    }

    fn note_kills(&mut self, exits: &[(Ordinal, Exit)]) {
        for (pod, exit) in exits {
            self.last_kill = Some(self.now);
            if *exit == Exit::OutOfMemory {
                let suspicion = self.suspicions.entry(*pod).or_default();
                suspicion.kills += 1;
                suspicion.until = Some(self.now + suspicion.hold());
            }
        }
    }

    fn note_absences(&mut self, situation: &Situation<'_>) {
        let Situation { kubernetes, now, .. } = *situation;
        let is_absent = |pod: &Ordinal| kubernetes.ordinals().contains(pod) && !kubernetes.is_available(*pod);
        let can_fail_over = situation.operator_can_act && !(0..kubernetes.replicas).all(|pod| is_absent(&pod));
        self.absences.retain(|pod, _| is_absent(pod));
        for pod in kubernetes.ordinals().filter(is_absent) {
            let (since, actionable) = self.absences.entry(pod).or_insert((now, now));
            if !can_fail_over {
                *actionable = now;
            }
            let may_be_written_off = now - *since + NOTICING > fleet::FAILOVER_AFTER;
            if may_be_written_off {
                self.moves_owed = Some(now);
            }
            // A pod that is scaled away is not waited for.
            let is_not_awaited = may_be_written_off || pod >= kubernetes.replicas;
            // Only the statuses can tell a new operator what a pod has that it cannot reach.
            let has_old_statuses = self.last_denied.is_some_and(|denied| now - denied < WRITE_RETRY);
            let is_cut_off = kubernetes.is_partitioned(pod) && (is_not_awaited || has_old_statuses);
            // A pod that a device has blocked cannot let go of the Targets that leave it.
            if is_cut_off || (kubernetes.is_terminating(pod) && self.count(Condition::Hung) > 0) {
                self.last_split = Some(now);
            }
        }
        if self.last_blind == now && self.may_double() {
            self.last_split = Some(now);
        }
    }

    pub fn conditions(&self) -> impl Iterator<Item = Condition> {
        self.conditions.iter().copied()
    }

    /// The number of devices that are in this condition, or were so lately that it may still cost time.
    fn count(&self, condition: Condition) -> u32 {
        let lately = self.past_conditions.iter().filter(|(_, left)| self.now - *left < Duration::from_mins(3));
        let all = self.conditions().chain(lately.map(|(condition, _)| *condition));
        all.filter(|other| *other == condition).map(|_| 1).sum()
    }

    /// How long the operator may take to start a stream, once it can.
    pub fn refill(&self) -> Duration {
        REFILL
            + self.login_time
            + UNANSWERED_TRIAL * self.count(Condition::Mute)
            + SILENT_DIAL * self.count(Condition::Silent)
            + HUNG_DIAL * self.count(Condition::Hung)
            + self.lost_changes.iter().map(|_| LOST_CHANGE).sum::<Duration>()
    }

    /// The same for one device. One that has streamed need not wait behind those that are known to refuse.
    pub fn refill_of(&self, has_streamed: bool) -> Duration {
        let waits_for_trials = self.count(Condition::OtherPassword) > 0 && (!has_streamed || self.doubts_logins);
        let for_trials = if waits_for_trials { FINDING_A_LOGIN } else { Duration::ZERO };
        // A dial cannot be taken out of a collector's queue, so one that moves meanwhile waits in two queues.
        let for_old_pod = if self.may_move() { self.login_time } else { Duration::ZERO };
        let for_reconnects = if self.now < self.reconnecting_until { self.login_time } else { Duration::ZERO };
        self.refill() + for_trials + for_old_pod + for_reconnects
    }

    fn longest_hold(&self) -> Duration {
        self.suspicions.values().map(Suspicion::hold).max().unwrap_or_default()
    }

    pub fn last_blocked(&self) -> Instant {
        self.last_blocked
    }

    /// From when on status must catch up with the truth.
    pub fn status_due_from(&self) -> Instant {
        self.last_denied.map_or(self.last_blind, |denied| self.last_blind.max(denied + WRITE_RETRY))
    }

    /// A device takes a moment to see that a collector has gone.
    pub fn has_collector_just_ended(&self) -> bool {
        self.last_kill.is_some_and(|kill| self.now - kill < Duration::from_secs(1))
    }

    pub fn suspects_output_of(&self, pod: Ordinal) -> bool {
        self.suspicions.get(&pod).is_some_and(|suspicion| suspicion.until.is_some())
    }

    /// An equal change would be ignored, so a lost one is sent again as a reconnect.
    pub fn may_restart_streams_of(&self, pod: Ordinal) -> bool {
        self.suspects_output_of(pod) || self.lost_changes.contains(&pod)
    }

    pub fn may_move(&self) -> bool {
        self.moves_owed.is_some()
    }

    /// A device that refuses a path sends less, and Targets move to even out what is measured.
    pub fn has_uneven_rates(&self) -> bool {
        self.count(Condition::RefusesPath) > 0
    }

    pub fn may_double(&self) -> bool {
        self.last_split.is_some_and(|split| self.now - split < self.refill())
    }

    /// Removing Targets moves no others, and a device that hangs, or fails on its new pod, stays where it is.
    pub fn expects_even_loads(&self) -> bool {
        let mut ever = self.conditions().chain(self.past_conditions.iter().map(|(condition, _)| *condition));
        !self.has_deselected
            && !ever.any(|it| matches!(it, Condition::Hung | Condition::OtherPassword | Condition::RefusesPath))
    }

    pub fn is_calm(&self) -> bool {
        self.last_blind < self.now && !self.may_move()
    }
}

impl Suspicion {
    fn hold(&self) -> Duration {
        REFILL + FIRST_HOLD * (1 << self.kills) / 2
    }
}
