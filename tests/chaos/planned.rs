//! Planned work, which may cost no sample at all.

use fleet_resources::Kind::Cluster;
use rand::{SeedableRng, rngs::StdRng, seq::SliceRandom};
use serde_json::json;

use crate::world::{REPLICAS, World};

#[derive(Clone, Copy, Debug)]
enum Step {
    ScaleDownAndUp,
    Evict,
    Delete,
    RollOut,
}

/// Takes one step for every 25 faults, and returns a complaint for each that lost samples.
pub async fn work(world: &World, seed: u64, faults: u64) -> Vec<String> {
    let mut steps = [Step::ScaleDownAndUp, Step::Evict, Step::Delete, Step::RollOut];
    steps.shuffle(&mut StdRng::seed_from_u64(seed));
    let mut complaints = Vec::new();
    for (_, step) in (0..faults.div_ceil(25)).zip(steps.into_iter().cycle()) {
        world.fragile.forget();
        world.fragile.until_heard(world.fragile_streams()).await;
        take(step, world).await;
        world.fragile.until_heard(world.fragile_streams()).await;
        let losses = world.fragile.losses();
        println!("{step:?} lost {} samples", losses.values().sum::<u64>());
        complaints.extend((!losses.is_empty()).then(|| format!("planned: {step:?} lost {losses:?}")));
    }
    complaints
}

async fn take(step: Step, world: &World) {
    let site = &world.site;
    let old = site.collectors().await;
    match step {
        Step::ScaleDownAndUp => {
            for replicas in [REPLICAS - 1, REPLICAS] {
                site.patch(Cluster, "c", json!({"spec": {"replicas": replicas}})).await;
                site.until_ready().await;
            }
        }
        Step::Evict => {
            site.evict("gnmic-c-0").unwrap();
            site.until_replaced(&old[..1]).await;
        }
        Step::Delete => {
            site.kubectl(&["delete", "pod", "gnmic-c-1", "--wait=false"]);
            site.until_replaced(&old[1..2]).await;
        }
        Step::RollOut => {
            site.kubectl(&["rollout", "restart", "statefulset/gnmic-c"]);
            site.until_replaced(&old).await;
        }
    }
}
