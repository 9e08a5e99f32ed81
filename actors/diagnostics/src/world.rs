//! A namespace `net` for tests, with a Pipeline `p` from all leaves through a Cluster `c` to an Output `o`.

use std::collections::BTreeMap;

use fleet_resources::{
    Kind, ObjectKey,
    cluster::ClusterStatus,
    condition::{READY, RESOURCES_RESOLVED},
    pipeline::PipelineStatus,
};
use fleet_watcher::Snapshot;
use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

pub fn now() -> Timestamp {
    "2026-01-01T03:00:00Z".parse().unwrap()
}

pub fn condition(type_: &str, status: &str, message: &str) -> Value {
    json!([{"type": type_, "status": status, "reason": "R", "message": message, "lastTransitionTime": "2026-01-01T00:00:00Z"}])
}

pub fn flowing() -> Value {
    json!({"pod": "gnmic-c-0", "state": "running", "connectionState": "READY", "subscriptions": {"net/p/s": "running"}})
}

pub fn failing(cause: &str) -> Value {
    json!({"pod": "gnmic-c-0", "state": "failed", "failedReason": "any words", "cause": cause, "subscriptions": {"net/p/s": "stopped"}})
}

/// The state of a device that refuses a further stream.
pub fn refusing(stream: &str) -> Value {
    let refusal = json!({"state": "Refused", "cause": "RequestRefused", "message": "no such path"});
    json!({"pod": "gnmic-c-1", "state": "running", "subscriptions": {"net/p/s": "running", stream: "stopped"}, "streams": {stream: refusal}})
}

pub struct World(BTreeMap<(Kind, String), Value>);

impl World {
    pub fn new() -> Self {
        let mut world = Self(BTreeMap::new());
        world.pipeline("p");
        world.set(Kind::Cluster, "c", "/status", json!(ClusterStatus::default()));
        world.set(Kind::TargetProfile, "default", "/spec", json!({"credentialsRef": "login"}));
        world.set(Kind::Subscription, "s", "/spec", json!({}));
        world.set(Kind::Output, "o", "/spec", json!({"type": "kafka"}));
        world.set(Kind::TargetSource, "inv", "/status/conditions", condition(READY, "True", ""));
        world
    }

    /// Makes the object, and the fields on the way, if they are missing.
    pub fn set(&mut self, kind: Kind, name: &str, pointer: &str, value: Value) {
        let object =
            self.0.entry((kind, name.to_owned())).or_insert_with(|| json!({"metadata": {"name": name, "uid": name}}));
        *pointer.split('/').skip(1).fold(object, |parent, field| &mut parent[field]) = value;
    }

    pub fn pipeline(&mut self, name: &str) {
        let spec = json!({
            "clusterRef": "c", "enabled": true, "targetSelectors": [{"matchLabels": {"role": "leaf"}}],
            "subscriptionRefs": ["s"], "outputs": {"outputRefs": ["o"]},
        });
        self.set(Kind::Pipeline, name, "/spec", spec);
        self.set(Kind::Pipeline, name, "/status", json!(PipelineStatus::default()));
        self.set(Kind::Pipeline, name, "/status/conditions", condition(READY, "True", ""));
    }

    pub fn dangling_pipeline(&mut self, name: &str) {
        self.pipeline(name);
        let conditions = [
            condition(READY, "False", "no usable Subscription")[0].take(),
            condition(RESOURCES_RESOLVED, "False", "Subscription \"x\" not found")[0].take(),
        ];
        self.set(Kind::Pipeline, name, "/status/conditions", json!(conditions));
    }

    /// With a null `entry`, no pod has it.
    pub fn target(&mut self, name: &str, labels: &Value, entry: Value) {
        self.set(Kind::Target, name, "/metadata/labels", labels.clone());
        self.set(Kind::Target, name, "/spec", json!({"address": "192.0.2.1:57400", "profile": "default"}));
        if !entry.is_null() {
            self.set(Kind::Target, name, "/status/clusters", json!(1));
            self.set(Kind::Target, name, "/status/clusterStates/c", entry);
        }
    }

    /// Gives a Target to the source `inv`.
    pub fn own(&mut self, target: &str) {
        let owner =
            json!([{"apiVersion": "v1", "kind": "TargetSource", "name": "inv", "uid": "inv", "controller": true}]);
        self.set(Kind::Target, target, "/metadata/ownerReferences", owner);
    }

    pub fn reject(&mut self, devices: &[&str]) {
        let rejection = json!({"reason": "MissingAddress", "message": "empty", "since": "2026-01-01T02:00:00Z", "devices": devices});
        self.set(Kind::TargetSource, "inv", "/status/rejections", json!([rejection]));
        self.set(Kind::TargetSource, "inv", "/status/invalid", json!(devices.len()));
    }

    pub fn snapshot(&self) -> Snapshot {
        let mut snapshot = Snapshot::offline();
        for ((kind, name), object) in &self.0 {
            let key = ObjectKey::new(*kind, "net", name.as_str());
            snapshot.insert(&key, &serde_json::from_str(&object.to_string()).unwrap());
        }
        snapshot
    }
}
