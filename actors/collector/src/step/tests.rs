//! Checks the choice of steps against a model of the collector's queue. That the real collector
//! needs and takes these steps is shown in `tests/collector`.

use std::collections::VecDeque;

use proptest::prelude::*;
use serde_json::json;
use tokio::time::Instant;

use super::*;
use crate::{
    Flows, Settings, Subscription,
    observation::{Applied, State},
};
use std::sync::Arc;

fn config(targets: impl IntoIterator<Item = usize>, password: &str, path: &str) -> Config {
    let settings =
        Arc::new(Settings { password: password.to_owned().into(), timeout: 10_000_000_000, ..Settings::default() });
    let targets = targets.into_iter().map(|number| {
        let name = Key::from(format!("net/{number}"));
        (
            name.clone(),
            Target { name, address: "a:1".into(), subscriptions: ["s".into()].into(), settings: settings.clone() },
        )
    });
    let subscription = Subscription {
        mode: Subscription::STREAM.into(),
        paths: vec![path.into()],
        outputs: vec!["o".into()],
        ..Subscription::default()
    };
    let flows = Flows {
        subscriptions: [("s".into(), subscription)].into(),
        outputs: [("o".into(), serde_json::from_value(json!({"type": "file"})).unwrap())].into(),
        ..Flows::default()
    };
    Config { targets: targets.collect(), flows: flows.into(), ..Config::default() }
}

struct Model {
    observed: Observation,
    queue: VecDeque<(Key, Option<Target>)>,
    ledger: Ledger,
    logins: Logins,
    /// The devices that refuse the password, and how often they were asked.
    refusing: fn(&Target) -> bool,
    refusals: usize,
    settled: bool,
    now: Instant,
}

impl Model {
    fn running(config: &Config) -> Self {
        let now = Instant::now();
        let mut model = Self {
            observed: Observation::default(),
            queue: VecDeque::new(),
            ledger: Ledger::new(now),
            logins: Logins::default(),
            refusing: |_| false,
            refusals: 0,
            settled: false,
            now,
        };
        model.converge(config);
        model
    }

    /// Lets the manager take some changes, then takes the next step if there is one.
    fn turn(&mut self, wanted: &Config, manager_takes: usize) -> Option<&'static str> {
        for (key, target) in self.queue.drain(..manager_takes.min(self.queue.len())) {
            let Some(target) = target else {
                Arc::make_mut(&mut self.observed.running).remove(&key);
                continue;
            };
            let streams = target.subscriptions.iter().map(|name| (name.to_string(), "running".into()));
            let state = State {
                phase: "running".into(),
                connection_state: "READY".into(),
                subscriptions: Arc::new(streams.collect()),
                ..State::default()
            };
            let refused = State { phase: "failed".into(), failed_reason: "Unauthenticated".into(), ..State::default() };
            self.refusals += usize::from((self.refusing)(&target));
            let state = if (self.refusing)(&target) { refused } else { state };
            let config = Applied { timeout: target.settings.timeout, subscriptions: target.subscriptions };
            Arc::make_mut(&mut self.observed.running).insert(key.clone(), Running { name: key, config, state });
        }
        self.now += Duration::from_millis(100);
        self.ledger.observe(&self.observed, &mut self.logins, self.now);
        self.ledger.keep_to(wanted, self.now);
        let Decision { step, settled, .. } = Situation {
            wanted,
            observed: &self.observed,
            ledger: &self.ledger,
            logins: &self.logins,
            handshake_first: false,
        }
        .decide();
        self.settled = settled;
        let step = step?;
        self.ledger.record(&step, &mut self.logins);
        let old = Arc::clone(&self.observed.stored);
        let new = match step.action {
            Action::Apply(config) => config,
            Action::Post(targets) | Action::Dial(targets) => {
                assert!(
                    targets
                        .iter()
                        .flat_map(|it| it.subscriptions.iter())
                        .all(|it| old.flows.subscriptions.contains_key(it))
                );
                let mut config = Config::clone(&old);
                config.targets.extend(targets.into_iter().map(|target| (target.name.clone(), target)));
                config
            }
        };
        for (key, subscription) in &new.flows.subscriptions {
            assert!(old.flows.subscriptions.get(key).is_none_or(|old| old == subscription), "edited in place");
        }
        let keys: std::collections::BTreeSet<_> = old.targets.keys().chain(new.targets.keys()).collect();
        let changed = keys.into_iter().filter(|key| old.targets.get(*key) != new.targets.get(*key));
        self.queue.extend(changed.map(|key| (key.clone(), new.targets.get(key).cloned())));
        assert!(self.queue.len() <= STEP, "the queue holds {}", self.queue.len());
        self.observed.stored = Arc::new(new);
        Some(step.label)
    }

    /// The steps that it takes to run `wanted`, without repeats.
    fn converge(&mut self, wanted: &Config) -> Vec<&'static str> {
        let mut steps: Vec<_> = (0..90).filter_map(|_| self.turn(wanted, STEP)).collect();
        assert!(self.settled && self.observed.stored.flows == wanted.flows);
        assert!(self.observed.running.keys().eq(wanted.targets.keys()));
        steps.dedup();
        steps
    }

    fn state(&mut self, key: &str) -> &mut State {
        &mut Arc::make_mut(&mut self.observed.running).get_mut(key).unwrap().state
    }
}

