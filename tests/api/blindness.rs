//! Watches that fail or go silent, and writes that are denied. Each must show, and cost only what it concerns.

use std::{net::Ipv4Addr, process::Command, sync::Arc, time::Duration};

use fleet_resources::Kind::{Cluster, Output, Pipeline, Target};
use fleet_testkit::{Namespace, Operator, eventually, eventually_within, kubectl, until_equal};
use serde_json::json;
use tempfile::NamedTempFile;
use tokio::{
    io::copy_bidirectional,
    net::{TcpListener, TcpStream},
    sync::Notify,
};

use crate::operator::{populate, start_operator};

/// The operator promises to see again within this time.
const RECOVERY: Duration = Duration::from_secs(40);

fn edited_kubeconfig(edit: &[&str]) -> NamedTempFile {
    let kubeconfig = NamedTempFile::new().unwrap();
    std::fs::copy(std::env::var("KUBECONFIG").unwrap(), &kubeconfig).unwrap();
    let edited = Command::new("kubectl").arg("config").args(edit).env("KUBECONFIG", kubeconfig.path()).output();
    assert!(edited.unwrap().status.success());
    kubeconfig
}

/// A kubeconfig for a ServiceAccount of the namespace that has no rights yet.
fn without_rights(namespace: &Namespace) -> NamedTempFile {
    namespace.kubectl(&["create", "serviceaccount", "operator"]);
    let token = format!("--token={}", namespace.kubectl(&["create", "token", "operator"]).trim());
    edited_kubeconfig(&["set-credentials", "admin", &token])
}

fn grant(namespace: &Namespace, account_of: &Namespace) {
    let account = format!("--serviceaccount={}:operator", account_of.name);
    namespace.kubectl(&["create", "rolebinding", "all", "--clusterrole=cluster-admin", &account]);
}

fn start_with(namespace: &Namespace, kubeconfig: &NamedTempFile, flags: &[&str]) -> Operator {
    start_operator(namespace, &[&["--kubeconfig", kubeconfig.path().to_str().unwrap()], flags].concat())
}

async fn add_target(namespace: &Namespace, name: &str) {
    namespace.put(Target, name, json!({"address": "192.0.2.2:57400", "profile": "default"})).await;
}

async fn until_recovered(namespace: &Namespace, targets: usize) {
    eventually_within(RECOVERY, "the operator to see the new Target", async || {
        let count = namespace.get(Pipeline, "p").await["status"]["targetsCount"].take();
        if count == targets { Ok(()) } else { Err(count) }
    })
    .await;
}

