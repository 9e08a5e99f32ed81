//! What all the Pipelines of a Cluster ask of it, taken together.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use fleet_collector::{NO_ADDRESS, instrument_outputs};
use fleet_model::{
    Name, PluginKey, SubscriptionKey, TargetKey,
    assignment::{DesiredTarget, Policy},
    changed_keys,
    cluster::PipelineNeeds,
    config::{RELAY_OUTPUT, SharedConfig},
    health::{PolicyBlocker, PolicyStates, TunnelPolicyStats},
    plan::{Connection, PipelineConfig, PipelineId, Plan, SelectedPolicy},
};
use fleet_resources::intern;

#[derive(Default)]
struct PipelineEntry {
    plan: Plan,
    subscriptions: Arc<[SubscriptionKey]>,
    /// Whether the Pipeline's spec cannot be read, so that this entry was made from what the pods run.
    is_kept: bool,
}

struct Selected {
    /// This is from the plan that changed it last. Resolvers run at their own pace, and that one is ahead.
    connection: Connection,
    pipelines: Vec<PipelineId>,
}

pub struct MergedPlans {
    namespace: Name,
    entries: BTreeMap<PipelineId, PipelineEntry>,
    targets: HashMap<TargetKey, Selected>,
    changed_targets: BTreeSet<TargetKey>,
    /// Whether anything but Targets has changed.
    config_changed: bool,
}

/// One Pipeline's part of what the pods run. A `prometheus` Output without a port is left out.
pub fn config_for_pods(
    config: &PipelineConfig,
    ports: &BTreeMap<PluginKey, Option<u16>>,
    serves_gnmi: bool,
) -> SharedConfig {
    let mut shared = config.shared.clone();
    for subscription in shared.subscriptions.values_mut().filter(|_| serves_gnmi && !config.filtered) {
        subscription.outputs.push(RELAY_OUTPUT.into());
    }
    for scrape in &config.scrapes {
        if let (Some(output), Some(Some(port))) = (shared.outputs.get_mut(&scrape.key), ports.get(&scrape.key)) {
            output.set("listen", format!(":{port}"));
        } else {
            shared.outputs.remove(&scrape.key);
        }
    }
    instrument_outputs(&mut shared);
    shared
}

/// The connection that a Target gets when `plan` has changed it. With none, the Target keeps the one that it has.
fn shared_connection<'a>(
    target: &str,
    plan: &'a Plan,
    others: &(impl Iterator<Item = &'a Plan> + Clone),
) -> Option<&'a Connection> {
    let resolved = |plan: &'a Plan| plan.targets.get(target).filter(|it| **it != Connection::KeepExisting);
    // A Pipeline that is newer than a profile's fault has no last good version of it, where another one may.
    let Some(proposed) = resolved(plan).or_else(|| others.clone().find_map(resolved)) else {
        return plan.targets.get(target);
    };
    // The last Pipeline to accept a change brings it in. One that holds a change back still gets a rotated password.
    let is_awaited = others.clone().filter(|other| other.tries_first).filter_map(resolved).any(|it| it != proposed);
    (!is_awaited || plan.with_kept_profile.contains_key(target)).then_some(proposed)
}

impl MergedPlans {
    pub fn new(namespace: Name) -> Self {
        Self {
            namespace,
            entries: BTreeMap::new(),
            targets: HashMap::new(),
            changed_targets: BTreeSet::new(),
            config_changed: true,
        }
    }

    /// Replaces or removes one Pipeline's plan, at the cost of what differs.
    pub fn set(&mut self, pipeline: &PipelineId, plan: Option<Plan>) {
        let entry = plan.map(|plan| {
            let subscriptions = plan.pipeline.shared.subscriptions.keys().cloned().collect();
            PipelineEntry { plan, subscriptions, is_kept: false }
        });
        self.replace(pipeline, entry);
    }

