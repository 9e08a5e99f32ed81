//! How each list and watch is doing, for the probes and the metrics.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    sync::LazyLock,
    time::Duration,
};

use fleet_resources::{Kind, Name};
use prometheus::{
    GaugeVec, Opts,
    core::{Collector, Desc},
    proto::MetricFamily,
};
use tokio::{sync::watch, time::Instant};

use crate::ApiFailure;

/// The API server ends each watch after this long, and a new one starts. A connection that was lost without a
/// word is noticed five seconds later.
pub(crate) const WATCH_SECONDS: u32 = 20;
/// A watch that has not been renewed for this long may have missed changes.
const STALE_AFTER: Duration = Duration::from_secs(30);
/// After this many watches in a row were granted and then failed, a grant proves nothing.
const BROKEN_WATCHES_TOLERATED: u32 = 2;

/// One list and watch: a kind, in one namespace or in all.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Scope {
    pub kind: Kind,
    pub namespace: Option<Name>,
}

impl Scope {
    pub fn covers(&self, namespace: &str) -> bool {
        self.namespace.as_deref().is_none_or(|only| only == namespace)
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} objects", self.kind)?;
        self.namespace.iter().try_for_each(|namespace| write!(formatter, " in the namespace {namespace}"))
    }
}

/// Why an optional kind cannot be watched.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unavailable {
    #[error("the operator may not watch {}", resource_name(*.0))]
    Forbidden(Kind),
    #[error("{} is not installed", resource_name(*.0))]
    NotInstalled(Kind),
}

fn resource_name(kind: Kind) -> String {
    let resource = kind.api_resource();
    format!("{}.{}", resource.plural, resource.group)
}

/// Why the cache may not show what is in the cluster.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum WatchProblem {
    #[error("cannot list {0}: {1}")]
    CannotList(Scope, ApiFailure),
    #[error("cannot watch {0}: {1}")]
    CannotWatch(Scope, ApiFailure),
    #[error("the watch of {0} gets no answer")]
    Silent(Scope),
    #[error("still listing {0}")]
    Listing(Scope),
}

#[derive(Clone, Debug)]
struct Watch {
    /// Whether the first list is complete. Before that, an object's absence means nothing.
    listed: bool,
    /// When the API server last granted a request.
    contact: Instant,
    /// What went wrong since then.
    failure: Option<ApiFailure>,
    /// How many granted requests in a row have ended in a failure.
    broken: u32,
}

impl Watch {
    fn problem(&self, scope: &Scope, now: Instant) -> Option<WatchProblem> {
        let scope = scope.clone();
        match (self.listed, self.failure.clone()) {
            (true, _) if now - self.contact <= STALE_AFTER => None,
            (true, Some(failure)) => Some(WatchProblem::CannotWatch(scope, failure)),
            (true, None) => Some(WatchProblem::Silent(scope)),
            (false, Some(failure)) => Some(WatchProblem::CannotList(scope, failure)),
            (false, None) => Some(WatchProblem::Listing(scope)),
        }
    }
}

#[derive(Clone)]
pub struct Watches(watch::Sender<BTreeMap<Scope, Watch>>);

impl Watches {
    /// Watches each kind in the given namespaces, or with none given, in all.
    pub(crate) fn new(namespaces: &BTreeSet<Name>, kinds: impl Iterator<Item = Kind>) -> Self {
        let mut watches = BTreeMap::new();
        let unlisted = Watch { listed: false, contact: Instant::now(), failure: None, broken: 0 };
        for kind in kinds {
            if namespaces.is_empty() || !kind.is_namespaced() {
                watches.insert(Scope { kind, namespace: None }, unlisted.clone());
                continue;
            }
            for namespace in namespaces {
                watches.insert(Scope { kind, namespace: Some(namespace.clone()) }, unlisted.clone());
            }
        }
        Self(watch::Sender::new(watches))
    }

    pub(crate) fn scopes(&self) -> Vec<Scope> {
        self.0.borrow().keys().cloned().collect()
    }

    fn update(&self, scope: &Scope, change: impl FnOnce(&mut Watch)) {
        self.0.send_if_modified(|watches| watches.get_mut(scope).map(change).is_some());
    }

    pub(crate) fn note_contact(&self, scope: &Scope) {
        self.update(scope, |watch| {
            watch.broken = if watch.failure.take().is_some() { watch.broken.saturating_add(1) } else { 0 };
            if watch.broken <= BROKEN_WATCHES_TOLERATED {
                watch.contact = Instant::now();
            }
        });
    }

    pub(crate) fn note_failure(&self, scope: &Scope, failure: ApiFailure) {
        self.update(scope, |watch| watch.failure = Some(failure));
    }

    pub(crate) fn note_listed(&self, scope: &Scope) {
        self.update(scope, |watch| *watch = Watch { listed: true, contact: Instant::now(), failure: None, broken: 0 });
    }

    /// Whether every kind of a namespace that is watched by name has been listed.
    pub(crate) fn is_listed(&self, namespace: &str) -> bool {
        let watches = self.0.borrow();
        watches.iter().all(|(scope, watch)| watch.listed || scope.namespace.as_deref() != Some(namespace))
    }

    /// Waits until there is a whole view of something to work on.
    pub async fn until_usable(&self) {
        // `self` holds the sender, so the channel cannot close.
        drop(self.0.subscribe().wait_for(|watches| blocking_problem(watches, Instant::now()).is_none()).await);
    }