#[test]
fn an_empty_pod_is_filled_in_order_and_then_left_alone() {
    let wanted = config(0..250, "pw", "/a");
    let mut model = Model::running(&Config::default());
    assert_eq!(model.converge(&wanted), ["set outputs", "create subscriptions", "dial one target", "dial targets"]);
    assert_eq!(model.converge(&wanted), [""; 0]);
    model.ledger = Ledger::new(model.now);
    assert_eq!(model.converge(&wanted), [""; 0], "nor does a new operator find anything to do");
    assert_eq!(model.converge(&Config::default()), ["remove targets", "remove subscriptions", "remove outputs"]);
}

#[test]
fn lost_changes_of_every_sort_are_made_good() {
    let mut model = Model::running(&config(0..40, "old", "/a"));
    let wanted = config(20..60, "new", "/a");
    while model.turn(&wanted, 0).is_some() {}
    model.queue.clear();
    assert!(model.ledger.awaits_changes());
    assert!(model.converge(&wanted).contains(&"recall lost removals"));
}

#[test]
fn changes_behind_a_dialling_device_are_not_taken_for_lost() {
    let mut model = Model::running(&config(0..1, "pw", "/a"));
    *model.state("net/0") =
        State { phase: "running".into(), connection_state: "CONNECTING".into(), ..State::default() };
    let wanted = config(0..5, "pw", "/a");
    assert_eq!((0..300).filter_map(|_| model.turn(&wanted, 0)).collect::<Vec<_>>(), ["dial targets"]);
}

#[test]
fn retry_race_a_retrying_target_is_replaced_not_reconnected() {
    let mut model = Model::running(&config(0..1, "old", "/a"));
    *model.state("net/0") = State { phase: "running".into(), failed_reason: "retrying".into(), ..State::default() };
    assert_eq!(model.converge(&config(0..1, "new", "/a")), ["remove targets", "dial one target"]);
    assert_eq!(model.converge(&config(0..1, "newer", "/a")), ["dial one target"]);
}

#[test]
fn no_client_a_failed_target_has_left_before_its_subscription_is_touched() {
    let mut model = Model::running(&config(0..2, "pw", "/a"));
    *model.state("net/0") = State { phase: "failed".into(), ..State::default() };
    let wanted = config(0..2, "pw", "/b");
    assert_eq!((0..9).filter_map(|_| model.turn(&wanted, 0)).collect::<Vec<_>>(), ["remove failed targets"]);
    assert_eq!(model.converge(&wanted), ["remove subscriptions", "create subscriptions", "dial one target"]);
}

