//! The Kubernetes objects that a Cluster should have. No I/O.

mod network;
mod protection;
mod stateful_set;

use std::collections::{BTreeMap, BTreeSet};

use fleet_model::plan::Files;
use fleet_resources::{Kind, ObjectId, cluster::ClusterSpec, go_defaults};
use fleet_watcher::StatefulSetInfo;
use k8s_openapi::{
    ByteString,
    api::{
        core::v1::{ConfigMap, Secret},
        policy::v1::{PodDisruptionBudget, PodDisruptionBudgetSpec},
    },
    apimachinery::pkg::{apis::meta::v1::LabelSelector, util::intstr::IntOrString},
};
use kube::core::ObjectMeta;
use serde_json::json;

use crate::{
    Installation, bootstrap,
    certificates::{Role, TlsPlan},
    go_operator::adoption,
    manifest::{Manifest, decorated, metadata, string_map},
    names,
    ports::ScrapeEndpoint,
};

/// All that the objects are made from.
#[derive(Clone, Copy)]
pub struct ManifestInputs<'a> {
    pub cluster: &'a ObjectId,
    pub spec: &'a ClusterSpec,
    pub replicas: usize,
    pub balanced_for: usize,
    pub endpoints: &'a [ScrapeEndpoint],
    pub files: &'a Files,
    pub tls: &'a TlsPlan,
    pub installation: &'a Installation,
    /// The spec's port, and during a rollout those of older pods.
    pub rest_ports: &'a BTreeSet<u16>,
    /// All ports on which a pod may listen now.
    pub ports_in_use: &'a BTreeSet<u16>,
    pub live: Option<&'a StatefulSetInfo>,
    /// This is set while the Go operator's pod template stays.
    pub adopted_with: Option<&'a str>,
    /// Whether the pods get what [`protection`] adds.
    pub protects_pods: bool,
}

/// Lists them in the order in which to apply them, since a pod must not start before its file is right.
pub fn all(inputs: &ManifestInputs<'_>) -> Vec<Manifest> {
    let ManifestInputs { cluster, spec, endpoints, files, tls, .. } = *inputs;
    let mut manifests = tls.manifests.clone();
    manifests.extend(spec.network_policy.as_ref().map(|policy| network::policy(inputs, policy)));
    manifests.push(network::headless_service(cluster, spec));
    if !files.is_empty() {
        manifests.push(files_secret(cluster, files));
    }
    if let Some(digest) = inputs.adopted_with {
        let set = adoption::stateful_set(stateful_set_metadata(inputs), inputs.replicas, digest);
        manifests.push(replacing_on_delete(set, inputs.live));
    } else if tls.blockers.is_empty() {
        let config = bootstrap::config_file(spec);
        manifests.push(config_map(cluster, &config));
        manifests.push(replacing_on_delete(stateful_set::manifest(inputs, &config), inputs.live));
    }
    manifests.extend(spec.grpc_tunnel.as_ref().map(|tunnel| network::tunnel_service(cluster, tunnel)));
    manifests.push(disruption_budget(cluster));
    manifests.extend(endpoints.iter().filter_map(|endpoint| network::scrape_service(cluster, endpoint)));
    manifests
}

/// Whether an edit of a Cluster's spec gives its pods another template.
pub fn replaces_pods(cluster: &ObjectId, before: &ClusterSpec, after: &ClusterSpec) -> bool {
    let template = |spec: &ClusterSpec| {
        let inputs = ManifestInputs {
            cluster,
            spec,
            replicas: 1,
            balanced_for: 1,
            endpoints: &[],
            files: &Files::new(),
            tls: &TlsPlan::default(),
            installation: &Installation { relay_image: Some(String::new()), ..Installation::default() },
            rest_ports: &BTreeSet::new(),
            ports_in_use: &BTreeSet::new(),
            live: None,
            adopted_with: None,
            protects_pods: true,
        };
        stateful_set::manifest(&inputs, &bootstrap::config_file(spec)).body["spec"]["template"].take()
    };
    // The template has a digest of the certificates, which are made anew for other TLS settings.
    template(before) != template(after) || Role::ALL.iter().any(|role| role.of(before) != role.of(after))
}

/// Only the operator knows when a pod is empty, so Kubernetes must replace none by itself.
fn replacing_on_delete(mut set: Manifest, live: Option<&StatefulSetInfo>) -> Manifest {
    set.body["spec"]["updateStrategy"] = json!({"type": "OnDelete"});
    if live.is_some_and(|live| live.has_rolling_update) {
        set.clears = Some(json!({"spec": {"updateStrategy": {"rollingUpdate": null}}}));
    }
    set
}

/// The StatefulSet's annotations hold what a later operator must know.
fn stateful_set_metadata(inputs: &ManifestInputs<'_>) -> ObjectMeta {
    let mut annotations = string_map([(names::BALANCED_FOR, &*inputs.balanced_for.to_string())]);
    if inputs.installation.go_defaults {
        annotations.insert(go_defaults::IN_USE.to_owned(), "true".to_owned());
    }
    decorated(metadata(inputs.cluster, names::workload(&inputs.cluster.key.name)), BTreeMap::new(), annotations)
}

fn pod_selector(cluster: &ObjectId) -> LabelSelector {
    LabelSelector { match_labels: Some(names::selector(&cluster.key.name)), ..LabelSelector::default() }
}

fn files_secret(cluster: &ObjectId, files: &Files) -> Manifest {
    let secret = Secret {
        metadata: metadata(cluster, names::files(&cluster.key.name)),
        data: Some(files.iter().map(|(file, content)| (file.clone(), ByteString(content.to_vec()))).collect()),
        ..Secret::default()
    };
    Manifest::new(Kind::Secret, &secret)
}

fn config_map(cluster: &ObjectId, config: &str) -> Manifest {
    let config_map = ConfigMap {
        metadata: metadata(cluster, names::config_map(&cluster.key.name)),
        data: Some(string_map([("config.yaml", config)])),
        ..ConfigMap::default()
    };
    Manifest::new(Kind::ConfigMap, &config_map)
}

fn disruption_budget(cluster: &ObjectId) -> Manifest {
    let spec = PodDisruptionBudgetSpec {
        max_unavailable: Some(IntOrString::Int(1)),
        unhealthy_pod_eviction_policy: Some("AlwaysAllow".to_owned()),
        selector: Some(pod_selector(cluster)),
        ..PodDisruptionBudgetSpec::default()
    };
    let metadata = metadata(cluster, names::workload(&cluster.key.name));
    Manifest::new(Kind::PodDisruptionBudget, &PodDisruptionBudget { metadata, spec: Some(spec), status: None })
}
