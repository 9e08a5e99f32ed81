//! Writes a source's Targets, and never anyone else's.

use std::cell::RefCell;

use fleet_resources::{Kind, Name, ObjectId, ObjectKey, text::api_failure};
use fleet_watcher::Raw;
use futures::{StreamExt, future::ready, stream};
use kube::{
    Api, Client,
    api::{DeleteParams, DynamicObject, Patch, PatchParams, PostParams, Preconditions},
    core::{Request, Resource},
};
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use crate::{Sources, Wanted, changes::Changes};

const CONCURRENT_WRITES: usize = 8;
/// After this many the API server is unwell, and the rest waits for the next run.
const MAX_FAILURES: usize = 100;

#[derive(Debug, Default)]
pub struct Written {
    pub created: usize,
    pub updated: usize,
    pub deleted: usize,
    /// Targets that were there already, though the cache did not have them.
    pub unseen: Vec<Name>,
    /// One sentence for each write that failed.
    pub failures: Vec<String>,
}

/// Creates and updates first, so that a renamed device is never without a Target.
pub async fn write(shared: &Sources, source: &ObjectId, wanted: &Wanted, changes: &Changes) -> Written {
    let api = Api::<Raw<true>>::namespaced_with(
        shared.kubernetes.clone(),
        &source.key.namespace,
        &Kind::Target.api_resource(),
    );
    let manager = format!("targetsource.operator.gnmic.dev/{}", source.key.name);
    let targets = Targets { client: &shared.kubernetes, namespace: &source.key.namespace, manager: &manager };
    let written = RefCell::new(Written::default());
    let go_on = || ready(written.borrow().failures.len() < MAX_FAILURES);
    let record = |name: &Name, result: kube::Result<()>, counter: fn(&mut Written) -> &mut usize| match result {
        Ok(()) => *counter(&mut written.borrow_mut()) += 1,
        Err(kube::Error::Api(refusal)) if refusal.is_already_exists() => written.borrow_mut().unseen.push(name.clone()),
        // The cache was behind. When it catches up, the Target is looked at again.
        Err(kube::Error::Api(refusal)) if refusal.is_conflict() || refusal.is_not_found() => {}
        Err(error) => written.borrow_mut().failures.push(format!("Target {name}: {}", api_failure(&error))),
    };

    let applies = changes.applies.iter().filter_map(|(name, uid)| Some((name, uid, wanted.targets.get(name)?)));
    let apply = async |(name, uid, target): (&Name, &Option<Name>, &crate::wanted::WantedTarget)| {
        let mut body = target.manifest(source, name);
        body["metadata"]["ownerReferences"] = json!([source.as_controller()]);
        let Some(uid) = uid else {
            return record(name, targets.create(&body).await, |written| &mut written.created);
        };
        body["metadata"]["uid"] = json!(uid);
        let key = ObjectKey::new(Kind::Target, source.key.namespace.clone(), name.clone());
        let has_more = shared.cache.snapshot().meta(&key).is_some_and(|live| target.lacks_keys_of(live));
        let update = async {
            if has_more {
                targets.drop_first_keys(name, &body).await?;
            }
            api.patch(name, &PatchParams::apply(&manager).force(), &Patch::Apply(&body)).await.map(drop)
        };
        record(name, update.await, |written| &mut written.updated);
    };
    stream::iter(applies).take_while(|_| go_on()).for_each_concurrent(CONCURRENT_WRITES, |entry| apply(entry)).await;

    let delete = async |(name, uid): &(Name, Name)| {
        let preconditions = Preconditions { uid: Some(uid.to_string()), resource_version: None };
        let result = api.delete(name, &DeleteParams::default().preconditions(preconditions)).await.map(drop);
        record(name, result, |written| &mut written.deleted);
    };
    stream::iter(&changes.deletes)
        .take_while(|_| go_on())
        .for_each_concurrent(CONCURRENT_WRITES, |entry| delete(entry))
        .await;
    written.take()
}

struct Targets<'a> {
    client: &'a Client,
    namespace: &'a str,
    manager: &'a str,
}

impl Targets<'_> {
    fn request(&self) -> Request {
        Request::new(DynamicObject::url_path(&Kind::Target.api_resource(), Some(self.namespace)))
    }

    /// A plain create costs the API server half of what an apply does.
    async fn create(&self, manifest: &Value) -> kube::Result<()> {
        let parameters = PostParams { field_manager: Some(self.manager.to_owned()), ..PostParams::default() };
        let request = self.request().create(&parameters, manifest.to_string().into_bytes());
        self.client.request::<IgnoredAny>(request.map_err(kube::Error::BuildRequest)?).await.map(drop)
    }

    /// An apply removes only what an earlier apply set. This removes the labels and annotations that
    /// the Target was created with and `manifest` lacks, and leaves those of users.
    async fn drop_first_keys(&self, name: &str, manifest: &Value) -> kube::Result<()> {
        let request = self.request().get_metadata(name, &kube::api::GetParams::default());
        let live: Value = self.client.request(request.map_err(kube::Error::BuildRequest)?).await?;
        let entries = live["metadata"]["managedFields"].as_array().into_iter().flatten();
        let mut metadata = json!({});
        for entry in entries.filter(|entry| entry["manager"] == self.manager && entry["operation"] == "Update") {
            for part in ["labels", "annotations"] {
                let owned = entry["fieldsV1"]["f:metadata"][format!("f:{part}")].as_object().into_iter().flatten();
                let owned = owned.filter_map(|(field, _)| field.strip_prefix("f:"));
                owned
                    .filter(|key| manifest["metadata"][part].get(key).is_none())
                    .for_each(|key| metadata[part][key] = Value::Null);
            }
        }
        if metadata == json!({}) {
            return Ok(());
        }
        metadata["uid"] = manifest["metadata"]["uid"].clone();
        let parameters = PatchParams { field_manager: Some(self.manager.to_owned()), ..PatchParams::default() };
        let request = self.request().patch(name, &parameters, &Patch::Merge(json!({"metadata": metadata})));
        self.client.request::<IgnoredAny>(request.map_err(kube::Error::BuildRequest)?).await.map(drop)
    }
}
