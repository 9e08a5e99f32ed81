//! Corrects targets that the collector shows as logging in, although their streams have started.
//!
//! The collector reads a target's state and stores it in two steps, so an older state can overwrite a newer one
//! (`setTargetState`, `targets_manager.go:1113,1126`). That one stays until the connection changes, and looks like a
//! device that hangs. The list of subscriptions is made for each request, so it is never stale.

use std::sync::Arc;

use fleet_model::health::ConnectionState;

use crate::{
    Counters,
    observation::{RunningTarget, RunningTargets},
    replies::StreamStates,
};

/// Whether it is worth a further call. A login that has only just begun is not, since a pod that fills always has one.
pub fn are_likely(running: &RunningTargets, at_last_poll: &RunningTargets, counters: &Counters) -> bool {
    let has_outlasted_a_poll = |key, target: &RunningTarget| {
        at_last_poll.get(key).is_some_and(|earlier| earlier.last_updated == target.last_updated)
    };
    let mut logging_in = running.iter().filter(|(_, target)| target.seems_to_log_in());
    logging_in.any(|(key, target)| counters.target(key).has_responses() || has_outlasted_a_poll(key, target))
}

/// `live` must have been read after `running`, or it might tell of an earlier connection.
pub fn correct(running: &mut Arc<RunningTargets>, live: StreamStates) {
    for (key, streams) in live {
        if running.get(&key).is_some_and(RunningTarget::seems_to_log_in)
            && let Some(target) = Arc::make_mut(running).get_mut(&key)
        {
            target.connection = Some(ConnectionState::Ready);
            target.streams = Arc::new(streams);
        }
    }
}

#[cfg(test)]
mod tests {
    use fleet_model::health::TargetPhase;
    use rstest::rstest;

    use super::*;
    use crate::observation::Link;

    fn without_streams(connection: ConnectionState) -> RunningTargets {
        let target = RunningTarget { phase: TargetPhase::Running, connection: Some(connection), ..Default::default() };
        [("n/a".into(), target)].into()
    }

    fn one_open_stream(target: &str) -> StreamStates {
        [(target.into(), [("n/p/s".into(), true)].into())].into()
    }

    #[test]
    fn a_login_is_doubted_once_it_has_responses_or_has_outlasted_a_poll() {
        let running = without_streams(ConnectionState::Ready);
        let mut counters = Counters::default();
        assert!(!are_likely(&running, &RunningTargets::new(), &counters));
        assert!(are_likely(&running, &running, &counters));

        counters.stream_mut("n/a".into(), &"n/p/s".into()).responses = 1;
        assert!(are_likely(&running, &RunningTargets::new(), &counters));
    }

    #[test]
    fn a_corrected_target_is_doubted_again_only_when_the_reply_is_read_anew() {
        let as_shown = without_streams(ConnectionState::Ready);
        let mut corrected = Arc::new(as_shown.clone());
        correct(&mut corrected, one_open_stream("n/a"));
        assert!(!are_likely(&corrected, &corrected, &Counters::default()));
        assert!(are_likely(&as_shown, &corrected, &Counters::default()));
    }

    #[rstest]
    fn a_target_with_a_live_stream_is_up(
        #[values(ConnectionState::Idle, ConnectionState::Connecting, ConnectionState::Ready)] shown: ConnectionState,
    ) {
        let mut running = Arc::new(without_streams(shown));
        correct(&mut running, one_open_stream("n/a"));
        assert_eq!(running["n/a"].link(), Link::Up);
        assert!(running["n/a"].shows_open(&"n/p/s".into()));
    }

    #[rstest]
    #[case::hung(TargetPhase::Running, "n/other")]
    #[case::failed(TargetPhase::Failed, "n/a")]
    fn a_hung_or_failed_target_stays_as_it_is(#[case] phase: TargetPhase, #[case] streaming: &str) {
        let target = RunningTarget { phase, connection: Some(ConnectionState::Ready), ..Default::default() };
        let before = Arc::new(RunningTargets::from([("n/a".into(), target)]));
        let mut running = Arc::clone(&before);
        correct(&mut running, one_open_stream(streaming));
        assert!(Arc::ptr_eq(&running, &before));
    }
}
