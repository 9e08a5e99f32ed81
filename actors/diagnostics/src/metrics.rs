//! Health as metrics. They are worked out at each scrape, so none outlives its object.

use std::{
    collections::{BTreeMap, HashMap},
    str::FromStr,
    time::{Instant, SystemTime, UNIX_EPOCH},
};

use fleet_model::{TargetKey, activity::Activity, health::StreamState, output::OutputState};
use fleet_resources::{Kind, Name, count, pipeline::PipelineStatus, target::TargetSpec};
use fleet_watcher::{Namespace, Object, Snapshot};
use prometheus::{
    TextEncoder,
    proto::{Gauge, LabelPair, Metric, MetricFamily, MetricType},
};
use strum::IntoEnumIterator;

use crate::{
    Live, Totals,
    fleet::devices_of,
    gauge_writer::GaugeWriter,
    objects::{original_label, status},
};

/// Each label is on every Target's series.
const MOST_LABELS: usize = 16;

/// The labels of Targets that their series carry, each with its name there.
#[derive(Clone, Debug, Default)]
pub struct TargetLabels(BTreeMap<String, String>);

#[derive(Debug, thiserror::Error)]
pub enum LabelsError {
    #[error("{0:?} and {1:?} would both become the label {2}")]
    Clash(String, String, String),
    #[error("there are more than {MOST_LABELS} labels")]
    TooMany,
}

impl FromStr for TargetLabels {
    type Err = LabelsError;

    fn from_str(list: &str) -> Result<Self, LabelsError> {
        let mut labels = BTreeMap::new();
        for key in list.split(',').map(str::trim).filter(|key| !key.is_empty()) {
            let name = format!("label_{}", key.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_"));
            if let Some(other) = labels.insert(name.clone(), key.to_owned()).filter(|other| other != key) {
                return Err(LabelsError::Clash(other, key.to_owned(), name));
            }
        }
        if labels.len() > MOST_LABELS { Err(LabelsError::TooMany) } else { Ok(Self(labels)) }
    }
}

#[derive(Clone)]
pub struct HealthMetrics {
    pub activity: Activity,
    /// With none, there are no series for single Targets.
    pub targets: Option<TargetLabels>,
}

fn gauge<'a>(labels: impl IntoIterator<Item = (&'a str, &'a str)>, value: f64) -> Metric {
    let pair = |(name, value): (&str, &str)| {
        let mut pair = LabelPair::default();
        pair.set_name(name.to_owned());
        pair.set_value(value.to_owned());
        pair
    };
    let mut metric = Metric::from_label(labels.into_iter().map(pair).collect());
    let mut gauge = Gauge::default();
    gauge.set_value(value);
    metric.set_gauge(gauge);
    metric
}

fn family(name: &str, help: &str, metrics: Vec<Metric>) -> MetricFamily {
    let mut family = MetricFamily::default();
    family.set_name(format!("gnmic_operator_{name}"));
    family.set_help(help.to_owned());
    family.set_field_type(MetricType::GAUGE);
    family.set_metric(metrics);
    family
}

impl HealthMetrics {
    /// Appends the metrics in Prometheus's text format.
    pub fn encode(&self, snapshot: &Snapshot, text: &mut String) -> prometheus::Result<()> {
        let mut families = Vec::from(pipelines(snapshot));
        families.extend(self.loads());
        families.extend(self.devices(snapshot, text));
        families.retain(|family| !family.get_metric().is_empty());
        TextEncoder::new().encode_utf8(&families, text)?;
        if let Some(labels) = &self.targets {
            self.last_data(snapshot, labels, text);
        }
        Ok(())
    }

