//! A Cluster's StatefulSet.

use std::collections::BTreeMap;

use fleet_model::plan::FILES_PATH;
use fleet_resources::{Kind, cluster::ClusterSpec, count, text::digest};
use k8s_openapi::{
    api::{
        apps::v1::{StatefulSet, StatefulSetSpec},
        core::v1::{
            Capabilities, ConfigMapVolumeSource, Container, ContainerPort, EmptyDirVolumeSource, EnvVar, HTTPGetAction,
            PodSecurityContext, PodSpec, PodTemplateSpec, Probe, ResourceRequirements, SeccompProfile,
            SecretVolumeSource, SecurityContext, TCPSocketAction, Volume, VolumeMount,
        },
    },
    apimachinery::pkg::{api::resource::Quantity, util::intstr::IntOrString},
};
use kube::core::ObjectMeta;
use serde_json::json;

use super::{ManifestInputs, pod_selector, protection, stateful_set_metadata};
use crate::{
    bootstrap,
    certificates::{Mount, Role},
    go_operator::adoption,
    listeners,
    manifest::{Manifest, overlaid},
    names,
};

const CONFIG_PATH: &str = "/etc/gnmic/config.yaml";
const SAFE_TO_EVICT: &str = "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes";

pub fn manifest(inputs: &ManifestInputs<'_>, config: &str) -> Manifest {
    let name = &*inputs.cluster.key.name;
    // The policy cannot be changed, and the Go operator's is another.
    let policy = inputs.live.map_or(Some("Parallel".to_owned()), |live| live.pod_management_policy.clone());
    let mut pod = pod_spec(inputs);
    if inputs.protects_pods {
        protection::add(&mut pod, pod_selector(inputs.cluster));
    }
    let spec = StatefulSetSpec {
        replicas: Some(count(inputs.replicas)),
        service_name: Some(names::workload(name)),
        pod_management_policy: policy,
        selector: pod_selector(inputs.cluster),
        template: PodTemplateSpec { metadata: Some(pod_metadata(inputs, config)), spec: Some(pod) },
        ..StatefulSetSpec::default()
    };
    let set = StatefulSet { metadata: stateful_set_metadata(inputs), spec: Some(spec), status: None };
    Manifest {
        supersedes: inputs.live.is_some_and(adoption::has_inherited_template),
        ..Manifest::new(Kind::StatefulSet, &set)
    }
}

fn pod_metadata(inputs: &ManifestInputs<'_>, config: &str) -> ObjectMeta {
    let spec = inputs.spec;
    let capabilities = json!(bootstrap::capabilities(spec));
    let has_any = capabilities != json!(fleet_model::pod::PodCapabilities::default());
    let annotations = [
        (names::CONFIG_DIGEST, Some(digest(config, 16))),
        (names::CERTIFICATES_DIGEST, inputs.tls.digest.clone()),
        (names::API_TRUST, inputs.tls.api_trust.clone()),
        // The Cluster Autoscaler would otherwise never remove a node that has such a pod.
        (SAFE_TO_EVICT, inputs.protects_pods.then(|| "tmp".to_owned())),
        (names::CAPABILITIES, has_any.then(|| capabilities.to_string())),
    ];
    let annotations = annotations.iter().filter_map(|(key, value)| Some((*key, value.as_deref()?)));
    ObjectMeta {
        labels: Some(spec.pod_labels.clone().into_iter().chain(names::labels(&inputs.cluster.key.name)).collect()),
        annotations: Some(overlaid(&spec.pod_annotations, annotations)),
        ..ObjectMeta::default()
    }
}

