//! Two operators on two API servers.

use std::{path::Path, process::Command};

use fleet_resources::Kind::{PublicEndpoint, Secret, Target, TargetSource};
use fleet_testkit::{
    Namespace, Process, Relay, condition, eventually, free_port, holds_for, kubectl, until_equal, until_established,
};
use serde_json::{Value, json};

use crate::{
    cross::{file, until_seen, watcher},
    endpoints::{endpoint, token},
    operator::start_operator,
};

/// Another API server, which has the lab's credentials and a part of its etcd.
async fn api_server(kubeconfig: &Path) -> Process {
    let (state, port) = (std::env::var("LAB_STATE").unwrap(), free_port());
    let flags = "--etcd-servers=http://127.0.0.1:2379 --etcd-prefix=/hub --bind-address=127.0.0.1 --advertise-address=10.88.0.1 \
                 --service-cluster-ip-range=10.97.0.0/16 --token-auth-file=tokens.csv --tls-cert-file=api.crt \
                 --tls-private-key-file=api.key --service-account-issuer=hub --service-account-key-file=sa.key \
                 --service-account-signing-key-file=sa.key";
    let mut command = Command::new("kube-apiserver");
    let process =
        Process::spawn(command.current_dir(&state).args(flags.split(' ')).arg(format!("--secure-port={port}")));
    let config = std::fs::read_to_string(format!("{state}/kubeconfig")).unwrap();
    std::fs::write(kubeconfig, config.replace(":6443", &format!(":{port}"))).unwrap();
    let flag = format!("--kubeconfig={}", kubeconfig.display());
    eventually("the API server", async || kubectl(&[&flag, "get", "--raw=/readyz"], "")).await;
    kubectl(&[&flag, "apply", "--server-side", "--filename=deploy/crds.yaml"], "").unwrap();
    until_established(&[&flag, "crd", "--all"]).await;
    process
}

#[tokio::test]
async fn one_site_follows_the_others_endpoint_through_a_new_address_an_outage_and_a_restart() {
    let (kubeconfig_flag, kubeconfig) = file("--kubeconfig", "");
    let _server = api_server(kubeconfig.path()).await;
    let (edge, hub) = (Namespace::create("edge").await, Namespace::elsewhere("hub", kubeconfig.path()).await);
    let (host, ports, (token_flag, _token)) =
        ([127, 0, 0, 73].into(), [free_port(), free_port()], file("--katalog-token-file", "t0ken"));
    let relay = Relay::bore(host, "s3cret", ports[0]).await;
    let hub_operator = start_operator(&hub, &[&kubeconfig_flag, &token_flag, "--bore-server=127.0.0.73"]);
    token(&hub, "s3cret").await;
    endpoint(&hub, "bore").await;

    let origin = format!("http://127.0.0.1:{}", hub_operator.api);
    let (katalog_flag, _katalog) = file("--katalog", &format!("access: [{{from: [edge], hosts: ['{origin}']}}]"));
    let mut operator = start_operator(&edge, &[&katalog_flag]);
    edge.apply(Secret, "hub", json!({"stringData": {"token": "t0ken"}})).await;
    let source = json!({"host": origin, "cacheFor": "1s", "auth": {"secretRef": {"name": "hub", "key": "token"}}});
    let read = json!({"crd": "publicendpoint", "as": "hub", "selector": {"name": "hub"}, "source": source});
    watcher(&edge, "port", read, r#"{{ .cross.hub.status.url | trimPrefix "http://127.0.0.73:" | default "none" }}"#)
        .await;
    until_seen(&edge, "port", &ports[0].to_string()).await;

    drop(relay);
    let _relay = Relay::bore(host, "s3cret", ports[1]).await;
    until_seen(&edge, "port", &ports[1].to_string()).await;

    hub_operator.process.signal("STOP");
    edge.until_condition(TargetSource, "port", ("CrossStale", "True"), ".cross.hub is the last value").await;
    operator.stop().await;
    edge.delete(Target, "port-d").await;
    let operator = start_operator(&edge, &[&katalog_flag]);
    until_seen(&edge, "port", &ports[1].to_string()).await;
    let staleness = async || condition(&edge.get(TargetSource, "port").await, "CrossStale")["status"].take();
    holds_for(2, "the staleness", "True", staleness).await;

    hub_operator.process.signal("CONT");
    until_equal("the staleness", Value::Null, staleness).await;
    hub.delete(PublicEndpoint, "hub").await;
    until_seen(&edge, "port", "none").await;
    assert!(!operator.process.output().contains("t0ken"));
}
