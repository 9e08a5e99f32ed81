//! The Cluster actor: one for each Cluster.

mod objects;
mod remedies;

use std::{
    cell::{Cell, RefCell},
    collections::BTreeMap,
    rc::Rc,
    sync::Arc,
    time::Duration,
};

use actix::{Actor, Context, Handler};
use fleet_collector::Identity;
use fleet_pipeline::{PlanSink, ResolverMail};
use fleet_resources::{
    Kind, LabelSelector, ObjectId, ObjectKey,
    cluster::{ClusterSpec, ClusterStatus},
    condition, count,
    target::TargetStatus,
};
use fleet_status::{PolicyStates, Report, Reporter};
use fleet_supervision::{ActorId, Address, Alarm, Child, Directory, Outbox, Supervised, Supervisor, Vitals};
use fleet_watcher::{Cache, Follower, Interest, Interests, Namespace, Snapshot};
use time::OffsetDateTime;
use tokio::time::Instant;

use self::{objects::Objects, remedies::Remedies};
use crate::{
    Assignment, ClusterMail, Demand, Metrics, Pushers, adoption,
    certificates::{self, Certificates, Scene},
    fleet::{self, Fleet, Size},
    metrics::Series,
    names, pods,
    rush::Rush,
    status::{self, Facts, Relay},
};

/// A starting actor keeps the stored status for this long rather than report what it has yet to learn.
const STARTUP_SILENCE: Duration = Duration::from_secs(15);

/// How the operator itself is installed.
#[derive(Clone, Debug)]
pub struct Installation {
    pub namespace: String,
    pub cluster_domain: String,
    /// The operator's own image, which also serves `api.gnmiPort`.
    pub relay_image: Option<String>,
    /// Whether manifests mean what they do to the Go operator.
    pub go_defaults: bool,
    /// The Go operator's client certificate, which its pods trust.
    pub inherited_identity: Option<Arc<Identity>>,
}

/// What all Cluster actors share.
#[derive(Clone)]
pub struct Clusters {
    pub supervisor: Supervisor,
    pub cache: Cache,
    pub kubernetes: kube::Client,
    pub installation: Arc<Installation>,
    pub pushers: Pushers,
    pub metrics: Metrics,
    pub resolvers: Directory<ObjectKey, ResolverMail>,
    pub status: Address<Report>,
    pub directory: Directory<ObjectKey, ClusterMail>,
}

impl Clusters {
    /// How Resolvers reach the Cluster actors.
    pub fn plan_sink(&self) -> PlanSink {
        let directory = self.directory.clone();
        Rc::new(move |pipeline, cluster| {
            let (pipeline, outbox) = (pipeline.clone(), Outbox::new(directory.address(cluster)));
            Box::new(move |plan| outbox.send(ClusterMail::Plan(pipeline.clone(), Some(plan))))
        })
    }

    pub fn start(&self, id: ObjectId) -> Child {
        let actor = ActorId::new("Cluster", &id.key.namespace, &id.key.name);
        let address = self.directory.address(id.key.clone());
        let lasting = Rc::new(Lasting {
            reporter: Reporter::new(id.clone(), self.status.clone()),
            series: Series::new(self.metrics.clone(), id.key.clone()),
            shared: self.clone(),
            address: address.clone(),
            pushers: RefCell::default(),
            revision: Cell::new(0),
            id,
        });
        self.supervisor.spawn(actor, address, move |vitals| ClusterActor::new(Rc::clone(&lasting), vitals))
    }
}

/// Outlives a panic, which so restarts no Pusher.
struct Lasting {
    id: ObjectId,
    shared: Clusters,
    address: Address<ClusterMail>,
    reporter: Reporter,
    series: Series,
    pushers: RefCell<BTreeMap<usize, (Address<Assignment>, Child)>>,
    revision: Cell<u64>,
}

