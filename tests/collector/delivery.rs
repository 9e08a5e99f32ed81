//! Wanted changes reach the devices, and touch nothing else.

use std::collections::BTreeSet;

use fleet_model::{
    config::{Keepalive, Plugin, Settings, Subscription},
    health::Cause,
    plan::Connection,
};
use fleet_simulator::{Change, DeviceSpec, Security};
use fleet_testkit::{Devices, PASSWORD, eventually, holds_for, until_equal};
use serde_json::json;

use crate::bench::{SECOND, settings, with_bench};

#[test]
fn overflow_a_large_change_arrives_whole_in_both_directions() {
    with_bench(async |bench| {
        let devices = bench.devices.add_many("d", 500).await;
        bench.want(&devices, settings());
        bench.deliver().await;
        bench.devices.until(&[("/a", 500)]).await;
        assert!(bench.devices.devices().await.unwrap().iter().all(|device| device.streams_opened == 1));

        bench.desired.targets.clear();
        bench.deliver().await;
        bench.devices.until(&[]).await;
    });
}

#[test]
fn edit_race_editing_a_subscription_kills_no_stream() {
    with_bench(async |bench| {
        let devices = bench.devices.add_many("d", 50).await;
        bench.want(&devices, settings());
        for edit in 0..30 {
            bench.subscribe("a", &format!("/v{edit}"));
            bench.deliver().await;
            bench.devices.until(&[(&format!("/v{edit}"), 50)]).await;
        }
        // A repair would have opened one more.
        assert!(bench.devices.devices().await.unwrap().iter().all(|device| device.streams_opened == 30));
    });
}

#[test]
fn retry_race_a_password_that_follows_the_devices_own_change_holds() {
    with_bench(async |bench| {
        let devices = bench.devices.add_many("d", 1).await;
        bench.want(&devices, settings());
        bench.deliver().await;
        bench.devices.until(&[("/a", 1)]).await;

        bench.devices.make("d0", Change::Password("new".into())).await;
        bench.devices.make("d0", Change::Reboot { down_millis: 0 }).await;
        bench.until_reported("d0", Some(Cause::LoginRefused)).await;
        bench.want(&devices, Settings { password: "new".to_owned().into(), ..settings() });
        bench.deliver().await;
        let streams = bench.devices.until(&[("/a", 1)]).await;
        holds_for(4, "the stream outlives the old retry timer", streams, async || bench.devices.open().await).await;
    });
}

