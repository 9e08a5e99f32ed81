//! Kubernetes Events.

use fleet_resources::{
    ObjectId,
    condition::MESSAGE_BYTES,
    text::{api_failure, clip, digest},
};
use k8s_openapi::api::core::v1::ObjectReference;
use kube::{
    core::Status,
    runtime::events::{Event, EventType, Recorder},
};

/// An Event to publish.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Notice {
    pub object: ObjectId,
    pub warning: bool,
    pub reason: String,
    pub message: String,
}

/// What the API server has shown of an Event's namespace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NamespaceState {
    Active,
    /// It is being deleted, or is gone.
    Terminating,
}

/// Publishes one Event, and logs it unless its namespace is being deleted. Replicas that stand by run no
/// Status writer, and call this themselves.
pub async fn publish(recorder: Recorder, Notice { object, warning, reason, message }: Notice) -> NamespaceState {
    let resource = object.key.kind.api_resource();
    let regarding = ObjectReference {
        api_version: Some(resource.api_version),
        kind: Some(resource.kind),
        namespace: object.key.kind.is_namespaced().then(|| object.key.namespace.to_string()),
        name: Some(object.key.name.to_string()),
        uid: Some(object.uid.to_string()),
        ..ObjectReference::default()
    };
    let event = Event {
        type_: if warning { EventType::Warning } else { EventType::Normal },
        // The recorder folds Events with one reason and action into a series, and keeps the first note.
        action: format!("{reason}/{}", digest(&message, 8)),
        reason: reason.clone(),
        note: Some(clip(&message, MESSAGE_BYTES)),
        secondary: None,
    };
    match recorder.publish(&event, &regarding).await {
        Ok(()) => {}
        Err(kube::Error::Api(refusal)) if is_about_deletion(&refusal) => return NamespaceState::Terminating,
        Err(error) => tracing::warn!(object = %object.key, cause = api_failure(&error), "cannot publish an Event"),
    }
    let (kind, namespace, object) = (object.key.kind.as_str(), &*object.key.namespace, &*object.key.name);
    if warning {
        tracing::warn!(kind, namespace, object, reason, detail = message);
    } else {
        tracing::info!(kind, namespace, object, reason, detail = message);
    }
    NamespaceState::Active
}

fn is_about_deletion(refusal: &Status) -> bool {
    refusal.details.as_ref().is_some_and(|details| {
        let is_gone = refusal.is_not_found() && details.kind == "namespaces";
        is_gone || details.causes.iter().any(|cause| cause.reason == "NamespaceTerminating")
    })
}
