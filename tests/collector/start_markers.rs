//! Starts that only seem to go on, and slow ones that really do.

use std::time::Duration;

use fleet_model::health::Cause;
use fleet_simulator::{DeviceSpec, Firmware};
use fleet_testkit::{Devices, until_equal};
use serde_json::json;

use crate::{
    bench::{Bench, settings, with_bench},
    tunnels::policy,
};

const LOGIN_TIMEOUT: Duration = Duration::from_secs(8);

/// An error is lost only by chance. A request that the collector cannot build leaves the very same state.
#[test]
fn a_start_that_ends_without_a_stream_or_an_error_is_a_failure_and_no_hang() {
    with_bench(async |bench| {
        bench.dialling.login_timeout = LOGIN_TIMEOUT;
        bench.subscribe("a", "/a").encoding = "unknown".to_owned();
        let devices = bench.devices.add_many("d", 1).await;
        let name = devices[0].name.clone();
        bench.want(&devices, settings());
        bench.deliver().await;
        let shown = async || {
            let state = &bench.get("targets").await[0]["state"];
            json!(["state", "connection-state", "failed-reason", "subscriptions"].map(|field| &state[field]))
        };
        until_equal("the state that a hang has", json!(["running", "READY", null, null]), shown).await;

        let cause = async || {
            assert_eq!(bench.report().unwrap().restart, None);
            bench.health(&name).cause()
        };
        until_equal("the cause", Some(Cause::Unexplained), cause).await;
        bench.subscribe("a", "/a");
        bench.assign();
        bench.until_reported(&name, None).await;
    });
}

async fn marked_targets(bench: &Bench) -> usize {
    bench.get("targets").await.to_string().matches("_marker-").count()
}

/// The device gets its marker while it logs in, and keeps its one stream through that and a later change.
async fn assert_marker_does_no_harm(bench: &mut Bench) {
    let streams = bench.devices.until(&[("/a", 1)]).await;
    until_equal("the targets with a marker", 1, async || marked_targets(bench).await).await;
    bench.subscribe("unused", "/unused");
    bench.deliver().await;
    bench.devices.assert_undisturbed(&streams).await;
    assert_eq!(bench.devices.info("slow").await.subscribe_calls, 1);
}

fn slow_firmware() -> Firmware {
    Firmware { login_millis: 6_000, ..Firmware::default() }
}

#[test]
fn a_marker_costs_a_slow_device_nothing() {
    with_bench(async |bench| {
        bench.dialling.login_timeout = LOGIN_TIMEOUT;
        let slow = bench.devices.add_one(DeviceSpec { firmware: slow_firmware(), ..Devices::spec("slow") }).await;
        bench.want(std::slice::from_ref(&slow), settings());
        bench.assign();
        assert_marker_does_no_harm(bench).await;

        // The next change of its list takes the marker away.
        let streams = bench.devices.open().await;
        bench.want(&[slow], settings());
        bench.assign();
        bench.devices.until(&[("/a /unused", 1)]).await;
        assert_eq!(marked_targets(bench).await, 0);
        bench.devices.assert_undisturbed(&streams).await;
    });
}

#[test]
fn a_marker_costs_a_slow_device_that_dials_out_nothing() {
    with_bench(async |bench| {
        bench.dialling.login_timeout = LOGIN_TIMEOUT;
        bench.admit(&[policy("all", "", &["a"], settings())]).await;
        let slow = DeviceSpec { firmware: slow_firmware(), ..Devices::dialling_out("slow", "GNMI_GNOI", bench.tunnel) };
        bench.devices.add_one(slow).await;
        assert_marker_does_no_harm(bench).await;
        bench.until_dialled_in("all", 1, 1).await;
    });
}
