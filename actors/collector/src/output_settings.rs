//! The settings that the operator adds to an output. None of them restarts an output that runs.
//!
//! The collector hands each message to its outputs one after another, and waits for each
//! (`outputs_manager.go:168-178` in v0.47.0). It cannot pause an output, closing one can block all others, and a
//! change to a subscription's list restarts its streams. So an output is *detached* by changing it in place until
//! it discards every message at once.

use std::{collections::BTreeMap, time::Duration};

use fleet_model::{
    PluginKey,
    config::{Plugin, SharedConfig},
};
use fleet_resources::{GoDuration, output::OutputType};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::{Config, tagger};

const COUNTERS: &str = "enable-metrics";
/// A detached output keeps its own values of the replaced settings under this key.
const REPLACED: &str = "_detached";
const DISCARD: &str = "_discard";
/// A failed request for metadata crashes the collector, unless it is the last one of its round
/// (`prometheus_write_client.go:230`). With this many names in a request, there is only one.
const METADATA_PER_REQUEST: u64 = 100_000;
/// A pod is not kept for a timer that is longer than this.
const LONGEST_FLUSH: Duration = Duration::from_mins(5);

pub fn type_of(output: &Plugin) -> Option<OutputType> {
    OutputType::deserialize(output.setting("type")?).ok()
}

pub fn text<'a>(output: &'a Plugin, key: &str) -> Option<&'a str> {
    output.setting(key)?.as_str().filter(|text| !text.is_empty())
}

/// The collector takes a duration as text or as nanoseconds.
pub fn duration(output: &Plugin, key: &str) -> Option<Duration> {
    match output.setting(key)? {
        Value::Number(nanos) => nanos.as_u64().filter(|nanos| *nanos > 0).map(Duration::from_nanos),
        text => GoDuration::deserialize(text).ok()?.if_set(),
    }
}

/// How long the outputs may still hold data that they were handed. The collector exits without flushing them.
pub fn flush_time(shared: &SharedConfig) -> Duration {
    /// Nothing tells when a pod was scraped, so this covers the usual intervals.
    const SCRAPE_INTERVAL: Duration = Duration::from_secs(30);
    const WRITE_TIME: Duration = Duration::from_secs(1);
    let of_output = |output: &Plugin| {
        let timer =
            |setting, default_seconds| duration(output, setting).unwrap_or(Duration::from_secs(default_seconds));
        match type_of(output) {
            Some(OutputType::Prometheus) => timer("expiration", 60).min(SCRAPE_INTERVAL),
            Some(OutputType::PrometheusWrite) => timer("interval", 10),
            Some(OutputType::Otlp) => timer("interval", 5),
            Some(OutputType::Influxdb) => timer("flush-timer", 10),
            Some(OutputType::Clickhouse) => timer("flush-timer", 5),
            Some(OutputType::Kafka) => timer("flush-frequency", 0),
            _ => Duration::ZERO,
        }
    };
    shared.outputs.values().map(|output| of_output(output).min(LONGEST_FLUSH) + WRITE_TIME).max().unwrap_or_default()
}

/// Makes an output write, retry and close within seconds, so that a trial of it is soon over.
pub fn shorten_timers(output: &mut Plugin) {
    const SHORT: Duration = Duration::from_secs(2);
    let timers: &[(&str, u64)] = match type_of(output) {
        Some(OutputType::PrometheusWrite) => &[("interval", 10)],
        Some(OutputType::Otlp) => &[("interval", 5)],
        Some(OutputType::Kafka) => &[("recovery-wait-time", 10), ("flush-frequency", 0)],
        Some(OutputType::Clickhouse) => &[("flush-timer", 5), ("recovery-wait-time", 1)],
        Some(OutputType::Tcp) => &[("retry-interval", 2)],
        _ => &[],
    };
    for (setting, default_seconds) in timers {
        // A value that is no duration must fail here as it would everywhere.
        let usual = output.setting(setting).is_none().then(|| Duration::from_secs(*default_seconds));
        if duration(output, setting).or(usual).is_some_and(|timer| timer > SHORT) {
            output.0.retain(|key, _| !Plugin::is_same_key(key, setting));
            output.set(setting, "1s");
        }
    }
}