    /// Stands in for the plan of a Pipeline that cannot be read, with the streams that the pods have of it.
    pub(crate) fn keep<'a>(
        &mut self,
        pipeline: &PipelineId,
        streams: impl Iterator<Item = (&'a TargetKey, &'a SubscriptionKey)>,
    ) {
        let mut plan = Plan::default();
        let mut subscriptions = BTreeSet::new();
        for (target, subscription) in
            streams.filter(|(_, subscription)| subscription.pipeline() == Some(&pipeline.name))
        {
            let connection = self.targets.get(target).map_or(Connection::KeepExisting, |it| it.connection.clone());
            plan.targets.extend(target.target_name().map(|name| (intern(name), connection)));
            subscriptions.insert(subscription.clone());
        }
        self.replace(
            pipeline,
            Some(PipelineEntry { plan, subscriptions: subscriptions.into_iter().collect(), is_kept: true }),
        );
    }

    fn replace(&mut self, pipeline: &PipelineId, entry: Option<PipelineEntry>) {
        let old = self.entries.remove(pipeline);
        self.config_changed |= old.as_ref().zip(entry.as_ref()).is_none_or(|(old, new)| {
            let same_config =
                Arc::ptr_eq(&old.plan.pipeline, &new.plan.pipeline) || old.plan.pipeline == new.plan.pipeline;
            !same_config
                || old.is_kept
                || old.plan.files != new.plan.files
                || old.plan.ambiguities != new.plan.ambiguities
        });
        let old = old.unwrap_or_default();
        let nothing = PipelineEntry::default();
        let new = entry.as_ref().unwrap_or(&nothing);
        for name in changed_keys(&old.plan.targets, &new.plan.targets) {
            self.select(pipeline, name, &new.plan);
        }
        let reweighed: Vec<_> = changed_keys(&old.plan.weights, &new.plan.weights).map(|name| self.key(name)).collect();
        self.changed_targets.extend(reweighed);
        if new.subscriptions != old.subscriptions {
            let keys: Vec<_> = new.plan.targets.keys().map(|name| self.key(name)).collect();
            self.changed_targets.extend(keys);
        }
        self.entries.extend(entry.map(|entry| (pipeline.clone(), entry)));
    }

    fn select(&mut self, pipeline: &PipelineId, target: &str, plan: &Plan) {
        let key = self.key(target);
        let earlier = self.targets.remove(&key);
        let mut pipelines = earlier.as_ref().map(|selected| selected.pipelines.clone()).unwrap_or_default();
        pipelines.retain(|other| other != pipeline);
        if plan.targets.contains_key(target) {
            pipelines.reserve_exact(1);
            pipelines.push(pipeline.clone());
        }
        let others = pipelines.iter().filter_map(|other| self.plan(other));
        let connection = shared_connection(target, plan, &others);
        let connection = connection.cloned().or(earlier.map(|selected| selected.connection));
        if let Some(connection) = connection.filter(|_| !pipelines.is_empty()) {
            self.targets.insert(key.clone(), Selected { connection, pipelines });
        }
        self.changed_targets.insert(key);
    }

    /// There is one copy of a key's text, however many maps hold it.
    pub(crate) fn key(&self, target: &str) -> TargetKey {
        intern(TargetKey::new(&self.namespace, target).as_str()).into()
    }

    pub(crate) fn has_plan(&self, pipeline: &PipelineId) -> bool {
        self.entries.contains_key(pipeline)
    }

    pub(crate) fn plan(&self, pipeline: &PipelineId) -> Option<&Plan> {
        self.entries.get(pipeline).map(|entry| &entry.plan)
    }

    pub(crate) fn plans(&self) -> impl Iterator<Item = (&PipelineId, &Plan)> {
        self.entries.iter().map(|(pipeline, entry)| (pipeline, &entry.plan))
    }

    pub(crate) fn pipelines(&self) -> impl Iterator<Item = &Name> {
        self.entries.keys().map(|pipeline| &pipeline.name)
    }

    pub(crate) fn kept(&self) -> impl Iterator<Item = &PipelineId> {
        self.entries.iter().filter(|(_, entry)| entry.is_kept).map(|(pipeline, _)| pipeline)
    }

    /// The Targets that changed since the last call.
    pub(crate) fn take_changed_targets(&mut self) -> BTreeSet<TargetKey> {
        std::mem::take(&mut self.changed_targets)
    }

    /// Whether anything but Targets changed since the last call.
    pub(crate) fn take_config_changed(&mut self) -> bool {
        std::mem::take(&mut self.config_changed)
    }

    /// Every Target that a Pipeline selects, in no order.
    pub fn keys(&self) -> impl ExactSizeIterator<Item = &TargetKey> {
        self.targets.keys()
    }

    /// There is none if no Pipeline wants a stream from the Target.
    pub fn target(&self, key: &TargetKey) -> Option<DesiredTarget> {
        let selected = self.targets.get(key)?;
        let lists = selected
            .pipelines
            .iter()
            .filter_map(|pipeline| self.entries.get(pipeline))
            .map(|it| Arc::clone(&it.subscriptions));
        let unite = |left: Arc<[_]>, right: Arc<[_]>| {
            left.iter().chain(&*right).collect::<BTreeSet<_>>().into_iter().cloned().collect()
        };
        let subscriptions = lists.reduce(unite).filter(|subscriptions| !subscriptions.is_empty())?;
        Some(DesiredTarget { connection: selected.connection.clone(), subscriptions, last_known: None })
    }

    /// The weight that a Target gives itself.
    pub(crate) fn weight(&self, key: &TargetKey) -> Option<u32> {
        let name = key.target_name()?;
        let mut entries = self.targets.get(key)?.pipelines.iter().filter_map(|pipeline| self.entries.get(pipeline));
        entries.find_map(|entry| entry.plan.weights.get(name).copied())
    }

    fn configs(&self) -> impl Iterator<Item = &PipelineConfig> {
        self.entries.values().map(|entry| &*entry.plan.pipeline)
    }

    /// What every pod runs.
    pub fn shared_config(&self, ports: &BTreeMap<PluginKey, Option<u16>>, serves_gnmi: bool) -> SharedConfig {
        let mut merged = SharedConfig::default();
        for config in self.configs() {
            merged.extend(config_for_pods(config, ports, serves_gnmi));
        }
        merged
    }

    /// Each policy gets the Subscriptions of all Pipelines that select it.
    pub fn policies(&self) -> Arc<[Policy]> {
        let mut merged = BTreeMap::<&Name, (&SelectedPolicy, BTreeSet<SubscriptionKey>)>::new();
        for entry in self.entries.values() {
            for policy in &entry.plan.pipeline.policies {
                let (_, subscriptions) = merged.entry(&policy.name).or_insert((policy, BTreeSet::new()));
                subscriptions.extend(entry.subscriptions.iter().cloned());
            }
        }
        let policies = merged.into_values().map(|(SelectedPolicy { name, pattern, settings }, subscriptions)| {
            let resolved = |settings| Connection::new(NO_ADDRESS.into(), settings);
            let connection = settings.clone().map_or(Connection::KeepExisting, resolved);
            let target =
                DesiredTarget { connection, subscriptions: subscriptions.into_iter().collect(), last_known: None };
            Policy { name: name.clone(), pattern: pattern.clone(), target }
        });
        policies.collect()
    }

    /// The selected policies with what is in their way, before any device is counted.
    pub(crate) fn policy_states(&self, cluster: &Name, has_tunnel: bool) -> PolicyStates {
        let states = self.configs().flat_map(|config| &config.policies).map(|policy| {
            let blocker = if has_tunnel {
                policy.settings.clone().err().map(PolicyBlocker::ResourcesUnresolved)
            } else {
                Some(PolicyBlocker::ClusterMissingTunnel(cluster.clone()))
            };
            (policy.name.clone(), TunnelPolicyStats { blocker, ..TunnelPolicyStats::default() })
        });
        states.collect()
    }

    pub fn needs(&self) -> PipelineNeeds {
        let plans = || self.entries.values().map(|entry| &entry.plan);
        let distinct =
            |names: fn(&PipelineConfig) -> &[Name]| self.configs().flat_map(names).collect::<BTreeSet<_>>().len();
        let ambiguities: BTreeSet<_> = plans().flat_map(|plan| plan.ambiguities.iter().cloned()).collect();
        let filtered = self.entries.iter().filter(|(_, entry)| entry.plan.pipeline.filtered);
        PipelineNeeds {
            scrapes: self.configs().flat_map(|config| config.scrapes.iter().cloned()).collect(),
            files: plans().flat_map(|plan| BTreeMap::clone(&plan.files)).collect(),
            ambiguities: ambiguities.into_iter().collect(),
            filtered: filtered.map(|(pipeline, _)| pipeline.name.clone()).collect(),
            kept: self.kept().map(|pipeline| pipeline.name.clone()).collect(),
            pipelines: self.entries.len() - self.kept().count(),
            subscriptions: distinct(|config| &config.subscriptions),
            inputs: distinct(|config| &config.inputs),
            outputs: distinct(|config| &config.outputs),
        }
    }
}

