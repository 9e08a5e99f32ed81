//! When a pod counts as gone, and when as back.

use std::time::Instant;

use fleet_model::cluster::PlacementParams;

use crate::placement::Schedulability;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PodHealth {
    /// It has yet to answer for the first time. It gets Targets, so that a cold start is even.
    NeverReached(Absence),
    Healthy,
    /// It has stopped answering. It keeps its Targets for now, and gets no more if that can be helped.
    Unreachable(Absence),
    /// Its Targets are given to others without its word that it has let go.
    Evicted,
    /// It answers again after an eviction. It must stay for a while, or a pod that comes and goes would draw
    /// Targets back and forth.
    Recovering {
        since: Instant,
    },
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Absence {
    /// The time does not count while no other pod could take over, or a cold start's first pod would get everything.
    since: Option<Instant>,
}

/// What is known of a pod and its Cluster at one moment.
#[derive(Clone, Copy)]
#[expect(clippy::struct_excessive_bools, reason = "these are independent observations, and no state")]
pub struct Signs {
    pub reached: bool,
    /// Whether it has taken its latest assignment.
    pub synced: bool,
    /// Whether a collector that had Targets has just ended. The next one starts empty.
    pub has_lost_targets: bool,
    pub another_pod_is_reached: bool,
}

impl PodHealth {
    pub fn next(self, signs: Signs, params: &PlacementParams, now: Instant) -> Self {
        let is_due = self.deadline(params).is_some_and(|deadline| deadline <= now);
        let prolong =
            |absence: Absence| Absence { since: absence.since.or(Some(now)).filter(|_| signs.another_pod_is_reached) };
        match self {
            // All pods together dial its devices sooner than it would alone.
            _ if signs.has_lost_targets && signs.another_pod_is_reached && !params.waits_for_restart => Self::Evicted,
            Self::NeverReached(_) | Self::Unreachable(_) | Self::Healthy if signs.reached => Self::Healthy,
            Self::NeverReached(_) | Self::Unreachable(_) if is_due && signs.another_pod_is_reached => Self::Evicted,
            Self::NeverReached(absence) => Self::NeverReached(prolong(absence)),
            Self::Unreachable(absence) => Self::Unreachable(prolong(absence)),
            Self::Healthy => Self::Unreachable(prolong(Absence::default())),
            Self::Evicted | Self::Recovering { .. } if !signs.reached => Self::Evicted,
            Self::Evicted => Self::Recovering { since: now },
            Self::Recovering { .. } if is_due && signs.synced => Self::Healthy,
            Self::Recovering { .. } => self,
        }
    }

    /// When it may change without any news.
    pub fn deadline(self, params: &PlacementParams) -> Option<Instant> {
        match self {
            Self::NeverReached(absence) | Self::Unreachable(absence) => Some(absence.since? + params.failover_after),
            Self::Recovering { since } => Some(since + params.failover_after),
            Self::Healthy | Self::Evicted => None,
        }
    }

    pub fn was_evicted(self) -> bool {
        matches!(self, Self::Evicted | Self::Recovering { .. })
    }

    pub fn schedulability(self) -> Schedulability {
        match self {
            Self::NeverReached(_) | Self::Healthy => Schedulability::Healthy,
            Self::Unreachable(_) | Self::Recovering { .. } => Schedulability::Suspect,
            Self::Evicted => Schedulability::Evicted,
        }
    }
}
