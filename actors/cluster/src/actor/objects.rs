//! The Cluster actor's dealings with its Kubernetes objects.

use std::time::Duration;

use actix::{ActorFutureExt, AsyncContext, Context, WrapFuture};
use fleet_pipeline::Files;
use fleet_resources::{Kind, ObjectKey};
use fleet_supervision::Supervised;
use fleet_watcher::{Document, Object, PodInfo, Snapshot, StatefulSetInfo};
use tokio::time::Instant;

use super::ClusterActor;
use crate::{
    adoption,
    certificates::{self, Lack, Provision, Role, Scene},
    manifests::{self, Blueprint},
    names, owned, pods,
    ports::Endpoint,
    status,
    workload::Workload,
};

/// Timers do not count the time that a machine is suspended, and certificates do.
const RENEWAL_CHECK: Duration = Duration::from_hours(1);

/// How the Cluster's Kubernetes objects stand.
#[derive(Default)]
pub struct Objects {
    pub workload: Workload,
    pub endpoints: Vec<Endpoint>,
    /// The users' objects that the spec names.
    pub references: Vec<(Kind, String)>,
    pub problems: Vec<String>,
    /// What TLS still needs, once that has been looked into.
    pub lacks: Option<Vec<Lack>>,
    /// Whether they need another review.
    pub stale: bool,
    pub writing: bool,
    pub applied: bool,
    pub again: Option<Instant>,
    /// The size of the StatefulSet: the Cluster's, plus pods that are being drained.
    pub replicas: usize,
}

/// What a Cluster has only while its spec or its Pipelines ask for it, and no pod depends on.
fn optional_objects(cluster: &str) -> impl Iterator<Item = (Kind, String)> {
    let certificates = Role::ALL.map(|role| (Kind::Certificate, role.secret(cluster)));
    certificates
        .into_iter()
        .chain([(Kind::Secret, names::files(cluster)), (Kind::NetworkPolicy, names::workload(cluster))])
}

impl ClusterActor {
    /// All that the Cluster may own or refer to, whether it exists or not.
    pub(super) fn named_objects(&self) -> impl Iterator<Item = ObjectKey> {
        let name = &*self.lasting.id.key.name;
        let workload =
            [Kind::StatefulSet, Kind::Service, Kind::PodDisruptionBudget].map(|kind| (kind, names::workload(name)));
        let scrapes = self.objects.endpoints.iter().map(|endpoint| (Kind::Service, endpoint.service.clone()));
        [(Kind::ConfigMap, names::config_map(name)), (Kind::Service, names::tunnel_service(name))]
            .into_iter()
            .chain(workload)
            .chain(scrapes)
            .chain(optional_objects(name))
            .chain(certificates::documents(name))
            .chain(self.objects.references.iter().cloned())
            .map(|(kind, name)| self.key(kind, &name))
    }

    /// Scales up at once, and down only as far as pods are known to be empty.
    pub(super) fn size_stateful_set(&mut self, wanted: usize, live: Option<&StatefulSetInfo>) {
        let live = live.and_then(|set| usize::try_from(set.replicas).ok()).unwrap_or(wanted);
        let needed = if self.fleet.is_placed() { self.fleet.needed_replicas(wanted).min(live) } else { live };
        self.objects.stale |= std::mem::replace(&mut self.objects.replicas, needed.max(wanted)) != needed.max(wanted);
    }

    /// A held Target still refers to files that no plan has any more.
    fn files(&self, snapshot: &Snapshot) -> Files {
        let secret = self.key(Kind::Secret, &names::files(&self.lasting.id.key.name));
        let mut files = self.demand.files();
        if let Document::Found(_, live) = snapshot.document(&secret)
            && self.demand.has_held_target()
        {
            files.extend(live.0.clone());
        }
        files
    }

