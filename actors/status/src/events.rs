//! Kubernetes Events.

use fleet_resources::{
    ObjectId,
    condition::MESSAGE_BYTES,
    text::{api_failure, clip, digest},
};
use k8s_openapi::api::core::v1::ObjectReference;
use kube::runtime::events::{Event, EventType, Recorder};

/// An Event to publish.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Notice {
    pub object: ObjectId,
    pub warning: bool,
    pub reason: String,
    pub message: String,
}

/// Publishes one Event. Replicas that stand by run no Status writer, and call this themselves.
pub async fn publish(recorder: Recorder, Notice { object, warning, reason, message }: Notice) {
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
        reason,
        note: Some(clip(&message, MESSAGE_BYTES)),
        secondary: None,
    };
    if let Err(error) = recorder.publish(&event, &regarding).await {
        tracing::warn!(object = %object.key, cause = api_failure(&error), "cannot publish an Event");
    }
}
