//! When a pod counts as gone, and when as back.

use std::time::Duration;

use tokio::time::Instant;

use super::{Fleet, Size};
use crate::{Contact, placement::Standing};

/// Enough to pull an image. A rollout that takes longer is stuck.
const ROLLOUT_GRACE: Duration = Duration::from_mins(5);

/// Until the StatefulSet's controller has reported on an edit, a pod that goes may be a rollout's first.
pub fn grace(failover_after: Duration, edit_observed: bool) -> Duration {
    if edit_observed { failover_after } else { failover_after.max(ROLLOUT_GRACE) }
}

/// What is remembered of a pod's contact.
#[derive(Default)]
pub struct Vigil {
    /// Since when it has been as it is now: reached, or not.
    since: Option<(bool, Instant)>,
    ever_reached: bool,
    /// It went during a rollout. Kubernetes may call that done before the last pod is back.
    replaced: bool,
    /// Its Targets are given to others without its word that it has let go.
    pub written_off: bool,
}

impl Fleet {
    /// Brings each pod's standing up to date, and returns when that may next change by itself.
    pub(super) fn keep_vigil(&mut self, size: Size, now: Instant) -> Option<Instant> {
        // With nowhere to go nothing is counted, or a cold start's first pod would get everything.
        let anyone = self.pods.range(..size.replicas).any(|(_, pod)| pod.is_reached());
        let mut next = Vec::new();
        for pod in self.pods.values_mut() {
            let (reached, settled) = (pod.is_reached(), pod.answer() == Some(&Contact::Settled));
            let vigil = &mut pod.vigil;
            vigil.replaced = !reached && (vigil.replaced || size.replacing);
            let since = vigil.since.filter(|(was, _)| *was == reached && anyone).map_or(now, |(_, since)| since);
            (vigil.since, vigil.ever_reached) =
                (Some((reached, since)).filter(|_| anyone), vigil.ever_reached || reached);
            let due = since + if vigil.replaced { size.grace.max(ROLLOUT_GRACE) } else { size.grace };
            match (reached, vigil.written_off) {
                (false, false) if anyone && due <= now => vigil.written_off = true,
                // A pod that comes and goes must not draw Targets back and forth.
                (true, true) if due <= now && settled => (vigil.written_off, self.rebalance_due) = (false, true),
                (false, false) | (true, true) if anyone => next.push(due),
                _ => {}
            }
        }
        next.into_iter().filter(|due| *due > now).min()
    }

    pub(super) fn standings(&self, replicas: usize) -> Vec<Standing> {
        let standing = |ordinal| match self.pods.get(&ordinal) {
            Some(pod) if pod.vigil.written_off && !pod.is_reached() => Standing::Gone,
            Some(pod) if pod.vigil.written_off || (pod.vigil.ever_reached && !pod.is_reached()) => Standing::Doubtful,
            _ => Standing::Sound,
        };
        (0..replicas).map(standing).collect()
    }
}