fn pod_spec(inputs: &ManifestInputs<'_>) -> PodSpec {
    let ManifestInputs { spec, tls, installation, .. } = *inputs;
    let relay = installation.relay_image.as_deref().and_then(|image| relay(spec, image, &tls.mounts));
    PodSpec {
        automount_service_account_token: Some(false),
        // A Service named gnmic-… would set GNMIC_… variables, which override the file.
        enable_service_links: Some(false),
        security_context: Some(pod_security(inputs)),
        containers: [collector(spec, &tls.mounts)].into_iter().chain(relay).collect(),
        volumes: Some(volumes(inputs)),
        node_selector: Some(spec.node_selector.clone()).filter(|labels| !labels.is_empty()),
        tolerations: unless_empty(&spec.tolerations),
        affinity: spec.affinity.clone().filter(|affinity| json!(affinity) != json!({})),
        topology_spread_constraints: unless_empty(&spec.topology_spread_constraints),
        priority_class_name: spec.priority_class_name.clone(),
        image_pull_secrets: unless_empty(&spec.image_pull_secrets),
        service_account_name: spec.service_account_name.clone(),
        // The API server would restore the account from this older name of it.
        service_account: spec.service_account_name.clone(),
        ..PodSpec::default()
    }
}

fn pod_security(inputs: &ManifestInputs<'_>) -> PodSecurityContext {
    let id = Some(names::USER).filter(|_| !inputs.installation.assigns_user_ids);
    inputs.spec.pod_security_context.clone().unwrap_or_else(|| PodSecurityContext {
        run_as_non_root: Some(true),
        run_as_user: id,
        run_as_group: id,
        fs_group: id,
        seccomp_profile: Some(SeccompProfile { type_: "RuntimeDefault".to_owned(), localhost_profile: None }),
        ..PodSecurityContext::default()
    })
}

/// cert-manager's CSI driver does not follow the pod's `fsGroup` by itself.
fn readable_by(group: Option<i64>, mut volume: Volume) -> Volume {
    if let Some((attributes, group)) = volume.csi.as_mut().and_then(|csi| csi.volume_attributes.as_mut()).zip(group) {
        attributes.insert("csi.cert-manager.io/fs-group".to_owned(), group.to_string());
    }
    volume
}

fn unless_empty<T: Clone>(items: &[T]) -> Option<Vec<T>> {
    (!items.is_empty()).then(|| items.to_vec())
}

fn volumes(inputs: &ManifestInputs<'_>) -> Vec<Volume> {
    let cluster = &*inputs.cluster.key.name;
    let named = |name: &str| Volume { name: name.to_owned(), ..Volume::default() };
    let config = ConfigMapVolumeSource { name: names::config_map(cluster), ..ConfigMapVolumeSource::default() };
    let files = SecretVolumeSource {
        secret_name: Some(names::files(cluster)),
        optional: Some(true),
        default_mode: Some(0o440),
        items: None,
    };
    let own = [
        Volume { config_map: Some(config), ..named("config") },
        Volume { secret: Some(files), ..named("target-tls") },
        Volume { empty_dir: Some(EmptyDirVolumeSource::default()), ..named("tmp") },
    ];
    let group = pod_security(inputs).fs_group;
    let certificates = inputs.tls.mounts.iter().map(|mount| readable_by(group, mount.volume.clone()));
    own.into_iter().chain(certificates).chain(inputs.spec.volumes.iter().cloned()).collect()
}

fn read_only(volume: &str, path: &str) -> VolumeMount {
    VolumeMount {
        name: volume.to_owned(),
        mount_path: path.to_owned(),
        read_only: Some(true),
        ..VolumeMount::default()
    }
}

fn container_security(spec: &ClusterSpec) -> SecurityContext {
    spec.security_context.clone().unwrap_or_else(|| SecurityContext {
        allow_privilege_escalation: Some(false),
        read_only_root_filesystem: Some(true),
        capabilities: Some(Capabilities { drop: Some(vec!["ALL".to_owned()]), add: None }),
        ..SecurityContext::default()
    })
}

fn container_port(name: &str, port: u16) -> ContainerPort {
    ContainerPort { name: Some(name.to_owned()), container_port: port.into(), ..ContainerPort::default() }
}

fn health_probe(spec: &ClusterSpec) -> Probe {
    let port = IntOrString::String(names::REST_PORT.to_owned());
    // The kubelet has no client certificate.
    if Role::Api.of(spec).is_some() {
        return Probe { tcp_socket: Some(TCPSocketAction { port, host: None }), ..Probe::default() };
    }
    let request = HTTPGetAction { path: Some("/api/v1/healthz".to_owned()), port, ..HTTPGetAction::default() };
    Probe { http_get: Some(request), ..Probe::default() }
}

