//! Scaling, judged at the sink.

use std::collections::{BTreeMap, BTreeSet};

use fleet_resources::Kind::{Cluster, Output, Pod, Subscription};
use fleet_simulator::{DeviceSpec, Firmware};
use fleet_testkit::{
    Devices, Sink,
    site::{NODE, Site},
    until_equal,
};
use serde_json::json;

/// Streams a sample a second from devices that are slow to log in. Those in `single` take one session only.
async fn fleet(name: &str, devices: usize, single: &[usize]) -> (Site, Sink) {
    let site = Site::new(name, 1).await;
    let spec = |number| {
        let firmware =
            Firmware { login_millis: 100, max_streams: single.contains(&number).then_some(1), ..Firmware::default() };
        DeviceSpec { firmware, ..Devices::spec(&format!("d{number:02}")) }
    };
    site.targets(&site.devices.add(&(0..devices).map(spec).collect::<Vec<_>>()).await.unwrap(), "default").await;
    let sink = Sink::start(NODE);
    site.put(Output, "sink", sink.output()).await;
    site.put(Subscription, "a", json!({"paths": ["/a"], "sampleInterval": "1s"})).await;
    site.pipeline("p", json!({"outputs": {"outputRefs": ["sink"]}})).await;
    sink.until_heard(devices).await;
    site.until_ready().await;
    (site, sink)
}

/// Returns how many Targets moved, and the most devices that had two streams at one time.
pub async fn scale(site: &Site, loads: &[usize]) -> (usize, usize) {
    let before = site.devices.open().await;
    let collectors = site.collectors().await;
    site.kubectl(&["scale", "cluster/c", &format!("--replicas={}", loads.len())]);
    let mut most_doubled = 0;
    until_equal("the loads", loads, async || {
        let streams = site.devices.open().await;
        let devices: BTreeSet<_> = streams.iter().map(|stream| &stream.device).collect();
        most_doubled = most_doubled.max(streams.len() - devices.len());
        let mut loads = site.loads().await;
        loads.sort_unstable();
        loads
    })
    .await;
    until_equal("the pods", loads.len(), async || site.list(Pod).await.len()).await;
    site.until_ready().await;
    let remaining = site.collectors().await;
    assert!(remaining.iter().zip(&collectors).all(|(now, before)| now == before), "a remaining pod restarted");
    let after = site.devices.open().await;
    (before.iter().filter(|stream| !after.contains(stream)).count(), most_doubled)
}

#[tokio::test]
async fn scaling_either_way_loses_no_sample_and_moves_the_fewest_targets_a_few_at_a_time() {
    let (site, sink) = fleet("overlap", 60, &[]).await;
    for (loads, fewest) in [(&[20, 20, 20][..], 40), (&[30, 30], 20), (&[60], 30)] {
        let (moved, most_doubled) = scale(&site, loads).await;
        assert_eq!(moved, fewest);
        assert!(most_doubled < fewest, "{most_doubled} of {fewest} devices streamed twice");
        sink.assert_complete(60).await;
    }
}

#[tokio::test]
async fn a_device_that_takes_one_session_stops_first_and_the_others_lose_nothing() {
    let (site, sink) = fleet("one-session", 8, &[7]).await;
    assert_eq!(scale(&site, &[4, 4]).await.0, 4);
    sink.until_heard(8).await;
    sink.until_heard(8).await;
    let mut losses = sink.losses();
    losses.remove("one-session/d07");
    assert_eq!(losses, BTreeMap::new());
}

#[tokio::test]
async fn stopping_first_never_doubles_a_stream_and_costs_each_device_only_its_own_login() {
    let (site, sink) = fleet("stop-first", 60, &[]).await;
    site.patch(Cluster, "c", json!({"spec": {"targetDistribution": {"handover": "StopFirst"}}})).await;
    assert_eq!(scale(&site, &[30, 30]).await, (30, 0));
    sink.until_heard(60).await;
    // All at once, the last of them would wait for three seconds of logins.
    let losses = sink.losses();
    assert!(losses.values().all(|lost| *lost <= 1), "{losses:?}");
}
