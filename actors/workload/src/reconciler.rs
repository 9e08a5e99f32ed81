//! One Cluster's Kubernetes objects and status over time. No I/O.

use std::{
    collections::BTreeMap,
    sync::Arc,
    time::{Duration, Instant},
};

use fleet_model::{
    PluginKey, Uid,
    cluster::{ClusterView, PlacementSummary},
    mail::WorkloadMail,
};
use fleet_resources::{
    Kind, LabelSelector, ObjectId, ObjectKey,
    cluster::{ClusterSpec, ClusterStatus},
    condition::Condition,
    text::summarize,
};
use fleet_watcher::{DataObject, Interest, Interests, Snapshot};
use time::OffsetDateTime;

use crate::{
    Installation,
    certificates::{self, Certificates, TlsContext},
    go_operator::{self, adoption},
    names,
    objects::{Demands, ObjectPlanner, optional_objects},
    pods::{self, Identities, Live},
    ports::{self, ScrapeEndpoint},
    refusals::Refusals,
    status::{Finding, ObjectFindings, Reason, StatusInputs, Verdict},
    sync::{Change, ObjectProblem, ObjectSync, Outcome},
    validate_spec, view,
};

/// A new actor keeps the stored status for this long, and does not report what it has yet to learn.
const STARTUP_SILENCE: Duration = Duration::from_secs(15);
/// Timers do not count the time that a machine is suspended, and certificates do.
const RENEWAL_CHECK: Duration = Duration::from_hours(1);

pub enum Event {
    Mail(WorkloadMail),
    /// This answers [`Effect::Write`].
    Written(Box<Change>, Outcome),
    /// This answers [`Effect::ReadRefusal`].
    Refusal(Option<Arc<str>>),
}

#[derive(Debug)]
pub enum Effect {
    Subscribe(Interests),
    TellPlacer(Arc<ClusterView>),
    Write(Box<Change>),
    /// Find out why the StatefulSet with this UID lacks a pod.
    ReadRefusal(Uid),
    Status(ClusterStatus),
    /// The condition that someone should be told about, if there is one.
    Trouble(Option<Condition>),
    Announce {
        warning: bool,
        reason: &'static str,
        message: String,
    },
    /// Call the reconciler again at this time, even without an event.
    WakeAt(Instant),
}

/// Certificates go by the date, and everything else by a clock that never jumps.
#[derive(Clone, Copy)]
pub struct Time {
    pub now: Instant,
    pub date: OffsetDateTime,
}

/// Where the Cluster's objects are on their way to their manifests.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Phase {
    /// Something has changed since the last review.
    Outdated,
    /// One change is under way, and a review follows it.
    Writing,
    /// There is nothing to write, until something changes or this time comes.
    Reviewed { again: Option<Instant> },
}

/// Whether the pods may be touched.
enum Clearance {
    Granted,
    /// The Cluster may rely on the Go operator's defaults, and not all Pipelines have said whether they do.
    Undecided,
    Denied(Finding),
}

pub struct Reconciler {
    cluster: ObjectId,
    installation: Arc<Installation>,
    started: Instant,
    phase: Phase,
    view: Option<Arc<ClusterView>>,
    last_revision: u64,
    summary: Arc<PlacementSummary>,
    demands: Demands,
    endpoints: Vec<ScrapeEndpoint>,
    /// The users' objects that the spec and the pods name.
    references: Vec<(Kind, String)>,
    certificates: Certificates,
    sync: ObjectSync,
    findings: ObjectFindings,
    refusals: Refusals,
    /// These show on the Outputs' Pipelines, and not on the Cluster.
    service_faults: BTreeMap<PluginKey, Arc<str>>,
}

impl Reconciler {
    /// `last_revision` is that of the last view that the Cluster's Placer has seen.
    pub fn new(cluster: ObjectId, installation: Arc<Installation>, last_revision: u64, now: Instant) -> Self {
        Self {
            cluster,
            installation,
            started: now,
            phase: Phase::Outdated,
            view: None,
            last_revision,
            summary: Arc::default(),
            demands: Demands::default(),
            endpoints: Vec::new(),
            references: Vec::new(),
            certificates: Certificates::default(),
            sync: ObjectSync::default(),
            findings: ObjectFindings::default(),
            refusals: Refusals::default(),
            service_faults: BTreeMap::new(),
        }
    }

