//! Resolves all of a Pipeline but its Targets.

use std::{collections::BTreeMap, sync::Arc};

use fleet_collector::{Flows, Key, Plugin, Subscription};
use fleet_resources::{
    LabelSelector, Name, cluster::ClusterSpec, go_defaults, input::InputSpec, output::OutputSpec,
    pipeline::PipelineSpec, subscription::SubscriptionSpec, text::digest, tunnel_policy::TunnelTargetPolicySpec,
};
use fleet_watcher::{Object, Reader, Stored};

use crate::{
    Environment, Files, Flow, SelectedPolicy,
    plugins::{self, Chain},
    policy,
    profile::{self, Reading},
    subscription,
};

/// Makes the keys of one Pipeline's own copies. Sharing a copy would mix two Pipelines' data.
pub struct Keys(String);

impl Keys {
    pub fn of(&self, name: &str) -> Key {
        format!("{}/{name}", self.0).into()
    }
}

#[derive(Default)]
pub struct Resolved {
    pub flow: Arc<Flow>,
    pub policies: usize,
    /// Of the policies' profiles.
    pub files: Files,
    pub ambiguities: Vec<String>,
    /// Whether a Subscription, and an Input, could run if there were an Output.
    pub has_subscription: bool,
    pub has_input: bool,
    pub problems: Vec<String>,
    /// Values that came from Secrets.
    pub secrets: Vec<String>,
}

struct Builder<'r, 'a> {
    reader: &'r mut Reader<'a>,
    keys: Keys,
    reading: Reading,
    ambiguities: Vec<String>,
    problems: Vec<String>,
    secrets: Vec<String>,
}

pub fn resolve(
    reader: &mut Reader<'_>,
    pipeline: &Name,
    spec: &PipelineSpec,
    environment: &Environment,
    reading: Reading,
) -> Resolved {
    let keys = Keys(format!("{}/{pipeline}", reader.namespace()));
    let mut builder =
        Builder { reader, keys, reading, ambiguities: Vec::new(), problems: Vec::new(), secrets: Vec::new() };
    let mut flow = Flow { pipeline: pipeline.clone(), ..Flow::default() };

    let (selected, subscriptions) = builder.translate(
        &spec.subscription_refs,
        &spec.subscription_selectors,
        |builder, object, spec: &SubscriptionSpec| {
            builder
                .ambiguities
                .extend(spec.mode.is_none().then(|| format!("Subscription \"{}\" lacks a mode", object.meta.name)));
            let default_mode = if reading.go_defaults { go_defaults::MODE } else { subscription::DEFAULT_MODE };
            subscription::translate(builder.reader, &object.meta, spec, default_mode)
        },
    );
    flow.subscriptions = selected;
    builder.add_outputs(spec, environment, &mut flow);
    let (inputs, input_chain) = builder.inputs(spec, &mut flow);
    let mut files = Files::new();
    let policies = builder.add_policies(spec, &mut flow, &mut files);

    let (has_subscription, has_input) = (!subscriptions.is_empty(), !inputs.is_empty());
    // To the collector no outputs means all outputs, so with none nothing may flow at all.
    if !flow.config.outputs.is_empty() {
        // Absent Outputs stay on the list: changing it would restart every stream.
        // The Go operator leaves them out, and its streams must go on.
        let named = spec
            .outputs
            .output_refs
            .iter()
            .filter(|_| !reading.go_defaults)
            .map(String::as_str)
            .chain(flow.outputs.iter().map(|name| &**name));
        let mut outputs: Vec<_> = named.map(|name| builder.keys.of(name)).collect();
        outputs.sort();
        outputs.dedup();
        connect(&mut flow.config, subscriptions, inputs, input_chain, &outputs);
    }
    builder.problems.dedup();
    Resolved {
        flow: Arc::new(flow),
        policies,
        files,
        has_subscription,
        has_input,
        ambiguities: builder.ambiguities,
        problems: builder.problems,
        secrets: builder.secrets,
    }
}

fn connect(
    config: &mut Flows,
    subscriptions: BTreeMap<Key, Subscription>,
    inputs: BTreeMap<Key, Plugin>,
    chain: Chain,
    outputs: &[Key],
) {
    for (key, subscription) in subscriptions {
        config
            .subscriptions
            .insert(key.clone(), Subscription { name: key.to_string(), outputs: outputs.to_vec(), ..subscription });
    }
    config.inputs = inputs;
    for (key, input) in &mut config.inputs {
        input.set("outputs", outputs);
        if input.0.get("type").is_some_and(|type_| type_ == "jetstream") {
            // It names the consumer, in which NATS allows neither character.
            input.0.entry("name").or_insert_with(|| key.replace('/', "__").replace('.', "_").into());
        }
    }
    attach(chain, &mut config.inputs, &mut config.processors);
}

