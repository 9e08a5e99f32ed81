//! The Targets that a source has already. Their devices keep them, with the names and labels that users select by.

use fleet_resources::{
    Labels,
    labels::{Sanitized, original},
    target::{DISCOVERED_NAME, TargetSpec},
};
use fleet_watcher::{Object, Table};

use crate::{
    discovered::{DiscoveredTarget, SOURCE_LABEL},
    names::{distinct_name, short_name, target_name},
};

#[derive(Clone, Default)]
pub struct Incumbents {
    pub(crate) source: String,
    /// All Targets of the source's namespace.
    targets: Table<TargetSpec>,
}

/// What a device has in common with a Target that exists. Of several devices with its name, the greatest is its own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Likeness {
    address: bool,
    name: bool,
    labels: bool,
}

impl Likeness {
    /// Whether more than a name, which several devices can have, speaks for the device.
    pub fn is_convincing(self) -> bool {
        self.address || self.labels
    }
}

impl Incumbents {
    pub fn new(source: &str, targets: Table<TargetSpec>) -> Self {
        Self { source: source.to_owned(), targets }
    }

    pub(crate) fn get(&self, name: &str) -> Option<&Object<TargetSpec>> {
        let target = self.targets.get(name)?;
        (target.meta.labels.get(SOURCE_LABEL) == Some(&self.source)).then_some(target)
    }

    /// The name of the device's Target: the one that it has, or else a new one.
    pub(crate) fn target_name(&self, device: &str) -> String {
        if device.is_ascii() {
            return target_name(&self.source, device);
        }
        let is_its_own =
            |name: &String| self.get(name).is_some_and(|it| it.meta.annotations.get(DISCOVERED_NAME) == Some(device));
        let possible = [distinct_name(&self.source, device), short_name(&self.source, device)];
        possible.into_iter().find(is_its_own).unwrap_or_else(|| target_name(&self.source, device))
    }

    /// `has_labels` says whether the inventory gave the device any labels of its own.
    pub(crate) fn likeness(&self, name: &str, target: &DiscoveredTarget, has_labels: bool) -> Option<Likeness> {
        let live = self.get(name)?;
        Some(Likeness {
            address: live.content.as_ref().is_ok_and(|spec| spec.address == *target.address),
            name: live.meta.annotations.get(DISCOVERED_NAME) == Some(target.device_name()),
            labels: has_labels && target.labels.iter().all(|(key, value)| live.meta.labels.get(key) == Some(value)),
        })
    }

    /// A label without a digest stays so while the inventory gives the same value, since a Pipeline may select by it.
    pub(crate) fn keep_label_values(&self, name: &str, sanitized: &mut Sanitized) {
        let Some(live) = self.get(name).filter(|_| sanitized.changed) else { return };
        let labels = Labels::from(sanitized.labels.clone());
        let annotations = Labels::from(sanitized.annotations.clone());
        for (key, value) in &mut sanitized.labels {
            let is_unchanged =
                original(&live.meta.labels, &live.meta.annotations, key) == original(&labels, &annotations, key);
            if let Some(held) = live.meta.labels.get(key).filter(|held| is_unchanged && !held.is_empty()) {
                held.clone_into(value);
            }
        }
    }
}
