use std::{
    collections::BTreeSet,
    time::{Duration, Instant},
};

use fleet_resources::{
    Kind, ObjectId, ObjectKey,
    source::{Mapping, TargetTemplate},
};
use fleet_watcher::Snapshot;
use proptest::prelude::*;
use rstest::rstest;
use serde_json::{Value, json};

use super::*;
use crate::{Capacity, Incumbents, Mapper};

fn discovered(items: &Value) -> DiscoveredTargets {
    discovered_beside(items, Table::new())
}

fn discovered_beside(items: &Value, live: Table<TargetSpec>) -> DiscoveredTargets {
    let mapper = Mapper::compile("", &Mapping::default(), None, Capacity(0)).unwrap();
    let page = mapper.map(items.to_string().as_bytes(), 1, false, Instant::now() + Duration::from_mins(1)).unwrap();
    DiscoveredTargets::build(
        &Incumbents::new("inv", live),
        &TargetTemplate { profile: Some("p".into()), ..TargetTemplate::default() },
        page.inventory,
    )
}

fn source() -> ObjectId {
    ObjectId { key: ObjectKey::new(Kind::TargetSource, "net", "inv"), uid: "owner".into() }
}

fn devices(numbers: impl IntoIterator<Item = u8>) -> Value {
    numbers.into_iter().map(|number| json!({"name": number, "address": format!("192.0.2.{number}")})).collect()
}

/// A namespace in which runs take effect at once.
struct World {
    snapshot: Snapshot,
    guard: Guard<'static>,
    created: usize,
}

impl World {
    fn with(items: &Value) -> Self {
        let guard = Guard { prune: Prune::default(), baseline: None, approval: None };
        let mut world = Self { snapshot: Snapshot::offline(), guard, created: 0 };
        world.run(items);
        world
    }

    fn discovered(&self, items: &Value) -> DiscoveredTargets {
        discovered_beside(items, self.snapshot.namespace("net").targets.clone())
    }

    fn changes(&self, items: &Value) -> Changes {
        Changes::between(&self.discovered(items), &self.snapshot.namespace("net").targets, &source())
    }

    fn run(&mut self, items: &Value) -> Option<Hold> {
        let discovered = self.discovered(items);
        let changes = self.changes(items);
        let hold = self.guard.check(&discovered, None, &changes);
        let source = source();
        for (name, uid) in &changes.applies {
            self.created += 1;
            let mut target = discovered.targets[name].manifest(&source, name);
            target["metadata"]["uid"] = uid.as_ref().map_or(json!(self.created.to_string()), |uid| json!(uid));
            target["metadata"]["ownerReferences"] = json!([source.as_controller()]);
            self.snapshot.insert(
                &ObjectKey::new(Kind::Target, "net", name.clone()),
                &serde_json::from_str(&target.to_string()).unwrap(),
            );
        }
        if hold.is_none() {
            for (name, _) in changes.deletes {
                self.snapshot.remove(&ObjectKey::new(Kind::Target, "net", name));
            }
            self.guard.baseline = Some(self.names().len());
        }
        hold
    }

    fn names(&self) -> BTreeSet<String> {
        self.snapshot.namespace("net").targets.keys().map(ToString::to_string).collect()
    }
}

#[rstest]
#[case(10, 5, 50, None)]
#[case(10, 4, 50, Some("PruneGuard"))]
#[case(10, 9, 0, Some("PruneGuard"))]
#[case(10, 1, 100, None)]
#[case(10, 0, 100, Some("EmptySource"))]
#[case(0, 0, 50, Some("EmptySource"))]
fn the_guards(#[case] before: u8, #[case] after: u8, #[case] ratio: u16, #[case] reason: Option<&str>) {
    let mut world = World::with(&devices(0..before));
    world.guard.prune.max_delete_ratio = ratio;
    assert_eq!(world.run(&devices(0..after)).map(|hold| hold.reason.as_str()), reason);
}

#[test]
fn renaming_every_device_stays_held_until_it_is_approved_and_that_counts_once() {
    let mut world = World::with(&devices(0..4));
    let holds = [world.run(&devices(4..8)).unwrap(), world.run(&devices(4..8)).unwrap()];
    assert_eq!(holds[0], holds[1]);
    let held = holds[0].prune.clone().unwrap();
    assert_eq!(held.targets, ["inv-0", "inv-1", "inv-2", "inv-3"]);

    world.guard.approval = Some(held.digest.unwrap().leak());
    assert_eq!((world.run(&devices(4..8)), world.names().len()), (None, 4));
    world.guard.prune.max_delete_ratio = 100;
    world.run(&devices(0..4));
    world.guard.prune.max_delete_ratio = 50;
    assert!(world.run(&devices(4..8)).is_some(), "the same result again is a new decision");
}

