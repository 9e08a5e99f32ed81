//! From one new Target to its stream. Each sample is paired with one of the floor, under the same load.

use std::{
    process::Command,
    time::{Duration, SystemTime},
};

use fleet_resources::Kind::Target;
use fleet_testkit::{Devices, Namespace, Process, free_port, site::NODE};
use futures::{StreamExt, TryStreamExt, stream::BoxStream};
use kube::api::{DynamicObject, WatchEvent, WatchParams};
use serde_json::json;
use tempfile::TempDir;
use tokio::{sync::Mutex, time::sleep};

use crate::{
    bare::{self, Collector},
    figures::{Sheet, median},
    network::first_stream,
};

pub const SAMPLES: usize = 31;
/// Lets the work for one sample end before the next begins.
const PAUSE: Duration = Duration::from_millis(200);

pub struct Probe<'a> {
    namespace: &'a Namespace,
    devices: Devices,
    /// The floor's own, since the operator would undo a change to one of its pods.
    collector: Collector,
    /// Of the floor's Targets, which no Pipeline selects.
    events: Mutex<BoxStream<'static, kube::Result<WatchEvent<DynamicObject>>>>,
    _process: (Process, TempDir),
}

impl<'a> Probe<'a> {
    pub async fn start(namespace: &'a Namespace) -> Self {
        let folder = TempDir::new().unwrap();
        let address = format!("127.0.0.1:{}", free_port());
        let config = folder.path().join("config.yaml");
        std::fs::write(&config, format!("api-server:\n  address: {address}\n")).unwrap();
        let process = Process::spawn(Command::new("gnmic").args(["collector", "--config"]).arg(config));
        let devices = Devices::start(NODE.into());
        let collector = Collector::prepare(&address).await;
        let api = Namespace::open(&namespace.name).await.api(Target);
        let watch = api.watch(&WatchParams::default().labels("role=unselected").disable_bookmarks(), "0").await;
        Self { namespace, devices, collector, events: Mutex::new(watch.unwrap().boxed()), _process: (process, folder) }
    }

    /// Adds [`SAMPLES`] streaming Targets.
    pub async fn measure(&self, load: &str, sheet: &mut Sheet) {
        let mut operator = Vec::new();
        let mut floor = Vec::new();
        for sample in 0..SAMPLES {
            operator.push(self.through_operator(&format!("{load}-{sample}")).await);
            sleep(PAUSE).await;
            floor.push(self.bare(&format!("{load}-{sample}-bare")).await);
            sleep(PAUSE).await;
        }
        sheet.note(&format!("{load} ms"), median(operator));
        sheet.note(&format!("{load} floor ms"), median(floor));
    }

    async fn create(&self, name: &str, role: &str, address: &str) {
        let target =
            json!({"metadata": {"labels": {"role": role}}, "spec": {"address": address, "profile": "default"}});
        bare::create(self.namespace, name, target).await;
    }

    async fn through_operator(&self, name: &str) -> f64 {
        let address = self.devices.add_one(Devices::spec(name)).await.address.to_string();
        let started = SystemTime::now();
        self.create(name, "leaf", &address).await;
        first_stream(&self.devices, name, started).await
    }

    async fn bare(&self, name: &str) -> f64 {
        let address = self.devices.add_one(Devices::spec(name)).await.address.to_string();
        let started = SystemTime::now();
        let deliver = async {
            self.events.lock().await.try_next().await.unwrap().unwrap();
            self.collector.add(name, &address).await;
        };
        tokio::join!(self.create(name, "unselected", &address), deliver);
        first_stream(&self.devices, name, started).await
    }
}
