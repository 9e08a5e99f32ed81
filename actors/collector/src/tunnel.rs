//! Devices that dial out, called guests here.
//!
//! The collector gives a guest the settings of the first match that fits, all guests at once, and
//! drops what its queue cannot hold. So users' patterns never reach it. Its last match is a lobby
//! that takes everyone and starts nothing, and a guest is let in by a match that lists its exact ID.
//! To the rest of this crate, a guest that was let in is a target like any other.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt::Write,
    sync::Arc,
    time::Duration,
};

use fleet_resources::{text::digest, tunnel_policy::TunnelMatch};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{Config, Key, Running, Settings, Target};

/// Guests are not dialled by address, but the collector wants one.
pub const NO_ADDRESS: &str = "127.0.0.1:1";
/// Sorts after every other key.
const LOBBY: &str = "~waiting";
/// A name that no subscription ever has, so that none is started without a client.
const WAITING: &str = "_waiting";
/// Any other type. The collector dials a guest by the type with which it first took it, and a device
/// may announce its SSH port under the same ID.
const NOT_SSH: &str = "^(?:[^S].{0,252}|S(?:[^S].{0,251})?|SS(?:[^H].{0,250})?|SSH.{1,250})$";
/// Matches nobody. Its coming and going makes the collector look at all guests again.
const SWEEP: &str = "_sweep";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tunnel {
    /// Whether there is a lobby.
    pub open: bool,
    /// The connected devices, each with the type that it announced.
    pub guests: BTreeMap<Key, Arc<str>>,
    /// Whether the matches are not those of these guests, as after one has left.
    pub untidy: bool,
    /// The matches that the Go operator left, which have users' own patterns.
    pub(crate) inherited: Matches,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Match {
    #[serde(default, rename = "type")]
    type_: String,
    #[serde(default)]
    id: String,
    config: Target,
}

pub(crate) type Matches = BTreeMap<String, Match>;

pub fn is_guest(key: &str) -> bool {
    !key.contains('/')
}

/// A target that fails on a missing file before it touches the device.
pub(crate) fn waiting(name: Key) -> Target {
    // The collector keeps a guest's first timeout for opening its tunnels.
    let timeout = Settings::nanos(Duration::from_secs(10));
    let settings = Settings { timeout, retry_timer: timeout, tls_ca: format!("/{WAITING}"), ..Settings::default() };
    Target { name, address: NO_ADDRESS.into(), subscriptions: [WAITING.into()].into(), settings: settings.into() }
}

/// A pattern for exactly this text, with no `|` in it.
fn literal(text: &str) -> String {
    text.chars().fold(String::new(), |mut pattern, character| {
        if character.is_ascii_alphanumeric() || "-_".contains(character) {
            pattern.push(character);
        } else {
            // Writing to a String cannot fail.
            _ = write!(pattern, "\\x{{{:x}}}", u32::from(character));
        }
        pattern
    })
}

fn any_of<'a>(literals: impl IntoIterator<Item = &'a str>) -> String {
    format!("^(?:{})$", literals.into_iter().collect::<BTreeSet<_>>().into_iter().collect::<Vec<_>>().join("|"))
}

impl Match {
    fn literals(&self) -> impl Iterator<Item = &str> {
        self.id.strip_prefix("^(?:").and_then(|id| id.strip_suffix(")$")).into_iter().flat_map(|ids| ids.split('|'))
    }
}

impl Config {
    /// Guests with equal settings share a match, since the collector compiles each for each guest.
    pub(crate) fn matches(&self) -> Matches {
        let mut groups: BTreeMap<String, (Match, Vec<String>)> = BTreeMap::new();
        for (id, type_, target) in self.admitted() {
            let (type_, config) = (any_of([&*literal(type_)]), Target { name: Key::default(), ..target.clone() });
            let key = format!("devices-{}", digest(json!([type_, config]).to_string(), 16));
            groups.entry(key).or_insert((Match { type_, id: String::new(), config }, Vec::new())).1.push(literal(id));
        }
        let groups = groups
            .into_iter()
            .map(|(key, (group, ids))| (key, Match { id: any_of(ids.iter().map(String::as_str)), ..group }));
        let idle = |id: &str| Match { type_: NOT_SSH.into(), id: id.into(), config: waiting(Key::default()) };
        // A guest with a `/` could take the place of a Target.
        let lobby = self.tunnel.open.then(|| (LOBBY.to_owned(), idle("^[^/]{1,253}$")));
        // A stand-in may have overwritten a guest that returned just then.
        let sweep = self.plain_targets().any(|(key, _)| is_guest(key)).then(|| (SWEEP.to_owned(), idle("^/$^")));
        groups.chain(lobby).chain(sweep).collect()
    }

