//! The Tunnel actor: one for each PublicEndpoint, on the leader.

use std::{rc::Rc, sync::Arc, time::Duration};

use actix::{Actor, ActorFutureExt, AsyncContext, Context, SpawnHandle, fut::wrap_future};
use fleet_apply::{DataError, DataWrite, DataWriter};
use fleet_model::{RetryDelay, config::Secret, mail::Wake};
use fleet_resources::{
    Kind, ObjectId, ObjectKey, condition,
    endpoint::{PublicEndpointSpec, PublicEndpointStatus},
    text::clip,
};
use fleet_status::{Report, Reporter};
use fleet_supervision::{ActorId, ActorMetrics, Address, Alarm, Child, Supervised, Supervisor};
use fleet_watcher::{Cache, CacheSubscription, DataObject, Interest, Snapshot};
use tokio::time::{Instant, timeout};

use crate::{
    Providers, Tunnel,
    error::{OpenError, Reason, SpecError},
    intent::{self, Intent},
    state::State,
};

const OPEN_TIMEOUT: Duration = Duration::from_secs(20);
const FIRST_RETRY: Duration = Duration::from_secs(1);
const LONGEST_RETRY: Duration = Duration::from_mins(1);

/// What all Tunnel actors share.
#[derive(Clone)]
pub struct EndpointContext {
    pub supervisor: Supervisor,
    pub cache: Cache,
    pub kubernetes: kube::Client,
    pub status: Address<Report>,
    pub providers: Providers,
    pub cluster_domain: String,
}

impl EndpointContext {
    pub fn start(&self, id: ObjectId) -> Child {
        let actor = ActorId::new("PublicEndpoint", "", &id.key.name);
        let address = Address::default();
        let shared = self.clone();
        let reporter = Rc::new(Reporter::new(id.clone(), self.status.clone()));
        self.supervisor.spawn(actor, address.clone(), move |actor_metrics| {
            let cache_subscription = shared.cache.subscribe(address.waker(Wake));
            let stored = cache_subscription.snapshot().status(&id.key).and_then(|json| serde_json::from_str(json).ok());
            let stored: PublicEndpointStatus = stored.unwrap_or_default();
            TunnelActor {
                id: id.clone(),
                shared: shared.clone(),
                reporter: Rc::clone(&reporter),
                writer: DataWriter::new(shared.kubernetes.clone()),
                intent: None,
                task: None,
                state: State::Opening,
                last_url: stored.url,
                published_in: stored.config_map_namespace,
                retry: RetryDelay::jittered(FIRST_RETRY, LONGEST_RETRY),
                not_before: Instant::now(),
                alarm: Alarm::default(),
                cache_subscription,
                actor_metrics,
            }
        })
    }
}

struct TunnelActor {
    id: ObjectId,
    shared: EndpointContext,
    reporter: Rc<Reporter>,
    cache_subscription: CacheSubscription,
    actor_metrics: Arc<ActorMetrics>,
    writer: DataWriter,
    intent: Option<Intent>,
    /// The task that opens the tunnel, and then the one that serves it.
    task: Option<SpawnHandle>,
    state: State,
    last_url: Option<String>,
    /// The namespace that has the ConfigMap.
    published_in: Option<String>,
    retry: RetryDelay,
    not_before: Instant,
    alarm: Alarm,
}

impl TunnelActor {
    /// Closes the tunnel, and forgets its failures.
    fn reset(&mut self, context: &mut Context<Self>) {
        if let Some(task) = self.task.take() {
            context.cancel_future(task);
        }
        self.intent = None;
        self.not_before = Instant::now();
        self.retry.reset();
    }

    fn close(&mut self, state: State, context: &mut Context<Self>) {
        self.reset(context);
        self.state = state;
    }

    /// Opens the tunnel, unless it is open already or a retry is not due yet.
    fn keep_open(&mut self, intent: Intent, context: &mut Context<Self>) {
        if self.intent.as_ref() != Some(&intent) {
            self.reset(context);
            self.state = State::Opening;
            self.intent = Some(intent.clone());
        }
        if self.task.is_some() {
            return;
        }
        match self.not_before - Instant::now() {
            Duration::ZERO => self.open(intent, context),
            wait => self.alarm.set(wait, context),
        }
    }

    fn open(&mut self, Intent { provider, request, .. }: Intent, context: &mut Context<Self>) {
        let last_url = self.last_url.clone();
        let opening = async move {
            let opened = timeout(OPEN_TIMEOUT, provider.open(request, last_url)).await;
            let tunnel = opened.map_err(|_| OpenError::Timeout(OPEN_TIMEOUT))??;
            if tunnel.url.is_empty() { Err(OpenError::NoUrl) } else { Ok(tunnel) }
        };
        let task = wrap_future(opening).map(|opened, actor: &mut Self, context| {
            match opened {
                Ok(tunnel) => actor.serve(tunnel, context),
                Err(error) => actor.fail(error.reason(), error.to_string()),
            }
            actor.act(context);
        });
        self.task = Some(context.spawn(task));
    }

