//! The Kubernetes objects that a Cluster should have. No I/O.

mod pods;

use std::collections::{BTreeMap, BTreeSet};

use fleet_pipeline::Files;
use fleet_resources::{
    Kind, ObjectId,
    cluster::{ClusterSpec, GrpcTunnel, NetworkPolicy, ServiceType},
};
use fleet_watcher::StatefulSetInfo;
use k8s_openapi::ByteString;
use serde_json::{Value, json};

pub use self::pods::{USER, equipment};
use crate::{
    Installation,
    adoption::ADOPTED_WITH,
    certificates::Provision,
    listeners, names,
    ports::{Endpoint, PORT_RECORD},
};

/// All that the objects are made from.
#[derive(Clone, Copy)]
pub struct Blueprint<'a> {
    pub cluster: &'a ObjectId,
    pub spec: &'a ClusterSpec,
    pub replicas: usize,
    pub endpoints: &'a [Endpoint],
    pub files: &'a Files,
    pub tls: &'a Provision,
    pub installation: &'a Installation,
    /// The spec's, and during a rollout those of older pods.
    pub rest_ports: &'a BTreeSet<u16>,
    pub live: Option<&'a StatefulSetInfo>,
    /// Set while the Go operator's pod template stays.
    pub adopted_with: Option<&'a str>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Manifest {
    pub kind: Kind,
    pub name: String,
    pub body: Value,
    /// Whether it also replaces all that the Go operator set.
    pub supersedes: bool,
}

/// In the order in which to apply them: a pod must not start before its file is right.
pub fn all(blueprint: &Blueprint<'_>) -> Vec<Manifest> {
    let Blueprint { cluster, spec, endpoints, files, tls, installation, .. } = *blueprint;
    let name = &*cluster.key.name;
    let mut manifests = tls.manifests.clone();
    manifests.extend(spec.network_policy.as_ref().map(|policy| network_policy(blueprint, policy)));
    manifests.push(headless_service(cluster, spec));
    if !files.is_empty() {
        let data: BTreeMap<_, _> = files.iter().map(|(file, content)| (file, ByteString(content.to_vec()))).collect();
        manifests.push(manifest(cluster, Kind::Secret, names::files(name), json!({"data": data})));
    }
    if let Some(digest) = blueprint.adopted_with {
        let body =
            json!({"metadata": {"annotations": {ADOPTED_WITH: digest}}, "spec": {"replicas": blueprint.replicas}});
        manifests.push(pods::marked(manifest(cluster, Kind::StatefulSet, names::workload(name), body), installation));
    } else if tls.lacks.is_empty() {
        let config = pods::bootstrap(spec);
        manifests.push(manifest(
            cluster,
            Kind::ConfigMap,
            names::config_map(name),
            json!({"data": {"config.yaml": config}}),
        ));
        manifests.push(pods::stateful_set(blueprint, &config));
    }
    manifests.extend(spec.grpc_tunnel.as_ref().map(|tunnel| tunnel_service(cluster, tunnel)));
    let budget = json!({"spec": {"maxUnavailable": 1, "unhealthyPodEvictionPolicy": "AlwaysAllow", "selector": {"matchLabels": names::selector(name)}}});
    manifests.push(manifest(cluster, Kind::PodDisruptionBudget, names::workload(name), budget));
    manifests.extend(endpoints.iter().filter_map(|endpoint| scrape_service(cluster, endpoint)));
    manifests
}

/// Completes `body` with its identity, our labels and its owner.
pub fn manifest(cluster: &ObjectId, kind: Kind, name: String, mut body: Value) -> Manifest {
    body["apiVersion"] = json!(kind.api_resource().api_version);
    body["kind"] = json!(kind.as_str());
    let metadata = &mut body["metadata"];
    metadata["name"] = json!(name);
    metadata["ownerReferences"] = json!([cluster.as_controller()]);
    for (label, value) in names::labels(&cluster.key.name) {
        metadata["labels"][label] = json!(value);
    }
    Manifest { kind, name, body, supersedes: false }
}

