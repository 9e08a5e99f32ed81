//! Tells a start that has failed from one that hangs, where the collector has lost the error.
//!
//! An older state can overwrite that of a failed start (`watchConnState`, `targets_manager.go:1111-1113`). The target
//! then seems to log in for ever. But the manager takes no change during a start. So a target whose start is slow
//! gets a *marker*: a last entry in its list, which names no subscription and so starts nothing
//! (`targets_manager.go:365`). If the manager takes the marker while the state stays the same, the start is over.
//!
//! Markers are taken off the lists as those are read, so the rest of this crate finds none there.

use std::{borrow::Cow, sync::Arc};

use fleet_model::{SubscriptionKey, health::TargetPhase};

use crate::{
    Config,
    observation::{Link, RunningTarget},
};

/// No subscription's key starts with this.
const PREFIX: &str = "_marker-";

/// A marker names the state that is in doubt, so it says nothing about any later one.
pub(crate) fn marker_for(target: &RunningTarget) -> SubscriptionKey {
    let updated = target.last_updated.unwrap_or_default();
    format!("{PREFIX}{}", updated.as_nanosecond()).as_str().into()
}

fn take_marker(list: &mut Arc<[SubscriptionKey]>) -> Option<SubscriptionKey> {
    let (marker, others) = list.split_last().filter(|(key, _)| key.as_str().starts_with(PREFIX))?;
    let marker = marker.clone();
    *list = others.into();
    Some(marker)
}

/// Moves the markers from the stored targets' lists to [`Config::markers`].
pub fn read_stored(config: &mut Config) {
    for (key, target) in &mut config.targets {
        if let Some(marker) = take_marker(&mut target.subscriptions) {
            config.markers.insert(key.clone(), marker);
        }
    }
}

/// Takes the marker off a running target's list, and shows the start as failed if the marker proves that.
pub fn read_running(target: &mut RunningTarget) {
    let Some(marker) = take_marker(&mut target.subscriptions) else { return };
    if marker == marker_for(target) && target.link() == Link::Starting {
        target.phase = TargetPhase::Failed;
    }
}

/// The inverse of [`read_stored`].
pub(crate) fn write(config: &Config) -> Cow<'_, Config> {
    let mut written = Cow::Borrowed(config);
    for (key, marker) in &config.markers {
        if let Some(target) = written.to_mut().targets.get_mut(key) {
            target.subscriptions = target.subscriptions.iter().chain([marker]).cloned().collect();
        }
    }
    written
}

#[cfg(test)]
mod tests {
    use fleet_model::health::ConnectionState;
    use k8s_openapi::jiff::Timestamp;
    use rstest::rstest;

    use super::*;
    use crate::dial_out;

    fn marked(connection: ConnectionState) -> RunningTarget {
        let mut target = RunningTarget {
            phase: TargetPhase::Running,
            connection: Some(connection),
            last_updated: Timestamp::from_second(1).ok(),
            ..RunningTarget::default()
        };
        target.subscriptions = ["n/p/s".into(), marker_for(&target)].into();
        target
    }

    #[rstest]
    fn a_start_has_failed_if_the_manager_has_taken_its_marker(
        #[values(ConnectionState::Idle, ConnectionState::Connecting, ConnectionState::Ready)] shown: ConnectionState,
    ) {
        let mut target = marked(shown);
        read_running(&mut target);
        assert!(target.has_lost_error());
        assert!(!target.is_connecting() && !target.awaits_capabilities());
        assert_eq!(*target.subscriptions, ["n/p/s".into()]);
    }

    #[test]
    fn a_marker_says_nothing_about_a_later_state() {
        let mut target = marked(ConnectionState::Ready);
        target.last_updated = Timestamp::from_second(2).ok();
        read_running(&mut target);
        assert_eq!(target.link(), Link::Starting);
        assert_eq!(*target.subscriptions, ["n/p/s".into()]);
    }

    #[test]
    fn a_configuration_reads_back_with_the_markers_of_the_targets_that_it_has() {
        let marker = marker_for(&RunningTarget::default());
        let targets = ["n/a", "n/b"].map(|name| (name.into(), dial_out::idle_target(name.into())));
        let markers = ["n/a", "n/removed"].map(|name| (name.into(), marker.clone()));
        let sent = Config { targets: targets.into(), markers: markers.into(), ..Config::default() };

        let mut read = Config { targets: write(&sent).targets.clone(), ..Config::default() };
        assert_eq!(read.targets["n/a"].subscriptions.last(), Some(&marker));
        read_stored(&mut read);
        assert_eq!(read, Config { markers: [("n/a".into(), marker)].into(), ..sent });
    }
}
