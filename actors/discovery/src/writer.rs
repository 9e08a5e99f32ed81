//! Writes a source's Targets, and never anyone else's.

use std::cell::RefCell;

use fleet_model::Uid;
use fleet_resources::{Kind, Name, ObjectId, ObjectKey};
use futures::{StreamExt, future::ready, stream};
use kube::{
    Client,
    api::{DeleteParams, DynamicObject, GetParams, Patch, PatchParams, PostParams, Preconditions},
    core::{Request, Resource, request},
};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};

use crate::{
    DiscoveredTargets, SourceContext,
    changes::Changes,
    discovered::DiscoveredTarget,
    outcome::{WriteError, Written},
};

const CONCURRENT_WRITES: usize = 8;
/// So many failures point at the API server, so the remaining writes wait for the next run.
const MAX_FAILURES: usize = 100;

/// Creates and updates first, so that a renamed device is never without a Target.
pub async fn write(
    shared: &SourceContext,
    source: &ObjectId,
    discovered: &DiscoveredTargets,
    changes: &Changes,
) -> Written {
    if changes.adopts
        && let Err(cause) = fleet_apply::check_may_adopt(&shared.kubernetes, source).await
    {
        let failed = |(target, _): &(Name, _)| WriteError { target: target.clone(), cause: cause.clone() };
        return Written { failures: changes.applies.iter().take(1).map(failed).collect(), ..Written::default() };
    }
    let manager = format!("targetsource.operator.gnmic.dev/{}", source.key.name);
    let targets = Targets { client: &shared.kubernetes, namespace: &source.key.namespace, manager: &manager };
    let written = RefCell::new(Written::default());
    let may_continue = || ready(written.borrow().failures.len() < MAX_FAILURES);
    let record = |name: &Name, result: kube::Result<IgnoredAny>, count: &dyn Fn(&mut Written)| {
        let mut written = written.borrow_mut();
        match result {
            Ok(_) => {
                count(&mut written);
                written.accepted.push(name.clone());
            }
            Err(kube::Error::Api(refusal))
                if refusal.is_already_exists() || refusal.is_conflict() || refusal.is_not_found() =>
            {
                written.miscounted.push(name.clone());
            }
            Err(error) => written.failures.push(WriteError { target: name.clone(), cause: error.into() }),
        }
    };

    let applies = changes.applies.iter().filter_map(|(name, uid)| Some((name, uid, &**discovered.targets.get(name)?)));
    let apply = async |(name, uid, target): (&Name, &Option<Uid>, &DiscoveredTarget)| {
        let mut body = target.manifest(source, name);
        body["metadata"]["ownerReferences"] = json!([source.as_controller()]);
        let Some(uid) = uid else {
            return record(name, targets.create(&body).await, &|written| written.created += 1);
        };
        body["metadata"]["uid"] = json!(uid);
        let key = ObjectKey::new(Kind::Target, source.key.namespace.clone(), name.clone());
        let has_extra_keys = shared.cache.snapshot().meta(&key).is_some_and(|live| target.lacks_keys_of(live));
        let update = async {
            if has_extra_keys {
                targets.remove_keys_from_creation(name, &body).await?;
            }
            targets.apply(name, &body).await
        };
        record(name, update.await, &|written| written.updated += 1);
    };
    stream::iter(applies)
        .take_while(|_| may_continue())
        .for_each_concurrent(CONCURRENT_WRITES, |entry| apply(entry))
        .await;

    let delete = async |(name, uid): &(Name, Uid)| {
        record(name, targets.delete(name, uid).await, &|written| written.deleted.push(name.clone()));
    };
    stream::iter(&changes.deletes)
        .take_while(|_| may_continue())
        .for_each_concurrent(CONCURRENT_WRITES, |entry| delete(entry))
        .await;
    written.take()
}

/// Calls for one namespace's Targets. kube's `Api` would create only typed objects, and decode every reply.
struct Targets<'a> {
    client: &'a Client,
    namespace: &'a str,
    manager: &'a str,
}

impl Targets<'_> {
    async fn send<T: DeserializeOwned>(
        &self,
        build: impl FnOnce(Request) -> Result<axum::http::Request<Vec<u8>>, request::Error>,
    ) -> kube::Result<T> {
        let request = build(Request::new(DynamicObject::url_path(&Kind::Target.api_resource(), Some(self.namespace))));
        self.client.request(request.map_err(kube::Error::BuildRequest)?).await
    }

    /// A create costs the API server less than an apply, and never changes a Target that another has made.
    async fn create(&self, manifest: &Value) -> kube::Result<IgnoredAny> {
        let parameters = PostParams { field_manager: Some(self.manager.to_owned()), ..PostParams::default() };
        self.send(|request| request.create(&parameters, manifest.to_string().into_bytes())).await
    }

    async fn apply(&self, name: &str, manifest: &Value) -> kube::Result<IgnoredAny> {
        self.send(|request| {
            request.patch_metadata(name, &PatchParams::apply(self.manager).force(), &Patch::Apply(manifest))
        })
        .await
    }

    async fn delete(&self, name: &str, uid: &Uid) -> kube::Result<IgnoredAny> {
        let preconditions = Preconditions { uid: Some(uid.as_str().to_owned()), resource_version: None };
        self.send(|request| request.delete(name, &DeleteParams::default().preconditions(preconditions))).await
    }

    /// An apply removes only what an earlier apply set. This removes the labels, the annotations and the
    /// suspension that the Target was created with and `manifest` lacks, and leaves those of users.
    async fn remove_keys_from_creation(&self, name: &str, manifest: &Value) -> kube::Result<()> {
        let live: Value = self.send(|request| request.get_metadata(name, &GetParams::default())).await?;
        let entries = live["metadata"]["managedFields"].as_array().into_iter().flatten();
        let mut patch = json!({});
        for entry in entries.filter(|entry| entry["manager"] == self.manager && entry["operation"] == "Update") {
            for part in ["labels", "annotations"] {
                let owned = &entry["fieldsV1"]["f:metadata"][format!("f:{part}")];
                for key in keys_to_remove(owned, &manifest["metadata"][part]) {
                    patch["metadata"][part][key] = Value::Null;
                }
            }
            for key in keys_to_remove(&entry["fieldsV1"]["f:spec"], &manifest["spec"]) {
                patch["spec"][key] = Value::Null;
            }
        }
        if patch == json!({}) {
            return Ok(());
        }
        patch["metadata"]["uid"] = manifest["metadata"]["uid"].clone();
        let parameters = PatchParams { field_manager: Some(self.manager.to_owned()), ..PatchParams::default() };
        self.send::<IgnoredAny>(|request| request.patch(name, &parameters, &Patch::Merge(patch))).await.map(drop)
    }
}

/// The keys that a part of `managedFields` lists and `wanted` lacks.
fn keys_to_remove<'a>(owned: &'a Value, wanted: &'a Value) -> impl Iterator<Item = &'a str> {
    let fields = owned.as_object().into_iter().flatten();
    fields.filter_map(|(field, _)| field.strip_prefix("f:")).filter(|key| wanted.get(key).is_none())
}
