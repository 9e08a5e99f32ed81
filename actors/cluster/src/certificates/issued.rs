//! What is asked of cert-manager.

use fleet_resources::{Kind, ObjectId, cluster::ClusterTls};
use serde_json::{Value, json};

use super::{
    ISSUED_FOR,
    authority::LEAF_LIFE,
    role::{Role, Subject},
};
use crate::{
    manifests::{Manifest, USER, manifest},
    names,
};

pub fn certificate(cluster: &ObjectId, role: Role, issuer: [&str; 3], subject: &Subject, request: &str) -> Manifest {
    let ([group, kind, name], secret) = (issuer, role.secret(&cluster.key.name));
    let mut body = json!({
        "metadata": {"annotations": {ISSUED_FOR: request}},
        "spec": {
            "secretName": secret,
            "secretTemplate": {
                "labels": names::labels(&cluster.key.name),
                "annotations": {names::CLUSTER_UID: cluster.uid, ISSUED_FOR: request},
            },
            "issuerRef": {"group": group, "kind": kind, "name": name},
            "dnsNames": subject.dns,
            "usages": subject.usages(),
            "privateKey": {"rotationPolicy": "Always"},
        },
    });
    // Many issuers refuse a common name that is not among the DNS names.
    if subject.dns.contains(&subject.common_name) {
        body["spec"]["commonName"] = json!(subject.common_name);
    }
    if !subject.ips.is_empty() {
        body["spec"]["ipAddresses"] = json!(subject.ips);
    }
    manifest(cluster, Kind::Certificate, secret, body)
}

/// The source of a volume in which the CSI driver makes a key for each pod.
pub fn csi_volume(cluster: &ObjectId, role: Role, tls: &ClusterTls, issuer: [&str; 3], domain: &str) -> Value {
    let ([group, kind, name], subject) = (issuer, role.subject(&cluster.key, tls, domain, "${POD_NAME}"));
    let named = subject.dns.contains(&subject.common_name);
    let attributes = [
        ("issuer-group", group.to_owned()),
        ("issuer-kind", kind.to_owned()),
        ("issuer-name", name.to_owned()),
        ("common-name", if named { subject.common_name.clone() } else { String::new() }),
        ("dns-names", subject.dns.join(",")),
        ("ip-sans", subject.ips.iter().map(ToString::to_string).collect::<Vec<_>>().join(",")),
        ("key-usages", subject.usages().join(",")),
        // It must outlive the Certificate whose renewal restarts the pods.
        ("duration", format!("{}h", LEAF_LIFE.whole_hours())),
        ("fs-group", USER.to_string()),
    ];
    let attributes = attributes.into_iter().filter(|(_, value)| !value.is_empty());
    let attributes: serde_json::Map<_, _> =
        attributes.map(|(key, value)| (format!("csi.cert-manager.io/{key}"), value.into())).collect();
    json!({"csi": {"driver": "csi.cert-manager.io", "readOnly": true, "volumeAttributes": attributes}})
}
