//! Lets Clusters and TargetSources go that still carry the Go operator's finalizer.
//!
//! The finalizer stays until then, for the way back. All that it stood for is garbage-collected.

use std::{sync::Arc, time::Duration};

use actix::{Actor, ActorFutureExt, AsyncContext, Context, Handler, fut::wrap_future};
use fleet_resources::{Kind, ObjectKey, text::api_failure};
use fleet_supervision::{ActorId, Address, Child, Supervised, Supervisor, Vitals, Wake};
use kube::{
    Client,
    api::{Patch, PatchParams},
};
use serde_json::json;

use crate::{Cache, Follower, Interest, Raw};

const FINALIZERS: [&str; 2] = ["operator.gnmic.dev/cluster-finalizer", "operator.gnmic.dev/targetsource-finalizer"];
const PAUSE: Duration = Duration::from_secs(2);

pub(crate) fn awaited(raw: &Raw) -> Option<(usize, String)> {
    raw.metadata.deletion_timestamp.as_ref()?;
    raw.metadata.finalizers.iter().flatten().cloned().enumerate().find(|(_, name)| FINALIZERS.contains(&name.as_str()))
}

pub struct Finalizers {
    client: Client,
    follower: Follower,
    vitals: Arc<Vitals>,
    busy: bool,
}

impl Finalizers {
    pub fn spawn(supervisor: &Supervisor, client: Client, cache: Cache) -> Child {
        let address = Address::default();
        supervisor.spawn(ActorId::new("Finalizers", "", ""), address.clone(), move |vitals| {
            let mut follower = cache.follower(address.waker(Wake));
            follower.follow([Kind::Cluster, Kind::TargetSource].map(Interest::Every).into());
            Self { client: client.clone(), follower, vitals, busy: false }
        })
    }
}

async fn remove(client: Client, key: &ObjectKey, (index, name): &(usize, String)) -> Result<(), String> {
    let entry = format!("/metadata/finalizers/{index}");
    let operations = json!([{"op": "test", "path": entry, "value": name}, {"op": "remove", "path": entry}]);
    let patch = Patch::<()>::Json(serde_json::from_value(operations).map_err(|error| error.to_string())?);
    let patched = Raw::api(client, key.kind, &key.namespace).patch(&key.name, &PatchParams::default(), &patch).await;
    patched.map(drop).map_err(|error| api_failure(&error))
}

impl Actor for Finalizers {
    type Context = Context<Self>;
}

impl Handler<Wake> for Finalizers {
    type Result = ();

    fn handle(&mut self, _: Wake, _: &mut Context<Self>) {}
}

impl Supervised for Finalizers {
    type Mail = Wake;

    fn act(&mut self, context: &mut Context<Self>) {
        let (stuck, client) = (self.follower.snapshot().stuck, self.client.clone());
        if stuck.is_empty() {
            return self.vitals.succeeded();
        }
        if !std::mem::replace(&mut self.busy, true) {
            let round = async move {
                for (key, finalizer) in &stuck {
                    if let Err(cause) = remove(client.clone(), key, finalizer).await {
                        tracing::warn!(object = %key, cause, "cannot remove the Go operator's finalizer");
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
}