    /// Takes in what has happened, which may be nothing but the passing of time, and decides what to do.
    pub fn handle(&mut self, events: impl IntoIterator<Item = Event>, snapshot: &Snapshot, time: Time) -> Vec<Effect> {
        let mut effects = Vec::new();
        let mut has_news = self.view.is_none();
        for event in events {
            has_news |= self.take(event, time.now, &mut effects);
        }
        let Some(object) = snapshot.object::<ClusterSpec>(&self.cluster) else { return effects };
        let cluster = self.cluster.clone();
        let installation = Arc::clone(&self.installation);
        let summary = Arc::clone(&self.summary);
        let live = Live::of(&cluster, snapshot.namespace(&cluster.key.namespace));
        let replicas = object.read().map_or(0, |spec| spec.replicas.into());
        if self.refusals.is_due(live.lacks_a_pod(&cluster.key.name, replicas), time.now) {
            effects.extend(live.stateful_set.map(|set| Effect::ReadRefusal(set.meta.uid.clone())));
        }
        let refusal = self.refusals.latest.clone();
        let status = StatusInputs {
            name: &cluster.key.name,
            generation: object.meta.generation,
            live,
            summary: &summary,
            refusal: refusal.as_deref(),
        };
        let spec = match object.read() {
            Ok(spec) => spec,
            Err(error) => {
                let frozen = self.view.as_deref().map(|view| ClusterView { may_deliver: false, ..view.clone() });
                effects.extend(frozen.and_then(|view| self.tell_placer(view)));
                effects.push(Effect::Subscribe(self.interests()));
                report(status.blocked(Finding::no(Reason::InvalidSpec, error.to_string())), &mut effects);
                return effects;
            }
        };
        let tls =
            TlsContext { cluster: &cluster, spec, domain: &installation.cluster_domain, snapshot, now: time.date };
        let clearance = self.clearance(live);
        if has_news {
            self.observe(tls, live, matches!(clearance, Clearance::Granted), &mut effects);
        }
        // The Placer answers at once. Until it has, its summary is about other pods or another spec.
        if summary.revision != self.last_revision || self.view.is_none() {
            return effects;
        }
        match clearance {
            Clearance::Granted => self.reconcile(tls, &status, time.now, &mut effects),
            Clearance::Undecided => {}
            Clearance::Denied(finding) => report(status.blocked(finding), &mut effects),
        }
        effects
    }

    /// Returns whether the view or the objects may have to change.
    fn take(&mut self, event: Event, now: Instant, effects: &mut Vec<Effect>) -> bool {
        match event {
            Event::Mail(WorkloadMail::Changed) => true,
            Event::Mail(WorkloadMail::Summary(summary)) => {
                let demands = Demands::from(&*summary);
                let has_news = demands != self.demands
                    || summary.awaited != self.summary.awaited
                    || self.summary.progress.is_none();
                self.demands = demands;
                self.summary = summary;
                has_news
            }
            Event::Refusal(refusal) => {
                self.refusals.record(refusal);
                false
            }
            Event::Written(change, outcome) => {
                self.phase = Phase::Outdated;
                if let Some((written, kind, name)) = self.sync.record(&change, outcome, now) {
                    let restart = self.summary.pods.values().filter_map(|pod| pod.restart.as_ref());
                    let restart = restart
                        .into_iter()
                        .find(|it| matches!(&*change, Change::Delete(_, pod) if pod.uid == it.pod_uid));
                    effects.push(match restart {
                        Some(restart) => {
                            let message = format!("Restarting {name}, which {}", restart.reason);
                            Effect::Announce { warning: true, reason: "CollectorBlocked", message }
                        }
                        None => Effect::Announce {
                            warning: false,
                            reason: written.into(),
                            message: format!("{written} {kind} {name}"),
                        },
                    });
                }
                false
            }
        }
    }

