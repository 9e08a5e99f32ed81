//! Leaves in a namespace what the Go operator would: its objects, and its configuration in the
//! collectors. The Go operator itself does not run here.

use fleet_resources::Kind::{self, Certificate, Cluster, ConfigMap, Secret, Service, StatefulSet};
use fleet_simulator::{Certificates, DeviceInfo};
use fleet_testkit::{
    PASSWORD, eventually, kubectl,
    site::{IMAGE, Site},
};
use serde_json::{Value, json};

pub const FINALIZER: &str = "operator.gnmic.dev/cluster-finalizer";

pub struct GoOperator<'a> {
    pub site: &'a Site,
    /// With these, the pods have `api.tls`, and trust this CA's clients.
    pub tls: Option<&'a Certificates>,
}

impl GoOperator<'_> {
    /// As it does: by a plain create, with the Cluster as the owner.
    async fn create(&self, kind: Kind, name: &str, mut object: Value) {
        let uid = self.site.get(Cluster, "c").await["metadata"]["uid"].take();
        (object["apiVersion"], object["kind"]) = (json!(kind.api_resource().api_version), json!(kind.as_str()));
        let owner = json!({"apiVersion": "operator.gnmic.dev/v1alpha1", "kind": "Cluster", "name": "c", "uid": uid, "controller": true});
        object["metadata"] =
            json!({"name": name, "namespace": self.site.name, "labels": labels(), "ownerReferences": [owner]});
        kubectl(&["create", "--field-manager=manager", "--filename=-"], &object.to_string()).unwrap();
    }

    pub async fn start_pods(&self, replicas: usize) {
        self.site.kubectl(&["label", "namespace", &self.site.name, "pod-security.kubernetes.io/enforce-"]);
        self.site.patch(Cluster, "c", json!({"metadata": {"finalizers": [FINALIZER]}})).await;
        let selector = json!({"operator.gnmic.dev/cluster": "c"});
        let mut volumes = vec![json!({"name": "config", "configMap": {"name": "gnmic-c-config"}})];
        let mut mounts =
            vec![json!({"name": "config", "mountPath": "/etc/gnmic/config.yaml", "subPath": "config.yaml"})];
        let mut server = json!({"address": ":7890", "enable-metrics": true, "tls": null});
        if let Some(tls) = self.tls {
            let (certificate, key) =
                server_certificate(tls, &format!("gnmic-c-0.gnmic-c.{}.svc.cluster.local", self.site.name));
            let pair = json!({"stringData": {"tls.crt": certificate, "tls.key": key, "ca.crt": tls.ca}});
            self.site.apply(Secret, "gnmic-c-0-tls", pair).await;
            let request =
                json!({"secretName": "gnmic-c-0-tls", "commonName": "gnmic-c-0", "issuerRef": {"name": "ca"}});
            self.create(Certificate, "gnmic-c-0-tls", json!({"spec": request})).await;
            self.create(ConfigMap, "gnmic-c-controller-ca", json!({"data": {"ca.crt": tls.ca}})).await;
            let items =
                ["tls.crt", "tls.key", "ca.crt"].map(|key| json!({"key": key, "path": format!("gnmic-c-0/{key}")}));
            volumes.push(json!({"name": "tls-certs", "projected": {"sources": [{"secret": {"name": "gnmic-c-0-tls", "items": items}}]}}));
            volumes.push(json!({"name": "controller-ca", "configMap": {"name": "gnmic-c-controller-ca"}}));
            mounts.push(json!({"name": "tls-certs", "mountPath": "/etc/gnmic/tls", "subPathExpr": "$(POD_NAME)"}));
            mounts.push(json!({"name": "controller-ca", "mountPath": "/etc/gnmic/controller-ca"}));
            server["tls"] = json!({
                "ca-file": "/etc/gnmic/controller-ca/ca.crt", "cert-file": "/etc/gnmic/tls/tls.crt",
                "key-file": "/etc/gnmic/tls/tls.key", "client-auth": "require-verify",
            });
        }
        let config = json!({"api-server": server, "log": true}).to_string();
        self.create(ConfigMap, "gnmic-c-config", json!({"data": {"config.yaml": config}})).await;
        let headless = json!({"clusterIP": "None", "selector": selector, "ports": [{"name": "rest", "port": 7890}]});
        self.create(Service, "gnmic-c", json!({"spec": headless})).await;
        let container = json!({
            "name": "gnmic", "image": IMAGE, "command": ["/app/gnmic", "collector", "--config", "/etc/gnmic/config.yaml"],
            "ports": [{"name": "rest", "containerPort": 7890}], "volumeMounts": mounts,
            "env": [{"name": "POD_NAME", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}],
        });
        let template =
            json!({"metadata": {"labels": labels()}, "spec": {"containers": [container], "volumes": volumes}});
        let spec = json!({"replicas": replicas, "serviceName": "gnmic-c", "selector": {"matchLabels": selector}, "template": template});
        self.create(StatefulSet, "gnmic-c", json!({"spec": spec})).await;
        self.site.until(StatefulSet, "gnmic-c", "/status/readyReplicas", json!(replicas)).await;
    }

    /// Gives a pod these plaintext devices, with the Subscription `a` of Pipeline `p`, which has no mode.
    pub async fn push(&self, pod: usize, devices: &[DeviceInfo]) {
        let key = |name: &str| format!("{}/{name}", self.site.name);
        let target = |device: &DeviceInfo| {
            let target = json!({
                "name": key(&device.name), "address": device.address, "username": "admin", "password": PASSWORD, "insecure": true,
                "timeout": 10_000_000_000_u64, "retry-timer": 2_000_000_000, "encoding": "JSON", "subscriptions": [key("p/a")],
            });
            (key(&device.name), target)
        };
        let config = json!({
            "targets": devices.iter().map(target).collect::<Value>(),
            "subscriptions": {key("p/a"): {"name": key("p/a"), "paths": ["/a"], "outputs": [key("p/prom")]}},
            "outputs": {key("p/prom"): {"type": "prometheus", "listen": ":9804", "path": "/metrics"}},
        });
        let (scheme, mut client) =
            (if self.tls.is_some() { "https" } else { "http" }, reqwest::Client::builder().no_proxy());
        if let Some(tls) = self.tls {
            client = client
                .identity(reqwest::Identity::from_pem((tls.client_cert.clone() + &tls.client_key).as_bytes()).unwrap());
        }
        let (client, ip) =
            (client.tls_danger_accept_invalid_certs(true).build().unwrap(), self.site.pod_ips().await.remove(pod));
        let apply = async || {
            client
                .post(format!("{scheme}://{ip}:7890/api/v1/config/apply"))
                .json(&config)
                .send()
                .await?
                .error_for_status()
        };
        eventually("the collector", apply).await;
    }
}

fn labels() -> Value {
    json!({"app.kubernetes.io/name": "gnmic", "app.kubernetes.io/managed-by": "gnmic-operator", "operator.gnmic.dev/cluster": "c"})
}

fn server_certificate(authority: &Certificates, name: &str) -> (String, String) {
    let issuer =
        rcgen::Issuer::from_ca_cert_pem(&authority.ca, rcgen::KeyPair::from_pem(&authority.ca_key).unwrap()).unwrap();
    let key = rcgen::KeyPair::generate().unwrap();
    (
        rcgen::CertificateParams::new([name.to_owned()]).unwrap().signed_by(&key, &issuer).unwrap().pem(),
        key.serialize_pem(),
    )
}