#[test]
fn every_setting_reaches_the_device_and_reads_back_equal() {
    with_bench(async |bench| {
        let device = bench.devices.add_one(DeviceSpec { security: Security::MutualTls, ..Devices::spec("d0") }).await;
        let certificates = bench.devices.certificates().await.unwrap();
        let file = |name: &str, pem: &str| {
            std::fs::write(bench.folder.path().join(name), pem).unwrap();
            bench.folder.path().join(name).display().to_string()
        };
        let settings = Settings {
            token: PASSWORD.to_owned().into(),
            timeout: 3 * SECOND,
            retry_timer: 2 * SECOND,
            encoding: "PROTO".into(),
            tls_ca: file("ca", &certificates.ca),
            tls_cert: file("cert", &certificates.client_cert),
            tls_key: file("key", &certificates.client_key),
            tls_server_name: "d0".into(),
            tls_min_version: "1.2".into(),
            tls_max_version: "1.2".into(),
            cipher_suites: vec!["TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384".into()],
            tcp_keepalive: Some(15 * SECOND),
            grpc_keepalive: Some(Keepalive { time: 20 * SECOND, timeout: SECOND, permit_without_stream: true }),
            gzip: true,
            event_tags: [("site".into(), "Malmö \"1\" \\ 🙂".into())].into(),
            ..Settings::default()
        };
        let entry = |path: &str, mode: &str| Subscription {
            paths: vec![path.into()],
            stream_mode: mode.into(),
            sample_interval: Some(SECOND),
            heartbeat_interval: Some(60 * SECOND),
            suppress_redundant: true,
            ..Subscription::default()
        };
        *bench.subscribe("a", "") = Subscription {
            name: "net/p/a".into(),
            mode: Subscription::STREAM.into(),
            prefix: "/root".into(),
            target: "chassis".into(),
            qos: Some(0),
            depth: Some(2),
            updates_only: true,
            stream_subscriptions: vec![entry("/x", "SAMPLE"), entry("/y", "ON_CHANGE")],
            outputs: vec!["net/p/out".into()],
            ..Subscription::default()
        };
        let numbers = json!({"max": 1.0, "big": 1e21, "odd": 0.1, "nested": {"none": null, "list": [1, {}]}});
        bench.shared().processors.insert("net/p/unused".into(), Plugin::processor("event-merge", numbers));
        bench.want(&[device], settings);
        bench.deliver().await;

        let stream = bench.devices.until(&[("/x+/y", 1)]).await.remove(0);
        assert_eq!((&*stream.prefix, &*stream.target, &*stream.encoding), ("/root", "chassis", "PROTO"));
        assert_eq!((stream.qos, stream.depth, stream.updates_only, stream.gzip), (Some(0), Some(2), true, true));
        let paths =
            stream.paths.iter().map(|it| (&*it.mode, it.sample_nanos, it.heartbeat_nanos, it.suppress_redundant));
        assert_eq!(
            paths.collect::<Vec<_>>(),
            [("SAMPLE", SECOND, 60 * SECOND, true), ("ON_CHANGE", 0, 60 * SECOND, false)]
        );
        eventually("the tag", async || {
            let scraped = bench.scrape().await;
            if scraped.0.iter().any(|series| series.contains(r#"site="Malmö \"1\" \\ 🙂""#)) {
                Ok(())
            } else {
                Err(scraped)
            }
        })
        .await;

        // A new Pusher knows only what it reads back.
        bench.stop_pusher();
        bench.deliver().await;
        bench.devices.assert_undisturbed(&[stream]).await;
    });
}

#[test]
fn an_unresolved_target_keeps_its_settings_through_a_new_pushers_applies() {
    with_bench(async |bench| {
        let devices = bench.devices.add_many("d", 2).await;
        bench.want(&devices, settings());
        bench.deliver().await;
        let streams = bench.devices.until(&[("/a", 2)]).await;

        bench.stop_pusher();
        bench.desired.targets.get_mut("net/d0").unwrap().connection = Connection::KeepExisting;
        bench.desired.targets.remove("net/d1");
        bench.deliver().await;
        assert_eq!(bench.devices.until(&[("/a", 1)]).await, streams[..1]);
    });
}

#[test]
fn silent_update_an_output_that_changes_its_type_delivers_as_the_new_one() {
    with_bench(async |bench| {
        let devices = bench.devices.add_many("d", 1).await;
        bench.want(&devices, settings());
        bench.deliver().await;
        until_equal("the sources", BTreeSet::from(["net/d0".to_owned()]), async || {
            bench.scrape().await.values("source")
        })
        .await;
        let streams = bench.devices.open().await;

        let file = bench.folder.path().join("events");
        bench.set_output("net/p/out", json!({"type": "file", "filename": file}));
        bench.deliver().await;
        until_equal("data in the file", true, async || {
            std::fs::read_to_string(&file).unwrap_or_default().contains("in-octets")
        })
        .await;
        assert_eq!(bench.scrape().await.0, [""; 0]);
        bench.devices.assert_undisturbed(&streams).await;
    });
}

#[test]
fn once_runs_when_asked_and_poll_by_the_clock_while_streams_go_on() {
    with_bench(async |bench| {
        let devices = bench.devices.add_many("d", 1).await;
        let once = bench.subscribe("once", "/once");
        once.mode = Subscription::ONCE.into();
        once.sample_interval = None;
        bench.want(&devices, settings());
        bench.deliver().await;
        until_equal("the streams opened", 2, async || bench.devices.info("d0").await.streams_opened).await;
        let streams = bench.devices.until(&[("/a", 1)]).await;
        bench.until_reported("d0", None).await;
        holds_for(5, "a finished ONCE is not repaired", 2, async || bench.devices.info("d0").await.streams_opened)
            .await;

        bench.shared().subscriptions.get_mut("net/p/once").unwrap().heartbeat_interval = Some(1);
        bench.deliver().await;
        until_equal("the streams opened", 3, async || bench.devices.info("d0").await.streams_opened).await;

        let poll = bench.subscribe("poll", "/poll");
        poll.mode = Subscription::ONCE.into();
        poll.sample_interval = Some(10 * SECOND);
        bench.want(&devices, settings());
        bench.deliver().await;
        until_equal("the streams opened, with two polls", 5, async || bench.devices.info("d0").await.streams_opened)
            .await;
        bench.devices.assert_undisturbed(&streams).await;
    });
}
