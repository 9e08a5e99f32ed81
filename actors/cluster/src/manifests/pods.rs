//! A Cluster's StatefulSet, and the file that its collectors start with.

use fleet_collector::Equipment;
use fleet_pipeline::FILES_PATH;
use fleet_resources::{Kind, cluster::ClusterSpec, go_defaults, text::digest};
use fleet_watcher::PodInfo;
use serde_json::{Value, json};

use super::{Blueprint, Manifest, manifest, under};
use crate::{
    Installation,
    certificates::{Mount, Role},
    listeners, names,
    pods::{API_TRUST, CERTIFICATES_DIGEST, EQUIPMENT},
};

const CONFIG_PATH: &str = "/etc/gnmic/config.yaml";
/// The conventional unprivileged user. The image itself would run as root.
pub const USER: u32 = 65532;

/// Holds nothing that a Pipeline decides, so no Pipeline ever restarts a pod.
pub fn bootstrap(spec: &ClusterSpec) -> String {
    let mut named = json!(spec.actions);
    for (name, action) in named.as_object_mut().into_iter().flatten() {
        // The collector demands the name inside as well.
        action.as_object_mut().map(|action| action.insert("name".to_owned(), json!(name)));
    }
    let actions = if spec.actions.is_empty() { String::new() } else { format!("actions: {named}\n") };
    let tls = |role: Role| {
        let Some(tls) = role.of(spec) else { return String::new() };
        let files = format!("  tls:\n    cert-file: {0}/tls.crt\n    key-file: {0}/tls.key\n", role.folder());
        let mutual = format!("    ca-file: {}\n    client-auth: require-verify\n", role.ca_file());
        files + if role == Role::Api || tls.bundle().is_some() { &mutual } else { "" }
    };
    let server = |name, port, role| format!("{name}:\n  address: :{port}\n  enable-metrics: true\n{}", tls(role));
    let tunnel = spec.tunnel_port().map(|port| server("tunnel-server", port, Role::Tunnel)).unwrap_or_default();
    // Its log would hold the settings of every Output and Input, passwords included.
    format!("{actions}{}{tunnel}log: false\n", server("api-server", spec.rest_port(), Role::Api))
}

/// What the spec gives every pod, if it gets its relay.
pub fn equipment(spec: &ClusterSpec) -> Equipment {
    let client = Role::Client.of(spec);
    Equipment {
        client_certificate: client.map(|_| Role::Client.folder().to_owned()),
        device_ca: client.and_then(|tls| tls.bundle()).map(|_| Role::Client.ca_file()),
        relay: listeners::feed(spec),
        tunnel: spec.grpc_tunnel.is_some(),
    }
}

pub fn stateful_set(blueprint: &Blueprint<'_>, config: &str) -> Manifest {
    let Blueprint { cluster, spec, replicas, tls, installation, live, .. } = *blueprint;
    let name = &*cluster.key.name;
    let labels = under(&spec.pod_labels, names::labels(name).iter().map(|(key, value)| (key.as_str(), value.as_str())));
    let volumes = [
        json!({"name": "config", "configMap": {"name": names::config_map(name)}}),
        json!({"name": "target-tls", "secret": {"secretName": names::files(name), "optional": true, "defaultMode": 0o440}}),
        json!({"name": "tmp", "emptyDir": {}}),
    ];
    let volumes = volumes.into_iter().chain(tls.mounts.iter().map(|Mount { name, source, .. }| {
        let mut volume = source.clone();
        volume["name"] = json!(name);
        volume
    }));
    let equipment = Some(equipment(spec)).filter(|it| *it != Equipment::default()).map(|it| json!(it).to_string());
    let notes = [
        (PodInfo::CONFIG_DIGEST, Some(digest(config, 16))),
        (CERTIFICATES_DIGEST, tls.digest.clone()),
        (API_TRUST, tls.api_trust.clone()),
        (EQUIPMENT, equipment),
    ];
    let notes = notes.iter().filter_map(|(key, value)| Some((*key, value.as_deref()?)));
    let relay = installation.relay_image.as_deref().and_then(|image| relay(spec, image, &tls.mounts));
    let containers: Vec<_> = [collector(spec, &tls.mounts)].into_iter().chain(relay).collect();
    let mut body = json!({"spec": {
        "replicas": replicas,
        "serviceName": names::workload(name),
        // It cannot be changed.
        "podManagementPolicy": if live.is_none_or(|live| live.parallel) { "Parallel" } else { "OrderedReady" },
        "selector": {"matchLabels": names::selector(name)},
        "template": {
            "metadata": {"labels": labels, "annotations": under(&spec.pod_annotations, notes)},
            "spec": {
                "automountServiceAccountToken": false,
                // A Service named gnmic-… would set GNMIC_… variables, which override the file.
                "enableServiceLinks": false,
                "securityContext": {
                    "runAsNonRoot": true,
                    "runAsUser": USER,
                    "runAsGroup": USER,
                    "fsGroup": USER,
                    "seccompProfile": {"type": "RuntimeDefault"},
                },
                "containers": containers,
                "volumes": followed_by(volumes, &spec.volumes),
            },
        },
    }});
    let chosen = [
        ("nodeSelector", json!(spec.node_selector)),
        ("tolerations", json!(spec.tolerations)),
        ("affinity", json!(spec.affinity)),
        ("topologySpreadConstraints", json!(spec.topology_spread_constraints)),
        ("priorityClassName", json!(spec.priority_class_name)),
        ("imagePullSecrets", json!(spec.image_pull_secrets)),
        ("serviceAccountName", json!(spec.service_account_name)),
        // The API server would restore the account from this older name of it.
        ("serviceAccount", json!(spec.service_account_name)),
    ];
    for (field, value) in chosen.into_iter().filter(|(_, value)| ![Value::Null, json!([]), json!({})].contains(value)) {
        body["spec"]["template"]["spec"][field] = value;
    }
    let supersedes = live.is_some_and(|live| live.inherited.is_some());
    marked(Manifest { supersedes, ..manifest(cluster, Kind::StatefulSet, names::workload(name), body) }, installation)
}

