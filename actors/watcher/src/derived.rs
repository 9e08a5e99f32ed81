//! Writes a Secret or ConfigMap that an object's actor keeps.

use std::{collections::BTreeMap, time::Duration};

use actix::{ActorFutureExt, AsyncContext, Context, fut::wrap_future};
use fleet_resources::{Kind, MANAGED_BY, MANAGER, ObjectId, ObjectKey, text::api_failure};
use fleet_supervision::{RetryDelay, Supervised};
use k8s_openapi::ByteString;
use kube::{
    Client,
    api::{DeleteParams, Patch, PatchParams, Preconditions},
};
use serde_json::json;
use tokio::time::Instant;

use crate::{Document, Raw, Snapshot};

/// One write that would bring a document in line.
#[derive(Clone, PartialEq)]
pub struct DocumentWrite {
    key: ObjectKey,
    /// The document as it is cached.
    found: Document,
    /// The manifest, or none to delete it.
    body: Option<serde_json::Value>,
}

impl DocumentWrite {
    /// What to do so that the document has `entry`, or with none is gone. The caller must follow
    /// `key`. It fails for a document of someone else's.
    pub fn plan(
        snapshot: &Snapshot,
        owner: &ObjectId,
        key: &ObjectKey,
        entry: Option<(&str, &str)>,
    ) -> Result<Option<Self>, String> {
        let found = snapshot.document(key).clone();
        let uid = match (&found, entry) {
            (Document::Pending, _) | (Document::Missing, None) => return Ok(None),
            (Document::Unreadable(cause), _) => return Err(format!("{key} cannot be read: {cause}")),
            (Document::Found(meta, _), _) if !meta.is_controlled_by(&owner.uid) => {
                return entry
                    .map_or(Ok(None), |_| Err(format!("{key} exists and does not belong to this {}", owner.key.kind)));
            }
            (Document::Found(_, data), Some((name, value)))
                if data.0.get(name).is_some_and(|it| **it == *value.as_bytes()) =>
            {
                return Ok(None);
            }
            (Document::Found(meta, _), _) => Some(&meta.uid),
            (Document::Missing, Some(_)) => None,
        };
        let body = entry.map(|(name, value)| {
            let value = if key.kind == Kind::Secret { json!(ByteString(value.into())) } else { json!(value) };
            let labels = BTreeMap::from([MANAGED_BY]);
            let metadata =
                json!({"name": key.name, "uid": uid, "labels": labels, "ownerReferences": [owner.as_controller()]});
            json!({"apiVersion": "v1", "kind": key.kind.as_str(), "metadata": metadata, "data": {name: value}})
        });
        Ok(Some(Self { key: key.clone(), found, body }))
    }

    async fn perform(self, client: Client) -> Result<(), String> {
        let (api, name) = (Raw::api(client, self.key.kind, &self.key.namespace), &self.key.name);
        let result = match (self.body, self.found) {
            (Some(body), _) => {
                api.patch(name, &PatchParams::apply(MANAGER).force(), &Patch::Apply(body)).await.map(drop)
            }
            (None, Document::Found(meta, _)) => {
                let same = Preconditions { uid: Some(meta.uid.to_string()), resource_version: None };
                api.delete(name, &DeleteParams::background().preconditions(same)).await.map(drop)
            }
            (None, _) => Ok(()),
        };
        result.map_err(|error| format!("cannot write {}: {}", self.key, api_failure(&error)))
    }
}

/// Makes an actor's writes one at a time, and repeats one only after a delay.
pub struct DocumentWriter {
    client: Client,
    busy: bool,
    last: Option<(DocumentWrite, Instant)>,
    retry: RetryDelay,
    failure: Option<String>,
}

impl DocumentWriter {
    pub fn new(client: Client) -> Self {
        // The first delay also covers the time that the cache takes to show a write.
        let retry = RetryDelay::new(Duration::from_secs(2), Duration::from_mins(1));
        Self { client, busy: false, last: None, retry, failure: None }
    }

    /// Starts the planned write if it is due, and has the actor act again after it. Returns why the
    /// document is not as it should be, if something is in the way.
    pub fn pursue<A: Supervised>(
        &mut self,
        plan: Result<Option<DocumentWrite>, String>,
        context: &mut Context<A>,
        find: fn(&mut A) -> &mut Self,
    ) -> Option<String> {
        let Ok(Some(write)) = plan else {
            (self.last, self.failure) = (None, None);
            self.retry.reset();
            return plan.err();
        };
        if !self.busy && self.last.as_ref().is_none_or(|(last, again)| *last != write || *again <= Instant::now()) {
            let delay = self.retry.advance();
            (self.busy, self.last) = (true, Some((write.clone(), Instant::now() + delay)));
            context.spawn(wrap_future(write.perform(self.client.clone())).map(
                move |result, actor: &mut A, context| {
                    (find(actor).busy, find(actor).failure) = (false, result.err());
                    context.run_later(delay, A::act);
                    actor.act(context);
                },
            ));
        }
        self.failure.clone()
    }
}
