//! The Tunnel actor: one for each PublicEndpoint, on the leader.

use std::{rc::Rc, sync::Arc, time::Duration};

use actix::{Actor, ActorFutureExt, AsyncContext, Context, SpawnHandle, fut::wrap_future};
use fleet_apply::{DataWrite, DataWriter};
use fleet_model::{RetryDelay, mail::Wake};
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
    Providers, Refusal, Tunnel,
    intent::{self, Intent, State},
};

const OPEN_TIMEOUT: Duration = Duration::from_secs(20);
const FIRST_RETRY: Duration = Duration::from_secs(1);
const LONGEST_RETRY: Duration = Duration::from_mins(1);

/// What all Tunnel actors share.
#[derive(Clone)]
pub struct Endpoints {
    pub supervisor: Supervisor,
    pub cache: Cache,
    pub kubernetes: kube::Client,
    pub status: Address<Report>,
    pub providers: Providers,
    pub cluster_domain: String,
}

impl Endpoints {
    pub fn start(&self, id: ObjectId) -> Child {
        let (actor, address) = (ActorId::new("PublicEndpoint", "", &id.key.name), Address::default());
        let (shared, reporter) = (self.clone(), Rc::new(Reporter::new(id.clone(), self.status.clone())));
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
                state: State::opening(),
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
    shared: Endpoints,
    reporter: Rc<Reporter>,
    cache_subscription: CacheSubscription,
    actor_metrics: Arc<ActorMetrics>,
    writer: DataWriter,
    intent: Option<Intent>,
    /// The opening of the tunnel, and then its life.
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
    fn want(&mut self, wanted: Result<Intent, State>, context: &mut Context<Self>) {
        if wanted.as_ref().ok() != self.intent.as_ref() {
            self.task.take().into_iter().for_each(|task| _ = context.cancel_future(task));
            (self.state, self.not_before) = (State::opening(), Instant::now());
            self.retry.reset();
        }
        self.intent = wanted.map_err(|state| self.state = state).ok();
        match (self.intent.clone(), self.not_before - Instant::now()) {
            _ if self.task.is_some() => {}
            (Some(intent), Duration::ZERO) => self.open(intent, context),
            (Some(_), wait) => self.alarm.set(wait, context),
            (None, _) => {}
        }
    }

    fn open(&mut self, Intent { provider, request, .. }: Intent, context: &mut Context<Self>) {
        let last_url = self.last_url.clone();
        let opening = async move {
            let opened = timeout(OPEN_TIMEOUT, provider.open(request, last_url)).await;
            opened.unwrap_or_else(|_| {
                Err(format!("the provider did not answer within {}s", OPEN_TIMEOUT.as_secs()).into())
            })
        };
        self.task = Some(context.spawn(wrap_future(opening).map(|opened, actor: &mut Self, context| {
            match opened {
                Ok(tunnel) if tunnel.url.is_empty() => actor.failed("the provider named no URL".into()),
                Ok(tunnel) => actor.opened(tunnel, context),
                Err(refusal) => actor.failed(refusal),
            }
            actor.act(context);
        })));
    }

    fn opened(&mut self, Tunnel { url, life }: Tunnel, context: &mut Context<Self>) {
        self.reporter.note("TunnelOpen", format!("Reachable at {url}"));
        (self.state, self.last_url) = (State::Ready(url.clone()), Some(url));
        let since = Instant::now();
        self.task = Some(context.spawn(wrap_future(life).map(move |message, actor: &mut Self, context| {
            // One that dies as soon as it opens must not be reopened at full speed.
            if since.elapsed() > LONGEST_RETRY {
                actor.retry.reset();
            }
            actor.failed(Refusal { reason: "TunnelLost", message });
            actor.act(context);
        })));
    }

    fn failed(&mut self, Refusal { reason, message }: Refusal) {
        // ngrok quotes a token that it refuses.
        let message =
            self.intent.iter().fold(message, |message, intent| message.replace(&intent.request.token, "****"));
        self.state = State::Failed(reason, clip(&message.split_whitespace().collect::<Vec<_>>().join(" "), 500));
        (self.task, self.not_before) = (None, Instant::now() + self.retry.advance());
    }

    fn config_map(&self, namespace: &str) -> ObjectKey {
        ObjectKey::new(Kind::ConfigMap, namespace, format!("{}-url", self.id.key.name))
    }

    /// An endpoint that leads to a namespace which is not watched is another operator's. The Status
    /// writer stores this status only over one of ours.
    fn let_go(&mut self, snapshot: &Snapshot, generation: i64, context: &mut Context<Self>) {
        let former = self.published_in.as_ref().map(|namespace| self.config_map(namespace));
        self.cache_subscription
            .set_interests(former.iter().chain([&self.id.key]).cloned().map(Interest::Named).collect());
        self.want(Err(State::Pending("NotServed", "No operator serves spec.target.namespace yet".to_owned())), context);
        let removal = former.map_or(Ok(None), |key| DataWrite::plan(snapshot, &self.id, &key, None));
        self.writer.reconcile(removal, context, |actor| &mut actor.writer);
        self.reporter.status(&self.state.status(generation));
    }

    /// Returns what is in the way, if anything.
    fn publish(
        &mut self,
        spec: &PublicEndpointSpec,
        snapshot: &Snapshot,
        context: &mut Context<Self>,
    ) -> Option<String> {
        let former = self.published_in.as_ref().filter(|namespace| **namespace != spec.target.namespace);
        let former = former.map(|namespace| self.config_map(namespace));
        let plan = match former.as_ref().map(|key| (key, DataWrite::plan(snapshot, &self.id, key, None))) {
            Some((key, Ok(removal))) if removal.is_some() || *snapshot.data_object(key) == DataObject::Pending => {
                Ok(removal)
            }
            _ => {
                self.published_in = Some(spec.target.namespace.clone());
                let url = self.state.url().unwrap_or(&spec.local_url);
                DataWrite::plan(snapshot, &self.id, &self.config_map(&spec.target.namespace), Some(("url", url)))
            }
        };
        self.writer.reconcile(plan, context, |actor| &mut actor.writer).map(|error| error.to_string())
    }
}

impl Actor for TunnelActor {
    type Context = Context<Self>;
}

impl Supervised for TunnelActor {
    type Mail = Wake;

