//! When a new pod counts as available. Until then, Kubernetes evicts no other.

use std::time::{Duration, Instant};

/// Dead devices must not keep a pod unavailable. A silent one holds up the collector for 20 s.
const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Filling {
    /// Its collector has yet to answer.
    NotBegun,
    /// The most Targets that have streamed on it, and since when that has been so.
    UnderWay { streaming: usize, since: Instant },
    /// This lasts for as long as the pod does.
    Done,
}

impl Filling {
    /// Advances for a pod that answers. `is_complete` says whether every Target that is due to it has been tried.
    pub fn next(self, streaming: usize, is_complete: bool, now: Instant) -> Self {
        match self {
            _ if is_complete => Self::Done,
            Self::NotBegun => Self::UnderWay { streaming, since: now },
            Self::UnderWay { streaming: before, .. } if streaming > before => Self::UnderWay { streaming, since: now },
            Self::UnderWay { since, .. } if now < since + PATIENCE => self,
            Self::UnderWay { .. } | Self::Done => Self::Done,
        }
    }

    pub fn deadline(self) -> Option<Instant> {
        let Self::UnderWay { since, .. } = self else { return None };
        Some(since + PATIENCE)
    }
}
