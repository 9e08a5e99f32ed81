//! The names and labels of a Cluster's objects. They are the Go operator's, so dashboards survive.

use std::collections::BTreeMap;

use fleet_resources::{MANAGED_BY, Name, text::digest};
use fleet_watcher::Meta;

pub const CLUSTER_LABEL: &str = "operator.gnmic.dev/cluster";
pub const SERVICE_TYPE_LABEL: &str = "operator.gnmic.dev/service-type";
pub const PIPELINE_LABEL: &str = "operator.gnmic.dev/pipeline";
pub const OUTPUT_LABEL: &str = "operator.gnmic.dev/output";
/// Marks a Secret that cert-manager made for a Cluster.
pub const CLUSTER_UID: &str = "operator.gnmic.dev/cluster-uid";
/// On a pod, this names the revision of the template that it was made from.
pub const REVISION_LABEL: &str = "controller-revision-hash";

/// The collector reads its file only at start, so a new digest of that file in the pod template means new pods.
pub const CONFIG_DIGEST: &str = "operator.gnmic.dev/config-digest";
/// The same holds for its certificates.
pub const CERTIFICATES_DIGEST: &str = "operator.gnmic.dev/certificates-digest";
/// On a pod, this holds the certificates by which its API is verified.
pub const API_TRUST: &str = "operator.gnmic.dev/api-certificates";
/// On a pod, this says what it was started with.
pub const CAPABILITIES: &str = "operator.gnmic.dev/equipment";
/// `kubectl rollout restart` puts this on the pod template.
pub const RESTARTED_AT: &str = "kubectl.kubernetes.io/restartedAt";
/// On the StatefulSet, this holds the number of pods over which the Targets were last spread evenly.
pub const BALANCED_FOR: &str = "operator.gnmic.dev/balanced-for";
/// On a certificate, this holds the digest of what it was asked to be.
pub const ISSUED_FOR: &str = "operator.gnmic.dev/issued-for";
/// On an Output's Service, this holds its port. The spec would do, but people edit that by hand.
pub const PORT_RECORD: &str = "operator.gnmic.dev/port";

/// On the Service of an Output that exports timestamps, this holds its key. A scraper can use that in place of the pod.
pub const TIMESTAMPED_OUTPUT: &str = "operator.gnmic.dev/timestamped-output";
/// This readiness gate keeps a pod unavailable until it has been given its Targets and has tried them.
pub const FILLED_GATE: &str = "operator.gnmic.dev/filled";

pub const COLLECTOR_CONTAINER: &str = "gnmic";
pub const RELAY_CONTAINER: &str = "gnmi";
pub const REST_PORT: &str = "rest";
pub const GNMI_PORT: &str = "gnmi";
pub const TUNNEL_PORT: &str = "tunnel";
/// The conventional unprivileged user. The image itself would run as root.
pub const USER: i64 = 65532;

/// The limit for Service names and label values.
const MAX_LABEL: usize = 63;
const DIGEST_DIGITS: usize = 8;

/// The StatefulSet and the headless Service.
pub fn workload(cluster: &str) -> String {
    format!("gnmic-{cluster}")
}

pub fn config_map(cluster: &str) -> String {
    format!("gnmic-{cluster}-config")
}

/// The Secret that carries profiles' certificates and keys into the pods.
pub fn files(cluster: &str) -> String {
    format!("gnmic-{cluster}-target-tls")
}

/// The Secret with the Cluster's own CA.
pub fn signer(cluster: &str) -> String {
    format!("gnmic-{cluster}-signer")
}

pub fn tunnel_service(cluster: &str) -> String {
    label_value(&format!("gnmic-{cluster}-grpc-tunnel"))
}

pub fn pod(cluster: &str, ordinal: usize) -> String {
    format!("gnmic-{cluster}-{ordinal}")
}

pub fn ordinal(pod: &str) -> Option<usize> {
    pod.rsplit_once('-')?.1.parse().ok()
}

pub fn selector(cluster: &str) -> BTreeMap<String, String> {
    [(CLUSTER_LABEL.to_owned(), cluster.to_owned())].into()
}

pub fn labels(cluster: &str) -> BTreeMap<String, String> {
    let base = [("app.kubernetes.io/name", "gnmic"), MANAGED_BY, (CLUSTER_LABEL, cluster)];
    base.into_iter().map(|(key, value)| (key.to_owned(), value.to_owned())).collect()
}

/// The plain name of a Prometheus Output's Service if Kubernetes allows it, and one that is unique.
pub fn scrape_service(cluster: &str, pipeline: &str, output: &str) -> (Option<String>, String) {
    let plain = format!("gnmic-{cluster}-prom-{pipeline}-{output}");
    let unique = with_digest(&plain.replace('.', "-"), &format!("{cluster}/{pipeline}/{output}"));
    ((plain.len() <= MAX_LABEL && !plain.contains('.')).then_some(plain), unique)
}

/// Whether an object was made for one of these Pipelines.
pub fn is_of_any(object: &Meta, pipelines: &[Name]) -> bool {
    pipelines.iter().any(|pipeline| object.labels.get(PIPELINE_LABEL) == Some(&label_value(pipeline)))
}

/// An object's name as a label value.
pub fn label_value(name: &str) -> String {
    if name.len() <= MAX_LABEL { name.to_owned() } else { with_digest(name, name) }
}

fn with_digest(name: &str, identity: &str) -> String {
    let kept = &name[..name.floor_char_boundary(MAX_LABEL - DIGEST_DIGITS - 1)];
    format!("{}-{}", kept.trim_end_matches(['-', '.']), digest(identity, DIGEST_DIGITS))
}

#[cfg(test)]
mod tests {
    use fleet_resources::text::is_object_name;
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn every_output_gets_a_service_name_that_kubernetes_takes(
            pipeline in "[a-z]([-.]?[a-z0-9]){0,50}",
            output in "[a-z]([-.]?[a-z0-9]){0,50}",
        ) {
            let (plain, unique) = scrape_service("c", &pipeline, &output);
            for name in plain.iter().chain([&unique]) {
                prop_assert!(name.len() <= MAX_LABEL && !name.contains('.') && is_object_name(name), "{name}");
            }
            prop_assert!(label_value(&pipeline).len() <= MAX_LABEL && is_object_name(&label_value(&pipeline)));
        }
    }
}