    /// An operator without `--compat` must not change what a Cluster of the Go operator collects.
    fn clearance(&self, live: Live<'_>) -> Clearance {
        let summary = &self.summary;
        if self.installation.go_defaults
            || summary.progress.is_some()
            || !live.stateful_set.is_some_and(adoption::is_on_go_defaults)
        {
            Clearance::Granted
        } else if !summary.needs.ambiguities.is_empty() {
            let message = format!(
                "The Cluster runs by the Go operator's defaults and is left untouched. Start the operator with \
                 --compat=go-operator, or apply what `gnmic-fleet migrate` prints: {}",
                summarize(summary.needs.ambiguities.iter(), 5, "; ")
            );
            Clearance::Denied(Finding::no(Reason::GoOperatorDefaults, message))
        } else if self.view.is_none() || !summary.awaited.is_empty() {
            Clearance::Undecided
        } else {
            Clearance::Granted
        }
    }

    /// Reads the cache anew, and tells the Placer if anything differs.
    fn observe(&mut self, tls: TlsContext<'_>, live: Live<'_>, may_deliver: bool, effects: &mut Vec<Effect>) {
        let name = &*tls.cluster.key.name;
        self.endpoints = ports::assign(name, tls.spec, &self.summary.needs, live.namespace);
        let inherited = live.pods().filter_map(|(meta, pod)| go_operator::pods::api_secret(meta, pod));
        self.references =
            certificates::references(tls.spec).chain(inherited.map(|secret| (Kind::Secret, secret))).collect();
        effects.push(Effect::Subscribe(self.interests()));

        let digests = live.pods().filter_map(|(pod, _)| pod.annotations.get(names::CERTIFICATES_DIGEST)).collect();
        let own = self.certificates.identities(tls, &digests);
        let pods =
            pods::describe(live, tls, Identities { own, go_operators: self.installation.inherited_identity.as_ref() });
        effects.extend(self.tell_placer(ClusterView {
            may_deliver,
            ..view::view(name, tls.spec, live, pods, &self.endpoints, self.installation.go_defaults)
        }));
        if self.phase != Phase::Writing {
            self.phase = Phase::Outdated;
        }
    }

    fn tell_placer(&mut self, mut view: ClusterView) -> Option<Effect> {
        view.revision = self.last_revision;
        view.service_faults.clone_from(&self.service_faults);
        if self.view.as_deref() == Some(&view) {
            return None;
        }
        self.last_revision += 1;
        view.revision = self.last_revision;
        Some(Effect::TellPlacer(Arc::clone(self.view.insert(Arc::new(view)))))
    }

    fn reconcile(&mut self, tls: TlsContext<'_>, status: &StatusInputs<'_>, now: Instant, effects: &mut Vec<Effect>) {
        let validity = validate_spec(tls.spec);
        let is_due = match self.phase {
            Phase::Outdated => true,
            Phase::Writing => false,
            Phase::Reviewed { again } => again.is_some_and(|again| again <= now),
        };
        if is_due && validity.is_ok() {
            effects.extend(self.review(tls, status.live, now).map(|change| Effect::Write(change.into())));
            let outdated = self.view.as_deref().filter(|view| view.service_faults != self.service_faults).cloned();
            effects.extend(outdated.and_then(|view| self.tell_placer(view)));
        }
        let verdict = status.running(tls.spec, &validity, &self.findings, self.installation.relay_image.is_some());
        let silence_ends = Some(self.started + STARTUP_SILENCE).filter(|end| now < *end);
        let is_learning =
            self.summary.progress.is_none() || !(self.findings.applied || self.sync.has_changed_anything());
        if !is_learning || silence_ends.is_none() || verdict.trouble.is_some() {
            report(verdict, effects);
        }
        let again = if let Phase::Reviewed { again } = self.phase { again.filter(|again| now < *again) } else { None };
        effects.extend(again.into_iter().chain(silence_ends).chain(self.refusals.next_look).min().map(Effect::WakeAt));
    }