    pub(super) fn keep_objects(
        &mut self,
        scene: Scene<'_>,
        stateful_set: Option<&Object<StatefulSetInfo>>,
        complete: bool,
        context: &mut Context<Self>,
    ) {
        let (Scene { cluster: id, spec, snapshot, .. }, now) = (scene, Instant::now());
        self.objects.stale |= self.objects.again.take_if(|again| *again <= now).is_some();
        if self.objects.writing || !self.objects.stale || status::contradiction(spec).is_some() {
            return;
        }
        // A Secret that cannot be read is not missing. Writing it anew would cost the Cluster its CA.
        let unknown =
            self.named_objects().filter(|key| key.kind.is_document()).find_map(|key| match snapshot.document(&key) {
                Document::Pending => Some(None),
                Document::Unreadable(cause) => Some(Some(format!("{key} cannot be read: {cause}"))),
                Document::Missing | Document::Found(..) => None,
            });
        if let Some(problem) = unknown {
            (self.objects.applied, self.objects.problems) = (false, problem.into_iter().collect());
            return;
        }
        // On a partial view, the Secret would lose files and a Service its port.
        let files = if complete { self.files(snapshot) } else { Files::new() };
        let (objects, namespace) = (&mut self.objects, snapshot.namespace(&id.key.namespace));
        let endpoints = if complete { &*objects.endpoints } else { &[] };
        let (live, installation) =
            (stateful_set.and_then(|set| set.content.as_ref().ok()), &self.lasting.shared.installation);
        if !complete && live.is_some_and(|live| live.inherited.is_some()) {
            return;
        }
        let adopted_with = stateful_set.and_then(|set| adoption::keeps_template(set, spec, !files.is_empty()));
        let tls = if adopted_with.is_some() { Provision::default() } else { self.certificates.provide(scene) };
        let rest_ports = pods::of(stateful_set, namespace).filter_map(|pod| Some(pod.read().ok()?.endpoint?.1));
        let rest_ports = rest_ports.chain([spec.rest_port()]).collect();
        let manifests = manifests::all(&Blueprint {
            cluster: id,
            spec,
            replicas: objects.replicas,
            endpoints,
            files: &files,
            tls: &tls,
            installation,
            live,
            adopted_with: adopted_with.as_deref(),
            rest_ports: &rest_ports,
        });
        // A pod of an earlier template needs its certificates for as long as it may restart.
        let is_current = |pod: &Object<PodInfo>| {
            pod.meta.annotations.get(pods::CERTIFICATES_DIGEST) == tls.digest.as_deref()
                && pod.read().is_ok_and(|it| it.inherited.is_empty())
        };
        let mut spare: Vec<_> = optional_objects(&id.key.name).collect();
        if adopted_with.is_some() {
            spare.retain(|(kind, _)| *kind != Kind::Certificate);
        } else if tls.lacks.is_empty() && pods::of(stateful_set, namespace).all(is_current) {
            spare.extend(namespace.certificates.keys().map(|name| (Kind::Certificate, name.to_string())));
            spare.extend(certificates::documents(&id.key.name));
        }
        let review = objects.workload.review(id, manifests, complete.then_some(&spare), namespace, now);
        let renewal = tls.renewal.map(|due| now + (due - scene.now).unsigned_abs().min(RENEWAL_CHECK));
        (objects.lacks, objects.again) = (Some(tls.lacks), review.again.into_iter().chain(renewal).min());
        let portless = endpoints.iter().filter(|endpoint| endpoint.port.is_none());
        let portless = portless.map(|endpoint| format!("no port is left for the Output {}", endpoint.scrape.key));
        objects.problems = review.problems.into_iter().chain(portless).collect();
        (objects.stale, objects.writing) = (false, review.change.is_some());
        let Some(change) = review.change else {
            objects.applied = !review.lagging;
            return;
        };
        objects.applied = false;
        let (client, namespace) = (self.lasting.shared.kubernetes.clone(), id.key.namespace.clone());
        let write = async move { (owned::perform(&client, &namespace, &change).await, change) };
        context.spawn(write.into_actor(self).map(|(outcome, change), actor, context| {
            if let Some((reason, message)) = actor.objects.workload.record(&change, outcome, Instant::now()) {
                actor.lasting.reporter.note(reason, message);
            }
            (actor.objects.writing, actor.objects.stale) = (false, true);
            actor.act(context);
        }));
    }
}
