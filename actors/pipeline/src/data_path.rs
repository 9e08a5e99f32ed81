//! Resolves all of a Pipeline but its Targets: what is collected, how it is processed and where it goes.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use fleet_model::{
    PipelineKey, PluginKey, SubscriptionKey,
    config::{Plugin, Secret, SharedConfig, Subscription},
    health::{Cause, Fault},
    mask::secrets_in,
    plan::{DialOutPattern, Files, PipelineConfig, SelectedPolicy},
};
use fleet_resources::{
    Kind, Name, cluster::ClusterSpec, input::InputSpec, output::OutputSpec, pipeline::PipelineSpec,
    subscription::SubscriptionSpec, tunnel_policy::TunnelTargetPolicySpec,
};
use fleet_watcher::{Object, ReadError, Reader, Stored};
use serde_json::json;

use crate::{
    Environment, inputs,
    keys::KeyMaker,
    plugins::{self, OutputInputs},
    problem::{Locate, Problem},
    processors::Chain,
    profile::{self, ProfileDefaults},
    scrape,
    selection::Selection,
    subscription,
};

#[derive(Default)]
pub struct DataPath {
    pub config: Arc<PipelineConfig>,
    pub selected_policies: usize,
    /// The TLS files of the policies' profiles.
    pub files: Files,
    pub ambiguities: Vec<String>,
    /// Whether a Subscription could run if there were an Output.
    pub has_subscription: bool,
    /// Whether an Input could run if there were an Output.
    pub has_input: bool,
    pub problems: Vec<Problem>,
    /// Every Output that is named or selected.
    pub output_keys: Vec<PluginKey>,
    /// Why each of those that cannot do its job is so.
    pub output_problems: BTreeMap<PluginKey, Problem>,
    pub warnings: Vec<String>,
    /// The values that came from Secrets, which must be kept out of status.
    pub secrets: Vec<String>,
}

impl DataPath {
    pub fn resolve(
        reader: &mut Reader<'_>,
        pipeline: &Name,
        spec: &PipelineSpec,
        environment: &Environment,
        defaults: ProfileDefaults,
    ) -> Self {
        let keys = KeyMaker { namespace: reader.namespace().clone(), pipeline: pipeline.clone() };
        let mut builder = Builder {
            reader,
            spec,
            environment,
            defaults,
            keys,
            config: PipelineConfig::default(),
            result: Self::default(),
        };
        let subscriptions = builder.subscriptions();
        builder.add_outputs();
        let (inputs, input_chain) = builder.inputs();
        builder.add_policies();

        builder.result.has_subscription = !subscriptions.is_empty();
        builder.result.has_input = !inputs.is_empty();
        // To the collector no outputs means all outputs, so with none nothing may flow at all.
        if !builder.config.shared.outputs.is_empty() {
            let outputs = builder.output_keys();
            add_subscriptions(&mut builder.config.shared, subscriptions, &outputs);
            add_inputs(&mut builder.config.shared, inputs, input_chain, &outputs);
        }
        builder.note_dropped_inputs();
        builder.result.warnings = inputs::split_topics(builder.reader, pipeline, spec, environment.go_defaults);
        builder.result.problems.dedup();
        Self { config: Arc::new(builder.config), ..builder.result }
    }

    /// Masks what `text` may quote of the Secrets that were read, and of this plugin's secret settings.
    pub fn without_secrets(&self, plugin: Option<&Plugin>, text: &str) -> String {
        let secrets = self.secrets.iter().cloned().chain(secrets_in(&json!(plugin)));
        secrets.fold(text.to_owned(), |text, secret| Secret::from(secret).remove_from(&text))
    }
}

fn add_subscriptions(
    config: &mut SharedConfig,
    subscriptions: BTreeMap<SubscriptionKey, Subscription>,
    outputs: &[PluginKey],
) {
    for (key, subscription) in subscriptions {
        let routed = Subscription { name: key.to_string(), outputs: outputs.to_vec(), ..subscription };
        config.subscriptions.insert(key, routed);
    }
}

