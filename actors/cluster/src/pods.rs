//! Reads from a Cluster's pods how to reach each, and what it was started with.

use std::{collections::BTreeMap, sync::Arc};

use fleet_collector::{Access, Equipment, Identity, certificates};
use fleet_watcher::{Meta, Namespace, Object, PodInfo, StatefulSetInfo};

use crate::{
    Life, PodState,
    certificates::{Role, Scene},
    listeners, names,
};

/// The annotations of the pod template.
pub const CERTIFICATES_DIGEST: &str = "operator.gnmic.dev/certificates-digest";
pub const API_TRUST: &str = "operator.gnmic.dev/api-certificates";
pub const EQUIPMENT: &str = "operator.gnmic.dev/equipment";

/// Only our StatefulSet's pods are sent passwords.
pub fn of<'a>(
    stateful_set: Option<&'a Object<StatefulSetInfo>>,
    namespace: &'a Namespace,
) -> impl Iterator<Item = &'a Object<PodInfo>> {
    let pods = namespace.pods.values().map(|pod| &**pod);
    pods.filter(move |pod| stateful_set.is_some_and(|set| pod.meta.is_controlled_by(&set.meta.uid)))
}

/// The Secret with the API certificate of a pod that the Go operator made with `api.tls`.
pub fn inherited_secret(meta: &Meta, pod: &PodInfo) -> Option<String> {
    pod.inherited.iter().any(|part| part == Role::Api.volume()).then(|| format!("{}-tls", meta.name))
}

fn inherited_equipment(pod: &PodInfo) -> Equipment {
    let has = |name| pod.inherited.iter().any(|part| part == name);
    Equipment {
        client_certificate: has(Role::Client.volume()).then(|| Role::Client.folder().to_owned()),
        device_ca: has("client-ca-bundle").then(|| Role::Client.ca_file()),
        relay: None,
        tunnel: has(listeners::TUNNEL),
    }
}

/// Every pod that should exist or still does.
pub fn states<'a>(
    pods: impl Iterator<Item = &'a Object<PodInfo>>,
    scene: Scene<'_>,
    identities: &BTreeMap<String, Arc<Identity>>,
    inherited_identity: Option<&Arc<Identity>>,
) -> BTreeMap<usize, PodState> {
    let (cluster, current_trust) = (&scene.cluster.key, scene.api_trust());
    let absent = (0..usize::from(scene.spec.replicas))
        .map(|ordinal| (ordinal, PodState::Down("the pod does not exist".to_owned())));
    let existing = pods.filter_map(|Object { meta, content }| {
        let info = content.as_ref().ok()?;
        let name =
            format!("{}.{}.{}.svc.{}", meta.name, names::workload(&cluster.name), cluster.namespace, scene.domain);
        let access = match (meta.annotations.get(API_TRUST), inherited_secret(meta, info)) {
            (Some(trust), _) => Some((
                [trust, &current_trust].join("\n"),
                meta.annotations.get(CERTIFICATES_DIGEST).and_then(|digest| identities.get(digest)),
            )),
            (None, secret) => secret.map(|secret| (scene.trust_in(&secret), inherited_identity)),
        };
        let access = access.map(|(pem, identity)| Access {
            name,
            trusted: certificates(pem.as_bytes()),
            identity: identity.cloned(),
        });
        let declared = meta.annotations.get(EQUIPMENT).and_then(|it| serde_json::from_str(it).ok());
        let mut equipment = declared.unwrap_or_else(|| inherited_equipment(info));
        equipment.relay.take_if(|_| !info.relaying);
        let state = match (info.endpoint, &info.waiting) {
            (Some(address), _) => PodState::Up {
                life: Life {
                    address: address.into(),
                    uid: meta.uid.clone(),
                    restarts: info.restarts,
                    after_kill: info.killed,
                },
                access: access.map(Arc::new),
                equipment,
            },
            (None, Some(reason)) => PodState::Down(format!("the pod is not running ({reason})")),
            (None, None) => PodState::Down("the pod is not running".to_owned()),
        };
        Some((names::ordinal(&meta.name)?, state))
    });
    absent.chain(existing).collect()
}
