//! Scripts that are written by hand, each for one way in which healing could enlarge a fault.

use std::{num::NonZeroU32, time::Duration};

use fleet_model::pod::Exit;

use crate::{Condition, DeviceTraits, Event, Namespace, Script, SinkCondition};

const SECOND: Duration = Duration::from_secs(1);

pub fn all() -> Vec<Script> {
    [devices(), pods(), sinks(), operator()].concat()
}

fn restart_operator(unreadable_for: Duration) -> Event {
    Event::RestartOperator { down_for: SECOND * 3, unreadable_for }
}

fn devices() -> Vec<Script> {
    let checks_late = DeviceTraits { login: SECOND / 2, open_capabilities: true, ..DeviceTraits::default() };
    let slow = DeviceTraits { login: SECOND * 11, ..DeviceTraits::default() };
    let loses_error = DeviceTraits { loses_first_error: true, ..DeviceTraits::default() };
    vec![
        Script::new("refusers-sort-first", 1, 100)
            .at(0.0, Event::Become(0..10, Condition::OtherPassword))
            .at(15.0, Event::DeletePod { pod: 0, down_for: SECOND }),
        Script::new("wrong-everywhere", 2, 30)
            .at(0.0, Event::Become(0..30, Condition::OtherPassword))
            .at(15.0, restart_operator(Duration::ZERO)),
        Script { devices: vec![checks_late; 30], ..Script::new("wrong-everywhere-on-subscribe", 2, 0) }
            .at(0.0, Event::Become(0..30, Condition::OtherPassword)),
        Script { devices: vec![loses_error; 6], ..Script::new("lost-refusal", 1, 0) }
            .at(0.0, Event::Become(0..1, Condition::OtherPassword))
            .at(30.0, Event::EditSubscription),
        Script { devices: vec![loses_error; 6], ..Script::new("lost-connection-error", 1, 0) }
            .at(0.0, Event::Become(0..1, Condition::Down))
            .at(30.0, Event::EditSubscription),
        Script { devices: vec![slow; 2], ..Script::new("slow-reconnects", 1, 0) }.at(40.0, Event::EditProfile),
        Script::new("faults-in-groups", 2, 12)
            .at(0.0, Event::Become(0..2, Condition::RefusesPath))
            .at(0.0, Event::Become(2..4, Condition::Down))
            .at(8.0, Event::FreezeStreams(4..6))
            .at(8.0, Event::Become(6..8, Condition::Down))
            .at(12.0, Event::Become(2..4, Condition::Healthy))
            .at(15.0, Event::EditSubscription),
    ]
}

fn pods() -> Vec<Script> {
    let out_of_memory = Event::KillCollector { pod: 0, exit: Exit::OutOfMemory, down_for: SECOND };
    vec![
        Script::new("two-oom-kills", 1, 4).at(8.0, out_of_memory.clone()).at(13.0, out_of_memory),
        Script { per_second: NonZeroU32::new(1), ..Script::new("blip-while-filling", 2, 40) }
            .at(8.0, Event::Partition { pod: 0, lasts: SECOND * 3 }),
        Script::new("down-and-up", 3, 12).at(8.0, Event::Scale(1)).at(9.0, Event::Scale(3)),
        Script::new("rollout", 2, 8).at(8.0, Event::RollOut).at(15.0, restart_operator(Duration::ZERO)),
        Script { per_second: NonZeroU32::new(1), ..Script::new("slow-eviction", 1, 14) }.at(20.0, Event::Evict(0)),
        Script::new("lost-changes", 1, 8)
            .at(8.0, Event::LoseChanges { pod: 0, count: 2 })
            .at(8.0, Event::Deselect(0..4))
            .at(20.0, Event::LoseChanges { pod: 0, count: 2 })
            .at(20.0, Event::Select(0..2)),
    ]
}

fn sinks() -> Vec<Script> {
    let outage = |name, condition| {
        Script::new(name, 2, 8).at(8.0, Event::Sink(condition)).at(55.0, Event::Sink(SinkCondition::Well))
    };
    vec![
        outage("dead-sink", SinkCondition::Down).at(30.0, restart_operator(Duration::ZERO)),
        outage("deaf-sink", SinkCondition::Deaf),
    ]
}

fn operator() -> Vec<Script> {
    let slow = DeviceTraits { login: SECOND * 8, open_capabilities: true, ..DeviceTraits::default() };
    vec![
        Script { devices: vec![slow; 2], ..Script::new("restart-while-moving-back", 1, 0) }
            .at(20.0, Event::Scale(2))
            .at(36.0, Event::Scale(1))
            .at(37.0, restart_operator(Duration::ZERO)),
        Script::new("restart-in-mid-scale", 2, 12).at(8.0, Event::Scale(3)).at(8.5, restart_operator(Duration::ZERO)),
        Script::new("denied-neighbour", 1, 4)
            .at(8.0, Event::DenyStatuses { namespace: Namespace::Neighbour, lasts: SECOND * 300 })
            .at(10.0, Event::Become(0..1, Condition::Down)),
        Script::new("unreadable-pipeline", 2, 8).at(8.0, restart_operator(SECOND * 10)),
        Script { masks_passwords: true, ..Script::new("masked-passwords", 1, 6) }
            .at(8.0, restart_operator(Duration::ZERO))
            .at(15.0, Event::Deselect(0..1)),
    ]
}
