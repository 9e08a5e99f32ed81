//! Steps that take targets out.

use std::{sync::Arc, time::Duration};

use fleet_model::{
    TargetKey,
    config::{Settings, nanos},
};

use super::StepPlanner;
use crate::{Action, Config, NO_ADDRESS, Purpose, Step, StepKind, Target, config::PLACEHOLDER_SUBSCRIPTION, dial_out};

impl StepPlanner<'_> {
    pub(super) fn remove_targets(&self) -> Option<Step> {
        let stored = || self.stored().targets.values();
        // A device that is still followed is only parked, and will return.
        let is_parked = |key| self.delivery.streams.device(key).is_some();
        let unwanted = || stored().map(|target| &target.name).filter(|key| !self.desired.targets.contains_key(*key));
        let to_recreate = stored().filter(|target| self.cannot_reconnect_in_place(target)).map(|target| &target.name);
        // Its other streams may have to wait for the login breaker, and meanwhile the collector would retry these.
        let only_parked = stored().filter(|it| self.delivery.has_only_parked_streams(it)).map(|it| &it.name);
        let failed = self.delivery.retries.iter().map(|failed| &failed.tried.name);
        let failed = failed.filter(|key| self.quirks().redials_failed_targets && self.has_failed(key));

        self.remove(
            StepKind::RemoveTargets,
            Purpose::Change,
            unwanted().filter(|key| !is_parked(key)).chain(to_recreate),
        )
        .or_else(|| self.remove(StepKind::RemoveTargets, Purpose::Repair, unwanted().chain(only_parked)))
        .or_else(|| self.remove(StepKind::RemoveFailedTargets, Purpose::Repair, failed))
        .or_else(|| self.repeat_lost_removals())
    }

    fn cannot_reconnect_in_place(&self, stored: &Target) -> bool {
        self.quirks().reconnect_kills_retrying_streams
            && self.observed.running.get(&stored.name).is_some_and(crate::observation::RunningTarget::may_be_retrying)
            && self.desired.targets.get(&stored.name).is_some_and(|desired| !stored.connects_like(desired))
    }

    fn repeat_lost_removals(&self) -> Option<Step> {
        let is_left_over =
            |key: &&TargetKey| !self.stored().targets.contains_key(*key) && !self.desired.targets.contains_key(*key);
        let left_over = self.observed.running.keys().filter(is_left_over);
        self.edit_targets(StepKind::RepeatLostRemovals, Purpose::Change, left_over, |config, key| {
            config.targets.insert(key.clone(), placeholder(key));
        })
    }

    pub(super) fn remove<'k>(
        &self,
        kind: StepKind,
        purpose: Purpose,
        targets: impl Iterator<Item = &'k TargetKey>,
    ) -> Option<Step> {
        let stored = targets.filter(|key| self.stored().targets.contains_key(*key));
        self.edit_targets(kind, purpose, stored, |config, key| {
            config.targets.remove(key);
        })
    }

    /// A target that is in the queue already must wait, so that the queue's length can be read from the
    /// unconfirmed targets.
    fn edit_targets<'k>(
        &self,
        kind: StepKind,
        purpose: Purpose,
        candidates: impl Iterator<Item = &'k TargetKey>,
        edit: impl Fn(&mut Config, &TargetKey),
    ) -> Option<Step> {
        let targets: Vec<_> = candidates.filter(|key| !self.is_queued(key)).take(self.room()).cloned().collect();
        if targets.is_empty() {
            return None;
        }
        let mut config = self.stored().clone();
        for key in &targets {
            edit(&mut config, key);
        }
        Some(Step { kind, purpose, action: Action::Apply(config), targets, pause: Duration::ZERO })
    }
}

/// Takes the place of a target whose removal was dropped, so that there is something to remove again.
/// It dials a closed port in the pod itself, and so leaves the device alone.
fn placeholder(key: &TargetKey) -> Target {
    // A device that dials out would be dialled through its tunnel, if it has returned.
    if key.is_dial_out() {
        // The placeholder must differ from what the catch-all gives, or storing it would change nothing.
        return dial_out::idle_target(key.clone()).with_bumped_timeout(0);
    }
    let second = nanos(Duration::from_secs(1));
    let settings = Settings { insecure: true, timeout: second, retry_timer: second, ..Settings::default() };
    let subscriptions = [PLACEHOLDER_SUBSCRIPTION.into()].into();
    Target { name: key.clone(), address: NO_ADDRESS.into(), subscriptions, settings: Arc::new(settings) }
}
