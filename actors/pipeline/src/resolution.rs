//! One generation of a Pipeline, resolved against successive snapshots. No I/O.

use std::{collections::BTreeMap, sync::Arc};

use fleet_collector::Secret;
use fleet_resources::{
    Kind, Name,
    cluster::ClusterSpec,
    go_defaults::{self, DeviceTls},
    pipeline::{PipelineSpec, PipelineStatus},
    text::{clip, summarize},
};
use fleet_status::TargetProblems;
use fleet_watcher::{Interests, Memo, Snapshot};

use crate::{
    Failures, Files, Plan,
    flow::{self, Resolved},
    members::Members,
    profile::Reading,
    status,
};

/// What resolving needs to know that is in no object.
#[derive(Clone, Debug)]
pub struct Environment {
    /// The cluster's DNS domain, such as `cluster.local`.
    pub cluster_domain: String,
    /// Whether manifests mean what they do to the Go operator.
    pub go_defaults: bool,
}

pub struct Resolution {
    namespace: Name,
    name: Name,
    spec: PipelineSpec,
    environment: Arc<Environment>,
    seen: Snapshot,
    /// The spec by the defaults that apply.
    meant: PipelineSpec,
    cluster: Memo<Result<ClusterTraits, String>>,
    resolved: Memo<Resolved>,
    members: Members,
    files: Arc<Files>,
    ambiguities: Arc<[String]>,
}

/// What of its Cluster a Pipeline's meaning depends on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ClusterTraits {
    pub tunnel: bool,
    tls: DeviceTls,
}

fn reading(environment: &Environment, cluster: &Result<ClusterTraits, String>) -> Reading {
    Reading { go_defaults: environment.go_defaults, cluster: cluster.as_ref().map(|it| it.tls).unwrap_or_default() }
}

impl Resolution {
    pub fn new(
        namespace: Name,
        name: Name,
        spec: PipelineSpec,
        environment: Arc<Environment>,
        snapshot: &Snapshot,
    ) -> Self {
        let (cluster, mut meant) = (find_cluster(snapshot, &namespace, &spec), spec.clone());
        if environment.go_defaults {
            go_defaults::drop_empty_selectors(&mut meant);
        }
        let reading = reading(&environment, &cluster.value);
        let mut members = Members::new(namespace.clone(), &meant, reading);
        members.update(snapshot, snapshot);
        let resolved =
            Memo::compute(snapshot, &namespace, |reader| flow::resolve(reader, &name, &meant, &environment, reading));
        let (files, ambiguities, seen) = Default::default();
        let mut resolution =
            Self { namespace, name, spec, environment, seen, meant, cluster, resolved, members, files, ambiguities };
        resolution.gather();
        resolution.remember(snapshot);
        resolution
    }

    /// Catches up with `snapshot`. True if the interests may have changed.
    pub fn update(&mut self, snapshot: &Snapshot) -> bool {
        let (earlier, before) = (std::mem::take(&mut self.seen), reading(&self.environment, &self.cluster.value));
        if self.cluster.is_stale(&earlier, snapshot) {
            self.cluster = find_cluster(snapshot, &self.namespace, &self.spec);
        }
        if reading(&self.environment, &self.cluster.value) != before {
            *self = Self::new(
                self.namespace.clone(),
                self.name.clone(),
                self.spec.clone(),
                Arc::clone(&self.environment),
                snapshot,
            );
            return true;
        }
        let flow_stale = self.resolved.is_stale(&earlier, snapshot);
        if flow_stale {
            self.resolved = Memo::compute(snapshot, &self.namespace, |reader| {
                flow::resolve(reader, &self.name, &self.meant, &self.environment, before)
            });
        }
        let changed = self.members.update(&earlier, snapshot) || flow_stale;
        if changed {
            self.gather();
        }
        self.remember(snapshot);
        changed
    }

    fn remember(&mut self, snapshot: &Snapshot) {
        self.seen =
            snapshot.excerpt(self.members.profile_reads().chain(&self.cluster.reads).chain(&self.resolved.reads));
    }

