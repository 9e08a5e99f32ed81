//! What a run does. All of it is fixed before the run starts.

use std::{fmt, num::NonZeroU32, ops::Range, time::Duration};

use fleet_model::{Ordinal, pod::Exit};

#[derive(Clone, Debug, Default)]
pub struct Script {
    pub name: String,
    pub pods: usize,
    pub devices: Vec<DeviceTraits>,
    pub per_second: Option<NonZeroU32>,
    /// Whether the collectors show a mask in place of each stored password.
    pub masks_passwords: bool,
    pub stops_first: bool,
    /// Whether the Cluster sets `failoverAfter`, so that the Targets of a crashed pod wait for it.
    pub waits_for_restart: bool,
    /// Each event has its time after the start, and they are in that order.
    pub events: Vec<(Duration, Event)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct DeviceTraits {
    /// How long the login of each call takes.
    pub login: Duration,
    /// It checks the password only on Subscribe.
    pub open_capabilities: bool,
    /// The collector overwrites its first failed start with an older state. A real one does that only by chance.
    pub loses_first_error: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Condition {
    #[default]
    Healthy,
    /// Its port is closed.
    Down,
    /// It accepts TCP and says nothing.
    Silent,
    /// It speaks gRPC and never answers a call.
    Hung,
    /// It refuses the fleet's password. Streams that are open go on.
    OtherPassword,
    /// Streams open and carry nothing.
    Mute,
    /// It refuses the second subscription. Streams that are open go on.
    RefusesPath,
}

impl Condition {
    /// Whether the device's connections end when it comes into this condition, and when it leaves it.
    pub fn breaks_connections(self) -> bool {
        matches!(self, Self::Down | Self::Silent | Self::Hung)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SinkCondition {
    #[default]
    Well,
    /// Its port is closed.
    Down,
    /// It keeps its connections, and reads nothing.
    Deaf,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Namespace {
    /// The namespace of the simulated Cluster.
    Own,
    /// Another one, with a hundred statuses to write.
    Neighbour,
}

/// An event that names a pod which does not run at the time does nothing.
#[derive(Clone, Debug)]
pub enum Event {
    Become(Range<usize>, Condition),
    /// The streams that are open go mute for good. New ones work.
    FreezeStreams(Range<usize>),
    /// A script with such an event gives the Pipeline a second Output, of the type `tcp`.
    Sink(SinkCondition),
    Deselect(Range<usize>),
    Select(Range<usize>),
    /// The first subscription gets another path.
    EditSubscription,
    /// The profile gets another setting, so every device is dialled anew.
    EditProfile,
    /// The collector answers 200 to its next changes of targets, and does not carry them out.
    LoseChanges {
        pod: Ordinal,
        count: usize,
    },
    KillCollector {
        pod: Ordinal,
        exit: Exit,
        down_for: Duration,
    },
    /// The pod is deleted by force.
    DeletePod {
        pod: Ordinal,
        down_for: Duration,
    },
    /// The operator cannot reach the pod, which goes on collecting.
    Partition {
        pod: Ordinal,
        lasts: Duration,
    },
    Scale(usize),
    Evict(Ordinal),
    /// The pod template changes.
    RollOut,
    /// The next operator cannot decode the Pipeline for its first `unreadable_for`.
    RestartOperator {
        down_for: Duration,
        unreadable_for: Duration,
    },
    DenyStatuses {
        namespace: Namespace,
        lasts: Duration,
    },
}

impl Script {
    pub fn new(name: impl fmt::Display, pods: usize, devices: usize) -> Self {
        Self { name: name.to_string(), pods, devices: vec![DeviceTraits::default(); devices], ..Self::default() }
    }

    /// Finds a scenario by its name, or draws a script if the name is a seed.
    pub fn named(name: &str) -> Option<Self> {
        let scenario = crate::scenarios::all().into_iter().find(|script| script.name == name);
        scenario.or_else(|| name.parse().ok().map(Self::draw))
    }

    /// Whether it has nothing but work that must cost no sample.
    pub fn must_be_gapless(&self) -> bool {
        let is_planned = |event: &Event| {
            matches!(
                event,
                Event::Scale(_)
                    | Event::Evict(_)
                    | Event::RollOut
                    | Event::RestartOperator { unreadable_for: Duration::ZERO, .. }
            )
        };
        // Nobody holds an evicted pod while there is no operator.
        let has = |is_meant: fn(&Event) -> bool| self.events.iter().any(|(_, event)| is_meant(event));
        let may_go_unheld =
            has(|it| matches!(it, Event::Evict(_))) && has(|it| matches!(it, Event::RestartOperator { .. }));
        !self.stops_first && !may_go_unheld && self.events.iter().all(|(_, event)| is_planned(event))
    }

    pub fn has_sink(&self) -> bool {
        self.events.iter().any(|(_, event)| matches!(event, Event::Sink(_)))
    }

    pub fn ever_hangs(&self, device: usize) -> bool {
        let hangs =
            |event: &Event| matches!(event, Event::Become(devices, Condition::Hung) if devices.contains(&device));
        self.events.iter().any(|(_, event)| hangs(event))
    }

    pub fn add(&mut self, time: Duration, event: Event) {
        let place = self.events.partition_point(|(other, _)| *other <= time);
        self.events.insert(place, (time, event));
    }

    #[must_use]
    pub fn at(mut self, seconds: f64, event: Event) -> Self {
        self.add(Duration::from_secs_f64(seconds), event);
        self
    }
}

impl fmt::Display for Script {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, pods, per_second, masks_passwords, stops_first, .. } = self;
        writeln!(
            formatter,
            "{name}: {pods} pods, perSecond {per_second:?}, passwords masked: {masks_passwords}, stops first: {stops_first}"
        )?;
        for group in self.devices.chunk_by(DeviceTraits::eq) {
            writeln!(formatter, "  {} devices with {:?}", group.len(), group[0])?;
        }
        self.events.iter().try_for_each(|(time, event)| writeln!(formatter, "  at {time:?}: {event:?}"))
    }
}
