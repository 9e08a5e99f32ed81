//! A Cluster's Services and its NetworkPolicy.

use std::collections::BTreeMap;

use fleet_resources::{
    Kind, ObjectId,
    cluster::{self, ClusterSpec, GrpcTunnel, ServiceType},
};
use k8s_openapi::{
    api::{
        core::v1::{Service, ServicePort, ServiceSpec},
        networking::v1::{
            NetworkPolicy, NetworkPolicyIngressRule, NetworkPolicyPeer, NetworkPolicyPort, NetworkPolicySpec,
        },
    },
    apimachinery::pkg::{apis::meta::v1::LabelSelector, util::intstr::IntOrString},
};
use kube::core::ObjectMeta;

use super::{ManifestInputs, pod_selector};
use crate::{
    listeners,
    manifest::{Manifest, decorated, metadata, overlaid, string_map},
    names,
    ports::ScrapeEndpoint,
};

fn service(cluster: &ObjectId, metadata: ObjectMeta, spec: ServiceSpec) -> Manifest {
    let spec = ServiceSpec { selector: Some(names::selector(&cluster.key.name)), ..spec };
    Manifest::new(Kind::Service, &Service { metadata, spec: Some(spec), status: None })
}

fn port(name: &str, port: u16, target: IntOrString) -> ServicePort {
    ServicePort { name: Some(name.to_owned()), port: port.into(), target_port: Some(target), ..ServicePort::default() }
}

pub fn headless_service(cluster: &ObjectId, spec: &ClusterSpec) -> Manifest {
    let ports = listeners::api(spec).map(|(name, number)| port(name, number, IntOrString::Int(number.into())));
    let labels = string_map([(names::SERVICE_TYPE_LABEL, "rest-api")]);
    let metadata = decorated(metadata(cluster, names::workload(&cluster.key.name)), labels, BTreeMap::new());
    service(
        cluster,
        metadata,
        ServiceSpec { cluster_ip: Some("None".to_owned()), ports: Some(ports.collect()), ..ServiceSpec::default() },
    )
}

pub fn tunnel_service(cluster: &ObjectId, tunnel: &GrpcTunnel) -> Manifest {
    let settings = tunnel.service.as_ref();
    let labels =
        overlaid(&settings.map(|it| it.labels.clone()).unwrap_or_default(), [(names::SERVICE_TYPE_LABEL, "tunnel")]);
    let annotations = settings.map(|it| it.annotations.clone()).unwrap_or_default();
    let spec = ServiceSpec {
        type_: Some(settings.map_or(ServiceType::LoadBalancer, |it| it.type_).as_str().to_owned()),
        ports: Some(vec![port(names::TUNNEL_PORT, tunnel.port, IntOrString::String(names::TUNNEL_PORT.to_owned()))]),
        load_balancer_source_ranges: settings
            .map(|it| it.load_balancer_source_ranges.clone())
            .filter(|it| !it.is_empty()),
        load_balancer_class: settings.and_then(|it| it.load_balancer_class.clone()),
        ip_family_policy: settings.and_then(|it| it.ip_family_policy.clone()),
        ..ServiceSpec::default()
    };
    service(cluster, decorated(metadata(cluster, names::tunnel_service(&cluster.key.name)), labels, annotations), spec)
}

/// An Output without a port has no Service.
pub fn scrape_service(cluster: &ObjectId, endpoint: &ScrapeEndpoint) -> Option<Manifest> {
    let scrape = &endpoint.scrape;
    let number = endpoint.port?;
    let labels = [
        (names::SERVICE_TYPE_LABEL, "prometheus-output"),
        (names::PIPELINE_LABEL, &names::label_value(&scrape.pipeline)),
        (names::OUTPUT_LABEL, &names::label_value(&scrape.output)),
    ];
    let text = number.to_string();
    let annotations = [
        ("prometheus.io/scrape", "true"),
        ("prometheus.io/port", &text),
        ("prometheus.io/path", &scrape.path),
        (names::PORT_RECORD, &text),
    ];
    let timestamped = scrape.has_timestamps.then(|| (names::TIMESTAMPED_OUTPUT, scrape.key.as_str()));
    let annotations = annotations.into_iter().chain(timestamped);
    let metadata = metadata(cluster, endpoint.service.clone());
    let metadata = decorated(metadata, overlaid(&scrape.labels, labels), overlaid(&scrape.annotations, annotations));
    let spec = ServiceSpec {
        type_: Some(scrape.service_type.clone()),
        // A pod has data while it fills, and while it is being deleted.
        publish_not_ready_addresses: Some(true),
        ports: Some(vec![port("metrics", scrape.listen.unwrap_or(number), IntOrString::Int(number.into()))]),
        ..ServiceSpec::default()
    };
    Some(service(cluster, metadata, spec))
}

/// The REST API is for the operator and the scrapers. The other ports in use are for all.
pub fn policy(inputs: &ManifestInputs<'_>, policy: &cluster::NetworkPolicy) -> Manifest {
    let matching = |label| Some(LabelSelector { match_labels: Some(string_map([label])), ..LabelSelector::default() });
    let operator = NetworkPolicyPeer {
        namespace_selector: matching(("kubernetes.io/metadata.name", inputs.installation.namespace.as_str())),
        pod_selector: matching(("control-plane", "controller-manager")),
        ip_block: None,
    };
    let tcp = |port: &u16| NetworkPolicyPort {
        protocol: Some("TCP".to_owned()),
        port: Some(IntOrString::Int((*port).into())),
        end_port: None,
    };
    let mut ingress = vec![NetworkPolicyIngressRule {
        from: Some([operator].into_iter().chain(policy.scrapers.iter().cloned()).collect()),
        ports: Some(inputs.rest_ports.iter().map(tcp).collect()),
    }];
    let public: Vec<_> = inputs.ports_in_use.difference(inputs.rest_ports).map(tcp).collect();
    // A rule without ports would open all of them.
    if !public.is_empty() {
        ingress.push(NetworkPolicyIngressRule { from: None, ports: Some(public) });
    }
    let spec = NetworkPolicySpec {
        pod_selector: Some(pod_selector(inputs.cluster)),
        policy_types: Some(vec!["Ingress".to_owned()]),
        ingress: Some(ingress),
        egress: None,
    };
    let metadata = metadata(inputs.cluster, names::workload(&inputs.cluster.key.name));
    Manifest::new(Kind::NetworkPolicy, &NetworkPolicy { metadata, spec: Some(spec) })
}
