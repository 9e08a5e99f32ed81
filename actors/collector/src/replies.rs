//! Reads what a collector stores and runs.
//!
//! Each object is decoded apart from its reply, so one that cannot be read costs only itself.

use std::{
    collections::{BTreeMap, BTreeSet},
    hash::{DefaultHasher, Hash, Hasher},
    sync::Arc,
};

use fleet_model::{
    SubscriptionKey, TargetKey,
    config::{Secret, SharedConfig},
    health::{Cause, ConnectionState, Fault, TargetPhase},
};
use fleet_resources::{intern, text::clip};
use k8s_openapi::jiff::Timestamp;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::value::RawValue;

use crate::{
    Config, Target,
    config::PLACEHOLDER_SUBSCRIPTION,
    device_errors, dial_out,
    observation::{RunningTarget, RunningTargets},
    start_markers,
};

/// A device's words are cut to this length.
const ERROR_BYTES: usize = 512;

/// A reply with a hash of its text, so that at rest none is parsed again.
#[derive(Clone, Default)]
pub struct Parsed<T> {
    hash: Option<u64>,
    pub value: Arc<T>,
}

impl<T> Parsed<T> {
    fn renew(self, hash: u64, read: impl FnOnce() -> serde_json::Result<T>) -> serde_json::Result<Self> {
        Ok(if self.hash == Some(hash) { self } else { Self { hash: Some(hash), value: Arc::new(read()?) } })
    }
}

fn hash(text: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    text.hash(&mut hasher);
    hasher.finish()
}

/// Neighbours mostly have equal settings and lists, and the results are kept for every pod.
fn share<T: PartialEq + ?Sized>(value: &mut Arc<T>, neighbours: &Arc<T>) {
    if value == neighbours {
        *value = Arc::clone(neighbours);
    }
}

type RawObjects<'a> = BTreeMap<String, &'a RawValue>;

/// The reply to `GET /config`, which leaves out the kinds that it has none of.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case", bound(deserialize = "'de: 'a"))]
struct Store<'a> {
    targets: RawObjects<'a>,
    subscriptions: RawObjects<'a>,
    outputs: RawObjects<'a>,
    inputs: RawObjects<'a>,
    processors: RawObjects<'a>,
    tunnel_target_matches: RawObjects<'a>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct StoredTarget {
    /// Only a device that has dialled out has this.
    tunnel_target_type: Option<Arc<str>>,
    #[serde(flatten)]
    target: Target,
}

pub fn stored(text: &[u8], last: Parsed<Config>) -> serde_json::Result<Parsed<Config>> {
    last.renew(hash(text), || serde_json::from_slice(text).map(|store| read_store(&store)))
}

fn decode_each<'a, T: DeserializeOwned>(
    objects: &'a RawObjects<'_>,
    unreadable: &'a mut bool,
) -> impl Iterator<Item = (Arc<str>, T)> {
    objects.iter().filter_map(|(key, raw)| {
        let decoded = serde_json::from_str(raw.get()).ok();
        *unreadable |= decoded.is_none();
        Some((intern(key), decoded?))
    })
}

fn decode_map<K: Ord + From<Arc<str>>, T: DeserializeOwned>(
    objects: &RawObjects<'_>,
    unreadable: &mut bool,
) -> BTreeMap<K, T> {
    decode_each(objects, unreadable).map(|(key, value)| (key.into(), value)).collect()
}

fn read_store(store: &Store<'_>) -> Config {
    let mut has_unreadable = false;
    let mut shared = SharedConfig {
        subscriptions: decode_map(&store.subscriptions, &mut has_unreadable),
        outputs: decode_map(&store.outputs, &mut has_unreadable),
        inputs: decode_map(&store.inputs, &mut has_unreadable),
        processors: decode_map(&store.processors, &mut has_unreadable),
    };
    shared.subscriptions.remove(PLACEHOLDER_SUBSCRIPTION);
    let matches = decode_each(&store.tunnel_target_matches, &mut has_unreadable);
    let matches = matches.map(|(key, value)| (key.to_string(), value)).collect();

    let mut connected = BTreeMap::new();
    let mut targets = Vec::<(TargetKey, Target)>::with_capacity(store.targets.len());
    for (key, StoredTarget { tunnel_target_type, mut target }) in decode_each(&store.targets, &mut has_unreadable) {
        let key = TargetKey::from(key);
        if let Some(type_) = tunnel_target_type {
            connected.insert(key, type_);
            continue;
        }
        target.name = key.clone();
        target.address = intern(&target.address);
        if let Some((_, neighbour)) = targets.last() {
            share(&mut target.settings, &neighbour.settings);
            share(&mut target.subscriptions, &neighbour.subscriptions);
        }
        targets.push((key, target));
    }
    let mut config =
        Config { targets: targets.into_iter().collect(), shared: shared.into(), has_unreadable, ..Config::default() };
    dial_out::read_matches(&mut config, &matches, connected);
    start_markers::read_stored(&mut config);
    config
}

