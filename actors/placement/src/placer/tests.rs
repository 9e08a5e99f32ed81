use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

use fleet_model::{
    Ordinal, SubscriptionKey, Uid,
    assignment::DialSettings,
    cluster::{Handover, PlacementParams},
    config::{SharedConfig, Subscription},
    health::{Cause, Fault, StreamHealth, TargetHealths},
    plan::{Connection, PipelineConfig, PipelineId, Plan},
    pod::{Collector, CollectorInstance, Pod, PodCapabilities, PodState},
};
use proptest::prelude::*;

use super::*;

const GRACE: Duration = Duration::from_secs(15);

/// Pods that do as they are told, but only when a test lets them.
struct World {
    placer: Placer,
    params: PlacementParams,
    terminating: BTreeSet<Ordinal>,
    is_readable: bool,
    now: Instant,
    assigned: BTreeMap<Ordinal, Assignment>,
    running: BTreeMap<Ordinal, BTreeSet<TargetKey>>,
    balanced_for: Option<usize>,
    healths: TargetHealths,
}

fn pipeline() -> PipelineId {
    PipelineId { name: "p".into(), uid: Uid::new("p") }
}

fn subscription() -> SubscriptionKey {
    "net/p/s".into()
}

fn pod(ordinal: Ordinal, terminating: bool) -> Pod {
    let instance = CollectorInstance {
        address: ([10, 0, 0, 1], 7890).into(),
        pod_uid: Uid::default(),
        restarts: 0,
        previous_exit: None,
        template: Name::default(),
    };
    let collector = Collector { instance, access: None, capabilities: PodCapabilities::default() };
    Pod { terminating, ..Pod::new(format!("pod-{ordinal}").into(), PodState::Up(collector.into())) }
}

impl World {
    fn new(replicas: usize, targets: Range<usize>) -> Self {
        let mut world = Self {
            placer: Placer::new("net".into(), "c".into(), 1),
            params: PlacementParams {
                replicas,
                capacity: None,
                failover_after: GRACE,
                waits_for_restart: true,
                handover: Handover::StopFirst,
            },
            terminating: BTreeSet::new(),
            is_readable: true,
            now: Instant::now(),
            assigned: BTreeMap::new(),
            running: BTreeMap::new(),
            balanced_for: None,
            healths: TargetHealths::new(),
        };
        world.select(targets);
        world.settle();
        world
    }

    fn restart_operator(&mut self) {
        self.placer = Placer::new("net".into(), "c".into(), 1);
        self.assigned.clear();
    }

    /// Returns the pods that got a new assignment.
    fn send(&mut self, event: Event) -> Vec<Ordinal> {
        let mut assigned = Vec::new();
        for effect in self.placer.handle([event], self.now) {
            match effect {
                Effect::Assign(ordinal, assignment) => {
                    self.assigned.insert(ordinal, assignment);
                    assigned.push(ordinal);
                }
                Effect::KeepPushers(pods) => self.assigned.retain(|ordinal, _| pods.contains(ordinal)),
                Effect::ReadStatuses => assigned.extend(self.send(Event::Statuses(HashMap::new()))),
                Effect::PublishHealth(healths, _) => self.healths = healths,
                _ => {}
            }
        }
        self.balanced_for = self.placer.summary.progress.map(|it| it.balanced_for).or(self.balanced_for);
        assigned
    }

    fn select(&mut self, targets: Range<usize>) -> Vec<Ordinal> {
        let connection = Connection::new("a:1".into(), Arc::default());
        let shared = SharedConfig {
            subscriptions: [(subscription(), Subscription::default())].into(),
            ..SharedConfig::default()
        };
        let plan = Plan {
            targets: targets.map(|number| (number.to_string(), connection.clone())).collect(),
            pipeline: Arc::new(PipelineConfig { shared, ..PipelineConfig::default() }),
            ..Plan::default()
        };
        self.send(Event::Mail(PlacerMail::Plan(pipeline(), Some(plan))))
    }

    fn show_cluster(&mut self) -> Vec<Ordinal> {
        let ordinals = (0..self.params.replicas).chain(self.running.keys().copied());
        let view = ClusterView {
            revision: 1,
            may_deliver: true,
            params: self.params,
            dialling: DialSettings { handshake_first: true, per_second: None, login_timeout: GRACE },
            pods: ordinals.map(|ordinal| (ordinal, pod(ordinal, self.terminating.contains(&ordinal)))).collect(),
            pipelines: self.is_readable.then(pipeline).into_iter().collect(),
            unreadable_pipelines: (!self.is_readable).then(pipeline).into_iter().collect(),
            ports: BTreeMap::new(),
            service_faults: BTreeMap::new(),
            serves_gnmi: false,
            has_tunnel: false,
            balanced_for: self.balanced_for,
        };
        self.send(Event::Mail(PlacerMail::View(view.into())))
    }

