//! Planned work and lost pods, judged at the sink. These tests mostly wait, so they are a suite of their own.

mod failures;
mod rollouts;
mod scaling;
mod series;

use fleet_resources::Kind::{Output, Pod, Subscription};
use fleet_simulator::{DeviceSpec, Firmware};
use fleet_testkit::{
    Devices, Sink,
    site::{NODE, Site},
};
use serde_json::{Value, json};

pub use self::scaling::scale;

fn slow_login() -> Firmware {
    Firmware { login_millis: 100, ..Firmware::default() }
}

/// Streams a sample a second from each device, and returns once the sink has heard them all.
async fn stream(site: &Site, devices: usize, firmware: impl Fn(usize) -> Firmware) -> Sink {
    let spec = |number| DeviceSpec { firmware: firmware(number), ..Devices::spec(&format!("d{number:02}")) };
    site.targets(&site.devices.add(&(0..devices).map(spec).collect::<Vec<_>>()).await.unwrap(), "default").await;
    let sink = Sink::start(NODE);
    site.put(Output, "sink", sink.output()).await;
    site.put(Subscription, "a", json!({"paths": ["/a"], "sampleInterval": "1s"})).await;
    site.pipeline("p", json!({"outputs": {"outputRefs": ["sink"]}})).await;
    sink.until_heard(devices).await;
    site.until_ready().await;
    sink
}

/// A site whose Cluster has this spec, with devices that are slow to log in.
async fn fleet(name: &str, spec: Value, devices: usize) -> (Site, Sink) {
    let site = Site::with_cluster(name, spec).await;
    let sink = stream(&site, devices, |_| slow_login()).await;
    (site, sink)
}

async fn sorted_loads(site: &Site) -> Vec<usize> {
    let mut loads = site.loads().await;
    loads.sort_unstable();
    loads
}

async fn pod_count(site: &Site) -> usize {
    site.list(Pod).await.len()
}