#[tokio::test]
async fn without_the_right_to_watch_it_is_not_ready_and_says_why() {
    let namespace = Namespace::create("forbidden").await;
    populate(&namespace).await;
    let kubeconfig = without_rights(&namespace);
    let operator = start_with(&namespace, &kubeconfig, &[]);
    operator.until_probe("readyz", 503, "is forbidden").await;
    operator.until_probe("healthz", 200, "ok").await;
    assert!(!operator.leads().await);
    grant(&namespace, &namespace);
    operator.until_probe("readyz", 200, "ok").await;

    namespace.kubectl(&["delete", "rolebinding", "all"]);
    operator.until_probe("readyz", 503, "cannot watch").await;
    let age = async || operator.metrics().await.sum(&["watch_age_seconds", r#"kind="Target""#]);
    until_equal("an old watch", true, async || age().await >= Some(30)).await;
    add_target(&namespace, "leaf2").await;
    grant(&namespace, &namespace);
    until_recovered(&namespace, 2).await;
    operator.until_probe("readyz", 200, "ok").await;
}

/// Forwards to the API server. Each notification leaves the open connections without a word, as a firewall does.
async fn forgetful_proxy() -> (u16, Arc<Notify>) {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.unwrap();
    let port = listener.local_addr().unwrap().port();
    let forget = Arc::new(Notify::new());
    let forgotten = Arc::clone(&forget);
    tokio::spawn(async move {
        while let Ok((mut client, _)) = listener.accept().await {
            let forgotten = Arc::clone(&forgotten);
            tokio::spawn(async move {
                let mut server = TcpStream::connect((Ipv4Addr::LOCALHOST, 6443)).await.unwrap();
                tokio::select! {
                    _ = copy_bidirectional(&mut client, &mut server) => {}
                    () = forgotten.notified() => std::future::pending().await,
                }
            });
        }
    });
    (port, forget)
}

#[tokio::test]
async fn watches_whose_connections_are_lost_without_a_word_recover() {
    let namespace = Namespace::create("silent-watch").await;
    populate(&namespace).await;
    let (port, forget) = forgetful_proxy().await;
    let cluster = kubectl(&["config", "view", "--output=jsonpath={.clusters[0].name}"], "").unwrap();
    let kubeconfig = edited_kubeconfig(&["set-cluster", &cluster, &format!("--server=https://127.0.0.1:{port}")]);
    let _operator = start_with(&namespace, &kubeconfig, &[]);
    namespace.until(Target, "leaf1", "/status/clusters", json!(1)).await;

    forget.notify_waiters();
    add_target(&namespace, "leaf2").await;
    until_recovered(&namespace, 2).await;
}

#[tokio::test]
async fn a_namespace_that_cannot_be_listed_costs_only_itself() {
    let open = Namespace::create("listable").await;
    let closed = Namespace::create("unlistable").await;
    populate(&open).await;
    populate(&closed).await;
    let elsewhere = json!({"type": "nats", "serviceRef": {"name": "bus", "namespace": closed.name}});
    open.put(Output, "elsewhere", elsewhere).await;
    let kubeconfig = without_rights(&open);
    grant(&open, &open);
    let operator = start_with(&open, &kubeconfig, &["--watch-namespaces", &closed.name]);

    open.until(Target, "leaf1", "/status/clusters", json!(1)).await;
    open.until_condition(Pipeline, "p", ("ResourcesResolved", "False"), "is forbidden").await;
    operator.until_probe("readyz", 200, "in the namespace unlistable").await;

    grant(&closed, &open);
    closed.until(Target, "leaf1", "/status/clusters", json!(1)).await;
    open.until_condition(Pipeline, "p", ("ResourcesResolved", "False"), r#"Service "bus" not found"#).await;
}

const DENY_STATUSES: &str = "
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: deny-statuses}
spec:
  matchConstraints:
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: denied}}
    resourceRules: [{apiGroups: [operator.gnmic.dev], apiVersions: ['*'], operations: [UPDATE], resources: [targets/status]}]
  validations: [{expression: 'false'}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: deny-statuses}
spec: {policyName: deny-statuses, validationActions: [Deny]}
";

#[tokio::test]
async fn statuses_that_are_denied_in_one_namespace_hold_up_no_other() {
    let denied = Namespace::create("denied").await;
    let other = Namespace::create("not-denied").await;
    let is_beta = std::env::var("LAB_KUBERNETES").is_ok_and(|version| version == "1.29");
    let policy = DENY_STATUSES.replace("/v1\n", if is_beta { "/v1beta1\n" } else { "/v1\n" });
    kubectl(&["apply", "--filename=-"], &policy).unwrap();
    populate(&denied).await;
    populate(&other).await;
    let target = json!({"spec": {"address": "192.0.2.2:57400", "profile": "default"}});
    denied.apply_all(Target, (1..100).map(|number| (format!("d{number}"), target.clone()))).await;
    let attempt = ["patch", "target/leaf1", "-n", "denied", "--subresource=status", "--type=merge", "--dry-run=server"];
    let attempt = [&attempt[..], &[r#"--patch={"status":{"clusters":1}}"#]].concat();
    eventually("the policy", async || kubectl(&attempt, "").err().filter(|it| it.contains("denied request")).ok_or(()))
        .await;

    let operator = start_operator(&other, &["--watch-namespaces", &denied.name]);
    let failing = async || operator.metrics().await.sum(&["gnmic_operator_statuses_failing"]);
    until_equal("the failing statuses", Some(100), failing).await;
    add_target(&other, "leaf2").await;
    other.until(Target, "leaf2", "/status/clusters", json!(1)).await;
    denied.until(Cluster, "c", "/status/targetsCount", json!(100)).await;
    assert_eq!(failing().await, Some(100));

    kubectl(&["delete", "--filename=-"], &policy).unwrap();
    until_equal("the failing statuses", Some(0), failing).await;
}
