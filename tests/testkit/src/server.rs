//! Real servers for Outputs to send to.

use std::{
    net::{IpAddr, SocketAddr},
    process::Command,
};

use axum::extract::RawQuery;
use fleet_resources::Kind::Service;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::net::{TcpListener, TcpStream};

use crate::{PASSWORD, Process, eventually, free_port, http, kubectl, site::Site};

pub struct Server {
    pub address: SocketAddr,
    pub process: Process,
    _folder: TempDir,
}

impl Server {
    /// Runs the command that `command` makes from the address, in a folder of its own, until it listens.
    async fn start(host: impl Into<IpAddr>, command: impl FnOnce(SocketAddr, &TempDir) -> Command) -> Self {
        let address = SocketAddr::new(host.into(), free_port());
        let folder = TempDir::new().unwrap();
        let process = Process::spawn(command(address, &folder).current_dir(&folder));
        eventually("the server to listen", async || TcpStream::connect(address).await).await;
        Self { address, process, _folder: folder }
    }

    /// It also takes remote writes.
    pub async fn prometheus(host: impl Into<IpAddr>, config: &str) -> Self {
        let server = Self::start(host, |address, folder| {
            std::fs::write(folder.path().join("config"), config).unwrap();
            let flags = "--config.file=config --storage.tsdb.path=data --web.enable-remote-write-receiver";
            command("prometheus", &format!("{flags} --web.listen-address={address}"))
        })
        .await;
        let ready = async || http().get(format!("http://{}/-/ready", server.address)).send().await?.error_for_status();
        eventually("Prometheus to be ready", ready).await;
        server
    }

    /// gNMIc's own gNMI server, with what it collects from `device` under the path `/a`.
    pub async fn gnmi(host: impl Into<IpAddr>, device: SocketAddr) -> Self {
        Self::start(host, |address, folder| {
            let config = json!({
                "targets": {"leaf": {"address": device, "insecure": true, "username": "admin", "password": PASSWORD}},
                "subscriptions": {"a": {"paths": ["/a"], "stream-mode": "sample", "sample-interval": "1s"}},
                "outputs": {"nowhere": {"type": "file", "filename": "/dev/null"}},
                "gnmi-server": {"address": address},
            });
            std::fs::write(folder.path().join("config.json"), config.to_string()).unwrap();
            command("gnmic", "--config config.json subscribe")
        })
        .await
    }

    /// It has JetStream, and the one user `u`.
    pub async fn nats(host: impl Into<IpAddr>, password: &str) -> Self {
        Self::start(host, |address, _| {
            command(
                "nats-server",
                &format!("-js -sd . -a {} -p {} --user u --pass {password}", address.ip(), address.port()),
            )
        })
        .await
    }

    /// It has the database `telemetry`. The second address is the one to write to.
    pub async fn influxdb(host: impl Into<IpAddr>) -> (Self, SocketAddr) {
        let server = Self::start(host, |address, folder| {
            let config = format!(
                "reporting-enabled = false\nbind-address = '127.0.0.1:{}'\n[meta]\ndir = 'meta'\n[data]\ndir = 'data'\nwal-dir = 'wal'\n[http]\nbind-address = '{address}'\n",
                free_port()
            );
            std::fs::write(folder.path().join("config"), config).unwrap();
            command("influxd", "-config config")
        })
        .await;
        let address = server.address;
        let create = http().post(format!("http://{address}/query?q=CREATE+DATABASE+telemetry"));
        create.send().await.unwrap().error_for_status().unwrap();
        // InfluxDB 1.6 lacks the write route of 1.8 and later. This changes the route, and not a byte of the data.
        let forward = async move |RawQuery(query): RawQuery, lines: String| {
            let query = query.unwrap_or_default().replace("bucket=", "db=");
            http().post(format!("http://{address}/write?{query}")).body(lines).send().await.unwrap().status()
        };
        let relay = TcpListener::bind((address.ip(), free_port())).await.unwrap();
        let for_writes = relay.local_addr().unwrap();
        let routes = axum::Router::new().route("/api/v2/write", axum::routing::post(forward));
        tokio::spawn(axum::serve(relay, routes).into_future());
        (server, for_writes)
    }

    /// It has the one user `default`, with no password. The second address is that of its HTTP interface.
    pub async fn clickhouse(host: impl Into<IpAddr>) -> (Self, SocketAddr) {
        let host = host.into();
        let for_queries = SocketAddr::new(host, free_port());
        let server = Self::start(host, |address, _| {
            // It serves for as long as its last query runs.
            let queries = "SYSTEM START LISTEN HTTP; SYSTEM START LISTEN TCP; \
                SELECT sleepEachRow(1) FROM system.numbers SETTINGS max_block_size = 1 FORMAT Null";
            // This build aborts when a handshake fails, so it is started again, and ends with the shell.
            let mut shell = Command::new("sh");
            shell.args(["-c", r#"while :; do setpriv --pdeathsig KILL python3 "$0" "$@"; done"#]);
            shell.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/../lab/clickhouse/serve.py"));
            shell.args(["--path=data", &format!("--listen_host={host}"), &format!("--query={queries}")]);
            shell.args([format!("--tcp_port={}", address.port()), format!("--http_port={}", for_queries.port())]);
            shell
        })
        .await;
        (server, for_queries)
    }

    pub async fn otlp(host: impl Into<IpAddr>) -> Self {
        Self::start(host, |address, _| command("otlp-sink", &address.to_string())).await
    }

    /// The broker sends its clients to `advertised`, or else to its own address.
    pub async fn kafka(host: impl Into<IpAddr>, advertised: Option<SocketAddr>) -> Self {
        Self::start(host, |address, folder| {
            let controller = format!("127.0.0.1:{}", free_port());
            let advertised = advertised.unwrap_or(address);
            let config = format!(
                "process.roles=broker,controller\nnode.id=1\nlog.dirs=data\ncontroller.quorum.voters=1@{controller}\n\
                 controller.listener.names=CONTROLLER\nlisteners=PLAINTEXT://{address},CONTROLLER://{controller}\n\
                 advertised.listeners=PLAINTEXT://{advertised}\noffsets.topic.replication.factor=1\noffsets.topic.num.partitions=1\n\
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
            "ports": [{"name": "main", "port": self.address.port()}], "endpoints": [{"addresses": [self.address.ip()]}],
        });
        kubectl(&["apply", "--filename=-"], &slice.to_string()).unwrap();
    }
}

fn command(program: &str, arguments: &str) -> Command {
    let mut command = Command::new(program);
    command.args(arguments.split(' '));
    command
}
