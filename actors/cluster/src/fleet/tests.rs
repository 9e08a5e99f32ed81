use fleet_collector::Subscription;
use fleet_pipeline::{Flow, Plan};
use fleet_resources::{Kind, ObjectId, ObjectKey, target::ClusterState};
use proptest::prelude::*;

use super::*;

const GRACE: Duration = Duration::from_secs(15);

/// Pods that do as they are told, but only when a test lets them.
struct World {
    fleet: Fleet,
    demand: Demand,
    replicas: usize,
    capacity: Option<usize>,
    replacing: bool,
    now: Instant,
    assigned: BTreeMap<usize, Assignment>,
    running: BTreeMap<usize, BTreeSet<Key>>,
}

impl World {
    fn new(replicas: usize, targets: std::ops::Range<usize>) -> Self {
        let (fleet, demand) = (Fleet::new(1), Demand::new("net".into()));
        let mut world = Self {
            fleet,
            demand,
            replicas,
            capacity: None,
            replacing: false,
            now: Instant::now(),
            assigned: BTreeMap::new(),
            running: BTreeMap::new(),
        };
        world.select(targets);
        world.settle();
        world
    }

    fn select(&mut self, targets: std::ops::Range<usize>) {
        let device = Device::Known { address: "a:1".into(), settings: Arc::default() };
        let config = Flows { subscriptions: [("net/p/s".into(), Subscription::default())].into(), ..Flows::default() };
        let plan = Plan {
            targets: targets.map(|number| (number.to_string(), device.clone())).collect(),
            flow: Arc::new(Flow { config, ..Flow::default() }),
            ..Plan::default()
        };
        self.demand.set(&ObjectId { key: ObjectKey::new(Kind::Pipeline, "net", "p"), uid: "p".into() }, Some(plan));
    }

    /// One turn of the Cluster actor. Returns the pods that got a new assignment.
    fn act(&mut self) -> Vec<usize> {
        let size = Size { replicas: self.replicas, capacity: self.capacity, grace: GRACE, replacing: self.replacing };
        let pods = (0..self.replicas).chain(self.running.keys().copied());
        self.fleet.set_pods(pods.map(|ordinal| (ordinal, PodState::Down(String::new()))).collect());
        if !self.fleet.is_placed() && self.fleet.has_heard_all() {
            self.fleet.read_back(size, false, &mut self.demand, |_| None);
        }
        self.fleet.update(size, &mut self.demand, self.now);
        let assignments = self.fleet.take_assignments();
        self.assigned.extend(assignments.clone());
        self.assigned.retain(|ordinal, _| self.fleet.has_pod(*ordinal));
        assignments.into_iter().map(|(ordinal, _)| ordinal).collect()
    }

    fn obey(&mut self, ordinal: usize) {
        let Some(assignment) = self.assigned.get(&ordinal) else { return };
        let running = self.running.entry(ordinal).or_default();
        if let Some(wanted) = &assignment.wanted {
            *running = wanted.targets.keys().cloned().collect();
        }
        let targets = running.iter().map(|target| (target.clone(), ClusterState::default())).collect();
        self.fleet.take_report(PodReport {
            ordinal,
            revision: assignment.revision,
            contact: Contact::Settled,
            targets,
            ..PodReport::default()
        });
        let all: Vec<_> = self.running.values().flatten().collect();
        assert_eq!(all.len(), all.iter().collect::<BTreeSet<_>>().len(), "a Target runs twice");
    }

    fn settle(&mut self) {
        for _ in 0..6 {
            self.act();
            (0..8).for_each(|ordinal| self.obey(ordinal));
        }
    }

    /// Lets time pass in which pod 0 runs nothing, and the others obey.
    fn lose_first_pod_for(&mut self, time: Duration) {
        self.running.insert(0, BTreeSet::new());
        for passing in [Duration::ZERO, time, Duration::ZERO] {
            let revision = self.assigned[&0].revision;
            self.fleet.take_report(PodReport {
                revision,
                contact: Contact::Down(String::new()),
                ..PodReport::default()
            });
            self.now += passing;
            self.act();
            (1..8).for_each(|ordinal| self.obey(ordinal));
        }
    }

    fn loads(&self) -> Vec<usize> {
        self.running.values().map(BTreeSet::len).collect()
    }
}

#[test]
fn one_new_target_touches_one_pod() {
    let mut world = World::new(3, 0..10);
    world.select(0..11);
    assert_eq!(world.act(), [1]);
    assert_eq!(world.act(), [0; 0]);
}

