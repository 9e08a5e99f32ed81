//! Judges the Targets of one namespace.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use fleet_model::{
    Uid,
    health::{Cause, StreamState, TargetHealth, TargetState},
};
use fleet_resources::{
    Kind, Labels, Name,
    cluster::ClusterStatus,
    condition::{CAPACITY_EXHAUSTED, READY, RESOURCES_RESOLVED},
    pipeline::{PipelineSpec, PipelineStatus},
    target::TargetSpec,
};
use fleet_watcher::{Meta, Namespace, Object};

use super::{
    Device, Route, Verdict,
    stored::{StatusReader, Stored},
};
use crate::{
    objects::{self, message, status},
    reason::Reason,
};

struct Pipeline {
    spec: PipelineSpec,
    cluster: Name,
    /// What keeps the Pipeline or its Cluster from starting streams, if anything does.
    obstacle: Option<Verdict>,
}

pub struct Judge<'a> {
    here: &'a Name,
    namespace: &'a Namespace,
    pipelines: BTreeMap<&'a Name, Pipeline>,
    sources: HashMap<&'a Uid, &'a Name>,
    /// The Pipelines that name each Target.
    by_name: HashMap<String, Vec<Name>>,
    /// The Pipelines that select each set of labels that has been seen. Many Targets have the same set.
    by_labels: HashMap<&'a Labels, Arc<[Name]>>,
    statuses: StatusReader<'a>,
}

impl<'a> Judge<'a> {
    pub fn new(here: &'a Name, namespace: &'a Namespace) -> Self {
        let mut pipelines = BTreeMap::new();
        let mut by_name = HashMap::<_, Vec<_>>::new();
        for (name, spec) in objects::pipelines(namespace) {
            for target in &spec.target_refs {
                by_name.entry(target.clone()).or_default().push(name.clone());
            }
            let cluster = Name::from(spec.cluster_ref.as_str());
            let obstacle = pipeline_obstacle(namespace, name).or_else(|| cluster_obstacle(namespace, &cluster));
            pipelines.insert(name, Pipeline { spec, cluster, obstacle });
        }
        let sources = namespace.sources.iter().map(|(name, source)| (&source.meta.uid, name)).collect();
        Self {
            here,
            namespace,
            pipelines,
            sources,
            by_name,
            by_labels: HashMap::new(),
            statuses: StatusReader::default(),
        }
    }