fn add_inputs(config: &mut SharedConfig, inputs: BTreeMap<PluginKey, Plugin>, chain: Chain, outputs: &[PluginKey]) {
    config.inputs = inputs;
    for (key, input) in &mut config.inputs {
        input.set("outputs", outputs);
        if input.0.get("type").is_some_and(|type_| type_ == "jetstream") {
            // The name is the consumer's, in which NATS allows neither a slash nor a dot.
            input.0.entry("name").or_insert_with(|| key.as_str().replace('/', "__").replace('.', "_").into());
        }
    }
    chain.attach(&mut config.inputs, &mut config.processors);
}

struct Builder<'r, 'a> {
    reader: &'r mut Reader<'a>,
    spec: &'r PipelineSpec,
    environment: &'r Environment,
    defaults: ProfileDefaults,
    keys: KeyMaker,
    config: PipelineConfig,
    result: DataPath,
}

/// The selected objects of one kind.
struct Translated<Kind, T> {
    selected: Vec<Name>,
    usable: BTreeMap<PipelineKey<Kind>, T>,
    unusable: BTreeMap<PipelineKey<Kind>, Problem>,
}

impl Builder<'_, '_> {
    fn translate<Spec: Stored, Kind, T>(
        &mut self,
        selection: Selection<'_>,
        mut translate: impl FnMut(&mut Self, &Object<Spec>, &Spec) -> Result<T, Problem>,
    ) -> Translated<Kind, T> {
        let (objects, missing) = selection.read::<Spec>(self.reader);
        self.result.problems.extend(missing.into_iter().map(Problem::from));
        let mut usable = BTreeMap::new();
        let mut unusable = BTreeMap::new();
        for object in &objects {
            let name = &object.meta.name;
            let (own, located) = match object.read().map(|spec| translate(self, object, spec)) {
                Ok(Ok(translated)) => {
                    usable.insert(self.keys.key(name), translated);
                    continue;
                }
                Ok(Err(problem)) => (problem.clone(), problem.in_object(Spec::KIND, name)),
                Err(error) => (error.clone().into(), error.into()),
            };
            unusable.insert(self.keys.key(name), own);
            self.result.problems.push(located);
        }
        Translated { selected: objects.iter().map(|object| object.meta.name.clone()).collect(), usable, unusable }
    }

    /// Returns no chain if it has a gap, and `guarded` names the kind that is then held back.
    fn chain(&mut self, selection: Selection<'_>, guarded: Kind) -> Option<Chain> {
        match Chain::resolve(self.reader, &self.keys, selection) {
            Ok(chain) => Some(chain),
            Err(problems) => {
                let holding_back = |problem| Problem::HoldsBack { kind: guarded, problem: Box::new(problem) };
                self.result.problems.extend(problems.into_iter().map(holding_back));
                None
            }
        }
    }

    fn subscriptions(&mut self) -> BTreeMap<SubscriptionKey, Subscription> {
        let selection = Selection::subscriptions(self.spec);
        let subscriptions = self.translate(selection, |builder, object, spec: &SubscriptionSpec| {
            if spec.mode.is_none() {
                builder.result.ambiguities.push(format!("Subscription \"{}\" lacks a mode", object.meta.name));
            }
            subscription::translate(builder.reader, &object.meta, spec, builder.environment.go_defaults)
        });
        self.config.subscriptions = subscriptions.selected;
        subscriptions.usable
    }