/// Turns on each output's counters, and keeps it from crashing or blocking the collector.
pub fn instrument_outputs(shared: &mut SharedConfig) {
    for (key, output) in &mut shared.outputs {
        instrument(key, output);
    }
}

fn instrument(key: &PluginKey, output: &mut Plugin) {
    let Some(type_) = type_of(output).filter(|type_| !matches!(type_, OutputType::Influxdb | OutputType::Udp)) else {
        return;
    };
    if output.setting(COUNTERS).is_none() && type_ != OutputType::Otlp {
        output.set(COUNTERS, true);
    }
    // The counters go by this name. It is the default too, but most types forget that at their first update.
    if output.setting("name").is_none() && type_ != OutputType::Tcp {
        output.set("name", key);
    }
    // After a failed insert, closing it holds up all outputs for this time (`clickhouse_output.go`, `flushBatch`).
    if type_ == OutputType::Clickhouse && output.setting("recovery-wait-time").is_none() {
        output.set("recovery-wait-time", "1s");
    }
    if type_ == OutputType::PrometheusWrite {
        let own = output.setting("metadata").filter(|metadata| !metadata.is_null()).cloned();
        if let Value::Object(mut metadata) = own.unwrap_or_else(|| json!({"include": true})) {
            metadata.insert("max-entries-per-write".to_owned(), json!(METADATA_PER_REQUEST));
            output.set("metadata", metadata);
        }
    }
}

/// Only one `otlp` output of a collector can have counters, since a second fails to start
/// (`otlp_output.go`, `registerMetrics`). They cannot be turned on or off while it runs.
pub fn count_one_otlp_output(desired: &mut Config, stored: &Config) {
    let otlp = || desired.shared.outputs.iter().filter(|(_, output)| type_of(output) == Some(OutputType::Otlp));
    if otlp().any(|(_, output)| has_counters(output)) {
        return;
    }
    let undecided = || otlp().filter(|(_, output)| output.setting(COUNTERS).is_none());
    let has_them_now = undecided().find(|(key, _)| stored.shared.outputs.get(*key).is_some_and(has_counters));
    let starts_anyway = || {
        undecided()
            .find(|(key, new)| stored.shared.outputs.get(*key).is_none_or(|old| essence(key, old) != essence(key, new)))
    };
    if let Some(key) = has_them_now.or_else(starts_anyway).map(|(key, _)| key.clone())
        && let Some(output) = desired.shared_mut().outputs.get_mut(&key)
    {
        output.set(COUNTERS, true);
    }
}

fn has_counters(output: &Plugin) -> bool {
    output.setting(COUNTERS) == Some(&Value::Bool(true))
}

/// An output without what may come and go while it runs. Two that differ in this are different outputs.
pub fn essence(key: &PluginKey, output: &Plugin) -> Plugin {
    let mut output = tagger::without(&attached(output));
    instrument(key, &mut output);
    output
}

/// The settings under which an output of this type waits for nothing. The other types never wait for a sink.
fn detaching(type_: OutputType) -> Option<Value> {
    Some(match type_ {
        // Processors run only in this format.
        OutputType::Tcp => json!({"format": "event"}),
        // Quick retries free the messages that wait. Another buffer would end its worker for good (`udp_output.go:165`).
        OutputType::Udp => json!({"format": "event", "retry-interval": "1ms"}),
        OutputType::Influxdb | OutputType::Clickhouse => json!({}),
        OutputType::PrometheusWrite => json!({"timeout": "1ms"}),
        OutputType::Nats | OutputType::Jetstream => json!({"format": "event", "write-timeout": "1ms"}),
        // An update spins for ever on a full buffer that it keeps, and closing waits out the recovery time.
        OutputType::Kafka => json!({"format": "event", "timeout": "1ms", "buffer-size": 0, "recovery-wait-time": "1s"}),
        OutputType::File | OutputType::Prometheus | OutputType::Otlp => return None,
    })
}