pub struct ClusterActor {
    lasting: Rc<Lasting>,
    follower: Follower,
    vitals: Arc<Vitals>,
    started: Instant,
    demand: Demand,
    fleet: Fleet,
    objects: Objects,
    certificates: Certificates,
    /// The selected policies, without their devices.
    policies: PolicyStates,
    counts: ClusterStatus,
    /// Whether the Watcher has told of a change since the last turn.
    changed: bool,
    /// Whether the Cluster was scaled while no actor watched. Known from the first turn on.
    scaled_meanwhile: Option<bool>,
    remedies: Remedies,
    rush: Rush,
    alarm: Alarm,
}

impl ClusterActor {
    fn new(lasting: Rc<Lasting>, vitals: Arc<Vitals>) -> Self {
        Self {
            follower: lasting.shared.cache.follower(lasting.address.waker(ClusterMail::Changed)),
            demand: Demand::new(lasting.id.key.namespace.clone()),
            fleet: Fleet::new(lasting.revision.get() + 1),
            started: Instant::now(),
            objects: Objects::default(),
            certificates: Certificates::default(),
            policies: PolicyStates::new(),
            counts: ClusterStatus::default(),
            changed: true,
            scaled_meanwhile: None,
            remedies: Remedies::default(),
            rush: Rush::default(),
            alarm: Alarm::default(),
            lasting,
            vitals,
        }
    }

    fn key(&self, kind: Kind, name: &str) -> ObjectKey {
        ObjectKey::new(kind, self.lasting.id.key.namespace.clone(), name)
    }

    fn interests(&self) -> Interests {
        let ObjectKey { namespace, name, .. } = &self.lasting.id.key;
        let named = self.named_objects().chain([self.lasting.id.key.clone()]);
        let labelled =
            [Kind::Pod, Kind::Service, Kind::Certificate].map(|kind| (kind, LabelSelector::of(names::selector(name))));
        // A Pipeline that is awaited may be deleted instead of reporting.
        let pipelines = (!self.fleet.is_placed()).then(|| (Kind::Pipeline, LabelSelector::default()));
        let selected = labelled
            .into_iter()
            .chain(pipelines)
            .map(|(kind, selector)| Interest::Selected(kind, namespace.clone(), selector));
        named.map(Interest::Named).chain(selected).collect()
    }

    /// The Pipelines that have yet to report, at the start. A later one has nothing in the pods to lose.
    fn awaited(&self, namespace: &Namespace) -> Vec<String> {
        if self.fleet.is_placed() {
            return Vec::new();
        }
        let ours = namespace.pipelines.values().filter(|pipeline| {
            pipeline.content.as_ref().is_ok_and(|spec| spec.enabled && *spec.cluster_ref == *self.lasting.id.key.name)
        });
        ours.filter(|pipeline| !self.demand.has_plan(&pipeline.meta.uid))
            .map(|pipeline| pipeline.meta.name.to_string())
            .collect()
    }

    /// The pod that a Target's status names.
    fn recorded_pod(&self, snapshot: &Snapshot, target: &str) -> Option<usize> {
        let status: TargetStatus =
            serde_json::from_str(snapshot.status(&self.key(Kind::Target, target.split_once('/')?.1))?).ok()?;
        names::ordinal(&status.cluster_states.get(&*self.lasting.id.key.name)?.pod)
    }

