//! Serial dials: who goes first, and how fast.

use std::{
    num::NonZeroU32,
    time::{Duration, Instant, SystemTime},
};

use fleet_model::{
    config::Settings,
    health::{Cause, TargetPhase},
};
use fleet_simulator::{Behaviour, Change, DeviceSpec, Firmware, Security};
use fleet_testkit::{Devices, holds_for, until_equal};
use serde_json::json;

use crate::bench::{settings, with_bench};

#[test]
fn the_handshake_tells_devices_that_answer_and_never_logs_in() {
    with_bench(async |bench| {
        for security in [Security::Plaintext, Security::MutualTls] {
            for behaviour in [Behaviour::Healthy, Behaviour::Refuse, Behaviour::Silent, Behaviour::Unreachable] {
                let name = format!("{security:?}{behaviour:?}");
                let device = bench.devices.add_one(DeviceSpec { security, behaviour, ..Devices::spec(&name) }).await;
                bench.want(&[device], Settings { insecure: security == Security::Plaintext, ..settings() });
            }
        }
        let targets = bench.config().targets;
        let answers = futures::future::join_all(targets.values().map(fleet_collector::answers_handshake)).await;
        let answering: Vec<_> =
            targets.keys().zip(answers).filter(|(_, answered)| *answered).map(|(key, _)| key.as_str()).collect();
        assert_eq!(answering, ["net/MutualTlsHealthy", "net/PlaintextHealthy"]);
        assert!(bench.devices.devices().await.unwrap().iter().all(|device| device.refused_logins == 0));
    });
}

#[test]
fn a_device_that_did_not_answer_the_operator_still_gets_its_turn() {
    with_bench(async |bench| {
        // The first holds the collector for its timeout. The second is up by then, and is not asked again so soon.
        let mut devices = Vec::new();
        for name in ["a", "b"] {
            devices.push(
                bench.devices.add_one(DeviceSpec { behaviour: Behaviour::Unreachable, ..Devices::spec(name) }).await,
            );
        }
        bench.want(&devices, settings());
        bench.assign();
        let waiting = bench.until_reported("b", Some(Cause::Unreachable)).await;
        assert_eq!(waiting.phase, TargetPhase::Starting);
        bench.devices.make("b", Change::Behave(Behaviour::Healthy)).await;
        bench.devices.until(&[("/a", 1)]).await;
        until_equal("the other", TargetPhase::Failed, async || bench.health("a").phase).await;
    });
}

#[test]
fn connections_are_paced_also_without_handshakes() {
    with_bench(async |bench| {
        bench.dialling.per_second = NonZeroU32::new(10);
        bench.dialling.handshake_first = false;
        let devices = bench.devices.add_many("d", 30).await;
        bench.want(&devices, settings());
        let start = SystemTime::now();
        bench.deliver().await;
        let mut started: Vec<_> = bench
            .devices
            .until(&[("/a", 30)])
            .await
            .iter()
            .map(|it| it.started.duration_since(start).unwrap())
            .collect();
        started.sort();
        // Only a lower bound, which no slow machine breaks.
        assert!(started.iter().zip(0..).all(|(after, earlier)| after.as_millis() >= earlier * 100), "{started:?}");
    });
}

#[test]
fn a_password_that_the_devices_stop_taking_is_not_tried_in_a_loop() {
    with_bench(async |bench| {
        let devices = bench.devices.add_many("d", 5).await;
        bench.want(&devices, settings());
        bench.deliver().await;
        bench.devices.until(&[("/a", 5)]).await;
        for device in &devices {
            bench.devices.make(&device.name, Change::Password("new".into())).await;
            bench.devices.make(&device.name, Change::Reboot { down_millis: 0 }).await;
        }
        let failed_or_gone = async || {
            bench.get("targets").await.as_array().unwrap().iter().filter(|it| it["state"]["state"] != "failed").count()
        };
        until_equal("the targets that the collector retries", 0, failed_or_gone).await;
        bench.until_reported("d0", Some(Cause::LoginRefused)).await;
        let refusals =
            async || bench.devices.devices().await.unwrap().iter().map(|device| device.refused_logins).sum::<u64>();
        let before = refusals().await;
        holds_for(8, "few further refusals", true, async || refusals().await <= before + 3).await;

        bench.want(&devices, Settings { password: "new".to_owned().into(), ..settings() });
        bench.deliver().await;
        bench.devices.until(&[("/a", 5)]).await;
    });
}

