//! Reads a pod that the Go operator made. It lacks our annotations, so its volumes and ports must tell.

use fleet_model::pod::PodCapabilities;
use fleet_watcher::{Meta, PodInfo};

use crate::{certificates::Role, names};

pub fn is_inherited(pod: &Meta) -> bool {
    pod.annotations.get(names::CONFIG_DIGEST).is_none()
}

fn has_volume(pod: &PodInfo, name: &str) -> bool {
    pod.volumes.iter().any(|volume| volume == name)
}

/// The Secret with the pod's API certificate, if it was made with `api.tls`.
pub fn api_secret(meta: &Meta, pod: &PodInfo) -> Option<String> {
    (is_inherited(meta) && has_volume(pod, Role::Api.volume())).then(|| format!("{}-tls", meta.name))
}

pub fn capabilities(pod: &PodInfo) -> PodCapabilities {
    PodCapabilities {
        client_certificate: has_volume(pod, Role::Client.volume()).then(|| Role::Client.folder().to_owned()),
        device_ca: has_volume(pod, "client-ca-bundle").then(|| Role::Client.ca_file()),
        tunnel: pod.containers.values().any(|container| container.ports.contains_key(names::TUNNEL_PORT)),
        made_by_go_operator: true,
        ..PodCapabilities::default()
    }
}
