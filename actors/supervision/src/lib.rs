//! Runs actors so that one panic costs one actor a moment.
//!
//! `actix::Supervisor` does not restart after a panic, and actix's mailboxes have no real bound,
//! so this crate brings both: a [`Supervisor`] that rebuilds an actor from scratch, and an
//! [`Address`] that keeps only the latest message of each sender and replays them to the new actor.

mod directory;
mod mailbox;
mod metrics;
mod supervisor;
mod tenure;

pub use directory::Directory;
pub use mailbox::{Address, Outbox};
pub use metrics::{ActorId, ActorMetrics, ActorStats};
pub use supervisor::{Alarm, Child, NotLive, Supervised, Supervisor};
pub use tenure::{Tenure, TenureLapsed};