    pub fn device(&mut self, target: &'a Object<TargetSpec>) -> Device<'a> {
        let name = &target.meta.name;
        let json = self.namespace.statuses.get(&(Kind::Target, name.clone()));
        let stored = json.map(|json| self.statuses.read(json)).unwrap_or_default();
        let selected_by = self.selecting(&target.meta);
        let is_suspended = target.content.as_ref().is_ok_and(|spec| spec.suspend);
        let routes = if is_suspended { Vec::new() } else { self.routes(target, &selected_by, &stored) };
        let without_routes = if is_suspended { TargetState::Suspended } else { TargetState::Unselected };
        Device {
            namespace: self.here,
            name: name.clone(),
            target: Some(target),
            source: target.meta.controller.as_ref().and_then(|owner| self.sources.get(owner).copied()),
            verdict: Verdict::join(routes.iter()).unwrap_or(Verdict::plain(without_routes)),
            routes,
            selected_by,
            rejection: None,
            recorded: stored.recorded,
            count: 1,
        }
    }

    fn selecting(&mut self, target: &'a Meta) -> Arc<[Name]> {
        let by_labels = self.by_labels.entry(&target.labels).or_insert_with(|| {
            let selects = |it: &Pipeline| it.spec.target_selectors.iter().any(|it| it.matches(&target.labels));
            self.pipelines.iter().filter(|(_, it)| selects(it)).map(|(name, _)| Name::clone(name)).collect()
        });
        let Some(by_name) = self.by_name.get(&*target.name) else { return Arc::clone(by_labels) };
        let mut all = [by_labels, by_name.as_slice()].concat();
        all.sort();
        all.dedup();
        all.into()
    }

    fn routes(&self, target: &Object<TargetSpec>, selected_by: &[Name], stored: &Stored<'_>) -> Vec<Route> {
        let mut routes = Vec::with_capacity(selected_by.len());
        for (name, pipeline) in selected_by.iter().filter_map(|name| Some((name, self.pipelines.get(name)?))) {
            if !pipeline.spec.enabled {
                continue;
            }
            let health = stored.placements.iter().find(|(cluster, _)| *cluster == *pipeline.cluster).map(|(_, it)| it);
            let verdict = health.and_then(|health| of_streams(name, health, stored));
            routes.push(Route {
                pipeline: name.clone(),
                cluster: pipeline.cluster.clone(),
                pod: health.map(|health| health.pod.clone()),
                verdict: verdict.unwrap_or_else(|| without_streams(target, pipeline, stored, health.is_some())),
            });
        }
        // What an unreadable Pipeline selects is not known, but its streams go on.
        if self.pipelines.len() < self.namespace.pipelines.len() {
            for name in self.namespace.pipelines.keys().filter(|name| !self.pipelines.contains_key(name)) {
                routes.extend(stored.placements.iter().filter_map(|(cluster, health)| {
                    let verdict = of_streams(name, health, stored)?;
                    let pod = Some(health.pod.clone());
                    Some(Route { pipeline: name.clone(), cluster: cluster.as_str().into(), pod, verdict })
                }));
            }
        }
        routes
    }
}

/// Judges by one Pipeline's streams, if there are any.
fn of_streams(pipeline: &str, health: &TargetHealth, stored: &Stored<'_>) -> Option<Verdict> {
    let streams = || health.streams.iter().filter(|(key, _)| key.pipeline() == Some(pipeline));
    streams().next()?;
    let state = TargetState::of_streams(streams().map(|(_, stream)| stream.is_flowing()));
    let faults =
        streams().filter_map(|(key, stream)| Some((key, stream.state() == StreamState::Down, stream.fault()?)));
    let Some((key, is_down, fault)) = faults.min_by_key(|(_, is_down, _)| !is_down) else {
        let reason = (state != TargetState::Flowing).then_some(Reason::Starting);
        return Some(Verdict { reason, ..Verdict::plain(state) });
    };
    let unresolved = stored.unresolved.clone().filter(|_| fault.cause == Cause::SettingsUnresolved);
    Some(Verdict {
        state,
        reason: Some(Reason::Stream(fault.cause)),
        detail: Some(unresolved.unwrap_or_else(|| Arc::clone(&fault.message))),
        // A stream that is down shares its device's fault.
        culprit: (!is_down).then(|| (Kind::Subscription, key.name().into())),
    })
}

fn without_streams(target: &Object<TargetSpec>, pipeline: &Pipeline, stored: &Stored<'_>, has_pod: bool) -> Verdict {
    if let Err(problem) = target.read() {
        Verdict::silent(Reason::InvalidSpec, Some(problem.to_string().into()))
    } else if stored.unresolved.is_some() && !has_pod {
        Verdict::silent(Reason::Stream(Cause::SettingsUnresolved), stored.unresolved.clone())
    } else if let Some(obstacle) = &pipeline.obstacle {
        obstacle.clone()
    } else {
        Verdict::silent(if has_pod { Reason::Starting } else { Reason::Stream(Cause::NoPod) }, None)
    }
}

fn pipeline_obstacle(namespace: &Namespace, name: &Name) -> Option<Verdict> {
    let PipelineStatus { conditions, .. } = status(namespace, Kind::Pipeline, name);
    let problem = message(&conditions, READY, "False")?;
    let causes: Vec<_> = [problem].into_iter().chain(message(&conditions, RESOURCES_RESOLVED, "False")).collect();
    let verdict = Verdict::silent(Reason::PipelineNotReady, Some(causes.join("; ").into()));
    Some(Verdict { culprit: Some((Kind::Pipeline, name.clone())), ..verdict })
}

fn cluster_obstacle(namespace: &Namespace, name: &Name) -> Option<Verdict> {
    let ClusterStatus { conditions, .. } = status(namespace, Kind::Cluster, name);
    let full = message(&conditions, CAPACITY_EXHAUSTED, "True").map(|why| (Reason::ClusterFull, why));
    let (reason, why) = full.or_else(|| Some((Reason::ClusterNotReady, message(&conditions, READY, "False")?)))?;
    Some(Verdict { culprit: Some((Kind::Cluster, name.clone())), ..Verdict::silent(reason, Some(why.into())) })
}
