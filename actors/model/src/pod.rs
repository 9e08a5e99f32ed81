//! A collector pod, as Kubernetes has it.

use std::{fmt, net::SocketAddr, sync::Arc};

use serde::{Deserialize, Serialize};

use crate::{
    Name, Uid, Version,
    health::{Cause, Fault},
    usage::Amounts,
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pod {
    pub name: Name,
    pub uid: Uid,
    pub state: PodState,
    /// It was made from another template than the StatefulSet has now.
    pub outdated: bool,
    /// Kubernetes has begun to delete it. Its collector may run for a while yet.
    pub terminating: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PodState {
    Down(DownReason),
    Up(Arc<Collector>),
}

impl Pod {
    pub fn new(name: Name, state: PodState) -> Self {
        Self { name, uid: Uid::default(), state, outdated: false, terminating: false }
    }

    pub fn collector(&self) -> Option<&Arc<Collector>> {
        match &self.state {
            PodState::Up(collector) => Some(collector),
            PodState::Down(_) => None,
        }
    }
}

/// Why a pod runs no collector.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DownReason {
    #[error("the pod does not exist")]
    Missing,
    #[error("the pod is not running")]
    Starting,
    #[error("the pod is not running (Unschedulable)")]
    Unschedulable,
    /// The text is Kubernetes's reason, such as `ImagePullBackOff`.
    #[error("the pod is not running ({0})")]
    Waiting(String),
    #[error("the pod is not running: its collector was killed, out of memory")]
    OutOfMemory,
}

impl From<&DownReason> for Fault {
    fn from(reason: &DownReason) -> Self {
        Self::new(if *reason == DownReason::OutOfMemory { Cause::OutOfMemory } else { Cause::PodDown }, reason)
    }
}

/// A collector that runs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Collector {
    pub instance: CollectorInstance,
    /// With none, its API is plain HTTP.
    pub access: Option<Arc<Access>>,
    pub capabilities: PodCapabilities,
}

/// Identifies one process of a collector. A collector keeps nothing on disk, so each instance starts empty.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CollectorInstance {
    pub address: SocketAddr,
    pub pod_uid: Uid,
    pub restarts: i32,
    /// How the pod's previous process ended, if it had one.
    pub previous_exit: Option<Exit>,
    /// The revision of the pod template that the pod was made from.
    pub template: Name,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    /// A signal from outside ended it, so its configuration is not to blame.
    Killed,
    Crashed,
    OutOfMemory,
}

/// What a pod was started with. During a rollout this differs from pod to pod.
///
/// The fields that are serialized are an annotation of the pod template.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodCapabilities {
    /// The folder with the Cluster's `tls.crt` and `tls.key` for devices.
    pub client_certificate: Option<String>,
    /// The file with the Cluster's CAs for devices.
    pub device_ca: Option<String>,
    /// The loopback port on which the pod's relay takes data.
    pub relay: Option<u16>,
    /// Whether it has a server for devices that dial out.
    pub tunnel: bool,
    #[serde(skip)]
    pub relay_running: bool,
    #[serde(skip)]
    pub version: Option<Version>,
    #[serde(skip)]
    pub limits: Amounts,
    /// Only such a pod can still hold a configuration of the Go operator's.
    #[serde(skip)]
    pub made_by_go_operator: bool,
}

/// What mutual TLS with one pod takes. The pod is dialled by IP address and verified by name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Access {
    pub name: String,
    /// PEM text. The pod's certificate is one of these or is signed by one, since many issuers name no CA.
    pub trusted: String,
    pub identity: Option<Arc<Identity>>,
}

/// The operator's certificate and key, as PEM text.
#[derive(PartialEq, Eq)]
pub struct Identity {
    pub certificate: String,
    pub key: String,
}

impl fmt::Debug for Identity {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Identity")
    }
}
