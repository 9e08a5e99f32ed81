//! What planned work and a crash cost at the sink, with devices that are slow to log in.

use fleet_resources::Kind::{Cluster, Output, Pod, Subscription};
use fleet_simulator::{DeviceSpec, Firmware};
use fleet_testkit::{
    Devices, Sink, condition, eventually_within, lab,
    site::{NODE, Site},
};
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::{figures::Sheet, network::PATIENCE, stage};

/// The events that must lose nothing, and then those that cannot but lose something.
pub const PLANNED: [&str; 4] = ["Rollout", "Eviction", "Scaling from 4 to 5 pods", "Scaling from 5 to 4 pods"];
pub const ABRUPT: [&str; 2] = ["Crash of one collector", "Plain StatefulSet rollout"];
const PODS: usize = 4;

/// Devices with this firmware, as Targets of the site.
pub async fn add_devices(site: &Site, count: usize, firmware: &Firmware) {
    let spec = |number| DeviceSpec { firmware: firmware.clone(), ..Devices::spec(&format!("d{number}")) };
    site.targets(&site.devices.add(&(0..count).map(spec).collect::<Vec<_>>()).await.unwrap(), "default").await;
}

struct Fleet {
    site: Site,
    sink: Sink,
    devices: usize,
}

impl Fleet {
    async fn start(pods: usize, devices: usize, firmware: &Firmware, interval: &str) -> Self {
        let fleet = Self { site: Site::new("net", pods).await, sink: Sink::start(NODE), devices };
        add_devices(&fleet.site, devices, firmware).await;
        fleet.site.put(Output, "sink", fleet.sink.output()).await;
        fleet.site.put(Subscription, "a", json!({"paths": ["/a"], "sampleInterval": interval})).await;
        fleet.site.pipeline("p", json!({"outputs": {"outputRefs": ["sink"]}})).await;
        fleet.until_settled(&[]).await;
        fleet
    }

    /// Waits until these collectors have gone, the Cluster is Ready, and each device has one stream on even pods.
    async fn until_settled(&self, old: &[(Value, Value)]) {
        eventually_within(PATIENCE, "the fleet to settle", async || {
            let cluster = self.site.get(Cluster, "c").await;
            let ready = condition(&cluster, "Ready");
            if ready["status"] != "True" || ready["observedGeneration"] != cluster["metadata"]["generation"] {
                return Err(ready);
            }
            let loads = self.site.loads().await;
            let is_even = loads.iter().all(|load| *load == self.devices / loads.len());
            let is_replaced = !self.site.collectors().await.iter().any(|collector| old.contains(collector));
            if is_even && is_replaced { Ok(()) } else { Err(json!(loads)) }
        })
        .await;
    }

    /// Notes the time that an event takes until the fleet has settled, and the samples that it loses.
    async fn measure(&self, name: &str, sheet: &mut Sheet, event: impl Future<Output = ()>) {
        self.sink.forget();
        self.sink.until_heard(self.devices).await;
        let started = Instant::now();
        event.await;
        sheet.note(&format!("{name} s"), started.elapsed().as_secs_f64());
        self.sink.until_heard(self.devices).await;
        let losses = self.sink.losses();
        sheet.note(&format!("{name} lost"), losses.values().sum::<u64>() as f64);
        sheet.note(&format!("{name} worst"), losses.into_values().max().unwrap_or_default() as f64);
    }

    async fn roll_out(&self) {
        let old = self.site.collectors().await;
        self.site.kubectl(&["rollout", "restart", "statefulset/gnmic-c"]);
        self.until_settled(&old).await;
    }

    async fn evict(&self) {
        let old = self.site.collectors().await;
        self.site.evict("gnmic-c-0").unwrap();
        self.until_settled(&old[..1]).await;
    }

    async fn scale(&self, replicas: usize) {
        self.site.patch(Cluster, "c", json!({"spec": {"replicas": replicas}})).await;
        self.until_settled(&[]).await;
    }

    async fn crash(&self) {
        let old = self.site.collectors().await;
        assert!(lab::signal_collector(&self.site.get(Pod, "gnmic-c-0").await, "SIGKILL"));
        self.until_settled(&old[..1]).await;
    }

    /// Makes the Targets of a lost pod wait for it.
    async fn disable_failover(&self) {
        self.site.patch(Cluster, "c", json!({"spec": {"targetDistribution": {"failoverAfter": "1h"}}})).await;
        self.until_settled(&[]).await;
    }

    /// Does what the strategy `RollingUpdate` does to pods without a hook or a gate.
    async fn roll_out_plainly(&self) {
        let old = self.site.collectors().await;
        for (ordinal, (uid, _)) in old.iter().enumerate().rev() {
            let name = format!("gnmic-c-{ordinal}");
            self.site.kubectl(&["delete", "pod", &name, "--grace-period=1", "--wait=false"]);
            eventually_within(PATIENCE, "the new pod to listen", async || {
                let pod = self.site.get(Pod, &name).await;
                let listens = pod["metadata"]["uid"] != *uid && condition(&pod, "ContainersReady")["status"] == "True";
                listens.then_some(()).ok_or(())
            })
            .await;
        }
        self.until_settled(&old).await;
    }
}

pub async fn measure(devices: usize, sheet: &mut Sheet) {
    let _operator = stage::operator();
    let firmware = Firmware { login_millis: 200, extra_leaves: 199, leaf_names: 10, ..Firmware::default() };
    let fleet = Fleet::start(PODS, devices, &firmware, "10s").await;
    fleet.measure(PLANNED[0], sheet, fleet.roll_out()).await;
    fleet.measure(PLANNED[1], sheet, fleet.evict()).await;
    fleet.measure(PLANNED[2], sheet, fleet.scale(PODS + 1)).await;
    fleet.measure(PLANNED[3], sheet, fleet.scale(PODS)).await;
    fleet.measure(ABRUPT[0], sheet, fleet.crash()).await;
    fleet.disable_failover().await;
    fleet.measure(ABRUPT[1], sheet, fleet.roll_out_plainly()).await;
}

/// With a sample a second, the samples that a device loses are the seconds for which it is silent.
pub async fn measure_crash(devices: usize, sheet: &mut Sheet) {
    let _operator = stage::operator();
    let fleet = Fleet::start(6, devices, &Firmware { login_millis: 300, ..Firmware::default() }, "1s").await;
    fleet.measure("together", sheet, fleet.crash()).await;
    fleet.disable_failover().await;
    fleet.measure("alone", sheet, fleet.crash()).await;
}
