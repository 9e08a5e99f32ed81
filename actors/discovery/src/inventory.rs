//! What an inventory said, page by page, before any default applies.

use fleet_resources::{Labels, source::FailedDevice, target::Suspension};
use sha2::{Digest, Sha256};

use crate::failure::{ContentError, Failure, ReportedErrors};

/// The limit that holds even with `maxTargets: 0`.
const MAX_ITEMS: usize = 1_000_000;
/// A mapping can make large devices from small items.
const MAX_BYTES: usize = 512 << 20;
/// Roughly what a label takes in memory besides its text.
const LABEL_BYTES: usize = 64;
const DIGEST_BYTES: usize = 8;

/// Why an inventory may have more devices than it gave. Nothing is deleted then.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Incomplete {
    #[error("the list shifted between pages")]
    Shifted,
    #[error("page {0} is blank")]
    BlankPage(u32),
    #[error("page {0} leads back to an earlier page")]
    PageLoop(u32),
    #[error("there is more after pagination.maxPages, {0}")]
    MaxPages(u32),
    #[error("the page has a link in {0}, and pagination.nextField is not set, so only this page was read")]
    UnfollowedLink(String),
    #[error(transparent)]
    Reported(ReportedErrors),
    #[error("the second reading, before deleting, failed: {0}")]
    SecondReadingFailed(Failure),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Device {
    pub name: String,
    pub address: String,
    /// 0 if the inventory gave none.
    pub port: u16,
    pub profile: String,
    pub labels: Labels,
    pub suspension: Option<Box<Suspension>>,
}

/// An item that is no usable device. Its name or address, if readable, keeps its Target from being deleted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reject {
    pub failed: FailedDevice,
    pub name: Option<String>,
    pub address: Option<String>,
}

/// `spec.maxTargets`, where 0 means no limit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Capacity(pub u32);

impl Capacity {
    /// Duplicates and invalid devices become no Target, so reading goes on well past the limit.
    pub(crate) fn check(self, devices: usize) -> Result<(), Failure> {
        const LEAST_MARGIN: usize = 10_000;
        let limit = self.0 as usize;
        let read = limit + limit.max(LEAST_MARGIN);
        if limit != 0 && devices > read {
            return Err(Failure::FarTooManyDevices { read, limit: self.0 });
        }
        Ok(())
    }
}

#[derive(Debug, Default)]
pub struct Inventory {
    pub devices: Vec<Device>,
    pub rejects: Vec<Reject>,
    pub pages: u32,
    pub incomplete: Option<Incomplete>,
    pub(crate) bytes: usize,
}

impl Inventory {
    pub(crate) fn push(&mut self, device: Device) -> Result<(), Failure> {
        let labels: usize = device.labels.iter().map(|(key, value)| key.len() + value.len() + LABEL_BYTES).sum();
        let reason = device.suspension.as_ref().and_then(|it| it.reason.as_ref()).map_or(0, String::len);
        self.bytes += device.name.len() + device.address.len() + device.profile.len() + labels + reason;
        if self.bytes > MAX_BYTES {
            return Err(ContentError::TooLarge { mebibytes: MAX_BYTES >> 20 }.into());
        }
        self.devices.push(device);
        Ok(())
    }

    pub fn add(&mut self, page: Self, capacity: Capacity) -> Result<(), Failure> {
        capacity.check(self.devices.len() + page.devices.len())?;
        page.devices.into_iter().try_for_each(|device| self.push(device))?;
        self.rejects.extend(page.rejects);
        self.pages += 1;
        self.incomplete = self.incomplete.take().or(page.incomplete);
        if self.devices.len() + self.rejects.len() > MAX_ITEMS {
            return Err(ContentError::TooManyItems(MAX_ITEMS).into());
        }
        Ok(())
    }

    /// Sorts the devices, which decides between duplicates, and gives their digest.
    pub(crate) fn sort(&mut self) -> String {
        self.devices.sort_unstable();
        let mut hasher = Sha256::new();
        for Device { name, address, port, profile, labels, suspension } in &self.devices {
            let suspension = suspension.as_ref().map(go_json).unwrap_or_default();
            hasher.update(format!("{name}\0{address}\0{port}\0{profile}\0{}{suspension}\n", go_json(labels)));
        }
        hex::encode(&hasher.finalize()[..DIGEST_BYTES])
    }
}

/// JSON as Go writes it, so that hashes agree with the Go operator's.
pub fn go_json(value: &impl serde::Serialize) -> String {
    let json = serde_json::to_string(value).unwrap_or_default();
    let escapes = ['<', '>', '&', '\u{2028}', '\u{2029}'];
    if !json.contains(escapes) {
        return json;
    }
    escapes.into_iter().fold(json, |json, special| json.replace(special, &format!("\\u{:04x}", u32::from(special))))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Status stores it, and the approval of a held deletion rests on it.
    #[test]
    fn the_digest_is_that_of_the_sorted_devices() {
        let first = Device { name: "a".into(), address: "h".into(), port: 1, ..Device::default() };
        let second = Device { name: "b".into(), profile: "p".into(), ..Device::default() };
        let mut inventory = Inventory { devices: vec![second, first], ..Inventory::default() };
        assert_eq!(inventory.sort(), "131d3d7acad78929");
    }

    #[test]
    fn the_size_of_all_devices_is_bounded() {
        let mut inventory = Inventory { bytes: MAX_BYTES - 1, ..Inventory::default() };
        let device = Device { name: "a".into(), ..Device::default() };
        assert_eq!(inventory.push(device.clone()), Ok(()));
        assert_eq!(inventory.push(device).unwrap_err().to_string(), "the mapped devices take more than 512 MiB");
    }
}
