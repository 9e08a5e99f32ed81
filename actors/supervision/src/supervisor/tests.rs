use actix::{ActorFutureExt, WrapFuture};
use prometheus::{Registry, TextEncoder};
use tokio::sync::mpsc;

use super::*;

#[derive(Clone)]
enum Order {
    Hold(u32),
    Crash,
    CrashLater,
}

impl Mail for Order {
    type Slot = ();

    fn slot(&self) {}
}

/// Tells what it holds each time it acts.
struct Holder {
    held: Vec<u32>,
    crash_later: bool,
    told: mpsc::UnboundedSender<Vec<u32>>,
}

impl Actor for Holder {
    type Context = Context<Self>;
}

impl Supervised for Holder {
    type Mail = Order;

    fn receive(&mut self, order: Order) {
        match order {
            Order::Hold(value) => self.held.push(value),
            Order::Crash => panic!("as ordered"),
            Order::CrashLater => self.crash_later = true,
        }
    }

    fn act(&mut self, context: &mut Context<Self>) {
        if std::mem::take(&mut self.crash_later) {
            context.spawn(tokio::time::sleep(HEARTBEAT).into_actor(self).map(|(), _, _| panic!("as ordered")));
        }
        self.told.send(self.held.clone()).unwrap();
    }
}

struct Running {
    child: Child,
    address: Address<Order>,
    told: mpsc::UnboundedReceiver<Vec<u32>>,
}

impl Running {
    fn start(supervisor: &Supervisor, name: &str) -> Self {
        let (tell, told) = mpsc::unbounded_channel();
        let address = Address::default();
        let make = move |_| Holder { held: Vec::new(), crash_later: false, told: tell.clone() };
        Self { child: supervisor.spawn(ActorId::new("Holder", "net", name), address.clone(), make), address, told }
    }

    async fn holds(&mut self, expected: &[u32]) {
        let told = async { while self.told.recv().await.unwrap() != expected {} };
        tokio::time::timeout(STABLE, told).await.unwrap();
    }
}

fn paused<F: Future<Output = ()>>(test: impl FnOnce(Supervisor) -> F) {
    actix::System::new().block_on(async {
        tokio::time::pause();
        test(Supervisor::default()).await;
    });
}

fn scrape(supervisor: &Supervisor) -> String {
    let registry = Registry::new();
    supervisor.register_metrics(&registry).unwrap();
    TextEncoder::new().encode_to_string(&registry.gather()).unwrap()
}

fn has_series(supervisor: &Supervisor, metric: &str, name: &str, value: u32) -> bool {
    let series = format!(r#"gnmic_operator_actor_{metric}{{kind="Holder",name="{name}",namespace="net"}} {value}"#);
    scrape(supervisor).lines().any(|line| line == series)
}

#[test]
fn a_panic_restarts_that_actor_alone_with_fresh_state_and_the_latest_mail() {
    paused(|supervisor| async move {
        let (mut unlucky, mut other) = (Running::start(&supervisor, "a"), Running::start(&supervisor, "b"));
        for (round, crash) in [(1, Order::Crash), (2, Order::CrashLater)] {
            other.address.send(Order::Hold(round));
            unlucky.address.send(Order::Hold(round));
            other.holds(&(1..=round).collect::<Vec<_>>()).await;
            unlucky.address.notify(crash);
            tokio::time::sleep(HEARTBEAT * 2).await;
            unlucky.address.send(Order::Hold(10));
            unlucky.holds(&[round, 10]).await;
            assert!(has_series(&supervisor, "restarts_total", "a", round));
        }
        assert!(has_series(&supervisor, "restarts_total", "b", 0));
        assert!(has_series(&supervisor, "messages_total", "b", 2));
    });
}

#[test]
fn series_go_with_their_actor_but_not_with_its_predecessor() {
    paused(|supervisor| async move {
        let (first, second) = (Running::start(&supervisor, "a"), Running::start(&supervisor, "a"));
        second.address.send(Order::Hold(1));
        drop(first);
        assert!(has_series(&supervisor, "mailbox_depth", "a", 1));
        drop(second);
        assert_eq!(scrape(&supervisor), "");
    });
}

#[test]
fn liveness_fails_during_an_essential_actors_crash_loop_and_after_its_end() {
    paused(|supervisor| async move {
        let running = Running::start(&supervisor, "a");
        supervisor.require(&running.child);
        running.address.send(Order::Crash);
        tokio::time::sleep(STABLE).await;
        assert_eq!(supervisor.liveness().unwrap_err().to_string(), "the actor Holder/net/a keeps crashing");
        assert!(running.child.actor_metrics.restarts.get() < 12, "restarts are paced");

        running.address.send(Order::Hold(1));
        tokio::time::sleep(STABLE * 2).await;
        assert_eq!(supervisor.liveness(), Ok(()));

        drop(running);
        assert_eq!(supervisor.liveness().unwrap_err().to_string(), "the actor Holder/net/a is gone");
    });
}

#[test]
fn liveness_fails_when_a_thread_stops_beating() {
    paused(|supervisor| async move {
        tokio::time::timeout(STUCK * 2, supervisor.heartbeat("watcher")).await.unwrap_err();
        assert_eq!(supervisor.liveness(), Ok(()));
        tokio::time::sleep(STUCK * 2).await;
        assert_eq!(supervisor.liveness().unwrap_err().to_string(), "the watcher thread is stuck");
    });
}
