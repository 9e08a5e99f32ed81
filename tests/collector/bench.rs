//! One collector, one Pusher and some devices.

use std::{net::Ipv4Addr, net::SocketAddr, process::Command, sync::Arc};

use fleet_cluster::{Assignment, ClusterMail, Contact, Dialling, Life, PodReport, PodState, Pushers};
use fleet_collector::{Config, Device, Equipment, Flows, Settings, Subscription, Wanted, WantedTarget};
use fleet_resources::cluster::Connections;
use fleet_simulator::DeviceInfo;
use fleet_supervision::{Address, Child, Supervisor};
use fleet_testkit::{Devices, Metrics, PASSWORD, Process, eventually, free_port, http};
use futures::FutureExt;
use serde_json::{Value, json};
use tempfile::TempDir;

pub const SECOND: u64 = 1_000_000_000;

pub struct Bench {
    pub devices: Devices,
    pub wanted: Wanted,
    pub collector: Process,
    pub folder: TempDir,
    pub dialling: Dialling,
    pub equipment: Equipment,
    pub tunnel: SocketAddr,
    restarts: i32,
    address: SocketAddr,
    scrape_port: u16,
    reports: Address<ClusterMail>,
    pusher: Option<(Address<Assignment>, Child)>,
    revision: u64,
    report: Option<PodReport>,
}

/// Runs a test in an actix system, which the Pusher needs.
pub fn with_bench(test: impl AsyncFnOnce(&mut Bench)) {
    actix::System::new().block_on(async {
        let mut bench = Bench::start().await;
        test(&mut bench).await;
        assert!(bench.collector.is_running(), "the collector crashed");
    });
}

fn spawn_collector(folder: &TempDir) -> Process {
    Process::spawn(Command::new("gnmic").args(["collector", "--config"]).arg(folder.path().join("config.yaml")))
}

pub fn settings() -> Settings {
    Settings {
        username: "admin".into(),
        password: PASSWORD.to_owned().into(),
        insecure: true,
        timeout: 3 * SECOND,
        retry_timer: 2 * SECOND,
        encoding: "JSON".into(),
        ..Settings::default()
    }
}

impl Bench {
    async fn start() -> Self {
        let (folder, address) = (TempDir::new().unwrap(), SocketAddr::from((Ipv4Addr::LOCALHOST, free_port())));
        let config = folder.path().join("config.yaml");
        let tunnel = SocketAddr::from((Ipv4Addr::LOCALHOST, free_port()));
        let servers = format!("api-server:\n  address: {address}\ntunnel-server:\n  address: {tunnel}\n");
        std::fs::write(&config, servers + "log: true\n").unwrap();
        let mut bench = Self {
            collector: spawn_collector(&folder),
            devices: Devices::start(Ipv4Addr::LOCALHOST.into()),
            wanted: Wanted::default(),
            scrape_port: free_port(),
            reports: Address::default(),
            pusher: None,
            revision: 0,
            restarts: 0,
            dialling: Connections::default().into(),
            report: None,
            equipment: Equipment::default(),
            tunnel,
            folder,
            address,
        };
        bench.set_output(
            "net/p/out",
            json!({"type": "prometheus", "listen": format!("127.0.0.1:{}", bench.scrape_port)}),
        );
        bench.subscribe("a", "/a");
        eventually("the collector", async || http().get(bench.url("healthz")).send().await).await;
        bench
    }

    fn url(&self, route: &str) -> String {
        format!("http://{}/api/v1/{route}", self.address)
    }

    pub fn flows(&mut self) -> &mut Flows {
        Arc::make_mut(&mut self.wanted.flows)
    }

    pub fn set_output(&mut self, key: &str, output: Value) {
        self.flows().outputs.insert(key.into(), serde_json::from_value(output).unwrap());
    }

    pub fn subscribe(&mut self, name: &str, path: &str) -> &mut Subscription {
        let subscription = Subscription {
            name: format!("net/p/{name}"),
            paths: vec![path.into()],
            mode: Subscription::STREAM.into(),
            stream_mode: "SAMPLE".into(),
            sample_interval: Some(SECOND),
            outputs: vec!["net/p/out".into()],
            ..Subscription::default()
        };
        let entry = self.flows().subscriptions.entry(subscription.name.as_str().into()).or_default();
        *entry = subscription;
        entry
    }

