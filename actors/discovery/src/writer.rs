//! Writes a source's Targets, and never anyone else's.

use std::cell::RefCell;

use fleet_resources::{Kind, Name, ObjectId, text::api_failure};
use fleet_watcher::Raw;
use futures::{StreamExt, future::ready, stream};
use kube::{
    Api, Client,
    api::{DeleteParams, Patch, PatchParams, Preconditions},
};
use serde_json::json;

use crate::{Wanted, changes::Changes};

const CONCURRENT_WRITES: usize = 8;
/// After this many the API server is unwell, and the rest waits for the next run.
const MAX_FAILURES: usize = 100;

#[derive(Debug, Default)]
pub struct Written {
    pub created: usize,
    pub updated: usize,
    pub deleted: usize,
    /// One sentence for each write that failed.
    pub failures: Vec<String>,
}

/// Creates and updates first, so that a renamed device is never without a Target.
pub async fn write(client: &Client, source: &ObjectId, wanted: &Wanted, changes: &Changes) -> Written {
    let api = Api::<Raw<true>>::namespaced_with(client.clone(), &source.key.namespace, &Kind::Target.api_resource());
    let manager = PatchParams::apply(&format!("targetsource.operator.gnmic.dev/{}", source.key.name)).force();
    let written = RefCell::new(Written::default());
    let go_on = || ready(written.borrow().failures.len() < MAX_FAILURES);
    let record = |name: &Name, result: kube::Result<()>, counter: fn(&mut Written) -> &mut usize| match result {
        Ok(()) => *counter(&mut written.borrow_mut()) += 1,
        // The cache was behind. When it catches up, the Target is looked at again.
        Err(kube::Error::Api(refusal)) if refusal.is_conflict() || refusal.is_not_found() => {}
        Err(error) => written.borrow_mut().failures.push(format!("Target {name}: {}", api_failure(&error))),
    };

    let applies = changes.applies.iter().filter_map(|(name, uid)| Some((name, uid, wanted.targets.get(name)?)));
    let apply = async |(name, uid, target): (&Name, &Option<Name>, &crate::wanted::WantedTarget)| {
        let mut body = target.manifest(source, name);
        body["metadata"]["ownerReferences"] = json!([source.as_controller()]);
        match uid {
            Some(uid) => body["metadata"]["uid"] = json!(uid),
            // No stored Target has this version, so the apply can create but cannot take over.
            None => body["metadata"]["resourceVersion"] = json!("1"),
        }
        let result = api.patch(name, &manager, &Patch::Apply(body)).await.map(drop);
        record(
            name,
            result,
            if uid.is_some() { |written| &mut written.updated } else { |written| &mut written.created },
        );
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
