//! The fault campaign. `CHAOS_SEED` and `CHAOS_FAULTS` decide all that it does.

#![expect(clippy::unwrap_used, reason = "this is test code")]

mod faults;
mod judge;
mod planned;
mod replicas;
mod script;
mod sink;
mod world;

use std::time::Duration;

use fleet_testkit::eventually;
use tokio::time::{Instant, sleep};

use crate::{
    faults::Faults,
    judge::Judge,
    replicas::Replicas,
    script::{Fault, Reply},
    world::World,
};

/// How long the operator has after the last fault.
const RECOVERY: Duration = Duration::from_mins(1);

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap())
}

#[tokio::test]
async fn the_fleet_recovers_from_any_run_of_faults() {
    let (seed, count) = (setting("CHAOS_SEED", 1), setting("CHAOS_FAULTS", 24));
    let (mut world, mut replicas) = (World::create().await, Replicas::start().await);
    let mut judge = Judge::begin(&world, &replicas).await;
    let (mut faults, started) = (Faults::default(), Instant::now());

    for (number, step) in (0..).zip(script::draw(seed, count)) {
        if number == script::gentle_from(count) {
            faults.outlast(&mut world, &replicas).await;
            eventually("a leader", async || {
                replicas.revive();
                replicas.leader().await.map(drop).ok_or(())
            })
            .await;
            // The earlier lies may all have come while nobody led, and so have gone unread.
            world.answer_until_acted_on(Reply::Empty).await;
            world.answer(Reply::True).await;
        }
        println!("{:>4}s  #{number} {:?}, {:?}", started.elapsed().as_secs(), step.change, step.fault);
        world.change(step.change).await;
        faults.begin(step.fault, &mut world, &replicas).await;
        sleep(step.pause).await;
        faults.end_due(&mut world, &replicas).await;
        replicas.revive();
        judge.watch_targets(&world).await;
    }
    world.restore().await;
    faults.outlast(&mut world, &replicas).await;
    // Later changes would mend what a missed deletion or a failed first dial leaves behind, so these come last.
    faults.begin(Fault::ExpireWatches, &mut world, &replicas).await;

    let calm = Instant::now();
    let complaints = loop {
        replicas.revive();
        let complaints = judge.complaints(&world, &replicas).await;
        if complaints.is_empty() || calm.elapsed() > RECOVERY {
            break complaints;
        }
        sleep(Duration::from_secs(1)).await;
    };
    println!("seed {seed}: {count} faults, judged after {} s; {}", calm.elapsed().as_secs(), replicas.history().await);
    assert!(complaints.is_empty(), "seed {seed}:\n{}", complaints.join("\n"));
    println!("the faults lost {} samples at one sink", world.fragile.losses().values().sum::<u64>());

    let complaints = planned::work(&world, seed, count).await;
    assert!(complaints.is_empty(), "seed {seed}:\n{}", complaints.join("\n"));
}
