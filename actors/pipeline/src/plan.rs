//! What a Resolver hands to its Cluster.

use std::{collections::BTreeMap, sync::Arc};

use fleet_collector::{Device, Flows, Key, Settings};
use fleet_resources::{Name, output::OutputService, tunnel_policy::Pattern};
use imbl::OrdMap;

/// Where the collector pods have the [`Files`].
pub const FILES_PATH: &str = "/etc/gnmic/target-tls";

/// Certificates and keys for the pods. Each is named after its content, because the collector
/// reads a file only when a target starts, and a new path restarts it.
pub type Files = BTreeMap<String, Arc<[u8]>>;

/// All that one Pipeline asks of its Cluster. Two versions share what did not change.
#[derive(Clone, Default)]
pub struct Plan {
    pub targets: OrdMap<Name, Device>,
    pub flow: Arc<Flow>,
    pub files: Arc<Files>,
    /// One sentence for each object that means something else to the Go operator.
    pub ambiguities: Arc<[String]>,
}

/// A plan apart from its Targets.
#[derive(Debug, Default, PartialEq)]
pub struct Flow {
    pub pipeline: Name,
    /// Every key starts with `<namespace>/<pipeline>/`, and refers only to such keys.
    pub config: Flows,
    pub scrapes: Vec<Scrape>,
    pub subscriptions: Vec<Name>,
    pub outputs: Vec<Name>,
    pub inputs: Vec<Name>,
    pub policies: Vec<SelectedPolicy>,
    /// Whether Processors stand before its Outputs.
    pub filtered: bool,
}

/// A TunnelTargetPolicy whose pattern is valid.
#[derive(Debug, PartialEq)]
pub struct SelectedPolicy {
    pub name: Name,
    pub pattern: Pattern,
    /// Without them, devices that stream go on as they are.
    pub settings: Result<Arc<Settings>, String>,
}

/// A `prometheus` Output. The Cluster gives it a port and a Service.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Scrape {
    pub key: Key,
    pub output: Name,
    /// The port that the user asked for.
    pub listen: Option<u16>,
    pub path: String,
    pub service: OutputService,
}
