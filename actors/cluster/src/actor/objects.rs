//! The Cluster actor's dealings with its Kubernetes objects.

use actix::{ActorFutureExt, AsyncContext, Context, WrapFuture};
use fleet_pipeline::Files;
use fleet_resources::cluster::ClusterSpec;
use fleet_supervision::Supervised;
use fleet_watcher::{Document, Snapshot, StatefulSetInfo};
use tokio::time::Instant;

use super::ClusterActor;
use crate::{manifests, owned, ports::Endpoint, status, workload::Workload};

/// How the Cluster's Kubernetes objects stand.
#[derive(Default)]
pub struct Objects {
    pub workload: Workload,
    pub endpoints: Vec<Endpoint>,
    pub problems: Vec<String>,
    /// Whether they need another review.
    pub stale: bool,
    pub writing: bool,
    pub applied: bool,
    pub again: Option<Instant>,
    /// The size of the StatefulSet: the Cluster's, plus pods that are being drained.
    pub replicas: usize,
}

impl ClusterActor {
    /// Scales up at once, and down only as far as pods are known to be empty.
    pub(super) fn size_stateful_set(&mut self, wanted: usize, live: Option<&StatefulSetInfo>) {
        let live = live.and_then(|set| usize::try_from(set.replicas).ok()).unwrap_or(wanted);
        let needed = if self.fleet.is_placed() { self.fleet.needed_replicas(wanted).min(live) } else { live };
        self.objects.stale |= std::mem::replace(&mut self.objects.replicas, needed.max(wanted)) != needed.max(wanted);
    }

    /// A held Target still refers to files that no plan has any more.
    fn files(&self, snapshot: &Snapshot) -> Files {
        let [_, secret] = self.documents();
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
        spec: &ClusterSpec,
        snapshot: &Snapshot,
        complete: bool,
        context: &mut Context<Self>,
    ) {
        let fetching = self.documents().iter().any(|key| *snapshot.document(key) == Document::Pending);
        let now = Instant::now();
        self.objects.stale |= self.objects.again.take_if(|again| *again <= now).is_some();
        if self.objects.writing || !self.objects.stale || fetching || status::unsupported(spec).is_some() {
            return;
        }
        // On a partial view, the Secret would lose files and a Service its port.
        let files = if complete { self.files(snapshot) } else { Files::new() };
        let (id, objects) = (&self.lasting.id, &mut self.objects);
        let endpoints = if complete { &*objects.endpoints } else { &[] };
        let manifests = manifests::all(id, spec, objects.replicas, endpoints, &files);
        let review = objects.workload.review(id, manifests, complete, snapshot.namespace(&id.key.namespace), now);
        let portless = endpoints.iter().filter(|endpoint| endpoint.port.is_none());
        let portless = portless.map(|endpoint| format!("no port is left for the Output {}", endpoint.scrape.key));
        objects.problems = review.problems.into_iter().chain(portless).collect();
        (objects.stale, objects.again, objects.writing) = (false, review.again, review.change.is_some());
        let Some(change) = review.change else {
            objects.applied = true;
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
