//! Resolving a Pipeline that selects every Target: from nothing, and after one Target came or went.

#![expect(clippy::unwrap_used, reason = "this is test code")]

use std::sync::Arc;

use criterion::{BenchmarkId, Criterion, criterion_group, criterion_main};
use fleet_pipeline::{Environment, Resolution};
use fleet_resources::{Kind, ObjectKey};
use fleet_watcher::Snapshot;
use serde_json::{Value, json};

fn put(snapshot: &mut Snapshot, kind: Kind, name: &str, spec: &Value) {
    let object = json!({"metadata": {"name": name, "labels": {"role": "leaf"}}, "spec": spec});
    snapshot.insert(&ObjectKey::new(kind, "net", name), &serde_json::from_str(&object.to_string()).unwrap());
}

fn put_target(snapshot: &mut Snapshot, name: &str) {
    put(snapshot, Kind::Target, name, &json!({"address": format!("{name}:57400"), "profile": "default"}));
}

fn world(targets: usize) -> Snapshot {
    let mut snapshot = Snapshot::offline();
    put(&mut snapshot, Kind::Cluster, "c", &json!({"image": "gnmic"}));
    put(&mut snapshot, Kind::TargetProfile, "default", &json!({}));
    put(&mut snapshot, Kind::Subscription, "ports", &json!({"paths": ["/interfaces"]}));
    put(&mut snapshot, Kind::Output, "prom", &json!({"type": "prometheus"}));
    (0..targets).for_each(|number| put_target(&mut snapshot, &format!("leaf{number}")));
    snapshot
}

fn resolve(snapshot: &Snapshot) -> Resolution {
    let spec = json!({
        "clusterRef": "c", "enabled": true, "targetSelectors": [{"matchLabels": {"role": "leaf"}}],
        "subscriptionRefs": ["ports"], "outputs": {"outputRefs": ["prom"]},
    });
    let environment = Arc::new(Environment { cluster_domain: "cluster.local".into(), go_defaults: false });
    Resolution::new(
        "net".into(),
        "p".into(),
        serde_json::from_value(spec).unwrap(),
        environment,
        Arc::default(),
        snapshot,
    )
}

fn resolving(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("resolving");
    group.sample_size(10);
    for targets in [1_000, 10_000, 100_000] {
        let before = world(targets);
        let mut after = before.clone();
        put_target(&mut after, "new");
        group.bench_function(BenchmarkId::new("all", targets), |bencher| bencher.iter(|| resolve(&before)));
        group.bench_function(BenchmarkId::new("one Target", targets), |bencher| {
            let mut resolution = resolve(&before);
            let mut versions = [(&after, targets + 1), (&before, targets)];
            bencher.iter(|| {
                let (snapshot, selected) = versions[0];
                resolution.update(snapshot);
                assert_eq!(resolution.plan().targets.len(), selected);
                versions.reverse();
            });
        });
    }
}

criterion_group!(benches, resolving);
criterion_main!(benches);
