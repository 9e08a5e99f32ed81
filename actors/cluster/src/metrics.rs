//! How many Targets each Cluster and each pod should have, has, and streams from.

use std::{cell::RefCell, collections::BTreeMap};

use fleet_resources::ObjectKey;
use prometheus::{IntCounter, IntGaugeVec, Opts, Registry};

use crate::{fleet::Census, names};

const STATES: [&str; 3] = ["expected", "assigned", "streaming"];

#[derive(Clone)]
pub struct Metrics {
    clusters: IntGaugeVec,
    pods: IntGaugeVec,
    pub(crate) steps: IntCounter,
}

impl Metrics {
    pub fn register(registry: &Registry) -> prometheus::Result<Self> {
        let gauge = |name: &str, help, labels: &[&str]| {
            let gauge = IntGaugeVec::new(Opts::new(name, help), labels)?;
            registry.register(Box::new(gauge.clone())).map(|()| gauge)
        };
        let steps = IntCounter::new("gnmic_operator_collector_steps_total", "Changes sent to collectors.")?;
        registry.register(Box::new(steps.clone()))?;
        Ok(Self {
            steps,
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

/// One Cluster's series. Dropping this removes them.
pub struct Series {
    metrics: Metrics,
    cluster: ObjectKey,
    pods: RefCell<BTreeMap<usize, Census>>,
}

impl Series {
    pub fn new(metrics: Metrics, cluster: ObjectKey) -> Self {
        Self { metrics, cluster, pods: RefCell::default() }
    }

    pub fn show(&self, whole: Census, pods: &[(usize, Census)]) {
        let ObjectKey { namespace, name, .. } = &self.cluster;
        let values =
            |census: Census| STATES.into_iter().zip(census.map(|count| i64::from(fleet_resources::count(count))));
        for (state, value) in values(whole) {
            self.metrics.clusters.with_label_values(&[&**namespace, name, state]).set(value);
        }
        for (ordinal, census) in pods.iter().filter(|(ordinal, census)| self.pods.borrow().get(ordinal) != Some(census))
        {
            for (state, value) in values(*census) {
                self.metrics
                    .pods
                    .with_label_values(&[&**namespace, name, &names::pod(name, *ordinal), state])
                    .set(value);
            }
        }
        self.keep_pods(pods.iter().copied().collect());
    }

    fn keep_pods(&self, kept: BTreeMap<usize, Census>) {
        let ObjectKey { namespace, name, .. } = &self.cluster;
        for gone in self.pods.replace(kept).keys().filter(|ordinal| !self.pods.borrow().contains_key(ordinal)) {
            for state in STATES {
                drop(self.metrics.pods.remove_label_values(&[&**namespace, name, &names::pod(name, *gone), state]));
            }
        }
    }
}

impl Drop for Series {
    fn drop(&mut self) {
        self.keep_pods(BTreeMap::new());
        for state in STATES {
            drop(self.metrics.clusters.remove_label_values(&[&*self.cluster.namespace, &self.cluster.name, state]));
        }
    }
}
