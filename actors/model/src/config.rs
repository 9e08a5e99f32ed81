//! The parts of a collector's configuration that plans are made of, as they are sent and as they read back.
//!
//! The collector omits empty values when it answers, so these types do too. What was sent must equal what
//! comes back, or it would be sent for ever.

use std::{collections::BTreeMap, fmt, time::Duration};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{PluginKey, SubscriptionKey};

/// The file with the public CAs in the gNMIc image.
pub const SYSTEM_ROOTS: &str = "/etc/ssl/certs/ca-certificates.crt";
/// The output that feeds a pod's gNMI port.
pub const RELAY_OUTPUT: &str = "_gnmi";

/// Everything but the targets. All pods of a Cluster have this part in common.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct SharedConfig {
    pub subscriptions: BTreeMap<SubscriptionKey, Subscription>,
    pub outputs: BTreeMap<PluginKey, Plugin>,
    pub inputs: BTreeMap<PluginKey, Plugin>,
    pub processors: BTreeMap<PluginKey, Plugin>,
}

impl SharedConfig {
    pub fn extend(&mut self, other: Self) {
        self.subscriptions.extend(other.subscriptions);
        self.outputs.extend(other.outputs);
        self.inputs.extend(other.inputs);
        self.processors.extend(other.processors);
    }
}

/// A duration as the collector takes it. It reads numbers as floats, which are exact only up to 104 days
/// of nanoseconds, so longer durations are cut to 100 days.
pub fn nanos(duration: Duration) -> u64 {
    const LONGEST: u64 = 100 * 24 * 3_600 * 1_000_000_000;
    u64::try_from(duration.as_nanos()).map_or(LONGEST, |nanos| nanos.min(LONGEST))
}

/// How to connect to a device, as a TargetProfile says. Durations are in nanoseconds.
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
    /// The paths of the TLS files in the pod. Those that are not set are empty.
    pub fn files(&self) -> [&str; 3] {
        [&self.tls_ca, &self.tls_cert, &self.tls_key]
    }
}

/// The collector reads these keys in one spelling and shows them in another. Our own records have the first.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all(serialize = "kebab-case", deserialize = "PascalCase"))]
pub struct Keepalive {
    #[serde(alias = "time")]
    pub time: u64,
    #[serde(alias = "timeout")]
    pub timeout: u64,
    #[serde(alias = "permit-without-stream")]
    pub permit_without_stream: bool,
}

/// Text that only the collector may see.
#[derive(Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Secret(String);

impl Secret {
    /// What stands in a secret's place. The collector uses the same text.
    pub const MASK: &str = "****";

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn is_mask(&self) -> bool {
        self.0 == Self::MASK
    }

    pub fn reveal(&self) -> &str {
        &self.0
    }

    /// Masks this secret in a text, since a device or a collector might echo it.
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
    /// This is never sent empty, because to the collector that means every output.
    pub outputs: Vec<PluginKey>,
}

/// When a subscription's data is due.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cadence {
    /// The stream stays open, and the device sends at least this often.
    Sampled(Duration),
    /// The stream stays open, and may be quiet for any time.
    OnChange,
    /// The stream ends after one answer, and the operator opens it again this often.
    Polled(Duration),
    /// The stream ends after one answer.
    Once,
}

impl Cadence {
    pub fn interval(self) -> Option<Duration> {
        match self {
            Self::Sampled(interval) | Self::Polled(interval) => Some(interval),
            Self::OnChange | Self::Once => None,
        }
    }

    pub fn stays_open(self) -> bool {
        matches!(self, Self::Sampled(_) | Self::OnChange)
    }
}

impl Subscription {
    pub const STREAM: &str = "STREAM";
    pub const ONCE: &str = "ONCE";
    pub const SAMPLE: &str = "SAMPLE";