    fn add_outputs(&mut self) {
        let chain = self.chain(Selection::output_processors(self.spec), Kind::Output);
        let gap = self.result.problems.last().filter(|_| chain.is_none()).cloned();
        self.config.filtered = chain.as_ref().is_none_or(|chain| !chain.is_empty());
        let inputs = OutputInputs {
            cluster_domain: &self.environment.cluster_domain,
            cluster: self.reader.get::<ClusterSpec>(&self.spec.cluster_ref).and_then(Object::read).ok(),
            filtered: self.config.filtered,
        };
        let outputs = self.translate(Selection::outputs(self.spec), |builder, object, spec: &OutputSpec| {
            // An Output that is held back keeps its Service, whose address scrapers know.
            builder.config.scrapes.extend(scrape::of_output(&builder.keys, &object.meta.name, spec)?);
            plugins::output(builder.reader, spec, &inputs, &mut builder.result.secrets)
        });
        self.config.outputs = outputs.selected;
        self.result.output_problems = outputs.unusable;
        self.result
            .output_problems
            .extend(gap.iter().flat_map(|gap| outputs.usable.keys().map(|key| (key.clone(), gap.clone()))));
        for name in
            self.spec.outputs.output_refs.iter().filter(|name| !self.config.outputs.iter().any(|it| **it == ***name))
        {
            self.result.output_problems.insert(self.keys.key(name), ReadError::not_found(Kind::Output, name).into());
        }
        let keys: BTreeSet<_> = outputs.usable.keys().chain(self.result.output_problems.keys()).cloned().collect();
        self.result.output_keys = keys.into_iter().collect();
        if let Some(mut chain) = chain {
            chain.add_labels(&self.keys, &self.spec.labels);
            let shared = &mut self.config.shared;
            shared.outputs = outputs.usable;
            chain.attach(&mut shared.outputs, &mut shared.processors);
        }
    }

    /// The outputs that subscriptions and inputs write to.
    ///
    /// An Output that is named and absent stays on the list, since a change to the list restarts every stream.
    /// The Go operator leaves it out, and the streams that it started must go on.
    fn output_keys(&self) -> Vec<PluginKey> {
        let named: &[String] = if self.environment.go_defaults { &[] } else { &self.spec.outputs.output_refs };
        let selected = self.config.outputs.iter().map(|name| &**name);
        let mut keys: Vec<_> =
            named.iter().map(String::as_str).chain(selected).map(|name| self.keys.key(name)).collect();
        keys.sort();
        keys.dedup();
        keys
    }

    fn inputs(&mut self) -> (BTreeMap<PluginKey, Plugin>, Chain) {
        let chain = self.chain(Selection::input_processors(self.spec), Kind::Input);
        let filtered = chain.as_ref().is_some_and(|chain| !chain.is_empty());
        let inputs = self.translate(Selection::inputs(self.spec), |builder, _, spec: &InputSpec| {
            plugins::input(builder.reader, spec, filtered, &mut builder.result.secrets)
        });
        self.config.inputs = inputs.selected;
        chain.map(|chain| (inputs.usable, chain)).unwrap_or_default()
    }

    fn note_dropped_inputs(&mut self) {
        let shared = &self.config.shared;
        for (key, output) in &shared.outputs {
            if let Some((input, _)) = shared.inputs.iter().find(|(_, input)| inputs::is_dropped(input, output)) {
                let problem = Problem::DropsEvents(input.name().into());
                self.result.problems.push(problem.clone().in_object(Kind::Output, key.name()));
                self.result.output_problems.insert(key.clone(), problem);
            }
        }
    }

    fn add_policies(&mut self) {
        let policies: Translated<(), ()> = self.translate(Selection::policies(self.spec), |builder, object, spec| {
            builder.add_policy(&object.meta.name, spec)
        });
        self.result.selected_policies = policies.selected.len();
    }

    fn add_policy(&mut self, name: &Name, spec: &TunnelTargetPolicySpec) -> Result<(), Problem> {
        let pattern = spec.to_pattern()?;
        let settings = profile::resolve(self.reader, &spec.profile, self.defaults).and_then(|profile| {
            self.result.files.extend(profile.files);
            self.result.ambiguities.extend(profile.ambiguity);
            profile::check_for_tunnel(&profile.settings)
                .map_err(|problem| problem.in_object(Kind::TargetProfile, &spec.profile))?;
            Ok(profile.settings)
        });
        self.config.policies.push(SelectedPolicy {
            name: name.clone(),
            pattern: DialOutPattern { id: pattern.id().clone(), type_: pattern.type_().clone() },
            settings: settings.clone().map_err(|problem| Fault::new(Cause::SettingsUnresolved, problem)),
        });
        settings.map(drop)
    }
}