#[test]
fn a_device_that_turns_invalid_keeps_its_target() {
    let world = World::with(&devices(0..4));
    let items = json!([{"name": 0}, {"name": 1, "address": "no host"}, {"name": null, "address": "192.0.2.2/24"}]);
    let changes = world.changes(&items);
    assert_eq!((changes.applies.len(), changes.deletes.len(), &*changes.deletes[0].0), (0, 1, "inv-3"));
    assert_eq!(world.guard.check(&discovered(&items), None, &changes).unwrap().reason.as_str(), "EmptySource");
}

#[test]
fn of_two_devices_with_one_name_the_first_valid_one_in_byte_order_wins() {
    let discovered = discovered(
        &json!([{"name": "leaf-1", "address": "c"}, {"name": "Leaf_1", "address": "b"}, {"name": "LEAF 1", "address": "?"}]),
    );
    assert_eq!(&*discovered.targets["inv-leaf-1"].address, "b:57400");
    assert_eq!(
        discovered.failed.iter().map(|it| (&*it.name, &*it.reason)).collect::<Vec<_>>(),
        [("LEAF 1", "InvalidAddress"), ("leaf-1", "DuplicateName")]
    );
}

fn device(name: &str, address: &str, site: &str) -> Value {
    json!({"name": name, "address": address, "labels": {"site": site}})
}

#[test]
fn names_and_labels_stay_distinct_in_any_script() {
    let given = [
        ("核心交换机", "北京"),
        ("接入交换机", "上海"),
        ("ядро-1", "Москва"),
        ("доступ-1", "Казань"),
        ("Zürich", "Αθήνα"),
        ("Zärich", "Πάτρα"),
    ];
    let items = given.iter().map(|(name, site)| device(name, "a", site)).collect();
    let world = World::with(&items);
    let targets = &world.snapshot.namespace("net").targets;
    let sites: BTreeSet<_> = targets.values().map(|target| target.meta.labels.get("site").unwrap()).collect();
    assert_eq!((targets.len(), sites.len()), (6, 6));
    assert!(targets.contains_key("inv-z-rich") && !targets.contains_key("inv"));
    assert_eq!(world.changes(&items), Changes { managed: 6, ..Changes::default() });
}

#[test]
fn a_target_from_before_digests_keeps_its_name_and_a_label_that_can_be_selected() {
    let mut world = World::with(&json!([]));
    let old = json!({
        "metadata": {
            "name": "inv-1", "namespace": "net", "uid": "1", "ownerReferences": [source().as_controller()],
            "labels": {"operator.gnmic.dev/targetsource": "inv", "site": "DC1"},
            "annotations": {"operator.gnmic.dev/discovered-name": "ядро-1", "operator.gnmic.dev/label.site": "北京DC1"},
        },
        "spec": {"address": "b:57400", "profile": "p"},
    });
    world
        .snapshot
        .insert(&ObjectKey::new(Kind::Target, "net", "inv-1"), &serde_json::from_str(&old.to_string()).unwrap());
    let discovered = world.discovered(&json!([device("доступ-1", "a", "上海DC1"), device("ядро-1", "b", "北京DC1")]));
    let [kept, new] = Vec::from_iter(&discovered.targets)[..] else { panic!("{discovered:?}") };
    assert_eq!((&**kept.0, &*kept.1.address, kept.1.labels.get("site")), ("inv-1", "b:57400", Some("DC1")));
    assert!(new.1.labels.get("site").unwrap().starts_with("DC1-"));
}

#[rstest]
#[case::unchanged("z", Some("z:57400"))]
#[case::readdressed("y", Some("y:57400"))]
#[case::invalid_for_now("", None)]
fn a_newcomer_with_the_same_name_takes_no_target(#[case] address: &str, #[case] expected: Option<&str>) {
    let world = World::with(&json!([device("sw1", "z", "fra")]));
    let items = json!([device("sw1", "a", "ams"), device("sw1", address, "fra")]);
    let discovered = world.discovered(&items);
    assert_eq!(discovered.targets.get("inv-sw1").map(|target| &*target.address), expected);
    assert!(discovered.failed.last().unwrap().message.ends_with("this one is at a:57400"));
    assert_eq!(world.changes(&items).deletes, []);
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(64))]

    #[test]
    fn no_sequence_of_runs_deletes_a_listed_device_or_more_than_the_ratio(
        runs in prop::collection::vec(prop::collection::btree_set(0..12_u8, 0..12), 1..8),
        ratio in 0..100_u16,
    ) {
        let mut world = World::with(&devices(0..6));
        world.guard.prune.max_delete_ratio = ratio;
        for listed in runs {
            let before = world.names();
            let baseline = world.guard.baseline.unwrap();
            let items = devices(listed.iter().copied());
            let held = world.run(&items).is_some();
            prop_assert!(listed.iter().all(|number| world.names().contains(&["inv-", &number.to_string()].concat())));
            prop_assert!(before.difference(&world.names()).count() * 100 <= usize::from(ratio) * baseline);
            prop_assert!(held || world.names().len() == listed.len());
            prop_assert_eq!(world.changes(&items).applies, [], "an unchanged inventory writes nothing");
        }
    }
}
