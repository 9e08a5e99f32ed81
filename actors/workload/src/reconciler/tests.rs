use std::collections::BTreeMap;

use fleet_model::{
    assignment::SyncState,
    cluster::{PipelineNeeds, PodSummary, Progress},
    plan::FILES_PATH,
};
use fleet_watcher::Meta;
use serde_json::{Value, json};

use super::*;

/// An API server that stores what it is sent, and a Placer that says what a test tells it to.
struct World {
    reconciler: Reconciler,
    snapshot: Snapshot,
    stored: BTreeMap<(Kind, String), Value>,
    summary: PlacementSummary,
    view: Option<Arc<ClusterView>>,
    version: u64,
}

fn cluster() -> ObjectId {
    ObjectId { key: ObjectKey::new(Kind::Cluster, "net", "c"), uid: "c".into() }
}

impl World {
    fn new(replicas: usize) -> Self {
        let progress = Progress { needed_replicas: replicas, balanced_for: replicas, ..Progress::default() };
        let mut world = Self {
            reconciler: Reconciler::new(cluster(), Arc::default(), 0, Instant::now()),
            snapshot: Snapshot::offline(),
            stored: BTreeMap::new(),
            summary: PlacementSummary { progress: Some(progress), ..PlacementSummary::default() },
            view: None,
            version: 0,
        };
        world.scale(replicas);
        world
    }

    fn store(&mut self, kind: Kind, mut object: Value) -> Meta {
        let name = object["metadata"]["name"].as_str().unwrap().to_owned();
        self.version += 1;
        object["metadata"]["resourceVersion"] = json!(self.version.to_string());
        object["metadata"]["uid"] = json!(name);
        let key = ObjectKey::new(kind, "net", name.as_str());
        self.snapshot.insert(&key, &serde_json::from_str(&object.to_string()).unwrap());
        self.stored.insert((kind, name), object);
        self.snapshot.meta(&key).unwrap().clone()
    }

    fn scale(&mut self, replicas: usize) {
        self.store(Kind::Cluster, json!({"metadata": {"name": "c"}, "spec": {"image": "gnmic", "replicas": replicas}}));
        self.settle();
    }

    fn settle(&mut self) {
        let mut events = Vec::new();
        for _ in 0..20 {
            events.push(Event::Mail(WorkloadMail::Changed));
            events.push(Event::Mail(WorkloadMail::Summary(self.summary.clone().into())));
            let time = Time { now: Instant::now(), date: OffsetDateTime::now_utc() };
            for effect in self.reconciler.handle(std::mem::take(&mut events), &self.snapshot, time) {
                match effect {
                    Effect::TellPlacer(view) => {
                        self.summary.revision = view.revision;
                        self.view = Some(view);
                    }
                    Effect::Write(change) => events.push(Event::Written(change.clone(), Ok(self.write(*change)))),
                    _ => {}
                }
            }
        }
    }

    fn write(&mut self, change: Change) -> Option<Meta> {
        match change {
            Change::Apply(manifest, _) => Some(self.store(manifest.kind, manifest.body)),
            Change::OpenGate(pod) => Some(pod),
            Change::Delete(kind, meta) => {
                self.snapshot.remove(&ObjectKey::new(kind, "net", meta.name.clone()));
                self.stored.remove(&(kind, meta.name.to_string()));
                None
            }
        }
    }

    fn get(&self, kind: Kind, name: &str) -> &Value {
        self.stored.get(&(kind, name.to_owned())).unwrap_or(&Value::Null)
    }
}

#[test]
fn the_stateful_set_shrinks_only_when_the_placer_has_emptied_the_pods() {
    let mut world = World::new(3);
    world.scale(1);
    assert_eq!(world.get(Kind::StatefulSet, "gnmic-c")["spec"]["replicas"], 3);
    world.summary.progress = Some(Progress { needed_replicas: 1, ..Progress::default() });
    world.settle();
    assert_eq!(world.get(Kind::StatefulSet, "gnmic-c")["spec"]["replicas"], 1);
}

#[test]
fn a_new_operator_learns_from_the_stateful_set_that_a_rebalance_is_owed() {
    let mut world = World::new(2);
    world.summary.progress = None;
    world.scale(3);
    world.reconciler = Reconciler::new(cluster(), Arc::default(), 0, Instant::now());
    world.settle();
    assert_eq!(world.get(Kind::StatefulSet, "gnmic-c")["spec"]["replicas"], 3);
    assert_eq!(world.view.unwrap().balanced_for, Some(2));
}

#[test]
fn of_the_old_tls_files_only_those_stay_that_a_collector_still_uses() {
    let mut world = World::new(1);
    let in_use = Arc::new([format!("{FILES_PATH}/0.pem")].into());
    world.summary.pods.insert(0, PodSummary { sync: SyncState::Synced, files_in_use: in_use, ..PodSummary::default() });
    for rotation in 0..5 {
        let files = [(format!("{rotation}.pem"), b"pem".as_slice().into())].into();
        world.summary.needs = Arc::new(PipelineNeeds { files, ..PipelineNeeds::default() });
        world.settle();
    }
    let files = world.get(Kind::Secret, "gnmic-c-target-tls")["data"].as_object().unwrap();
    assert_eq!(files.keys().collect::<Vec<_>>(), ["0.pem", "4.pem"]);
}

#[test]
fn the_service_of_a_pipeline_that_cannot_be_read_stays() {
    let mut world = World::new(1);
    let labels = json!({names::CLUSTER_LABEL: "c", names::PIPELINE_LABEL: "p"});
    world.summary.needs = Arc::new(PipelineNeeds { kept: vec!["p".into()], ..PipelineNeeds::default() });
    world.store(
        Kind::Service,
        json!({"metadata": {"name": "s", "labels": labels, "ownerReferences": [cluster().as_controller()]}}),
    );
    world.settle();
    assert!(!world.get(Kind::Service, "s").is_null());
    world.summary.needs = Arc::default();
    world.settle();
    assert!(world.get(Kind::Service, "s").is_null());
}
