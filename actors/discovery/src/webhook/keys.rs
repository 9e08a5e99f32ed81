//! The webhooks' Secrets. A replica that stands by runs no Scheduler, so an actor of its own keeps
//! them in the cache, and no call ever makes the operator fetch anything.

use std::{rc::Rc, sync::Arc};

use actix::{Actor, Context};
use fleet_model::mail::Wake;
use fleet_resources::{
    Kind, ObjectId,
    source::{KeyRef, Signature, TargetSourceSpec, Webhook},
};
use fleet_status::Notice;
use fleet_supervision::{ActorId, ActorMetrics, Address, Child, Supervised, Supervisor};
use fleet_watcher::{Cache, CacheSubscription, Interest, Memo, Reader};

pub struct Keys {
    pub bearer: Option<Arc<[u8]>>,
    pub signature: Option<(Signature, Arc<[u8]>)>,
}

/// The error is for the source's owner, not for the caller.
pub fn read(reader: &mut Reader<'_>, webhook: &Webhook) -> Result<Keys, String> {
    let auth = webhook.auth.as_ref().filter(|auth| auth.bearer.is_some() || auth.signature.is_some());
    let auth = auth.ok_or("spec.webhook.auth: must have bearer or signature")?;
    let mut key = |KeyRef { name, key }: &KeyRef| match reader.value(Kind::Secret, name, key) {
        Ok(value) if !value.trim_ascii().is_empty() => Ok(Arc::from(value)),
        Ok(_) => Err(format!("spec.webhook.auth: key \"{key}\" of Secret \"{name}\" is empty")),
        Err(problem) => Err(format!("spec.webhook.auth: {problem}")),
    };
    // Both are read before either fails, so that both are followed.
    let bearer = auth.bearer.as_ref().map(|bearer| key(&bearer.secret_ref));
    let signature =
        auth.signature.as_ref().map(|signature| Ok::<_, String>((signature.clone(), key(&signature.secret_ref)?)));
    Ok(Keys { bearer: bearer.transpose()?, signature: signature.transpose()? })
}

/// One for each TargetSource, on every replica.
pub struct KeyKeeper {
    id: ObjectId,
    cache_subscription: CacheSubscription,
    actor_metrics: Arc<ActorMetrics>,
    publish: Rc<dyn Fn(Notice)>,
    problem: Option<String>,
}

impl KeyKeeper {
    /// A function that starts the keeper of a TargetSource. Its warnings go to `status`, and so are
    /// published only by the leader.
    pub fn starter(
        supervisor: Supervisor,
        cache: Cache,
        status: Address<fleet_status::Report>,
    ) -> impl Fn(ObjectId) -> Child {
        let publish: Rc<dyn Fn(Notice)> = Rc::new(move |notice| status.notify(fleet_status::Report::Event(notice)));
        move |id| {
            let (cache, publish, address) = (cache.clone(), Rc::clone(&publish), Address::default());
            supervisor.spawn(
                ActorId::new("Webhook", &id.key.namespace, &id.key.name),
                address.clone(),
                move |actor_metrics| Self {
                    id: id.clone(),
                    cache_subscription: cache.subscribe(address.waker(Wake)),
                    publish: Rc::clone(&publish),
                    problem: None,
                    actor_metrics,
                },
            )
        }
    }
}

impl Actor for KeyKeeper {
    type Context = Context<Self>;
}

impl Supervised for KeyKeeper {
    type Mail = Wake;

    fn act(&mut self, _: &mut Context<Self>) {
        let snapshot = self.cache_subscription.snapshot();
        let webhook = snapshot
            .object::<TargetSourceSpec>(&self.id)
            .and_then(|source| super::enabled(source.content.as_ref().ok()?));
        let Memo { value: problem, mut reads, pending } =
            Memo::compute(&snapshot, &self.id.key.namespace, |reader| read(reader, webhook?).err());
        reads.insert(Interest::Named(self.id.key.clone()));
        self.cache_subscription.set_interests(reads);
        if pending || problem == self.problem {
            return self.actor_metrics.succeeded();
        }
        if let Some(problem) = &problem {
            let message = format!("The webhook refuses every call: {problem}");
            (self.publish)(Notice {
                object: self.id.clone(),
                warning: true,
                reason: "WebhookUnusable".to_owned(),
                message,
            });
        }
        self.problem = problem;
    }
}
