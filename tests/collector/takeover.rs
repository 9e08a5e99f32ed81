//! A collector as the Go operator leaves it.

use std::{num::NonZeroU32, time::Duration};

use fleet_model::config::RELAY_OUTPUT;
use fleet_testkit::{holds_for, until_equal};
use serde_json::json;

use crate::{
    bench::{settings, with_bench},
    tunnels::policy,
};

#[test]
fn devices_that_dialled_out_keep_their_streams_and_lose_those_of_other_pipelines() {
    with_bench(async |bench| {
        bench.capabilities.made_by_go_operator = true;
        bench.subscribe("b", "/b");
        let mut config = json!(bench.config());
        // One key sorts before ours, and one after.
        config["tunnel-target-matches"] =
            json!({"a/cpe": {"id": "^cpe", "config": settings()}, "net/all": {"type": "GNMI", "config": settings()}});
        bench.post("config/apply", &config).await;
        // More than the collector's queue holds, in waves that it can take.
        for (wave, prefix) in [(1, "cpe"), (2, "leaf"), (3, "spine")] {
            bench.dial_in((0..50).map(|number| format!("{prefix}{number}"))).await;
            bench.devices.until(&[("/a /b", wave * 50)]).await;
        }
        let mut streams = bench.devices.open().await;

        bench.admit(&[policy("all", "", &["a"], settings()), policy("cpe", "^cpe", &["b"], settings())]).await;
        streams.retain(|stream| stream.device.starts_with("cpe") || stream.paths[0].path == "/a");
        bench.devices.until(&[("/a /b", 50), ("/a", 100)]).await;
        bench.until_dialled_in("all", 150, 150).await;
        let matches = bench.get("config").await["tunnel-target-matches"].take();
        assert!(matches.as_object().unwrap().keys().all(|key| !key.contains('/')), "{matches}");

        bench.subscribe("of-another-pipeline", "/c");
        bench.deliver().await;
        holds_for(1, "whether the streams are those from before", true, async || bench.devices.open().await == streams)
            .await;
    });
}

#[test]
fn streams_under_the_keys_of_v0_3_0_run_until_their_one_paced_reconnect() {
    with_bench(async |bench| {
        bench.capabilities.made_by_go_operator = true;
        let devices = bench.devices.add_many("d", 4).await;
        bench.want(&devices, settings());
        let mut config = json!(bench.config());
        config["tunnel-target-matches"] = json!({"net/all": {"config": settings()}});
        bench
            .post("config/apply", &serde_json::from_str(&config.to_string().replace("net/p/a", "net/a")).unwrap())
            .await;
        bench.dial_in((0..8).map(|number| format!("cpe{number}"))).await;
        let old = bench.devices.until(&[("/a", 12)]).await;

        bench.dialling.per_second = NonZeroU32::new(2);
        bench.capabilities.tunnel = true;
        bench.desired.policies = [policy("all", "", &["a"], settings())].into();
        bench.assign();
        until_equal("the streams from before", 0, async || {
            let open = bench.devices.open().await;
            assert!(open.len() >= 6, "only {} devices stream", open.len());
            open.iter().filter(|stream| old.contains(stream)).count()
        })
        .await;
        let starts = bench.devices.until(&[("/a", 12)]).await.into_iter().map(|stream| stream.started);
        let starts: Vec<_> = starts.collect();
        let span = starts.iter().max().unwrap().duration_since(*starts.iter().min().unwrap()).unwrap();
        assert!(span > Duration::from_secs(2), "{span:?}");
        bench.deliver().await;
        let subscriptions =
            async || json!(bench.get("config/subscriptions").await.as_object().unwrap().keys().collect::<Vec<_>>());
        until_equal("the subscriptions", json!(["net/p/a"]), subscriptions).await;
        assert!(bench.devices.devices().await.unwrap().iter().all(|device| device.streams_opened == 2));
    });
}

#[test]
fn a_gnmi_port_restarts_no_stream_in_a_pod_that_has_no_relay() {
    with_bench(async |bench| {
        bench.capabilities.made_by_go_operator = true;
        let devices = bench.devices.add_many("d", 2).await;
        bench.want(&devices, settings());
        bench.apply_naively().await;
        let streams = bench.devices.until(&[("/a", 2)]).await;
        bench.subscribe("a", "/a").outputs.push(RELAY_OUTPUT.into());
        bench.deliver().await;
        assert_eq!(bench.devices.open().await, streams);
    });
}
