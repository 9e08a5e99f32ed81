//! What goes into a session, and what comes out.

use std::time::Instant;

use fleet_collector::{ClientError, LoginBreaker, Observation, Pace, PluginEvent, Request, Sink, StepKind, Target};
use fleet_model::{
    activity::PodActivity,
    assignment::{Assignment, PodReport},
    output::SinkFault,
    usage::PodUsage,
};

pub enum Event {
    Assigned(Assignment),
    /// This answers [`Effect::Poll`].
    Polled(Result<Observation, ClientError>),
    /// This answers [`Effect::Send`].
    Sent(Result<(), ClientError>),
    /// This answers [`Effect::Handshake`] for one device.
    Handshake {
        target: Target,
        answered: bool,
    },
    /// This answers [`Effect::CheckSink`].
    SinkChecked(Sink, Result<(), SinkFault>),
    Plugin(PluginEvent),
}

#[derive(Debug)]
pub enum Effect {
    /// Drop all that is under way with the last collector, since it is gone.
    Disconnect,
    Poll {
        with_open_streams: bool,
        /// Whether to renew the pod's hold first. That briefly changes what the collector stores.
        renews_hold: bool,
    },
    /// Make these calls in order, and stop at the first that fails.
    Send {
        step: StepKind,
        requests: Vec<Request>,
    },
    /// Ask each of these devices whether it answers.
    Handshake(Vec<Target>),
    /// Pass on the collector's plugin events from now on.
    FollowPlugins,
    CheckSink(Sink),
    Report(PodReport),
    Usage(PodUsage),
    ShowActivity(PodActivity),
    /// Call the session again at this time, even without an event. This replaces the earlier time.
    WakeAt(Instant),
}

/// What a session shares with those of other pods.
pub struct DialLimits<'a> {
    /// Two pods, or two Clusters, lock an account together.
    pub breaker: &'a mut LoginBreaker,
    /// This is the Cluster's.
    pub pace: &'a mut Pace,
}
