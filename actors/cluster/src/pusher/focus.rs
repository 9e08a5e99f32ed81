//! How much of a pod the next decision must consider. Most of the time that is nothing, or one new Target.

use std::{rc::Rc, time::Duration};

use fleet_collector::{Observation, Wanted};
use tokio::time::Instant;

use crate::Assignment;

/// How often a pod is read while changes are outstanding.
const BUSY_LOOK: Duration = Duration::from_secs(1);

#[derive(Default)]
pub enum Focus {
    #[default]
    Whole,
    /// This look called for nothing, and no assignment has come since.
    Calm(Rc<Observation>),
    /// The new Targets of a pod that was calm, until the next look.
    Newcomers(Wanted),
}

impl Focus {
    pub fn reassign(&mut self, earlier: &Assignment, next: &Assignment) {
        let newcomers = match (&*self, &earlier.wanted, &next.wanted) {
            (Self::Calm(observed), Some(before), Some(now)) if earlier.pod == next.pod => {
                now.newcomers(before, observed)
            }
            _ => None,
        };
        *self = newcomers.map_or(Self::Whole, Self::Newcomers);
    }

    pub fn observe(&mut self, observed: &Observation) {
        if !matches!(self, Self::Calm(calm) if observed.repeats(calm)) {
            *self = Self::Whole;
        }
    }

    pub fn is_calm(&self) -> bool {
        matches!(self, Self::Calm(_))
    }

    /// When to read a pod that has changes outstanding, at the latest. Newcomers need no look
    /// however old the last one is, and a look takes longer than all else that they wait for.
    pub fn busy_look(&self, last_answer: Instant, now: Instant) -> Instant {
        (if matches!(self, Self::Newcomers(_)) { now } else { last_answer }) + BUSY_LOOK
    }
}

#[cfg(test)]
mod tests {
    use std::sync::{Arc, LazyLock};

    use fleet_collector::{Device, Key, WantedTarget};

    use super::*;
    use crate::{Dialling, PodState};

    fn assignment(targets: &[&str]) -> Assignment {
        static NOTHING: LazyLock<Wanted> = LazyLock::new(Wanted::default);
        let target = WantedTarget { device: Device::Held, subscriptions: Arc::default() };
        let targets = targets.iter().map(|key| (Key::from(*key), target.clone())).collect();
        let wanted = Some(Wanted { targets, ..NOTHING.clone() });
        Assignment { revision: 0, pod: PodState::Down(String::new()), wanted, dialling: Dialling::default() }
    }

    fn calm_and_then(before: &[&str], now: &[&str]) -> Focus {
        let mut focus = Focus::Calm(Rc::default());
        focus.reassign(&assignment(before), &assignment(now));
        focus
    }

    #[test]
    fn a_new_target_on_a_calm_pod_waits_for_no_look() {
        let (focus, last_answer) = (calm_and_then(&["n/a"], &["n/a", "n/b"]), Instant::now());
        assert!(matches!(&focus, Focus::Newcomers(wanted) if wanted.targets.keys().eq([&Key::from("n/b")])));
        let now = last_answer + BUSY_LOOK * 4;
        assert!(focus.busy_look(last_answer, now) > now);
        assert!(Focus::Whole.busy_look(last_answer, now) < now);
    }

    #[test]
    fn anything_else_calls_for_the_whole_pod() {
        assert!(matches!(calm_and_then(&["n/a"], &["n/b"]), Focus::Whole));
        let observed = Observation::default();
        let mut focus = Focus::Calm(Rc::new(observed.clone()));
        focus.observe(&observed);
        assert!(focus.is_calm());
        focus.observe(&Observation::default());
        assert!(matches!(focus, Focus::Whole));
    }
}
