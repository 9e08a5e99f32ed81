//! From devices to the Targets that they should have.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use fleet_resources::{
    Kind, Labels, Name, ObjectId, intern,
    labels::{Sanitized, sanitize},
    source::{FailedDevice, TargetTemplate},
    target::{DISCOVERED_NAME, SUSPENDED_BY, Suspension, TargetSpec},
    text::{clip, digest},
};
use fleet_watcher::{Meta, Object};
use k8s_openapi::jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};

use crate::{
    Inventory,
    address::target_address,
    incumbents::{Incumbents, Likeness},
    inventory::{Device, Incomplete, go_json},
    names::distinct_name,
};

pub const SOURCE_LABEL: &str = "operator.gnmic.dev/targetsource";
pub const MANAGED_BY: (&str, &str) = ("operator.gnmic.dev/managed-by", "targetsource");
const HASH: &str = "operator.gnmic.dev/targetsource-hash";

#[derive(Debug, PartialEq, Eq)]
pub struct DiscoveredTarget {
    pub address: Arc<str>,
    pub profile: Name,
    pub labels: Labels,
    pub suspension: Option<Box<Suspension>>,
    annotations: Labels,
}

/// The result of reading an inventory.
#[derive(Debug, Default)]
pub struct DiscoveredTargets {
    /// They are boxed because a map that is filled in order leaves half of its slots empty.
    pub targets: BTreeMap<Name, Box<DiscoveredTarget>>,
    pub failed: Vec<FailedDevice>,
    /// How many devices the mapping gave, including those that then failed here.
    pub(crate) device_count: usize,
    /// How many Targets had their labels rewritten.
    pub(crate) sanitized: usize,
    pub(crate) digest: String,
    pub(crate) pages: u32,
    pub incomplete: Option<Incomplete>,
    /// The Targets of devices that are listed but invalid: by name, or failing that by host.
    listed_names: BTreeSet<String>,
    listed_hosts: BTreeSet<String>,
}

#[derive(Debug, thiserror::Error)]
#[error("the inventory gives {found} Targets, more than spec.maxTargets, {limit}")]
pub struct TooManyTargets {
    found: usize,
    limit: u32,
}

/// Why a device cannot have a Target. The variant's name is the reason in `status.failedDevices`.
#[derive(Debug, strum::IntoStaticStr, thiserror::Error)]
enum DeviceError {
    #[error("address is neither an IP address nor a host name")]
    InvalidAddress,
    #[error("neither the device nor spec.target.profile names a TargetProfile")]
    NoProfile,
    #[error("another device has the Target {target}; this one is at {address}")]
    DuplicateName { target: Name, address: Arc<str> },
}

/// A usable device's claim to the name of a Target.
struct Claim {
    name: Name,
    target: Box<DiscoveredTarget>,
    /// Set if a Target of that name exists.
    likeness: Option<Likeness>,
    /// Whether its labels had to be rewritten.
    sanitized: bool,
}

impl DiscoveredTargets {
    pub fn build(incumbents: &Incumbents, template: &TargetTemplate, mut inventory: Inventory) -> Self {
        let digest = inventory.sort();
        let Inventory { devices, rejects, pages, incomplete, .. } = inventory;
        let mut discovered = Self { device_count: devices.len(), digest, pages, incomplete, ..Self::default() };
        for reject in rejects {
            if let Some(name) = reject.name {
                discovered.listed_names.insert(incumbents.target_name(&name));
            } else if let Some(address) = reject.address.and_then(|address| target_address(&address, 1)) {
                // Only the host is kept, so any port will do above.
                discovered.listed_hosts.insert(host(&address).to_owned());
            }
            discovered.failed.push(reject.failed);
        }
        let mut claims = Vec::with_capacity(devices.len());
        for device in devices {
            let name = incumbents.target_name(&device.name);
            match build_claim(incumbents, template, intern(&name), &device) {
                Ok(claim) => claims.push(claim),
                Err(error) => {
                    discovered.listed_names.insert(name);
                    discovered.fail(&device.name, &error);
                }
            }
        }
        claims.sort_by_key(|claim| Reverse(claim.likeness));
        for claim in claims {
            discovered.grant(&incumbents.source, claim);
        }
        discovered
    }

    /// Gives a device the name that it claims, unless a device with a better claim has it.
    fn grant(&mut self, source: &str, Claim { mut name, target, likeness, sanitized }: Claim) {
        let device = target.device_name();
        if !device.is_ascii() && self.targets.get(&name).is_some_and(|holder| holder.device_name() != device) {
            name = intern(&distinct_name(source, device));
        }
        // The Target's own device may be one that is invalid for now.
        let is_reserved = self.listed_names.contains(&*name) && likeness.is_some_and(|it| !it.is_convincing());
        match self.targets.get(&name) {
            None if !is_reserved => {
                self.sanitized += usize::from(sanitized);
                self.targets.insert(name, target);
            }
            Some(holder) if holder.is_same_device(&target) => {}
            _ => self.fail(device, &DeviceError::DuplicateName { target: name, address: Arc::clone(&target.address) }),
        }
    }

    fn fail(&mut self, device: &str, error: &DeviceError) {
        let reason = <&str>::from(error).to_owned();
        self.failed.push(FailedDevice { name: clip(device, 253), reason, message: error.to_string() });
    }

