//! What is measured about each actor. Series are made at scrape time from the living actors, so
//! they cannot outlast them.

use std::{
    collections::BTreeMap,
    fmt,
    sync::{
        Arc, Weak,
        atomic::{AtomicBool, Ordering},
    },
    time::SystemTime,
};

use parking_lot::Mutex;
use prometheus::{
    Gauge, Histogram, HistogramOpts, IntCounter, IntGauge, Opts,
    core::{Collector, Desc},
    proto::MetricFamily,
};
use tokio::sync::Notify;

/// Few buckets, since there is one histogram for every resource.
const HANDLING_SECONDS: [f64; 4] = [0.001, 0.01, 0.1, 1.0];

/// An actor's name in logs and metrics. The process-wide actors have only a kind.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ActorId {
    pub kind: String,
    pub namespace: String,
    pub name: String,
}

impl ActorId {
    pub fn new(kind: &str, namespace: &str, name: &str) -> Self {
        Self { kind: kind.to_owned(), namespace: namespace.to_owned(), name: name.to_owned() }
    }
}

impl fmt::Display for ActorId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = [&self.kind, &self.namespace, &self.name].map(String::as_str);
        formatter.write_str(&parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("/"))
    }
}

/// One actor's measurements, shared by all its lives.
pub struct ActorMetrics {
    pub(crate) messages: IntCounter,
    pub(crate) handling: Histogram,
    pub(crate) restarts: IntCounter,
    pub(crate) crash_looping: AtomicBool,
    pub(crate) fault: Notify,
    last_success: Gauge,
    depth: IntGauge,
    read_depth: Box<dyn Fn() -> usize + Send + Sync>,
}

/// The measurements of some actors, taken together.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ActorStats {
    pub actors: usize,
    pub crash_looping: usize,
    pub waiting_messages: usize,
    pub messages: u64,
    pub restarts: u64,
    pub busy_seconds: f64,
    /// In seconds since the epoch; 0 if never.
    pub last_success: f64,
}

impl ActorMetrics {
    pub(crate) fn new(
        id: &ActorId,
        read_depth: impl Fn() -> usize + Send + Sync + 'static,
    ) -> prometheus::Result<Self> {
        let options = |name: &str, help: &str| {
            Opts::new(format!("gnmic_operator_actor_{name}"), help)
                .const_label("kind", &id.kind)
                .const_label("namespace", &id.namespace)
                .const_label("name", &id.name)
        };
        let handling = options("handling_seconds", "How long the actor kept its thread each time it ran.");
        Ok(Self {
            messages: IntCounter::with_opts(options(
                "messages_total",
                "Messages that the actor took from its mailbox.",
            ))?,
            handling: Histogram::with_opts(HistogramOpts::from(handling).buckets(HANDLING_SECONDS.to_vec()))?,
            restarts: IntCounter::with_opts(options(
                "restarts_total",
                "Times that the actor was restarted after a panic.",
            ))?,
            last_success: Gauge::with_opts(options(
                "last_success_timestamp_seconds",
                "When the actor last finished its work without an error; 0 if never.",
            ))?,
            depth: IntGauge::with_opts(options("mailbox_depth", "Messages that wait for the actor."))?,
            crash_looping: AtomicBool::new(false),
            fault: Notify::new(),
            read_depth: Box::new(read_depth),
        })
    }

    /// Records that the actor just finished a piece of work.
    pub fn succeeded(&self) {
        self.last_success.set(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64());
    }

    pub(crate) fn is_crash_looping(&self) -> bool {
        self.crash_looping.load(Ordering::Relaxed)
    }

    fn collect(&self) -> impl Iterator<Item = MetricFamily> {
        self.depth.set(i64::try_from((self.read_depth)()).unwrap_or(i64::MAX));
        let metrics: [&dyn Collector; 5] =
            [&self.messages, &self.handling, &self.restarts, &self.last_success, &self.depth];
        metrics.into_iter().flat_map(Collector::collect)
    }
}

/// The living actors.
#[derive(Clone, Default)]
pub(crate) struct ActorRegistry(Arc<Mutex<BTreeMap<ActorId, Weak<ActorMetrics>>>>);

impl ActorRegistry {
    pub fn join(&self, id: ActorId, actor_metrics: &Arc<ActorMetrics>) {
        self.0.lock().insert(id, Arc::downgrade(actor_metrics));
    }

    /// A successor of the same name may have joined already, and stays.
    pub fn leave(&self, id: &ActorId, actor_metrics: &Arc<ActorMetrics>) {
        let mut registry = self.0.lock();
        if registry.get(id).is_some_and(|listed| listed.as_ptr() == Arc::as_ptr(actor_metrics)) {
            registry.remove(id);
        }
    }

    pub fn ids(&self) -> Vec<ActorId> {
        self.0.lock().keys().cloned().collect()
    }

    pub fn stats(&self, kind: &str, object: Option<(&str, &str)>) -> ActorStats {
        let (namespace, name) = object.unwrap_or_default();
        let first = ActorId::new(kind, namespace, name);
        let is_meant = |id: &ActorId| if object.is_some() { *id == first } else { id.kind == kind };
        let registry = self.0.lock();
        let living = registry
            .range(&first..)
            .take_while(|(id, _)| is_meant(id))
            .filter_map(|(_, actor_metrics)| actor_metrics.upgrade());
        living.fold(ActorStats::default(), |sum, actor_metrics| ActorStats {
            actors: sum.actors + 1,
            crash_looping: sum.crash_looping + usize::from(actor_metrics.is_crash_looping()),
            waiting_messages: sum.waiting_messages + (actor_metrics.read_depth)(),
            messages: sum.messages + actor_metrics.messages.get(),
            restarts: sum.restarts + actor_metrics.restarts.get(),
            busy_seconds: sum.busy_seconds + actor_metrics.handling.get_sample_sum(),
            last_success: sum.last_success.max(actor_metrics.last_success.get()),
        })
    }

    pub fn find(&self, id: &ActorId) -> Option<Arc<ActorMetrics>> {
        self.0.lock().get(id)?.upgrade()
    }
}

impl Collector for ActorRegistry {
    fn desc(&self) -> Vec<&Desc> {
        Vec::new()
    }

    fn collect(&self) -> Vec<MetricFamily> {
        let living: Vec<_> = self.0.lock().values().filter_map(Weak::upgrade).collect();
        living.iter().flat_map(|actor_metrics| actor_metrics.collect()).collect()
    }
}
