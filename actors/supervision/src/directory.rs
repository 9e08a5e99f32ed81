use std::{
    collections::BTreeMap,
    sync::{Arc, Weak},
};

use fleet_model::mail::Mail;
use parking_lot::Mutex;

use crate::{Address, mailbox::Mailbox};

/// Addresses by name. Mail for an actor that does not exist yet waits for it, for as long as
/// the sender holds the address.
pub struct Directory<K, M: Mail>(Arc<Mutex<BTreeMap<K, Weak<Mailbox<M>>>>>);

impl<K, M: Mail> Clone for Directory<K, M> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<K, M: Mail> Default for Directory<K, M> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<K: Ord, M: Mail> Directory<K, M> {
    pub fn address(&self, name: K) -> Address<M> {
        let mut mailboxes = self.0.lock();
        mailboxes.get(&name).and_then(Address::upgrade).unwrap_or_else(|| {
            mailboxes.retain(|_, mailbox| mailbox.strong_count() > 0);
            let address = Address::default();
            mailboxes.insert(name, address.downgrade());
            address
        })
    }
}