    /// Returns when to do it again even without news.
    fn deliver(&mut self, size: Size, snapshot: &Snapshot, complete: bool) -> Option<Instant> {
        if !self.fleet.is_placed() && complete && self.fleet.has_heard_all() {
            let targets =
                self.demand.keys().filter_map(|target| Some((target.clone(), self.recorded_pod(snapshot, target)?)));
            let recorded: BTreeMap<_, _> = targets.collect();
            self.fleet.read_back(size, self.scaled_meanwhile == Some(true), &mut self.demand, |target| {
                recorded.get(target).copied()
            });
            self.lasting.address.send(ClusterMail::Changed);
        }
        let mut again = self.fleet.update(size, &mut self.demand, Instant::now());

        let Lasting { id, shared, address, pushers, revision, reporter, series } = &*self.lasting;
        let mut pushers = pushers.borrow_mut();
        pushers.retain(|ordinal, _| self.fleet.has_pod(*ordinal));
        for (ordinal, assignment) in self.fleet.take_assignments() {
            revision.set(assignment.revision);
            let spawn =
                || shared.pushers.start(&id.key.namespace, names::pod(&id.key.name, ordinal), ordinal, address.clone());
            pushers.entry(ordinal).or_insert_with(spawn).0.send(assignment);
        }
        if let Some((whole, pods)) = self.fleet.census() {
            let mut policies = self.policies.clone();
            for (name, attendance) in self.fleet.reports().flat_map(|report| &report.policies) {
                policies.get_mut(name).into_iter().for_each(|total| total.add(attendance));
            }
            let [_, assigned, streaming] = whole;
            match self.rush.holds(assigned, streaming, self.fleet.starting(), Instant::now()) {
                Some(until) => again = Some(again.map_or(until, |again| again.min(until))),
                None => reporter.states(self.fleet.states(), policies),
            }
            series.show(whole, &pods);
        }
        again
    }

    /// Says why the Cluster's objects and pods are left as they are.
    fn stand_back(&self, reason: &str, message: &str, generation: i64, ready_replicas: i32) {
        let conditions = vec![condition::new(condition::READY, false, reason, message, generation)];
        self.lasting.reporter.warn_while(conditions.first());
        self.lasting.reporter.status(&ClusterStatus {
            ready_replicas,
            selector: selector(&self.lasting.id.key.name),
            conditions,
            ..self.counts.clone()
        });
    }

    fn report(&self, facts: &Facts<'_>) {
        let conditions = status::conditions(facts);
        let trouble = status::trouble(&conditions);
        self.lasting.reporter.warn_while(trouble);
        if trouble.is_none() {
            self.vitals.succeeded();
        }
        let learning =
            !self.fleet.is_placed() || !(self.objects.applied || self.objects.workload.has_changed_anything());
        if learning && trouble.is_none() && self.started.elapsed() < STARTUP_SILENCE {
            return;
        }
        self.lasting.reporter.status(&ClusterStatus {
            ready_replicas: facts.stateful_set.map_or(0, |set| set.ready),
            selector: selector(facts.name),
            targets_count: count(self.demand.targets_count()),
            unassigned_targets: count(self.fleet.unassigned()),
            conditions,
            ..self.counts.clone()
        });
    }
}

fn selector(cluster: &str) -> String {
    format!("{}={cluster}", names::CLUSTER_LABEL)
}

impl Actor for ClusterActor {
    type Context = Context<Self>;
}

impl Handler<ClusterMail> for ClusterActor {
    type Result = ();

    fn handle(&mut self, mail: ClusterMail, _: &mut Context<Self>) {
        match mail {
            ClusterMail::Changed => self.changed = true,
            ClusterMail::Plan(pipeline, plan) => self.demand.set(&pipeline, plan),
            ClusterMail::Pod(report) => self.fleet.take_report(report),
        }
    }
}

impl Supervised for ClusterActor {
    type Mail = ClusterMail;