    fn serve(&mut self, Tunnel { url, serving }: Tunnel, context: &mut Context<Self>) {
        self.reporter.note(Reason::TunnelOpen.into(), format!("Reachable at {url}"));
        self.state = State::Open { url: url.clone() };
        self.last_url = Some(url);
        let since = Instant::now();
        let task = wrap_future(serving).map(move |lost, actor: &mut Self, context| {
            // A tunnel that is lost as soon as it opens must not be reopened at full speed.
            if since.elapsed() > LONGEST_RETRY {
                actor.retry.reset();
            }
            actor.fail(Reason::TunnelLost, lost.to_string());
            actor.act(context);
        });
        self.task = Some(context.spawn(task));
    }

    fn fail(&mut self, reason: Reason, mut message: String) {
        // ngrok quotes a token that it refuses.
        if let Some(intent) = &self.intent {
            message = message.replace(&intent.request.token, Secret::MASK);
        }
        let one_line = message.split_whitespace().collect::<Vec<_>>().join(" ");
        self.state = State::Failed { reason, message: clip(&one_line, 500) };
        self.task = None;
        self.not_before = Instant::now() + self.retry.advance();
    }

    /// Asks to be woken by the PublicEndpoint itself, and by these objects.
    fn set_interests(&mut self, mut objects: Vec<ObjectKey>) {
        objects.push(self.id.key.clone());
        self.cache_subscription.set_interests(objects.into_iter().map(Interest::Named).collect());
    }

    fn config_map(&self, namespace: &str) -> ObjectKey {
        ObjectKey::new(Kind::ConfigMap, namespace, format!("{}-url", self.id.key.name))
    }

    /// An endpoint that leads to a namespace which is not watched is another operator's. The Status
    /// writer stores this status only over one of ours.
    fn stop_serving(&mut self, snapshot: &Snapshot, generation: i64, context: &mut Context<Self>) {
        let former = self.published_in.as_ref().map(|namespace| self.config_map(namespace));
        self.set_interests(former.iter().cloned().collect());
        self.close(State::NotServed, context);
        let removal = former.map_or(Ok(None), |key| DataWrite::plan(snapshot, &self.id, &key, &[]));
        self.writer.reconcile(removal, context, |actor| &mut actor.writer);
        self.reporter.status(&self.state.status(generation));
    }

    /// Keeps the URL in a ConfigMap, and returns the error if it cannot.
    fn publish_url(
        &mut self,
        spec: &PublicEndpointSpec,
        snapshot: &Snapshot,
        context: &mut Context<Self>,
    ) -> Option<DataError> {
        // After a change of namespace, the old ConfigMap is removed before the new one is written.
        if let Some(former) = self.published_in.as_ref().filter(|namespace| **namespace != spec.target.namespace) {
            let key = self.config_map(former);
            if let Ok(removal) = DataWrite::plan(snapshot, &self.id, &key, &[])
                && (removal.is_some() || *snapshot.data_object(&key) == DataObject::Pending)
            {
                return self.writer.reconcile(Ok(removal), context, |actor| &mut actor.writer);
            }
        }
        self.published_in = Some(spec.target.namespace.clone());
        let url = self.state.url().unwrap_or(&spec.local_url);
        let plan = DataWrite::plan(snapshot, &self.id, &self.config_map(&spec.target.namespace), &[("url", url)]);
        self.writer.reconcile(plan, context, |actor| &mut actor.writer)
    }

    fn report(&self, publish_error: Option<DataError>, generation: i64) {
        let mut status = self.state.status(generation);
        status.config_map_namespace.clone_from(&self.published_in);
        if let Some(error) = publish_error {
            let reason = Reason::ConfigMapFailed.into();
            status.conditions.push(condition::new("URLPublished", false, reason, &error.to_string(), generation));
        }
        // The conditions are `Ready` and, only after an error, `URLPublished`.
        let warning = if self.state.deserves_warning() { status.conditions.first() } else { status.conditions.get(1) };
        if warning.is_none() {
            self.actor_metrics.succeeded();
        }
        self.reporter.warn_while(warning);
        self.reporter.status(&status);
    }
}

impl Actor for TunnelActor {
    type Context = Context<Self>;
}

impl Supervised for TunnelActor {
    type Mail = Wake;

    fn act(&mut self, context: &mut Context<Self>) {
        let snapshot = self.cache_subscription.snapshot();
        let Some(object) = snapshot.object::<PublicEndpointSpec>(&self.id) else { return };
        let generation = object.meta.generation;
        let spec = match object.read() {
            Ok(spec) => spec,
            Err(problem) => {
                self.set_interests(Vec::new());
                self.close(State::Blocked(SpecError::Unreadable(problem)), context);
                return self.reporter.status(&self.state.status(generation));
            }
        };
        self.published_in.take_if(|namespace| !snapshot.watches(namespace));
        if !snapshot.watches(&spec.target.namespace) {
            return self.stop_serving(&snapshot, generation, context);
        }
        let secret = intent::token_secret(spec);
        let namespaces = self.published_in.iter().chain([&spec.target.namespace]);
        let config_maps = namespaces.map(|namespace| self.config_map(namespace));
        self.set_interests(config_maps.chain([secret.clone()]).collect());
        if *snapshot.data_object(&secret) == DataObject::Pending {
            return;
        }
        match intent::resolve(spec, &snapshot, &self.shared.providers, &self.shared.cluster_domain) {
            Ok(intent) => self.keep_open(intent, context),
            Err(error) => self.close(State::Blocked(error), context),
        }
        let publish_error = self.publish_url(spec, &snapshot, context);
        self.report(publish_error, generation);
    }
}
