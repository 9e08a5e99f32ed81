//! How many Targets each Cluster and each pod should have, has, and streams from.

use std::cell::RefCell;

use fleet_resources::ObjectKey;
use prometheus::{IntGaugeVec, Opts, Registry};

use crate::{Counts, TargetCounts};

#[derive(Clone)]
pub struct PlacementMetrics {
    clusters: IntGaugeVec,
    pods: IntGaugeVec,
}

impl PlacementMetrics {
    pub fn register(registry: &Registry) -> prometheus::Result<Self> {
        let gauge = |name: &str, help, labels: &[&str]| {
            let gauge = IntGaugeVec::new(Opts::new(name, help), labels)?;
            registry.register(Box::new(gauge.clone())).map(|()| gauge)
        };
        Ok(Self {
            clusters: gauge(
                "gnmic_operator_cluster_targets",
                "A Cluster's Targets, by state.",
                &["namespace", "cluster", "state"],
            )?,
            pods: gauge(
                "gnmic_operator_pod_targets",
                "A collector pod's Targets, by state.",
                &["namespace", "cluster", "pod", "state"],
            )?,
        })
    }
}

fn by_state(counts: TargetCounts) -> [(&'static str, i64); 3] {
    let states = [("expected", counts.expected), ("assigned", counts.assigned), ("streaming", counts.streaming)];
    states.map(|(state, count)| (state, fleet_resources::count(count).into()))
}

fn of_cluster(counts: &Counts) -> impl Iterator<Item = (&'static str, i64)> + use<> {
    by_state(counts.cluster).into_iter().chain([("unassigned", fleet_resources::count(counts.unassigned).into())])
}

/// One Cluster's series. Dropping this removes them.
pub struct ClusterSeries {
    metrics: PlacementMetrics,
    cluster: ObjectKey,
    shown: RefCell<Counts>,
}

impl ClusterSeries {
    pub fn new(metrics: PlacementMetrics, cluster: ObjectKey) -> Self {
        Self { metrics, cluster, shown: RefCell::default() }
    }

    pub fn show(&self, counts: Counts) {
        let ObjectKey { namespace, name, .. } = &self.cluster;
        let shown = self.shown.take();
        for (state, value) in of_cluster(&counts) {
            self.metrics.clusters.with_label_values(&[&**namespace, name, state]).set(value);
        }
        for (pod, counts) in counts.pods.iter().filter(|(pod, counts)| shown.pods.get(*pod) != Some(counts)) {
            for (state, value) in by_state(*counts) {
                self.metrics.pods.with_label_values(&[&**namespace, name, pod, state]).set(value);
            }
        }
        for (gone, counts) in shown.pods.iter().filter(|(pod, _)| !counts.pods.contains_key(*pod)) {
            for (state, _) in by_state(*counts) {
                drop(self.metrics.pods.remove_label_values(&[&**namespace, name, gone, state]));
            }
        }
        self.shown.replace(counts);
    }
}

impl Drop for ClusterSeries {
    fn drop(&mut self) {
        self.show(Counts::default());
        for (state, _) in of_cluster(&Counts::default()) {
            drop(self.metrics.clusters.remove_label_values(&[&*self.cluster.namespace, &self.cluster.name, state]));
        }
    }
}
