//! Keeps the entries of a Secret or ConfigMap that belongs to an actor's object.

use std::{collections::BTreeMap, time::Duration};

use actix::{ActorFutureExt, AsyncContext, Context, fut::wrap_future};
use fleet_model::{RetryDelay, Uid};
use fleet_resources::{Kind, MANAGED_BY, ObjectId, ObjectKey, text::digest};
use fleet_supervision::Supervised;
use fleet_watcher::{ApiFailure, Data, DataObject, Meta, Snapshot, Unreadable};
use k8s_openapi::{
    ByteString,
    api::core::v1::{ConfigMap, Secret},
};
use kube::{Client, core::ObjectMeta};
use serde_json::{Value, json};
use tokio::time::Instant;

/// This also covers the time that the cache takes to show a write.
const FIRST_RETRY: Duration = Duration::from_secs(2);
const LONGEST_RETRY: Duration = Duration::from_mins(1);
const KEYS: &str = "operator.gnmic.dev/keys-hash";

/// Why a Secret or ConfigMap is not as it should be.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DataError {
    #[error("{0} cannot be read: {1}")]
    Unreadable(ObjectKey, Unreadable),
    #[error("{key} exists and does not belong to this {owner}")]
    NotOurs { key: ObjectKey, owner: Kind },
    #[error("cannot write {0}: {1}")]
    WriteFailed(ObjectKey, ApiFailure),
}

/// One write that would bring a Secret or ConfigMap in line.
#[derive(Clone, PartialEq)]
pub struct DataWrite {
    key: ObjectKey,
    /// The object as it is cached. When that changes, the same action is a new write and need not wait.
    found: DataObject,
    action: Action,
}

#[derive(Clone, PartialEq)]
enum Action {
    Apply(Value, Option<Uid>),
    Adopt(Value, Uid, ObjectId),
    Delete(Uid),
}

impl DataWrite {
    /// Decides what makes the object hold `entries`, or with none makes it go. The caller must be subscribed to `key`.
    pub fn plan(
        snapshot: &Snapshot,
        owner: &ObjectId,
        key: &ObjectKey,
        entries: &[(&str, &str)],
    ) -> Result<Option<Self>, DataError> {
        let found = snapshot.data_object(key);
        let holds_them = |meta: &Meta, data: &Data| {
            meta.annotations.get(KEYS) == keys_digest(entries).as_deref()
                && entries.iter().all(|(name, value)| data.get(name) == Some(value.as_bytes()))
        };
        let action = match (found, entries) {
            (DataObject::Pending, _) | (DataObject::Missing, []) => return Ok(None),
            (DataObject::Unreadable(cause), _) => return Err(DataError::Unreadable(key.clone(), cause.clone())),
            (DataObject::Found(meta, _), []) if !meta.is_controlled_by(owner) => return Ok(None),
            (DataObject::Found(meta, _), _) if !meta.is_kept_for(owner) => {
                return Err(DataError::NotOurs { key: key.clone(), owner: owner.key.kind });
            }
            (DataObject::Found(meta, _), []) => Action::Delete(meta.uid.clone()),
            (DataObject::Found(meta, _), _) if meta.controller.is_none() => {
                Action::Adopt(manifest(owner, key, entries), meta.uid.clone(), owner.clone())
            }
            (DataObject::Found(meta, data), _) if holds_them(meta, data) => return Ok(None),
            (DataObject::Found(meta, _), _) => Action::Apply(manifest(owner, key, entries), Some(meta.uid.clone())),
            (DataObject::Missing, _) => Action::Apply(manifest(owner, key, entries), None),
        };
        Ok(Some(Self { key: key.clone(), found: found.clone(), action }))
    }

    async fn perform(self, client: Client) -> Result<(), DataError> {
        let result = match self.action {
            Action::Apply(body, uid) => crate::apply(&client, &self.key, body, uid.as_ref()).await.map(drop),
            Action::Adopt(body, uid, owner) => match crate::check_may_adopt(&client, &owner).await {
                Ok(()) => crate::apply(&client, &self.key, body, Some(&uid)).await.map(drop),
                refusal => refusal,
            },
            Action::Delete(uid) => crate::delete(&client, &self.key, &uid).await,
        };
        result.map_err(|failure| DataError::WriteFailed(self.key, failure))
    }
}

/// An apply leaves the keys that others have added. So whether one of ours must go is told by this digest.
fn keys_digest(entries: &[(&str, &str)]) -> Option<String> {
    (entries.len() > 1).then(|| digest(entries.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(","), 16))
}

fn manifest(owner: &ObjectId, key: &ObjectKey, entries: &[(&str, &str)]) -> Value {
    let metadata = ObjectMeta {
        name: Some(key.name.to_string()),
        labels: Some(BTreeMap::from([(MANAGED_BY.0.to_owned(), MANAGED_BY.1.to_owned())])),
        annotations: keys_digest(entries).map(|keys| BTreeMap::from([(KEYS.to_owned(), keys)])),
        owner_references: Some(vec![owner.as_controller()]),
        ..ObjectMeta::default()
    };
    let texts = entries.iter().map(|(name, value)| ((*name).to_owned(), (*value).to_owned()));
    if key.kind == Kind::Secret {
        let data = texts.map(|(name, value)| (name, ByteString(value.into()))).collect();
        json!(Secret { metadata, data: Some(data), ..Secret::default() })
    } else {
        json!(ConfigMap { metadata, data: Some(texts.collect()), ..ConfigMap::default() })
    }
}

enum Progress {
    Idle,
    Writing,
    /// The same write is not repeated before `again`.
    Written {
        write: Box<DataWrite>,
        again: Instant,
    },
}

/// Makes an actor's writes one at a time, and repeats one only after a delay.
pub struct DataWriter {
    client: Client,
    progress: Progress,
    retry: RetryDelay,
    failure: Option<DataError>,
}

impl DataWriter {
    pub fn new(client: Client) -> Self {
        Self {
            client,
            progress: Progress::Idle,
            retry: RetryDelay::jittered(FIRST_RETRY, LONGEST_RETRY),
            failure: None,
        }
    }

    /// Starts the planned write if it is due, and has the actor act again after it. `find` leads from the
    /// actor to this writer. Returns what is in the way, if anything is.
    pub fn reconcile<A: Supervised>(
        &mut self,
        plan: Result<Option<DataWrite>, DataError>,
        context: &mut Context<A>,
        find: fn(&mut A) -> &mut Self,
    ) -> Option<DataError> {
        let Ok(Some(write)) = plan else {
            if !matches!(self.progress, Progress::Writing) {
                self.progress = Progress::Idle;
            }
            self.failure = None;
            self.retry.reset();
            return plan.err();
        };
        let is_due = match &self.progress {
            Progress::Idle => true,
            Progress::Writing => false,
            Progress::Written { write: last, again } => **last != write || *again <= Instant::now(),
        };
        if is_due {
            self.progress = Progress::Writing;
            let delay = self.retry.advance();
            let writing = wrap_future(write.clone().perform(self.client.clone()));
            context.spawn(writing.map(move |result, actor: &mut A, context| {
                let writer = find(actor);
                writer.progress = Progress::Written { write: write.into(), again: Instant::now() + delay };
                writer.failure = result.err();
                context.run_later(delay, A::act);
                actor.act(context);
            }));
        }
        self.failure.clone()
    }
}