    fn admitted(&self) -> impl Iterator<Item = (&Key, &Arc<str>, &Target)> {
        self.tunnel.guests.iter().filter_map(|(id, type_)| Some((id, type_, self.targets.get(id)?)))
    }

    /// The targets that are sent as such.
    pub(crate) fn plain_targets(&self) -> impl Iterator<Item = (&Key, &Target)> {
        self.targets.iter().filter(|(key, _)| !self.tunnel.guests.contains_key(*key))
    }

    /// Takes in what the collector shows: its matches, and who is connected.
    pub(crate) fn read_tunnel(&mut self, matches: &Matches, guests: BTreeMap<Key, Arc<str>>) {
        // From the last, since the first match wins.
        let listed = matches.values().rev().flat_map(|it| it.literals().map(move |id| ((id, &*it.type_), &it.config)));
        let listed: BTreeMap<_, _> = listed.collect();
        let inherited: Matches = matches.clone().extract_if(.., |key, _| key.contains('/')).collect();
        let patterns = inherited.values().filter_map(|Match { type_, id, config }| {
            Some((TunnelMatch { type_: Some(type_.clone()), id: Some(id.clone()) }.compile().ok()?, config))
        });
        let patterns: Vec<_> = patterns.collect();
        for (id, type_) in &guests {
            let by_pattern =
                || patterns.iter().find(|(it, _)| is_guest(id) && it.matches(id, type_)).map(|(_, config)| config);
            if let Some(config) = listed.get(&(&*literal(id), &*any_of([&*literal(type_)]))).or_else(by_pattern) {
                self.targets.insert(id.clone(), Target { name: id.clone(), ..Target::clone(config) });
            }
        }
        self.tunnel = Tunnel { open: matches.contains_key(LOBBY), guests, untidy: false, inherited };
        self.tunnel.untidy = self.matches() != *matches;
    }

    pub(crate) fn has_in_lobby(&self, running: &Running) -> bool {
        self.tunnel.guests.contains_key(&running.name) && *running.config.subscriptions == [WAITING.into()]
    }

    /// What to apply first over the Go operator's matches. It lists their guests with the very settings
    /// that they have, so that none notices when those matches go.
    pub(crate) fn adoption(&self) -> Option<Matches> {
        let inherited = &self.tunnel.inherited;
        (!inherited.is_empty()).then(|| self.matches().into_iter().chain(inherited.clone()).collect())
    }

    /// What to apply before `next` if a guest changes its match. An apply removes before it adds,
    /// and between the two that guest would fall into the lobby and lose its streams.
    pub(crate) fn bridge_to(&self, next: &Self) -> Option<Matches> {
        self.admitted().find(|(id, _, target)| next.targets.get(*id).is_some_and(|new| new != *target))?;
        let mut both = self.matches();
        for (key, new) in next.matches().into_iter().filter(|(_, new)| new.literals().next().is_some()) {
            let old = both.get(&key).into_iter().flat_map(Match::literals);
            let id = any_of(old.chain(new.literals()));
            both.insert(key, Match { id, ..new });
        }
        Some(both)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn config(guests: &BTreeMap<String, (String, Option<u64>)>) -> Config {
        let mut config = Config::default();
        config.tunnel.open = true;
        for (id, (type_, timeout)) in guests {
            let id = Key::from(id.as_str());
            config.tunnel.guests.insert(id.clone(), type_.as_str().into());
            config.targets.extend(timeout.map(|timeout| (id.clone(), waiting(id).with_timeout(timeout))));
        }
        config
    }

    proptest! {
        #[test]
        fn any_guests_read_back_as_they_were_let_in(
            guests in prop::collection::btree_map(r"[a|.()$^\\é ]{1,4}", ("[A|]{1,2}", prop::option::of(1..3_u64)), 0..12),
        ) {
            let (sent, mut read) = (config(&guests), Config::default());
            read.read_tunnel(&sent.matches(), sent.tunnel.guests.clone());
            prop_assert_eq!(read, sent);
        }
    }
}
