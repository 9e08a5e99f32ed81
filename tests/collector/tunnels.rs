//! Devices that dial out.

use std::sync::Arc;

use fleet_collector::{Device, NO_ADDRESS, Policy, Settings, WantedTarget};
use fleet_resources::{cluster::Connections, tunnel_policy::TunnelTargetPolicySpec};
use fleet_simulator::{Behaviour, Change};
use fleet_testkit::{Devices, until_equal};
use serde_json::json;

use crate::bench::{Bench, settings, with_bench};

pub fn policy(name: &str, id: &str, subscriptions: &[&str], settings: Settings) -> Policy {
    let spec: TunnelTargetPolicySpec = serde_json::from_value(json!({"profile": "p", "match": {"id": id}})).unwrap();
    let device = Device::Known { address: NO_ADDRESS.into(), settings: Arc::new(settings) };
    let subscriptions = subscriptions.iter().map(|name| format!("net/p/{name}").into()).collect();
    Policy { name: name.into(), pattern: spec.pattern().unwrap(), target: WantedTarget { device, subscriptions } }
}

impl Bench {
    pub async fn admit(&mut self, policies: &[Policy]) {
        (self.equipment.tunnel, self.wanted.policies) = (true, policies.into());
        self.deliver().await;
    }

    pub async fn dial_in(&self, names: impl IntoIterator<Item = impl AsRef<str>>) {
        let guests: Vec<_> =
            names.into_iter().map(|name| Devices::dialling_out(name.as_ref(), "GNMI_GNOI", self.tunnel)).collect();
        self.devices.add(&guests).await.unwrap();
    }

    pub async fn until_attendance(&mut self, policy: &str, connected: usize, streaming: usize) {
        until_equal("the connected and the streaming devices", Some((connected, streaming)), async || {
            self.report()?.policies.get(policy).map(|it| (it.connected, it.streaming))
        })
        .await;
    }
}

#[test]
fn three_hundred_at_once_all_stream_and_leave_no_ghosts() {
    with_bench(async |bench| {
        bench.admit(&[policy("all", "", &["a"], settings())]).await;
        let names: Vec<_> = (0..300).map(|number| format!("r{number}")).collect();
        bench.dial_in(&names).await;
        bench.devices.until(&[("/a", 300)]).await;
        bench.until_attendance("all", 300, 300).await;

        let leave = names.iter().map(|name| bench.devices.make(name, Change::Behave(Behaviour::Refuse)));
        futures::future::join_all(leave).await;
        until_equal("the collector's targets", Some(json!([])), async || {
            // Now and then gNMIc 0.47 crashes in a race of its own when a target stops. Any other crash fails the test.
            if !bench.collector.is_running() && bench.collector.output().contains("(*TargetsManager).watchConnState") {
                bench.restart_collector();
            }
            bench.try_get("targets").await.ok()
        })
        .await;
        bench.until_attendance("all", 0, 0).await;
        let matches = async || bench.get("config").await["tunnel-target-matches"].as_object().unwrap().len();
        until_equal("the matches", 1, matches).await;

        bench.devices.make("r7", Change::Behave(Behaviour::Healthy)).await;
        bench.devices.until(&[("/a", 1)]).await;
    });
}

#[test]
fn overlapping_policies_add_up_and_a_change_restarts_no_other_stream() {
    with_bench(async |bench| {
        bench.subscribe("b", "/b");
        let statics = bench.devices.add_many("static", 1).await;
        bench.want(&statics, settings());
        // They are there before the operator is.
        bench.dial_in(["leaf1", "leaf|(2).é", "spine1", "other", "net/slash"]).await;
        let leaves = policy("leaves", "^leaf", &["a"], settings());
        bench.admit(std::slice::from_ref(&leaves)).await;
        let streams = bench.devices.until(&[("/a", 2), ("/a /b", 1)]).await;

        bench.admit(&[leaves.clone(), policy("ones", "1$", &["b"], settings())]).await;
        bench.devices.until(&[("/a", 1), ("/a /b", 2), ("/b", 1)]).await;
        bench.until_attendance("ones", 2, 2).await;
        bench.stop_pusher();
        bench.admit(&[leaves]).await;
        bench.devices.until(&[("/a", 2), ("/a /b", 1)]).await;
        bench.devices.assert_undisturbed(&streams).await;
        for untouched in ["other", "net/slash"] {
            let info = bench.devices.info(untouched).await;
            assert_eq!((info.streams_opened, info.refused_logins), (0, 0), "{untouched}");
        }
    });
}

#[test]
fn a_wrong_password_is_tried_on_few_and_the_first_policy_decides() {
    with_bench(async |bench| {
        let wrong = Settings { password: "wrong".to_owned().into(), ..settings() };
        let right = policy("b", "", &["a"], settings());
        bench.admit(&[policy("a", "", &["a"], wrong), right.clone()]).await;
        bench.dial_in((0..20).map(|number| format!("r{number}"))).await;
        let failed = async || bench.report().and_then(|report| report.policies.get("a")?.failure.clone()).is_some();
        until_equal("a failure", true, failed).await;
        bench.until_attendance("a", 20, 0).await;

        bench.admit(&[right]).await;
        bench.devices.until(&[("/a", 20)]).await;
        let refused: u64 = bench.devices.devices().await.unwrap().iter().map(|device| device.refused_logins).sum();
        assert!((1..=3).contains(&refused), "{refused}");
    });
}

#[test]
fn a_slow_pace_still_lets_every_device_in() {
    with_bench(async |bench| {
        bench.dialling = Connections { per_second: 5, handshake_first: true }.into();
        bench.admit(&[policy("all", "", &["a"], settings())]).await;
        bench.dial_in((0..10).map(|number| format!("r{number}"))).await;
        bench.devices.add_one(Devices::dialling_out("shell", "SSH", bench.tunnel)).await;
        bench.devices.until(&[("/a", 10)]).await;
        bench.until_attendance("all", 10, 10).await;
    });
}