pub fn can_detach(type_: OutputType) -> bool {
    detaching(type_).is_some()
}

pub fn is_detached(output: &Plugin) -> bool {
    output.0.contains_key(REPLACED)
}

/// Puts the detached form of `output` into `shared`.
pub fn detach(key: &PluginKey, output: &Plugin, shared: &mut SharedConfig) {
    let mut output = output.clone();
    let Some(Value::Object(mut settings)) = type_of(&output).and_then(detaching) else { return };
    settings.insert(Plugin::PROCESSORS.to_owned(), json!([DISCARD]));
    let mut replaced = BTreeMap::new();
    for (setting, value) in settings {
        // A list of one value or none tells a setting that was null from one that was absent.
        let own = Vec::from_iter(output.0.insert(setting.clone(), value));
        replaced.insert(setting, own);
    }
    output.set(REPLACED, replaced);
    shared.outputs.insert(key.clone(), output);
    let everything = json!({"tag-names": [".*"], "value-names": [".*"]});
    shared.processors.insert(DISCARD.into(), Plugin::processor("event-drop", everything));
}

fn attached(output: &Plugin) -> Plugin {
    let mut settings: Map<_, _> = output.0.clone();
    let Some(Value::Object(replaced)) = settings.remove(REPLACED) else { return Plugin(settings) };
    for (setting, own) in replaced {
        match own.get(0) {
            Some(value) => settings.insert(setting, value.clone()),
            None => settings.remove(&setting),
        };
    }
    Plugin(settings)
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    fn plugin(settings: Value) -> Plugin {
        serde_json::from_value(settings).unwrap()
    }

    #[rstest]
    #[case(json!({"type": "tcp", "format": "proto"}))]
    #[case(json!({"type": "kafka", "Timeout": "9s", "buffer-size": 10, "event-processors": ["mine"]}))]
    #[case(json!({"type": "prometheus_write", "metadata": {"include": false}, "enable-metrics": false}))]
    fn neither_instrumenting_nor_detaching_makes_another_output(#[case] settings: Value) {
        let key = PluginKey::from("net/p/out");
        let written = plugin(settings);
        let mut shared = SharedConfig::default();
        detach(&key, &essence(&key, &written), &mut shared);
        assert_eq!(shared.outputs[&key].0[Plugin::PROCESSORS], json!([DISCARD]));
        assert_eq!(essence(&key, &shared.outputs[&key]), essence(&key, &written));
    }

    #[rstest]
    #[case::the_first_new_one(&[("a", None), ("b", None)], &[], &["a"])]
    #[case::the_one_that_has_them(&[("a", None), ("b", None)], &[("b", Some(true))], &["b"])]
    #[case::none_that_runs_without(&[("a", None)], &[("a", None)], &[])]
    #[case::the_users_choice(&[("a", None), ("b", Some(true))], &[("a", Some(true))], &["b"])]
    #[case::not_against_the_user(&[("a", Some(false)), ("b", None)], &[], &["b"])]
    fn at_most_one_otlp_output_has_counters(
        #[case] desired: &[(&str, Option<bool>)],
        #[case] stored: &[(&str, Option<bool>)],
        #[case] expected: &[&str],
    ) {
        let config = |outputs: &[(&str, Option<bool>)]| {
            let mut config = Config::default();
            for (name, counters) in outputs {
                let mut output = plugin(json!({"type": "otlp"}));
                counters.inspect(|on| output.set(COUNTERS, on));
                config.shared_mut().outputs.insert((*name).into(), output);
            }
            config
        };
        let mut desired = config(desired);
        count_one_otlp_output(&mut desired, &config(stored));
        let counted = desired.shared.outputs.iter().filter(|(_, output)| has_counters(output));
        assert_eq!(counted.map(|(key, _)| key.as_str()).collect::<Vec<_>>(), expected);
    }
}