    /// Writes each Target's state to `text`, and returns the totals. One pass does both, so that no device is held.
    fn devices(&self, snapshot: &Snapshot, text: &mut String) -> [MetricFamily; 2] {
        let mut target_states = GaugeWriter::new("target_state", "1, with the state that a Target is in.", text);
        let mut states = Vec::new();
        let mut faults = Vec::new();
        for (here, namespace) in snapshot.namespaces() {
            let mut totals = Totals::default();
            let mut causes = BTreeMap::<_, usize>::new();
            for device in devices_of(here, namespace) {
                let state = device.verdict.state;
                totals.add(state, device.count);
                if let Some(reason) = device.verdict.reason {
                    *causes.entry((state, reason.to_string())).or_default() += device.count;
                }
                if let Some((target, labels)) = device.target.zip(self.targets.as_ref()) {
                    target_states.write(identity(here, target, labels).chain([("state", state.into())]), 1);
                }
            }
            let namespace = ("namespace", &**here);
            for (state, devices) in totals.by_state().into_iter().filter(|_| totals.total > 0) {
                states.push(gauge([namespace, ("state", state.into())], count(devices).into()));
            }
            for ((state, cause), devices) in causes {
                faults.push(gauge([namespace, ("state", state.into()), ("cause", &*cause)], count(devices).into()));
            }
        }
        [
            family("devices", "The Targets and the rejected devices of a namespace, by state.", states),
            family("device_faults", "The partial, silent and rejected devices of a namespace, by cause.", faults),
        ]
    }

    #[expect(clippy::cast_precision_loss, reason = "Prometheus's values are floats")]
    fn loads(&self) -> [MetricFamily; 4] {
        let [mut rates, mut memory, mut cpu, mut pipelines] = [const { Vec::new() }; 4];
        for (namespace, live) in Live::by_namespace(&self.activity, None) {
            for (pod, load) in &live.pods {
                let labels = [("namespace", &*namespace), ("cluster", &*load.cluster), ("pod", &**pod)];
                rates.push(gauge(labels, load.messages_per_second));
                memory.extend(load.memory_bytes.map(|bytes| gauge(labels, bytes as f64)));
                cpu.extend(load.millicores.map(|millicores| gauge(labels, millicores as f64 / 1000.0)));
            }
            for (pipeline, rate) in &live.pipelines {
                pipelines.push(gauge([("namespace", &*namespace), ("pipeline", &**pipeline)], *rate));
            }
        }
        [
            family("pod_messages_per_second", "The messages that a collector pod receives from devices.", rates),
            family("pod_memory_bytes", "A collector's resident memory.", memory),
            family("pod_cpu_cores", "The cores that a collector uses.", cpu),
            family("pipeline_messages_per_second", "The messages that a Pipeline receives from devices.", pipelines),
        ]
    }

    fn last_data(&self, snapshot: &Snapshot, labels: &TargetLabels, text: &mut String) {
        let pods = self.activity.pods();
        let mut latest = HashMap::<&TargetKey, (&Name, Instant)>::new();
        for (pod, figures) in &pods {
            for stream in figures.streams.iter() {
                let (_, time) = latest.entry(&stream.target).or_insert((&pod.namespace, stream.last_data));
                *time = stream.last_data.max(*time);
            }
        }
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        let help = "When any stream of a Target last delivered.";
        let mut family = GaugeWriter::new("target_last_data_timestamp_seconds", help, text);
        for (key, (namespace, time)) in latest {
            let target = key.target_name().and_then(|name| snapshot.namespace(namespace).targets.get(name));
            if let Some(target) = target {
                family.write(identity(namespace, target, labels), now.saturating_sub(time.elapsed()).as_secs());
            }
        }
    }
}

fn identity<'a>(
    namespace: &'a str,
    target: &'a Object<TargetSpec>,
    chosen: &'a TargetLabels,
) -> impl Iterator<Item = (&'a str, &'a str)> {
    let meta = &target.meta;
    let own = chosen.0.iter().filter_map(|(name, key)| Some((&**name, original_label(meta, key)?)));
    [("namespace", namespace), ("target", &*meta.name)].into_iter().chain(own)
}