    /// A `ONCE` subscription with a sample interval is polled. The collector never sends that interval to a device.
    pub fn cadence(&self) -> Cadence {
        // The Go operator may have left out the mode.
        if self.mode.is_empty() || self.mode == Self::STREAM {
            let entries = self.stream_subscriptions.iter().chain([self]);
            return entries.filter_map(Self::longest_silence).min().map_or(Cadence::OnChange, Cadence::Sampled);
        }
        self.sample_interval.map_or(Cadence::Once, |nanos| Cadence::Polled(Duration::from_nanos(nanos)))
    }

    /// How long the device may say nothing about this entry's paths.
    fn longest_silence(&self) -> Option<Duration> {
        /// Without an interval the device picks its shortest, which on some routers is half a minute.
        const DEVICES_CHOICE: Duration = Duration::from_secs(30);
        let heartbeat = self.heartbeat_interval.map(Duration::from_nanos);
        if self.stream_mode != Self::SAMPLE {
            // A device need not honour a heartbeat where it chooses the mode itself.
            return heartbeat.filter(|_| self.stream_mode == "ON_CHANGE");
        }
        let interval = self.sample_interval.map_or(DEVICES_CHOICE, Duration::from_nanos);
        if self.suppress_redundant { heartbeat.map(|heartbeat| heartbeat.max(interval)) } else { Some(interval) }
    }
}

/// An output, input or processor, whose settings only the collector understands.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Plugin(pub Map<String, Value>);

impl Plugin {
    pub const PROCESSORS: &str = "event-processors";

    /// Makes a processor, which the collector takes as its settings under its type.
    pub fn processor(type_: &str, settings: Value) -> Self {
        Self([(type_.to_owned(), settings)].into_iter().collect())
    }

    /// Looks a setting up in any letter case, as the collector does.
    pub fn setting(&self, key: &str) -> Option<&Value> {
        let in_another_case = || self.0.iter().find(|(name, _)| Self::is_same_key(name, key)).map(|(_, value)| value);
        self.0.get(key).or_else(in_another_case)
    }

    /// Compares as Go's `strings.EqualFold` does, to which the Kelvin sign is a `k` and the long s an `s`.
    pub fn is_same_key(left: &str, right: &str) -> bool {
        left.to_uppercase().to_lowercase() == right.to_uppercase().to_lowercase()
    }

    pub fn set(&mut self, key: &str, value: impl Serialize) {
        self.0.insert(key.to_owned(), serde_json::json!(value));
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

/// Only the keys are shown, since the values may be broker passwords.
impl fmt::Debug for Plugin {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_set().entries(self.0.keys()).finish()
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use serde_json::json;

    use super::*;

    const FIVE: Duration = Duration::from_nanos(5);

    #[rstest]
    #[case(json!({"stream-mode": "SAMPLE", "sample-interval": 5}), Cadence::Sampled(FIVE))]
    #[case(json!({"stream-mode": "SAMPLE", "sample-interval": 2, "suppress-redundant": true}), Cadence::OnChange)]
    #[case(json!({"stream-mode": "SAMPLE", "sample-interval": 2, "suppress-redundant": true, "heartbeat-interval": 5}), Cadence::Sampled(FIVE))]
    #[case(json!({"stream-mode": "ON_CHANGE"}), Cadence::OnChange)]
    #[case(json!({"stream-mode": "ON_CHANGE", "heartbeat-interval": 5}), Cadence::Sampled(FIVE))]
    #[case(json!({"stream-mode": "TARGET_DEFINED", "sample-interval": 5}), Cadence::OnChange)]
    #[case(json!({"stream-subscriptions": [{"stream-mode": "ON_CHANGE"}, {"stream-mode": "SAMPLE", "sample-interval": 5}]}), Cadence::Sampled(FIVE))]
    #[case(json!({"mode": "ONCE", "heartbeat-interval": 9}), Cadence::Once)]
    #[case(json!({"mode": "ONCE", "sample-interval": 5}), Cadence::Polled(FIVE))]
    fn silence_is_a_fault_only_where_data_is_promised(#[case] subscription: Value, #[case] cadence: Cadence) {
        assert_eq!(serde_json::from_value::<Subscription>(subscription).unwrap().cadence(), cadence);
    }
}
