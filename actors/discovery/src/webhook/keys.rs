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
use fleet_watcher::{Cache, CacheSubscription, Interest, Memo, ReadError, Reader};

pub struct Keys {
    pub bearer: Option<Arc<[u8]>>,
    pub signature: Option<(Signature, Arc<[u8]>)>,
}

/// These are shown to the source's owner, never to the caller.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum KeyError {
    #[error("spec.webhook.auth: must have bearer or signature")]
    NoMethod,
    #[error("spec.webhook.auth: key \"{key}\" of Secret \"{secret}\" is empty")]
    Empty { secret: String, key: String },
    #[error("spec.webhook.auth: {0}")]
    Unreadable(ReadError),
}

/// The source's webhook, if it has one that is enabled.
pub fn enabled(spec: &TargetSourceSpec) -> Option<&Webhook> {
    spec.webhook.as_ref().filter(|webhook| webhook.enabled)
}

pub fn read(reader: &mut Reader<'_>, webhook: &Webhook) -> Result<Keys, KeyError> {
    let auth = webhook.auth.as_ref().filter(|auth| auth.bearer.is_some() || auth.signature.is_some());
    let auth = auth.ok_or(KeyError::NoMethod)?;
    let mut read_key = |KeyRef { name, key }: &KeyRef| match reader.value(Kind::Secret, name, key) {
        Ok(value) if !value.trim_ascii().is_empty() => Ok(Arc::from(value)),
        Ok(_) => Err(KeyError::Empty { secret: name.clone(), key: key.clone() }),
        Err(error) => Err(KeyError::Unreadable(error)),
    };
    // Both Secrets are read before either error is returned, so that the cache keeps both.
    let bearer = auth.bearer.as_ref().map(|bearer| read_key(&bearer.secret_ref));
    let signing_key = auth.signature.as_ref().map(|signature| read_key(&signature.secret_ref));
    Ok(Keys { bearer: bearer.transpose()?, signature: auth.signature.clone().zip(signing_key.transpose()?) })
}

/// One for each TargetSource, on every replica.
pub struct KeyKeeper {
    id: ObjectId,
    cache_subscription: CacheSubscription,
    actor_metrics: Arc<ActorMetrics>,
    publish: Rc<dyn Fn(Notice)>,
    problem: Option<KeyError>,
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
            let cache = cache.clone();
            let publish = Rc::clone(&publish);
            let address = Address::default();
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
        let webhook =
            snapshot.object::<TargetSourceSpec>(&self.id).and_then(|source| enabled(source.content.as_ref().ok()?));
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