fn pipelines(snapshot: &Snapshot) -> [MetricFamily; 4] {
    let mut streams = Vec::new();
    let mut conditions = Vec::new();
    let mut outputs = Vec::new();
    let mut held = Vec::new();
    for (here, namespace) in snapshot.namespaces() {
        for (name, status) in statuses(namespace) {
            let own = [("namespace", &**here), ("pipeline", &**name)];
            held.push(gauge(own, count(status.held_changes.len()).into()));
            if let Some(counts) = status.streams {
                let by_state = [
                    (StreamState::Starting, counts.starting),
                    (StreamState::Flowing, counts.flowing),
                    (StreamState::Stale, counts.stale),
                    (StreamState::Refused, counts.refused),
                    (StreamState::Down, counts.down),
                ];
                streams.extend(
                    by_state
                        .map(|(state, count)| gauge(own.into_iter().chain([("state", state.into())]), count.into())),
                );
            }
            for it in &status.conditions {
                let labels = [("condition", &*it.type_), ("status", &*it.status), ("reason", &*it.reason)];
                conditions.push(gauge(own.into_iter().chain(labels), 1.0));
            }
            for output in &status.outputs {
                outputs.extend(OutputState::iter().map(|state| {
                    let labels = [("output", &*output.name), ("state", state.into())];
                    gauge(own.into_iter().chain(labels), (output.state.parse() == Ok(state)).into())
                }));
            }
        }
    }
    [
        family("pipeline_streams", "A Pipeline's streams, by state.", streams),
        family("pipeline_condition", "1, with the status and the reason of a Pipeline's condition.", conditions),
        family("pipeline_held_changes", "A Pipeline's objects that run in their last good version.", held),
        family(
            "output_state",
            "1 for the state that a Pipeline's copy of an Output is in, and 0 for the others.",
            outputs,
        ),
    ]
}

fn statuses(namespace: &Namespace) -> impl Iterator<Item = (&Name, PipelineStatus)> {
    namespace.pipelines.keys().map(|name| (name, status(namespace, Kind::Pipeline, name)))
}

#[cfg(test)]
mod tests {
    use fleet_resources::ObjectKey;
    use serde_json::json;

    use super::*;

    fn scrape(targets: Option<TargetLabels>) -> String {
        let mut snapshot = Snapshot::offline();
        let pipeline = json!({"clusterRef": "c", "enabled": true, "targetRefs": ["wanted"]});
        let target = json!({"address": "a:1", "profile": "p"});
        for (kind, name, spec) in
            [(Kind::Pipeline, "p", pipeline), (Kind::Target, "wanted", target.clone()), (Kind::Target, "spare", target)]
        {
            let object = json!({"metadata": {"name": name, "labels": {"example.com/site": "a\"b"}}, "spec": spec});
            snapshot.insert(&ObjectKey::new(kind, "net", name), &serde_json::from_str(&object.to_string()).unwrap());
        }
        let mut text = String::new();
        HealthMetrics { activity: Activity::default(), targets }.encode(&snapshot, &mut text).unwrap();
        text
    }

    #[test]
    fn a_target_of_a_broken_pipeline_is_silent_and_carries_the_chosen_labels() {
        let text = scrape("example.com/site, role".parse().ok());
        let series: Vec<_> = text.lines().filter_map(|line| line.strip_prefix("gnmic_operator_target_state")).collect();
        let expected = [
            r#"{namespace="net",target="spare",label_example_com_site="a\"b",state="Unselected"} 1"#,
            r#"{namespace="net",target="wanted",label_example_com_site="a\"b",state="Silent"} 1"#,
        ];
        assert_eq!(series, expected);
        let totals = scrape(None);
        assert!(!totals.contains("gnmic_operator_target_"));
        assert!(totals.contains(r#"gnmic_operator_devices{namespace="net",state="Unselected"} 1"#), "{totals}");
        assert!(totals.contains(r#"device_faults{namespace="net",state="Silent",cause="NoPod"} 1"#), "{totals}");
    }

    #[test]
    fn two_labels_that_would_get_one_name_are_refused() {
        let error = "a.b,a-b".parse::<TargetLabels>().unwrap_err();
        assert_eq!(error.to_string(), r#""a.b" and "a-b" would both become the label label_a_b"#);
    }
}
