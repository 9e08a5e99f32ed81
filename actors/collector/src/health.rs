//! Reads a target's health from what the collector shows. Its own word, `running`, says only
//! that a start was attempted.

use std::collections::BTreeMap;

use fleet_resources::{
    target::{ClusterState, READY, RUNNING},
    text::{clip, summarize},
};

use crate::{Key, Observation, Subscription, logins::Login};

const REASON_BYTES: usize = 512;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Health {
    /// Not taken by the manager yet, or connecting.
    Starting,
    Streaming,
    /// The start failed, or someone stopped it. The collector will never try again.
    Failed,
    /// The connection broke, and the collector is restoring it and the streams.
    Reconnecting,
    /// The device is there and ends these streams, and the collector keeps retrying them.
    Rejected(Vec<Key>),
    /// These streams are not open, and the collector is not retrying them.
    Dead(Vec<Key>),
}

impl Observation {
    pub fn health(&self, key: &str) -> Health {
        let Some(running) = self.running.get(key) else { return Health::Starting };
        let state = &running.state;
        if matches!(&*state.phase, "failed" | "stopped") {
            return Health::Failed;
        }
        // A finished ONCE looks exactly like a dead stream, and is healthy.
        let lasting = |name: &&Key| self.stored.flows.subscriptions.get(*name).is_none_or(Subscription::is_lasting);
        let closed = |name: &&Key| state.subscriptions.get(&***name).is_none_or(|stream| stream != RUNNING);
        let closed: Vec<_> = running.config.subscriptions.iter().filter(lasting).filter(closed).cloned().collect();
        let (connected, erred) = (&*state.connection_state == READY, !state.failed_reason.is_empty());
        let has_streams =
            closed.len() < running.config.subscriptions.len() && state.subscriptions.values().any(|it| it == RUNNING);
        match (closed.is_empty(), erred) {
            // The collector keeps an error even after the stream that had it is gone.
            (true, true) if connected && has_streams => Health::Streaming,
            (_, true) if !connected => Health::Reconnecting,
            (true, true) => Health::Rejected(running.config.subscriptions.to_vec()),
            (false, true) => Health::Rejected(closed),
            _ if !running.is_started() || running.is_connecting() => Health::Starting,
            (true, false) if !running.awaits_capabilities() => Health::Streaming,
            (true, false) => Health::Dead(running.config.subscriptions.to_vec()),
            (false, false) => Health::Dead(closed),
        }
    }

    /// How a dial went, once that is known.
    pub(crate) fn login(&self, key: &str) -> Option<Login> {
        let running = self.running.get(key)?;
        // gRPC's names for its status codes, which every version of the collector passes on.
        let refused =
            ["Unauthenticated", "PermissionDenied"].iter().any(|code| running.state.failed_reason.contains(code));
        match self.health(key) {
            Health::Failed if refused => Some(Login::Refused),
            // Some devices check no login for Capabilities. PermissionDenied may be about one path.
            Health::Rejected(_) | Health::Reconnecting if running.state.failed_reason.contains("Unauthenticated") => {
                Some(Login::Refused)
            }
            Health::Failed | Health::Reconnecting => Some(Login::Untested),
            Health::Streaming | Health::Rejected(_) => Some(Login::Accepted),
            Health::Starting | Health::Dead(_) => None,
        }
    }

    /// A target's entry in its status.
    pub fn cluster_state(&self, key: &str, pod: &str) -> ClusterState {
        let (health, pod) = (self.health(key), pod.to_owned());
        let (Some(running), false) = (self.running.get(key), health == Health::Starting) else {
            return ClusterState { pod, state: Some("starting".to_owned()), ..ClusterState::default() };
        };
        let state = &running.state;
        let failed_reason = match health {
            Health::Starting | Health::Streaming => None,
            Health::Dead(streams) => Some(format!("no open stream for {}", summarize(streams.iter(), 5, ", "))),
            _ if state.failed_reason.is_empty() => Some("the collector stopped the target".to_owned()),
            Health::Failed | Health::Reconnecting | Health::Rejected(_) => Some(match self.stored.targets.get(key) {
                Some(target) => {
                    target.settings.password.remove_from(&target.settings.token.remove_from(&state.failed_reason))
                }
                None => state.failed_reason.clone(),
            }),
        };
        // gRPC lets a connection without streams go idle, which is no fault after a ONCE.
        let resting = failed_reason.is_none() && &*state.connection_state == "IDLE";
        let connection = if resting { READY } else { &state.connection_state };
        ClusterState {
            pod,
            state: Some(state.phase.to_string()),
            failed_reason: failed_reason.map(|reason| clip(&reason, REASON_BYTES)),
            connection_state: (!connection.is_empty()).then(|| connection.to_owned()),
            subscriptions: BTreeMap::clone(&state.subscriptions),
            last_updated: None,
        }
    }
}
