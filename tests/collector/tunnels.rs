//! Devices that dial out.

use std::{num::NonZeroU32, sync::Arc};

use fleet_collector::NO_ADDRESS;
use fleet_model::{
    SubscriptionKey,
    assignment::{DesiredTarget, Policy},
    config::Settings,
    plan::{Connection, DialOutPattern},
};
use fleet_simulator::{Behaviour, Change};
use fleet_testkit::{Devices, eventually, until_equal};
use serde_json::json;

use crate::bench::{Bench, settings, with_bench};

pub fn policy(name: &str, id: &str, subscriptions: &[&str], settings: Settings) -> Policy {
    let pattern = DialOutPattern { id: id.parse().unwrap(), type_: "".parse().unwrap() };
    let connection = Connection::new(NO_ADDRESS.into(), Arc::new(settings));
    let subscriptions = subscriptions.iter().map(|name| SubscriptionKey::new("net", "p", name)).collect();
    Policy { name: name.into(), pattern, target: DesiredTarget { connection, subscriptions, last_known: None } }
}

impl Bench {
    pub async fn admit(&mut self, policies: &[Policy]) {
        self.capabilities.tunnel = true;
        self.desired.policies = policies.into();
        self.deliver().await;
    }

    pub async fn dial_in(&self, names: impl IntoIterator<Item = impl AsRef<str>>) {
        let devices: Vec<_> =
            names.into_iter().map(|name| Devices::dialling_out(name.as_ref(), "GNMI_GNOI", self.tunnel)).collect();
        self.devices.add(&devices).await.unwrap();
    }

    pub async fn until_dialled_in(&mut self, policy: &str, connected: usize, streaming: usize) {
        until_equal("the connected and the streaming devices", Some((connected, streaming)), async || {
            self.report()?.policies.get(policy).map(|it| (it.connected, it.streaming))
        })
        .await;
    }
}

/// Returns whether the collector has survived and forgotten them all.
async fn all_leave(bench: &mut Bench, names: &[String]) -> bool {
    let leave = names.iter().map(|name| bench.devices.make(name, Change::Behave(Behaviour::Refuse)));
    futures::future::join_all(leave).await;
    eventually("the collector's targets to go", async || match bench.try_get("targets").await {
        Ok(targets) if targets == json!([]) => Ok(true),
        _ if !bench.collector.is_running() => Ok(false),
        seen => Err(seen),
    })
    .await
}

#[test]
fn three_hundred_at_once_all_stream_and_leave_no_ghosts() {
    with_bench(async |bench| {
        bench.admit(&[policy("all", "", &["a"], settings())]).await;
        let names: Vec<_> = (0..300).map(|number| format!("r{number}")).collect();
        bench.dial_in(&names).await;
        bench.devices.until(&[("/a", 300)]).await;
        bench.until_dialled_in("all", 300, 300).await;

        // Now and then gNMIc 0.47 crashes in a race of its own when a target stops (`watchConnState`, in
        // `targets_manager.go`). A restarted collector is empty whatever the operator does, so that calls for another round.
        while !all_leave(bench, &names).await {
            assert!(bench.collector.output().contains("(*TargetsManager).watchConnState"));
            bench.restart_collector();
            let returns = names.iter().map(|name| bench.devices.make(name, Change::Behave(Behaviour::Healthy)));
            futures::future::join_all(returns).await;
            bench.until_dialled_in("all", 300, 300).await;
        }
        bench.until_dialled_in("all", 0, 0).await;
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
        bench.until_dialled_in("ones", 2, 2).await;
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
        bench.until_dialled_in("a", 20, 0).await;

        bench.admit(&[right]).await;
        bench.devices.until(&[("/a", 20)]).await;
        let refused: u64 = bench.devices.devices().await.unwrap().iter().map(|device| device.refused_logins).sum();
        assert!((1..=3).contains(&refused), "{refused}");
    });
}

#[test]
fn a_slow_pace_still_lets_every_device_in() {
    with_bench(async |bench| {
        bench.dialling.per_second = NonZeroU32::new(5);
        bench.admit(&[policy("all", "", &["a"], settings())]).await;
        bench.dial_in((0..10).map(|number| format!("r{number}"))).await;
        bench.devices.add_one(Devices::dialling_out("shell", "SSH", bench.tunnel)).await;
        bench.devices.until(&[("/a", 10)]).await;
        bench.until_dialled_in("all", 10, 10).await;
    });
}