    /// Checks the number of Targets against `spec.maxTargets`, where 0 means no limit.
    pub fn excess(&self, limit: u32) -> Option<TooManyTargets> {
        let found = self.targets.len();
        (limit != 0 && found > limit as usize).then_some(TooManyTargets { found, limit })
    }

    /// Whether the inventory still has the device of this Target, usable or not.
    pub(crate) fn lists(&self, target: &Object<TargetSpec>) -> bool {
        let name = &*target.meta.name;
        let by_host = || target.content.as_ref().is_ok_and(|spec| self.listed_hosts.contains(host(&spec.address)));
        self.targets.contains_key(name) || self.listed_names.contains(name) || by_host()
    }
}

fn host(address: &str) -> &str {
    address.rsplit_once(':').map_or(address, |(host, _)| host)
}

fn build_claim(
    incumbents: &Incumbents,
    template: &TargetTemplate,
    name: Name,
    device: &Device,
) -> Result<Claim, DeviceError> {
    /// The Go operator hashes these fields in this order.
    #[derive(Serialize)]
    struct Hashed<'a> {
        address: &'a str,
        profile: &'a str,
        labels: &'a BTreeMap<String, String>,
        annotations: &'a BTreeMap<String, String>,
    }
    let source = incumbents.source.as_str();
    let port = if device.port == 0 { template.port } else { device.port };
    let address = target_address(&device.address, port).ok_or(DeviceError::InvalidAddress)?;
    let profile =
        [Some(&device.profile), template.profile.as_ref()].into_iter().flatten().find(|profile| !profile.is_empty());
    let profile = profile.ok_or(DeviceError::NoProfile)?;

    let mut given = template.labels.clone();
    given.extend(device.labels.iter().map(|(key, value)| (key.to_owned(), value.to_owned())));
    let mut sanitized = sanitize(&given);
    incumbents.keep_label_values(&name, &mut sanitized);
    let Sanitized { mut labels, mut annotations, changed } = sanitized;
    labels.extend([(SOURCE_LABEL, source), MANAGED_BY].map(|(key, value)| (key.to_owned(), value.to_owned())));
    annotations.insert(DISCOVERED_NAME.to_owned(), device.name.clone());
    let suspension = device.suspension.clone().filter(|suspension| !suspension.has_ended(Timestamp::now()));
    if suspension.is_some() {
        annotations.insert(SUSPENDED_BY.to_owned(), source.to_owned());
    }
    let hashed = Hashed { address: &address, profile, labels: &labels, annotations: &annotations };
    let hash = digest(go_json(&hashed), 16);
    annotations.insert(HASH.to_owned(), hash);
    let target = DiscoveredTarget {
        address: intern(&address),
        profile: intern(profile),
        labels: labels.into(),
        suspension,
        annotations: annotations.into(),
    };
    let likeness = incumbents.likeness(&name, &target, device.labels.iter().next().is_some());
    Ok(Claim { name, target: target.into(), likeness, sanitized: changed })
}

impl DiscoveredTarget {
    /// Whether a live Target has all of this. A label that should have gone shows as a different hash annotation.
    pub(crate) fn is_met_by(&self, live: &Object<TargetSpec>) -> bool {
        let has_all =
            |discovered: &Labels, live: &Labels| discovered.iter().all(|(key, value)| live.get(key) == Some(value));
        live.content.as_ref().is_ok_and(|spec| self.is_met_by_spec(spec))
            && has_all(&self.labels, &live.meta.labels)
            && has_all(&self.annotations, &live.meta.annotations)
    }

    /// A suspension that the inventory does not ask for is a person's, and stays.
    fn is_met_by_spec(&self, spec: &TargetSpec) -> bool {
        let has_suspension = self.suspension.as_ref().is_none_or(|wanted| {
            spec.suspension.as_ref() == Some(wanted) && (spec.suspend || wanted.has_ended(Timestamp::now()))
        });
        spec.address == *self.address && spec.profile == *self.profile && has_suspension
    }

    /// An inventory may list one device in several groups.
    fn is_same_device(&self, other: &Self) -> bool {
        self.device_name() == other.device_name() && self.address == other.address && self.profile == other.profile
    }

    pub(crate) fn device_name(&self) -> &str {
        self.annotations.get(DISCOVERED_NAME).unwrap_or_default()
    }

    pub(crate) fn lacks_keys_of(&self, live: &Meta) -> bool {
        let lacks = |discovered: &Labels, live: &Labels| live.iter().any(|(key, _)| discovered.get(key).is_none());
        lacks(&self.labels, &live.labels) || lacks(&self.annotations, &live.annotations)
    }

    /// The Target, without an owner.
    pub fn manifest(&self, source: &ObjectId, name: &str) -> Value {
        let mut spec = json!({"address": self.address, "profile": self.profile});
        if let Some(suspension) = &self.suspension {
            spec["suspend"] = json!(true);
            spec["suspension"] = json!(suspension);
        }
        json!({
            "apiVersion": Kind::Target.api_resource().api_version,
            "kind": Kind::Target.as_str(),
            "metadata": {"name": name, "namespace": source.key.namespace, "labels": self.labels, "annotations": self.annotations},
            "spec": spec,
        })
    }
}