/// Records by whose defaults the pods run.
pub fn marked(mut stateful_set: Manifest, installation: &Installation) -> Manifest {
    if installation.go_defaults {
        stateful_set.body["metadata"]["annotations"][go_defaults::IN_USE] = json!("true");
    }
    stateful_set
}

fn mounted(Mount { name, path, .. }: &Mount) -> Value {
    json!({"name": name, "mountPath": path, "readOnly": true})
}

fn confined() -> Value {
    json!({"allowPrivilegeEscalation": false, "readOnlyRootFilesystem": true, "capabilities": {"drop": ["ALL"]}})
}

fn collector(spec: &ClusterSpec, certificates: &[Mount]) -> Value {
    // The kubelet has no client certificate.
    let (probe, health) = match Role::Api.of(spec) {
        Some(_) => ("tcpSocket", json!({"port": PodInfo::REST_PORT})),
        None => ("httpGet", json!({"path": "/api/v1/healthz", "port": PodInfo::REST_PORT})),
    };
    let tunnel = spec.tunnel_port().map(|port| (listeners::TUNNEL, port));
    let ports = [(PodInfo::REST_PORT, spec.rest_port())].into_iter().chain(tunnel);
    let mounts = [
        json!({"name": "config", "mountPath": CONFIG_PATH, "subPath": "config.yaml", "readOnly": true}),
        json!({"name": "target-tls", "mountPath": FILES_PATH, "readOnly": true}),
        json!({"name": "tmp", "mountPath": "/tmp"}),
    ];
    // Server-side apply refuses a repeated name. As in a pod, the last one counts.
    let last = spec
        .env
        .iter()
        .enumerate()
        .filter(|(index, it)| !spec.env[index + 1..].iter().any(|later| later.name == it.name));
    json!({
        "name": PodInfo::CONTAINER,
        "image": spec.image,
        "command": ["/app/gnmic", "collector", "--config", CONFIG_PATH],
        "ports": ports.map(|(name, port)| json!({"name": name, "containerPort": port})).collect::<Vec<_>>(),
        "env": last.map(|(_, variable)| variable).collect::<Vec<_>>(),
        "resources": spec.resources.clone().unwrap_or_default(),
        "startupProbe": {probe: health, "periodSeconds": 1, "failureThreshold": 60},
        "readinessProbe": {probe: health, "periodSeconds": 5, "timeoutSeconds": 3},
        // A restart drops every stream of the pod, so it takes a whole minute of silence.
        "livenessProbe": {probe: health, "periodSeconds": 10, "timeoutSeconds": 5, "failureThreshold": 6},
        "securityContext": confined(),
        "volumeMounts": followed_by(mounts.into_iter().chain(certificates.iter().map(mounted)), &spec.volume_mounts),
    })
}

fn relay(spec: &ClusterSpec, image: &str, certificates: &[Mount]) -> Option<Value> {
    let (port, api) = (spec.gnmi_port()?, Role::Api);
    let mut arguments =
        vec!["serve-gnmi".to_owned(), format!("--port={port}"), format!("--feed-port={}", listeners::feed(spec)?)];
    arguments.extend(
        api.of(spec)
            .into_iter()
            .flat_map(|_| [format!("--tls={}", api.folder()), format!("--client-ca={}", api.ca_file())]),
    );
    let mounts = certificates.iter().filter(|mount| [api.volume(), api.ca_volume()].contains(&mount.name));
    Some(json!({
        "name": PodInfo::RELAY_CONTAINER,
        "image": image,
        "args": arguments,
        "ports": [{"name": "gnmi", "containerPort": port}],
        "resources": {"requests": {"cpu": "10m", "memory": "32Mi"}, "limits": {"memory": "1Gi"}},
        "securityContext": confined(),
        "volumeMounts": mounts.map(mounted).collect::<Vec<_>>(),
    }))
}

fn followed_by(ours: impl Iterator<Item = Value>, theirs: &[impl serde::Serialize]) -> Vec<Value> {
    ours.chain(theirs.iter().map(|item| json!(item))).collect()
}
