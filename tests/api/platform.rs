//! What differs between clusters, and between the places from which people reach them.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use fleet_resources::Kind::{Cluster, TargetSource};
use fleet_testkit::Namespace;
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    net::{TcpListener, TcpStream},
    process::Command,
};

use crate::operator::{populate, start_operator};

/// A proxy that leads only to the lab's API server. Returns its URL and its count of tunnels.
async fn proxy() -> (String, Arc<AtomicUsize>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let tunnels = Arc::new(AtomicUsize::new(0));
    let counter = Arc::clone(&tunnels);
    tokio::spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            counter.fetch_add(1, Ordering::Relaxed);
            tokio::spawn(async move {
                let mut client = BufReader::new(client);
                let mut head = String::new();
                while !head.ends_with("\r\n\r\n") && client.read_line(&mut head).await? > 0 {}
                client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
                tokio::io::copy_bidirectional(&mut client, &mut TcpStream::connect("127.0.0.1:6443").await?).await
            });
        }
    });
    (url, tunnels)
}

#[tokio::test]
async fn commands_go_through_https_proxy_unless_no_proxy_names_the_server() {
    let namespace = Namespace::create("proxied").await;
    populate(&namespace).await;
    for (no_proxy, is_used) in [("", true), ("127.0.0.1", false)] {
        let (url, tunnels) = proxy().await;
        let mut command = Command::new(env!("CARGO_BIN_EXE_gnmic-fleet"));
        command.env("HTTPS_PROXY", url).env("NO_PROXY", no_proxy).env_remove("no_proxy");
        let output = command.args(["targets", "--namespace=proxied"]).output().await.unwrap();
        assert!(String::from_utf8_lossy(&output.stdout).contains("leaf1"), "{output:?}");
        assert_eq!(tunnels.load(Ordering::Relaxed) > 0, is_used);
    }
}

#[tokio::test]
async fn an_object_is_of_no_generation_until_an_operator_has_seen_it() {
    let namespace = Namespace::create("kstatus").await;
    populate(&namespace).await;
    assert_eq!(namespace.get(Cluster, "c").await["status"]["observedGeneration"], -1);
    let _operator = start_operator(&namespace, &[]);
    namespace.patch(Cluster, "c", json!({"spec": {"grpcTunnel": {"port": 7890}}})).await;
    let cluster = namespace.until_condition(Cluster, "c", ("Stalled", "True"), "must differ").await;
    assert_eq!(cluster["status"]["observedGeneration"], 2);
}

#[tokio::test]
async fn a_source_with_the_go_operators_finalizer_can_be_deleted() {
    let namespace = Namespace::create("finalized").await;
    let _operator = start_operator(&namespace, &[]);
    let metadata = json!({"finalizers": ["operator.gnmic.dev/targetsource-finalizer"]});
    let spec = json!({"source": {"type": "ConfigMap", "configMap": {"name": "none"}}});
    namespace.apply(TargetSource, "old", json!({"metadata": metadata, "spec": spec})).await;
    // Only etcd takes a source of the older design now, which has no `source`.
    let key = "/registry/operator.gnmic.dev/targetsources/finalized/old";
    let stored = Command::new("etcdctl").args(["get", key, "--print-value-only"]).output().await.unwrap().stdout;
    let mut stored: Value = serde_json::from_slice(&stored).unwrap();
    stored["spec"] = json!({});
    assert!(Command::new("etcdctl").args(["put", key, &stored.to_string()]).status().await.unwrap().success());
    namespace.kubectl(&["delete", "targetsource/old", "--timeout=60s"]);
}
