//! One collector, one Pusher and some devices.

use std::{net::Ipv4Addr, net::SocketAddr, process::Command, sync::Arc, time::Duration};

use fleet_collector::{Config, desired_config, instrument_outputs};
use fleet_model::{
    Uid, Version,
    activity::{Activity, PodName},
    assignment::{Assignment, DesiredPodState, DesiredTarget, DialSettings, PodReport, SyncState},
    config::{Settings, SharedConfig, Subscription},
    health::{Cause, TargetHealth},
    mail::PlacerMail,
    plan::Connection,
    pod::{Collector, CollectorInstance, Exit, Pod, PodCapabilities, PodState},
};
use fleet_pusher::{PusherContext, PusherMetrics, SinkChecks};
use fleet_simulator::DeviceInfo;
use fleet_supervision::{Address, Child, Supervisor, Tenure};
use fleet_testkit::{Devices, Metrics, PASSWORD, Process, eventually, free_port, http};
use futures::FutureExt;
use serde_json::{Value, json};
use tempfile::TempDir;

pub const SECOND: u64 = 1_000_000_000;

pub struct Bench {
    pub devices: Devices,
    pub desired: DesiredPodState,
    pub collector: Process,
    pub folder: TempDir,
    pub dialling: DialSettings,
    pub capabilities: PodCapabilities,
    pub tunnel: SocketAddr,
    pub address_for_pusher: SocketAddr,
    pub template: &'static str,
    pub tenure: Tenure,
    pub activity: Activity,
    restarts: i32,
    address: SocketAddr,
    scrape_port: u16,
    reports: Address<PlacerMail>,
    supervisor: Supervisor,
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
        assert_eq!(bench.supervisor.stats("Pusher", None).restarts, 0, "the Pusher panicked");
    });
}

