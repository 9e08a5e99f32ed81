use k8s_openapi::jiff::Timestamp;

use super::*;

struct World {
    aggregator: StatusAggregator,
    snapshot: Snapshot,
    clock: i64,
}

fn id(kind: Kind, name: &str) -> ObjectId {
    ObjectId { key: ObjectKey::new(kind, "net", name), uid: name.into() }
}

fn leaf() -> ObjectKey {
    id(Kind::Target, "leaf").key
}

fn states(connection: &str) -> TargetHealths {
    let entry = json!({"pod": "gnmic-c-0", "state": "running", "connectionState": connection, "subscriptions": {"net/p/a": "running"}});
    OrdMap::unit("leaf".into(), target_health(&serde_json::from_value(entry).unwrap()).into())
}

impl World {
    fn new() -> Self {
        let mut world = Self { aggregator: StatusAggregator::default(), snapshot: Snapshot::offline(), clock: 0 };
        for object in
            [id(Kind::Target, "leaf"), id(Kind::Cluster, "a"), id(Kind::Cluster, "b"), id(Kind::Pipeline, "p")]
        {
            world.store(&object, &Value::Null);
        }
        world
    }

    fn store(&mut self, object: &ObjectId, status: &Value) {
        let raw = json!({"metadata": {"name": object.key.name, "uid": object.uid}, "status": status});
        self.snapshot.insert(&object.key, &serde_json::from_str(&raw.to_string()).unwrap());
    }

    /// Writes the object's status if it needs it, a second later than last time.
    fn write(&mut self, key: &ObjectKey) -> Option<Value> {
        self.clock += 1;
        let write =
            self.aggregator.write_for(key, &self.snapshot, &Time(Timestamp::from_second(self.clock).unwrap()))?;
        self.store(&write.object, &write.status);
        Some(write.status)
    }
}

#[test]
fn a_target_is_ready_only_if_every_cluster_says_so_and_is_written_only_on_change() {
    let mut world = World::new();
    assert_eq!(world.write(&leaf()), None);

    assert_eq!(world.aggregator.set_health(&id(Kind::Cluster, "a"), states("READY")), [leaf()]);
    assert_eq!(world.write(&leaf()).unwrap()["connectionState"], "READY");
    assert_eq!(world.aggregator.set_health(&id(Kind::Cluster, "a"), states("READY")), []);
    assert_eq!(world.write(&leaf()), None);

    world.aggregator.set_health(&id(Kind::Cluster, "b"), states("CONNECTING"));
    let status = world.write(&leaf()).unwrap();
    assert_eq!((&status["clusters"], &status["connectionState"]), (&json!(2), &json!("DEGRADED")));
    assert_eq!(status["health"], "Partial");
    assert_eq!(status["clusterStates"]["a"]["lastUpdated"], "1970-01-01T00:00:02Z");

    world.aggregator.withdraw(&id(Kind::Cluster, "a"));
    assert_eq!(world.aggregator.set_health(&id(Kind::Cluster, "b"), OrdMap::new()), [leaf()]);
    world.snapshot.remove(&id(Kind::Cluster, "a").key);
    assert_eq!(world.write(&leaf()), Some(json!({"clusters": 0})));
}

#[test]
fn after_a_restart_stored_status_stands_until_its_reporters_have_spoken_or_gone() {
    let mut world = World::new();
    world.aggregator.set_health(&id(Kind::Cluster, "a"), states("READY"));
    world.aggregator.set_problems(&id(Kind::Pipeline, "p"), OrdMap::unit("leaf".into(), "no profile".into()));
    assert_eq!(world.write(&leaf()).unwrap()["conditions"][0]["message"], "no profile");

    world.aggregator = StatusAggregator::default();
    assert_eq!(world.write(&leaf()), None);

    assert_eq!(world.aggregator.set_problems(&id(Kind::Pipeline, "p"), OrdMap::new()), [leaf()]);
    let status = world.write(&leaf()).unwrap();
    assert_eq!((&status["conditions"], &status["clusters"]), (&Value::Null, &json!(1)));

    world.snapshot.remove(&id(Kind::Cluster, "a").key);
    assert_eq!(world.aggregator.abandoned(&world.snapshot), [leaf()]);
    assert_eq!(world.write(&leaf()), Some(json!({"clusters": 0})));
}

#[test]
fn a_report_is_not_written_to_a_successor_of_the_same_name() {
    let mut world = World::new();
    let pipeline = id(Kind::Pipeline, "p");
    world.aggregator.set_status(pipeline.clone(), Arc::new(json!({"status": "Active"})));
    assert_eq!(world.write(&pipeline.key), Some(json!({"status": "Active"})));
    world.store(&ObjectId { uid: "new".into(), ..pipeline.clone() }, &Value::Null);
    assert_eq!(world.write(&pipeline.key), None);
}
