//! The collector's configuration, as it is sent and as it reads back.
//!
//! The collector omits empty values when it answers, so these types do too: what was sent must
//! equal what comes back, or it would be sent for ever.

use std::{collections::BTreeMap, fmt, sync::Arc, time::Duration};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::Tunnel;

/// The name of something in a collector: `<namespace>/<target>` or `<namespace>/<pipeline>/<name>`.
/// A device that dials out has the ID that it announces, which has no `/`.
pub type Key = Arc<str>;

/// The Go operator's v0.3.0 named a subscription `<namespace>/<name>`.
pub(crate) fn lacks_pipeline(subscription: &str) -> bool {
    subscription.matches('/').count() == 1
}

/// A reconnect is forced by changing `timeout` within this many nanoseconds, which no user means.
const NUDGES: u64 = 1_000;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Config {
    pub targets: BTreeMap<Key, Target>,
    #[serde(flatten)]
    pub flows: Arc<Flows>,
    #[serde(skip)]
    pub tunnel: Tunnel,
}

/// All but the targets: the part that the pods of a Cluster have in common.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Flows {
    pub subscriptions: BTreeMap<Key, Subscription>,
    pub outputs: BTreeMap<Key, Plugin>,
    pub inputs: BTreeMap<Key, Plugin>,
    pub processors: BTreeMap<Key, Plugin>,
}

impl Flows {
    pub fn extend(&mut self, other: Self) {
        self.subscriptions.extend(other.subscriptions);
        self.outputs.extend(other.outputs);
        self.inputs.extend(other.inputs);
        self.processors.extend(other.processors);
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Target {
    #[serde(default)]
    pub name: Key,
    #[serde(default)]
    pub address: Arc<str>,
    /// Empty means every subscription, which only the Go operator's guests have.
    #[serde(default, skip_serializing_if = "<[_]>::is_empty")]
    pub subscriptions: Arc<[Key]>,
    #[serde(flatten)]
    pub settings: Arc<Settings>,
}

impl Target {
    /// Whether the two would connect in the same way. Nudges, streams and tags do not count.
    pub(crate) fn connects_like(&self, other: &Self) -> bool {
        let plain = |settings: &Settings| Settings {
            timeout: settings.timeout / NUDGES,
            event_tags: BTreeMap::new(),
            ..settings.clone()
        };
        self.address == other.address
            && (self.settings == other.settings || plain(&self.settings) == plain(&other.settings))
    }

    /// Whether going from this to `wanted` takes a new connection. Renamed streams do not need one,
    /// but a whole fleet's should be paced like one.
    pub(crate) fn must_reconnect_for(&self, wanted: &Self) -> bool {
        !self.connects_like(wanted)
            || (self.subscriptions != wanted.subscriptions && self.subscriptions.iter().any(|key| lacks_pipeline(key)))
    }

    pub(crate) fn is_equivalent(&self, other: &Self) -> bool {
        self.subscriptions == other.subscriptions
            && self.settings.event_tags == other.settings.event_tags
            && self.connects_like(other)
    }

    /// This target with the nudge that follows `previous_timeout`'s. It reconnects, and since the
    /// collector shows timeouts but masks passwords, it can be seen when it has.
    pub(crate) fn nudged(&self, previous_timeout: u64) -> Self {
        self.with_timeout(self.settings.timeout / NUDGES * NUDGES + previous_timeout.wrapping_add(1) % NUDGES)
    }

    pub(crate) fn with_timeout(&self, timeout: u64) -> Self {
        Self { settings: Arc::new(Settings { timeout, ..Settings::clone(&self.settings) }), ..self.clone() }
    }
}

/// What a TargetProfile comes to. Durations are in nanoseconds.
#[serde_with::apply(
    String => #[serde(skip_serializing_if = "String::is_empty")],
    Secret => #[serde(skip_serializing_if = "Secret::is_empty")],
    Option => #[serde(skip_serializing_if = "Option::is_none")],
    Vec => #[serde(skip_serializing_if = "Vec::is_empty")],
    BTreeMap => #[serde(skip_serializing_if = "BTreeMap::is_empty")],
    bool => #[serde(skip_serializing_if = "std::ops::Not::not")],
)]
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Settings {
    pub username: String,
    pub password: Secret,
    pub token: Secret,
    /// The collector has no default: without one, every dial expires at once.
    pub timeout: u64,
    /// The collector has no default: without one, a broken stream retries in a tight loop.
    pub retry_timer: u64,
    pub encoding: String,
    pub insecure: bool,
    pub skip_verify: bool,
    pub tls_ca: String,
    pub tls_cert: String,
    pub tls_key: String,
    pub tls_server_name: String,
    pub tls_min_version: String,
    pub tls_max_version: String,
    pub cipher_suites: Vec<String>,
    pub tcp_keepalive: Option<u64>,
    pub grpc_keepalive: Option<Keepalive>,
    pub proxy: String,
    pub gzip: bool,
    pub event_tags: BTreeMap<String, String>,
}

impl Settings {
    /// A duration as the collector takes it. It reads numbers as floats, which are exact only up
    /// to 104 days of nanoseconds, so longer ones are cut to 100 days.
    pub fn nanos(duration: Duration) -> u64 {
        const LONGEST: u64 = 100 * 24 * 3_600 * 1_000_000_000;
        u64::try_from(duration.as_nanos()).map_or(LONGEST, |nanos| nanos.min(LONGEST))
    }

