//! Placing Targets on pods, 500 to a pod: a cold start, one more Target, and one more pod.

use criterion::{BatchSize, BenchmarkId, Criterion, criterion_group, criterion_main};
use fleet_model::TargetKey;
use fleet_placement::{Placement, Size};

const PER_POD: usize = 500;

fn filled(keys: &[TargetKey]) -> Placement {
    let mut placement = Placement::new(Size::of(keys.len() / PER_POD));
    for key in keys {
        placement.add(key.clone());
    }
    placement.take_moved();
    placement
}

fn placing(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("placing");
    group.sample_size(10);
    for targets in [1_000, 10_000, 100_000] {
        let keys: Vec<TargetKey> = (0..targets).map(|number| TargetKey::new("net", &format!("leaf{number}"))).collect();
        group.bench_function(BenchmarkId::new("all", targets), |bencher| bencher.iter(|| filled(&keys)));
        group.bench_function(BenchmarkId::new("one Target", targets), |bencher| {
            let mut placement = filled(&keys);
            let new = TargetKey::from("net/new");
            bencher.iter(|| {
                placement.add(new.clone());
                placement.remove(&new);
                placement.take_moved()
            });
        });
        group.bench_function(BenchmarkId::new("one pod", targets), |bencher| {
            let grow = |placement: &mut Placement| {
                placement.resize(Size::of(targets / PER_POD + 1), |_| true);
                placement.rebalance(0, |_| true)
            };
            bencher.iter_batched_ref(|| filled(&keys), grow, BatchSize::LargeInput);
        });
    }
}

criterion_group!(benches, placing);
criterion_main!(benches);
