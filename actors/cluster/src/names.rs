//! The names and labels of a Cluster's objects. They are the Go operator's, so dashboards survive.

use std::collections::BTreeMap;

use fleet_resources::{MANAGED_BY, text::digest};

pub const CLUSTER_LABEL: &str = "operator.gnmic.dev/cluster";
pub const SERVICE_TYPE_LABEL: &str = "operator.gnmic.dev/service-type";
pub const PIPELINE_LABEL: &str = "operator.gnmic.dev/pipeline";
pub const OUTPUT_LABEL: &str = "operator.gnmic.dev/output";
/// Marks a Secret that cert-manager made for a Cluster.
pub const CLUSTER_UID: &str = "operator.gnmic.dev/cluster-uid";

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
