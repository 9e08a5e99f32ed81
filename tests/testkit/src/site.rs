//! A namespace with a Cluster `c`, and simulated devices for it.

use std::{collections::BTreeSet, net::Ipv4Addr, ops::Deref};

use fleet_resources::Kind::{
    Cluster, ConfigMap, Output, Pipeline, Pod, Secret, Service, Subscription, Target, TargetProfile,
};
use fleet_simulator::DeviceInfo;
use k8s_openapi::ByteString;
use serde_json::{Value, json};

use crate::{Devices, Metrics, Namespace, PASSWORD, eventually, kubectl, until_equal};

pub const IMAGE: &str = "ghcr.io/openconfig/gnmic:0.47.0";
/// The lab's node, where the tests run and pods can reach them.
pub const NODE: Ipv4Addr = Ipv4Addr::new(10, 88, 0, 1);

pub struct Site {
    namespace: Namespace,
    pub devices: Devices,
}

impl Deref for Site {
    type Target = Namespace;

    fn deref(&self) -> &Namespace {
        &self.namespace
    }
}

impl Drop for Site {
    /// Frees the node for the next test. After a failure the objects stay, to be looked at.
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!(
                "{}",
                kubectl(&["get", "clusters,pipelines,pods,events", "--namespace", &self.name], "").unwrap_or_default()
            );
        } else {
            self.kubectl(&["delete", "clusters", "--all", "--wait=false"]);
        }
    }
}

impl Site {
    /// With a profile `default`, a Subscription `a` to the path `/a`, and an Output `prom`.
    pub async fn new(name: &str, replicas: usize) -> Self {
        Self::with_cluster(name, json!({"replicas": replicas})).await
    }

    pub async fn empty(name: &str) -> Self {
        Self { namespace: Namespace::create(name).await, devices: Devices::start(NODE.into()) }
    }

    pub async fn with_cluster(name: &str, mut spec: Value) -> Self {
        let site = Self::empty(name).await;
        spec["image"] = json!(IMAGE);
        site.put(Cluster, "c", spec).await;
        site.profile("default", PASSWORD).await;
        site.subscription("a", "/a").await;
        // A pod that goes waits to be scraped, for as long as its series last.
        site.put(Output, "prom", json!({"type": "prometheus", "config": {"expiration": "6s"}})).await;
        site
    }

    /// A site where a Pipeline `p` streams from the Targets `d0`, `d1` and so on.
    pub async fn streaming(name: &str, replicas: usize, devices: usize) -> Self {
        let site = Self::new(name, replicas).await;
        site.targets(&site.devices.add_many("d", devices).await, "default").await;
        site.pipeline("p", json!({})).await;
        site.devices.until(&[("/a", devices)]).await;
        site.until_ready_targets(devices).await;
        site.until_ready().await;
        site
    }

    /// A profile, and a Secret of the same name.
    pub async fn profile(&self, name: &str, password: &str) {
        self.apply(Secret, name, json!({"stringData": {"username": "admin", "password": password}})).await;
        self.put(TargetProfile, name, json!({"credentialsRef": name, "insecure": true})).await;
    }

    pub async fn subscription(&self, name: &str, path: &str) {
        self.put(Subscription, name, json!({"paths": [path], "sampleInterval": "2s"})).await;
    }

    /// Targets with the label `role: leaf`.
    pub async fn targets(&self, devices: &[DeviceInfo], profile: &str) {
        let target = |device: &DeviceInfo| {
            let object = json!({"metadata": {"labels": {"role": "leaf"}}, "spec": {"address": device.address, "profile": profile}});
            (device.name.clone(), object)
        };
        self.apply_all(Target, devices.iter().map(target)).await;
    }

    /// A Pipeline from all leaves through `a` to `prom`, with `fields` replacing its own.
    pub async fn pipeline(&self, name: &str, fields: Value) {
        let mut spec = json!({
            "clusterRef": "c", "enabled": true, "targetSelectors": [{"matchLabels": {"role": "leaf"}}],
            "subscriptionRefs": ["a"], "outputs": {"outputRefs": ["prom"]},
        });
        spec.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        self.put(Pipeline, name, spec).await;
    }

    pub async fn until_ready(&self) -> Value {
        self.until_condition(Cluster, "c", ("Ready", "True"), "").await
    }

