//! Merges the reports into the status that each object should have. No I/O.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::Arc,
};

use fleet_model::{
    changed_keys,
    health::{PolicyStates, TargetHealth, TargetHealths, TargetState, TunnelPolicyStats},
    plan::Connection,
};
use fleet_resources::{
    Kind, Name, ObjectId, ObjectKey,
    condition::{self, CROSS_RESOLVED, CROSS_STALE, Condition, DELIVERING, RESOURCES_RESOLVED},
    count,
    pipeline::OutputStatus,
    target::{ClusterState, DEGRADED, READY, SUSPENDED, TargetStatus},
};
use fleet_watcher::{Meta, Namespace, Snapshot};
use imbl::OrdMap;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use serde_json::{Value, json};

use crate::{
    OutputStatuses, SelectedTargets, cluster_state,
    history::Histories,
    output, policy,
    stamp::{date_conditions, date_endpoint, ready_condition},
    target_health,
};

/// The latest report of each actor about Targets, by namespace and then by the actor's object.
type Reports<V> = HashMap<Name, BTreeMap<ObjectId, OrdMap<Name, V>>>;

#[derive(Default)]
pub struct StatusAggregator {
    statuses: HashMap<ObjectId, Arc<Value>>,
    cross: HashMap<ObjectId, Vec<Condition>>,
    health: Reports<Arc<TargetHealth>>,
    wanted: Reports<Connection>,
    problems: Reports<Arc<str>>,
    policies: Reports<TunnelPolicyStats>,
    outputs: Reports<OutputStatus>,
    /// The actors that have reported on Targets at all. Silence is not "nothing to report".
    heard: HashSet<ObjectId>,
    /// Targets that keep part of their stored status until this object's actor has reported.
    awaiting: HashMap<ObjectId, HashSet<ObjectKey>>,
    pub histories: Histories,
}

/// A status to store.
#[derive(Debug, PartialEq)]
pub struct Write {
    pub object: ObjectId,
    pub status: Value,
}

/// Each setter returns the objects whose status may have changed.
impl StatusAggregator {
    pub fn set_status(&mut self, object: ObjectId, status: Arc<Value>) -> Vec<ObjectKey> {
        let key = object.key.clone();
        let changed = self.statuses.insert(object, Arc::clone(&status)) != Some(status);
        changed.then_some(key).into_iter().collect()
    }

    pub fn set_cross(&mut self, object: ObjectId, conditions: Option<Vec<Condition>>) -> Vec<ObjectKey> {
        let key = object.key.clone();
        match conditions {
            Some(conditions) => self.cross.insert(object, conditions),
            None => self.cross.remove(&object),
        };
        vec![key]
    }

    pub fn set_health(&mut self, cluster: &ObjectId, targets: TargetHealths) -> Vec<ObjectKey> {
        self.heard.insert(cluster.clone());
        [replace(&mut self.health, Kind::Target, cluster, targets), self.release(cluster)].concat()
    }

    pub fn set_selected(&mut self, pipeline: &ObjectId, targets: SelectedTargets) -> Vec<ObjectKey> {
        self.heard.insert(pipeline.clone());
        [
            replace(&mut self.wanted, Kind::Target, pipeline, targets.wanted),
            replace(&mut self.problems, Kind::Target, pipeline, targets.problems),
            self.release(pipeline),
        ]
        .concat()
    }

    pub fn set_policies(&mut self, cluster: &ObjectId, policies: PolicyStates) -> Vec<ObjectKey> {
        replace(&mut self.policies, Kind::TunnelTargetPolicy, cluster, policies)
    }

    pub fn set_outputs(&mut self, pipeline: &ObjectId, outputs: OutputStatuses) -> Vec<ObjectKey> {
        replace(&mut self.outputs, Kind::Output, pipeline, outputs)
    }

    pub fn withdraw(&mut self, object: &ObjectId) -> Vec<ObjectKey> {
        self.statuses.remove(object);
        self.heard.remove(object);
        [
            replace(&mut self.health, Kind::Target, object, OrdMap::new()),
            replace(&mut self.wanted, Kind::Target, object, OrdMap::new()),
            replace(&mut self.problems, Kind::Target, object, OrdMap::new()),
            self.set_policies(object, OrdMap::new()),
            self.set_outputs(object, OrdMap::new()),
        ]
        .concat()
    }

    /// The Targets that waited for an object which went before its actor reported.
    pub fn abandoned(&mut self, snapshot: &Snapshot) -> Vec<ObjectKey> {
        let gone = |object: &ObjectId| snapshot.meta(&object.key).is_none_or(|meta| !meta.is(object));
        self.awaiting.extract_if(|object, _| gone(object)).flat_map(|(_, targets)| targets).collect()
    }

