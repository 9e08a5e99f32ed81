//! The Events that an engineer looks for after a gap, and their counters.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use fleet_resources::{Kind, Name, ObjectId, ObjectKey, text::summarize};
use prometheus::{IntCounterVec, Opts, Registry};
use strum::{EnumIter, IntoEnumIterator, IntoStaticStr};

use crate::Notice;

/// The devices of one account lose their login within a few polls, and then make one Event.
const LOGIN_WINDOW: Duration = Duration::from_secs(10);

/// The variant's name is the reason of the Event, and the label of the counter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumIter, IntoStaticStr)]
pub enum IncidentKind {
    /// A pod was lost, and its Targets move.
    Failover,
    /// Targets move to even out the pods.
    Rebalance,
    /// Devices refuse their login, so it is held back.
    LoginBarred,
    /// A Pipeline keeps an object in its last good version.
    ChangeHeld,
    /// A source has deleted the Targets of devices that left its inventory.
    Pruned,
}

impl IncidentKind {
    fn happens_to(self) -> Kind {
        match self {
            Self::Failover | Self::Rebalance | Self::LoginBarred => Kind::Cluster,
            Self::ChangeHeld => Kind::Pipeline,
            Self::Pruned => Kind::TargetSource,
        }
    }

    pub(crate) fn notice(self, object: ObjectId, message: String) -> Notice {
        let warning = !matches!(self, Self::Rebalance | Self::Pruned);
        Notice { object, warning, reason: <&str>::from(self).to_owned(), message }
    }
}

#[derive(Clone)]
pub struct IncidentCounters(IntCounterVec);

impl IncidentCounters {
    pub fn register(registry: &Registry) -> prometheus::Result<Self> {
        let help = "Failovers, rebalances, login bars, held changes and prunes, by the object that had them.";
        let counters =
            IntCounterVec::new(Opts::new("gnmic_operator_incidents_total", help), &["namespace", "name", "reason"])?;
        registry.register(Box::new(counters.clone()))?;
        Ok(Self(counters))
    }

    /// An object's counters exist from its start, or a rate would miss its first incident.
    pub fn create(&self, object: &ObjectKey) {
        for labels in series_of(object) {
            self.0.with_label_values(&labels).inc_by(0);
        }
    }

    pub fn remove(&self, object: &ObjectKey) {
        for labels in series_of(object) {
            drop(self.0.remove_label_values(&labels));
        }
    }

    /// An Event that is no incident is not counted.
    pub fn count(&self, object: &ObjectKey, reason: &str, times: u64) {
        if let Some(labels) = series_of(object).find(|[.., counted]| *counted == reason) {
            self.0.with_label_values(&labels).inc_by(times);
        }
    }
}

fn series_of(object: &ObjectKey) -> impl Iterator<Item = [&str; 3]> {
    let kinds = IncidentKind::iter().filter(|kind| kind.happens_to() == object.kind);
    kinds.map(|kind| [&*object.namespace, &*object.name, kind.into()])
}

/// Collects the Targets of each Cluster that lose their login together.
#[derive(Default)]
pub struct LoginBars(BTreeMap<ObjectId, (Instant, Vec<Name>)>);

impl LoginBars {
    pub fn add(&mut self, cluster: ObjectId, target: Name, now: Instant) {
        let (_, targets) = self.0.entry(cluster).or_insert_with(|| (now + LOGIN_WINDOW, Vec::new()));
        targets.push(target);
    }

    pub fn take_due(&mut self, now: Instant) -> Vec<Notice> {
        let due = self.0.extract_if(.., |_, (due, _)| *due <= now);
        let notices = due.map(|(cluster, (_, targets))| {
            let names = summarize(targets.iter(), 5, ", ");
            let count = targets.len();
            let message = format!("Devices refuse their login, so it is held back from {count} Targets: {names}");
            IncidentKind::LoginBarred.notice(cluster, message)
        });
        notices.collect()
    }

    pub fn next_due(&self) -> Option<Instant> {
        self.0.values().map(|(due, _)| *due).min()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ten_thousand_refused_logins_are_one_event() {
        let cluster = ObjectId { key: ObjectKey::new(Kind::Cluster, "net", "c"), uid: "u".into() };
        let mut bars = LoginBars::default();
        let start = Instant::now();
        (0..10_000).for_each(|number| bars.add(cluster.clone(), format!("d{number}").into(), start));
        assert_eq!(bars.take_due(start), []);
        let [notice] = &bars.take_due(start + LOGIN_WINDOW)[..] else { unreachable!() };
        assert!(notice.message.ends_with("10000 Targets: d0, d1, d2, d3, d4 and 9995 more"), "{notice:?}");
        assert_eq!(bars.next_due(), None);
    }
}
