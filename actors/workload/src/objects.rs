//! Works out all the objects that a Cluster should have, and those that should go.

use std::{collections::BTreeSet, sync::Arc};

use fleet_model::{
    Uid,
    assignment::SyncState,
    cluster::{PipelineNeeds, PlacementSummary},
    plan::{FILES_PATH, Files},
};
use fleet_resources::{Kind, ObjectKey};
use fleet_watcher::{DataObject, Meta, PodInfo};

use crate::{
    Installation,
    certificates::{self, Certificates, Role, TlsContext, TlsPlan},
    go_operator::{self, adoption},
    manifest::{Manifest, belongs_to, may_write},
    manifests::{self, ManifestInputs},
    names,
    pods::{self, Live},
    ports::{ScrapeEndpoint, recorded_port},
    sync::Change,
};

/// The part of a Placer's summary on which the objects depend.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Demands {
    needs: Arc<PipelineNeeds>,
    /// This is missing until Targets are placed. Before that the view is partial, and nothing is removed.
    sizes: Option<Sizes>,
    /// The paths that the collectors' targets refer to. They are not known while a collector cannot be asked.
    files_in_use: Option<BTreeSet<String>>,
    pods_to_restart: BTreeSet<Uid>,
    pods_to_replace: Vec<Uid>,
    filled_pods: BTreeSet<Uid>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Sizes {
    needed_replicas: usize,
    needs_stand_in: bool,
    balanced_for: usize,
}

impl From<&PlacementSummary> for Demands {
    fn from(summary: &PlacementSummary) -> Self {
        let pods = || summary.pods.values();
        let all_answer = !pods().any(|pod| matches!(pod.sync, SyncState::Unreachable(_)));
        Self {
            needs: Arc::clone(&summary.needs),
            sizes: summary.progress.map(|progress| Sizes {
                needed_replicas: progress.needed_replicas,
                needs_stand_in: progress.needs_stand_in,
                balanced_for: progress.balanced_for,
            }),
            files_in_use: all_answer.then(|| pods().flat_map(|pod| pod.files_in_use.iter().cloned()).collect()),
            pods_to_restart: pods().filter_map(|pod| Some(pod.restart.as_ref()?.pod_uid.clone())).collect(),
            pods_to_replace: summary.replaceable.clone(),
            filled_pods: pods().filter_map(|pod| pod.filled.clone()).collect(),
        }
    }
}

/// All that the choice of objects rests on.
#[derive(Clone, Copy)]
pub struct ObjectPlanner<'a> {
    pub tls: TlsContext<'a>,
    pub live: Live<'a>,
    pub installation: &'a Installation,
    pub endpoints: &'a [ScrapeEndpoint],
    pub demands: &'a Demands,
}

pub struct ObjectPlan {
    pub manifests: Vec<Manifest>,
    /// The changes that follow the manifests.
    pub others: Vec<Change>,
    pub tls: TlsPlan,
}

/// What a Cluster has only while its spec or its Pipelines ask for it, and no pod depends on.
pub fn optional_objects(cluster: &str) -> impl Iterator<Item = (Kind, String)> {
    let certificates = Role::ALL.map(|role| (Kind::Certificate, role.secret(cluster)));
    certificates
        .into_iter()
        .chain([(Kind::Secret, names::files(cluster)), (Kind::NetworkPolicy, names::workload(cluster))])
}

