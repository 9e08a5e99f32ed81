//! What the collector drops, loses or gives up on is made good.

use fleet_model::{assignment::SyncState, config::Settings, health::Cause};
use fleet_simulator::{Behaviour, Change, DeviceSpec, Security};
use fleet_testkit::{Devices, PASSWORD, holds_for, until_equal};
use serde_json::json;

use crate::bench::{Bench, settings, with_bench};

/// Applies naively while the manager waits for a device, so that its queue surely overflows.
async fn overflow(bench: &mut Bench, gate: &str) {
    let device = bench.devices.add_one(DeviceSpec { behaviour: Behaviour::Hang, ..Devices::spec(gate) }).await;
    let target = json!({"name": gate, "address": device.address, "insecure": true, "timeout": "3s", "subscriptions": ["net/p/a"]});
    bench.post("config/targets", &target).await;
    until_equal("the gate", json!("READY"), async || {
        bench.get(&format!("targets/{gate}")).await[0]["state"]["connection-state"].clone()
    })
    .await;
    bench.apply_naively().await;
    bench.devices.make(gate, Change::Behave(Behaviour::Refuse)).await;
}

#[test]
fn lost_change_what_an_oversized_apply_dropped_is_sent_again() {
    with_bench(async |bench| {
        bench.apply_naively().await;
        let devices = bench.devices.add_many("d", 300).await;
        bench.want(&devices, settings());
        overflow(bench, "gate1").await;
        // The queue holds 128 changes, of which the gate's removal may be one.
        until_equal("some streams", true, async || bench.devices.open().await.len() >= 127).await;
        assert!(bench.devices.open().await.len() <= 128);
        bench.deliver().await;
        bench.devices.until(&[("/a", 300)]).await;

        bench.stop_pusher();
        bench.desired.targets.clear();
        overflow(bench, "gate2").await;
        until_equal("some removals", true, async || bench.devices.open().await.len() <= 173).await;
        assert!(bench.devices.open().await.len() >= 172);
        bench.deliver().await;
        bench.devices.until(&[]).await;
        assert_eq!(bench.get("targets").await, json!([]));
    });
}

#[test]
fn no_retry_a_device_that_was_down_at_first_streams_once_it_is_up() {
    with_bench(async |bench| {
        let device = bench.devices.add_one(DeviceSpec { behaviour: Behaviour::Refuse, ..Devices::spec("d0") }).await;
        bench.want(&[device], settings());
        bench.deliver().await;
        bench.until_reported("d0", Some(Cause::Unreachable)).await;

        bench.stop_pusher();
        bench.devices.make("d0", Change::Behave(Behaviour::Healthy)).await;
        holds_for(4, "left alone, the collector does not retry", 0, async || bench.devices.open().await.len()).await;
        bench.deliver().await;
        bench.devices.until(&[("/a", 1)]).await;
        bench.until_reported("d0", None).await;
    });
}

#[test]
fn no_retry_streams_that_an_edit_in_place_killed_are_restarted_and_no_others() {
    with_bench(async |bench| {
        let devices = bench.devices.add_many("d", 100).await;
        bench.subscribe("b", "/b");
        bench.want(&devices, settings());
        bench.deliver().await;
        let mut others = bench.devices.until(&[("/a /b", 100)]).await;
        others.retain(|stream| stream.paths[0].path == "/b");

        bench.stop_pusher();
        let mut edit = 0;
        until_equal("an edit that kills a stream", true, async || {
            // What the last edit left has had time to show.
            let dead = edit > 0 && bench.devices.open().await.len() < 200;
            if !dead {
                edit += 1;
                bench.subscribe("a", &format!("/a{edit}"));
                bench.apply_naively().await;
            }
            dead
        })
        .await;
        bench.deliver().await;
        bench.devices.until(&[(&format!("/a{edit} /b"), 100)]).await;
        bench.devices.assert_undisturbed(&others).await;
    });
}

#[test]
fn no_client_a_missing_tls_file_fails_its_target_and_never_the_collector() {
    with_bench(async |bench| {
        let plain = bench.devices.add_many("d", 1).await;
        let secure = [bench.devices.add_one(DeviceSpec { security: Security::Tls, ..Devices::spec("tls") }).await];
        let ca = bench.folder.path().join("ca");
        let tls = Settings { insecure: false, tls_ca: ca.display().to_string(), ..settings() };
        for (name, path) in [("a", "/a"), ("a", "/edited"), ("b", "/added")] {
            bench.subscribe(name, path);
            bench.want(&plain, settings());
            bench.want(&secure, tls.clone());
            bench.deliver().await;
            bench.until_reported("tls", Some(Cause::TlsFileMissing)).await;
        }
        std::fs::write(ca, bench.devices.certificates().await.unwrap().ca).unwrap();
        bench.devices.until(&[("/added /edited", 2)]).await;
    });
}

#[test]
fn a_wrong_password_is_reported_without_the_password() {
    with_bench(async |bench| {
        let devices = bench.devices.add_many("d", 1).await;
        // The device's refusal happens to contain this one.
        bench.want(&devices, Settings { password: "username or".to_owned().into(), ..settings() });
        bench.deliver().await;
        let health = bench.until_reported("d0", Some(Cause::LoginRefused)).await;
        assert!(health.fault().unwrap().message.contains("wrong **** password"), "{health:?}");
    });
}

#[test]
fn changes_made_through_the_collectors_own_api_are_undone() {
    with_bench(async |bench| {
        let devices = bench.devices.add_many("d", 2).await;
        bench.want(&devices[..1], settings());
        bench.deliver().await;
        bench.devices.until(&[("/a", 1)]).await;

        bench.post("config/apply", &json!({})).await;
        let stranger = json!({"name": "x", "address": devices[1].address, "password": PASSWORD, "insecure": true, "timeout": "3s"});
        bench.post("config/targets", &stranger).await;
        until_equal("the streams opened", 2, async || bench.devices.info("d0").await.streams_opened).await;
        assert_eq!(bench.devices.until(&[("/a", 1)]).await[0].device, "d0");
        assert_eq!(bench.get("config/targets").await.as_object().unwrap().len(), 1);
    });
}

#[test]
fn a_frozen_collectors_targets_are_not_reported_healthy() {
    with_bench(async |bench| {
        let devices = bench.devices.add_many("d", 1).await;
        bench.want(&devices, settings());
        bench.deliver().await;
        bench.until_reported("d0", None).await;

        bench.collector.signal("STOP");
        bench.until_reported("d0", Some(Cause::PodUnreachable)).await;
        assert!(matches!(bench.report().unwrap().sync, SyncState::Unreachable(_)));
        bench.collector.signal("CONT");
        bench.until_reported("d0", None).await;
    });
}

#[test]
fn a_hand_edit_that_shows_in_no_target_is_undone_on_a_pod_at_rest() {
    with_bench(async |bench| {
        let devices = bench.devices.add_many("d", 1).await;
        bench.want(&devices, settings());
        bench.deliver().await;
        bench.until_reported("d0", None).await;
        let mut config = bench.get("config").await;
        config["processors"] = serde_json::json!({"stray": {"event-drop": {"value-names": ["x"]}}});
        bench.post("config/apply", &config).await;
        until_equal("the stray", serde_json::Value::Null, async || {
            bench.get("config").await["processors"]["stray"].take()
        })
        .await;
        assert_eq!(bench.devices.info("d0").await.streams_opened, 1);
    });
}
