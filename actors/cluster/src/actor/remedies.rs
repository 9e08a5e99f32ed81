//! What the Cluster actor does about trouble that its Pushers report.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use actix::{ActorFutureExt, AsyncContext, Context, WrapFuture};
use fleet_collector::Key;
use fleet_pipeline::{Failures, ResolverMail};
use fleet_resources::{Kind, Name, text::api_failure};
use fleet_supervision::{Outbox, Supervised};

use super::ClusterActor;
use crate::{names, owned};

const RESTART_RETRY: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Remedies {
    /// The UID of the pod that was last deleted, by ordinal.
    restarted: BTreeMap<usize, Name>,
    /// What each Pipeline was last told. Dropping its outbox tells it that all is well.
    told: BTreeMap<String, (Outbox<ResolverMail>, Failures)>,
}

impl ClusterActor {
    pub(super) fn remedy(&mut self, context: &mut Context<Self>) {
        self.tell_pipelines();
        let wedged = self.fleet.reports().filter_map(|report| Some((report.ordinal, report.wedged.clone()?)));
        for (ordinal, (uid, culprit)) in wedged.collect::<Vec<_>>() {
            if self.remedies.restarted.insert(ordinal, uid.clone()).as_ref() != Some(&uid) {
                self.restart(ordinal, uid, &culprit, context);
            }
        }
    }

    /// Nothing that the collector's API offers ends its wait for a device.
    fn restart(&self, ordinal: usize, uid: Name, culprit: &str, context: &mut Context<Self>) {
        let (cluster, client) = (self.lasting.id.key.clone(), self.lasting.shared.kubernetes.clone());
        let pod = names::pod(&cluster.name, ordinal);
        self.lasting
            .reporter
            .warn("CollectorBlocked", format!("Restarting {pod}, which the device of {culprit} has blocked"));
        let deletion = async move { owned::delete(&client, &cluster.namespace, Kind::Pod, &pod, &uid).await };
        context.spawn(deletion.into_actor(self).map(move |result, _, context| {
            if let Err(error) = result {
                tracing::warn!(cause = api_failure(&error), "cannot restart the pod");
                context.run_later(RESTART_RETRY, move |actor, context| {
                    actor.remedies.restarted.remove(&ordinal);
                    actor.act(context);
                });
            }
        }));
    }

    fn tell_pipelines(&mut self) {
        let mut by_pipeline: BTreeMap<String, BTreeMap<Key, String>> = BTreeMap::new();
        for (key, reason) in self.fleet.reports().flat_map(|report| report.failures.iter()) {
            let Some(pipeline) = key.split('/').nth(1) else { continue };
            by_pipeline.entry(pipeline.to_owned()).or_default().entry(key.clone()).or_insert_with(|| reason.clone());
        }
        self.remedies.told.retain(|pipeline, _| by_pipeline.contains_key(pipeline));
        for (pipeline, failures) in by_pipeline {
            let address = self.lasting.shared.resolvers.address(self.key(Kind::Pipeline, &pipeline));
            let (outbox, told) =
                self.remedies.told.entry(pipeline).or_insert_with(|| (Outbox::new(address), Failures::default()));
            if **told != failures {
                *told = Arc::new(failures);
                outbox.send(ResolverMail::Failures(self.lasting.id.key.name.clone(), Arc::clone(told)));
            }
        }
    }
}
