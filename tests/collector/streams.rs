//! Streams of real routers: those that go mute, and those that are refused for each cause.

use std::sync::Arc;

use fleet_model::{
    config::Subscription,
    health::{Cause, StreamState, TargetState},
};
use fleet_simulator::{Change, DeviceSpec, Firmware};
use fleet_testkit::{Devices, eventually, holds_for, until_equal};

use crate::bench::{Bench, SECOND, settings, with_bench};

async fn add(bench: &mut Bench, name: &str, firmware: Firmware) {
    let device = bench.devices.add_one(DeviceSpec { firmware, ..Devices::spec(name) }).await;
    bench.want(&[device], settings());
}

fn state(bench: &mut Bench, device: &str, subscription: &str) -> Option<StreamState> {
    Some(bench.health(device).streams.get(format!("net/p/{subscription}").as_str())?.state())
}

#[test]
fn a_mute_stream_turns_stale_and_is_opened_anew_and_a_quiet_or_slow_one_is_left_alone() {
    with_bench(async |bench| {
        let changes = bench.subscribe("changes", "/changes");
        changes.stream_mode = "ON_CHANGE".to_owned();
        changes.sample_interval = None;
        add(bench, "mute", Firmware::default()).await;
        add(bench, "slow", Firmware { first_answer_millis: 22_000, ..Firmware::default() }).await;
        bench.deliver().await;
        bench.until_reported("mute", None).await;
        eventually("a rate of one message a second", async || {
            let pods = bench.activity.pods();
            let all = pods.values().flat_map(|pod| pod.streams.iter());
            let streams: Vec<_> = all.filter(|stream| stream.target.as_str() == "net/mute").cloned().collect();
            let sampled = streams.iter().find(|stream| stream.subscription.name() == "a");
            sampled.filter(|it| (0.8..1.2).contains(&it.messages_per_second)).map(drop).ok_or(streams.clone())
        })
        .await;

        bench.devices.make("mute", Change::FreezeStreams).await;
        let health = bench.until_reported("mute", Some(Cause::NoData)).await;
        assert_eq!(health.state(), TargetState::Partial);
        assert_eq!(state(bench, "mute", "a"), Some(StreamState::Stale));
        bench.until_reported("mute", None).await;
        bench.until_reported("slow", None).await;
        assert_eq!(bench.devices.info("mute").await.streams_opened, 3);
        assert_eq!(bench.devices.info("slow").await.streams_opened, 2);
    });
}

#[test]
fn each_refused_stream_keeps_the_devices_words_in_every_mode_and_is_tried_ever_less_often() {
    with_bench(async |bench| {
        bench.subscribe("stream", "/bad/stream");
        for (name, interval) in [("once", None), ("poll", Some(5 * SECOND))] {
            let subscription = bench.subscribe(name, &format!("/bad/{name}"));
            subscription.mode = Subscription::ONCE.to_owned();
            subscription.sample_interval = interval;
        }
        add(bench, "d0", Firmware { refused_paths: vec!["/bad".to_owned()], ..Firmware::default() }).await;
        bench.assign();
        let refused = async || {
            let health = bench.health("d0");
            let faults =
                health.streams.values().filter(|it| it.state() == StreamState::Refused).filter_map(|it| it.fault());
            faults.filter(|fault| fault.cause == Cause::RequestRefused && fault.message.contains("rpc error")).count()
        };
        until_equal("the refused streams", 3, refused).await;
        let streams = bench.devices.until(&[("/a", 1)]).await;
        until_equal("the good stream", Some(StreamState::Flowing), async || state(bench, "d0", "a")).await;

        let health = bench.health("d0");
        let calls = bench.devices.info("d0").await.subscribe_calls;
        holds_for(30, "the health", Arc::clone(&health), async || bench.health("d0")).await;
        assert_eq!(health.state(), TargetState::Partial);
        // The collector by itself would make 45.
        let retries = bench.devices.info("d0").await.subscribe_calls - calls;
        assert!((3..=12).contains(&retries), "{retries}");
        bench.devices.assert_undisturbed(&streams).await;
    });
}

#[test]
fn the_causes_that_real_routers_bring_are_named_and_status_does_not_flap() {
    with_bench(async |bench| {
        bench.subscribe("b", "/b");
        let routers = [
            ("large", Firmware { text_bytes: 5 << 20, ..Firmware::default() }, Cause::MessageTooLarge),
            ("full", Firmware { max_streams: Some(1), ..Firmware::default() }, Cause::SessionLimit),
            (
                "sonic",
                Firmware { one_stream_per_connection: true, ..Firmware::default() },
                Cause::OneStreamPerConnection,
            ),
            (
                "picky",
                Firmware { refused_encodings: vec!["JSON".to_owned()], ..Firmware::default() },
                Cause::EncodingRefused,
            ),
        ];
        for (name, firmware, _) in &routers {
            add(bench, name, firmware.clone()).await;
        }
        bench.assign();
        let verdicts = |bench: &mut Bench| {
            routers.each_ref().map(|(name, ..)| {
                let health = bench.health(name);
                (health.cause(), health.state())
            })
        };
        let states = [TargetState::Silent, TargetState::Partial, TargetState::Partial, TargetState::Silent];
        let expected: [_; 4] = std::array::from_fn(|index| (Some(routers[index].2), states[index]));
        until_equal("the verdicts", expected, async || verdicts(bench)).await;
        holds_for(25, "the verdicts", expected, async || verdicts(bench)).await;
    });
}
