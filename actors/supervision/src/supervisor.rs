use std::{
    collections::BTreeMap,
    panic::AssertUnwindSafe,
    pin::pin,
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use actix::{Actor, ActorStreamExt, AsyncContext, Context, Handler, SpawnHandle, fut::wrap_stream};
use futures::{FutureExt, future::poll_fn, stream};
use parking_lot::Mutex;
use tokio::{task::JoinHandle, time::Instant};
use tracing::Instrument;

use crate::{ActorId, Address, Mail, RetryDelay, Vitals, vitals::Roster};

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
pub trait Supervised: Actor<Context = Context<Self>> + Handler<Self::Mail> {
    type Mail: Mail;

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
}

/// Starts actors, restarts them after a panic, and knows how they are.
#[derive(Clone, Default)]
pub struct Supervisor {
    roster: Roster,
    essential: Arc<Mutex<Vec<ActorId>>>,
    heartbeats: Arc<Mutex<BTreeMap<&'static str, Instant>>>,
}

/// A running actor. Dropping this stops it and removes its metrics.
pub struct Child {
    id: ActorId,
    roster: Roster,
    vitals: Arc<Vitals>,
    task: JoinHandle<()>,
}

impl Drop for Child {
    fn drop(&mut self) {
        self.task.abort();
        self.roster.leave(&self.id, &self.vitals);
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
        make: impl FnMut(Arc<Vitals>) -> A + 'static,
    ) -> Child {
        let measured = address.clone();
        #[expect(clippy::expect_used, reason = "only the names of metrics and labels can be invalid")]
        let vitals = Arc::new(Vitals::new(&id, move || measured.depth()).expect("metric names are constants"));
        self.roster.join(id.clone(), &vitals);
        // At the error level, so that no log filter hides whose line it is.
        let span =
            tracing::error_span!(parent: None, "actor", kind = id.kind, namespace = id.namespace, object = id.name);
        let task = actix::spawn(supervise(address, make, Arc::clone(&vitals)).instrument(span));
        Child { id, roster: self.roster.clone(), vitals, task }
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

    /// Fails, with the reason, when only a restart of the process can help.
    pub fn liveness(&self) -> Result<(), String> {
        for id in self.essential.lock().iter() {
            match self.roster.find(id) {
                None => return Err(format!("the actor {id} is gone")),
                Some(vitals) if vitals.is_crash_looping() => return Err(format!("the actor {id} keeps crashing")),
                Some(_) => {}
            }
        }
        match self.heartbeats.lock().iter().find(|(_, beat)| beat.elapsed() > STUCK) {
            Some((thread, _)) => Err(format!("the {thread} thread is stuck")),
            None => Ok(()),
        }
    }

    pub fn actors(&self) -> Vec<ActorId> {
        self.roster.ids()
    }

    /// How the actors of a kind are doing, or the one with this namespace and name.
    pub fn survey(&self, kind: &str, object: Option<(&str, &str)>) -> crate::Survey {
        self.roster.survey(kind, object)
    }

    /// Makes an actor panic, for fault drills. False if there is no such actor.
    pub fn inject_panic(&self, id: &ActorId) -> bool {
        self.roster.find(id).map(|vitals| vitals.fault.notify_one()).is_some()
    }

    pub fn register_metrics(&self, registry: &prometheus::Registry) -> prometheus::Result<()> {
        registry.register(Box::new(self.roster.clone()))
    }
}

async fn supervise<A: Supervised>(
    address: Address<A::Mail>,
    mut make: impl FnMut(Arc<Vitals>) -> A,
    vitals: Arc<Vitals>,
) {
    let mut delay = RetryDelay::new(FIRST_RESTART, LONGEST_RESTART);
    let mut crashes = 0;
    loop {
        address.replay();
        let mut life = pin!(AssertUnwindSafe(live(&address, &mut make, &vitals)).catch_unwind());
        if tokio::time::timeout(STABLE, &mut life).await.is_err() {
            crashes = 0;
            delay.reset();
            vitals.crash_looping.store(false, Ordering::Relaxed);
            // The panic hook has logged the payload.
            drop(life.await);
        }
        crashes += 1;
        vitals.restarts.inc();
        vitals.crash_looping.store(crashes >= CRASH_LOOP, Ordering::Relaxed);
        let pause = delay.advance();
        tracing::error!(crashes, ?pause, "the actor crashed and will restart");
        tokio::time::sleep(pause).await;
    }
}

/// One life of an actor. It ends only in a panic.
async fn live<A: Supervised>(
    address: &Address<A::Mail>,
    make: &mut impl FnMut(Arc<Vitals>) -> A,
    vitals: &Arc<Vitals>,
) {
    let batches = stream::unfold((address.clone(), Arc::clone(vitals)), |(address, vitals)| async move {
        // Two actors that keep answering each other must not starve the rest of the thread.
        tokio::task::yield_now().await;
        let mail = tokio::select! {
            mail = address.receive() => mail,
            () = vitals.fault.notified() => injected_panic(),
        };
        vitals.messages.inc_by(mail.len() as u64);
        Some((mail, (address, vitals)))
    });
    // What already waits is the first batch, even if that is nothing.
    let first = address.receive().now_or_never().unwrap_or_default();
    vitals.messages.inc_by(first.len() as u64);
    let deliver = |mail: Vec<A::Mail>, actor: &mut A, context: &mut Context<A>| {
        for message in mail {
            actor.handle(message, context);
        }
        actor.act(context);
    };
    let mut context = Context::new();
    context.spawn(wrap_stream(futures::StreamExt::chain(stream::iter([first]), batches)).map(deliver).finish());
    let mut actor = context.into_future(make(Arc::clone(vitals)));
    poll_fn(|task| vitals.handling.observe_closure_duration(|| actor.poll_unpin(task))).await;
}

#[expect(clippy::panic, reason = "this is the drill")]
fn injected_panic() -> ! {
    panic!("injected fault")
}

#[cfg(test)]
mod tests;
