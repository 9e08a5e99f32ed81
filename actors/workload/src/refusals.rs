//! Why a StatefulSet's pods do not exist. Only its Events tell that admission or a quota refuses them.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use fleet_model::Uid;
use k8s_openapi::api::core::v1::Event;
use kube::{Api, Client, api::ListParams};

/// A pod that nothing refuses is back well within this time.
const PATIENCE: Duration = Duration::from_secs(3);
const PERIOD: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Refusals {
    /// When to read the Events next. It is set while a pod is missing.
    pub next_look: Option<Instant>,
    pub latest: Option<Arc<str>>,
}

impl Refusals {
    /// Returns whether the Events should be read now.
    pub fn is_due(&mut self, lacks_a_pod: bool, now: Instant) -> bool {
        if !lacks_a_pod {
            *self = Self::default();
            return false;
        }
        let is_due = *self.next_look.get_or_insert(now + PATIENCE) <= now;
        if is_due {
            self.next_look = Some(now + PERIOD);
        }
        is_due
    }

    /// An Event expires before its cause may, so an answer without one changes nothing.
    pub fn record(&mut self, refusal: Option<Arc<str>>) {
        self.latest = refusal.or(self.latest.take());
    }
}

pub async fn read(client: Client, namespace: &str, stateful_set: &Uid) -> Option<Arc<str>> {
    let selector = format!("involvedObject.uid={},reason=FailedCreate", stateful_set.as_str());
    let listed = Api::<Event>::namespaced(client, namespace).list(&ListParams::default().fields(&selector)).await;
    let events = listed.inspect_err(|error| tracing::warn!(%error, "cannot read why a pod is missing")).ok()?;
    events.into_iter().max_by_key(|event| event.last_timestamp.clone())?.message.map(Arc::from)
}