    /// Returns the next change to make.
    fn review(&mut self, tls: TlsContext<'_>, live: Live<'_>, now: Instant) -> Option<Change> {
        self.findings.applied = false;
        // A Secret that cannot be read is not missing. Writing it anew would cost the Cluster its CA.
        for key in self.named_objects().filter(|key| key.kind.is_secret_or_config_map()).collect::<Vec<_>>() {
            self.findings.problems = match tls.snapshot.data_object(&key) {
                DataObject::Missing | DataObject::Found(..) => continue,
                DataObject::Pending => Vec::new(),
                DataObject::Unreadable(cause) => vec![ObjectProblem::Unreadable(key.clone(), cause.clone())],
            };
            return None;
        }
        let planner = ObjectPlanner {
            tls,
            live,
            installation: &self.installation,
            endpoints: &self.endpoints,
            demands: &self.demands,
        };
        let plan = planner.plan(&mut self.certificates)?;
        let review = self.sync.review(&self.cluster, plan.manifests, plan.others, live.namespace, now);
        self.service_faults = ports::faults(&self.endpoints, &review.problems);
        let is_failing_service = |name: &str| {
            self.endpoints.iter().any(|it| it.service == name && self.service_faults.contains_key(&it.scrape.key))
        };
        // Trying such a Service again is no rollout.
        let is_retry = |change: &Change| matches!(change.object(), (Kind::Service, name) if is_failing_service(&name));
        self.findings = ObjectFindings {
            applied: review.change.as_ref().is_none_or(is_retry) && !review.lagging,
            problems: review.problems.into_iter().filter(|it| !it.service().is_some_and(is_failing_service)).collect(),
            tls_blockers: Some(plan.tls.blockers),
        };
        let renewal = plan.tls.renewal.map(|due| now + (due - tls.now).unsigned_abs().min(RENEWAL_CHECK));
        self.phase = match review.change {
            Some(_) => Phase::Writing,
            None => Phase::Reviewed { again: review.again.into_iter().chain(renewal).min() },
        };
        review.change
    }

    /// All that the Cluster may own or refer to, whether it exists or not.
    fn named_objects(&self) -> impl Iterator<Item = ObjectKey> {
        let ObjectKey { namespace, name, .. } = &self.cluster.key;
        let workload =
            [Kind::StatefulSet, Kind::Service, Kind::PodDisruptionBudget].map(|kind| (kind, names::workload(name)));
        let scrapes = self.endpoints.iter().map(|endpoint| (Kind::Service, endpoint.service.clone()));
        [(Kind::ConfigMap, names::config_map(name)), (Kind::Service, names::tunnel_service(name))]
            .into_iter()
            .chain(workload)
            .chain(scrapes)
            .chain(optional_objects(name))
            .chain(certificates::data_objects(name))
            .chain(self.references.iter().cloned())
            .map(|(kind, name)| ObjectKey::new(kind, namespace.clone(), name))
    }

    fn interests(&self) -> Interests {
        let ObjectKey { namespace, name, .. } = &self.cluster.key;
        let selected = |kind, selector| Interest::Selected(kind, namespace.clone(), selector);
        let mut interests: Interests =
            self.named_objects().chain([self.cluster.key.clone()]).map(Interest::Named).collect();
        interests.extend(
            [Kind::Pod, Kind::Service, Kind::Certificate]
                .map(|kind| selected(kind, LabelSelector::of(names::selector(name)))),
        );
        // A Pipeline that is awaited or kept may be deleted instead of sending a plan.
        if self.summary.progress.is_none() || !self.summary.needs.kept.is_empty() {
            interests.insert(selected(Kind::Pipeline, LabelSelector::default()));
        }
        interests
    }
}

fn report(verdict: Verdict, effects: &mut Vec<Effect>) {
    effects.push(Effect::Trouble(verdict.trouble));
    effects.push(Effect::Status(verdict.status));
}

#[cfg(test)]
mod tests;