impl ObjectPlanner<'_> {
    /// There is no plan while it is too early to say whether the Go operator's pod template can stay.
    pub fn plan(&self, certificates: &mut Certificates) -> Option<ObjectPlan> {
        let TlsContext { cluster, spec, .. } = self.tls;
        let is_complete = self.demands.sizes.is_some();
        if !is_complete && self.live.set().is_some_and(adoption::has_inherited_template) {
            return None;
        }
        // On a partial view, the Secret would lose files and a Service its port.
        let files = if is_complete { self.files() } else { Files::new() };
        let adopted_with =
            self.live.stateful_set.and_then(|set| adoption::keeps_template(set, spec, !files.is_empty()));
        let tls = if adopted_with.is_some() { TlsPlan::default() } else { certificates.plan(self.tls) };
        let rest_ports =
            self.live.pods().filter_map(|(_, pod)| pods::rest_port(pod)).chain([spec.rest_port()]).collect();
        let balanced_for = self.demands.sizes.map(|sizes| sizes.balanced_for).or(self.live.balanced_for());
        let manifests = manifests::all(&ManifestInputs {
            cluster,
            spec,
            replicas: self.replicas(),
            balanced_for: balanced_for.unwrap_or(spec.replicas.into()),
            endpoints: if is_complete { self.endpoints } else { &[] },
            files: &files,
            tls: &tls,
            installation: self.installation,
            rest_ports: &rest_ports,
            ports_in_use: &self.ports_in_use(),
            live: self.live.set(),
            adopted_with: adopted_with.as_deref(),
            protects_pods: self.protects_pods(),
        });
        let surplus = if is_complete { self.surplus(&manifests, &tls, adopted_with.is_some()) } else { Vec::new() };
        let deletions = surplus.into_iter().map(|(kind, meta)| Change::Delete(kind, meta));
        let others = deletions.chain(self.live.pods().filter_map(|(meta, pod)| self.pod_change(meta, pod))).collect();
        Some(ObjectPlan { manifests, others, tls })
    }

    /// Existing pods and Services count too, since they serve through a rollout and before all Pipelines are known.
    fn ports_in_use(&self) -> BTreeSet<u16> {
        let TlsContext { cluster, spec, .. } = self.tls;
        let containers = self.live.pods().flat_map(|(_, pod)| &pod.containers);
        let ours = containers
            .filter(|(name, _)| [names::COLLECTOR_CONTAINER, names::RELAY_CONTAINER].contains(&name.as_str()));
        let of_pods = ours.flat_map(|(_, container)| container.ports.values().copied());
        let services = self.live.namespace.metas(Kind::Service).filter(|service| may_write(cluster, service));
        let of_outputs =
            self.endpoints.iter().filter_map(|endpoint| endpoint.port).chain(services.filter_map(recorded_port));
        [spec.gnmi_port(), spec.tunnel_port()].into_iter().flatten().chain(of_pods).chain(of_outputs).collect()
    }

    fn pod_change(&self, meta: &Meta, pod: &PodInfo) -> Option<Change> {
        let Demands { pods_to_restart, pods_to_replace, filled_pods, .. } = self.demands;
        let is_gated = pod.closed_gates.iter().any(|gate| gate == names::FILLED_GATE);
        let is_due = pods_to_replace.contains(&meta.uid) && self.live.is_edit_observed();
        if pod.terminating {
            None
        } else if is_due || pods_to_restart.contains(&meta.uid) {
            Some(Change::Delete(Kind::Pod, meta.clone()))
        } else {
            (is_gated && filled_pods.contains(&meta.uid)).then(|| Change::OpenGate(meta.clone()))
        }
    }

    /// Devices that dial out lose samples whenever their pod is replaced. So the pods of an earlier release that
    /// may have such devices get the hook, the gate and the spreading only with a change that replaces them anyway.
    fn protects_pods(&self) -> bool {
        self.tls.spec.grpc_tunnel.is_none()
            || self.live.set().is_none_or(|set| set.has_readiness_gate || adoption::has_inherited_template(set))
            || self.live.pods().any(|(meta, _)| self.live.is_outdated(meta))
    }

    /// The StatefulSet grows at once, and shrinks only as far as pods are known to be empty.
    fn replicas(&self) -> usize {
        let wanted = usize::from(self.tls.spec.replicas);
        let live = self.live.replicas().unwrap_or(wanted);
        match self.demands.sizes {
            Some(sizes) => sizes.needed_replicas.min(live).max(wanted + usize::from(sizes.needs_stand_in)),
            None => live.max(wanted),
        }
    }

    /// A Target whose settings cannot be resolved still refers to files that no plan has any more.
    fn files(&self) -> Files {
        let cluster = &self.tls.cluster.key;
        let secret = ObjectKey::new(Kind::Secret, cluster.namespace.clone(), names::files(&cluster.name));
        let mut files = self.demands.needs.files.clone();
        if let DataObject::Found(_, live) = self.tls.snapshot.data_object(&secret) {
            let is_in_use = |file: &str| {
                self.demands.files_in_use.as_ref().is_none_or(|paths| paths.contains(&format!("{FILES_PATH}/{file}")))
            };
            files.extend(live.0.clone().into_iter().filter(|(file, _)| is_in_use(file)));
        }
        files
    }

    /// The objects that the Cluster made and no longer needs.
    fn surplus(&self, manifests: &[Manifest], tls: &TlsPlan, is_adopted: bool) -> Vec<(Kind, Meta)> {
        let cluster = self.tls.cluster;
        let namespace = self.live.namespace;
        // A pod of an earlier template needs its certificates for as long as it may restart.
        let is_current = |pod: &Meta| {
            pod.annotations.get(names::CERTIFICATES_DIGEST) == tls.digest.as_deref()
                && !go_operator::pods::is_inherited(pod)
        };
        let mut candidates: BTreeSet<_> = optional_objects(&cluster.key.name).collect();
        if is_adopted {
            candidates.retain(|(kind, _)| *kind != Kind::Certificate);
        } else if tls.blockers.is_empty() && self.live.pods().all(|(pod, _)| is_current(pod)) {
            candidates.extend(namespace.certificates.keys().map(|name| (Kind::Certificate, name.to_string())));
            candidates.extend(certificates::data_objects(&cluster.key.name));
        }
        let services =
            namespace.services.values().filter(|service| !names::is_of_any(&service.meta, &self.demands.needs.kept));
        candidates.extend(services.map(|service| (Kind::Service, service.meta.name.to_string())));
        for manifest in manifests {
            candidates.remove(&(manifest.kind, manifest.name.clone()));
        }
        let existing = candidates.iter().filter_map(|(kind, name)| Some((*kind, namespace.meta(*kind, name)?)));
        let ours =
            existing.filter(|(_, meta)| belongs_to(cluster, meta) && meta.labels.get(names::CLUSTER_LABEL).is_some());
        ours.map(|(kind, meta)| (kind, meta.clone())).collect()
    }
}