    fn act(&mut self, context: &mut Context<Self>) {
        let (lasting, snapshot) = (Rc::clone(&self.lasting), self.follower.snapshot());
        let Some(cluster) = snapshot.object::<ClusterSpec>(&lasting.id) else { return };
        let (name, generation) = (&*cluster.meta.name, cluster.meta.generation);
        let spec = match cluster.read() {
            Ok(spec) => spec,
            Err(problem) => {
                self.follower.follow(self.interests());
                return self.stand_back("InvalidSpec", &problem, generation, 0);
            }
        };
        let namespace = snapshot.namespace(&lasting.id.key.namespace);
        let stateful_set = namespace.stateful_sets.get(names::workload(name).as_str()).map(|set| &**set);
        let stateful_set = stateful_set.filter(|set| set.meta.is_controlled_by(&lasting.id.uid));
        let rollout = stateful_set.and_then(|set| set.content.as_ref().ok());
        self.scaled_meanwhile.get_or_insert(rollout.is_some_and(|set| set.replicas != i32::from(spec.replicas)));
        let installation = &*lasting.shared.installation;
        let domain = &installation.cluster_domain;
        let scene = Scene { cluster: &lasting.id, spec, domain, snapshot: &snapshot, now: OffsetDateTime::now_utc() };

        if std::mem::take(&mut self.changed) | self.demand.take_flows_changed() | !self.fleet.is_placed() {
            let (flows, endpoints) = self.demand.flows(name, spec, namespace);
            let digests =
                pods::of(stateful_set, namespace).filter_map(|pod| pod.meta.annotations.get(pods::CERTIFICATES_DIGEST));
            let identities = self.certificates.identities(scene, &digests.collect());
            self.fleet.set_pods(pods::states(
                pods::of(stateful_set, namespace),
                scene,
                identities,
                installation.inherited_identity.as_ref(),
            ));
            self.fleet.set_policies(self.demand.policies());
            self.policies = self.demand.policy_states(name, spec);
            let inherited =
                pods::of(stateful_set, namespace).filter_map(|pod| pods::inherited_secret(&pod.meta, pod.read().ok()?));
            self.objects.references =
                certificates::references(spec).chain(inherited.map(|name| (Kind::Secret, name))).collect();
            self.fleet.set_flows(flows);
            self.fleet.set_connections(spec.connections.unwrap_or_default());
            (self.objects.endpoints, self.objects.stale, self.counts) = (endpoints, true, self.demand.flow_counts());
            self.follower.follow(self.interests());
        }
        let awaited = self.awaited(namespace);
        if !installation.go_defaults && !self.fleet.is_placed() && stateful_set.is_some_and(adoption::is_on_go_defaults)
        {
            if let Some(objection) = adoption::objection(&self.demand.ambiguities()) {
                return self.stand_back(
                    "GoOperatorDefaults",
                    &objection,
                    generation,
                    rollout.map_or(0, |set| set.ready),
                );
            } else if !awaited.is_empty() {
                return;
            }
        }
        let replacing = rollout.is_some_and(|set| set.replacing);
        let observed = stateful_set
            .zip(rollout)
            .is_none_or(|(set, rollout)| rollout.observed_generation == Some(set.meta.generation));
        let size = Size {
            replicas: spec.replicas.into(),
            capacity: spec.pod_capacity(),
            grace: fleet::grace(spec.failover_after(), observed),
            replacing,
        };
        let vigil = self.deliver(size, &snapshot, awaited.is_empty());
        self.remedy(context);
        self.size_stateful_set(size.replicas, rollout);
        self.keep_objects(scene, stateful_set, awaited.is_empty(), context);
        self.report(&Facts {
            name,
            generation,
            spec,
            stateful_set: rollout,
            workload_applied: self.objects.applied,
            workload_problems: &self.objects.problems,
            certificates: self.objects.lacks.as_deref(),
            relay: spec.gnmi_port().map(|_| Relay {
                has_image: installation.relay_image.is_some(),
                running: pods::of(stateful_set, namespace).filter(|pod| pod.read().is_ok_and(|it| it.relaying)).count(),
                filtered: self.demand.filtered(),
            }),
            awaited: &awaited,
            fleet: &self.fleet,
        });

        let silence_ends = Some(self.started + STARTUP_SILENCE).filter(|end| *end > Instant::now());
        if let Some(again) = self.objects.again.into_iter().chain(silence_ends).chain(vigil).min() {
            self.alarm.set(again - Instant::now(), context);
        }
    }
}
