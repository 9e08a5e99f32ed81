//! Runs actors so that one panic costs one actor a moment.
//!
//! `actix::Supervisor` does not restart after a panic, and actix's mailboxes have no real bound,
//! so this crate brings both: a [`Supervisor`] that rebuilds an actor from scratch, and an
//! [`Address`] that keeps only the latest message of each sender and replays them to the new actor.

mod directory;
mod mailbox;
mod retry;
mod supervisor;
mod vitals;

pub use directory::Directory;
pub use mailbox::{Address, Mail, Outbox, Wake};
pub use retry::RetryDelay;
pub use supervisor::{Alarm, Child, Supervised, Supervisor};
pub use vitals::{ActorId, Survey, Vitals};