    /// Joins what comes both from the Targets' profiles and from the rest.
    fn gather(&mut self) {
        let Resolved { files, ambiguities, .. } = &self.resolved.value;
        self.files = Arc::new(self.members.files().into_iter().chain(files.clone()).collect());
        let selector = go_defaults::drop_empty_selectors(&mut self.spec.clone())
            .then(|| format!("Pipeline \"{}\" has the selector {{}}", self.name));
        self.ambiguities = self.members.ambiguities().chain(ambiguities).cloned().chain(selector).collect();
    }

    pub fn spec(&self) -> &PipelineSpec {
        &self.spec
    }

    pub fn interests(&self) -> Interests {
        self.members.interests().chain(self.cluster.reads.iter().chain(&self.resolved.reads).cloned()).collect()
    }

    /// Whether a Secret is still being fetched. Until it is, the results are not to be used.
    pub fn is_pending(&self) -> bool {
        self.resolved.pending || self.members.is_pending()
    }

    pub fn plan(&self) -> Plan {
        Plan {
            targets: self.members.devices.clone(),
            flow: Arc::clone(&self.resolved.value.flow),
            files: Arc::clone(&self.files),
            ambiguities: Arc::clone(&self.ambiguities),
        }
    }

    pub fn secrets(&self) -> &[String] {
        &self.resolved.value.secrets
    }

    pub fn target_problems(&self) -> TargetProblems {
        self.members.problems.clone()
    }

    /// One sentence for each thing that is missing or held back.
    pub fn problems(&self) -> Vec<String> {
        let mut affected: BTreeMap<&str, Vec<&Name>> = BTreeMap::new();
        for (target, problem) in &self.members.problems {
            affected.entry(problem).or_default().push(target);
        }
        let held = affected.into_iter().map(|(problem, targets)| {
            let plural = if targets.len() == 1 { "" } else { "s" };
            format!("{problem} (Target{plural} {})", summarize(targets.into_iter(), 3, ", "))
        });
        let dangling = self.members.dangling.iter().map(|name| Kind::Target.not_found(name));
        let cluster = self.cluster.value.clone().err();
        cluster.into_iter().chain(self.resolved.value.problems.iter().cloned()).chain(held).chain(dangling).collect()
    }

    /// The collectors' reasons for this Pipeline's Outputs and Inputs that do not run, without secrets.
    fn refusals(&self, failures: &Failures) -> Vec<String> {
        let Resolved { flow, secrets, .. } = &self.resolved.value;
        let refusals = failures.iter().filter_map(|(key, reason)| {
            let (kind, plugin) = flow
                .config
                .outputs
                .get(key)
                .map(|it| ("Output", it))
                .or_else(|| Some(("Input", flow.config.inputs.get(key)?)))?;
            let secrets = secrets.iter().cloned().chain(fleet_collector::secrets_in(&serde_json::json!(plugin)));
            let reason = secrets.fold(reason.clone(), |reason, secret| Secret::from(secret).remove_from(&reason));
            Some(format!("{kind} {:?}: {}", key.rsplit('/').next()?, clip(&reason, 300)))
        });
        refusals.collect()
    }

    pub fn status(&self, generation: i64, failures: &Failures) -> PipelineStatus {
        let findings = status::Findings {
            cluster: &self.cluster.value,
            problems: self.problems(),
            refusals: self.refusals(failures),
        };
        status::enabled(&findings, &self.members, &self.resolved.value, generation)
    }
}

fn find_cluster(snapshot: &Snapshot, namespace: &Name, spec: &PipelineSpec) -> Memo<Result<ClusterTraits, String>> {
    let traits =
        |cluster: &ClusterSpec| ClusterTraits { tunnel: cluster.grpc_tunnel.is_some(), tls: DeviceTls::of(cluster) };
    Memo::compute(snapshot, namespace, |reader| {
        Ok(reader.get::<ClusterSpec>(&spec.cluster_ref)?.read().map(traits).unwrap_or_default())
    })
}

#[cfg(test)]
mod tests;
