//! What all the Pipelines of a Cluster ask of it, taken together.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use fleet_collector::{Device, Flows, Key, NO_ADDRESS, Policy, RELAY, WantedTarget};
use fleet_pipeline::{Files, Flow, Plan, SelectedPolicy};
use fleet_resources::{
    Name, ObjectId,
    cluster::{ClusterSpec, ClusterStatus},
    count, shared,
};
use fleet_status::{Attendance, PolicyStates};
use fleet_watcher::{Namespace, changed_keys};
use serde_json::json;

use crate::{
    listeners,
    ports::{self, Endpoint},
};

struct Share {
    plan: Plan,
    subscriptions: Arc<[Key]>,
}

struct Selected {
    /// From the plan that changed it last. Resolvers run at their own pace, and that one is ahead.
    device: Device,
    pipelines: Vec<Name>,
}

pub struct Demand {
    namespace: Name,
    /// By the Pipeline's UID.
    shares: BTreeMap<Name, Share>,
    targets: HashMap<Key, Selected>,
    changed_targets: BTreeSet<Key>,
    flows_changed: bool,
}

impl Demand {
    pub fn new(namespace: Name) -> Self {
        Self {
            namespace,
            shares: BTreeMap::new(),
            targets: HashMap::new(),
            changed_targets: BTreeSet::new(),
            flows_changed: true,
        }
    }

    /// Replaces or removes one Pipeline's plan, at the cost of what differs.
    pub fn set(&mut self, pipeline: &ObjectId, plan: Option<Plan>) {
        let uid = &pipeline.uid;
        let old =
            self.shares.remove(uid).unwrap_or_else(|| Share { plan: Plan::default(), subscriptions: Arc::default() });
        let new = plan.clone().unwrap_or_default();
        let same_flow = Arc::ptr_eq(&old.plan.flow, &new.flow) || old.plan.flow == new.flow;
        self.flows_changed |=
            plan.is_none() || !same_flow || old.plan.files != new.files || old.plan.ambiguities != new.ambiguities;
        let subscriptions =
            if same_flow { old.subscriptions.clone() } else { new.flow.config.subscriptions.keys().cloned().collect() };

        for name in changed_keys(&old.plan.targets, &new.targets) {
            let key = self.key(name);
            let mut pipelines = self.targets.get(&key).map(|selected| selected.pipelines.clone()).unwrap_or_default();
            pipelines.retain(|other| other != uid);
            if let Some(device) = new.targets.get(name) {
                pipelines.reserve_exact(1);
                pipelines.push(uid.clone());
                self.targets.insert(key.clone(), Selected { device: device.clone(), pipelines });
            } else if pipelines.is_empty() {
                self.targets.remove(&key);
            } else if let Some(selected) = self.targets.get_mut(&key) {
                selected.pipelines = pipelines;
            }
            self.changed_targets.insert(key);
        }
        if subscriptions != old.subscriptions {
            let keys: Vec<_> = new.targets.keys().map(|name| self.key(name)).collect();
            self.changed_targets.extend(keys);
        }
        self.shares.extend(plan.map(|plan| (uid.clone(), Share { plan, subscriptions })));
    }

    /// A Target's key. There is one copy of its text, however many maps hold it.
    pub(crate) fn key(&self, target: &str) -> Key {
        shared(&format!("{}/{target}", self.namespace))
    }

    pub(crate) fn has_plan(&self, pipeline_uid: &str) -> bool {
        self.shares.contains_key(pipeline_uid)
    }

    /// The Targets that changed since the last call.
    pub fn take_changed_targets(&mut self) -> BTreeSet<Key> {
        std::mem::take(&mut self.changed_targets)
    }

    /// Whether flows or files changed since the last call.
    pub(crate) fn take_flows_changed(&mut self) -> bool {
        std::mem::take(&mut self.flows_changed)
    }

    /// `None` if no Pipeline wants a stream from the Target.
    pub fn target(&self, key: &str) -> Option<WantedTarget> {
        let selected = self.targets.get(key)?;
        let shares = selected.pipelines.iter().filter_map(|uid| self.shares.get(uid));
        let subscriptions = shares.map(|share| Arc::clone(&share.subscriptions)).reduce(|left, right| {
            left.iter().chain(right.iter()).collect::<BTreeSet<_>>().into_iter().cloned().collect()
        })?;
        (!subscriptions.is_empty()).then(|| WantedTarget { device: selected.device.clone(), subscriptions })
    }

