//! Parsing and mapping an inventory: the NetBox recipe on pages of 1,000 full NetBox devices.

#![expect(clippy::unwrap_used, reason = "this is test code")]

use std::time::{Duration, Instant};

use criterion::{BenchmarkId, Criterion, SamplingMode, Throughput, criterion_group, criterion_main};
use fleet_discovery::{Capacity, DiscoveredTargets, Incumbents, Inventory, Mapper};
use fleet_resources::{document, source::TargetSourceSpec};
use fleet_watcher::Table;
use serde_json::{Value, json};

const PAGE: u64 = 1_000;

fn pages(devices: u64) -> Vec<Vec<u8>> {
    let response: Value =
        serde_json::from_slice(include_bytes!("../deploy/examples/inventories/responses/netbox.json")).unwrap();
    let device = |number: u64| {
        let mut device = response["results"][0].clone();
        device["name"] = json!(format!("Leaf_{number}"));
        device
    };
    let page = |page| json!({"count": devices, "next": null, "results": (page * PAGE..(page + 1) * PAGE).map(device).collect::<Vec<_>>()});
    (0..devices / PAGE).map(|number| page(number).to_string().into_bytes()).collect()
}

fn mapping(criterion: &mut Criterion) {
    let recipe = document::parse_all(include_bytes!("../deploy/examples/inventories/netbox.yaml")).unwrap();
    let spec: TargetSourceSpec = serde_json::from_value(recipe[1]["spec"].clone()).unwrap();
    let mapping = spec.source.http.unwrap().mapping.unwrap();
    let template = spec.target.unwrap();
    let mut group = criterion.benchmark_group("netbox");
    group.sample_size(10).sampling_mode(SamplingMode::Flat);
    for devices in [10_000, 100_000] {
        let mut input = None;
        group.throughput(Throughput::Elements(devices)).bench_function(
            BenchmarkId::from_parameter(devices),
            |bencher| {
                let pages = input.get_or_insert_with(|| pages(devices));
                bencher.iter(|| {
                    let mapper = Mapper::compile("", &mapping, Some("self.next"), Capacity(0)).unwrap();
                    let mut inventory = Inventory::default();
                    for page in &*pages {
                        inventory
                            .add(
                                mapper.map(page, 1, true, Instant::now() + Duration::from_hours(1)).unwrap().inventory,
                                Capacity(0),
                            )
                            .unwrap();
                    }
                    let discovered =
                        DiscoveredTargets::build(&Incumbents::new("netbox", Table::new()), &template, inventory);
                    assert_eq!(discovered.targets.len() as u64, devices);
                    discovered
                });
            },
        );
    }
}

criterion_group!(benches, mapping);
criterion_main!(benches);
