//! How a modelled device answers.

use fleet_model::health::{Cause, Fault};

use crate::{Condition, DeviceTraits, fleet};

pub struct Devices(pub Vec<Device>);

impl Devices {
    pub fn new(traits: &[DeviceTraits]) -> Self {
        Self(traits.iter().map(|traits| Device { traits: *traits, ..Device::default() }).collect())
    }

    pub fn at(&mut self, address: &str) -> Option<&mut Device> {
        self.0.get_mut(fleet::device_number(address)?)
    }
}

#[derive(Default)]
pub struct Device {
    pub traits: DeviceTraits,
    pub condition: Condition,
    pub has_refused: bool,
    streams_opened: u64,
    /// The streams with a lower ID are mute for good.
    first_unfrozen: u64,
}

impl Device {
    pub fn is_reachable(&self) -> bool {
        !matches!(self.condition, Condition::Down | Condition::Silent)
    }

    pub fn freeze_streams(&mut self) {
        self.first_unfrozen = self.streams_opened;
    }

    pub fn sends_on(&self, stream: u64) -> bool {
        self.condition != Condition::Mute && stream >= self.first_unfrozen
    }

    /// Notes a failed start, and returns whether the collector loses its error.
    pub fn note_failed_start(&mut self) -> bool {
        std::mem::take(&mut self.traits.loses_first_error)
    }

    pub fn capabilities(&mut self, password: &str) -> Result<(), Fault> {
        if self.traits.open_capabilities { Ok(()) } else { self.log_in(password) }
    }

    /// Returns the ID of the new stream.
    pub fn subscribe(&mut self, password: &str, path: &str) -> Result<u64, Fault> {
        self.log_in(password)?;
        if self.condition == Condition::RefusesPath && path == fleet::REFUSABLE_PATH {
            return Err(Fault::new(Cause::RequestRefused, "no such element"));
        }
        self.streams_opened += 1;
        Ok(self.streams_opened - 1)
    }

    fn log_in(&mut self, password: &str) -> Result<(), Fault> {
        if password == fleet::PASSWORD && self.condition != Condition::OtherPassword {
            return Ok(());
        }
        self.has_refused = true;
        Err(Fault::new(Cause::LoginRefused, "wrong username or password"))
    }
}
