//! A Target's health as its status holds it, and back.

use fleet_model::health::{Cause, Fault, StreamHealth, StreamState, TargetHealth};
use fleet_resources::{
    intern,
    target::{ClusterState, RUNNING, StreamStatus},
};

const STOPPED: &str = "stopped";

/// The entry still lacks its time.
pub fn cluster_state(health: &TargetHealth) -> ClusterState {
    let openness = health.streams.iter().map(|(key, stream)| {
        let is_open = matches!(stream, StreamHealth::Flowing | StreamHealth::Stale(_));
        (key.to_string(), if is_open { RUNNING } else { STOPPED }.to_owned())
    });
    let unwell = health.streams.iter().filter(|(_, stream)| !stream.is_flowing());
    ClusterState {
        pod: health.pod.to_string(),
        state: Some(health.phase.to_string()),
        failed_reason: health.fault().map(ToString::to_string),
        cause: health.cause().map(|cause| cause.to_string()),
        connection_state: health.connection.map(|connection| connection.to_string()),
        subscriptions: openness.collect(),
        streams: unwell.map(|(key, stream)| (key.to_string(), stream_status(stream))).collect(),
        last_updated: None,
    }
}

fn stream_status(stream: &StreamHealth) -> StreamStatus {
    let own_fault = stream.fault().filter(|_| stream.state() != StreamState::Down);
    StreamStatus {
        state: stream.state().to_string(),
        cause: own_fault.map(|fault| fault.cause.to_string()),
        message: own_fault.map(ToString::to_string),
    }
}

/// Reads an entry back. One that an earlier release wrote names no causes, and no streams that do not flow.
pub fn target_health(entry: &ClusterState) -> TargetHealth {
    let fault = |cause: &Option<String>, message: &Option<String>| {
        let cause = cause.as_deref().and_then(|cause| cause.parse().ok()).unwrap_or(Cause::Unexplained);
        Fault::new(cause, message.as_deref().unwrap_or_default())
    };
    let device_fault = || fault(&entry.cause, &entry.failed_reason);
    let stream = |key: &str, openness: &str| match entry.streams.get(key) {
        Some(status) => match status.state.parse().unwrap_or(StreamState::Down) {
            StreamState::Starting => StreamHealth::Starting,
            StreamState::Flowing => StreamHealth::Flowing,
            StreamState::Stale => StreamHealth::Stale(fault(&status.cause, &status.message)),
            StreamState::Refused => StreamHealth::Refused(fault(&status.cause, &status.message)),
            StreamState::Down => StreamHealth::Down(device_fault()),
        },
        None if entry.streams.is_empty() && !entry.is_healthy() => StreamHealth::Down(device_fault()),
        None if openness == RUNNING => StreamHealth::Flowing,
        None => StreamHealth::Finished,
    };
    TargetHealth {
        pod: intern(&entry.pod),
        phase: entry.state.as_deref().and_then(|phase| phase.parse().ok()).unwrap_or_default(),
        connection: entry.connection_state.as_deref().and_then(|connection| connection.parse().ok()),
        streams: entry
            .subscriptions
            .iter()
            .map(|(key, openness)| (intern(key).into(), stream(key, openness)))
            .collect(),
    }
}

#[cfg(test)]
mod tests {
    use fleet_model::health::{ConnectionState, TargetPhase};
    use serde_json::json;

    use super::*;

    #[test]
    fn every_state_of_a_stream_reads_back_as_it_was_written() {
        let streams = [
            StreamHealth::Starting,
            StreamHealth::Flowing,
            StreamHealth::Finished,
            StreamHealth::Stale(Fault::new(Cause::NoData, "mute")),
            StreamHealth::Refused(Fault::new(Cause::RequestRefused, "no such path")),
            StreamHealth::Down(Fault::new(Cause::LoginPaused, "later")),
        ];
        let health = TargetHealth {
            pod: "pod".into(),
            phase: TargetPhase::Running,
            connection: Some(ConnectionState::TransientFailure),
            streams: (0..)
                .zip(streams)
                .map(|(number, stream)| (format!("n/p/{number}").as_str().into(), stream))
                .collect(),
        };
        assert_eq!(target_health(&cluster_state(&health)), health);
    }

    #[test]
    fn an_earlier_releases_failure_is_not_read_as_flowing() {
        let entry =
            json!({"pod": "p", "state": "running", "failedReason": "no", "subscriptions": {"n/p/a": "stopped"}});
        assert_eq!(target_health(&serde_json::from_value(entry).unwrap()).cause(), Some(Cause::Unexplained));
    }
}
