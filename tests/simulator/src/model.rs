//! What the control API takes and gives.

use std::{net::SocketAddr, time::SystemTime};

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct DeviceSpec {
    pub name: String,
    /// 0 picks a free one.
    pub port: u16,
    /// Demanded as the `password` metadata or as a bearer token. With none, anyone may log in.
    pub password: Option<String>,
    pub security: Security,
    pub behaviour: Behaviour,
    pub dial_out: Option<DialOut>,
    pub firmware: Firmware,
}

/// How a device that is up treats calls. By default it is quick, takes everything and sends little.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
#[expect(clippy::struct_excessive_bools, reason = "the traits are independent")]
pub struct Firmware {
    /// How long each call's login takes.
    pub login_millis: u64,
    /// It checks the login only on Subscribe.
    pub open_capabilities: bool,
    /// It refuses a login with the code `Unknown` and these words, and not with `Unauthenticated`.
    pub login_refusal: Option<String>,
    /// How long a stream waits for its first response.
    pub first_answer_millis: u64,
    /// Streams open, stay open and carry nothing.
    pub mute: bool,
    /// A stream with a path that starts like one of these is refused whole. The refusal does not name the path.
    pub refused_paths: Vec<String>,
    pub refused_encodings: Vec<String>,
    /// The most streams from all clients together.
    pub max_streams: Option<usize>,
    /// A new stream ends the earlier one of its connection.
    pub one_stream_per_connection: bool,
    /// It keeps to the letter of the specification: `POLL` gives no data before a Poll message, and
    /// `TARGET_DEFINED` takes no sample interval.
    pub strict: bool,
    /// Further counters under each path, and how many different names they have.
    pub extra_leaves: usize,
    pub leaf_names: usize,
    /// With none, a sample is one message.
    pub leaves_per_message: Option<usize>,
    /// The size of a text leaf under each path.
    pub text_bytes: usize,
    /// It sends `in-octets` inside a JSON value at the subscribed path.
    pub json_containers: bool,
    /// It marks each notification as atomic.
    pub atomic: bool,
    pub clock_behind_seconds: u64,
}

impl Firmware {
    pub(crate) fn refuses_encoding(&self, encoding: &str) -> bool {
        self.refused_encodings.iter().any(|refused| refused == encoding)
    }
}

/// The device also keeps a gRPC tunnel open, under its name, unless it is set to refuse.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DialOut {
    pub server: SocketAddr,
    pub target_type: String,
    pub tls: Option<TunnelTls>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TunnelTls {
    /// PEM text.
    pub ca: String,
    pub server_name: String,
    /// Whether the device shows a certificate of the simulator's CA.
    pub identifies: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Security {
    #[default]
    Plaintext,
    Tls,
    MutualTls,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Behaviour {
    #[default]
    Healthy,
    /// Its port is closed.
    Refuse,
    /// It never answers the TCP handshake.
    Unreachable,
    /// It accepts TCP and says nothing.
    Silent,
    /// It speaks gRPC and never answers a call.
    Hang,
}

/// Something that happens to a device. The first two end its connections.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    Behave(Behaviour),
    Reboot {
        down_millis: u64,
    },
    Password(String),
    Firmware(Firmware),
    /// The streams that are open now go mute for good. New ones work.
    FreezeStreams,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DeviceInfo {
    pub name: String,
    pub address: SocketAddr,
    pub refused_logins: u64,
    /// Open and ended ones together.
    pub streams_opened: u64,
    /// Refused ones too.
    pub subscribe_calls: u64,
}

/// One Subscribe call, as the device saw it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stream {
    pub id: u64,
    pub device: String,
    pub client: SocketAddr,
    pub started: SystemTime,
    /// `STREAM`, `ONCE` or `POLL`.
    pub mode: String,
    pub paths: Vec<PathInfo>,
    pub prefix: String,
    pub target: String,
    pub encoding: String,
    pub qos: Option<u32>,
    pub depth: Option<u32>,
    pub updates_only: bool,
    pub gzip: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PathInfo {
    pub path: String,
    /// `SAMPLE`, `ON_CHANGE` or `TARGET_DEFINED`.
    pub mode: String,
    pub sample_nanos: u64,
    pub heartbeat_nanos: u64,
    pub suppress_redundant: bool,
}

/// PEM text: the CA that signs all devices, and a client certificate that they accept.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Certificates {
    pub ca: String,
    pub ca_key: String,
    pub client_cert: String,
    pub client_key: String,
}
