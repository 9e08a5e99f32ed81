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

/// Something that happens to a device. All but a new password end its connections.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    Behave(Behaviour),
    Reboot { down_millis: u64 },
    Password(String),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DeviceInfo {
    pub name: String,
    pub address: SocketAddr,
    pub refused_logins: u64,
    /// Open and ended ones together.
    pub streams_opened: u64,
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