fn attach(chain: Chain, plugins: &mut BTreeMap<Key, Plugin>, processors: &mut BTreeMap<Key, Plugin>) {
    if !plugins.is_empty() && !chain.order.is_empty() {
        // An edited processor then starts them anew, which is the only way to learn that it is broken.
        let version = digest(serde_json::json!(chain.processors).to_string(), 16);
        for plugin in plugins.values_mut() {
            plugin.set("_processors", &version);
            plugin.set(Plugin::PROCESSORS, &chain.order);
        }
        processors.extend(chain.processors);
    }
}

impl Builder<'_, '_> {
    /// The names of all selected objects, and the translations of the usable ones.
    fn translate<T: Stored, R>(
        &mut self,
        names: &[String],
        selectors: &[LabelSelector],
        mut translate: impl FnMut(&mut Self, &Object<T>, &T) -> Result<R, String>,
    ) -> (Vec<Name>, BTreeMap<Key, R>) {
        let selection = self.reader.select::<T>(names, selectors);
        self.problems.extend(selection.dangling);
        let mut usable = BTreeMap::new();
        for (name, object) in &selection.found {
            let attributed = |problem| format!("{} \"{name}\": {problem}", T::KIND);
            match object.read().and_then(|spec| translate(self, object, spec).map_err(attributed)) {
                Ok(translated) => drop(usable.insert(self.keys.of(name), translated)),
                Err(problem) => self.problems.push(problem),
            }
        }
        (selection.found.into_keys().cloned().collect(), usable)
    }

    fn chain(&mut self, names: &[String], selectors: &[LabelSelector], filtered: &str) -> Option<Chain> {
        let chain = plugins::chain(self.reader, &self.keys, names, selectors);
        let explain = |problem| format!("{problem}, so the {filtered} are held back");
        chain.map_err(|problems| self.problems.extend(problems.into_iter().map(explain))).ok()
    }

    fn add_outputs(&mut self, spec: &PipelineSpec, environment: &Environment, flow: &mut Flow) {
        let selection = &spec.outputs;
        let chain = self.chain(&selection.processor_refs, &selection.processor_selectors, "Outputs");
        let filtered = chain.as_ref().is_none_or(|chain| !chain.order.is_empty());
        let cluster = self.reader.get::<ClusterSpec>(&spec.cluster_ref).and_then(Object::read).ok();
        let around = plugins::Surroundings { domain: &environment.cluster_domain, cluster, filtered };
        let (selected, outputs) = self.translate(
            &selection.output_refs,
            &selection.output_selectors,
            |builder, object, output: &OutputSpec| {
                // A held-back Output keeps its Service, whose address scrapers know.
                flow.scrapes.extend(plugins::scrape(&builder.keys, object, output)?);
                plugins::output(builder.reader, output, &around, &mut builder.secrets)
            },
        );
        (flow.outputs, flow.filtered) = (selected, filtered);
        if let Some(mut chain) = chain {
            if !spec.labels.is_empty() {
                let key = self.keys.of("_labels");
                chain.order.insert(0, key.clone());
                chain.processors.insert(key, plugins::labeller(&spec.labels));
            }
            flow.config.outputs = outputs;
            attach(chain, &mut flow.config.outputs, &mut flow.config.processors);
        }
    }

    /// Returns how many are selected.
    fn add_policies(&mut self, spec: &PipelineSpec, flow: &mut Flow, files: &mut Files) -> usize {
        let (selected, _) = self.translate(
            &spec.tunnel_target_policy_refs,
            &spec.tunnel_target_policy_selectors,
            |builder, object, spec: &TunnelTargetPolicySpec| {
                let (pattern, profile) =
                    (spec.pattern()?, profile::resolve(builder.reader, &spec.profile, builder.reading));
                let settings = profile.and_then(|profile| {
                    files.extend(profile.files);
                    builder.ambiguities.extend(profile.ambiguity);
                    policy::check(&spec.profile, &profile.settings).map(|()| profile.settings)
                });
                flow.policies.push(SelectedPolicy {
                    name: object.meta.name.clone(),
                    pattern,
                    settings: settings.clone(),
                });
                settings
            },
        );
        selected.len()
    }

    fn inputs(&mut self, spec: &PipelineSpec, flow: &mut Flow) -> (BTreeMap<Key, Plugin>, Chain) {
        let selection = &spec.inputs;
        let chain = self.chain(&selection.processor_refs, &selection.processor_selectors, "Inputs");
        let filtered = chain.as_ref().is_some_and(|chain| !chain.order.is_empty());
        let (selected, inputs) =
            self.translate(&selection.input_refs, &selection.input_selectors, |builder, _, input: &InputSpec| {
                plugins::input(builder.reader, input, filtered, &mut builder.secrets)
            });
        flow.inputs = selected;
        chain.map(|chain| (inputs, chain)).unwrap_or_default()
    }
}