    fn each_flow(&self) -> impl Iterator<Item = &Flow> {
        self.shares.values().map(|share| &*share.plan.flow)
    }

    /// What every pod runs, and where its Prometheus Outputs listen.
    pub fn flows(&self, cluster: &str, spec: &ClusterSpec, namespace: &Namespace) -> (Flows, Vec<Endpoint>) {
        let mut flows = Flows::default();
        for flow in self.each_flow() {
            let mut config = flow.config.clone();
            if spec.gnmi_port().is_some() && !flow.filtered {
                config.subscriptions.values_mut().for_each(|subscription| subscription.outputs.push(RELAY.into()));
            }
            flows.extend(config);
        }
        let scrapes =
            self.each_flow().flat_map(|flow| flow.scrapes.iter().map(|scrape| (flow.pipeline.clone(), scrape.clone())));
        let endpoints = ports::assign(cluster, scrapes.collect(), listeners::all(spec).collect(), namespace);
        for Endpoint { scrape, port, .. } in &endpoints {
            match (flows.outputs.get_mut(&scrape.key), port) {
                (Some(output), Some(port)) => output.set("listen", json!(format!(":{port}"))),
                _ => drop(flows.outputs.remove(&scrape.key)),
            }
        }
        (flows, endpoints)
    }

    /// Each with the Subscriptions of all Pipelines that select it.
    pub fn policies(&self) -> Arc<[Policy]> {
        let mut merged: BTreeMap<&Name, (&SelectedPolicy, BTreeSet<Key>)> = BTreeMap::new();
        for Share { plan, subscriptions } in self.shares.values() {
            for policy in &plan.flow.policies {
                merged.entry(&policy.name).or_insert((policy, BTreeSet::new())).1.extend(subscriptions.iter().cloned());
            }
        }
        let policies = merged.into_values().map(|(SelectedPolicy { name, pattern, settings }, subscriptions)| {
            let device = settings
                .clone()
                .map_or(Device::Held, |settings| Device::Known { address: NO_ADDRESS.into(), settings });
            let target = WantedTarget { device, subscriptions: subscriptions.into_iter().collect() };
            Policy { name: name.clone(), pattern: pattern.clone(), target }
        });
        policies.collect()
    }

    /// The selected policies with what is in their way, before any device is counted.
    pub(crate) fn policy_states(&self, cluster: &str, spec: &ClusterSpec) -> PolicyStates {
        let states = self.each_flow().flat_map(|flow| &flow.policies).map(|policy| {
            let obstacle = match spec.grpc_tunnel {
                None => Some(("ClusterMissingTunnel", format!("Cluster \"{cluster}\" has no spec.grpcTunnel"))),
                Some(_) => policy.settings.clone().err().map(|problem| ("ResourcesUnresolved", problem)),
            };
            (policy.name.clone(), Attendance { obstacle, ..Attendance::default() })
        });
        states.collect()
    }

    pub(crate) fn ambiguities(&self) -> Vec<&String> {
        self.shares
            .values()
            .flat_map(|share| share.plan.ambiguities.iter())
            .collect::<BTreeSet<_>>()
            .into_iter()
            .collect()
    }

    /// The Pipelines whose data the gNMI port does not serve.
    pub(crate) fn filtered(&self) -> Vec<Name> {
        self.each_flow().filter(|flow| flow.filtered).map(|flow| flow.pipeline.clone()).collect()
    }

    pub(crate) fn files(&self) -> Files {
        self.shares.values().flat_map(|share| Files::clone(&share.plan.files)).collect()
    }

    /// The counts of a Cluster's status that change only with the flows.
    pub(crate) fn flow_counts(&self) -> ClusterStatus {
        let distinct =
            |names: fn(&Flow) -> &[Name]| count(self.each_flow().flat_map(names).collect::<BTreeSet<_>>().len());
        ClusterStatus {
            pipelines_count: count(self.shares.len()),
            subscriptions_count: distinct(|flow| &flow.subscriptions),
            inputs_count: distinct(|flow| &flow.inputs),
            outputs_count: distinct(|flow| &flow.outputs),
            ..ClusterStatus::default()
        }
    }

    pub(crate) fn has_held_target(&self) -> bool {
        self.targets.values().any(|selected| selected.device == Device::Held)
            || self.each_flow().flat_map(|flow| &flow.policies).any(|policy| policy.settings.is_err())
    }

    pub(crate) fn keys(&self) -> impl Iterator<Item = &Key> {
        self.targets.keys()
    }

    pub(crate) fn targets_count(&self) -> usize {
        self.targets.len()
    }
}
