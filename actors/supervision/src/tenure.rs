use std::{sync::Arc, time::Instant};

use parking_lot::Mutex;

/// How long this process may go on writing as the leader.
///
/// A process that was frozen wakes all its threads at once, so an actor could write before the elector has
/// noticed that the Lease is gone. Writers therefore ask just before each write.
#[derive(Clone, Debug, Default)]
pub struct Tenure(Arc<Mutex<Option<Instant>>>);

impl Tenure {
    pub fn extend_to(&self, end: Instant) {
        *self.0.lock() = Some(end);
    }

    /// A process that never held a Lease has no tenure that could lapse.
    pub fn check(&self) -> Result<(), TenureLapsed> {
        if self.0.lock().is_some_and(|end| end <= Instant::now()) { Err(TenureLapsed) } else { Ok(()) }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("this process may have lost the Lease, so it writes nothing")]
pub struct TenureLapsed;