    fn release(&mut self, reporter: &ObjectId) -> Vec<ObjectKey> {
        self.awaiting.remove(reporter).into_iter().flatten().collect()
    }

    /// What to write for an object, if its stored status is not what it should be.
    pub fn write_for(&mut self, key: &ObjectKey, snapshot: &Snapshot, now: &Time) -> Option<Write> {
        let Some(meta) = snapshot.meta(key) else {
            self.histories.forget(key);
            return None;
        };
        let object = meta.id(key.kind, &key.namespace);
        let stored: Value = snapshot.status(key).and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default();
        let namespace = snapshot.namespace(&key.namespace);
        let mut status = match key.kind {
            Kind::Target => json!(self.target_status(key, meta, &stored, namespace, now)?),
            Kind::TunnelTargetPolicy => self.policy_status(key, &stored, namespace)?,
            Kind::PublicEndpoint => self.endpoint_status(&object, &stored, snapshot, now)?,
            Kind::Output => self.output_status(&object, meta, &stored, namespace),
            kind if Kind::WITH_TEMPLATES.contains(&kind) => self.with_cross(&object, meta, &stored),
            _ => Value::clone(self.statuses.get(&object)?),
        };
        // kstatus reads only this field, so it repeats what `Ready` has.
        if let Some(generation) = ready_condition(&status).get("observedGeneration").cloned() {
            status["observedGeneration"] = generation;
        }
        date_conditions(&mut status, &stored, &json!(now));
        (status != stored).then_some(Write { object, status })
    }

    fn policy_status(&mut self, key: &ObjectKey, stored: &Value, namespace: &Namespace) -> Option<Value> {
        let policy = namespace.tunnel_policies.get(&key.name)?;
        let clusters = namespace.clusters.values().map(|cluster| cluster.meta.id(Kind::Cluster, &key.namespace));
        let is_current = ready_condition(stored)["observedGeneration"] == policy.meta.generation;
        if is_current && self.awaits(key, clusters) {
            return None;
        }
        let reported: Vec<_> = about(&self.policies, key).map(|(_, stats)| stats).collect();
        Some(json!(policy::status(policy, &reported)))
    }

    fn output_status(&mut self, object: &ObjectId, meta: &Meta, stored: &Value, namespace: &Namespace) -> Value {
        let key = &object.key;
        let mut status = self.with_cross(object, meta, stored);
        let pipelines = namespace.pipelines.values().map(|pipeline| pipeline.meta.id(Kind::Pipeline, &key.namespace));
        if self.awaits(key, pipelines) {
            return status;
        }
        let copies: Vec<_> = about(&self.outputs, key).map(|(pipeline, copy)| (&pipeline.key.name, copy)).collect();
        let others = status["conditions"].as_array().into_iter().flatten().filter(|it| it["type"] != DELIVERING);
        let delivering = output::condition(&copies, meta.generation).map(|condition| json!(condition));
        let conditions: Vec<_> = delivering.into_iter().chain(others.cloned()).collect();
        if !conditions.is_empty() || !status["conditions"].is_null() {
            status["conditions"] = json!(conditions);
        }
        status
    }

    /// A PublicEndpoint whose namespaces are not watched belongs to another operator.
    fn endpoint_status(&self, object: &ObjectId, stored: &Value, snapshot: &Snapshot, now: &Time) -> Option<Value> {
        let mut status = Value::clone(self.statuses.get(object)?);
        let spec = snapshot.namespace("").endpoints.get(&object.key.name)?.read();
        let serves_here = spec.ok().is_none_or(|spec| snapshot.watches(&spec.target.namespace));
        let published_here = stored["configMapNamespace"].as_str().is_some_and(|namespace| snapshot.watches(namespace));
        date_endpoint(&mut status, stored, &json!(now));
        (serves_here || published_here).then_some(status)
    }

    /// Joins what the object's own actor says, if it has one, and what its renderer says. Each stands until it is replaced.
    fn with_cross(&self, object: &ObjectId, meta: &Meta, stored: &Value) -> Value {
        let conditions = |status: &Value, cross: bool| {
            let all = status["conditions"].as_array().into_iter().flatten();
            all.filter(|it| (it["type"] == CROSS_RESOLVED || it["type"] == CROSS_STALE) == cross)
                .cloned()
                .collect::<Vec<_>>()
        };
        let mut status = self.statuses.get(object).map_or(stored, |status| status).clone();
        let mut merged = conditions(&status, false);
        merged.extend(match self.cross.get(object) {
            _ if !meta.has_templates => Vec::new(),
            Some(reported) => reported.iter().map(|condition| json!(condition)).collect(),
            None => conditions(stored, true),
        });
        if !merged.is_empty() || !status["conditions"].is_null() {
            status["conditions"] = json!(merged);
        }
        status
    }