    fn act(&mut self, context: &mut Context<Self>) {
        let (snapshot, own) = (self.cache_subscription.snapshot(), Interest::Named(self.id.key.clone()));
        let Some(object) = snapshot.object::<PublicEndpointSpec>(&self.id) else { return };
        let generation = object.meta.generation;
        let spec = match object.read() {
            Ok(spec) => spec,
            Err(problem) => {
                self.cache_subscription.set_interests([own].into());
                self.want(Err(State::Failed("InvalidSpec", problem.to_string())), context);
                return self.reporter.status(&self.state.status(generation));
            }
        };
        self.published_in.take_if(|namespace| !snapshot.watches(namespace));
        if !snapshot.watches(&spec.target.namespace) {
            return self.let_go(&snapshot, generation, context);
        }
        let config_maps = self.published_in.iter().chain([&spec.target.namespace]).map(|it| self.config_map(it));
        self.cache_subscription
            .set_interests(config_maps.chain([intent::token_secret(spec)]).map(Interest::Named).chain([own]).collect());
        let Some(wanted) = intent::intent(spec, &snapshot, &self.shared.providers, &self.shared.cluster_domain) else {
            return;
        };
        self.want(wanted, context);

        let obstacle = self.publish(spec, &snapshot, context);
        let mut status =
            PublicEndpointStatus { config_map_namespace: self.published_in.clone(), ..self.state.status(generation) };
        status
            .conditions
            .extend(obstacle.map(|it| condition::new("URLPublished", false, "ConfigMapFailed", &it, generation)));
        let trouble = status.conditions.iter().find(|it| it.status == "False" && it.reason != "TunnelOpening");
        if trouble.is_none() {
            self.actor_metrics.succeeded();
        }
        self.reporter.warn_while(trouble);
        self.reporter.status(&status);
    }
}
