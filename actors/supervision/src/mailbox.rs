//! Mailboxes that are bounded by design: one slot for each sender and subject.

use std::{
    collections::{BTreeMap, VecDeque},
    sync::{Arc, Weak},
};

use fleet_model::mail::Mail;
use parking_lot::Mutex;
use tokio::sync::Notify;

/// Unread notices past this are dropped. They are for people, who would not read more.
const MAX_NOTICES: usize = 1024;

struct Kept<M> {
    latest: M,
    unread: bool,
    /// Whether the receiver has seen any message of this slot, and so must hear of its end.
    known: bool,
}

struct Slots<M: Mail> {
    kept: BTreeMap<M::Slot, Kept<M>>,
    /// In the order of arrival.
    unread: VecDeque<M::Slot>,
    /// Delivered once and never replayed.
    passing: Vec<M>,
}

pub(crate) struct Mailbox<M: Mail> {
    slots: Mutex<Slots<M>>,
    arrived: Notify,
}

/// Where to send an actor's messages. It outlives the actor's restarts.
pub struct Address<M: Mail>(Arc<Mailbox<M>>);

impl<M: Mail> Clone for Address<M> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<M: Mail> Default for Address<M> {
    fn default() -> Self {
        let slots = Slots { kept: BTreeMap::new(), unread: VecDeque::new(), passing: Vec::new() };
        Self(Arc::new(Mailbox { slots: Mutex::new(slots), arrived: Notify::new() }))
    }
}

impl<M: Mail> Address<M> {
    pub fn send(&self, message: M) {
        let slot = message.slot();
        let mut slots = self.0.slots.lock();
        let was_unread = slots.kept.get(&slot).is_some_and(|kept| kept.unread);
        let known = slots.kept.get(&slot).is_some_and(|kept| kept.known);
        slots.kept.insert(slot.clone(), Kept { latest: message, unread: true, known });
        if !was_unread {
            slots.unread.push_back(slot);
        }
        self.0.arrived.notify_one();
    }

    /// Sends something that happened, rather than how things are. It may be dropped under load.
    pub fn notify(&self, notice: M) {
        let mut slots = self.0.slots.lock();
        if slots.passing.len() < MAX_NOTICES {
            slots.passing.push(notice);
            self.0.arrived.notify_one();
        }
    }

    /// A function that sends `message` each time it is called.
    pub fn waker(&self, message: M) -> impl Fn() + Send + Sync + use<M>
    where
        M: Sync,
    {
        let address = self.clone();
        move || address.send(message.clone())
    }

    /// Waits for unread messages and takes them all.
    pub async fn receive(&self) -> Vec<M> {
        loop {
            let mail = self.take();
            if !mail.is_empty() {
                return mail;
            }
            self.0.arrived.notified().await;
        }
    }

    fn take(&self) -> Vec<M> {
        let mut slots = self.0.slots.lock();
        let mut mail = std::mem::take(&mut slots.passing);
        for slot in std::mem::take(&mut slots.unread) {
            if let Some(kept) = slots.kept.get_mut(&slot) {
                kept.unread = false;
                kept.known = true;
                mail.push(kept.latest.clone());
            }
        }
        mail
    }

    fn withdraw(&self, slot: M::Slot) {
        let mut slots = self.0.slots.lock();
        let Some(kept) = slots.kept.remove(&slot) else { return };
        if kept.unread {
            slots.unread.retain(|unread| *unread != slot);
        }
        if kept.known {
            slots.passing.extend(M::withdrawal(slot));
            self.0.arrived.notify_one();
        }
    }

    /// Marks the latest message of every slot unread, for a receiver that knows nothing yet.
    pub(crate) fn replay(&self) {
        let mut slots = self.0.slots.lock();
        slots.kept.values_mut().for_each(|kept| kept.unread = true);
        slots.unread = slots.kept.keys().cloned().collect();
    }

    pub(crate) fn depth(&self) -> usize {
        let slots = self.0.slots.lock();
        slots.unread.len() + slots.passing.len()
    }

    pub(crate) fn downgrade(&self) -> Weak<Mailbox<M>> {
        Arc::downgrade(&self.0)
    }

    pub(crate) fn upgrade(mailbox: &Weak<Mailbox<M>>) -> Option<Self> {
        mailbox.upgrade().map(Self)
    }
}

/// The sending end of some slots. Dropping it withdraws what it sent.
///
/// Keep it outside the sending actor, so that its last word stands through a panic.
pub struct Outbox<M: Mail> {
    address: Address<M>,
    used: Mutex<Vec<M::Slot>>,
}

impl<M: Mail> Outbox<M> {
    pub fn new(address: Address<M>) -> Self {
        Self { address, used: Mutex::default() }
    }

    pub fn send(&self, message: M) {
        let slot = message.slot();
        let mut used = self.used.lock();
        if !used.contains(&slot) {
            used.push(slot);
        }
        self.address.send(message);
    }

    /// See [`Address::notify`].
    pub fn notify(&self, notice: M) {
        self.address.notify(notice);
    }
}

impl<M: Mail> Drop for Outbox<M> {
    fn drop(&mut self) {
        for slot in self.used.get_mut().drain(..) {
            self.address.withdraw(slot);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Clone, Debug, PartialEq)]
    enum Level {
        Is(char, u32),
        Gone(char),
    }
    use Level::{Gone, Is};

    impl Mail for Level {
        type Slot = char;

        fn slot(&self) -> char {
            let (Is(sender, _) | Gone(sender)) = self;
            *sender
        }

        fn withdrawal(sender: char) -> Option<Self> {
            Some(Gone(sender))
        }
    }

    #[test]
    fn a_flood_takes_one_slot_for_each_sender() {
        let address = Address::default();
        for level in 0..=10_000 {
            address.clone().send(Is('b', level));
            address.clone().send(Is('a', level));
        }
        assert_eq!(address.depth(), 2);
        assert_eq!(address.take(), [Is('b', 10_000), Is('a', 10_000)]);
        assert_eq!(address.depth(), 0);
    }

    #[test]
    fn notices_are_capped_and_not_replayed() {
        let address = Address::default();
        (0..10_000).for_each(|level| address.notify(Is('n', level)));
        address.send(Is('a', 1));
        assert_eq!(address.take().len(), MAX_NOTICES + 1);
        address.replay();
        assert_eq!(address.take(), [Is('a', 1)]);
    }

    #[test]
    fn a_withdrawal_reaches_only_a_receiver_that_knew_the_sender() {
        let address = Address::default();
        let (known, unknown) = (Outbox::new(address.clone()), Outbox::new(address.clone()));
        known.send(Is('a', 1));
        address.take();
        known.send(Is('a', 2));
        unknown.send(Is('b', 1));
        drop((known, unknown));
        assert_eq!(address.take(), [Gone('a')]);
        address.replay();
        assert_eq!(address.take(), []);
    }

    #[test]
    fn a_sender_that_returns_is_heard_after_its_withdrawal() {
        let address = Address::default();
        let first = Outbox::new(address.clone());
        first.send(Is('a', 1));
        address.take();
        drop(first);
        address.send(Is('a', 2));
        assert_eq!(address.take(), [Gone('a'), Is('a', 2)]);
    }
}