    pub async fn until_ready_targets(&self, count: usize) {
        let is_ready = |target: &&Value| target["status"]["connectionState"] == "READY";
        until_equal("the READY Targets", count, async || self.list(Target).await.iter().filter(is_ready).count()).await;
    }

    /// Each pod's UID and restart count: equal lists mean that no collector restarted.
    pub async fn collectors(&self) -> Vec<(Value, Value)> {
        let life = |pod: Value| {
            (pod["metadata"]["uid"].clone(), pod["status"]["containerStatuses"][0]["restartCount"].clone())
        };
        self.list(Pod).await.into_iter().map(life).collect()
    }

    /// Waits until the Cluster is Ready with none of these collectors.
    pub async fn until_replaced(&self, old: &[(Value, Value)]) {
        let survivors = async || self.collectors().await.iter().filter(|collector| old.contains(collector)).count();
        until_equal("the old collectors", 0, survivors).await;
        self.until_ready().await;
    }

    /// Asks for a pod's eviction, as a drain does.
    pub fn evict(&self, pod: &str) -> Result<String, String> {
        let eviction = json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod}});
        let route = format!("/api/v1/namespaces/{}/pods/{pod}/eviction", self.name);
        kubectl(&["create", "--raw", &route, "--filename=-"], &eviction.to_string())
    }

    /// One key of a Secret.
    pub async fn secret(&self, name: &str, key: &str) -> String {
        let value: ByteString = serde_json::from_value(self.get(Secret, name).await["data"][key].take()).unwrap();
        String::from_utf8(value.0).unwrap()
    }

    /// A ConfigMap `devices` with the CA of the simulated devices.
    pub async fn trust_devices(&self) {
        let ca = self.devices.certificates().await.unwrap().ca;
        self.apply(ConfigMap, "devices", json!({"data": {"ca.crt": ca}})).await;
    }

    pub async fn pod_ips(&self) -> Vec<String> {
        self.list(Pod).await.iter().filter_map(|pod| Some(pod["status"]["podIP"].as_str()?.to_owned())).collect()
    }

    /// The number of open streams from each pod.
    pub async fn loads(&self) -> Vec<usize> {
        let streams = self.devices.open().await;
        let load = |pod: &String| streams.iter().filter(|stream| stream.client.ip().to_string() == *pod).count();
        self.pod_ips().await.iter().map(load).collect()
    }

    /// Waits until a Target is not READY, for a reason that contains `words`.
    pub async fn until_failure(&self, target: &str, words: &str) {
        eventually(&format!("{target} to fail with {words:?}"), async || {
            let status = self.get(Target, target).await["status"].take();
            let said =
                status["clusterStates"]["c"]["failedReason"].as_str().is_some_and(|reason| reason.contains(words));
            if said && status["connectionState"] == "DEGRADED" { Ok(()) } else { Err(status) }
        })
        .await;
    }

    /// Waits until the series of Pipeline `p`'s Output `prom` have exactly these values of a label.
    pub async fn until_label(&self, label: &str, values: &[&str]) {
        let expected: BTreeSet<_> = values.iter().map(|value| (*value).to_owned()).collect();
        until_equal(label, expected, async || self.scrape("p", "prom").await.values(label)).await;
    }

    /// Scrapes one Pipeline's copy of an Output on every pod, as its Service's annotations tell Prometheus to.
    pub async fn scrape(&self, pipeline: &str, output: &str) -> Metrics {
        let service = self.get(Service, &format!("gnmic-c-prom-{pipeline}-{output}")).await;
        let annotation = |key: &str| service["metadata"]["annotations"][key].as_str().unwrap_or_default().to_owned();
        let (port, path) = (annotation("prometheus.io/port"), annotation("prometheus.io/path"));
        let mut all = Metrics::default();
        for pod in self.pod_ips().await.iter().filter(|_| !port.is_empty()) {
            all.0.extend(Metrics::scrape(&format!("http://{pod}:{port}{path}")).await.0);
        }
        all
    }

    /// Collector keys in this namespace, as they appear in the data.
    pub fn keys<T: std::fmt::Display>(&self, names: impl IntoIterator<Item = T>) -> BTreeSet<String> {
        names.into_iter().map(|name| format!("{}/{name}", self.name)).collect()
    }
}
