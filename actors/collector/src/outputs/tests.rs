use fleet_model::{
    config::Subscription,
    output::{OutputState, WriteFailure},
};
use serde_json::json;

use super::*;
use crate::{Counters, observation::RunningTarget};

const SECOND: Duration = Duration::from_secs(1);

/// A collector that is polled each second, and whose counters the test moves.
struct Collector {
    outputs: Outputs,
    stored: Arc<Config>,
    counters: Counters,
    targets: usize,
    now: Instant,
}

impl Collector {
    /// Each output is given by its key and its type. A Pipeline's one subscription writes to all of its outputs.
    fn with(outputs: &[(&str, &str)]) -> Self {
        let mut stored = Config::default();
        let mut counters = Counters::default();
        counters.goroutines = 50;
        for (key, type_) in outputs {
            let key = PluginKey::from(*key);
            let settings = json!({"type": type_, "address": "sink:1", "url": "http://sink/write"});
            let output = serde_json::from_value(settings).unwrap();
            counters.output_mut(output_settings::type_of(&output).unwrap(), key.as_str());
            let subscription = format!("net/{}/s", key.pipeline().unwrap());
            let shared = stored.shared_mut();
            let routed: &mut Subscription = shared.subscriptions.entry(subscription.as_str().into()).or_default();
            routed.outputs.push(key.clone());
            shared.outputs.insert(key, output);
        }
        let now = Instant::now();
        let mut collector = Self { outputs: Outputs::new(now), stored: stored.into(), counters, targets: 0, now };
        for _ in 0..3 {
            collector.poll(&outputs.iter().map(|(key, _)| (*key, 10)).collect::<Vec<_>>());
        }
        collector
    }

    /// Lets a second pass, in which these outputs are handed so many messages.
    fn poll(&mut self, offered: &[(&str, u64)]) {
        self.now += SECOND;
        for (key, messages) in offered {
            *self.counters.offered.entry((*key).into()).or_default() += messages;
        }
        let counters = Arc::new(self.counters.clone());
        let running =
            (0..self.targets).map(|index| (format!("net/d{index}").as_str().into(), RunningTarget::default()));
        let running = Arc::new(running.collect());
        let observed = Observation { stored: Arc::clone(&self.stored), counters, running, ..Observation::default() };
        self.outputs.observe(&observed, self.now);
    }

    fn detached(&self) -> Vec<&str> {
        self.outputs.running.iter().filter(|(_, output)| output.is_detached()).map(|(key, _)| key.as_str()).collect()
    }

    fn state(&self) -> Option<OutputState> {
        match self.outputs.health(self.now).next()?.1 {
            OutputHealth::Delivering => Some(OutputState::Delivering),
            OutputHealth::Failing(_) => Some(OutputState::Failing),
            OutputHealth::Unknown => Some(OutputState::Unknown),
            OutputHealth::Unjudged => None,
        }
    }

    fn check(&mut self, result: Result<(), SinkFault>) {
        let (key, output) = self.stored.shared.outputs.first_key_value().unwrap();
        self.outputs.end_check(&Sink::of(key, output).unwrap(), result, self.now);
    }
}

const A: &str = "net/p/a";
const B: &str = "net/p/b";
const LONE: &str = "net/q/lone";

#[test]
fn an_output_that_works_off_each_burst_is_never_detached() {
    let mut collector = Collector::with(&[(A, "influxdb"), (B, "tcp")]);
    for second in 0..300 {
        // A burst of 2,000 messages each minute takes it 20 s, and half of them reach its sibling only afterwards.
        match second % 60 {
            0 => collector.poll(&[(A, 2_000), (B, 1_000)]),
            1..=20 => collector.poll(&[(B, 50)]),
            _ => collector.poll(&[]),
        }
        assert_eq!(collector.detached(), [""; 0], "at second {second}");
    }
}

#[test]
fn a_sibling_that_catches_up_is_not_taken_for_the_culprit() {
    for seconds_to_catch_up in [2, 10, 30, 60] {
        let mut collector = Collector::with(&[(A, "prometheus_write"), (B, "tcp")]);
        for _ in 0..13 {
            collector.counters.goroutines += 20;
            collector.poll(&[(A, 20), (B, 10)]);
        }
        assert_eq!(collector.detached(), [A]);
        collector.check(Ok(()));
        collector.check(Err(SinkFault::Silent));
        for second in 0..120 {
            let late = if second < seconds_to_catch_up { 120 / seconds_to_catch_up } else { 0 };
            collector.counters.goroutines -= late * 2;
            collector.poll(&[(A, 20), (B, 20 + late)]);
            assert_eq!(collector.detached(), [A], "at second {second} of {seconds_to_catch_up}");
        }
    }
}