/// One entry of the reply to `GET /targets`.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Entry {
    name: String,
    config: EntryConfig,
    /// A target has no state for a moment after the manager takes it.
    state: Option<EntryState>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct EntryConfig {
    timeout: u64,
    subscriptions: Arc<[SubscriptionKey]>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct EntryState {
    #[serde(rename = "state")]
    phase: TargetPhase,
    failed_reason: String,
    connection_state: String,
    subscriptions: BTreeMap<SubscriptionKey, TargetPhase>,
    last_updated: Option<Timestamp>,
}

impl EntryState {
    fn connection(&self) -> Option<ConnectionState> {
        self.connection_state.parse().ok()
    }

    /// The collector can overwrite a failed start with `Running`, and lose its error too (`watchConnState`,
    /// `targets_manager.go:1111-1113`). Nothing else leaves an error or a failing connection without any stream.
    fn hides_failed_start(&self) -> bool {
        let shows_failure =
            !self.failed_reason.is_empty() || self.connection() == Some(ConnectionState::TransientFailure);
        self.phase == TargetPhase::Running && self.subscriptions.is_empty() && shows_failure
    }

    fn true_phase(&self) -> TargetPhase {
        if self.hides_failed_start() { TargetPhase::Failed } else { self.phase }
    }

    fn fault(&self, stored: Option<&Target>) -> Option<Fault> {
        let words = &self.failed_reason;
        if words.is_empty() {
            return self.hides_failed_start().then(|| Fault::new(Cause::Unreachable, "the connection failed"));
        }
        let is_about_start = self.phase == TargetPhase::Failed || self.subscriptions.is_empty();
        let cause = if is_about_start { device_errors::of_start(words) } else { device_errors::of_stream(words) };
        let secrets = stored.into_iter().flat_map(|target| [&target.settings.password, &target.settings.token]);
        let masked = secrets.fold(words.clone(), |words, secret| Secret::remove_from(secret, &words));
        Some(Fault::new(cause, clip(&masked, ERROR_BYTES)))
    }
}

/// Leaves out the devices that have dialled out and are not admitted yet.
pub fn running(
    text: &[u8],
    stored: &Parsed<Config>,
    last: Parsed<RunningTargets>,
) -> serde_json::Result<Parsed<RunningTargets>> {
    let entries: Vec<&RawValue> = serde_json::from_slice(text)?;
    // The entries come in another order each time.
    let sum = entries.iter().fold(hash(stored.hash), |sum, entry| sum.wrapping_add(hash(entry.get())));
    last.renew(sum, || Ok(read_running(&entries, &stored.value)))
}

fn read_running(entries: &[&RawValue], stored: &Config) -> RunningTargets {
    let mut targets = Vec::<(TargetKey, RunningTarget)>::with_capacity(entries.len());
    for (key, mut target) in entries.iter().filter_map(|entry| read_entry(entry, stored)) {
        if let Some((_, neighbour)) = targets.last() {
            share(&mut target.subscriptions, &neighbour.subscriptions);
            share(&mut target.streams, &neighbour.streams);
        }
        if !dial_out::awaits_admission(stored, &key, &target) {
            targets.push((key, target));
        }
    }
    targets.into_iter().collect()
}

fn read_entry(entry: &RawValue, stored: &Config) -> Option<(TargetKey, RunningTarget)> {
    let Ok(Entry { name, config, state }) = serde_json::from_str(entry.get()) else {
        return unreadable_entry(entry, stored);
    };
    let key = TargetKey::from(intern(&name));
    let state = state.unwrap_or_default();
    let streams = state.subscriptions.iter().map(|(key, phase)| (key.clone(), *phase == TargetPhase::Running));
    let mut target = RunningTarget {
        timeout: config.timeout,
        subscriptions: config.subscriptions,
        phase: state.true_phase(),
        connection: state.connection(),
        error: state.fault(stored.targets.get(&key)),
        streams: Arc::new(streams.collect()),
        last_updated: state.last_updated,
    };
    start_markers::read_running(&mut target);
    Some((key, target))
}

/// Such a target counts as failed, so that it is started anew with backoff.
fn unreadable_entry(entry: &RawValue, stored: &Config) -> Option<(TargetKey, RunningTarget)> {
    #[derive(Deserialize)]
    struct Named {
        name: TargetKey,
    }
    let Named { name } = serde_json::from_str(entry.get()).ok()?;
    let version = stored.targets.get(&name);
    let target = RunningTarget {
        timeout: version.map_or(0, |target| target.settings.timeout),
        subscriptions: version.map(|target| Arc::clone(&target.subscriptions)).unwrap_or_default(),
        phase: TargetPhase::Failed,
        error: Some(Fault::new(Cause::Unexplained, "the collector's account of this target cannot be read")),
        ..RunningTarget::default()
    };
    Some((name, target))
}

/// Whether each stream that a target has started is open.
pub type StreamStates = BTreeMap<TargetKey, BTreeMap<SubscriptionKey, bool>>;

/// Reads the reply to `GET /subscriptions`.
pub fn stream_states(text: &[u8]) -> serde_json::Result<StreamStates> {
    #[derive(Deserialize)]
    struct Subscription {
        name: SubscriptionKey,
        targets: BTreeMap<TargetKey, Stream>,
    }
    #[derive(Deserialize)]
    struct Stream {
        state: TargetPhase,
    }
    let mut states = StreamStates::new();
    for Subscription { name, targets } in serde_json::from_slice::<Vec<Subscription>>(text)? {
        for (target, stream) in targets {
            states.entry(target).or_default().insert(name.clone(), stream.state == TargetPhase::Running);
        }
    }
    Ok(states)
}

pub fn open_streams(states: StreamStates) -> BTreeSet<(TargetKey, SubscriptionKey)> {
    let mut open = BTreeSet::new();
    for (target, streams) in states {
        let running = streams.into_iter().filter(|(_, is_open)| *is_open);
        open.extend(running.map(|(subscription, _)| (target.clone(), subscription)));
    }
    open
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use serde_json::{Value, json};

    use super::*;
    use crate::observation::Link;

    fn link_of_running(connection: &str, reason: &str, subscriptions: &Value) -> Link {
        let state = json!({
            "state": "running", "connection-state": connection, "failed-reason": reason, "subscriptions": subscriptions,
        });
        let text = json!([{"name": "n/a", "state": state}]).to_string();
        running(text.as_bytes(), &Parsed::default(), Parsed::default()).unwrap().value["n/a"].link()
    }

    #[rstest]
    fn a_refused_login_that_shows_as_running_is_a_failure(#[values("READY", "IDLE", "CONNECTING")] connection: &str) {
        let reason = "rpc error: code = Unauthenticated desc = no";
        let refusal = Fault::new(Cause::LoginRefused, reason);
        assert_eq!(link_of_running(connection, reason, &json!({})), Link::Failed(refusal));
    }

    #[test]
    fn a_failed_start_that_shows_as_running_is_a_failure_and_a_broken_stream_is_not() {
        let link = |reason, subscriptions| link_of_running("TRANSIENT_FAILURE", reason, &subscriptions);
        assert!(matches!(link("", json!({})), Link::Failed(fault) if fault.cause == Cause::Unreachable));

        let reason = "rpc error: code = Unavailable desc = connection error: connection refused";
        let fault = Fault::new(Cause::Unreachable, reason);
        assert_eq!(link(reason, json!({})), Link::Failed(fault.clone()));
        assert_eq!(link(reason, json!({"n/p/s": "stopped"})), Link::Broken(fault));
    }

    #[test]
    fn a_reply_is_read_again_when_a_target_differs_and_not_when_the_order_does() {
        let read = |states: [(&str, &str); 2], last| {
            let text = json!(states.map(|(name, state)| json!({"name": name, "state": {"state": state}}))).to_string();
            running(text.as_bytes(), &Parsed::default(), last).unwrap()
        };
        let first = read([("n/a", "running"), ("n/b", "failed")], Parsed::default());
        assert!(Arc::ptr_eq(&read([("n/b", "failed"), ("n/a", "running")], first.clone()).value, &first.value));
        assert_eq!(read([("n/a", "failed"), ("n/b", "running")], first).value["n/b"].phase, TargetPhase::Running);
    }

    #[test]
    fn a_denial_is_about_the_login_only_while_the_target_has_no_stream() {
        let cause = |subscriptions| {
            let reason = "rpc error: code = PermissionDenied desc = no";
            let state = json!({"state": "running", "failed-reason": reason, "subscriptions": subscriptions});
            let text = json!([{"name": "n/a", "state": state}]).to_string();
            let targets = running(text.as_bytes(), &Parsed::default(), Parsed::default()).unwrap().value;
            targets["n/a"].error.as_ref().unwrap().cause
        };
        assert_eq!(cause(json!({})), Cause::LoginRefused);
        assert_eq!(cause(json!({"n/p/s": "stopped"})), Cause::PermissionDenied);
    }

    #[test]
    fn an_object_that_cannot_be_read_costs_only_itself() {
        let nested = |depth| format!("{}1{}", r#"{"a":"#.repeat(depth), "}".repeat(depth));
        let text = format!(r#"{{"outputs": {{"n/p/deep": {}, "n/p/deeper": {}}}}}"#, nested(127), nested(500));
        let config = stored(text.as_bytes(), Parsed::default()).unwrap().value;
        assert!(config.has_unreadable && config.shared.outputs.keys().map(ToString::to_string).eq(["n/p/deep"]));

        let text =
            json!([{"name": "n/odd", "state": 7}, {"name": "n/fine", "state": {"state": "running"}}]).to_string();
        let targets = running(text.as_bytes(), &Parsed::default(), Parsed::default()).unwrap().value;
        assert_eq!([targets["n/odd"].phase, targets["n/fine"].phase], [TargetPhase::Failed, TargetPhase::Running]);
    }
}
