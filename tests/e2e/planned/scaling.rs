//! Scaling, judged at the sink.

use std::collections::{BTreeMap, BTreeSet};

use fleet_resources::Kind::Pod;
use fleet_simulator::Firmware;
use fleet_testkit::{site::Site, until_equal};
use serde_json::json;

use super::{fleet, slow_login, stream};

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
    let (site, sink) = fleet("overlap", json!({}), 60).await;
    for (loads, fewest) in [(&[20, 20, 20][..], 40), (&[30, 30], 20), (&[60], 30)] {
        let (moved, most_doubled) = scale(&site, loads).await;
        assert_eq!(moved, fewest);
        assert!(most_doubled < fewest, "{most_doubled} of {fewest} devices streamed twice");
        sink.assert_complete(60).await;
    }
}

#[tokio::test]
async fn a_device_that_takes_one_session_stops_first_and_the_others_lose_nothing() {
    let site = Site::new("one-session", 1).await;
    let sink = stream(&site, 8, |number| Firmware { max_streams: (number == 7).then_some(1), ..slow_login() }).await;
    assert_eq!(scale(&site, &[4, 4]).await.0, 4);
    sink.until_heard(8).await;
    sink.until_heard(8).await;
    let mut losses = sink.losses();
    losses.remove("one-session/d07");
    assert_eq!(losses, BTreeMap::new());
}

#[tokio::test]
async fn stopping_first_never_doubles_a_stream_and_costs_each_device_only_its_own_login() {
    let (site, sink) = fleet("stop-first", json!({"targetDistribution": {"handover": "StopFirst"}}), 60).await;
    assert_eq!(scale(&site, &[30, 30]).await, (30, 0));
    sink.until_heard(60).await;
    // All at once, the last of them would wait for three seconds of logins.
    let losses = sink.losses();
    assert!(losses.values().all(|lost| *lost <= 1), "{losses:?}");
}
