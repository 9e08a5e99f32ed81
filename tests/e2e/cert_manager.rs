//! Certificates from the real cert-manager controller.

use std::process::Command;

use fleet_resources::Kind::{Certificate, Cluster, Issuer, Secret, StatefulSet, Target};
use fleet_simulator::Security;
use fleet_testkit::{kubectl, site::Site, until_equal};
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use crate::tls::{call_api, documents, secured};

/// A lab is without cert-manager only once, so whoever installs it also tests its absence.
async fn install() {
    static INSTALLED: OnceCell<()> = OnceCell::const_new();
    let first = async || {
        let site = Site::streaming("late", 1, 1).await;
        let streams = site.devices.open().await;
        site.patch(Cluster, "c", json!({"spec": {"api": {"tls": {"issuerRef": "self"}}}})).await;
        let missing = "spec.api.tls: issuerRef needs cert-manager: certificates.cert-manager.io is not installed";
        site.until_condition(Cluster, "c", ("CertificatesReady", "False"), missing).await;

        assert!(Command::new("tests/lab/lab").arg("cert-manager").status().unwrap().success());
        site.until_condition(Cluster, "c", ("Ready", "False"), "Issuer \"self\" not found").await;
        site.devices.assert_undisturbed(&streams).await;
        site.put(Issuer, "self", json!({"selfSigned": {}})).await;
        site.until_ready().await;
        site.subscription("a", "/b").await;
        site.devices.until(&[("/b", 1)]).await;
        assert!(call_api(&site, None).await.is_err());
    };
    INSTALLED.get_or_init(first).await;
}

/// An Issuer `ca` that signs with the CA of the simulated devices.
async fn issuer(site: &Site) {
    let certificates = site.devices.certificates().await.unwrap();
    site.apply(Secret, "ca", json!({"stringData": {"tls.crt": certificates.ca, "tls.key": certificates.ca_key}})).await;
    site.put(Issuer, "ca", json!({"ca": {"secretName": "ca"}})).await;
}

#[tokio::test]
async fn cert_manager_may_come_later_and_a_self_signed_issuer_will_do() {
    install().await;
}

#[tokio::test]
async fn devices_accept_the_issued_client_certificate_also_after_it_is_reissued() {
    install().await;
    let site = Site::new("client-tls", 1).await;
    issuer(&site).await;
    site.trust_devices().await;
    site.patch(Cluster, "c", json!({"spec": {"clientTLS": {"issuerRef": "ca", "bundleRef": "devices"}}})).await;
    secured(&site, "mutual", Security::MutualTls, json!({})).await;
    site.pipeline("p", json!({})).await;
    site.devices.until(&[("/a", 1)]).await;
    let uid = site.until_ready().await["metadata"]["uid"].take();
    for kind in [Certificate, Secret] {
        site.until(kind, "gnmic-c-client-tls", "/metadata/ownerReferences/0/uid", uid.clone()).await;
    }

    let old = site.collectors().await;
    let opened = site.devices.info("mutual").await.streams_opened;
    site.delete(Secret, "gnmic-c-client-tls").await;
    site.until_replaced(&old).await;
    site.devices.until(&[("/a", 1)]).await;
    assert_eq!(site.devices.info("mutual").await.streams_opened, opened + 2, "it has moved to the extra pod and back");

    // The devices do not know the operator's own CA.
    site.patch(Cluster, "c", json!({"spec": {"clientTLS": {"issuerRef": null}}})).await;
    site.until_condition(Cluster, "c", ("Ready", "False"), "would silence mutual: they fail on their new pod").await;
    site.devices.until(&[("/a", 1)]).await;
    site.patch(Cluster, "c", json!({"spec": {"clientTLS": {"issuerRef": "ca"}}})).await;
    site.until_ready().await;
    site.devices.until(&[("/a", 1)]).await;

    site.delete(Target, "mutual").await;
    site.patch(Cluster, "c", json!({"spec": {"clientTLS": null}})).await;
    until_equal("what is left", ["config"], async || documents(&site).await).await;
    assert_eq!(site.list(Certificate).await, Vec::<Value>::new());
}

#[tokio::test]
async fn a_cluster_issuer_works_and_the_csi_volume_is_as_its_driver_documents() {
    install().await;
    let site = Site::new("csi", 1).await;
    let issuer = json!({"apiVersion": "cert-manager.io/v1", "kind": "ClusterIssuer", "metadata": {"name": "wide"}, "spec": {"selfSigned": {}}});
    kubectl(&["apply", "--filename", "-"], &issuer.to_string()).unwrap();
    let tls = json!({"issuerRef": "wide", "issuerKind": "ClusterIssuer", "names": ["192.0.2.1"]});
    site.patch(Cluster, "c", json!({"spec": {"api": {"tls": tls}}})).await;
    site.until_ready().await;

    site.patch(Cluster, "c", json!({"spec": {"api": {"tls": {"useCSIDriver": true}}}})).await;
    let names = "${POD_NAME}.gnmic-c.csi.svc.cluster.local,${POD_NAME}.gnmic-c.csi.svc,gnmic-c.csi.svc.cluster.local,gnmic-c.csi.svc";
    let volume = json!({"name": "tls-certs", "csi": {"driver": "csi.cert-manager.io", "readOnly": true, "volumeAttributes": {
        "csi.cert-manager.io/issuer-group": "cert-manager.io",
        "csi.cert-manager.io/issuer-kind": "ClusterIssuer",
        "csi.cert-manager.io/issuer-name": "wide",
        "csi.cert-manager.io/dns-names": names,
        "csi.cert-manager.io/ip-sans": "192.0.2.1",
        "csi.cert-manager.io/key-usages": "digital signature,server auth",
        "csi.cert-manager.io/duration": "2160h",
        "csi.cert-manager.io/fs-group": "65532",
    }}});
    site.until(StatefulSet, "gnmic-c", "/spec/template/spec/volumes/3", volume).await;
}
