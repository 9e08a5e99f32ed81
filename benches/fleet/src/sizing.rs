//! What one collector needs for an amount of data.

use std::time::Duration;

use fleet_resources::Kind::{Cluster, Output, Subscription};
use fleet_simulator::Firmware;
use fleet_testkit::{
    Metrics, Sink,
    site::{NODE, Site},
    until_equal,
};
use serde_json::json;
use tokio::time::{Instant, interval};

use crate::{events::add_devices, figures::Sheet, stage};

/// The type of the Output, and the leaves that each device sends every [`INTERVAL_SECONDS`].
pub const CASES: [(&str, usize); 4] = [("prometheus", 50), ("prometheus", 200), ("prometheus", 400), ("tcp", 200)];
pub const INTERVAL_SECONDS: usize = 10;
const SECONDS: u32 = 45;
const SCRAPE_SECONDS: u32 = 15;

pub async fn measure(devices: usize, sheet: &mut Sheet) {
    let _operator = stage::operator();
    for (type_, leaves) in CASES {
        let site = Site::new(&format!("{type_}-{leaves}"), 1).await;
        let sink = Sink::start(NODE);
        add_devices(&site, devices, &Firmware { extra_leaves: leaves - 1, leaf_names: 10, ..Firmware::default() })
            .await;
        site.put(Subscription, "a", json!({"paths": ["/a"], "sampleInterval": format!("{INTERVAL_SECONDS}s")})).await;
        site.put(Output, "out", if type_ == "tcp" { sink.output() } else { json!({"type": type_}) }).await;
        site.pipeline("p", json!({"outputs": {"outputRefs": ["out"]}})).await;
        site.until_ready_targets(devices).await;

        let series = (type_ == "prometheus").then_some(devices * leaves);
        let ((millicores, mebibytes), ()) = tokio::join!(watch(&site), scrape(&site, series));
        sheet.note(&format!("{type_} {leaves} mCPU"), millicores);
        sheet.note(&format!("{type_} {leaves} MiB"), mebibytes);
        site.delete(Cluster, "c").await;
        until_equal("the streams", 0, async || site.devices.open().await.len()).await;
    }
}

/// Returns the collector's mean CPU and its largest memory.
async fn watch(site: &Site) -> (f64, f64) {
    let url = format!("http://{}:7890/metrics", site.pod_ips().await[0]);
    let mut ticks = interval(Duration::from_secs(1));
    let mut readings = Vec::new();
    for _ in 0..=SECONDS {
        ticks.tick().await;
        let metrics = Metrics::scrape(&url).await.0;
        let value = |name| metrics.iter().find_map(|line| line.strip_prefix(name)?.parse::<f64>().ok()).unwrap();
        readings.push((Instant::now(), value("process_cpu_seconds_total "), value("process_resident_memory_bytes ")));
    }
    let (first, last) = (readings[0], readings[readings.len() - 1]);
    let peak = readings.iter().map(|(_, _, bytes)| *bytes).fold(0.0, f64::max);
    ((last.1 - first.1) / (last.0 - first.0).as_secs_f64() * 1e3, peak / f64::from(1 << 20))
}

async fn scrape(site: &Site, series: Option<usize>) {
    let Some(series) = series else { return };
    let mut ticks = interval(Duration::from_secs(SCRAPE_SECONDS.into()));
    let mut scraped = 0;
    for _ in 0..SECONDS / SCRAPE_SECONDS {
        ticks.tick().await;
        scraped = site.scrape("p", "out").await.0.len();
    }
    assert_eq!(scraped, series);
}
