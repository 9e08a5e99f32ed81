//! What is asked of cert-manager.

use fleet_resources::{Kind, ObjectId, cluster::ClusterTls};
use k8s_openapi::api::core::v1::CSIVolumeSource;
use serde_json::json;

use super::{
    authority::LEAF_LIFE,
    role::{Role, Subject},
};
use crate::{
    manifest::{Manifest, decorated, metadata, string_map},
    names,
};

pub fn certificate(
    cluster: &ObjectId,
    role: Role,
    [group, kind, name]: [&str; 3],
    subject: &Subject,
    request: &str,
) -> Manifest {
    let secret = role.secret(&cluster.key.name);
    let mut spec = json!({
        "secretName": secret,
        "secretTemplate": {
            "labels": names::labels(&cluster.key.name),
            "annotations": {names::CLUSTER_UID: cluster.uid, names::ISSUED_FOR: request},
        },
        "issuerRef": {"group": group, "kind": kind, "name": name},
        "dnsNames": subject.dns,
        "usages": subject.usages(),
        "privateKey": {"rotationPolicy": "Always"},
    });
    // Many issuers refuse a common name that is not among the DNS names.
    if subject.dns.contains(&subject.common_name) {
        spec["commonName"] = json!(subject.common_name);
    }
    if !subject.ips.is_empty() {
        spec["ipAddresses"] = json!(subject.ips);
    }
    let metadata = decorated(metadata(cluster, secret), [].into(), string_map([(names::ISSUED_FOR, request)]));
    let api_version = Kind::Certificate.api_resource().api_version;
    Manifest::new(
        Kind::Certificate,
        &json!({"apiVersion": api_version, "kind": "Certificate", "metadata": metadata, "spec": spec}),
    )
}

/// The source of a volume in which the CSI driver makes a key for each pod.
pub fn csi_volume(
    cluster: &ObjectId,
    role: Role,
    tls: &ClusterTls,
    [group, kind, name]: [&str; 3],
    domain: &str,
) -> CSIVolumeSource {
    let subject = role.subject(&cluster.key, tls, domain, "${POD_NAME}");
    let is_named = subject.dns.contains(&subject.common_name);
    let attributes = [
        ("issuer-group", group.to_owned()),
        ("issuer-kind", kind.to_owned()),
        ("issuer-name", name.to_owned()),
        ("common-name", if is_named { subject.common_name.clone() } else { String::new() }),
        ("dns-names", subject.dns.join(",")),
        ("ip-sans", subject.ips.iter().map(ToString::to_string).collect::<Vec<_>>().join(",")),
        ("key-usages", subject.usages().join(",")),
        // The key must outlive the Certificate whose renewal restarts the pods.
        ("duration", format!("{}h", LEAF_LIFE.whole_hours())),
    ];
    let attributes = attributes.into_iter().filter(|(_, value)| !value.is_empty());
    CSIVolumeSource {
        driver: "csi.cert-manager.io".to_owned(),
        read_only: Some(true),
        volume_attributes: Some(attributes.map(|(key, value)| (format!("csi.cert-manager.io/{key}"), value)).collect()),
        ..CSIVolumeSource::default()
    }
}
