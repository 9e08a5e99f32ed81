//! Reads from a Cluster's pods how to reach each, and what it was started with.

use std::{collections::BTreeMap, sync::Arc};

use fleet_collector::{Access, Equipment, Identity, certificates};
use fleet_watcher::{Namespace, Object, PodInfo, StatefulSetInfo};

use crate::{Life, PodState, certificates::Scene, names};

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

/// Every pod that should exist or still does.
pub fn states<'a>(
    pods: impl Iterator<Item = &'a Object<PodInfo>>,
    scene: Scene<'_>,
    identity: Option<&Arc<Identity>>,
) -> BTreeMap<usize, PodState> {
    let (cluster, current_trust) = (&scene.cluster.key, scene.api_trust());
    let absent = (0..usize::from(scene.spec.replicas))
        .map(|ordinal| (ordinal, PodState::Down("the pod does not exist".to_owned())));
    let existing = pods.filter_map(|Object { meta, content }| {
        let info = content.as_ref().ok()?;
        let access = meta.annotations.get(API_TRUST).map(|trust| Access {
            name: format!(
                "{}.{}.{}.svc.{}",
                meta.name,
                names::workload(&cluster.name),
                cluster.namespace,
                scene.domain
            ),
            trusted: [trust, &current_trust].map(|pem| certificates(pem.as_bytes())).concat(),
            identity: identity.cloned(),
        });
        let mut equipment: Equipment =
            meta.annotations.get(EQUIPMENT).and_then(|it| serde_json::from_str(it).ok()).unwrap_or_default();
        equipment.relay.take_if(|_| !info.relaying);
        let state = match (info.endpoint, &info.waiting) {
            (Some(address), _) => PodState::Up {
                life: Life { address: address.into(), uid: meta.uid.clone(), restarts: info.restarts },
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
