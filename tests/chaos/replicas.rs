//! Two operator processes with the chart's RBAC. They reach the API server through a line that can be cut.

use std::net::{Ipv4Addr, SocketAddr};

use fleet_testkit::{Operator, kubectl};
use serde_json::{Value, json};
use tempfile::NamedTempFile;
use tokio::{
    net::{TcpListener, TcpStream},
    sync::watch,
};

pub const USER: &str = "system:serviceaccount:gnmic-system:gnmic-fleet";

pub struct Replicas {
    pub operators: [Operator; 2],
    pub connected: watch::Sender<bool>,
    kubeconfig: NamedTempFile,
    /// The logs of those that have ended.
    logs: Vec<String>,
}

fn start(kubeconfig: &NamedTempFile) -> Operator {
    let program = std::env::var("LAB_OPERATOR").unwrap_or_else(|_| env!("CARGO_BIN_EXE_gnmic-fleet").to_owned());
    Operator::start(
        program,
        &["--leader-elect", "--allow-fault-injection", "--kubeconfig", kubeconfig.path().to_str().unwrap()],
    )
}

impl Replicas {
    pub async fn start() -> Self {
        let (connected, kubeconfig) = (watch::Sender::new(true), NamedTempFile::new().unwrap());
        let mut config: Value =
            serde_json::from_str(&kubectl(&["config", "view", "--raw", "--output=json"], "").unwrap()).unwrap();
        let token =
            kubectl(&["create", "token", "gnmic-fleet", "--namespace=gnmic-system", "--duration=24h"], "").unwrap();
        config["clusters"][0]["cluster"]["server"] = json!(format!("https://{}", line(connected.subscribe()).await));
        config["users"][0]["user"] = json!({"token": token.trim()});
        config["contexts"][0]["context"]["namespace"] = json!("gnmic-system");
        std::fs::write(&kubeconfig, config.to_string()).unwrap();
        Self { operators: [start(&kubeconfig), start(&kubeconfig)], connected, kubeconfig, logs: Vec::new() }
    }

    /// Replaces those that have ended, as a Deployment would.
    pub fn revive(&mut self) {
        for operator in &mut self.operators {
            if !operator.process.is_running() {
                self.logs.push(std::mem::replace(operator, start(&self.kubeconfig)).process.output());
            }
        }
    }

    /// A frozen one does not say.
    pub async fn leader(&self) -> Option<&Operator> {
        for operator in self.operators.iter().filter(|operator| !operator.process.is_stopped()) {
            if operator.leads().await {
                return Some(operator);
            }
        }
        None
    }

    /// What the logs show that the faults came to.
    pub async fn history(&self) -> String {
        let all =
            self.logs.iter().cloned().chain(self.operators.iter().map(|it| it.process.output())).collect::<String>();
        let leader = self.leader().await.map(|leader| leader.process.output()).unwrap_or_default();
        let count = |words| all.matches(words).count();
        format!(
            "{} leaders, {} lost Leases, {} actor restarts ({} in the last leader), {} expired watches, {} throttled calls",
            count(" leading"),
            count("lost the Lease"),
            count("the actor crashed"),
            leader.matches("the actor crashed").count(),
            count("too old"),
            count("Too many requests"),
        )
    }
}

async fn line(connected: watch::Receiver<bool>) -> SocketAddr {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.unwrap();
    let address = listener.local_addr().unwrap();
    tokio::spawn(async move {
        loop {
            let (mut client, mut connected) = (listener.accept().await.unwrap().0, connected.clone());
            tokio::spawn(async move {
                let mut server = TcpStream::connect("127.0.0.1:6443").await?;
                client.set_nodelay(true).and(server.set_nodelay(true))?;
                tokio::select! {
                    _ = connected.wait_for(|connected| !connected) => Ok(()),
                    copied = tokio::io::copy_bidirectional(&mut client, &mut server) => copied.map(drop),
                }
            });
        }
    });
    address
}