    /// Fails while the operator has no current view of any namespace.
    pub fn readiness(&self) -> Result<(), WatchProblem> {
        blocking_problem(&self.0.borrow(), Instant::now()).map_or(Ok(()), Err)
    }

    /// The first problem of each namespace that has one.
    pub fn problems(&self) -> Vec<WatchProblem> {
        problems_by_namespace(&self.0.borrow(), Instant::now()).into_values().flatten().collect()
    }
}

fn problems_by_namespace(
    watches: &BTreeMap<Scope, Watch>,
    now: Instant,
) -> BTreeMap<Option<Name>, Option<WatchProblem>> {
    let mut problems = BTreeMap::<_, Option<WatchProblem>>::new();
    for (scope, watch) in watches {
        let known = problems.entry(scope.namespace.clone()).or_default();
        // A failure says more than a list that is still under way.
        if matches!(known, None | Some(WatchProblem::Listing(_))) {
            *known = watch.problem(scope, now).or(known.take());
        }
    }
    problems
}

/// A namespace that is watched by name costs only itself, as long as another one works.
fn blocking_problem(watches: &BTreeMap<Scope, Watch>, now: Instant) -> Option<WatchProblem> {
    let mut problems = problems_by_namespace(watches, now);
    let everywhere = problems.remove(&None).flatten();
    let one_works = problems.values().any(Option::is_none);
    everywhere.or_else(|| problems.into_values().flatten().next().filter(|_| !one_works))
}

fn age_gauges() -> Option<GaugeVec> {
    let options = Opts::new(
        "gnmic_operator_watch_age_seconds",
        "How long ago the API server last granted a list or watch of this kind. Above 30, changes may go unseen.",
    );
    GaugeVec::new(options, &["kind", "watched_namespace"]).ok()
}

impl Collector for Watches {
    /// A registry takes only one collector without a description.
    fn desc(&self) -> Vec<&Desc> {
        static DESCRIBED: LazyLock<Option<GaugeVec>> = LazyLock::new(age_gauges);
        DESCRIBED.iter().flat_map(Collector::desc).collect()
    }

    fn collect(&self) -> Vec<MetricFamily> {
        let Some(ages) = age_gauges() else { return Vec::new() };
        for (scope, watch) in &*self.0.borrow() {
            let labels = [scope.kind.as_str(), scope.namespace.as_deref().unwrap_or_default()];
            ages.with_label_values(&labels).set(watch.contact.elapsed().as_secs_f64());
        }
        ages.collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn forbidden() -> ApiFailure {
        ApiFailure { code: Some(403), message: "forbidden".into() }
    }

    fn watches(namespaces: &[&str]) -> (Watches, Vec<Scope>) {
        let namespaces = namespaces.iter().map(|name| Name::from(*name)).collect();
        let watches = Watches::new(&namespaces, [Kind::Cluster, Kind::Target].into_iter());
        let scopes = watches.scopes();
        (watches, scopes)
    }

    #[test]
    fn it_is_ready_only_after_every_first_list() {
        let (watches, scopes) = watches(&[]);
        watches.note_failure(&scopes[1], forbidden());
        assert_eq!(watches.readiness().unwrap_err().to_string(), "cannot list Target objects: forbidden");
        watches.note_listed(&scopes[1]);
        assert_eq!(watches.readiness(), Err(WatchProblem::Listing(scopes[0].clone())));
        watches.note_listed(&scopes[0]);
        assert_eq!(watches.readiness(), Ok(()));
    }

    #[tokio::test(start_paused = true)]
    async fn a_watch_that_is_not_renewed_shows_until_it_is() {
        let (watches, scopes) = watches(&[]);
        for scope in &scopes {
            watches.note_listed(scope);
        }
        watches.note_failure(&scopes[1], forbidden());
        assert_eq!(watches.readiness(), Ok(()), "one failure is no reason to leave the Service");
        tokio::time::advance(STALE_AFTER * 2).await;
        assert_eq!(watches.readiness(), Err(WatchProblem::Silent(scopes[0].clone())));
        watches.note_contact(&scopes[0]);
        assert_eq!(watches.readiness(), Err(WatchProblem::CannotWatch(scopes[1].clone(), forbidden())));
        watches.note_contact(&scopes[1]);
        assert_eq!(watches.readiness(), Ok(()));
    }

    #[tokio::test(start_paused = true)]
    async fn a_watch_that_is_granted_and_then_fails_each_time_shows() {
        let (watches, scopes) = watches(&[]);
        for scope in &scopes {
            watches.note_listed(scope);
        }
        for _ in 0..6 {
            tokio::time::advance(STALE_AFTER / 3).await;
            watches.note_contact(&scopes[0]);
            watches.note_contact(&scopes[1]);
            watches.note_failure(&scopes[1], forbidden());
        }
        tokio::time::advance(STALE_AFTER / 3).await;
        assert_eq!(watches.readiness(), Err(WatchProblem::CannotWatch(scopes[1].clone(), forbidden())));
    }

    #[test]
    fn a_namespace_that_cannot_be_listed_is_named_and_blocks_no_other() {
        let (watches, scopes) = watches(&["bad", "good"]);
        watches.note_failure(&scopes[0], forbidden());
        assert!(watches.readiness().is_err());
        for scope in scopes.iter().filter(|scope| scope.covers("good")) {
            watches.note_listed(scope);
        }
        assert_eq!(watches.readiness(), Ok(()));
        assert_eq!(watches.problems(), [WatchProblem::CannotList(scopes[0].clone(), forbidden())]);
    }
}
