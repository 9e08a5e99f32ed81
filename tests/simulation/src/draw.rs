//! Draws a script from a seed. Devices fail in runs of neighbouring names, as the devices of one site do.

use std::{num::NonZeroU32, ops::Range, time::Duration};

use fleet_model::pod::Exit;
use rand::{RngExt, SeedableRng, rngs::StdRng};

use crate::{Condition, Event, Namespace, Script, SinkCondition};

const MOST_PODS: usize = 4;
/// Faults begin within this many seconds, so that they often overlap.
const FAULTY_SECONDS: u64 = 120;

struct Drawing {
    random: StdRng,
    script: Script,
}

impl Script {
    pub fn draw(seed: u64) -> Self {
        let mut random = StdRng::seed_from_u64(seed);
        let script = Self::new(seed, random.random_range(1..MOST_PODS), random.random_range(6..=24));
        let mut drawing = Drawing { random, script };
        drawing.draw_fleet();
        for _ in 0..drawing.random.random_range(2..=6) {
            let start = drawing.seconds(0..FAULTY_SECONDS);
            match drawing.random.random_range(0..3) {
                0 => drawing.draw_device_fault(start),
                1 => drawing.draw_pod_fault(start),
                _ => drawing.draw_change(start),
            }
        }
        if drawing.random.random_ratio(1, 3) {
            drawing.draw_sink_fault();
        }
        drawing.script.stops_first = drawing.random.random_ratio(1, 4);
        if drawing.random.random_ratio(1, 8) {
            drawing.draw_planned_work();
        }
        drawing.script.waits_for_restart = drawing.random.random_ratio(1, 4);
        if drawing.random.random_ratio(1, 5) {
            drawing.draw_replacement();
        }
        if drawing.random.random_ratio(1, 3) {
            drawing.draw_lost_errors();
        }
        if !drawing.script.must_be_gapless() && drawing.random.random_ratio(1, 4) {
            let start = drawing.seconds(0..FAULTY_SECONDS);
            drawing.script.add(start, Event::EditProfile);
        }
        drawing.script
    }
}

impl Drawing {
    fn seconds(&mut self, range: Range<u64>) -> Duration {
        Duration::from_millis(self.random.random_range(range.start * 1_000..range.end * 1_000))
    }

    fn one_of<T: Copy, const N: usize>(&mut self, choices: [T; N]) -> T {
        choices[self.random.random_range(0..N)]
    }

    /// Picks up to a third of the devices.
    fn group(&mut self) -> Range<usize> {
        let all = self.script.devices.len();
        let size = self.random.random_range(1..=all / 3);
        let first = self.random.random_range(0..=all - size);
        first..first + size
    }

    fn draw_fleet(&mut self) {
        self.script.per_second = NonZeroU32::new(self.one_of([0, 0, 0, 2, 20]));
        self.script.masks_passwords = self.random.random_ratio(1, 8);
        let usual_login = Duration::from_millis(self.one_of([0, 100, 300]));
        let slow_login = Duration::from_secs(self.one_of([0, 0, 2, 8])).max(usual_login);
        let slow = self.group();
        let open_capabilities = self.random.random_ratio(1, 4);
        for (number, device) in self.script.devices.iter_mut().enumerate() {
            device.login = if slow.contains(&number) { slow_login } else { usual_login };
            device.open_capabilities = open_capabilities;
        }
        if self.random.random_ratio(1, 3) {
            self.draw_device_fault(Duration::ZERO);
        }
    }

    fn draw_device_fault(&mut self, start: Duration) {
        let group = self.group();
        match self.random.random_range(0..12) {
            0 => self.script.add(start, Event::FreezeStreams(group)),
            1 => self.script.add(start, Event::Become(group.start..group.start + 1, Condition::Hung)),
            2 | 3 => self.draw_flapping(start, &group),
            _ => {
                let condition = self.one_of([
                    Condition::Down,
                    Condition::Silent,
                    Condition::OtherPassword,
                    Condition::OtherPassword,
                    Condition::Mute,
                    Condition::RefusesPath,
                ]);
                self.script.add(start, Event::Become(group.clone(), condition));
                if self.random.random_ratio(2, 3) {
                    let end = start + self.seconds(1..90);
                    self.script.add(end, Event::Become(group, Condition::Healthy));
                }
            }
        }
    }

