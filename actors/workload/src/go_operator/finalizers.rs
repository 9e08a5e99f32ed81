//! Lets Clusters and TargetSources go that still carry the Go operator's finalizer.
//!
//! The finalizer stays until their deletion, for the way back. All that it stood for is garbage-collected.

use std::{sync::Arc, time::Duration};

use actix::{Actor, ActorFutureExt, AsyncContext, Context, fut::wrap_future};
use fleet_model::mail::Wake;
use fleet_resources::{Kind, ObjectKey};
use fleet_supervision::{ActorId, ActorMetrics, Address, Child, Supervised, Supervisor};
use fleet_watcher::{ApiFailure, Cache, CacheSubscription, Interest, Raw};
use kube::{
    Client,
    api::{Patch, PatchParams},
};
use serde_json::{Value, json};

const FINALIZERS: [&str; 2] = ["operator.gnmic.dev/cluster-finalizer", "operator.gnmic.dev/targetsource-finalizer"];
/// This gives the cache time to show a removal, and spaces out the retries of one that fails.
const PAUSE: Duration = Duration::from_secs(2);
const INVALID: u16 = 422;

pub struct Finalizers {
    client: Client,
    cache_subscription: CacheSubscription,
    actor_metrics: Arc<ActorMetrics>,
    busy: bool,
}

impl Finalizers {
    pub fn spawn(supervisor: &Supervisor, client: Client, cache: Cache) -> Child {
        let address = Address::default();
        supervisor.spawn(ActorId::new("Finalizers", "", ""), address.clone(), move |actor_metrics| {
            let mut cache_subscription = cache.subscribe(address.waker(Wake));
            cache_subscription.set_interests([Kind::Cluster, Kind::TargetSource].map(Interest::Every).into());
            Self { client: client.clone(), cache_subscription, actor_metrics, busy: false }
        })
    }
}

struct Removal {
    object: ObjectKey,
    index: usize,
    finalizer: String,
}

async fn remove(client: Client, removal: &Removal) -> Result<(), ApiFailure> {
    match patch(client.clone(), removal, None).await {
        // Kubernetes 1.29 refuses any change to a source of the older design, unless it also makes the spec valid.
        Err(refusal) if refusal.code == Some(INVALID) && removal.object.kind == Kind::TargetSource => {
            let spec = json!({"suspend": true, "source": {"type": "ConfigMap", "configMap": {"name": "deleted"}}});
            patch(client, removal, Some(spec)).await
        }
        outcome => outcome,
    }
}

async fn patch(
    client: Client,
    Removal { object, index, finalizer }: &Removal,
    spec: Option<Value>,
) -> Result<(), ApiFailure> {
    let entry = format!("/metadata/finalizers/{index}");
    let mut operations =
        vec![json!({"op": "test", "path": entry, "value": finalizer}), json!({"op": "remove", "path": entry})];
    operations.extend(spec.map(|spec| json!({"op": "add", "path": "/spec", "value": spec})));
    let patch = Patch::<()>::Json(serde_json::from_value(operations.into()).map_err(kube::Error::SerdeError)?);
    Raw::api(client, object.kind, &object.namespace).patch(&object.name, &PatchParams::default(), &patch).await?;
    Ok(())
}

impl Actor for Finalizers {
    type Context = Context<Self>;
}

impl Supervised for Finalizers {
    type Mail = Wake;

    fn act(&mut self, context: &mut Context<Self>) {
        let snapshot = self.cache_subscription.snapshot();
        let removals = snapshot.finalizing().iter().filter_map(|(object, finalizers)| {
            let (index, finalizer) =
                finalizers.iter().enumerate().find(|(_, name)| FINALIZERS.contains(&name.as_str()))?;
            Some(Removal { object: object.clone(), index, finalizer: finalizer.clone() })
        });
        let removals: Vec<_> = removals.collect();
        if removals.is_empty() {
            return self.actor_metrics.succeeded();
        }
        if self.busy {
            return;
        }
        self.busy = true;
        let client = self.client.clone();
        let round = async move {
            for removal in &removals {
                if let Err(cause) = remove(client.clone(), removal).await {
                    tracing::warn!(object = %removal.object, %cause, "cannot remove the Go operator's finalizer");
                }
            }
            tokio::time::sleep(PAUSE).await;
        };
        context.spawn(wrap_future(round).map(|(), actor: &mut Self, context| {
            actor.busy = false;
            actor.act(context);
        }));
    }
}
