//! From devices to the Targets that they should have.

use std::{
    collections::{BTreeMap, BTreeSet, btree_map::Entry},
    sync::Arc,
};

use fleet_resources::{
    Kind, Labels, Name, ObjectId, intern,
    labels::{Sanitized, sanitize},
    source::{FailedDevice, TargetTemplate},
    target::TargetSpec,
    text::{clip, digest},
};
use fleet_watcher::{Meta, Object};
use serde::Serialize;
use serde_json::{Value, json};

use crate::{
    Inventory,
    address::target_address,
    inventory::{Device, go_json},
    names::target_name,
};

pub const SOURCE_LABEL: &str = "operator.gnmic.dev/targetsource";
const MANAGED_BY: (&str, &str) = ("operator.gnmic.dev/managed-by", "targetsource");
const DISCOVERED_NAME: &str = "operator.gnmic.dev/discovered-name";
const HASH: &str = "operator.gnmic.dev/targetsource-hash";

#[derive(Debug, PartialEq, Eq)]
pub struct WantedTarget {
    pub address: Arc<str>,
    pub profile: Name,
    pub labels: Labels,
    annotations: Labels,
}

#[derive(Debug, Default)]
pub struct Wanted {
    pub targets: BTreeMap<Name, WantedTarget>,
    pub failed: Vec<FailedDevice>,
    pub(crate) discovered: usize,
    pub(crate) sanitized: usize,
    pub(crate) digest: String,
    pub(crate) pages: u32,
    pub incomplete: Option<String>,
    /// The Targets of devices that are listed but invalid: by name, or failing that by host.
    listed_names: BTreeSet<String>,
    listed_hosts: BTreeSet<String>,
}

impl Wanted {
    pub fn build(source: &str, template: &TargetTemplate, mut inventory: Inventory) -> Self {
        let digest = inventory.sort();
        let Inventory { devices, rejects, pages, incomplete, .. } = inventory;
        let mut wanted = Self { discovered: devices.len(), digest, pages, incomplete, ..Self::default() };
        for reject in rejects {
            match (reject.name, reject.address) {
                (Some(name), _) => drop(wanted.listed_names.insert(target_name(source, &name))),
                (None, address) => {
                    wanted.listed_hosts.extend(address.and_then(|it| Some(host(&target_address(&it, 1)?).to_owned())));
                }
            }
            wanted.failed.push(reject.failed);
        }
        for device in devices {
            let (name, shown) = (target_name(source, &device.name), clip(&device.name, 253));
            let (reason, message) = match (build_target(source, template, device), wanted.targets.entry(intern(&name)))
            {
                (Ok((target, sanitized)), Entry::Vacant(free)) => {
                    wanted.sanitized += usize::from(sanitized);
                    free.insert(target);
                    continue;
                }
                (Ok(_), Entry::Occupied(_)) => ("DuplicateName", format!("another device has the Target {name}")),
                (Err((reason, message)), _) => (reason, message.to_owned()),
            };
            wanted.listed_names.insert(name);
            wanted.failed.push(FailedDevice { name: shown, reason: reason.to_owned(), message });
        }
        wanted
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

/// With whether its labels had to be rewritten.
fn build_target(
    source: &str,
    template: &TargetTemplate,
    device: Device,
) -> Result<(WantedTarget, bool), (&'static str, &'static str)> {
    /// The Go operator hashes these fields in this order.
    #[derive(Serialize)]
    struct Hashed<'a> {
        address: &'a str,
        profile: &'a str,
        labels: &'a BTreeMap<String, String>,
        annotations: &'a BTreeMap<String, String>,
    }
    let port = if device.port == 0 { template.port } else { device.port };
    let address = target_address(&device.address, port)
        .ok_or(("InvalidAddress", "address is neither an IP address nor a host name"))?;
    let profile =
        [Some(device.profile), template.profile.clone()].into_iter().flatten().find(|profile| !profile.is_empty());
    let profile = profile.ok_or(("NoProfile", "neither the device nor spec.target.profile names a TargetProfile"))?;

    let mut given = template.labels.clone();
    given.extend(device.labels.iter().map(|(key, value)| (key.to_owned(), value.to_owned())));
    let Sanitized { mut labels, mut annotations, changed } = sanitize(&given);
    labels.extend([(SOURCE_LABEL, source), MANAGED_BY].map(|(key, value)| (key.to_owned(), value.to_owned())));
    annotations.insert(DISCOVERED_NAME.to_owned(), device.name);
    let hash = digest(
        go_json(&Hashed { address: &address, profile: &profile, labels: &labels, annotations: &annotations }),
        16,
    );
    annotations.insert(HASH.to_owned(), hash);
    Ok((
        WantedTarget {
            address: intern(&address),
            profile: intern(&profile),
            labels: labels.into(),
            annotations: annotations.into(),
        },
        changed,
    ))
}

impl WantedTarget {
    /// Whether a live Target has all of this. Its hash shows a label that should have gone.
    pub(crate) fn is_met_by(&self, live: &Object<TargetSpec>) -> bool {
        let has_all = |wanted: &Labels, live: &Labels| wanted.iter().all(|(key, value)| live.get(key) == Some(value));
        live.content.as_ref().is_ok_and(|spec| spec.address == *self.address && spec.profile == *self.profile)
            && has_all(&self.labels, &live.meta.labels)
            && has_all(&self.annotations, &live.meta.annotations)
    }

    pub(crate) fn lacks_keys_of(&self, live: &Meta) -> bool {
        let lacks = |wanted: &Labels, live: &Labels| live.iter().any(|(key, _)| wanted.get(key).is_none());
        lacks(&self.labels, &live.labels) || lacks(&self.annotations, &live.annotations)
    }

    /// The Target, without an owner.
    pub fn manifest(&self, source: &ObjectId, name: &str) -> Value {
        json!({
            "apiVersion": Kind::Target.api_resource().api_version,
            "kind": Kind::Target.as_str(),
            "metadata": {"name": name, "namespace": source.key.namespace, "labels": self.labels, "annotations": self.annotations},
            "spec": {"address": self.address, "profile": self.profile},
        })
    }
}
