//! Devices that dial out through a gRPC tunnel.
//!
//! The collector gives such a device the settings of the first match that fits. It starts all of them at once,
//! and drops what its queue cannot hold. So users' patterns never reach it. Its last match is a catch-all that
//! takes every device and starts nothing, and a device is admitted by a match that lists its exact ID.
//! To the rest of this crate, an admitted device is a target like any other.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt::Write,
    sync::Arc,
    time::Duration,
};

use fleet_model::{
    TargetKey,
    config::{Settings, nanos},
};
use fleet_resources::text::digest;
use serde_json::json;

use crate::{
    Config, NO_ADDRESS, Target,
    config::{Match, Matches, TunnelServer},
    go_operator,
    observation::RunningTarget,
};

/// This sorts after every other key.
const CATCH_ALL: &str = "~waiting";
/// No subscription ever has this name, so none is started on a target without a client.
const NO_SUBSCRIPTION: &str = "_waiting";
/// Any type but `SSH`. The collector dials a device by the type with which it first took it, and a device may
/// announce its SSH port under the same ID.
const NOT_SSH: &str = "^(?:[^S].{0,252}|S(?:[^S].{0,251})?|SS(?:[^H].{0,250})?|SSH.{1,250})$";
/// A match that fits nobody. Its coming and going makes the collector look at all connected devices again.
const REEVALUATE: &str = "_sweep";

/// Makes a target that fails on a missing file before it touches the device.
pub fn idle_target(name: TargetKey) -> Target {
    // The collector keeps a device's first timeout for opening its tunnels.
    let timeout = nanos(Duration::from_secs(10));
    let settings =
        Settings { timeout, retry_timer: timeout, tls_ca: format!("/{NO_SUBSCRIPTION}"), ..Settings::default() };
    Target {
        name,
        address: NO_ADDRESS.into(),
        subscriptions: [NO_SUBSCRIPTION.into()].into(),
        settings: settings.into(),
    }
}

/// Makes a pattern for exactly this text, with no `|` in it.
fn literal(text: &str) -> String {
    let mut pattern = String::new();
    for character in text.chars() {
        if character.is_ascii_alphanumeric() || "-_".contains(character) {
            pattern.push(character);
        } else {
            // Writing to a String cannot fail.
            _ = write!(pattern, "\\x{{{:x}}}", u32::from(character));
        }
    }
    pattern
}

fn any_of<'a>(literals: impl IntoIterator<Item = &'a str>) -> String {
    let sorted: BTreeSet<_> = literals.into_iter().collect();
    format!("^(?:{})$", Vec::from_iter(sorted).join("|"))
}

/// The inverse of [`any_of`].
fn listed_ids(match_: &Match) -> impl Iterator<Item = &str> {
    match_.id.strip_prefix("^(?:").and_then(|id| id.strip_suffix(")$")).into_iter().flat_map(|ids| ids.split('|'))
}

/// The admitted devices, each with the type that it announced.
fn admitted(config: &Config) -> impl Iterator<Item = (&Target, &str)> {
    config.tunnel.connected.iter().filter_map(|(id, type_)| Some((config.targets.get(id)?, &**type_)))
}

/// The targets that are sent as such, and not as matches.
pub fn ordinary_targets(config: &Config) -> impl Iterator<Item = &Target> {
    config.targets.values().filter(|target| !config.tunnel.connected.contains_key(&target.name))
}

/// Devices with equal settings share a match, since the collector compiles each match for each device.
pub fn matches(config: &Config) -> Matches {
    let mut groups = BTreeMap::<String, (Match, Vec<String>)>::new();
    for (target, type_) in admitted(config) {
        let type_ = any_of([&*literal(type_)]);
        let unnamed = Target { name: TargetKey::default(), ..target.clone() };
        let key = format!("devices-{}", digest(json!([type_, unnamed]).to_string(), 16));
        let (_, ids) = groups.entry(key).or_insert((Match { type_, id: String::new(), config: unnamed }, Vec::new()));
        ids.push(literal(target.name.as_str()));
    }
    let groups = groups
        .into_iter()
        .map(|(key, (group, ids))| (key, Match { id: any_of(ids.iter().map(String::as_str)), ..group }));
    let mut matches: Matches = groups.collect();

    let idle = |id: &str| Match { type_: NOT_SSH.into(), id: id.into(), config: idle_target(TargetKey::default()) };
    if config.tunnel.open {
        // A device with a `/` in its ID could take the place of a Target.
        matches.insert(CATCH_ALL.to_owned(), idle("^[^/]{1,253}$"));
    }
    // The placeholder for a lost removal may have overwritten a device that returned just then.
    if ordinary_targets(config).any(|target| target.name.is_dial_out()) {
        matches.insert(REEVALUATE.to_owned(), idle("^/$^"));
    }
    matches
}

/// Completes a stored configuration from the collector's matches and its connected devices.
pub fn read_matches(config: &mut Config, stored: &Matches, connected: BTreeMap<TargetKey, Arc<str>>) {
    // The first match wins, so it is inserted last.
    let listed = stored.values().rev().flat_map(|it| listed_ids(it).map(move |id| ((id, &*it.type_), &it.config)));
    let listed: BTreeMap<_, _> = listed.collect();
    for (id, type_) in &connected {
        if let Some(&settings) = listed.get(&(&*literal(id.as_str()), &*any_of([&*literal(type_)]))) {
            config.targets.insert(id.clone(), Target { name: id.clone(), ..settings.clone() });
        }
    }
    config.tunnel = TunnelServer { open: stored.contains_key(CATCH_ALL), connected, ..TunnelServer::default() };
    go_operator::read_matches(config, stored);
    config.tunnel.outdated = matches(config) != *stored;
}

pub fn awaits_admission(stored: &Config, key: &TargetKey, running: &RunningTarget) -> bool {
    stored.tunnel.connected.contains_key(key) && *running.subscriptions == [NO_SUBSCRIPTION.into()]
}

/// The matches to apply before `next`, if a device changes from one match to another. An apply removes before
/// it adds, and between the two that device would fall to the catch-all and lose its streams.
pub fn transitional_matches(stored: &Config, next: &Config) -> Option<Matches> {
    admitted(stored).find(|(target, _)| next.targets.get(&target.name).is_some_and(|new| new != *target))?;
    let mut both = matches(stored);
    for (key, new) in matches(next).into_iter().filter(|(_, new)| listed_ids(new).next().is_some()) {
        let id = any_of(both.get(&key).into_iter().flat_map(listed_ids).chain(listed_ids(&new)));
        both.insert(key, Match { id, ..new });
    }
    Some(both)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn config(devices: &BTreeMap<String, (String, Option<u64>)>) -> Config {
        let mut config = Config::default();
        config.tunnel.open = true;
        for (id, (type_, timeout)) in devices {
            let id = TargetKey::from(id.as_str());
            config.tunnel.connected.insert(id.clone(), type_.as_str().into());
            config.targets.extend(timeout.map(|timeout| (id.clone(), idle_target(id).with_timeout(timeout))));
        }
        config
    }

    proptest! {
        #[test]
        fn any_devices_read_back_as_they_were_admitted(
            devices in prop::collection::btree_map(r"[a|.()$^\\é ]{1,4}", ("[A|]{1,2}", prop::option::of(1..3_u64)), 0..12),
        ) {
            let sent = config(&devices);
            let mut read = Config::default();
            read_matches(&mut read, &matches(&sent), sent.tunnel.connected.clone());
            prop_assert_eq!(read, sent);
        }
    }
}