pub fn spawn_collector(folder: &TempDir) -> Process {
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
        let folder = TempDir::new().unwrap();
        let address = SocketAddr::from((Ipv4Addr::LOCALHOST, free_port()));
        let config = folder.path().join("config.yaml");
        let tunnel = SocketAddr::from((Ipv4Addr::LOCALHOST, free_port()));
        let servers =
            format!("api-server:\n  address: {address}\n  enable-metrics: true\ntunnel-server:\n  address: {tunnel}\n");
        std::fs::write(&config, servers + "log: true\n").unwrap();
        let mut bench = Self {
            collector: spawn_collector(&folder),
            devices: Devices::start(Ipv4Addr::LOCALHOST.into()),
            desired: DesiredPodState::default(),
            scrape_port: free_port(),
            reports: Address::default(),
            pusher: None,
            revision: 0,
            address_for_pusher: address,
            template: "first",
            tenure: Tenure::default(),
            activity: Activity::default(),
            restarts: 0,
            dialling: DialSettings { handshake_first: true, per_second: None, login_timeout: Duration::from_secs(20) },
            report: None,
            capabilities: PodCapabilities { version: Some(Version::TESTED), ..PodCapabilities::default() },
            supervisor: Supervisor::default(),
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

    pub fn shared(&mut self) -> &mut SharedConfig {
        Arc::make_mut(&mut self.desired.shared)
    }

    pub fn set_output(&mut self, key: &str, output: Value) {
        self.shared().outputs.insert(key.into(), serde_json::from_value(output).unwrap());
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
        let entry = self.shared().subscriptions.entry(subscription.name.as_str().into()).or_default();
        *entry = subscription;
        entry
    }

    /// Wants these devices, with every subscription that there is now.
    pub fn want(&mut self, devices: &[DeviceInfo], settings: Settings) {
        let settings = Arc::new(settings);
        let subscriptions: Arc<[_]> = self.desired.shared.subscriptions.keys().cloned().collect();
        for DeviceInfo { name, address, .. } in devices {
            let connection = Connection::new(address.to_string().into(), Arc::clone(&settings));
            let target = DesiredTarget { connection, subscriptions: Arc::clone(&subscriptions), last_known: None };
            self.desired.targets.insert(format!("net/{name}").as_str().into(), target);
        }
    }

    /// Hands what is desired to the Pusher, starting one if there is none.
    pub fn assign(&mut self) {
        self.revision += 1;
        let mut desired = self.desired.clone();
        instrument_outputs(Arc::make_mut(&mut desired.shared));
        let start = || {
            let context = PusherContext {
                supervisor: self.supervisor.clone(),
                breaker: Arc::default(),
                sink_checks: SinkChecks::default(),
                activity: self.activity.clone(),
                tenure: self.tenure.clone(),
                metrics: PusherMetrics::register(&prometheus::Registry::new()).unwrap(),
            };
            let pod = PodName { namespace: "net".into(), cluster: "c".into(), pod: "pod-0".into() };
            context.start(pod, 0, Arc::default(), self.reports.clone())
        };
        let instance = CollectorInstance {
            address: self.address_for_pusher,
            pod_uid: Uid::new("uid"),
            restarts: self.restarts,
            previous_exit: (self.restarts > 0).then_some(Exit::Crashed),
            template: self.template.into(),
        };
        let collector = Collector { instance, access: None, capabilities: self.capabilities.clone() };
        self.pusher.get_or_insert_with(start).0.send(Assignment {
            revision: self.revision,
            pod: Pod::new("pod-0".into(), PodState::Up(Arc::new(collector))),
            hold: false,
            desired: Some(desired),
            dialling: self.dialling,
        });
    }

    /// Does what the kubelet does for a collector that has crashed.
    pub fn restart_collector(&mut self) {
        self.collector.stop();
        self.collector = spawn_collector(&self.folder);
        self.restarts += 1;
        self.assign();
    }

    pub fn stop_pusher(&mut self) {
        self.pusher = None;
    }

    pub fn report(&mut self) -> Option<&PodReport> {
        for mail in self.reports.receive().now_or_never().into_iter().flatten() {
            if let PlacerMail::Pod(report) = mail {
                self.report = Some(report);
            }
        }
        self.report.as_ref().filter(|report| report.revision == self.revision)
    }

    /// Assigns, and waits until the Pusher says that the collector has taken it all.
    pub async fn deliver(&mut self) {
        self.assign();
        let settled = async || {
            self.report()
                .map(|report| report.sync.clone())
                .filter(|it| *it == SyncState::Synced)
                .ok_or(self.report.clone())
        };
        eventually("the pod to settle", settled).await;
    }

    /// Waits until a device is reported to fail for this cause, or with `None` until all its streams flow.
    pub async fn until_reported(&mut self, device: &str, cause: Option<Cause>) -> Arc<TargetHealth> {
        eventually(&format!("{device} to report {cause:?}"), async || {
            let health = self.health(device);
            if cause.map_or(health.is_flowing(), |cause| health.cause() == Some(cause)) {
                Ok(health)
            } else {
                Err(health)
            }
        })
        .await
    }

    pub fn health(&mut self, device: &str) -> Arc<TargetHealth> {
        self.report()
            .and_then(|report| report.targets.get(format!("net/{device}").as_str()))
            .cloned()
            .unwrap_or_default()
    }

    /// Sends all that is wanted in one apply, as the Go operator does.
    pub async fn apply_naively(&self) {
        self.post("config/apply", &json!(self.config())).await;
    }

    pub fn config(&self) -> Config {
        desired_config(&self.desired, &Config::default(), &self.capabilities)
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

    /// The collector's own metrics.
    pub async fn metrics(&self) -> Metrics {
        Metrics::scrape(&format!("http://{}/metrics", self.address)).await
    }

    pub async fn scrape(&self) -> Metrics {
        Metrics::scrape(&format!("http://127.0.0.1:{}/metrics", self.scrape_port)).await
    }
}
