//! Carries out one change to a Cluster's objects.

use fleet_resources::ObjectKey;
use kube::Client;

use crate::{
    go_operator,
    sync::{Change, Outcome},
};

pub async fn perform(client: &Client, namespace: &str, change: &Change) -> Outcome {
    match change {
        Change::Apply(manifest, live) => {
            let key = ObjectKey::new(manifest.kind, namespace, manifest.name.as_str());
            if manifest.supersedes {
                go_operator::fields::inherit(client, &key).await?;
            }
            fleet_apply::apply(client, &key, manifest.body.clone(), live.as_ref().map(|live| &live.uid)).await.map(Some)
        }
        Change::Delete(kind, live) => {
            fleet_apply::delete(client, &ObjectKey::new(*kind, namespace, live.name.clone()), &live.uid)
                .await
                .map(|()| None)
        }
    }
}