#[test]
fn a_new_operator_moves_nothing_even_where_loads_are_uneven() {
    let mut world = World::new(2, 0..8);
    world.running =
        [(0, ["net/0".into()].into()), (1, (1..8).map(|number| format!("net/{number}").into()).collect())].into();
    let before = world.running.clone();
    (world.fleet, world.demand) = (Fleet::new(1_000), Demand::new("net".into()));
    world.select(0..8);
    world.settle();
    assert_eq!(world.running, before);
    assert_eq!(world.fleet.states().len(), 8);
}

#[test]
fn a_move_waits_for_the_new_pod_to_answer_and_for_the_old_one_to_let_go() {
    let mut world = World::new(1, 0..4);
    world.replicas = 2;
    assert_eq!(world.act(), [1]);
    world.obey(1);
    assert_eq!(world.act(), [0]);

    let failing = Contact::Failing(String::new());
    world.fleet.take_report(PodReport { ordinal: 0, revision: u64::MAX, contact: failing, ..PodReport::default() });
    assert_eq!(world.act(), [0; 0]);
    assert!(world.fleet.is_moving());

    world.settle();
    assert_eq!(world.loads(), [2, 2]);
}

#[test]
fn a_lost_pods_targets_fail_over_within_capacity_and_return_once_it_has_stayed() {
    let mut world = World::new(3, 0..9);
    world.capacity = Some(4);
    world.lose_first_pod_for(GRACE / 2);
    assert_eq!(world.loads(), [0, 3, 3]);
    world.lose_first_pod_for(GRACE / 2);
    assert_eq!(world.loads(), [0, 4, 4]);

    world.settle();
    assert_eq!(world.loads(), [1, 4, 4]);
    world.now += GRACE;
    world.settle();
    assert_eq!(world.loads(), [3, 3, 3]);
}

#[test]
fn a_rollout_moves_nothing_unless_it_is_stuck_and_new_targets_avoid_the_missing_pod() {
    let mut world = World::new(2, 0..4);
    world.replacing = true;
    world.lose_first_pod_for(GRACE * 4);
    world.select(0..6);
    world.replacing = false;
    world.lose_first_pod_for(GRACE);
    assert_eq!(world.loads(), [0, 4]);
    world.lose_first_pod_for(GRACE * 20);
    assert_eq!(world.loads(), [0, 6]);
}

#[test]
fn a_target_that_blocked_its_pod_does_not_fail_over_to_block_the_next() {
    let mut world = World::new(2, 0..4);
    let state = ClusterState { failed_reason: Some(WEDGED.to_owned()), ..ClusterState::default() };
    let targets = world.running[&0].iter().take(1).map(|target| (target.clone(), state.clone())).collect();
    let revision = world.assigned[&0].revision;
    world.fleet.take_report(PodReport { revision, contact: Contact::Settled, targets, ..PodReport::default() });
    world.lose_first_pod_for(GRACE * 2);
    assert_eq!(world.loads(), [0, 3]);
}

#[test]
fn a_surplus_pod_stays_until_it_has_confirmed_that_it_is_empty() {
    let mut world = World::new(2, 0..4);
    world.replicas = 1;
    world.act();
    assert_eq!(world.fleet.needed_replicas(1), 2);
    world.obey(1);
    assert_eq!(world.fleet.needed_replicas(1), 1);
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(64))]

    /// `obey` asserts it, whatever the order in which pods catch up.
    #[test]
    fn no_target_ever_runs_on_two_pods(turns in prop::collection::vec((1..5_usize, 0..10_usize, 0..20_usize, 0..5_usize), 1..25)) {
        let mut world = World::new(2, 0..10);
        let mut selected = 10;
        for (replicas, first, count, obedient) in turns {
            (world.replicas, selected) = (replicas, count);
            world.select(first..first + count);
            world.act();
            world.obey(obedient);
        }
        world.settle();
        prop_assert_eq!(world.loads().iter().take(world.replicas).sum::<usize>(), selected);
        prop_assert_eq!(world.loads().iter().skip(world.replicas).sum::<usize>(), 0);
    }
}

#[test]
fn an_edit_that_the_stateful_sets_controller_has_not_reported_on_gets_a_rollouts_grace() {
    assert_eq!([grace(GRACE, true), grace(GRACE, false)], [GRACE, Duration::from_mins(5)]);
    assert_eq!(grace(Duration::from_hours(1), false), Duration::from_hours(1));
}