    fn report(&mut self, ordinal: Ordinal, sync: SyncState, stream: &StreamHealth) -> Vec<Ordinal> {
        let health = TargetHealth { streams: [(subscription(), stream.clone())].into(), ..TargetHealth::default() };
        let targets =
            self.running.entry(ordinal).or_default().iter().map(|key| (key.clone(), health.clone())).collect();
        let report =
            PodReport { ordinal, revision: self.assigned[&ordinal].revision, sync, targets, ..PodReport::default() };
        self.send(Event::Mail(PlacerMail::Pod(report)))
    }

    fn obey(&mut self, ordinal: Ordinal) -> Vec<Ordinal> {
        let Some(assignment) = self.assigned.get(&ordinal) else { return Vec::new() };
        if let Some(desired) = &assignment.desired {
            self.running.insert(ordinal, desired.targets.keys().cloned().collect());
        }
        let all: Vec<_> = self.running.values().flatten().collect();
        let is_doubled = all.len() > all.iter().collect::<BTreeSet<_>>().len();
        assert!(!is_doubled || self.params.handover == Handover::Overlap, "a Target runs twice");
        self.report(ordinal, SyncState::Synced, &StreamHealth::Flowing)
    }

    fn settle(&mut self) {
        for _ in 0..50 {
            self.show_cluster();
            for ordinal in 0..8 {
                self.obey(ordinal);
            }
        }
    }

    /// Lets time pass in which pod 0 runs nothing, and the others obey.
    fn lose_first_pod_for(&mut self, time: Duration) {
        self.running.insert(0, BTreeSet::new());
        for passing in [Duration::ZERO, time, Duration::ZERO] {
            self.report(0, SyncState::Down(Fault::new(Cause::PodDown, "gone")), &StreamHealth::Flowing);
            self.now += passing;
            self.show_cluster();
            for ordinal in 1..8 {
                self.obey(ordinal);
            }
        }
    }

    fn loads(&self) -> Vec<usize> {
        self.running.values().map(BTreeSet::len).collect()
    }

    fn needed_replicas(&self) -> usize {
        self.placer.summary.progress.unwrap().needed_replicas
    }
}

#[test]
fn one_new_target_touches_one_pod() {
    let mut world = World::new(3, 0..10);
    assert_eq!(world.select(0..11), [1]);
    assert_eq!(world.show_cluster(), [0; 0]);
}

#[test]
fn a_new_operator_moves_nothing_even_where_loads_are_uneven() {
    let mut world = World::new(2, 0..8);
    let key = |number: usize| TargetKey::new("net", &number.to_string());
    world.running = [(0, [key(0)].into()), (1, (1..8).map(key).collect())].into();
    let before = world.running.clone();
    world.restart_operator();
    world.select(0..8);
    world.settle();
    assert_eq!(world.running, before);
    assert_eq!(world.healths.len(), 8);
}

#[test]
fn a_rebalance_that_is_owed_outlives_the_operator() {
    let mut world = World::new(2, 0..12);
    world.params.replicas = 3;
    world.show_cluster();
    world.restart_operator();
    world.select(0..12);
    world.settle();
    assert_eq!(world.loads(), [4, 4, 4]);
}

#[test]
fn a_move_waits_for_the_new_pod_to_answer_and_for_the_old_one_to_let_go() {
    let mut world = World::new(1, 0..4);
    world.params.replicas = 2;
    assert_eq!(world.show_cluster(), [1]);
    assert_eq!(world.obey(1), [0]);
    let unreachable = SyncState::Unreachable(Fault::new(Cause::PodUnreachable, "silent"));
    assert_eq!(world.report(0, unreachable, &StreamHealth::Flowing), [0; 0]);
    assert!(world.placer.summary.progress.unwrap().moving);
    world.settle();
    assert_eq!(world.loads(), [2, 2]);
}

#[test]
fn a_target_that_fails_before_its_old_pod_has_let_go_is_not_said_to_flow() {
    let mut world = World::new(1, 0..4);
    world.params.replicas = 2;
    world.show_cluster();
    world.obey(1);
    assert_eq!(world.assigned[&0].desired.as_ref().unwrap().targets.len(), 3);
    world.report(0, SyncState::Syncing, &StreamHealth::Down(Fault::new(Cause::Unreachable, "gone")));
    let causes: Vec<_> = world.healths.values().map(|health| health.cause()).collect();
    assert_eq!(causes, [Some(Cause::Unreachable); 4]);
}

#[test]
fn a_pod_that_is_being_deleted_gets_no_targets_when_the_cluster_grows_back() {
    let mut world = World::new(2, 0..4);
    world.params.replicas = 1;
    world.settle();
    world.terminating.insert(1);
    world.params.replicas = 2;
    world.settle();
    world.select(0..5);
    world.settle();
    assert_eq!(world.loads(), [5, 0]);
    world.terminating.clear();
    world.settle();
    assert_eq!(world.loads(), [3, 2]);
}

#[test]
fn a_lost_pods_targets_fail_over_within_capacity_and_return_once_it_has_stayed() {
    let mut world = World::new(3, 0..9);
    world.params.capacity = Some(4);
    world.lose_first_pod_for(GRACE / 2);
    assert_eq!(world.loads(), [0, 3, 3]);
    world.lose_first_pod_for(GRACE / 2);
    assert_eq!(world.loads(), [0, 4, 4]);
    assert_eq!(world.healths.len(), 9, "no Target is without a status");

    world.settle();
    assert_eq!(world.loads(), [1, 4, 4]);
    world.now += GRACE;
    world.settle();
    assert_eq!(world.loads(), [3, 3, 3]);
}

