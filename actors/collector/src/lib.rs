//! Everything that is particular to gNMIc's collector mode.
//!
//! A 200 from the collector means "stored", not "running". So the [`StepPlanner`] works from an [`Observation`]
//! of both, and from the [`DeliveryState`] that only the passing of time can tell. Each fault of the collector
//! that it works round is one of the [`Quirks`]. Only [`Client`], [`answers_handshake`] and [`check_sink`] do I/O.

pub mod device_errors;
pub mod observation;
pub mod plain_names;
pub mod settings;
pub mod start_markers;

mod client;
mod config;
mod counters;
mod delivery;
mod desired;
mod dial_out;
mod go_operator;
mod handshake;
mod hold;
mod logins;
mod output_settings;
mod outputs;
mod pace;
mod path;
mod planner;
mod plugin_events;
mod quarantine;
mod quirks;
mod replies;
mod request;
mod sink;
mod sink_check;
mod stale_states;
mod step;
mod tagger;
mod tls;

pub use client::{Client, ClientError};
pub use config::{Config, NO_ADDRESS, PLACEHOLDER_SUBSCRIPTION, Target};
pub use counters::{Counters, OutputCounts, StreamCounts};
pub use delivery::DeliveryState;
pub use desired::{desired_config, with_cluster_tls};
pub use handshake::answers_handshake;
pub use hold::{HOLD_TIME, hold_command};
pub use logins::LoginBreaker;
pub use observation::Observation;
pub use output_settings::{flush_time, instrument_outputs, is_detached, shorten_timers};
pub use outputs::{Outputs, Postponed};
pub use pace::Pace;
pub use path::{PathError, parse_path};
pub use planner::{Decision, StepPlanner};
pub use plugin_events::PluginEvent;
pub use quarantine::Quarantine;
pub use quirks::Quirks;
pub use request::{ApplyBody, Request, requests};
pub use sink::Sink;
pub use sink_check::check_sink;
pub use step::{Action, Purpose, Step, StepKind};
pub use tls::{TlsError, certificates, verifier_by_name};
