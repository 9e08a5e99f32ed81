//! Installing over the Go operator, upgrading and uninstalling. This has a lab of its own.

mod go_operator;

use std::process::Command;

use fleet_resources::Kind::{
    Certificate, Cluster, Pod, Secret, StatefulSet, Subscription, Target, TargetProfile, TargetSource,
};
use fleet_simulator::{Certificates, DeviceInfo, Stream};
use fleet_testkit::{
    Namespace, holds_for, kubectl,
    site::{IMAGE, Site},
    until_equal, until_established,
};
use serde_json::{Value, json};

use self::go_operator::GoOperator;
fn run(program: &str, arguments: &[&str]) -> String {
    let output = Command::new(program).args(arguments).output().unwrap();
    assert!(output.status.success(), "{program} {arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn deploy(flags: &[&str]) {
    fleet_testkit::lab::run(&[&["deploy"], flags].concat());
}

/// A site as the Go operator runs it, and what must not change.
struct Inherited {
    site: Site,
    streams: Vec<Stream>,
    collectors: Vec<(Value, Value)>,
}

impl Inherited {
    /// The last pod has all Targets, which no fresh placement would do.
    async fn new(name: &str, replicas: usize, tls: Option<&Certificates>) -> (Self, Vec<DeviceInfo>) {
        let site = Site::new(name, replicas).await;
        site.put(TargetProfile, "default", json!({"credentialsRef": "default"})).await;
        site.put(Subscription, "a", json!({"paths": ["/a"]})).await;
        site.pipeline("p", json!({"subscriptionSelectors": [{}]})).await;
        site.put(Subscription, "unselected", json!({"paths": ["/unselected"], "mode": "STREAM/SAMPLE"})).await;
        if tls.is_some() {
            site.patch(Cluster, "c", json!({"spec": {"api": {"tls": {"issuerRef": "ca"}}}})).await;
        }
        let (devices, go) = (site.devices.add_many("inv-d", 3).await, GoOperator { site: &site, tls });
        site.targets(&devices, "default").await;
        go.start_pods(replicas).await;
        go.push(replicas - 1, &devices).await;
        let (streams, collectors) = (site.devices.until(&[("/a", 3)]).await, site.collectors().await);
        (Self { site, streams, collectors }, devices)
    }

    async fn assert_unharmed(&self) {
        self.site.until_ready().await;
        self.site.until_ready_targets(self.streams.len()).await;
        assert_eq!(self.site.devices.open().await, self.streams);
        assert_eq!(self.site.collectors().await[..self.collectors.len()], self.collectors);
    }
}

/// Makes the Targets those of a source, as the Go operator's discovery leaves them.
async fn discovered(site: &Site, devices: &[DeviceInfo]) {
    let listed = devices.iter().map(
        |it| json!({"name": it.name.trim_start_matches("inv-"), "address": it.address.ip(), "port": it.address.port()}),
    );
    let source = json!({"type": "Static", "static": {"devices": listed.collect::<Value>()}});
    let spec = json!({"source": source, "target": {"profile": "default", "labels": {"role": "leaf"}}});
    site.apply(
        TargetSource,
        "inv",
        json!({"metadata": {"finalizers": ["operator.gnmic.dev/targetsource-finalizer"]}, "spec": spec}),
    )
    .await;
    let uid = site.get(TargetSource, "inv").await["metadata"]["uid"].take();
    let owner = json!({"apiVersion": "operator.gnmic.dev/v1alpha1", "kind": "TargetSource", "name": "inv", "uid": uid, "controller": true});
    for device in devices {
        let metadata = json!({"ownerReferences": [owner], "labels": {"operator.gnmic.dev/targetsource": "inv"}});
        site.patch(Target, &device.name, json!({"metadata": metadata})).await;
    }
}

#[tokio::test]
async fn the_chart_takes_over_without_a_restart_and_leaves_the_collectors_streaming_when_it_goes() {
    kubectl(&["apply", "--server-side", "--filename=deploy/crds.yaml"], "").unwrap();
    let cache = std::env::var("LAB_CACHE").unwrap();
    kubectl(&["apply", "--server-side", &format!("--filename={cache}/cert-manager-crds")], "").unwrap();
    until_established(&["crd", "--all"]).await;
    run("tests/lab/lab", &["image", IMAGE, &format!("{cache}/bin/gnmic"), "/app/gnmic"]);
    let system = Namespace::create("gnmic-system").await;
    let authority = fleet_testkit::Devices::start([127, 0, 0, 1].into()).certificates().await.unwrap();
    system
        .apply(
            Secret,
            "old-client",
            json!({"stringData": {"tls.crt": authority.client_cert, "tls.key": authority.client_key}}),
        )
        .await;
    let ((plain, devices), (secure, _)) =
        tokio::join!(Inherited::new("plain", 2, None), Inherited::new("secure", 1, Some(&authority)));
    discovered(&plain.site, &devices).await;
    let version = async || plain.site.get(StatefulSet, "gnmic-c").await["metadata"]["resourceVersion"].take();
    let untouched = version().await;

    deploy(&["--take-ownership", "--force-conflicts"]);
    let objection = r#"Pipeline "p" has the selector {}; Subscription "a" lacks a mode; TargetProfile "default" lacks insecure: true"#;
    plain.site.until_condition(Cluster, "c", ("Ready", "False"), objection).await;
    holds_for(2, "the StatefulSet", untouched, version).await;

    deploy(&["--set=compat=go-operator,goOperator.clientCertSecret=old-client,replicaCount=2"]);
    plain.site.until_condition(TargetSource, "inv", ("Ready", "True"), "3 Targets").await;
    for inherited in [&plain, &secure] {
        inherited.assert_unharmed().await;
        inherited
            .site
            .until_label(
                "source",
                &[0, 1, 2]
                    .map(|number| format!("{}/inv-d{number}", inherited.site.name))
                    .each_ref()
                    .map(String::as_str),
            )
            .await;
    }

    let certificates = async || secure.site.kubectl(&["get", "certificates", "--output=name"]);
    assert_eq!(certificates().await.trim(), "certificate.cert-manager.io/gnmic-c-0-tls");

    // What the user causes brings our pod settings, also to pods with the old certificates.
    secure.site.patch(Cluster, "c", json!({"spec": {"api": {"tls": {"issuerRef": null}}}})).await;
    secure.site.until_replaced(&secure.collectors).await;
    secure.site.devices.until(&[("/a", 3)]).await;
    assert!(secure.site.get(Pod, "gnmic-c-0").await["spec"]["containers"][0]["readinessProbe"].is_object());
    until_equal("the old Certificates", 0, async || secure.site.list(Certificate).await.len()).await;
    secure.site.kubectl(&["delete", "cluster/c", "--timeout=60s"]);

    let rewritten = run(env!("CARGO_BIN_EXE_gnmic-fleet"), &["migrate", "--namespace=plain"]);
    kubectl(&["apply", "--filename=-"], &rewritten).unwrap();
    // From here on it has only the rights of one namespace.
    deploy(&["--set=compat=,watchNamespaces={plain}"]);
    plain
        .site
        .until(StatefulSet, "gnmic-c", "/metadata/annotations/operator.gnmic.dev~1go-operator-defaults", Value::Null)
        .await;
    plain.assert_unharmed().await;

    run("helm", &["uninstall", "gnmic-fleet", "--namespace=gnmic-system", "--wait"]);
    until_equal("the operator's pods", 0, async || system.list(Pod).await.len()).await;
    plain.assert_unharmed().await;

    let manifests = kubectl(&["kustomize", "deploy/kustomize"], "").unwrap();
    let image = manifests
        .lines()
        .find_map(|line| line.trim().strip_prefix("image: ").filter(|it| it.contains("gnmic-fleet")))
        .unwrap();
    kubectl(
        &["apply", "--server-side", "--force-conflicts", "--filename=-"],
        &manifests.replace(image, "lab.local/gnmic-fleet:dev"),
    )
    .unwrap();
    plain.site.kubectl(&["scale", "cluster/c", "--replicas=3"]);
    until_equal("the loads", vec![1, 1, 1], async || plain.site.loads().await).await;
    assert_eq!(plain.site.collectors().await[..2], plain.collectors);
    plain.site.kubectl(&["rollout", "restart", "statefulset/gnmic-c"]);
    plain.site.until_replaced(&plain.collectors).await;
    plain.site.until(Pod, "gnmic-c-0", "/spec/securityContext/runAsNonRoot", json!(true)).await;
    plain.site.devices.until(&[("/a", 3)]).await;
    plain.site.kubectl(&["delete", "cluster/c", "targetsource/inv", "--timeout=60s"]);
}