/// The user's labels or annotations, under ours.
fn under<'a>(
    user: &BTreeMap<String, String>,
    ours: impl IntoIterator<Item = (&'a str, &'a str)>,
) -> BTreeMap<String, String> {
    user.clone().into_iter().chain(ours.into_iter().map(|(key, value)| (key.to_owned(), value.to_owned()))).collect()
}

fn headless_service(cluster: &ObjectId, spec: &ClusterSpec) -> Manifest {
    let name = &*cluster.key.name;
    let ports: Vec<_> =
        listeners::api(spec).map(|(name, port)| json!({"name": name, "port": port, "targetPort": port})).collect();
    let body = json!({
        "metadata": {"labels": {names::SERVICE_TYPE_LABEL: "rest-api"}},
        "spec": {"clusterIP": "None", "selector": names::selector(name), "ports": ports},
    });
    manifest(cluster, Kind::Service, names::workload(name), body)
}

fn tunnel_service(cluster: &ObjectId, GrpcTunnel { port, service, .. }: &GrpcTunnel) -> Manifest {
    let labels = service.as_ref().map(|service| service.labels.clone()).unwrap_or_default();
    let body = json!({
        "metadata": {
            "labels": under(&labels, [(names::SERVICE_TYPE_LABEL, "tunnel")]),
            "annotations": service.as_ref().map(|service| service.annotations.clone()).unwrap_or_default(),
        },
        "spec": {
            "type": service.as_ref().map_or(ServiceType::LoadBalancer, |service| service.type_),
            "selector": names::selector(&cluster.key.name),
            "ports": [{"name": listeners::TUNNEL, "port": port, "targetPort": listeners::TUNNEL}],
        },
    });
    manifest(cluster, Kind::Service, names::tunnel_service(&cluster.key.name), body)
}

/// A policy can only admit, so the other ports are opened as ranges.
fn network_policy(
    Blueprint { cluster, rest_ports, installation, .. }: &Blueprint<'_>,
    policy: &NetworkPolicy,
) -> Manifest {
    let operator = json!({
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": installation.namespace}},
        "podSelector": {"matchLabels": {"control-plane": "controller-manager"}},
    });
    let admitted: Vec<_> = [operator].into_iter().chain(policy.scrapers.iter().map(|peer| json!(peer))).collect();
    let closed: Vec<_> = rest_ports.iter().map(|port| json!({"protocol": "TCP", "port": port})).collect();
    let bounds: Vec<u32> =
        [0].into_iter().chain(rest_ports.iter().map(|port| (*port).into())).chain([1 << 16]).collect();
    let ranges = bounds
        .array_windows()
        .map(|[below, above]| (below + 1, above.saturating_sub(1)))
        .filter(|(first, last)| first <= last);
    let others: Vec<_> =
        ranges.map(|(first, last)| json!({"protocol": "TCP", "port": first, "endPort": last})).collect();
    let body = json!({"spec": {
        "podSelector": {"matchLabels": names::selector(&cluster.key.name)},
        "policyTypes": ["Ingress"],
        "ingress": [{"from": admitted, "ports": closed}, {"ports": others}],
    }});
    manifest(cluster, Kind::NetworkPolicy, names::workload(&cluster.key.name), body)
}

fn scrape_service(cluster: &ObjectId, Endpoint { pipeline, scrape, service, port }: &Endpoint) -> Option<Manifest> {
    let port = (*port)?;
    let labels = [
        (names::SERVICE_TYPE_LABEL, "prometheus-output"),
        (names::PIPELINE_LABEL, &names::label_value(pipeline)),
        (names::OUTPUT_LABEL, &names::label_value(&scrape.output)),
    ];
    let number = port.to_string();
    let annotations = [
        ("prometheus.io/scrape", "true"),
        ("prometheus.io/port", &number),
        ("prometheus.io/path", &scrape.path),
        (PORT_RECORD, &number),
    ];
    let body = json!({
        "metadata": {"labels": under(&scrape.service.labels, labels), "annotations": under(&scrape.service.annotations, annotations)},
        "spec": {
            "type": scrape.service.type_,
            "selector": names::selector(&cluster.key.name),
            "ports": [{"name": "metrics", "port": scrape.listen.unwrap_or(port), "targetPort": port}],
        },
    });
    Some(manifest(cluster, Kind::Service, service.clone(), body))
}
