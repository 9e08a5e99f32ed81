//! The figures that change all the time. Only the leader has them, and it gives them to the commands as JSON.

use std::{collections::BTreeMap, fmt};

use fleet_model::{TargetKey, activity::Activity};
use fleet_resources::Name;
use serde::{Deserialize, Serialize};

/// The figures, or why they could not be had.
pub type LiveFigures = Result<Live, String>;

/// The figures of one namespace.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Live {
    pub pods: BTreeMap<Name, PodLoad>,
    /// The messages a second of each Pipeline.
    pub pipelines: BTreeMap<Name, f64>,
    /// The streams of one Target, by `<namespace>/<pipeline>/<subscription>`.
    pub streams: BTreeMap<String, StreamRate>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PodLoad {
    pub cluster: Name,
    pub messages_per_second: f64,
    pub memory_bytes: Option<u64>,
    pub millicores: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StreamRate {
    pub seconds_since_data: u64,
    pub messages_per_second: f64,
}

impl Live {
    /// The figures of every namespace that has pods, with the streams of `target`.
    pub fn by_namespace(activity: &Activity, target: Option<&TargetKey>) -> BTreeMap<Name, Self> {
        let mut all = BTreeMap::<Name, Self>::new();
        for (name, figures) in activity.pods() {
            let live = all.entry(name.namespace).or_default();
            let mut by_pipeline = BTreeMap::<&str, f64>::new();
            for stream in figures.streams.iter().filter(|stream| !stream.target.is_trial()) {
                let messages_per_second = stream.messages_per_second;
                *by_pipeline.entry(stream.subscription.pipeline().unwrap_or_default()).or_default() +=
                    messages_per_second;
                if Some(&stream.target) == target {
                    let rate =
                        StreamRate { seconds_since_data: stream.last_data.elapsed().as_secs(), messages_per_second };
                    // During a move two pods have the stream, and the one with the later data counts.
                    let known = live.streams.entry(stream.subscription.to_string()).or_insert(rate);
                    *known = std::cmp::min_by_key(*known, rate, |it| it.seconds_since_data);
                }
            }
            let load = PodLoad {
                cluster: name.cluster,
                messages_per_second: by_pipeline.values().fold(0.0, |sum, rate| sum + rate),
                memory_bytes: figures.used.memory_bytes,
                millicores: figures.used.millicores,
            };
            live.pods.insert(name.pod, load);
            for (pipeline, rate) in by_pipeline {
                *live.pipelines.entry(pipeline.into()).or_default() += rate;
            }
        }
        all
    }
}

pub fn rate(messages_per_second: f64) -> String {
    let decimals = if messages_per_second < 10.0 { 2 } else { 0 };
    format!("{messages_per_second:.decimals$} messages/s")
}

impl fmt::Display for PodLoad {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cpu = self.millicores.map(|millicores| format!("CPU {millicores}m"));
        let memory = self.memory_bytes.map(|bytes| format!("{} MiB", bytes >> 20));
        let parts: Vec<_> = [rate(self.messages_per_second)].into_iter().chain(cpu).chain(memory).collect();
        formatter.write_str(&parts.join(", "))
    }
}

impl fmt::Display for StreamRate {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "last data {} s ago, {}", self.seconds_since_data, rate(self.messages_per_second))
    }
}
