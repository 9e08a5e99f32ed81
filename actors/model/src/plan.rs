//! What a Resolver hands to its Cluster's placement.

use std::{collections::BTreeMap, sync::Arc};

use imbl::OrdMap;
use regex::Regex;

use crate::{
    Name, PluginKey, Uid,
    config::{Settings, SharedConfig},
    health::Fault,
    trial::Trial,
};

/// The folder in which collector pods have the [`Files`].
pub const FILES_PATH: &str = "/etc/gnmic/target-tls";

/// A Target with this label loads its pod as much as that many light ones.
pub const WEIGHT_LABEL: &str = "operator.gnmic.dev/weight";
pub const MAX_WEIGHT: u32 = 1_000_000;

/// Certificates and keys for the pods. Each is named after its content, because the collector reads a file
/// only when a target starts, and a new path restarts the target.
pub type Files = BTreeMap<String, Arc<[u8]>>;

/// One life of one Pipeline, within its Cluster's namespace.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct PipelineId {
    pub name: Name,
    pub uid: Uid,
}

/// All that one Pipeline asks of its Cluster. Two versions share what did not change.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    pub targets: OrdMap<Name, Connection>,
    /// The weights that Targets give themselves.
    pub weights: OrdMap<Name, u32>,
    /// Whether other Pipelines must not change the connection to a shared device without this one.
    pub tries_first: bool,
    /// The Targets whose profile has a change that this Pipeline has not accepted.
    pub with_kept_profile: OrdMap<Name, ()>,
    pub pipeline: Arc<PipelineConfig>,
    pub trial: Option<Trial>,
    pub files: Arc<Files>,
    /// One sentence for each object that means something else to the Go operator.
    pub ambiguities: Arc<[String]>,
}

/// How to reach a device.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Connection {
    /// The plan, the Placer and the assignment all share one copy.
    Resolved(Arc<ResolvedConnection>),
    /// The settings cannot be worked out now. A pod that has the device keeps it as it is.
    KeepExisting,
}

#[derive(Debug, PartialEq, Eq)]
pub struct ResolvedConnection {
    pub address: Arc<str>,
    pub settings: Arc<Settings>,
    /// What plain gNMIc would call the device, if that is not the Target's name.
    pub plain_name: Option<Arc<str>>,
}

impl Connection {
    pub fn new(address: Arc<str>, settings: Arc<Settings>) -> Self {
        Self::Resolved(Arc::new(ResolvedConnection { address, settings, plain_name: None }))
    }
}

/// A plan apart from its Targets.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PipelineConfig {
    /// Every key belongs to this Pipeline, and refers only to such keys.
    pub shared: SharedConfig,
    pub scrapes: Vec<Scrape>,
    /// The names of the selected objects, whether they can be used or not.
    pub subscriptions: Vec<Name>,
    pub outputs: Vec<Name>,
    pub inputs: Vec<Name>,
    pub policies: Vec<SelectedPolicy>,
    /// Whether Processors stand before its Outputs.
    pub filtered: bool,
}

/// A TunnelTargetPolicy whose pattern is valid.
#[derive(Clone, Debug, PartialEq)]
pub struct SelectedPolicy {
    pub name: Name,
    pub pattern: DialOutPattern,
    /// Without settings, devices that already stream go on as they are.
    pub settings: Result<Arc<Settings>, Fault>,
}

/// Picks devices that dial out by the ID and the type that they announce.
#[derive(Clone, Debug)]
pub struct DialOutPattern {
    pub id: Regex,
    pub type_: Regex,
}

impl DialOutPattern {
    pub fn matches(&self, id: &str, type_: &str) -> bool {
        self.id.is_match(id) && self.type_.is_match(type_)
    }
}

impl PartialEq for DialOutPattern {
    fn eq(&self, other: &Self) -> bool {
        self.id.as_str() == other.id.as_str() && self.type_.as_str() == other.type_.as_str()
    }
}

/// A `prometheus` Output. The Cluster gives it a port and a Service.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Scrape {
    pub key: PluginKey,
    pub pipeline: Name,
    pub output: Name,
    /// The port that the user asked for.
    pub listen: Option<u16>,
    pub path: String,
    /// Whether its samples carry timestamps.
    pub has_timestamps: bool,
    pub service_type: String,
    pub labels: BTreeMap<String, String>,
    pub annotations: BTreeMap<String, String>,
}