#[test]
fn the_streams_of_an_edited_subscription_are_paced_and_wait_for_no_failed_device() {
    with_bench(async |bench| {
        bench.dialling.per_second = NonZeroU32::new(10);
        let mut devices = bench.devices.add_many("d", 20).await;
        devices.push(bench.devices.add_one(DeviceSpec { password: Some("other".into()), ..Devices::spec("x") }).await);
        bench.want(&devices, settings());
        bench.assign();
        bench.devices.until(&[("/a", 20)]).await;
        bench.until_reported("x", Some(Cause::LoginRefused)).await;

        let start = SystemTime::now();
        bench.subscribe("a", "/edited");
        bench.assign();
        let streams = bench.devices.until(&[("/edited", 20)]).await;
        let last = streams.iter().map(|stream| stream.started.duration_since(start).unwrap()).max().unwrap();
        assert!(last >= Duration::from_millis(1_900), "{last:?}");
        assert_eq!(bench.devices.info("x").await.refused_logins, 1, "the edit waited for its next try");
    });
}

#[test]
fn a_device_that_never_answers_is_reported_and_costs_no_restart_until_a_change_waits_for_it() {
    with_bench(async |bench| {
        bench.dialling.login_timeout = Duration::from_secs(2);
        let hung = bench.devices.add_one(DeviceSpec { behaviour: Behaviour::Hang, ..Devices::spec("hung") }).await;
        bench.want(&[hung], settings());
        bench.assign();
        bench.until_reported("hung", Some(Cause::DeviceHangs)).await;
        assert_eq!(bench.report().unwrap().restart, None);

        let devices = bench.devices.add_many("d", 1).await;
        bench.want(&devices, settings());
        bench.assign();
        until_equal("a request to restart", true, async || bench.report().is_some_and(|it| it.restart.is_some())).await;
    });
}

#[test]
fn an_edited_profile_reconnects_each_slow_device_once() {
    with_bench(async |bench| {
        let devices = bench.devices.add_many("d", 4).await;
        bench.want(&devices, settings());
        bench.deliver().await;
        bench.devices.until(&[("/a", 4)]).await;
        for device in &devices {
            let slow = Firmware { login_millis: 4_000, ..Firmware::default() };
            bench.devices.make(&device.name, Change::Firmware(slow)).await;
        }

        bench.want(&devices, Settings { encoding: "JSON_IETF".into(), ..settings() });
        bench.deliver().await;
        for device in &devices {
            bench.until_reported(&device.name, None).await;
        }
        let calls =
            async || -> Vec<_> { bench.devices.devices().await.unwrap().iter().map(|it| it.subscribe_calls).collect() };
        until_equal("the calls of each device", vec![2; 4], calls).await;
        assert_eq!(bench.report().unwrap().restart, None);
    });
}

#[test]
fn a_leader_whose_lease_may_have_lapsed_sends_nothing() {
    with_bench(async |bench| {
        bench.tenure.extend_to(Instant::now());
        let devices = bench.devices.add_many("d", 1).await;
        bench.want(&devices, settings());
        bench.assign();
        holds_for(2, "the outputs", json!({}), async || bench.get("config/outputs").await).await;
        bench.tenure.extend_to(Instant::now() + Duration::from_hours(1));
        bench.devices.until(&[("/a", 1)]).await;
    });
}