#[cfg(test)]
mod tests {
    use fleet_model::{Uid, config::Settings};
    use rstest::rstest;

    use super::*;

    #[derive(Clone, Copy, PartialEq)]
    enum Stance {
        Immediate,
        Accepts,
        Holds,
    }
    use Stance::{Accepts, Holds, Immediate};

    /// Each step is a Pipeline's new plan, with its version of the profile, and the version that the device then has.
    #[rstest]
    #[case::both_accept(&[("a", Accepts, "new", "old"), ("b", Holds, "old", "old"), ("b", Accepts, "new", "new")])]
    #[case::one_tries_nothing(&[("a", Immediate, "new", "old"), ("b", Holds, "old", "old")])]
    #[case::none_tries(&[("b", Immediate, "old", "old"), ("a", Immediate, "new", "new")])]
    #[case::taken_back(&[("a", Accepts, "new", "old"), ("b", Holds, "old", "old"), ("a", Holds, "new", "old"), ("b", Accepts, "old", "old"), ("a", Accepts, "old", "old")])]
    #[case::rotated_meanwhile(&[("a", Accepts, "new", "old"), ("b", Holds, "rotated", "rotated"), ("a", Accepts, "new, rotated", "rotated")])]
    fn a_shared_device_gets_a_profile_once_every_pipeline_accepts_it(#[case] steps: &[(&str, Stance, &str, &str)]) {
        let connection = |version: &str| {
            let settings = Settings { encoding: version.into(), ..Settings::default() };
            Connection::new("leaf1:57400".into(), settings.into())
        };
        let mut plans = MergedPlans::new("net".into());
        let start = [("a", Accepts, "old", "old"), ("b", Accepts, "old", "old")];
        for (step, &(pipeline, stance, version, expected)) in start.iter().chain(steps).enumerate() {
            let mut plan = Plan { tries_first: stance != Immediate, ..Plan::default() };
            plan.targets.insert("leaf1".into(), connection(version));
            plan.with_kept_profile.extend((stance == Holds).then(|| (Name::from("leaf1"), ())));
            plans.set(&PipelineId { name: pipeline.into(), uid: Uid::default() }, Some(plan));
            assert_eq!(plans.targets[&plans.key("leaf1")].connection, connection(expected), "at step {step}");
        }
    }
}
