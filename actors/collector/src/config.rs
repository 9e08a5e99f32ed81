//! One collector's whole configuration, as it is sent and as it reads back.

use std::{collections::BTreeMap, sync::Arc};

use fleet_model::{
    SubscriptionKey, TargetKey,
    config::{Settings, SharedConfig},
};
use serde::{Deserialize, Serialize};

/// The address of a target that is never dialled by address. It is a closed port in the pod itself.
pub const NO_ADDRESS: &str = "127.0.0.1:1";
/// The collector refuses targets when there is no subscription at all, so one with this name fills in.
pub const PLACEHOLDER_SUBSCRIPTION: &str = "_unused";
/// A reconnect is forced by changing `timeout` within this many nanoseconds, which no user means.
const TIMEOUT_BUMPS: u64 = 1_000;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Config {
    /// Devices that dial out are among these once they are admitted.
    pub targets: BTreeMap<TargetKey, Target>,
    #[serde(flatten)]
    pub shared: Arc<SharedConfig>,
    #[serde(skip)]
    pub tunnel: TunnelServer,
    /// Whether the store holds something that could not be read. The next apply removes it.
    #[serde(skip)]
    pub has_unreadable: bool,
    /// The [markers](crate::start_markers) that the targets' lists end with in the collector.
    #[serde(skip)]
    pub markers: BTreeMap<TargetKey, SubscriptionKey>,
}

impl Config {
    pub fn shared_mut(&mut self) -> &mut SharedConfig {
        Arc::make_mut(&mut self.shared)
    }

    /// Takes streams off the targets' lists. A target that is left with none goes too, since to the collector
    /// an empty list means every subscription.
    pub fn remove_streams(&mut self, goes: impl Fn(&TargetKey, &SubscriptionKey) -> bool) {
        self.targets.retain(|key, target| {
            if !target.subscriptions.iter().any(|subscription| goes(key, subscription)) {
                return true;
            }
            target.subscriptions = target.subscriptions.iter().filter(|it| !goes(key, it)).cloned().collect();
            !target.subscriptions.is_empty()
        });
    }
}

/// The server to which devices dial out.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TunnelServer {
    /// Whether there is a catch-all match, which lets devices connect and starts nothing.
    pub open: bool,
    /// The connected devices, each with the type that it announced.
    pub connected: BTreeMap<TargetKey, Arc<str>>,
    /// Whether the matches differ from what the connected devices call for, as after one has left.
    pub(crate) outdated: bool,
    /// Matches that this operator did not make.
    pub(crate) foreign: Matches,
}

/// Gives its settings to the devices that dial out with a fitting type and ID.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Match {
    #[serde(default, rename = "type")]
    pub type_: String,
    #[serde(default)]
    pub id: String,
    pub config: Target,
}

pub type Matches = BTreeMap<String, Match>;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Target {
    #[serde(default)]
    pub name: TargetKey,
    #[serde(default)]
    pub address: Arc<str>,
    /// An empty list means every subscription. Only the Go operator sends one.
    #[serde(default, skip_serializing_if = "<[_]>::is_empty")]
    pub subscriptions: Arc<[SubscriptionKey]>,
    #[serde(flatten)]
    pub settings: Arc<Settings>,
}

impl Target {
    /// Whether the two would connect in the same way. Bumped timeouts, streams and tags do not count.
    pub fn connects_like(&self, other: &Self) -> bool {
        let essentials = |settings: &Settings| Settings {
            timeout: settings.timeout / TIMEOUT_BUMPS,
            event_tags: BTreeMap::new(),
            ..settings.clone()
        };
        self.address == other.address
            && (self.settings == other.settings || essentials(&self.settings) == essentials(&other.settings))
    }

    /// Makes the version of this target that follows one with `previous_timeout`. It reconnects, and since the
    /// collector shows timeouts but masks passwords, one can see when it has.
    pub(crate) fn with_bumped_timeout(&self, previous_timeout: u64) -> Self {
        let unbumped = self.settings.timeout / TIMEOUT_BUMPS * TIMEOUT_BUMPS;
        self.with_timeout(unbumped + previous_timeout.wrapping_add(1) % TIMEOUT_BUMPS)
    }

    pub(crate) fn with_timeout(&self, timeout: u64) -> Self {
        Self { settings: Arc::new(Settings { timeout, ..Settings::clone(&self.settings) }), ..self.clone() }
    }

    pub(crate) fn has_masked_secret(&self) -> bool {
        self.settings.password.is_mask() || self.settings.token.is_mask()
    }
}
