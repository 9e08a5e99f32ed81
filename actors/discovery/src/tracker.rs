//! Which Targets have changed in the cache, and which of a source's own writes it has yet to show.
//!
//! A run that compared with a cache that lags would repeat those writes, and miscount.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use fleet_model::changed_keys;
use fleet_resources::{Name, target::TargetSpec};
use fleet_watcher::Table;
use tokio::time::Instant;

use crate::outcome::Written;

/// The wait is bounded, because a write that changed nothing never shows in the cache.
const LONGEST_WAIT: Duration = Duration::from_secs(5);

pub struct Tracker {
    /// Kept up to date even during a run, since an old table keeps the old version of every Target alive.
    seen: Table<TargetSpec>,
    /// The Targets that changed, each with whether that was since the last run began.
    changed: BTreeMap<Name, bool>,
    /// The Targets that the last run wrote, and whose new version the cache has yet to show.
    awaited: BTreeSet<Name>,
    awaited_until: Option<Instant>,
    miscounted: Vec<Name>,
}

impl Tracker {
    pub fn new(seen: Table<TargetSpec>) -> Self {
        Self { seen, changed: BTreeMap::new(), awaited: BTreeSet::new(), awaited_until: None, miscounted: Vec::new() }
    }

    pub fn update(&mut self, live: &Table<TargetSpec>) {
        let seen = std::mem::replace(&mut self.seen, live.clone());
        for name in changed_keys(&seen, live) {
            self.awaited.remove(name);
            self.changed.insert(name.clone(), true);
        }
    }

    pub fn begin_run(&mut self) {
        self.changed.values_mut().for_each(|lately| *lately = false);
    }

    pub fn expect(&mut self, written: &Written, now: Instant) {
        let unseen =
            written.accepted.iter().chain(&written.miscounted).filter(|name| self.changed.get(*name) != Some(&true));
        self.awaited = unseen.cloned().collect();
        self.awaited_until = Some(now + LONGEST_WAIT);
        self.miscounted.clone_from(&written.miscounted);
    }

    /// Until when a run should wait for the cache, at the latest.
    pub fn lags_until(&self) -> Option<Instant> {
        self.awaited_until.filter(|_| !self.awaited.is_empty())
    }

    /// Whether the cache has now heard of a Target that the last run got wrong.
    pub fn take_recount(&mut self) -> bool {
        self.miscounted.extract_if(.., |name| self.changed.get(name) == Some(&true)).count() > 0
    }

    pub fn take_changed(&mut self) -> Vec<Name> {
        std::mem::take(&mut self.changed).into_keys().collect()
    }
}

#[cfg(test)]
mod tests {
    use fleet_watcher::Object;

    use super::*;

    fn table(names: &[&str]) -> Table<TargetSpec> {
        let target = || Object::decode(&serde_json::from_str(r#"{"metadata": {}}"#).unwrap());
        names.iter().map(|name| (Name::from(*name), target())).collect()
    }

    #[test]
    fn a_run_waits_until_the_cache_shows_every_write() {
        let mut tracker = Tracker::new(table(&[]));
        let now = Instant::now();
        tracker.update(&table(&["deleted"]));
        tracker.begin_run();
        tracker.update(&table(&["deleted", "early"]));
        let accepted = ["early", "late", "deleted"].map(Name::from).into();
        tracker.expect(&Written { accepted, ..Written::default() }, now);
        tracker.update(&table(&["deleted", "early", "late"]));
        assert_eq!(tracker.lags_until(), Some(now + LONGEST_WAIT));
        tracker.update(&table(&["early", "late"]));
        assert_eq!((tracker.lags_until(), tracker.take_recount()), (None, false));
        assert_eq!(tracker.take_changed(), ["deleted", "early", "late"].map(Name::from));
    }

    #[test]
    fn a_target_that_the_cache_lacked_is_counted_once_it_arrives() {
        let mut tracker = Tracker::new(table(&[]));
        tracker.expect(&Written { miscounted: vec!["a".into()], ..Written::default() }, Instant::now());
        assert!(!tracker.take_recount());
        tracker.update(&table(&["a"]));
        assert_eq!([tracker.take_recount(), tracker.take_recount()], [true, false]);
    }
}