#[test]
fn new_targets_avoid_a_missing_pod() {
    let mut world = World::new(2, 0..4);
    world.lose_first_pod_for(GRACE / 4);
    world.select(0..6);
    world.lose_first_pod_for(GRACE / 4);
    assert_eq!(world.loads(), [0, 4]);
}

#[test]
fn a_device_that_blocked_its_pod_does_not_fail_over_to_block_the_next() {
    let mut world = World::new(2, 0..2);
    world.report(0, SyncState::Synced, &StreamHealth::Down(Fault::new(Cause::DeviceHangs, "in any words")));
    world.lose_first_pod_for(GRACE * 2);
    assert_eq!(world.loads(), [0, 1]);
}

#[test]
fn a_surplus_pod_stays_until_it_has_confirmed_that_it_is_empty() {
    let mut world = World::new(2, 0..4);
    world.params.replicas = 1;
    world.show_cluster();
    assert_eq!(world.needed_replicas(), 2);
    world.obey(1);
    assert_eq!(world.needed_replicas(), 2);
    world.settle();
    assert_eq!(world.needed_replicas(), 1);
}

/// Scales from one pod to two, and stops when the new pod has been given its first Targets.
fn overlapping(targets: usize) -> World {
    let mut world = World::new(1, 0..targets);
    world.params.handover = Handover::Overlap;
    world.params.replicas = 2;
    world.show_cluster();
    world.obey(1);
    world
}

fn given(world: &World) -> Vec<usize> {
    world.assigned.values().map(|it| it.desired.as_ref().unwrap().targets.len()).collect()
}

#[test]
fn the_old_pod_keeps_a_few_targets_at_a_time_until_their_data_arrives_on_the_new_one() {
    let mut world = overlapping(40);
    assert_eq!(given(&world), [40, 8]);
    world.running.insert(1, world.assigned[&1].desired.as_ref().unwrap().targets.keys().cloned().collect());
    world.report(1, SyncState::Synced, &StreamHealth::Starting);
    assert_eq!(given(&world), [40, 8]);
    assert!(world.healths.values().all(|health| health.is_flowing()));
    world.obey(1);
    assert_eq!(given(&world), [32, 16]);
}

#[test]
fn a_move_that_a_new_operator_finds_half_done_drops_no_stream() {
    let mut world = overlapping(4);
    world.obey(1);
    world.restart_operator();
    world.select(0..4);
    for _ in 0..10 {
        world.show_cluster();
        for pod in 0..2 {
            world.obey(pod);
            assert_eq!(world.running.values().flatten().collect::<BTreeSet<_>>().len(), 4);
        }
    }
    assert_eq!(world.loads(), [2, 2]);
}

#[test]
fn a_device_that_refuses_the_new_pod_stays_where_it_streams() {
    let mut world = overlapping(2);
    world.running.insert(1, world.assigned[&1].desired.as_ref().unwrap().targets.keys().cloned().collect());
    world.report(1, SyncState::Synced, &StreamHealth::Down(Fault::new(Cause::LoginRefused, "no")));
    world.now += Duration::from_mins(2);
    world.show_cluster();
    assert_eq!(given(&world), [2, 0]);
}

#[test]
fn a_move_whose_data_never_arrives_stops_first_at_its_deadline() {
    let mut world = overlapping(2);
    world.now += Duration::from_mins(2);
    world.show_cluster();
    assert_eq!(given(&world), [1, 0]);
    world.settle();
    assert_eq!(world.loads(), [1, 1]);
}

#[test]
fn an_unreadable_pipeline_keeps_its_targets_through_a_restart_of_the_operator() {
    let mut world = World::new(2, 0..4);
    world.is_readable = false;
    world.restart_operator();
    world.settle();
    assert_eq!(world.loads(), [2, 2]);
    assert!(world.assigned[&0].desired.as_ref().unwrap().kept_pipelines.contains("p"));

    world.is_readable = true;
    world.select(0..1);
    world.settle();
    assert_eq!(world.loads(), [1, 0]);
    assert!(world.assigned[&0].desired.as_ref().unwrap().kept_pipelines.is_empty());
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(64))]

    /// `obey` asserts it, whatever the order in which pods catch up.
    #[test]
    fn no_target_ever_runs_on_two_pods(turns in prop::collection::vec((1..5_usize, 0..10_usize, 0..20_usize, 0..5_usize), 1..25)) {
        let mut world = World::new(2, 0..10);
        let mut selected = 10;
        for (replicas, first, count, obedient) in turns {
            world.params.replicas = replicas;
            selected = count;
            world.select(first..first + count);
            world.show_cluster();
            world.obey(obedient);
        }
        world.settle();
        prop_assert_eq!(world.loads().iter().take(world.params.replicas).sum::<usize>(), selected);
        prop_assert_eq!(world.loads().iter().skip(world.params.replicas).sum::<usize>(), 0);
    }
}