    /// Wants these devices, with every subscription that there is now.
    pub fn want(&mut self, devices: &[DeviceInfo], settings: Settings) {
        let (settings, subscriptions) =
            (Arc::new(settings), self.wanted.flows.subscriptions.keys().cloned().collect::<Arc<[_]>>());
        for DeviceInfo { name, address, .. } in devices {
            let device = Device::Known { address: address.to_string().into(), settings: Arc::clone(&settings) };
            self.wanted.targets.insert(
                format!("net/{name}").into(),
                WantedTarget { device, subscriptions: Arc::clone(&subscriptions) },
            );
        }
    }

    /// Hands what is wanted to the Pusher, starting one if there is none.
    pub fn assign(&mut self) {
        self.revision += 1;
        let start = || {
            Pushers {
                supervisor: Supervisor::default(),
                logins: Arc::default(),
                metrics: fleet_cluster::Metrics::register(&prometheus::Registry::new()).unwrap(),
            }
            .start("net", "pod-0".into(), 0, self.reports.clone())
        };
        let life = Life { address: self.address, uid: "uid".into(), restarts: self.restarts, after_kill: false };
        let pod = PodState::Up { life, access: None, equipment: self.equipment.clone() };
        self.pusher.get_or_insert_with(start).0.send(Assignment {
            revision: self.revision,
            pod,
            wanted: Some(self.wanted.clone()),
            dialling: self.dialling.clone(),
        });
    }

    /// Does what the kubelet does for a collector that has crashed.
    pub fn restart_collector(&mut self) {
        self.collector = spawn_collector(&self.folder);
        self.restarts += 1;
        self.assign();
    }

    pub fn stop_pusher(&mut self) {
        self.pusher = None;
    }

    pub fn report(&mut self) -> Option<&PodReport> {
        if let Some(ClusterMail::Pod(report)) = self.reports.receive().now_or_never().and_then(|mut mail| mail.pop()) {
            self.report = Some(report);
        }
        self.report.as_ref().filter(|report| report.revision == self.revision)
    }

    /// Assigns, and waits until the Pusher says that the collector has taken it all.
    pub async fn deliver(&mut self) {
        self.assign();
        let settled = async || {
            self.report()
                .map(|report| report.contact.clone())
                .filter(|it| *it == Contact::Settled)
                .ok_or(self.report.clone())
        };
        eventually("the pod to settle", settled).await;
    }

    /// Waits until a device's reported failure contains `words`, or with `None` until it is healthy.
    pub async fn until_reported(&mut self, device: &str, words: Option<&str>) {
        eventually(&format!("{device} to report {words:?}"), async || {
            let state = self
                .report()
                .and_then(|report| report.targets.get(format!("net/{device}").as_str()))
                .cloned()
                .unwrap_or_default();
            let failure = state.failed_reason.as_deref();
            if words.map_or(state.is_healthy(), |words| failure.is_some_and(|it| it.contains(words))) {
                Ok(())
            } else {
                Err(state)
            }
        })
        .await;
    }

    /// Sends all that is wanted in one apply, as the Go operator does.
    pub async fn apply_naively(&self) {
        self.post("config/apply", &json!(self.wanted.config(&Config::default(), &self.equipment))).await;
    }

    pub async fn post(&self, route: &str, body: &Value) {
        http().post(self.url(route)).json(body).send().await.unwrap().error_for_status().unwrap();
    }

    pub async fn get(&self, route: &str) -> Value {
        self.try_get(route).await.unwrap()
    }

    pub async fn try_get(&self, route: &str) -> reqwest::Result<Value> {
        http().get(self.url(route)).send().await?.json().await
    }

    pub async fn scrape(&self) -> Metrics {
        Metrics::scrape(&format!("http://127.0.0.1:{}/metrics", self.scrape_port)).await
    }
}
