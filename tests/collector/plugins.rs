//! Outputs, inputs and processors: that they start, and what happens when they do not.

use std::{
    collections::BTreeSet,
    net::{Ipv4Addr, TcpListener},
};

use fleet_collector::settings::catalogue;
use fleet_model::config::Plugin;
use fleet_testkit::{eventually, free_port, holds_for, until_equal};
use serde_json::{Value, json};

use crate::bench::{Bench, settings, with_bench};

async fn until_failures(bench: &mut Bench, expected: &[(&str, &str)]) {
    eventually(&format!("the failures {expected:?}"), async || {
        let failures = bench.report().map(|report| report.plugin_faults.clone()).ok_or(None)?;
        let all_there = expected
            .iter()
            .all(|(key, words)| failures.get(*key).is_some_and(|reason| reason.to_string().contains(words)));
        if all_there && failures.len() == expected.len() { Ok(()) } else { Err(Some(failures)) }
    })
    .await;
}

#[test]
fn a_failed_output_or_input_is_reported_with_the_collectors_reason_and_retried() {
    with_bench(async |bench| {
        let busy = TcpListener::bind((Ipv4Addr::LOCALHOST, free_port())).unwrap();
        bench.set_output(
            "net/p/busy",
            json!({"type": "prometheus", "listen": busy.local_addr().unwrap(), "enable-metrics": true}),
        );
        bench.shared().inputs.insert(
            "net/p/in".into(),
            serde_json::from_value(json!({"type": "stan", "outputs": ["net/p/out"]})).unwrap(),
        );
        bench.deliver().await;
        until_failures(bench, &[("net/p/busy", "address already in use"), ("net/p/in", "stan")]).await;

        bench.shared().inputs.clear();
        bench.deliver().await;
        drop(busy);
        until_failures(bench, &[]).await;
    });
}

#[test]
fn every_processor_type_starts_and_a_bad_edit_shows() {
    with_bench(async |bench| {
        let names = json!({"value-names": [".*"]});
        let with = |extra: Value| {
            json!(
                names
                    .as_object()
                    .unwrap()
                    .clone()
                    .into_iter()
                    .chain(extra.as_object().unwrap().clone())
                    .collect::<serde_json::Map<_, _>>()
            )
        };
        let processors = [
            ("add-tag", with(json!({"add": {"a": "b"}}))),
            ("allow", names.clone()),
            ("convert", with(json!({"type": "float"}))),
            ("combine", json!({"processors": [{"name": "net/p/merge"}]})),
            ("data-convert", json!({"to": "KB"})),
            ("date-string", json!({})),
            ("delete", json!({})),
            ("drop", json!({"tags": ["never"]})),
            ("duration-convert", json!({})),
            ("extract-tags", json!({})),
            ("group-by", json!({"tags": ["source"]})),
            ("ieeefloat32", json!({})),
            ("jq", json!({"expression": ".[]"})),
            ("merge", json!({})),
            ("override-ts", json!({})),
            ("rate-limit", json!({"per-second": 100})),
            ("starlark", json!({"source": "def apply(*e):\n  return e\n"})),
            ("strings", json!({})),
            ("time-epoch", json!({})),
            ("to-tag", json!({})),
            ("trigger", json!({"condition": "false"})),
            ("value-tag", json!({"rules": []})),
            ("value-tag-v2", json!({"rules": []})),
            ("write", json!({"condition": "false"})),
        ];
        for (name, settings) in &processors {
            bench.shared().processors.insert(
                format!("net/p/{name}").as_str().into(),
                Plugin::processor(&format!("event-{name}"), settings.clone()),
            );
        }
        let output = bench.shared().outputs.get_mut("net/p/out").unwrap();
        output.set(Plugin::PROCESSORS, processors.map(|(name, _)| format!("net/p/{name}")));
        output.set("enable-metrics", true);
        let devices = bench.devices.add_many("d", 1).await;
        bench.want(&devices, settings());
        bench.deliver().await;
        until_failures(bench, &[]).await;
        until_equal("the tag", BTreeSet::from(["b".to_owned()]), async || bench.scrape().await.values("a")).await;

        for (expression, failures) in [("((", &[("net/p/out", "")][..]), (".[]", &[])] {
            bench
                .shared()
                .processors
                .insert("net/p/jq".into(), Plugin::processor("event-jq", json!({"expression": expression})));
            bench.shared().outputs.get_mut("net/p/out").unwrap().set("_processors", expression);
            bench.deliver().await;
            until_failures(bench, failures).await;
        }
        until_equal("the tag", BTreeSet::from(["b".to_owned()]), async || bench.scrape().await.values("a")).await;
    });
}

/// The `gnmi` output crashes on every sync response, which is also why `api.gnmiPort` has a relay.
#[test]
fn an_output_that_crashes_the_collector_is_found_and_held_back_also_by_the_next_operator() {
    with_bench(async |bench| {
        bench.set_output("net/p/bad", json!({"type": "gnmi", "address": format!("127.0.0.1:{}", free_port())}));
        bench.subscribe("b", "/b").outputs = vec!["net/p/bad".into()];
        let devices = bench.devices.add_many("d", 1).await;
        bench.want(&devices, settings());
        bench.assign();
        for _ in 0..2 {
            bench.collector.exit().await;
            assert!(bench.collector.output().contains("(*gNMIOutput).Write"));
            bench.restart_collector();
        }
        until_failures(bench, &[("net/p/bad", "crashed")]).await;
        bench.deliver().await;
        until_equal("the other output", true, async || !bench.scrape().await.0.is_empty()).await;

        bench.stop_pusher();
        bench.deliver().await;
        until_failures(bench, &[("net/p/bad", "crashed")]).await;
        holds_for(2, "the outputs", 1, async || bench.get("config/outputs").await.as_object().unwrap().len()).await;

        // Another image may be the cure, so the output is tried at once. With this one it is not.
        bench.template = "second";
        bench.restart_collector();
        bench.collector.exit().await;
        assert!(bench.collector.output().contains("(*gNMIOutput).Write"));
        bench.stop_pusher();
        bench.shared().outputs.remove("net/p/bad");
        bench.restart_collector();
    });
}

#[test]
fn the_catalogue_has_the_settings_of_gnmics_own_structs() {
    let printed = std::process::Command::new("gnmic-settings").output().unwrap().stdout;
    let is_current = *catalogue() == serde_json::from_slice(&printed).unwrap();
    assert!(is_current, "run: gnmic-settings >actors/collector/src/settings.json");
}