#[test]
fn a_lead_that_no_message_waits_behind_is_forgotten() {
    let mut collector = Collector::with(&[(A, "tcp"), (B, "tcp")]);
    // A burst had reached only one of them when they were taken to be level.
    collector.poll(&[(A, 510), (B, 10)]);
    for second in 0..60 {
        collector.poll(&[(A, 10), (B, 10)]);
        assert_eq!(collector.detached(), [""; 0], "at second {second}");
    }
    assert!(!collector.outputs.is_watchful());

    for _ in 0..13 {
        collector.counters.goroutines += 10;
        collector.poll(&[(A, 5), (B, 10)]);
    }
    assert_eq!(collector.detached(), [B]);
}

#[test]
fn a_sibling_that_catches_up_slowly_while_devices_connect_is_not_detached() {
    let mut collector = Collector::with(&[(A, "udp"), (B, "tcp")]);
    for second in 0..60 {
        let late = if second < 10 { 6 } else { 0 };
        collector.targets += usize::from(late > 0);
        collector.counters.goroutines += late;
        collector.poll(&[(A, 10 + late), (B, 10)]);
        assert_eq!(collector.detached(), [""; 0], "at second {second}");
    }
}

#[test]
fn a_sibling_that_has_caught_up_is_not_detached_for_goroutines_of_another_cause() {
    let mut collector = Collector::with(&[(A, "udp"), (B, "tcp")]);
    collector.poll(&[(A, 30), (B, 10)]);
    collector.poll(&[(A, 50), (B, 10)]);
    collector.counters.goroutines += 100;
    for second in 0..60 {
        // The counters are not read at one instant.
        collector.poll(&[(A, if second % 2 == 0 { 12 } else { 8 }), (B, 10)]);
        assert_eq!(collector.detached(), [""; 0], "at second {second}");
    }
}

#[test]
fn a_deaf_sink_that_gets_bursts_is_detached_at_the_second() {
    for period in [10, 60] {
        let mut collector = Collector::with(&[(A, "tcp"), (B, "tcp")]);
        for second in 0..=period.max(12) {
            let burst = if second % period == 0 { 100 } else { 0 };
            collector.counters.goroutines += burst;
            collector.poll(&[(A, burst), (B, burst / 2)]);
        }
        assert_eq!(collector.detached(), [A], "every {period} s");
    }
}

#[test]
fn an_output_that_has_long_been_well_is_tried_again_after_the_shortest_delay() {
    let mut collector = Collector::with(&[(A, "tcp"), (B, "tcp")]);
    for _ in 0..3 {
        for _ in 0..13 {
            collector.counters.goroutines += 10;
            collector.poll(&[(A, 20), (B, 10)]);
        }
        collector.counters.goroutines -= 130;
        let mut detached_seconds = 0;
        for _ in 0..700 {
            detached_seconds += collector.detached().len();
            collector.poll(&[(A, 10), (B, 10)]);
        }
        assert_eq!(detached_seconds, 15);
    }
}

#[test]
fn a_tcp_output_returns_within_seconds_of_each_short_outage() {
    let mut collector = Collector::with(&[(A, "tcp"), (B, "udp")]);
    for outage in 0..6 {
        let failures = &mut collector.counters.output_mut(OutputType::Tcp, A).failures;
        *failures.entry(WriteFailure::Rejected).or_default() += 1;
        collector.poll(&[(A, 20), (B, 10)]);
        collector.poll(&[(A, 20), (B, 10)]);
        let mut detached_seconds = 0;
        for _ in 0..40 {
            detached_seconds += collector.detached().len();
            collector.poll(&[(A, 10), (B, 10)]);
        }
        assert!((1..10).contains(&detached_seconds), "{detached_seconds} s after outage {outage}");
    }
}

#[test]
fn new_devices_do_not_hide_that_a_backlog_has_gone() {
    let mut collector = Collector::with(&[(A, "tcp"), (B, "tcp")]);
    for _ in 0..13 {
        collector.counters.goroutines += 10;
        collector.poll(&[(A, 20), (B, 10)]);
    }
    collector.targets += 50;
    collector.counters.goroutines += 300;
    collector.poll(&[(A, 10), (B, 10)]);
    assert_eq!(collector.detached(), [A]);

    collector.counters.goroutines -= 130;
    for _ in 0..15 {
        collector.poll(&[(A, 10), (B, 10)]);
    }
    assert_eq!(collector.detached(), [""; 0]);
}