    fn draw_flapping(&mut self, mut time: Duration, group: &Range<usize>) {
        for _ in 0..self.random.random_range(2..6) {
            for condition in [Condition::Down, Condition::Healthy] {
                self.script.add(time, Event::Become(group.clone(), condition));
                time += self.seconds(1..8);
            }
        }
    }

    /// Replaces the faults. It begins when even slow devices all stream.
    fn draw_planned_work(&mut self) {
        self.script.events.clear();
        for _ in 0..3 {
            let start = self.seconds(120..160);
            let restart = start + self.seconds(0..5);
            let down_for = self.seconds(0..20);
            self.script.add(start, Event::Scale(self.random.random_range(1..=MOST_PODS)));
            if self.random.random() {
                self.script.add(restart, Event::RestartOperator { down_for, unreadable_for: Duration::ZERO });
            }
        }
    }

    fn draw_replacement(&mut self) {
        let is_planned = self.script.must_be_gapless();
        let start = self.seconds(if is_planned { 120..160 } else { 0..FAULTY_SECONDS });
        // A rollout rightly waits for ever for a device that streams and would refuse its new pod.
        let refuses = |(_, event): &(_, Event)| {
            matches!(event, Event::Become(_, Condition::OtherPassword | Condition::RefusesPath))
        };
        let event = if self.random.random() && !self.script.events.iter().any(refuses) {
            Event::RollOut
        } else {
            Event::Evict(self.random.random_range(0..self.script.pods))
        };
        self.script.add(start, event);
    }

    fn draw_lost_errors(&mut self) {
        // A marker is sent once, since a real collector loses no change while its queue has room.
        if self.script.events.iter().any(|(_, event)| matches!(event, Event::LoseChanges { .. })) {
            return;
        }
        for device in self.group() {
            self.script.devices[device].loses_first_error = true;
        }
    }

    fn draw_sink_fault(&mut self) {
        // After a kill for lack of memory the Outputs return one by one, which the judge allows for only with one.
        let is_out_of_memory =
            |(_, event): &(_, Event)| matches!(event, Event::KillCollector { exit: Exit::OutOfMemory, .. });
        if self.script.events.iter().any(is_out_of_memory) {
            return;
        }
        let start = self.seconds(0..FAULTY_SECONDS);
        let end = start + self.seconds(1..120);
        let condition = self.one_of([SinkCondition::Down, SinkCondition::Deaf]);
        self.script.add(start, Event::Sink(condition));
        self.script.add(end, Event::Sink(SinkCondition::Well));
    }

    fn draw_pod_fault(&mut self, start: Duration) {
        let pod = self.random.random_range(0..self.script.pods);
        let duration = if self.random.random() { self.seconds(1..6) } else { self.seconds(6..60) };
        let event = match self.random.random_range(0..6) {
            0 => Event::KillCollector { pod, exit: Exit::Killed, down_for: duration },
            1 => {
                let kill = Event::KillCollector { pod, exit: Exit::OutOfMemory, down_for: Duration::from_secs(1) };
                self.script.add(start + duration, kill.clone());
                kill
            }
            2 => Event::DeletePod { pod, down_for: duration },
            3 | 4 => Event::Partition { pod, lasts: duration },
            _ => Event::LoseChanges { pod, count: self.random.random_range(1..4) },
        };
        self.script.add(start, event);
    }

    fn draw_change(&mut self, start: Duration) {
        let event = match self.random.random_range(0..8) {
            0 => Event::EditSubscription,
            1 => {
                let group = self.group();
                let end = start + self.seconds(0..30);
                self.script.add(start, Event::Deselect(group.clone()));
                return self.script.add(end, Event::Select(group));
            }
            2 | 3 => {
                if self.random.random() {
                    let back = start + self.seconds(1..4);
                    self.script.add(back, Event::Scale(self.script.pods));
                }
                Event::Scale(self.random.random_range(1..=MOST_PODS))
            }
            4 => {
                let namespace = self.one_of([Namespace::Own, Namespace::Neighbour]);
                Event::DenyStatuses { namespace, lasts: self.seconds(5..120) }
            }
            _ => {
                // With both, nobody knows the password, and a target that would need it is removed.
                let is_unreadable = self.random.random_ratio(1, 4) && !self.script.masks_passwords;
                let unreadable_for = Duration::from_secs(if is_unreadable { 20 } else { 0 });
                Event::RestartOperator { down_for: self.seconds(0..20), unreadable_for }
            }
        };
        self.script.add(start, event);
    }
}