    pub(crate) fn files(&self) -> [&str; 3] {
        [&self.tls_ca, &self.tls_cert, &self.tls_key]
    }
}

/// The collector reads these keys in one spelling and shows them in another.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all(serialize = "kebab-case", deserialize = "PascalCase"))]
pub struct Keepalive {
    pub time: u64,
    pub timeout: u64,
    pub permit_without_stream: bool,
}

/// Text that only the collector may see.
#[derive(Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Secret(String);

impl Secret {
    pub const MASK: &str = "****";

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn reveal(&self) -> &str {
        &self.0
    }

    /// `text` without this secret, for what a device or a collector might echo.
    pub fn remove_from(&self, text: &str) -> String {
        if self.is_empty() { text.to_owned() } else { text.replace(&self.0, Self::MASK) }
    }
}

impl From<String> for Secret {
    fn from(text: String) -> Self {
        Self(text)
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(Self::MASK)
    }
}

/// Durations are in nanoseconds. The collector writes defaults into its copy of `name`, `mode` and
/// `stream-mode`, so those are always spelt out.
#[serde_with::apply(
    String => #[serde(skip_serializing_if = "String::is_empty")],
    Option => #[serde(skip_serializing_if = "Option::is_none")],
    Vec => #[serde(skip_serializing_if = "Vec::is_empty")],
    bool => #[serde(skip_serializing_if = "std::ops::Not::not")],
)]
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Subscription {
    pub name: String,
    pub prefix: String,
    pub target: String,
    pub paths: Vec<String>,
    pub mode: String,
    pub stream_mode: String,
    pub encoding: String,
    pub qos: Option<u32>,
    pub depth: Option<u32>,
    pub sample_interval: Option<u64>,
    pub heartbeat_interval: Option<u64>,
    pub suppress_redundant: bool,
    pub updates_only: bool,
    pub stream_subscriptions: Vec<Self>,
    /// Never empty when sent: to the collector that means every output.
    pub outputs: Vec<Key>,
}

impl Subscription {
    pub const STREAM: &str = "STREAM";
    pub const ONCE: &str = "ONCE";
    pub const POLL: &str = "POLL";

    /// Makes a `ONCE` or `POLL` subscription differ whenever `request` does, so that it runs again.
    /// The mark goes in a field that these modes never send to a device.
    pub fn mark_request(&mut self, request: Option<&str>) {
        let mark = |request| u64::from_str_radix(&fleet_resources::text::digest(request, 12), 16).ok();
        self.heartbeat_interval = request.and_then(mark);
    }

    /// Whether it opens a stream that stays open. The Go operator may have left out the mode.
    pub(crate) fn is_lasting(&self) -> bool {
        self.mode.is_empty() || self.mode == Self::STREAM
    }

    /// Whether it is `other` with the collector's default modes left out.
    pub(crate) fn is_short_for(&self, other: &Self) -> bool {
        let spelt_out = || Self { mode: Self::STREAM.into(), stream_mode: "TARGET_DEFINED".into(), ..self.clone() };
        self.is_lasting() && self.stream_mode.is_empty() && spelt_out() == *other
    }

    /// How often to run it anew. The collector opens a `POLL` stream but never polls.
    pub(crate) fn poll_interval(&self) -> Option<Duration> {
        const SHORTEST: Duration = Duration::from_secs(10);
        (self.mode == Self::POLL).then(|| Duration::from_nanos(self.sample_interval.unwrap_or_default()).max(SHORTEST))
    }
}

/// An output, input or processor, whose settings only the collector understands.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Plugin(pub Map<String, Value>);

impl Plugin {
    pub const PROCESSORS: &str = "event-processors";

    pub fn set(&mut self, key: &str, value: impl Serialize) {
        self.0.insert(key.to_owned(), serde_json::json!(value));
    }

    /// A processor, which the collector takes as its settings under its type.
    pub fn processor(type_: &str, settings: Value) -> Self {
        Self([(type_.to_owned(), settings)].into_iter().collect())
    }
}

/// The collector keeps every number as a float, so `1.0` reads back as `1`.
impl PartialEq for Plugin {
    fn eq(&self, other: &Self) -> bool {
        fn same_maps(left: &Map<String, Value>, right: &Map<String, Value>) -> bool {
            left.len() == right.len()
                && left.iter().all(|(key, value)| right.get(key).is_some_and(|other| same(value, other)))
        }
        fn same(left: &Value, right: &Value) -> bool {
            match (left, right) {
                (Value::Number(left), Value::Number(right)) => left.as_f64() == right.as_f64(),
                (Value::Object(left), Value::Object(right)) => same_maps(left, right),
                (Value::Array(left), Value::Array(right)) => {
                    left.len() == right.len() && left.iter().zip(right).all(|(left, right)| same(left, right))
                }
                _ => left == right,
            }
        }
        same_maps(&self.0, &other.0)
    }
}

/// The values may be broker passwords.
impl fmt::Debug for Plugin {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_set().entries(self.0.keys()).finish()
    }
}