#[test]
fn a_deaf_sink_that_gets_few_messages_is_detached_once_ten_wait() {
    let mut collector = Collector::with(&[(A, "tcp"), (B, "tcp")]);
    for second in 0..90 {
        let messages = u64::from(second % 5 == 0);
        collector.counters.goroutines += messages;
        collector.poll(&[(A, messages), (B, u64::from(second % 10 == 0))]);
    }
    assert_eq!(collector.detached(), [A]);
}

#[test]
fn of_two_outputs_without_siblings_the_one_whose_rate_fits_the_backlog_is_detached() {
    let mut collector = Collector::with(&[(A, "tcp"), (LONE, "tcp")]);
    for _ in 0..15 {
        collector.counters.goroutines += if collector.detached().is_empty() { 10 } else { 0 };
        collector.poll(&[(A, 30), (LONE, 10)]);
    }
    assert_eq!(collector.detached(), [LONE]);
}

#[test]
fn a_wrong_guess_between_equal_outputs_is_taken_back() {
    let mut collector = Collector::with(&[(A, "tcp"), (LONE, "tcp")]);
    let mut innocent_seconds = 0;
    for _ in 0..120 {
        collector.counters.goroutines += if collector.detached().contains(&LONE) { 0 } else { 10 };
        collector.poll(&[(A, 10), (LONE, 10)]);
        innocent_seconds += usize::from(collector.detached().contains(&A));
    }
    assert_eq!(collector.detached(), [LONE]);
    assert!((1..=15).contains(&innocent_seconds), "{innocent_seconds}");
}

#[test]
fn goroutines_that_leak_slowly_or_come_once_are_no_backlog() {
    let mut collector = Collector::with(&[(A, "tcp")]);
    for second in 0..600 {
        collector.counters.goroutines += u64::from(second % 10 == 0) + if second == 300 { 40 } else { 0 };
        collector.poll(&[(A, 10)]);
    }
    assert_eq!(collector.detached(), [""; 0]);
}

#[test]
fn goroutines_that_come_in_a_few_steps_and_stay_are_no_backlog() {
    let mut collector = Collector::with(&[(A, "tcp")]);
    for second in 0..60 {
        collector.counters.goroutines += if second < 4 { 15 } else { 0 };
        collector.poll(&[(A, 10)]);
        assert_eq!(collector.detached(), [""; 0], "at second {second}");
    }
}

#[test]
fn one_refused_write_among_good_ones_does_not_show_and_refusals_in_a_row_do() {
    let mut collector = Collector::with(&[(A, "prometheus_write")]);
    let mut states = Vec::new();
    for status in [204, 204, 400, 204, 204, 401, 401, 401, 204, 204, 204] {
        let counts = collector.counters.output_mut(OutputType::PrometheusWrite, A);
        match status {
            204 => counts.written += 1,
            _ => *counts.failures.entry(WriteFailure::Status(status)).or_default() += 1,
        }
        for _ in 0..10 {
            collector.poll(&[(A, 1)]);
            states.extend(collector.state());
        }
    }
    states.dedup();
    assert_eq!(states, [OutputState::Delivering, OutputState::Failing, OutputState::Delivering]);
}

#[test]
fn a_sink_that_the_operator_has_never_reached_is_not_called_failing() {
    let mut collector = Collector::with(&[(A, "influxdb")]);
    let states =
        [Err(SinkFault::Unreachable), Err(SinkFault::Refused), Ok(()), Err(SinkFault::Unreachable)].map(|result| {
            collector.check(result);
            collector.state().unwrap()
        });
    assert_eq!(states, [OutputState::Unknown, OutputState::Failing, OutputState::Unknown, OutputState::Failing]);
}

#[test]
fn an_output_on_trial_is_not_judged_until_it_has_had_something_to_write() {
    let mut collector = Collector::with(&[(A, "prometheus_write")]);
    collector.outputs = Outputs::new(collector.now);
    collector.outputs.set_on_trial(&[A.into()].into());
    for _ in 0..60 {
        collector.poll(&[]);
    }
    assert_eq!(collector.outputs.health(collector.now).next().unwrap().1, OutputHealth::Unjudged);
}

#[test]
fn only_a_backlog_that_grows_with_its_messages_keeps_an_output_on_trial_unjudged() {
    for (new_goroutines_per_message, expected) in [(0, Some(OutputState::Unknown)), (1, None)] {
        let mut collector = Collector::with(&[(A, "influxdb")]);
        collector.outputs.set_on_trial(&[A.into()].into());
        collector.check(Ok(()));
        collector.counters.goroutines += 4;
        for _ in 0..5 {
            collector.counters.goroutines += new_goroutines_per_message;
            collector.poll(&[(A, 1)]);
        }
        assert_eq!(collector.state(), expected);
    }
}
