//! Carries out one change to a Cluster's objects.

use fleet_resources::{Kind, ObjectId, ObjectKey};
use kube::Client;

use crate::{
    go_operator, names,
    sync::{Change, Outcome},
};

pub async fn perform(client: &Client, cluster: &ObjectId, change: &Change) -> Outcome {
    let namespace = &*cluster.key.namespace;
    match change {
        Change::Apply(manifest, live) => {
            let key = ObjectKey::new(manifest.kind, namespace, manifest.name.as_str());
            if live.as_ref().is_some_and(|live| live.controller.is_none()) {
                fleet_apply::check_may_adopt(client, cluster).await?;
            }
            if manifest.supersedes {
                go_operator::fields::inherit(client, &key).await?;
            }
            if let Some(patch) = &manifest.clears {
                fleet_apply::merge(client, &key, patch).await?;
            }
            fleet_apply::apply(client, &key, manifest.body.clone(), live.as_ref().map(|live| &live.uid)).await.map(Some)
        }
        Change::OpenGate(pod) => {
            let key = ObjectKey::new(Kind::Pod, namespace, pod.name.clone());
            fleet_apply::set_pod_condition(client, &key, &pod.uid, names::FILLED_GATE).await.map(|()| Some(pod.clone()))
        }
        Change::Delete(kind, live) => {
            fleet_apply::delete(client, &ObjectKey::new(*kind, namespace, live.name.clone()), &live.uid)
                .await
                .map(|()| None)
        }
    }
}