    fn target_status(
        &mut self,
        key: &ObjectKey,
        meta: &Meta,
        stored_json: &Value,
        namespace: &Namespace,
        now: &Time,
    ) -> Option<TargetStatus> {
        let stored: TargetStatus = serde_json::from_value(stored_json.clone()).unwrap_or_default();
        let cluster_states = self.cluster_states(key, stored.cluster_states, namespace, now);
        let pipelines = || namespace.pipelines.values().map(|it| it.meta.id(Kind::Pipeline, &key.namespace));
        let problem = about(&self.problems, key).next().map(|(_, problem)| Arc::clone(problem));
        let conditions = match problem {
            Some(problem) => {
                vec![condition::new(RESOURCES_RESOLVED, false, "ResourcesUnresolved", &problem, meta.generation)]
            }
            None if !stored.conditions.is_empty() && self.awaits(key, pipelines()) => stored.conditions,
            None => Vec::new(),
        };
        let mut status = TargetStatus { clusters: count(cluster_states.len()), conditions, ..TargetStatus::default() };
        if !cluster_states.is_empty() {
            let all_healthy = cluster_states.values().all(ClusterState::is_healthy);
            let streams = cluster_states.values().flat_map(|entry| target_health(entry).streams.into_values());
            status.connection_state = Some(if all_healthy { READY } else { DEGRADED }.to_owned());
            status.health = Some(TargetState::of_streams(streams.map(|stream| stream.is_flowing())).to_string());
            status.cluster_states = cluster_states;
        } else if namespace.targets.get(&key.name)?.read().is_ok_and(|spec| spec.suspend) {
            status.connection_state = Some(SUSPENDED.to_owned());
            status.health = Some(TargetState::Suspended.to_string());
        }
        // A Target that nothing uses costs no write.
        if stored_json.is_null() && status == TargetStatus::default() {
            return None;
        }
        status.history = stored.history;
        let is_wanted = about(&self.wanted, key).next().is_some();
        let may_be_wanted = status.health.is_none() && !is_wanted && self.awaits(key, pipelines());
        if !may_be_wanted {
            self.histories.extend(key, &meta.uid, &mut status, is_wanted, now);
        }
        Some(status)
    }

    /// The reported entries, and the stored ones of Clusters that have yet to report.
    fn cluster_states(
        &mut self,
        key: &ObjectKey,
        stored: BTreeMap<String, ClusterState>,
        namespace: &Namespace,
        now: &Time,
    ) -> BTreeMap<String, ClusterState> {
        let mut entries = BTreeMap::new();
        for (cluster, health) in about(&self.health, key) {
            let name = &*cluster.key.name;
            let old = stored.get(name);
            let mut entry =
                ClusterState { last_updated: old.and_then(|old| old.last_updated.clone()), ..cluster_state(health) };
            if old != Some(&entry) {
                entry.last_updated = Some(now.clone());
            }
            entries.insert(name.to_owned(), entry);
        }
        for (name, old) in stored {
            let cluster = namespace.clusters.get(name.as_str()).map(|it| it.meta.id(Kind::Cluster, &key.namespace));
            if self.awaits(key, cluster.into_iter()) {
                entries.insert(name, old);
            }
        }
        entries
    }

    /// Whether one of `reporters` has yet to report. If so, `target` is looked at again when it has.
    fn awaits(&mut self, target: &ObjectKey, mut reporters: impl Iterator<Item = ObjectId>) -> bool {
        let silent = reporters.find(|reporter| !self.heard.contains(reporter));
        let Some(silent) = silent else { return false };
        self.awaiting.entry(silent).or_default().insert(target.clone());
        true
    }
}

fn about<'a, V>(reports: &'a Reports<V>, target: &'a ObjectKey) -> impl Iterator<Item = (&'a ObjectId, &'a V)> {
    let in_namespace = reports.get(&target.namespace).into_iter().flatten();
    in_namespace.filter_map(|(reporter, report)| Some((reporter, report.get(&target.name)?)))
}

/// Replaces one actor's report, and returns the objects in which it differs. Empty ones take no room.
fn replace<V: Clone + PartialEq>(
    reports: &mut Reports<V>,
    kind: Kind,
    reporter: &ObjectId,
    report: OrdMap<Name, V>,
) -> Vec<ObjectKey> {
    let namespace = &reporter.key.namespace;
    let in_namespace = reports.entry(namespace.clone()).or_default();
    let old = in_namespace.remove(reporter).unwrap_or_default();
    let changed = changed_keys(&old, &report).map(|name| ObjectKey::new(kind, namespace.clone(), name.clone()));
    let changed = changed.collect();
    if !report.is_empty() {
        in_namespace.insert(reporter.clone(), report);
    } else if in_namespace.is_empty() {
        reports.remove(namespace);
    }
    changed
}

#[cfg(test)]
mod tests;
