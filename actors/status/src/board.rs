//! Merges the reports into the status that each object should have. No I/O.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::Arc,
};

use fleet_resources::{
    Kind, Name, ObjectId, ObjectKey,
    condition::{self, CROSS_RESOLVED, CROSS_STALE, Condition},
    count,
    target::{ClusterState, DEGRADED, READY, SUSPENDED, TargetStatus},
};
use fleet_watcher::{Meta, Snapshot, changed_keys};
use imbl::OrdMap;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use serde_json::{Value, json};

use crate::{
    Attendance, PolicyStates, TargetProblems, TargetStates,
    stamp::{date_conditions, date_endpoint},
};

/// The latest report of each actor about Targets, by namespace and then by the actor's object.
type Reports<V> = HashMap<Name, BTreeMap<ObjectId, OrdMap<Name, V>>>;

#[derive(Default)]
pub struct Board {
    statuses: HashMap<ObjectId, Arc<Value>>,
    cross: HashMap<ObjectId, Vec<Condition>>,
    states: Reports<Arc<ClusterState>>,
    problems: Reports<Arc<str>>,
    policies: Reports<Attendance>,
    /// The actors that have reported on Targets at all. Silence is not "nothing to report".
    heard: HashSet<ObjectId>,
    /// Targets that keep part of their stored status until this object's actor has reported.
    awaiting: HashMap<ObjectId, HashSet<ObjectKey>>,
}

/// A status to store.
#[derive(Debug, PartialEq)]
pub struct Write {
    pub object: ObjectId,
    pub status: Value,
}

impl Board {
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

    /// Like the other setters, returns the objects whose status may have changed.
    pub fn set_states(&mut self, cluster: &ObjectId, states: TargetStates) -> Vec<ObjectKey> {
        self.heard.insert(cluster.clone());
        [replace(&mut self.states, Kind::Target, cluster, states), self.release(cluster)].concat()
    }

    pub fn set_problems(&mut self, pipeline: &ObjectId, problems: TargetProblems) -> Vec<ObjectKey> {
        self.heard.insert(pipeline.clone());
        [replace(&mut self.problems, Kind::Target, pipeline, problems), self.release(pipeline)].concat()
    }

    pub fn set_policies(&mut self, cluster: &ObjectId, policies: PolicyStates) -> Vec<ObjectKey> {
        replace(&mut self.policies, Kind::TunnelTargetPolicy, cluster, policies)
    }

    pub fn withdraw(&mut self, object: &ObjectId) -> Vec<ObjectKey> {
        self.statuses.remove(object);
        self.heard.remove(object);
        [
            replace(&mut self.states, Kind::Target, object, OrdMap::new()),
            replace(&mut self.problems, Kind::Target, object, OrdMap::new()),
            self.set_policies(object, OrdMap::new()),
        ]
        .concat()
    }

    /// The Targets that waited for an object which went before its actor reported.
    pub fn abandoned(&mut self, snapshot: &Snapshot) -> Vec<ObjectKey> {
        let gone = |object: &ObjectId| snapshot.meta(&object.key).is_none_or(|meta| meta.uid != object.uid);
        self.awaiting.extract_if(|object, _| gone(object)).flat_map(|(_, targets)| targets).collect()
    }

    fn release(&mut self, reporter: &ObjectId) -> Vec<ObjectKey> {
        self.awaiting.remove(reporter).into_iter().flatten().collect()
    }

