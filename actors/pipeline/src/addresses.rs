//! Counts the Targets at each address, to notice a device that would be collected twice.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use fleet_model::plan::Connection;
use fleet_resources::text::summarize;

#[derive(Default)]
pub struct Addresses {
    users: BTreeMap<Arc<str>, u32>,
    shared: BTreeSet<Arc<str>>,
}

impl Addresses {
    /// Follows the change of one Target.
    pub fn replace(&mut self, old: Option<&Connection>, new: Option<&Connection>) {
        for (connection, change) in [(new, 1), (old, -1)] {
            if let Some(Connection::Resolved(resolved)) = connection {
                self.count(&resolved.address, change);
            }
        }
    }

    fn count(&mut self, address: &Arc<str>, change: i32) {
        let users = self.users.entry(Arc::clone(address)).or_default();
        *users = users.saturating_add_signed(change);
        match *users {
            0 => {
                self.users.remove(address);
            }
            1 => {
                self.shared.remove(address);
            }
            _ => {
                self.shared.insert(Arc::clone(address));
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.users.is_empty()
    }

    pub fn warning(&self) -> Option<String> {
        let addresses = summarize(self.shared.iter(), 3, ", ");
        (!self.shared.is_empty())
            .then(|| format!("Several Targets have one address, so its data comes twice: {addresses}"))
    }
}