/// Server-side apply refuses a repeated name. As in a pod, the last one counts.
fn distinct_variables(env: &[EnvVar]) -> Vec<EnvVar> {
    let is_last =
        |(index, variable): &(usize, &EnvVar)| !env[index + 1..].iter().any(|later| later.name == variable.name);
    env.iter().enumerate().filter(is_last).map(|(_, variable)| variable.clone()).collect()
}

fn collector(spec: &ClusterSpec, certificates: &[Mount]) -> Container {
    let tunnel = spec.tunnel_port().map(|port| container_port(names::TUNNEL_PORT, port));
    let own_mounts = [
        VolumeMount { sub_path: Some("config.yaml".to_owned()), ..read_only("config", CONFIG_PATH) },
        read_only("target-tls", FILES_PATH),
        VolumeMount { read_only: None, ..read_only("tmp", "/tmp") },
    ];
    let certificates = certificates.iter().map(|mount| read_only(&mount.volume.name, &mount.path));
    let probe = health_probe(spec);
    Container {
        name: names::COLLECTOR_CONTAINER.to_owned(),
        image: Some(spec.image.clone()),
        command: Some(["/app/gnmic", "collector", "--config", CONFIG_PATH].map(str::to_owned).into()),
        ports: Some([container_port(names::REST_PORT, spec.rest_port())].into_iter().chain(tunnel).collect()),
        env: Some(distinct_variables(&spec.env)),
        resources: Some(spec.resources.clone().unwrap_or_default()),
        startup_probe: Some(Probe { period_seconds: Some(1), failure_threshold: Some(60), ..probe.clone() }),
        readiness_probe: Some(Probe { period_seconds: Some(5), timeout_seconds: Some(3), ..probe.clone() }),
        // A restart drops every stream of the pod, so it takes a whole minute of silence.
        liveness_probe: Some(Probe {
            period_seconds: Some(10),
            timeout_seconds: Some(5),
            failure_threshold: Some(6),
            ..probe
        }),
        security_context: Some(container_security(spec)),
        volume_mounts: Some(
            own_mounts.into_iter().chain(certificates).chain(spec.volume_mounts.iter().cloned()).collect(),
        ),
        ..Container::default()
    }
}

fn quantities<const N: usize>(amounts: [(&str, &str); N]) -> BTreeMap<String, Quantity> {
    amounts.map(|(resource, amount)| (resource.to_owned(), Quantity(amount.to_owned()))).into()
}

fn relay(spec: &ClusterSpec, image: &str, certificates: &[Mount]) -> Option<Container> {
    let port = spec.gnmi_port()?;
    let api = Role::Api;
    let mut arguments =
        vec!["serve-gnmi".to_owned(), format!("--port={port}"), format!("--feed-port={}", listeners::feed(spec)?)];
    if api.of(spec).is_some() {
        arguments.extend([format!("--tls={}", api.folder()), format!("--client-ca={}", api.ca_file())]);
    }
    let mounts =
        certificates.iter().filter(|mount| [api.volume(), api.ca_volume()].contains(&mount.volume.name.as_str()));
    let resources = spec.api.as_ref()?.gnmi_resources.clone().unwrap_or_else(|| ResourceRequirements {
        requests: Some(quantities([("cpu", "10m"), ("memory", "32Mi")])),
        limits: Some(quantities([("memory", "1Gi")])),
        claims: None,
    });
    Some(Container {
        name: names::RELAY_CONTAINER.to_owned(),
        image: Some(image.to_owned()),
        args: Some(arguments),
        ports: Some(vec![container_port(names::GNMI_PORT, port)]),
        resources: Some(resources),
        security_context: Some(container_security(spec)),
        volume_mounts: Some(mounts.map(|mount| read_only(&mount.volume.name, &mount.path)).collect()),
        ..Container::default()
    })
}
