//! The Cluster and the Pipeline that every script runs.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use fleet_model::{
    PluginKey, SubscriptionKey, TargetKey, Uid,
    config::{Plugin, Settings, SharedConfig, Subscription, nanos},
    plan::{Connection, PipelineConfig, PipelineId, Plan},
};

pub const NAMESPACE: &str = "net";
pub const PASSWORD: &str = "correct-horse";
pub const SAMPLE_INTERVAL: Duration = Duration::from_secs(2);
pub const RETRY_TIMER: Duration = Duration::from_secs(2);
pub const FAILOVER_AFTER: Duration = Duration::from_secs(15);
pub const LOGIN_TIMEOUT: Duration = Duration::from_secs(20);
/// The path of the second subscription, which some devices refuse.
pub const REFUSABLE_PATH: &str = "/b";
const PIPELINE: &str = "p";

pub fn pipeline() -> PipelineId {
    PipelineId { name: PIPELINE.into(), uid: Uid::new(PIPELINE) }
}

pub fn subscriptions() -> [SubscriptionKey; 2] {
    ["a", "b"].map(|name| SubscriptionKey::new(NAMESPACE, PIPELINE, name))
}

pub fn output() -> PluginKey {
    PluginKey::new(NAMESPACE, PIPELINE, "out")
}

pub fn sink() -> PluginKey {
    PluginKey::new(NAMESPACE, PIPELINE, "sink")
}

/// The names sort as the numbers do.
pub fn device_name(device: usize) -> String {
    format!("d{device:03}")
}

pub fn device_number(name: &str) -> Option<usize> {
    name.strip_prefix('d')?.parse().ok()
}

pub fn target(device: usize) -> TargetKey {
    TargetKey::new(NAMESPACE, &device_name(device))
}

/// What the user asks for at one time.
pub struct Intent {
    pub selected: BTreeSet<usize>,
    /// The path of each of the [`subscriptions`].
    pub paths: [Arc<str>; 2],
    /// The address of the sink, if the Pipeline has one.
    sink: Option<String>,
    edits: usize,
    pub profile_edits: u64,
}

impl Intent {
    pub fn new(devices: usize, sink: Option<String>) -> Self {
        Self {
            selected: (0..devices).collect(),
            paths: ["/a".into(), REFUSABLE_PATH.into()],
            sink,
            edits: 0,
            profile_edits: 0,
        }
    }

    pub fn edit_subscription(&mut self) {
        self.edits += 1;
        self.paths[0] = format!("/a/edit{}", self.edits).into();
    }

    /// Makes the plan that a Resolver would.
    pub fn plan(&self, address: impl Fn(usize) -> String) -> Plan {
        let settings = Arc::new(Settings {
            username: "admin".to_owned(),
            password: PASSWORD.to_owned().into(),
            insecure: true,
            timeout: nanos(Duration::from_secs(3 + self.profile_edits)),
            retry_timer: nanos(RETRY_TIMER),
            encoding: "JSON".to_owned(),
            ..Settings::default()
        });
        let targets = self.selected.iter().map(|device| {
            let address = address(*device).into();
            (device_name(*device), Connection::new(address, Arc::clone(&settings)))
        });
        let pipeline = PipelineConfig { shared: self.shared_config(), ..PipelineConfig::default() };
        Plan { targets: targets.collect(), pipeline: pipeline.into(), ..Plan::default() }
    }

    fn shared_config(&self) -> SharedConfig {
        let mut shared = SharedConfig::default();
        let mut discard = Plugin::default();
        discard.set("type", "file");
        discard.set("filename", "/dev/null");
        shared.outputs.insert(output(), discard);
        if let Some(address) = &self.sink {
            let mut tcp = Plugin::default();
            tcp.set("type", "tcp");
            tcp.set("address", address);
            tcp.set("format", "event");
            tcp.set("delimiter", "\n");
            shared.outputs.insert(sink(), tcp);
        }
        for (key, path) in subscriptions().into_iter().zip(&self.paths) {
            let subscription = Subscription {
                name: key.to_string(),
                paths: vec![path.to_string()],
                mode: Subscription::STREAM.to_owned(),
                stream_mode: Subscription::SAMPLE.to_owned(),
                sample_interval: Some(nanos(SAMPLE_INTERVAL)),
                outputs: shared.outputs.keys().cloned().collect(),
                ..Subscription::default()
            };
            shared.subscriptions.insert(key, subscription);
        }
        shared
    }
}
