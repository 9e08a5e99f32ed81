//! Real servers for Outputs to send to. They run on the node, behind Services.

use std::{net::SocketAddr, process::Command};

use fleet_resources::Kind::Service;
use fleet_testkit::{
    Process, eventually, free_port, http, kubectl,
    site::{NODE, Site},
};
use serde_json::{Value, json};
use tempfile::TempDir;

pub struct Sink {
    pub address: SocketAddr,
    pub process: Process,
    _folder: TempDir,
}

impl Sink {
    /// Runs the command that `command` makes from the address, in a folder of its own, until it listens.
    async fn start(command: impl FnOnce(SocketAddr, &TempDir) -> Command) -> Self {
        let (address, folder) = (SocketAddr::from((NODE, free_port())), TempDir::new().unwrap());
        let process = Process::spawn(command(address, &folder).current_dir(&folder));
        eventually("the sink to listen", async || tokio::net::TcpStream::connect(address).await).await;
        Self { address, process, _folder: folder }
    }

    /// With the scrape configuration from the examples, kept to one namespace.
    pub async fn prometheus(namespace: &str) -> Self {
        Self::start(|address, folder| {
            let access = format!("role: endpoints\n        kubeconfig_file: {}\n        namespaces: {{names: [{namespace}]}}", std::env::var("KUBECONFIG").unwrap());
            let config = include_str!("../../deploy/examples/prometheus/prometheus.yml").replace("role: endpoints", &access);
            std::fs::write(folder.path().join("config"), config).unwrap();
            command("prometheus", &format!("--config.file=config --storage.tsdb.path=data --web.enable-remote-write-receiver --web.listen-address={address}"))
        })
        .await
    }

    pub async fn prometheus_of_the_operator() -> Self {
        Self::start(|address, folder| {
            let discovery = json!({"role": "endpoints", "kubeconfig_file": std::env::var("KUBECONFIG").unwrap(), "namespaces": {"names": ["gnmic-system"]}});
            let only_metrics = json!({"source_labels": ["__meta_kubernetes_endpoint_port_name"], "regex": "metrics", "action": "keep"});
            let job = json!({"job_name": "operator", "scrape_interval": "1s", "honor_labels": true, "kubernetes_sd_configs": [discovery], "relabel_configs": [only_metrics]});
            std::fs::write(folder.path().join("config"), json!({"scrape_configs": [job]}).to_string()).unwrap();
            command("prometheus", &format!("--config.file=config --storage.tsdb.path=data --web.listen-address={address}"))
        })
        .await
    }

    pub async fn nats(password: &str) -> Self {
        Self::start(|address, _| {
            command("nats-server", &format!("-js -sd . -a {NODE} -p {} --user u --pass {password}", address.port()))
        })
        .await
    }

    pub async fn influxdb() -> Self {
        Self::start(|address, folder| {
            let config = format!(
                "reporting-enabled = false\nbind-address = '127.0.0.1:{}'\n[meta]\ndir = 'meta'\n[data]\ndir = 'data'\nwal-dir = 'wal'\n[http]\nbind-address = '{address}'\n",
                free_port()
            );
            std::fs::write(folder.path().join("config"), config).unwrap();
            command("influxd", "-config config")
        })
        .await
    }

    pub async fn otlp() -> Self {
        Self::start(|address, _| command("otlp-sink", &address.to_string())).await
    }

    pub async fn kafka() -> Self {
        Self::start(|address, folder| {
            let controller = format!("127.0.0.1:{}", free_port());
            let config = format!(
                "process.roles=broker,controller\nnode.id=1\nlog.dirs=data\ncontroller.quorum.voters=1@{controller}\n\
                 controller.listener.names=CONTROLLER\nlisteners=PLAINTEXT://{address},CONTROLLER://{controller}\n\
                 advertised.listeners=PLAINTEXT://{address}\noffsets.topic.replication.factor=1\noffsets.topic.num.partitions=1\n\
                 group.initial.rebalance.delay.ms=0\nlog.cleaner.enable=false\n"
            );
            std::fs::write(folder.path().join("config"), config).unwrap();
            let java = |class: &str| {
                // The lab's host name is in no hosts file.
                std::fs::write(folder.path().join("hosts"), "127.0.0.1 localhost\n").unwrap();
                let mut java = command("java", "-Xmx256m -XX:TieredStopAtLevel=1 -Djdk.net.hosts.file=hosts -cp");
                java.arg(format!("{}/kafka/*", std::env::var("LAB_CACHE").unwrap())).args(class.split(' ')).current_dir(folder);
                java
            };
            let formatted = java("kafka.tools.StorageTool format -c config -t MkU3OEVBNTcwNTJENDM2Qk").output().unwrap();
            assert!(formatted.status.success(), "{formatted:?}");
            java("kafka.Kafka config")
        })
        .await
    }

    pub async fn get(&self, route: &str) -> Value {
        let reply = async { http().get(format!("http://{}/{route}", self.address)).send().await?.json().await };
        reply.await.unwrap_or_default()
    }

    /// Puts a Service with the label `sink: <name>` in front of it, whose port 80 is named `main`.
    pub async fn expose(&self, site: &Site, name: &str) {
        let ports = json!([{"name": "decoy", "port": 81}, {"name": "main", "port": 80}]);
        site.apply(Service, name, json!({"metadata": {"labels": {"sink": name}}, "spec": {"ports": ports}})).await;
        let slice = json!({
            "apiVersion": "discovery.k8s.io/v1", "kind": "EndpointSlice", "addressType": "IPv4",
            "metadata": {"name": name, "namespace": site.name, "labels": {"kubernetes.io/service-name": name}},
            "ports": [{"name": "main", "port": self.address.port()}], "endpoints": [{"addresses": [NODE]}],
        });
        kubectl(&["apply", "--filename=-"], &slice.to_string()).unwrap();
    }
}

fn command(program: &str, arguments: &str) -> Command {
    let mut command = Command::new(program);
    command.args(arguments.split(' '));
    command
}
