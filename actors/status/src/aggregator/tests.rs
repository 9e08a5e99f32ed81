use fleet_model::health::{Cause, Fault};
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

fn selecting_leaf() -> SelectedTargets {
    SelectedTargets { wanted: OrdMap::unit("leaf".into(), Connection::KeepExisting), ..SelectedTargets::default() }
}

fn refusing(pod: &str) -> TargetHealths {
    let fault = Fault::new(Cause::LoginRefused, "no");
    OrdMap::unit("leaf".into(), TargetHealth::down(pod.into(), [&"net/p/a".into()], &fault).into())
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
    let status = world.write(&leaf()).unwrap();
    assert_eq!((&status["clusters"], &status["clusterStates"]), (&json!(0), &Value::Null));
}

#[test]
fn after_a_restart_stored_status_stands_until_its_reporters_have_spoken_or_gone() {
    let mut world = World::new();
    world.aggregator.set_health(&id(Kind::Cluster, "a"), states("READY"));
    world.aggregator.set_selected(
        &id(Kind::Pipeline, "p"),
        SelectedTargets { problems: OrdMap::unit("leaf".into(), "no profile".into()), ..selecting_leaf() },
    );
    assert_eq!(world.write(&leaf()).unwrap()["conditions"][0]["message"], "no profile");

    world.aggregator = StatusAggregator::default();
    assert_eq!(world.write(&leaf()), None);

    assert_eq!(world.aggregator.set_selected(&id(Kind::Pipeline, "p"), SelectedTargets::default()), [leaf()]);
    let status = world.write(&leaf()).unwrap();
    assert_eq!((&status["conditions"], &status["clusters"]), (&Value::Null, &json!(1)));

    world.snapshot.remove(&id(Kind::Cluster, "a").key);
    assert_eq!(world.aggregator.abandoned(&world.snapshot), [leaf()]);
    let status = world.write(&leaf()).unwrap();
    assert_eq!((&status["clusters"], &status["clusterStates"]), (&json!(0), &Value::Null));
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

#[test]
fn each_change_enters_the_history_once_through_failed_writes_and_a_restart() {
    let mut world = World::new();
    let (cluster, pipeline) = (id(Kind::Cluster, "a"), id(Kind::Pipeline, "p"));
    world.aggregator.set_health(&cluster, states("READY"));
    world.write(&leaf());

    world.aggregator.set_health(&cluster, refusing("gnmic-c-0"));
    for _ in 0..2 {
        world.clock += 1;
        let now = Time(Timestamp::from_second(world.clock).unwrap());
        assert!(world.aggregator.write_for(&leaf(), &world.snapshot, &now).is_some());
    }
    world.aggregator.set_health(&cluster, refusing("gnmic-c-1"));
    world.write(&leaf());
    let transitions = world.aggregator.histories.take_transitions();
    assert_eq!(transitions.iter().map(|it| it.lost_login().is_some()).collect::<Vec<_>>(), [false, true, false]);

    world.aggregator = StatusAggregator::default();
    world.aggregator.set_health(&cluster, refusing("gnmic-c-1"));
    assert_eq!(world.write(&leaf()), None);
    world.aggregator.set_selected(&pipeline, selecting_leaf());
    world.aggregator.set_health(&cluster, OrdMap::new());
    world.write(&leaf());
    world.aggregator.set_selected(&pipeline, SelectedTargets::default());
    let at = |second| format!("1970-01-01T00:00:0{second}Z");
    let expected = json!([
        {"since": at(7), "state": "Unselected"},
        {"since": at(6), "state": "Silent", "cause": "NoPod"},
        {"since": at(4), "state": "Silent", "cause": "LoginRefused", "pod": "gnmic-c-1"},
        {"since": at(2), "state": "Silent", "cause": "LoginRefused", "pod": "gnmic-c-0"},
        {"since": at(1), "state": "Flowing", "pod": "gnmic-c-0"},
    ]);
    assert_eq!(world.write(&leaf()).unwrap()["history"], expected);
}

#[test]
fn the_history_of_a_device_that_comes_and_goes_stays_short() {
    let mut world = World::new();
    for round in 0..50 {
        world.aggregator.set_health(&id(Kind::Cluster, "a"), refusing(&format!("pod-{round}")));
        let history = world.write(&leaf()).unwrap()["history"].take();
        assert_eq!(history[0]["pod"], format!("pod-{round}"));
        assert_eq!(history.as_array().unwrap().len(), (round + 1).min(10));
    }
}