    /// What to write for an object, if its stored status is not what it should be.
    pub fn write_for(&mut self, key: &ObjectKey, snapshot: &Snapshot, now: &Time) -> Option<Write> {
        let meta = snapshot.meta(key)?;
        let object = meta.id(key.kind, &key.namespace);
        let stored: Value = snapshot.status(key).and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default();
        let mut status = if key.kind == Kind::Target {
            let status = self.target_status(
                key,
                meta,
                serde_json::from_value(stored.clone()).unwrap_or_default(),
                snapshot,
                now,
            );
            // A Target that nothing uses costs no write.
            if stored.is_null() && status == TargetStatus::default() {
                return None;
            }
            json!(status)
        } else if key.kind == Kind::TunnelTargetPolicy {
            let namespace = snapshot.namespace(&key.namespace);
            let policy = namespace.tunnel_policies.get(&key.name)?;
            let clusters = namespace.clusters.values().map(|cluster| cluster.meta.id(Kind::Cluster, &key.namespace));
            let current = stored["conditions"][0]["observedGeneration"] == meta.generation;
            if current && self.awaits(key, clusters) {
                return None;
            }
            json!(crate::policy::status(policy, about(&self.policies, key).map(|(_, attendance)| attendance)))
        } else if Kind::OBSERVERS.contains(&key.kind) {
            self.with_cross(&object, meta, &stored)
        } else {
            Value::clone(self.statuses.get(&object)?)
        };
        if key.kind == Kind::PublicEndpoint {
            let target =
                snapshot.namespace("").endpoints.get(&key.name)?.read().ok().map(|spec| &*spec.target.namespace);
            if target.is_some_and(|it| !snapshot.watches(it))
                && stored["configMapNamespace"].as_str().is_none_or(|it| !snapshot.watches(it))
            {
                return None;
            }
            date_endpoint(&mut status, &stored, &json!(now));
        }
        date_conditions(&mut status, &stored, &json!(now));
        (status != stored).then_some(Write { object, status })
    }

    /// What its own actor says, if it has one, and what its Observer says. Each stands until it is replaced.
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
            _ if !meta.observes => Vec::new(),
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
        stored: TargetStatus,
        snapshot: &Snapshot,
        now: &Time,
    ) -> TargetStatus {
        let namespace = snapshot.namespace(&key.namespace);
        let mut cluster_states = BTreeMap::new();
        for (cluster, state) in about(&self.states, key) {
            let name = &*cluster.key.name;
            let old = stored.cluster_states.get(name);
            let dated = |time: Option<Time>| ClusterState { last_updated: time, ..ClusterState::clone(state) };
            let unchanged = old.filter(|old| **old == dated(old.last_updated.clone()));
            cluster_states.insert(name.to_owned(), unchanged.cloned().unwrap_or_else(|| dated(Some(now.clone()))));
        }
        for (name, old) in stored.cluster_states {
            let cluster =
                namespace.clusters.get(name.as_str()).map(|cluster| cluster.meta.id(Kind::Cluster, &key.namespace));
            if self.awaits(key, cluster.into_iter()) {
                cluster_states.insert(name, old);
            }
        }

        let mut pipelines =
            namespace.pipelines.values().map(|pipeline| pipeline.meta.id(Kind::Pipeline, &key.namespace));
        let problem = about(&self.problems, key).next().map(|(_, problem)| Arc::clone(problem));
        let conditions = match problem {
            Some(problem) => {
                vec![condition::new(
                    condition::RESOURCES_RESOLVED,
                    false,
                    "ResourcesUnresolved",
                    &problem,
                    meta.generation,
                )]
            }
            None if !stored.conditions.is_empty() && self.awaits(key, &mut pipelines) => stored.conditions,
            None => Vec::new(),
        };

        let suspended = namespace
            .targets
            .get(&key.name)
            .is_some_and(|target| target.content.as_ref().is_ok_and(|spec| spec.suspend));
        let collected = if cluster_states.values().all(ClusterState::is_healthy) { READY } else { DEGRADED };
        let summary = if cluster_states.is_empty() { suspended.then_some(SUSPENDED) } else { Some(collected) };
        TargetStatus {
            clusters: count(cluster_states.len()),
            connection_state: summary.map(str::to_owned),
            cluster_states,
            conditions,
        }
    }

    /// Whether one of `reporters` has yet to report. If so, `target` is looked at again when it has.
    fn awaits(&mut self, target: &ObjectKey, mut reporters: impl Iterator<Item = ObjectId>) -> bool {
        let silent = reporters.find(|reporter| !self.heard.contains(reporter));
        silent.map(|reporter| self.awaiting.entry(reporter).or_default().insert(target.clone())).is_some()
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
