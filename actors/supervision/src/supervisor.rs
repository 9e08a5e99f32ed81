use std::{
    collections::BTreeMap,
    panic::AssertUnwindSafe,
    pin::pin,
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use actix::{Actor, ActorStreamExt, AsyncContext, Context, SpawnHandle, fut::wrap_stream};
use fleet_model::{RetryDelay, mail::Mail};
use futures::{FutureExt, future::poll_fn, stream};
use parking_lot::Mutex;
use tokio::{task::JoinHandle, time::Instant};
use tracing::Instrument;

use crate::{ActorId, ActorMetrics, Address, metrics::ActorRegistry};

const FIRST_RESTART: Duration = Duration::from_millis(100);
const LONGEST_RESTART: Duration = Duration::from_secs(30);
/// An actor that lives this long has recovered.
const STABLE: Duration = Duration::from_mins(1);
/// This many panics without a recovery are a crash loop.
const CRASH_LOOP: u32 = 5;
const HEARTBEAT: Duration = Duration::from_secs(5);
/// A thread that misses heartbeats for this long is stuck, not busy.
const STUCK: Duration = Duration::from_mins(1);

/// An actor that notes each message as it comes, then acts once on all of them.
pub trait Supervised: Actor<Context = Context<Self>> {
    type Mail: Mail;

    /// Notes one message. An actor that is only ever woken has nothing to note.
    fn receive(&mut self, _mail: Self::Mail) {}

    /// Called at the start, after each batch of messages, and when an [`Alarm`] rings.
    fn act(&mut self, context: &mut Context<Self>);
}

/// Makes an actor act again later. Setting it again replaces the earlier time.
#[derive(Default)]
pub struct Alarm(Option<SpawnHandle>);

impl Alarm {
    pub fn set<A: Supervised>(&mut self, delay: Duration, context: &mut Context<A>) {
        if let Some(earlier) = self.0.replace(context.run_later(delay, A::act)) {
            context.cancel_future(earlier);
        }
    }

    pub fn set_at<A: Supervised>(&mut self, time: std::time::Instant, context: &mut Context<A>) {
        self.set(time.saturating_duration_since(std::time::Instant::now()), context);
    }
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum NotLive {
    #[error("the actor {0} is gone")]
    ActorGone(ActorId),
    #[error("the actor {0} keeps crashing")]
    CrashLoop(ActorId),
    #[error("the {0} thread is stuck")]
    ThreadStuck(&'static str),
}

/// Starts actors, restarts them after a panic, and knows how they are.
#[derive(Clone, Default)]
pub struct Supervisor {
    registry: ActorRegistry,
    essential: Arc<Mutex<Vec<ActorId>>>,
    heartbeats: Arc<Mutex<BTreeMap<&'static str, Instant>>>,
}

/// A running actor. Dropping this stops it and removes its metrics.
pub struct Child {
    id: ActorId,
    registry: ActorRegistry,
    actor_metrics: Arc<ActorMetrics>,
    task: JoinHandle<()>,
}

impl Drop for Child {
    fn drop(&mut self) {
        self.task.abort();
        self.registry.leave(&self.id, &self.actor_metrics);
    }
}

impl Supervisor {
    /// Runs an actor on the current arbiter. `make` builds it anew after each panic, so whatever
    /// `make` owns is all that survives one.
    ///
    /// # Panics
    ///
    /// Outside an actix arbiter.
    pub fn spawn<A: Supervised>(
        &self,
        id: ActorId,
        address: Address<A::Mail>,
        make: impl FnMut(Arc<ActorMetrics>) -> A + 'static,
    ) -> Child {
        let measured = address.clone();
        #[expect(clippy::expect_used, reason = "only the names of metrics and labels can be invalid")]
        let actor_metrics =
            Arc::new(ActorMetrics::new(&id, move || measured.depth()).expect("metric names are constants"));
        self.registry.join(id.clone(), &actor_metrics);
        // At the error level, so that no log filter hides whose line it is.
        let span =
            tracing::error_span!(parent: None, "actor", kind = id.kind, namespace = id.namespace, object = id.name);
        let task = actix::spawn(supervise(address, make, Arc::clone(&actor_metrics)).instrument(span));
        Child { id, registry: self.registry.clone(), actor_metrics, task }
    }

    /// Declares that the process is of no use without this actor.
    pub fn require(&self, child: &Child) {
        self.essential.lock().push(child.id.clone());
    }

    /// Keeps the current thread under watch for as long as it is polled.
    pub async fn heartbeat(&self, thread: &'static str) {
        loop {
            self.heartbeats.lock().insert(thread, Instant::now());
            tokio::time::sleep(HEARTBEAT).await;
        }
    }

    /// Fails when only a restart of the process can help.
    pub fn liveness(&self) -> Result<(), NotLive> {
        for id in self.essential.lock().iter() {
            match self.registry.find(id) {
                None => return Err(NotLive::ActorGone(id.clone())),
                Some(metrics) if metrics.is_crash_looping() => return Err(NotLive::CrashLoop(id.clone())),
                Some(_) => {}
            }
        }
        match self.heartbeats.lock().iter().find(|(_, beat)| beat.elapsed() > STUCK) {
            Some((thread, _)) => Err(NotLive::ThreadStuck(thread)),
            None => Ok(()),
        }
    }

    pub fn actors(&self) -> Vec<ActorId> {
        self.registry.ids()
    }

    /// How the actors of a kind are doing, or the one with this namespace and name.
    pub fn stats(&self, kind: &str, object: Option<(&str, &str)>) -> crate::ActorStats {
        self.registry.stats(kind, object)
    }

    /// Makes an actor panic, for fault drills. False if there is no such actor.
    pub fn inject_panic(&self, id: &ActorId) -> bool {
        self.registry.find(id).map(|actor_metrics| actor_metrics.fault.notify_one()).is_some()
    }

    pub fn register_metrics(&self, registry: &prometheus::Registry) -> prometheus::Result<()> {
        registry.register(Box::new(self.registry.clone()))
    }
}

async fn supervise<A: Supervised>(
    address: Address<A::Mail>,
    mut make: impl FnMut(Arc<ActorMetrics>) -> A,
    actor_metrics: Arc<ActorMetrics>,
) {
    let mut delay = RetryDelay::jittered(FIRST_RESTART, LONGEST_RESTART);
    let mut crashes = 0;
    loop {
        address.replay();
        let mut life = pin!(AssertUnwindSafe(live(&address, &mut make, &actor_metrics)).catch_unwind());
        if tokio::time::timeout(STABLE, &mut life).await.is_err() {
            crashes = 0;
            delay.reset();
            actor_metrics.crash_looping.store(false, Ordering::Relaxed);
            // The panic hook has logged the payload.
            drop(life.await);
        }
        crashes += 1;
        actor_metrics.restarts.inc();
        actor_metrics.crash_looping.store(crashes >= CRASH_LOOP, Ordering::Relaxed);
        let pause = delay.advance();
        tracing::error!(crashes, ?pause, "the actor crashed and will restart");
        tokio::time::sleep(pause).await;
    }
}

/// One life of an actor. It ends only in a panic.
async fn live<A: Supervised>(
    address: &Address<A::Mail>,
    make: &mut impl FnMut(Arc<ActorMetrics>) -> A,
    actor_metrics: &Arc<ActorMetrics>,
) {
    let batches = stream::unfold((address.clone(), Arc::clone(actor_metrics)), |(address, actor_metrics)| async move {
        // Two actors that keep answering each other must not starve the rest of the thread.
        tokio::task::yield_now().await;
        let mail = tokio::select! {
            mail = address.receive() => mail,
            () = actor_metrics.fault.notified() => injected_panic(),
        };
        actor_metrics.messages.inc_by(mail.len() as u64);
        Some((mail, (address, actor_metrics)))
    });
    // What already waits is the first batch, even if that is nothing.
    let first = address.receive().now_or_never().unwrap_or_default();
    actor_metrics.messages.inc_by(first.len() as u64);
    let deliver = |mail: Vec<A::Mail>, actor: &mut A, context: &mut Context<A>| {
        for message in mail {
            actor.receive(message);
        }
        actor.act(context);
    };
    let mut context = Context::new();
    context.spawn(wrap_stream(futures::StreamExt::chain(stream::iter([first]), batches)).map(deliver).finish());
    let mut actor = context.into_future(make(Arc::clone(actor_metrics)));
    poll_fn(|task| actor_metrics.handling.observe_closure_duration(|| actor.poll_unpin(task))).await;
}

#[expect(clippy::panic, reason = "this is the drill")]
fn injected_panic() -> ! {
    panic!("injected fault")
}

#[cfg(test)]
mod tests;