#[test]
fn a_bad_password_is_tried_a_few_times_for_the_whole_account_and_a_new_one_at_once() {
    let mut model = Model::running(&Config::default());
    model.refusing = |target| target.settings.password == "bad".to_owned().into();
    let wanted = config(0..50, "bad", "/a");
    for _ in 0..1_500 {
        model.turn(&wanted, STEP);
    }
    assert_eq!((model.refusals, model.settled), (4, true), "two at once, then after about 30 and 90 of 150 seconds");
    model.converge(&config(0..50, "good", "/a"));
}

#[test]
fn a_new_operator_takes_over_the_refusals_that_it_finds() {
    let mut model = Model::running(&Config::default());
    model.refusing = |_| true;
    let wanted = config(0..50, "bad", "/a");
    for _ in 0..3 {
        (0..50).for_each(|_| _ = model.turn(&wanted, STEP));
        (model.ledger, model.logins) = (Ledger::new(model.now), Logins::default());
    }
    assert_eq!(model.refusals, 2);
}

#[test]
fn one_device_that_refuses_a_good_password_holds_up_no_other() {
    let mut model = Model::running(&Config::default());
    model.refusing = |target| &*target.name == "net/0";
    for count in (5..50).step_by(5) {
        model.converge(&config(0..count, "pw", "/a"));
    }
    assert_eq!(model.refusals, 2, "at once, and after about 30 of 81 seconds");
}

#[test]
fn a_target_whose_login_is_refused_for_one_stream_leaves_rather_than_retry_for_ever() {
    let mut wanted = config(0..1, "pw", "/a");
    let subscriptions = &mut Arc::make_mut(&mut wanted.flows).subscriptions;
    subscriptions.insert("t".into(), subscriptions["s"].clone());
    wanted.targets.values_mut().for_each(|target| target.subscriptions = ["s".into(), "t".into()].into());
    for (reason, remedy) in [("InvalidArgument", "reopen streams"), ("Unauthenticated", "withdraw rejected targets")] {
        let mut model = Model::running(&wanted);
        Arc::make_mut(&mut model.state("net/0").subscriptions).remove("t");
        model.state("net/0").failed_reason = reason.into();
        assert_eq!((0..100).find_map(|_| model.turn(&wanted, 0)), Some(remedy));
    }
}

#[test]
fn a_renewed_certificate_costs_one_stream_until_it_has_reached_the_pod() {
    let mut wanted = config(0..5, "pw", "/a");
    let mut model = Model::running(&wanted);
    wanted.targets.values_mut().for_each(|target| Arc::make_mut(&mut target.settings).tls_ca = "/new".into());
    model.refusing = |_| true;
    for _ in 0..20 {
        model.turn(&wanted, STEP);
    }
    assert_eq!(model.refusals, 1);
    model.refusing = |_| false;
    (0..400).for_each(|_| _ = model.turn(&wanted, STEP));
    assert!(model.observed.stored.targets.values().all(|target| target.settings.tls_ca == "/new"));
}

#[test]
fn silent_update_an_edited_output_leaves_first() {
    let mut wanted = config(0..1, "pw", "/a");
    let mut model = Model::running(&wanted);
    Arc::make_mut(&mut wanted.flows).outputs.get_mut("o").unwrap().set("format", "event");
    assert_eq!(model.converge(&wanted), ["remove outputs", "set outputs"]);
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(24))]

    /// The model asserts the bounds on every step.
    #[test]
    fn however_the_wish_changes_midway_the_pod_ends_up_running_the_last(
        wishes in prop::collection::vec((0..200_usize, 0..200_usize, "[xy]", "/[ab]", 0..6_usize, 1..STEP), 1..6),
    ) {
        let mut model = Model::running(&Config::default());
        let mut wanted = Config::default();
        for (first, count, password, path, turns, pace) in wishes {
            wanted = config(first..first + count, &password, &path);
            for _ in 0..turns {
                model.turn(&wanted, pace);
            }
        }
        model.converge(&wanted);
    }
}
