//! The health of one source, Pipeline, Cluster or Output, with all its problems.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
};

use fleet_resources::{
    Kind, Name,
    condition::{CAPACITY_EXHAUSTED, CROSS_RESOLVED, CROSS_STALE, Condition, OVERLOADED, READY, RESOURCES_RESOLVED},
};
use k8s_openapi::jiff::Timestamp;
use serde::{Serialize, Serializer};

use crate::{
    Link, Query, Totals, advice,
    objects::condition,
    query::{BY_HAND, UNHEALTHY},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
pub enum Health {
    Failing,
    Degraded,
    Healthy,
    /// Nothing is known to be wrong, and nothing shows that data arrives.
    Unknown,
    /// Disabled, suspended or unused.
    Idle,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Problem {
    /// A warning is `Healthy`.
    pub health: Health,
    pub message: String,
    pub since: Option<Timestamp>,
    pub next_step: &'static str,
    /// The devices that it is about, if it is about some.
    #[serde(skip)]
    pub devices: Option<Query>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Node {
    #[serde(serialize_with = "kind_name")]
    pub kind: Kind,
    pub namespace: Name,
    pub name: Name,
    pub health: Health,
    pub summary: String,
    /// The message of the first of `problems`.
    pub problem: Option<String>,
    /// The worst is first.
    pub problems: Vec<Problem>,
    /// The nodes of the next column that its data goes to, by name.
    pub feeds: BTreeSet<Name>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub pods: BTreeMap<String, Tally>,
}

fn kind_name<S: Serializer>(kind: &Kind, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(kind)
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Tally {
    pub streaming: usize,
    pub expected: usize,
    /// Those of the others of which some streams flow.
    #[serde(skip_serializing_if = "is_zero")]
    pub partial: usize,
}

#[expect(clippy::trivially_copy_pass_by_ref, reason = "serde passes a reference")]
fn is_zero(count: &usize) -> bool {
    *count == 0
}

impl From<Totals> for Tally {
    fn from(totals: Totals) -> Self {
        Self { streaming: totals.flowing, expected: totals.expected(), partial: totals.partial }
    }
}

impl Tally {
    pub fn health(self) -> Health {
        match self {
            Self { expected: 0, .. } => Health::Idle,
            Self { streaming: 0, partial: 0, .. } => Health::Failing,
            Self { streaming, expected, .. } if streaming < expected => Health::Degraded,
            _ => Health::Healthy,
        }
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} of {} flowing", self.streaming, self.expected)
    }
}

impl Problem {
    pub fn new(health: Health, message: String, next_step: &'static str) -> Self {
        Self { health, message, since: None, next_step, devices: None }
    }

    pub fn of(condition: &Condition, health: Health, next_step: &'static str) -> Self {
        Self {
            since: Some(condition.last_transition_time.0),
            ..Self::new(health, condition.message.clone(), next_step)
        }
    }
}

impl Node {
    pub fn new(kind: Kind, namespace: &Name, name: &Name, summary: String) -> Self {
        Self {
            kind,
            namespace: namespace.clone(),
            name: name.clone(),
            health: Health::Healthy,
            summary,
            problem: None,
            problems: Vec::new(),
            feeds: BTreeSet::new(),
            pods: BTreeMap::new(),
        }
    }

    /// The devices that belong to it, for the kinds that have some.
    pub fn devices(&self) -> Option<Query> {
        let query = Query::in_namespace(&self.namespace);
        let name = self.name.to_string();
        match self.kind {
            Kind::TargetSource | Kind::Target => Some(Query { source: name, ..query }),
            Kind::Pipeline => Some(Query { pipeline: name, ..query }),
            Kind::Cluster => Some(Query { cluster: name, ..query }),
            _ => None,
        }
    }

    pub fn link(&self) -> Link {
        let by_hand = self.devices().filter(|_| *self.name == *BY_HAND);
        by_hand.map_or_else(|| Link::object(self.kind, &self.namespace, &self.name), Link::Devices)
    }

    pub fn note(&mut self, problem: Problem) {
        self.health = self.health.min(problem.health);
        self.problems.push(problem);
        self.problems.sort_by_key(|problem| problem.health);
        self.problem = self.problems.first().map(|problem| problem.message.clone());
    }

    pub fn note_conditions(&mut self, conditions: &[Condition]) {
        if conditions.is_empty() && self.kind != Kind::Output {
            let message = "the operator has not reported on it".to_owned();
            self.note(Problem::new(Health::Degraded, message, advice::CHECK_OPERATOR));
        }
        let if_not_ready = match self.kind {
            Kind::Cluster => advice::LOOK_AT_PODS,
            Kind::TargetSource => "Check the inventory and the source's spec. gnmic-fleet preview tries them.",
            _ => advice::CORRECT_IT,
        };
        for (type_, bad, health, next_step) in [
            (READY, "False", Health::Failing, if_not_ready),
            (CROSS_RESOLVED, "False", Health::Failing, advice::CORRECT_IT),
            (RESOURCES_RESOLVED, "False", Health::Degraded, advice::CORRECT_IT),
            (CAPACITY_EXHAUSTED, "True", Health::Degraded, advice::ADD_ROOM),
            (OVERLOADED, "True", Health::Degraded, advice::ADD_ROOM),
            (CROSS_STALE, "True", Health::Degraded, "Check the object or the site that it reads."),
        ] {
            if let Some(found) = condition(conditions, type_, bad) {
                self.note(Problem::of(found, health, next_step));
            }
        }
    }

    pub fn note_warnings(&mut self, warnings: &[String]) {
        for warning in warnings {
            let next_step = "It runs as written. Correct it if that is not what was meant.";
            self.note(Problem::new(Health::Healthy, format!("warning: {warning}"), next_step));
        }
    }

    pub fn note_unwell_targets(&mut self, tally: Tally) {
        let silent = tally.expected.saturating_sub(tally.streaming + tally.partial);
        let counts = [("silent", silent), ("partial", tally.partial)].into_iter().filter(|(_, count)| *count > 0);
        let counts: Vec<_> = counts.map(|(state, count)| format!("{state} Targets: {count}")).collect();
        if !counts.is_empty() {
            let devices = self.devices().map(|all| Query { state: UNHEALTHY.to_owned(), ..all });
            let next_step = "Start with the largest group of devices that have one cause.";
            self.note(Problem { devices, ..Problem::new(tally.health(), counts.join(", "), next_step) });
        }
    }

    #[must_use]
    pub fn idle_if(self, idle: bool) -> Self {
        if idle { Self { health: Health::Idle, problem: None, problems: Vec::new(), ..self } } else { self }
    }
}
