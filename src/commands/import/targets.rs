//! The devices that the file lists itself.

use std::collections::BTreeMap;

use anyhow::Result;
use fleet_resources::{
    Kind,
    labels::{Sanitized, sanitize},
    split_host_port,
};
use serde_json::{Value, json};

use super::{draft::Draft, globals::report_leftovers, profiles::Profiles, section::Section};

/// A Target or a TargetSource, with the names that it refers to. An empty list means all.
pub struct Device {
    pub kind: Kind,
    pub name: String,
    /// Where it stands in the file.
    pub path: String,
    pub subscriptions: Vec<String>,
    pub outputs: Vec<String>,
}

pub fn convert(file: &mut Section, profiles: &mut Profiles, draft: &mut Draft) -> Result<Vec<Device>> {
    let entries = entries(file, draft)?;
    entries.into_iter().map(|(key, target)| convert_one(&key, target, profiles, draft)).collect()
}

fn entries(file: &mut Section, draft: &mut Draft) -> Result<Vec<(String, Section)>> {
    let bare = |setting: &str, address: &str| Ok((address.to_owned(), Section::of(setting.to_owned(), Value::Null)?));
    let addresses = file.list("address")?;
    if !addresses.is_empty() {
        if file.take("targets").is_some() {
            draft.note("targets", "is left out, since gNMIc ignores it when address is set");
        }
        return addresses.iter().flat_map(|list| list.split(',')).map(|it| bare("address", it.trim())).collect();
    }
    match file.take("targets") {
        Some(Value::String(addresses)) => addresses.split_whitespace().map(|it| bare("targets", it)).collect(),
        other => Section::of("targets".to_owned(), other.unwrap_or_default())?.into_entries(),
    }
}

fn convert_one(key: &str, mut target: Section, profiles: &mut Profiles, draft: &mut Draft) -> Result<Device> {
    let key = draft.expand(&target.path, key.to_owned());
    let name = draft.text(&mut target, "name")?.unwrap_or_else(|| key.clone());
    let addresses = draft.text(&mut target, "address")?.unwrap_or(key);
    let first = addresses.split(',').next().unwrap_or_default().trim();
    if addresses.contains(',') {
        draft
            .task(&target.place("address"), "a Target has one address, so the first is taken; use one that fails over");
    }
    let address = with_port(first, &draft.expand("port", profiles.default_port.clone()));

    // A tag becomes a label, by which Pipelines can select too, unless its key cannot be a label's.
    let fits = |tag: &(String, String)| sanitize(&[tag.clone()].into()).labels.contains_key(&tag.0);
    let tags = target.section("event-tags")?.into_texts()?;
    let (as_labels, as_tags): (BTreeMap<_, _>, BTreeMap<_, _>) = tags.into_iter().partition(fits);
    let profile = profiles.name_for(&mut target, &as_tags, draft)?;
    profiles.tag_with(&profile, as_labels.keys().cloned());
    let Sanitized { labels, annotations, .. } = sanitize(&as_labels);
    let unless_empty = |map: BTreeMap<String, String>| Some(map).filter(|map| !map.is_empty());
    let metadata = json!({"labels": unless_empty(labels), "annotations": unless_empty(annotations)});

    let manifest = json!({"metadata": metadata, "spec": {"address": address, "profile": profile}});
    let device = Device {
        kind: Kind::Target,
        name: draft.add(Kind::Target, &name, manifest),
        path: target.path.clone(),
        subscriptions: draft.list(&mut target, "subscriptions")?,
        outputs: draft.list(&mut target, "outputs")?,
    };
    report_leftovers(&target, draft);
    Ok(device)
}

fn with_port(address: &str, port: &str) -> String {
    let host = address.trim_matches(['[', ']']);
    if split_host_port(address).is_some() {
        address.to_owned()
    } else if host.contains(':') {
        format!("[{host}]:{port}")
    } else {
        format!("{host}:{port}")
    }
}
