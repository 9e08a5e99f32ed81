//! The Kubernetes objects that a Cluster should have. No I/O.

use std::collections::BTreeMap;

use fleet_pipeline::{FILES_PATH, Files};
use fleet_resources::{Kind, ObjectId, cluster::ClusterSpec, text::digest};
use fleet_watcher::PodInfo;
use k8s_openapi::ByteString;
use serde_json::{Value, json};

use crate::{
    names,
    ports::{Endpoint, PORT_RECORD},
};

const CONFIG_PATH: &str = "/etc/gnmic/config.yaml";
/// The collector reads its file only at start, so a new file must mean new pods.
const CONFIG_DIGEST: &str = "operator.gnmic.dev/config-digest";
/// The conventional unprivileged user. The image itself would run as root.
const USER: u32 = 65532;

#[derive(Clone, Debug, PartialEq)]
pub struct Manifest {
    pub kind: Kind,
    pub name: String,
    pub body: Value,
}

/// In the order in which to apply them: a pod must not start before its file is right.
pub fn all(
    cluster: &ObjectId,
    spec: &ClusterSpec,
    replicas: usize,
    endpoints: &[Endpoint],
    files: &Files,
) -> Vec<Manifest> {
    let name = &*cluster.key.name;
    let config = bootstrap(spec);
    let mut manifests = vec![
        manifest(cluster, Kind::ConfigMap, names::config_map(name), json!({"data": {"config.yaml": config}})),
        headless_service(cluster, spec),
    ];
    if !files.is_empty() {
        let data: BTreeMap<_, _> = files.iter().map(|(file, content)| (file, ByteString(content.to_vec()))).collect();
        manifests.push(manifest(cluster, Kind::Secret, names::files(name), json!({"data": data})));
    }
    manifests.push(stateful_set(cluster, spec, replicas, &config));
    let budget = json!({"spec": {"maxUnavailable": 1, "unhealthyPodEvictionPolicy": "AlwaysAllow", "selector": {"matchLabels": names::selector(name)}}});
    manifests.push(manifest(cluster, Kind::PodDisruptionBudget, names::workload(name), budget));
    manifests.extend(endpoints.iter().filter_map(|endpoint| scrape_service(cluster, endpoint)));
    manifests
}

/// Completes `body` with its identity, our labels and its owner.
fn manifest(cluster: &ObjectId, kind: Kind, name: String, mut body: Value) -> Manifest {
    body["apiVersion"] = json!(kind.api_resource().api_version);
    body["kind"] = json!(kind.as_str());
    let metadata = &mut body["metadata"];
    metadata["name"] = json!(name);
    metadata["ownerReferences"] = json!([cluster.as_controller()]);
    for (label, value) in names::labels(&cluster.key.name) {
        metadata["labels"][label] = json!(value);
    }
    Manifest { kind, name, body }
}

/// Holds nothing that a Pipeline decides, so no Pipeline ever restarts a pod.
fn bootstrap(spec: &ClusterSpec) -> String {
    let mut named = json!(spec.actions);
    for (name, action) in named.as_object_mut().into_iter().flatten() {
        // The collector demands the name inside as well.
        action.as_object_mut().map(|action| action.insert("name".to_owned(), json!(name)));
    }
    let actions = if spec.actions.is_empty() { String::new() } else { format!("actions: {named}\n") };
    // Its log would hold the settings of every Output and Input, passwords included.
    format!("{actions}api-server:\n  address: :{}\n  enable-metrics: true\nlog: false\n", spec.rest_port())
}

/// The user's labels or annotations, under ours.
fn under<'a>(
    user: &BTreeMap<String, String>,
    ours: impl IntoIterator<Item = (&'a str, &'a str)>,
) -> BTreeMap<String, String> {
    user.clone().into_iter().chain(ours.into_iter().map(|(key, value)| (key.to_owned(), value.to_owned()))).collect()
}

fn ports(spec: &ClusterSpec) -> impl Iterator<Item = (&'static str, u16)> {
    [(PodInfo::REST_PORT, spec.rest_port())].into_iter().chain(spec.gnmi_port().map(|port| ("gnmi", port)))
}

fn headless_service(cluster: &ObjectId, spec: &ClusterSpec) -> Manifest {
    let name = &*cluster.key.name;
    let ports: Vec<_> =
        ports(spec).map(|(name, port)| json!({"name": name, "port": port, "targetPort": port})).collect();
    let body = json!({
        "metadata": {"labels": {names::SERVICE_TYPE_LABEL: "rest-api"}},
        "spec": {"clusterIP": "None", "selector": names::selector(name), "ports": ports},
    });
    manifest(cluster, Kind::Service, names::workload(name), body)
}

fn stateful_set(cluster: &ObjectId, spec: &ClusterSpec, replicas: usize, config: &str) -> Manifest {
    let name = &*cluster.key.name;
    let labels = under(&spec.pod_labels, names::labels(name).iter().map(|(key, value)| (key.as_str(), value.as_str())));
    let volumes = [
        json!({"name": "config", "configMap": {"name": names::config_map(name)}}),
        json!({"name": "target-tls", "secret": {"secretName": names::files(name), "optional": true, "defaultMode": 0o440}}),
        json!({"name": "tmp", "emptyDir": {}}),
    ];
    let mut body = json!({"spec": {
        "replicas": replicas,
        "serviceName": names::workload(name),
        "podManagementPolicy": "Parallel",
        "selector": {"matchLabels": names::selector(name)},
        "template": {
            "metadata": {"labels": labels, "annotations": under(&spec.pod_annotations, [(CONFIG_DIGEST, &*digest(config, 16))])},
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
                "containers": [container(spec)],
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
    manifest(cluster, Kind::StatefulSet, names::workload(name), body)
}

fn container(spec: &ClusterSpec) -> Value {
    let health = json!({"path": "/api/v1/healthz", "port": PodInfo::REST_PORT});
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
        "ports": ports(spec).map(|(name, port)| json!({"name": name, "containerPort": port})).collect::<Vec<_>>(),
        "env": last.map(|(_, variable)| variable).collect::<Vec<_>>(),
        "resources": spec.resources.clone().unwrap_or_default(),
        "startupProbe": {"httpGet": health, "periodSeconds": 1, "failureThreshold": 60},
        "readinessProbe": {"httpGet": health, "periodSeconds": 5, "timeoutSeconds": 3},
        // A restart drops every stream of the pod, so it takes a whole minute of silence.
        "livenessProbe": {"httpGet": health, "periodSeconds": 10, "timeoutSeconds": 5, "failureThreshold": 6},
        "securityContext": {
            "allowPrivilegeEscalation": false,
            "readOnlyRootFilesystem": true,
            "capabilities": {"drop": ["ALL"]},
        },
        "volumeMounts": followed_by(mounts, &spec.volume_mounts),
    })
}

fn followed_by(ours: [Value; 3], theirs: &[impl serde::Serialize]) -> Vec<Value> {
    ours.into_iter().chain(theirs.iter().map(|item| json!(item))).collect()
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
