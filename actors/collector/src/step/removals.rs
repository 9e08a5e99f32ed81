//! Steps that take targets out.

use std::{sync::Arc, time::Duration};

use super::{Action, Purpose, Situation, Step};
use crate::{Config, Health, Key, Settings, Target, tunnel};

impl Situation<'_> {
    pub(super) fn remove_targets(&self) -> Option<Step> {
        let risks_retry_race =
            |key| matches!(self.observed.health(key), Health::Reconnecting | Health::Rejected(_) | Health::Dead(_));
        let leaving = self.stored().targets.iter().filter(|(key, stored)| {
            self.wanted
                .targets
                .get(*key)
                .is_none_or(|wanted| stored.must_reconnect_for(wanted) && risks_retry_race(key))
        });
        self.evict("remove targets", Purpose::Change, leaving.map(|(key, _)| key)).or_else(|| {
            let ghosts = self.observed.running.keys();
            let ghosts = ghosts
                .filter(|key| !self.stored().targets.contains_key(*key) && !self.wanted.targets.contains_key(*key));
            self.edit_targets("recall lost removals", Purpose::Change, ghosts, |config, key| {
                config.targets.insert(key.clone(), stand_in(key));
            })
        })
    }

    pub(super) fn evict<'k>(
        &self,
        label: &'static str,
        purpose: Purpose,
        targets: impl Iterator<Item = &'k Key>,
    ) -> Option<Step> {
        self.edit_targets(label, purpose, targets, |config, key| drop(config.targets.remove(key)))
    }

    /// A target that is in the queue already must wait, so that the queue's length can be read
    /// from the unconfirmed targets.
    fn edit_targets<'k>(
        &self,
        label: &'static str,
        purpose: Purpose,
        candidates: impl Iterator<Item = &'k Key>,
        edit: impl Fn(&mut Config, &Key),
    ) -> Option<Step> {
        let targets: Vec<_> = candidates.filter(|key| !self.is_queued(key)).take(self.room()).cloned().collect();
        (!targets.is_empty()).then(|| {
            let mut config = self.stored().clone();
            for key in &targets {
                edit(&mut config, key);
            }
            Step { action: Action::Apply(config), purpose, label, targets, pause: Duration::ZERO }
        })
    }
}

/// *Lost change*: takes the place of a target whose removal was dropped, so that there is something
/// to remove again. It dials a closed port in the pod itself, and so leaves the device alone.
fn stand_in(key: &Key) -> Target {
    // A guest's stand-in would be dialled through its tunnel, if it has returned.
    if tunnel::is_guest(key) {
        // It must differ from what the lobby gives, or storing it would change nothing.
        return tunnel::waiting(key.clone()).nudged(0);
    }
    let second = Settings::nanos(Duration::from_secs(1));
    let settings = Settings { insecure: true, timeout: second, retry_timer: second, ..Settings::default() };
    let subscriptions = [crate::api::UNUSED.into()].into();
    Target { name: key.clone(), address: tunnel::NO_ADDRESS.into(), subscriptions, settings: Arc::new(settings) }
}
